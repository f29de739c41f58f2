"""Prices one order again and again until its input closes, and says which totals it saw.

A line of input is a statement for the main thread. Tests find lines by their comments.
"""

import enum
import json
import select
import sys
import threading
import time
from decimal import Decimal


class Size(enum.Enum):
    SMALL = 1


class Customer:
    __slots__ = ("name", "city")

    def __init__(self, name, city):
        self.name, self.city = name, city


class Order:
    def __init__(self):
        self.customer = Customer("Ada", "Turin")
        self.items = [{"price": 3, "count": 4}, {"price": 10, "count": 3}]
        self.size = Size.SMALL

    def __repr__(self):
        raise SystemExit("nothing may ask for this")


def tax(amount):
    rate = 2  # in tax
    return amount // rate


def price(order, turn):
    subtotal = sum(item["price"] * item["count"] for item in order.items)
    # a comment
    extra = tax(subtotal)  # calls tax
    total = subtotal + extra  # adds
    return total  # returns


def wait_for_end(ended):
    token = "waiting"
    ended.wait()


def fail(reason):
    detail = reason.upper()
    raise ValueError(detail)  # raises


def survive():
    try:
        fail("caught")
    except ValueError:
        pass


async def pace(name):
    import asyncio

    await asyncio.sleep(0.01)  # awaits
    return name  # has awaited


def run_tasks():
    import asyncio

    async def both():
        await asyncio.gather(pace("first"), pace("second"))

    asyncio.run(both())


def spin():
    while spinning: pass  # fmt: skip


def main():
    ended = threading.Event()
    threading.Thread(target=wait_for_end, args=[ended], name="waiter", daemon=True).start()
    order, totals, turn = Order(), set(), 0
    print("ready", flush=True)
    while True:
        turn += 1  # in a running loop
        totals.add(price(order, turn))  # calls price
        if select.select([sys.stdin], [], [], 0.005)[0]:
            command = sys.stdin.buffer.raw.readline()
            if not command:
                break
            exec(command, globals())
    ended.set()
    print(json.dumps({"totals": sorted(totals), "traced": sys.gettrace() is not None}))


spinning = True
SAMPLES = [None, True, 2**70, 0.1, float("inf"), "a\0\"é\ud800", b"x", Decimal("1.5"), (1,), tax]
if __name__ == "__main__":
    main()
