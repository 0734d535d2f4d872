"""What the installed libraries export and need, and that they keep apart from their host's."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import SMALL, run
from installed import OpenSsl, installed_lib, manual_blocks, toolchain

# glibc, and the unwinder that it loads by name.
GLIBC = re.compile(r"(ld-linux-x86-64|linux-vdso|lib(c|m|dl|rt|pthread|gcc_s))\.so")


def symbols(file, *flags):
    nm = toolchain("PREFIX") / "bin/x86_64-conda-linux-gnu-nm"
    return set(run(nm, "--just-symbols", *flags, installed_lib() / file).split())


def declared(text):
    return set(re.findall(r"\b(keygrove_\w+)\((?!\*)", text))


def test_each_library_exports_its_own_names_and_no_other():
    header = (installed_lib().parent / "include/keygrove.h").read_text()
    second = "issuer_generate recipient_generate sealed_check signer_advance signer_is_bare"
    second += " signer_decode signer_next_index unseal"
    later = {f"keygrove_{name}": 2 for name in second.split()}
    versioned = {f"{name}@@KEYGROVE_{later.get(name, 1)}" for name in declared(header)}
    blocks = {"KEYGROVE_1", "KEYGROVE_2"}
    assert symbols("libkeygrove.so", "-D", "--defined-only") == versioned | blocks
    assert symbols("ossl-modules/keygrove.so", "-D", "--defined-only") == {"OSSL_provider_init"}
    verifying = declared(header.partition("/* ---- Signing")[0])
    assert symbols("libkeygrove-verify.a", "-g", "--defined-only") == verifying


def test_the_provider_needs_only_glibc_and_private_copies_of_a_few_libraries():
    listing = run("ldd", installed_lib() / "ossl-modules/keygrove.so")
    lines = [line for line in listing.splitlines() if not GLIBC.search(line)]
    assert all(str(installed_lib()) in line for line in lines)
    names = {re.split(r"\.so|_", line.split()[0])[0] for line in lines}
    private = {"absl", "crypto", "kernels", "protobuf", "stdc++", "utf8", "utf8proc", "z"}
    assert names <= {"libkeygrove", *(f"libkeygrove-{name}" for name in private)}
    assert "libkeygrove.so.1 => " in listing


def test_the_library_calls_nothing_that_prints_exits_or_handles_signals():
    called = {name.partition("@")[0] for name in symbols("libkeygrove.so", "-D", "-u")}
    assert "flock" in called
    unwanted = r"sig(action|nal|procmask)|pthread_sigmask|_?exit"
    unwanted += r"|.*printf.*|f?puts|std(out|err)|.*St4c(out|err)"
    assert not {name for name in called if re.fullmatch(unwanted, name)}


def test_the_static_verifier_has_no_threads_and_no_engine():
    names = symbols("libkeygrove-verify.a")
    assert any("Verifier" in name for name in names)
    forbidden = re.compile(r"pthread_create|6thread|\b_?omp_|GOMP|Engine")
    assert not set(filter(forbidden.search, names))


@pytest.mark.parametrize("owner", ["system", "toolchain"])
def test_no_symbol_of_the_host_is_bound_to_ours_or_the_other_way(owner, tmp_path):
    """With the provider named in openssl.cnf, which our own libcrypto must not read."""
    openssl = OpenSsl.of(owner)
    run("keygrove", "gen", "--params", SMALL, "--out", tmp_path)
    (config,) = manual_blocks("ini")
    (tmp_path / "cnf").write_text(config.replace("/opt/keygrove/lib", str(installed_lib())))
    environment = {"OPENSSL_CONF": "cnf", "LD_DEBUG": "bindings", "LD_BIND_NOW": "1"}
    words = "pkeyutl -sign -rawin -in cnf -out signature -inkey keygrove:key-000000.key"
    done = subprocess.run(
        [openssl.program, *words.split()],
        env=os.environ | environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-999:]
    bindings = re.findall(
        r"binding file (\S+) \[0\] to (\S+) \[0\]: \w+ symbol `(\w+)", done.stderr
    )
    ours = str(installed_lib())
    crossing = {
        (Path(user).name, Path(source).name, name)
        for user, source, name in bindings
        if user.startswith(ours) != source.startswith(ours) and not GLIBC.search(source)
    }
    assert {name for _, _, name in crossing} <= {"stderr", "stdin", "stdout"}, (
        "only glibc's streams"
    )
    assert sum(name == "OSSL_provider_init" for _, _, name in bindings) == 1
    assert any(name == "kg_EVP_DigestUpdate" for _, _, name in bindings)
