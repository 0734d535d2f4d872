"""The reference for commands is what the programs say, and the manual has no dead link."""

import runpy
import sys

from conftest import CHECKOUT, run

GENERATOR = "tools/checks/command_reference.py"
COMMANDS = "docs/reference/commands.md"


def test_the_reference_for_commands_is_what_the_flags_definitions_give():
    generated = run(sys.executable, CHECKOUT / GENERATOR)
    assert (CHECKOUT / COMMANDS).read_text() == generated, f"run: python {GENERATOR} > {COMMANDS}"


def test_every_link_leads_to_a_file_and_a_heading():
    dead_links = runpy.run_path(str(CHECKOUT / "tools/checks/links.py"))["dead_links"]
    top = CHECKOUT.resolve()
    pages = [top / "README.md", *top.glob("docs/**/*.md")]
    assert top / COMMANDS in pages
    assert [fault for page in pages for fault in dead_links(page, top)] == []
