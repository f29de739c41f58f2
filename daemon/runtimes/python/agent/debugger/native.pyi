"""What debugger_services.c gives the debugger. Unlike _thread, gevent cannot patch it."""

from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, TypeVar

Result = TypeVar("Result")

def send(message: bytes) -> None: ...
def now_ms() -> int: ...
def thread_id() -> int:
    """As in sys._current_frames."""

def spawn(function: Callable[[], None]) -> None:
    """Calls it on a new thread that no hook sees."""

def epoch() -> int: ...
def wake() -> None:
    """Begins a new epoch."""

def wait(epoch: int) -> None:
    """Without the GIL, until that epoch is over or a signal comes."""

def call_within(limit_ms: int, function: Callable[..., Result], *arguments: Any) -> Result:
    """Raises TimeoutError in it once its time is up."""

def store_locals(frame: FrameType) -> None:
    """Makes a change to its f_locals count."""

def hook(function: Callable[..., Any]) -> Callable[..., Any]:
    """Calls it with the current frame before the arguments.

    The result is None at the recursion limit, and if the epoch has ended meanwhile.
    """

def count_call(code: CodeType, offset: int) -> None:
    """A callback for sys.monitoring."""

def drain_calls(receiver: Callable[[CodeType, int], None]) -> int:
    """See call_counts.h."""

def trace(function: Callable[[FrameType, int, Any], None], lines: bytes, events: int) -> None:
    """Before 3.12: has every thread call it. See trace_function.h."""
