"""Jobs that hang. Usage: stuck.py ranks|values|gil|tasks|blocked_loop|spin"""
import ctypes
import json
import multiprocessing
import os
import sys
import threading
import time

RANKS = 8
ODD_RANK = 5


def load_batch(rank, step):
    os.read(os.pipe()[0], 1)


def all_reduce(barrier):
    barrier.wait()


def train(rank, barrier):
    step = 41
    if rank == ODD_RANK:
        load_batch(rank, step)
    all_reduce(barrier)


def ranks():
    context = multiprocessing.get_context(sys.argv[2])
    barrier = context.Barrier(RANKS)
    workers = [context.Process(target=train, args=(rank, barrier)) for rank in range(RANKS)]
    for worker in workers:
        worker.start()
    print("ready", json.dumps([worker.pid for worker in workers]), flush=True)
    sys.stdin.read()
    for worker in workers:
        worker.kill()


class Outer:
    class Hostile:
        def __repr__(self):
            os._exit(1)


def hold(captured, plain, *rest, option=2.5, **more):
    none, yes, no, zero, negative = None, True, False, 0, -7
    big, negative_big, round_big = 3**200, -(2**64), 10**27
    floats = [0.1, -0.0, 1e16, 123456789.125, 1e-5, 1e-4, 5e-324, 1 / 3, float("-inf"), 100.0]
    texts = ["", "it's", "'\"\\", "caf\xe9", "\u65e5\u672c", "\U0001f600", "\0\udc80"]
    control = "\x1b[2J\n\t\x7f\x9b\u202e\u2028\xa0"
    data = b"a\0\xff'"
    nested = {"a": [1, (2,), ()], 3: {4}, (5, 6): frozenset([7]), None: {}, "e": set()}
    thinned = {1, 2, 3}
    thinned.remove(2)
    truth = {name: repr(value) for name, value in locals().items() if name != "truth"}

    huge, long_text, long_list = 1 << 5000, "x" * 100000, list(range(1000000))
    long_dict = dict.fromkeys(range(300000))
    cycle = []
    cycle.append(cycle)
    hostile, kind, lock = Outer.Hostile(), Outer.Hostile, threading.Lock()
    gone = 1
    del gone

    def inner():
        print("ready", json.dumps(truth), flush=True)
        time.sleep(600)
        return captured

    inner()


def values():
    hold([1], "two", 3, 4, five=5)


def keep_gil(secret):
    os.write(1, b"ready\n")
    ctypes.PyDLL(None).sleep(600)


def want_gil():
    while True:
        time.sleep(0.001)


def gil():
    for number in range(3):
        threading.Thread(target=want_gil, name=f"waiter-{number}", daemon=True).start()
    threading.Thread(target=keep_gil, args=("hunter" + "2",), name="culprit").start()


def tasks():
    import asyncio

    async def fetch(url, event):
        await event.wait()

    async def serve():
        event = asyncio.Event()
        held = [asyncio.create_task(fetch(f"/{n}", event), name=f"fetch-{n}") for n in range(20)]
        await asyncio.sleep(0)
        print("ready", flush=True)
        await asyncio.sleep(600)

    asyncio.run(serve())


def blocked_loop():
    import asyncio

    async def block():
        held = asyncio.create_task(asyncio.sleep(0), name="starved")
        print("ready", flush=True)
        time.sleep(600)

    asyncio.run(block())


def spin(limit=10**9):
    print("ready", flush=True)
    for count in range(limit):
        text = str(count)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
