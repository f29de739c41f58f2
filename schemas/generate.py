#!/usr/bin/env python3
"""Writes the client's types, the protocol reference and the table of standard methods.

With --check it writes nothing, and fails if a committed file is out of date.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Node = dict[str, Any]

TOP = Path(__file__).resolve().parent.parent
ORIGIN = "Generated from schemas/ by `make generate-protocol`. Do not edit."
TYPESCRIPT_NAMES = {"integer": "number", "object": "Record<string, unknown>", "any": "unknown"}


def resolve(reference: str, domain: str) -> tuple[str, str]:
    owner, _, name = reference.rpartition(".")
    return owner or domain, name


def typescript_type(node: Node, domain: str) -> str:
    if "$ref" in node:
        return "".join(resolve(node["$ref"], domain))
    if "enum" in node:
        return " | ".join(json.dumps(value) for value in node["enum"])
    if node["type"] == "array":
        return typescript_type(node["items"], domain) + "[]"
    return str(TYPESCRIPT_NAMES.get(node["type"], node["type"]))


def typescript_object(members: list[Node], domain: str, indent: str = "") -> str:
    if not members:
        return "Record<string, never>"
    lines = ["{"]
    for member in members:
        name = member["name"] + ("?" if member.get("optional") else "")
        lines.append(f"{indent}  /** {member['description']} */")
        lines.append(f"{indent}  {name}: {typescript_type(member, domain)};")
    return "\n".join([*lines, indent + "}"])


def each(domains: list[Node], kind: str) -> Iterator[tuple[str, Node]]:
    return ((domain["domain"], item) for domain in domains for item in domain.get(kind, []))


def typescript(domains: list[Node]) -> Iterator[str]:
    yield f"// {ORIGIN}"
    for domain, node in each(domains, "types"):
        yield f"\n/** {node['description']} */"
        name = domain + node["id"]
        if "properties" in node:
            yield f"export interface {name} {typescript_object(node['properties'], domain)}"
        else:
            yield f"export type {name} = {typescript_type(node, domain)};"
    yield "\n/** Each method's parameters and result. */\nexport interface Commands {"
    for domain, node in each(domains, "commands"):
        yield f'  /** {node["description"]} */\n  "{domain}.{node["name"]}": {{'
        for name, key in ("params", "parameters"), ("result", "returns"):
            yield f"    {name}: {typescript_object(node.get(key, []), domain, '    ')};"
        yield "  };"
    yield "}\n\n/** Each event's parameters. */\nexport interface Events {"
    for domain, node in each(domains, "events"):
        parameters = typescript_object(node["parameters"], domain, "  ")
        yield f'  /** {node["description"]} */\n  "{domain}.{node["name"]}": {parameters};'
    yield "}"


def markdown_type(node: Node, domain: str) -> str:
    if "$ref" in node:
        owner, name = resolve(node["$ref"], domain)
        return f"[{name}](#{(owner + name).lower()}-type)"
    if "enum" in node:
        return ", ".join(f"`{value}`" for value in node["enum"])
    if node["type"] == "array":
        return "array of " + markdown_type(node["items"], domain)
    return str(node["type"])


def markdown_tables(node: Node, domain: str) -> Iterator[str]:
    for key, title in ("parameters", "Parameter"), ("returns", "Result"), ("properties", "Member"):
        if key in node:
            yield f"\n| {title} | Type | Meaning |\n|---|---|---|"
        for member in node.get(key, []):
            kind = markdown_type(member, domain) + (", optional" if member.get("optional") else "")
            yield f"| `{member['name']}` | {kind} | {member['description']} |"


def markdown(domains: list[Node]) -> Iterator[str]:
    yield f"<!-- {ORIGIN} -->\n\n# Protocol reference\n"
    yield "[protocol.md](protocol.md) says how to connect, and gives the errors and limits."
    for domain in domains:
        name = domain["domain"]
        yield f"\n## {name}\n\n{domain['description']}"
        for kind, label in ("commands", ""), ("events", " (event)"), ("types", " (type)"):
            for node in domain.get(kind, []):
                yield f"\n### {name}.{node.get('name') or node['id']}{label}\n"
                yield node["description"]
                if kind == "commands" and node["access"] != "view":
                    yield "\nNeeds the control URL."
                if kind == "types" and "properties" not in node:
                    yield f"\nValues: {markdown_type(node, name)}."
                yield from markdown_tables(node, name)


def standard_methods(domains: list[Node]) -> Iterator[str]:
    facts = json.loads((TOP / "schemas/standard-methods.json").read_bytes())
    runtimes, graalvm = facts["runtimes"], facts["graalvm"]
    limits = {method: limit for limit in facts["limited"] for method in limit["methods"]}
    yield f"<!-- {ORIGIN} -->\n\n# Standard methods\n"
    yield "The methods of `Debugger`, `Profiler`, `Runtime` and `Schema` that Wick serves, and"
    yield "the others that GraalVM's inspector has. The JVM can be debugged only in a job that"
    yield "`wick run` started."
    yield f"\n## Served\n\n| Method | Token | {' | '.join(runtimes)} | Notes |"
    yield "|---" * (len(runtimes) + 3) + "|"
    for domain, node in each(domains, "commands"):
        if domain in graalvm:
            method = f"{domain}.{node['name']}"
            limit = limits.get(method, {})
            link = f"[`{method}`](protocol-reference.md#{method.replace('.', '').lower()})"
            marks = ["no" if runtime in limit.get("without", []) else "yes" for runtime in runtimes]
            yield f"| {' | '.join([link, node['access'], *marks, limit.get('note', '')])} |"
    yield "\n## Not served\n\nThese get error -32601.\n\n| Method | Why not |\n|---|---|"
    for method, reason in facts["unserved"].items():
        yield f"| `{method}` | {reason} |"


OUTPUTS: dict[str, Callable[[list[Node]], Iterator[str]]] = {
    "clients/canvas/src/protocol.generated.ts": typescript,
    "docs/protocol-reference.md": markdown,
    "docs/protocol-methods.md": standard_methods,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    domains = json.loads((TOP / "schemas/protocol.json").read_bytes())["domains"]
    for name, generate in OUTPUTS.items():
        path = TOP / name
        content = "".join(line + "\n" for line in generate(domains)).encode()
        if not check:
            path.write_bytes(content)
        elif not path.exists() or path.read_bytes() != content:
            sys.exit(f"{name} is out of date; run `make generate-protocol`")


if __name__ == "__main__":
    main()
