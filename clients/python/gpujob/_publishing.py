"""Records a Python function, and writes it as the definition of a published one.

Recording needs shapes that are numbers. So a function with sizes is recorded twice, at
different ones, and each integer that then differs must be one of the sizes plus a constant.
"""

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gpujob._array import Array, node_of, wrap
from gpujob._dtypes import DType, is_float, on_host, resolve
from gpujob._functions import LONGEST_CALL_S, Function, target_of
from gpujob._graph import Formula, Node, Source, Variable, current_loop, interrupt, walk
from gpujob._job import encode, to_json
from gpujob._plan import Plan, assignment
from gpujob._session import Session, Temporary, making_in
from gpujob._transport import Json

Extents = Sequence[int | str]
Sizes = Mapping[str, int]

# So that the example fits the daemon's limit on a function's description.
MAX_EXAMPLE_BYTES = 48 << 10
INTEGER = re.compile(r"(?<![\w.])(\d+)(?![\w.])")


class Input:
    """A parameter or an array in `uses`, as the function gets it while it is recorded."""

    def __init__(self, name: str, dtype: DType, shape: Extents, is_number: bool = False) -> None:
        self.name, self.dtype, self.shape, self.is_number = name, dtype, shape, is_number

    def describe(self) -> Json:
        if not self.is_number:
            return {"dtype": self.dtype.name, "shape": list(self.shape)}
        whole = "boolean" if self.dtype == bool else "integer"
        return {"type": "number" if is_float(self.dtype) else whole}

    def stand_in(self, session: Session, sizes: Sizes, recording: object) -> Array:
        shape = tuple(sizes[extent] if isinstance(extent, str) else extent for extent in self.shape)
        node = Node(session, self.dtype, shape, Variable(self.name), recording)
        if self.is_number:  # the daemon's is bare, and would take its partner's dtype
            typed = Formula([node], f"{self.dtype.name}({{}})")
            node = Node(session, self.dtype, (), typed, recording)
        return wrap(node)


def source_of(node: Node) -> Source:
    if isinstance(node.source, Temporary):
        raise ValueError(
            f"the function reads an array of shape {node.shape} that is not one of its parameters: "
            "assign it to Client.arrays, and name it in `uses`"
        )
    return node.source


def record(
    session: Session, function: Callable[..., Any], inputs: Sequence[Input], sizes: Sizes
) -> Json:
    interrupt()
    recording = object()
    token = current_loop.set(recording)
    try:
        with making_in(session):
            result = function(**{x.name: x.stand_in(session, sizes, recording) for x in inputs})
    finally:
        current_loop.reset(token)
    results = result if isinstance(result, tuple) else (result,)
    if not results or not all(isinstance(value, Array) for value in results):
        raise TypeError("a published function returns a gpujob.Array, or a tuple of them")
    nodes = [node_of(session, value) for value in results]
    plan = Plan(walk(nodes, source_of), nodes)
    plan.write({})
    names = [f"_result{index}" for index in range(len(nodes))]
    steps = [*plan.steps, *map(assignment, names, map(plan.expression, nodes))]
    return {"steps": to_json(steps), "returns": names if isinstance(result, tuple) else names[0]}


def generalize(a: Any, b: Any, first: Sizes, second: Sizes) -> Any:
    """The part of a definition that is `a` at the first sizes, and `b` at the second."""
    if a == b:
        return a
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        return {key: generalize(a[key], b[key], first, second) for key in a}
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        return [generalize(x, y, first, second) for x, y in zip(a, b, strict=True)]
    if isinstance(a, int) and isinstance(b, int):
        for name, size in first.items():
            if a - size == b - second[name]:
                return name if a == size else f"({name}{a - size:+})"
    elif isinstance(a, str) and isinstance(b, str):
        x, y = INTEGER.split(a), INTEGER.split(b)
        if x[::2] == y[::2]:
            numbers = generalize([*map(int, x[1::2])], [*map(int, y[1::2])], first, second)
            x[1::2] = map(str, numbers)
            return "".join(x)
    raise ValueError(
        f"the function does something else at other sizes ({json.dumps(a)[:100]} became "
        f"{json.dumps(b)[:100]}): use only a size plus a constant, or give fixed shapes"
    )


def record_for_any_sizes(
    session: Session, function: Callable[..., Any], inputs: Sequence[Input]
) -> Json:
    letters = sorted({extent for x in inputs for extent in x.shape if isinstance(extent, str)})
    large = 1 << 40 // max([2, *(len(x.shape) for x in inputs)])
    # Both are large, since a plan treats small arrays differently. One is odd, and one even.
    first = {letter: 2 * large + 1 + 2 * index for index, letter in enumerate(letters)}
    second = {letter: 3 * large + 14 * index for index, letter in enumerate(letters)}
    a, b = (record(session, function, inputs, sizes) for sizes in (first, second))
    program: Json = generalize(a, b, first, second)
    return program


def publish(
    session: Session,
    function: Callable[..., Any],
    example: Mapping[str, Any],
    shapes: Mapping[str, Extents],
    uses: Sequence[str],
    name: str,
    shared: bool,
) -> Function:
    if current_loop.get() is not None:
        raise RuntimeError("nothing can be published while a loop or a function is recorded")
    signature = inspect.signature(function)
    bound = signature.bind(**example, **dict.fromkeys(uses))
    bound.apply_defaults()
    if unknown := shapes.keys() - (bound.arguments.keys() - set(uses)):
        raise TypeError(f"`shapes` names {', '.join(sorted(unknown))}, which callers do not give")

    inputs: list[Input] = []
    parameters: Json = {}
    arguments: Json = {}
    for key, value in bound.arguments.items():
        if key in uses:
            held = session.transport.request("GET", f"/v1/arrays/{key}", expect="dtype")
            inputs.append(Input(key, resolve(held["dtype"]), held["shape"]))
            continue
        array = on_host(value)
        is_number = isinstance(value, int | float | np.generic) and array.dtype.kind != "c"
        inputs.append(Input(key, resolve(array.dtype), shapes.get(key, array.shape), is_number))
        parameters[key], arguments[key] = inputs[-1].describe(), value if is_number else array
        if (default := signature.parameters[key].default) is not inspect.Parameter.empty:
            parameters[key]["default"] = default

    is_small = sum(np.size(value) for value in arguments.values()) <= MAX_EXAMPLE_BYTES // 2
    is_small = is_small and len(encode(arguments)) <= MAX_EXAMPLE_BYTES
    definition = {
        "description": inspect.getdoc(function) or "",
        "shared": shared,
        "parameters": parameters,
        "uses": list(uses),
        "example": {"args": arguments} if is_small else None,
        **record_for_any_sizes(session, function, inputs),
    }
    # With patience it is sent only once, for each PUT makes a version.
    reply = session.transport.request(
        "PUT", target_of(name)[0], encode(definition), expect="version", patience_s=LONGEST_CALL_S
    )
    return Function(session, reply)
