"""Which client a function uses, how it runs at once, and what is said of one that is missing."""

import os
import threading
from collections.abc import Callable, Collection
from types import FunctionType
from typing import Any

from gpujob import errors
from gpujob._array import Array, new_array, node_of, order_of, wrap
from gpujob._calls import record, record_all
from gpujob._client import connect
from gpujob._dtypes import holds
from gpujob._evaluate import settle_all
from gpujob._graph import current_loop
from gpujob._recorder import replayable
from gpujob._session import Session, enclosing

_defaults: dict[int, Session] = {}  # by process, since a client does not survive a fork
_connecting = threading.Lock()


def session_for(*values: Any) -> Session:
    """That of the first array among them, else of the enclosing `with`, else the default."""
    for value in values:
        if holds(value, Array):
            return value._session if isinstance(value, Array) else session_for(*value)
    if sessions := enclosing.get():
        return sessions[-1]
    with _connecting:
        if os.getpid() not in _defaults:
            _defaults[os.getpid()] = connect()._session
        return _defaults[os.getpid()]


def arrays(*values: Any, beside: Session | None = None) -> list[Array]:
    """Each as it is if it is an Array, or else uploaded to where the others are."""
    session = beside or session_for(*values)
    return [
        value if isinstance(value, Array) else new_array(node_of(session, value), order_of(value))
        for value in values
    ]


def as_array(value: Any) -> Array:
    return value if isinstance(value, Array) else arrays(value)[0]


def is_recording() -> bool:
    return current_loop.get() is not None


def run(name: str, count: int, operands: dict[str, Any], **settings: Any) -> list[Array]:
    """Has the daemon's function give its `count` results now, unless a body is being recorded."""
    given = {key: value for key, value in operands.items() if value is not None}
    settings |= {key: a._node for key, a in zip(given, arrays(*given.values()), strict=True)}
    nodes = record_all(name, count, **settings) if count > 1 else [record(name, **settings)]
    if not is_recording():
        settle_all(nodes)
    return list(map(wrap, nodes))


def make_replayable(names: dict[str, Any], but: Collection[str] = ()) -> None:
    """Of a module's public functions."""
    for name, value in names.items():
        if isinstance(value, FunctionType) and not (name.startswith("_") or name in but):
            names[name] = replayable(value)


def refuser(original: object, path: str) -> Callable[[str], Any]:
    """A `__getattr__` that tells what NumPy has and we lack from what neither has."""

    def refuse(name: str) -> Any:
        if not name.startswith("_") and hasattr(original, name):
            raise AttributeError(str(errors._missing(f"{path}.{name}")))
        raise AttributeError(f"gpujob.{path} has no attribute {name!r}")

    return refuse


def named(call: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    """So that Python's complaint about an argument names NumPy's function."""
    call.__name__ = call.__qualname__ = original.__name__
    call.__doc__ = f"As numpy.{original.__name__}."
    return call


def just_like(call: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    """As `named`, for one that passes on all of NumPy's arguments, and so has its signature."""
    vars(call)["__wrapped__"] = original
    return named(call, original)
