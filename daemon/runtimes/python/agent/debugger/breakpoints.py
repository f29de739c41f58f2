"""Breakpoints, and the lines that they really fall on."""

from __future__ import annotations

import posix
import sys

import native
import wire
from frames import IS_FUNCTION, Code, all_stacks, compile_text, run
from values import Function, Module, attributes, is_a, preview

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from types import CodeType, FrameType

    from wire import Message

EXPRESSION_LIMIT_MS = 10000
LONGEST_OUTPUT = 10000


def absolute(file: str) -> str:
    if file.startswith("<"):
        return file
    try:
        path = file if file.startswith("/") else f"{posix.getcwd()}/{file}"
    except OSError:  # its working directory has been removed
        return file
    parts: list[str] = []
    for part in path.split("/"):
        if part == "..":
            del parts[-1:]
        elif part not in ("", "."):
            parts.append(part)
    return "/" + "/".join(parts)


def is_named_function(code: CodeType) -> bool:
    return bool(code.co_flags & IS_FUNCTION) and not code.co_name.startswith("<")


def lines_of(code: CodeType) -> set[int]:
    """Those at which it can stop."""
    if sys.version_info >= (3, 10):
        lines = {line for _, _, line in code.co_lines() if line}
    else:
        lines, line, table = set(), code.co_firstlineno, code.co_lnotab
        for length, change in zip(table[::2], table[1::2]):
            if length:
                lines.add(line)
            line += change - 256 * (change > 127)
        lines.add(line)
    return lines - {code.co_firstlineno} or lines if is_named_function(code) else lines


def with_nested(codes: Iterable[CodeType]) -> list[CodeType]:
    found, waiting = {}, list(codes)
    while waiting:
        code = waiting.pop()
        if id(code) not in found:
            found[id(code)] = code
            waiting += [each for each in code.co_consts if type(each) is Code]
    return list(found.values())


def functions_in(module: Module) -> Iterator[CodeType]:
    for value in attributes(module).values():
        for each in attributes(value).values() if is_a(value, type) else [value]:
            if type(each) is Function:
                yield each.__code__


def find_code(file: str) -> list[CodeType]:
    """What is running, and what a module of that file has at its top or in a class."""
    codes = [frame.f_code for stack in all_stacks().values() for frame, _ in stack]
    name = file.rpartition("/")[2]
    for module in list(sys.modules.values()):
        path = vars(module).get("__file__") if type(module) is Module else None
        if type(path) is str and path.endswith(name):
            codes += functions_in(module)
    return [code for code in codes if absolute(code.co_filename) == file]


def landing_line(line: int, codes: list[CodeType]) -> int | None:
    """The first line with code from there on. At a `def`, that is in the function's body."""
    spans = [(code, lines_of(code)) for code in with_nested(codes)]
    around = [
        (code, lines)
        for code, lines in spans
        if code.co_firstlineno <= line <= max(lines, default=0)
    ]
    for code, lines in around:
        if is_named_function(code) and line < min(lines):
            return min(lines)
    if any(line in lines for _, lines in around):
        return line
    if not around:
        return None
    _, lines = max(around, key=lambda span: span[0].co_firstlineno)
    return min(each for each in lines if each > line)


def is_inside_line(frame: FrameType, line: int) -> bool:
    """For a comprehension on the line that its caller is at, and has had its chance to stop at."""
    code, caller = frame.f_code, frame.f_back
    return (
        code.co_name.endswith(("comp>", "<genexpr>"))
        and caller is not None
        and (caller.f_code.co_filename, caller.f_lineno) == (code.co_filename, line)
    )


def outcome(code: CodeType, frame: FrameType) -> str:
    try:
        return native.call_within(EXPRESSION_LIMIT_MS, lambda: str(run(code, frame)))
    except Exception as error:
        return preview(error)


class Breakpoint:
    def __init__(self, request: Message) -> None:
        self.number: int = request["breakpoint"]
        self.file = absolute(request["file"])
        self.line: int = request["line"]
        self.is_bound = False
        try:
            self.condition = compile_text(request["condition"]) if "condition" in request else None
            self.log = list(map(compile_text, request["log"])) if "log" in request else None
        except (SyntaxError, ValueError) as error:
            raise wire.Refusal(f"the breakpoint's expression is not Python: {error}") from None

    def bind(self, codes: list[CodeType]) -> bool:
        line = landing_line(self.line, codes)
        self.line, self.is_bound = line or self.line, bool(line)
        return self.is_bound

    def tell_bound(self) -> None:
        self.is_bound = True
        wire.send(event="bound", breakpoint=self.number, line=self.line)

    def holds(self, frame: FrameType) -> bool:
        try:
            return native.call_within(EXPRESSION_LIMIT_MS, lambda: bool(run(self.condition, frame)))
        except Exception as error:
            wire.send(event="output", text=f"the breakpoint's condition failed: {preview(error)}")
            return True

    def stops(self, frame: FrameType) -> bool:
        if not self.is_bound:
            self.tell_bound()
        if self.condition and not self.holds(frame):
            return False
        if self.log is not None:
            text = " ".join(outcome(code, frame) for code in self.log)
            wire.send(event="output", text=text[:LONGEST_OUTPUT], breakpoint=self.number)
        return self.log is None


class Breakpoints:
    """Hooks read it with no lock, so a change replaces what they read."""

    def __init__(self) -> None:
        self.by_number: dict[int, Breakpoint] = {}
        self.by_file: dict[str, dict[int, list[Breakpoint]]] = {}
        self.module_count = 0

    def add(self, made: Breakpoint) -> None:
        made.bind(find_code(made.file))
        self.by_number = {**self.by_number, made.number: made}
        self.by_file = {}

    def remove(self, number: int) -> None:
        self.by_number = {key: each for key, each in self.by_number.items() if key != number}
        self.by_file = {}

    def in_file(self, file: str) -> dict[int, list[Breakpoint]]:
        """By line. The file is spelled as code has it."""
        cache = self.by_file
        if file not in cache:
            path, lines = absolute(file), {}
            for each in self.by_number.values():
                if each.file == path:
                    lines.setdefault(each.line, []).append(each)
            cache[file] = lines
        return cache[file]

    def bind(self, code: CodeType | None = None) -> bool:
        """Tries again with code that has started, or after imports. True if any has been bound."""
        if code is None and self.module_count == len(sys.modules):
            return False
        if code is None:
            self.module_count = len(sys.modules)
        any_bound = False
        for each in self.by_number.values():
            if each.is_bound or (code and absolute(code.co_filename) != each.file):
                continue
            if each.bind([code] if code else find_code(each.file)):
                each.tell_bound()
                self.by_file, any_bound = {}, True
        return any_bound
