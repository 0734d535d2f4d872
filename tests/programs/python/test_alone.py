"""The package without the client's dependencies, and where it looks for its library."""

import shutil
import sys
from pathlib import Path

import pytest
from conftest import SMALL
from installed import installed_lib
from site_of_callers import attempt

import keygrove

SIGN = f"from keygrove import signing; signing.generate({SMALL!r}, 'a.key')"


def run_copy(site, code):
    """Runs the code with a copy of the package in that folder, and with no other package."""
    shutil.copytree(Path(keygrove.__file__).parent, site / "keygrove")
    return attempt(sys.executable, "-S", "-c", code, cwd=site, env={"PATH": "/nonexistent"})


@pytest.mark.parametrize(
    ("site", "is_its_own"),
    [
        ("lib/python3.12/site-packages", True),
        ("lib64/python3.12/site-packages", True),
        ("lib/python3.12/dist-packages", True),
        ("someone/project/vendored", False),
    ],
)
def test_it_signs_without_grpc_through_the_library_of_its_own_prefix(site, is_its_own, tmp_path):
    (tmp_path / "lib").mkdir()
    for name in ("libkeygrove.so.1", "keygrove"):
        (tmp_path / "lib" / name).symlink_to(installed_lib() / name)
    done = run_copy(tmp_path / site, SIGN)
    assert (tmp_path / site / "a.key").exists() == is_its_own, done.stderr
    assert ("set KEYGROVE_LIBRARY" in done.stderr) != is_its_own


def test_the_client_says_what_to_install(tmp_path):
    done = run_copy(tmp_path, "from keygrove import Client")
    assert "pip install grpcio protobuf" in done.stderr


def test_a_name_that_it_lacks_is_no_attribute():
    assert not hasattr(keygrove, "Server")
