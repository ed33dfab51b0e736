"""Watches each thread's calls on arrays, and hands them to a `Replay` once they repeat."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, TypeVar, cast
from weakref import ref

from gpujob import _array
from gpujob._graph import Origin, caller, current_loop, interrupt, serials, this_thread
from gpujob._keys import ARRAY, KEYWORDS, SETTING, Key, NoKeyError, Seen, describe
from gpujob._repeats import Call, Period, periods, stretchable, variable
from gpujob._replay import MISS, NEEDS_KEY, Replay
from gpujob._session import enclosing

Function = TypeVar("Function", bound=Callable[..., Any])

# These go unwatched, since a short program has no others.
FIRST_CALLS = 16
# So many calls must have repeated, at first.
LEAST_CALLS = 12
# A replay of fewer does not pay, and may be part of a longer period.
LEAST_REPLAYED = 96
# If so many have not repeated, the next go unwatched.
MAX_CALLS = 2048
UNWATCHED_CALLS = 8192
MAX_FUTILE = 256

# How many calls were watched in vain, by the origin of the first. They are not watched again.
futile: dict[Origin, int] = {}
first_places = itertools.count(1 << 48, 1 << 48)


class Log:
    """The latest calls of one thread, since it last needed a value."""

    def __init__(self) -> None:
        self.seen: Seen = {}
        self.unwatched = FIRST_CALLS
        self._calls: list[Call] = []
        self._place = next(first_places)  # of the next call
        self._least = self._due = LEAST_CALLS
        self._is_new = True

    def clear(self) -> None:
        self._calls, self.seen, self._due, self._is_new = [], {}, self._least, False

    def resume(self, replay: Replay) -> None:
        # It may be an inner loop, which will soon begin again.
        least = min(2 * len(replay.steps), LEAST_CALLS)
        if replay.place - self._place < LEAST_REPLAYED:
            least = min(2 * max(self._least, 2 * len(replay.steps)), MAX_CALLS // 2)
        self._least = self._due = least
        self._place = replay.place

    def add(
        self, key: Key, arguments: tuple[Any, ...], result: Any, origin: Origin, serial: int
    ) -> None:
        if self._is_new and not self._calls and origin in futile:
            self.unwatched, self._is_new = futile[origin], False
            return None
        made = returned = None
        if isinstance(result, _array.Array) and result._place is None:
            made, result._place, self.seen[self._place] = result, self._place, ref(result)
        elif result is not None:
            returned = next((i for i, x in enumerate(arguments) if x is result), None)
            if returned is None:
                return self.clear()
        self._calls.append(Call(key, made, returned, origin, serial))
        self._place += 1
        if len(self._calls) >= self._due:
            self._look()

    def _look(self) -> None:
        calls = self._calls
        self._due = len(calls) + 1 + len(calls) // 4
        if self._is_new:
            if len(futile) > MAX_FUTILE:
                futile.clear()
            futile[calls[0].origin] = len(calls)
        for length in periods(calls, self._least):
            if period := Period.of(calls, length, self._least, self._place, self.seen):
                if period.phase:
                    self._due = len(calls) + period.phase
                elif replay := Replay.of(period, self.seen):
                    this_thread.replay = replay
                    futile.pop(calls[0].origin, None)
                    return self.clear()
                break
        if len(calls) > MAX_CALLS:
            self.clear()
            self.unwatched = UNWATCHED_CALLS


def record(function: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
    """Makes a call that no replay has taken."""
    thread = this_thread
    if thread.origin:
        return function(*arguments, **options)
    if (log := thread.log) is None:
        log = thread.log = Log()
    if replay := thread.replay:
        thread.replay = None
        log.resume(replay)
        replay.end()
    key = None
    if log.unwatched:
        log.unwatched -= 1
    elif current_loop.get() is None and not (key := key_of(function, arguments, options, log.seen)):
        log.clear()
    serial, origin = next(serials), caller(2)
    try:
        thread.origin = origin
        result = function(*arguments, **options)
    except BaseException:
        interrupt()
        raise
    finally:
        thread.origin = None
    if key and thread.log is log:
        log.add(key, (*arguments, *options.values()), result, origin, serial)
    return result


def key_of(
    function: Callable[..., Any], arguments: Any, options: dict[str, Any], seen: Seen | None
) -> Key | None:
    key: list[Any] = [function]
    try:
        describe(arguments, key, seen)
        if options:
            key += KEYWORDS, tuple(options)
            describe(options.values(), key, seen)
    except NoKeyError:
        return None
    if len(key) < 2 or (key[1] is not ARRAY and ARRAY not in key[1::2]):
        key += SETTING, enclosing.get()  # which says where a new array goes
    return tuple(key)


def replayable(function: Function, *, numbers_vary: bool = False) -> Function:
    """For a function whose only effects are on its arguments' elements.

    With `numbers_vary`, a 0-d array can stand for a number that is its last or its other operand.
    """
    if numbers_vary:
        variable.add(function)

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if replay := this_thread.replay:
            is_plain = 0 < len(arguments) <= 3 and not options
            result = replay.take(function, *arguments) if is_plain else NEEDS_KEY
            if result is NEEDS_KEY:
                key = key_of(function, arguments, options, None)
                result = replay.take(None, (*arguments, *options.values()), key)
            if result is not MISS:
                return result
        return record(function, arguments, options)

    return cast(Function, call)


def replayable_operator(function: Function, *, numbers_vary: bool = False) -> Function:
    """The same for a subscript, a product or an elementwise function, but quicker."""
    general = replayable(function, numbers_vary=numbers_vary)
    stretchable.add(function)

    @functools.wraps(function)
    def call(self: Any, other: Any) -> Any:
        if replay := this_thread.replay:
            if (result := replay.take(function, self, other)) is NEEDS_KEY:
                return general(self, other)
            if result is not MISS:
                return result
        return record(function, (self, other), {})

    return cast(Function, call)
