"""Sorting, searching and counting."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpujob import _operations as operations
from gpujob import errors
from gpujob._array import Array, compute, order_of, wrap
from gpujob._calls import record
from gpujob._indexing import flat_nonzero
from gpujob.numpy._common import arrays, as_array, run, session_for
from gpujob.numpy._creation import array, ones_like
from gpujob.numpy._joining import append
from gpujob.numpy._views import flip

__all__ = [
    "argsort", "argwhere", "bincount", "compress", "extract", "flatnonzero", "histogram",
    "histogram2d", "nonzero", "sort", "unique",
]  # fmt: skip


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Any:
    """It is always stable, which satisfies every `kind`."""
    a = as_array(a)
    if descending:
        return flip(sort(flip(a, axis), axis), axis)
    return wrap(
        operations.along_axis(np.sort, a._node, axis), None if axis is None else order_of(a)
    )


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Any:
    a = as_array(a)
    if descending:
        order = flip(argsort(flip(a, axis), axis), axis)
        return order.shape[axis or 0] - 1 - order
    return wrap(operations.along_axis(np.argsort, a._node, axis))


def flatnonzero(a: ArrayLike) -> Array:
    return wrap(flat_nonzero(as_array(a).astype(bool)._node))


def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    a = as_array(a)
    if not a.ndim:
        raise ValueError("nonzero needs an array that is not 0-d")
    flat = flatnonzero(a)
    return tuple(flat // math.prod(a.shape[i + 1 :]) % n for i, n in enumerate(a.shape))


def argwhere(a: ArrayLike) -> Array:
    return array(nonzero(a)).transpose()


def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Any = None) -> Any:
    condition, a = arrays(condition, a)
    if condition.ndim != 1:
        raise ValueError("the condition must be a vector")
    return a.take(flatnonzero(condition), axis, out)


def extract(condition: ArrayLike, arr: ArrayLike) -> Any:
    condition, arr = arrays(condition, arr)
    return compress(condition.ravel(), arr)


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
) -> Any:
    ar = as_array(ar)
    values = sort(ar, None)
    is_first = ones_like(values, bool)
    is_first[1:] = values[1:] != values[:-1]
    if equal_nan:  # they come last
        is_first[1:] &= values[:-1] == values[:-1]
    starts, order = flatnonzero(is_first), argsort(ar, None)
    results = [values[starts]]
    if return_index:
        results.append(order[starts])
    if return_inverse:
        results.append((is_first.cumsum() - 1)[argsort(order)].reshape(ar.shape))
    if return_counts:
        results.append(append(starts, [ar.size])[1:] - starts)
    return tuple(results) if results[1:] else results[0]


def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Sequence[Any] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    if isinstance(bins, str):
        raise errors._missing(f"numpy.histogram with bins={bins!r}")
    a = arrays(a, beside=session_for(a, bins, weights))[0]
    terms = None if weights is None else arrays(a, weights)[1]._node
    if not np.ndim(bins) and range is None and a.size and a.dtype in (np.float32, np.float64):
        # The daemon finds the range, which saves a request.
        bins = operator.index(bins)
        counts = wrap(record("histogram[0]", a._node, bins, weights=terms))
        edges = wrap(record("histogram[1]", a._node, bins))
    else:
        edges = edges_of(a, bins, range)
        if terms is None:
            counts = wrap(operations.histogram(a._node, edges._node))
        else:
            counts = wrap(record("histogram[0]", a._node, edges._node, weights=terms))
    if density:
        counts = counts / (edges[1:] - edges[:-1]).astype(float) / counts.sum()
    return counts, edges


def edges_of(a: Array, bins: Any, range: Sequence[Any] | None) -> Array:
    if not np.ndim(bins):
        # The edges depend only on the least and the greatest element.
        ends = (
            array([a.min(), a.max()]).numpy() if range is None and a.size else np.empty(0, a.dtype)
        )
        limits: Any = range and [x.numpy()[()] if isinstance(x, Array) else x for x in range]
        bins = np.histogram_bin_edges(ends, operator.index(bins), limits)
    return arrays(a, bins)[1].copy()


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: ArrayLike | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    extents = list(bins) if np.iterable(bins) else [bins]
    if len(extents) > 2 or any(map(np.ndim, extents)):
        raise errors._missing("numpy.histogram2d with the edges as bins")
    given = {"x": x, "y": y, "range": range, "weights": weights}
    counts, rows, columns = run("histogram2d", 3, given, bins=operations.integers(extents))
    if density:
        counts = counts / np.outer(np.diff(rows), np.diff(columns)) / counts.sum()
    return counts, rows, columns


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    x = arrays(x, beside=session_for(x, weights))[0].astype(int, casting="same_kind")
    low, high = map(int, compute(x.min(), x.max())) if x.size else (0, -1)
    if x.ndim != 1 or low < 0:
        raise ValueError("bincount takes a vector of integers, none of them negative")
    terms = None if weights is None else arrays(x, weights)[1]._node
    return wrap(record("bincount", x._node, weights=terms, size=max(high + 1, int(minlength))))
