"""Unparses the functions of a large module over and over, and notes the clocks after each repeat.

About a tenth of its time goes, in small slices, to a yardstick that runs no Python code. On SIGTERM
it prints for each repeat the time, the process's CPU time, which includes an agent's thread, and
the yardstick's CPU time so far.
"""
import _pydecimal
import ast
import json
import signal
import time
from pathlib import Path

SLICES = 40


def main() -> None:
    tree = ast.parse(Path(_pydecimal.__file__).read_text(encoding="utf-8"))
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    data = [{"index": i, "name": str(i), "pair": (i, None)} for i in range(150)]
    stop: list = []
    signal.signal(signal.SIGTERM, lambda *_: stop.append(True))
    ends, yardstick = [], 0.0
    print("ready", flush=True)
    while not stop:
        for first in range(SLICES):
            for function in functions[first::SLICES]:
                ast.unparse(function)
            before = time.thread_time()
            repr(data)
            yardstick += time.thread_time() - before
        ends.append((time.monotonic(), time.process_time(), yardstick))
    print(json.dumps({"ends": ends}))


if __name__ == "__main__":
    main()
