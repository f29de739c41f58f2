"""Scopes, members and steps for the Python debugger's trace."""

LIMIT = 2**64


class Shelf:
    def __init__(self, label, counts):
        self.label = label
        self.counts = counts


def scaled(factor):
    def scale(count):
        result = count * factor
        return result

    return scale


def total(shelf):
    scale = scaled(1.5)
    first = scale(shelf.counts[0])
    return first


print(total(Shelf("top", [4, None])))
