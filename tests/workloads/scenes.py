"""Situations that samplers get wrong. A scene starts when a line arrives on stdin, and prints what
really happened as JSON.

Usage: scenes.py SCENE
"""
import asyncio
import gc
import hashlib
import json
import os
import sys
import threading
import time


def burn(seconds):
    """Uses this much CPU time, however busy the machine is."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(200):
            pass


def run_all(*targets):
    used = {}

    def measured(target):
        target()
        used[target.__name__] = time.thread_time()

    threads = [threading.Thread(target=measured, args=(t,), name=t.__name__) for t in targets]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return used


def gil():
    """Two threads fight for the GIL while a third works without it."""
    block = bytes(32 << 20)

    def first():
        burn(0.4)

    def second():
        burn(0.4)

    def hashing():
        while time.thread_time() < 0.4:
            hashlib.sha256(block)

    return run_all(first, second, hashing)


def bursts():
    """Works for less than a tick at a time, and sleeps in between."""

    def rest():
        time.sleep(0.0005)

    def bursty():
        for _ in range(800):
            burn(0.0005)
            rest()

    return run_all(bursty)


def ping_pong():
    """Switches so often that context-switch records overflow."""
    there, back = os.pipe(), os.pipe()
    rounds = 60000

    def ping():
        for _ in range(rounds):
            os.write(there[1], b"x")
            os.read(back[0], 1)

    def pong():
        for _ in range(rounds):
            os.read(there[0], 1)
            os.write(back[1], b"x")

    return run_all(ping, pong)


def comings_and_goings():
    """Threads one after the other, the last of which takes a new name."""
    used = {}
    for number in range(5):

        def visitor():
            burn(0.1)

        visitor.__name__ = f"visitor-{number}"
        used.update(run_all(visitor))

    def renamed():
        burn(0.05)
        threading.current_thread().name = "new name"
        for _ in range(200):
            time.sleep(0.01)

    run_all(renamed)
    return used


def mayflies():
    """Thousands of threads, most of which no tick will see."""
    before = time.process_time()
    while time.process_time() - before < 1:
        thread = threading.Thread(target=burn, args=(0.00005,))
        thread.start()
        thread.join()
    time.sleep(0.6)
    return {"process": time.process_time() - before}


def reused_code():
    """Each function is freed before the next is made, which then takes its addresses."""
    addresses = []
    for number in range(10, 40):
        scope = {"burn": burn}
        exec(compile(f"def made_{number}():\n    burn(0.02)", f"<{number}>", "exec"), scope)
        addresses.append(id(scope[f"made_{number}"].__code__))
        scope[f"made_{number}"]()
        scope.clear()
        gc.collect()
    return {"reuses": len(addresses) - len(set(addresses))}


def leftovers():
    """Frames that have ended stay in memory above a caller that goes on working."""

    class Tricky:
        value = 1

        def __iter__(self):
            yield

        @property
        def missing(self):
            raise AttributeError

    def unstarted():
        yield

    def after_generator(thing):
        kept = unstarted()
        for _ in range(3_000_000):
            thing.value + len("")
        return kept

    def after_generator_from_c(thing):
        return iter(thing), sum(range(10_000_000))

    def after_exception(thing):
        return hasattr(thing, "missing"), sum(range(10_000_000))

    for step in after_generator, after_generator_from_c, after_exception:
        step(Tricky())
    return {}


def unusual_callers():
    """Long work in places that the interpreter reaches by no ordinary call."""

    class Finalised:
        def __del__(self):
            burn(0.15)

    def holder():
        _ = Finalised()

    def catcher():
        try:
            yield
        except KeyError:
            burn(0.15)
            yield

    def relay():
        yield from catcher()

    def tracer(frame, event, argument):
        return tracer

    def callee():
        burn(0.15)

    holder()
    generator = relay()
    next(generator)
    generator.throw(KeyError())
    sys.settrace(tracer)
    callee()
    sys.settrace(None)
    return {}


def coroutines():
    """Each step yields again sooner than a sampler can follow a pointer to it."""
    used = {"step": 0.0}

    async def step():
        start = time.thread_time()
        for _ in range(2000):
            pass
        used["step"] += time.thread_time() - start
        await asyncio.sleep(0)

    async def handler():
        while used["step"] < 0.6:
            await step()

    async def main():
        await asyncio.gather(*(handler() for _ in range(200)))

    asyncio.run(main())
    return used


def children():
    """Each thread forks as soon as it starts."""

    def parent():
        if os.fork() == 0:
            time.sleep(0.6)
            os._exit(0)
        os.wait()

    run_all(*[parent] * 8)
    return {}


if __name__ == "__main__":
    print("ready", flush=True)
    sys.stdin.readline()
    print(json.dumps(globals()[sys.argv[1]]()))
