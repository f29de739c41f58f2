"""What /proc says of a process's state and signals."""

from __future__ import annotations

import os
from typing import Iterator


def status_field(path: str, key: str) -> str:
    """The value of a line of /proc/PATH/status, or "" if the process is gone."""
    try:
        with open(f"/proc/{path}/status", encoding="utf-8", errors="replace") as status:
            return next(
                (line.split(":", 1)[1].strip() for line in status if line.startswith(key + ":")), ""
            )
    except OSError:
        return ""


def thread_fields(pid: int, key: str) -> Iterator[str]:
    try:
        tasks = os.listdir(f"/proc/{pid}/task")
    except OSError:
        tasks = []
    return (status_field(f"{pid}/task/{each}", key) for each in tasks)


def thread_states(pid: int) -> Iterator[str]:
    return (state[:1] for state in thread_fields(pid, "State"))


def is_stopped(pid: int) -> bool:
    return "T" in thread_states(pid)


def is_in_mask(number: int, mask: str) -> bool:
    return bool(int(mask or "0", 16) >> (number - 1) & 1)


def has_signal_in(pid: int, mask: str, number: int) -> bool:
    return is_in_mask(number, status_field(str(pid), mask))
