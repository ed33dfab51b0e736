"""numpy.linalg."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gpujob import errors
from gpujob._array import Array, deliver
from gpujob._operations import Axes
from gpujob.numpy import _math, _reductions, _solvers, _views
from gpujob.numpy._common import arrays, as_array, make_replayable, refuser
from gpujob.numpy._delegated import FUNCTIONS, call, delegated, vecdot
from gpujob.numpy._math import tensordot
from gpujob.numpy._solvers import *  # noqa: F403
from gpujob.numpy._ufuncs import UFUNCS
from gpujob.numpy._views import matrix_transpose

__all__ = [
    "LinAlgError", "cross", "diagonal", "matmul", "matrix_norm", "matrix_transpose", "multi_dot",
    "norm", "outer", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip
__all__ += _solvers.__all__

matmul = UFUNCS["matmul"]
matrix_norm, vector_norm = map(delegated, (np.linalg.matrix_norm, np.linalg.vector_norm))


def norm(x: ArrayLike, ord: Any = None, axis: Axes | None = None, keepdims: bool = False) -> Any:
    x = as_array(x)
    if ord is None:
        return _reductions.reduce(np.linalg.norm, x, axis, keepdims)
    return call("norm", {"a": x, "ord": ord, "axis": axis, "keepdims": keepdims})


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Any:
    return FUNCTIONS["cross"](x1, x2, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Any:
    return _views.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: Any = None) -> Any:
    return _reductions.trace(x, offset, -2, -1, dtype=dtype)


def outer(x1: Array, x2: Array, /) -> Any:
    if np.ndim(x1) != 1 or np.ndim(x2) != 1:
        raise errors.ShapeMismatchError("linalg.outer takes two vectors")
    return _math.outer(x1, x2)


def multi_dot(factors: Sequence[ArrayLike], /, *, out: Any = None) -> Any:
    """Multiplies in the order that takes the least arithmetic."""
    given = arrays(*factors)
    if len(given) == 2:
        return _math.dot(given[0], given[1], out)
    if len(given) < 2:
        raise ValueError("multi_dot takes at least two arrays")
    if any(a.ndim != 2 for a in given[1:-1]) or not {given[0].ndim, given[-1].ndim} <= {1, 2}:
        raise LinAlgError("multi_dot takes matrices, with perhaps a vector at either end")
    sides = [math.prod(given[0].shape[:-1]), *map(len, given[1:]), math.prod(given[-1].shape[1:])]

    @functools.cache
    def cheapest(start: int, stop: int) -> tuple[int, int]:
        """The cost of the product of those factors, and where to split it."""
        splits = (
            (
                cheapest(start, i)[0]
                + cheapest(i, stop)[0]
                + sides[start] * sides[i] * sides[stop],
                i,
            )
            for i in range(start + 1, stop)
        )
        return min(splits, default=(0, 0))

    def product(start: int, stop: int) -> Array:
        split = cheapest(start, stop)[1]
        return product(start, split) @ product(split, stop) if split else given[start]

    return deliver(product(0, len(given)), out)


make_replayable(globals(), but=globals().keys() - __all__)
__getattr__ = refuser(np.linalg, "numpy.linalg")
