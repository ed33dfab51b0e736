"""Finds whether the latest calls repeat, as a Python loop makes them, and foretells the next.

Two iterations are alike if they make the same calls, on arrays that are either the very same or one
iteration on. Their subscripts may move evenly, and some of their numbers may be anything.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, islice, repeat
from typing import Any, Self

import numpy as np

from gpujob import _array
from gpujob._dtypes import DType, name_of
from gpujob._graph import Origin, Shape
from gpujob._keys import ARRAY, KEYWORDS, SETTING, Key, Seen, arguments_of
from gpujob._view import View

PERIODS_TRIED = 32
FOR_EVER = sys.maxsize >> 16
# Every dtype holds integers up to this as it would hold their floats.
EXACT = 2**53
NEVER = 1 << 80  # as a cost
UNKNOWN = object()

# The functions in whose calls a number may vary.
variable: set[Callable[..., Any]] = set()


class Call:
    """One that has been made, and what its result looks like if that is a new array."""

    __slots__ = ("bytes", "key", "origin", "outline", "returned", "serial", "session", "view")

    def __init__(
        self, key: Key, made: Any, returned: int | None, origin: Origin, serial: int
    ) -> None:
        self.key, self.origin, self.serial = key, origin, serial
        self.returned = returned  # which of its arguments
        self.session = self.view = None
        self.bytes = 0
        looks: tuple[Any, ...] = None, None, None
        if type(made) is _array.Array:
            cell, view = made._cell, made._view
            self.session, self.view = cell.session, view
            self.bytes = cell.layout.hollow.size * cell.dtype.itemsize
            looks = type(made), cell.dtype, view.shape, view.strides, made._is_scalar
        elif made is not None:
            self.session, looks = made._session, (type(made), made.dtype, None)
        self.outline = *looks, key[0], returned, len(key)

    @property
    def dtype(self) -> Any:
        return self.outline[1]

    @property
    def shape(self) -> Any:
        return self.outline[2]


def periods(calls: Sequence[Call], least: int) -> Iterator[int]:
    """The lengths with which the outlines of the latest calls repeat."""
    last = calls[-1].outline
    lengths = (n for n in range(1, len(calls) // 2 + 1) if calls[-1 - n].outline == last)
    for length in islice(lengths, PERIODS_TRIED):
        span = length * times_needed(length, least)
        if span <= len(calls) and all(
            calls[-i].outline == calls[-i - length].outline for i in range(1, span - length + 1)
        ):
            yield length


def times_needed(length: int, least: int) -> int:
    return max(2, math.ceil(least / length))


class Table:
    """Equals any number that its dtype can stand for, and keeps it."""

    def __init__(self, dtype: DType) -> None:
        self.dtype = dtype
        self.numbers: list[Any] = []
        self._least, self._most = -EXACT, EXACT
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            self._least, self._most = max(limits.min, -EXACT), min(limits.max, EXACT)

    def rows(self, first: int, count: int) -> np.ndarray[Any, Any]:
        with np.errstate(over="ignore"):
            return np.array(self.numbers[first : first + count], self.dtype)

    def __eq__(self, number: Any) -> bool:
        self.numbers.append(number)
        return isinstance(number, float | np.floating) or self._least <= number <= self._most


class Step:
    """One call of each iteration to come. `changes` says how items of its key go on."""

    def __init__(self, call: Call, changes: dict[int, Any]) -> None:
        self.call, self.changes = call, changes
        self.kind: Any = call.outline[0]
        self.dtype: DType = call.dtype
        self.shape: Shape = call.shape
        self.returned = call.returned
        self.replay: Any = None
        self.lifetime = 0  # in calls, until its result is last read
        self.tables = {i: x for i, x in changes.items() if type(x) is Table}
        # Where in its key subscripts move.
        self.moves = [i for i in changes if call.key[i - 1] is not ARRAY and i not in self.tables]
        columns = [column(value, changes.get(i)) for i, value in enumerate(call.key)]
        self.keys = zip(*columns, strict=False)
        self.next: Any = None

    def reads(self) -> list[tuple[int, int]]:
        """Where its key has arrays, and their places."""
        key = self.call.key
        return [(i, key[i]) for i in range(2, len(key), 2) if key[i - 1] is ARRAY]

    def key(self, iteration: int) -> list[Any]:
        """Its tables are left for the caller to look up."""
        key = list(self.call.key)
        for i, change in self.changes.items():
            if type(change) is not Table:
                key[i] = moved(key[i], change, iteration + 1)
        return key


def difference(a: Any, b: Any) -> Any:
    """How an integer, a slice or a tuple of them has moved, if it has."""
    if type(a) is tuple:
        return tuple(map(difference, a, b))
    if type(a) is slice:
        return 0 if None in (a.start, a.stop, b.start) else difference(a.start, b.start)
    return int(b) - int(a) if type(a) is int or isinstance(a, np.integer) else 0


def moved(value: Any, change: Any, times: int) -> Any:
    if not change:
        return value
    if type(change) is tuple:
        return tuple([moved(x, n, times) for x, n in zip(value, change, strict=True)])
    if type(value) is slice:
        return slice(
            int(value.start) + change * times, int(value.stop) + change * times, value.step
        )
    return int(value) + change * times


def column(value: Any, change: Any) -> Iterator[Any]:
    """The values that follow it."""
    if type(change) is Table:
        return repeat(change)
    if not change:
        return repeat(value)
    if type(change) is tuple:
        return zip(*map(column, value, change), strict=False)
    if type(value) is slice:
        bounds = column(value.start, change), column(value.stop, change)
        return map(slice, *bounds, repeat(value.step))
    return count(int(value) + change, change)


@dataclass
class Period:
    steps: list[Step]
    place: int  # of the next call
    inputs: set[int]  # the places of the arrays that there are, and that the next iteration reads
    horizon: int  # the iterations before a subscript meets an edge
    phase: int  # the calls to wait for, until an iteration begins

    @classmethod
    def of(cls, calls: list[Call], length: int, least: int, place: int, seen: Seen) -> Self | None:
        """None if they differ in a way that no loop can say."""
        span = calls[-length * times_needed(length, least) :]
        looks, first = Looks(calls, place, seen), place - length
        steps, inputs, horizon = [], set(), FOR_EVER
        for i in range(length):
            alike = span[i::length]
            if (changes := changes_of([call.key for call in alike], length, looks)) is None:
                return None
            steps.append(step := Step(alike[-1], changes))
            if step.moves and not (horizon := min(horizon, reach(step, looks))):
                return None
        for i, step in enumerate(steps):
            for j, read in step.reads():
                if j not in step.changes:
                    inputs.add(read)
                elif (back := first + i - read) >= 2 * length:
                    return None
                else:
                    maker = steps[(i - back) % length]
                    maker.lifetime = max(maker.lifetime, back)
        inputs.update(first + i for i, step in enumerate(steps) if i + step.lifetime >= length)
        phase = best_phase(steps, span[-2 * length : -length])
        return None if phase is None else cls(steps, place, inputs, horizon, phase)


def best_phase(steps: list[Step], earlier: list[Call]) -> int | None:
    """Where to begin an iteration, so that the fewest bytes pass from one to the next.

    No array may pass twice, nor one whose view moves.
    """
    length = len(steps)
    costs = [0] * (3 * length + 1)
    for i, (step, before) in enumerate(zip(steps, earlier, strict=True)):
        if step.lifetime:
            once = step.call.bytes + 1 if is_still(step.call.view, before.view) else NEVER
            for cost, last in (once, i + step.lifetime), (NEVER, i + step.lifetime - length):
                if last > i:
                    costs[i + 1] += cost
                    costs[last + 1] -= cost
    totals = list(accumulate(costs))
    cost, phase = min((sum(totals[i:-1:length]), i) for i in range(length))
    return phase if cost < NEVER else None


def is_still(a: View | None, b: View | None) -> bool:
    return a is not None and b is not None and a.is_same_as(b)


class Looks(dict[int, Any]):
    """For a place, something that has the dtype and shape of its array."""

    def __init__(self, calls: list[Call], place: int, seen: Seen) -> None:
        self._calls, self._first, self._seen = calls, place - len(calls), seen

    def __missing__(self, place: int) -> Any:
        if 0 <= place - self._first < len(self._calls):
            return self._calls[place - self._first]
        array = self._seen[place]()
        return array if type(array) is _array.Array else UNKNOWN


def changes_of(keys: list[Key], length: int, looks: Looks) -> dict[int, Any] | None:
    """For each item that is not always the same, its change in an iteration, or its table."""
    last, changes = keys[-1], dict[int, Any]()
    if any(key[1::2] != last[1::2] for key in keys):
        return None
    for i in range(2, len(last), 2):
        kind, values = last[i - 1], [key[i] for key in keys]
        if values.count(last[i]) == len(values):
            continue
        if kind is not ARRAY and (table := table_for(last, i, looks)):
            changes[i] = table
            continue
        if kind in (np.ndarray, KEYWORDS, SETTING):
            return None
        change = length if kind is ARRAY else difference(values[0], values[1])
        if any(x != moved(values[0], change, n) for n, x in enumerate(values)):
            return None
        changes[i] = change
    return changes


def table_for(key: Key, i: int, looks: Looks) -> Table | None:
    """If a 0-d array gives the same bits as the number at `i` would."""
    kind, is_write = key[i - 1], key[0].__name__ == "__setitem__"
    is_number = kind in (int, float, np.int64, np.int32, np.float64, np.float32)
    if not (
        is_number and key[0] in variable and (i == len(key) - 1 if is_write else len(key) == 5)
    ):
        return None
    other = 2 if is_write else 6 - i
    if key[other - 1] is not ARRAY or (array := looks[key[other]]) is UNKNOWN:
        return None
    dtype = array.dtype
    if name_of(dtype).endswith("float16") or (dtype.kind == "c" and not is_write):
        return None
    common = np.result_type(dtype, kind(0))
    if is_write:
        is_bare = type(arguments_of(key, looks)[0][2]) is kind
        return Table(common) if is_bare and (dtype.kind in "fc" or common == dtype) else None
    return Table(common)


def reach(step: Step, looks: Looks) -> int:
    """For how many iterations its subscript stays within its axes. Nothing else may move."""
    key = step.call.key
    if key[0].__name__ not in ("__getitem__", "__setitem__"):
        return 0
    array, index = arguments_of(key, looks)[0][:2]
    items, following = index, arguments_of(step.key(0), defaultdict(object))[0][1]
    if type(index) is not tuple:
        items, following = (index,), (following,)
    ranks = list(map(rank_of, items))
    end = 4 + 2 * len(items) if key[3] is tuple else 4
    if getattr(array, "shape", None) is None or -1 in ranks or max(step.moves) > end:
        return 0
    reaches, axis = [], 0
    for item, change, rank in zip(items, difference(items, following), ranks, strict=True):
        if change:
            extent, is_slice = array.shape[axis], type(item) is slice
            top = extent if is_slice and (item.step or 1) > 0 else extent - 1
            for bound in map(int, (item.start, item.stop) if is_slice else (item,)):
                low, high = (0, top) if bound >= 0 else (-extent, -1)
                room = high - bound if change > 0 else bound - low
                reaches.append(room // abs(change) if low <= bound <= high else 0)
        axis += len(array.shape) - sum(ranks) if item is ... else rank
    return min(reaches, default=0)


def rank_of(item: Any) -> int:
    """How many axes an item of an index uses up, or -1 if it is no simple one."""
    if item is None or item is ...:
        return 0
    if type(item) is int or isinstance(item, slice | np.integer):
        return 1
    if getattr(item, "shape", None) is None:
        return -1
    return len(item.shape) if item.dtype == bool else 1
