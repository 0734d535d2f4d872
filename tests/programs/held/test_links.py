"""Links in the command, in Python and in OpenSSL's programs, and the stock of local keys."""

import io
import json
import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from holder import KEY, Holder, refusal, sign
from installed import OpenSsl, crowded_host, installed_lib
from libraries.pkcs11_calls import module_path, number

import keygrove
from keygrove import signing

LOCAL = "keys/key-000000.key"
SETS = {"lms": SMALL, "xmss": "XMSS-SHA2_10_256", "slh": "SLH-DSA-SHA2-128f"}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KEYGROVE_LIBRARY", str(installed_lib() / "libkeygrove.so.1"))
    Path("message").write_text("firmware")


@pytest.fixture
def holder(tmp_path):
    made = Holder(tmp_path / "site", KEY, *SETS)
    with made.serving():
        yield made


@pytest.fixture(params=["system", "toolchain"])
def openssl(request):
    return OpenSsl.of(request.param)


def test_a_link_to_a_local_key_serves_as_its_path():
    Path("secret").write_text("open sesame")
    locked = "--passphrase-file", "secret"
    run("keygrove", "gen", "-p", SMALL, "--out", "keys", "--state-dir", "marks", *locked)
    run("keygrove", "link", "--key", LOCAL, "--state-dir", "marks", "--out", "link")
    assert sign("link", "message", *locked) == 0
    run("keygrove", "advance", "--key", "link", "--to", "5", *locked)
    with signing.Signer("link", passphrase="open sesame") as signer:
        assert signer.next_index == 5
    described = json.loads(run("keygrove", "inspect", "link", "--json"))
    assert (described["kind"], described["remaining"]) == ("link", "27")
    assert "request ids" in refusal(2, "sign", "-k", "link", "message", "--request-id=a", *locked)

    shutil.rmtree("keys")
    run("keygrove", "gen", "-p", SMALL, "--out", "keys")
    assert "no longer the key" in refusal(2, "sign", "-k", "link", "message")
    refusal(2, "link", "--key", LOCAL, "--out", "link")
    refusal(2, "link", "--key", LOCAL, "--out", LOCAL)


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: "The release key\n\n" + text.rstrip(), "utf-16"),
        (lambda text: text.replace("\n", "\n  "), "utf-8"),
    ],
)
def test_a_link_works_as_people_save_it(change, encoding):
    run("keygrove", "gen", "-p", SMALL, "--out", "keys")
    text = run("keygrove", "link", "--key", LOCAL, "--out", "-")
    Path("link").write_bytes(change(text).encode(encoding))
    assert sign("link") == 0
    lines = text.splitlines(keepends=True)
    Path("link").write_text("".join(lines[:2] + lines[-1:]))
    assert "link is damaged" in refusal(2, "sign", "-k", "link", "message")


def test_a_link_can_leave_the_identity_to_its_user(holder, monkeypatch):
    holder.make()
    run("keygrove", "link", "--name", KEY, "--any-identity", "--out", "link", *holder.keeper)
    assert "KEYGROVE_IDENTITY" in refusal(2, "sign", "-k", "link", "message")
    assert sign("link", "message", "--identity", holder.folder / "ci") == 0
    monkeypatch.setenv("KEYGROVE_IDENTITY", str(holder.folder / "ci"))
    assert sign("link") == 1
    described = json.loads(run("keygrove", "inspect", "link", "--json"))
    assert (described["servers"], described["remaining"]) == ([holder.address], "30")


def test_keys_lists_a_folder_with_its_marks_and_links(holder):
    run("keygrove", "gen", "-p", SMALL, "--out", "keys")
    run("keygrove", "gen", "-p", SMALL, "--out", "keys", "--first-number=1", "--state-dir=marks")
    shutil.copy(LOCAL, "keys/copy.key")
    shutil.copy("keys/key-000001.key", "keys/old.key")
    sign(LOCAL)
    sign("keys/key-000001.key", "message", "--state-dir=marks")
    shutil.copy(holder.make(), "keys/held.link")

    def listed(*flags):
        lines = json_lines(run("keygrove", "keys", "keys", "--json", *flags))
        return {line["name"]: (line["state"], int(line["remaining"])) for line in lines}

    assert listed("--state-dir", "marks") == {
        "copy": ("copy", 31),
        "held": ("active", 32),
        "key-000000": ("active", 31),
        "key-000001": ("active", 31),
        "old": ("behind", 31),
    }
    assert listed()["key-000001"] == ("needs its mark", 31)
    Path("keys/cut.key").write_bytes(Path(LOCAL).read_bytes()[:100])
    assert "cut.key" in refusal(2, "keys", "keys")


def relays():
    children = Path("/proc/self/task").glob("*/children")
    pids = [int(pid) for file in children for pid in file.read_text().split()]
    return [pid for pid in pids if Path(f"/proc/{pid}/cmdline").read_bytes().endswith(b"relay\0")]


class Breaks(io.RawIOBase):
    def readinto(self, buffer):
        if hasattr(self, "has_begun"):
            raise OSError("it broke off")
        self.has_begun = True
        return len(buffer)


def test_python_signs_through_one_relay_that_it_can_lose(holder):
    link = holder.make()
    with signing.Signer(link) as signer:
        assert not relays()
        with ThreadPoolExecutor(4) as pool:
            made = list(pool.map(signer.sign, [b"firmware"] * 8))
        assert len(set(made)) == 8
        (relay,) = relays()
        os.kill(relay, signal.SIGKILL)
        long = os.urandom(3 << 20)
        first = signer.sign(io.BytesIO(long), request_id="a")
        assert signer.sign(long, request_id="a") == first
        signer.public_key.verify(first, long)
        with pytest.raises(OSError, match="broke off"):
            signer.sign(Breaks())
        with pytest.raises(keygrove.InvalidRequestError, match="only its server"):
            signer.advance(20)
        assert (signer.next_index, signer.remaining) == (9, 23)
        holder.key(KEY, "--disable", KEY)
        with pytest.raises(keygrove.RefusedError, match="is disabled"):
            signer.sign(b"")
    assert not relays()


def test_a_relay_that_is_slow_to_die_costs_no_signature(holder):
    with signing.Signer(holder.make()) as signer, ThreadPoolExecutor(1) as pool:
        signer.sign(b"first")
        (relay,) = relays()
        # Stopped, it is like a killed process whose socket is still open.
        os.kill(relay, signal.SIGSTOP)
        os.waitpid(relay, os.WUNTRACED)
        signed = pool.submit(signer.sign, io.BytesIO(b"second"))
        assert not wait([signed], timeout=0.5).done
        os.kill(relay, signal.SIGKILL)
        signer.public_key.verify(signed.result(), b"second")
        assert signer.next_index == 2


@pytest.mark.parametrize("name", SETS)
def test_openssl_takes_a_link_for_a_pem_key(holder, openssl, name):
    link = holder.make(SETS[name], name)
    openssl(f"req -x509 -key {link} -subj /CN=Root -out root.pem")
    openssl("verify -check_ss_sig -CAfile root.pem root.pem")
    for key in (link, f"keygrove:{link}"):
        openssl(f"pkeyutl -sign -rawin -in message -out signature -inkey {key}")
        run("keygrove", "verify", "--pub", link, "--in", "message", "--sig", "signature")
    assert len(holder.records("signed")) == 3
    holder.key(name, "--disable", name)
    assert "is disabled" in openssl.refusal(f"pkeyutl -sign -rawin -in message -inkey {link}")


@pytest.mark.parametrize("name", SETS)
def test_a_link_signs_cms(holder, name):
    openssl = OpenSsl.of("toolchain")
    link = holder.make(SETS[name], name)
    openssl(f"req -x509 -key {link} -subj /CN=Root -out root.pem")
    openssl(f"cms -sign -binary -md sha256 -in message -signer root.pem -inkey {link} -out signed")
    openssl("cms -verify -binary -in signed -CAfile root.pem -purpose any -out content")
    assert Path("content").read_bytes() == Path("message").read_bytes()


def test_openssl_asks_for_a_linked_keys_passphrase_and_still_reads_other_keys(openssl):
    Path("secret").write_text("open sesame")
    run("keygrove", "gen", "-p", SMALL, "--out", "keys", "--passphrase-file", "secret")
    run("keygrove", "link", "--key", LOCAL, "--out", "link")
    openssl("req -x509 -key link -passin file:secret -subj /CN=Root -out root.pem")
    Path("both.pem").write_text(Path("root.pem").read_text() + Path("link").read_text())
    openssl("pkeyutl -sign -rawin -in message -out sig -inkey both.pem -passin file:secret")
    run("keygrove", "verify", "--pub", "root.pem", "--in", "message", "--sig", "sig")
    openssl("genpkey -algorithm ed25519 -out other.pem")
    openssl("pkeyutl -sign -rawin -in message -out other -inkey other.pem")


def test_the_manuals_hierarchy_is_built_with_held_keys_alone(tmp_path):
    names = "root", "intermediate", "signer"
    holder = Holder(tmp_path / "site", *names)
    section = (CHECKOUT / "docs/guide/libraries.md").read_text().split("## OpenSSL")[1]
    blocks = re.findall(r"```(\w+)\n(.*?)```", section.split("\n## ")[0], re.DOTALL)
    (config,) = (body for language, body in blocks if language == "ini")
    Path("ca.cnf").write_text(config)
    Path("firmware.bin").write_text("firmware")
    script = "".join(body for language, body in blocks if language == "sh")
    script, made = re.subn(r"--out (\w+)\n", r"--keep \1 $KEEPER; link \1\n", script)
    assert made == len(names)
    script = script.replace("keygrove:$1/key-000000.key", "$1.link")
    script = f'link() {{ keygrove link --name "$1" --out "$1.link" $SIGNER; }}\n{script}'
    settings = {
        "PREFIX": str(installed_lib().parent),
        "KEEPER": " ".join(map(str, holder.keeper)),
        "SIGNER": " ".join(map(str, holder.flags("ci"))),
        "PATH": f"{OpenSsl.of('toolchain').prefix}/bin:{os.environ['PATH']}",
    }
    with holder.serving():
        assert "signer.pem: OK" in run("bash", "-euc", script, env=os.environ | settings)
    assert {record["key"] for record in holder.records("signed")} == set(names)
    assert not [path for path in Path().rglob("*.key") if path.parts[0] != "site"]


def test_pkcs11_clients_sign_with_held_keys(holder, monkeypatch):
    p11 = pytest.importorskip("PyKCS11")
    Path("token").mkdir()
    monkeypatch.setenv("KEYGROVE_TOKEN_DIR", str(Path("token").resolve()))
    mechanisms = {"lms": "CKM_HSS", "slh": "CKM_SLH_DSA", "xmss": "CKM_XMSS"}
    for name, params in SETS.items():
        shutil.copy(holder.make(params, name), f"token/{name}.link")
    module = p11.PyKCS11Lib().load(str(module_path()))
    try:
        session = module.openSession(*module.getSlotList(tokenPresent=True))
        keys = session.findObjects([(p11.CKA_CLASS, p11.CKO_PRIVATE_KEY)])
        for (name, mechanism), key in zip(mechanisms.items(), keys, strict=True):
            how = p11.Mechanism(number(mechanism))
            Path("sig").write_bytes(bytes(session.sign(key, b"firmware", how)))
            run("keygrove", "verify", "--pub", f"token/{name}.link", "--sig=sig", "--in=message")
        assert len(holder.records("signed")) == len(SETS)
        holder.key("xmss", "--disable", "xmss")
        with pytest.raises(p11.PyKCS11Error) as raised:
            session.sign(key, b"firmware", how)
        assert raised.value.value == number("CKR_FUNCTION_REJECTED")
    finally:
        module.unload()


@pytest.mark.parametrize("name", ["lms", "xmss"])
def test_rauc_signs_a_bundle_with_a_link(holder, tmp_path, name):
    if not (shutil.which("rauc") and shutil.which("mksquashfs")):
        pytest.skip("rauc and mksquashfs are not installed")
    link = holder.make(SETS[name].replace("M24", "M32").replace("N24", "N32"), name)
    run("keygrove", "cert", "--key", link, "--out", "root.pem")
    Path("content").mkdir()
    Path("content/image.img").write_bytes(os.urandom(20_000))
    manifest = "[update]\ncompatible=board\n[bundle]\nformat=verity\n"
    Path("content/manifest.raucm").write_text(manifest + "[image.rootfs]\nfilename=image.img\n")
    # CMS with such keys needs OpenSSL 3.1, which the system may lack.
    Path("lib").mkdir()
    for library in OpenSsl.of("toolchain").prefix.glob("lib/lib[cs][rs][yl]*.so.3"):
        Path("lib", library.name).symlink_to(library)
    settings = os.environ | crowded_host(tmp_path) | {"LD_LIBRARY_PATH": str(tmp_path / "lib")}
    run("rauc", "bundle", "--cert=root.pem", f"--key={link}", "content", "b.raucb", env=settings)
    Path("system.conf").write_text(
        "[system]\ncompatible=board\nbootloader=noop\n[keyring]\npath=root.pem\ncheck-purpose=any\n"
    )
    info = ["rauc", "--conf=system.conf", "info", "b.raucb"]
    assert "board" in run(*info, env=settings)
    bundle = bytearray(Path("b.raucb").read_bytes())
    bundle[-100] ^= 1
    Path("b.raucb").write_bytes(bundle)
    assert subprocess.run(info, env=settings, capture_output=True).returncode != 0
    assert len(holder.records("signed")) == 2


def test_the_stored_link_and_held_state_of_version_1_open(tmp_path):
    fixtures = CHECKOUT / "tests/fixtures/v1-held"
    holder = Holder(tmp_path / "site")
    shutil.copy(fixtures.parent / "issuer.key", holder.config)
    shutil.copytree(fixtures / "held", holder.config / "state/held")
    described = json.loads(run("keygrove", "inspect", fixtures / "local.link", "--json"))
    assert (described["key_file"], described["state_dir"]) == (
        "/tmp/keys/key-000000.key",
        "/tmp/marks",
    )
    with holder.serving():
        assert (holder.key()["state"], holder.key()["next_index"]) == ("restored", "1")
        assert holder.key("retired")["state"] == "disabled"
        holder.key(KEY, "--adopt", KEY, "--to", "1")
        link = holder.link()
        assert sign(link, "message", "--request-id", "first") == 0
        run("keygrove", "sign", "--key", link, "message")
    run("keygrove", "verify", "--pub", fixtures / "held.link", "message")
