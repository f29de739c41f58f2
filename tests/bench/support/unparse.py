"""Unparses a large module over and over, and notes the clocks after each repeat.

On SIGTERM it prints them. The CPU time is the whole process's, so it includes an agent's thread.
"""
import _pydecimal
import ast
import json
import signal
import time
from pathlib import Path


def main() -> None:
    tree = ast.parse(Path(_pydecimal.__file__).read_text(encoding="utf-8"))
    stop: list = []
    signal.signal(signal.SIGTERM, lambda *_: stop.append(True))
    ends = []
    print("ready", flush=True)
    while not stop:
        ast.unparse(tree)
        ends.append((time.monotonic(), time.process_time()))
    print(json.dumps({"ends": ends}))


if __name__ == "__main__":
    main()
