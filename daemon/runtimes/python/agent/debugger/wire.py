"""The messages of wick/debug_backend.h."""

from __future__ import annotations

import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Message = dict[str, Any]

LONGEST_MESSAGE = 16 << 20
LITERALS = {"true": True, "false": False, "null": None}
ESCAPES = {code: f"\\u{code:04x}" for code in (*range(1, 32), ord('"'), ord("\\"))}
ESCAPES[0] = "\u2400"  # Wick's strings end at a NUL


class Refusal(Exception):
    """Its text is the error of a reply."""


def decode(request: bytes) -> Message:
    """The JSON that Wick writes is a Python expression too."""
    return eval(request, dict(LITERALS))


def encode(value: Any) -> str:
    if isinstance(value, str):
        return f'"{str.translate(value, ESCAPES)}"'
    if isinstance(value, dict):
        members = (f'"{key}":{encode(item)}' for key, item in value.items() if item is not None)
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(encode, value)) + "]"
    return repr(value).lower()


def send(**message: Any) -> None:
    """Members that are None are left out."""
    data = encode(message).encode("utf-8", "replace")
    if len(data) <= LONGEST_MESSAGE:
        native.send(data)
    else:
        send(id=message.get("id"), error="the answer is larger than 16 MiB; ask for a part of it")
