"""Code that protoc generates from the API, in other languages."""

import os
import shutil
import subprocess

import pytest
from conftest import CHECKOUT, SMALL, json_lines, only_under_full, run
from installed import installed_lib
from site_of_callers import Site

PROTOC = (os.environ.get("KEYGROVE_PROTOC", "protoc"), f"--proto_path={CHECKOUT / 'proto'}")
API = "keygrove/v1/key_service.proto"


def test_java_gets_a_class_for_each_message(tmp_path):
    run(*PROTOC, f"--java_out={tmp_path}", API, "keygrove/v1/key_file.proto")
    classes = {file.stem for file in (tmp_path / "keygrove/v1").iterdir()}
    assert classes >= {"KeyServiceProto", "KeyFileProto", "KeySpec", "Operation", "KeyFileBody"}


@only_under_full
@pytest.mark.skipif(shutil.which("go") is None, reason="this machine has no Go")
def test_a_go_client_ends_at_a_key_that_signs_if_it_trusts_the_issuer(tmp_path):
    module = shutil.copytree(CHECKOUT / "tests/go_client", tmp_path / "module")
    run("go", "build", "-o", f"{tmp_path}/plugins/", "tool", cwd=module)
    flags = []
    for name in ("go", "go-grpc"):
        flags += [
            f"--plugin={tmp_path}/plugins/protoc-gen-{name}",
            f"--{name}_out=module=keygrove:.",
        ]
    run(*PROTOC, *flags, API, cwd=module)
    libraries = os.environ | {"PKG_CONFIG_PATH": str(installed_lib() / "pkgconfig")}
    run("go", "build", "-o", tmp_path / "go_client", cwd=module, env=libraries)

    site, keys = Site(tmp_path, "alice"), tmp_path / "keys"
    keys.mkdir()
    run("keygrove", "issuer", "--out", tmp_path / "other")
    with site.serving():
        client = (tmp_path / "go_client", site.address, tmp_path / "alice", SMALL)
        public_key = run(*client, keys / "go.key")
        shutil.copy(tmp_path / "other.pub", tmp_path / "alice/issuer.pub")
        refused = subprocess.run([*client, tmp_path / "no.key"], capture_output=True, text=True)
    assert "not trusted here" in refused.stderr and not (tmp_path / "no.key").exists()
    assert list(keys.iterdir()) == [keys / "go.key"]
    (message := tmp_path / "go.pub").write_text(public_key)
    run("keygrove", "sign", "--key", keys / "go.key", message)
    (verified,) = json_lines(run("keygrove", "verify", "--json", "--pub", message, message))
    assert verified["index"] == "0"
