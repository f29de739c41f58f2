"""Serves the model's requests (include/wick/debug_backend.h) from inside gdb.

A thread reads them and halts the job, and gdb's own thread serves them in order. The end of the
socket, whether Wick closed it or was killed, makes gdb let go of the job and quit.
"""

from __future__ import annotations

import collections
import json
import os
import socket
import threading
import time
from typing import BinaryIO, Callable

import gdb

from . import containers, libraries
from .breakpoints import LineBreakpoint
from .control import Control
from .evaluation import NoShell
from .inspection import one_line
from .job import Job, Refusal, gdb_version, run, start_quietly
from .procfs import is_stopped, status_field
from .values import Json

OLDEST_GDB = 13
TICK_SECONDS = 0.2
SETTINGS = (
    "set confirm off",
    "set pagination off",
    "set width 0",
    "set breakpoint pending on",
    "set may-call-functions off",
    "set unwindonsignal on",
    "set suppress-cli-notifications on",
    "set source open off",
    "set print thread-events off",
    "set print inferior-events off",
    "set print frame-arguments none",
    "set print finish off",
    "set python print-stack none",
    "set host-charset UTF-8",
    "set target-charset UTF-8",
    # By default gdb leaves the job's breakpoints in it, and dies.
    "maint set internal-error quit no",
    "maint set internal-error corefile no",
    "maint set internal-warning quit no",
    "maint set internal-warning corefile no",
)


class Driver:
    def __init__(self, channel: socket.socket, terms: Json) -> None:
        self.channel, self.terms = channel, terms
        self.job = Job(terms["pid"])
        self.control = Control(self.job, self.send)
        self.requests: collections.deque[Json] = collections.deque()
        self.changed = threading.Condition()  # guards the requests and the next two
        self.is_running = False
        self.is_leaving = False
        self.held_back: list[Json] | None = None  # events that must follow a reply
        self.last_request = time.monotonic()
        self.wick = os.getppid()
        self.replaced: set[str] = set()  # the libraries that the user has been told of

    def send(self, message: Json) -> None:
        if self.held_back is not None:
            self.held_back.append(message)
            return
        try:
            self.channel.sendall(
                json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n",
                socket.MSG_NOSIGNAL,
            )
        except OSError:
            self.is_leaving = True

    def wake(self) -> None:
        """With `changed` held."""
        if self.is_running:
            self.job.halts.send()
        self.changed.notify()

    def read_requests(self, lines: BinaryIO) -> None:
        try:
            for line in lines:
                with self.changed:
                    self.requests.append(json.loads(line))
                    self.last_request = time.monotonic()
                    self.wake()
        finally:
            with self.changed:
                self.is_leaving = True
                self.wake()

    def watch_time(self) -> None:
        while True:
            time.sleep(TICK_SECONDS)
            # gdb can spin for ever in a detach from a job that has died.
            if (self.is_leaving or self.job.is_detaching) and self.job.is_gone():
                os._exit(0)
            with self.changed:
                is_awaited = self.requests or self.is_leaving or self.control.wants_pause
                # A SIGCONT may have cancelled the signal that the job was to halt for.
                is_signalled = self.job.is_settling or self.job.halts.is_awaited()
                if is_awaited or is_signalled or not self.control.is_needed():
                    self.wake()

    def has_frozen_wick(self) -> bool:
        """Then nothing else would end a pause."""
        limit = self.terms["pause_limit_ms"] / 1000
        return (
            bool(limit and self.control.stop)
            and time.monotonic() - self.last_request > limit
            and is_stopped(self.wick)
        )

    def attach(self) -> None:
        if self.job.attached:
            return
        self.job.attach()
        try:
            replaced = set(libraries.drop_replaced())
        except Exception:
            self.job.detach()
            raise
        for path in sorted(replaced - self.replaced):
            text = f"{path} has been replaced since the job loaded it, so it cannot be debugged"
            self.send({"event": "output", "text": text})
        self.replaced |= replaced

    def set_breakpoint(self, request: Json) -> Json:
        added = LineBreakpoint(self.job, request, self.send)
        self.control.breakpoints[added.key] = added
        self.control.watch_calls()
        added.told_line = added.bound_line()
        return {"line": added.told_line} if added.told_line else {}

    def remove_breakpoint(self, request: Json) -> None:
        removed = self.control.breakpoints.pop(request["breakpoint"], None)
        if removed:
            removed.delete()
        if not self.control.breakpoints and not self.control.stop:
            self.control.calls.forget()

    def serve(self, request: Json) -> None:
        control, inspection = self.control, self.control.inspection
        servers: dict[str, Callable[[Json], Json | None]] = {
            "break": self.set_breakpoint,
            "unbreak": self.remove_breakpoint,
            "exceptions": lambda request: control.exceptions.set_mode(request["mode"]),
            "pause": lambda _: setattr(control, "wants_pause", control.stop is None),
            "resume": lambda request: control.resume(request.get("step")),
            "restart": lambda request: control.restart(request["frame"]),
            "pop": lambda request: control.pop(request["frame"]),
            "threads": lambda _: inspection.threads(control.stop),
            "members": inspection.members,
            "evaluate": inspection.evaluate,
            "set": inspection.set,
        }
        self.held_back = []
        try:
            if request["do"] != "resume":
                self.attach()
            reply = servers[request["do"]](request) or {}
        except Exception as error:  # a request must never leave the job halted
            reply = {"error": one_line(error)}
        events, self.held_back = self.held_back, None
        control.last_needed = time.monotonic()
        for message in [{**reply, "id": request["id"]}, *events]:
            self.send(message)

    def run_job(self, command: str) -> str | None:
        """As `Job.go`, but a request or the end of the socket halts it."""
        with self.changed:
            self.is_running = True
            if self.requests or self.is_leaving:
                self.job.halts.send()
        try:
            return self.job.go(command)
        finally:
            with self.changed:
                self.is_running = False

    def advance(self) -> None:
        job, control = self.job, self.control
        while self.requests and not self.is_leaving:
            self.serve(self.requests.popleft())
        if not job.attached and control.wants_to_attach():
            self.attach()
        command = control.next_command() if job.attached and not self.is_leaving else None
        if command:
            signal = self.run_job(command)
            if job.attached:
                control.on_halt(signal)
            return
        # No event tells of the job's SIGCONT or death while gdb is not running it.
        with self.changed:
            self.changed.wait_for(lambda: self.requests or self.is_leaving, TICK_SECONDS)

    def leave(self) -> None:
        job, control = self.job, self.control
        self.is_leaving = True
        control.breakpoints.clear()
        control.calls.forget()
        for each in gdb.breakpoints():
            each.delete()
        while job.attached and (control.signal_to_pass or not job.is_settled()):
            if control.thread and control.thread.is_valid():
                control.thread.switch()
            control.take_signal(self.run_job(control.take_continuation()))
        if job.attached:
            job.detach()

    def work(self) -> None:
        try:
            while not self.is_leaving and not self.job.is_gone() and not self.has_frozen_wick():
                self.advance()
        except Exception as error:
            if not self.job.is_gone():
                self.send(
                    {"event": "closed", "error": f"gdb has let go of the job: {one_line(error)}"}
                )
        self.leave()

    def begin(self) -> None:
        if self.terms["at_start"]:
            self.job.attach()
            self.job.wake_at_gate(self.terms["gate_mark"])
            self.control.watches_traps = self.terms["for_trace"]
            self.control.await_entry_point()
        else:
            self.job.load_symbols()


def check_file_rights() -> None:
    """A gdb that is static, or may not change user, would open the job's files as root."""
    wanted = os.environ.get("WICK_FILE_USER")
    if wanted and status_field("self", "Uid").split()[-1] != wanted:
        raise Refusal(f"gdb cannot open files as user {wanted}; run Wick as that user")


def serve(lines: BinaryIO, terms: Json) -> None:
    """The first message says whether the driver is ready."""
    channel = socket.socket(fileno=os.dup(lines.fileno()))
    os.dup2(os.pipe()[0], 0)  # gdb would quit at the end of its input
    try:
        if gdb_version() < OLDEST_GDB:
            raise Refusal(f"gdb {gdb.VERSION} is too old; install gdb {OLDEST_GDB} or later")
        check_file_rights()
        for setting in SETTINGS:
            run(setting)
        NoShell()
        containers.load_printers()
        driver = Driver(channel, terms)
        driver.begin()
    except Exception as error:
        channel.sendall(
            json.dumps({"error": one_line(error)}).encode() + b"\n", socket.MSG_NOSIGNAL
        )
        return
    gdb.events.breakpoint_modified.connect(lambda _: driver.control.tell_bound_lines())
    driver.send({})
    start_quietly(threading.Thread(target=driver.read_requests, args=(lines,)))
    start_quietly(threading.Thread(target=driver.watch_time))
    driver.work()
