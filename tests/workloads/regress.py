"""A fixed amount of work, with an idle pool beside it, and ways to make it worse.

Usage: regress.py ROUNDS [tripled | sleep | pool]
"""
import sys
import time
from concurrent.futures import ThreadPoolExecutor

ROUND = 100_000  # loop iterations: a few milliseconds


def hot_sixty(n):
    x = 0
    for _ in range(n):
        x = (x + 7) & 127
    return x


def hot_thirty(n):
    x = 0
    for _ in range(n):
        x = (x + 7) & 127
    return x


def hot_ten(n):
    x = 0
    for _ in range(n):
        x = (x + 7) & 127
    return x


def back_off(seconds):
    time.sleep(seconds)


def main():
    rounds, change = int(sys.argv[1]), sys.argv[2:]
    workers = 16 if change == ["pool"] else 2
    with ThreadPoolExecutor(workers) as pool:
        # Tasks that overlap make the pool start all of its threads.
        list(pool.map(time.sleep, [0.005] * workers))
        for _ in range(rounds):
            start = time.thread_time()
            hot_sixty(ROUND * 6 // 10)
            hot_thirty(ROUND * 3 // 10)
            hot_ten(ROUND * (3 if change == ["tripled"] else 1) // 10)
            if change == ["sleep"]:
                back_off((time.thread_time() - start) / 2)


if __name__ == "__main__":
    main()
