import contextlib
import functools

LIMIT = 10


class Item:
    """Has the name of a class that this module's stub must import."""


class Refused(Exception):
    pass


class Cart:
    CURRENCY = "EUR"

    class Line:
        def describe(self):
            return "line"

    def __init__(self, owner):
        self._owner = owner
        self.lines = []

    def __eq__(self, other):
        return self is other

    def __len__(self):
        return len(self.lines)

    def add(self, item, count=1, *, note=None):
        self.lines.append(count)

    def list(self):
        return self.lines

    def first_line(self):
        self.Item()
        return Cart.Line()

    def Item(self):
        return Item()

    def never_called(self, *values):
        pass

    @property
    def owner(self):
        return self._owner

    @owner.setter
    def owner(self, name):
        self._owner = name

    @property
    def size(self):
        return len(self.lines)

    @size.setter
    def size(self, size):
        del self.lines[size:]

    @functools.cached_property
    def weight(self):
        return 1.5

    @classmethod
    def empty(cls):
        return cls("nobody")

    @staticmethod
    def tax(amount):
        return amount


def every_kind(a, /, b, *rest, key, other=None, **options):
    return a


def keywords(*, width, height=2):
    def area():
        return width * height

    return area()


def tolerant(value):
    pass


def faked(service, services, local, callback):
    return callback()


def foreign(stream, table, keys, kind, pair, nothing):
    pass


def numbers(n):
    yield from range(n)
    return "done"


@contextlib.contextmanager
def opened(name):
    yield name


async def ticks():
    yield 1.0


async def fetch(key):
    async for _ in ticks():
        pass
    return len(key)


def never_called():
    pass
