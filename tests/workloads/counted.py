"""Makes known numbers of calls: each line of input is how many rounds to run. 𝄞 is two units."""

import sys
import threading


def leaf(number):
    return number + 1


def never():
    return 0


def pairs():
    yield 1
    yield 2


def fails():
    raise ValueError


def rounds(count):
    def unused():
        return 0

    for number in range(count):
        leaf(number)
        leaf(sum(pairs()))
    try:
        fails()
    except ValueError:
        pass


def elsewhere():
    return 0


def in_thread(go):
    go.acquire()
    for _ in range(7):
        elsewhere()


def main():
    print("ready", flush=True)
    for serial, line in enumerate(sys.stdin):
        if not line.strip().isdigit():
            exec(line)
        else:
            rounds(int(line))
        print("done", serial, flush=True)


def with_thread():
    go = threading.Lock()
    go.acquire()
    thread = threading.Thread(target=in_thread, args=[go])
    thread.start()
    go.release()
    thread.join()


def is_hooked():
    if sys.version_info >= (3, 12):
        return any(map(sys.monitoring.get_tool, range(6)))
    # A trace function in C shows only in the reference that counting keeps.
    fresh = type(probe)(probe.__code__.replace(co_name="fresh"), {})
    before = sys.getrefcount(fresh.__code__)
    fresh()
    return sys.getrefcount(fresh.__code__) > before


def probe():
    pass


main()
