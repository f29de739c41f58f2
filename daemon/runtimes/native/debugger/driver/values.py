"""Values as the model wants them, and their members. Nothing here runs the job's code."""

from __future__ import annotations

import itertools
import json
import math
import re
import struct
from dataclasses import dataclass
from typing import Any, Callable, Optional, Sequence, Union

import gdb

from . import containers
from .job import read_memory

Json = dict[str, Any]

LONGEST_STRING = 10_000
PREVIEW_MEMBERS = 6
PREVIEW_LENGTH = 100
RECORDS = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
CHARACTERS = ("char", "wchar_t", "char8_t", "char16_t", "char32_t")
UNREADABLE = (gdb.error, OverflowError, ValueError, RuntimeError)


@dataclass
class Member:
    name: str
    fetch: Callable[[], Union[gdb.Value, "Group"]]
    type: Optional[gdb.Type] = None  # for when it cannot be fetched
    record: Optional[gdb.Value] = None  # that a bit field is in
    is_hidden: Callable[[], bool] = lambda: True  # its name does not lead to it


@dataclass
class Group:
    """Members that belong to no value, such as a class's static ones."""

    members: Sequence[Member]


class Elements(Sequence[Member]):
    def __init__(self, count: int, element: Callable[[int], gdb.Value]) -> None:
        self.length, self.element = count, element

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        if not 0 <= index < self.length:
            raise IndexError(index)
        return Member(f"[{index}]", lambda: self.element(index))


def as_it_is_now(value: gdb.Value) -> gdb.Value:
    """gdb keeps the bytes that it has read, which an assignment makes stale."""
    if value.type.strip_typedefs().code in REFERENCES:
        value = value.referenced_value()
    if (
        value.is_lazy
        or value.address is None
        or value.type.dynamic
        or containers.is_variant(value.type)
    ):
        return value
    return value.address.dereference()


def field_members(value: gdb.Value) -> list[Member]:
    members, statics = [], []
    for field in value.type.strip_typedefs().fields():
        name = field.name or f"<anonymous {len(members)}>"
        if field.artificial:
            continue
        if field.is_base_class:
            members.append(
                Member(f"super ({name})", lambda field=field: value.cast(field.type), field.type)
            )
        elif not hasattr(field, "bitpos"):
            statics.append(Member(name, lambda name=name: value[name], field.type))
        else:
            # Rust's tuples and tuple structs.
            shown = name[2:] if re.fullmatch(r"__\d+", name) else name
            members.append(
                Member(
                    shown,
                    lambda field=field: value[field],
                    field.type,
                    value if field.bitsize else None,
                )
            )
    if statics:
        members.append(Member("<static>", lambda: Group(statics)))
    return members


def members_of(value: gdb.Value | Group) -> Sequence[Member]:
    if isinstance(value, Group):
        return value.members
    value = as_it_is_now(value)
    plain = value.type.strip_typedefs()
    if plain.code == gdb.TYPE_CODE_PTR:
        target = value.dereference()
        if target.type.strip_typedefs().code not in (*RECORDS, gdb.TYPE_CODE_ARRAY):
            return [Member("*", lambda: target)]
        value, plain = target, target.type.strip_typedefs()
    if plain.code == gdb.TYPE_CODE_ARRAY:
        low, high = plain.range()
        return Elements(max(high - low + 1, 0), lambda index: value[low + index])
    view = containers.view_of(value)
    if view and view.element:
        return Elements(view.count, view.element)
    if view and view.entries is not None:
        return [Member(name, lambda entry=entry: entry) for name, entry in view.entries()]
    return field_members(view.variant if view and view.variant is not None else value)


def quoted(text: str, quote: str = '"') -> str:
    body = json.dumps(text, ensure_ascii=False)[1:-1]
    return f'"{body}"' if quote == '"' else "'" + body.replace('\\"', '"').replace("'", "\\'") + "'"


def c_string(address: int, limit: int) -> str:
    data = b""
    while len(data) < limit and b"\0" not in data:
        start = address + len(data)
        data += read_memory(start, min(limit - len(data), 256 - start % 256))
    return data.split(b"\0")[0].decode(errors="replace")


def is_char(of: gdb.Type) -> bool:
    return of.strip_typedefs().unqualified().name == "char" and of.sizeof == 1


def shortest_float(number: float, width: int) -> str:
    if not math.isfinite(number):
        return json.dumps(number)
    if width == 4:
        for digits in range(1, 10):
            rounded = float(f"{number:.{digits}g}")
            if abs(rounded) <= 3.4028235e38 and struct.pack("f", rounded) == struct.pack(
                "f", number
            ):
                return repr(rounded)
    return repr(number)


def wide_float(value: gdb.Value) -> str:
    text = value.format_string()
    payload = re.search(r"nan\((0x\w+)\)", text)
    if payload:
        is_x87 = len(payload[1]) == 18
        return "sNaN" if is_x87 and not int(payload[1], 16) >> 62 & 1 else "NaN"
    return text.replace("inf", "Infinity") if text.endswith("inf") else text


def integer_form(value: gdb.Value, plain: gdb.Type) -> Json:
    number = (
        int(value.format_string(format="d" if plain.is_signed else "u"))
        if plain.sizeof <= 8
        else int(value.format_string(format="x"), 16)
    )
    if plain.sizeof > 8 and plain.is_signed and number >> (8 * plain.sizeof - 1):
        number -= 1 << 8 * plain.sizeof
    is_text = plain.unqualified().name in CHARACTERS or value.type.unqualified().name == "wchar_t"
    if (
        not is_text
        or not 0 <= number < (128 if plain.sizeof == 1 else 0x110000)
        or 0xD800 <= number < 0xE000
    ):
        return {"kind": "integer", "text": str(number)}
    return {
        "kind": "character",
        "text": f"{number} {quoted(chr(number), chr(39))}",
        "exact": chr(number),
    }


def pointer_form(value: gdb.Value, plain: gdb.Type, depth: int) -> Json:
    address, target = int(value), plain.target().strip_typedefs()
    form: Json = {"kind": "address", "text": hex(address), "exact": hex(address)}
    if target.code in (gdb.TYPE_CODE_FUNC, gdb.TYPE_CODE_METHOD):
        form["text"] += "".join(re.findall(r" <.*>$", value.format_string()))
    elif address and target.code != gdb.TYPE_CODE_VOID:
        try:
            read_memory(address, 1)
            if is_char(target):
                form["text"] += " " + quoted(
                    c_string(address, PREVIEW_LENGTH if depth else LONGEST_STRING)
                )
            form["opens"] = True
        except UNREADABLE:
            pass
    return form


def preview(value: gdb.Value, brackets: str) -> str:
    members = members_of(value)
    parts = []
    for member in itertools.islice(members, PREVIEW_MEMBERS):
        if member.name != "<static>":
            text = form_of_member(member, depth=1)[0]["text"]
            is_named = brackets == "{}" and not member.name.isdigit()
            parts.append(f"{member.name}: {text}" if is_named else text)
    shown = ", ".join(parts) + (", …" if len(members) > PREVIEW_MEMBERS else "")
    return (
        brackets[0]
        + (shown if len(shown) <= PREVIEW_LENGTH else shown[:PREVIEW_LENGTH] + "…")
        + brackets[1]
    )


def array_form(value: gdb.Value, plain: gdb.Type, depth: int) -> Json:
    if is_char(plain.target()) and value.address is not None:
        text = quoted(c_string(int(value.address), min(plain.sizeof, LONGEST_STRING)))
    elif is_char(plain.target()) and not value.is_optimized_out:
        text = quoted(value.string(errors="replace"))
    else:
        text = "[…]" if depth else preview(value, "[]")
    return {"kind": "array", "text": text, "opens": True}


def record_form(value: gdb.Value, depth: int) -> Json:
    view = containers.view_of(value)
    if view and view.text is not None:
        return {"kind": "string", "text": quoted(view.text), "exact": view.text}
    if view and view.element:
        return {"kind": "array", "text": "[…]" if depth else preview(value, "[]"), "opens": True}
    if view and view.variant is not None:
        fields = view.variant.type.fields()
        if not fields:
            return {"kind": "other", "text": view.name}
        brackets = "()" if fields[0].name == "__0" else "{}"
        return {
            "kind": "structure",
            "text": view.name + ("…".join(brackets) if depth else preview(value, brackets)),
            "opens": True,
        }
    return {"kind": "structure", "text": "{…}" if depth else preview(value, "{}"), "opens": True}


def form_of(value: gdb.Value, depth: int) -> Json:
    plain = value.type.strip_typedefs()
    if plain.code in REFERENCES:
        value = value.referenced_value()
        plain = value.type.strip_typedefs()
    if plain.code in (*RECORDS, gdb.TYPE_CODE_ARRAY):
        # Asking whether it is optimised out would read all of it, and say so if any part is.
        if (
            value.address is None
            and value.is_optimized_out
            and value.format_string(max_depth=1) == "<optimized out>"
        ):
            raise gdb.error("optimised out")
        return (
            array_form(value, plain, depth)
            if plain.code == gdb.TYPE_CODE_ARRAY
            else record_form(value, depth)
        )
    if plain.code in (gdb.TYPE_CODE_FUNC, gdb.TYPE_CODE_METHOD):
        return {"kind": "function", "text": value.format_string()}
    if plain.code != gdb.TYPE_CODE_VOID and value.is_optimized_out:
        raise gdb.error("optimised out")
    if plain.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR):
        return integer_form(value, plain)
    if plain.code == gdb.TYPE_CODE_FLT:
        return {
            "kind": "float",
            "text": shortest_float(float(value), plain.sizeof)
            if plain.sizeof <= 8
            else wide_float(value),
        }
    if plain.code == gdb.TYPE_CODE_BOOL:
        return {"kind": "boolean", "text": "true" if value else "false"}
    if plain.code == gdb.TYPE_CODE_PTR:
        return pointer_form(value, plain, depth)
    return {"kind": "other", "text": value.format_string()}


def form_of_member(member: Member, depth: int = 0) -> tuple[Json, gdb.Value | Group | None]:
    """Its description, and what to ask for its members if it has any."""
    declared = member.type
    try:
        value = member.fetch()
        if isinstance(value, Group):
            return {"kind": "structure", "type": "", "text": "{…}"}, value
        declared = declared or value.type
        form = form_of(value, depth)
    except UNREADABLE:
        value, form = None, {"kind": "unavailable", "text": "<unavailable>"}
    form["type"] = str(declared) if declared and not depth else ""
    return form, value if form.pop("opens", False) else None
