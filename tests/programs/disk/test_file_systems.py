"""Keys on file systems that lack a call or rename in two steps, and under the system's limits."""

import contextlib
import errno
import os
import resource
import shutil

import pytest
from conftest import SMALL, run
from fault_scenarios import KEY, Gen, Sign, outcome, signed_index
from mounts import mounted
from own_server import serving
from supervised import supervise, without_unnamed_files_and_rename_flags

SIGN = ["keygrove", "sign", "--state-dir", "marks", "--in", "message", "--out", "first", "--key"]


@pytest.fixture(params=["imitated", "bindfs"])
def folder(request, tmp_path):
    """An ordinary folder, in which the tests imitate FUSE, and a real FUSE mount."""
    with mounted("plain" if request.param == "imitated" else "bindfs", tmp_path) as point:
        yield point


def losing_the_target(suffix, failures):
    """A rename over such a file removes it and then fails, as the two steps of FUSE and NFS can."""
    left = [failures]

    def verdict(call):
        if call.name == "renameat" and call.path.suffix == suffix and left[0] > 0:
            left[0] -= 1
            call.path.unlink(missing_ok=True)
            return errno.EIO
        return without_unnamed_files_and_rename_flags(call)

    return verdict


@pytest.mark.parametrize("suffix", [".key", ".mark"])
def test_a_rename_that_fails_halfway_loses_neither_key_nor_mark(folder, suffix):
    Sign().prepare(folder)
    shutil.copy(folder / KEY, folder / "old")
    done = supervise([*SIGN, KEY], folder, losing_the_target(suffix, failures=1))
    assert done.returncode == 5, done
    assert not (folder / "first").exists()
    assert signed_index(folder, KEY, "second") == 2
    assert "older copy" in outcome(folder, *SIGN, "old").stderr


@pytest.mark.parametrize("suffix", [".key", ".mark"])
def test_a_rename_that_keeps_failing_keeps_the_new_version_and_names_it(tmp_path, suffix):
    unbound = Sign()
    unbound.bind = ()
    unbound.prepare(tmp_path)
    (lost,) = tmp_path.glob(f"*/*{suffix}")
    done = supervise([*SIGN, KEY], tmp_path, losing_the_target(suffix, failures=99))
    (kept,) = lost.parent.glob(".keygrove-next-*")
    assert (done.returncode, kept.name in done.stderr) == (5, True), done
    refused = outcome(tmp_path, *SIGN, KEY)
    assert (refused.returncode, kept.name in refused.stderr) == (2, True), refused
    kept.rename(lost)
    assert signed_index(tmp_path, KEY, "second") == 2


def test_a_new_key_signs_at_once_without_unnamed_files_or_rename_flags(folder):
    (folder / "message").write_text("firmware")
    for words in (Gen.words, [*SIGN, KEY], [*SIGN, KEY]):
        done = supervise(words, folder, without_unnamed_files_and_rename_flags)
        assert done.returncode == 0, done
    assert signed_index(folder, KEY, "third") == 2


def test_a_file_system_without_hard_links_too_is_refused_before_any_work(tmp_path):
    def exfat(call):
        return (
            errno.EPERM if call.name == "linkat" else without_unnamed_files_and_rename_flags(call)
        )

    endless = "LMS_SHA256_M32_H25/LMOTS_SHA256_N32_W8"
    done = supervise(["keygrove", "gen", "-p", endless, "-o", "new"], tmp_path, exfat)
    assert (done.returncode, "exFAT" in done.stderr) == (2, True), done
    assert not list((tmp_path / "new").iterdir())
    Sign().prepare(tmp_path)
    assert supervise([*SIGN, KEY], tmp_path, exfat).returncode == 2
    assert signed_index(tmp_path, KEY, "second") == 1


def test_commands_work_with_256_descriptors(tmp_path):
    def limited(*words):
        run("bash", "-c", 'ulimit -n 256 && exec keygrove "$@"', "-", *words, cwd=tmp_path)

    limited("gen", "-p", SMALL, "-o", "many", "--count", 400)
    limited("gen", "-p", SMALL.replace("H5", "H10"), "-o", "sectors", "--sectors", 256)
    run("keygroved", "init", tmp_path / "config")
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, limit[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limit)
        stack.enter_context(serving(tmp_path / "config", address := f"unix:{tmp_path}/s"))
        limited("gen", "-p", SMALL, "-o", "remote", "--count", 300, "--server", address)
    messages = sorted(tmp_path.glob("many/*.pub"))
    limited("gen", "-p", SMALL.replace("H5", "H10"), "-o", "keys")
    limited("sign", "--key", KEY, *messages)
    limited("verify", "--pub", KEY, *messages)
    assert len(list(tmp_path.glob("many/*.sig"))) == 400
    assert len(list(tmp_path.glob("sectors/*.key"))) == 256


@pytest.mark.parametrize(
    "words",
    [
        "inspect /dev/zero",
        "pub --in /dev/zero --to hex",
        f"gen -p {SMALL} -o new --seed-file /dev/zero",
        f"gen -p {SMALL} -o new --passphrase-file /dev/zero",
        f"gen -p {SMALL} -o new --recipient /dev/zero",
        f"gen -p {SMALL} -o new --issuer /dev/zero",
        "verify --pub /dev/zero --in message --sig message",
        "unseal --in /dev/zero --key vault.key -o new",
        "unseal --in message --key /dev/zero -o new",
        "bench --compare /dev/zero",
    ],
)
def test_endless_input_is_refused_at_a_stated_size(tmp_path, recipient, words):
    (tmp_path / "message").write_text("firmware")
    done = outcome(tmp_path, "keygrove", *words.replace("vault", recipient.stem).split())
    assert (done.returncode, "the limit is" in done.stderr) == (2, True), done


@pytest.mark.parametrize("command", ["keygrove recipient --out r", "keygroved init config"])
def test_an_openssl_configuration_is_read_only_where_the_user_names_one(tmp_path, command):
    calls = []
    environment = {name: value for name, value in os.environ.items() if name != "OPENSSL_CONF"}
    done = supervise(command.split(), tmp_path, calls.append, watched="/", env=environment)
    assert done.returncode == 0 and any("libcrypto" in call.path.name for call in calls)
    assert [call.path for call in calls if {"ssl", "ossl-modules"} & set(call.path.parts)] == []

    (own := tmp_path / "own.cnf").touch()
    (again := tmp_path / "again").mkdir()
    supervise(
        command.split(),
        again,
        calls.append,
        watched="/",
        env=environment | {"OPENSSL_CONF": str(own)},
    )
    assert own in [call.path for call in calls]
