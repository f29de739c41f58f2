"""Times run() of a Python file; ../internal.h describes the arguments and reports.

It imports little, because a Truffle runtime compiles imports too.
"""

from __future__ import annotations

import os
import sys
import time
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Awaitable, Callable
    from typing import NoReturn

    Counter = Callable[[], int]

ANSWER_SIZE = 20
HOT_LOOP_TURNS = 100_000
TURNS_PER_LOOK = 1000
IMPLEMENTATION = sys.implementation.name


class Channel:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.pid = os.getpid()

    def send(self, name: str, text: bytes) -> None:
        if os.getpid() != self.pid:  # a child of the benchmark has returned from run()
            os._exit(0)
        channel = os.open(f"{self.folder}/{name}", os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)
        os.write(channel, text)
        os.close(channel)

    def tell(self, line: str) -> None:
        self.send("reports", line.encode(errors="replace") + b"\n")

    def ask(self, line: str = "read") -> int:
        self.tell(line)
        self.send("bell", b".")
        answers = os.open(f"{self.folder}/answers", os.O_RDONLY)
        digits = os.read(answers, ANSWER_SIZE)
        os.close(answers)
        return int(digits)

    def end(self, line: str) -> NoReturn:
        self.tell(" ".join(line.split()))
        sys.exit(1)


def cpython_jit() -> str:
    if hasattr(sys, "_jit"):
        return "on" if sys._jit.is_enabled() else "off" if sys._jit.is_available() else "none"
    if sys.version_info < (3, 13):
        return "none"
    import sysconfig

    # 3.13 has no interface. Its build's tier is 1 for a JIT that is on by default, and 3 for off.
    flags = sysconfig.get_config_var("PY_CORE_CFLAGS") or ""
    if "-D_Py_JIT" not in flags:
        return "none"
    choice = "" if sys.flags.ignore_environment else os.environ.get("PYTHON_JIT", "")
    return "on" if (choice[0] != "0" if choice else "-D_Py_TIER2=1" in flags) else "off"


def pypy_compiles() -> bool:
    """PyPy does not say whether its JIT is on, so this gives it a hot loop."""
    import pypyjit

    compiled: list[object] = []
    pypyjit.set_compile_hook(compiled.append, False)
    for _ in range(HOT_LOOP_TURNS):
        pass
    pypyjit.set_compile_hook(None)
    return bool(compiled)


def describe_runtime(interpreted: bool) -> tuple[str, str]:
    """Returns the state of the JIT, and the name."""
    name = {"cpython": "CPython", "pypy": "PyPy", "graalpy": "GraalPy"}.get(
        IMPLEMENTATION, IMPLEMENTATION
    )
    if IMPLEMENTATION == "cpython":
        jit = cpython_jit()
    elif IMPLEMENTATION == "pypy":
        import pypyjit

        if interpreted:
            pypyjit.set_param("off")
        jit = "on" if pypy_compiles() else "off"
    elif IMPLEMENTATION == "graalpy":
        is_told = any(word.endswith("engine.Compilation=false") for word in sys.orig_argv)
        jit = "off" if interpreted or is_told else "on"
    else:
        jit = "on"
    version = ".".join(map(str, sys.implementation.version[:3]))
    return jit, f"{name} {version}"


def truffle_counter(folder: str, whole: bool) -> Counter:
    """Sums the log's fields `|Time TOTAL(PARTIAL_EVALUATION+REST)ms`."""
    path = f"{folder}/compilations"
    offset = total_ms = 0

    def read() -> int:
        nonlocal offset, total_ms
        if os.path.exists(path) and os.path.getsize(path) > offset:
            with open(path, "rb") as log:
                log.seek(offset)
                text = log.read().rpartition(b"\n")[0]
            offset += len(text)
            for line in text.splitlines():
                _, found, times = line.partition(b"|Time ")
                if found:
                    total, _, parts = times.partition(b"(")
                    total_ms += int(total if whole else parts.partition(b"+")[0])
        return total_ms * 1_000_000

    return read


def truffle_compiles(folder: str) -> bool:
    """Calls a function until the log shows any compilation."""

    def idle() -> None:
        pass

    counter = truffle_counter(folder, True)
    for turn in range(HOT_LOOP_TURNS):
        if turn % TURNS_PER_LOOK == 0 and counter():
            return True
        idle()
    return False


def choose_counter(channel: Channel, metric: str, jit: str) -> Counter:
    is_truffle = IMPLEMENTATION == "graalpy"
    if metric == "cpu-time":
        # GraalPy's own clock for it counts elapsed time.
        return channel.ask if is_truffle else time.process_time_ns
    if metric not in ("compilation-time", "partial-evaluation-time"):
        return time.perf_counter_ns
    if is_truffle:
        if jit == "off" or not truffle_compiles(channel.folder):
            channel.end("refused the JIT is turned off, or its log goes elsewhere")
        return truffle_counter(channel.folder, metric == "compilation-time")
    if metric == "partial-evaluation-time":
        channel.end("refused only a Truffle runtime has that phase; try --runtime graalpy")
    if IMPLEMENTATION == "pypy":
        import pypyjit

        if jit == "off":  # its counters crash it until it has compiled something
            channel.end("refused the JIT is turned off")
        return lambda: int(1e9 * sum(pypyjit.get_stats_snapshot().counter_times.values()))
    lack = "has no JIT" if jit == "none" else "does not count the time of its JIT"
    channel.end(f"refused this Python {lack}; PyPy and GraalPy do")


def load(path: str) -> types.ModuleType:
    """As an import would, so that pickle finds its functions and a main guard holds."""
    name = os.path.splitext(os.path.basename(path))[0]
    module = types.ModuleType("benchmark" if name in sys.modules else name)
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.argv = [path]
    sys.path.insert(0, os.path.dirname(path))
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec", dont_inherit=True), vars(module))
    return module


def timed(run: Callable[[], object], counter: Counter) -> tuple[int, object]:
    counter()  # brings its code back into the processor's caches
    start = counter()
    result = run()
    return counter() - start, result


async def timed_await(result: Awaitable[object], counter: Counter) -> int:
    start = counter()
    await result
    return counter() - start


class Benchmark:
    def __init__(self, channel: Channel, metric: str, counter: Counter, run: object) -> None:
        if not callable(run):
            channel.end(f"failed run cannot be called: it is of type {type(run).__name__}")
        self.channel, self.metric, self.counter, self.run = channel, metric, counter, run
        self.loop: AbstractEventLoop | None = None

    def start_loop(self) -> AbstractEventLoop:
        import asyncio

        self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)
        return self.loop

    def timed_in_loop(self, result: Awaitable[object]) -> int:
        loop = self.loop or self.start_loop()
        return loop.run_until_complete(timed_await(result, self.counter))

    def iterate(self, count: int) -> None:
        for _ in range(count):
            value, result = timed(self.run, self.counter)
            if hasattr(type(result), "__await__"):
                value += self.timed_in_loop(result)
            elif isinstance(result, (types.GeneratorType, types.AsyncGeneratorType)):
                self.channel.end(
                    "failed run() returns a generator, whose work would not be timed; consume it"
                )
            del result  # or the next iteration's memory would come on top of it
            self.channel.tell(f"value {self.channel.ask() if self.metric == 'max-rss' else value}")


def print_traceback(error: BaseException) -> None:
    import traceback

    entry = error.__traceback__
    while entry and entry.tb_frame.f_globals is globals():
        entry = entry.tb_next
    if entry or isinstance(error, SyntaxError):
        traceback.print_exception(type(error), error, entry)


def main() -> None:
    folder, path, metric, mode, warmup, iterations, profiled = sys.argv[1:]
    channel = Channel(folder)
    announce = channel.ask if profiled == "1" else channel.tell
    os.environ.pop("GRAAL_PYTHON_ARGS", None)  # a child must not write to the same log
    jit, name = describe_runtime(mode == "interpreter")
    channel.tell(f"runtime {os.getpid()} {jit} {name}")
    counter = choose_counter(channel, metric, jit)
    doing = "loading"
    try:
        start = time.perf_counter_ns()
        module = load(path)
        elapsed = time.perf_counter_ns() - start
        if "run" not in vars(module):
            channel.end("failed the file defines no run(); add that function at its top level")
        benchmark = Benchmark(channel, metric, counter, module.run)
        channel.tell(f"loaded {elapsed}")
        doing = "run()"
        benchmark.iterate(int(warmup))
        announce("warm")
        benchmark.iterate(int(iterations))
        announce(f"done {time.monotonic_ns()}")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        print_traceback(error)
        channel.end(f"failed {doing} raised {type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
