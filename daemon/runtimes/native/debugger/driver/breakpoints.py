"""Breakpoints on lines. gdb asks each whether to stop, while the other threads run on."""

from __future__ import annotations

from typing import Callable

import gdb

from .evaluation import evaluate, needs_a_call
from .job import Job
from .values import Json, Member, form_of_member


def logged_text(expression: str, may_call: bool) -> str:
    """DevTools passes on a log message's literals, which need not be the language's."""
    bare = expression.strip()
    if (
        len(bare) > 1
        and bare[0] == bare[-1]
        and bare[0] in "\"'`"
        and not {bare[0], "\\"} & set(bare[1:-1])
    ):
        return bare[1:-1]
    try:
        value = evaluate(expression)
    except gdb.error as error:
        if needs_a_call(error) and not may_call:
            raise
        return f"<{error}>"
    form = form_of_member(Member("", lambda: value))[0]
    return form["exact"] if form["kind"] == "string" else form["text"]


class LineBreakpoint(gdb.Breakpoint):
    def __init__(self, job: Job, request: Json, send: Callable[[Json], None]) -> None:
        super().__init__(source=request["file"], line=int(request["line"]))
        self.job, self.send = job, send
        self.key: int = request["breakpoint"]
        self.test: str | None = request.get("condition")
        self.log: list[str] | None = request.get("log")
        self.is_hit = False
        self.is_undecided = False  # its expressions call a function, which takes a halted job
        self.told_line = 0

    def addresses(self) -> list[int]:
        return (
            [location.address for location in self.locations if location.enabled]
            if not self.pending
            else []
        )

    def bound_line(self) -> int:
        sources = (
            [location.source for location in self.locations if location.source]
            if not self.pending
            else []
        )
        return min((line for _, line in sources), default=0)

    def decide(self, may_call: bool) -> None:
        self.is_undecided = False
        gdb.newest_frame().select()
        try:
            if self.test and not evaluate(self.test):
                return
        except gdb.error as error:
            if needs_a_call(error) and not may_call:
                raise
        if self.log is None:
            self.is_hit = True
        else:
            text = " ".join(logged_text(each, may_call) for each in self.log)
            self.send({"event": "output", "text": text, "breakpoint": self.key})

    def stop(self) -> bool:
        self.is_hit = False
        if self.job.in_call:
            return False
        try:
            self.decide(may_call=False)
        except gdb.error:
            self.is_undecided = True
        return self.is_hit or self.is_undecided


class Tripwire(gdb.Breakpoint):
    """A breakpoint of the driver's own, on a function or an address."""

    def __init__(self, job: Job, place: str) -> None:
        super().__init__(place, internal=True)
        self.job = job
        self.is_hit = False

    def stop(self) -> bool:
        self.is_hit = not self.job.in_call
        return self.is_hit
