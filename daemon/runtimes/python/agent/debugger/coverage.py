"""Which functions have run, and how often. call_counts.c does the counting."""

from __future__ import annotations

import sys

import native
from breakpoints import absolute, lines_of, with_nested
from frames import all_stacks, is_own
from wire import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import CodeType

    from wire import Message

    # Code that is compiled again, as by a reload, is the same function.
    Key = tuple[str, int, str]
    Counts = dict[Key, tuple[CodeType, int]]

TOOLS = 3, 4, 1  # of sys.monitoring; the last is the one that coverage.py would want
TOOL_NAME = "wick coverage"


def key_of(code: CodeType) -> Key:
    return code.co_filename, code.co_firstlineno, code.co_name


def has_own_lines(code: CodeType) -> bool:
    """Not so a lambda, a comprehension or what evaluates annotations."""
    name = code.co_name
    return name == "<module>" or not (name.startswith("<") or name == "__annotate__")


def last_line(code: CodeType) -> int:
    lines = {code.co_firstlineno}
    for each in with_nested([code]):
        lines |= lines_of(each)
        if sys.version_info >= (3, 11):
            lines.update(end for _, end, _, _ in each.co_positions() if end)
    return max(lines)


def describe(counts: Counts) -> list[Message]:
    """With the functions inside those that have run, so that no range claims to cover them."""
    ran = [code for code, _ in counts.values() if not is_own(code)]
    codes = {key_of(code): code for code in with_nested(ran) if has_own_lines(code)}
    by_file: dict[str, list[Message]] = {}
    for key in sorted(codes):
        code = codes[key]
        function = {"name": "", "count": counts[key][1] if key in counts else 0}
        if code.co_name != "<module>":
            function.update(name=code.co_name, line=code.co_firstlineno, last=last_line(code))
        by_file.setdefault(absolute(code.co_filename), []).append(function)
    return [{"file": file, "functions": functions} for file, functions in by_file.items()]


def once_each(codes: Iterable[CodeType]) -> Counts:
    return {key_of(code): (code, 1) for code in codes}


class Coverage:
    """Before 3.12 the session's own hooks count, for as long as `is_on`."""

    def __init__(self) -> None:
        self.is_on = self.wants_counts = self.has_missed = False
        self.tool: int | None = None
        self.counts: Counts = {}
        self.reported: set[Key] = set()

    def start(self, wants_counts: bool) -> None:
        self.stop()
        if sys.version_info >= (3, 12):
            self.monitor()
        self.is_on, self.wants_counts = True, wants_counts

    def monitor(self) -> None:
        api = sys.monitoring
        free = [tool for tool in TOOLS if api.get_tool(tool) is None]
        if not free:
            owners = ", ".join(map(api.get_tool, TOOLS))
            raise Refusal(f"{owners} hold the free tool ids of sys.monitoring; stop one of them")
        api.use_tool_id(free[0], TOOL_NAME)
        self.tool = free[0]
        api.register_callback(self.tool, api.events.PY_START, native.count_call)
        api.set_events(self.tool, api.events.PY_START)

    def stop(self) -> None:
        if self.tool is not None and sys.monitoring.get_tool(self.tool) == TOOL_NAME:
            sys.monitoring.set_events(self.tool, 0)
            sys.monitoring.register_callback(self.tool, sys.monitoring.events.PY_START, None)
            sys.monitoring.free_tool_id(self.tool)
        native.drain_calls(lambda *_: None)
        self.is_on = self.has_missed = False
        self.tool, self.counts, self.reported = None, {}, set()

    def add(self, code: CodeType, count: int) -> None:
        _, earlier = self.counts.get(key_of(code), (code, 0))
        self.counts[key_of(code)] = code, earlier + count

    def gather(self) -> None:
        self.has_missed |= bool(native.drain_calls(self.add))

    def take(self) -> Message:
        self.gather()
        counts, missed = self.counts, self.has_missed
        self.counts, self.has_missed = {}, False
        if not self.wants_counts:
            counts = once_each(counts[key][0] for key in counts.keys() - self.reported)
            self.reported.update(counts)
        return {"scripts": describe(counts), "incomplete": missed}

    def peek(self) -> Message:
        """Python keeps no trace of a call that has returned."""
        self.gather()
        codes = [frame.f_code for stack in all_stacks().values() for frame, _ in stack]
        codes += [code for code, _ in self.counts.values()]
        return {"scripts": describe(once_each(codes))}
