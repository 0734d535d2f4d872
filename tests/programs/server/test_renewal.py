"""Callers enrol by a request, and renew themselves."""

import json
import os
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from conftest import SMALL, run
from holder import refusal
from site_of_callers import Site, attempt, eventually

OPENSSL = os.environ.get("KEYGROVE_OPENSSL", "openssl")
DAY = 86400


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Site(tmp_path, "alice")


def is_admitted(site, identity):
    done = attempt("keygrove", "operations", *site.flags(identity))
    assert done.returncode in (0, 3), done
    return done.returncode == 0


def days_left(renewal):
    return round(
        (datetime.fromisoformat(renewal["expiry"]) - datetime.now(UTC)).total_seconds() / DAY
    )


def serial_of(identity):
    return run(OPENSSL, "x509", "-in", f"{identity}/client.crt", "-noout", "-serial").strip()


def test_a_request_is_answered_with_no_private_key(site):
    request = json.loads(run("keygrove", "request", "--out", "bob", "--json"))
    notes = site.operate(
        "add-caller", "bob", "--request", request["request_file"], "--out", "reply"
    )
    assert request["fingerprint"] in notes
    assert {path.name for path in Path("reply").iterdir()} == {"ca.crt", "client.crt", "issuer.pub"}
    shutil.copytree("reply", "bob", dirs_exist_ok=True)
    key = Path("bob/client.key").read_bytes()
    assert "exists" in refusal(2, "request", "--out", "bob")
    with site.serving():
        assert is_admitted(site, "bob") and site.renew("bob")["changed"]
    assert Path("bob/client.key").read_bytes() == key


@pytest.mark.parametrize("form", ["PEM", "DER"])
def test_another_tools_request_gives_only_its_key(site, form):
    Path("bob").mkdir()
    asks = "-subj=/CN=alice", "-addext=basicConstraints=CA:TRUE", "-outform", form
    key = "-newkey=rsa:2048", "-noenc", "-keyout=bob/client.key"
    run(OPENSSL, "req", *key, *asks, "-out=bob.csr")
    site.operate("add-caller", "spiffe://example.org/bob", "--request=bob.csr", "--out=bob")
    assert "CA:FALSE" in run(OPENSSL, "x509", "-in=bob/client.crt", "-text")
    with site.serving():
        site.renew("bob")
        assert is_admitted(site, "bob")
    assert {each["caller"] for each in site.records("allowed")} == {"spiffe://example.org/bob"}


def test_a_request_must_be_whole_and_strong(site):
    new = OPENSSL, "req", "-noenc", "-keyout=key", "-subj=/CN=bob", "-outform=DER"
    run(*new, "-newkey=rsa:1024", "-out=weak")
    run(*new, "-newkey=ed25519", "-out=whole")
    Path("changed").write_bytes(Path("whole").read_bytes().replace(b"bob", b"eve"))
    for file, cause in [("weak", "too weak"), ("changed", "has not signed"), ("key", "is not a")]:
        assert cause in site.operate("add-caller", "bob", "--request", file, "--out=bob", code=2)
    assert not Path("bob").exists() and "bob" not in site.roll()


def test_a_renewal_goes_only_as_far_as_the_policy_says(site):
    site.add_caller("contractor", None, "--days=10")
    site.add_caller("short", None, "--days=10", "--renew-days=90")
    with site.serving():
        assert [days_left(site.renew(name)) for name in ("alice", "contractor", "short")] == [
            365,
            10,
            90,
        ]
        assert not any(site.renew(name)["changed"] for name in ("alice", "contractor", "short"))
        site.edit_policy("renew_days = 90", "renew_days = 200")
        assert days_left(site.renew("short")) == 200
    assert [each["caller"] for each in site.records("renewed")] == [
        "alice",
        "contractor",
        "short",
        "short",
    ]
    assert "other rights" in site.operate(
        "add-caller", "short", "--out=s", "--renew-days=1", code=2
    )


@pytest.mark.parametrize("named", ["first", "alice", "thief"])
@pytest.mark.parametrize("by_serial", [False, True])
def test_revoking_any_certificate_of_a_lineage_revokes_all(site, named, by_serial):
    site.add_caller("alice", "other")
    for copy in ("first", "thief"):
        shutil.copytree("alice", copy)
    with site.serving():
        site.renew("alice")
        site.renew("thief")
        assert len({serial_of(name) for name in ("first", "alice", "thief")}) == 3
        which = ["--serial", serial_of(named)] if by_serial else [f"{named}/client.crt"]
        assert 'of "alice"' in site.operate("revoke", *which)
        assert not any(is_admitted(site, name) for name in ("first", "alice", "thief"))
        assert "revoked" in refusal(3, "renew", *site.flags("thief"))
        assert is_admitted(site, "other")


def test_a_renewal_does_not_outlive_a_revocation_that_reaches_the_server_late(site):
    shutil.copytree(site.config, "office")
    run("keygroved", "revoke", "--name=alice", "--config=office")
    time.sleep(1.1)
    with site.serving():
        site.renew("alice")
        for name in ("crl.pem", "revoked.txt"):
            Path("office", name).rename(site.config / name)
        assert not is_admitted(site, "alice")
    assert site.roll()["alice"]["state"] == "refused"


def test_a_renewal_ends_with_the_authority_that_its_holder_knew(site):
    other = Site(Path("other").absolute())
    with site.serving():
        site.renew("alice")
        shutil.copy(other.config / "ca.crt", "new")
        Path("new").rename(site.config / "ca.crt")
        assert not is_admitted(site, "alice")


def test_a_guests_authority_gives_no_renewal_and_keeps_none_alive(site):
    guest = Site(Path("guest").absolute(), "alice")
    with (site.config / "ca.crt").open("a") as file:
        file.write((guest.config / "ca.crt").read_text())
    for name in ("ca.crt", "issuer.pub"):
        shutil.copy(site.config / name, "guest/alice")
    with site.serving():
        site.renew("alice")
        assert "another authority" in refusal(2, "renew", *site.flags("guest/alice"))
    for step in ([], ["--switch"], ["--finish"]):
        site.operate("rotate", "authority", *step, "--force")
    for identity in ("alice", "guest/alice"):
        shutil.copy(site.config / "ca.crt", identity)
    with site.serving():
        assert is_admitted(site, "guest/alice") and not is_admitted(site, "alice")


def test_the_renewing_authority_cannot_vouch_for_a_server(site):
    text = run(OPENSSL, "x509", "-in", site.config / "renewal.crt", "-text")
    assert "TLS Web Client Authentication" in text and "Server" not in text
    with site.serving():
        site.renew("alice")
    assert Path("alice/ca.crt").read_text() == (site.config / "ca.crt").read_text()


def test_an_answer_that_no_known_issuer_has_signed_changes_nothing(site):
    run("keygrove", "issuer", "--out=stranger")
    shutil.copy("stranger.pub", "alice/issuer.pub")
    before = {path: path.read_bytes() for path in Path("alice").iterdir()}
    with site.serving():
        assert "no issuer in it has signed" in refusal(1, "renew", *site.flags("alice"))
    assert {path: path.read_bytes() for path in Path("alice").iterdir()} == before


def test_renewal_can_be_turned_off_and_on(site):
    (site.config / "renewal.crt").unlink()
    with site.serving():
        assert "add-renewal" in refusal(2, "renew", *site.flags("alice"))
        site.operate("add-renewal")
        site.operate("add-renewal")
        assert site.renew("alice")["changed"] and is_admitted(site, "alice")
    assert (site.config / "renewal.crt").read_text().count("BEGIN") == 1


def test_the_roll_and_the_metric_know_who_is_about_to_expire(site):
    site.add_caller("bob", None, "--days=2", "--renew-days=365")
    site.add_caller("gone", None, "--days=2", "--renew-days=365")
    site.edit_policy('[callers."alice"]', '[callers.stranger]\n[callers."alice"]')
    with site.serving():
        assert all(is_admitted(site, name) for name in ("alice", "bob", "gone"))
        eventually(lambda: site.metric("keygrove_callers_expiring") == 2)
        site.operate("revoke", "--name=gone")
        eventually(lambda: site.metric("keygrove_callers_expiring") == 1)
    with site.serving():
        assert site.metric("keygrove_callers_expiring") == 1
        assert days_left(site.roll()["bob"]) == 2
        site.renew("bob")
        assert days_left(site.roll()["bob"]) == 365
        eventually(lambda: site.metric("keygrove_callers_expiring") == 0)
    states = {name: line["state"] for name, line in site.roll().items()}
    assert states == {
        "alice": "current",
        "bob": "current",
        "gone": "refused",
        "stranger": "unknown",
    }


def test_a_new_caller_can_be_narrow_from_its_first_call(site):
    site.add_caller("narrow", None, "--params", SMALL, "--max-batch=2")
    site.add_caller("root", None, "--admin")
    with site.serving():
        gen = "gen", "--out=keys", *site.flags("narrow")
        assert "up to 2 keys" in refusal(3, *gen, "-p", SMALL, "-n3")
        assert "does not allow XMSS" in refusal(3, *gen, "-p", "XMSS-SHA2_10_256")
        run("keygrove", *gen, "-p", SMALL, "-n2")
        assert "narrow" in run("keygrove", "quotas", *site.flags("root"))
        refusal(3, "gen", "--out=more", "-p", SMALL, *site.flags("root"))
    assert "match" in site.operate("add-caller", "typo", "--out=typo", "--params=XMSX*", code=2)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('[callers."spiffe://example.org/line/*"]', "no pattern"),
        (
            '[callers.a]\nmethods=["Generate"]\nparams=["*"]\nrecipients=["*"]\ncompressions_per_day=1',
            "without max_batch",
        ),
    ],
)
def test_a_table_that_could_grant_nothing_fails_the_check_but_stops_no_server(site, table, cause):
    site.edit_policy('[callers."alice"]', f'{table}\n[callers."alice"]')
    checked = attempt("keygroved", "check-policy", site.config / "policy.toml")
    assert checked.returncode == 2 and cause in checked.stderr
    with site.serving():
        assert is_admitted(site, "alice")
