"""What the Python tests share. tools/test puts the programs and Temporal on the PATH."""

import json
import os
import subprocess
from pathlib import Path

import pytest

# The tests start their own servers, whatever the developer's shell names.
for name in ("KEYGROVE_SERVER", "KEYGROVE_IDENTITY", "KEYGROVE_TRUST", "TEMPORAL_API_KEY"):
    os.environ.pop(name, None)

CHECKOUT = Path(__file__).parent.parent.parent
SMALL = "LMS_SHA256_M24_H5/LMOTS_SHA256_N24_W2"
only_under_full = pytest.mark.skipif(
    "KEYGROVE_FULL" not in os.environ, reason="only under tools/test --full"
)


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{words}: exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def without_owner(key_file):
    """The key's own frame, which version 6 holds in place of the seeds."""
    if key_file[:12] != b"KEYGROVE\0\0\0\6":
        return key_file
    return key_file[20 : 20 + int.from_bytes(key_file[12:16], "big")]


def peer_program(name):
    path = Path(os.environ.get("KEYGROVE_PEERS", "/nonexistent"), name)
    if not path.exists():
        pytest.skip(f"tools/peers has not built {name}; it needs cargo and mvn")
    return path


def pytest_addoption(parser):
    text = "run under the manual's OPENSSL_CONF, with OMP_PROC_BIND and a small OMP_STACKSIZE"
    parser.addoption("--crowded-host", action="store_true", help=text)


@pytest.fixture(autouse=True, scope="session")
def host_settings(request, tmp_path_factory):
    if request.config.getoption("--crowded-host"):
        from installed import crowded_host  # It imports this module.

        os.environ.update(crowded_host(tmp_path_factory.mktemp("host")))


@pytest.fixture(autouse=True, scope="module")
def module_account(tmp_path_factory):
    """For the fixtures that tests share, so that none touches the developer's own marks."""
    os.environ["KEYGROVE_STATE_DIR"] = str(tmp_path_factory.mktemp("account") / "state")


@pytest.fixture(autouse=True)
def account(tmp_path_factory, monkeypatch):
    """Each test runs as an account of its own, which has no marks and no issuers yet."""
    folder = tmp_path_factory.mktemp("account") / "state"
    monkeypatch.setenv("KEYGROVE_STATE_DIR", str(folder))
    return folder


@pytest.fixture
def recipient(tmp_path):
    run("keygrove", "recipient", "--out", tmp_path / "recipient")
    return tmp_path / "recipient.pub"


@pytest.fixture
def no_proxies(monkeypatch):
    for name in ("grpc_proxy", "https_proxy", "http_proxy", "no_grpc_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
