"""C++ exceptions, Rust panics, and the signals that a program dies of."""

from __future__ import annotations

import re
import signal

import gdb

from .breakpoints import Tripwire
from .evaluation import calls_allowed, language
from .job import Job, read_word, register, run
from .places import stack
from .values import LONGEST_STRING, UNREADABLE, Json, c_string

THROWERS = ("__cxa_throw", "__cxa_rethrow")
CALL_TIMEOUT_MS = 1000
# In the Itanium C++ ABI on x86-64.
EXCEPTION_HEADER_BYTES = 112
BASE_TYPE_OFFSET = 16

Thrown = tuple[Json, "gdb.Value | None"]


def type_named_by(type_info: int) -> str:
    found = re.match(r"typeinfo for (.*) in section ", run(f"info symbol {type_info:#x}"))
    return found[1] if found else ""


def message_of(address: int, type_info: int) -> str:
    """What `what()` would return, for the standard classes that keep a text."""
    for _ in range(16):
        name = type_named_by(type_info)
        if name in ("std::runtime_error", "std::logic_error"):
            return c_string(read_word(address + 8), LONGEST_STRING)
        if not name:
            break
        type_info = read_word(type_info + BASE_TYPE_OFFSET)
    return ""


def cpp_exception(address: int, type_info: int) -> Thrown:
    name = type_named_by(type_info) or "exception"
    message = message_of(address, type_info)
    form = {"kind": "other", "type": name, "text": f"{name}: {message}" if message else name}
    try:
        with language("c++"):
            return form, gdb.Value(address).cast(gdb.lookup_type(name).pointer()).dereference()
    except gdb.error:
        return form, None


class Exceptions:
    """A C++ exception that nothing catches ends in abort(), with the stack as it was."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.throws: list[Tripwire] = []
        self.panics: list[Tripwire] = []

    def set_mode(self, mode: str) -> None:
        for tripwire in self.throws + self.panics:
            tripwire.delete()
        self.throws = [Tripwire(self.job, name) for name in THROWERS if mode in ("caught", "all")]
        self.panics = [Tripwire(self.job, "rust_panic")] if mode != "none" else []
        self.job.stop_on_faults(mode in ("uncaught", "all"))

    def being_handled(self) -> Thrown:
        with calls_allowed(self.job, CALL_TIMEOUT_MS), language("c"):
            header = read_word(int(gdb.parse_and_eval("((long (*)(void)) __cxa_get_globals)()")))
        return cpp_exception(header + EXCEPTION_HEADER_BYTES, read_word(header))

    def take(self, fault: str | None) -> Thrown | None:
        """What the job has halted for, if it is any of these."""
        hits = [tripwire for tripwire in self.throws + self.panics if tripwire.is_hit]
        for tripwire in hits:
            tripwire.is_hit = False
        if hits and hits[0] in self.panics:
            return {"kind": "other", "type": "panic", "text": "panic"}, None
        try:
            if hits and hits[0] is self.throws[0]:
                frame = gdb.newest_frame()
                return cpp_exception(register(frame, "rdi"), register(frame, "rsi"))
            if hits or (
                fault == "SIGABRT" and any(frame.name() in THROWERS for frame in stack(16))
            ):
                return self.being_handled()
        except UNREADABLE:
            return {"kind": "other", "type": "exception", "text": "exception"}, None
        if fault and not self.job.handles(fault):
            return {
                "kind": "other",
                "type": fault,
                "text": f"{fault}: {signal.strsignal(signal.Signals[fault])}",
            }, None
        return None
