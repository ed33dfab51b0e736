"""The array that users hold, and how NumPy's operators and functions reach it."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self, SupportsIndex, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpujob import _display as display
from gpujob import _operations as operations
from gpujob import errors
from gpujob._cell import Cell
from gpujob._dtypes import DType, holds, on_host, resolve
from gpujob._evaluate import check_session, compute_with, prepare, settle, settle_all, take_in
from gpujob._graph import SMALL, Node, Shape, interrupt, this_thread
from gpujob._indexing import Selection, is_picker
from gpujob._job import Job, Options, Timings, timings_of
from gpujob._operations import Axes, Operand
from gpujob._operators import all_ways, binary, both_ways
from gpujob._progress import Progress
from gpujob._recorder import replayable, replayable_operator
from gpujob._replay import Promised, Turn
from gpujob._session import Session, Temporary, making_in
from gpujob._transfer import download
from gpujob._view import Order, View, basic, order_among

NUMBERS: tuple[Any, ...] = bool, int, float, complex


def showing(cell: Cell, view: View) -> "Array":
    array = blank_array()
    array._cell, array._view, array._is_scalar = cell, view, False
    return array


def new_array(node: Node, order: Order | None = None) -> "Array":
    cell = Cell(node, order)
    return showing(cell, cell.layout)


def wrap(node: Node, order: Order | None = None) -> "Array":
    """The result of an operation. As in NumPy, one that is 0-d is a scalar."""
    array = blank_array()
    array._cell = cell = Cell(node, order)
    array._view, array._is_scalar = cell.layout, not node.shape
    return array


def view_of(array: "Array", view: View) -> "Array":
    """A scalar never changes, so a view of one shows a copy."""
    return showing(Cell(array._node) if array._is_scalar else array._cell, view)


def order_of(*values: object) -> Order | None:
    """The layout that NumPy gives a result that has an element for each of theirs."""
    arrays = [value for value in values if isinstance(value, Array | np.ndarray)]
    return order_among([a._view if isinstance(a, Array) else View(a) for a in arrays])


def node_of(session: Session, value: Any) -> Node:
    """Takes the value as it is now, so that later changes to it do not count."""
    if isinstance(value, Array):
        check_session(session, [node := value._node])
        return node
    if holds(value, Array):
        rows = [operations.subscript(node_of(session, item), None) for item in value]
        return operations.concatenate(rows, 0)
    host = on_host(value)
    resolve(host.dtype)
    return take_in(session, host) if host.ndim else operations.constant(session, host.flat[0])


def assigned(session: Session, value: Any, dtype: DType) -> Any:
    """What to write to an array of that dtype. Scalars are checked, and arrays wrap around."""
    if isinstance(value, Array):
        is_scalar = value._is_scalar
        return wrap(operations.fitted(node_of(session, value), dtype)) if is_scalar else value
    if holds(value, Array):
        return [assigned(session, item, dtype) for item in value]
    if isinstance(value, np.generic) and dtype.kind == "i":
        return np.array([value], dtype)[0]  # without the list, it would wrap
    return on_host(value, dtype)


def unchecked(value: Any) -> Any:
    """A scalar as a 0-d array, for where NumPy lets it wrap around."""
    is_scalar = value._is_scalar if isinstance(value, Array) else isinstance(value, np.generic)
    return value[...] if is_scalar else value


def operand_of(session: Session, value: ArrayLike) -> Operand:
    """Python's numbers stay as they are, and adapt. np.float64 is a float, but keeps its dtype."""
    if type(value) is np.ndarray and not value.ndim:
        value = value[()]
    if isinstance(value, np.generic):
        resolve(value.dtype)
        return value
    for kind in NUMBERS:
        if isinstance(value, kind):
            return kind(value)  # type: ignore[no-any-return]
    return node_of(session, value)


def apply(session: Session, function: Callable[..., Any], *values: Any, name: str = "") -> "Array":
    if function is np.matmul:
        return wrap(operations.matmul(node_of(session, values[0]), node_of(session, values[1])))
    operands: list[Operand] = []
    has_node, has_complex, is_in_order = False, False, True
    for value in values:
        if type(value) is Array and value._cell.session is session:
            operands.append(value._cell.read(value._view, value._reader))
            has_node = True
            is_in_order &= value._view.is_in_order
        elif type(value) is float or type(value) is int:
            operands.append(value)
        else:
            operands.append(operand := operand_of(session, value))
            has_node |= isinstance(operand, Node)
            has_complex |= type(operand) is complex
            is_in_order &= not isinstance(operand, Node)
    if has_complex:
        operands = operations.with_complex_typed(function, operands)
    if not has_node:
        operands[0] = node_of(session, values[0])
    node = operations.elementwise(function, *operands, name=name)
    return wrap(node, None if is_in_order else order_of(*values))


def deliver(result: "Array", out: Any, casting: str = "same_kind") -> Any:
    """Returns the result, or `out` with the result written to it. That may be NumPy's array."""
    if out is None:
        return result
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    if result.ndim > out.ndim:
        raise errors.ShapeMismatchError(
            f"a result of shape {result.shape} cannot update an array of shape {out.shape}"
        )
    operations.check_cast(result.dtype, out.dtype, casting)
    out[...] = unchecked(result)
    return out


def parse(array: "Array", index: object, *, is_read: bool) -> list[Any]:
    """The items of an index: what Python's slicing takes, nodes, and NumPy's arrays."""
    items = list(index) if isinstance(index, tuple) else [index]
    # An integer gives a view, whose map must be known now. One element can wait for its index.
    can_wait = is_read and len(items) == array.ndim
    can_wait = can_wait and all(isinstance(item, int | np.integer | Array) for item in items)

    def convert(item: Any) -> Any:
        if item is None or item is ... or isinstance(item, slice):
            return item
        if isinstance(item, Array):
            node = node_of(array._cell.session, item)
            if node.shape or node.loop or node.dtype == bool or can_wait:
                return node
        elif isinstance(item, Sequence | np.ndarray | bool | np.bool_):
            host = on_host(item)
            return host if host.size or isinstance(item, np.ndarray) else host.astype(int)
        if not hasattr(item, "__index__"):
            raise IndexError("an index is made of integers, slices, ..., None and arrays")
        return operator.index(item)

    return [convert(item) for item in items]


def forward(function: Any) -> Callable[..., "Array"]:
    """A method that calls our counterpart of NumPy's function."""

    def method(self: "Array", /, *arguments: Any, **options: Any) -> "Array":
        return counterpart(function)(self, *arguments, **options)  # type: ignore[no-any-return]

    method.__doc__ = f"As numpy.{function.__name__}."
    return method


@functools.cache
def namespace() -> Any:
    # It is built on this module.
    import gpujob.numpy

    return gpujob.numpy


@functools.cache
def counterpart(function: Any) -> Any:
    """What `gpujob.numpy` has in place of one of NumPy's functions or ufuncs."""
    name = function.__name__
    if not isinstance(function, np.ufunc):
        path = f"{function.__module__}.{name}"
    elif getattr(np, name, None) is function:
        path = f"numpy.{name}"
    else:
        raise errors._missing(f"the ufunc {name}")
    try:
        return operator.attrgetter(path.removeprefix("numpy."))(namespace())
    except AttributeError:
        raise errors._missing(path) from None


class Reader:
    """Stands for a view in its cell, which keeps the view's value once that has been asked for."""


@dataclass(frozen=True, repr=False)
class Device:
    """Where an array is, for the Array API: with one client."""

    session: Session

    def __repr__(self) -> str:
        return f"<gpujob device at {self.session.transport.url}>"

    @classmethod
    def check(cls, device: object) -> Self:
        if not isinstance(device, cls):
            raise ValueError(f"a device is the .device of a gpujob.Array, not {device!r}")
        return device


class Array:
    """An array on the daemon, which behaves as NumPy's does. Its value is computed when needed."""

    _cell = cast(Cell, Promised())
    _view = cast(View, Promised())
    _is_scalar = cast(bool, Promised())  # as NumPy has one: `x += y` is `x = x + y`
    _reader: Reader | None = None
    _place: int | None = None  # see `_keys`
    _turn: Turn | None = None  # which knows its dtype and shape, while it is a promise

    def __new__(cls, shape: Axes, dtype: DTypeLike = float, *, order: str = "C") -> "Array":
        return namespace().empty(shape, dtype, order)  # type: ignore[no-any-return]

    def _fill(self, name: str) -> None:
        if (turn := self._turn) and (replay := turn.replay):
            replay.end()

    def _become(self, other: "Array") -> None:
        """Keeps a promise. Other threads must wait for the calls that came after it."""
        other._cell.guard(self._turn.replay if self._turn else None)
        self._view, self._is_scalar, self._cell = other._view, other._is_scalar, other._cell
        self._turn = None

    def _through(self, cell: Cell) -> "Array":
        array = showing(cell, self._view)
        array._is_scalar = self._is_scalar
        return array

    @property
    def _session(self) -> Session:
        replay = self._turn and self._turn.replay
        return (replay or self._cell).session

    @property
    def _node(self) -> Node:
        return self._cell.read(self._view, self._reader)

    @property
    def _kept_node(self) -> Node:
        self._reader = self._reader or Reader()
        return self._node

    @property
    def dtype(self) -> DType:
        return (self._turn or self._cell).dtype

    @property
    def shape(self) -> Shape:
        turn = self._turn
        return turn.shape if turn and turn.shape is not None else self._view.shape

    @shape.setter
    def shape(self, shape: Axes) -> None:
        self._view = self.reshape(shape, copy=False)._view
        self._reader = self._place = None
        interrupt()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def device(self) -> Device:
        return Device(self._session)

    def to_device(self, device: Device, /, *, stream: None = None) -> "Array":
        """To reach another client, the elements pass through this process."""
        session = Device.check(device).session
        return self if device == self.device else new_array(node_of(session, self.numpy()))

    @property
    def report(self) -> Mapping[str, Any]:
        """The daemon's reply to the job or upload that made it. Computes it if need be."""
        settle(node := self._kept_node)
        return node.report or {}

    @property
    def timings(self) -> Timings:
        """Of the job or upload that made it. Computes it if need be."""
        return timings_of(self.report)

    def compute(self, **options: Unpack[Options]) -> Self:
        """Computes it now, and keeps the result. With options, a job always runs."""
        if options:
            compute_with(self._kept_node, options)
        else:
            settle(self._kept_node)
        return self

    def submit(self, **options: Unpack[Options]) -> Job[Self]:
        """Starts computing it, and returns without waiting."""
        return prepare([self._kept_node], options, lambda: self).submit()

    def numpy(self, *, progress: Progress | None = None) -> NDArray[Any]:
        """Downloads it. `progress` is called with the bytes done and the bytes in all."""
        if this_thread.origin:
            interrupt()  # the call's effect depends on more than its key
        node = self._kept_node
        source = settle(node, fetch=SMALL) if node.elements is None else None
        array = np.empty(self.shape, self.dtype)
        if node.elements is None and isinstance(source, Temporary):
            download(source, array, progress)
            node.elements = array.copy() if array.size <= SMALL else None
            return array
        array[()] = source if node.elements is None else node.elements
        if progress:
            progress(array.nbytes, array.nbytes)
        return array

    def item(self, *index: Any) -> Any:
        """Its only element, or that at a flat or a full index, as a Python number."""
        if index:
            place = index[0] if len(index) == 1 else index
            return (self if isinstance(place, tuple) else self.ravel())[place].item()
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} is not one number")
        if self.shape or this_thread.origin or (node := self._kept_node).elements is not None:
            return self.numpy().item()
        source = settle(node, fetch=SMALL)
        return (self.numpy() if isinstance(source, Temporary) else source).item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def tobytes(self) -> bytes:
        return self.numpy().tobytes()

    @replayable
    def astype(
        self, dtype: DTypeLike, order: str = "K", casting: str = "unsafe", *, copy: bool = True
    ) -> "Array":
        wanted = resolve(dtype)
        if casting != "unsafe":
            operations.check_cast(self.dtype, wanted, casting)
        if copy and order in ("C", "K") and self._view.is_in_order:
            node = operations.cast(self._node, wanted)
            return wrap(node) if self._is_scalar else new_array(node)
        result: Array = namespace().array(self, dtype, copy=copy or None, order=order)
        return result[()] if self._is_scalar else result

    def copy(self, order: str = "C") -> "Array":
        return self.astype(self.dtype, order)

    def flatten(self, order: str = "C") -> "Array":
        return self.ravel(order).copy()

    def reshape(self, shape: Axes, /, *more: SupportsIndex, **options: Any) -> "Array":
        extents = operations.integers(shape) + operations.integers(more)
        return namespace().reshape(self, extents, **options)  # type: ignore[no-any-return]

    def transpose(self, axes: Axes | None = None, /, *more: SupportsIndex) -> "Array":
        order = None if axes is None else operations.integers(axes) + operations.integers(more)
        return namespace().transpose(self, order)  # type: ignore[no-any-return]

    def fill(self, value: ArrayLike) -> None:
        self[...] = value

    def sort(self, axis: int = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
        self[...] = np.sort(self, operator.index(axis))

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> "Array":
        return namespace().clip(self, min, max, out)  # type: ignore[no-any-return]

    def nonzero(self) -> tuple["Array", ...]:
        return namespace().nonzero(self)  # type: ignore[no-any-return]

    @replayable
    def conjugate(self) -> "Array":
        return apply(self._cell.session, np.conjugate, self) if self.dtype.kind == "c" else self

    conj = conjugate

    @property
    def real(self) -> "Array":
        return namespace().real(self)  # type: ignore[no-any-return]

    @real.setter
    def real(self, value: ArrayLike) -> None:
        self.real[...] = value

    @property
    def imag(self) -> "Array":
        return namespace().imag(self)  # type: ignore[no-any-return]

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        self.imag[...] = value

    @property
    def at(self) -> "Regions":
        """`x.at[1:-1].set(value)` is a new array, with that region replaced."""
        return Regions(self.copy())

    T, mT = property(forward(np.transpose)), property(forward(np.matrix_transpose))
    sum, prod, mean, var, std = map(forward, (np.sum, np.prod, np.mean, np.var, np.std))
    min, max, argmin, argmax = map(forward, (np.min, np.max, np.argmin, np.argmax))
    any, all, cumsum, argsort = map(forward, (np.any, np.all, np.cumsum, np.argsort))
    dot, trace, round = map(forward, (np.dot, np.trace, np.round))
    ravel, squeeze, swapaxes = map(forward, (np.ravel, np.squeeze, np.swapaxes))
    cumprod, searchsorted = map(forward, (np.cumprod, np.searchsorted))
    diagonal, take, repeat = map(forward, (np.diagonal, np.take, np.repeat))

    @replayable_operator
    def __getitem__(self, index: Any) -> "Array":
        if view := basic(self._view, index):
            if not view.shape:
                return wrap(self._cell.read(view))
            return view_of(self, view) if self._is_scalar else showing(self._cell, view)
        if self._is_covered_by(index):
            check_session(self._cell.session, [mask := index._node])
            return namespace()._masks.select(new_array(self._node), new_array(mask))  # type: ignore[no-any-return]
        items = parse(self, index, is_read=True)
        if pickers := list(filter(is_picker, items)):
            result = wrap(*Selection(self._cell, self._view, items).read())
            if all(isinstance(item, Node) and item.loop and not item.shape for item in pickers):
                # NumPy's would be a view, and a write to this copy would be lost.
                result._view = View(np.broadcast_to(result._view.hollow, result.shape))
            return result
        view = self._view.subscript(items)
        if view.shape or ... in items:
            return view_of(self, view)
        return wrap(self._cell.read(view))

    @functools.partial(replayable, numbers_vary=True)
    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        cell = self._cell
        if self._is_scalar:
            raise TypeError("a scalar does not support item assignment")
        view = basic(self._view, index)
        if view and type(value) is Array and value._cell.session is cell.session:
            # `x[1:] += 1` ends by assigning the slice to itself.
            if not (value._cell is cell and value._view.is_same_as(view)):
                node = value._cell.read(value._view, value._reader)
                if value._is_scalar and node.dtype is not cell.dtype:
                    node = operations.fitted(node, cell.dtype)
                cell.write(view, node)
            return
        is_masked = not view and isinstance(value, Array) and self._is_covered_by(index)
        if is_masked and (whole := cast(Array, value)._spread(index._node)) is not None:
            with cell.session.writing:
                self[:] = np.where(index, whole.astype(self.dtype), self)
            return
        items = [] if view else parse(self, index, is_read=False)
        has_pickers = any(map(is_picker, items))
        value = assigned(cell.session, unchecked(value) if has_pickers else value, self.dtype)
        if has_pickers:
            return Selection(cell, self._view, items).write(node_of(cell.session, value))
        view = view or self._view.subscript(items)
        if not (isinstance(value, Array) and value._cell is cell and value._view.is_same_as(view)):
            cell.write(view, node_of(cell.session, value))

    def _is_covered_by(self, index: object) -> bool:
        """Whether that is a mask with a place for each element."""
        if not (isinstance(index, Array) and index.dtype == bool):
            return False
        return index.shape == self.shape and self.size > 1

    def _spread(self, mask: Node) -> "Array | None":
        """What it is a selection from, if it is one by that mask and has not been counted."""
        return None

    def __len__(self) -> int:
        return self.shape[0] if self.shape else len(self._view.hollow)

    def __iter__(self) -> Iterator["Array"]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(apply(self._cell.session, np.equal, self, value).any())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError(f"{self._label} is not an integer")
        return int(self)

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self.item()) if ndigits is None else self.round(ndigits)

    def __hash__(self) -> int:
        if not self._is_scalar:
            raise TypeError("unhashable type: 'gpujob.Array'")
        return hash(self.item())

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    def __str__(self) -> str:
        return display.as_str(self) if self._has_value else self._label

    def __repr__(self) -> str:
        return display.as_repr(self) if self._has_value else self._label

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        """For a notebook."""
        text = repr(self)
        page = self._has_value and display.as_html(self, text)
        return {"text/plain": text} | ({"text/html": page} if page else {})

    @property
    def _has_value(self) -> bool:
        return not (self._node.loop or self._cell.session.transport.is_closed)

    @property
    def _label(self) -> str:
        return f"<gpujob.Array {self.dtype.name}{list(self.shape)}>"

    def __copy__(self) -> "Array":
        return self.copy("K")

    def __deepcopy__(self, memo: object) -> "Array":
        return self.copy("K")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a gpujob.Array cannot leave its process: name it in Client.arrays")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a download is always a copy")
        return np.asarray(self.numpy(), dtype)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version not in (None, *(f"{year}.12" for year in range(2021, 2026))):
            raise ValueError(f"version {api_version!r} of the Array API is not supported")
        return namespace()

    def __dlpack__(
        self,
        /,
        *,
        stream: None = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        """Downloads it."""
        if copy is False:
            raise BufferError("a download is always a copy")
        # NumPy 2.0 takes only `stream`.
        given = {"stream": stream, "max_version": max_version, "dl_device": dl_device}
        return self.numpy().__dlpack__(**{k: x for k, x in given.items() if x is not None})

    def __dlpack_device__(self) -> Any:
        return np.empty(0).__dlpack_device__()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        ours = counterpart(ufunc)
        return (ours if method == "__call__" else getattr(ours, method))(*inputs, **options)

    def __array_function__(
        self, function: Callable[..., Any], types: object, arguments: Any, options: Any
    ) -> Any:
        ours = counterpart(function)
        if arguments and arguments[0] is self:
            return ours(*arguments, **options)
        # With `like=`, NumPy passes its default device on, and only this array says where to go.
        options = {key: value for key, value in options.items() if key != "device"}
        with making_in(self._session):
            return ours(*arguments, **options)

    def __dir__(self) -> Iterable[str]:
        return set(super().__dir__()) - MISSING

    def __divmod__(self, other: ArrayLike) -> tuple["Array", "Array"]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple["Array", "Array"]:
        return other // self, other % self

    __neg__, __pos__ = forward(np.negative), forward(np.positive)
    __abs__, __invert__ = forward(np.absolute), forward(np.invert)
    __add__, __radd__, __iadd__ = all_ways(np.add)
    __sub__, __rsub__, __isub__ = all_ways(np.subtract)
    __mul__, __rmul__, __imul__ = all_ways(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = all_ways(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = all_ways(np.floor_divide)
    __mod__, __rmod__, __imod__ = all_ways(np.remainder)
    __pow__, __rpow__, __ipow__ = all_ways(np.power)
    __matmul__, __rmatmul__, __imatmul__ = all_ways(np.matmul)
    __and__, __rand__, __iand__ = all_ways(np.bitwise_and)
    __or__, __ror__, __ior__ = all_ways(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = all_ways(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = all_ways(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = all_ways(np.right_shift)
    __lt__, __gt__ = both_ways(np.less)
    __le__, __ge__ = both_ways(np.less_equal)
    __eq__ = binary(np.equal)  # type: ignore[assignment]
    __ne__ = binary(np.not_equal)  # type: ignore[assignment]


class Missing:
    """Stands for an attribute of NumPy's arrays. A `__getattr__` would slow all the others down."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, array: object, owner: object = None) -> NoReturn:
        raise AttributeError(str(errors._missing(f"ndarray.{self._name}")))


blank_array = functools.partial(object.__new__, Array)
MISSING = {name for name in dir(np.ndarray) if name[0] != "_" and not hasattr(Array, name)}
for _name in MISSING:
    setattr(Array, _name, Missing(_name))


def compute(*arrays: Array) -> tuple[Array, ...]:
    """Computes them all in one job, and returns them."""
    if not all(isinstance(array, Array) for array in arrays):
        raise TypeError("compute takes gpujob.Arrays")
    if nodes := [array._kept_node for array in arrays]:
        check_session(nodes[0].session, nodes)
        settle_all(nodes)
    return arrays


class Regions:
    def __init__(self, array: Array) -> None:
        self._array = array

    def __getitem__(self, index: Any) -> "Region":
        return Region(self._array, index)


class Region:
    def __init__(self, array: Array, index: object) -> None:
        self._array = array
        self._index = index

    def set(self, value: ArrayLike) -> Array:
        return with_region(self._array, self._index, value)


@replayable
def with_region(array: Array, index: object, value: ArrayLike) -> Array:
    result: Array = namespace().array(array, order="C")
    result[index] = value
    return result if result.shape else result[()]
