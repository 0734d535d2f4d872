"""The channel's key exchange, and ML-DSA certificates."""

import os
import re
from pathlib import Path

import pytest
from conftest import SMALL, json_lines, run
from holder import Holder, sign
from site_of_callers import Site, attempt, eventually

import keygrove

OPENSSL = os.environ.get("KEYGROVE_OPENSSL", "openssl")
HYBRID = "X25519MLKEM768"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("message").write_text("firmware")


def handshake(site, caller, *flags):
    own = site.folder / caller
    files = f"-CAfile={own}/ca.crt", f"-cert={own}/client.crt", f"-key={own}/client.key"
    words = OPENSSL, "s_client", "-alpn=h2", "-brief", "-verify_return_error", *files, *flags
    return attempt(*words, site.address, input="", errors="replace").stderr


def go_call(site, caller, hybrid=True):
    grpcurl = os.environ.get("KEYGROVE_GRPCURL") or pytest.skip("tools/test names grpcurl")
    tls = f"-cacert={caller}/ca.crt", f"-cert={caller}/client.crt", f"-key={caller}/client.key"
    words = grpcurl, *tls, site.address, "keygrove.v1.KeyService/ListOperations"
    return attempt(*words, env=os.environ | {"GODEBUG": f"tlsmlkem={int(hybrid)}"})


def test_the_hybrid_is_negotiated_and_logged_once_for_each_connection(tmp_path):
    site = Site(tmp_path, "alice", "python")
    with Path("log").open("w") as log, site.serving(log=log), site.client("python") as client:
        assert f"Negotiated TLS1.3 group: {HYBRID}" in handshake(site, "alice")
        run("keygrove", "gen", "-p", SMALL, "--out=keys", *site.flags("alice"))
        for _ in range(3):
            client.estimate(keygrove.KeySpec(SMALL))
    lines = [line for line in json_lines(Path("log").read_text()) if line["event"] == "connection"]
    assert [(line["caller"], line["tls_group"]) for line in lines] == [
        ("alice", HYBRID),
        ("alice", HYBRID),
        ("python", HYBRID),
    ]


def test_the_policy_can_demand_the_hybrid_and_make_exceptions(tmp_path):
    site = Site(tmp_path, "alice", "old")
    with site.serving():
        assert go_call(site, "alice", hybrid=False).returncode == 0
        site.edit_policy("version = 1", "version = 1\nrequire_hybrid = true")
        site.edit_policy('[callers."old"]', '[callers."old"]\nrequire_hybrid = false')
        assert f"requires the key exchange {HYBRID}" in go_call(site, "alice", hybrid=False).stderr
        assert go_call(site, "old", hybrid=False).returncode == 0
        eventually(lambda: attempt("keygrove", "operations", *site.flags("alice")).returncode == 0)


def test_a_running_site_moves_to_ml_dsa_certificates(tmp_path):
    holder = Holder(tmp_path / "site")
    callers = "ci", "keeper"
    with holder.serving():
        link = holder.make()
        for what, flags in [("authority", ["--key-type=ml-dsa"]), ("issuer", [])]:
            for step in ([], ["--switch"], ["--finish"]):
                holder.operate("rotate", what, *step, *flags)
                for caller in callers:
                    holder.renew(caller)
        holder.operate("rotate", "server", "--key-type=ml-dsa")
        holder.add_caller("alice")
    with holder.serving():
        assert "Signature type: mldsa65" in handshake(holder, "alice")
        assert sign(link) == 0
        run("keygrove", "gen", "-p", SMALL, "--out=keys", *holder.flags("alice"))
    for name in ("config/ca.crt", "config/renewal.crt", "config/server.crt", "alice/client.crt"):
        text = run(OPENSSL, "x509", "-text", "-in", holder.folder / name)
        assert set(re.findall(r"Algorithm: (\S+)", text)) == {"ML-DSA-65"}


def test_the_python_client_with_ml_dsa_certificates(tmp_path):
    site = Site(tmp_path, "alice", init=["--key-type=ml-dsa"])
    run("keygrove", "request", "--out=bob", "--key-type=ml-dsa")
    site.add_caller("bob", None, "--request=bob/client.csr")
    with site.serving():
        site.renew("bob")
        for caller in ("alice", "bob"):
            with site.client(caller) as client:
                assert client.estimate(keygrove.KeySpec(SMALL)).signatures == 32


def test_go_has_the_hybrid_but_no_ml_dsa_certificates(tmp_path):
    site = Site(tmp_path, "alice")
    site.edit_policy("version = 1", "version = 1\nrequire_hybrid = true")
    with site.serving():
        assert go_call(site, "alice").returncode == 0
    site.operate("rotate", "server", "--key-type=ml-dsa")
    with site.serving():
        assert "Failed to dial" in go_call(site, "alice").stderr
