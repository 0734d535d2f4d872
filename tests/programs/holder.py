"""A server that holds keys, with a keeper and a signer, and raw calls of its signing service."""

import functools
import json
import os
import tempfile
from pathlib import Path

import grpc
from conftest import CHECKOUT, SMALL, json_lines, run
from google.protobuf import descriptor_pb2, message_factory
from site_of_callers import Site, attempt

KEY = "release"


@functools.cache
def messages(file="signing_service"):
    with tempfile.NamedTemporaryFile() as compiled:
        flags = "-I.", "--include_imports", f"--descriptor_set_out={compiled.name}"
        proto = f"keygrove/v1/{file}.proto"
        run(os.environ["KEYGROVE_PROTOC"], *flags, proto, cwd=CHECKOUT / "proto")
        files = descriptor_pb2.FileDescriptorSet.FromString(compiled.read()).file
    found = message_factory.GetMessages(files)
    return {name.removeprefix("keygrove.v1."): kind for name, kind in found.items()}


def sign_request(piece=b"", last=True, **header):
    chosen = messages()["SignHeader"](**header) if header else None
    return messages()["SignRequest"](header=chosen, piece=piece, last=last)


def refusal(code, *words, **options):
    done = attempt("keygrove", *words, **options)
    assert done.returncode == code, done
    return done.stderr


def sign(link, message="message", *flags):
    """Returns the index, once `verify` has accepted the signature."""
    with tempfile.TemporaryDirectory() as folder:
        files = "--in", message, "--json"
        out = Path(folder, "signature")
        made = json.loads(run("keygrove", "sign", "--key", link, "--out", out, *files, *flags))
        found = json.loads(run("keygrove", "verify", "--pub", link, "--sig", out, *files))
    assert made.get("index") == found.get("index")
    return int(made.get("index", 0))


class Holder(Site):
    def __init__(self, folder, *keys):
        folder.mkdir(exist_ok=True)
        super().__init__(folder)
        self.add_caller("keeper", None, "--keeper")
        self.add_caller("ci", None, *(f"--sign={key}" for key in keys or [KEY]))
        self.keeper = self.flags("keeper")

    def make(self, params=SMALL, name=KEY, *flags):
        """Returns a link to the new key."""
        run("keygrove", "gen", "--params", params, "--keep", name, *self.keeper, *flags)
        return self.link(name)

    def link(self, name=KEY, caller="ci"):
        path = self.folder / f"{name}-{caller}.link"
        run("keygrove", "link", "--name", name, "--out", path, *self.flags(caller))
        return path

    def key(self, name=KEY, *change):
        lines = json_lines(run("keygrove", "keys", "--json", *self.keeper, *change))
        return next(line for line in lines if line["name"] == name)

    def channel(self, caller="ci"):
        files = ("ca.crt", "client.key", "client.crt")
        credentials = grpc.ssl_channel_credentials(
            *((self.folder / caller / name).read_bytes() for name in files)
        )
        options = [
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_http_proxy", 0),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 100),
        ]
        return grpc.secure_channel(self.address, credentials, options)


def sign_call(channel):
    return channel.stream_unary(
        "/keygrove.v1.SigningService/Sign",
        messages()["SignRequest"].SerializeToString,
        messages()["SignResponse"].FromString,
    )
