"""Does rounds of arithmetic until its input closes, and prints their number and their result.

    job.py [IDLE_THREADS] [--churn]     --churn also starts a brief thread or child now and then
"""
import json
import os
import sys
import threading
import time

ended = threading.Event()


def step(value: int, index: int) -> int:
    return (value * 31 + index) % 1000003  # steps


def work(value: int) -> int:
    for index in range(2000):
        value = step(value, index)
    return value


def await_end() -> None:
    sys.stdin.read()
    ended.set()


def brief() -> None:
    work(0)
    time.sleep(0.05)


def churn() -> None:
    while not ended.wait(1):
        thread = threading.Thread(target=brief)
        thread.start()
        thread.join()
        os.waitpid(os.posix_spawn("/bin/sleep", ["sleep", "0.3"], {}), 0)
        pid = os.fork()
        if pid == 0:
            brief()
            os._exit(0)
        os.waitpid(pid, 0)


def main() -> None:
    threading.stack_size(256 << 10)
    idle = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    for target in [await_end] + [ended.wait] * idle + [churn] * ("--churn" in sys.argv):
        threading.Thread(target=target).start()
    print("ready", flush=True)
    value = rounds = 0
    while not ended.is_set():
        value = work(value)
        rounds += 1
        time.sleep(0.02)
    print(json.dumps({"rounds": rounds, "value": value}))


if __name__ == "__main__":
    main()
