"""Every part has the release's number, and the programs also name their commit."""

import importlib.metadata
import re
import shutil
import tarfile

import pytest
from conftest import CHECKOUT, run
from installed import installed_lib

NUMBER = re.search(r"^## (.+)", (CHECKOUT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
SCRIPT = "tools/bazel/commit.sh"


@pytest.mark.parametrize("program", ["keygrove", "keygroved"])
def test_a_program_gives_the_number_and_its_commit(program):
    # Not HEAD itself, which a developer may move while the tests run.
    commit = "[0-9a-f]{12}(-modified)?" + ("" if (CHECKOUT / ".git").exists() else "|unknown")
    expected = rf"{re.escape(NUMBER)} \(commit ({commit})\)\n"
    assert re.fullmatch(expected, run(program, "--version"))


def test_the_packages_have_the_number():
    lib = installed_lib()
    assert importlib.metadata.version("keygrove") == NUMBER
    assert f'KEYGROVE_VERSION "{NUMBER}"' in (lib.parent / "include/keygrove.h").read_text()
    for name in ("keygrove", "keygrove-verify"):
        assert f"Version: {NUMBER}\n" in (lib / f"pkgconfig/{name}.pc").read_text()
    cmake = (lib / "cmake/Keygrove/KeygroveConfigVersion.cmake").read_text()
    assert f"set(PACKAGE_VERSION {NUMBER})" in cmake


def commit_of(sources):
    return run(sources / SCRIPT).removeprefix("STABLE_COMMIT ").strip()


def test_a_clone_and_its_archive_know_their_commit_and_a_copy_does_not(tmp_path):
    if shutil.which("git") is None or "$Format" not in (CHECKOUT / SCRIPT).read_text():
        pytest.skip("needs git, and sources that git archive has not filled in")
    clone = tmp_path / "clone"
    (clone / SCRIPT).parent.mkdir(parents=True)
    for name in (SCRIPT, ".gitattributes"):
        shutil.copy(CHECKOUT / name, clone / name)
    git = ("git", "-C", clone, "-c", "user.name=Test", "-c", "user.email=test@example.org")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=First")
    commit = run(*git, "rev-parse", "HEAD")[:12]
    assert commit_of(clone) == commit

    run(*git, "archive", "--output", tmp_path / "sources.tar", "HEAD")
    with tarfile.open(tmp_path / "sources.tar") as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    assert commit_of(tmp_path / "unpacked") == commit

    # It lies in a repository, which is not its own.
    shutil.copytree(clone / "tools", clone / "copy/tools")
    assert commit_of(clone / "copy") == "unknown"

    (clone / ".gitattributes").write_text("")
    assert commit_of(clone) == f"{commit}-modified"
