"""Processes that do not hold still. Each scene prints "ready", and begins at a line of input."""
import ctypes
import os
import signal
import subprocess
import sys
import threading
import time


def begin() -> None:
    print("ready", flush=True)
    sys.stdin.readline()


def spin(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def storm(count: int) -> None:
    """Forks sixteen at a time. Each child lives to be seen, and some exec or are killed."""
    begin()
    for index in range(count):
        if index >= 16:
            os.wait()
        if os.fork() == 0:
            time.sleep(0.1)
            if index % 3 == 0:
                os.execv("/bin/true", ["true"])
            if index % 3 == 1:
                os.kill(os.getpid(), signal.SIGKILL)
            os._exit(0)
    for _ in range(16):
        os.wait()


def execs(count: int) -> None:
    begin()
    relay(count)


def relay(left: int) -> None:
    """Becomes a shell and then Python again, on odd turns from a second thread."""
    if left == 0:
        return arrive()
    spin(0.01 * (left % 5))
    command = ["sh", "-c", 'exec "$@"', "sh", sys.executable, __file__, "relay", str(left - 1)]
    if left % 2:
        threading.Thread(target=os.execv, args=("/bin/sh", command)).start()
        signal.pause()
    os.execv("/bin/sh", command)


def arrive() -> None:
    sys.stdin.read()


def start_as(pid: int, scene: str) -> None:
    clone3, exit_signal, set_tid, set_tid_size = 435, 4, 8, 9
    wanted, arguments = ctypes.c_int(pid), (ctypes.c_uint64 * 11)()
    arguments[exit_signal] = signal.SIGCHLD
    arguments[set_tid], arguments[set_tid_size] = ctypes.addressof(wanted), 1
    result = ctypes.PyDLL(None).syscall(clone3, arguments, ctypes.sizeof(arguments))
    if result == 0:
        os.execv(sys.executable, [sys.executable, __file__, scene])
    assert result == pid


def original() -> None:
    signal.pause()


def successor() -> None:
    while True:
        spin(0.001)
        time.sleep(0.001)


def reuse(*wick: str) -> None:
    """Gives a target's pid to another while Wick is not looking. It needs a pid namespace."""
    pids = [500, 600]
    for pid in pids:
        start_as(pid, "original")
    recorder = subprocess.Popen([*wick, *(f"-p{pid}" for pid in pids)])
    begin()
    recorder.send_signal(signal.SIGSTOP)
    os.waitpid(recorder.pid, os.WUNTRACED)
    os.kill(pids[0], signal.SIGKILL)
    os.waitpid(pids[0], 0)
    start_as(pids[0], "successor")
    time.sleep(0.5)
    recorder.send_signal(signal.SIGCONT)
    time.sleep(1)
    recorder.terminate()
    sys.exit(recorder.wait())


if __name__ == "__main__":
    globals()[sys.argv[1]](*(int(word) if word.isdigit() else word for word in sys.argv[2:]))
