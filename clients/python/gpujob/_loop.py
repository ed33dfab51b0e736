"""Records a loop's body, and writes it as a program that the daemon iterates."""

import json
from collections.abc import Callable, Mapping
from itertools import chain
from typing import TypeVar, cast

import numpy as np

from gpujob import errors
from gpujob._array import Array, node_of, wrap
from gpujob._evaluate import MAX_PRECEDENTS, adopt, check_outside_loop, settle, settle_all, store
from gpujob._graph import (
    Formula,
    Node,
    Recipe,
    Source,
    Steps,
    Variable,
    caller,
    current_loop,
    interrupt,
    operands_of,
    walk,
)
from gpujob._job import Submission, to_json
from gpujob._plan import Plan, assignment, outline
from gpujob._session import Session, Temporary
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
    if isinstance(a.source, np.generic) and isinstance(b.source, np.generic):
        return bool(a.source == b.source or (a.source != a.source and b.source != b.source))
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


def run_loop(
    session: Session,
    body: Callable[[State], State],
    state: State,
    until: Callable[[State, State], Array] | None,
    options: Mapping[str, object],
) -> State:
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

    def check() -> None:
        if not are_alike([*new, *test], [*chain(*record())]):
            session.loops.pop(origin, None)
            raise RuntimeError(
                "the loop did something else when it was recorded a second time, and the daemon "
                "can repeat only one recording: draw with gpu.random, and keep counters in the "
                "state"
            )

    new, test = record()
    earlier = {node: Variable(f"_old{i}") for i, node in enumerate(old)}
    graph = walk(new, lambda node: node.source if node.loop is loop else UNREAD)
    test_graph = walk(test, lambda x: earlier.get(x, x.source) if x.loop is loop else UNREAD)
    invariants = [node for node in graph | test_graph if node.loop is not loop]
    # A line that has passed the check before is checked while its job runs. But a job for the check
    # would wait for that one, so the loop must have an end, and make no arrays to be compared.
    known = session.loops.get(origin := caller())
    can_overlap = known is not None and options["iterations"] is not None
    for node in invariants:
        is_stored = type(node.source) is Temporary and node.serial < old[0].serial
        can_overlap &= is_stored or isinstance(node.source, np.generic)
    if not can_overlap:
        check()

    inputs = [store(node) for node in first]
    for node in invariants:
        check_outside_loop(node)
    # What does not vary is computed beforehand, in one job: several may share a factorisation.
    if invariants:
        settle_all(invariants)
    for each in graph, test_graph:
        each.update({node: settle(node) for node in invariants if node in each})

    saved = {x.name: names[i] for i, (node, x) in enumerate(earlier.items()) if node in test_graph}
    numbers: dict[str, int] = {}
    key = outline(graph, numbers, new), numbers, saved
    if known is None or known[0] != key:
        plan = Plan(graph, new, own=names)
        plan.steps += map(assignment, saved, saved.values())
        plan.write_iteration(dict(zip(names, new, strict=True)))
        if len(session.loops) > MAX_PRECEDENTS:
            session.loops.clear()
        known = session.loops[origin] = key, plan.steps, plan.origins
    plan = Plan(test_graph, test, "_test")
    plan.steps, plan.origins = list(known[1]), dict(known[2])
    plan.write({})

    outputs = [session.reserve() for _ in first]
    job = {
        "setup": list(map(assignment, names, (value.name for value in inputs))),
        "steps": plan.steps or [assignment(names[0], names[0])],
        "until": plan.expression(test[0]) if test else None,
        "finally": list(map(assignment, (output.name for output in outputs), names)),
        **options,
    }

    def finish(report: Json) -> State:
        steps = report["steps"][-len(outputs) :]
        pairs = zip(outputs, steps, strict=True)
        return pack([adopt(output, step["result"], report) for output, step in pairs], state)

    submission = Submission(session, job, finish, (inputs, graph, test_graph), plan.origins)
    return submission.run_checking(check) if can_overlap else submission.run()
