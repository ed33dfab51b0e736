"""Index maps: which elements of a cell an array shows, and in what arrangement.

A map is an offset, a shape and strides, counted in elements. It is held as an ndarray whose items
have no bytes, so NumPy itself works out each slice and transpose, and no memory is touched.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from gpujob._graph import Shape

Order = tuple[int, ...]  # axes, from the outermost in memory to the innermost

ORIGIN = np.empty((), [])
BOUNDS = {int, type(None)}
WHOLE = None, None, None


def address(hollow: NDArray[Any]) -> int:
    return int(hollow.__array_interface__["data"][0])


ORIGIN_ADDRESS = address(ORIGIN)


@functools.lru_cache(8192)
def arrangement(shape: Shape, strides: Shape) -> tuple[list[int], Order, bool]:
    """Its long axes, along which it passes over several elements; the order that has those by
    falling stride, with the others left in their places; and whether that is C's order."""
    long_axes = [i for i, n in enumerate(shape) if n > 1 and strides[i]]
    if len(long_axes) < 2:
        return long_axes, tuple(range(len(shape))), True
    by_stride = iter(sorted(long_axes, key=lambda i: -abs(strides[i])))
    order = tuple(next(by_stride) if i in long_axes else i for i in range(len(shape)))
    return long_axes, order, list(order) == sorted(order)


class View:
    """It never changes, so arrays share it, and what is worked out from it can be cached."""

    __slots__ = (
        "_offset",
        "cut",
        "hollow",
        "is_in_order",
        "long_axes",
        "order",
        "shape",
        "strides",
    )

    def __init__(self, hollow: NDArray[Any], cut: "tuple[View, Any] | None" = None) -> None:
        self.hollow = hollow
        # A view, and a subscript of it that has the same elements in the same order, if known.
        self.cut = cut
        self.shape: Shape = hollow.shape
        self.strides: Shape = hollow.strides
        self.long_axes, self.order, self.is_in_order = arrangement(self.shape, self.strides)
        self._offset: int | None = None

    @property
    def offset(self) -> int:
        if self._offset is None:
            self._offset = address(self.hollow) - ORIGIN_ADDRESS
        return self._offset

    @property
    def is_contiguous(self) -> bool:
        packed = dense(self.shape).strides
        return all(
            n < 2 or a == b for n, a, b in zip(self.shape, self.strides, packed, strict=True)
        )

    def is_same_as(self, other: "View") -> bool:
        is_alike = self.shape == other.shape and self.strides == other.strides
        return self is other or (is_alike and self.offset == other.offset)

    def subscript(self, items: Sequence[Any]) -> "View":
        if view := basic(self, tuple(items)):
            return view
        # Without an ellipsis, NumPy would make a scalar of a single element.
        return View(self.hollow[(*items,) if ... in items else (*items, ...)])

    def reshape(self, shape: Shape) -> "View | None":
        """None where NumPy would copy. `shape` has the same size."""
        if 0 in shape:
            return View(as_strided(self.hollow, shape, (0,) * len(shape)))
        axes = [(n, stride) for n, stride in zip(self.shape, self.strides, strict=True) if n > 1]
        strides, left, stride = [], 1, 1  # of a run of evenly spaced elements
        for wanted in reversed(shape):
            while left % wanted:
                extent, next_stride = axes.pop()
                if left == 1:
                    stride = next_stride
                elif next_stride != left * stride:
                    return None
                left *= extent
            strides.append(stride)
            left, stride = left // wanted, stride * wanted
        return View(as_strided(self.hollow, shape, strides[::-1]))


reshaped = functools.lru_cache(1024)(View.reshape)


@functools.lru_cache(1024)
def transposed(view: View, order: Order) -> View:
    return View(view.hollow.transpose(order))


def basic(view: View, index: Any) -> View | None:
    """The view that Python's own integers and slices select, or None if the index has others."""
    key = []
    for item in index if type(index) is tuple else (index,):
        if type(item) is slice:
            item = start, stop, step = item.start, item.stop, item.step
            if not (type(start) in BOUNDS and type(stop) in BOUNDS and type(step) in BOUNDS):
                return None
        elif type(item) is not int and item is not None:
            return None
        key.append(item)
    return subscripted(view, tuple(key))


@functools.lru_cache(4096)
def subscripted(view: View, items: tuple[Any, ...]) -> View:
    """A slice is given as a tuple, which has a hash."""
    hollow = view.hollow[(*[slice(*item) if type(item) is tuple else item for item in items], ...)]
    if view.cut is None:
        return View(hollow, (view, items))
    return View(hollow, view.cut if {None, WHOLE}.issuperset(items) else None)


@functools.lru_cache(4096)
def dense(shape: Shape, order: Order | None = None) -> View:
    """The map of a whole new array, by default in C order."""
    strides, stride = [0] * len(shape), 1
    for axis in reversed(order or range(len(shape))):
        strides[axis], stride = stride, stride * max(shape[axis], 1)
    return View(as_strided(ORIGIN, shape, strides))


def order_among(views: Sequence[View]) -> Order | None:
    """The order that NumPy gives the result of a ufunc. It decides which reshapes are views."""
    if all(view.is_in_order for view in views):
        return None
    corners = [view.subscript([slice(2)] * len(view.shape)).hollow for view in views]
    dtypes = [*(corner.dtype for corner in corners), np.dtype(bool)]
    operands: list[Any] = [*corners, None]
    return View(np.nditer(operands, ["zerosize_ok"], op_dtypes=dtypes).operands[-1]).order


def inverse(order: Iterable[int]) -> Order:
    """The permutation that sorts these numbers."""
    return tuple(i for i, _ in sorted(enumerate(order), key=lambda pair: pair[1]))


class Window(NamedTuple):
    """Says that `array[items]` is a view's long axes, transposed by `order`."""

    items: tuple[int | slice, ...]
    order: Order


@functools.lru_cache(1024)
def homes(shape: Shape, strides: Shape, layout: View) -> tuple[dict[int, range], Order] | None:
    """The layout's axis that each long axis of a view runs along, and how, whatever its offset."""
    runs: dict[int, range] = {}
    for axis in arrangement(shape, strides)[0]:
        inner = [i for i in layout.long_axes if layout.strides[i] <= abs(strides[axis])]
        home = max(inner, key=layout.strides.__getitem__)
        step, rest = divmod(strides[axis], layout.strides[home])
        if rest or home in runs:
            return None
        runs[home] = range(0, shape[axis] * step, step)
    return runs, inverse(runs)


@functools.lru_cache(1024)
def window(view: View, layout: View) -> Window | None:
    """Finds the view in an array with that dense layout, if one subscript can say it."""
    if not (found := homes(view.shape, view.strides, layout)):
        return None
    (runs, order), offset = found, view.offset
    items: list[int | slice] = []
    for axis, extent in enumerate(layout.shape):
        first = offset // layout.strides[axis] % extent
        if run := runs.get(axis):
            if not 0 <= (last := first + run[-1]) < extent:
                return None
            stop = last + (1 if run.step > 0 else -1)
            items.append(slice(first, stop if stop >= 0 else None, run.step))
        else:
            items.append(first)
    return Window(tuple(items), order)


def shape_around(view: View, size: int) -> Shape:
    """A shape for a cell's elements with an axis for each of the view's, if their strides allow."""
    shape = []
    for stride in sorted((abs(view.strides[axis]) for axis in view.long_axes), reverse=True):
        shape.append(size // math.gcd(size, stride))
        size //= shape[-1]
    return tuple(n for n in (*shape, size) if n > 1)
