"""The SIGSTOPs with which the driver halts the job, told apart from the user's.

gdb's own interrupt is a SIGINT, which the job may block or wait for. A SIGCONT cancels a SIGSTOP
without a trace, so a halt that is overdue is sent again. In doubt a SIGSTOP counts as ours, since
one that is taken for the user's stops the job for good.
"""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time

import gdb

from .procfs import has_signal_in

PATIENCE_SECONDS = 0.5


def is_from_gdb() -> bool:
    """A job in a container sees every sender outside it as 0."""
    try:
        sender = int(gdb.convenience_variable("_siginfo")["_sifields"]["_kill"]["si_pid"])
    except (gdb.error, TypeError):
        return True
    return sender in (0, os.getpid())


class Halts:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.lock = threading.Lock()
        self.unaccounted = 0  # on their way, or cancelled
        self.awaited_since: float | None = None

    def is_any_pending(self) -> bool:
        return has_signal_in(self.pid, "ShdPnd", signal.SIGSTOP)

    def send(self, patience: float = PATIENCE_SECONDS) -> None:
        """For any thread."""
        with self.lock, contextlib.suppress(ProcessLookupError):
            now = time.monotonic()
            is_due = self.awaited_since is None or now - self.awaited_since >= patience
            # Ours would merge with one that is pending, and that one would be lost.
            if is_due and not self.is_any_pending():
                self.unaccounted += 1
                self.awaited_since = now
                os.kill(self.pid, signal.SIGSTOP)

    def is_awaited(self) -> bool:
        return self.awaited_since is not None

    def may_arrive(self) -> bool:
        return self.is_awaited() or (self.unaccounted > 0 and self.is_any_pending())

    def note_arrival(self) -> None:
        with self.lock:
            self.unaccounted = max(self.unaccounted - 1, 0)
            self.awaited_since = None

    def claim(self) -> bool:
        """Whether the SIGSTOP that the job has halted for is one of these."""
        is_ours = self.unaccounted > 0 and is_from_gdb()
        if is_ours:
            self.note_arrival()
        return is_ours

    def forget(self) -> None:
        with self.lock:
            self.unaccounted, self.awaited_since = 0, None
