"""Subscripts that move evenly from one iteration of a loop to the next.

A change is a number for an integer, a slice of two numbers for a slice, and a tuple for a tuple.
"""

from collections.abc import Iterator
from itertools import count, repeat
from typing import Any

import numpy as np

from gpujob._graph import Shape


def difference(a: Any, b: Any) -> Any:
    """It is 0 for what is no subscript."""
    if type(a) is tuple:
        return tuple(map(difference, a, b))
    if type(a) is slice:
        return 0 if a == b else slice(difference(a.start, b.start), difference(a.stop, b.stop))
    are_integers = all(type(x) is int or isinstance(x, np.integer) for x in (a, b))
    return int(b) - int(a) if are_integers else 0


def moved(value: Any, change: Any, times: int) -> Any:
    if not change:
        return value
    if type(change) is tuple:
        return tuple([moved(x, n, times) for x, n in zip(value, change, strict=True)])
    if type(change) is slice:
        start, stop = moved(value.start, change.start, times), moved(value.stop, change.stop, times)
        return slice(start, stop, value.step)
    return int(value) + change * times


def following(value: Any, change: Any) -> Iterator[Any]:
    if not change:
        return repeat(value)
    if type(change) is tuple:
        return zip(*map(following, value, change), strict=False)
    if type(change) is slice:
        bounds = following(value.start, change.start), following(value.stop, change.stop)
        return map(slice, *bounds, repeat(value.step))
    return count(int(value) + change, change)


def rank_of(item: Any) -> int:
    """How many axes an item of an index uses up, or -1 if it is no simple one."""
    if item is None or item is ...:
        return 0
    if type(item) is int or isinstance(item, slice | np.integer):
        return 1
    if getattr(item, "shape", None) is None:
        return -1
    return len(item.shape) if item.dtype == bool else 1


def reach(shape: Shape, index: tuple[Any, ...], changes: tuple[Any, ...]) -> int:
    """How many more times an index can move, without wrapping round or being cut short."""
    ranks = list(map(rank_of, index))
    if -1 in ranks:
        return 0
    reaches, axis = [], 0
    for item, change, rank in zip(index, changes, ranks, strict=True):
        if type(change) is slice:
            reaches += slice_reaches(item, change, shape[axis])
        elif change:
            reaches.append(bound_reach(int(item), change, shape[axis], shape[axis] - 1))
        axis += len(shape) - sum(ranks) if item is ... else rank
    return min(reaches, default=0)


def slice_reaches(item: slice, change: slice, extent: int) -> list[int]:
    top = extent - ((item.step or 1) < 0)
    bounds = (item.start, change.start), (item.stop, change.stop)
    reaches = [bound_reach(int(bound), n, extent, top) for bound, n in bounds if n]
    if growth := change.stop - change.start:
        # It may grow or shrink at one end. One element would broadcast, and all need no subscript.
        length = len(range(*item.indices(extent)))
        is_simple = len(reaches) == 1 and item.step in (None, 1)
        reaches.append(room(length, growth, 2, extent - 1) if is_simple else 0)
    return reaches


def bound_reach(bound: int, change: int, extent: int, top: int) -> int:
    return room(bound, change, 0, top) if bound >= 0 else room(bound, change, -extent, -1)


def room(value: int, change: int, low: int, high: int) -> int:
    """How many more changes keep it within the limits, if it was within them before the last."""
    if not (low <= value <= high and low <= value - change <= high):
        return 0
    return (high - value if change > 0 else value - low) // abs(change)
