"""Real file systems of other kinds, where the tests may mount them."""

import subprocess
from contextlib import contextmanager

import pytest


def mount_command(kind, base, point):
    parts = {name: base / f"{kind}-{name}" for name in ("lowerdir", "upperdir", "workdir")}
    for folder in (point, *parts.values()):
        folder.mkdir()
    layers = ",".join(f"{name}={folder}" for name, folder in parts.items())
    return {
        "tmpfs": ["mount", "-t", "tmpfs", "tmpfs", point],
        "overlayfs": ["mount", "-t", "overlay", "-o", layers, "overlay", point],
        "bindfs": ["bindfs", "-n", parts["lowerdir"], point],
    }[kind]


@contextmanager
def mounted(kind, base):
    """An empty folder under `base` on that file system. "plain" is whatever `base` is on."""
    point = base / kind
    if kind == "plain":
        point.mkdir()
        yield point
        return
    words = ["env", *mount_command(kind, base, point)]
    if subprocess.run(words, capture_output=True).returncode != 0:
        pytest.skip(f"this needs {kind}, and the right to mount it")
    try:
        yield point
    finally:
        unmount = ["fusermount", "-uz"] if kind == "bindfs" else ["umount", "-l"]
        subprocess.run([*unmount, point], check=True)
