"""The process as gdb holds it: attaching, halting, and the signals that are its own."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from typing import Callable, Collection, Iterator

import gdb

from .halts import Halts
from .procfs import has_signal_in, is_in_mask, is_stopped, status_field, thread_fields, thread_states

# What a program dies of when it goes wrong.
FAULTS = "SIGSEGV SIGBUS SIGFPE SIGILL SIGABRT SIGSYS"
JOB_CONTROL = "SIGSTOP SIGTSTP SIGTTIN SIGTTOU"
SYSCALL = b"\x0f\x05"
TRAP = b"\xcc"
SI_KERNEL = 0x80
# A main thread that has ended never takes its signal, and must not keep gdb attached.
MAX_SETTLING_RUNS = 50


class Refusal(Exception):
    """A request cannot be served. The text is for the user."""


def run(command: str) -> str:
    """Only constants and numbers may go into a command, never a client's or a target's text."""
    return gdb.execute(command, to_string=True)


def gdb_version() -> int:
    return int(gdb.VERSION.split(".")[0].split()[-1])


def start_quietly(thread: threading.Thread) -> None:
    """gdb hangs if a signal that it waits for goes to another thread."""
    thread.daemon = True
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    thread.start()
    signal.pthread_sigmask(signal.SIG_SETMASK, before)


def read_memory(address: int, length: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, length))


def read_word(address: int) -> int:
    return int.from_bytes(read_memory(address, 8), "little")


def register(frame: gdb.Frame, name: str) -> int:
    return int(frame.read_register(name)) % 2**64


@contextlib.contextmanager
def breakpoints_lifted() -> Iterator[None]:
    lifted = [each for each in gdb.breakpoints() if each.enabled]
    for each in lifted:
        each.enabled = False
    try:
        yield
    finally:
        for each in filter(gdb.Breakpoint.is_valid, lifted):
            each.enabled = True


def halt_for_stop_signals(but: Collection[str] = ()) -> None:
    run(f"handle {JOB_CONTROL} stop nopass")
    if but:
        run(f"handle {' '.join(but)} nostop noprint nopass")


@contextlib.contextmanager
def sigcont_watched() -> Iterator[Callable[[], bool]]:
    """Gives a test of whether the job has taken one since. The job does not halt for it."""
    run("catch signal SIGCONT")
    catchpoint = gdb.breakpoints()[-1]
    catchpoint.ignore_count = 2**31 - 1
    try:
        yield lambda: catchpoint.hit_count > 0
    finally:
        catchpoint.delete()


def has_own_trap() -> bool:
    """A stop event leaves SIGTRAP out, since gdb's own breakpoints and steps use it."""
    try:
        cause = gdb.convenience_variable("_siginfo")
        number, code = int(cause["si_signo"]), int(cause["si_code"])
        is_instruction = code == SI_KERNEL and read_memory(gdb.newest_frame().pc() - 1, 1) == TRAP
    except (gdb.error, TypeError):
        return False
    return number == signal.SIGTRAP and (code <= 0 or is_instruction)


class Job:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.attached = False
        self.is_detaching = False
        self.has_ended = False
        self.signal: str | None = None
        self.is_at_breakpoint = False
        self.halts = Halts(pid)
        self.suspended = False  # by job control; it must stay so until its SIGCONT
        self.is_settling = False  # its next run is only to take a stop signal once more
        self.settling_runs_left = 0
        self.in_call = False  # of a function, for an expression
        self.stops_on_faults = False
        gdb.events.stop.connect(self.on_stop)
        gdb.events.exited.connect(self.on_exit)
        run("handle all nostop noprint pass")
        run("handle SIGINT nostop noprint pass")
        halt_for_stop_signals()

    def load_symbols(self) -> None:
        """Before attaching, so that the job runs meanwhile.

        gdb follows the link by name, which for a container may lead to another file of the host's.
        Attaching finds the right one.
        """
        program = f"/proc/{self.pid}/exe"
        named = os.path.realpath(program)
        if os.path.exists(named) and not os.path.samefile(named, program):
            return
        run(f"file {program}")
        gdb.lookup_global_symbol("main")

    def attach(self) -> None:
        self.suspended = self.is_stopping()
        self.settling_runs_left = MAX_SETTLING_RUNS
        tracer = status_field(str(self.pid), "TracerPid")
        if tracer not in ("", "0"):
            raise Refusal(
                f"process {self.pid} is already traced by {tracer}; "
                "end that debugger, or leave out --ptrace"
            )
        run("set auto-solib-add on")
        try:
            run(f"attach {self.pid}")
        except gdb.error as error:
            raise Refusal(
                f"gdb cannot attach to process {self.pid} ({error}); "
                f"`wick doctor {self.pid}` says what to change"
            ) from error
        self.attached = True

    def wake_at_gate(self, mark: int) -> None:
        """Ends the sleep in which Wick holds a job before its first instruction, begun or not."""
        frame = gdb.newest_frame()
        if register(frame, "r8") != mark:
            return
        if read_memory(frame.pc(), len(SYSCALL)) == SYSCALL:
            run(f"set var $pc = {frame.pc() + len(SYSCALL):#x}")
        run("set var $orig_rax = -1")

    def is_settled(self) -> bool:
        """Whether a detach would leave the job's signals as they are. If not, let it run briefly.

        A SIGSTOP of ours would stop it for good. One that gdb has sent to a thread, and that a
        breakpoint overtook, gdb cancels with a SIGCONT, which cancels the user's stop too.
        """
        if self.halts.may_arrive():
            return False
        if self.suspended or not self.settling_runs_left:
            return True
        self.settling_runs_left -= 1
        return not any(
            is_in_mask(signal.SIGSTOP, mask) for mask in thread_fields(self.pid, "SigPnd")
        )

    def detach(self) -> None:
        self.attached = self.is_settling = False
        self.halts.forget()
        self.is_detaching = True
        try:
            run("detach")
        finally:
            self.is_detaching = False

    def on_stop(self, event: gdb.StopEvent) -> None:
        name = getattr(event, "stop_signal", None)
        self.signal = None if name == "SIGSTOP" and self.halts.claim() else name
        self.is_at_breakpoint = isinstance(event, gdb.BreakpointEvent)

    def on_exit(self, _event: gdb.ExitedEvent) -> None:
        """gdb tells of a detach in the same way."""
        self.has_ended |= self.attached
        self.attached = False

    def go(self, command: str) -> str | None:
        """Runs it until it halts or ends. Returns the signal of its own that it has halted for."""
        self.signal = None
        self.is_at_breakpoint = False
        with breakpoints_lifted() if self.is_settling else contextlib.nullcontext():
            run(command)
        self.is_settling = False
        if self.attached and not self.signal and not self.is_at_breakpoint and has_own_trap():
            return "SIGTRAP"
        return self.signal

    def is_gone(self) -> bool:
        """gdb learns of a death only while it lets the job run."""
        return self.has_ended or all(state in "ZX" for state in thread_states(self.pid))

    def stop_on_faults(self, stops: bool) -> None:
        self.stops_on_faults = stops
        run(f"handle {FAULTS} {'stop' if stops else 'nostop noprint'} pass")

    def handles(self, name: str) -> bool:
        return has_signal_in(self.pid, "SigCgt", signal.Signals[name])

    def pending_stop_signals(self) -> set[str]:
        pending, blocked = (status_field(str(self.pid), key) for key in ("ShdPnd", "SigBlk"))
        return {
            name
            for name in JOB_CONTROL.split()
            if is_in_mask(signal.Signals[name], pending)
            and not is_in_mask(signal.Signals[name], blocked)
        }

    def is_stopping(self) -> bool:
        """Attaching would swallow a stop signal that the job has had no time to take yet."""
        return bool(self.pending_stop_signals()) or is_stopped(self.pid)

    def send_again(self, name: str) -> bool:
        """For a stop signal of the user's that gdb has swallowed. False if it has lapsed."""
        number = signal.Signals[name]
        if has_signal_in(self.pid, "SigIgn", number) or has_signal_in(
            self.pid, "ShdPnd", signal.SIGCONT
        ):
            return False
        if number == signal.SIGSTOP:
            self.halts.forget()
        os.kill(self.pid, number)
        return True

    @contextlib.contextmanager
    def stop_signals_put_off(self) -> Iterator[None]:
        """For a call, which would be abandoned at once for a signal that is already pending."""
        waiting, is_halt = self.pending_stop_signals(), self.halts.may_arrive()
        self.signal = None
        halt_for_stop_signals(but=waiting)
        watch = sigcont_watched() if waiting else contextlib.nullcontext(lambda: False)
        with watch as is_cancelled:
            try:
                yield
            finally:
                halt_for_stop_signals()
                swallowed = waiting - self.pending_stop_signals()
                if is_halt and "SIGSTOP" in swallowed:
                    swallowed.remove("SIGSTOP")
                    self.halts.note_arrival()
                owed = {self.signal, *(() if is_cancelled() else swallowed)}
                for name in JOB_CONTROL.split():
                    if self.attached and name in owed:
                        self.send_again(name)

    def abandon_call(self) -> None:
        """For gdb's thread, while it waits for the call."""
        halt_for_stop_signals()
        self.halts.send(patience=0)

    def suspend(self, name: str) -> None:
        """gdb would run a stopped job on, so the signal is sent again for after a detach.

        A job that is not settled stays attached, and halts for the signal once more. It runs there
        without breakpoints, or its threads would keep overtaking gdb's signals.
        """
        if not self.send_again(name):
            return
        self.is_settling = not self.is_settled()
        if not self.is_settling:
            self.suspended = True
            self.detach()

    def inner_id(self, thread: gdb.InferiorThread) -> int:
        tid = thread.ptid[1] or self.pid
        return int((status_field(f"{self.pid}/task/{tid}", "NSpid").split() or [tid])[-1])
