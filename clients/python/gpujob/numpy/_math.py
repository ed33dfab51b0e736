"""Products, and elementwise functions that are not ufuncs."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpujob import errors
from gpujob._array import Array, apply, deliver
from gpujob._dtypes import is_float
from gpujob._operations import axes_of
from gpujob.numpy._common import arrays, as_array, session_for
from gpujob.numpy._complex import by_parts
from gpujob.numpy._creation import zeros_like
from gpujob.numpy._sorting import nonzero
from gpujob.numpy._ufuncs import UFUNCS

__all__ = [
    "allclose", "around", "array_equal", "clip", "divmod", "dot", "erf", "erfc",
    "inner", "isclose", "nan_to_num", "outer", "polyval", "round", "tensordot", "vdot",
    "where",
]  # fmt: skip


def where(condition: ArrayLike, x: ArrayLike | None = None, y: ArrayLike | None = None, /) -> Any:
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        raise ValueError("where takes both choices or neither")
    return apply(session_for(condition, x, y), np.where, condition, x, y)


def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    out: Any = None,
    *,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
) -> Any:
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    session = session_for(a, low, high, out)
    if low is None:
        result = as_array(a).copy("K") if high is None else apply(session, np.minimum, a, high)
    elif high is None:
        result = apply(session, np.maximum, a, low)
    else:
        result = apply(session, np.clip, a, low, high)
    return deliver(result, out)


def round(a: ArrayLike, decimals: int = 0, out: Any = None) -> Any:
    a, scale = as_array(a), 10.0 ** abs(operator.index(decimals))
    if decimals and a.dtype.kind == "c":
        return deliver(by_parts(lambda part: round(part, decimals), a), out)
    if decimals < 0:
        return deliver((round(a / scale) * scale).astype(a.dtype), out)
    if decimals > 0 and is_float(a.dtype):
        return deliver(round(a * scale) / scale, out)
    return deliver(apply(session_for(a), np.round, a), out)


around = round


def erf(x: ArrayLike, /) -> Array:
    """The error function, which NumPy lacks. Its dtypes are those of tanh."""
    return apply(session_for(x), np.tanh, x, name="erf")


def erfc(x: ArrayLike, /) -> Array:
    """1 - erf(x), without the cancellation."""
    return apply(session_for(x), np.tanh, x, name="erfc")


def divmod(x1: Any, x2: Any, /) -> tuple[Array, Array]:
    if type(x1) is Array or type(x2) is Array:
        return UFUNCS["floor_divide"](x1, x2), UFUNCS["remainder"](x1, x2)
    session = session_for(x1, x2)
    return apply(session, np.floor_divide, x1, x2), apply(session, np.remainder, x1, x2)


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Any:
    a = as_array(x)
    result = a.copy("K")
    if a.dtype.kind == "c":
        result = by_parts(lambda part: nan_to_num(part, True, nan, posinf, neginf), a)
    elif is_float(a.dtype):
        limit = np.finfo(a.dtype).max
        top, bottom = (limit if posinf is None else posinf), (-limit if neginf is None else neginf)
        for is_bad, value in (a != a, nan), (a == np.inf, top), (a == -np.inf, bottom):
            result = where(is_bad, a.dtype.type(value), result)
    is_writable = isinstance(x, Array | np.ndarray) and not a._is_scalar
    return deliver(result, x if is_writable and not copy else None)


def isclose(
    a: Any, b: Any, rtol: ArrayLike = 1e-05, atol: ArrayLike = 1e-08, equal_nan: bool = False
) -> Array:
    x, y = arrays(a, b)
    y = y.astype(np.result_type(y.dtype, 1.0))
    # Python's numbers adapt to the other side's dtype.
    if type(b) in (int, float, complex):
        y = y.astype(np.result_type(x.dtype, b, 1.0))
    elif type(a) in (int, float, complex):
        x = x.astype(np.result_type(y.dtype, a))
    is_close = (abs(x - y) <= abs(y) * rtol + atol) & np.isfinite(y) | (x == y)
    return is_close | (x != x) & (y != y) if equal_nan else is_close


def allclose(*arguments: Any, **options: Any) -> bool:
    return bool(isclose(*arguments, **options).all())


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    x, y = arrays(a1, a2)
    return x.shape == y.shape and bool(((x == y) | (x != x) & (y != y) & equal_nan).all())


def polyval(p: ArrayLike, x: Any) -> Array:
    """The highest power comes first, as in NumPy."""
    p, x = arrays(p, x)
    result = zeros_like(x)
    for coefficient in p:
        result = result * x + coefficient
    return result


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> Array:
    a, b = arrays(a, b)
    given = (range(-axes, 0), range(axes)) if isinstance(axes, int | np.integer) else axes
    left, right = axes_of(given[0], a.ndim), axes_of(given[1], b.ndim)
    if (inner := [a.shape[i] for i in left]) != [b.shape[i] for i in right]:
        raise errors.ShapeMismatchError(f"shapes {a.shape} and {b.shape} differ on the summed axes")
    a = a.transpose([*(i for i in range(a.ndim) if i not in left), *left])
    b = b.transpose([*right, *(i for i in range(b.ndim) if i not in right)])
    rows, columns, count = a.shape[: a.ndim - len(left)], b.shape[len(right) :], math.prod(inner)
    product = a.reshape(math.prod(rows), count) @ b.reshape(count, math.prod(columns))
    return product.reshape(rows + columns)


def dot(a: ArrayLike, b: ArrayLike, out: Any = None) -> Any:
    a, b = arrays(a, b)
    if not (a.ndim and b.ndim):
        return deliver(a * b, out)
    return deliver(a @ b if b.ndim < 3 else tensordot(a, b, (-1, -2)), out)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    a, b = arrays(a, b)
    return a.reshape(-1).conj() @ b.reshape(-1)


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    a, b = arrays(a, b)
    return tensordot(a, b, (-1, -1))[()] if a.ndim and b.ndim else a * b


def outer(a: ArrayLike, b: ArrayLike, out: Any = None) -> Any:
    a, b = arrays(a, b)
    return deliver(a.reshape(-1)[:, None] * b.reshape(-1), out)
