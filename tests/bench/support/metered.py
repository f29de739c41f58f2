"""Repeats one small piece of call-heavy work, and notes when each repeat ended.

On SIGTERM it prints those times, from which follows its speed in any window.
"""
import ast
import json
import signal
import textwrap
import time
from pathlib import Path


def main() -> None:
    tree = ast.parse(Path(textwrap.__file__).read_text(encoding="utf-8"))
    stop: list = []
    signal.signal(signal.SIGTERM, lambda *_: stop.append(True))
    ends = []
    print("ready", flush=True)
    while not stop:
        ast.unparse(tree)
        ends.append(time.monotonic())
    print(json.dumps({"ends": ends}))


if __name__ == "__main__":
    main()
