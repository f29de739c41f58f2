"""Builds one of everything that Wick reads. At a line of input, hands it all to scribble.c.

    corrupt.py LIBRARY SEED
"""
import asyncio
import ctypes
import sys
import threading

roots: list[int] = []
parked = threading.Semaphore(0)
never = threading.Event()


class Box:
    def __init__(self) -> None:
        self.items = [1, 2.5, "é中", b"x", (None, 10**30), {"key": {1, 2}}]


def note_frames() -> None:
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    roots.extend([ctypes.pythonapi.PyThreadState_Get()] * 20)
    frame = sys._getframe(1)
    while frame:
        code = frame.f_code
        table = getattr(code, "co_linetable", None) or code.co_lnotab
        parts = [frame, code, code.co_name, code.co_filename, table, *frame.f_locals.values()]
        roots.extend(map(id, parts[:12]))
        frame = frame.f_back


def park(box: Box, *values: object) -> None:
    def pieces():
        note_frames()
        parked.release()
        yield never.wait(), box

    sorted([1], key=lambda _: list(pieces()))


async def wait_in_task(depth: int, box: Box) -> None:
    roots.append(id(asyncio.current_task()))
    note_frames()
    await (wait_in_task(depth - 1, box) if depth else asyncio.Event().wait())


async def run_tasks() -> None:
    tasks = [asyncio.create_task(wait_in_task(depth, Box())) for depth in range(3)]
    await asyncio.sleep(0)
    parked.release()
    await asyncio.gather(*tasks)


def damage(box: Box, text: str, numbers: dict) -> None:
    note_frames()
    roots.extend(map(id, [Box, vars(box), *box.items, sys.modules, *threading.enumerate()]))
    scribble = ctypes.PyDLL(sys.argv[1]).scribble
    scribble.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint64]
    input("ready\n")
    scribble((ctypes.c_uint64 * len(roots))(*roots), len(roots), int(sys.argv[2]))


def main() -> None:
    # A thread that is left waiting for the GIL must not wake among the damage.
    sys.setswitchinterval(1000)
    for target in [lambda: park(Box(), *Box().items), lambda: asyncio.run(run_tasks())]:
        threading.Thread(target=target).start()
        parked.acquire()
    damage(Box(), "text" * 100, {1: [2], 3: (4,)})


if __name__ == "__main__":
    main()
