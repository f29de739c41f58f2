"""Runs a command under a seccomp filter that refuses perf_event_open, as a container's does.

Usage: without_perf_events.py COMMAND...
"""
import ctypes
import errno
import os
import struct
import sys

PERF_EVENT_OPEN = 298
LOAD_NUMBER, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL_WITH, ALLOW = 0x00050000, 0x7FFF0000
SET_NO_NEW_PRIVS, SET_SECCOMP, MODE_FILTER = 38, 22, 2

instructions = [
    (LOAD_NUMBER, 0, 0, 0),
    (JUMP_IF_EQUAL, 0, 1, PERF_EVENT_OPEN),
    (RETURN, 0, 0, FAIL_WITH | errno.EPERM),
    (RETURN, 0, 0, ALLOW),
]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *i) for i in instructions))
program = struct.pack("HP", len(instructions), ctypes.addressof(code))
prctl = ctypes.CDLL(None).prctl
assert prctl(SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 and prctl(SET_SECCOMP, MODE_FILTER, program) == 0
os.execvp(sys.argv[1], sys.argv[1:])
