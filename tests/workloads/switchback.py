"""Two deep stacks that take turns at the same addresses, and differ only at both ends.

`left` always leads to `left_leaf`, and `right` to `right_leaf`. Every other descent ends in an
exception, which leaves its frames as they were.

Usage: switchback.py
"""
TURNS = 20_000


def left_leaf(fails):
    for _ in range(TURNS):
        pass
    if fails:
        raise ValueError


def right_leaf(fails):
    for _ in range(TURNS):
        pass
    if fails:
        raise ValueError


def descend(depth, leaf, fails):
    return descend(depth - 1, leaf, fails) if depth > 1 else leaf(fails)


def left(fails):
    descend(40, left_leaf, fails)


def right(fails):
    descend(40, right_leaf, fails)


def main():
    print("ready", flush=True)
    while True:
        for side, fails in (left, False), (right, False), (left, True), (right, True):
            try:
                side(fails)
            except ValueError:
                pass


if __name__ == "__main__":
    main()
