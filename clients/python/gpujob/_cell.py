"""A mutable cell that points at an immutable value. A write makes a new value and repoints it."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from gpujob import _operations as operations
from gpujob._dtypes import infer
from gpujob._evaluate import catch_up, derive, let_inputs_go, send_ahead
from gpujob._graph import Formula, Hold, Kind, Node, current_loop, hold, serials, this_thread
from gpujob._operations import elementwise
from gpujob._session import MAX_BACKLOG, Temporary
from gpujob._shortcuts import shortcut, widening
from gpujob._undoing import undoable
from gpujob._view import Order, View, Window, dense, inverse, shape_around, window

if TYPE_CHECKING:
    from gpujob._replay import Replay

# Looking up an enum's member is slow.
VIEW, UPDATE = Kind.VIEW, Kind.UPDATE


class Cell:
    __slots__ = (
        "_hold", "call", "dtype", "is_snapshot", "layout", "loop", "replay", "session", "written",
    )  # fmt: skip

    def __init__(self, node: Node, order: Order | None = None) -> None:
        self.session = session = node.session
        # Before the node is held, since it is the start of what comes next.
        if session.backlog > MAX_BACKLOG:
            send_ahead(session, MAX_BACKLOG)
        self.dtype = node.dtype
        # Where NumPy would have put each element. The daemon's arrays are all in C order.
        self.layout = dense(node.shape, order)
        self.is_snapshot = False  # of a named array
        self.loop = current_loop.get()
        self.call = this_thread.origin  # that made it
        self.replay: Replay | None = None  # which may have put off reads and writes of it
        self.written = 0  # when, among the serials of nodes
        self._hold = Hold(node) if node.hold is None else hold(node)

    def like(self, node: Node) -> "Cell":
        cell = Cell(node)
        cell.layout, cell.is_snapshot = self.layout, self.is_snapshot
        return cell

    def point_at(self, node: Node) -> None:
        self._hold, self.written = hold(node), next(serials)
        self.session.written = self.written

    def guard(self, replay: "Replay | None") -> None:
        """Ends the replay that has it, and gives it to another."""
        with self.session.writing:
            if self.replay in (None, replay) or self.replay.end():
                self.replay = replay

    def read(self, view: View, reader: object = None) -> Node:
        """With a `reader`, the node is kept until the cell is written or the reader goes."""
        if self.replay:
            self.guard(None)
        if view is self.layout:
            return self._hold.node
        if reader is None:
            return select(self._hold.node, self.layout, view)
        whole = self._hold
        return kept(whole, reader, functools.partial(select, whole.node, self.layout, view))

    def write(self, view: View, value: Node) -> None:
        """Casts the value, and broadcasts it to the view."""
        if not view.hollow.flags.writeable:
            raise ValueError("assignment destination is read-only")
        # `gpu.arrays["w"] += 1` assigns the result, but `gpu.arrays["w"][0] = 1` does not.
        if self.is_snapshot and view is not self.layout:
            raise TypeError(
                "a write would not reach the named array: write to a .copy() of this one, and "
                "assign that to Client.arrays"
            )
        if current_loop.get() not in (None, self.loop):
            raise RuntimeError(
                "a loop's body cannot write to an array from outside it: put that in the state"
            )
        if value.dtype is not self.dtype or value.shape != view.shape:
            value = operations.aligned(operations.cast(value, self.dtype), view.shape)
        if 0 not in view.shape:
            session = self.session
            if session.backlog > MAX_BACKLOG:
                send_ahead(session, MAX_BACKLOG)
            with session.writing:
                old = self.read(self.layout)
                new = update(old, self.layout, view, value)
                can_undo = (value.is_doubtful or new.is_huge) and self._is_undoable
                if can_undo and new is value:
                    if 0 < self.written < session.uploaded:
                        let_inputs_go(old)
                    if new.before:  # another array's write, which is undone on its own
                        new = derive(new.dtype, new.shape, Formula([new], "{}[...]", VIEW))
                self.point_at(undoable(new, old) if can_undo else new)
            if type(old.source) is Temporary:
                catch_up(old, value)

    @property
    def _is_undoable(self) -> bool:
        """A loop fails as a whole, and so does a function that writes to its own result."""
        is_in_the_making = self.call is not None and self.call is this_thread.origin
        return current_loop.get() is None and not is_in_the_making


class Component(Cell):
    """The real or the imaginary parts of another cell's complex numbers."""

    __slots__ = ("_function", "_whole")

    def __init__(self, whole: Cell, function: Callable[..., Any]) -> None:
        self.session, self.layout = whole.session, whole.layout
        self.dtype = infer(function, whole.dtype)
        self._whole, self._function = whole, function

    def guard(self, replay: "Replay | None") -> None:
        self._whole.guard(replay)

    def read(self, view: View, reader: object = None) -> Node:
        def make() -> Node:
            return elementwise(self._function, self._whole.read(view))

        self.guard(None)
        return make() if reader is None else kept(self._whole._hold, reader, make)

    def write(self, view: View, value: Node) -> None:
        value = operations.aligned(operations.cast(value, self.dtype), view.shape)
        is_real = self._function is np.real
        with self.session.writing:
            other = elementwise(np.imag if is_real else np.real, self._whole.read(view))
            parts = (value, other) if is_real else (other, value)
            # A view of its own, since this is a write to only part of the cell.
            self._whole.write(View(view.hollow), operations.from_parts(*parts))


def kept(whole: Hold, reader: object, make: Callable[[], Node]) -> Node:
    if whole.parts is None:
        whole.parts = WeakKeyDictionary()
    if (part := whole.parts.get(reader)) is None:
        part = hold(make())
        if part is not whole:
            whole.parts[reader] = part
    return part.node


def relaid(node: Node, layout: View, new: View) -> Node:
    """The same memory under another dense layout."""
    if new is layout:
        return node
    in_memory = operations.transpose(node, layout.order)
    in_memory = operations.reshape(in_memory, [new.shape[axis] for axis in new.order])
    return operations.transpose(in_memory, inverse(new.order))


@functools.lru_cache(1024)
def locate(view: View, layout: View) -> tuple[View, Window | None]:
    """A layout under which the view is a plain subscript, and that subscript, if there are such."""
    if found := window(view, layout):
        return layout, found
    frame = dense(shape_around(view, layout.hollow.size))
    return frame, window(view, frame)


def select(node: Node, layout: View, view: View) -> Node:
    if short := shortcut(view, layout):
        formula = Formula((node,), short.template, VIEW)
        part = Node(node.session, node.dtype, view.shape, formula, node.loop, node.is_doubtful)
        if node.elements is not None and (found := window(view, layout)):
            part.elements = node.elements[found.items].reshape(view.shape)
        return part
    if 0 in view.shape:
        return operations.full(node.session, view.shape, node.dtype.type(0))
    if view.is_same_as(layout):
        return node
    frame, found = locate(view, layout)
    node = relaid(node, layout, frame)
    if found:
        node = operations.transpose(operations.subscript(node, found.items), inverse(found.order))
    else:
        position = operations.constant(node.session, np.int64(view.offset))
        for axis in view.long_axes:
            steps = operations.iota(node.session, view.shape[axis])
            steps = elementwise(np.multiply, steps, view.strides[axis])
            position = elementwise(np.add, operations.subscript(position, (..., None)), steps)
        node = operations.take(node, position, None)
    node = operations.subscript(node, widening(view.shape, view.long_axes))
    return operations.broadcast(node, view.shape)


def update(node: Node, layout: View, view: View, value: Node) -> Node:
    """`node` with the view's elements replaced. `value` is 0-d, or has the view's rank."""
    if view.shape == layout.shape and view.is_same_as(layout):
        return operations.broadcast(value, view.shape)
    if (short := shortcut(view, layout)) and short.region:
        formula = Formula((node, value), short.region, UPDATE)
        return derive(node.dtype, node.shape, formula)
    if value.shape:
        narrow = tuple(slice(None) if i in view.long_axes else 0 for i in range(len(view.shape)))
        value = operations.subscript(value, narrow)
    frame, found = locate(view, layout)
    if found:
        value = operations.transpose(value, found.order) if value.shape else value
        node = operations.replace(relaid(node, layout, frame), found.items, value)
    else:
        frame = dense((node.size,))
        node = overlay(relaid(node, layout, frame), view, value)
    return relaid(node, frame, layout)


def overlay(flat: Node, view: View, value: Node) -> Node:
    """For a view that no subscript can say: each element works out where in the view it is."""
    shape = tuple(view.shape[axis] for axis in view.long_axes)
    strides = [view.strides[axis] for axis in view.long_axes]
    lowest = view.offset + sum((n - 1) * min(s, 0) for n, s in zip(shape, strides, strict=True))
    rest = elementwise(np.subtract, operations.iota(flat.session, flat.size), lowest)
    is_inside = elementwise(np.greater_equal, rest, 0)
    position = operations.constant(flat.session, np.int64(0))
    for axis in inverse(-abs(stride) for stride in strides):
        index = elementwise(np.floor_divide, rest, abs(strides[axis]))
        rest = elementwise(np.remainder, rest, abs(strides[axis]))
        is_inside = elementwise(np.logical_and, is_inside, elementwise(np.less, index, shape[axis]))
        if strides[axis] < 0:
            index = elementwise(np.subtract, shape[axis] - 1, index)
        index = elementwise(np.multiply, index, dense(shape).strides[axis])
        position = elementwise(np.add, position, index)
    is_inside = elementwise(np.logical_and, is_inside, elementwise(np.equal, rest, 0))
    position = elementwise(np.where, is_inside, position, 0)
    moved = operations.take(operations.broadcast(value, shape), position, None)
    return elementwise(np.where, is_inside, moved, flat)
