"""Finds the 27th Fibonacci number by recursion."""


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def run() -> int:
    number = fibonacci(27)
    if number != 196_418:
        raise AssertionError(f"found {number}")
    return number
