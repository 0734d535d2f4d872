"""tools/checks/layout.py finds a breach of each of its rules."""

import subprocess
import sys

import pytest
from conftest import CHECKOUT

SOUND = {"base/a.h": "int A();", "engine/e.h": '#include "base/a.h"\nint E();'}


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({}, ""),
        ({"base/b.cc": '#include "engine/e.h"'}, "base must not use engine/e.h"),
        ({"attic/b.cc": "int b;"}, "no rule"),
        ({"engine/f.h": '#pragma once\n// Old.\n#include "base/a.h"'}, "only forwards"),
        ({"engine/f.cc": "bool b = params.stateless;"}, "kind of state"),
        ({"engine/f.cc": 'auto text = "lower --threads";'}, "names a flag"),
        ({"tests/engine/theme_test.cc": ""}, "no source is called engine/theme"),
        ({f"base/{number}.cc": "" for number in range(16)}, "it has 17 source files"),
    ],
)
def test_each_rule_is_held(tmp_path, files, fault):
    for name, text in (SOUND | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    command = [sys.executable, CHECKOUT / "tools/checks/layout.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, fault in done.stderr) == (1 if fault else 0, True)
