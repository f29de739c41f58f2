"""Stacks, scopes, and evaluating in them."""

from __future__ import annotations

import posix
import sys

import native
from values import attributes, name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType, TracebackType
    from typing import Any

    from values import Members

    Stack = list[tuple[FrameType, int]]  # innermost first, each with its line

IS_FUNCTION = 0x1
AWAITS = 0x80 | 0x100 | 0x200
Code = type((lambda: None).__code__)


def is_own(code: CodeType) -> bool:
    return code.co_filename.startswith("<wick ")


def stack_from(frame: FrameType | None) -> Stack:
    """Without the debugger's frames, or those that it has called."""
    stack: Stack = []
    while frame:
        if is_own(frame.f_code):
            stack.clear()
        else:
            stack.append((frame, frame.f_lineno or frame.f_code.co_firstlineno))
        frame = frame.f_back
    return stack


def stack_of_traceback(entry: TracebackType) -> Stack:
    outer = stack_from(entry.tb_frame.f_back)
    inner = []
    while entry:
        inner.append((entry.tb_frame, entry.tb_lineno or 0))
        entry = entry.tb_next
    return inner[::-1] + outer


def all_stacks() -> dict[int, Stack]:
    """By thread, oldest first."""
    tops = reversed(sys._current_frames().items())
    stacks = {thread: stack_from(top) for thread, top in tops}
    return {thread: stack for thread, stack in stacks.items() if stack}


def identify(thread: int) -> tuple[int, str]:
    """The kernel's id of a thread, and its name."""
    threading = sys.modules.get("threading")
    known = attributes(attributes(threading).get("_active", {}).get(thread))
    if known.get("_native_id"):
        return known["_native_id"], name_of(known.get("_name"))
    if thread == next(iter(all_stacks()), thread):
        return posix.getpid(), "MainThread"
    return thread % 0x7FFFFFFF, "thread"


def position(frame: FrameType) -> bytes:
    return frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 3 : 2]


def find_position_at_await() -> bytes:
    class Pending:
        def __await__(self) -> Any:
            yield

    async def waiter() -> None:
        await Pending()

    coroutine = waiter()
    coroutine.send(None)
    found = position(coroutine.cr_frame)
    coroutine.close()
    return found


# The two opcodes there differ between versions.
POSITION_AT_AWAIT = find_position_at_await()


def is_at_await(frame: FrameType) -> bool:
    return bool(frame.f_code.co_flags & AWAITS) and position(frame) == POSITION_AT_AWAIT


def store(frame: FrameType, changes: dict[str, Any]) -> None:
    variables = frame.f_locals
    for name, value in changes.items():
        variables[name] = value
    native.store_locals(frame)


class Scope:
    def __init__(self, frame: FrameType, kind: str) -> None:
        self.frame = frame
        self.kind = kind

    @staticmethod
    def chain(frame: FrameType) -> list[Scope]:
        code = frame.f_code
        has_locals = code.co_flags & IS_FUNCTION or frame.f_locals is not frame.f_globals
        kinds = ["local"] * bool(has_locals) + ["closure"] * bool(code.co_freevars) + ["global"]
        return [Scope(frame, kind) for kind in kinds]

    def members(self) -> Members:
        if self.kind == "global":
            pairs = [
                pair for pair in list(self.frame.f_globals.items()) if pair[0] != "__builtins__"
            ]
        else:
            free, wants_free = self.frame.f_code.co_freevars, self.kind == "closure"
            pairs = list(self.frame.f_locals.items())
            pairs = [pair for pair in pairs if (pair[0] in free) == wants_free]
        return len(pairs), [(name_of(name), value) for name, value in pairs]

    def set(self, name: str, value: Any) -> None:
        if self.kind == "global":
            self.frame.f_globals[name] = value
        else:
            store(self.frame, {name: value})


def compile_text(text: str) -> CodeType:
    """An expression, or else statements."""
    try:
        return compile(text.strip(), "<console>", "eval", dont_inherit=True)
    except SyntaxError:
        pass
    return compile(text.strip(), "<console>", "exec", dont_inherit=True)


def run(code: CodeType, frame: FrameType | None) -> Any:
    """Without a frame, in the main module."""
    if frame is None:
        return eval(code, vars(sys.modules["__main__"]))
    names, before = frame.f_globals, frame.f_locals
    if before is names:
        return eval(code, names)
    before = dict(before)
    after = dict(before)
    if any(type(constant) is Code for constant in code.co_consts):
        names = {**names, **before}  # a lambda or generator would not see the locals
    try:
        return eval(code, names, after)
    finally:
        changes = {name: new for name, new in after.items() if before.get(name, after) is not new}
        if changes:
            store(frame, changes)
