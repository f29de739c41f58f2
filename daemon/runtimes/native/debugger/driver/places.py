"""Frames, functions and lines, and which of them are the program's own."""

from __future__ import annotations

import os
import re
from typing import Iterator

import gdb

from .job import read_word, run

# A file with more gets no breakpoint on each.
MOST_FUNCTIONS = 256
LIBRARY_SOURCES = ("/usr/include/", "/usr/lib/", "/rustc/", "/rust/deps/", "/usr/src/rustc-")
LIBRARY_CODE = re.compile(
    r"/(ld-linux[^/]*|ld-musl[^/]*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi))\.so"
)
COMPILER_MADE = ("_GLOBAL__", "__static_initialization", "__cxx_global")


def stack(limit: int = 100_000) -> Iterator[gdb.Frame]:
    """The selected thread's frames, innermost first, as far as they unwind."""
    try:
        frame = gdb.newest_frame()
        while frame is not None and limit:
            yield frame
            frame = frame.older()
            limit -= 1
    except gdb.error:
        return


def path_of(symtab: gdb.Symtab | None) -> str:
    return os.path.normpath(symtab.fullname()) if symtab else ""


def is_library_source(symtab: gdb.Symtab) -> bool:
    path = path_of(symtab)
    return path.startswith(LIBRARY_SOURCES) or "/lib/rustlib/" in path


def is_own_file(symtab: gdb.Symtab | None) -> bool:
    """Whether it is the program's, and not part of its language's own library."""
    if not symtab or is_library_source(symtab):
        return False
    return not LIBRARY_CODE.search((symtab.objfile.owner or symtab.objfile).filename)


def is_own(place: gdb.Symtab_and_line) -> bool:
    return is_own_file(place.symtab)


def function_name(frame: gdb.Frame) -> str:
    name = frame.name()
    if not name:
        library = os.path.basename(gdb.solib_name(frame.pc()) or "")
        return f"{frame.pc():#x} {library}".strip()
    return re.sub(r"::h[0-9a-f]{16}$", "", name)


def function_at(address: int) -> gdb.Symbol | None:
    """The function that was called, and not one inlined into it."""
    block, function = gdb.block_for_pc(address), None
    while block is not None:
        function = block.function or function
        block = block.superblock
    return function


def entry_of(function: gdb.Symbol) -> int:
    return int(function.value().address)


def is_own_function(function: gdb.Symbol) -> bool:
    return not function.name.startswith(COMPILER_MADE) and is_own_file(function.symtab)


def functions_in(symtab: gdb.Symtab) -> list[gdb.Symbol]:
    """Those that the file defines, or none if there are too many."""
    found: dict[int, gdb.Symbol] = {}
    for row in symtab.linetable() or ():
        function = function_at(row.pc) if row.line else None
        if function and is_own_function(function):
            found[entry_of(function)] = function
        if len(found) > MOST_FUNCTIONS:
            return []
    return list(found.values())


def main_function() -> gdb.Symbol | None:
    function = gdb.lookup_global_symbol("main")
    if function:
        return function
    for name in re.findall(r"fn (\w+::main)\(", run("info functions -q -n ^[A-Za-z0-9_]*::main$")):
        function = function or gdb.lookup_global_symbol(name) or gdb.lookup_static_symbol(name)
    return function


def entry_point() -> int:
    return int(re.findall(r"AT_ENTRY .* (0x\w+)", run("info auxv"))[0], 16)


def constructors() -> list[gdb.Symbol]:
    """The program's own functions that run before main, once it has been relocated."""
    table = re.search(r"(0x\w+) - (0x\w+) is \.init_array$", run("info files"), re.MULTILINE)
    slots = range(int(table[1], 16), int(table[2], 16), 8) if table else range(0)
    functions = (function_at(read_word(slot)) for slot in slots[:MOST_FUNCTIONS])
    return [each for each in functions if each and is_own_function(each)]


def first_statement(function: gdb.Symbol) -> int:
    """The address past its prologue, where its arguments can be read."""
    entry = entry_of(function)
    probe = gdb.Breakpoint(function=function.name, qualified=True, internal=True)
    addresses = [] if probe.pending else [location.address for location in probe.locations]
    probe.delete()
    return next(
        (each for each in addresses if (found := function_at(each)) and entry_of(found) == entry),
        entry,
    )
