"""NumPy's functions that the daemon has whole. To add one, add its name."""

import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpujob._array import Array, deliver, node_of, operand_of, wrap
from gpujob._calls import record
from gpujob._recorder import replayable
from gpujob._session import Session
from gpujob.numpy._common import arrays, as_array, just_like, session_for
from gpujob.numpy._creation import asarray

NAMES = """
    average corrcoef cov cumprod median nanmedian nanpercentile nanquantile percentile ptp quantile
    convolve correlate diff interp trapezoid isin cross kron take_along_axis tile
"""
# The parameters that take arrays. Each of the others takes what is known before the job runs.
OPERANDS = """
    a A append arr b dx element fp indices left m prepend q right test_elements v weights x xp y
    x1 x2
"""
# These only tell NumPy how it may save time.
HINTS = {"overwrite_input", "assume_unique", "kind"}


def argument(session: Session, name: str, value: Any) -> Any:
    if value is not None and name in OPERANDS.split():
        return operand_of(session, value)
    return value.tolist() if isinstance(value, Array | np.ndarray | np.generic) else value


def call(name: str, given: dict[str, Any]) -> Any:
    """The first of `given` is an array. `dtype` is that in which to compute, as in NumPy."""
    session = session_for(*given.values())
    out, dtype = given.pop("out", None), given.pop("dtype", None)
    (first, value), *rest = given.items()
    keywords = {first: asarray(arrays(value, beside=session)[0], dtype)._node}
    keywords |= {key: argument(session, key, x) for key, x in rest if key not in HINTS}
    result = wrap(record(name, **keywords))  # type: ignore[arg-type]
    return deliver(result if dtype is None else result.astype(dtype), out, "unsafe")


def delegated(original: Any) -> Callable[..., Any]:
    """The daemon's parameters have NumPy's names, and its defaults."""
    signature = inspect.signature(original)

    def function(*arguments: Any, **options: Any) -> Any:
        given = signature.bind(*arguments, **options).arguments
        changed = {k: x for k, x in given.items() if x is not signature.parameters[k].default}
        return call(original.__name__, changed)

    return just_like(function, original)


FUNCTIONS = {name: delegated(getattr(np, name)) for name in NAMES.split()}


# These have arguments that do not match the daemon's one for one, or NumPy 2.0 lacks them.


def cumulative(name: str) -> Callable[..., Any]:
    def function(
        x: ArrayLike,
        /,
        *,
        axis: int | None = None,
        dtype: Any = None,
        out: Any = None,
        include_initial: bool = False,
    ) -> Any:
        options = {"axis": axis, "dtype": dtype, "out": out, "include_initial": include_initial}
        return call(name, {"x": x, **options})

    return function


def vecdot(x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, axis: int = -1) -> Any:
    (out,) = out if isinstance(out, tuple) else (out,)  # as NumPy hands it over
    return call("vecdot", {"x1": x1, "x2": x2, "axis": axis, "out": out})


def einsum(subscripts: str, *operands: ArrayLike, out: Any = None, optimize: Any = False) -> Any:
    """The daemon always chooses the order of the products."""
    if not (isinstance(subscripts, str) and operands):
        raise TypeError("einsum takes a string of subscripts, and then arrays")
    nodes = (a._node for a in arrays(*operands))
    return deliver(wrap(record("einsum", subscripts, *nodes)), out, "safe")


def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: Any = None) -> Any:
    rising = a if sorter is None else arrays(a, v, sorter)[0][sorter]
    return call("searchsorted", {"a": rising, "v": v, "side": side})


@replayable
def slope(f: Array, step: ArrayLike, axis: int) -> Array:
    return wrap(record("gradient", f._node, operand_of(f._cell.session, step), axis=axis))


def gradient(f: ArrayLike, *spacings: ArrayLike, axis: Any = None) -> Any:
    f = as_array(f)
    axes = np.atleast_1d(range(f.ndim) if axis is None else axis).tolist()
    if len(spacings) not in (0, 1, len(axes)):
        raise TypeError("gradient takes no spacing, one, or one for each axis")
    steps = spacings if len(spacings) > 1 else [*spacings, 1.0][:1] * len(axes)
    slopes = tuple(slope(f, step, axis) for axis, step in zip(axes, steps, strict=True))
    return slopes[0] if len(slopes) == 1 else slopes


def repeat(a: ArrayLike, repeats: Any, axis: int | None = None) -> Array:
    a = arrays(a, beside=session_for(a, repeats))[0]
    if not np.ndim(repeats):
        return wrap(record("repeat", a._node, operator.index(repeats), axis=axis))
    # The result's shape depends on the counts, so they are added up at once.
    length = a.size if axis is None else a.shape[axis]
    counts = node_of(a._cell.session, repeats)
    size = int(wrap(counts).sum()) * (length if counts.size == 1 else 1)
    return wrap(record("repeat", a._node, counts, axis=axis, size=size))


def planar(name: str) -> Callable[..., Any]:
    def function(
        in1: ArrayLike,
        in2: ArrayLike,
        mode: str = "full",
        boundary: str = "fill",
        fillvalue: float = 0,
    ) -> Array:
        """As the function of scipy.signal."""
        a, b = arrays(in1, in2)
        return wrap(record(name, a._node, b._node, mode, boundary, fillvalue))

    return function


FUNCTIONS |= {name: planar(name) for name in ("convolve2d", "correlate2d")}
FUNCTIONS |= {name: cumulative(name) for name in ("cumulative_sum", "cumulative_prod")}
FUNCTIONS |= {each.__name__: each for each in (vecdot, einsum, searchsorted, gradient, repeat)}
