"""The dtypes that the daemon has, and what its functions make of them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpujob import errors

DType = np.dtype[Any]
Number = bool | int | float | complex

NAMES = {"bool", "bfloat16", "float16", "float32", "float64", "complex64", "complex128"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
# Common types that are no sequences, which is slow to find out.
LEAVES = {bool, int, float, complex, type(None), np.ndarray, np.float32, np.float64, np.int64}
HALF = np.dtype("float16")


def resolve(dtype: DTypeLike) -> DType:
    if isinstance(dtype, np.dtype):
        return native(dtype)
    if isinstance(dtype, str) and dtype == "bfloat16":
        try:
            import ml_dtypes
        except ImportError as error:
            raise ImportError("bfloat16 needs the package ml_dtypes") from error
        dtype = ml_dtypes.bfloat16
    return native(np.dtype(dtype))


@functools.cache
def native(dtype: DType) -> DType:
    if dtype.name not in NAMES:
        raise errors.DtypeMismatchError(f"the daemon has no dtype {dtype}")
    return np.dtype(dtype.type)


@functools.cache
def name_of(dtype: DType) -> str:
    """NumPy takes microseconds to work it out."""
    return dtype.name


def holds(values: object, kind: type) -> bool:
    """Whether it is of that kind, or has one among its nested sequences."""
    if isinstance(values, kind):
        return True
    if type(values) in LEAVES:
        return False
    if not isinstance(values, Sequence) or isinstance(values, str | bytes | memoryview | range):
        return False
    # A long list of numbers is passed over at C's speed.
    suspects = {found for found in set(map(type, values)) if issubclass(found, kind | Sequence)}
    return bool(suspects) and any(holds(item, kind) for item in values)


def check_unmasked(values: object) -> None:
    if holds(values, np.ma.MaskedArray):
        raise TypeError("the daemon has no masked arrays: pass values.filled(np.nan)")


def on_host(values: ArrayLike, dtype: DType | None = None) -> NDArray[Any]:
    """As np.asarray, which would drop masks without a word."""
    check_unmasked(values)
    array = np.asanyarray(values, dtype)
    check_unmasked(array)
    return np.asarray(array)


def is_float(dtype: DType) -> bool:
    return "float" in name_of(dtype)


@functools.lru_cache(1024, typed=True)
def infer(function: Callable[..., Any], *operands: DType | Number) -> DType:
    """Asks NumPy, by trying the function on one element. Python's numbers stay weak."""
    names = {operand.name for operand in operands if isinstance(operand, np.dtype)}
    # bfloat16 promotes as float16 does, but that the two together make float32.
    stand_in = np.dtype("float32") if "float16" in names else HALF
    samples = [
        np.ones(1, stand_in if operand.name == "bfloat16" else operand)
        if isinstance(operand, np.dtype)
        else operand
        for operand in operands
    ]
    try:
        with np.errstate(all="ignore"):
            result: DType = function(*samples).dtype
    except (TypeError, ValueError, OverflowError) as error:
        raise errors.DtypeMismatchError(str(error)) from None
    return resolve("bfloat16" if result == HALF and "bfloat16" in names else result)


def literal(value: Number | np.generic) -> str:
    """As an expression has it. NumPy's scalars keep their dtype, and Python's adapt."""
    if isinstance(value, np.generic):
        is_odd = value != value and value.dtype.kind != "c" and np.signbit(value)
        text = "copysign(nan,-1)" if is_odd else literal(value.item())
        return f"{name_of(native(value.dtype))}({text})"
    if isinstance(value, complex):
        # This does not adapt, but a bare sum would lose the sign of a zero.
        return f"complex({literal(value.real)},{literal(value.imag)})"
    if isinstance(value, int) and abs(value) >= 2**125:
        value = float(value)
    text = repr(value)
    return f"({text})" if text.startswith("-") else text
