"""The installation for Arm under qemu: alone, and with the programs for x86-64.

`tools/arm/check.sh programs` makes the installation, and names it and the emulator.
"""

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pytest
from conftest import CHECKOUT, SMALL, json_lines, run
from factory_support import attempt, record, refused
from holder import Holder
from installed import manual_blocks
from own_server import free_port, serving
from site_of_callers import Site
from test_digests import ROWS, digests_of

if "KEYGROVE_ARM_TREE" not in os.environ:
    pytest.skip("only in the step arm-programs of tools/test --full", allow_module_level=True)

TREE = Path(os.environ["KEYGROVE_ARM_TREE"])
QEMU = shlex.split(os.environ["KEYGROVE_ARM_QEMU"])
# Whatever a program starts under this one is emulated too, and so must be for Arm.
NESTING_QEMU = ["env", f"QEMU_EXECVE={QEMU[-1]}", *QEMU]
# For each back end, the least CPU on which it runs. A signer takes it there without being told.
CPUS = {
    "portable": {
        "QEMU_CPU": "cortex-a53",
        "QEMU_SET_ENV": f"LD_PRELOAD={os.environ['KEYGROVE_ARM_WITHOUT_CRYPTO']}",
    },
    "arm-sha2": {"QEMU_CPU": "cortex-a53"},
    "arm-sha3": {"QEMU_CPU": "neoverse-v1"},
}
KEY, PUBLIC_KEY = "keys/key-000000.key", "keys/key-000000.pub"

Platform = Callable[..., AbstractContextManager[None]]


@pytest.fixture(autouse=True)
def own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def arm(tmp_path_factory: pytest.TempPathFactory) -> Platform:
    """Within `with arm():`, the names keygrove and keygroved run Arm's programs."""
    folder = tmp_path_factory.mktemp("arm")
    # The launcher's choice is made here, which saves starting qemu twice.
    whole, light, server = (
        f'exec {shlex.join([*QEMU, str(TREE / path)])} "$@"'
        for path in ("libexec/keygrove", "libexec/keygrove-signing", "bin/keygroved")
    )
    scripts = {
        "keygrove": f"case $1 in sign | verify) {light} ;; esac\n{whole}",
        "keygroved": server,
    }
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    @contextmanager
    def on_cpu_for(backend: str = "arm-sha3") -> Iterator[None]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", str(folder), prepend=":")
            for variable, value in CPUS[backend].items():
                patch.setenv(variable, value)
            yield

    return on_cpu_for


@pytest.fixture(params=["x86-to-arm", "arm-to-x86"])
def platforms(request: pytest.FixtureRequest, arm: Platform) -> tuple[Platform, Platform]:
    return (nullcontext, arm) if request.param == "x86-to-arm" else (arm, nullcontext)


@pytest.fixture(scope="module")
def venv(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A virtual environment of Arm's Python, in which Arm's pip has installed the wheel."""
    folder = tmp_path_factory.mktemp("venv")
    borrow_pip = "--without-pip", "--system-site-packages"
    run(*QEMU, os.environ["KEYGROVE_ARM_PYTHON"], "-m", "venv", *borrow_pip, folder)
    pins = CHECKOUT / "tools/toolchain/python.txt"
    packages = f"{os.environ['KEYGROVE_ARM_WHEEL']}[client]", "python-pkcs11"
    run(*QEMU, folder / "bin/python", "-m", "pip", "install", "--constraint", pins, *packages)
    return folder


def in_python(venv: Path, program: str, *arguments: object) -> str:
    return run(*NESTING_QEMU, venv / "bin/python", "-I", "-c", program, *arguments)


def computes(backend: str, params: str) -> bool:
    if "Haraka" in params or "K2SN" in params:
        return backend == "portable"
    return backend != "arm-sha2" or not ("SHAKE" in params or params.endswith("_512"))


def sign(name: str, *flags: str) -> int:
    """Returns the signature's index."""
    Path(name).write_text(name)
    return int(record("sign", "--key", KEY, name, *flags)["index"])


@pytest.mark.parametrize(
    ("backend", "row"),
    [(backend, row) for backend in CPUS for row in ROWS if computes(backend, row["params"])],
    ids=lambda value: (
        value if isinstance(value, str) else "v{version}-{format}-{params}".format(**value)
    ),
)
def test_each_back_end_gives_the_released_digests(
    arm: Platform, backend: str, row: dict[str, Any], tmp_path: Path
) -> None:
    with arm("arm-sha2" if "Haraka" in row["params"] else backend):  # That CPU has AES.
        assert digests_of(row, tmp_path, backend) == row["sha256"]


@pytest.mark.parametrize("backend", CPUS)
def test_a_cpu_gets_its_own_back_end_and_is_refused_the_later_ones(
    arm: Platform, backend: str
) -> None:
    with arm(backend):
        assert record("gen", "-p", SMALL, "-o", "keys")["backend"] == backend
        for later in list(CPUS)[list(CPUS).index(backend) + 1 :]:
            refused("this CPU lacks", "gen", "-p", SMALL, "-o", "no", "--backend", later, code=5)


def test_haraka_is_refused_without_the_aes_instructions(arm: Platform) -> None:
    gen = ("gen", "-p", "SPHINCS+-Haraka-128f", "--experimental", "-o", "keys")
    with arm("portable"):
        refused("AES instructions", *gen, code=5)


def test_the_installation_takes_only_glibc_from_outside() -> None:
    programs = [*TREE.glob("bin/*"), *TREE.glob("libexec/*")]
    for program in programs:
        listing = run(*QEMU, "-E", "LD_TRACE_LOADED_OBJECTS=1", program)
        paths = [line.split()[2] for line in listing.splitlines() if " => " in line]
        assert paths and all(path.startswith((str(TREE), "/lib")) for path in paths), listing
    assert len(programs) == 4


@pytest.mark.parametrize("params", [SMALL, "XMSSMT-SHA2_20/4_256"])
def test_a_key_and_its_mark_pass_back_and_forth(
    platforms: tuple[Platform, Platform], params: str
) -> None:
    Path("passphrase").write_text("hřebík\n", encoding="utf-16")
    flags = ("--state-dir", "marks", "--passphrase-file", "passphrase")
    with platforms[0]():
        run("keygrove", "gen", "-p", params, "-o", "keys", *flags)
    shutil.copy(KEY, "old")
    for index in range(4):
        with platforms[(index + 1) % 2]():
            assert sign(f"message-{index}", *flags) == index
        with platforms[index % 2]():
            run("keygrove", "verify", "--pub", PUBLIC_KEY, f"message-{index}")
            refused("older copy", "sign", "--key", "old", "--in", KEY, "--out", "no", *flags)


def test_a_sealed_key_opens_on_the_other_platform(platforms: tuple[Platform, Platform]) -> None:
    maker, taker = platforms
    with taker():
        run("keygrove", "recipient", "--out", "vault")
    with maker():
        run("keygrove", "issuer", "--out", "factory")
        flags = ("--recipient", "vault.pub", "--issuer", "factory.key")
        run("keygrove", "gen", "-p", SMALL, "-o", "keys", *flags)
    with taker():
        run("keygrove", "unseal", "--key", "vault.key", "--in", f"{KEY}.sealed", "--out", KEY)
        assert sign("message") == 0
    with maker():
        run("keygrove", "verify", "--pub", PUBLIC_KEY, "message")


@pytest.mark.usefixtures("no_proxies")
@pytest.mark.parametrize("init_flags", [(), ("--key-type", "ml-dsa")], ids=["p256", "ml-dsa"])
def test_a_client_gets_keys_from_the_other_platforms_server(
    platforms: tuple[Platform, Platform], arm: Platform, init_flags: tuple[str, ...]
) -> None:
    client, server = platforms
    address = f"127.0.0.1:{free_port()}"
    x86_path = os.environ["PATH"]
    own, foreign = ("arm-sha2", "avx2") if server is arm else ("portable", "arm-sha2")
    gen = ("gen", "-p", SMALL, "--server", address, "--identity", "alice", "--backend")
    with server():
        run("keygroved", "init", "config", *init_flags)
        run("keygroved", "add-caller", "alice", "--config", "config", "--out", "alice")
        with serving("config", address), pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", x86_path)
            with client():
                keys = json_lines(run("keygrove", *gen, own, "-o", "keys", "-n", 3, "--json"))
                assert [key["backend"] for key in keys] == [own] * 3
                refused("another kind of CPU", *gen, foreign, "-o", "no", code=5)
                assert sign("message") == 0
        run("keygrove", "verify", "--pub", PUBLIC_KEY, "message")


@pytest.mark.usefixtures("no_proxies")
def test_a_policy_that_demands_the_hybrid_refuses_arms_connections(
    platforms: tuple[Platform, Platform],
) -> None:
    client, server = platforms
    x86_path = os.environ["PATH"]
    with server():
        site = Site(Path.cwd(), "alice")
        site.edit_policy("version = 1\n", "version = 1\nrequire_hybrid = true\n")
        with site.serving(), pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", x86_path)
            with client():
                done = attempt("gen", "-p", SMALL, "-o", "keys", *site.flags("alice"))
    assert done.returncode != 0 and "X25519MLKEM768" in done.stderr, done


@pytest.mark.parametrize("params", [SMALL, "XMSSMT-SHA2_20/4_256", "SLH-DSA-SHAKE-128f"])
def test_the_provider_verifies_and_signs_in_arms_openssl(params: str) -> None:
    def pkeyutl(*words: str) -> subprocess.CompletedProcess[str]:
        command = [*QEMU, os.environ["KEYGROVE_ARM_OPENSSL"], "pkeyutl", "-rawin", *words]
        command += ["-provider-path", str(TREE / "lib/ossl-modules"), "-provider", "keygrove"]
        command += ["-provider", "default", "-propquery", "?provider=keygrove"]
        return subprocess.run(command, capture_output=True, text=True)

    run("keygrove", "gen", "-p", params, "-o", "keys")
    run("keygrove", "pub", "--in", KEY, "--to", "pem", "--out", "public.pem")
    Path("message").write_text("firmware")
    Path("other").write_text("malware")
    run("keygrove", "sign", "--key", KEY, "message")
    verify = ("-verify", "-pubin", "-inkey", "public.pem", "-sigfile", "message.sig", "-in")
    assert "Verified Successfully" in pkeyutl(*verify, "message").stdout
    assert "Verification Failure" in pkeyutl(*verify, "other").stdout
    signed = pkeyutl("-sign", "-inkey", f"keygrove:{KEY}", "-in", "other", "-out", "other.sig")
    assert signed.returncode == 0, signed.stderr
    run("keygrove", "verify", "--pub", "public.pem", "other")


def test_the_wheel_generates_signs_and_verifies_in_arms_python(venv: Path) -> None:
    Path("message").write_text("firmware")
    program = """
import pathlib, platform, sys
from keygrove import signing

public_key = signing.generate(sys.argv[1], "python.key")
with signing.Signer("python.key") as signer:
    signature = signer.sign(b"firmware")
public_key.verify(signature, b"firmware")
pathlib.Path("message.sig").write_bytes(signature)
print(platform.machine())
"""
    assert in_python(venv, program, SMALL) == "aarch64\n"
    # qemu copies the next program's path over argv[0], so the launcher's needs room for that.
    launcher = [*NESTING_QEMU, "/" * 64 + str(venv / "bin/keygrove")]
    for keygrove in (["keygrove"], launcher):
        run(*keygrove, "verify", "--pub", "python.key", "message")
    run(*launcher, "gen", "-p", SMALL, "-o", "keys")
    assert sign("other") == 0


@pytest.mark.usefixtures("no_proxies")
def test_arms_python_gets_a_key_from_a_server_and_signs_with_one_that_it_holds(venv: Path) -> None:
    Path("message").write_text("firmware")
    run("keygrove", "recipient", "--out", "vault")
    holder = Holder(Path.cwd())
    holder.add_caller("alice")
    program = """
import pathlib, sys
import keygrove
from keygrove import signing

address, params, link = sys.argv[1:]
with keygrove.Client(address, identity="alice") as client:
    for key in client.generate(keygrove.KeySpec(params, ["vault.pub"])):
        key.save("keys")
with signing.Signer(link) as signer:
    pathlib.Path("message.sig").write_bytes(signer.sign(b"firmware"))
"""
    with holder.serving():
        link = holder.make()
        in_python(venv, program, holder.address, SMALL, link)
    run("keygrove", "verify", "--pub", link, "message")
    flags = "--key", "vault.key", "--trust", "alice/issuer.pub"
    run("keygrove", "unseal", "--in", f"{KEY}.sealed", *flags)
    assert sign("other") == 0


def test_the_manuals_example_signs_through_arms_pkcs11_module(
    venv: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (script,) = manual_blocks("sh", "pkcs11")
    run("bash", "-euc", script)
    monkeypatch.setenv("KEYGROVE_TOKEN_DIR", "token")
    example = manual_blocks("python", "pkcs11")[-1].replace("/opt/keygrove", str(venv))
    assert in_python(venv, example) == "1023 signatures are left\n"
    run("keygrove", "verify", "--pub", "firmware.pub", "firmware.bin")
