"""Reductions and running sums. Python's sum, min and max are hidden."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpujob import _operations as operations
from gpujob import errors
from gpujob._array import Array, deliver, wrap
from gpujob._operations import Axes, axes_of
from gpujob._view import inverse
from gpujob.numpy import _masks as masks
from gpujob.numpy._common import as_array, named
from gpujob.numpy._creation import asarray
from gpujob.numpy._joining import flat_unless

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "cumsum", "max", "mean",
    "min", "nanargmax", "nanargmin", "nancumsum", "nanmax", "nanmean", "nanmin", "nanprod",
    "nanstd", "nansum", "nanvar", "prod", "std", "sum", "trace", "var",
]  # fmt: skip


def reduce(
    function: Callable[..., Any], a: Array, axis: Axes | None, keepdims: bool, ddof: int = 0
) -> Array:
    node = operations.reduce(function, a._node, axis, keepdims, ddof)
    if a._view.is_in_order:
        return wrap(node)
    gone = () if keepdims else axes_of(axis, a.ndim)
    order = inverse(inverse(i for i in a._view.order if i not in gone))
    return wrap(node, None if "arg" in function.__name__ else order)


def finish(result: Array, dtype: DTypeLike | None, out: Any) -> Any:
    return deliver(result if dtype is None else result.astype(dtype), out, "unsafe")


def plain(function: Any) -> Callable[..., Any]:
    def call(
        a: ArrayLike, axis: Axes | None = None, out: Any = None, keepdims: bool = False
    ) -> Any:
        return finish(reduce(function, as_array(a), axis, keepdims), None, out)

    return named(call, function)


def total(function: Any) -> Callable[..., Any]:
    def call(
        a: ArrayLike,
        axis: Axes | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
    ) -> Any:
        is_plain = axis is None and dtype is None and not keepdims
        if is_plain and (result := masks.total(function, a)) is not None:
            return finish(result, None, out)
        return finish(reduce(function, asarray(a, dtype), axis, keepdims), dtype, out)

    return named(call, function)


def spread(function: Any) -> Callable[..., Any]:
    def call(
        a: ArrayLike,
        axis: Axes | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        ddof: int = 0,
        keepdims: bool = False,
        *,
        correction: float | None = None,
    ) -> Any:
        a, lost = asarray(a, dtype), ddof if correction is None else correction
        if lost >= 0 and lost == int(lost):
            return finish(reduce(function, a, axis, keepdims, int(lost)), dtype, out)
        if function in (np.nanvar, np.nanstd):
            raise errors._missing(f"numpy.{function.__name__} with ddof={lost}")
        count = math.prod(a.shape[i] for i in axes_of(axis, a.ndim))
        ratio = count / (count - lost) if count > lost else math.inf
        scale = ratio if function is np.var else math.sqrt(ratio)
        return finish(reduce(function, a, axis, keepdims) * float(scale), dtype, out)

    return named(call, function)


sum, mean, nansum, nanmean = map(total, (np.sum, np.mean, np.nansum, np.nanmean))
prod, nanprod = map(total, (np.prod, np.nanprod))
var, std, nanvar, nanstd = map(spread, (np.var, np.std, np.nanvar, np.nanstd))
min, max, nanmin, nanmax = map(plain, (np.min, np.max, np.nanmin, np.nanmax))
argmin, argmax, any, all = map(plain, (np.argmin, np.argmax, np.any, np.all))
nanargmin, nanargmax = map(plain, (np.nanargmin, np.nanargmax))
amin, amax = min, max


def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None
) -> Any:
    a, axis = flat_unless(asarray(a, dtype), axis)
    return finish(wrap(operations.along_axis(np.cumsum, a._node, axis), a._view.order), dtype, out)


def nancumsum(a: ArrayLike, *arguments: Any, **options: Any) -> Any:
    a = as_array(a)
    return cumsum(np.where(a == a, a, a.dtype.type(0)), *arguments, **options)


def count_nonzero(a: ArrayLike, axis: Axes | None = None, *, keepdims: bool = False) -> Any:
    return sum(as_array(a).astype(bool), axis, keepdims=keepdims)


def trace(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, **options: Any) -> Any:
    return sum(as_array(a).diagonal(offset, axis1, axis2), -1, **options)
