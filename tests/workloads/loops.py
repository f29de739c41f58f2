"""asyncio and gevent jobs whose tasks are known.

Usage: loops.py SCENE    (prints "ready" once in place; a line on stdin starts the work)
"""
import asyncio
import json
import os
import socket
import sys
import threading
import time
import types


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(200):
            pass


def ready():
    print("ready", flush=True)


def finish(**truth):
    print(json.dumps(truth), flush=True)
    os._exit(0)


async def started():
    await asyncio.sleep(0.01)
    ready()
    await asyncio.to_thread(sys.stdin.readline)


async def nap():
    await asyncio.sleep(3600)


async def listen():
    near, far = socket.socketpair()
    reader, writer = await asyncio.open_connection(sock=near)
    await reader.read(1)


async def produce():
    yield await asyncio.Queue().get()


async def consume():
    async for _ in produce():
        pass


@types.coroutine
def relay():
    yield from nap()


async def old_style():
    await relay()


async def block(entered):
    entered.set()
    threading.Event().wait()


async def elsewhere(entered):
    napping = asyncio.create_task(nap(), name="other-loop")
    await asyncio.create_task(block(entered), name="blocker")
    await napping


class Subclass(asyncio.Task):
    pass


async def variety():
    entered = threading.Event()
    threading.Thread(target=asyncio.run, args=[elsewhere(entered)], daemon=True).start()
    entered.wait()
    tasks = [
        asyncio.create_task(nap(), name="before"),
        asyncio.create_task(listen(), name="réseau"),
        asyncio.create_task(consume(), name="consumer"),
        Subclass(old_style(), name="subclass"),
        asyncio.tasks._PyTask(nap(), name="pure"),
    ]
    await started()
    tasks[0].set_name("after")
    for _ in range(300):
        burn(0.001)
        await asyncio.sleep(0.001)
    finish()


async def request():
    burn(0.0005)
    await asyncio.sleep(0.002)


async def crowd():
    parked = [asyncio.create_task(nap()) for _ in range(10_000)]
    await started()
    for _ in range(200):
        await asyncio.gather(*[request() for _ in range(10)])
    finish(parked=len(parked), cpu_s=2000 * 0.0005)


def on_uvloop():
    import uvloop

    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    asyncio.run(variety())


def on_gevent():
    import gevent
    import gevent.socket

    def doze():
        gevent.sleep(3600)

    def sleeper():
        list(map(lambda _: doze(), [0]))  # through C

    def reader():
        near, far = gevent.socket.socketpair()
        near.recv(1)

    def worker():
        gevent.socket.wait_read(0)
        for _ in range(100):
            burn(0.005)
            gevent.sleep(0.001)
        finish(cpu_s=0.5)

    greenlets = [gevent.spawn(each) for each in (sleeper, reader, worker)]
    greenlets[0].name = "dozer"
    gevent.spawn_later(0.01, ready)
    gevent.joinall(greenlets)


SCENES = {
    "variety": lambda: asyncio.run(variety()),
    "crowd": lambda: asyncio.run(crowd()),
    "uvloop": on_uvloop,
    "gevent": on_gevent,
}
SCENES[sys.argv[1]]()
