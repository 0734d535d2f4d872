"""`keygroved revoke`: by file, name and serial number, and the list that it writes."""

import codecs
import re
import shutil
import ssl

import pytest
from conftest import CHECKOUT, json_lines, run
from factory_support import openssl
from site_of_callers import Site, attempt

import keygrove

AS_SAVED = {
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "with a note": lambda text: f"Prüfstand 7\r\n{text}".encode("utf-16"),
}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, "alice", "bob")


def revoke(site, *words):
    return attempt("keygroved", "revoke", *words, "--config", site.config)


def served(site, *identities):
    outcomes = [attempt("keygrove", "operations", *site.flags(each)) for each in identities]
    assert all(done.returncode == 0 or "is revoked" in done.stderr for done in outcomes), outcomes
    return [done.returncode == 0 for done in outcomes]


def serial_of(identity):
    return run(openssl(), "x509", "-in", identity / "client.crt", "-noout", "-serial").strip()


def list_text(site):
    return run(openssl(), "crl", "-in", site.config / "crl.pem", "-noout", "-text")


def listed(site):
    return {f"serial={each}" for each in re.findall(r"Serial Number: (\w+)", list_text(site))}


def test_a_name_revokes_each_certificate_so_far_and_no_later_one(site):
    second = site.add_caller("alice", "alice-2")
    with site.serving():
        assert revoke(site, "--name", "alice").returncode == 0
        site.add_caller("alice", "alice-3")
        assert served(site, "alice", "alice-2", "bob", "alice-3") == [False, False, True, True]
    assert listed(site) == {serial_of(site.folder / "alice"), serial_of(second)}


def test_a_name_revokes_certificates_of_which_no_copy_was_kept_and_is_never_forgotten(site):
    name = "spiffe://example.org/line/1"
    site.add_caller(name, "line")
    shutil.rmtree(site.config / "issued")
    with site.serving():
        assert [revoke(site, "--name", each).returncode for each in ("alice", name)] == [0, 0]
        assert served(site, "alice", "line", "bob") == [False, False, True]
    (site.config / "revoked.txt").unlink()
    with site.serving():
        assert served(site, "alice", "line", "bob") == [False, False, True]


def test_the_version_2_list_of_revoked_names_is_read_and_kept(site):
    """The fixture revokes the name alice until the year 2100."""
    fixture = CHECKOUT / "tests/fixtures/v2-revoked.txt"
    shutil.copy(fixture, site.config / "revoked.txt")
    assert revoke(site, "--serial", "07").returncode == 0
    assert {*fixture.read_text().splitlines()} < {
        *(site.config / "revoked.txt").read_text().splitlines()
    }
    with site.serving():
        assert served(site, "alice", "bob") == [False, True]


def test_a_name_that_was_revoked_by_a_fast_clock_gets_a_certificate_and_loses_it_again(site):
    shutil.copy(CHECKOUT / "tests/fixtures/v2-revoked.txt", site.config / "revoked.txt")
    assert revoke(site, "--serial", "07").returncode == 0
    with site.serving():
        site.add_caller("alice", "alice-2")
        assert served(site, "alice", "alice-2") == [False, True]
        shutil.rmtree(site.config / "issued")
        assert revoke(site, "--name", "alice").returncode == 0
        site.add_caller("alice", "alice-3")
        assert served(site, "alice", "alice-2", "alice-3") == [False, False, True]


def test_no_stray_file_link_or_broken_policy_stops_a_revocation(site):
    site.add_caller("carol")
    run("cp", "-al", site.config, site.folder / "snapshot")
    issued = site.config / "issued"
    (issued / "half-copied.crt").touch()
    (issued / "folder.crt").mkdir()
    run("mkfifo", issued / "pipe.crt")
    serial = serial_of(site.folder / "bob")
    (copy,) = (file for file in issued.iterdir() if file.stem.upper() in serial)
    copy.write_text("damaged")
    done = revoke(site, "--name", "alice")
    assert (done.returncode, "passed over" in done.stderr) == (0, True)
    assert revoke(site, "--serial", serial).returncode == 0
    policy = (site.config / "policy.toml").read_text()
    (site.config / "policy.toml").write_text("[broken")
    shutil.rmtree(issued)
    assert revoke(site, "--name", "carol").returncode == 0
    (site.config / "policy.toml").write_text(policy)
    with site.serving():
        assert served(site, "alice", "bob", "carol") == [False, False, False]


def test_a_serial_number_revokes_one_certificate_however_it_is_written(site):
    spellings = [
        lambda shown: shown,
        lambda shown: "0x" + shown.removeprefix("serial=").lower(),
        lambda shown: bytes.fromhex("00" + shown.removeprefix("serial=")).hex(":"),
        lambda shown: bytes.fromhex(shown.removeprefix("serial=")).hex(" "),
    ]
    with site.serving():
        for number, spell in enumerate(spellings):
            identity = site.add_caller("alice", f"alice-{number}")
            done = revoke(site, "--serial", spell(serial_of(identity)))
            assert (done.returncode, 'of "alice"' in done.stderr) == (0, True)
            assert served(site, identity, "alice") == [False, True]
        shutil.rmtree(site.config / "issued")
        (log,) = site.config.glob("state/audit/*")
        done = revoke(site, "--serial", json_lines(log.read_text())[-1]["serial"])
        assert (done.returncode, "check the number" in done.stderr) == (0, True)
        assert served(site, "alice", "bob") == [False, True]


def test_a_slip_revokes_nothing(site):
    for words, cause in [
        ([], "give one of"),
        (["--name", "alice", "--serial", "01"], "give one of"),
        (["--name", "Alice"], "letter case counts"),
        (["--name", "unix-socket"], "has no certificate"),
        *((["--serial", each], "not a serial number") for each in ("alice", "0x", "-1", "ab" * 32)),
    ]:
        refused = revoke(site, *words)
        assert (refused.returncode, cause in refused.stderr) == (2, True), refused
    assert not (site.config / "crl.pem").exists()


def test_a_certificate_is_revoked_and_an_identity_works_however_they_were_saved(site):
    with site.serving():
        for number, save in enumerate([*AS_SAVED.values(), None]):
            identity = site.add_caller("alice", f"alice-{number}")
            for file in identity.glob("*.crt" if save is None else "*"):
                file.write_bytes((save or ssl.PEM_cert_to_DER_cert)(file.read_text()))
            assert served(site, identity) == [True]
            with site.client(identity) as client:
                assert client.list_operations() == []
                assert revoke(site, identity / "client.crt").returncode == 0
                with pytest.raises(keygrove.RefusedError, match="certificate is revoked"):
                    client.list_operations()


def test_a_list_that_was_appended_in_another_encoding_is_never_passed_over(site, tmp_path):
    other = Site(tmp_path / "other", "carol")
    assert revoke(other, "--name", "carol").returncode == 0
    assert revoke(site, "--name", "alice").returncode == 0
    own = (site.config / "crl.pem").read_text().encode("utf-16")
    (site.config / "crl.pem").write_bytes((other.config / "crl.pem").read_bytes() + own)
    flags = ("--config", site.config, "--listen", site.address)
    refused = attempt("keygroved", "serve", *flags, timeout=60)
    assert (refused.returncode, "different encodings" in refused.stderr) == (2, True)


def test_a_configuration_works_in_utf_16(site):
    assert revoke(site, "--name", "alice").returncode == 0
    (site.config / "revoked.txt").unlink()
    for name in ("ca.crt", "ca.key", "crl.pem", "server.crt", "server.key"):
        (site.config / name).write_bytes((site.config / name).read_text().encode("utf-16"))
    site.add_caller("dave")
    with site.serving():
        assert served(site, "alice", "bob", "dave") == [False, True, True]


def test_the_list_has_what_rfc_5280_asks_for_and_its_number_always_grows(site):
    def number():
        return int(re.search(r"CRL Number: ?\n\s*(\w+)", list_text(site))[1], 0)

    def verdict_on(caller):
        trust = ("-CAfile", site.config / "ca.crt", "-CRLfile", site.config / "crl.pem")
        done = attempt(
            openssl(),
            "verify",
            "-x509_strict",
            "-crl_check",
            *trust,
            site.folder / caller / "client.crt",
        )
        return done.stdout + done.stderr

    assert revoke(site, site.folder / "alice/client.crt").returncode == 0
    authority = run(openssl(), "x509", "-in", site.config / "ca.crt", "-noout", "-text")
    key_id = re.search(r"Subject Key Identifier: ?\n\s*(\S+)", authority)[1]
    assert re.search(rf"Authority Key Identifier: ?\n\s*(keyid:)?{key_id}", list_text(site))
    assert f"Next Update: {re.search(r'Not After : (.+)', authority)[1]}" in list_text(site)
    assert "certificate revoked" in verdict_on("alice") and ": OK" in verdict_on("bob")

    numbers = [number()]
    assert revoke(site, site.folder / "alice/client.crt").returncode == 0
    numbers.append(number())
    assert list_text(site).count("Serial Number") == 1
    (site.config / "crl.pem").unlink()
    assert revoke(site, "--name", "bob").returncode == 0
    assert numbers[0] < numbers[1] < number()
    assert listed(site) == {serial_of(site.folder / name) for name in ("alice", "bob")}
