"""Making arrays."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpujob import _operations as operations
from gpujob._array import Array, new_array, node_of, order_of, unchecked, view_of
from gpujob._cell import Component
from gpujob._client import Client
from gpujob._dtypes import holds, is_float, on_host, resolve
from gpujob._operations import Axes, integers
from gpujob._session import Session
from gpujob._view import Order, View
from gpujob.numpy._common import arrays, as_array, session_for

__all__ = [
    "arange", "array", "asanyarray", "asarray", "ascontiguousarray", "astype", "copy", "diag",
    "empty", "empty_like", "eye", "fromfunction", "full", "full_like", "identity", "indices",
    "linspace", "logspace", "meshgrid", "mgrid", "ogrid", "ones", "ones_like", "tri", "tril",
    "triu", "zeros", "zeros_like",
]  # fmt: skip


def axes_in(order: str | None, rank: int, like: object = None) -> Order:
    """What one of NumPy's letters for a layout means."""
    if order not in ("C", "F", "A", "K", None):
        raise ValueError(f"order must be one of 'C', 'F', 'A' or 'K', not {order!r}")
    forward = tuple(range(rank))
    if order in ("A", "K", None) and isinstance(like, Array | np.ndarray) and like.ndim == rank:
        if order != "A":
            return order_of(like) or forward
        order = "F" if is_fortran(like) else "C"
    return forward[::-1] if order == "F" else forward


def is_fortran(a: Array | np.ndarray[Any, Any]) -> bool:
    if isinstance(a, np.ndarray):
        return a.flags.fnc
    return View(a._view.hollow.T).is_contiguous and not a._view.is_contiguous


def array(
    object: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    ndmin: int = 0,
) -> Array:
    wanted = None if dtype is None else resolve(dtype)
    is_shared = False
    if isinstance(object, Array) and not (copy or object._is_scalar):
        axes = axes_in(order, object.ndim, object)
        # In NumPy's memory, the other parts lie between a component's elements.
        has_gaps = isinstance(object._cell, Component) and object.size > 1
        is_shared = order in ("A", "K", None) or (
            not has_gaps and View(object._view.hollow.transpose(axes)).is_contiguous
        )
        is_shared &= wanted is None or wanted == object.dtype
    if is_shared:
        result = as_array(object)
    elif copy is False:
        raise ValueError("this array cannot be made without a copy")
    else:
        values = object if holds(object, Array) else on_host(object, wanted)
        node = node_of(session_for(object), values)
        node = operations.cast(node, wanted or node.dtype)
        result = new_array(node, axes_in(order, len(node.shape), object))
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


def asarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    copy: bool | None = None,
) -> Array:
    if dtype is None and not (order or copy) and isinstance(a, Array) and not a._is_scalar:
        return a
    return array(a, dtype, copy=copy, order=order)


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    return array(a, dtype, copy=None, order="C", ndmin=1)


def copy(a: ArrayLike, order: str = "K") -> Array:
    return array(a, order=order)


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True) -> Array:
    return as_array(x).astype(dtype, copy=copy)


def filled(session: Session, shape: Axes, value: Any, dtype: Any, order: Any, like: Any) -> Array:
    extents = integers(shape)
    if dtype is None:
        dtype = value.dtype if isinstance(value, Array) else np.asarray(value).dtype
    dtype, is_number = resolve(dtype), type(value) in (int, float)
    number: Any = on_host(value, dtype)[()] if is_number else dtype.type(0)
    result = new_array(
        operations.full(session, extents, number), axes_in(order, len(extents), like)
    )
    if not is_number:
        result[...] = unchecked(value)
    return result


def full(
    shape: Axes, fill_value: ArrayLike, dtype: DTypeLike | None = None, order: str = "C"
) -> Array:
    return filled(session_for(fill_value), shape, fill_value, dtype, order, None)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    *,
    shape: Axes | None = None,
) -> Array:
    like = a if isinstance(a, Array) else np.asarray(a)
    shape, dtype = like.shape if shape is None else shape, like.dtype if dtype is None else dtype
    return filled(session_for(a, fill_value), shape, fill_value, dtype, order, like)


def zeros(shape: Axes, dtype: DTypeLike | None = None, order: str = "C") -> Array:
    return full(shape, 0.0, dtype, order)


def ones(shape: Axes, dtype: DTypeLike | None = None, order: str = "C") -> Array:
    return full(shape, 1.0, dtype, order)


def zeros_like(
    a: ArrayLike, dtype: DTypeLike | None = None, order: str = "K", *, shape: Axes | None = None
) -> Array:
    return full_like(a, 0, dtype, order, shape=shape)


def ones_like(
    a: ArrayLike, dtype: DTypeLike | None = None, order: str = "K", *, shape: Axes | None = None
) -> Array:
    return full_like(a, 1, dtype, order, shape=shape)


asanyarray, empty, empty_like = asarray, zeros, zeros_like


def iota(count: int, *beside: object) -> Array:
    return new_array(operations.iota(session_for(*beside), operator.index(count)))


def arange(
    start: Any = 0, stop: Any = None, step: Any = 1, dtype: DTypeLike | None = None
) -> Array:
    session = session_for(start, stop, step)
    start, stop = (0, start) if stop is None else (start, stop)
    start, stop, step = numbers = [np.asarray(x).item() for x in (start, stop, step)]
    found = resolve(np.result_type(int, *numbers) if dtype is None else dtype)
    is_whole = all(isinstance(x, int) for x in numbers)
    if not (step and all(abs(x) < 2**53 for x in numbers) and (is_whole or is_float(found))):
        return Client(session).arange(start, stop, step, dtype)  # which judges the hard cases
    count = len(range(start, stop, step)) if is_whole else math.ceil((stop - start) / step)
    shape = (max(count, 0),)
    bounds = {"start": start, "stop": stop, "step": step}
    return new_array(operations.create(session, found, shape, op="arange", **bounds))


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
) -> Any:
    typed = [x if type(x) in (int, float, complex) else as_array(x).dtype for x in (start, stop)]
    working = np.result_type(*typed, 1.0)
    first, last = (x.astype(working) for x in arrays(start, stop))
    intervals = operator.index(num) - bool(endpoint)
    step = (last - first) / max(intervals, 1)
    counts = iota(num, first)[(..., *[None] * step.ndim)]
    values = counts.astype(working) * step + first
    if endpoint and intervals > 0:
        values = as_array(np.where(counts == intervals, last, values))
    if dtype is not None:
        values = as_array(np.floor(values) if resolve(dtype).kind in "iu" else values).astype(dtype)
    return (values, step if intervals > 0 else np.nan) if retstep else values


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike | None = None,
) -> Array:
    return asarray(float(base) ** linspace(start, stop, num, endpoint), dtype)


def diagonal_numbers(rows: int, columns: int | None, *beside: object) -> Array:
    """Which diagonal each element of a matrix is on."""
    return iota(rows if columns is None else columns, *beside) - iota(rows, *beside)[:, None]


def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float) -> Array:
    return (diagonal_numbers(N, M) == k).astype(dtype)


def identity(n: int, dtype: DTypeLike = float) -> Array:
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float) -> Array:
    return (diagonal_numbers(N, M) <= k).astype(dtype)


def keeping(m: ArrayLike, compare: Callable[[Array, int], Array], k: int) -> Array:
    a = as_array(m)
    is_kept = compare(diagonal_numbers(a.shape[-2:][0], a.shape[-1], a), k)
    return as_array(np.where(is_kept, a, a.dtype.type(0)))


def tril(m: ArrayLike, k: int = 0) -> Array:
    return keeping(m, operator.le, k)


def triu(m: ArrayLike, k: int = 0) -> Array:
    return keeping(m, operator.ge, k)


def diag(v: ArrayLike, k: int = 0) -> Array:
    a = as_array(v)
    if a.ndim == 2:
        return a.diagonal(k)
    if a.ndim != 1:
        raise ValueError("diag takes a vector or a matrix")
    n = len(a) + abs(k)
    result = zeros_like(a, shape=(n, n))
    result.reshape(-1)[max(k, -k * n) :: n + 1][: len(a)] = a
    return result


def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    lines = [x.reshape(-1) for x in arrays(*xi)]
    hollows = [line._view.hollow for line in lines]
    grids = np.meshgrid(*hollows, copy=False, sparse=sparse, indexing=indexing)  # type: ignore[call-overload]
    views = [view_of(line, View(grid)) for line, grid in zip(lines, grids, strict=True)]
    return tuple(view.copy() if copy else view for view in views)


def indices(dimensions: Sequence[int], dtype: DTypeLike = int, sparse: bool = False) -> Any:
    grids = meshgrid(*(iota(n).astype(dtype) for n in dimensions), sparse=sparse, indexing="ij")
    return grids if sparse else array(grids)


def fromfunction(
    function: Callable[..., Any], shape: Sequence[int], *, dtype: DTypeLike = float, **options: Any
) -> Any:
    return function(*meshgrid(*(iota(n).astype(dtype) for n in shape), indexing="ij"), **options)


class Grid:
    def __init__(self, *, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            start, step = key.start or 0, 1 if key.step is None else key.step
            if isinstance(step, complex):
                return linspace(start, key.stop, int(abs(step)))
            return arange(start, key.stop, step)
        lines = [self[item] for item in key]
        dtype = np.result_type(*(line.dtype for line in lines))
        grids = meshgrid(*(x.astype(dtype) for x in lines), sparse=self._sparse, indexing="ij")
        return grids if self._sparse else array(grids)


mgrid, ogrid = Grid(sparse=False), Grid(sparse=True)
