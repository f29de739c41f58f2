"""Spends known shares of its time in the garbage collector, while another thread just computes.

Usage: garbage.py    (starts at a line on stdin)
"""
import gc
import json
import sys
import threading
import time


class Slow:
    def __del__(self):
        time.sleep(0.2)  # lets the bystander run in the middle of a collection


def bystander(done):
    while not done:
        for _ in range(1000):
            pass


def allocate():
    kept = []
    end = time.thread_time() + 0.4
    while time.thread_time() < end:
        kept = [[] for _ in range(100_000)]
    return kept


def finalize():
    cycle = Slow()
    cycle.me = cycle
    del cycle
    gc.collect()


def main():
    spent = 0.0

    def time_it(phase, _):
        nonlocal spent
        spent += time.thread_time() * (1 if phase == "stop" else -1)

    print("ready", flush=True)
    sys.stdin.readline()
    gc.callbacks.append(time_it)
    start = time.thread_time()
    allocate()
    share = spent / (time.thread_time() - start)
    gc.callbacks.clear()
    done = []
    thread = threading.Thread(target=bystander, args=[done], name="bystander")
    thread.start()
    finalize()
    done.append(True)
    thread.join()
    print(json.dumps({"share": share}))


main()
