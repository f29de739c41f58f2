"""Going back to the start of a call.

That is sound only with the registers and stack arguments that the call began with, so those are
noted as functions are entered. Each note costs the job a trap, so their number is bounded.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Iterable

import gdb

from .evaluation import language
from .job import Job, Refusal, read_memory, register, run
from .places import MOST_FUNCTIONS, entry_of, function_at

NOTES_BETWEEN_STOPS = 200
STACK_ARGUMENT_BYTES = 512
REGISTERS = "rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15".split()
VECTOR_HALVES = [(f"xmm{number}", half) for number in range(8) for half in (0, 1)]


@dataclass
class Entry:
    address: int
    registers: dict[str, int]
    vectors: list[int]
    stack: bytes  # from the return address up


def vector_half(frame: gdb.Frame, name: str, half: int) -> int:
    return int(frame.read_register(name)["v2_int64"][half]) % 2**64


class Watcher(gdb.Breakpoint):
    def __init__(self, calls: Calls, address: int) -> None:
        super().__init__(f"*{address:#x}", internal=True)
        self.calls = calls

    def stop(self) -> bool:
        return not self.calls.job.in_call and not self.calls.note()


class Calls:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.watchers: dict[int, Watcher] = {}
        self.entries: dict[tuple[int, int], Entry] = {}  # by thread and stack pointer
        self.notes_left = NOTES_BETWEEN_STOPS
        # After an exec or a dlclose, gdb would put their traps into whatever code is there then.
        gdb.events.free_objfile.connect(lambda _: self.forget())

    def watch(self, functions: Iterable[gdb.Symbol | None]) -> None:
        self.notes_left = NOTES_BETWEEN_STOPS
        for address in {entry_of(each) for each in functions if each} - self.watchers.keys():
            if len(self.watchers) < 2 * MOST_FUNCTIONS:
                self.watchers[address] = Watcher(self, address)

    def forget(self) -> None:
        """An entry that is not watched any more could be taken for that of a later call."""
        for watcher in self.watchers.values():
            watcher.delete()
        self.watchers.clear()
        self.entries.clear()

    def note(self) -> bool:
        """Returns whether there may be more."""
        frame = gdb.newest_frame()
        registers = {name: register(frame, name) for name in REGISTERS}
        try:
            stack = read_memory(registers["rsp"], STACK_ARGUMENT_BYTES)
        except gdb.error:
            stack = read_memory(registers["rsp"], -registers["rsp"] % 4096)
        vectors = [vector_half(frame, name, half) for name, half in VECTOR_HALVES]
        self.entries[gdb.selected_thread().global_num, registers["rsp"]] = Entry(
            frame.pc(), registers, vectors, stack
        )
        self.notes_left -= 1
        return self.notes_left > 0

    def entry_for(self, frame: gdb.Frame) -> Entry:
        caller = frame.older()
        if (
            frame.type() != gdb.NORMAL_FRAME
            or caller is None
            or caller.type() == gdb.TAILCALL_FRAME
        ):
            raise Refusal("this frame has no call of its own to go back to; build with -O0")
        function = function_at(frame.pc() - (frame.level() > 0))
        entry = self.entries.get((gdb.selected_thread().global_num, register(caller, "rsp") - 8))
        if not function or not entry or entry.address != entry_of(function):
            raise Refusal(
                "the arguments that this call began with are not known; "
                "stop in a later call of the function, or step into one"
            )
        return entry

    def restart(self, frame: gdb.Frame) -> gdb.Symbol:
        """Leaves the thread at the first instruction of the function that it returns."""
        entry, function = self.entry_for(frame), frame.function()
        restore(frame, entry, entry.address, entry.registers["rsp"])
        return function

    def pop(self, frame: gdb.Frame) -> None:
        """Leaves the thread at the instruction that made the call."""
        entry = self.entry_for(frame)
        restore(frame, entry, call_instruction(frame.older(), entry), entry.registers["rsp"] + 8)


def call_instruction(caller: gdb.Frame, entry: Entry) -> int:
    line = gdb.find_pc_line(caller.pc() - 1)
    call = caller.architecture().disassemble(line.pc, caller.pc() - 1)[-1] if line.symtab else None
    if not call or "call" not in call["asm"] or call["addr"] + call["length"] != caller.pc():
        raise Refusal("the caller has no source line to go back to")
    direct = re.search(r"call\w*\s+(0x\w+)", call["asm"])
    if direct and int(direct[1], 16) != entry.address and "@plt" not in call["asm"]:
        raise Refusal("this function was reached by a tail call; build with -O0")
    return call["addr"]


def stack_arguments(frame: gdb.Frame, entry: Entry) -> list[tuple[int, bytes]]:
    """The arguments that the function may have changed in place, with their first contents."""
    block, base, found = frame.block(), entry.registers["rsp"], []
    while block.function is None:
        block = block.superblock
    for symbol in block:
        address = symbol.value(frame).address if symbol.is_argument else None
        offset = int(address) - base if address is not None else -1
        if 0 < offset < STACK_ARGUMENT_BYTES:
            if offset + symbol.type.sizeof > len(entry.stack):
                raise Refusal(f"the argument {symbol.name} is too large to have been kept")
            found.append((base + offset, entry.stack[offset : offset + symbol.type.sizeof]))
    return found


def restore(frame: gdb.Frame, entry: Entry, pc: int, sp: int) -> None:
    arguments = stack_arguments(frame, entry)
    newest = gdb.newest_frame()
    changes = {
        f"{name}.v2_int64[{half}]": value
        for (name, half), value in zip(VECTOR_HALVES, entry.vectors)
        if vector_half(newest, name, half) != value
    }
    # The last keeps the kernel from restarting a system call that the thread was in.
    changes.update(entry.registers, rsp=sp, rip=pc, orig_rax=2**64 - 1)
    with language("c"):
        for name, value in changes.items():
            gdb.newest_frame().select()
            run(f"set var ${name} = {value:#x}")
    for address, content in arguments:
        gdb.selected_inferior().write_memory(address, content)
