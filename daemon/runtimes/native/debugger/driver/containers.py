"""What the standard containers of Rust and C++ hold, in place of their private fields."""

from __future__ import annotations

import itertools
import re
import sys
from dataclasses import dataclass
from typing import Any, Callable, Iterator, Optional

import gdb

from .job import read_memory

LONGEST_STRING = 10_000
MOST_ENTRIES = 2000  # of a container that has to be walked
MOST_ELEMENTS = 2**31 - 1
ENCODINGS = {1: "utf-8", 2: "utf-16-le", 4: "utf-32-le"}  # by the size of a character
GCC_PRINTERS = "/usr/share/gcc/python"

Entries = list[tuple[str, gdb.Value]]


@dataclass
class View:
    """One of: a text; a count and its elements; named entries; or the variant that an enum is."""

    text: Optional[str] = None
    count: int = 0
    element: Optional[Callable[[int], gdb.Value]] = None
    entries: Optional[Callable[[], Entries]] = None
    variant: Optional[gdb.Value] = None
    name: str = ""


def load_printers() -> None:
    """From this machine's libstdc++, never from the job's. They also give `v[0]` and `v.size()`."""
    sys.path.append(GCC_PRINTERS)
    try:
        from libstdcxx.v6 import register_libstdcxx_printers
    except ImportError:
        return
    register_libstdcxx_printers(None)


def text_at(pointer: gdb.Value, length: gdb.Value) -> View:
    size, width = int(length), pointer.type.strip_typedefs().target().sizeof
    data = read_memory(int(pointer), min(size, LONGEST_STRING) * width) if size else b""
    text = data.decode(ENCODINGS[width], errors="replace")
    return View(text=text + "…" * (size > LONGEST_STRING))


def elements_at(pointer: gdb.Value, length: gdb.Value) -> View:
    return View(
        count=max(0, min(int(length), MOST_ELEMENTS)),
        element=lambda index: (pointer + index).dereference(),
    )


def first_pointer(value: gdb.Value) -> gdb.Value:
    """Rust wraps a pointer in layers of structs, whose names change from release to release."""
    for _ in range(8):
        plain = value.type.strip_typedefs()
        if plain.code == gdb.TYPE_CODE_PTR:
            return value
        fields = [field for field in plain.fields() if field.type.sizeof]
        value = value[next((each for each in fields if each.name in ("ptr", "pointer")), fields[0])]
    raise ValueError("no pointer")


def rust_vector(value: gdb.Value) -> View:
    element = value.type.strip_typedefs().template_argument(0)
    return elements_at(first_pointer(value["buf"]).cast(element.pointer()), value["len"])


def rust_map(value: gdb.Value) -> View:
    """A hashbrown table: a control byte for each bucket, and the buckets backwards below those."""
    table = value["base"]["table"]
    pair = table.type.strip_typedefs().template_argument(0)
    control = first_pointer(table["table"]["ctrl"])

    def entries() -> Entries:
        marks = read_memory(
            int(control), min(int(table["table"]["bucket_mask"]) + 1, 8 * MOST_ENTRIES)
        )
        full = itertools.islice(
            (index for index, mark in enumerate(marks) if mark < 128), MOST_ENTRIES
        )
        pairs = ((control.cast(pair.pointer()) - index - 1).dereference() for index in full)
        return keyed((each["__0"], each["__1"]) for each in pairs)

    return View(entries=entries)


def keyed(pairs: Iterator[tuple[gdb.Value, gdb.Value]]) -> Entries:
    def spell(key: gdb.Value) -> str:
        view = view_of(key) if key.type.strip_typedefs().code == gdb.TYPE_CODE_STRUCT else None
        return view.text if view and view.text is not None else key.format_string(max_elements=40)

    return [(f"[{spell(key)}]", value) for key, value in pairs]


def is_variant(of: gdb.Type) -> bool:
    """gdb gives a Rust enum an artificial tag, if it needs one, and the variant that it is now."""
    plain = of.strip_typedefs()
    if plain.code != gdb.TYPE_CODE_STRUCT or not plain.name:
        return False
    fields = [field for field in plain.fields() if not field.artificial]
    return len(fields) == 1 and fields[0].type.name == f"{plain.name}::{fields[0].name}"


def printed(printer: Any) -> View | None:
    hint = printer.display_hint() if hasattr(printer, "display_hint") else None
    if not hasattr(printer, "children"):
        return None

    def entries() -> Entries:
        children = list(
            itertools.islice(printer.children(), MOST_ENTRIES * (2 if hint == "map" else 1))
        )
        values = [
            child if isinstance(child, gdb.Value) else gdb.Value(child) for _, child in children
        ]
        return (
            keyed(zip(values[::2], values[1::2]))
            if hint == "map"
            else [(name, value) for (name, _), value in zip(children, values)]
        )

    return View(entries=entries)


VIEWS: list[tuple[str, Callable[[gdb.Value], View]]] = [
    (
        r"&(mut )?str$|alloc::boxed::Box<str[,>]",
        lambda value: text_at(value["data_ptr"], value["length"]),
    ),
    (
        r"&(mut )?\[|alloc::boxed::Box<\[",
        lambda value: elements_at(value["data_ptr"], value["length"]),
    ),
    (
        r"alloc::string::String$",
        lambda value: text_at(first_pointer(value["vec"]["buf"]), value["vec"]["len"]),
    ),
    (r"alloc::vec::Vec<", rust_vector),
    (r"std::collections::hash::map::HashMap<", rust_map),
    (
        r"std::__cxx11::basic_string<w?char\w*,.*>$",
        lambda value: text_at(value["_M_dataplus"]["_M_p"], value["_M_string_length"]),
    ),
    (
        r"std::basic_string_view<w?char\w*,.*>$",
        lambda value: text_at(value["_M_str"], value["_M_len"]),
    ),
    (
        r"std::vector<(?!bool,).*>$",
        lambda value: elements_at(
            value["_M_impl"]["_M_start"],
            value["_M_impl"]["_M_finish"] - value["_M_impl"]["_M_start"],
        ),
    ),
]


def view_of(value: gdb.Value) -> View | None:
    """None for a value that shows its fields, as one does whose layout is not as expected."""
    plain = value.type.strip_typedefs()
    name = plain.name or ""
    try:
        for pattern, make in VIEWS:
            if re.match(pattern, name):
                return make(value)
        if is_variant(plain):
            field = next(field for field in plain.fields() if not field.artificial)
            return View(variant=value[field], name=field.name)
        printer = gdb.default_visualizer(value) if name.startswith("std::") else None
        return printed(printer) if printer else None
    except (gdb.error, IndexError, OverflowError, RuntimeError, TypeError, ValueError):
        return None
