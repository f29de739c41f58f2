"""Shows values without running any of the job's code: no __repr__, property or __getattr__."""

from __future__ import annotations

import sys

from wire import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from wire import Message

    Members = tuple[int, Iterable[tuple[str, Any]]]

LONGEST_TEXT = 100
LONGEST_INTEGER_BITS = 2000  # a job may forbid more than 640 digits
PREVIEWED_MEMBERS = 5

Function = type(lambda: None)
Module = type(sys)
Slot = type(Function.__globals__)
Accessor = type(Function.__code__)
Builtin = type(len)
Method = type((lambda: None).__get__(0))
# Their own repr is written in C, and prints nothing of the job's.
PLAIN_TYPES = {"complex", "range", "ellipsis", "Decimal", "date", "datetime", "time", "timedelta"}
PLAIN_TYPES |= {"timezone", "Pattern", "lock", "RLock", "dtype", "float32", "int32", "int64"}
BRACKETS = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", dict: "{}"}


def of_class(kind: type, name: str) -> Any:
    """An attribute that every class has, whatever its metaclass says."""
    return vars(type)[name].__get__(kind)


def type_name(value: Any) -> str:
    return of_class(type(value), "__qualname__")


def is_a(value: Any, kinds: Any) -> bool:
    """Unlike isinstance, it never asks for __class__."""
    return issubclass(type(value), kinds)


def class_members(value: Any) -> Iterator[tuple[str, Any]]:
    for base in of_class(type(value), "__mro__"):
        yield from list(of_class(base, "__dict__").items())


def container_base(value: Any) -> type | None:
    deque = getattr(sys.modules.get("_collections"), "deque", list)
    return next((base for base in (*BRACKETS, deque) if is_a(value, base)), None)


def attributes(value: Any) -> dict[Any, Any]:
    if is_a(value, type):
        return dict(of_class(value, "__dict__"))
    found = {"args": BaseException.args.__get__(value)} if is_a(value, BaseException) else {}
    for name, member in class_members(value):
        try:
            if name == "__dict__" and type(member) in (Slot, Accessor):
                found.update(dict.items(member.__get__(value)))
            elif type(member) is Slot and not name.startswith("__"):
                found[name] = member.__get__(value)
        except (AttributeError, TypeError):  # an empty slot, or one of another class
            pass
    return found


def name_of(key: Any) -> str:
    return key if type(key) is str else text_of(key)


def members(value: Any) -> Members:
    """How many there are, and each with its name."""
    base = container_base(value)
    own = [(name_of(key), item) for key, item in attributes(value).items()]
    if base is None:
        return len(own), own
    if base is dict:
        items = ((text_of(key), item) for key, item in dict.items(value))
    else:
        items = ((f"[{index}]", item) for index, item in enumerate(base.__iter__(value)))
    return base.__len__(value) + len(own), (pair for part in (items, own) for pair in part)


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "\u2026"


def scalar_text(value: Any) -> str | None:
    if value is None or type(value) is bool:
        return repr(value)
    if is_a(value, int):
        bits = int.bit_length(value)
        return int.__repr__(value) if bits <= LONGEST_INTEGER_BITS else f"<int of {bits} bits>"
    if is_a(value, float):
        return float.__repr__(value)
    for base in str, bytes, bytearray:
        if is_a(value, base):
            start = repr(base.__getitem__(value, slice(LONGEST_TEXT)))
            return start + "\u2026" * (base.__len__(value) > LONGEST_TEXT)
    printer = next(member for name, member in class_members(value) if name == "__repr__")
    if type_name(value) in PLAIN_TYPES and type(printer) is type(int.__repr__):
        return cut(printer(value), LONGEST_TEXT)
    return None


def label(value: Any) -> str | None:
    """For what goes by its name."""
    if is_a(value, type):
        return f"class {of_class(value, '__qualname__')}"
    if type(value) in (Function, Builtin):
        return f"def {value.__qualname__}"
    if type(value) is Method:
        return label(value.__func__)
    if is_a(value, Module):
        return f"module {name_of(attributes(value).get('__name__'))}"
    if is_a(value, getattr(sys.modules.get("enum"), "Enum", ())):
        return f"{type_name(value)}.{name_of(attributes(value).get('_name_'))}"
    return None


def preview(value: Any) -> str:
    base = container_base(value)
    if is_a(value, BaseException):
        arguments = BaseException.args.__get__(value)
        arguments = arguments[: 1 if is_a(value, SyntaxError) else PREVIEWED_MEMBERS]
        message = ", ".join(cut(name_of(each), 1000) for each in arguments)
        return type_name(value) + (message and f": {message}")
    count, pairs = members(value)
    form = "{0}={1}" if base is None else "{0}: {1}" if base is dict else "{1}"
    first = zip(range(PREVIEWED_MEMBERS), pairs)
    parts = [form.format(name, brief(item)) for _, (name, item) in first]
    if count > len(parts):
        parts.append(f"\u2026 {count - len(parts)} more")
    opening, closing = BRACKETS.get(base, "()")
    prefix = "" if type(value) in (list, tuple, dict) else type_name(value)
    return prefix + opening + ", ".join(parts) + "," * (base is tuple and count == 1) + closing


def brief(value: Any) -> str:
    """It does not look inside."""
    base = container_base(value)
    if base:
        return f"{type_name(value)}[{base.__len__(value)}]"
    return label(value) or scalar_text(value) or type_name(value)


def text_of(key: Any) -> str:
    """Enough to tell the keys of a dict apart."""
    if type(key) is tuple:
        return "(" + ", ".join(map(brief, key[:PREVIEWED_MEMBERS])) + ")"
    return brief(key)


def describe(value: Any, longest_string: int) -> tuple[Message, bool]:
    """Returns a VALUE without its handle, and whether it needs one."""
    named, scalar = label(value), scalar_text(value)
    shown = {"type": type_name(value), "text": named or scalar or preview(value)}
    if named:
        is_function = type(value) in (Function, Builtin, Method)
        return {**shown, "kind": "function" if is_function else "structure"}, not is_function
    if value is None:
        shown["kind"] = "null"
    elif type(value) is bool:
        shown.update(kind="boolean", exact=scalar.lower())
    elif is_a(value, int) and not scalar.startswith("<"):
        shown["kind"] = "integer"
    elif is_a(value, float):
        shown["kind"] = "float"
    elif is_a(value, str):
        start = str.__getitem__(value, slice(longest_string + 1))
        shown.update(kind="string", exact=cut(start, longest_string))
    elif not scalar:
        shown["kind"] = "structure" if container_base(value) in (None, dict) else "array"
    return shown, not scalar


def set_member(holder: Any, name: str, value: Any) -> None:
    """As an assignment in the job would, so this does run its code."""
    if name in attributes(holder):
        setattr(holder, name, value)
        return
    if container_base(holder) is dict:
        keys = [key for key in dict.keys(holder) if text_of(key) == name]
    else:
        keys = [int(name[1:-1])] if name[1:-1].isdecimal() else []
    if len(keys) != 1:
        raise Refusal(f"no single member is named {name}; assign to it in the console")
    holder[keys[0]] = value
