"""One thread whose CPU time is half in zlib, a quarter in a checksum and a quarter in bytecode.

Usage: mixed.py [CPU_SECONDS] [KILOBYTES_PER_CALL]
"""

import binascii
import json
import random
import sys
import time
import zlib
from typing import Callable

DATA = bytes(random.choices(range(16), k=int(sys.argv[2] if len(sys.argv) > 2 else 64) * 1024))


def squeeze() -> None:
    zlib.compress(DATA)


def checksum() -> None:
    for _ in range(20):
        binascii.crc32(DATA)


def count() -> None:
    total = 0
    for number in range(len(DATA) // 8):
        total += number * number


def timed(step: Callable[[], None]) -> float:
    start = time.thread_time()
    step()
    return time.thread_time() - start


def main() -> None:
    goal = {squeeze: 0.5, checksum: 0.25, count: 0.25}
    spent = dict.fromkeys(goal, 0.0)
    print("ready", flush=True)
    start = time.thread_time()
    while time.thread_time() - start < float(sys.argv[1] if len(sys.argv) > 1 else 5):
        # In a fixed order, a short run could beat in time with the kernel's samples.
        step = min(goal, key=lambda each: spent[each] / goal[each] + random.random() / 200)
        # `map` makes C call back into Python.
        spent[step] += sum(map(timed, [step]))
    total = time.thread_time() - start
    share = {step.__name__: seconds / total for step, seconds in spent.items()}
    print(json.dumps({"cpu_s": total, "share": share}))


main()
