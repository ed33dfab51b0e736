"""Records a call of any of the daemon's functions.

The daemon knows each function's rules, so it is asked for the result's dtype and shape, and checks
the arguments. That takes a request the first time that a function meets such arguments.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpujob import errors
from gpujob._dtypes import DType, literal, name_of, resolve
from gpujob._evaluate import derive
from gpujob._graph import Formula, Kind, Node, Shape, Steps
from gpujob._job import encode
from gpujob._plan import assignment
from gpujob._session import Session
from gpujob._transport import Json

MAX_ANSWERS = 4096

answers: dict[str, tuple[DType, Shape]] = {}


def spell(value: Any, nodes: list[Node]) -> str:
    """Each node becomes a {}, and is added to `nodes`."""
    if isinstance(value, Node):
        nodes.append(value)
        return "{}"
    if isinstance(value, str):
        return repr(value).replace("{", "{{").replace("}", "}}")
    if isinstance(value, Sequence):
        return f"({''.join(spell(item, nodes) + ',' for item in value)})"
    if not isinstance(value, int | float | complex | np.generic):
        raise TypeError(f"{type(value).__name__} is not a number, a string or a list")
    return literal(value)


def describe(session: Session, expression: str) -> tuple[DType, Shape]:
    if (answer := answers.get(expression)) is None:
        # Nothing is stored, but a result without a name would have to fit in a reply.
        body = encode(assignment("described", expression))
        reply = session.transport.request("POST", "/v1/jobs?explain=1", body, expect="result")
        if len(answers) > MAX_ANSWERS:
            answers.clear()
        result = reply["result"]
        answer = answers[expression] = resolve(result["dtype"]), tuple(result["shape"])
    return answer


def record(
    name: str, /, *arguments: Any, known: tuple[DType, Shape] | None = None, **keywords: Any
) -> Node:
    """At least one argument is a node. A name like "histogram[0]" picks one of its results."""
    nodes: list[Node] = []
    texts = [spell(value, nodes) for value in arguments]
    texts += [f"{key}={spell(x, nodes)}" for key, x in keywords.items() if x is not None]
    function, bracket, pick = name.partition("[")
    template = f"{function}({','.join(texts)}){bracket}{pick}"
    if known is None:
        blanks = (f"zeros({node.shape},{name_of(node.dtype)})" for node in nodes)
        try:
            known = describe(nodes[0].session, template.format(*blanks))
        except errors.Error as error:
            # The caller never saw the expression.
            error.args = (re.sub(r"^at column \d+", function, str(error)),)
            raise

    # Its operands are stored, since the function may use each of them many times.
    def write(out: str, *names: str) -> list[Json]:
        return [assignment(out, template.format(*names))]

    return derive(*known, Steps(nodes, write, wording=template, can_fail=True))


def record_all(name: str, count: int, /, **keywords: Any) -> list[Node]:
    """The results of a function that has several, from one step. Compute them in one job."""
    picks = [record(f"{name}[{i}]", **keywords) for i in range(count)]
    operands = {key: value for key, value in keywords.items() if isinstance(value, Node)}

    def write(prefix: str, *names: str) -> list[Json]:
        out = [f"{prefix}_{i}" for i in range(count)]
        return [{"op": name, **keywords, **dict(zip(operands, names, strict=True)), "out": out}]

    # The step's own node has no value: its name is only the start of its results' names.
    step = derive(resolve(bool), (), Steps(list(operands.values()), write, can_fail=True))
    return [
        derive(pick.dtype, pick.shape, Formula([step], f"{{}}_{i}", Kind.VIEW))
        for i, pick in enumerate(picks)
    ]
