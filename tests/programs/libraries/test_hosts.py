"""The libraries and the programs among other people's threads, stacks, settings and limits."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import CHECKOUT, SMALL, run
from installed import OpenSsl, crowded_host, installed_lib, toolchain
from site_of_callers import attempt

STATELESS = "SLH-DSA-SHA2-128f"
# Those with the largest frames in their kernels, for each kind of hash.
DEEPEST = [
    "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4",
    "LMS_SHAKE_M32_H5/LMOTS_SHAKE_N32_W4",
    "XMSSMT-SHA2_20/4_256",
    "XMSSMT-SHA2_20/4_512",
    "XMSSMT-SHAKE_20/4_512",
    "SLH-DSA-SHA2-256f",
    "SLH-DSA-SHAKE-256f",
]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compile_c(source, program, *libraries):
    compiler, lib = toolchain("PREFIX") / "bin/x86_64-conda-linux-gnu-gcc", installed_lib()
    flags = [f"-I{lib.parent}/include", f"-L{lib}", f"-L{lib}/keygrove", "-pthread"]
    paths = [f"-Wl,-rpath,{folder}" for folder in (lib, lib / "keygrove")]
    run(compiler, "-Wall", "-Werror", source, *flags, *paths, *libraries, "-o", program)
    return program


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    source = CHECKOUT / "tests/programs/libraries/host_habits.c"
    return compile_c(source, tmp_path_factory.mktemp("host") / "habits", "-lkeygrove")


@pytest.mark.parametrize("params", DEEPEST)
def test_the_stacks_that_the_header_names_are_enough_and_a_smaller_one_is_refused(host, params):
    run(host, "small-stacks", params)


@pytest.mark.parametrize("params", [SMALL, STATELESS])
@pytest.mark.parametrize(
    "habit", ["coroutine", "cancel", "exit-in-callback", "fork-at-any-moment", "fork-in-progress"]
)
def test_the_library_copes_with(host, habit, params):
    run(host, habit, params, timeout=300)


def test_a_child_that_is_forked_during_a_close_opens_the_key(host):
    run(host, "fork-during-close", SMALL, timeout=300)


def test_the_library_ignores_the_hosts_openmp(host, tmp_path):
    environment = os.environ | crowded_host(tmp_path) | {"OMP_NUM_THREADS": ""}
    done = attempt(host, "count-cpus", "XMSSMT-SHA2_20/4_512", env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    assert int(done.stdout) == len(os.sched_getaffinity(0))


def test_two_installations_work_in_one_process():
    shutil.copytree(installed_lib(), "second", symlinks=True)
    script = f"""
import ctypes
for number, lib in enumerate(["{installed_lib()}", "./second"]):
    library = ctypes.CDLL(lib + "/libkeygrove.so.1")
    assert library.keygrove_generate(b"{SMALL}", b"%d.key" % number, None, None) == 0
"""
    run(sys.executable, "-c", script)


def test_the_static_verifier_works_beside_the_provider():
    run("keygrove", "gen", "--params", SMALL, "--out", ".")
    Path("both.c").write_text("""
#include <dlfcn.h>
#include <keygrove.h>
int main(int argc, char** argv) {
  keygrove_public_key* key;
  return !dlopen(argv[1], RTLD_NOW) || keygrove_public_key_read("key-000000.key", 0, &key);
}
""")
    compile_c("both.c", "both", "-lkeygrove-verify", "-lkeygrove-runtime", "-lm", "-ldl")
    run("./both", installed_lib() / "ossl-modules/keygrove.so")


@pytest.mark.parametrize("params", ["XMSSMT-SHA2_20/4_512", "SLH-DSA-SHA2-256f"])
def test_the_commands_and_the_provider_work_on_a_crowded_host(params, tmp_path, monkeypatch):
    for name, value in crowded_host(tmp_path).items():
        monkeypatch.setenv(name, value)
    openssl, key = OpenSsl.of("toolchain").program, "key-000000.key"
    Path("m").write_text("firmware")
    run("keygroved", "init", "config")
    run("keygrove", "gen", "--params", params, "--out", ".")
    run("keygrove", "cert", "--key", key, "--out", "root.pem")
    run(openssl, "verify", "-check_ss_sig", "-CAfile", "root.pem", "root.pem")
    run(openssl, *f"pkeyutl -sign -rawin -in m -out m.sig -inkey keygrove:{key}".split())
    run("keygrove", "verify", "--pub", "root.pem", "m")
    run("keygrove", "sign", "--key", key, "m")
    verifying = "pkeyutl -verify -rawin -in m -sigfile m.sig -certin -inkey root.pem"
    run(openssl, *verifying.split())


def test_a_command_keeps_all_cpus_when_openmp_binds_its_threads():
    def threads(**more):
        words = ("keygrove", "gen", "--params", SMALL, "--dry-run", "--json")
        return json.loads(run(*words, env=os.environ | more))["threads"]

    assert threads(OMP_PROC_BIND="true") == threads()


def test_a_command_applies_the_hosts_configuration_but_for_our_provider(tmp_path):
    environment = os.environ | crowded_host(tmp_path) | {"LD_DEBUG": "files"}
    done = attempt("keygrove", "recipient", "--out", "a", env=environment)
    assert done.returncode == 0 and "libcrypto" in done.stderr and "keygrove.so" not in done.stderr

    config = Path(environment["OPENSSL_CONF"])
    strict = "config_diagnostics = 1\n" + config.read_text()
    config.write_text(strict)
    run("keygrove", "recipient", "--out", "b", env=environment)
    config.write_text(strict.replace("[start]", "[start]\nno_such_module = start"))
    done = attempt("keygrove", "recipient", "--out", "c", env=environment)
    assert done.returncode == 5 and "cannot apply this configuration" in done.stderr


@pytest.mark.skipif(os.getuid() != 0, reason="it needs root to become a user without processes")
@pytest.mark.parametrize(
    "line",
    [
        "sign --key key-000000.key --threads 2 m",
        f"gen --params {SMALL} --threads 2 --out {{limit}}",
        "devices --server unix:no-server",
    ],
)
def test_a_command_copes_with_a_limit_on_processes_or_exits_with_5(line):
    """Root is exempt from the limit, but keeps its right to read the build's files."""
    user = 40000 + os.getpid() % 20000
    become = [f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    become += ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    if attempt("setpriv", *become, "true").returncode != 0:
        pytest.skip("this system does not let root become another user")
    with tempfile.TemporaryDirectory() as folder:
        run("keygrove", "gen", "--params", STATELESS, "--out", folder)
        Path(folder, "m").write_text("firmware")
        os.chown(folder, user, user)
        codes = []
        for limit in [*range(1, 21), 100]:
            words = ["prlimit", f"--nproc={limit}", "setpriv", *become, "keygrove"]
            words += line.format(limit=limit).split()
            codes.append(attempt(*words, cwd=folder, timeout=120).returncode)
    # A signature needs no thread but its caller's.
    assert set(codes) <= {0, 5} and codes[0] == (0 if line.startswith("sign") else 5), codes
    assert codes[-1] == (5 if "--server" in line else 0)
