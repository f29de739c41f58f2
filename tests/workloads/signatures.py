"""Calls every kind of function with every kind of value, a known number of times, and ends.

The functions carry no annotations, since what they are given is the point. The last line printed
says whether anything of the job's own ran, or stayed alive, that should not have.

Usage: signatures.py [exit | _exit | kill]
"""
import asyncio
import atexit
import functools
import gc
import json
import os
import signal
import sys
import threading
import weakref
from unittest import mock

CALLS = 1000
meddling = []


def first_line(value):
    return value


first_line(1)


def every_kind(a, /, b, *rest, key, other=None, **options):
    return a


def captured(outer, plain):
    def inner(step):
        return outer + step

    return inner


def fails(value):
    raise ValueError(value)


def numbers(n):
    yield 1
    yield "two"
    return 3.0


def abandoned():
    yield 1
    yield 2


async def waits(delay):
    await asyncio.sleep(delay)
    await asyncio.sleep(0)
    return "done"


async def ticks(n):
    for i in range(n):
        await asyncio.sleep(0)
        yield i


async def consume():
    await waits(0.001)
    return [i async for i in ticks(3)]


def decorated(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


class Shop:
    class Item:
        def price(self, tax):
            return tax

    @classmethod
    def open(cls):
        return cls()

    @property
    def size(self):
        return 1

    @decorated
    def sell(self, item):
        return True


class Meddler(type):
    def __getattribute__(cls, name):
        meddling.append(name)
        return super().__getattribute__(name)

    def __hash__(cls):
        meddling.append("hash")
        return 0


class Proxy(list, metaclass=Meddler):
    def __getattribute__(self, name):
        meddling.append(name)
        return int

    def __iter__(self):
        meddling.append("iter")
        return iter(())


class Fake(mock.MagicMock):
    pass


def holds(value):
    pass


def short_lived(value):
    pass


def in_thread(value):
    pass


def at_exit(value):
    pass


def größe(maß):
    return maß


def containers():
    queue = dict.fromkeys(range(1000), 1.0)
    for key in range(990):
        del queue[key]
    cycle = []
    cycle.append(cycle)
    return [
        [], {}, (), set(), [1, "a", None], {"a": 1.0}, (1, "a"), tuple(range(100)), {1, 2},
        frozenset("a"), [[1]], [[[1]]], list(range(100_000)) + ["last"], queue, cycle,
        {("a", 1): [b""]}, set(range(100_000)),
    ]  # fmt: skip


def classes_come_and_go():
    """Returns how many of them stayed alive, and whether an address was used again."""
    references, addresses = [], set()
    for i in range(50):
        made = type(f"Made{i}", (), {})
        short_lived(made())
        references.append(weakref.ref(made))
        addresses.add(id(made))
        del made
        gc.collect()
    return sum(reference() is not None for reference in references), len(addresses) < 50


def main():
    for i in range(CALLS):
        every_kind(i, "b", 1.0, b"", key=True, colour="red")
        captured(1, "plain")(2.0)
        try:
            fails(i)
        except ValueError:
            pass
        list(numbers(2))
        next(abandoned())
    asyncio.run(consume())
    shop = Shop.open()
    shop.sell(Shop.Item())
    Shop.Item().price(shop.size)
    (lambda x: None)(1)
    größe(1j)

    proxy, unstarted = Proxy(), (i for i in [1])
    odd = type("a, b]", (), {"__module__": "odd name"})()
    for value in [*containers(), proxy, unstarted, Fake(), mock.Mock(spec=Shop), Shop, odd, len]:
        holds(value)
    threads = [threading.Thread(target=in_thread, args=(i,)) for i in range(20)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    alive, reused = classes_come_and_go()
    atexit.register(at_exit, "bye")
    report = {"meddling": meddling, "alive": alive, "reused": reused, "left": list(unstarted)}
    print(json.dumps(report), flush=True)
    if sys.argv[1:] == ["_exit"]:
        os._exit(0)
    if sys.argv[1:] == ["kill"]:
        os.kill(os.getpid(), signal.SIGKILL)


main()
