"""Prints docs/reference/commands.md, from the --help of the programs on the PATH.

Usage: command_reference.py > docs/reference/commands.md
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

PROGRAMS = ("keygrove", "keygroved")
INTRODUCTION = """\
# Commands

<!-- tools/checks/command_reference.py writes this page. Change the flags' definitions instead. -->

This page is made from the programs' `--help`, which every command takes.
[The command line](command-line.md) has the exit codes, the JSON fields and the finer rules, and
[Fleets](fleets.md#many-machines) has `keygrove-fleet`.
"""
# CLI11 starts each description in this column, and continues it there.
CONTINUATION = "\n" + " " * 30
ENTRY = re.compile(
    r" +(?:(?P<short>-\w), +)?(?P<name>[\w-]+)"
    r"(?: (?P<type>TEXT|UINT)(?::\{(?P<choices>.*?)\})?)?"
    r"(?P<repeats> \.\.\.)?(?P<required> REQUIRED)?(?P<meaning>(?: .*)?)"
)


@dataclass(frozen=True)
class Entry:
    """A flag, an argument or a subcommand."""

    name: str
    short: str | None
    takes: str
    meaning: str


def parse_entry(line: str) -> Entry:
    found = ENTRY.fullmatch(line)
    if found is None:
        sys.exit(f"cannot read this line of help: {line!r}")
    takes = []
    if found["choices"]:
        takes.append(", ".join(f"`{choice}`" for choice in found["choices"].split(",")))
    elif found["type"]:
        takes.append({"TEXT": "text", "UINT": "number"}[found["type"]])
    if found["repeats"]:
        takes.append("repeatable")
    if found["required"]:
        takes.append("required")
    meaning = " ".join(found["meaning"].split())
    return Entry(found["name"], found["short"], "; ".join(takes), meaning)


def section(text: str, title: str) -> list[str]:
    """The indented lines under a title of the help."""
    found = re.search(rf"^{title}:\n((?: .*\n?)+)", text, re.MULTILINE)
    return found[1].replace(CONTINUATION, " ").splitlines() if found else []


def table(titles: list[str], rows: list[list[str]]) -> str:
    # Unescaped, a bar would end its cell and <NAME> would pass for HTML.
    lines = [
        "| " + " | ".join(re.sub(r"[|<]", r"\\\g<0>", cell) for cell in row) + " |\n"
        for row in [titles, *rows]
    ]
    return "".join([lines[0], "|---" * len(titles) + "|\n", *lines[1:]])


def paragraphs_for(words: list[str]) -> Iterator[str]:
    text = subprocess.run([*words, "--help"], stdout=subprocess.PIPE, text=True, check=True).stdout
    name = " ".join(words)
    summary = " ".join(text.partition("\n\n")[0].split())
    yield f"{'##' if len(words) == 1 else '###'} {name}\n"
    yield f"{summary.removesuffix('.')}.\n"

    commands = [parse_entry(line) for line in section(text, "SUBCOMMANDS")]
    if commands:
        anchor = "-".join(words)
        rows = [[f"[`{each.name}`](#{anchor}-{each.name})", each.meaning] for each in commands]
        yield table(["command", "job"], rows)
    elif example := section(text, "Example"):
        yield "```sh\n" + "".join(f"{line.strip()}\n" for line in example) + "```\n"

    entries = map(parse_entry, section(text, "POSITIONALS") + section(text, "OPTIONS"))
    flags = [
        [
            ", ".join(f"`{word}`" for word in (each.short, each.name) if word),
            each.takes,
            each.meaning,
        ]
        for each in entries
        if each.name != "--help"
    ]
    if flags:
        yield table(["argument", "takes", "meaning"], flags)
    for command in commands:
        yield from paragraphs_for([*words, command.name])


def main() -> None:
    paragraphs = [paragraph for program in PROGRAMS for paragraph in paragraphs_for([program])]
    print("\n".join([INTRODUCTION, *paragraphs]), end="")


if __name__ == "__main__":
    main()
