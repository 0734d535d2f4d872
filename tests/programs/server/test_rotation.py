"""The issuer, the authority and the server's key are replaced while the server runs."""

import itertools
import json
import os
import shutil
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from holder import KEY, Holder, refusal, sign
from site_of_callers import Site, attempt, eventually
from supervised import NthCall, supervise

STEPS = ((), ("--switch",), ("--finish",))
NUMBERS = itertools.count()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")
    run("keygrove", "recipient", "--out", "vault")


def sealed_key(site, caller="alice"):
    out = f"keys-{next(NUMBERS)}"
    run("keygrove", "gen", "-p", SMALL, "--recipient=vault.pub", "--out", out, *site.flags(caller))
    return f"{out}/key-000000.key.sealed"


def opens(sealed, trust):
    words = "--in", sealed, "--key=vault.key", "--trust", trust, "--dry-run"
    done = attempt("keygrove", "unseal", *words)
    assert done.returncode in (0, 1), done
    return done.returncode == 0


def blocks(path):
    return Path(path).read_text().count("-----BEGIN")


def rotate(site, what, callers, *flags):
    for step in STEPS:
        site.operate("rotate", what, *step, *flags)
        for caller in callers:
            site.renew(caller)


def await_certificate(site, caller):
    """Until the listener shows the certificate that is in the configuration."""
    files = [
        f"-{flag}={site.folder / caller / name}"
        for flag, name in [("cert", "client.crt"), ("key", "client.key")]
    ]
    words = os.environ["KEYGROVE_OPENSSL"], "s_client", "-alpn=h2", *files, site.address
    wanted = (site.config / "server.crt").read_text()
    eventually(lambda: wanted in attempt(*words, input="", errors="replace").stdout)


def test_the_issuer_is_trusted_before_it_signs_and_after(tmp_path):
    site = Site(tmp_path, "alice", "bob")
    shutil.copy("alice/issuer.pub", "first.pub")
    run("keygrove", "issuer", "--out=own")
    Path("alice/issuer.pub").write_text(Path("first.pub").read_text() + Path("own.pub").read_text())
    with site.serving():
        assert "no rotation" in site.operate("rotate", "issuer", "--switch", code=2)
        site.operate("rotate", "issuer")
        site.operate("rotate", "issuer")
        assert opens(early := sealed_key(site), "first.pub")
        assert "not switched" in site.operate("rotate", "issuer", "--finish", code=2)
        assert "alice, bob;" in site.operate("rotate", "issuer", "--switch", code=2)
        site.renew("alice")
        assert [line["state"] for line in site.roll().values()] == ["current", "behind"]
        assert ": bob;" in site.operate("rotate", "issuer", "--switch", code=2)
        for _ in range(2):
            site.operate("rotate", "issuer", "--switch", "--force")
        assert not opens(late := sealed_key(site), "bob/issuer.pub")
        site.renew("bob")
        assert all(
            opens(key, f"{who}/issuer.pub") for key in (early, late) for who in ("alice", "bob")
        )
        assert "not finished" in site.operate("rotate", "issuer", code=2)
        site.operate("rotate", "issuer", "--finish")
        assert "no rotation" in site.operate("rotate", "issuer", "--finish", code=2)
        site.renew("alice")
        assert opens(late, "alice/issuer.pub") and not opens(early, "alice/issuer.pub")
        assert Path("own.pub").read_text() in Path("alice/issuer.pub").read_text()
        assert opens(early, next(site.config.glob("issuer-*.pub")))
    assert blocks(site.config / "issuer.pub") == blocks(site.config / "renewal.crt") == 1
    records = [each for each in site.records("reloaded") if each["part"] == "issuer"]
    assert records[0]["issuer"] != records[-1]["issuer"] == records[-1]["issuers"][0]


def test_a_renewal_from_the_old_issuer_ends_with_it(tmp_path):
    site = Site(tmp_path, "alice")
    with site.serving():
        site.renew("alice")
        shutil.copytree("alice", "earlier")
        rotate(site, "issuer", ["alice"])
        refusal(3, "operations", *site.flags("earlier"))
        site.operate("revoke", "earlier/client.crt")
        refusal(3, "operations", *site.flags("alice"))


@pytest.mark.parametrize("is_running", [True, False])
def test_held_keys_are_locked_anew_and_sign_on(tmp_path, is_running):
    holder = Holder(tmp_path / "site", KEY, "stateless")
    log = Path("log")
    with log.open("w") as file, holder.serving(log=file):
        link, stateless = holder.make(), holder.make("SLH-DSA-SHA2-128f", "stateless")
        assert sign(link) == 0
        holder.key("stateless", "--disable", "stateless")
        holder.operate("rotate", "issuer")
        if is_running:
            holder.operate("rotate", "issuer", "--switch", "--force")
            assert sign(link) == 1
            eventually(lambda: log.read_text().count('"relocked"') == 2)
    holder.operate("rotate", "issuer", "--switch", "--force")
    with holder.serving():
        pass
    next(holder.config.glob("issuer-*.key")).unlink()
    with holder.serving():
        assert sign(link) == 1 + is_running
        holder.key("stateless", "--enable", "stateless")
        sign(stateless)


def test_locking_anew_makes_no_copy_an_original(tmp_path):
    holder = Holder(tmp_path / "site")
    with holder.serving():
        sign(link := holder.make())
    (holder.config / "state").rename("old")
    shutil.copytree("old", holder.config / "state", ignore=shutil.ignore_patterns("*.sock"))
    for step in STEPS[:2]:
        holder.operate("rotate", "issuer", *step, "--force")
    with holder.serving():
        assert holder.key()["state"] == "restored"
        holder.key(KEY, "--adopt", KEY, "--to=5")
        assert sign(link) == 5
    with holder.serving():
        pass
    next(holder.config.glob("issuer-*.key")).unlink()
    with holder.serving():
        assert sign(link) == 6


def test_an_issuer_that_is_swapped_by_hand_loses_no_held_key(tmp_path):
    holder = Holder(tmp_path / "site")
    run("keygrove", "issuer", "--out=other")
    with holder.serving():
        link = holder.make()
        shutil.copy(holder.config / "issuer.key", "own.key")
        Path("other.key").rename(holder.config / "issuer.key")
        eventually(lambda: holder.key()["state"] == "unusable")
        Path("own.key").rename(holder.config / "issuer.key")
        eventually(lambda: holder.key()["state"] == "active")
        assert sign(link) == 0


def test_the_authority_is_trusted_before_it_signs_and_after(tmp_path):
    site = Site(tmp_path, "alice", "late")
    shutil.copytree("alice", "first")
    old_key = (site.config / "ca.key").read_bytes()
    with site.serving():
        site.operate("rotate", "authority")
        site.add_caller("new")
        site.renew("alice")
        assert ": late;" in site.operate("rotate", "authority", "--switch", code=2)
        sealed_key(site, "late")
        site.renew("late")
        site.operate("rotate", "authority", "--switch")
        await_certificate(site, "alice")
        assert "does not trust the server" in refusal(3, "operations", *site.flags("first"))
        shutil.copy("alice/ca.crt", "first")
        sealed_key(site, "first")
        eventually(lambda: site.roll()["alice"]["state"] == "behind")
        assert ": alice;" in site.operate("rotate", "authority", "--finish", code=2)
        site.renew("alice")
        site.operate("rotate", "authority", "--finish")
        refusal(3, "operations", *site.flags("first"))
        for name in ("alice", "late", "new"):
            sealed_key(site, name)
            site.renew(name)
            assert blocks(f"{name}/ca.crt") == 1
        site.operate("revoke", "first/client.crt")
        refusal(3, "operations", *site.flags("alice"))
    assert all(path.read_bytes() != old_key for path in site.config.glob("*.key"))


def test_without_overlap_nothing_from_a_stolen_authority_counts(tmp_path):
    site = Site(tmp_path, "thief")
    with site.serving():
        site.renew("thief")
    (site.config / "ca.key").unlink()
    assert "ca.key" in site.operate("rotate", "authority", code=2)
    for step in STEPS:
        site.operate("rotate", "authority", *step, "--force", "--lost-key")
    site.add_caller("alice")
    shutil.copy("alice/ca.crt", "thief")
    with site.serving():
        sealed_key(site)
        refusal(3, "operations", *site.flags("thief"))


def test_the_servers_key_changes_with_no_fault(tmp_path):
    site = Site(tmp_path, "alice", init=["--host=keys.example.com"])
    with Path("log").open("w") as log, site.serving(log=log):
        for _ in range(3):
            site.operate("rotate", "server")
            sealed_key(site)
        await_certificate(site, "alice")
        assert "error" not in {line["level"] for line in json_lines(Path("log").read_text())}
    assert len({each["server_key"] for each in site.records("reloaded")}) >= 3
    text = run(os.environ["KEYGROVE_OPENSSL"], "x509", "-text", "-in", site.config / "server.crt")
    assert "keys.example.com" in text


def test_the_authoritys_key_stays_on_another_machine(tmp_path):
    site = Site(tmp_path)
    Path("office").mkdir()

    def copy_public_files(source, target):
        for path in Path(source).iterdir():
            if path.is_file() and path.suffix != ".key":
                shutil.copy(path, Path(target, "new"))
                Path(target, "new").rename(Path(target, path.name))

    def in_office(*words):
        copy_public_files(site.config, "office")
        run("keygroved", *words, "--config=office", "--authority-key=office.key")
        copy_public_files("office", site.config)

    (site.config / "ca.key").rename("office.key")
    run("keygrove", "request", "--out=alice")
    in_office("add-caller", "alice", "--request=alice/client.csr", "--out=alice")
    with site.serving():
        old_key = (site.config / "server.key").read_bytes()
        site.operate("rotate", "server", "--request=server.csr")
        assert "not for the new key" in site.operate("rotate", "server", "--finish", code=2)
        in_office("renew", "--request=server.csr")
        await_certificate(site, "alice")
        site.operate("rotate", "server", "--finish")
        assert (site.config / "server.key").read_bytes() != old_key
        in_office("rotate", "authority")
        site.renew("alice")
        for step in STEPS[1:]:
            assert "old authority" in site.operate("rotate", "authority", *step, code=2)
        in_office("rotate", "authority", "--switch", "--force")
        site.operate("rotate", "authority", "--finish")
        await_certificate(site, "alice")
        sealed_key(site)
    assert {path.name for path in site.config.glob("*.key")} == {"issuer.key", "server.key"}
    assert not list(Path("office").glob("*.key"))


def test_new_keys_rest_under_the_old_passphrases(tmp_path):
    Path("words").write_text("correct horse\n")
    issuer, authority = "--issuer-passphrase-file=words", "--authority-passphrase-file=words"
    site = Site(tmp_path, init=[issuer, authority])
    site.add_caller("alice", None, authority)
    with site.serving(issuer):
        for what, flag in [("issuer", issuer), ("authority", authority)]:
            assert "passphrase" in site.operate("rotate", what, code=2)
            rotate(site, what, ["alice"], flag)
        assert opens(sealed_key(site), "alice/issuer.pub")
    open_keys = [
        path.name for path in site.config.glob("*.key") if "ENCRYPTED" not in path.read_text()
    ]
    assert open_keys == ["server.key"]


@pytest.mark.parametrize("what", ["issuer", "authority", "server"])
def test_a_step_that_fails_at_any_change_leaves_a_working_server_and_can_be_repeated(
    tmp_path, what
):
    holder = Holder(tmp_path / "site")
    with holder.serving():
        link = holder.make("LMS_SHA256_M24_H10/LMOTS_SHA256_N24_W2")
    failures = 0
    for step in STEPS[:1] if what == "server" else STEPS:
        words = ["keygroved", "rotate", what, *step, "--config", holder.config]
        # A rerun repeats few of the syncs, so each of them is failed from the step's start.
        before = {path: path.read_bytes() for path in holder.config.iterdir() if path.is_file()}
        with holder.serving():
            for caller in ("ci", "keeper"):
                holder.renew(caller)
        for number in itertools.count():
            for path in filter(Path.is_file, holder.config.iterdir()):
                path.unlink()
            for path, content in before.items():
                path.write_bytes(content)
            nth = NthCall(number)
            done = supervise(
                words, holder.folder, lambda call, nth=nth: call.name == "fsync" and nth(call)
            )
            if nth.seen <= number:
                assert done.returncode == 0, done
                break
            failures += done.returncode != 0
            copy = shutil.copytree(
                holder.config / "state", "state", ignore=shutil.ignore_patterns("*.sock")
            )
            with holder.serving("--state", copy):
                assert holder.key()["state"] == "restored"
            again = attempt(*words)
            assert again.returncode == 0 or (step == STEPS[2] and "finished" in again.stderr), again
            with holder.serving("--state", copy):
                assert holder.key()["state"] == "restored"
            shutil.rmtree(copy)
    assert failures >= 6
    with holder.serving():
        assert sign(link) == 0


def test_the_configuration_and_state_of_8a0c78e_serve_its_client_and_rotate(tmp_path):
    site = Site(tmp_path)
    shutil.rmtree(site.config)
    shutil.copytree(CHECKOUT / "tests/fixtures/v1-site", tmp_path, dirs_exist_ok=True)
    grpcurl = os.environ.get("KEYGROVE_GRPCURL") or pytest.skip("tools/test names grpcurl")
    tls = "-cacert=alice/ca.crt", "-cert=alice/client.crt", "-key=alice/client.key"
    with site.serving():
        request = json.dumps({"spec": {"params": SMALL}})
        method = "keygrove.v1.KeyService/Estimate"
        assert "compressions" in run(grpcurl, *tls, "-d", request, site.address, method)
        assert opens(sealed_key(site), "alice/issuer.pub")
        refusal(3, "operations", *site.flags("revoked"))
        site.operate("add-renewal")
        for what in ("issuer", "authority"):
            rotate(site, what, ["alice"])
        assert opens(sealed_key(site), "alice/issuer.pub")
        assert blocks("alice/issuer.pub") == blocks("alice/ca.crt") == 1
    run("keygroved", "audit", "verify", "--config", site.config)


def test_version_1_of_the_rotations_files_goes_on(tmp_path):
    site = Site(tmp_path)
    shutil.rmtree(site.config)
    shutil.copytree(CHECKOUT / "tests/fixtures/v1-rotation", tmp_path, dirs_exist_ok=True)
    assert {name: line["state"] for name, line in site.roll().items()} == {
        "alice": "current",
        "bob": "behind",
    }
    with site.serving():
        assert not site.renew("alice")["changed"] and site.renew("bob")["changed"]
        for what, step in itertools.product(("issuer", "authority"), STEPS[1:]):
            site.operate("rotate", what, *step)
        assert opens(sealed_key(site, "bob"), "bob/issuer.pub")
