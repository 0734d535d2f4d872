"""What packaging refuses before it builds. tools/checks/archive.sh uses what it does build."""

import sys

import pytest
from conftest import CHECKOUT
from site_of_callers import attempt


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "usage"),
        ([""], "usage"),
        (["--help"], "usage"),
        (["a.whl", "folder"], "usage"),
        (["missing/a.whl"], "there is no folder missing"),
        (["a.whl", "old.tar.gz"], "old.tar.gz exists"),
        (["."], "is not empty"),
    ],
)
def test_a_wrong_target_is_refused_and_nothing_is_written(words, message, tmp_path):
    (tmp_path / "old.tar.gz").write_text("old")
    done = attempt(CHECKOUT / "tools/package", *words, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


# A source archive would take in any keys that lie in the checkout.
@pytest.mark.parametrize(("kind", "advice"), [("sdist", "git archive"), ("editable", "client/py")])
def test_the_root_builds_nothing_but_the_wheel(kind, advice, tmp_path):
    code = f"import hatchling.build; hatchling.build.build_{kind}({str(tmp_path)!r})"
    done = attempt(sys.executable, "-B", "-c", code, cwd=CHECKOUT)
    assert (done.returncode, advice in done.stderr) == (1, True), done.stderr
    assert not any(tmp_path.iterdir())
