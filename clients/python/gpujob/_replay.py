"""Takes the calls of a loop that has been recognised, and makes none of them until it must.

A call that is as foretold gets a promise: an array that has a dtype and a shape, but no cell yet.
When anything else happens to the loop's arrays, the replay catches up. Whole iterations whose
promises have been let go become one loop on the daemon, and the other calls are made after all.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from sys import getrefcount
from typing import Any, Self
from weakref import ref

import numpy as np

from gpujob import _array, _cell, errors
from gpujob import _collector as collector
from gpujob._cell import Cell
from gpujob._evaluate import send_now
from gpujob._graph import caller, current_loop, excusing, interrupt, this_thread
from gpujob._keys import ARRAY, Seen, arguments_of
from gpujob._ragged import NoLoopError
from gpujob._repeats import Period, Step
from gpujob._rolling import Arrays, Trace
from gpujob._session import Session, making_in

# What `take` gives for a call that does not come next, and for one that it needs the key of.
MISS, NEEDS_KEY = object(), object()
ABSENT = object()  # as an argument
# The references to an attribute's value that nothing else holds, as `getrefcount` counts them.
UNHELD = 2
# 4.0 equals 4, and slicing this is the quickest way to refuse it as a bound.
NOTHING = ()
FLOATS = float, np.float64, np.float32
LEAST_ITERATIONS = 3
# Each job that is sent ahead has so many times the calls of the last, up to a limit.
GROWTH = 2
MAX_GROWTH = 16
MAX_NUMBERS = 12_000

blank: Callable[[Any], Any] = object.__new__


class Promised:
    """An attribute that a promise lacks. A `__getattr__` would slow all the others down."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, array: Any, owner: object = None) -> Any:
        if array is None:
            return self
        array._fill(self._name)
        if self._name not in vars(array):
            raise AttributeError(self._name)
        return vars(array)[self._name]


class Turn:
    """A step, made ready to be compared with calls.

    Most calls have up to three arguments, of which only the second is not an array. Those are
    compared as they come, each array with the latest `result` of the turn that makes it. For any
    other, `function` is None, and `values` gives its keys.
    """

    __slots__ = (
        "dtype", "first", "function", "is_index", "kind", "next", "origin", "replay", "result",
        "returned", "second", "shape", "third", "type", "values",
    )  # fmt: skip

    def __init__(self, step: Step, replay: "Replay") -> None:
        self.kind, self.dtype, self.shape = step.kind, step.dtype, step.shape
        self.returned = step.returned
        self.origin = step.call.can_fail and step.call.origin
        self.replay: Replay | None = replay
        self.next: Any = None
        self.result: Any = None

    def expect(self, step: Step, sources: dict[int, Any]) -> None:
        """`sources` has what holds each of the key's arrays, unless a newer result hides it."""
        key, absent = step.call.key, Holder(ABSENT)
        kinds = key[1::2]
        self.function, self.second = key[0], None
        self.first: Any = sources.get(2)
        self.third: Any = sources.get(6) if len(kinds) > 2 else absent
        self.type, self.is_index, self.values = tuple, False, step.columns[4 % len(key)]
        if len(kinds) < 2 or kinds[1] is ARRAY:
            self.second = sources.get(4) if kinds[1:] else absent
            is_plain = self.second is not None
        elif type(key[4]) is tuple and type(kinds[1]) is tuple:
            is_plain = self.is_index = True
        else:
            self.type = kinds[1]
            # Zeros equal each other, and NaN does not equal itself.
            is_plain = self.type in (int, slice) or (self.type in FLOATS and abs(key[4]) > 0)
        if not (is_plain and self.first and self.third and len(kinds) <= 3):
            self.function, self.second, self.third = None, None, absent
            self.type, self.is_index, self.values = tuple, False, zip(*step.columns, strict=False)


@dataclass(slots=True)
class Holder:
    result: Any


class Replay:
    def __init__(self, session: Session, period: Period, arrays: Arrays) -> None:
        self.session, self.steps, self.place = session, period.steps, period.place
        self._lock = session.writing
        self._arrays = arrays  # by place, each until it is last read
        self._is_open, self._is_catching_up, self._can_roll = True, False, True
        self._end = period.place + period.horizon * len(self.steps)
        self._turns = [Turn(step, self) for step in self.steps]
        self._next = self._turns[0]
        self._first_place = period.place
        self._since = period.steps[0].call.serial  # a cell that the loop writes has a later stamp
        self._tables = [table for step in self.steps for table in step.tables.values()]
        self._expiring: list[list[int]] = [[] for _ in self.steps]
        for i, step in enumerate(self.steps):
            self._turns[i - 1].next = self._turns[i]
            self._turns[i].expect(step, self._sources(i))
            if step.lifetime:
                self._expiring[(i + step.lifetime) % len(self.steps)].append(step.lifetime)
        self._promises: list[Callable[[], Any]] = []  # weak references to those of earlier turns
        self._growth, self._pause = 1, 0
        self._begin_batch()

    @classmethod
    def of(cls, period: Period, seen: Seen) -> Self | None:
        """None unless it has one client, and reads arrays that have plain cells."""
        arrays: Arrays = {place: seen[place]() for place in period.inputs}
        if not all(type(x) is _array.Array and type(x._cell) is Cell for x in arrays.values()):
            return None
        sessions = {x._cell.session for x in arrays.values()}
        sessions |= {step.call.session for step in period.steps if step.call.session}
        if len(sessions) != 1:
            return None
        collector.put_off()
        with (session := sessions.pop()).writing:
            return cls(session, period, arrays)

    def take(self, function: Any, first: Any, second: Any = ABSENT, third: Any = ABSENT) -> Any:
        """A call's result, if it comes next. Loops spend their time here, so it takes no lock.

        Without `function`, `first` is all the arguments, and `second` is their key.
        """
        if (place := self.place) == self._pause and not self._send():
            return MISS
        turn = self._next
        if turn.function is not function:
            return MISS if turn.function else NEEDS_KEY
        if (function and turn.first.result is not first) or turn.third.result is not third:
            return MISS
        if turn.origin and turn.origin != caller(2):
            return MISS
        try:
            if turn.second:
                if turn.second.result is not second:
                    return MISS
            elif (kind := type(second)) is not turn.type or next(turn.values) != second:
                return MISS
            elif kind is slice:
                NOTHING[second]
            elif turn.is_index:
                for item in second:
                    if (kind := type(item)) is slice:
                        NOTHING[item]
                    elif kind is not int and item is not None and item is not ...:
                        return MISS
            if turn.kind is None:
                arguments = (first, second, third) if function else first
                result = None if turn.returned is None else arguments[turn.returned]
            elif getrefcount(turn.result) == UNHELD:
                result = turn.result  # the program has let go of it, so it can serve again
                result._place = place
            else:
                if turn.result is not None:
                    self._promises.append(ref(turn.result))
                result = blank(turn.kind)
                result._place, result._turn, turn.result = place, turn, result
            self.place, self._next = place + 1, turn.next
        except (TypeError, ValueError, AttributeError):
            # The bound of a slice is no integer, or another thread has just cleared the turn.
            return MISS
        except BaseException:
            interrupt()  # Ctrl-C may have put its values and its place out of step
            raise
        if self._is_open:
            return result
        # Another thread has ended it, perhaps just now.
        self._pause = self.place
        self.end()
        return result if place < self._end else MISS

    def end(self) -> bool:
        """Brings its arrays up to date. Returns False to the calls by which it does so."""
        with self._lock:
            if self._is_catching_up:
                return False
            if self._is_open:
                self._is_open = False
                self._end = self.place
            if self._turns[0].replay:
                self._catch_up(self._end)
                self._arrays, self._promises = {}, []
                for turn in self._turns:
                    turn.replay = turn.next = turn.result = None
                    turn.first = turn.second = turn.third = Holder(MISS)
        return True

    def _sources(self, i: int) -> dict[int, Any]:
        step, length, sources = self.steps[i], len(self.steps), dict[int, Any]()
        for j, read in step.reads():
            if j not in step.changes:
                sources[j] = Holder(self._arrays[read])
            elif (back := self.place - length + i - read) <= length:
                sources[j] = self._turns[(i - back) % length]
        return sources

    def _begin_batch(self) -> None:
        self._promises = []
        self._start = self._done = self.place  # the calls up to `_done` have been made
        for place, turn in enumerate(self._turns, self.place - len(self.steps)):
            turn.result = self._arrays.get(place)
        for array in self._arrays.values():
            array._cell.guard(self)
        for table in self._tables:
            table.numbers.clear()
        iterations = self._growth * _cell.MAX_BACKLOG // len(self.steps)  # type: ignore[attr-defined]
        if self._tables:
            iterations = min(iterations, MAX_NUMBERS // len(self._tables))
        self._growth = min(self._growth * GROWTH, MAX_GROWTH)
        calls = max(iterations, 4 * LEAST_ITERATIONS) * len(self.steps)
        self._pause = min(self.place + calls, self._end)

    def _send(self) -> bool:
        """Whether it can go on."""
        with self._lock:
            if not self._is_open or self.place == self._end:
                return False
            self._catch_up(self.place)
            self._begin_batch()
        send_now(self.session)
        return True

    def _catch_up(self, end: int) -> None:
        """If it is interrupted, it can be called again."""
        length, start = len(self.steps), self._start
        # In this order, since its own thread may move one from a turn to the list meanwhile.
        promises = [turn.result for turn in self._turns if getrefcount(turn.result) > UNHELD]
        promises += [get() for get in self._promises[:]]
        live = {x._place: x for x in promises if x is not None and start <= x._place < end}
        del promises
        # The first places of the iterations that must be made call by call.
        stops = sorted({place - (place - start) % length for place in (*live, end)})
        with self._catching_up():
            while (place := self._done) < end:
                if self._can_roll and not (place - start) % length:
                    i = bisect_left(stops, place)
                    count = (stops[i] - place) // length
                    is_private = place > (stops[i - 1] + length if i else start)
                    if count >= LEAST_ITERATIONS and self._roll(count, is_private):
                        continue
                self._make_next(live.pop(place, None))

    @contextmanager
    def _catching_up(self) -> Iterator[None]:
        """This thread may be in the midst of anything, even another client's call: errors wait."""
        thread, token = this_thread, current_loop.set(None)
        saved = thread.replay, thread.log, thread.origin
        try:
            thread.replay, self._is_catching_up = None, True
            with making_in(self.session), excusing(errors.Error, RuntimeError):
                yield
        finally:
            thread.replay, thread.log, thread.origin = saved
            self._is_catching_up = False
            current_loop.reset(token)

    def _make_next(self, promise: Any) -> None:
        place, written = self._done, self.session.written
        try:
            self._make(place, self._arrays, None, promise)
            self._done += 1
        except BaseException:
            # A write that has taken effect must not be made again.
            is_write = self.steps[(place - self._start) % len(self.steps)].kind is None
            self._done = place + (is_write and self.session.written != written)
            raise
        for lifetime in self._expiring[(place - self._start) % len(self.steps)]:
            del self._arrays[place - lifetime]

    def _make(
        self, place: int, arrays: Arrays, numbers: Iterator[Any] | None, promise: Any = None
    ) -> None:
        """Makes one call. `numbers` gives a 0-d array for each table in turn."""
        iteration, i = divmod(place - self._first_place, len(self.steps))
        step = self.steps[i]
        key = step.key(iteration)
        for j, table in step.tables.items():
            if numbers:
                key[j - 1 : j + 1], arrays[0] = (ARRAY, 0), next(numbers)
            else:
                key[j] = table.numbers[(place - self._start) // len(self.steps)]
        arguments, options = arguments_of(key, arrays)
        this_thread.origin = step.call.origin
        result = key[0](*arguments, **options)
        if promise is not None and promise._turn:
            promise._become(result)
        if step.lifetime:
            arrays[place] = result if promise is None else promise

    def _roll(self, count: int, is_private: bool) -> bool:
        """Puts a loop in place of so many iterations, if one can say them.

        `is_private` says that the program holds nothing that the iteration before them made.
        """
        length, first = len(self.steps), self._done
        row = (first - self._start) // length
        carried = [i - length for i, step in enumerate(self.steps) if i + step.lifetime >= length]
        outer = {x: y for x, y in self._arrays.items() if x - first not in carried}

        def iterate(iteration: int, arrays: Arrays, inner: list[Any], numbers: Any) -> list[Any]:
            place = first + iteration * length
            arrays = arrays | {place + i: x for i, x in zip(carried, inner, strict=True)}
            for i in range(length):
                self._make(place + i, arrays, numbers)
            return [arrays[place + length + i] for i in carried]

        inner = [self._arrays[first + i] for i in carried]
        try:
            trace = Trace(self.session, outer, inner, self._since)
            tables = [table.rows(row, count) for table in self._tables]
            trace.record(iterate, count, tables, any(step.moves for step in self.steps))
            if trace.writes_to_carried and not is_private:
                return False
            if trace.is_doubtful:
                self._growth = 1  # each write that fails after the first takes a request to undo
            nodes, ends = trace.results()
        except NoLoopError:
            self._can_roll = False
            return False
        done = first + count * length
        arrays = outer | {done + i: x for i, x in zip(carried, ends, strict=True)}

        def jump() -> None:
            for cell, node in nodes.items():
                cell.point_at(node)
            self._done, self._arrays = done, arrays

        try:
            jump()
        except BaseException:
            jump()  # Ctrl-C must not leave it half done
            raise
        return True
