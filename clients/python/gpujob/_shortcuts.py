"""The texts for a view that subscripts alone can say, which is what most views are.

A loop whose subscripts move makes new views in each iteration, so these are also quick to work out.
"""

import functools
from dataclasses import dataclass
from typing import Any

from gpujob import _operations as operations
from gpujob._graph import DIGIT_BITS, Outline, Shape
from gpujob._view import WHOLE, View, arrangement, window


@dataclass(slots=True)
class Shortcut:
    template: str
    region: str  # empty unless one subscript gives its very shape
    outline: Outline | None
    region_outline: Outline | None


@functools.lru_cache(4096)
def shortcut(view: View, layout: View) -> Shortcut | None:
    shape = view.shape
    second = "" if len(view.long_axes) == len(shape) else widener(shape, view.strides)
    if second is None or 0 in shape:
        return None
    if view.cut and view.cut[0] is layout and (found := as_cut(layout.shape, view.cut[1])):
        first, form, digits = found
    elif (place := window(view, layout)) and list(place.order) == sorted(place.order):
        first, form, digits = f"[{','.join(map(text_of, place.items))}]", "", 0
    else:
        return None
    if view.hollow.size == layout.hollow.size and not view.offset:
        if shape == layout.shape:
            return None  # it is all of the array, and needs no subscript
        if len(layout.long_axes) == len(layout.shape):
            first = form = ""
    template, region = f"{{}}{first}{second}", "" if second else first
    if not form:
        return Shortcut(template, region, None, None)
    return Shortcut(template, region, (f"{{}}{form}{second}", digits), (form, digits))


def as_cut(extents: Shape, given: tuple[Any, ...]) -> tuple[str, str, int] | None:
    """The text and outline of a subscript that is known to be valid, if it runs forward."""
    if None in given:
        given = tuple([item for item in given if item is not None])
    text, form, digits = "", "", 0
    for axis, extent in enumerate(extents):
        item = given[axis] if axis < len(given) else WHOLE
        if type(item) is int:
            start = item % extent
            text, form = f"{text},{start}", form + "#"
        elif run := along(extent, item):
            start, part, length = run
            text, form = f"{text},{part}", form + length
        else:
            return None
        digits = (digits << DIGIT_BITS) + start
    return f"[{text[1:]}]", form, digits


@functools.lru_cache(4096)
def along(extent: int, bounds: tuple[Any, ...]) -> tuple[int, str, str] | None:
    """A slice's start, its plainest text, and what stays of that as it moves."""
    run = range(*slice(*bounds).indices(extent))
    if run.step < 0:
        return None
    if len(run) == 1:
        return run.start, str(run.start), "#"
    item = slice(run.start, run[-1] + 1, run.step)
    return run.start, text_of(item), f"({len(run)}:{run.step})"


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
