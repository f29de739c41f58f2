"""gdb opens a library by its name, where there may be another build by now.

A breakpoint placed by that file's addresses would land in the middle of an instruction.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

import gdb

from .job import Refusal, read_memory, run

COMPARED_BYTES = 1 << 18  # at either end of the code
LISTED = re.compile(r"^(0x\w+) +(0x\w+) +(?:Yes|No)(?: \(\*\))? +(.+)$", re.MULTILINE)
LOADER = re.compile(r"/ld-(linux|musl)[^/]*$")


@dataclass
class Library:
    path: str
    start: int  # of its code
    end: int


def code_of(library: Library, from_file: bool) -> bytes:
    length = min(library.end - library.start, COMPARED_BYTES)
    run(f"set trust-readonly-sections {'on' if from_file else 'off'}")
    try:
        return read_memory(library.start, length) + read_memory(library.end - length, length)
    finally:
        run("set trust-readonly-sections off")


def is_replaced(library: Library) -> bool:
    try:
        return code_of(library, from_file=True) != code_of(library, from_file=False)
    except gdb.error:
        return True


def drop_replaced() -> list[str]:
    """For a job that has not run since gdb attached. Returns the paths that gdb has forgotten."""
    libraries = [
        Library(path.removeprefix("target:"), int(start, 16), int(end, 16))
        for start, end, path in LISTED.findall(run("info sharedlibrary"))
    ]
    replaced = [each.path for each in libraries if is_replaced(each)]
    for path in filter(LOADER.search, replaced):
        raise Refusal(
            f"{path} has been replaced since the job started, and gdb's own breakpoint there "
            "would harm the job; put the old file back, or restart the job"
        )
    if replaced:
        run("set auto-solib-add off")
        run("nosharedlibrary")
        for each in libraries:
            if each.path not in replaced:
                run(f"sharedlibrary {re.sub('[^A-Za-z0-9/_-]', '.', each.path)}$")
    return replaced
