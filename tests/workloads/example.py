"""A small order-processing service, with the faults that real ones have.

Orders arrive on a socket. A pool of workers parses, prices and renders them,
competing for the GIL, and then queues for a ledger whose lock is held during a
slow write. One thread compresses the archive with the GIL released, and one
mostly sleeps.

Usage: example.py [SECONDS]
"""
import difflib
import hashlib
import json
import queue
import random
import socket
import statistics
import sys
import textwrap
import threading
import time
import zlib
from collections import deque
from decimal import Decimal
from fractions import Fraction

PRODUCTS = [f"{material} {thing}"
            for material in ("brass", "copper", "glass", "oak", "pewter")
            for thing in ("lantern", "candlestick", "oil lamp", "snuffer")]
WORKERS = 3


def invent_order(rng: random.Random, number: int) -> dict:
    def misspell(name: str) -> str:
        position = rng.randrange(len(name))
        return name[:position] + name[position + 1:]

    return {
        "number": number,
        "note": "Please leave the parcel with a neighbour if nobody is at home. " * 40,
        "items": [{"product": misspell(rng.choice(PRODUCTS)), "quantity": rng.randint(1, 9)}
                  for _ in range(12)],
    }


class Catalogue:
    def __init__(self) -> None:
        self.prices = {name: Decimal(len(name)) + Decimal("0.99") for name in PRODUCTS}

    def find(self, name: str) -> str:
        """The hot spot: a fuzzy search for every item, with no cache."""
        return difflib.get_close_matches(name, self.prices, n=1)[0]

    def price(self, order: dict) -> Decimal:
        total = sum(self.prices[self.find(item["product"])] * item["quantity"]
                    for item in order["items"])
        return total + self.shipping(order)

    def shipping(self, order: dict) -> Decimal:
        cost = min(sum(Fraction(item["quantity"], zone + 2) for item in order["items"])
                   for zone in range(40))
        return round(Decimal(cost.numerator) / cost.denominator, 2)


class Ledger:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.totals: deque = deque(maxlen=500)
        self.count = 0

    def commit(self, total: Decimal) -> None:
        with self.lock:
            self.totals.append(float(total))
            self.count += 1
            self.write_to_database()

    def write_to_database(self) -> None:
        time.sleep(0.006)

    def spread(self) -> float:
        with self.lock:
            return statistics.pstdev(self.totals or [0.0])


def render_invoice(order: dict, total: Decimal) -> str:
    lines = json.dumps(order["items"], indent=2)
    return f"{lines}\n{textwrap.fill(order['note'], width=60)}\nTotal: {total}\n"


class Service:
    def __init__(self) -> None:
        self.catalogue = Catalogue()
        self.ledger = Ledger()
        self.orders: queue.Queue = queue.Queue(maxsize=64)
        self.invoices: queue.Queue = queue.Queue()
        self.spread = 0.0

    def receive_orders(self, connection: socket.socket) -> None:
        for line in connection.makefile():
            self.orders.put(json.loads(line))

    def process_orders(self) -> None:
        while True:
            self.process(self.orders.get())

    def process(self, order: dict) -> None:
        total = self.catalogue.price(order)
        self.invoices.put(render_invoice(order, total))
        self.ledger.commit(total)

    def archive_invoices(self) -> None:
        while True:
            batch = "".join(self.invoices.get() for _ in range(20)).encode()
            self.sign(self.compress(batch))

    def compress(self, batch: bytes) -> bytes:
        return zlib.compress(batch * 8, level=9)

    def sign(self, archive: bytes) -> bytes:
        return hashlib.pbkdf2_hmac("sha256", archive, b"example", 60_000)

    def update_metrics(self) -> None:
        while True:
            time.sleep(0.25)
            self.spread = self.ledger.spread()


def place_orders(connection: socket.socket) -> None:
    rng = random.Random(1)
    number = 0
    while True:
        for _ in range(rng.randint(20, 40)):
            number += 1
            connection.sendall(json.dumps(invent_order(rng, number)).encode() + b"\n")
        time.sleep(0.25)


def main() -> None:
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 60.0
    service = Service()
    ours, theirs = socket.socketpair()
    jobs = [("customers", place_orders, theirs), ("receiver", service.receive_orders, ours)]
    jobs += [(f"worker-{i + 1}", service.process_orders) for i in range(WORKERS)]
    jobs += [("archiver", service.archive_invoices), ("metrics", service.update_metrics)]
    for name, target, *args in jobs:
        threading.Thread(name=name, target=target, args=args, daemon=True).start()
    print("ready", flush=True)
    time.sleep(seconds)
    print(json.dumps({"work": service.ledger.count}))


if __name__ == "__main__":
    main()
