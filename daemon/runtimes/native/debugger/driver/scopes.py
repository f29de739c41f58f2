"""A frame's scopes: its blocks, its function, the namespaces around that, and the globals."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import Callable, Iterator, Sequence

import gdb

from .job import read_memory
from .places import is_own_file
from .values import RECORDS, Member

PAGE = 4096
ELF_MAGIC = b"\x7fELF"
ANONYMOUS = "(anonymous namespace)"
COMPILER_MADE = re.compile(
    r"__(for_|range|begin|end|in_chrg|vtt_parm|func__|FUNCTION|PRETTY_|vla_|\d+$)"
)


@dataclass
class Scope:
    kind: str
    name: str
    members: Callable[[], Sequence[Member]]


def path_parts(name: str) -> list[str]:
    """`a::b<c::d>::e(f::g)` has three."""
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"operator\W.*|::|[<({]|[>)}]", name):
        depth += (mark[0] in "<({") - (mark[0] in ">)}")
        if mark[0] == "::" and depth == 0:
            parts.append(name[start : mark.start()])
            start = mark.end()
    return [part for part in [*parts, name[start:]] if part != ANONYMOUS]


@functools.lru_cache(maxsize=4096)
def is_class(path: str) -> bool:
    try:
        return gdb.lookup_type(path).strip_typedefs().code in RECORDS
    except gdb.error:
        return False


def namespaces_of(name: str) -> list[str]:
    """The namespaces that a name is in, from the outermost on."""
    parts = path_parts(name)[:-1]
    for count, part in enumerate(parts):
        if re.search(r"[<({]", part) or is_class("::".join(parts[: count + 1])):
            return parts[:count]
    return parts


def is_extern(symbol: gdb.Symbol) -> bool:
    return symbol.addr_class == gdb.SYMBOL_LOC_UNRESOLVED


def holds_data(symbol: gdb.Symbol) -> bool:
    if symbol.addr_class == gdb.SYMBOL_LOC_LABEL or is_extern(symbol):
        return False
    if symbol.is_constant:  # an enumerator, or a variable that the compiler knew the value of
        return symbol.type.code != gdb.TYPE_CODE_ENUM or all(
            field.name != symbol.name for field in symbol.type.fields()
        )
    return symbol.is_variable or symbol.is_argument


def value_of(symbol: gdb.Symbol, frame: gdb.Frame | None = None) -> gdb.Value:
    """A variable that the linker has dropped is left with the address of the file's header."""
    value = symbol.value(frame) if frame else symbol.value()
    if symbol.addr_class == gdb.SYMBOL_LOC_STATIC and int(value.address) % PAGE == 0:
        if read_memory(int(value.address), 4) == ELF_MAGIC:
            raise gdb.error("optimised out")
    return value


def has_been_declared(symbol: gdb.Symbol, block: gdb.Block, frame: gdb.Frame, line: int) -> bool:
    """DWARF has a C variable in scope from the start of its block, when it still holds rubbish."""
    if symbol.is_argument or frame.language() == "rust":
        return True
    if symbol.line != line:
        return symbol.line < line
    # As in `for (int i = 0; ...)`, or a function that is all on one line.
    first = gdb.find_pc_line(block.start)
    return first.line == line and frame.pc() > (first.last or block.start)


def is_hidden(symbol: gdb.Symbol, block: gdb.Block, frame: gdb.Frame) -> bool:
    """By a variable of the same name in a block further in."""
    inner = frame.block()
    while inner is not None and (inner.start, inner.end) != (block.start, block.end):
        if any(each.name == symbol.name for each in inner):
            return True
        inner = inner.superblock
    return False


def variables(block: gdb.Block, frame: gdb.Frame, line: int) -> list[Member]:
    found: dict[str, Member] = {}
    for symbol in block:
        if (
            holds_data(symbol)
            and not COMPILER_MADE.match(symbol.name)
            and has_been_declared(symbol, block, frame, line)
        ):
            name = path_parts(symbol.name)[-1]
            declared = (
                symbol.type.unqualified() if name == "this" else symbol.type
            )  # gcc adds a const
            found[name] = Member(
                name,
                functools.partial(value_of, symbol, frame),
                declared,
                is_hidden=functools.partial(is_hidden, symbol, block, frame),
            )
    return list(found.values())


def unit_variables(block: gdb.Block, namespace: list[str]) -> list[Member]:
    """Those of the block's compilation unit that are right in a namespace, or in its classes."""
    found: dict[str, Member] = {}
    declared = (
        each
        for outer in (block.static_block, block.global_block)
        for each in outer
        if each.is_variable or is_extern(each)
    )
    defined = (
        gdb.lookup_global_symbol(each.name) if is_extern(each) else each for each in declared
    )
    symbols = [each for each in defined if each and holds_data(each) and is_own_file(each.symtab)]
    for symbol in sorted(symbols, key=lambda each: (len(path_parts(each.name)), each.line)):
        if "{vtable" in symbol.name or namespaces_of(symbol.name) != namespace:
            continue
        parts = path_parts(symbol.name)
        name = "::".join(parts[len(namespace) :]) if parts[-1] in found else parts[-1]
        found.setdefault(name, Member(name, functools.partial(value_of, symbol), symbol.type))
    return list(found.values())


def scopes_of(frame: gdb.Frame, line: int, address: int | None) -> Iterator[Scope]:
    """Innermost first. `address` stands in for the frame's own, if that is past the line."""
    try:
        block = frame.block() if address is None else gdb.block_for_pc(address)
    except RuntimeError:
        return
    while (
        block is not None and block.function is None and not block.is_static and not block.is_global
    ):
        if variables(block, frame, line):
            yield Scope("block", "", functools.partial(variables, block, frame, line))
        block = block.superblock
    if block is None or block.function is None:
        return
    yield Scope("local", "", functools.partial(variables, block, frame, line))
    namespace = namespaces_of(block.function.name)
    for count in range(len(namespace), 0, -1):
        yield Scope(
            "namespace",
            "namespace " + "::".join(namespace[:count]),
            functools.partial(unit_variables, block, namespace[:count]),
        )
    yield Scope("global", "<static>", functools.partial(unit_variables, block, []))
