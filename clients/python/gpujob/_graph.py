"""The values behind handles: each is on the daemon, or is a recipe over other values.

Every recorded operation makes some of these objects, so they have slots and do little.
"""

import itertools
import math
import os
import sys
import threading
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum, auto
from operator import attrgetter
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, ref

import numpy as np
from numpy.typing import NDArray

from gpujob import _collector as collector
from gpujob._dtypes import DType
from gpujob._session import Session, Temporary
from gpujob._transport import Json

if TYPE_CHECKING:
    from gpujob._recorder import Log
    from gpujob._replay import Replay

Shape = tuple[int, ...]
# A place in the user's program: its line is worked out only if there is an error. It has the file,
# since the same code in two files is equal.
Origin = tuple[CodeType, int, str]


class Narrowing(Origin):
    """That of a `take` whose index is out of range if a scalar does not fit its new dtype."""


# The loop whose body this thread is recording, if any.
current_loop: ContextVar[object | None] = ContextVar("current_loop", default=None)
serials = itertools.count()
warned: dict[Any, Any] = {}

# From this many elements on, holding an array costs more than another step or job does.
LARGE = 1 << 20
# Up to this many, elements travel as JSON within a job or its reply.
SMALL = 1024
# From so many on, a small card may never have room to compute a value.
HUGE_BYTES = 1 << 29
# In operations.
LONG_PROGRAM = 200

LIBRARIES = tuple(os.path.dirname(path) + os.sep for path in (__file__, np.__file__))


class ThisThread(threading.local):
    """What `_recorder` knows of a thread's calls."""

    log: "Log | None" = None
    replay: "Replay | None" = None
    origin: Origin | None = None  # of the call that it is in
    fallible: Origin | None = None  # of the latest call whose work bad data can fail
    excused: tuple[type[Exception], ...] = ()  # errors that wait for a read


this_thread = ThisThread()


@contextmanager
def excusing(*kinds: type[Exception]) -> Iterator[None]:
    """For work ahead of need, whose errors the program will not see. The caller drops them."""
    earlier, this_thread.excused = this_thread.excused, kinds
    try:
        yield
    finally:
        this_thread.excused = earlier


def interrupt() -> None:
    """Says that this thread's calls up to now are not part of the same loop as the next."""
    replay, this_thread.replay, this_thread.log = this_thread.replay, None, None
    if replay:
        replay.end()


class Kind(Enum):
    ELEMENTWISE = auto()
    VIEW = auto()  # reads its operand's elements in another order
    PASS = auto()  # the daemon stores its result, as with a reduction or a product
    CHECKED = auto()  # a pass that bad data can fail: it gets its own step, for the error to name
    UPDATE = auto()  # its first operand, with the second written to the region that is the template


UNSTORED = Kind.ELEMENTWISE, Kind.VIEW


@dataclass(slots=True)
class Formula:
    """Part of an expression, with a {} for each operand."""

    operands: Sequence["Node"]
    template: str
    kind: Kind = Kind.ELEMENTWISE
    size: int = 1  # in operations and numbers


@dataclass(slots=True)
class Steps:
    """What no expression can say. `write` takes the output's name, then the operands."""

    operands: Sequence["Node"]
    write: Callable[..., list[Json]]
    takes_expressions: bool = False  # as operands, and not only names
    weight: int = 1  # in other recipes, by the length of its text
    wording: Hashable = None  # if it has one, any recipe with the same does the same
    can_fail: bool = False  # on bad data


@dataclass(frozen=True)
class Variable:
    """A name in a loop's program."""

    name: str


Recipe = Formula | Steps
Source = Recipe | Variable | Temporary | np.generic
Graph = dict["Node", Source]


def caller(own_frames: int = 1) -> Origin:
    """The innermost place in the user's program that is running, beyond so many frames."""
    if origin := this_thread.origin:
        return origin
    frame: FrameType = sys._getframe(1 + own_frames)
    while (code := frame.f_code).co_filename.startswith(LIBRARIES) and (outer := frame.f_back):
        frame = outer
    return code, frame.f_lasti, code.co_filename


def call_stack() -> list[int]:
    """How far each of the user's functions has got, from the outermost."""
    offsets = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if not frame.f_code.co_filename.startswith(LIBRARIES):
            offsets.append(frame.f_lasti)
        frame = frame.f_back
    return offsets[::-1]


def line_of(origin: Origin) -> str:
    code, offset, file = origin
    line = next(line for start, end, line in code.co_lines() if start <= offset < end)
    return f"{file}:{line}"


def warn(message: str, category: type[Warning]) -> None:
    """Blames the user's line."""
    file, _, line = line_of(caller()).rpartition(":")
    warnings.warn_explicit(message, category, file, int(line), registry=warned)


class Node:
    """Its value never changes. Its source does, in one assignment, when it is computed."""

    __slots__ = (
        "before", "dtype", "elements", "hold", "is_doubtful", "loop", "origin", "report", "serial",
        "session", "shape", "size", "source", "was_fused",
    )  # fmt: skip

    def __init__(
        self,
        session: Session,
        dtype: DType,
        shape: Shape,
        source: Source,
        loop: object | None = None,
        is_doubtful: bool = False,
        origin: Origin | None = None,
    ) -> None:
        self.session = session
        self.dtype = dtype
        self.shape = shape
        self.size = math.prod(shape)
        self.source = source
        is_huge = self.size >= LARGE and self.is_huge  # the first test is the quicker
        # Whether it may have no value, even when the writes that fail have been undone.
        self.is_doubtful = is_doubtful or (is_huge and isinstance(source, Recipe))
        self.before: Node | None = None  # of a write that may fail: the value to go back to
        self.loop = loop  # in whose iterations it varies
        self.report: Json | None = None
        self.elements: NDArray[Any] | None = None  # of a small one, if this process knows them
        self.serial = next(serials)
        self.origin = origin or this_thread.origin or caller()
        self.hold: ref[Hold] | None = None
        self.was_fused = False  # into a job, which did not keep it
        session.backlog = backlog = session.backlog + 1
        if not backlog % LONG_PROGRAM:
            collector.put_off()

    @property
    def is_huge(self) -> bool:
        return self.size * self.dtype.itemsize >= HUGE_BYTES

    @property
    def is_held(self) -> bool:
        return self.hold is not None and self.hold() is not None

    def keep(self, value: Temporary | np.generic, report: Json) -> None:
        self.report, self.source, self.is_doubtful, self.before = report, value, False, None


class Hold:
    """Lives as long as the program has an array for the node. Copies of an array share one."""

    __slots__ = ("__weakref__", "node", "parts")

    def __init__(self, node: Node) -> None:
        self.node = node
        # What views of it have had computed, so that nothing is computed twice.
        self.parts: WeakKeyDictionary[object, Hold] | None = None
        node.hold = reference = ref(self)
        node.session.pending.append(reference)


def hold(node: Node) -> Hold:
    return (node.hold and node.hold()) or Hold(node)


def operands_of(source: Source) -> Sequence[Node]:
    return getattr(source, "operands", ())


def needs_of(node: Node, source: Source) -> Sequence[Node]:
    """What it keeps in memory."""
    before = node.before
    return [*operands_of(source), before] if before else operands_of(source)


def weight_of(source: Source) -> int:
    return getattr(source, "weight", 1)


def total_weight(graph: Graph) -> int:
    return len(graph) + sum([x.weight - 1 for x in graph.values() if type(x) is Steps])


def is_pick(source: Source) -> bool:
    """Whether it is one of the results of its operand, whose name is the start of theirs."""
    return type(source) is Formula and source.template.startswith("{}_")


def is_stored(source: Source) -> bool:
    """Whether the value takes memory on the daemon, whatever is made of it."""
    return type(source) is not Formula or source.kind not in UNSTORED


def walk(roots: Iterable[Node], source_of: Callable[[Node], Source] | None = None) -> Graph:
    """Every node that the roots need, in the order recorded. Each node's source is read once."""
    sources: Graph = {}
    stack = list(roots)
    while stack:
        if (node := stack.pop()) not in sources:
            sources[node] = source = source_of(node) if source_of else node.source
            stack += source.operands if type(source) is Formula else operands_of(source)
    return {node: sources[node] for node in sorted(sources, key=attrgetter("serial"))}
