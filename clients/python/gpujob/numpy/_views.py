"""Functions that show the same elements in another arrangement."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpujob import _operations as operations
from gpujob._array import Array, new_array, view_of
from gpujob._operations import Axes
from gpujob._view import View, reshaped
from gpujob.numpy._common import arrays, as_array, just_like
from gpujob.numpy._creation import ascontiguousarray, axes_in, is_fortran

__all__ = [
    "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_to",
    "diagonal", "expand_dims", "flip", "fliplr", "flipud", "hsplit", "matrix_transpose", "moveaxis",
    "permute_dims", "ravel", "reshape", "rot90", "split", "squeeze", "swapaxes", "transpose",
    "vsplit",
]  # fmt: skip


def is_plain(argument: object) -> bool:
    """Whether it has a hash, and equals no argument that means something else."""
    if type(argument) is tuple:
        return {int}.issuperset(map(type, argument))
    return type(argument) is int or argument is None


def viewing(function: Any) -> Callable[..., Any]:
    """Applies NumPy's function to the array's index map. It must never copy."""

    def find(view: View, /, *arguments: Any, **options: Any) -> View | list[View] | None:
        found = function(view.hollow, *arguments, **options)
        if isinstance(found, list):
            return list(map(View, found))
        return View(found) if isinstance(found, np.ndarray) else None

    recall = functools.lru_cache(256)(find)

    def call(a: ArrayLike, *arguments: Any, **options: Any) -> Any:
        a = as_array(a)
        look_up: Any = recall if all(map(is_plain, [*arguments, *options.values()])) else find
        found = look_up(a._view, *arguments, **options)
        if isinstance(found, list):
            return [view_of(a, view) for view in found]
        return view_of(a, found) if found and (found.shape or not a._is_scalar) else a[()]

    return just_like(call, function)


transpose = permute_dims = viewing(np.transpose)
matrix_transpose, swapaxes, moveaxis = map(viewing, (np.matrix_transpose, np.swapaxes, np.moveaxis))
flip, fliplr, flipud, rot90 = map(viewing, (np.flip, np.fliplr, np.flipud, np.rot90))
squeeze, expand_dims = map(viewing, (np.squeeze, np.expand_dims))
diagonal, broadcast_to = map(viewing, (np.diagonal, np.broadcast_to))
split, array_split, hsplit, vsplit = map(viewing, (np.split, np.array_split, np.hsplit, np.vsplit))


def for_each(function: Any) -> Callable[..., Any]:
    for_one = viewing(function)

    def call(*values: ArrayLike) -> Any:
        results = tuple(map(for_one, arrays(*values)))
        return results[0] if len(results) == 1 else results

    return call


atleast_1d, atleast_2d, atleast_3d = map(for_each, (np.atleast_1d, np.atleast_2d, np.atleast_3d))


def broadcast_arrays(*values: ArrayLike) -> tuple[Array, ...]:
    given = arrays(*values)
    shape = np.broadcast_shapes(*(a.shape for a in given))
    return tuple(a if a.shape == shape else broadcast_to(a, shape) for a in given)


def reshape(a: ArrayLike, shape: Axes, order: str = "C", *, copy: bool | None = None) -> Array:
    a = as_array(a)
    extents = operations.reshaped(a.shape, operations.integers(shape))
    if order not in ("C", "F", "A"):
        raise ValueError(f"order must be one of 'C', 'F' or 'A', not {order!r}")
    if order == "F" or (order == "A" and is_fortran(a)):
        return as_array(transpose(reshape(transpose(a), extents[::-1], copy=copy)))
    if not copy and (view := reshaped(a._view, extents)):
        return view_of(a, view)
    if copy is False:
        raise ValueError(f"this array cannot take the shape {extents} without a copy")
    return new_array(operations.reshape(a._node, extents))


def ravel(a: ArrayLike, order: str = "C") -> Array:
    a = as_array(a)
    return reshape(ascontiguousarray(transpose(a, axes_in(order, a.ndim, a))), -1)
