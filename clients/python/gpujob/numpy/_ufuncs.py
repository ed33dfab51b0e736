"""Ufuncs: their options, and their methods `outer`, `reduce` and `accumulate`."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpujob import _operations as operations
from gpujob import errors
from gpujob._array import Array, apply, deliver, parse, unchecked
from gpujob._dtypes import DType, resolve
from gpujob._indexing import Selection, is_picker
from gpujob._operators import VARIABLE
from gpujob._recorder import replayable, replayable_operator
from gpujob.numpy import _reductions as reductions
from gpujob.numpy._common import arrays, session_for
from gpujob.numpy._creation import asarray
from gpujob.numpy._delegated import FUNCTIONS
from gpujob.numpy._masks import Selected, on_wholes

# The daemon has these under the same names.
NATIVE = """
    add subtract multiply divide floor_divide remainder fmod power negative absolute sign copysign
    minimum maximum fmin fmax floor ceil trunc rint reciprocal square sqrt cbrt hypot matmul
    equal not_equal less less_equal greater greater_equal isnan isinf isfinite signbit
    logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert
    left_shift right_shift exp exp2 expm1 log log2 log10 log1p degrees radians rad2deg deg2rad
    sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh
    logaddexp nextafter
"""

# These take operands that already have the result's dtype.
COMPOSED: dict[np.ufunc, Callable[..., Any]] = {
    np.positive: lambda x: x,
    np.conjugate: Array.conjugate,
    np.fabs: np.absolute,
    np.float_power: np.power,
}

REDUCTIONS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: reductions.sum,
    np.multiply: reductions.prod,
    np.minimum: reductions.min,
    np.maximum: reductions.max,
    np.fmin: reductions.nanmin,
    np.fmax: reductions.nanmax,
    np.logical_and: reductions.all,
    np.logical_or: reductions.any,
}

ACCUMULATIONS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: reductions.cumsum,
    np.multiply: FUNCTIONS["cumprod"],
}


class Ufunc:
    def __init__(self, original: np.ufunc) -> None:
        self._original = original
        self.__name__, self.nin, self.nout = original.__name__, original.nin, original.nout
        self._replayable = replayable(call := self._call, numbers_vary=original in VARIABLE)
        self._operator = replayable_operator(call)
        for name in "reduce", "accumulate", "at":
            setattr(self, name, replayable(getattr(self, name)))

    def __repr__(self) -> str:
        return f"<gpujob ufunc {self.__name__!r}>"

    def __call__(self, *operands: Any, **options: Any) -> Any:
        if operands and type(operands[0]) is Array and not options:
            return (self._operator if len(operands) == 2 else self._replayable)(*operands)
        if type(out := options.get("out")) is tuple:
            (options["out"],) = out
        # Work on plain numbers, as in `np.sqrt(2)`, does not break a loop.
        is_ours = options or Array in map(type, operands) or not all(map(np.isscalar, operands))
        return (self._replayable if is_ours else self._call)(*operands, **options)

    def _call(
        self,
        *operands: Any,
        out: Any = None,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
        casting: Any = "same_kind",
        **others: object,
    ) -> Any:
        is_plain = out is None and where is True and dtype is None and not others
        if is_plain and len(operands) == self.nin and self._original not in COMPOSED:
            is_masked = Selected in map(type, operands) and self._original is not np.matmul
            if is_masked and (selected := on_wholes(self, operands)) is not None:
                return selected
            for operand in operands:
                if type(operand) is Array:
                    return apply(operand._cell.session, self._original, *operands)
        if others:
            raise errors._missing(f"numpy.{self.__name__} with {', '.join(others)}=")
        if len(operands) == self.nin + 1 and out is None:
            operands, out = operands[:-1], operands[-1]
        if len(operands) != self.nin:
            raise TypeError(f"{self.__name__} takes {self.nin} operands, not {len(operands)}")
        (out,) = out if isinstance(out, tuple) else (out,)
        if out is None and all(map(np.isscalar, operands)):
            # No array is involved, as in `np.sqrt(2)`.
            return self._original(*operands, dtype=dtype, casting=casting)

        session = session_for(*operands, out, where)
        values = [x if is_number(x) else arrays(x, beside=session)[0] for x in operands]
        if dtype is not None or self._original in COMPOSED:
            loop = self._loop(values, dtype, casting)
            values = [
                asarray(x, kind)
                for x, kind in zip(arrays(*values, beside=session), loop, strict=False)
            ]
        if self._original in COMPOSED:
            result = COMPOSED[self._original](*(x.copy("K") for x in values))
            result = result if result.shape else result[()]
        else:
            result = apply(session, self._original, *values)
        if where is not True and out is not None:
            operations.check_cast(result.dtype, out.dtype, casting)
            result = np.where(where, result.astype(out.dtype), out)
        return deliver(result, out, casting)

    def _loop(self, values: list[Any], dtype: DTypeLike | None, casting: Any) -> tuple[DType, ...]:
        """The dtypes that NumPy would compute in."""
        given = [type(x) if type(x) in (int, float, complex) else np.result_type(x) for x in values]
        signature = (*[None] * self.nin, None if dtype is None else resolve(dtype))
        return self._original.resolve_dtypes((*given, None), signature=signature, casting=casting)

    def outer(self, a: ArrayLike, b: ArrayLike, /, **options: Any) -> Any:
        a, b = arrays(a, b)
        return self(a[(slice(None),) * a.ndim + (None,) * b.ndim or ...], b, **options)

    def reduce(self, array: ArrayLike, axis: Any = 0, **options: Any) -> Any:
        if self._original not in REDUCTIONS:
            raise errors._missing(f"numpy.{self.__name__}.reduce")
        return REDUCTIONS[self._original](array, axis, **as_keywords(options))

    def accumulate(self, array: ArrayLike, axis: int = 0, **options: Any) -> Any:
        if self._original not in ACCUMULATIONS:
            raise errors._missing(f"numpy.{self.__name__}.accumulate")
        return ACCUMULATIONS[self._original](array, axis, **as_keywords(options))

    def reduceat(self, *arguments: object, **options: object) -> NoReturn:
        raise errors._missing(f"numpy.{self.__name__}.reduceat")

    def at(self, a: Any, indices: Any, b: Any = None, /) -> None:
        if self._original not in (np.add, np.subtract) or not isinstance(a, Array):
            raise errors._missing(f"numpy.{self.__name__}.at with these arguments")
        items = parse(a, indices, is_read=False)
        if not any(map(is_picker, items)):
            a[indices] = unchecked(self(a[indices], b))
            return
        terms = arrays(a, b)[1]
        if self._original is np.subtract:
            terms = -terms.astype(np.result_type(a.dtype, terms.dtype))
        Selection(a._cell, a._view, items).add(terms._node)


def is_number(value: object) -> bool:
    return isinstance(value, int | float | complex | np.generic)


def as_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """NumPy hands `out` over as a tuple, and `dtype` even if it is None."""
    if isinstance(options.get("out"), tuple):
        (options["out"],) = options["out"]
    return {key: value for key, value in options.items() if value is not None}


_OURS = {x: Ufunc(x) for x in [*(getattr(np, name) for name in NATIVE.split()), *COMPOSED]}
# Under each of NumPy's names for them.
UFUNCS = {name: _OURS[x] for name, x in vars(np).items() if isinstance(x, np.ufunc) and x in _OURS}
