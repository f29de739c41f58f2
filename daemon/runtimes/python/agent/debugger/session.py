"""Stops and steps.

At a stop, each thread parks in its hook at its next line, without the GIL. One that is blocked
stays where it is. A parked thread evaluates in its own frames, since it has their locks and
thread-local state.
"""

from __future__ import annotations

import _thread
import sys

import native
import wire
from breakpoints import Breakpoints, is_inside_line
from coverage import Coverage
from frames import all_stacks, is_at_await, is_own, stack_from, stack_of_traceback
from hooks import Hooks
from inspection import Inspector
from values import is_a, preview

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType, TracebackType
    from typing import Any

    from frames import Stack

START_PATIENCE_MS = 60000
FROZEN_WICK_GRACE_MS = 30000
BUSY_TENDING_MS, IDLE_TENDING_MS = 50, 250
CONTROL_FLOW = StopIteration, StopAsyncIteration, GeneratorExit, SystemExit


class Stop:
    def __init__(self, thread: int, stack: Stack, is_at_line: bool = False) -> None:
        self.thread, self.stack, self.is_at_line = thread, stack, is_at_line


class Step:
    def __init__(self, kind: str, stop: Stop) -> None:
        self.kind, self.thread = kind, stop.thread
        self.frames = [frame for frame, _ in stop.stack]
        self.codes = {id(frame.f_code): frame.f_code for frame in self.frames}

    def ends_at(self, frame: FrameType) -> bool:
        if native.thread_id() != self.thread or frame.f_code.co_filename.startswith("<frozen imp"):
            return False
        # While a coroutine waits, the lines of its event loop and of other tasks do not count.
        for depth, each in enumerate(self.frames):
            if each is frame:
                return depth > 0 or self.kind != "out"
            if is_at_await(each) and not each.f_back:
                return False
        return self.kind == "into"


def is_jobs_own_start(frame: FrameType) -> bool:
    """From 3.15, code given with -c is held only once it imports a file, which then stops."""
    return not frame.f_code.co_filename.startswith("<frozen") and any(
        each.f_code.co_name == "<module>" and each.f_globals.get("__name__") == "__main__"
        for each, _ in stack_from(frame)
    )


def shielded(hook: Callable[..., None]) -> Callable[..., None]:
    """Keeps the debugger's own faults from the job, but not what its signal handlers raise."""

    def call(session: Session, frame: Any, *details: Any) -> None:
        try:
            hook(session, frame, *details)
        except BaseException as error:
            innermost, _ = stack_of_traceback(error.__traceback__)[0]
            if is_a(error, Exception) and is_own(innermost.f_code):
                wire.send(event="output", text=f"the debugger has failed: {preview(error)}")
                return
            if session.stop and session.stop.thread == native.thread_id():
                wire.send(event="closed", error="a signal has ended the pause, and the debugging")
                session.resume(None)
            raise

    return call


class Session:
    def __init__(self, at_start: bool, pause_limit_ms: int) -> None:
        self.lock = _thread.RLock()
        self.breakpoints = Breakpoints()
        self.inspector = Inspector()
        self.coverage = Coverage()
        self.exception_mode = "none"
        self.stop: Stop | None = None
        self.step: Step | None = None
        self.pause_due_ms = 0
        self.start_due_ms = native.now_ms() + START_PATIENCE_MS if at_start else 0
        self.pause_limit_ms = pause_limit_ms
        self.heard_ms = 0
        self.errands: dict[int, list[Callable[[], None]]] = {}  # by parked thread
        self.is_over = False
        self.hooks = Hooks(self)
        self.update()

    def wants_every_line(self) -> bool:
        steps_in = self.step and self.step.kind == "into"
        return bool(self.stop or self.pause_due_ms or self.start_due_ms or steps_in)

    def is_watching(self) -> bool:
        return bool(self.step) or self.wants_every_line()

    def update(self) -> None:
        with self.lock:
            if not self.is_over:
                native.wake()  # a hook that is under way must not disable its line now
                self.hooks.update()

    def begin_stop(self, stop: Stop, reason: str, **details: Any) -> bool:
        """False if there is one already."""
        with self.lock:
            if self.stop or self.is_over:
                return False
            thread = self.inspector.thread(stop.thread, stop.stack)
            if "exception" in details:
                details["exception"] = self.inspector.value(details["exception"])
            if stop.thread == native.thread_id():
                self.errands[stop.thread] = []
            self.stop, self.step = stop, None
            self.pause_due_ms = self.start_due_ms = 0
            self.heard_ms = native.now_ms()
            self.update()
            wire.send(event="stopped", reason=reason, thread=thread, **details)
        return True

    def park(self, stop: Stop) -> None:
        """Until that stop is over. A signal handler may raise from here."""
        thread = native.thread_id()
        errands = self.errands.setdefault(thread, [])
        try:
            while True:
                epoch = native.epoch()
                while errands:
                    errands.pop(0)()
                with self.lock:  # until the hooks for a step are in
                    if self.stop is not stop:
                        return
                native.wait(epoch)
        finally:
            with self.lock:
                del self.errands[thread]
            for late in errands:
                native.spawn(late)

    def try_stop(self, stop: Stop, reason: str, **details: Any) -> bool:
        """Stops this thread. False if it has had to wait for another's stop instead."""
        if self.begin_stop(stop, reason, **details):
            self.park(stop)
            return True
        self.wait_for_others()
        return self.is_over

    def stop_for(self, error: BaseException, stack: Stack) -> None:
        stop, mode = Stop(native.thread_id(), stack), self.exception_mode
        while mode == self.exception_mode and not self.try_stop(stop, "exception", exception=error):
            pass

    def wait_for_others(self) -> None:
        while stop := self.stop:
            self.park(stop)

    def reason_at(self, frame: FrameType) -> str | None:
        step = self.step
        if self.start_due_ms:
            return "start" if is_jobs_own_start(frame) else None
        return "pause" if self.pause_due_ms else "step" if step and step.ends_at(frame) else None

    @shielded
    def on_line(self, frame: FrameType, line: int) -> None:
        if not line or is_own(frame.f_code):
            return
        self.wait_for_others()
        here = self.breakpoints.in_file(frame.f_code.co_filename).get(line, ())
        here = () if here and is_inside_line(frame, line) else here
        hits = [each.number for each in here if each.stops(frame)]
        while reason := "breakpoint" if hits else self.reason_at(frame):
            stop = Stop(native.thread_id(), stack_from(frame), is_at_line=True)
            if self.try_stop(stop, reason, breakpoints=hits):
                return
            hits = [number for number in hits if number in self.breakpoints.by_number]

    @shielded
    def on_loop(self, frame: FrameType) -> None:
        if self.pause_due_ms:
            self.try_stop(Stop(native.thread_id(), stack_from(frame)), "pause")
        else:
            self.wait_for_others()

    @shielded
    def on_return(self, frame: FrameType) -> None:
        """A step out ends while the callee is still there, and shows only its callers."""
        step = self.step
        if step and step.kind == "out" and step.frames[:1] == [frame] and not is_at_await(frame):
            stop = Stop(native.thread_id(), stack_from(frame.f_back))
            if stop.stack:
                self.try_stop(stop, "step")

    @shielded
    def on_raise(self, frame: FrameType, error: Any, traceback: TracebackType | None) -> None:
        # Before a held job's first line, an exception is the interpreter's own.
        if self.start_due_ms or is_a(error, CONTROL_FLOW) or not traceback or is_own(frame.f_code):
            return
        if frame.f_code.co_name == "_bootstrap_inner":  # where threading reports it
            self.on_uncaught(frame, error, traceback)
        elif self.exception_mode in ("all", "caught") and not traceback.tb_next:
            self.stop_for(error, stack_from(frame))

    @shielded
    def on_uncaught(self, frame: FrameType, error: Any, traceback: TracebackType | None) -> None:
        if self.start_due_ms or is_a(error, CONTROL_FLOW):
            return
        if self.exception_mode == "uncaught" and traceback:
            self.stop_for(error, stack_of_traceback(traceback))

    @shielded
    def on_new_code(self, code: CodeType) -> None:
        with self.lock:
            if self.breakpoints.bind(code):
                self.update()
            elif not self.is_over:
                self.hooks.arm(code)

    def resume(self, step: str | None) -> None:
        with self.lock:
            self.step = Step(step, self.stop) if step and self.stop else None
            self.stop, self.pause_due_ms = None, 0
            self.inspector.forget()
            self.update()
        native.wake()

    def run_on(self, thread: int | None, errand: Callable[[], None]) -> None:
        """On that thread if it is parked, and otherwise on a new one."""
        with self.lock:
            errands = self.errands.get(thread) if self.stop else None
            if errands is None:
                native.spawn(errand)
            else:
                errands.append(errand)
                native.wake()

    def tend(self) -> int:
        now_ms, step = native.now_ms(), self.step
        with self.lock:
            if 0 < self.pause_due_ms <= now_ms:
                self.begin_stop(Stop(*next(iter(all_stacks().items()), (0, []))), "pause")
            elif 0 < self.start_due_ms <= now_ms:
                self.start_due_ms = 0
                self.update()
            elif step and step is self.step and step.thread not in sys._current_frames():
                self.resume(None)
            if self.breakpoints.bind():
                self.update()
            self.hooks.tend()
        limit_ms = self.pause_limit_ms
        if self.stop and limit_ms and now_ms - self.heard_ms > limit_ms + FROZEN_WICK_GRACE_MS:
            wire.send(
                event="closed", error="the job has run on, since Wick was silent for too long"
            )
            return -1
        return BUSY_TENDING_MS if self.pause_due_ms else IDLE_TENDING_MS

    def end(self, in_child: bool) -> None:
        if in_child:
            self.lock = _thread.RLock()
        with self.lock:
            self.is_over = True
            self.breakpoints, self.exception_mode = Breakpoints(), "none"
            self.stop = self.step = None
            self.pause_due_ms = self.start_due_ms = 0
            self.inspector.forget()
            native.wake()
            self.hooks.remove()
            self.coverage.stop()
