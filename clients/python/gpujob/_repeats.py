"""Finds whether the latest calls repeat, as a Python loop makes them, and foretells the next.

Two iterations are alike if they make the same calls, on arrays that are either the very same or one
iteration on. Their subscripts may move evenly, and some of their numbers may be anything.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, repeat
from typing import Any, Self

import numpy as np

from gpujob import _array
from gpujob._dtypes import DType, name_of
from gpujob._graph import LARGE, Origin, Shape, this_thread
from gpujob._keys import ARRAY, KEYWORDS, SETTING, Key, Seen, arguments_of
from gpujob._subscripts import difference, following, moved, reach
from gpujob._view import View

PERIODS_TRIED = 32
FOR_EVER = sys.maxsize >> 16
# Every dtype holds integers up to this as it would hold their floats, and no other rounds to one.
EXACT = 2**53 - 1
NEVER = 1 << 80  # as a cost
UNKNOWN = object()

# The functions in whose calls a number may vary.
variable: set[Callable[..., Any]] = set()
# Those whose results' axes are their operands', so that they cannot fail as those grow or shrink.
stretchable: set[Callable[..., Any]] = set()


class Call:
    """One that has been made, and what its result looks like if that is a new array."""

    __slots__ = (
        "bytes",
        "can_fail",
        "key",
        "origin",
        "outline",
        "returned",
        "serial",
        "session",
        "shape",
        "view",
    )

    def __init__(
        self, key: Key, made: Any, returned: int | None, origin: Origin, serial: int
    ) -> None:
        self.key, self.origin, self.serial = key, origin, serial
        self.returned = returned  # which of its arguments
        self.session = self.view = self.shape = None
        self.bytes, self.can_fail = 0, this_thread.fallible is origin
        looks: tuple[Any, ...] = None, None
        if type(made) is _array.Array:
            cell, view = made._cell, made._view
            self.session, self.view, self.shape = cell.session, view, view.shape
            self.bytes = cell.layout.hollow.size * cell.dtype.itemsize
            self.can_fail |= view.hollow.size >= LARGE  # for lack of memory
            looks = type(made), cell.dtype, len(view.shape), made._is_scalar
        elif made is not None:
            self.session, looks = made._session, (type(made), made.dtype)
        # A job's error names a line, so a call that can fail is like no other line's.
        self.outline = *looks, key[0], returned, len(key), self.can_fail and origin

    @property
    def dtype(self) -> Any:
        return self.outline[1]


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

    def __init__(self, before: Call, call: Call, changes: dict[int, Any]) -> None:
        self.call, self.changes = call, changes
        self.kind: Any = call.outline[0]
        self.dtype: DType = call.dtype
        self.views = a, b = before.view, call.view
        self.is_ragged = bool(a and b and (a.shape, a.strides) != (b.shape, b.strides))
        self.shape: Shape | None = None if self.is_ragged else call.shape
        self.returned = call.returned
        self.lifetime = 0  # in calls, until its result is last read
        self.tables = {i: x for i, x in changes.items() if type(x) is Table}
        # Where in its key subscripts move.
        self.moves = [i for i in changes if call.key[i - 1] is not ARRAY and i not in self.tables]
        self.columns = [
            repeat(changes[i]) if i in self.tables else following(value, changes.get(i))
            for i, value in enumerate(call.key)
        ]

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
            steps.append(step := Step(alike[-2], alike[-1], changes))
            if step.moves and not (horizon := min(horizon, reach_of(step, looks))):
                return None
        for i, step in enumerate(steps):
            ragged = []
            for j, read in step.reads():
                if j not in step.changes:
                    inputs.add(read)
                elif (back := first + i - read) >= 2 * length:
                    return None
                else:
                    maker = steps[(i - back) % length]
                    maker.lifetime = max(maker.lifetime, back)
                    ragged += [j] * maker.is_ragged
            if (ragged or step.is_ragged) and not can_stretch(step, ragged):
                return None
        inputs.update(first + i for i, step in enumerate(steps) if i + step.lifetime >= length)
        phase = best_phase(steps)
        return None if phase is None else cls(steps, place, inputs, horizon, phase)


def best_phase(steps: list[Step]) -> int | None:
    """Where to begin an iteration, so that the fewest bytes pass from one to the next.

    No array may pass twice, nor one whose view moves.
    """
    length = len(steps)
    costs = [0] * (3 * length + 1)
    for i, step in enumerate(steps):
        if step.lifetime:
            once = step.call.bytes + 1 if is_still(*step.views) else NEVER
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


def index_of(key: Sequence[Any], arrays: Mapping[int, Any]) -> tuple[Any, ...] | None:
    """If it is a call that has one."""
    if key[0].__name__ not in ("__getitem__", "__setitem__"):
        return None
    index = arguments_of(key, arrays)[0][1]
    return index if type(index) is tuple else (index,)


def reach_of(step: Step, looks: Looks) -> int:
    """For how many iterations its subscript stays within its axes. Nothing else may move."""
    key = step.call.key
    if (index := index_of(key, looks)) is None:
        return 0
    shape = getattr(looks[key[2]], "shape", None)
    if shape is None or max(step.moves) > (4 + 2 * len(index) if key[3] is tuple else 4):
        return 0
    return reach(shape, index, difference(index, index_of(step.key(0), defaultdict(object))))


def can_stretch(step: Step, ragged: list[int]) -> bool:
    """Whether it works at any length. `ragged` says where its key has arrays whose lengths vary."""
    key = step.call.key
    if (index := index_of(key, defaultdict(object))) is None:
        return key[0] in stretchable
    if 2 in ragged:
        return step.kind is not None and all(x is None or is_whole(x) for x in index)
    return all(type(x) not in (object, list, np.ndarray) for x in index)


def is_whole(item: object) -> bool:
    return type(item) is slice and item == slice(None)
