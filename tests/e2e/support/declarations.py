"""Prints each function of the given files as Python's own compiler and parser see it.

The result is a JSON list of {name, file, line, lastLine, parameters, end}, where a parameter is
{name, kind, end} and ends count UTF-16 units. Lambdas that share a line, and those in formatted
strings, are left out. It needs Python 3.11 or later.
"""
import ast
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from codes_in(constant)


def parameters_of(node: Function) -> Iterator[tuple[ast.arg, int]]:
    args = node.args
    groups = args.posonlyargs, args.args, [args.vararg], args.kwonlyargs, [args.kwarg]
    return ((arg, kind) for kind, group in enumerate(groups) for arg in group if arg)


def functions_in(path: str) -> Iterator[dict[str, object]]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        text = file.read()
    lines = text.encode().splitlines(keepends=True)
    starts = [0]
    for line in lines:
        starts.append(starts[-1] + len(line.decode().encode("utf-16-le")) // 2)

    def offset(line: int, column: int) -> int:
        return starts[line - 1] + len(lines[line - 1][:column].decode().encode("utf-16-le")) // 2

    def name_end(arg: ast.arg) -> int:
        name = re.match(rb"[\w\x80-\xff]+", lines[arg.lineno - 1][arg.col_offset :])
        return offset(arg.lineno, arg.col_offset + name.end())

    tree = ast.parse(text)
    strings = (node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr))
    hidden = {inner for node in strings for inner in ast.walk(node)}
    nodes = defaultdict(list)
    for node in ast.walk(tree):
        if isinstance(node, Function) and node not in hidden:
            first = (getattr(node, "decorator_list", None) or [node])[0]
            nodes[first.lineno, getattr(node, "name", "<lambda>")].append(node)
    for code in codes_in(compile(text, path, "exec")):
        found = nodes.pop((code.co_firstlineno, code.co_name), [])
        if len(found) != 1:
            continue
        node = found[0]
        yield {
            "name": code.co_qualname,
            "file": path,
            "line": code.co_firstlineno,
            "lastLine": max(line or 0 for _, _, line in code.co_lines()),
            "parameters": [
                {"name": arg.arg, "kind": kind, "end": name_end(arg)}
                for arg, kind in parameters_of(node)
            ],
            "end": offset(node.end_lineno, node.end_col_offset),
        }


print(json.dumps([function for path in sys.argv[1:] for function in functions_in(path)]))
