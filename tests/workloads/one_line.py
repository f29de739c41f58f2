"""Spends its CPU time 75/25 in two calls on one line, and then waits in code that it frees.

It prints "ready", and goes on from each stage after a line of input.
"""
import gc
import select
import sys

MANY, FEW = [1] * 300_000, [1] * 100_000


def both():
    return sum(MANY) + sum(FEW)


print("ready", flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    both()
sys.stdin.readline()

names = {"sys": sys}
exec("def passing():\n sys.stdin.readline()\n return 'a', 'b', 'c'", names)
names.pop("passing")()
gc.collect()
secrets = [(f"secret {n}",) * (1 + n % 5) for n in range(1000)]
print("freed", flush=True)
sys.stdin.readline()
