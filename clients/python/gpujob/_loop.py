"""Records a loop's body, and writes it as a program that the daemon iterates."""

import json
from collections.abc import Callable, Mapping
from itertools import chain
from typing import TypeVar, cast

from gpujob import errors
from gpujob._array import Array, node_of, wrap
from gpujob._evaluate import adopt, check_outside_loop, settle, settle_all, store
from gpujob._graph import (
    Formula,
    Node,
    Recipe,
    Source,
    Steps,
    Variable,
    current_loop,
    interrupt,
    operands_of,
    walk,
)
from gpujob._job import Submission, to_json
from gpujob._plan import Plan, assignment
from gpujob._session import Session
from gpujob._transport import Json

State = TypeVar("State", bound=Array | tuple[Array, ...])
UNREAD = Variable("")


def unpack(session: Session, state: object) -> list[Node]:
    values = state if isinstance(state, tuple) else (state,)
    if not values or not all(isinstance(value, Array) for value in values):
        raise TypeError("a loop's state is a gpujob.Array, or a tuple of them")
    return [node_of(session, value) for value in values]


def pack(nodes: list[Node], like: State) -> State:
    arrays = [wrap(node) for node in nodes]
    if not isinstance(like, tuple):
        return cast(State, arrays[0])
    return cast(State, getattr(like, "_make", tuple)(arrays))


def check_carried(old: list[Node], new: list[Node]) -> None:
    if len(old) != len(new):
        raise TypeError(f"the body was given {len(old)} arrays, and returned {len(new)}")
    for index, (before, after) in enumerate(zip(old, new, strict=True)):
        change = f"the body turns array {index} of the state from"
        if before.dtype != after.dtype:
            raise errors.DtypeMismatchError(f"{change} {before.dtype} into {after.dtype}")
        if before.shape != after.shape:
            raise errors.ShapeMismatchError(f"{change} {before.shape} into {after.shape}")


def wording(source: Source) -> str:
    """What a recipe does, whatever its operands. No seed matters: each iteration draws anew."""
    if isinstance(source, Formula):
        return source.template
    if not isinstance(source, Steps):
        return repr(source)
    steps = source.write("out", *(f"in{i}" for i in range(len(source.operands))))
    return json.dumps(to_json([{**step, "seed": None} for step in steps]))


def have_equal_values(a: Node, b: Node) -> bool:
    x, y = wrap(a), wrap(b)
    return bool(((x == y) | ((x != x) & (y != y))).all())


def are_alike(first: list[Node], second: list[Node]) -> bool:
    """Whether two recordings do the same operations on the same values."""
    pairs = list(zip(first, second, strict=True))
    seen = set()
    while pairs:
        a, b = pair = pairs.pop()
        if a is b or pair in seen:
            continue
        seen.add(pair)
        if a.dtype != b.dtype or a.shape != b.shape or a.loop is not b.loop:
            return False
        x, y = a.source, b.source
        if a.loop or (isinstance(x, Recipe) and isinstance(y, Recipe)):
            if wording(x) != wording(y):
                return False
            pairs += zip(operands_of(x), operands_of(y), strict=True)
        elif not have_equal_values(a, b):
            return False
    return True


def prepare_loop(
    session: Session,
    body: Callable[[State], State],
    state: State,
    until: Callable[[State, State], Array] | None,
    options: Mapping[str, object],
) -> Submission[State]:
    if current_loop.get() is not None:
        raise RuntimeError("loops do not nest: write the inner one as a Python loop")
    interrupt()
    first = unpack(session, state)
    loop = object()
    names = [f"_state{i}" for i in range(len(first))]

    def variables() -> list[Node]:
        pairs = zip(first, names, strict=True)
        return [Node(session, x.dtype, x.shape, Variable(name), loop) for x, name in pairs]

    old, latest = variables(), variables() if until else []

    def record() -> tuple[list[Node], list[Node]]:
        token = current_loop.set(loop)
        try:
            new = unpack(session, body(pack(old, state)))
            check_carried(old, new)
            test = unpack(session, until(pack(old, state), pack(latest, state))) if until else []
            return new, test
        finally:
            current_loop.reset(token)

    new, test = record()
    if not are_alike([*new, *test], [*chain(*record())]):
        raise RuntimeError(
            "the loop did something else when it was recorded a second time, and the daemon can "
            "repeat only one recording: draw with gpu.random, and keep counters in the state"
        )

    def source_of(node: Node) -> Source:
        """What does not vary is computed once, beforehand."""
        if node.loop is not loop:
            check_outside_loop(node)
            return settle(node)
        return node.source

    inputs = [store(node) for node in first]
    # In one job, since several may come from one factorisation.
    reached = walk([*new, *test], lambda node: node.source if node.loop is loop else UNREAD)
    if invariants := [node for node in reached if node.loop is None]:
        settle_all(invariants)
    earlier = {node: Variable(f"_old{i}") for i, node in enumerate(old)}
    graph = walk(new, source_of)
    test_graph = walk(test, lambda node: earlier.get(node) or source_of(node))

    plan = Plan(graph, new, own=names)
    for (node, variable), name in zip(earlier.items(), names, strict=True):
        if node in test_graph:
            plan.steps.append(assignment(variable.name, name))
    plan.write_iteration(dict(zip(names, new, strict=True)))
    test_plan = Plan(test_graph, test, "_test")
    test_plan.steps, test_plan.origins = plan.steps, plan.origins
    test_plan.write({})

    outputs = [session.reserve() for _ in first]
    job = {
        "setup": list(map(assignment, names, (value.name for value in inputs))),
        "steps": plan.steps or [assignment(names[0], names[0])],
        "until": test_plan.expression(test[0]) if test else None,
        "finally": list(map(assignment, (output.name for output in outputs), names)),
        **options,
    }

    def finish(report: Json) -> State:
        steps = report["steps"][-len(outputs) :]
        pairs = zip(outputs, steps, strict=True)
        return pack([adopt(output, step["result"], report) for output, step in pairs], state)

    return Submission(session, job, finish, (inputs, graph, test_graph), plan.origins)
