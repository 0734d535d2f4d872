"""Runs clang-tidy on the translation units that Bazel joins, and on every source that is in none.

A unit that has passed is skipped until it, a header that it includes, or a setting changes.
tools/lint calls this from the top of the checkout, with the sources to check on standard input.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
FILE_START = re.compile(r'#line 1 "(.+)"')
LARGE_LIBRARY = re.compile(r"^#include .(gmock|grpc|google/protobuf|gtest|nlohmann)", re.MULTILINE)
PLANTED_CHECK = "modernize-use-nullptr"


@dataclass(frozen=True)
class Unit:
    """clang-tidy sees `text` under the first source's name, and so finds that one's settings."""

    text: str
    sources: tuple[str, ...]

    @staticmethod
    def joined(path: Path) -> "Unit":
        text = path.read_text()
        return Unit(text, tuple(FILE_START.findall(text)))

    def headers(self, generated: Path) -> dict[str, str]:
        """The text of each header of the project's own that it includes, however indirectly."""
        found: dict[str, str] = {}
        names = INCLUDE.findall(self.text)
        for name in names:
            for path in (Path(name), Path(self.sources[0]).parent / name, generated / name):
                if str(path) not in found and path.is_file():
                    found[str(path)] = path.read_text()
                    names += INCLUDE.findall(found[str(path)])
        return found

    def with_true_places(self, report: str) -> str:
        """clang-tidy ignores #line, so its line numbers are those of the joined text."""
        starts = [(0, self.sources[0])]
        for number, line in enumerate(self.text.splitlines(), 1):
            if start := FILE_START.fullmatch(line):
                starts.append((number, start[1]))

        def place(match: re.Match[str]) -> str:
            first, name = max(start for start in starts if start[0] < int(match[1]))
            return f"{name}:{int(match[1]) - first}:"

        return re.sub(
            rf"^\S*{re.escape(self.sources[0])}:(\d+):", place, report, flags=re.MULTILINE
        )


class Linter:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        settings = [Path(__file__), *sorted(Path().glob("**/.clang-tidy")), *options.precompile]
        self.settings = [options.flags, [path.read_text() for path in settings]]

    def libraries_for(self, unit: Unit) -> Path:
        """Some checks walk all that was precompiled, so a unit gets no more than it needs."""
        small, large = self.options.precompile
        texts = [unit.text, *unit.headers(self.options.generated).values()]
        return Path(large if any(map(LARGE_LIBRARY.search, texts)) else small)

    def precompile(self, header: Path) -> None:
        command = [self.options.tools / "clang++-22", *self.options.flags, "-x", "c++-header"]
        command += ["-fpch-instantiate-templates", header, "-o", self.scratch / header.stem]
        subprocess.run(command, check=True)

    def stamp(self, unit: Unit) -> Path:
        inputs = [self.settings, unit.sources, unit.text, unit.headers(self.options.generated)]
        name = hashlib.sha256(f"{self.options.tools} {inputs}".encode()).hexdigest()
        return Path(self.options.stamps, name)

    def run(self, unit: Unit, headers: dict[str, str], *flags: str) -> tuple[bool, str]:
        """`headers` are seen in place of the files of those names."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        roots = []
        for number, (name, text) in enumerate((headers | {unit.sources[0]: unit.text}).items()):
            stand_in = folder / str(number)
            stand_in.write_text(text)
            roots.append(
                {
                    "type": "file",
                    "name": str(Path(name).absolute()),
                    "external-contents": str(stand_in),
                }
            )
        overlay = folder / "overlay.json"
        overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": roots}))
        command = [self.options.tools / "clang-tidy", "--quiet", f"--vfsoverlay={overlay}", *flags]
        command += [
            unit.sources[0],
            "--",
            *self.options.flags,
            "-include-pch",
            self.scratch / self.libraries_for(unit).stem,
        ]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return done.returncode == 0, unit.with_true_places(done.stdout)

    def passes(self, unit: Unit) -> bool:
        stamp = self.stamp(unit)
        passed, report = self.run(unit, {})
        if passed:
            stamp.touch()
        else:
            print(report, flush=True)
        return passed

    def planted_faults_found(self, unit: Unit) -> set[str]:
        """Ends each of the unit's files with a fault, and returns those in which it is reported."""

        def planted(name: str, text: str) -> str:
            return (
                text + f"inline int* Planted{re.sub(r'[^a-z0-9]', '_', name)}() {{ return 0; }}\n"
            )

        own = [
            name for name in unit.headers(self.options.generated) if not Path(name).is_absolute()
        ]
        texts = {name: Path(name).read_text() for name in [*unit.sources, *own]}
        text = unit.text
        for name in unit.sources:
            text = text.replace(texts[name], planted(name, texts[name]))
        headers = {name: planted(name, texts[name]) for name in own}
        passed, report = self.run(Unit(text, unit.sources), headers, f"--checks=-*,{PLANTED_CHECK}")
        places = {name: f"{name}:{len(text.splitlines()) + 1}:" for name, text in texts.items()}
        return {name for name, place in places.items() if place in report and not passed}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, required=True, help="the folder of clang-tidy")
    parser.add_argument("--stamps", type=Path, required=True, help="remembers what has passed")
    parser.add_argument("--generated", type=Path, required=True, help="has protoc's headers")
    parser.add_argument(
        "--precompile", type=Path, nargs=2, required=True, help="a few libraries' headers, then all"
    )
    parser.add_argument("--units", type=Path, nargs="+", required=True)
    parser.add_argument("--planted", action="store_true", help="show that no file is overlooked")
    parser.add_argument("flags", nargs="+", help="the compiler's, after --")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    files = set(sys.stdin.read().splitlines())
    units = [Unit.joined(path) for path in options.units]
    apart = {name for name in files if name.endswith(".cc")}.difference(*(u.sources for u in units))
    units += [Unit(Path(name).read_text(), (name,)) for name in apart]
    units = [unit for unit in units if files.intersection(unit.sources)]
    if not units:
        sys.exit("none of these files is a C++ source; name one that includes them")
    units.sort(key=lambda unit: -len(unit.text))
    options.stamps.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        linter = Linter(options, Path(scratch))
        due = [unit for unit in units if options.planted or not linter.stamp(unit).exists()]
        print(f"clang-tidy: checking {len(due)} of {len(units)} units", flush=True)
        list(pool.map(linter.precompile, set(map(linter.libraries_for, due))))
        if not options.planted:
            return 0 if all(list(pool.map(linter.passes, due))) else 1
        missed = files.difference(*pool.map(linter.planted_faults_found, due))
    for name in sorted(missed):
        print(f"clang-tidy did not report the fault that was planted in {name}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
