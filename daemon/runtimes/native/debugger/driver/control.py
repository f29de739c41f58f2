"""Why the job has halted, whether that is a stop to show, and how it goes on.

The job halts for much that the user never sees, such as a new breakpoint. A stop is a halt that the
model has been told of.
"""

from __future__ import annotations

import time
from typing import Callable

import gdb

from . import places
from .breakpoints import LineBreakpoint, Tripwire
from .calls import Calls
from .evaluation import calls_allowed
from .exceptions import Exceptions, Thrown
from .inspection import Held, Inspection
from .job import FAULTS, JOB_CONTROL, Job, Refusal
from .stepping import Step
from .values import Json, Member

CONDITION_TIMEOUT_MS = 2000
# Attaching takes a while, so gdb stays this long in case there is more to do.
LINGER_SECONDS = 2


class Control:
    def __init__(self, job: Job, send: Callable[[Json], None]) -> None:
        self.job, self.send = job, send
        self.inspection = Inspection(job)
        self.exceptions = Exceptions(job)
        self.calls = Calls(job)
        self.breakpoints: dict[int, LineBreakpoint] = {}
        self.arrivals: list[Tripwire] = []  # at the first line of the program, or of a function
        self.entry_point: Tripwire | None = None
        self.main_source: str | None = None  # until the first line
        self.watches_traps = False
        self.wants_pause = False
        self.step: Step | None = None
        self.catches: Tripwire | None = None  # an exception may take a step out of its frame
        self.signal_to_pass: str | None = None
        self.stop: Json | None = None  # the thread that has stopped, as it was described
        self.thread: gdb.InferiorThread | None = None  # that last halted
        self.origin: gdb.Frame | None = None  # the innermost frame that was shown
        self.is_between_lines = False  # the line shown has ended, and the next is yet to be
        self.last_needed = time.monotonic()

    def await_function(self, function: gdb.Symbol) -> None:
        self.arrivals.append(Tripwire(self.job, f"*{places.first_statement(function):#x}"))

    def await_entry_point(self) -> None:
        self.entry_point = Tripwire(self.job, f"*{places.entry_point():#x}")

    def await_first_line(self) -> None:
        main = places.main_function()
        functions = places.constructors() + ([main] if main else [])
        if not functions:
            raise Refusal("the program has no debug information for main; build it with -g")
        if main and not main.name.endswith("::main"):
            functions += places.functions_in(main.symtab)  # which C++ may call to make its globals
        self.main_source = places.path_of(main.symtab) if main else ""
        self.calls.watch(functions)
        for function in {places.entry_of(each): each for each in functions}.values():
            self.await_function(function)

    def take_hits(self) -> list[int]:
        for each in self.breakpoints.values():
            if each.is_undecided:
                with calls_allowed(self.job, CONDITION_TIMEOUT_MS):
                    each.decide(may_call=True)
        hits = [each.key for each in self.breakpoints.values() if each.is_hit]
        for each in self.breakpoints.values():
            each.is_hit = False
        return hits

    def take_signal(self, name: str | None) -> bool:
        """Returns whether the job is still there to look at."""
        if name and name in (*JOB_CONTROL.split(), "SIGTRAP"):
            if self.job.handles(name):
                self.signal_to_pass = name
            elif name != "SIGTRAP":
                self.calls.forget()
                self.step = None
                self.job.suspend(name)
        return self.job.attached

    def on_halt(self, signal: str | None) -> None:
        self.thread = gdb.selected_thread()
        if not self.take_signal(signal):
            return
        if self.entry_point and self.entry_point.is_hit:
            self.entry_point.delete()
            self.entry_point = None
            self.await_first_line()
        if self.calls.notes_left <= 0:
            self.calls.forget()
        thrown = self.exceptions.take(signal if signal in FAULTS.split() else None)
        hits = self.take_hits()
        if thrown:
            self.show("exception", thrown=thrown)
        elif any(each.is_hit for each in self.arrivals):
            self.show("step" if self.main_source is None else "start")
        elif signal == "SIGTRAP" and not self.signal_to_pass:
            self.show("pause", is_after=True)
        elif (
            self.step
            and self.step.has_just_returned()
            and places.is_own(gdb.newest_frame().find_sal())
        ):
            self.show("step", hits, is_after=True)
        elif hits:
            self.show("breakpoint", hits)

    def show(
        self,
        reason: str,
        hits: list[int] | None = None,
        is_after: bool = False,
        thrown: Thrown | None = None,
    ) -> None:
        """After a call or a trap, the thread may be at the start of the next line already."""
        newest = gdb.newest_frame()
        before = newest.pc() - 1
        self.is_between_lines = (
            is_after
            and newest.type() != gdb.INLINE_FRAME
            and gdb.find_pc_line(before).line not in (0, newest.find_sal().line)
        )
        self.thread = gdb.selected_thread()
        self.inspection.held.clear()
        self.stop = self.inspection.describe_thread(
            before if self.is_between_lines else None,
            from_own_code=bool(thrown) or self.is_after_raise(reason, is_after),
        )
        self.origin = self.inspection.held[self.stop["frames"][0]["handle"]].frame
        event: Json = {"event": "stopped", "reason": reason, "thread": self.stop}
        if hits and not self.is_between_lines:
            event.update(reason="breakpoint", breakpoints=hits)
        if thrown:
            event["exception"] = self.describe_thrown(*thrown)
        if reason == "start":
            event["main_source"] = self.main_source or self.stop["frames"][0]["file"]
        for each in self.arrivals:
            each.delete()
        self.arrivals, self.main_source, self.step, self.wants_pause = [], None, None, False
        self.send(event)

    @staticmethod
    def is_after_raise(reason: str, is_after: bool) -> bool:
        return reason == "pause" and is_after and not places.is_own(gdb.newest_frame().find_sal())

    def describe_thrown(self, form: Json, value: gdb.Value | None) -> Json:
        if value is None:
            return form
        described = self.inspection.describe(Member("", lambda: value), Held(None, None))
        return {**described, "text": form["text"]} if "handle" in described else described

    def end_stop(self) -> None:
        self.stop, self.wants_pause, self.step = None, False, None
        self.inspection.held.clear()
        self.watch_calls()

    def watch_calls(self) -> None:
        stoppers = (each for each in self.breakpoints.values() if each.log is None)
        self.calls.watch(
            places.function_at(address) for each in stoppers for address in each.addresses()
        )

    def hits_here(self) -> list[int]:
        """gdb passes over a breakpoint that a thread resumes from."""
        for each in self.breakpoints.values():
            each.is_undecided = each.log is None and gdb.newest_frame().pc() in each.addresses()
        return self.take_hits()

    def resume(self, kind: str | None) -> None:
        if self.stop is None:
            self.wants_pause, self.step = False, None
            return
        self.end_stop()
        self.thread.switch()
        hits = self.hits_here() if self.is_between_lines else []
        if hits or (self.is_between_lines and kind in ("into", "over")):
            self.show("step", hits)
        elif kind:
            self.step = Step(kind, self.origin)
            if self.origin.language() == "c++" and not self.catches:
                self.catches = Tripwire(self.job, "__cxa_begin_catch")
            if kind == "into" and self.origin.find_sal().symtab:
                self.calls.watch(places.functions_in(self.origin.find_sal().symtab))

    def restart(self, handle: int) -> None:
        function = self.calls.restart(self.inspection.select(handle).frame)
        self.end_stop()
        if places.first_statement(function) == places.entry_of(function):
            self.show("step")
        else:
            self.thread = gdb.selected_thread()
            self.await_function(function)

    def pop(self, handle: int) -> None:
        self.calls.pop(self.inspection.select(handle).frame)
        self.end_stop()
        self.show("step")

    def tell_bound_lines(self) -> None:
        for each in self.breakpoints.values():
            line = each.bound_line()
            if line and line != each.told_line:
                each.told_line = line
                self.send({"event": "bound", "breakpoint": each.key, "line": line})

    def is_needed(self) -> bool:
        if (
            self.breakpoints
            or self.exceptions.panics
            or self.watches_traps
            or self.step
            or self.arrivals
            or self.entry_point
            or self.stop
        ):
            self.last_needed = time.monotonic()
        return time.monotonic() - self.last_needed < LINGER_SECONDS

    def select_thread_to_pause(self) -> None:
        """One that is running the program's own code, or else the main one."""
        threads = sorted(gdb.selected_inferior().threads(), key=lambda each: each.num)
        for thread in threads:
            thread.switch()
            if int(gdb.newest_frame().read_register("orig_rax")) < 0 and any(
                places.is_own(frame.find_sal()) for frame in places.stack(50)
            ):
                return
        threads[0].switch()

    def next_command(self) -> str | None:
        """For a halted job that no request is waiting for: how gdb is to run it, if at all."""
        if self.wants_pause and self.stop is None:
            self.select_thread_to_pause()
            self.show("pause")
        if self.stop is not None:
            return None
        if (
            (self.job.suspended or not self.is_needed())
            and not self.signal_to_pass
            and self.job.is_settled()
        ):
            self.calls.forget()
            self.job.detach()
            return None
        if self.thread and self.thread.is_valid():
            self.thread.switch()
        if self.signal_to_pass:
            # A step cannot go through the signal's handler, so it ends in a pause.
            self.wants_pause, self.step = self.step is not None, None
            return self.take_continuation()
        if self.catches and not self.step:
            self.catches.delete()
            self.catches = None
        command = self.step.next_command() if self.step else "continue"
        if command is None:
            self.show("step")
        elif command == "continue":
            self.step = None
        return command

    def take_continuation(self) -> str:
        name, self.signal_to_pass = self.signal_to_pass, None
        return f"signal {name}" if name else "continue"

    def wants_to_attach(self) -> bool:
        return self.wants_pause or (
            bool(self.breakpoints or self.exceptions.panics) and not self.job.is_stopping()
        )
