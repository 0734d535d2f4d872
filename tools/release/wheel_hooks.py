"""Tells hatchling what the whole wheel holds. Both pip and tools/package build it through here.

The installation goes into the wheel's data folder, which an installer unpacks into the
environment's prefix. The programs thus find their libraries as they do in the archive, and no
Python starts before them.
"""

import os
import platform
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.core import ProjectMetadata
from hatchling.metadata.plugin.interface import MetadataHookInterface

# The glibc of the sysroot in tools/toolchain.
PLATFORM = "manylinux_2_28"


class PackageMetadata(MetadataHookInterface):
    """That of client/python, but what the client needs is an extra, so the wheel installs alone."""

    def update(self, metadata: dict[str, Any]) -> None:
        package = ProjectMetadata(f"{self.root}/client/python", None).config["project"]
        for name in ("license", "requires-python", "scripts", "version"):
            metadata[name] = package[name]
        extras = package["optional-dependencies"]
        metadata["optional-dependencies"] = {
            name: [*package["dependencies"], *needs] for name, needs in extras.items()
        }


class Installation(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name != "wheel":
            raise SystemExit("keygrove: build only the wheel; `git archive` packs the sources")
        if version == "editable":
            raise SystemExit("keygrove: only client/python can be installed as editable")
        self._scratch = tempfile.TemporaryDirectory()
        tree = Path(os.environ.get("KEYGROVE_WHEEL_TREE") or self._build_tree())
        (package,) = tree.glob("lib/python*/site-packages/keygrove")
        build_data["force_include"][str(package)] = "keygrove"
        # A wheel has no links, so each becomes a copy.
        build_data["shared_data"] = {
            str(file): str(file.relative_to(tree))
            for file in sorted(tree.rglob("*"))
            if file.is_file() and package.parent not in file.parents
        }
        machine = os.environ.get("KEYGROVE_TARGET") or platform.machine()
        build_data["tag"] = f"py3-none-{PLATFORM}_{machine}"
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _build_tree(self) -> str:
        # pip isolates a build through PYTHONPATH, which would hide the toolchain's own packages.
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        command = (f"{self.root}/tools/package", self._scratch.name)
        if exit_code := subprocess.run(command, env=variables).returncode:
            raise SystemExit(exit_code)
        return self._scratch.name
