"""`x[mask]`, without the request that counts its elements, for as long as nothing needs the count.

Until then it stands for an array of the mask's shape, and arithmetic is recorded on all of that.
So `x[m] = f(x[m], y[m])` becomes a `where`, and `x[m].mean()` becomes two sums.
"""

import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, cast

import numpy as np

from gpujob._array import Array, new_array
from gpujob._dtypes import DType
from gpujob._evaluate import OWN_FAULTS
from gpujob._graph import Formula, Node, excusing, is_stored
from gpujob._indexing import Selection
from gpujob._recorder import replayable
from gpujob._repeats import variable
from gpujob._replay import Promised
from gpujob._session import Session

# Each keeps a whole array in memory, so beyond so many the oldest is counted.
MAX_UNCOUNTED = 8
# How far back two masks are compared.
MAX_DEPTH = 4

# This thread's.
uncounted: ContextVar[Sequence["weakref.ref[Selected]"]] = ContextVar("uncounted", default=())

UNARY = "neg pos abs invert"
COMPARISONS = "lt le gt ge eq ne"
ARITHMETIC = "add sub mul truediv floordiv mod pow and or xor lshift rshift"


class Selected(Array):
    """It becomes an ordinary Array when its cell or its view is first asked for."""

    _whole = cast(Array, Promised())
    _mask = cast(Array, Promised())
    _is_scalar = False

    @property
    def dtype(self) -> DType:
        return (self._turn or self._whole).dtype

    @property
    def _session(self) -> Session:
        return super()._session if self._turn else self._whole._session

    @property
    def ndim(self) -> int:
        return 1

    @property
    def _has_value(self) -> bool:
        return self._whole._has_value and self._mask._has_value

    @property
    def _label(self) -> str:
        return f"<gpujob.Array {self.dtype.name}[?]>"

    def _spread(self, mask: Node) -> Array | None:
        return self._whole if are_same(self._mask._node, mask) else None

    def _count(self) -> None:
        whole, mask = self._whole, self._mask
        counted = new_array(Selection(whole._cell, whole._view, [mask._node]).read()[0])
        counted._cell.loop = whole._cell.loop
        with whole._cell.session.writing:
            if type(self) is Selected:
                self._cell, self._view, self._is_scalar = counted._cell, counted._view, False
                self.__class__ = Array  # type: ignore[assignment]
                del self._whole, self._mask

    def _fill(self, name: str) -> None:
        super()._fill(name)
        if name in ("_cell", "_view") and type(self) is Selected:
            self._count()

    def _become(self, other: Array) -> None:
        if type(other) is not Selected:
            super()._become(other)
            self.__class__ = Array  # type: ignore[assignment]
            return
        # The promise takes its place among the uncounted.
        uncounted.set([x for x in uncounted.get() if x() is not other])
        select(other._whole, other._mask, self)._turn = None


def select(whole: Array, mask: Array, blank: Selected | None = None) -> Array:
    """Both have one shape, and nothing else can write to them."""
    result = object.__new__(Selected) if blank is None else blank
    result._whole, result._mask = whole, mask
    if whole._node.loop is None and mask._node.loop is None:
        waiting = [x for reference in uncounted.get() if type(x := reference()) is Selected]
        waiting.append(result)
        uncounted.set(list(map(weakref.ref, waiting[-MAX_UNCOUNTED:])))
        for oldest in waiting[:-MAX_UNCOUNTED]:
            # One that cannot be counted says so when it is used.
            with suppress(RuntimeError, *OWN_FAULTS), excusing(*OWN_FAULTS):
                oldest._count()
    return result


def are_same(a: Node, b: Node, depth: int = MAX_DEPTH) -> bool:
    """As when `x > 0` is written twice."""
    x, y = a.source, b.source
    if a is b or not (depth and isinstance(x, Formula) and isinstance(y, Formula)):
        return a is b
    if x.template != y.template or is_stored(x):
        return False
    return all(are_same(p, q, depth - 1) for p, q in zip(x.operands, y.operands, strict=True))


def on_wholes(function: Callable[..., Any], operands: Sequence[Any]) -> Array | None:
    """An elementwise function's result, if its operands are scalars and selections by one mask."""
    mask = next((x._mask for x in operands if type(x) is Selected), None)
    if mask is None:
        return None
    wholes = [x._spread(mask._node) if type(x) is Selected else x for x in operands]
    for x, whole in zip(operands, wholes, strict=True):
        if whole is None or not (type(x) is Selected or is_scalar(x)):
            return None
    return select(function(*wholes), mask)


def is_scalar(x: Any) -> bool:
    if isinstance(x, Array | np.ndarray):
        return not x.ndim
    return isinstance(x, int | float | complex | np.generic)


def total(function: Callable[..., Any], a: object) -> Any:
    """The sum or the mean of a selection, where no other dtype is involved, and otherwise None."""
    if type(a) is not Selected or a.dtype not in (np.float32, np.float64):
        return None
    if function is np.mean:
        return (total(np.sum, a) / a._mask.sum()).astype(a.dtype)
    return np.where(a._mask, a._whole, 0).sum() if function is np.sum else None


def replayable_like(ordinary: Callable[..., Any], method: Callable[..., Any]) -> Callable[..., Any]:
    """Its numbers may vary if those of the method that it overrides may."""
    return replayable(method, numbers_vary=getattr(ordinary, "__wrapped__", None) in variable)


def elementwise(name: str) -> Callable[..., Any]:
    ordinary = getattr(Array, name)

    def method(*operands: Any) -> Any:
        result = on_wholes(ordinary, operands)
        return ordinary(*operands) if result is None else result

    return replayable_like(ordinary, method)


def in_place(name: str) -> Callable[..., Any]:
    ordinary = getattr(Array, name)

    def method(self: Selected, other: Any) -> Any:
        return ordinary(self, other) if on_wholes(ordinary, (self, other)) is None else self

    return replayable_like(ordinary, method)


for _name in [*f"{UNARY} {COMPARISONS}".split(), *ARITHMETIC.split()]:
    setattr(Selected, f"__{_name}__", elementwise(f"__{_name}__"))
for _name in ARITHMETIC.split():
    setattr(Selected, f"__r{_name}__", elementwise(f"__r{_name}__"))
    setattr(Selected, f"__i{_name}__", in_place(f"__i{_name}__"))
