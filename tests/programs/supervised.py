"""Runs one of our programs, and lets a test see and fail its calls on the files of one folder."""

import contextlib
import errno
import fcntl
import os
import select
import shutil
import socket
import struct
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest
import trap_calls

RECEIVE, SEND = 0xC0502100, 0xC0182101
CONTINUE, AT_FDCWD = 1, -100


@dataclass(frozen=True)
class Call:
    name: str
    path: Path
    arguments: tuple


class Supervised:
    """`verdict(call)` gives an errno for a call under `folder`, or None to let it through."""

    def __init__(self, words, folder, verdict, watched=None, **options):
        self.watched = Path(watched or folder).resolve()
        self.verdict = verdict
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                launcher = [sys.executable, "-IS", trap_calls.__file__, str(theirs.fileno())]
                self.process = subprocess.Popen(
                    [*launcher, shutil.which(words[0]), *map(str, words[1:])],
                    cwd=folder,
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    text=True,
                    **options,
                )
            listeners = socket.recv_fds(ours, 1, 1)[1]
        if not listeners:
            self.process.kill()
            self.process.communicate()
            pytest.skip("this kernel does not let a process supervise its child's calls")
        self.listener = listeners[0]
        self.thread = threading.Thread(target=self.answer_calls, daemon=True)
        self.thread.start()

    def finish(self):
        try:
            out, err = self.process.communicate(timeout=120)
        finally:
            self.process.kill()
            self.process.wait()
            self.thread.join()
        return subprocess.CompletedProcess(self.process.args[4:], self.process.returncode, out, err)

    def answer_calls(self):
        poll = select.poll()
        poll.register(self.listener, select.POLLIN)
        try:
            while self.process.returncode is None:
                for _, events in poll.poll(50):
                    if not events & select.POLLIN:
                        return
                    with contextlib.suppress(FileNotFoundError, InterruptedError):  # It was killed.
                        self.answer_one()
        finally:
            os.close(self.listener)

    def answer_one(self):
        notice = bytearray(80)
        fcntl.ioctl(self.listener, RECEIVE, notice)
        cookie, thread, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", notice)
        call = describe(thread, number, tuple(arguments))
        is_watched = call is not None and call.path.is_relative_to(self.watched)
        error = (self.verdict(call) if is_watched else None) or 0
        answer = struct.pack("QqiI", cookie, 0, -error, 0 if error else CONTINUE)
        fcntl.ioctl(self.listener, SEND, bytearray(answer))


def describe(thread, number, arguments):
    def file_of(argument):
        (descriptor,) = struct.unpack("i4x", struct.pack("Q", argument))
        place = "cwd" if descriptor == AT_FDCWD else f"fd/{descriptor}"
        return Path(f"/proc/{thread}/{place}").readlink()

    def path_at(address, folder):
        with Path(f"/proc/{thread}/mem").open("rb", buffering=0) as memory:
            path = os.fsdecode(os.pread(memory.fileno(), 4096, address).partition(b"\0")[0])
        return os.path.normpath(file_of(folder) / path)

    try:
        if number in trap_calls.BY_DESCRIPTOR:
            name, path = trap_calls.BY_DESCRIPTOR[number], file_of(arguments[0])
        elif number in trap_calls.BY_PATH:
            name, at = trap_calls.BY_PATH[number]
            path = path_at(arguments[at], AT_FDCWD % 2**64)
        else:
            name, at = trap_calls.BY_FOLDER_AND_PATH[number]
            path = path_at(arguments[at], arguments[at - 1])
    except OSError:  # The call names no file, and fails by itself.
        return None
    return Call(name, Path(path), arguments)


def supervise(words, folder, verdict, **options):
    return Supervised(words, folder, verdict, **options).finish()


class NthCall:
    def __init__(self, number, error=errno.EIO):
        self.number, self.error, self.seen = number, error, 0

    def __call__(self, _call):
        self.seen += 1
        return self.error if self.seen - 1 == self.number else None


def without_unnamed_files_and_rename_flags(call):
    """As NFS and libfuse 2 are."""
    if call.name == "openat" and call.arguments[2] & os.O_TMPFILE == os.O_TMPFILE:
        return errno.EOPNOTSUPP
    return errno.EINVAL if call.name == "renameat2" and call.arguments[4] % 2**32 else None
