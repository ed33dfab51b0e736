"""Turns iterations of a Python loop into one loop of a job.

An iteration is recorded with a variable in each cell that changes. If its subscripts move, so is
the last one, and the two recordings give each offset as a function of the counter.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpujob import _array, errors
from gpujob._cell import Cell
from gpujob._dtypes import resolve
from gpujob._evaluate import ELEMENTS_PER_WEIGHT, MAX_JOB_WEIGHT, OWN_FAULTS, store_now
from gpujob._graph import (
    Formula,
    Graph,
    Kind,
    Node,
    Source,
    Steps,
    Variable,
    current_loop,
    operands_of,
    serials,
    total_weight,
    walk,
)
from gpujob._keeping import wide_part
from gpujob._plan import Plan, assignment, giving
from gpujob._ragged import NoLoopError, Padding
from gpujob._session import MAX_BACKLOG, Session
from gpujob._transport import Json

Arrays = dict[int, Any]  # by place
# Takes an iteration's number, the outer and the carried arrays, and each table's number.
Iterate = Callable[[int, Arrays, list[Any], Iterator[Any]], list[Any]]

COUNTER = "_k"
# So that a job stays within the daemon's 64 loops.
LEAST_WEIGHT = MAX_JOB_WEIGHT // 64
# The daemon checks and places an offset that follows the counter with this many operations or so.
OFFSET_SIZE = 8
# An index, or the start and stop of a slice that has all three parts.
OFFSET = re.compile(r"((?<=[\[,])\d+(?=[,\]]|:\d+:-?\d)|(?<=\d:)\d+(?=:-?\d))")
OUTSIDE = Variable("")


class Trace:
    """Each iteration reads the same `outer` arrays, and the `carried` ones that the last made."""

    def __init__(self, session: Session, outer: Arrays, carried: list[Any], since: int) -> None:
        self._session, self._outer, self._carried = session, outer, carried
        self._serial = next(serials)
        cells = [x._cell for x in outer.values() if x._cell.written > since]
        self._entries = {
            cell: self._variable(cell.dtype, cell.layout.shape)
            for cell in [*cells, *(x._cell for x in carried)]
        }
        self._replaced: set[Cell] = set()  # by a new one in each iteration
        self.writes_to_carried = False

    def record(self, iterate: Iterate, count: int, tables: list[NDArray[Any]], moves: bool) -> None:
        """Each table has a number for each iteration."""
        self._count = count
        self._tables = {self._variable(table.dtype, table.shape): table for table in tables}
        backlog, token = self._session.backlog, current_loop.set(self._serial)
        try:
            self._exits, self._body = self._record(iterate, 0)
            if moves:
                self._generalize(*self._record(iterate, self._count - 1))
        except (RuntimeError, *OWN_FAULTS) as error:
            raise NoLoopError from error
        finally:
            current_loop.reset(token)
            self._session.backlog = backlog
        numbers = self._count * len(self._tables)
        self._weight = total_weight(self._body) + numbers // ELEMENTS_PER_WEIGHT
        if self._weight > MAX_BACKLOG:
            raise NoLoopError

    @property
    def is_doubtful(self) -> bool:
        starts = (cell.read(cell.layout) for cell in self._entries)
        return any(node.is_doubtful for node in chain(starts, self._body))

    def results(self) -> tuple[dict[Cell, Node], list[Any]]:
        """The loop's result for each cell that it writes, and the carried arrays as they end."""
        if not self._entries:
            return {}, []
        session = self._session
        starts = [cell.read(cell.layout) for cell in self._entries]
        recipe = self._recipe(starts)
        # The loop's own node has no value: its name is only the start of its results' names.
        loop = Node(session, resolve(bool), (), recipe)
        ends = {
            cell: Node(session, x.dtype, x.shape, Formula([loop], f"{{}}_c{i}", Kind.CHECKED))
            for i, (cell, x) in enumerate(self._entries.items())
        }
        # Only a write that is made call by call can be undone, so a loop must be known to succeed.
        if self.is_doubtful:
            try:
                store_now([*ends.values()])
            except errors.Error as error:
                raise NoLoopError from error
        cells = {cell: cell.like(ends.pop(cell)) for cell in self._replaced}
        session.backlog += recipe.weight
        return ends, [x._through(cells.get(x._cell, x._cell)) for x in self._carried]

    def _variable(self, dtype: Any, shape: tuple[int, ...]) -> Node:
        return Node(self._session, dtype, shape, Variable(""), self._serial)

    def _pick(self, table: Node) -> Any:
        formula = Formula([table], f"{{}}[{COUNTER}]", Kind.VIEW, OFFSET_SIZE)
        return _array.wrap(Node(self._session, table.dtype, (), formula, self._serial))

    def _record(self, iterate: Iterate, iteration: int) -> tuple[list[Node], Graph]:
        twins = {cell: cell.like(entry) for cell, entry in self._entries.items()}

        def twin(array: Any) -> Any:
            return array._through(twins[array._cell]) if array._cell in twins else array

        outer = {place: twin(array) for place, array in self._outer.items()}
        ends = iterate(iteration, outer, [*map(twin, self._carried)], map(self._pick, self._tables))
        heirs = {x._cell: twins[x._cell] for x in self._outer.values() if x._cell in twins}
        for old, new in zip(self._carried, ends, strict=True):
            is_alike = type(new) is type(old) and new._view.is_same_as(old._view)
            if not is_alike or heirs.setdefault(old._cell, new._cell) is not new._cell:
                raise NoLoopError
        for cell, heir in heirs.items():
            if heir is not twins[cell]:
                is_new = type(heir) is Cell and heir.loop is self._serial
                is_alike = heir.dtype == cell.dtype and heir.layout.is_same_as(cell.layout)
                if not (is_new and is_alike) or heir in twins.values():
                    raise NoLoopError
                self._replaced.add(cell)
                self.writes_to_carried |= bool(twins[cell].written)
        if len(set(heirs.values())) < len(heirs):
            raise NoLoopError
        exits = [heirs[cell].read(heirs[cell].layout) for cell in self._entries]
        return exits, walk(exits, lambda x: x.source if x.serial > self._serial else OUTSIDE)

    def _generalize(self, exits: list[Node], last: Graph) -> None:
        """Makes the body's offsets lead from the first iteration's to the last's."""
        if len(last) != len(self._body):
            raise NoLoopError
        pairs = dict(zip(self._body, last, strict=True))
        padding, body = Padding(COUNTER, self._count), dict[Node, Source]()
        for a, b in pairs.items():
            x, y = self._body[a], last[b]
            is_alike = type(x) is type(y) and (a.dtype, len(a.shape)) == (b.dtype, len(b.shape))
            if not is_alike or [pairs[z] for z in operands_of(x)] != [*operands_of(y)]:
                raise NoLoopError
            is_ragged = any(z.shape != pairs[z].shape for z in operands_of(x))
            if isinstance(x, Formula) and isinstance(y, Formula):
                general = x if x.template == y.template else self._moving(x, y, padding)
                if x.kind is Kind.UPDATE and x.template != y.template and a.shape == b.shape:
                    if value := padding.written(general, x.template, y.template):
                        body[value], general.operands = value.source, [x.operands[0], value]
                elif is_ragged:
                    general = padding.masked(general, [z.shape for z in y.operands])
                x = general
            elif a is not b and (is_ragged or not are_same(x, y)):
                raise NoLoopError
            body[a] = x
        self._body = body
        if [pairs[x] for x in self._exits] != exits:
            raise NoLoopError

    def _moving(self, first: Formula, last: Formula, padding: Padding) -> Formula:
        parts, others = map(OFFSET.split, padding.longest(first.template, last.template))
        if parts[::2] != others[::2] or not first.template.startswith(("[", "{}[")):
            raise NoLoopError
        size = first.size
        for i in range(1, len(parts), 2):
            change, rest = divmod(int(others[i]) - int(parts[i]), self._count - 1)
            if rest:
                raise NoLoopError
            if change:
                parts[i], size = f"{parts[i]}{change:+}*{COUNTER}", size + OFFSET_SIZE
        return Formula(first.operands, "".join(parts), first.kind, size)

    def _recipe(self, starts: list[Node]) -> Steps:
        # What does not vary is stored beforehand, unless it is a number or is too wide to be.
        outer = dict[Node, Source]()
        for node in [node for node, source in self._body.items() if source is OUTSIDE]:
            wide = wide_part(node)
            for other in node, *chain(*map(operands_of, wide.values())):
                is_number = isinstance(source := other.source, np.generic)
                outer.setdefault(other, source if is_number else OUTSIDE)
            outer |= wide
        body = self._body | outer
        body = {node: body[node] for node in [*sorted(outer, key=lambda x: x.serial), *body]}
        invariants = [node for node, source in body.items() if source is OUTSIDE]
        entries, exits, count = list(self._entries.values()), self._exits, self._count
        tables = self._tables

        def write(prefix: str, *operands: str) -> list[Json]:
            carries = [f"{prefix}_c{i}" for i in range(len(entries))]
            columns = [f"{prefix}_n{i}" for i in range(len(tables))]
            names = map(Variable, [*carries, *columns, *operands[len(carries) :]])
            graph = body | dict(zip([*entries, *tables, *invariants], names, strict=True))
            plan = Plan(graph, exits, prefix, carries)
            plan.write_iteration(dict(zip(carries, exits, strict=True)))
            loop = {"steps": plan.steps, "iterations": count, "counter": COUNTER}
            setup = [*map(assignment, carries, operands), *map(giving, columns, tables.values())]
            return [*setup, loop] if plan.steps else setup

        return Steps([*starts, *invariants], write, weight=max(self._weight, LEAST_WEIGHT))


def are_same(a: Source, b: Any) -> bool:
    if isinstance(a, Steps):
        return a.wording is not None and a.wording == b.wording
    return isinstance(a, np.generic) and a.tobytes() == b.tobytes()
