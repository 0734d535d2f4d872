"""Fixed seeds give the same keys and signatures as in their first release, byte for byte.

The programs that made these digests passed the public vectors, so a clone without those vectors
still checks every scheme. A row's seeds are the bytes 0, 1, 2 and so on, and the message of each
signature is its index in decimal.
"""

import hashlib

import pytest
from conftest import CHECKOUT, json_lines, run

FILES = sorted(CHECKOUT.glob("tests/fixtures/*-digests.jsonl"))
ROWS = [row for file in FILES for row in json_lines(file.read_text())]


def sha256(*paths):
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def sign(params, key, indexes):
    messages = [key.with_name(str(index)) for index in indexes]
    for message in messages:
        message.write_text(message.name)
    run("keygrove", "sign", "--deterministic", "--key", key, *messages)
    run("keygrove", "verify", "--params", params, "--pub", key.with_suffix(".pub"), *messages)
    return [message.with_suffix(".sig") for message in messages]


def digests_of(row, folder):
    seeds, keys = folder / "seeds", folder / "keys"
    seeds.write_text(bytes(range(row["seed_bytes"])).hex())
    flags = ("--params", row["params"], "--format", row["format"], "--seed-file", seeds)
    run("keygrove", "gen", *flags, *row.get("flags", ()), "--backend", "cpu", "--out", keys)
    digests = {path.name: sha256(path) for path in sorted(keys.iterdir())}
    if "signatures" in row:
        # Not `advance`, which may either step or rebuild, and so has more than one right result.
        key = keys / "key-000000.key"
        digests["first signature"] = sha256(*sign(row["params"], key, [0]))
        later = range(1, row["signatures"])
        digests["later signatures"] = sha256(*sign(row["params"], key, later))
        digests["key after them"] = sha256(key)
    return digests


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['format']}-{row['params']}")
def test_fixed_seeds_give_the_released_keys_and_signatures(row, tmp_path):
    assert digests_of(row, tmp_path) == row["sha256"]
