"""Short calls of every kind that breaks a chain of frames: through C, generators, coroutines,
properties, exceptions and more. Each `drive_*` function spends its time on one kind.

The last line printed holds every caller and callee pair that really occurs, by bare name.

Usage: edges.py [SECONDS]
"""
import contextlib
import json
import sys
import time


def work(x):
    return (x * 3 + 1) % 7


class Thing:
    def __init__(self, value):
        self.value = work(value)

    @property
    def doubled(self):
        return self.value * 2

    def __getitem__(self, index):
        return self.value + index

    def __eq__(self, other):
        return self.value == other.value

    @property
    def missing(self):
        return fail(AttributeError)


def fail(kind):
    raise kind


def key(x):
    return -work(x)


def numbers(count):
    for i in range(count):
        yield work(i)


def relay(count):
    yield from numbers(count)


def flexible(*args, scale=1):
    return len(args) * scale


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


class Pause:
    def __await__(self):
        yield


async def inner(i):
    await Pause()
    return work(i)


async def outer(count):
    for i in range(count):
        await inner(i)


@contextlib.contextmanager
def guard():
    yield work(1)


def drive_callbacks():
    sorted(range(600), key=key)


def drive_for_loop():
    for value in numbers(600):
        key(value)


def drive_generator_from_c():
    sum(relay(600))


def drive_special_methods():
    for i in range(200):
        thing = Thing(i)
        _ = thing.doubled + thing[1] + (thing == thing)


def drive_exceptions():
    thing = Thing(1)
    for _ in range(200):
        hasattr(thing, "missing")
    sum(range(5000))


def drive_arguments():
    for i in range(300):
        flexible(*(i, i), scale=2)
        flexible(i, scale=3)


def drive_recursion():
    fib(15)


def drive_coroutines():
    for _ in outer(200).__await__():
        pass


def drive_context_managers():
    for _ in range(100):
        with guard():
            pass


DRIVERS = [value for name, value in list(globals().items()) if name.startswith("drive_")]


def true_edges():
    edges = set()

    def note(frame, event, _):
        if event == "call":
            edges.add((frame.f_back.f_code.co_name, frame.f_code.co_name))

    sys.setprofile(note)
    one_round()
    sys.setprofile(None)
    # A generator's frame is also on the stack while it is being made, which no hook is told.
    made = [("__init__", "guard"), ("outer", "inner"), ("inner", "__await__")]
    return sorted(edges.union(made))


def one_round():
    for driver in DRIVERS:
        driver()


def main():
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 5.0
    print("ready", flush=True)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        one_round()
    print(json.dumps({"edges": true_edges()}))


if __name__ == "__main__":
    main()
