"""Answers Wick's requests. debugger.c calls the four functions at the end."""

from __future__ import annotations

import native
import wire
from breakpoints import Breakpoint, lines_of
from frames import IS_FUNCTION, all_stacks, store
from session import Session
from values import preview
from wire import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from wire import Message

RUNNER_PATIENCE_MS = 150  # after which a pause settles for a thread that is blocked

session: Session


def restart(request: Message) -> None:
    frame, stop = session.inspector.find_frame(request["frame"]), session.stop
    code, tracer = frame.f_code, frame.f_trace
    # Python would do this too, with a warning on the job's standard error.
    store(frame, {name: None for name in code.co_varnames if name not in frame.f_locals})
    frame.f_trace = tracer or print  # before 3.12, only a traced frame may jump
    try:
        frame.f_lineno = min(lines_of(code))
    finally:
        frame.f_trace = tracer
    session.inspector.forget()
    stop.stack[0] = frame, min(lines_of(code))
    wire.send(id=request["id"])
    wire.send(
        event="stopped", reason="step", thread=session.inspector.thread(stop.thread, stop.stack)
    )


def check_restart(request: Message) -> None:
    frame, stop = session.inspector.find_frame(request["frame"]), session.stop
    if not stop or not stop.is_at_line or frame is not stop.stack[0][0]:
        raise Refusal(
            "Python restarts only the innermost frame, at the start of a line; step there"
        )
    if not frame.f_code.co_flags & IS_FUNCTION:
        raise Refusal("only a function can be restarted")


def threads() -> Message:
    stacks = (
        {**all_stacks(), session.stop.thread: session.stop.stack} if session.stop else all_stacks()
    )
    return {"threads": [session.inspector.thread(*pair) for pair in stacks.items()]}


def cover(request: Message) -> Message:
    action, coverage = request["action"], session.coverage
    if action == "peek":
        return coverage.peek()
    if action == "take":
        with session.lock:
            session.hooks.tend()  # which notices a thread that has lost its hook
        return coverage.take()
    if action == "start":
        coverage.start(request["counts"])
    else:
        coverage.stop()
    session.update()
    return {}


def carry_out(request: Message) -> Message | None:
    """Gives the reply, or None if that is seen to."""
    kind, inspector = request["do"], session.inspector
    if kind == "threads":
        return threads()
    if kind == "coverage":
        return cover(request)
    if kind == "members":
        return inspector.members(request)
    if kind in ("evaluate", "set"):
        thread = inspector.owners.get(request.get("frame"), session.stop and session.stop.thread)
        session.run_on(thread, lambda: answer(getattr(inspector, kind), request))
    elif kind == "restart":
        check_restart(request)
        session.run_on(session.stop.thread, lambda: answer(restart, request))
    elif kind == "pop":
        raise Refusal("Python cannot pop a frame; restart it, or step out")
    else:
        with session.lock:  # so that the reply comes before any stop that it leads to
            wire.send(id=request["id"], **change(kind, request))
    return None


def change(kind: str, request: Message) -> Message:
    reply = {}
    if kind == "resume":
        session.resume(request.get("step"))
        return reply
    if kind == "break":
        made = Breakpoint(request)
        session.breakpoints.add(made)
        reply["line"] = made.line if made.is_bound else None
    elif kind == "unbreak":
        session.breakpoints.remove(request["breakpoint"])
    elif kind == "exceptions":
        session.exception_mode = request["mode"]
    elif kind == "pause" and not session.stop:
        session.pause_due_ms = native.now_ms() + RUNNER_PATIENCE_MS
    session.update()
    return reply


def answer(work: Callable[[Message], Message | None], request: Message) -> None:
    try:
        reply = work(request)
    except Refusal as refusal:
        reply = {"error": str(refusal)}
    except BaseException as error:
        reply = {"error": preview(error)}
    if reply is not None:
        wire.send(id=request["id"], **reply)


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
    answer(carry_out, wire.decode(request))


def tend() -> int:
    """Gives the milliseconds until it is due again, or -1 to end the session."""
    return session.tend()


def end(in_child: bool) -> None:
    session.end(in_child)
