"""Counts the primes up to 600,000."""

LIMIT = 600_000


def count_primes(limit: int) -> int:
    is_composite = bytearray(limit + 1)
    count = 0
    for number in range(2, limit + 1):
        if not is_composite[number]:
            count += 1
            for multiple in range(number * number, limit + 1, number):
                is_composite[multiple] = 1
    return count


def run() -> int:
    count = count_primes(LIMIT)
    if count != 49_098:
        raise AssertionError(f"counted {count} primes")
    return count
