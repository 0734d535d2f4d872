"""A copy of a key or of its marks never signs, and a rename or a deliberate move does no harm."""

import os
import shutil
from pathlib import Path

import pytest
from conftest import SMALL, run
from factory_support import attempt, record, refused
from fault_scenarios import KEY
from mounts import mounted

MARKS = ("--state-dir", "marks")
# Each puts the folder `site` into `backup`, and brings that back as `restored`.
COPIES = {
    "cp": ("cp -a site backup", "cp -a backup restored"),
    # Exit 1 says that a file's times have changed meanwhile, as FUSE's cache can make it seem.
    "tar": ("tar cf backup -C site . || [ $? = 1 ]", "mkdir restored; tar xf backup -C restored"),
    "rsync": ("rsync -aHAX site/ backup", "rsync -aHAX backup/ restored"),
    "git": (
        "git init -q --bare backup; export GIT_DIR=backup GIT_WORK_TREE=site; git add .; "
        "git -c user.name=test -c user.email=test@example.org commit -qm keys",
        "git clone -q backup restored",
    ),
    "base64": (
        "find site -type f -printf '%P\\n' | while read -r f; do "
        'mkdir -p "backup/$(dirname "$f")"; base64 "site/$f" > "backup/$f"; done',
        "find backup -type f -printf '%P\\n' | while read -r f; do "
        'mkdir -p "restored/$(dirname "$f")"; base64 -d "backup/$f" > "restored/$f"; done',
    ),
}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["plain", "tmpfs", "overlayfs", "bindfs"])
def file_system(request, tmp_path, monkeypatch):
    with mounted(request.param, tmp_path) as point:
        monkeypatch.chdir(point)
        yield request.param
        monkeypatch.chdir(tmp_path)


@pytest.fixture
def become(tmp_path, monkeypatch):
    """From then on, commands run as the account of that name."""
    return lambda name: monkeypatch.setenv("KEYGROVE_STATE_DIR", str(tmp_path / f"{name}-account"))


def gen(*flags, out="keys", params=SMALL):
    run("keygrove", "gen", "--params", params, "--out", out, *flags)


def signing(key, *flags):
    return ("sign", "--key", key, "--in", __file__, "--out", os.devnull, *flags)


def sign(key, *flags):
    return int(record(*signing(key, *flags))["index"])


def shell(line):
    run("bash", "-ec", line)


@pytest.mark.parametrize("tool", COPIES)
def test_a_copy_is_refused_and_a_rename_is_not(file_system, tool, become):
    if not shutil.which(tool):
        pytest.skip(f"this needs {tool}")
    become("owner")
    gen(out="site/unused")
    gen(out="site/used")
    gen("--state-dir", "site/marks", out="site/bound")
    keys = {"unused": (), "used": (), "bound": ("--state-dir", "{}/marks")}

    def words(site, name):
        return [f"{site}/{name}/key-000000.key", *(flag.format(site) for flag in keys[name])]

    assert [sign(*words("site", name)) for name in ("used", "bound")] == [0, 0]
    back_up, restore = COPIES[tool]
    shell(back_up)
    shell(restore)
    has_stamps = file_system != "bindfs"
    for name in keys if has_stamps else ():
        refused("a restored backup", *signing(*words("restored", name)))
    become("stranger")
    for name in keys if has_stamps else ("unused", "used"):
        assert attempt(*signing(*words("restored", name))).returncode == 2

    become("owner")
    Path("site").rename("renamed")
    Path("renamed/used/key-000000.key").rename("renamed/other-name")
    Path("renamed/other-name").rename("renamed/used/key-000000.key")
    shell("touch renamed/*/*; chmod -R go= renamed")
    assert [sign(*words("renamed", name)) for name in keys] == [0, 1, 1]

    # The original is lost, and the backup takes its place and perhaps its inodes' numbers.
    shell("rm -r renamed restored")
    shell(restore)
    Path("restored").rename("renamed")
    for name in keys:
        refused("copy", *signing(*words("renamed", name)))


def test_an_old_copy_that_is_written_over_the_key_is_refused(file_system):
    gen()
    old = Path(KEY).read_bytes()
    assert sign(KEY) == 0
    Path(KEY).write_bytes(old)
    refused("copy", *signing(KEY))


def test_a_restored_home_brings_back_neither_key_nor_mark(file_system, tmp_path, monkeypatch):
    monkeypatch.delenv("KEYGROVE_STATE_DIR")
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    gen("--count", 2)
    assert sign(KEY) == 0
    assert (home / ".local/state/keygrove").stat().st_mode & 0o077 == 0
    shell(f"cp -a keys old; cp -a {home} {home}.old")
    assert [sign(KEY), sign("keys/key-000001.key")] == [1, 0]
    shell(f"rm -r keys {home}; mv old keys; mv {home}.old {home}")
    for key in (KEY, "keys/key-000001.key"):
        refused("a restored backup", *signing(key))


def test_without_a_home_a_stamp_serves_and_with_neither_nothing_signs(file_system, monkeypatch):
    gen("--portable", out="device")
    for name in ("KEYGROVE_STATE_DIR", "XDG_STATE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", "/dev/null")
    if file_system == "bindfs":
        refused("KEYGROVE_STATE_DIR", *signing("device/key-000000.key"))
        refused("KEYGROVE_STATE_DIR", "gen", "--params", SMALL, "--out", "keys")
        assert sign("device/key-000000.key", *MARKS) == 0
        refused("--state-dir", *signing("device/key-000000.key"))
        return
    gen()
    assert [sign(KEY), sign("device/key-000000.key")] == [0, 0]
    monkeypatch.setenv("KEYGROVE_STATE_DIR", "/dev/null/marks")
    refused("/dev/null/marks", *signing(KEY))


def test_a_portable_key_signs_where_it_is_first_used_and_is_guarded_from_then_on(become):
    gen("--portable")
    become("device")
    shutil.copy(KEY, "on-device")
    assert record("inspect", "on-device")["owner"] == "first signer"
    assert sign("on-device") == 0
    refused("older copy", *signing(KEY))
    shutil.copy("on-device", "backup")
    assert [record("inspect", each)["owner"] for each in ("on-device", "backup")] == [
        "this file",
        "another file",
    ]
    refused("keygrove adopt backup", *signing("backup"))
    refused("not both", "gen", "--params", SMALL, "--out", "new", "--portable", *MARKS)


@pytest.mark.parametrize("marks", [(), MARKS])
def test_a_moved_key_signs_on_and_nothing_that_stayed_behind_does(file_system, marks, become):
    become("first")
    Path("words").write_text("a passphrase\n")
    unlock = ("--passphrase-file", "words")
    gen(*marks, *unlock)
    assert sign(KEY, *marks, *unlock) == 0
    shutil.copy(KEY, "backup")
    refused("never overwritten", "move", KEY, "--out", "backup", *marks)
    refused("never overwritten", "move", KEY, "--out", KEY, *marks)
    assert record("move", KEY, "--out", "moved", *marks)["next_index"] == "1"
    assert not Path(KEY).exists() and Path("moved").stat().st_mode & 0o077 == 0
    for words in (signing("backup"), ("advance", "--key", "backup", "--to", 9)):
        assert attempt(*words, *marks, *unlock).returncode == 2

    become("second")
    shutil.copy("moved", "arrived")
    assert sign("arrived", *unlock) == 1
    run("keygrove", "move", "arrived", "--out", "back")
    become("first")
    assert sign("back", *unlock) == 2


def test_a_copy_cannot_be_moved_relocked_bound_or_advanced_into_an_original():
    gen()
    shutil.copy(KEY, "copy")
    Path("words").write_text("a passphrase\n")
    for words in (
        ("move", "copy", "--out", "moved"),
        ("passphrase", "--key", "copy", "--new-passphrase-file", "words"),
        ("advance", "--key", "copy", "--to", 1),
        ("advance", "--key", "copy", "--bind", *MARKS),
        ("cert", "--key", "copy", "--out", "root.pem"),
    ):
        refused("a copy of the key", *words)
    assert Path("copy").read_bytes() == Path(KEY).read_bytes()
    with Path(KEY).open("rb") as old_version:
        run("keygrove", "passphrase", "--key", KEY, "--new-passphrase-file", "words")
        assert set(old_version.read()) == {0}
    assert sign(KEY, "--passphrase-file", "words") == 0


def test_a_stateless_key_may_be_copied_and_moved():
    gen(params="SLH-DSA-SHA2-128f")
    shutil.copy(KEY, "copy")
    run("keygrove", "move", KEY, "--out", "moved")
    assert not Path(KEY).exists()
    for key in ("copy", "moved"):
        run("keygrove", *signing(key))
    refused("stateless", "adopt", "copy")


def test_adopting_needs_an_index_once_the_key_has_signed(become):
    become("first")
    gen()
    shutil.copy(KEY, "unused")
    assert [sign(KEY), sign(KEY)] == [0, 1]
    shutil.copy(KEY, "used")
    refused("2 or more", "adopt", "unused")
    refused("2 or more", "adopt", "unused", "--to", 1)
    become("second")
    refused("2 or more", "adopt", "used")
    refused("no signature left", "adopt", "used", "--to", 32)
    assert record("adopt", "used", "--to", 4)["next_index"] == "4"
    assert record("adopt", "used")["next_index"] == "4"
    assert sign("used") == 4
    become("third")
    assert record("adopt", "unused")["next_index"] == "0"
    assert sign("unused") == 0


def test_marks_that_were_moved_are_adopted_and_restored_ones_are_replaced(become):
    gen(*MARKS)
    assert sign(KEY, *MARKS) == 0
    shell("cp -a marks backup; cp -a marks moved; rm -r marks")
    refused("adopt --state-dir moved", *signing(KEY, "--state-dir", "moved"))
    assert record("adopt", "--state-dir", "moved")["marks"] == 1
    assert sign(KEY, "--state-dir", "moved") == 1
    refused("no marks", "adopt", "--state-dir", "keys")

    become("after-the-fire")
    shutil.copy(KEY, "bound-to-the-old-mark")
    restored = ("--state-dir", "backup")
    run("keygrove", "advance", "--key", KEY, *restored, "--replace-lost-mark", "--to", 9)
    assert sign(KEY, *restored) == 9
    refused("another one", *signing("bound-to-the-old-mark", *restored))


def test_a_job_catches_up_and_signs_in_one_step_but_only_with_a_bound_key(become):
    gen(*MARKS)
    for job in range(3):
        become(f"job-{job}")
        shutil.copy(KEY, "job.key")
        assert sign("job.key", "--catch-up", *MARKS) == job
    described = record("inspect", KEY, *MARKS)
    assert [described[name] for name in ("next_index", "reached", "remaining")] == ["0", "3", "29"]
    refused("no mark for it", "inspect", KEY, "--state-dir", "typo")
    gen(out="plain")
    refused("bound", *signing("plain/key-000000.key", "--catch-up"))


def test_an_advance_that_would_give_up_everything_needs_a_flag():
    gen()
    refused("all 32 signatures", "advance", "--key", KEY, "--to", 32)
    assert record("advance", "--key", KEY, "--to", 31)["remaining"] == "1"
    assert record("advance", "--key", KEY, "--to", 32, "--give-up-all")["remaining"] == "0"


@pytest.fixture
def seeds():
    Path("seeds").write_text("5a" * 40)
    return ("--seed-file", "seeds")


def test_seeds_that_are_used_again_give_no_one_time_key_twice(seeds):
    gen(*seeds)
    for _ in range(2):
        sign(KEY)
    gen(*seeds, out="again")
    refused("another has reached 2", *signing("again/key-000000.key"))
    gen(*seeds, out="taller", params=SMALL.replace("H5", "H10"))
    refused("has signed", *signing("taller/key-000000.key"))
    gen(*seeds, "--sectors", 2, out="split")
    refused("older copy", *signing("split/key-000000.sector-0.key"))
    assert sign("split/key-000000.sector-1.key") == 16
    refused("another has reached 17", *signing(KEY))


@pytest.mark.parametrize("flags", [("--format", "wolfssl"), ("--portable",)])
def test_a_seeded_key_that_will_sign_elsewhere_is_made_only_once(seeds, flags):
    gen(*seeds, *flags)
    refused("the same key before", "gen", "--params", SMALL, "--out", "again", *seeds, *flags)
    assert not list(Path("again").glob("key-*"))
    gen(*seeds, out="own")
    refused("given away", *signing("own/key-000000.key"))


def test_a_key_that_was_moved_away_cannot_be_made_again_from_its_seeds(seeds):
    gen(*seeds)
    sign(KEY)
    run("keygrove", "move", KEY, "--out", "moved")
    gen(*seeds, out="again")
    refused("moved or given away", "advance", "--key", "again/key-000000.key", "--to", 1)


def test_a_damaged_record_of_the_account_is_not_taken_for_none(account):
    gen()
    sign(KEY)
    (spent,) = account.glob("spent/*")
    spent.write_text(spent.read_text().replace(" 1 here", " 0 here"))
    refused("damaged", *signing(KEY))
