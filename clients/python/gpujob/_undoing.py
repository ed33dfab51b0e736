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

from gpujob import errors
from gpujob._graph import Formula, Node, Recipe, current_loop, needs_of, walk
from gpujob._keeping import anchors

Store = Callable[[Sequence[Node]], None]


def undoable(new: Node, old: Node) -> Node:
    """A node of its own, since `new` may be another array's value too. A loop fails as a whole."""
    if current_loop.get() is not None or not isinstance(recipe := new.source, Recipe):
        return new
    node = Node(new.session, new.dtype, new.shape, recipe, new.loop)
    node.origin, node.before, node.is_doubtful = new.origin, old, old.is_doubtful
    return node


def undo(node: Node, before: Node) -> None:
    node.origin, node.is_doubtful, node.before = before.origin, before.is_doubtful, None
    node.source = before.source


def is_lasting(error: errors.Error) -> bool:
    """Whether the same job would always fail so. After any other error, a read can try again."""
    is_too_big = type(error) is errors.OutOfMemoryError and str(error).startswith("this needs")
    return is_too_big or isinstance(error, ValueError)


def fault_of(nodes: Sequence[Node], store: Store) -> str | None:
    try:
        store(nodes)
    except errors.Error as error:
        if not is_lasting(error):
            raise
        return re.sub(r"^steps\S* ", "", str(error))
    return None


def take_writes(queue: deque[Node], count: int) -> list[Node]:
    """The first nodes, up to the last of so many doubtful writes."""
    part = []
    while queue and count:
        part.append(node := queue.popleft())
        count -= node.before is not None
    while part and part[-1].before is None:
        queue.appendleft(part.pop())
    return part


def undo_each(roots: Sequence[Node], store: Store) -> Iterator[str]:
    """Computes the doubtful writes in order, more at a time while all is well. Gives each fault."""
    queue = deque(walk(roots, lambda node: Formula(needs_of(node, node.source), "")))
    last_use = {x.serial: node.serial for node in queue for x in needs_of(node, node.source)}
    count = 1
    while part := take_writes(queue, count):
        # What is needed later goes with the write, and so lets the earlier versions go.
        write = part[-1]
        needed = [x for x in part[:-1] if last_use.get(x.serial, math.inf) > write.serial]
        needed += filter(None, [write.before])
        needed = [y for x in needed if isinstance(x.source, Recipe) for y in anchors(x)]
        if not (fault := fault_of([*needed, write], store)):
            count *= 2
        elif count > 1:
            queue.extendleft(reversed(part))
            count = 1
        else:
            for node in needed:
                fault_of([node], store)
            if (fault := fault_of([write], store) if needed else fault) and write.before:
                undo(write, write.before)
                yield fault


def undo_failed_writes(error: errors.Error, roots: Sequence[Node], store: Store) -> None:
    """For an error that is about to reach the program, whose notes then say what was undone."""
    if not is_lasting(error):
        return
    # Its frames hold the failed job's nodes, and would keep each version of an array in memory.
    traceback.clear_frames(error.__traceback__)
    with suppress(errors.Error):
        for fault in undo_each(roots, store):
            note = f"Writes that failed were left out, and the others stand: {fault}"
            if note not in getattr(error, "__notes__", ()):
                error.add_note(note)
