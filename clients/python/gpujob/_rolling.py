"""Puts a loop in place of each stretch of a graph that repeats."""

from collections.abc import Collection, Sequence, Set
from itertools import chain, islice
from typing import Any, cast

import numpy as np

from gpujob._dtypes import resolve
from gpujob._graph import Formula, Graph, Kind, Node, Source, Steps, Variable, operands_of
from gpujob._keeping import wide_part
from gpujob._plan import LoopStep, Plan, assignment, giving
from gpujob._repeats import LEAST_NODES, OFFSET, Repeat, Trace, offsets_of
from gpujob._transport import Json

COUNTER = "_k"
# The daemon allows a program no more. The repeats beyond them are sent step by step.
MAX_LOOPS = 64
# The daemon checks and places an offset that follows the counter with this many operations or so.
OFFSET_SIZE = 8


def rolled(graph: Graph, roots: Collection[Node]) -> Graph:
    """A graph that computes the same. Of each loop's nodes, it has only the last carried ones."""
    if len(graph) < LEAST_NODES:
        return graph
    replacements: dict[Node, Graph | None] = {}
    for repeat in islice(Trace(graph, roots).repeats(), MAX_LOOPS):
        replacements |= dict.fromkeys(chain(*repeat.iterations))
        replacements[repeat.iterations[-1][-1]] = Loop(graph, repeat, replacements.keys()).graph()
    result: Graph = {}
    for node, source in graph.items():
        if node not in replacements:
            result[node] = source
        elif replacement := replacements[node]:
            result |= replacement
    return result


class Loop:
    """Its body is the second iteration's nodes, so the first's stand for the carried values."""

    def __init__(self, graph: Graph, repeat: Repeat, replaced: Set[Node]) -> None:
        self._repeat = repeat
        self._session = repeat.iterations[0][0].session
        self._tables: dict[Node, Any] = {}  # each has a number for each iteration
        self._picks: Graph = {}  # of those
        columns = zip(*repeat.iterations, strict=True)
        self._body = {
            nodes[1]: self._in_general([*map(graph.__getitem__, nodes)]) for nodes in columns
        }
        self._entries, self._exits, self._lasts = (
            [repeat.iterations[k][i] for i in repeat.carried] for k in (0, 1, -1)
        )

        def outside() -> Graph:
            inner = {*self._body, *self._entries, *self._tables, *self._picks}
            read = (node for source in self._body.values() for node in operands_of(source))
            return {node: graph[node] for node in read if node not in inner}

        # What does not vary is stored beforehand, unless it is too wide to be.
        for node in outside():
            if replaced.isdisjoint(wide := wide_part(node)):
                self._body |= wide
        self._body = dict(sorted(self._body.items(), key=lambda item: item[0].serial))
        outer = outside()
        self._constants: Graph = {x: y for x, y in outer.items() if isinstance(y, np.generic)}
        self._invariants = [node for node in outer if node not in self._constants]

    def graph(self) -> Graph:
        """The loop's own node has no value: its name is only the start of the carried ones'."""
        steps = Steps([*self._repeat.starts, *self._invariants], self._write)
        loop = Node(self._session, resolve(bool), (), steps, origin=self._exits[0].origin)
        lasts = {x: Formula([loop], f"{{}}_c{i}", Kind.VIEW) for i, x in enumerate(self._lasts)}
        return {loop: steps, **lasts}

    def _in_general(self, sources: Sequence[Source]) -> Source:
        """A source for what one operation does in iteration number COUNTER."""
        first, second = sources[:2]
        if isinstance(second, np.generic):
            numbers = np.array(sources)
            is_constant = numbers.tobytes() == second.tobytes() * len(sources)
            return second if is_constant else self._pick(numbers).source
        if not isinstance(second, Formula):
            return second
        assert isinstance(first, Formula)
        formulas = cast(Sequence[Formula], sources)
        # Offsets move evenly, so the first two show whether they do.
        if len({x.template for x in (formulas if second.variant else formulas[:2])}) < 2:
            return second
        if second.variant:
            with np.errstate(over="ignore"):
                numbers = np.array([x.variant[2] for x in formulas if x.variant], second.variant[1])
            picked = self._pick(numbers)
            self._picks[picked] = picked.source
            return Formula([*second.operands, picked], second.variant[0])
        texts, starts = OFFSET.split(first.template), offsets_of(first.template)
        steps = [b - a for a, b in zip(starts, offsets_of(second.template), strict=True)]
        offsets = [
            f"{a}{n:+}*{COUNTER}" if n else str(a) for a, n in zip(starts, steps, strict=True)
        ]
        template = "".join(chain(*zip(texts, [*offsets, ""], strict=True)))
        return Formula(
            second.operands,
            template,
            second.kind,
            second.size + OFFSET_SIZE * sum(map(bool, steps)),
        )

    def _pick(self, numbers: Any) -> Node:
        table = Node(self._session, numbers.dtype, numbers.shape, Variable(""))
        self._tables[table] = numbers
        return Node(
            self._session,
            numbers.dtype,
            (),
            Formula([table], f"{{}}[{COUNTER}]", Kind.VIEW, OFFSET_SIZE),
        )

    def _write(self, prefix: str, *operands: str) -> list[Json]:
        carries = [f"{prefix}_c{i}" for i in range(len(self._entries))]
        tables = [f"{prefix}_n{i}" for i in range(len(self._tables))]
        outside = zip(
            [*self._entries, *self._tables, *self._invariants],
            [*carries, *tables, *operands[len(carries) :]],
            strict=True,
        )
        graph: Graph = {node: Variable(name) for node, name in outside}
        plan = Plan(
            graph | self._constants | self._picks | self._body, self._exits, prefix, carries
        )
        plan.write_iteration(dict(zip(carries, self._exits, strict=True)))
        loop = LoopStep(steps=plan.steps, iterations=len(self._repeat.iterations), counter=COUNTER)
        loop.origins = plan.origins
        starts = map(assignment, carries, operands)
        return [*starts, *map(giving, tables, self._tables.values()), loop]
