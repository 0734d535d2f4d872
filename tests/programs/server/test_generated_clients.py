"""Code that protoc generates from the API, in other languages."""

import os
import shutil

import pytest
from conftest import CHECKOUT, SMALL, json_lines, only_under_full, run
from site_of_callers import Site

PROTOC = (os.environ.get("KEYGROVE_PROTOC", "protoc"), f"--proto_path={CHECKOUT / 'proto'}")
API = "keygrove/v1/key_service.proto"


def test_java_gets_a_class_for_each_message(tmp_path):
    run(*PROTOC, f"--java_out={tmp_path}", API, "keygrove/v1/key_file.proto")
    classes = {file.stem for file in (tmp_path / "keygrove/v1").iterdir()}
    assert classes >= {"KeyServiceProto", "KeyFileProto", "KeySpec", "Operation", "KeyFileBody"}


@only_under_full
@pytest.mark.skipif(shutil.which("go") is None, reason="this machine has no Go")
def test_a_go_client_makes_a_key_that_signs(tmp_path, recipient):
    module = shutil.copytree(CHECKOUT / "tests/go_client", tmp_path / "module")
    run("go", "build", "-o", f"{tmp_path}/plugins/", "tool", cwd=module)
    flags = []
    for name in ("go", "go-grpc"):
        flags += [
            f"--plugin={tmp_path}/plugins/protoc-gen-{name}",
            f"--{name}_out=module=keygrove:.",
        ]
    run(*PROTOC, *flags, API, cwd=module)
    run("go", "build", "-o", tmp_path / "go_client", cwd=module)

    site, key = Site(tmp_path, "alice"), tmp_path / "go.key"
    with site.serving():
        public_key = run(
            tmp_path / "go_client",
            site.address,
            tmp_path / "alice",
            recipient,
            SMALL,
            f"{key}.sealed",
        )
    trust = ("--key", recipient.with_suffix(".key"), "--trust", tmp_path / "alice/issuer.pub")
    run("keygrove", "unseal", "--in", f"{key}.sealed", *trust)
    (tmp_path / "go.pub").write_text(public_key)
    run("keygrove", "sign", "--key", key, recipient)
    (verified,) = json_lines(
        run("keygrove", "verify", "--json", "--pub", tmp_path / "go.pub", recipient)
    )
    assert verified["index"] == "0"
