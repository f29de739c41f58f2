"""Parks one named thread in each kind of function and each kind of wait, until stdin closes.

The "ready" line carries the truth as JSON: for each thread its id, its state, the qualified name
of the function that it was parked in, and its stack as the interpreter itself reports it.
"""
import asyncio
import functools
import json
import os
import queue
import select
import socket
import sys
import threading
import time

never = threading.Lock()
never.acquire()
park = never.acquire


def traced(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


class Outer:
    def method(self):
        park()

    @staticmethod
    def static():
        park()

    @classmethod
    def of_class(cls):
        park()

    @property
    def computed(self):
        return park()

    @functools.cached_property
    def cached(self):
        return park()

    @traced
    def decorated(self):
        park()

    @functools.lru_cache(maxsize=None)
    def memoised(self):
        park()

    class Inner:
        def __init__(self):
            park()

        def method(self):
            park()


def factory():
    class Local:
        def method(self):
            (lambda: park())()

    return Local().method


def produce():
    yield park()


async def leaf():
    park()


async def task():
    await leaf()


def größe_関数():
    park()


# Its line table is far larger than a page, and the call is at the end.
exec(compile("def very_long(x=0):\n" + "    x += 1\n\n" * 20000 + "    park()", "<long>", "exec"))


def sleeping():
    time.sleep(1000)


def reading(descriptor=os.pipe()[0]):
    os.read(descriptor, 1)


def selecting(pair=socket.socketpair()):
    select.select([pair[0]], [], [])


def queueing(jobs=queue.SimpleQueue()):
    jobs.get()


class Subclassed(threading.Thread):
    def run(self):
        vars(self)  # turns its inline attributes into a real dict
        park()


PLACES = [
    ("Outer.method", "lock", Outer().method),
    ("Outer.static", "lock", Outer.static),
    ("Outer.of_class", "lock", Outer.of_class),
    ("Outer.computed", "lock", lambda: Outer().computed),
    ("Outer.cached", "lock", lambda: Outer().cached),
    ("Outer.decorated", "lock", Outer().decorated),
    ("Outer.memoised", "lock", Outer().memoised),
    ("Outer.Inner.__init__", "lock", Outer.Inner),
    ("Outer.Inner.method", "lock", lambda: Outer.Inner.method(None)),
    ("factory.<locals>.Local.method.<locals>.<lambda>", "lock", factory()),
    ("produce", "lock", lambda: sum(produce())),
    ("leaf", "lock", lambda: asyncio.run(task())),
    ("größe_関数", "lock", größe_関数),
    ("very_long", "lock", globals()["very_long"]),
    ("sleeping", "sleep", sleeping),
    ("reading", "io", reading),
    ("selecting", "io", selecting),
    ("queueing", "lock", queueing),
    ("Subclassed.run", "lock", None),
]


def stack_of(thread):
    frame, stack = sys._current_frames()[thread.ident], []
    while frame:
        code = frame.f_code
        stack.append({"bare": code.co_name, "file": code.co_filename, "line": frame.f_lineno})
        frame = frame.f_back
    return stack


def is_blocked(thread, function):
    with open(f"/proc/thread-self/../{thread.native_id}/stat") as stat:
        asleep = stat.read().rpartition(")")[2].split()[0] == "S"
    return asleep and stack_of(thread)[0]["bare"] == function.rpartition(".")[2]


def main():
    truth = {}
    for function, state, target in PLACES:
        thread = (threading.Thread if target else Subclassed)(target=target, daemon=True)
        thread.name = f"a long name for the thread ✓ in {function}"
        thread.start()
        stack = None
        # Sleeping hands over the GIL, so a stack that then stays the same is parked.
        while not (is_blocked(thread, function) and stack == stack_of(thread)):
            stack = stack_of(thread)
            time.sleep(0.005)
        truth[thread.name] = {
            "tid": thread.native_id, "state": state, "function": function, "stack": stack,
        }
    print("ready", json.dumps(truth), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
