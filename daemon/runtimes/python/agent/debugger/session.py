"""Stops, steps and requests. debugger.c calls the four functions at the end.

At a stop, each thread parks in its hook at its next line, without the GIL. One that is blocked
stays where it is. A parked thread evaluates in its own frames, since it has their locks and
thread-local state.
"""

from __future__ import annotations

import _thread
import sys

import native
import wire
from breakpoints import Breakpoint, Breakpoints, lines_of
from frames import (
    IS_FUNCTION,
    all_stacks,
    is_at_await,
    is_own,
    stack_from,
    stack_of_traceback,
    store,
)
from hooks import Hooks
from inspection import Inspector
from values import is_a, preview
from wire import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType, TracebackType
    from typing import Any

    from frames import Stack
    from wire import Message

RUNNER_PATIENCE_MS = 150  # after which a pause settles for a thread that is blocked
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

    def park(self) -> None:
        """Until the current stop is over. A signal handler may raise from here."""
        thread, stop = native.thread_id(), self.stop
        errands = self.errands.setdefault(thread, [])
        try:
            while True:
                epoch = native.epoch()
                while errands:
                    errands.pop(0)()
                if self.stop is not stop or not stop:
                    return
                native.wait(epoch)
        finally:
            del self.errands[thread]

    def stop_here(self, stop: Stop, reason: str, **details: Any) -> None:
        while not self.begin_stop(stop, reason, **details) and not self.is_over:
            self.park()
        if self.stop is stop:
            self.park()

    def wait_for_others(self) -> None:
        while self.stop:
            self.park()

    def reason_at(self, frame: FrameType) -> str | None:
        step = self.step
        if self.start_due_ms:
            is_main = frame.f_globals.get("__name__") == "__main__"
            return "start" if is_main and frame.f_code.co_name == "<module>" else None
        return "pause" if self.pause_due_ms else "step" if step and step.ends_at(frame) else None

    @shielded
    def on_line(self, frame: FrameType, line: int) -> None:
        if not line or is_own(frame.f_code):
            return
        self.wait_for_others()
        here = self.breakpoints.in_file(frame.f_code.co_filename).get(line, ())
        hits = [each.number for each in here if each.stops(frame)]
        while reason := "breakpoint" if hits else self.reason_at(frame):
            stop = Stop(native.thread_id(), stack_from(frame), is_at_line=True)
            if self.begin_stop(stop, reason, breakpoints=hits) or self.is_over:
                return self.park() if self.stop is stop else None
            self.wait_for_others()
            hits = [number for number in hits if number in self.breakpoints.by_number]

    @shielded
    def on_loop(self, frame: FrameType) -> None:
        stop = Stop(native.thread_id(), stack_from(frame)) if self.pause_due_ms else None
        if stop and self.begin_stop(stop, "pause"):
            self.park()
        else:
            self.wait_for_others()

    @shielded
    def on_return(self, frame: FrameType) -> None:
        """A step out ends while the callee is still there, and shows only its callers."""
        step = self.step
        if step and step.kind == "out" and step.frames[:1] == [frame] and not is_at_await(frame):
            stop = Stop(native.thread_id(), stack_from(frame.f_back))
            if stop.stack and self.begin_stop(stop, "step"):
                self.park()

    @shielded
    def on_raise(self, frame: FrameType, error: Any, traceback: TracebackType | None) -> None:
        if is_a(error, CONTROL_FLOW) or not traceback or is_own(frame.f_code):
            return
        if frame.f_code.co_name == "_bootstrap_inner":  # where threading reports it
            self.on_uncaught(frame, error, traceback)
        elif self.exception_mode in ("all", "caught") and not traceback.tb_next:
            stop = Stop(native.thread_id(), stack_from(frame))
            self.stop_here(stop, "exception", exception=error)

    @shielded
    def on_uncaught(self, frame: FrameType, error: Any, traceback: TracebackType | None) -> None:
        if self.exception_mode == "uncaught" and traceback and not is_a(error, CONTROL_FLOW):
            stop = Stop(native.thread_id(), stack_of_traceback(traceback))
            self.stop_here(stop, "exception", exception=error)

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
        errands = self.errands.get(thread) if self.stop else None
        if errands is None:
            native.spawn(errand)
        else:
            errands.append(errand)
            native.wake()

    def restart(self, request: Message) -> None:
        frame, stop = self.inspector.find_frame(request["frame"]), self.stop
        code, tracer = frame.f_code, frame.f_trace
        # Python would do this too, with a warning on the job's standard error.
        store(frame, {name: None for name in code.co_varnames if name not in frame.f_locals})
        frame.f_trace = tracer or print  # before 3.12, only a traced frame may jump
        try:
            frame.f_lineno = min(lines_of(code))
        finally:
            frame.f_trace = tracer
        self.inspector.forget()
        stop.stack[0] = frame, min(lines_of(code))
        wire.send(id=request["id"])
        wire.send(
            event="stopped", reason="step", thread=self.inspector.thread(stop.thread, stop.stack)
        )

    def check_restart(self, request: Message) -> None:
        frame, stop = self.inspector.find_frame(request["frame"]), self.stop
        if not stop or not stop.is_at_line or frame is not stop.stack[0][0]:
            raise Refusal(
                "Python restarts only the innermost frame, at the start of a line; step there"
            )
        if not frame.f_code.co_flags & IS_FUNCTION:
            raise Refusal("only a function can be restarted")

    def threads(self) -> Message:
        stacks = {**all_stacks(), self.stop.thread: self.stop.stack} if self.stop else all_stacks()
        return {"threads": [self.inspector.thread(*pair) for pair in stacks.items()]}

    def carry_out(self, request: Message) -> Message | None:
        """Gives the reply, or None if that is seen to."""
        kind, inspector = request["do"], self.inspector
        if kind == "threads":
            return self.threads()
        if kind == "members":
            return inspector.members(request)
        if kind in ("evaluate", "set"):
            thread = inspector.owners.get(request.get("frame"), self.stop and self.stop.thread)
            self.run_on(thread, lambda: answer(getattr(inspector, kind), request))
        elif kind == "restart":
            self.check_restart(request)
            self.run_on(self.stop.thread, lambda: answer(self.restart, request))
        elif kind == "pop":
            raise Refusal("Python cannot pop a frame; restart it, or step out")
        else:
            with self.lock:  # so that the reply comes before any stop that it leads to
                wire.send(id=request["id"], **self.change(kind, request))
        return None

    def change(self, kind: str, request: Message) -> Message:
        reply = {}
        if kind == "resume":
            self.resume(request.get("step"))
            return reply
        if kind == "break":
            made = Breakpoint(request)
            self.breakpoints.add(made)
            reply["line"] = made.line if made.is_bound else None
        elif kind == "unbreak":
            self.breakpoints.remove(request["breakpoint"])
        elif kind == "exceptions":
            self.exception_mode = request["mode"]
        elif kind == "pause" and not self.stop:
            self.pause_due_ms = native.now_ms() + RUNNER_PATIENCE_MS
        self.update()
        return reply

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


def answer(work: Callable[[Message], Message | None], request: Message) -> None:
    try:
        reply = work(request)
    except Refusal as refusal:
        reply = {"error": str(refusal)}
    except BaseException as error:
        reply = {"error": preview(error)}
    if reply is not None:
        wire.send(id=request["id"], **reply)


session: Session


def begin(at_start: bool, pause_limit_ms: int) -> bool:
    global session
    try:
        session = Session(at_start, pause_limit_ms)
    except Refusal as refusal:
        wire.send(event="closed", error=f"cannot debug the job: {refusal}")
        return False
    return True


def handle(request: bytes) -> None:
    session.heard_ms = native.now_ms()
    answer(session.carry_out, wire.decode(request))


def tend() -> int:
    """Gives the milliseconds until it is due again, or -1 to end the session."""
    return session.tend()


def end(in_child: bool) -> None:
    session.end(in_child)
