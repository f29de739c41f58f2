"""Threads that allocate, start threads, make classes and fork, and check every result.

It runs until its input closes. The last line printed counts the rounds and lists what went wrong.
"""
import hashlib
import json
import os
import sys
import threading
import warnings

failures: list[str] = []
rounds = {"allocate": 0, "spawn": 0, "fork": 0}
stopping = threading.Event()


def pieces(count: int):
    for i in range(count):
        yield {"index": i, "data": bytes(i * 37 % 5000), "pair": (i, str(i))}


def weigh(piece: dict, *, box: object) -> int:
    if piece["index"] % 17 == 0:
        raise KeyError(box)
    return len(piece["data"]) + piece["pair"][0]


def digest() -> str:
    scope: dict = {}
    exec(compile("def double(x):\n    return 2 * x", __file__, "exec"), scope)
    box, result = type("Box", (), {})(), hashlib.sha256()
    for piece in list(pieces(300)):
        try:
            result.update(str(scope["double"](weigh(piece, box=box))).encode())
        except KeyError:
            result.update(piece["data"])
    return result.hexdigest()


EXPECTED = digest()


def allocate() -> bool:
    return digest() == EXPECTED


def spawn() -> bool:
    results = []
    thread = threading.Thread(target=lambda: results.append(digest()))
    thread.start()
    thread.join()
    return results == [EXPECTED]


def fork() -> bool:
    pid = os.fork()
    if pid == 0:
        os._exit(0 if spawn() else 1)
    return os.waitpid(pid, 0)[1] == 0


def repeat(step) -> None:
    while not stopping.is_set():
        try:
            if not step():
                failures.append(f"{step.__name__} gave a wrong result")
        except BaseException as error:
            failures.append(f"{step.__name__} raised {error!r}")
        rounds[step.__name__] += 1


def main() -> None:
    warnings.simplefilter("ignore", DeprecationWarning)  # of a fork among threads
    threads = [threading.Thread(target=repeat, args=(step,)) for step in (allocate, spawn, fork)]
    for thread in threads:
        thread.start()
    print("ready", flush=True)
    sys.stdin.read()
    stopping.set()
    for thread in threads:
        thread.join()
    print(json.dumps({"rounds": rounds, "failures": failures}))


if __name__ == "__main__":
    main()
