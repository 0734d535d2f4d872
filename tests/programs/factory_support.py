"""What the tests of other tools' files, passphrases and fleets share."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import CHECKOUT, run

H5W4 = "LMS_SHA256_M32_H5/LMOTS_SHA256_N32_W4"


def lms(height, w, levels=1, family="SHA256", n=32):
    return ",".join([f"LMS_{family}_M{n}_H{height}/LMOTS_{family}_N{n}_W{w}"] * levels)


def shared(name):
    path = Path(os.environ.get("KEYGROVE_SHARED", CHECKOUT.parent / "shared"), name)
    if not path.exists():
        pytest.skip(f"there is no {path}")
    return path


def record(*words, **options):
    """The one JSON object that the command prints."""
    return json.loads(run("keygrove", *words, "--json", **options))


def attempt(*words, **options):
    words = ["keygrove", *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, **options)


def refused(text, *words, code=2):
    done = attempt(*words)
    assert (done.returncode, text in done.stderr) == (code, True), done


def openssl():
    """That of the toolchain, which has ML-KEM. It lies beside protoc."""
    path = Path(os.environ.get("KEYGROVE_PROTOC", "/nonexistent")).with_name("openssl")
    if not shutil.which(path):
        pytest.skip("tools/test provides openssl")
    return path


def names_in(folder):
    return sorted(file.name for file in Path(folder).iterdir())
