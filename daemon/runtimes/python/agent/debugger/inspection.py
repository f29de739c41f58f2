"""Gives out handles, and answers the requests that look at the job or change its values."""

from __future__ import annotations

import native
import values
from frames import Scope, compile_text, identify, run
from wire import LITERALS, Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    from frames import Stack
    from wire import Message

MOST_FRAMES = 500
LONGEST_MEMBER_STRING = 1000
LONGEST_RESULT_STRING = 100000
SETTING_LIMIT_MS = 10000


class Inspector:
    def __init__(self) -> None:
        self.handles: dict[int, Any] = {}
        self.owners: dict[int, int] = {}  # the thread of each frame's handle
        self.numbers = iter(range(1, 1 << 62))

    def forget(self) -> None:
        self.handles, self.owners = {}, {}

    def keep(self, thing: Any) -> int:
        handle = next(self.numbers)
        self.handles[handle] = thing
        return handle

    def find(self, handle: int) -> Any:
        if handle not in self.handles:
            raise Refusal("that frame or value has gone, since the job has run on")
        return self.handles[handle]

    def find_frame(self, handle: int) -> FrameType:
        frame = self.find(handle)
        if handle not in self.owners:
            raise Refusal("that is a value, not a frame")
        return frame

    def value(self, value: Any, longest_string: int = LONGEST_RESULT_STRING) -> Message:
        shown, has_members = values.describe(value, longest_string)
        return {**shown, "handle": self.keep(value) if has_members else None}

    def frame(self, thread: int, frame: FrameType, line: int) -> Message:
        handle, code = self.keep(frame), frame.f_code
        self.owners[handle] = thread
        scopes = [{"handle": self.keep(each), "kind": each.kind} for each in Scope.chain(frame)]
        name = getattr(code, "co_qualname", code.co_name)
        return {
            "handle": handle,
            "function": name,
            "file": code.co_filename,
            "line": line,
            "scopes": scopes,
        }

    def thread(self, thread: int, stack: Stack) -> Message:
        number, name = identify(thread)
        frames = [self.frame(thread, frame, line) for frame, line in stack[:MOST_FRAMES]]
        return {"id": number, "name": name, "frames": frames}

    def members(self, request: Message) -> Message:
        holder, start = self.find(request["handle"]), request["start"]
        total, pairs = holder.members() if type(holder) is Scope else values.members(holder)
        page = [pair for at, pair in zip(range(start + request["count"]), pairs) if at >= start]
        shown = [{**self.value(item, LONGEST_MEMBER_STRING), "name": name} for name, item in page]
        return {"members": shown, "total": total}

    def evaluate(self, request: Message) -> Message:
        frame = self.find_frame(request["frame"]) if "frame" in request else None
        try:
            code = compile_text(request["expression"])
            return {
                "value": self.value(native.call_within(request["timeout_ms"], run, code, frame))
            }
        except BaseException as error:  # even exit() must not end the job
            return {"value": self.value(error.with_traceback(None)), "threw": True}

    def assign(self, request: Message) -> Any:
        holder, text = self.find(request["handle"]), request.get("expression")
        is_scope = type(holder) is Scope
        if text is None:
            value = self.find(request["source"])
        elif text in LITERALS:
            value = LITERALS[text]
        else:
            value = run(compile_text(text), holder.frame if is_scope else None)
        if is_scope:
            holder.set(request["name"], value)
        else:
            values.set_member(holder, request["name"], value)
        return value

    def set(self, request: Message) -> Message:
        return {"value": self.value(native.call_within(SETTING_LIMIT_MS, self.assign, request))}
