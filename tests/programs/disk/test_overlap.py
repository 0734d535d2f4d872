"""Two commands on one folder or file: one waits or is refused before it writes."""

import errno
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, run
from fault_scenarios import KEY, Unseal, check_pairs, eventually, outcome, private_copies
from own_server import serving
from supervised import supervise

ENDLESS = "LMS_SHA256_M32_H25/LMOTS_SHA256_N32_W8"
UNSEAL = ["keygrove", "unseal", "--key", "vault.key", "--remove", "--in"]


@pytest.fixture
def server(tmp_path):
    run("keygroved", "init", tmp_path / "config")
    with serving(tmp_path / "config", address := f"unix:{tmp_path}/s"):
        yield ["--server", address]


def gen_numbered(folder, number, *flags):
    return outcome(
        folder, "keygrove", "gen", "-p", SMALL, "-o", "keys", "--first-number", number, *flags
    )


@pytest.mark.parametrize("remote", [False, True])
def test_key_numbers_belong_to_the_run_that_began_first(tmp_path, server, remote):
    words = [
        "keygrove",
        "gen",
        "-p",
        ENDLESS,
        "-n",
        "2",
        "--sectors",
        "2",
        "-o",
        "keys",
        "--threads",
        "1",
    ]
    with subprocess.Popen(words + server * remote, cwd=tmp_path) as first:
        try:
            if remote:
                eventually((tmp_path / "keys/.keygrove-request-0/request.json").exists)
            else:
                eventually(lambda: (tmp_path / "keys").exists() and holds_a_lock(tmp_path / "keys"))
            for flags in ([], server):
                refused = gen_numbered(tmp_path, 1, *flags)
                assert (refused.returncode, "another run" in refused.stderr) == (2, True), refused
            assert gen_numbered(tmp_path, 2).returncode == 0
        finally:
            first.kill()
    assert not list(tmp_path.glob("keys/key-000001.*"))
    # A journal keeps its numbers for the run that will take it up.
    for flags in ([], server) if remote else ():
        refused = gen_numbered(tmp_path, 1, *flags)
        assert (refused.returncode, "unfinished request" in refused.stderr) == (2, True), refused
    assert remote or gen_numbered(tmp_path, 1).returncode == 0


def holds_a_lock(folder):
    return f":{folder.stat().st_ino} " in Path("/proc/locks").read_text()


def stop_at(name, is_target):
    return lambda call: errno.EIO if call.name == name and is_target(call.path) else None


BEFORE_OPENING = stop_at("linkat", lambda path: path.name.startswith("key-"))
BEFORE_MOVING_OUT = stop_at("renameat2", lambda path: path.parent.name == "keys")


def test_a_journal_moves_no_file_beside_another_keys_public_key(tmp_path, server):
    words = ["keygrove", "gen", "-p", SMALL, "-o", "keys", "--sectors", 2, *server]
    assert supervise(words, tmp_path, BEFORE_MOVING_OUT).returncode == 5
    (tmp_path / "keys/key-000000.pub").write_text("from another machine")
    assert outcome(tmp_path, *words).returncode == 2
    assert [path.name for path in tmp_path.glob("keys/key-*")] == ["key-000000.pub"]
    (tmp_path / "keys/key-000000.pub").unlink()
    run(*words, cwd=tmp_path)
    assert len(list(tmp_path.glob("keys/key-*"))) == 3


def use_the_manuals_policy(config):
    page = (CHECKOUT / "docs/reference/policy.md").read_text()
    example = re.search(r"^```toml\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]
    assert "ListOperations" not in example
    (config / "new").write_text(re.sub(r"spiffe://[^\"]*", "unix-socket", example))
    (config / "new").rename(config / "policy.toml")


def restore_an_older_journal(folder, server, stop):
    """Returns the command, which has already delivered all its keys."""
    # Slow enough that the first key arrives before the last.
    slow = "LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W8"
    words = ["keygrove", "gen", "-p", slow, "-n", 12, "--threads", 1, "-o", "keys", *server]
    assert supervise(words, folder, stop).returncode == 5
    shutil.copytree(folder / "keys", folder / "backup")
    run(*words, cwd=folder)
    (folder / "keys").rename(folder / "delivered")
    (folder / "backup").rename(folder / "keys")
    refused = outcome(folder, *words)
    assert (refused.returncode, "a copy of an unfinished" in refused.stderr) == (2, True), refused
    # Now it is a journal without a stamp, which only the server can tell from the original.
    request = folder / "keys/.keygrove-request-0/request.json"
    request.write_text(request.read_text().replace('"version":2', '"version":1'))
    return words


@pytest.mark.parametrize("stop", [BEFORE_OPENING, BEFORE_MOVING_OUT], ids=["sealed", "open"])
@pytest.mark.parametrize("policy", ["default", "manual"])
def test_a_restored_journal_delivers_no_key_again(tmp_path, server, stop, policy):
    if policy == "manual":
        use_the_manuals_policy(tmp_path / "config")
    refused = outcome(tmp_path, *restore_an_older_journal(tmp_path, server, stop))
    assert (refused.returncode, "another copy" in refused.stderr) == (2, True), refused
    assert list(private_copies(tmp_path).values()) == [1] * 12


def test_a_restored_journal_delivers_nothing_while_its_server_cannot_be_asked(tmp_path, server):
    words = restore_an_older_journal(tmp_path, server, BEFORE_MOVING_OUT)
    # The command's first call, Estimate, still succeeds.
    policy = tmp_path / "config/policy.toml"
    use_the_manuals_policy(tmp_path / "config")
    policy.write_text(policy.read_text().replace('"Submit", ', ""))
    refused = outcome(tmp_path, *words)
    assert (refused.returncode, "same command again" in refused.stderr) == (3, True), refused
    assert not list(tmp_path.glob("keys/key-*"))


def test_a_journal_that_cannot_be_read_keeps_its_numbers(tmp_path, server):
    words = ["keygrove", "gen", "-p", SMALL, "-n", 3, "-o", "keys", *server]
    assert supervise(words, tmp_path, BEFORE_OPENING).returncode == 5
    request = tmp_path / "keys/.keygrove-request-0/request.json"
    request.write_text(request.read_text()[:-10])
    refused = gen_numbered(tmp_path, 2)
    assert (refused.returncode, "damaged" in refused.stderr) == (2, True), refused


def test_unseal_removes_what_a_symbolic_link_leads_to_and_refuses_a_hard_link(tmp_path):
    Unseal().prepare(tmp_path)
    (tmp_path / "hard").hardlink_to(tmp_path / f"{KEY}.sealed")
    refused = outcome(tmp_path, *UNSEAL, "hard", "-o", KEY)
    assert (refused.returncode, "hard links" in refused.stderr) == (2, True), refused
    assert not private_copies(tmp_path)
    (tmp_path / "hard").unlink()
    (tmp_path / "soft").symlink_to(f"{KEY}.sealed")
    run(*UNSEAL, "soft", "-o", KEY, cwd=tmp_path)
    check_pairs(tmp_path, 1)
    assert not (tmp_path / "soft").is_symlink()


def test_of_several_unseals_at_once_one_gets_the_key(tmp_path):
    Unseal().prepare(tmp_path)
    sealed = (tmp_path / f"{KEY}.sealed").read_bytes()
    for _ in range(5):
        (tmp_path / "sealed").write_bytes(sealed)
        runs = [
            subprocess.Popen([*UNSEAL, "sealed", "-o", f"open-{n}"], cwd=tmp_path) for n in range(4)
        ]
        assert sorted(each.wait() for each in runs) == [0, 2, 2, 2]
        (opened,) = tmp_path.glob("open-*")
        opened.unlink()


def test_unseal_finishes_a_run_that_was_cut_short_and_overwrites_no_other_key(tmp_path):
    Unseal().prepare(tmp_path)
    run("keygrove", "gen", "-p", SMALL, "-o", "other", cwd=tmp_path)
    assert outcome(tmp_path, *UNSEAL, f"{KEY}.sealed", "-o", "other/key-000000.key").returncode == 2
    shutil.rmtree(tmp_path / "other")
    run("keygrove", "unseal", "--key", "vault.key", "--in", f"{KEY}.sealed", "--keep", cwd=tmp_path)
    run("keygrove", "advance", "--key", KEY, "--to", 3, cwd=tmp_path)
    advanced = (tmp_path / KEY).read_bytes()
    run(*UNSEAL, f"{KEY}.sealed", cwd=tmp_path)
    check_pairs(tmp_path, 1)
    assert (tmp_path / KEY).read_bytes() == advanced


def test_unseal_prints_no_key(tmp_path):
    Unseal().prepare(tmp_path)
    assert outcome(tmp_path, *UNSEAL, f"{KEY}.sealed", "-o", "-").returncode == 2
    assert not private_copies(tmp_path) and (tmp_path / f"{KEY}.sealed").exists()
