"""Keeps an array whole when a write to it fails.

NumPy raises before it writes. Here the error comes later, so a doubtful write remembers the value
before it. When its error is raised, that value takes its place, and all that follows is as if the
program had caught the error at once.
"""

import math
import re
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from gpujob import errors
from gpujob._graph import Node, Recipe, needs_of, this_thread, walk
from gpujob._job import encode, job_of
from gpujob._keeping import anchors
from gpujob._plan import Plan
from gpujob._session import Temporary

Store = Callable[[Sequence[Node]], None]


def undoable(new: Node, old: Node) -> Node:
    """A node of its own, since `new` may be another array's value too."""
    if not isinstance(recipe := new.source, Recipe):
        return new
    # Once undone it is `old`, so it is only as doubtful as that.
    node = Node(new.session, new.dtype, new.shape, recipe, origin=new.origin)
    node.before, node.is_doubtful = old, old.is_doubtful
    return node


def could_fit(nodes: Sequence[Node]) -> bool:
    """Whether the daemon could compute them if it held nothing else."""
    transport, graph = nodes[0].session.transport, walk(nodes)
    plan = Plan(graph, nodes)
    plan.write({node: f"explained{i}" for i, node in enumerate(nodes)})
    body = encode(job_of(plan.steps, {}))
    try:
        job = transport.request("POST", "/v1/jobs?explain=1", body, expect="peak_bytes")
    except errors.OutOfMemoryError:
        return False
    inputs = [x.size * x.dtype.itemsize for x in graph if type(graph[x]) is Temporary]
    status = transport.request("GET", "/status", expect="memory")
    return bool(job["peak_bytes"] + sum(inputs) <= status["memory"]["limit_bytes"])


def is_lasting(error: errors.Error, nodes: Sequence[Node]) -> bool:
    """Whether they would always fail so. After any other error, a read can try again."""
    if isinstance(error, errors.OutOfMemoryError):
        return not could_fit(nodes)
    return isinstance(error, ValueError)


def fault_of(nodes: Sequence[Node], store: Store) -> str | None:
    """Computes them, but for the parts that are too wide to store."""
    lazy = [x for node in nodes if isinstance(node.source, Recipe) for x in anchors(node)]
    try:
        if lazy:
            store(lazy)
    except errors.Error as error:
        if not is_lasting(error, lazy):
            raise
        return re.sub(r"^steps\S* ", "", str(error))
    return None


def history(roots: Sequence[Node]) -> deque[Node]:
    """All that they need, or would need if every doubtful write were undone, in order."""
    found, stack = set(), list(roots)
    while stack:
        if (node := stack.pop()) not in found:
            found.add(node)
            stack += needs_of(node, node.source)
    return deque(sorted(found, key=lambda node: node.serial))


def take_writes(queue: deque[Node], count: int) -> list[Node]:
    """The first nodes, up to the last of so many doubtful writes."""
    part = []
    while queue and count:
        part.append(node := queue.popleft())
        count -= node.before is not None
    while part and part[-1].before is None:
        queue.appendleft(part.pop())
    return part


def failed_writes(roots: Sequence[Node], store: Store) -> Iterator[tuple[Node, Node, str]]:
    """Computes the doubtful writes in order, more at a time while all is well.

    Gives each that fails, with the value before it and the fault, to be undone before the next.
    """
    queue, count = history(roots), 1
    last_use = {x.serial: node.serial for node in queue for x in needs_of(node, node.source)}
    while (part := take_writes(queue, count)) and (before := (write := part[-1]).before):
        # What is needed later goes with the write, and so lets the earlier versions go.
        live = [x for x in part[:-1] if last_use.get(x.serial, math.inf) > write.serial]
        if not fault_of([*live, write], store):
            count *= 2
        elif count > 1:
            queue.extendleft(reversed(part))
            count = 1
        else:
            for node in *live, before:
                fault_of([node], store)
            if fault := fault_of([write], store):
                yield write, before, fault


class Undoing:
    """Surrounds a job for the roots. An error that will reach the program says what was undone."""

    def __init__(self, roots: Sequence[Node], store: Store) -> None:
        self._roots, self._store = roots, store

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: Any) -> None:
        if isinstance(error, errors.Error) and not this_thread.excused:
            # They hold the failed job's nodes, and would keep each version of an array in memory.
            traceback.clear_frames(trace)
            # If they are too much for one job, the daemon cannot say, and the trials will.
            with suppress(errors.Error):
                if not is_lasting(error, self._roots):
                    return
            with suppress(errors.Error):
                self._undo(error)

    def _undo(self, error: errors.Error) -> None:
        for write, before, fault in failed_writes(self._roots, self._store):
            note = f"Writes that failed were left out, and the others stand: {fault}"
            if note not in getattr(error, "__notes__", ()):
                error.add_note(note)
            write.origin, write.is_doubtful, write.before = before.origin, before.is_doubtful, None
            write.source = before.source
