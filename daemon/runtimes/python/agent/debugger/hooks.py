"""The two ways to be told of lines, returns and exceptions. Each passes them on to the session.

`update` makes the hooks fit what the session wants now, and is called with its lock held.
"""

from __future__ import annotations

import _weakref
import sys

import native
from breakpoints import lines_of
from frames import all_stacks, is_own
from wire import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType
    from typing import Any

    from session import Session


class Monitoring:
    """From 3.12. Each code object reports its first start, and only one that has a breakpoint
    reports its lines, each of the others just once. So a breakpoint costs nothing until it is hit.
    """

    TOOLS = 0, 3, 4  # the one for debuggers, and those that are set aside for nothing

    def __init__(self, session: Session) -> None:
        self.session = session
        self.api = sys.monitoring
        self.events = self.api.events
        free = [tool for tool in self.TOOLS if self.api.get_tool(tool) is None]
        if not free:
            owners = ", ".join(map(self.api.get_tool, self.TOOLS))
            raise Refusal(f"{owners} hold the free tool ids of sys.monitoring; stop one of them")
        self.tool = free[0]
        self.api.use_tool_id(self.tool, "wick debugger")
        self.started: dict[int, Any] = {}  # weak references, since equal code may be another's
        self.pruned_size = 1000
        self.armed: dict[int, CodeType] = {}
        self.global_events = 0
        self.callbacks = {
            self.events.PY_START: self.on_start,
            self.events.PY_RESUME: self.on_start,
            self.events.LINE: self.on_line,
            self.events.JUMP: self.on_jump,
            self.events.PY_RETURN: self.on_return,
            self.events.PY_YIELD: self.on_return,
            self.events.RAISE: self.on_raise,
            self.events.PY_UNWIND: self.on_unwind,
        }
        for event, callback in self.callbacks.items():
            self.api.register_callback(self.tool, event, native.hook(callback))

    def on_start(self, _frame: FrameType, code: CodeType, _offset: int) -> Any:
        self.started[id(code)] = _weakref.ref(code)
        if self.session.breakpoints.in_file(code.co_filename):
            self.session.on_new_code(code)
        return self.api.DISABLE

    def on_line(self, frame: FrameType, code: CodeType, line: int) -> Any:
        session = self.session
        if session.is_watching() or line in session.breakpoints.in_file(code.co_filename):
            session.on_line(frame, line)
            return None
        return self.api.DISABLE if id(code) in self.armed else None

    def on_jump(self, frame: FrameType, _code: CodeType, offset: int, target: int) -> None:
        if target <= offset:  # a loop on one line has no other event
            self.session.on_loop(frame)

    def on_return(self, frame: FrameType, *_: Any) -> None:
        self.session.on_return(frame)

    def on_raise(self, frame: FrameType, _code: CodeType, _offset: int, error: Any) -> None:
        self.session.on_raise(frame, error, error.__traceback__)

    def on_unwind(self, frame: FrameType, _code: CodeType, _offset: int, error: Any) -> None:
        if not frame.f_back:
            self.session.on_uncaught(frame, error, error.__traceback__)

    def started_code(self) -> Iterator[CodeType]:
        return filter(None, (reference() for reference in list(self.started.values())))

    def arm(self, code: CodeType) -> None:
        step, events = self.session.step, 0
        lines = self.session.breakpoints.in_file(code.co_filename)
        if lines and not lines_of(code).isdisjoint(lines):
            events = self.events.LINE
        if step and id(code) in step.codes:
            events = self.events.LINE | self.events.PY_RETURN | self.events.PY_YIELD
        if events and not is_own(code):
            self.armed[id(code)] = code
            self.api.set_local_events(self.tool, code, events)

    def set_events(self, events: int) -> None:
        if events != self.global_events:
            self.api.set_events(self.tool, events)
        self.global_events = events

    def update(self) -> None:
        session, events = self.session, self.events
        # Code forgets the lines that it has disabled only while nothing asks it for lines.
        self.set_events(self.global_events & ~events.LINE)
        for code in list(self.armed.values()):
            self.api.set_local_events(self.tool, self.armed.pop(id(code)), 0)
            self.arm(code)
        wanted = self.global_events & (events.PY_START | events.PY_RESUME)
        if session.breakpoints.by_number:
            wanted |= events.PY_START | events.PY_RESUME
        if session.wants_every_line():
            wanted |= events.LINE | events.JUMP
        if session.exception_mode != "none":
            wanted |= events.RAISE | events.PY_UNWIND
        self.set_events(wanted)
        for stack in all_stacks().values():
            self.started.update(
                (id(frame.f_code), _weakref.ref(frame.f_code)) for frame, _ in stack
            )
        for code in self.started_code():
            self.arm(code)

    def tend(self) -> None:
        if len(self.started) > 2 * self.pruned_size:
            for key, reference in list(self.started.items()):
                if self.started[key] is reference and reference() is None:
                    del self.started[key]
            self.pruned_size = max(len(self.started), 1000)

    def remove(self) -> None:
        if self.api.get_tool(self.tool) != "wick debugger":
            return
        self.set_events(0)
        # This brings back the starts for the next debugger. restart_events() would do so for every
        # other tool too.
        for code in self.started_code():
            self.api.set_local_events(self.tool, code, self.events.PY_YIELD)
            self.api.set_local_events(self.tool, code, 0)
        for event in self.callbacks:
            self.api.register_callback(self.tool, event, None)
        self.api.free_tool_id(self.tool)


class Tracing:
    """Before 3.12. Every thread is traced, and C code passes on only the lines that may matter."""

    CALL, EXCEPTION, LINE, RETURN, UNWIND = 0, 1, 2, 3, 7
    LINE_FILTER_SIZE = 4096

    def __init__(self, session: Session) -> None:
        self.session = session
        self.leaving: dict[int, tuple[Any, Any]] = {}  # by thread: its outermost frame's exception
        self.request = bytes(self.LINE_FILTER_SIZE), 0

    def on_event(self, frame: FrameType, event: int, detail: Any) -> None:
        session = self.session
        if event == self.LINE:
            session.on_line(frame, frame.f_lineno)
        elif event == self.RETURN:
            session.on_return(frame)
        elif event == self.EXCEPTION:
            if not frame.f_back:
                self.leaving[native.thread_id()] = detail[1:]
            session.on_raise(frame, *detail[1:])
        elif not frame.f_back and native.thread_id() in self.leaving:
            session.on_uncaught(frame, *self.leaving.pop(native.thread_id()))

    def arm(self, code: CodeType) -> None:
        """Lines go by their numbers alone."""

    def update(self) -> None:
        session = self.session
        lines = {each.line for each in session.breakpoints.by_number.values()}
        for code in session.step.codes.values() if session.step else ():
            lines |= lines_of(code)
        wanted = bytearray([session.wants_every_line()]) * self.LINE_FILTER_SIZE
        for line in lines:
            wanted[line % self.LINE_FILTER_SIZE] = True
        events = any(wanted) << self.LINE | session.coverage.is_on << self.CALL
        if session.step and session.step.kind == "out":
            events |= 1 << self.RETURN
        if session.exception_mode != "none":
            events |= 1 << self.EXCEPTION | 1 << self.UNWIND
        self.request = bytes(wanted), events
        self.tend()

    def tend(self) -> None:
        """A thread may be new, or another tool may have taken its hook."""
        native.trace(self.on_event, *self.request)

    def remove(self) -> None:
        native.trace(self.on_event, self.request[0], 0)


Hooks = Monitoring if sys.version_info >= (3, 12) else Tracing
