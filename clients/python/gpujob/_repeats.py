"""Finds the stretches of a graph that repeat, as a Python loop leaves them.

Two iterations are alike if they do the same operations, on operands that are either the very same
or one iteration on. Their subscripts may rise evenly, and some of their numbers may be anything.
"""

import functools
import re
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from itertools import accumulate, compress, count
from operator import ne, sub

import numpy as np

from gpujob._graph import (
    DIGIT_BITS,
    Formula,
    Graph,
    Kind,
    Node,
    Outline,
    Source,
    Steps,
    operands_of,
    position_of,
)
from gpujob._session import Temporary

LEAST_ITERATIONS = 4
LEAST_NODES = 32
# A function that the body calls several times repeats sooner than the body does.
PERIODS_TRIED = 4

# An index, or the start and stop of a slice that has all three parts.
OFFSET = re.compile(r"(?<=[\[,])\d+(?=[,\]]|:\d+:-?\d)|(?<=\d:)\d+(?=:-?\d)")
SLICE = re.compile(r"(\d+):(\d+):")


@dataclass(frozen=True)
class Repeat:
    iterations: list[list[Node]]
    carried: list[int]  # the places in an iteration of the values that the next one reads
    starts: list[Node]  # what the first reads in their stead


def offsets_of(template: str) -> list[int]:
    return list(map(int, OFFSET.findall(template)))


@functools.lru_cache(8192)
def subscript_outline(template: str) -> Outline:
    """What stays as a subscript moves, which includes its slices' lengths, and its offsets."""
    if not template.startswith(("[", "{}[")):
        return template, 0
    lengths = [int(stop) - int(start) for start, stop in SLICE.findall(template)]
    digits = 0
    for offset in OFFSET.findall(template):
        digits = (digits << DIGIT_BITS) + int(offset)
    return (OFFSET.sub("#", template), *lengths), digits


def outline(node: Node, source: Source) -> Outline:
    if type(source) is Formula:
        is_elementwise = source.kind is Kind.ELEMENTWISE
        return (source.template, 0) if is_elementwise else subscript_outline(source.template)
    if isinstance(source, Steps):
        return node if source.wording is None else (source.wording, len(source.operands)), 0
    return None if isinstance(source, np.generic) else node, 0


class Trace:
    """A graph's operations in the order recorded, each described by numbers."""

    def __init__(self, graph: Graph, roots: Collection[Node]) -> None:
        self.nodes: list[Node] = []
        self.places: dict[Node, int] = {}
        self._graph = graph
        # Plain integers, since Python's garbage collector would go over tuples again and again.
        self.keys: list[int] = []  # equal for operations that are alike
        self.inputs: list[int] = []  # its operands' places and its offsets, as digits
        self.spans = spans = [0] * len(graph)  # how long each is needed
        nodes, places, keys, inputs = self.nodes, self.places, self.keys, self.inputs
        by_offset: dict[Hashable, int] = {}
        by_position: dict[Hashable, int] = {}
        for node, source in graph.items():
            if type(source) is Temporary:
                # The inputs' places are so far apart that no period leads from one to another.
                places[node] = -len(graph) * (len(places) + 1)
                continue
            places[node] = place = len(nodes)
            nodes.append(node)
            if type(source) is Formula:
                wording, digits = source.outline or outline(node, source)
                operands = source.operands
            else:
                (wording, digits), operands = outline(node, source), operands_of(source)
            for operand in operands:
                digits = (digits << DIGIT_BITS) + (earlier := places[operand])
                if earlier >= 0:
                    spans[earlier] = place - earlier
            key = wording, node.dtype, node.shape, node.origin[1]
            if (number := by_offset.get(key)) is None:
                number = by_position.setdefault((key[:3], position_of(node.origin)), place)
                by_offset[key] = number
            keys.append(number)
            inputs.append(digits)
        for root in roots:
            if places[root] >= 0:
                spans[places[root]] = 2 * len(graph)  # longer than any period

    def operands(self, place: int) -> list[int]:
        return [self.places[operand] for operand in operands_of(self._graph[self.nodes[place]])]

    def run_from(self, start: int, period: int) -> int:
        """Up to where each operation is like the one a period later."""
        keys, spans, inputs = self.keys, self.spans, self.inputs
        second, end = start + period, len(keys) - period
        for i in range(start, min(second, end)):
            if spans[i] != spans[i + period] or keys[i] != keys[i + period]:
                return i
            if spans[i] > 2 * period or not self._reads_alike(i, period):
                return i
        # The rest is compared at C's speed, in stretches that double.
        while second < end:
            stop = min(end, 2 * second - start + LEAST_NODES)
            here, later = slice(second, stop), slice(second + period, stop + period)
            steps = list(map(sub, inputs[second : later.stop], inputs[second - period : stop]))
            pairs = (keys[here], keys[later]), (spans[here], spans[later])
            if unlike := [
                next(compress(count(second), map(ne, a, b)))
                for a, b in (*pairs, (steps[:-period], steps[period:]))
                if a != b
            ]:
                return min(unlike)
            second = stop
        return end

    def _reads_alike(self, place: int, period: int) -> bool:
        changes = map(sub, self.operands(place + period), self.operands(place))
        return {0, period}.issuperset(changes)

    def best_phase(self, start: int, period: int) -> int | None:
        """Where to begin an iteration, so that the fewest bytes pass from one to the next."""
        costs, twice = [0] * (3 * period + 1), 1 << 80
        for i in range(period):
            node, end = self.nodes[start + i], i + self.spans[start + i]
            for last, cost in (end, node.size * node.dtype.itemsize + 1), (end - period, twice):
                if last > i:
                    costs[i + 1] += cost
                    costs[last + 1] -= cost
        totals = list(accumulate(costs))
        cost, phase = min((sum(totals[i:-1:period]), i) for i in range(period))
        return phase if cost < twice else None

    def repeat_in(self, start: int, stop: int, period: int) -> Repeat | None:
        if (phase := self.best_phase(start, period)) is None:
            return None
        start += phase
        carried = [i for i in range(period) if i + self.spans[start + i] >= period]
        # The first iteration may start from values of other shapes, as `total = 0` does.
        if not self._starts_alike(start, period, carried):
            start += period
        firsts = range(start, stop + 1, period)
        if len(firsts) < LEAST_ITERATIONS or not self._starts_alike(start, period, carried):
            return None
        iterations = [self.nodes[first : first + period] for first in firsts]
        return Repeat(iterations, carried, [self.nodes[start + i - period] for i in carried])

    def _starts_alike(self, start: int, period: int, carried: list[int]) -> bool:
        """Whether the first iteration reads no further back than the others, and reads alike."""
        for i in range(start, start + period):
            for first, second in zip(self.operands(i), self.operands(i + period), strict=True):
                if first != second and first < max(start - period, 0):
                    return False
        pairs = ((self.nodes[start + i - period], self.nodes[start + i]) for i in carried)
        return all((a.dtype, a.shape) == (b.dtype, b.shape) for a, b in pairs)

    def repeats(self) -> Iterator[Repeat]:
        following = [0] * len(self.keys)  # the next place with the same key, if any
        nearest = following.copy()  # by key
        for place in reversed(range(len(self.keys))):
            key = self.keys[place]
            following[place], nearest[key] = nearest[key], place
        tried: dict[int, int] = {}  # up to where each period is known to fail
        start = 0
        while start < len(self.keys):
            other, free = start, start + 1
            for _ in range(PERIODS_TRIED):
                if not (other := following[other]):
                    break
                if tried.get(period := other - start, 0) > start:
                    continue
                stop = tried[period] = self.run_from(start, period)
                is_long = stop - start >= max(LEAST_ITERATIONS * period, LEAST_NODES)
                if is_long and (repeat := self.repeat_in(start, stop, period)):
                    yield repeat
                    free = self.places[repeat.iterations[-1][-1]] + 1
                    break
            start = free
