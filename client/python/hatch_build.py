"""Puts the API's .proto file into the source archive, and compiles it into the wheel.

As a descriptor set, not as generated code, which would tie the wheel to one version of Protobuf.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PROTO = "keygrove/v1/key_service.proto"


class CompileProto(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        # A source archive has its own copy. In a checkout the file is outside the package.
        top = Path(self.root)
        if not (top / "proto" / PROTO).exists():
            top = top.parent.parent
        if self.target_name == "sdist":
            build_data["force_include"][str(top / "proto" / PROTO)] = f"proto/{PROTO}"
            return
        compiled = Path(self._scratch.name, "key_service.desc")
        subprocess.run(
            [
                *(sys.executable, "-m", "grpc_tools.protoc", "--proto_path=.", "--include_imports"),
                f"--descriptor_set_out={compiled}",
                PROTO,
            ],
            cwd=top / "proto",
            check=True,
        )
        build_data["force_include"][str(compiled)] = "keygrove/key_service.desc"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
