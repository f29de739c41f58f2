"""A thread calls into a sub-interpreter, where it competes with another for that one's GIL.

Needs 3.14. It prints "ready" once all are in place, and runs until stdin ends.
"""
import os
import sys
import threading
from concurrent import interpreters

INSIDE = """
import os, threading
def spin():
    os.write(signal, b".")
    while True:
        pass
def guest():
    threading.Thread(target=spin).start()
    spin()
guest()
"""


def host(signal):
    interpreter = interpreters.create()
    interpreter.prepare_main(signal=signal)
    interpreter.exec(INSIDE)


ready, signal = os.pipe()
threading.Thread(target=host, args=[signal], name="host").start()
os.read(ready, 1)
os.read(ready, 1)
print("ready", flush=True)
sys.stdin.read()
os._exit(0)
