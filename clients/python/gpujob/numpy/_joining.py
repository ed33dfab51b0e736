"""Functions that copy elements to new places."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike, DTypeLike

from gpujob import _operations as operations
from gpujob import errors
from gpujob._array import Array, deliver, order_of, unchecked, view_of, wrap
from gpujob._dtypes import holds, on_host
from gpujob._indexing import check
from gpujob._operations import Axes, integers
from gpujob._view import View
from gpujob.numpy._common import arrays, as_array, session_for
from gpujob.numpy._creation import iota, zeros_like
from gpujob.numpy._views import atleast_1d, atleast_2d, atleast_3d, expand_dims

__all__ = [
    "append", "column_stack", "concat", "concatenate", "copyto", "dstack", "fill_diagonal",
    "hstack", "pad", "roll", "stack", "take", "vstack",
]  # fmt: skip


def concatenate(
    pieces: Iterable[ArrayLike],
    /,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: DTypeLike | None = None,
) -> Any:
    given = [a.reshape(-1) if axis is None else a for a in arrays(*pieces)]
    if dtype is not None:
        given = [a.astype(dtype, casting="same_kind") for a in given]
    node = operations.concatenate([a._node for a in given], operator.index(axis or 0))
    orders = {order_of(a) for a in given if len(a._view.long_axes) > 1}
    return deliver(wrap(node, orders.pop() if len(orders) == 1 else None), out)


concat = concatenate


def stack(pieces: Iterable[ArrayLike], /, axis: int = 0, out: Any = None, **options: Any) -> Any:
    return concatenate([expand_dims(a, axis) for a in arrays(*pieces)], axis, out, **options)


def hstack(tup: Iterable[ArrayLike], **options: Any) -> Any:
    given = [atleast_1d(a) for a in arrays(*tup)]
    return concatenate(given, int(any(a.ndim > 1 for a in given)), **options)


def vstack(tup: Iterable[ArrayLike], **options: Any) -> Any:
    return concatenate(map(atleast_2d, arrays(*tup)), 0, **options)


def dstack(tup: Iterable[ArrayLike]) -> Any:
    return concatenate(map(atleast_3d, arrays(*tup)), 2)


def column_stack(tup: Iterable[ArrayLike]) -> Any:
    return concatenate([a.reshape(-1, 1) if a.ndim < 2 else a for a in arrays(*tup)], 1)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Any:
    return concatenate([arr, values], axis)


def flat_unless(a: Array, axis: int | None) -> tuple[Array, int]:
    return (a.reshape(-1), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))


def take(
    a: ArrayLike, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise"
) -> Any:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    if holds(indices, Array):
        a, indices = arrays(a, indices)
    elif (indices := on_host(indices)).size == 0:
        indices = indices.astype(int)
    a, axis = flat_unless(as_array(a), axis)
    if mode != "raise":
        indices, n = indices.astype(int, casting="same_kind"), a.shape[axis]
        indices = indices % n if mode == "wrap" else indices.clip(0, n - 1)
    if not isinstance(indices, Array):
        check(indices, a.shape[axis : axis + 1] if indices.dtype != bool else indices.shape)
    return deliver(wrap(operations.take(a._node, arrays(a, indices)[1]._node, axis)), out)


def roll(a: ArrayLike, shift: Axes, axis: Axes | None = None) -> Array:
    a = as_array(a)
    return wrap(operations.roll(a._node, shift, axis), None if axis is None else order_of(a))


# Where each mode finds position i of an axis of n elements.
PADDINGS: dict[str, Callable[[Array, int], Any]] = {
    "edge": lambda i, n: i.clip(0, n - 1),
    "wrap": lambda i, n: i % n,
    "reflect": lambda i, n: np.minimum(i % (2 * n - 2), -i % (2 * n - 2)),
    "symmetric": lambda i, n: np.minimum(i % (2 * n), ~i % (2 * n)),
}


def pad(
    array: ArrayLike, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0
) -> Array:
    if mode != "constant" and mode not in PADDINGS:
        raise errors._missing(f"numpy.pad with mode={mode!r}")
    a = as_array(array).copy("A")
    widths = [integers(pair) for pair in np.broadcast_to(pad_width, (a.ndim, 2))]
    values = np.broadcast_to(constant_values, (a.ndim, 2))
    for axis, (before, after) in enumerate(widths):
        if min(before, after) < 0:
            raise ValueError("a width of padding cannot be negative")
        n, lead = a.shape[axis], (slice(None),) * axis
        if mode != "constant":
            a = take(a, PADDINGS[mode](iota(before + n + after, a) - before, n), axis)
            continue
        wider = zeros_like(a, shape=(*a.shape[:axis], before + n + after, *a.shape[axis + 1 :]))
        wider[(*lead, slice(before))], wider[(*lead, slice(before + n, None))] = values[axis]
        wider[(*lead, slice(before, before + n))] = a
        a = wider
    return a


def copyto(dst: Any, src: ArrayLike, casting: str = "same_kind", where: ArrayLike = True) -> None:
    if type(src) in (int, float, complex):
        src = np.result_type(dst, src).type(src)
    source = unchecked(arrays(src, beside=session_for(dst, src, where))[0])
    operations.check_cast(source.dtype, dst.dtype, casting)
    dst[...] = source if where is True else np.where(where, source.astype(dst.dtype), dst)


def fill_diagonal(a: Array, val: ArrayLike) -> None:
    if not isinstance(a, Array) or a.ndim != 2:
        raise errors._missing("numpy.fill_diagonal but of a matrix on the daemon")
    hollow, values = a._view.hollow, unchecked(arrays(a, val)[1])
    diagonal = view_of(a, View(as_strided(hollow, [min(a.shape)], [sum(hollow.strides)])))
    diagonal[...] = take(values, iota(len(diagonal), a) % values.size) if values.ndim else values
