"""Prints the name of each file in a folder that is opened, made or removed, until input closes."""
import ctypes
import os
import select
import struct
import sys

IN_OPEN, IN_CREATE, IN_DELETE = 0x20, 0x100, 0x200

libc = ctypes.CDLL(None)
watch = libc.inotify_init()
assert libc.inotify_add_watch(watch, os.fsencode(sys.argv[1]), IN_OPEN | IN_CREATE | IN_DELETE) >= 0
print("ready", flush=True)
while watch in select.select([watch, sys.stdin], [], [])[0]:
    events = os.read(watch, 65536)
    while events:
        end = 16 + struct.unpack_from("I", events, 12)[0]
        name = events[16:end].rstrip(b"\0").decode()
        events = events[end:]
        if name:
            print(name)
