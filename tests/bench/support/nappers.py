"""Threads that each wake twice a second, so that ten times as many do ten times as much.

In threads.py they would queue for the GIL behind the busy one, and wake ever more often as they wait.

Usage: nappers.py THREADS
"""
import sys
import threading
import time

PERIOD = 0.5


def nap(phase: float) -> None:
    while True:
        time.sleep(PERIOD - (time.monotonic() - phase) % PERIOD)


def main() -> None:
    count = int(sys.argv[1])
    for index in range(count):
        threading.Thread(target=nap, args=(PERIOD * index / count,), daemon=True).start()
    print("ready", flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    main()
