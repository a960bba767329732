"""usage: namespace.py SHM_SIZE

Makes namespaces with an empty /dev/shm and /run and their own loopback, prints a line, and keeps
them until its input ends. Others join with nsenter.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

NEW_MOUNTS, NEW_USERS, NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
RECURSIVELY_PRIVATE = 0x44000
SET_INTERFACE_FLAGS, INTERFACE_UP = 0x8914, 1

libc = ctypes.CDLL(None, use_errno=True)


def check(result, what):
    if result:
        sys.exit(f"{what}: {os.strerror(ctypes.get_errno())}")


def main():
    uid, gid = os.geteuid(), os.getegid()
    check(libc.unshare(NEW_MOUNTS | NEW_NETWORK | (NEW_USERS if uid else 0)), "unshare")
    if uid:
        for name, text in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"),
                           ("gid_map", f"{gid} {gid} 1")):
            Path("/proc/self", name).write_text(text)
    check(libc.mount(None, b"/", None, ctypes.c_ulong(RECURSIVELY_PRIVATE), None), "mount")
    for path, size in ((b"/dev/shm", sys.argv[1]), (b"/run", "4m")):
        options = f"size={size},mode=1777".encode()
        check(libc.mount(b"tmpfs", path, b"tmpfs", ctypes.c_ulong(0), options), "mount")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_UP))
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
