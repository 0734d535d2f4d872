"""Compiles the API's .proto file into the wheel.

As a descriptor set, not as generated code, which would tie the wheel to one version of Protobuf.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileProto(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        compiled = Path(self._scratch.name, "key_service.desc")
        subprocess.run(
            [
                *(sys.executable, "-m", "grpc_tools.protoc", "--proto_path=.", "--include_imports"),
                f"--descriptor_set_out={compiled}",
                "keygrove/v1/key_service.proto",
            ],
            cwd=Path(self.root).parent.parent / "proto",
            check=True,
        )
        build_data["force_include"][str(compiled)] = "keygrove/key_service.desc"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
