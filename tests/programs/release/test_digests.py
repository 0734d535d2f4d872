"""Fixed seeds give the same keys and signatures as in their first release, byte for byte.

The programs that made these digests passed the public vectors, so a clone without those vectors
still checks every scheme. A row's seeds are the bytes 0, 1, 2 and so on, and the message of each
signature is its index in decimal.

A key file of version 5 has rows of nodes that version 1 lacks. For the older digests they are taken
out, so those show both that the rest is unchanged and that a released key still signs as it did.
"""

import hashlib
import io
import struct

import pytest
from conftest import CHECKOUT, json_lines, run, without_owner

FILES = sorted(CHECKOUT.glob("tests/fixtures/*-digests.jsonl"))
ROWS = [
    row | {"version": int(file.name[1 : file.name.index("-")])}
    for file in FILES
    for row in json_lines(file.read_text())
]
ROW_VERSION = 5
# Of key_file.proto: KeyFileBody.levels, and Level.row and Level.following_row.
LEVELS, ROW_FIELDS = 7, (7, 8)


def sha256(*paths):
    return hashlib.sha256(b"".join(without_owner(path.read_bytes()) for path in paths)).hexdigest()


def read_varint(stream):
    (byte,) = stream.read(1)
    return byte if byte < 128 else byte - 128 + (read_varint(stream) << 7)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def edited(message, edit):
    """`edit(number, content)` gives each field that has a length anew, or None to drop it."""
    stream, result = io.BytesIO(message), b""
    while stream.tell() < len(message):
        tag, value = read_varint(stream), read_varint(stream)
        if tag % 8 == 0:
            result += varint(tag) + varint(value)
        elif (content := edit(tag >> 3, stream.read(value))) is not None:
            result += varint(tag) + varint(len(content)) + content
    return result


def without_rows(file):
    magic, version, seed_bytes, _ = struct.unpack_from(">8sIII", file)
    if version != ROW_VERSION:
        return file

    def bare(level):
        return edited(level, lambda number, nodes: None if number in ROW_FIELDS else nodes)

    seeds, body = file[20 : 20 + seed_bytes], file[20 + seed_bytes : -32]
    body = edited(body, lambda number, content: bare(content) if number == LEVELS else content)
    content = struct.pack(">8sIII", magic, 1, seed_bytes, len(body)) + seeds + body
    return content + hashlib.sha256(content).digest()


def sign(params, key, indexes):
    messages = [key.with_name(str(index)) for index in indexes]
    for message in messages:
        message.write_text(message.name)
    run("keygrove", "sign", "--deterministic", "--key", key, *messages)
    run("keygrove", "verify", "--params", params, "--pub", key.with_suffix(".pub"), *messages)
    return [message.with_suffix(".sig") for message in messages]


def digests_of(row, folder, backend="cpu"):
    seeds, keys = folder / "seeds", folder / "keys"
    seeds.write_text(bytes(range(row["seed_bytes"])).hex())
    flags = ("--params", row["params"], "--format", row["format"], "--seed-file", seeds)
    run("keygrove", "gen", *flags, *row.get("flags", ()), "--backend", backend, "--out", keys)
    key = keys / "key-000000.key"
    if row["format"] == "keygrove" and row["version"] < ROW_VERSION:
        key.write_bytes(without_rows(without_owner(key.read_bytes())))
    digests = {path.name: sha256(path) for path in sorted(keys.iterdir())}
    if "signatures" in row:
        # Not `advance`, which may either step or rebuild, and so has more than one right result.
        digests["first signature"] = sha256(*sign(row["params"], key, [0]))
        later = range(1, row["signatures"])
        digests["later signatures"] = sha256(*sign(row["params"], key, later))
        digests["key after them"] = sha256(key)
    return digests


@pytest.mark.parametrize("row", ROWS, ids="v{0[version]}-{0[format]}-{0[params]}".format)
def test_fixed_seeds_give_the_released_keys_and_signatures(row, tmp_path):
    assert digests_of(row, tmp_path) == row["sha256"]
