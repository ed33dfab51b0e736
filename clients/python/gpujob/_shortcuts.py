"""The texts for a view that subscripts alone can say, which is what most views are.

A loop whose subscripts move makes new views in each iteration, so these are also quick to work out.
"""

import functools
from dataclasses import dataclass
from typing import Any

from gpujob import _operations as operations
from gpujob._graph import Shape
from gpujob._view import WHOLE, View, arrangement, window


@dataclass(slots=True)
class Shortcut:
    template: str
    region: str  # empty unless one subscript gives its very shape


@functools.lru_cache(4096)
def shortcut(view: View, layout: View) -> Shortcut | None:
    shape = view.shape
    second = "" if len(view.long_axes) == len(shape) else widener(shape, view.strides)
    if second is None or 0 in shape:
        return None
    first = as_cut(layout.shape, view.cut[1]) if view.cut and view.cut[0] is layout else None
    if first is None:
        if not (place := window(view, layout)) or list(place.order) != sorted(place.order):
            return None
        first = f"[{','.join(map(text_of, place.items))}]"
    if view.hollow.size == layout.hollow.size and not view.offset:
        if shape == layout.shape:
            return None  # it is all of the array, and needs no subscript
        if len(layout.long_axes) == len(layout.shape):
            first = ""
    return Shortcut(f"{{}}{first}{second}", "" if second else first)


def as_cut(extents: Shape, given: tuple[Any, ...]) -> str | None:
    """The text of a subscript that is known to be valid, if it runs forward."""
    if None in given:
        given = tuple([item for item in given if item is not None])
    text = ""
    for axis, extent in enumerate(extents):
        item = given[axis] if axis < len(given) else WHOLE
        if type(item) is int:
            text = f"{text},{item % extent}"
        elif run := range(*slice(*item).indices(extent)):
            if run.step < 0:
                return None
            text += f",{run.start}:{run[-1] + 1}:{run.step}" if len(run) > 1 else f",{run.start}"
    return f"[{text[1:]}]"


def text_of(item: int | slice) -> str:
    if type(item) is slice:
        return f"{item.start}:{'' if item.stop is None else item.stop}:{item.step}"
    return str(item)


@functools.lru_cache(1024)
def widener(shape: Shape, strides: Shape) -> str | None:
    """The subscript that restores a view's axes of one element, unless it is also broadcast."""
    long_axes = arrangement(shape, strides)[0]
    text, found = operations.region(tuple(shape[i] for i in long_axes), widening(shape, long_axes))
    return text if found == shape else None


def widening(shape: Shape, long_axes: list[int]) -> tuple[slice | None, ...]:
    return tuple(slice(None) if i in long_axes else None for i in range(len(shape)))
