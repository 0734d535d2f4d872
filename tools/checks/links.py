"""Fails if a Markdown page under a folder links to a file or a heading that is not in that folder.

Usage: links.py FOLDER
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dead_links(page: Path, top: Path) -> Iterator[str]:
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = (page.parent / name).resolve() if name else page
        is_there = target.is_relative_to(top) and target.exists()
        if not is_there or (anchor and anchor not in anchors_of(target)):
            yield f"{page.relative_to(top)} has a dead link: {link}"


def main() -> None:
    top = Path(sys.argv[1]).resolve()
    pages = sorted(top.rglob("*.md"))
    faults = [fault for page in pages for fault in dead_links(page, top)]
    if faults or not pages:
        sys.exit("\n".join(faults) or f"{top} has no pages")


if __name__ == "__main__":
    main()
