"""What a halted job shows: threads, frames, scopes and values, behind the model's handles."""

from __future__ import annotations

import contextlib
import itertools
from dataclasses import dataclass
from typing import Callable, Iterator, Optional, Sequence

import gdb

from .evaluation import assign, calls_allowed, evaluate, global_context, new_value
from .job import Job, Refusal
from .places import function_name, is_own, path_of, stack
from .scopes import scopes_of
from .values import Group, Json, Member, form_of_member, members_of

MOST_FRAMES = 500
ASSIGNMENT_TIMEOUT_MS = 5000


@dataclass
class Held:
    """What a handle stands for."""

    thread: Optional[gdb.InferiorThread]
    frame: Optional[gdb.Frame]
    members: Optional[Callable[[], Sequence[Member]]] = None
    value: Optional[gdb.Value] = None


def one_line(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__


class Inspection:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.held: dict[int, Held] = {}
        self.numbers = itertools.count(1)

    def hold(self, held: Held) -> int:
        handle = next(self.numbers)
        self.held[handle] = held
        return handle

    def select(self, handle: int) -> Held:
        held = self.held.get(handle)
        if held is None:
            raise Refusal("the job has run on since")
        if held.thread and held.frame:
            held.thread.switch()
            held.frame.select()
        return held

    def describe(self, member: Member, owner: Held) -> Json:
        form, inside = form_of_member(member)
        if inside is not None:
            value = None if isinstance(inside, Group) else inside
            form["handle"] = self.hold(
                Held(owner.thread, owner.frame, lambda: members_of(inside), value)
            )
        return form

    def describe_frame(self, frame: gdb.Frame, address: int | None) -> Json:
        thread = gdb.selected_thread()
        place = frame.find_sal() if address is None else gdb.find_pc_line(address)
        frame.select()
        scopes = [
            {
                "handle": self.hold(Held(thread, frame, scope.members)),
                "kind": scope.kind,
                "name": scope.name,
            }
            for scope in scopes_of(frame, place.line, address)
        ]
        return {
            "handle": self.hold(Held(thread, frame)),
            "function": function_name(frame),
            "file": path_of(place.symtab),
            "line": place.line,
            "scopes": scopes,
        }

    def describe_thread(self, address: int | None = None, from_own_code: bool = False) -> Json:
        """The selected one. `address` is in the line to show for its innermost frame."""
        thread, frames = gdb.selected_thread(), list(stack(MOST_FRAMES))
        if from_own_code:
            frames = (
                list(itertools.dropwhile(lambda frame: not is_own(frame.find_sal()), frames))
                or frames
            )
        described = [
            self.describe_frame(frame, None if index else address)
            for index, frame in enumerate(frames)
        ]
        return {"id": self.job.inner_id(thread), "name": thread.name or "", "frames": described}

    def threads(self, stopped: Json | None) -> Json:
        found = []
        for thread in sorted(gdb.selected_inferior().threads(), key=lambda each: each.num):
            thread.switch()
            is_stopped_one = stopped and stopped["id"] == self.job.inner_id(thread)
            found.append(stopped if is_stopped_one else self.describe_thread())
        return {"threads": found}

    def members(self, request: Json) -> Json:
        held = self.select(request["handle"])
        members = held.members() if held.members else []
        page = (
            members[index]
            for index in range(
                request["start"], min(len(members), request["start"] + request["count"])
            )
        )
        return {
            "members": [{**self.describe(member, held), "name": member.name} for member in page],
            "total": len(members),
        }

    @contextlib.contextmanager
    def context(self, handle: int | None) -> Iterator[Held]:
        held = self.select(handle) if handle else Held(None, None)
        with contextlib.nullcontext() if held.frame else global_context():
            yield held

    def evaluate(self, request: Json) -> Json:
        with self.context(request.get("frame")) as held:
            try:
                with calls_allowed(self.job, request["timeout_ms"]):
                    value = evaluate(request["expression"])
                if value.type.strip_typedefs().is_scalar and value.type.code != gdb.TYPE_CODE_FUNC:
                    value.fetch_lazy()
            except gdb.error as error:
                return {
                    "value": {"kind": "other", "type": "error", "text": one_line(error)},
                    "threw": True,
                }
            return {"value": self.describe(Member("", lambda: value), held)}

    def set(self, request: Json) -> Json:
        with self.context(request["handle"]) as held:
            member = find_member(held, request["name"])
            source = self.held.get(request.get("source", 0))
            if "expression" not in request and (source is None or source.value is None):
                raise Refusal("that value cannot be assigned")
            with calls_allowed(self.job, ASSIGNMENT_TIMEOUT_MS):
                assign(
                    member,
                    source.value
                    if source
                    else new_value(request["expression"], member.type or member.fetch().type),
                )
            return {"value": self.describe(find_member(held, request["name"]), held)}


def find_member(held: Held, name: str) -> Member:
    members = held.members() if held.members else []
    index = name.strip("[]")
    if index.isdecimal() and int(index) < len(members) and members[int(index)].name == name:
        return members[int(index)]
    for member in members if isinstance(members, list) else ():
        if member.name == name:
            return member
    raise Refusal(f"there is no {name} here")
