"""Keeps the score of tools/test, as lines of "passed", "failed" or "skipped" and a name.

tally.py cases EVENTS RUN   prints such a line for each test case in Bazel's record of a run
tally.py report XML RUN    prints them for one JUnit report
tally.py total VERDICTS     lists what did not pass, then prints the closing line
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def print_cases(report: Path, run: str) -> None:
    for case in ElementTree.parse(report).iter("testcase"):
        name = f"{case.get('classname')}.{case.get('name')} ({run})"
        skip = case.find("skipped")
        if case.find("failure") is not None or case.find("error") is not None:
            print("failed", name)
        elif skip is not None:
            # For a whole module, pytest gives the reason only in the element's text.
            of_module = re.search(r"'Skipped: (.*)'\)$", skip.text or "")
            reason = of_module[1] if of_module else skip.get("message", "")
            print("skipped", f"{name}: {reason.strip().splitlines()[-1]}")
        else:
            print("passed", name)


def reports_in(events: Path) -> Iterator[Path]:
    for line in events.read_text().splitlines():
        for output in json.loads(line).get("testResult", {}).get("testActionOutput", []):
            if output["name"] == "test.xml":
                yield Path(unquote(urlparse(output["uri"]).path))


def print_total(verdicts: Path) -> int:
    lines = sorted(verdicts.read_text().splitlines(), reverse=True)
    for line in lines:
        if not line.startswith("passed"):
            print(line)
    counts = Counter(line.split()[0] for line in lines)
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    if sys.argv[1] == "total":
        sys.exit(print_total(Path(sys.argv[2])))
    source = Path(sys.argv[2])
    for path in [source] if sys.argv[1] == "report" else reports_in(source):
        print_cases(path, sys.argv[3])
