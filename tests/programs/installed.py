"""The C library and its two modules as tools/package installs them, and OpenSSLs to load them."""

import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import CHECKOUT, run

scratch = tempfile.TemporaryDirectory()


@functools.cache
def toolchain(variable):
    script = f'source tools/toolchain/setup.sh && use_toolchain && echo "${variable}"'
    return Path(run("bash", "-c", script, cwd=CHECKOUT).strip())


@functools.cache
def installed_lib():
    """It does not ask Bazel, which tools/test keeps busy meanwhile."""
    archive = toolchain("OUTPUTS") / "bin/tools/libraries/libraries.tar"
    assert archive.exists(), "first run: tools/bazelw build //tools/libraries"
    run("tar", "-xf", archive, "-C", scratch.name)
    return Path(scratch.name, "lib")


def next_index(key):
    """None for a key that does not count its signatures."""
    described = json.loads(run("keygrove", "inspect", key, "--json"))
    return int(described["next_index"]) if described.get("counts_signatures", True) else None


def on_bouncy_castle(program, classes):
    """Compiles it into that folder. CMS and X.509's builders are not in the jar of tools/peers."""
    if not shutil.which("mvn"):
        pytest.skip("Bouncy Castle needs mvn")
    jars, java = toolchain("CACHE") / "peers/jars", toolchain("BAZEL_PREFIX") / "lib/jvm/bin"
    paths = [classes]
    for name in ("bcprov", "bcutil", "bcpkix"):
        paths.append(jars / f"{name}-jdk18on-1.87.jar")
        if not paths[-1].exists():
            artifact = f"-Dartifact=org.bouncycastle:{name}-jdk18on:1.87"
            run("mvn", "-q", "-B", "dependency:copy", artifact, f"-DoutputDirectory={jars}")
    path = ":".join(map(str, paths))
    source = CHECKOUT / f"tests/programs/libraries/{program}.java"
    run(java / "javac", "-cp", path, "-d", classes, source)
    return [java / "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", path, program]


def manual_blocks(language, name="provider"):
    page = (CHECKOUT / f"docs/reference/{name}.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class OpenSsl:
    prefix: Path
    version: tuple[int, int]

    @staticmethod
    @functools.cache
    def of(owner):
        """`owner` is "system" or "toolchain". KEYGROVE_OTHER_OPENSSL names another system's."""
        system = Path(os.environ.get("KEYGROVE_OTHER_OPENSSL", "/usr"))
        prefix = system if owner == "system" else toolchain("PREFIX")
        program = prefix / "bin/openssl"
        found = program.exists() and re.match(r"OpenSSL (\d+)\.(\d+)", run(program, "version"))
        if not found or int(found[1]) < 3:
            pytest.skip("this system has no OpenSSL 3")
        return OpenSsl(prefix, (int(found[1]), int(found[2])))

    @property
    def program(self):
        return self.prefix / "bin/openssl"

    def command(self, line, providers=("keygrove", "default")):
        name, *words = line.split()
        flags = [f"-provider={provider}" for provider in providers]
        modules = installed_lib() / "ossl-modules"
        return [self.program, name, "-provider-path", modules, *flags, *words]

    def __call__(self, line, **options):
        return run(*self.command(line, **options), stdin=subprocess.DEVNULL)

    def refusal(self, line):
        """What it prints, having failed without a crash."""
        done = subprocess.run(
            self.command(line),
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # So that it has no terminal to ask at.
        )
        assert done.returncode > 0, f"{line}: exit {done.returncode}\n{done.stderr}"
        return done.stdout + done.stderr


def crowded_host(folder):
    """The variables of a shell that has the manual's OPENSSL_CONF, and a cluster's OpenMP."""
    (config,) = manual_blocks("ini")
    # As in a stock openssl.cnf, without which `req -x509` makes no authority.
    config += "[req]\nx509_extensions = root\n[root]\nbasicConstraints = critical,CA:true\n"
    path = folder / "host-openssl.cnf"
    path.write_text(config.replace("/opt/keygrove/lib", str(installed_lib())))
    return {"OPENSSL_CONF": str(path), "OMP_PROC_BIND": "true", "OMP_STACKSIZE": "64K"}
