"""Expressions and assignments. Their text goes to gdb's expression parser, and nowhere else."""

from __future__ import annotations

import contextlib
import functools
import json
import threading
from pathlib import Path
from typing import Iterator

import gdb

from .halts import PATIENCE_SECONDS
from .job import FAULTS, Job, Refusal, gdb_version, run, start_quietly
from .places import stack
from .values import REFERENCES, Member

FIRST_GDB_FOR_AMX = 14


class NoShell(gdb.Function):
    """Takes the place of the function that runs a command. A macro of the job's could name it."""

    def __init__(self) -> None:
        super().__init__("_shell")

    def invoke(self, *_arguments: gdb.Value) -> gdb.Value:
        raise gdb.GdbError("an expression cannot run a command")


def needs_a_call(error: Exception) -> bool:
    return "may-call-functions" in str(error)


@functools.cache
def can_restore_registers() -> bool:
    """agent/extended_state.c says why an older gdb needs its library."""
    return (
        gdb_version() >= FIRST_GDB_FOR_AMX
        or b"wick-gdb-preload" in Path("/proc/self/maps").read_bytes()
        or b"amx_tile" not in Path("/proc/cpuinfo").read_bytes()
    )


@contextlib.contextmanager
def language(name: str) -> Iterator[None]:
    run(f"set language {name}")
    try:
        yield
    finally:
        run("set language auto")


class Deadline(threading.Thread):
    """Abandons one call. It keeps trying, since a SIGCONT can cancel the halt."""

    def __init__(self, job: Job, timeout_ms: int) -> None:
        super().__init__()
        self.job, self.timeout_ms = job, timeout_ms
        self.call_ended = threading.Event()
        self.has_passed = False

    def run(self) -> None:
        seconds = self.timeout_ms / 1000
        while not self.call_ended.wait(seconds):
            gdb.post_event(self.abandon)
            seconds = PATIENCE_SECONDS

    def abandon(self) -> None:
        """A posted event cannot be withdrawn, so this may run during a later call."""
        if not self.call_ended.is_set():
            self.has_passed = True
            self.job.abandon_call()


@contextlib.contextmanager
def calls_allowed(job: Job, timeout_ms: int) -> Iterator[None]:
    """A call runs its thread alone. One that faults or takes too long is abandoned."""
    deadline = Deadline(job, timeout_ms)
    run(f"set may-call-functions {'on' if can_restore_registers() else 'off'}")
    run("set scheduler-locking on")
    run(f"handle {FAULTS} stop nopass")
    job.in_call = True
    start_quietly(deadline)
    try:
        with job.stop_signals_put_off():
            yield
    except gdb.error as error:
        if needs_a_call(error):
            raise gdb.error(
                "a call would change the job's vector registers, since this gdb is static or has "
                f"capabilities; use an ordinary build, or gdb {FIRST_GDB_FOR_AMX} or later"
            ) from error
        if deadline.has_passed and "signaled" in str(error):
            raise gdb.error(
                f"the call did not return within {timeout_ms} ms, and was abandoned"
            ) from error
        if "signaled" in str(error):
            raise gdb.error("the call got a signal, and was abandoned") from error
        raise
    finally:
        deadline.call_ended.set()
        deadline.join()
        job.in_call = False
        run("set may-call-functions off")
        job.stop_on_faults(job.stops_on_faults)
        if job.attached:
            run("set scheduler-locking off")


@contextlib.contextmanager
def global_context() -> Iterator[None]:
    """The outermost frame is the C library's, where no local of the program hides a global."""
    frames = list(stack())
    spoken = next(
        (frame.language() for frame in reversed(frames) if frame.find_sal().symtab), "c++"
    )
    run("set backtrace past-main on")
    try:
        list(stack())[-1].select()
        with language({"c": "c", "rust": "rust"}.get(spoken, "c++")):
            yield
    finally:
        run("set backtrace past-main off")


def evaluate(expression: str) -> gdb.Value:
    if not expression.strip() or "\0" in expression:
        raise gdb.error("this is not an expression")
    return gdb.parse_and_eval(expression)


def new_value(expression: str, wanted: gdb.Type) -> gdb.Value:
    """DevTools sends a literal as JSON, whatever the language."""
    try:
        literal = json.loads(expression)
    except ValueError:
        return evaluate(expression)
    if literal is None or isinstance(literal, bool):
        return gdb.Value(int(bool(literal)))
    if (
        isinstance(literal, str)
        and len(literal) == 1
        and wanted.strip_typedefs().code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR)
    ):
        return gdb.Value(ord(literal))
    return evaluate(expression)


def assign(member: Member, value: gdb.Value) -> None:
    target = member.fetch()
    if not isinstance(target, gdb.Value):
        raise Refusal(f"{member.name} cannot be set")
    if target.type.strip_typedefs().code in REFERENCES:
        target = target.referenced_value()
    gdb.set_convenience_variable("wick_new", value)
    if member.record is not None and member.record.address is not None:
        gdb.set_convenience_variable("wick_target", member.record.address)
        place = f"$wick_target->{member.name}"
    elif member.record is None and target.address is not None:
        gdb.set_convenience_variable("wick_target", target.address)
        place = "*$wick_target"
    elif not member.is_hidden() and not target.is_optimized_out:
        place = member.name
    else:
        raise Refusal(f"{member.name} has no place in memory, so it cannot be set; build with -O0")
    with language("c"):
        gdb.parse_and_eval(f"{place} = $wick_new")
