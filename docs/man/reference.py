#!/usr/bin/env python3
"""Prints docs/reference.md from a running daemon's /v1/ops and /openapi.json: reference.py URL."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.request import ProxyHandler, build_opener

Json = dict[str, Any]
Notes = dict[str, str]  # A line of a list for each parameter, by its name.

OPENING = """\
<!-- Written by docs/man/reference.py. Change the ops' descriptors or api/openapi/ instead. -->

# Reference

Every [op](#ops) and [route](#routes), as `/v1/ops` and `/openapi.json` describe them.
[Ops](ops.md) explains operands, expressions and arithmetic, and [API](api.md) the options that all
jobs take, their replies, and errors."""

OPS_OPENING = """\
## Ops

Each op is shown as a call in an expression, and as a job. Parameters in brackets are optional, and
a call must name those that end in `=`. A parameter with no type is an [operand](ops.md#operands).
An op on a matrix also takes a batch of them, unless a note says otherwise. A parameter with no note
is the array to work on, or one of these:"""

ROUTES_OPENING = """\
## Routes

A parameter is text in the query, unless its note says otherwise. The header `X-Workspace` names
[the workspace](api.md#workspaces). Success is 200, or 201 for something new, 202 for an unfinished
job, 204 for no body, and 206 for a range. `/openapi.json` describes each reply."""

# A note that so many sections share is given once, before them all.
USUAL_FROM = 3
# What the opening already says of an operand.
IMPLIED = {"The array.", "A matrix, or a batch."}


def fetch(url: str) -> Json:
    with build_opener(ProxyHandler({})).open(url, timeout=60) as reply:
        document: Json = json.load(reply)
    return document


def prose(text: str) -> str:
    return re.sub(r"[*|<]|__", lambda mark: "".join("\\" + c for c in mark[0]), text)


def codes(words: Iterable[object]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def note(name: str, kind: str, meaning: str) -> str:
    return f"- `{name}`{f' ({kind})' if kind else ''}: {prose(meaning)}"


def usual(sections: Iterable[Notes]) -> Notes:
    """The commonest note on each name that is no operand's, if enough sections have it."""
    counts = Counter(item for notes in sections for item in notes.items())
    found: Notes = {}
    for (name, text), count in counts.most_common():
        if count >= USUAL_FROM and not text.startswith(f"- `{name}`:"):
            found.setdefault(name, text)
    return dict(sorted(found.items()))


def listed(notes: Notes, known: Notes) -> str:
    return "\n".join(text for name, text in notes.items() if known.get(name) != text)


def op_notes(op: Json) -> Notes:
    notes = {}
    for parameter in op["parameters"]:
        name, kind, meaning = parameter["name"], parameter["type"], parameter["summary"]
        kind = "" if kind == "operand" else codes(parameter.get("choices", [])) or kind
        if kind or meaning not in IMPLIED:
            notes[name] = note(name, kind, meaning)
    return notes


def grouped(ops: list[Json], key: str) -> list[list[Json]]:
    groups: dict[str, list[Json]] = {}
    for op in ops:
        groups.setdefault(json.dumps(op[key]), []).append(op)
    return list(groups.values())


def signature(op: Json) -> str:
    needed = [parameter["name"] for parameter in op["parameters"] if parameter["required"]]
    if not (function := op["function"]):
        return "Only as a job." + (f" It needs {codes(needed)}." if needed else "")
    optional = {parameter["name"] for parameter in op["parameters"]} - set(needed)
    names = [*function["positional"], *(f"{name}=" for name in function["keyword_only"])]
    marked = ", ".join(f"[{name}]" if name.strip("*=") in optional else name for name in names)
    return f"`{op['name']}({marked})` {function.get('difference', '')}".strip()


def op_sections(ops: list[Json]) -> Iterator[str]:
    """Ops with the same parameters share a section, and those with the same summary a line."""
    families = grouped(ops, "parameters")
    known = usual(op_notes(family[0]) for family in families)
    yield from [OPS_OPENING, listed(known, {})]
    for family in families:
        first, names = family[0], [op["name"] for op in family]
        yield "### " + (", ".join(names) if len(names) <= 6 else f"{names[0]} and its like")
        rows = grouped(family, "summary")
        for row in rows:
            which = f"{codes(op['name'] for op in row)}: " if len(rows) > 1 else ""
            yield which + prose(row[0]["summary"])
        yield signature(first)
        yield listed(op_notes(first), known)
        yield f"`{json.dumps(first['example'], separators=(',', ':'))}`"


def resolve(document: Json, node: Json) -> Json:
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return resolve(document, document["components"][kind][name])


def values(schema: Json) -> str:
    text = codes(schema.get("enum", [])) or schema["type"].replace("string", "")
    for key, words in [("minimum", " from"), ("maximum", " to"), ("default", "; default")]:
        if key in schema:
            text += f"{words} {schema[key]:,}"
    return text


def route_notes(document: Json, operation: Json) -> Notes:
    notes = {}
    for parameter in (resolve(document, node) for node in operation.get("parameters", [])):
        name, schema = parameter["name"], resolve(document, parameter["schema"])
        kind = "header" if parameter["in"] == "header" else values(schema)
        if name != "X-Workspace":
            notes[name] = note(name, kind, parameter["description"])
    return notes


def route_sections(document: Json) -> Iterator[str]:
    routes = {
        f"{method.upper()} {path}": operation
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
        if method != "parameters"
    }
    yield ROUTES_OPENING
    first_with: dict[str, str] = {}
    for route, operation in routes.items():
        notes = route_notes(document, operation)
        repeated = {name: text for name, text in notes.items() if text in first_with}
        yield f"### {route}"
        yield prose(operation["summary"]) + "."
        yield listed(notes, repeated)
        sources = [{"name": name, "route": first_with[text]} for name, text in repeated.items()]
        for alike in grouped(sources, "route"):
            yield f"As for `{alike[0]['route']}`: {codes(source['name'] for source in alike)}."
        first_with = dict.fromkeys(notes.values(), route) | first_with


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    url = sys.argv[1].rstrip("/")
    ops = op_sections(fetch(f"{url}/v1/ops")["ops"])
    routes = route_sections(fetch(f"{url}/openapi.json"))
    print(*filter(None, [OPENING, *ops, *routes]), sep="\n\n")


if __name__ == "__main__":
    main()
