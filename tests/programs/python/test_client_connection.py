"""What the Python client says when a connection fails or falls silent."""

import shutil
import signal
import time

import pytest
from conftest import only_under_full
from http_proxy import proxy_to
from site_of_callers import ENDLESS, Site, eventually

import keygrove


@pytest.fixture
def site(tmp_path, no_proxies):
    return Site(tmp_path, "alice")


def test_a_call_ends_at_its_deadline_and_its_work_stops(site, recipient):
    with site.serving("--threads", "1") as server, site.client("alice") as client:
        endless = keygrove.KeySpec(ENDLESS, [recipient])
        operation = client.submit(endless, "request")
        for stream in (
            client.generate(endless, timeout=0.3),
            client.watch(operation.id, timeout=0.3),
            client.fetch(operation.id, timeout=0.3),
        ):
            with pytest.raises(keygrove.DeadlineError):
                list(stream)
        assert client.cancel(operation.id).state == "cancelled"
        metrics = site.config / "state/metrics.prom"
        eventually(lambda: "\nkeygrove_operations 0\n" in metrics.read_text())
        server.send_signal(signal.SIGSTOP)
        try:
            with site.client("alice", timeout=0.3) as hasty, pytest.raises(keygrove.DeadlineError):
                hasty.list_devices()
        finally:
            server.send_signal(signal.SIGCONT)


@only_under_full
def test_keepalives_outlast_a_long_stream_and_notice_a_frozen_server(site, recipient):
    with site.serving("--threads", "1") as server, site.client("alice") as client:
        states = client.watch(client.submit(keygrove.KeySpec(ENDLESS, [recipient]), "r").id)
        start = time.monotonic()
        while time.monotonic() - start < 65:
            next(states)
        server.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(keygrove.UnavailableError):
                list(states)
        finally:
            server.send_signal(signal.SIGCONT)
        assert time.monotonic() - start < 65 + 60


def test_a_bad_certificate_is_named_as_such(site, tmp_path):
    stranger = Site(tmp_path / "other", "alice").folder / "alice"

    def alice_with(name, **files):
        identity = shutil.copytree(tmp_path / "alice", tmp_path / name)
        for file, content in files.items():
            (identity / file.replace("_", ".")).write_bytes(content)
        return identity

    key, certificate = ((stranger / name).read_bytes() for name in ("client.key", "client.crt"))
    with site.serving():
        for identity, cause in [
            (stranger, "does not trust the server's certificate"),
            (alice_with("unknown", client_key=key, client_crt=certificate), "does not accept"),
            (alice_with("mixed", client_key=key), "not a certificate and its unencrypted key"),
            (alice_with("damaged", ca_crt=b"<html>"), "files are damaged"),
        ]:
            with (
                site.client(identity) as client,
                pytest.raises(keygrove.CertificateError, match=cause),
            ):
                client.list_devices()
    with site.client("alice") as client, pytest.raises(keygrove.UnavailableError) as down:
        client.list_devices()
    assert not isinstance(down.value, keygrove.RefusedError)


def test_a_certificate_for_another_host_is_named_as_such(site):
    site.address = site.address.replace("127.0.0.1", "127.0.0.2")
    with (
        site.serving(),
        site.client("alice") as client,
        pytest.raises(keygrove.CertificateError, match="mismatch"),
    ):
        client.list_devices()


def test_a_proxy_variable_is_named_when_a_connection_fails(site, monkeypatch):
    def devices():
        with site.client("alice") as client:
            return client.list_devices()

    with site.serving():
        with proxy_to(site.address) as (proxy, asked):
            monkeypatch.setenv("https_proxy", f"http://{proxy}")
            assert devices() and asked == [site.address]
        with proxy_to(None) as (proxy, _):
            monkeypatch.setenv("https_proxy", f"http://alice:secret@{proxy}")
            with pytest.raises(
                keygrove.UnavailableError, match=r"403.*a proxy is set in https_proxy"
            ) as error:
                devices()
            assert "secret" not in str(error.value)
        monkeypatch.setenv("no_proxy", "example.com, 127.0.0.0/8")
        assert devices()
    monkeypatch.delenv("https_proxy")
    with pytest.raises(keygrove.UnavailableError) as error:
        devices()
    assert "proxy" not in str(error.value)
