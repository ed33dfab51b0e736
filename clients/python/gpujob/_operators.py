"""Builds the methods behind Python's operators."""

from collections.abc import Callable, Hashable, Sequence
from numbers import Number
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from gpujob import _array, errors
from gpujob import _operations as operations
from gpujob._dtypes import DType
from gpujob._graph import Formula, Node, Shape
from gpujob._recorder import replayable_operator

if TYPE_CHECKING:
    from gpujob._array import Array

Operator = Callable[["Array", ArrayLike], "Array"]

REALS = {int, float, np.int64, np.float32, np.float64}
MAX_PRECEDENTS = 4096
# These give the same bits for a number as for a 0-d array, so in a loop the number may vary.
VARIABLE = {np.add, np.subtract, np.multiply, np.divide, np.minimum, np.maximum, np.equal}
VARIABLE |= {np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}


def is_numeric(value: object) -> bool:
    """Errs towards yes, since Python answers an `==` that both sides decline with False."""
    if isinstance(value, str | bytes):
        return False
    return hasattr(value, "__array__") or isinstance(value, Number | Sequence)


def operation(ufunc: np.ufunc, is_reflected: bool = False) -> Operator:
    """Programs spend most of their recording here, so it copies what it has recorded before."""
    precedents: dict[Hashable, tuple[DType, Shape, Formula]] = {}

    def in_general(self: "Array", other: Any) -> Any:
        # As with NumPy's scalars, `[0] * n` repeats the list.
        is_count = ufunc is np.multiply and self._is_scalar and self.dtype.kind in "iu"
        if not is_numeric(other) or (is_count and isinstance(other, list | tuple)):
            return NotImplemented
        return _array.apply(
            self._cell.session, ufunc, *((other, self) if is_reflected else (self, other))
        )

    def method(self: "Array", other: Any) -> "Array":
        is_array = type(other) is _array.Array and other._view.is_in_order
        if not (self._view.is_in_order and (is_array or type(other) in REALS)):
            return in_general(self, other)  # type: ignore[no-any-return]
        a = b = self._cell.read(self._view, self._reader)
        nodes: tuple[Node, ...]
        if is_array:
            b = other._cell.read(other._view, other._reader)
            nodes, key = (b, a) if is_reflected else (a, b), (a.dtype, a.shape, b.dtype, b.shape)
        else:
            # The text of a zero has its sign.
            nodes, key = (a,), (a.dtype, a.shape, type(other), other or str(other))
        if (precedent := precedents.get(key)) and a.session is b.session and a.loop is b.loop:
            dtype, shape, x = precedent
            formula = Formula(nodes, x.template, x.kind, x.size)
            is_doubtful = a.is_doubtful or b.is_doubtful
            return _array.wrap(Node(a.session, dtype, shape, formula, a.loop, is_doubtful))
        operands = nodes if is_array else (other, a) if is_reflected else (a, other)
        node = operations.elementwise(ufunc, *operands)
        if len(precedents) > MAX_PRECEDENTS:
            precedents.clear()
        x = cast(Formula, node.source)
        blank = Formula((), x.template, x.kind, x.size)
        precedents[key] = node.dtype, node.shape, blank
        return _array.wrap(node)

    def product(self: "Array", other: Any) -> Any:
        if type(other) is not _array.Array or is_reflected:
            return in_general(self, other)
        return _array.wrap(operations.matmul(self._node, other._node))

    return product if ufunc is np.matmul else method


def binary(ufunc: np.ufunc, is_reflected: bool = False) -> Operator:
    return replayable_operator(operation(ufunc, is_reflected), numbers_vary=ufunc in VARIABLE)


def both_ways(ufunc: np.ufunc) -> tuple[Operator, ...]:
    return binary(ufunc), binary(ufunc, is_reflected=True)


def augmented(ufunc: np.ufunc) -> Operator:
    operate = operation(ufunc)

    def method(self: "Array", other: ArrayLike) -> "Array":
        result = operate(self, other)
        if result is NotImplemented or self._is_scalar:
            return result
        if result._view.shape != self._view.shape:
            raise errors.ShapeMismatchError(
                f"a result of shape {result.shape} cannot update an array of shape {self.shape}"
            )
        if result._cell.dtype is not self._cell.dtype:
            operations.check_cast(result.dtype, self.dtype, "same_kind")
        self._cell.write(self._view, result._node)
        return self

    return replayable_operator(method, numbers_vary=ufunc in VARIABLE)


def all_ways(ufunc: np.ufunc) -> tuple[Operator, ...]:
    return *both_ways(ufunc), augmented(ufunc)
