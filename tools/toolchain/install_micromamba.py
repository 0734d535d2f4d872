"""Installs micromamba from conda-forge on a machine that has no conda tool."""

import asyncio
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve

MICROMAMBA = "micromamba==2.9.0"


async def install_into(prefix: Path) -> None:
    records = await solve(["conda-forge"], [MICROMAMBA], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_into(Path(sys.argv[1])))
