"""A pool thread that computes, a thread that waits on a lock, and a main thread that
runs each file named on stdin. It ends with stdin.

Usage: pool.py
"""
import runpy
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

finished = threading.Event()


def crunch():
    x = 0
    for _ in range(200_000):
        x = (x + 7) & 127
    return x


def work():
    while not finished.is_set():
        crunch()
        time.sleep(0.01)


def wait_for_end():
    finished.wait()


def main():
    threading.Thread(target=wait_for_end, name="waiter").start()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work)
        print("ready", flush=True)
        for line in sys.stdin:
            runpy.run_path(line.rstrip("\n"))
        finished.set()


if __name__ == "__main__":
    main()
