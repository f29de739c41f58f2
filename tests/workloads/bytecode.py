"""Holds many functions on its stacks, and prints what dis makes of each.

Usage: bytecode.py [MODULE...]

It prints "ready" and a list in JSON, once its own functions have been specialised. After a line of
input it prints "traced" and a list of the modules' functions, which a trace function has stopped at
their start. It ends with its input.
"""
import contextlib
import dis
import functools
import importlib.util
import inspect
import json
import linecache
import os
import sys
import threading
import types

ADAPTIVE = {"adaptive": True} if sys.version_info >= (3, 11) else {}
NAMES = getattr(dis, "_all_opname", dis.opname)


def arithmetic(then, scale=2.5):
    total = 0
    for i in range(200):
        total += i * 3 - (i >> 1)
        if total > 1000 and i not in (1, 2) or i is None:
            total = int(total / scale)
    return then()


def constants(then):
    values = [None, True, ..., -7, 10**30, 1.5e300, 2j, -1.5 - 2j, b"\xff'", "é\n😀", (1, ("a",))]
    return values[1:3], "😀" in {"x"}, f"{values!r:>{9}}", then()


def guarded(then):
    try:
        with contextlib.nullcontext() as nothing:
            int("x")
    except (KeyError, ValueError) as error:
        return then()
    finally:
        nothing = None


def closures(then):
    seen = []

    def inner(first=1, *, second: int = 2):
        return [seen for _ in range(first)], then()

    return inner()


def generates(then):
    def numbers():
        yield from range(3)
        yield then()

    return sum(1 for _ in numbers())


def awaits(then):
    async def items():
        yield 1

    async def consume():
        async for _ in items():
            then()

    with contextlib.suppress(StopIteration):
        consume().send(None)


class Base:
    def method(self, then):
        return then()


class Derived(Base):
    def method(self, then):
        self.count = getattr(self, "count", 0) + 1
        return super().method(then)


# Two functions with one name and one line.
twins = (lambda then: then() or abs, lambda then: then() or len)

# Its jumps and constants need EXTENDED_ARG, and one constant is not the compiler's.
exec("def wide(then):\n x = 'stand-in'\n if then:\n" + "".join(f"  x = {n}.5\n" for n in range(300)) + " then()")
wide.__code__ = wide.__code__.replace(
    co_consts=tuple(["secret"] if c == "stand-in" else c for c in wide.__code__.co_consts)
)

OWN = [arithmetic, constants, guarded, closures, generates, awaits, Derived().method, *twins, wide]


def is_short(value, depth=0):
    if isinstance(value, (tuple, frozenset)):
        return len(value) <= 10 and depth < 3 and all(is_short(v, depth + 1) for v in value)
    return not isinstance(value, list)


def note_of(code, instruction, base):
    """None for a constant that Wick cuts short."""
    if base.opcode in dis.hasjrel + dis.hasjabs:
        return f"{'from' if base.argrepr.startswith('from') else 'to'} {base.argval}"
    if base.opcode not in dis.hasconst:
        return instruction.argrepr
    value = code.co_consts[base.arg]
    if isinstance(value, types.CodeType):
        return f"<code object {getattr(value, 'co_qualname', value.co_name)}, line {value.co_firstlineno}>"
    return repr(value) if is_short(value) and len(repr(value)) <= 120 else None


def excerpt(code, span):
    if not span or span.col_offset is None or not span.lineno:
        return ""
    lines = [line.encode() for line in linecache.getlines(code.co_filename)[span.lineno - 1 : span.end_lineno]]
    if lines:
        lines[-1] = lines[-1][: span.end_col_offset]
    return b"".join(lines)[span.col_offset :].decode()


def lines_of(code):
    if hasattr(code, "co_lines"):
        return {at: line for start, end, line in code.co_lines() for at in range(start, end, 2)}
    starts, lines = dict(dis.findlinestarts(code)), {}
    for at in range(0, len(code.co_code), 2):
        lines[at] = starts.get(at, lines.get(at - 2))
    return lines


def describe(frame, adaptive):
    code = frame.f_code
    raw, lines = getattr(code, "_co_code_adaptive", code.co_code), lines_of(code)
    handlers = getattr(dis.Bytecode(code), "exception_entries", [])
    rows = [
        {
            "address": each.offset,
            "inMemory": NAMES[raw[each.offset]],
            "name": each.opname,
            "argument": base.arg,
            "note": note_of(code, each, base),
            "line": lines.get(each.offset) or None,
            "excerpt": excerpt(code, getattr(base, "positions", None)),
            "handler": next((h.target for h in handlers if h.start <= each.offset < h.end), None),
        }
        for each, base in zip(dis.get_instructions(code, **adaptive), dis.get_instructions(code))
    ]
    return {"name": code.co_name, "file": code.co_filename, "line": code.co_firstlineno, "at": frame.f_lasti, "rows": rows}


def report():
    frames = [info.frame for info in inspect.stack(0)[1:-1]]
    print("ready", json.dumps([describe(frame, ADAPTIVE) for frame in frames]), flush=True)
    sys.stdin.readline()


def nested_in(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from nested_in(constant)


def begin(code):
    """Calls any code, with an empty tuple for each argument."""
    cells = tuple(types.CellType() for _ in code.co_freevars)
    keywords = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]
    made = types.FunctionType(code, {}, closure=cells)(*[()] * code.co_argcount, **dict.fromkeys(keywords))
    (made.asend(None) if inspect.isasyncgen(made) else made).send(None)


def hold(codes, frames, held):
    """Starts each code from within the trace function's call for the one before."""

    def trace(frame, event, argument):
        if not codes or frame.f_code is not codes[-1]:
            return None
        frame.f_trace_opcodes = len(codes) % 2 == 0
        frames.append(frame)
        if codes.pop() and codes:
            sys.call_tracing(start_next, ())
        held.release()
        threading.Event().wait()

    def start_next():
        sys.settrace(trace)
        begin(codes[-1])

    start_next()


def trace_modules(names):
    specs = [importlib.util.find_spec(name) for name in names]
    modules = [compile(open(spec.origin, "rb").read(), spec.origin, "exec") for spec in specs]
    codes = [code for module in modules for code in nested_in(module)]
    frames, held = [], threading.Semaphore(0)
    for start in range(0, len(codes), 40):
        threading.Thread(target=hold, args=(codes[start : start + 40], frames, held), daemon=True).start()
        held.acquire()
    print("traced", json.dumps([describe(frame, {}) for frame in frames]), flush=True)


def fail(raised):
    sys.excepthook(raised.exc_type, raised.exc_value, raised.exc_traceback)
    os._exit(1)


threading.excepthook = fail
for function in OWN:
    for _ in range(100):
        function(int)
functools.reduce(lambda then, each: functools.partial(each, then), OWN, report)()
trace_modules(sys.argv[1:])
sys.stdin.read()
