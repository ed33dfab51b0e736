"""Writes a call as a flat key, which is quick to compare, and from which it can be made again.

A key is the function, and then a kind and a value for each argument and each item within one.
An array's value is its place: the number of the call that made it.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from weakref import ref

import numpy as np

from gpujob import _array
from gpujob._graph import SMALL

Key = tuple[Any, ...]
Seen = dict[int, "ref[_array.Array]"]

# The other kinds are types.
ARRAY, KEYWORDS, SETTING = "array", "keywords", "setting"
NEGATIVE_ZERO = "-0.0"
PLAIN = {int, bool, str, type(None), type(...), type}
# A tuple of these is one value, whose kind is the tuple of their types.
INDICES = {int, slice, type(None), type(...)}
MAX_ITEMS = 64

# For arrays that no call was seen to make. No period leads from one to another.
strangers = itertools.count(-1, -(1 << 20))


class NoKeyError(Exception):
    """An argument could change, or is too large to compare."""


def describe(values: Iterable[Any], key: list[Any], seen: Seen | None) -> None:
    """Adds the values to the key, and any arrays to `seen`."""
    for value in values:
        kind = type(value)
        if kind in PLAIN:
            key += kind, value
        elif isinstance(value, _array.Array):
            if seen is not None:
                value._place = value._place or next(strangers)
                seen[value._place] = ref(value)
            key += ARRAY, value._place
        elif kind is tuple and INDICES.issuperset(kinds := tuple(map(type, value))):
            key += kinds, checked(value)
        elif kind is slice:
            key += kind, checked((value,))[0]
        elif (kind is tuple or kind is list) and len(value) <= MAX_ITEMS:
            key += kind, len(value)
            describe(value, key, seen)
        elif kind is float or issubclass(kind, np.floating):
            is_plain = value or math.copysign(1, value) > 0
            key += kind if is_plain else (kind, NEGATIVE_ZERO), value
        elif kind is complex or issubclass(kind, np.complexfloating):
            key += (kind, repr(complex(value))), value
        elif issubclass(kind, np.integer | np.bool_ | np.dtype):
            key += kind, value
        elif kind is np.ndarray and value.size <= SMALL and is_packed(value):
            key += kind, (value.shape, value.dtype, value.tobytes())
        else:
            raise NoKeyError


def checked(items: tuple[Any, ...]) -> tuple[Any, ...]:
    for item in items:
        if type(item) is slice:
            for bound in item.start, item.stop, item.step:
                if not (bound is None or type(bound) is int or isinstance(bound, np.integer)):
                    raise NoKeyError
    return items


def is_packed(array: np.ndarray[Any, Any]) -> bool:
    return array.flags.c_contiguous and array.dtype.kind in "biufc"


def arguments_of(key: Sequence[Any], arrays: Mapping[int, Any]) -> tuple[list[Any], dict[str, Any]]:
    """`arrays` has what to pass for each place."""
    pairs = zip(key[1::2], key[2::2], strict=True)

    def build(kind: Any, value: Any) -> Any:
        if kind is ARRAY:
            return arrays[value]
        if kind is tuple or kind is list:
            return kind([build(*next(pairs)) for _ in range(value)])
        if kind is np.ndarray:
            return np.ndarray(value[0], value[1], bytearray(value[2]))
        return value

    arguments, options = [], {}
    for kind, value in pairs:
        if kind is KEYWORDS:
            options = {name: build(*next(pairs)) for name in value}
        elif kind is not SETTING:
            arguments.append(build(kind, value))
    return arguments, options
