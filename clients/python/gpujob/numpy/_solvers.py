"""The part of numpy.linalg that factorises.

These run at once, so that `except LinAlgError` around a call works, and so that one job gives all
of a function's results. While a loop or a function is recorded, they are recorded too.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gpujob import errors
from gpujob._array import Array, wrap
from gpujob._calls import record
from gpujob._operations import axes_of
from gpujob.numpy._common import arrays, as_array, is_recording, run, session_for
from gpujob.numpy._creation import full_like

__all__ = [
    "cholesky", "cond", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "lstsq", "matrix_power",
    "matrix_rank", "pinv", "qr", "slogdet", "solve", "svd", "svdvals", "tensorinv", "tensorsolve",
]  # fmt: skip

UNSET: Any = object()
# Before NumPy 2.5, the results are real if the matrix and all its eigenvalues are.
IS_EIG_ALWAYS_COMPLEX = np.lib.NumpyVersion(np.__version__) >= "2.5.0rc1"


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def matrices(a: ArrayLike, *others: object) -> Array:
    a = arrays(a, beside=session_for(a, *others))[0]
    if a.ndim < 2:
        raise LinAlgError(f"an array of shape {a.shape} is not a matrix, or a batch of them")
    return a


def squares(a: ArrayLike, *others: object) -> Array:
    a = matrices(a, *others)
    if a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"the last two axes of shape {a.shape} are not square")
    return a


def solve(a: ArrayLike, b: ArrayLike) -> Array:
    return run("solve", 1, {"a": squares(a, b), "b": b})[0]


def inv(a: ArrayLike) -> Array:
    return run("inv", 1, {"a": squares(a)})[0]


def det(a: ArrayLike) -> Array:
    """It cannot fail, so it waits until it is needed."""
    return wrap(record("det", squares(a)._node))


def slogdet(a: ArrayLike) -> SlogdetResult:
    return SlogdetResult(*run("slogdet", 2, {"a": squares(a)}))


def matrix_power(a: ArrayLike, n: int) -> Array:
    n = operator.index(n)
    return wrap(record("matrix_power", (inv(a) if n < 0 else squares(a))._node, abs(n)))


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    return run("cholesky", 1, {"a": squares(a)}, upper=bool(upper))[0]


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    if mode == "raw":
        raise errors._missing("numpy.linalg.qr with mode='raw'")
    if mode == "r":
        return run("qr[1]", 1, {"a": matrices(a)})[0]
    return QRResult(*run("qr", 2, {"a": matrices(a)}, mode=mode))


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    return EighResult(*run("eigh", 2, {"a": squares(a)}, UPLO=UPLO.upper()))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Array:
    return run("eigvalsh", 1, {"a": squares(a)}, UPLO=UPLO.upper())[0]


def spectrum(name: str, count: int, a: Array) -> list[Array]:
    results = run(name, count, {"a": a})
    if IS_EIG_ALWAYS_COMPLEX or a.dtype.kind == "c" or is_recording() or results[0].imag.any():
        return results
    return [result.real.copy() for result in results]


def eig(a: ArrayLike) -> EigResult:
    return EigResult(*spectrum("eig", 2, squares(a)))


def eigvals(a: ArrayLike) -> Array:
    return spectrum("eigvals", 1, squares(a))[0]


def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """Here and below, `hermitian` only tells NumPy how it may save time."""
    if not compute_uv:
        return svdvals(a)
    return SVDResult(*run("svd", 3, {"a": matrices(a)}, full_matrices=bool(full_matrices)))


def svdvals(x: ArrayLike, /) -> Array:
    return run("svdvals", 1, {"x": matrices(x)})[0]


def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Array:
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank takes tol or rtol, not both")
    return run("matrix_rank", 1, {"A": A, "tol": tol, "rtol": rtol})[0]


def pinv(
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = UNSET,
) -> Array:
    a = matrices(a, rcond, rtol)
    if rtol is not UNSET:
        if rcond is not None:
            raise ValueError("pinv takes rcond or rtol, not both")
        epsilon = np.finfo(np.result_type(a.dtype, 1.0)).eps
        rcond = max(a.shape[-2:]) * epsilon if rtol is None else rtol
    return run("pinv", 1, {"a": a, "rcond": rcond})[0]


def cond(x: ArrayLike, p: Any = None) -> Array:
    x = matrices(x) if p in (None, 2, -2) else squares(x)
    try:
        return run("cond", 1, {"x": x}, p=p)[0]
    except errors.LinAlgError as error:
        # A singular matrix has no inverse to take the norm of, and fails its whole batch.
        if "is singular" not in str(error):
            raise
    if x.ndim > 2:
        return as_array([cond(member, p) for member in x])
    return full_like(x, np.inf, np.result_type(x.real.dtype, 1.0), shape=())[()]


def lstsq(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> tuple[Array, ...]:
    a, b = arrays(a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise LinAlgError(f"shapes {a.shape} and {b.shape} are not a system of equations")
    x, residuals, rank, values = run("lstsq", 4, {"a": a, "b": b, "rcond": rcond})
    if not is_recording() and int(rank) < a.shape[1]:
        residuals = residuals[:0]
    return x, residuals, rank, values


def tensorinv(a: ArrayLike, ind: int = 2) -> Array:
    if ind < 1:
        raise ValueError("ind must be at least 1")
    a = as_array(a)
    return inv(a.reshape(math.prod(a.shape[ind:]), -1)).reshape(a.shape[ind:] + a.shape[:ind])


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    a, b = arrays(a, b)
    last = axes_of(() if axes is None else axes, a.ndim)
    a = a.transpose([*(i for i in range(a.ndim) if i not in last), *last])
    shape = a.shape[b.ndim :]
    return solve(a.reshape(-1, math.prod(shape)), b.ravel()).reshape(shape)
