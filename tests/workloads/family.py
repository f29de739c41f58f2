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
    """The grandchild loses its parent at once, and then does as the argument says."""
    print("ready", flush=True)
    how = sys.stdin.readline().split()
    done, held = os.pipe()
    os.set_inheritable(held, True)

    def grandchild():
        if "exec" in how:
            os.execv(sys.executable, [sys.executable, __file__, "orphan_work"])
        orphan_work()

    def child():
        if "setsid" in how:
            os.setsid()
        in_child(grandchild)

    os.waitpid(in_child(child), 0)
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
