"""A connection, and the lease under which the daemon keeps its temporary arrays.

A finalizer may run in any thread at any moment, even one that holds a lock or is in mid-request.
So finalizers only note what is garbage, and the next job frees it. If none comes soon, a background
thread does. That thread also renews the lease, so that the daemon drops it if this process dies.
"""

import atexit
import itertools
import secrets
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

from gpujob import _collector as collector
from gpujob import errors
from gpujob._transport import Json, Transport

if TYPE_CHECKING:
    from gpujob._graph import Hold
    from gpujob._job import Background

Reply = TypeVar("Reply")

PREFIX = "gpujob_tmp_"
PATIENCE_S = 5.0
RENEWALS_PER_TTL = 4
# How long garbage waits for a job to carry it.
LINGER_S = 0.1
# In one request, whose first line a proxy may limit to 8 KiB.
MAX_FREED = 400

# The operations that may be recorded before some are sent. An array that is made counts as many,
# because a recipe keeps its inputs in memory: `total += put(chunk)` must not stay lazy for long.
MAX_BACKLOG = 4096
# By this factor it may grow further, while waiting for a loop to begin its next iteration.
OVERRUN = 1.125
BACKLOG_PER_ARRAY = MAX_BACKLOG // 32


class Lease:
    def __init__(self, transport: Transport, ttl_s: float) -> None:
        self.id = secrets.token_hex(10)
        self.ttl_s = ttl_s
        self._terms = f"&ttl_s={ttl_s}"
        self.background: Background | None = None  # the latest job that nobody waited for
        self._transport = transport
        self._numbers, self._keys = itertools.count(), itertools.count()
        self._held: set[int] = set()  # those that the daemon may have, garbage included
        self._garbage: set[int] = set()
        self._alarm: SimpleQueue[bool] = SimpleQueue()  # False stops the thread
        self._is_alarmed = False
        self._closing = threading.Lock()
        atexit.register(self.close)
        threading.Thread(target=self._run, name="gpujob-lease", daemon=True).start()

    def add(self) -> int:
        self._held.add(number := next(self._numbers))
        return number

    def new_key(self) -> str:
        return f"{self.id}-{next(self._keys)}"

    def discard(self, number: int) -> None:
        self._garbage.add(number)
        if not self._is_alarmed:
            self._is_alarmed = True
            self._alarm.put(True)

    def stop(self) -> None:
        self._alarm.put(False)

    def carry(self, submit: Callable[[str], Reply]) -> Reply:
        """Gives `submit` the query that frees the garbage and puts a job's outputs on the lease."""
        if not self._garbage:
            return submit(self._terms)
        while len(self._garbage) > MAX_FREED:
            self._free(lambda freed: self._change({"free": freed}, None))
        return self._free(lambda freed: submit(f"{self._terms}&lease={self.id}&free={freed}"))

    def sweep(self) -> None:
        """What it cannot delete waits for the next request."""
        with suppress(errors.Error, RuntimeError):
            while self._garbage:
                self._free(lambda freed: self._change({"free": freed}))

    def close(self) -> None:
        atexit.unregister(self.close)
        self.stop()
        if not self._transport.is_inherited:
            with self._closing, suppress(errors.Error, RuntimeError):
                if self.background:
                    self.background.cancel()
                if self._held:
                    self._transport.request("DELETE", self._path, patience_s=PATIENCE_S)
        self._transport.close()
        collector.resume()

    @property
    def _path(self) -> str:
        return f"/v1/leases/{self.id}"

    def _change(self, query: Json, patience_s: float | None = PATIENCE_S) -> None:
        self._transport.request("PATCH", self._path, query=query, patience_s=patience_s)

    def _free(self, send: Callable[[str], Reply]) -> Reply:
        """It stays garbage until the daemon has answered, so no job can overtake the freeing."""
        freed = list(self._garbage.copy())[:MAX_FREED]
        reply = send(",".join(map(str, freed)))
        self._held.difference_update(freed)
        self._garbage.difference_update(freed)
        return reply

    def _run(self) -> None:
        period_s = self.ttl_s / RENEWALS_PER_TTL
        due = time.monotonic() + period_s
        while True:
            with suppress(Empty):
                if not self._alarm.get(timeout=max(due - time.monotonic(), 0)):
                    return self.close()
                time.sleep(LINGER_S)
            self._is_alarmed = False
            self.sweep()
            if time.monotonic() >= due:
                due = time.monotonic() + period_s
                with suppress(errors.Error, RuntimeError):
                    if self._held:
                        self._change({"ttl_s": self.ttl_s})


class Session:
    """Lives as long as the client or any of its arrays."""

    def __init__(self, transport: Transport, ttl_s: float, shows_progress: bool) -> None:
        self.transport = transport
        self.lease = Lease(transport, ttl_s)
        self.shows_progress = shows_progress
        self.writing = threading.RLock()  # threads may write different parts of an array at once
        self.written = 0  # the stamp of the cell that was written last
        self.pending: list[weakref.ref[Hold]] = []  # values that the program held, not yet computed
        self.backlog = 0  # since those were last looked over
        self.call_stack: list[int] = []  # at the latest operation, once the backlog is full
        self.uploaded = 0  # the stamp of the latest upload
        self.loops: dict[Any, Any] = {}  # the latest that passed its check, by the line that ran it
        weakref.finalize(self, self.lease.stop).atexit = False

    def reserve(self) -> "Temporary":
        """A name for an upload, or for a job's output."""
        self.backlog += BACKLOG_PER_ARRAY
        collector.resume()
        return Temporary(self)


# Those of the `with` statements that this thread is in, innermost last.
enclosing: ContextVar[tuple[Session, ...]] = ContextVar("enclosing", default=())


@contextmanager
def making_in(session: Session) -> Iterator[None]:
    token = enclosing.set((session,))
    try:
        yield
    finally:
        enclosing.reset(token)


class Temporary:
    """A name on the daemon, which is deleted when this object goes."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._number = session.lease.add()
        self.name = f"{PREFIX}{session.lease.id}_{self._number}"
        self.path = f"/v1/arrays/{self.name}"

    def __del__(self) -> None:
        self.session.lease.discard(self._number)
