"""A reader that follows docs/reference/envelope.md opens its vector, and what is sealed today."""

import hashlib
import re
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, run, without_owner
from Crypto.Cipher import AES
from Crypto.Hash import SHA256
from Crypto.Protocol.KDF import HKDF
from installed import OpenSsl

PAGE = (CHECKOUT / "docs/reference/envelope.md").read_text()
# Of SealedTrailer.
VERSION, RECIPIENT, PUBLIC_KEY, SUFFIX, SIGNATURE, ISSUER, CALLER, HOLDERS, PORTABLE = range(1, 10)
PATH = 10


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def openssl(line):
    return run(OpenSsl.of("toolchain").program, *line.split())


def der_length(data, at):
    """The length, and where it ends."""
    if data[at] < 0x80:
        return data[at], at + 1
    end = at + 1 + data[at] - 0x80
    return int.from_bytes(data[at + 1 : end], "big"), end


def walk_the_table(sealed):
    """The values that the page's table names, and the envelope's size."""
    table = PAGE.partition("## The trailer")[0]
    rows = re.findall(r"^\| (\d+|after that) \| `([0-9a-fL ]+)`(?:, then `(\w+)`)? ", table, re.M)
    at, values = 0, {}
    for offset, pattern, name in rows:
        assert offset in (str(at), "after that")
        for word in pattern.split():
            if word == "LL":
                size, at = der_length(sealed, at)
                continue
            expected = bytes.fromhex(word)
            assert sealed[at : at + len(expected)] == expected, f"at offset {at}"
            size, at = expected[-1], at + len(expected)
        if name:
            values[name], at = sealed[at : at + size], at + size
    assert at == sum(der_length(sealed, 1))
    return values, at


def protobuf_fields(data):
    fields, rest = {}, iter(data)

    def varint(first):
        return first if first < 0x80 else first - 0x80 + (varint(next(rest)) << 7)

    for first in rest:
        number, kind = divmod(varint(first), 8)
        value = varint(next(rest))
        fields.setdefault(number, []).append(
            value if kind == 0 else bytes(next(rest) for _ in range(value))
        )
    return fields


def public_der(flags):
    openssl(f"pkey {flags} -pubout -outform DER -out public.der")
    return Path("public.der").read_bytes()


def root_of(statement, path):
    value = hashlib.sha256(b"\0" + statement).digest()
    for at in range(0, len(path), 32):
        value = hashlib.sha256(b"\1" + b"".join(sorted([value, path[at : at + 32]]))).digest()
    return value


def check_trailer(envelope, trailer, recipient, issuer):
    size, start = der_length(trailer, 1)
    assert (trailer[0], start + size) == (4, len(trailer))
    fields = protobuf_fields(trailer[start:])
    (version,) = fields[VERSION]
    for number, flags in ((RECIPIENT, f"-in {recipient}"), (ISSUER, f"-pubin -in {issuer}")):
        assert fields[number] == [hashlib.sha256(public_der(flags)).hexdigest().encode()]
    digest, holders = hashlib.sha256(envelope).digest(), fields[HOLDERS]
    signed = [*fields[RECIPIENT], *fields[PUBLIC_KEY], digest, *fields[ISSUER]]
    lines = [value.hex() for value in signed + fields.get(CALLER, [b""])]
    lines += [*fields.get(PORTABLE, [0]), len(holders), *(holder.hex() for holder in holders)]
    statement = "".join(f"{line}\n" for line in lines).encode() + fields[SUFFIX][0]
    signed = root_of(statement, fields[PATH][0]) if version == 3 else statement
    Path("statement").write_bytes(signed)
    Path("signature").write_bytes(fields[SIGNATURE][0])
    context = re.search(rf"context string( is)?\s+`(.*? {version})`", PAGE)[2].encode().hex()
    openssl(
        f"pkeyutl -verify -pubin -inkey {issuer} -in statement -sigfile signature "
        f"-pkeyopt hexcontext-string:{context}"
    )
    return {"public_key": fields[PUBLIC_KEY][0], "statement": statement}


def read_sealed(sealed, recipient, issuer):
    """Every value that the page names."""
    found, size = walk_the_table(sealed)
    found |= check_trailer(sealed[:size], sealed[size:], recipient, issuer)
    assert found["recipient_id"] == hashlib.sha1(public_der(f"-in {recipient}")[-1184:]).digest()
    Path("ciphertext").write_bytes(found["kem_ciphertext"])
    openssl(f"pkeyutl -decap -inkey {recipient} -in ciphertext -secret secret")
    found["shared_secret"] = Path("secret").read_bytes()
    info = bytes.fromhex(re.search(r"the info is the 18\s+bytes `(\w+)`", PAGE)[1])
    found["wrapping_key"] = HKDF(found["shared_secret"], 32, None, SHA256, context=info)
    found["content_key"] = AES.new(found["wrapping_key"], AES.MODE_KW).unseal(found["wrapped_key"])
    cipher = AES.new(found["content_key"], AES.MODE_GCM, nonce=found["nonce"])
    found["private_file"] = cipher.decrypt_and_verify(found["ciphertext"], found["tag"])
    return found


def what_the_command_opens(sealed, recipient, issuer):
    flags = ("--in", sealed, "--key", recipient, "--trust", issuer)
    run("keygrove", "unseal", *flags, "--out", "opened.key", "--keep")
    return without_owner(Path("opened.key").read_bytes())


def test_the_vector_has_the_values_that_the_page_gives_and_the_command_opens_it():
    text = (CHECKOUT / "docs/reference/envelope-vector.txt").read_text()
    entries = re.findall(r"^(\w+) =\n((?:  \w+\n)+)", text, re.M)
    vector = {name: bytes.fromhex(digits) for name, digits in entries}
    seed = vector.pop("recipient_seed").hex()
    openssl(f"genpkey -algorithm ML-KEM-768 -pkeyopt hexseed:{seed} -out vault.key")
    Path("issuer.der").write_bytes(vector.pop("issuer_public_key"))
    Path("a.sealed").write_bytes(sealed := vector.pop("sealed_file"))
    assert read_sealed(sealed, "vault.key", "issuer.der") == vector
    assert what_the_command_opens("a.sealed", "vault.key", "issuer.der") == vector["private_file"]


def test_the_page_describes_what_the_command_seals():
    for command, name in (("recipient", "vault"), ("recipient", "other"), ("issuer", "issuer")):
        run("keygrove", command, "--out", name)
    flags = "--sectors 2 --recipient vault.pub other.pub --issuer issuer.key --portable -n 3"
    run("keygrove", "gen", "--params", SMALL, "--out", ".", *flags.split())
    sealed = Path("key-000000.sector-0.key.sealed")
    found = read_sealed(sealed.read_bytes(), "vault.key", "issuer.pub")
    assert found["public_key"] == Path("key-000000.pub").read_bytes()
    assert found["private_file"] == what_the_command_opens(sealed, "vault.key", "issuer.pub")
