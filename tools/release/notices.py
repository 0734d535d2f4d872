"""Prints the licences of the packages that an installation has code from."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

RULE = "=" * 79
INTRODUCTION = """\
Keygrove's own licence is in the file LICENSE. Its programs and libraries come with the
following software, as conda-forge has built it. Each entry gives the package, its version
and build, and its licence, followed by the texts that the package carries.
"""


@dataclass
class Package:
    name: str
    title: str
    files: set[Path]
    texts: list[Path]


def packages_in(prefix: Path) -> Iterator[Package]:
    for path in sorted(prefix.glob("conda-meta/*.json")):
        record = json.loads(path.read_text())
        info = Path(record["link"]["source"], "info")
        if not info.is_dir():
            raise SystemExit(f"keygrove: {info} is gone; delete {prefix}, and try again")
        installed = [
            prefix / name for name in record["files"] if name.startswith("share/licenses/")
        ]
        yield Package(
            record["name"],
            f"{record['name']} {record['version']} ({record['build']}): {record['license']}",
            {prefix / name for name in record["files"]},
            [text for text in sorted(info.glob("licenses/**/*")) + installed if text.is_file()],
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefixes", nargs="+", type=Path, required=True)
    parser.add_argument("--libraries", nargs="+", type=Path, required=True)
    parser.add_argument("--compiled-in", nargs="+", required=True, metavar="PACKAGE")
    flags = parser.parse_args()
    known = [package for prefix in flags.prefixes for package in packages_in(prefix.resolve())]
    owners: dict[Path | str, Package] = {package.name: package for package in known}
    owners.update((file, package) for package in known for file in package.files)
    wanted = [*(library.resolve() for library in flags.libraries), *flags.compiled_in]
    used = {owners[part].name: owners[part] for part in wanted}
    print(INTRODUCTION)
    for _, package in sorted(used.items()):
        print(RULE, package.title, RULE, "", sep="\n")
        for text in package.texts:
            print(text.read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
