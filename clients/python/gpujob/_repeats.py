"""Finds whether the latest calls repeat, as a Python loop makes them, and foretells the next.

Two iterations are alike if they make the same calls, on arrays that are either the very same or one
iteration on. Their subscripts may move evenly, and some of their numbers may be anything.
"""

import functools
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, islice, repeat
from types import FunctionType
from typing import Any, Self

import numpy as np

from gpujob import _array
from gpujob._dtypes import DType, name_of
from gpujob._graph import Origin, Shape, line_number
from gpujob._keys import ARRAY, Key, Seen, arguments_of
from gpujob._view import View

PERIODS_TRIED = 32
FOR_EVER = sys.maxsize >> 16
# Every dtype holds integers up to this as it would hold their floats.
EXACT = 2**53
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
        self.moves = any(call.key[i - 1] is not ARRAY for i in changes.keys() - self.tables)

    def keys(self) -> Iterator[Key]:
        def column(value: Any, change: Any) -> Iterator[Any]:
            if type(change) is Table:
                return repeat(change)
            if type(change) is tuple:
                return zip(*map(column, value, change), strict=False)
            return count(int(value) + change, change) if change else repeat(value)

        key = self.call.key
        return zip(*[column(x, self.changes.get(i)) for i, x in enumerate(key)], strict=False)

    def key(self, iteration: int) -> list[Any]:
        """Its tables are left for the caller to look up."""
        key = list(self.call.key)
        for i, change in self.changes.items():
            if type(change) is not Table:
                key[i] = moved(key[i], change, iteration + 1)
        return key

    def make(self, key: Sequence[Any], arrays: Mapping[int, Any]) -> Any:
        return at(self.call.origin)(key[0], *arguments_of(key, arrays))


@functools.lru_cache(1024)
def at(origin: Origin) -> Callable[..., Any]:
    """Calls a function as if from that line, which errors and warnings then name."""
    code = (lambda function, arguments, options: function(*arguments, **options)).__code__
    place = {"co_filename": origin[0].co_filename, "co_firstlineno": line_number(origin)}
    return FunctionType(code.replace(**place), {})  # type: ignore[arg-type]


def moved(value: Any, change: Any, times: int) -> Any:
    if type(change) is tuple:
        return tuple([x + n * times if n else x for x, n in zip(value, change, strict=True)])
    return int(value) + change * times


@dataclass
class Period:
    steps: list[Step]
    place: int  # of the next call
    inputs: set[int]  # the places of the arrays that there are, and that the next iteration reads
    horizon: int  # the iterations before a subscript meets an edge
    phase: int  # the calls to wait for, so that the fewest bytes pass between iterations

    @classmethod
    def of(cls, calls: list[Call], length: int, least: int, place: int, seen: Seen) -> Self | None:
        """None if they differ in a way that no loop can say."""
        span = calls[-length * times_needed(length, least) :]
        looks = Looks(calls, place, seen)
        steps, inputs, horizon, reads = [], set(), FOR_EVER, dict[int, int]()
        for i in range(length):
            column = span[i::length]
            if (changes := changes_of([call.key for call in column], length, looks)) is None:
                return None
            steps.append(step := Step(column[-1], changes))
            key = step.call.key
            for j in range(2, len(key), 2):
                if key[j - 1] is ARRAY and j in changes:
                    if (back := place - length + i - key[j]) > length:
                        return None
                    reads[(i - back) % length] = max(back, reads.get((i - back) % length, 0))
                elif key[j - 1] is ARRAY:
                    inputs.add(key[j])
                elif j in changes and j not in step.tables:
                    horizon = min(horizon, reach(step, j, looks))
        if horizon <= 0:
            return None
        costs = [0] * (2 * length + 1)
        for i, lifetime in reads.items():
            steps[i].lifetime = lifetime
            if i + lifetime >= length:
                inputs.add(place - length + i)
            now, before = span[i - length], span[i - 2 * length]
            cost = now.bytes + 1 if is_still(now.view, before.view) else 1 << 80
            costs[i + 1] += cost
            costs[i + lifetime + 1] -= cost
        totals = list(accumulate(costs))
        phase = min(range(length), key=lambda i: totals[i] + totals[i + length])
        return cls(steps, place, inputs, horizon, phase)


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
        change: Any = None
        if kind is ARRAY:
            change = length
        elif table := table_for(last, i, looks):
            changes[i] = table
            continue
        elif kind is slice and all(type(x) is int for bounds in values for x in bounds[:2]):
            change = (last[i][0] - values[-2][0],) * 2 + (0,)
        elif isinstance(last[i], int | np.integer) and kind not in (bool, tuple, list):
            change = int(last[i]) - int(values[-2])
        if not change or any(x != moved(values[0], change, n) for n, x in enumerate(values)):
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


def reach(step: Step, i: int, looks: Looks) -> int:
    """For how many iterations item `i` of its key moves within its axis, if it is a subscript."""
    key, change = step.call.key, step.changes[i]
    if key[0].__name__ not in ("__getitem__", "__setitem__"):
        return 0
    array, index = arguments_of(key, looks)[0][:2]
    items, number = (index, (i - 6) // 2) if type(index) is tuple else ((index,), (i - 4) // 2)
    ranks = list(map(rank_of, items))
    if array is UNKNOWN or array.shape is None or -1 in ranks or number >= len(items):
        return 0
    is_after = any(item is ... for item in items[:number])
    extent = array.shape[-sum(ranks[number:]) if is_after else sum(ranks[:number])]
    bounds = [int(key[i])] if type(change) is int else key[i][:2]
    if type(change) is tuple:
        change, top = change[0], extent - ((key[i][2] or 1) < 0)
    else:
        top = extent - 1
    reaches = []
    for bound in bounds:
        low, high = (0, top) if bound >= 0 else (-extent, -1)
        room = high - bound if change > 0 else bound - low
        reaches.append(room // abs(change) if low <= bound <= high else 0)
    return int(min(reaches))


def rank_of(item: Any) -> int:
    """How many axes an item of an index uses up, or -1 if it is no simple one."""
    if item is None or item is ...:
        return 0
    if type(item) is int or isinstance(item, slice | np.integer):
        return 1
    if getattr(item, "shape", None) is None:
        return -1
    return len(item.shape) if item.dtype == bool else 1
