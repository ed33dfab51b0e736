"""Indexing by arrays of integers and by masks, composed from the daemon's functions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpujob import _operations as operations
from gpujob._calls import record
from gpujob._cell import Cell, kept
from gpujob._evaluate import derive, settle, take_in
from gpujob._graph import Node, Steps, hold
from gpujob._operations import elementwise
from gpujob._plan import assignment
from gpujob._transport import Json
from gpujob._view import Order, View, inverse, transposed

Picker = Node | NDArray[Any]
PICKERS = Node, np.ndarray


def is_picker(item: object) -> bool:
    return isinstance(item, PICKERS)


def rank_of(item: Any) -> int:
    """How many axes an item of an index uses up."""
    if is_picker(item) and item.dtype == bool:
        return len(item.shape)
    return item is not None and item is not ...


def count_of(mask: Node) -> int:
    count = settle(operations.reduce(np.sum, mask, None, False))
    assert isinstance(count, np.generic)
    return int(count.item())


def flat_nonzero(mask: Node) -> Node:
    """Counts at once, since the result's shape depends on it, but once only for a held mask."""

    def find() -> Node:
        count = count_of(mask)
        return record("flatnonzero", mask, size=count, known=(np.dtype("int64"), (count,)))

    return kept(hold(mask), flat_nonzero, find) if mask.is_held else find()


class Selection:
    """What an index with arrays in it selects. They pick from `view`'s axes `start` to `stop`."""

    def __init__(self, cell: Cell, view: View, items: Sequence[Any]) -> None:
        ranks = list(map(rank_of, items))
        spare = len(view.shape) - sum(ranks)
        basic: list[Any] = []
        picked: list[int] = []
        places = []  # of the arrays, and of the integers, which NumPy counts among them
        axis = 0
        for place, (item, rank) in enumerate(zip(items, ranks, strict=True)):
            if is_picker(item):
                places.append((place, axis))
                basic += [slice(None)] * rank
                picked += range(axis, axis + rank)
                axis += rank
                continue
            basic.append(item)
            if isinstance(item, int):
                places.append((place, axis))
            else:
                axis += spare if item is ... else 1
        view = view.subscript(basic)
        are_adjacent = places[-1][0] - places[0][0] == len(places) - 1
        self.start = places[0][1] if are_adjacent else 0
        self.stop = self.start + len(picked)
        order = [axis for axis in range(len(view.shape)) if axis not in picked]
        order[self.start : self.start] = picked
        self.cell, self.view = cell, transposed(view, tuple(order))

        self.pickers: list[tuple[Node, int]] = []  # each with the number of things to pick from
        extents = self.view.shape[self.start :]
        for item in filter(is_picker, items):
            shape, extents = extents[: rank_of(item)], extents[rank_of(item) :]
            check(item, shape)
            node = item if isinstance(item, Node) else take_in(cell.session, item)
            self.pickers.append((node, math.prod(shape)))

    def read(self) -> tuple[Node, Order]:
        """Also gives NumPy's layout for it, in which the picked axes are outermost."""
        position, start, stop = self._position(), self.start, self.stop
        end = start + len(position.shape)
        others = [
            i if i < start else i - stop + end for i in self.view.order if not start <= i < stop
        ]
        return operations.take(self._merged(), position, start), (*range(start, end), *others)

    def write(self, value: Node) -> None:
        (mask, _), *others = self.pickers
        value = operations.cast(value, self.cell.dtype)
        if others or mask.dtype != bool or not mask.size:
            return self._scatter(value, assign_rows)
        before, after = self.view.shape[: self.start], self.view.shape[self.stop :]
        is_uniform = len(value.shape) <= len(after) or value.shape[-1 - len(after)] == 1
        count = 1 if is_uniform else count_of(mask)
        value = operations.aligned(value, (*before, count, *after))
        if count == 1 and value.shape:
            index = (*[slice(None)] * self.start, 0, *[None] * len(mask.shape))
            value = operations.subscript(value, index)
        elif count > 1:
            ranks = elementwise(np.subtract, operations.along_axis(np.cumsum, mask, None), 1)
            value = operations.take(value, operations.reshape(ranks, mask.shape), self.start)
        if count:
            mask = operations.subscript(mask, (..., *[None] * len(after)))
            with self.cell.session.writing:
                old = self.cell.read(self.view)
                self.cell.write(self.view, elementwise(np.where, mask, value, old))

    def add(self, value: Node) -> None:
        """An index that repeats adds each time."""
        self._scatter(value, lambda *operands: record("add_at", *operands))

    def _position(self) -> Node:
        """Of each thing picked, along the picked axes merged into one."""
        position = None
        for picker, extent in self.pickers:
            if picker.dtype == bool:
                picker = flat_nonzero(picker)
            elif len(self.pickers) > 1:
                picker = from_start(picker, extent)
            if position is not None:
                picker = elementwise(np.add, elementwise(np.multiply, position, extent), picker)
            position = picker
        assert position is not None
        return position

    def _merged(self) -> Node:
        shape, start, stop = self.view.shape, self.start, self.stop
        merged = (*shape[:start], math.prod(shape[start:stop]), *shape[stop:])
        return operations.reshape(self.cell.read(self.view), merged)

    def _scatter(self, value: Node, combine: Callable[[Node, Node, Node], Node]) -> None:
        """`combine` takes the old rows, a vector of indices, and a row for each index."""
        position = self._position()
        before, after = self.view.shape[: self.start], self.view.shape[self.stop :]
        shape = (*before, *position.shape, *after)
        value = operations.broadcast(operations.aligned(value, shape), shape)
        if not position.size:
            return
        value = operations.reshape(value, (*before, position.size, *after))
        order = (self.start, *(i for i in range(len(value.shape)) if i != self.start))
        with self.cell.session.writing:
            old, value = (operations.transpose(x, order) for x in (self._merged(), value))
            new = combine(old, operations.reshape(position, -1), value)
            new = operations.transpose(new, inverse(order))
            self.cell.write(self.view, operations.reshape(new, self.view.shape))


def from_start(indices: Node, extent: int) -> Node:
    """Counts negative indices from the end, and has the daemon check them all."""
    return operations.take(operations.iota(indices.session, extent), indices, 0)


def assign_rows(old: Node, indices: Node, rows: Node) -> Node:
    """As in NumPy, the last index that names a row wins."""

    def write(out: str, whole: str, places: str, values: str) -> list[Json]:
        return [assignment(out, whole), assignment(f"{out}[{places}]", values)]

    recipe = Steps([old, indices, rows], write, wording="assign", can_fail=True)
    return derive(old.dtype, old.shape, recipe)


def check(picker: Picker, shape: tuple[int, ...]) -> None:
    if picker.dtype == bool:
        # As in NumPy, an axis of no elements matches any.
        fits = all(n in (0, m) for n, m in zip(picker.shape, shape, strict=False))
        if not fits or len(picker.shape) != len(shape):
            raise IndexError(f"a mask of shape {picker.shape} does not match axes of shape {shape}")
    elif picker.dtype.kind not in "iu":
        raise IndexError(f"an array of indices must hold integers or bools, not {picker.dtype}")
    elif isinstance(picker, np.ndarray) and picker.size:
        for index in int(picker.min()), int(picker.max()):
            if not -shape[0] <= index < shape[0]:
                raise IndexError(f"index {index} is out of bounds for an axis with size {shape[0]}")
