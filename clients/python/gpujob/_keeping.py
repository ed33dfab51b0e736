"""Chooses which of the values that the program holds are computed beside those that it asks for."""

from collections.abc import Sequence

from gpujob._graph import (
    LARGE,
    Formula,
    Graph,
    Kind,
    Node,
    Recipe,
    is_pick,
    is_stored,
    needs_of,
    operands_of,
    weight_of,
)
from gpujob._session import Session, Temporary

# A value that takes more nodes than this to compute is costly to compute a second time.
SHALLOW = 48
# The latest of the held values, which are those that a job may take along.
MAX_COMPANIONS = 64
# A value is a summary of an array that has so many times its elements.
SUMMARY_RATIO = 8
# Of arrays that only recipes keep in memory.
MAX_PINNED = 16


def pending(session: Session) -> list[Node]:
    """The values that the program holds, and that are not computed yet."""
    nodes, references = [], []
    for reference in session.pending:
        if (
            (hold := reference())
            and isinstance((node := hold.node).source, Recipe)
            and not node.loop
        ):
            nodes.append(node)
            references.append(reference)
    session.pending = references
    return nodes


def glance(root: Node, most: int = SHALLOW) -> Graph:
    """The nodes nearest to the root: all that it needs, unless there are more than `most`."""
    seen: Graph = {}
    for node in (queue := [root]):
        if node not in seen:
            seen[node] = source = node.source
            if len(seen) > most:
                break
            queue += needs_of(node, source)
    return seen


def is_deep(near: Graph) -> bool:
    """A loop is, however few its nodes."""
    return len(near) > SHALLOW or any(map(is_pick, near.values()))


def largest_stored(graph: Graph) -> int:
    return max([node.size for node, source in graph.items() if is_stored(source)], default=0)


def wide_part(root: Node) -> Graph:
    """If it is a large outer product, or the like, the nodes of it that are best never stored."""
    wide: Graph = {}
    stack = [root] if root.size >= LARGE else []
    while stack:
        if (node := stack.pop()) not in wide:
            wide[node] = source = node.source
            if is_stored(source) or len(wide) > 2 * SHALLOW:
                return {}
            stack += (operand for operand in operands_of(source) if operand.size >= root.size)
    return wide


def anchors(node: Node) -> list[Node]:
    """What to store so that it is cheap to compute."""
    if not (wide := wide_part(node)):
        return [node]
    below = (operand for source in wide.values() for operand in operands_of(source))
    return [other for other in below if other not in wide and isinstance(other.source, Recipe)]


def companions(graph: Graph, roots: Sequence[Node]) -> list[Node]:
    """Summaries of the arrays that a job reads, and values that share its long history."""
    found = []
    for node in pending(roots[0].session)[-MAX_COMPANIONS:]:
        near = {} if node in roots else glance(node)
        if any(x.shape or weight_of(near[x]) > SHALLOW for x in near.keys() & graph.keys()):
            if is_deep(near):
                found += anchors(node)
            elif not node.shape or node.size * SUMMARY_RATIO <= largest_stored(near):
                found.append(node)
    return found


def laggards(overwritten: Node, written: Node) -> list[Node]:
    """Summaries that would keep an old version of an array in memory."""
    return [
        node
        for node in pending(overwritten.session)[-MAX_COMPANIONS:]
        if node.size * SUMMARY_RATIO <= overwritten.size and node is not written
        if overwritten in glance(node)
    ]


def overdue(session: Session) -> list[Node]:
    """What to compute once much has been recorded. The other values are forgotten, as cheap."""
    graphs = {node: glance(node) for node in pending(session)}
    pinned = {
        node
        for near in graphs.values()
        for node, source in near.items()
        if isinstance(source, Temporary) and not node.is_held
    }
    if len(pinned) <= MAX_PINNED:
        kept = [node.hold for node, near in graphs.items() if not pinned.isdisjoint(near)]
        session.pending, pinned = list(filter(None, kept[-MAX_COMPANIONS:])), set()
    else:
        session.pending = []
    return [
        anchor
        for node, near in graphs.items()
        if is_deep(near) or not pinned.isdisjoint(near)
        for anchor in anchors(node)
    ]


def worth_keeping(graph: Graph) -> list[Node]:
    """Values of a job that the program holds, and would otherwise pay for again and again."""
    redone: set[Node] = set()
    kept = []
    largest = 0
    for node, source in graph.items():
        if node.was_fused or redone:
            repeats = (
                node.was_fused and isinstance(source, Formula) and source.kind is not Kind.VIEW
            )
            if repeats or not redone.isdisjoint(operands_of(source)):
                redone.add(node)
        if node.hold and node.hold() and isinstance(source, Recipe):
            if node in redone:
                largest = largest or largest_stored(graph)
            if is_stored(source) or (node in redone and node.size <= largest):
                kept.append(node)
                redone.discard(node)
    return kept
