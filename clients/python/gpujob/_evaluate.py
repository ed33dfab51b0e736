"""Decides when values are computed, and runs the jobs that compute them."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpujob import _collector as collector
from gpujob import errors
from gpujob._dtypes import DType, is_float, name_of, on_host, resolve
from gpujob._graph import (
    LARGE,
    SMALL,
    Graph,
    Node,
    Recipe,
    Shape,
    Steps,
    call_stack,
    current_loop,
    interrupt,
    is_pick,
    operands_of,
    serials,
    this_thread,
    total_weight,
    walk,
    weight_of,
)
from gpujob._job import Background, Origins, Result, Submission, encode, job_of
from gpujob._keeping import MAX_COMPANIONS, companions, laggards, overdue, pending, worth_keeping
from gpujob._plan import CHECKED, Plan, giving, outline
from gpujob._progress import Progress
from gpujob._session import MAX_BACKLOG, OVERRUN, PREFIX, Session, Temporary
from gpujob._transfer import upload
from gpujob._transport import Json
from gpujob._undoing import Undoing

# In nodes of weight 1, each of which takes at most two of a program's 10,000 steps.
MAX_JOB_WEIGHT = 4800
# So that a reply stays within the daemon's 262,144 elements.
MAX_WANTED = 256
# So that the largest job is under the 1 MiB that nginx takes by default.
ELEMENTS_PER_WEIGHT = 6
# Up to this many elements come back with a reply even if they may never be read.
TINY = 128
MAX_RECALLED_NODES = 1000
MAX_PRECEDENTS = 128
NAME = re.compile(PREFIX + r"[0-9a-f]+_\d+")

# What one value can fail with, through no fault of those that are computed with it.
OWN_FAULTS = (ValueError, TypeError, KeyError, MemoryError, errors.OutdatedError)

# The outline, the body with a {} for each name, and the origins of each line's latest job.
precedents: dict[object, tuple[object, str, Origins]] = {}


def check_session(session: Session, nodes: Sequence[Node]) -> None:
    for node in nodes:
        if node.session is not session:
            raise ValueError("these arrays belong to different clients")


def check_outside_loop(node: Node) -> None:
    if node.loop is not None:
        raise RuntimeError(
            "an array that varies in a loop has no single value: choose with np.where, stop with "
            "`until`, and return what you want to keep"
        )


def derive(dtype: DType, shape: Shape, recipe: Recipe) -> Node:
    """A lazy node, for a recipe that has operands."""
    session, loop = recipe.operands[0].session, None
    is_doubtful = recipe.can_fail if isinstance(recipe, Steps) else recipe.kind is CHECKED
    if is_doubtful:
        this_thread.fallible = this_thread.origin
    for operand in recipe.operands:
        is_doubtful |= operand.is_doubtful
        if operand.session is not session:
            check_session(session, [operand])
        if operand.loop is not None:
            if loop not in (None, operand.loop):
                raise RuntimeError("these arrays vary in different loops")
            loop = operand.loop
    return Node(session, dtype, shape, recipe, loop, is_doubtful)


def finish_background(session: Session) -> bool:
    """Waits for the job that was sent ahead, if any. If it failed, its values are still lazy."""
    background = session.lease.background
    return background is None or background.wait()


def graph_of(roots: Sequence[Node]) -> Graph:
    """If that is too much for one job, its earliest part is computed now."""
    for root in roots:
        check_outside_loop(root)
    finish_background(roots[0].session)
    while total_weight(graph := walk(roots)) > MAX_JOB_WEIGHT:
        totals = zip(graph, accumulate(map(weight_of, graph.values())), strict=True)
        head = {node for node, total in totals if total <= MAX_BACKLOG}
        # A step that has several results has no value to store, so they go with it.
        head |= {x for x in graph if is_pick(graph[x]) and operands_of(graph[x])[0] in head}
        needed = [x for node in graph if node not in head for x in operands_of(graph[node])]
        cut = [x for x in {*needed, *roots} & head if isinstance(graph[x], Recipe)]
        if not cut:
            break
        submission(walk(cut), cut, {}, lambda: None).run()
    return graph


@functools.cache
def widest(dtype: DType) -> DType:
    return np.dtype(complex if dtype.kind == "c" else float if is_float(dtype) else dtype)


def fetching(expression: str, dtype: DType) -> Json:
    # The shortest text of a narrower float could round twice on its way through Python's.
    wide = widest(dtype)
    return {"op": "eval", "expr": expression if wide == dtype else f"{name_of(wide)}({expression})"}


def fetched(data: Any, node: Node) -> Any:
    """A scalar if the node is 0-d."""
    if type(data) is float or type(data) is int or type(data) is bool:
        return node.dtype.type(data)
    return np.array(data, widest(node.dtype)).astype(node.dtype).reshape(node.shape)[()]


def written(
    graph: Graph,
    kept: Iterable[Node],
    outputs: Mapping[Node, Temporary],
    wanted: Sequence[Node],
    options: Mapping[str, object],
) -> tuple[bytes, Origins]:
    """A job's body. If the latest from the same line was like it, only the names are new."""
    names = {temporary.name: i for i, temporary in enumerate(outputs.values())}
    line, key = (next(reversed(graph)).origin, len(graph)), None
    if len(graph) <= MAX_RECALLED_NODES and not options:
        key = [*map(len, names)], outline(graph, names, kept, outputs, wanted)
        if (latest := precedents.get(line)) and latest[0] == key:
            return latest[1].format(*names).encode(), latest[2]
    plan = Plan(graph, kept)
    plan.write({node: temporary.name for node, temporary in outputs.items()})
    for node in wanted:
        plan.add(node, [fetching(plan.expression(node), node.dtype)])
    body = encode(job_of(plan.steps, options))
    if key:
        if len(precedents) > MAX_PRECEDENTS:
            precedents.clear()
        text = body.decode().replace("{", "{{").replace("}", "}}")
        text = NAME.sub(lambda x: f"{{{names[x[0]]}}}" if x[0] in names else x[0], text)
        precedents[line] = key, text, plan.origins
    return body, plan.origins


def submission(
    graph: Graph,
    roots: Sequence[Node],
    options: Mapping[str, object],
    result: Callable[[], Result],
    wanted: Sequence[Node] = (),
    *,
    is_ahead: bool = False,
) -> Submission[Result]:
    """Of the roots, the small ones that are `wanted` come back with the reply. 0-d ones only do."""
    session = roots[0].session
    wanted = [node for node in dict.fromkeys(wanted) if 0 < node.size <= SMALL][-MAX_WANTED:]
    kept = dict.fromkeys([*worth_keeping(graph), *roots])
    outputs = {node: Temporary(session) for node in kept if node.shape or node not in wanted}
    body, origins = written(graph, kept, outputs, wanted, options)
    for node in graph:
        node.was_fused = True

    def finish(report: Json) -> Result:
        for node, temporary in outputs.items():
            node.keep(temporary, report)
        steps = report.get("steps") or [report]
        for place, node in enumerate(wanted, -len(wanted)):
            elements = fetched(steps[place]["result"]["data"], node)
            if not node.shape:
                node.keep(elements, report)
            elif not np.isnan(elements).any():  # JSON has lost the bits of a NaN
                node.elements = elements
        graph.clear()
        if not is_ahead:
            collector.resume()
        return result()

    return Submission(session, body, finish, graph, {None: roots[-1].origin, **origins})


def prepare(
    roots: Sequence[Node], options: Mapping[str, object], result: Callable[[], Result]
) -> Submission[Result]:
    """The job that stores the roots, and does nothing else."""
    return submission(graph_of(roots), roots, options, result)


def compute(roots: Sequence[Node], *, fetch: int = 0, store: bool = False) -> None:
    """Computes the roots and their companions in one job. Up to `fetch` elements each come back."""

    def run(graph: Graph, extras: list[Node]) -> None:
        wanted = [node for node in extras if not node.shape or node.size <= min(fetch, TINY)]
        wanted += [node for node in roots if node.size <= fetch or not (node.shape or store)]
        submission(graph, [*extras, *roots], {}, lambda: None, wanted).run()

    def run_with_companions() -> None:
        graph = graph_of(roots)
        if extras := [node for node in companions(graph, roots) if node not in roots]:
            try:
                return run(graph_of([*extras, *roots]), extras)
            except OWN_FAULTS:
                # One that cannot be computed says so when it is read.
                roots[0].session.pending = []
        run(graph, [])

    interrupt()
    with Undoing(roots, store_now):
        run_with_companions()
    start_afresh(roots[0].session)


def compute_with(root: Node, options: Mapping[str, object]) -> None:
    with Undoing([root], store_now):
        prepare([root], options, lambda: None).run()


def storing(nodes: Sequence[Node]) -> Submission[None]:
    """A job in the midst of recording."""
    return submission(graph_of(nodes), nodes, {}, lambda: None, is_ahead=True)


def store_now(nodes: Sequence[Node]) -> None:
    storing(nodes).run()


def start_afresh(session: Session) -> None:
    """So that a program is cut into the same jobs, whatever came before it."""
    if not pending(session):
        session.backlog, session.call_stack = 0, []


def store(node: Node) -> Temporary:
    if not isinstance(node.source, Temporary):
        finish_background(node.session)
    while not isinstance(source := node.source, Temporary):
        compute([node], store=True)
    return source


def settle(node: Node, *, fetch: int = 0) -> Temporary | np.generic:
    """Computes the node unless that has been done."""
    if isinstance(node.source, Recipe):
        finish_background(node.session)
    while not isinstance(source := node.source, Temporary | np.generic):
        compute([node], fetch=fetch)
    return source


def settle_all(nodes: Sequence[Node]) -> None:
    interrupt()
    finish_background(nodes[0].session)
    if lazy := [node for node in nodes if not isinstance(node.source, Temporary | np.generic)]:
        compute(lazy, fetch=TINY)
    elif nodes[0].session.backlog:
        start_afresh(nodes[0].session)


def catch_up(overwritten: Node, written: Node) -> None:
    """Computes the small values that would keep a large array from being freed."""
    if overwritten.size >= LARGE and (nodes := laggards(overwritten, written)):
        with suppress(*OWN_FAULTS, *this_thread.excused):
            submission(graph_of(nodes), nodes, {}, lambda: None, nodes).run()


def let_inputs_go(node: Node) -> None:
    """For a value that is kept only in case a write must be undone."""
    if isinstance(node.source, Recipe):
        with suppress(*OWN_FAULTS, *this_thread.excused):
            store_now([node])


def send_ahead(session: Session, most: int) -> None:
    """Starts on what has been recorded, while recording goes on.

    It waits until the program has jumped back. Then each job of a loop begins and ends at the
    same place in the body, and so has the same formulas, which the daemon compiles only once.
    """
    if current_loop.get() is not None:
        return
    earlier, session.call_stack = session.call_stack, call_stack()
    if session.call_stack >= earlier and session.backlog <= most * OVERRUN:
        return
    with suppress(*this_thread.excused):
        send_now(session)


def send_now(session: Session) -> None:
    session.call_stack = []
    all_is_well = finish_background(session)
    session.backlog, session.lease.background = 0, None
    collector.before_job(stores_much=len(pending(session)) > MAX_COMPANIONS)
    if roots := overdue(session):
        with Undoing(roots, store_now):
            if all_is_well:
                session.lease.background = Background(storing(roots))
            else:
                # The first failure may have been of a value that is never read. A second is raised.
                store_now(roots)


def adopt(temporary: Temporary, description: Json, report: Json) -> Node:
    """A node for an array that the daemon has just made."""
    dtype, shape = resolve(description["dtype"]), tuple(description["shape"])
    node = Node(temporary.session, dtype, shape, temporary)
    node.report = report
    return node


def put(session: Session, values: ArrayLike, progress: Progress | None = None) -> Node:
    interrupt()
    array = on_host(values)
    array = np.asarray(array, resolve(array.dtype), order="C")
    temporary, session.uploaded = session.reserve(), next(serials)
    description = upload(array, temporary, progress)
    return adopt(temporary, description, description)


def take_in(session: Session, array: NDArray[Any]) -> Node:
    """A small array travels with the first job that needs it. Any other is uploaded now."""
    dtype = resolve(array.dtype)
    if not 0 < array.size <= SMALL or np.isnan(array).any():
        return put(session, array)
    elements = np.array(array, dtype, order="C")
    weight = 1 + elements.size // ELEMENTS_PER_WEIGHT
    session.backlog += weight
    recipe = Steps([], lambda out: [giving(out, elements)], False, weight, elements.tobytes())
    node = Node(session, dtype, array.shape, recipe)
    node.elements = elements
    return node
