"""Builds the node for each operation, working out its dtype and shape as NumPy would."""

import functools
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, SupportsIndex

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import NDArray

from gpujob import errors
from gpujob._dtypes import DType, Number, infer, is_float, literal, name_of, resolve
from gpujob._evaluate import derive
from gpujob._graph import Formula, Kind, Narrowing, Node, Shape, Steps, warn
from gpujob._plan import assignment
from gpujob._session import Session
from gpujob._transport import Json

Operand = Node | Number | np.generic
Axes = SupportsIndex | Sequence[SupportsIndex]

# Beyond any array's extent, and within the daemon's integers.
FAR = 2**60
MAX_RANK = 8
MAX_PIECES = 24
MAX_SIGNATURES = 4096
ROUNDINGS = {np.floor, np.ceil, np.trunc}
# The daemon composes a function of complex numbers from many real ones, unless it is one of these.
PLAIN = {np.add, np.subtract, np.multiply, np.negative, np.conjugate, np.real, np.imag, np.where}
PLAIN |= {np.absolute, np.square, np.equal, np.not_equal}
COMPLEX_SIZE = 16
ELEMENTWISE = Kind.ELEMENTWISE  # looking up an enum's member is slow

# The dtype, shape and size of each elementwise operation that has been seen, by its operands'.
signatures: dict[Hashable, tuple[DType, Shape, int]] = {}


@contextmanager
def checking_shapes() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise errors.ShapeMismatchError(str(error)) from None


def integers(values: Axes) -> Shape:
    if type(values) is int:
        return (values,)
    if type(values) is tuple:
        return tuple(map(operator.index, values))
    items: Any = values if isinstance(values, Sequence) or np.ndim(values) else [values]  # type: ignore[arg-type]
    return tuple(map(operator.index, items))


@functools.lru_cache(1024)
def hollow(shape: Shape) -> NDArray[np.bool_]:
    """An array that takes no memory, on which to try an index or a reshape."""
    return np.broadcast_to(np.False_, shape)


def shape_of(operand: Operand) -> Shape:
    return operand.shape if isinstance(operand, Node) else ()


def dtype_of(function: Callable[..., Any], *operands: Operand) -> DType:
    return infer(function, *(x.dtype if isinstance(x, Node | np.generic) else x for x in operands))


def spelled(name: str, texts: list[str], **keywords: object) -> str:
    texts += [f"{key}={value}" for key, value in keywords.items() if value is not None]
    return f"{name}({','.join(texts)})"


def call(name: str, operands: Sequence[Node], kind: Kind, **keywords: object) -> Formula:
    return Formula(operands, spelled(name, ["{}"] * len(operands), **keywords), kind)


def constant(session: Session, value: np.generic) -> Node:
    return Node(session, resolve(value.dtype), (), value)


def create(session: Session, dtype: DType, shape: Shape, /, **step: object) -> Node:
    """A lazy node for an op that has no operands."""
    if len(shape) > MAX_RANK or min(shape, default=0) < 0:
        raise errors.ShapeMismatchError(
            f"{shape} is not a shape: it has up to {MAX_RANK} extents, and none is negative"
        )
    step["dtype"] = name_of(dtype)
    recipe = Steps([], lambda out: [{**step, "out": out}], wording=repr(step))
    return Node(session, dtype, shape, recipe)


def full(session: Session, shape: Shape, value: np.generic) -> Node:
    return create(session, resolve(value.dtype), shape, op="fill", shape=shape, value=value.item())


def iota(session: Session, count: int) -> Node:
    return create(session, np.dtype("int64"), (count,), op="arange", stop=count)


def width_of(integer: int) -> int:
    """All integers of one width fit the same dtypes."""
    return integer.bit_length() if integer >= 0 else ~(~integer).bit_length()


def elementwise(function: Callable[..., Any], *operands: Operand, name: str = "") -> Node:
    nodes, texts = [], []
    key: list[object] = [function]
    for operand in operands:
        if isinstance(operand, Node):
            nodes.append(operand)
            texts.append("{}")
            key += operand.dtype, operand.shape
        else:
            texts.append(literal(operand))
            key.append(width_of(operand) if type(operand) is int else type(operand))
    if (signature := signatures.get(seen := tuple(key))) is None:
        if len(signatures) > MAX_SIGNATURES:
            signatures.clear()
        with checking_shapes():
            shape = np.broadcast_shapes(*map(shape_of, operands))
        dtype = dtype_of(function, *operands)
        is_complex = any(getattr(x, "dtype", dtype).kind == "c" for x in operands)
        size = COMPLEX_SIZE if is_complex and function not in PLAIN else 1
        size += len(operands) - len(nodes)
        signature = signatures[seen] = dtype, shape, size
    dtype, shape, size = signature
    if function in ROUNDINGS:
        # NumPy 2.0 makes floats of integers here, unlike its successors and the daemon.
        nodes = [cast(node, dtype) for node in nodes]
    template = f"{name or function.__name__}({','.join(texts)})"
    return derive(dtype, shape, Formula(nodes, template, ELEMENTWISE, size))


def total_of(*samples: Any) -> Any:
    return np.asarray(sum(samples))


def chain_of(*samples: Any) -> Any:
    return np.concatenate(samples)


def with_complex_typed(function: Callable[..., Any], operands: list[Operand]) -> list[Operand]:
    """Gives Python's complex numbers the dtype that they would adapt to."""
    dtype = dtype_of(total_of, *operands[function is np.where :], 1j)
    return [dtype.type(x) if type(x) is complex else x for x in operands]


def cast(a: Node, dtype: DType) -> Node:
    if a.dtype == dtype:
        return a
    if a.dtype.kind == "c" and dtype.kind not in "cb":
        message = f"a cast from {a.dtype} to {dtype} drops the imaginary parts"
        warn(message, np.exceptions.ComplexWarning)
        return cast(elementwise(np.real, a), dtype)
    return derive(dtype, a.shape, Formula([a], name_of(dtype) + "({})"))


def fitted(a: Node, dtype: DType) -> Node:
    """For a scalar that is assigned. NumPy refuses one that a signed integer cannot hold."""
    if dtype.kind != "i" or a.dtype.kind == "c" or np.can_cast(a.dtype, dtype):
        return a
    narrow, whole = cast(a, dtype), elementwise(np.trunc, a) if is_float(a.dtype) else a
    index = cast(elementwise(np.not_equal, narrow, whole), np.dtype("int64"))
    node = take(subscript(narrow, None), index, 0)
    node.origin = Narrowing(node.origin)
    return node


def from_parts(real: Node, imaginary: Node) -> Node:
    return elementwise(joined, real, imaginary, name="complex")


def joined(real: Any, imaginary: Any) -> Any:
    return real + 1j * imaginary


def check_cast(source: DType, target: DType, casting: Any) -> None:
    # NumPy does not know that bfloat16 is a kind of float.
    is_narrowing = casting == "same_kind" and is_float(target) and source.kind != "c"
    if not (is_narrowing or np.can_cast(source, target, casting)):
        raise errors.DtypeMismatchError(
            f"a result of {source} cannot update an array of {target} by the rule {casting!r}"
        )


def axes_of(axis: Axes | None, rank: int) -> Shape:
    return tuple(range(rank)) if axis is None else normalized(integers(axis), rank)


@functools.lru_cache(1024)
def normalized(axes: Shape, rank: int) -> Shape:
    with checking_shapes():
        return normalize_axis_tuple(axes, rank)


def reduce(
    function: Callable[..., Any], a: Node, axis: Axes | None, keepdims: bool, ddof: int = 0
) -> Node:
    axes = None if axis is None else axes_of(axis, len(a.shape))
    dtype, shape, template, kind = reduction(
        function, a.dtype, a.shape, axes, bool(keepdims), operator.index(ddof)
    )
    return derive(dtype, shape, Formula([a], template, kind))


@functools.lru_cache(1024)
def reduction(
    function: Callable[..., Any],
    dtype: DType,
    given: Shape,
    axis: Shape | None,
    keepdims: bool,
    ddof: int,
) -> tuple[DType, Shape, str, Kind]:
    axes, name = axes_of(axis, len(given)), function.__name__
    shape = tuple(1 if i in axes else n for i, n in enumerate(given) if keepdims or i not in axes)
    if name.endswith(("min", "max")) and any(given[i] == 0 for i in axes):
        raise errors.ShapeMismatchError(f"{name} has no answer over an empty axis of {given}")
    if name.endswith(("min", "max")) and dtype.kind == "c":
        raise errors._missing(f"numpy.{name} of complex numbers")
    text = spelled(name, ["{}"], axis=axis, keepdims=keepdims or None, ddof=ddof or None)
    kind = Kind.CHECKED if name.startswith("nanarg") else Kind.PASS
    return infer(function, dtype), shape, text, kind


def flat_unless(a: Node, axis: SupportsIndex | None) -> tuple[Node, int]:
    if axis is None:
        return reshape(a, -1), 0
    return a, normalized((operator.index(axis),), len(a.shape))[0]


def along_axis(function: Callable[..., Any], a: Node, axis: SupportsIndex | None) -> Node:
    a, axis = flat_unless(a, axis)
    formula = call(function.__name__, [a], Kind.PASS, axis=axis)
    return derive(dtype_of(function, a), a.shape, formula)


def take(a: Node, indices: Node, axis: SupportsIndex | None) -> Node:
    if indices.dtype.kind not in "iu":
        raise errors.DtypeMismatchError(f"indices must be integers, not {indices.dtype}")
    a, axis = flat_unless(a, axis)
    shape = a.shape[:axis] + indices.shape + a.shape[axis + 1 :]
    return derive(
        a.dtype, shape, Formula([a, indices], f"take({{}},{{}},axis={axis})", Kind.CHECKED)
    )


def histogram(a: Node, edges: Node) -> Node:
    if len(edges.shape) != 1 or edges.size < 2:
        raise errors.ShapeMismatchError("the edges of bins must be a vector of two or more")

    def write(out: str, values: str, bins: str) -> list[Json]:
        return [{"op": "histogram", "a": values, "bins": bins, "out": out}]

    recipe = Steps([a, edges], write, wording="histogram", can_fail=True)
    return derive(np.dtype("int64"), (edges.size - 1,), recipe)


def roll(a: Node, shift: Axes, axis: Axes | None) -> Node:
    template = rolling(integers(shift), None if axis is None else integers(axis), len(a.shape))
    return derive(a.dtype, a.shape, Formula([a], template, Kind.VIEW))


@functools.lru_cache(1024)
def rolling(shift: Shape, axis: Shape | None, rank: int) -> str:
    axes = axis and tuple(normalized((i,), rank)[0] for i in axis)
    return spelled("roll", ["{}"], shift=shift, axis=axes)


def matmul(a: Node, b: Node) -> Node:
    shape = product_shape(a.shape, b.shape)
    dtype = infer(np.matmul, a.dtype, b.dtype)
    return derive(dtype, shape, Formula([a, b], "matmul({},{})", Kind.PASS))


@functools.lru_cache(4096)
def product_shape(a: Shape, b: Shape) -> Shape:
    if not (a and b and a[-1] == b[-min(len(b), 2)]):
        raise errors.ShapeMismatchError(f"shapes {a} and {b} have no matrix product")
    batch = a[:-2]
    if len(b) > 2:
        with checking_shapes():
            batch = np.broadcast_shapes(batch, b[:-2])
    return batch + a[-2:-1] + (b[-1:] if len(b) > 1 else ())


def transpose(a: Node, order: Shape) -> Node:
    if list(order) == sorted(order):
        return a
    if list(order) == sorted(order, reverse=True):
        return derive(a.dtype, a.shape[::-1], Formula([a], "{}.T", Kind.VIEW))
    return rearrange(a, tuple(a.shape[axis] for axis in order), op="transpose", axes=order)


@functools.lru_cache(1024)
def reshaped(shape: Shape, extents: Shape) -> Shape:
    with checking_shapes():
        return hollow(shape).reshape(extents).shape


def reshape(a: Node, extents: Axes) -> Node:
    shape = reshaped(a.shape, integers(extents))
    return a if shape == a.shape else rearrange(a, shape, op="reshape", shape=shape)


def rearrange(a: Node, shape: Shape, /, **step: object) -> Node:
    wording = tuple(step.values())
    recipe = Steps([a], lambda out, name: [{**step, "a": name, "out": out}], wording=wording)
    return derive(a.dtype, shape, recipe)


def index_text(item: Any) -> str:
    if isinstance(item, slice):
        return f"{bound_text(item.start)}:{bound_text(item.stop)}:{bound_text(item.step)}"
    return "None" if item is None else "..." if item is ... else bound_text(item)


def bound_text(bound: int | None) -> str:
    return "" if bound is None else str(bound if abs(bound) < FAR else FAR if bound > 0 else -FAR)


def region(whole: Shape, index: Any) -> tuple[str, Shape]:
    """The text is empty if the region is all of the array, as it stands."""
    items = index if isinstance(index, tuple) else (index,)
    shape = hollow(whole)[items].shape
    is_forward = all(
        item is ... or (isinstance(item, slice) and (item.step or 1) > 0) for item in items
    )
    return "" if is_forward and shape == whole else f"[{','.join(map(index_text, items))}]", shape


def subscript(a: Node, index: object) -> Node:
    text, shape = region(a.shape, index)
    return derive(a.dtype, shape, Formula([a], "{}" + text, Kind.VIEW)) if text else a


def aligned(value: Node, shape: Shape) -> Node:
    """Checks that it can be assigned to that shape, and gives it the same rank unless it is 0-d."""
    if value.shape == shape or not value.shape:
        return value
    extra = len(value.shape) - len(shape)
    wanted = (1,) * extra + shape
    if any(n not in (1, m) for n, m in zip(value.shape[::-1], wanted[::-1], strict=False)):
        raise errors.ShapeMismatchError(f"could not broadcast shape {value.shape} into {shape}")
    return subscript(value, (0,) * extra + (None,) * -extra)


def broadcast(a: Node, shape: Shape) -> Node:
    if a.shape == shape:
        return a
    if isinstance(source := a.source, np.generic):
        return full(a.session, shape, source)
    return derive(a.dtype, shape, call("broadcast_to", [a], Kind.VIEW, shape=shape))


def replace(a: Node, index: object, value: Node) -> Node:
    text, shape = region(a.shape, index)
    if not text:
        return broadcast(value, shape)
    return derive(a.dtype, a.shape, Formula([a, value], text, Kind.UPDATE))


def concatenate(pieces: Sequence[Node], axis: int) -> Node:
    if not pieces:
        raise errors.ShapeMismatchError("need at least one array to concatenate")
    first = pieces[0].shape
    with checking_shapes():
        axis = normalize_axis_index(axis, len(first))
    for piece in pieces:
        shape = piece.shape
        if len(shape) != len(first) or (shape[:axis], shape[axis + 1 :]) != (
            first[:axis],
            first[axis + 1 :],
        ):
            raise errors.ShapeMismatchError(
                f"shapes {first} and {shape} do not join on axis {axis}"
            )
    dtype = infer(chain_of, *{piece.dtype for piece in pieces})

    def join(group: Sequence[Node]) -> Node:
        def write(out: str, *texts: str) -> list[Json]:
            return [assignment(out, f"concatenate([{','.join(texts)}],{axis})")]

        shape = (*first[:axis], sum(piece.shape[axis] for piece in group), *first[axis + 1 :])
        operands = [cast(piece, dtype) for piece in group]
        return derive(dtype, shape, Steps(operands, write, True, wording=axis))

    while len(pieces) > MAX_PIECES:
        pieces = [join(pieces[i : i + MAX_PIECES]) for i in range(0, len(pieces), MAX_PIECES)]
    return join(pieces)
