"""Runs a program whose file-system calls wait for the verdict of supervised.py.

Usage: trap_calls.py SOCKET PROGRAM ARGUMENTS... It sends seccomp's listener down the socket, as
seccomp_unotify(2) describes. This sees every call, whichever library makes it.
"""

import ctypes
import os
import signal
import socket
import struct
import sys

# By their numbers on x86-64: which argument names the file, as a descriptor, as a path, or as a
# path that follows its folder's descriptor. Of two files it is the one that is made.
BY_DESCRIPTOR = {
    0: "read", 1: "write", 5: "fstat", 8: "lseek", 17: "pread", 18: "pwrite", 19: "readv",
    20: "writev", 72: "fcntl", 73: "flock", 74: "fsync", 75: "fdatasync", 77: "ftruncate",
    91: "fchmod", 93: "fchown", 138: "fstatfs", 217: "getdents", 277: "sync_file_range",
    285: "fallocate",
}  # fmt: skip
BY_PATH = {
    2: ("open", 0), 4: ("stat", 0), 6: ("lstat", 0), 21: ("access", 0), 76: ("truncate", 0),
    82: ("rename", 1), 83: ("mkdir", 0), 84: ("rmdir", 0), 86: ("link", 1), 87: ("unlink", 0),
    89: ("readlink", 0), 90: ("chmod", 0), 137: ("statfs", 0),
}  # fmt: skip
BY_FOLDER_AND_PATH = {
    257: ("openat", 1), 258: ("mkdirat", 1), 262: ("fstatat", 1), 263: ("unlinkat", 1),
    264: ("renameat", 3), 265: ("linkat", 3), 267: ("readlinkat", 1), 268: ("fchmodat", 1),
    269: ("faccessat", 1), 316: ("renameat2", 3), 332: ("statx", 1), 439: ("faccessat2", 1),
}  # fmt: skip

LOAD, JUMP_IF, RETURN = 0x20, 0x15, 0x06
ALLOW, NOTIFY, SUCCEED = 0x7FFF0000, 0x7FC00000, 0x00050000
PRCTL, SECCOMP, PR_SET_DUMPABLE, PR_SET_NO_NEW_PRIVS = 157, 317, 4, 38
SET_MODE_FILTER, NEW_LISTENER = 1, 8


def main():
    code = [(LOAD, 0, 0, 0)]
    for number in BY_DESCRIPTOR | BY_PATH | BY_FOLDER_AND_PATH:
        code += [(JUMP_IF, 0, 1, number), (RETURN, 0, 0, NOTIFY)]
    # The server would otherwise hide its memory, and so its paths, from its own user.
    code += [(JUMP_IF, 0, 3, PRCTL), (LOAD, 0, 0, 16), (JUMP_IF, 0, 1, PR_SET_DUMPABLE)]
    code += [(RETURN, 0, 0, SUCCEED), (RETURN, 0, 0, ALLOW)]
    packed = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in code))
    program = struct.pack("HP", len(code), ctypes.addressof(packed))

    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    channel = socket.socket(fileno=int(sys.argv[1]))
    channel.set_inheritable(False)
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    listener = libc.syscall(SECCOMP, SET_MODE_FILTER, NEW_LISTENER, program)
    channel.sendmsg(
        [b"."],
        [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener))] * (listener >= 0),
    )
    os.execv(sys.argv[2], sys.argv[2:])


if __name__ == "__main__":
    main()
