"""Processes that come and go. Usage: family.py SCENE"""
import ctypes
import os
import sys
import threading
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(10000))


def in_child(work):
    pid = os.fork()
    if not pid:
        work()
        os._exit(0)
    return pid


def churn():
    print("ready", flush=True)
    while True:
        for pid in [in_child(lambda: time.sleep(0.01 * n)) for n in range(1, 5)]:
            os.waitpid(pid, 0)


def orphan_work():
    spin(0.3)


def double_fork():
    """The grandchild loses its parent at once."""
    print("ready", flush=True)
    sys.stdin.readline()
    done, held = os.pipe()
    os.waitpid(in_child(lambda: in_child(orphan_work)), 0)
    os.close(held)
    os.read(done, 1)


def step(number):
    spin(0.01)
    return number


def survive():
    while True:
        step(1)
        time.sleep(0.01)


def main_exits():
    threading.Thread(target=survive, name="survivor").start()
    print("ready", flush=True)
    sys.stdin.readline()
    ctypes.CDLL(None).pthread_exit(None)


globals()[sys.argv[1]]()
