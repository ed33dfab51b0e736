"""Connecting, and all that starts from a connection."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpujob import errors
from gpujob._array import Array, new_array, node_of, order_of, wrap
from gpujob._dtypes import resolve
from gpujob._evaluate import adopt, put, store
from gpujob._functions import Function, Functions
from gpujob._graph import current_loop
from gpujob._headers import gather, read_source
from gpujob._job import Job, Options, Submission, encode
from gpujob._kernel import Kernel
from gpujob._loop import State, run_loop
from gpujob._operations import Axes, create, integers
from gpujob._plan import assignment
from gpujob._progress import Progress, is_watched
from gpujob._publishing import Extents, publish
from gpujob._replies import ANYTHING, DATA, NOTHING
from gpujob._session import PREFIX, Session, Temporary, enclosing
from gpujob._transport import Json, Transport

DEFAULT_URL = "http://127.0.0.1:8642"


def connect(
    url: str | None = None,
    *,
    token: str | None = None,
    workspace: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
    connections: int = 4,
    retries: int = 5,
    timeout_s: float = 120,
    temporary_ttl_s: float = 3600,
    progress: bool | None = None,
) -> "Client":
    """Returns a client, which first reaches the daemon when it is used.

    url: http://HOST:PORT, https://HOST:PORT or unix:PATH; else GPUJOB_URL; else this machine.
    token: else GPUJOB_TOKEN.
    workspace: else GPUJOB_WORKSPACE; else the token's.
    ca_file: certificates to trust in place of the system's; else GPUJOB_CA_FILE.
    connections: how many one large transfer uses.
    retries: how often a request is sent again if the daemon is out of reach or busy.
    timeout_s: how long a silent connection is waited for. It does not limit jobs.
    temporary_ttl_s: how long this client's unnamed arrays outlive it, if it is killed.
    progress: whether long jobs and transfers show a bar; else they do in a terminal or a notebook.
    """
    if connections < 1 or retries < 0 or not timeout_s > 0 or not 1 <= temporary_ttl_s <= 1e9:
        raise ValueError(
            "connections must be 1 or more, retries 0 or more, timeout_s above 0, and "
            "temporary_ttl_s from 1 to 1e9"
        )
    token = (os.environ.get("GPUJOB_TOKEN", "") if token is None else token).strip()
    # The HTTP library would quote the token in its complaint.
    if not (token.isascii() and token.isprintable()):
        raise ValueError("the token has characters that no token has")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    if workspace is None:
        workspace = os.environ.get("GPUJOB_WORKSPACE") or None
    if workspace is not None:
        if not (workspace.isascii() and workspace.isprintable()):
            raise ValueError(f"{workspace!r} is not the name of a workspace")
        headers["X-Workspace"] = workspace
    url = url or os.environ.get("GPUJOB_URL") or DEFAULT_URL
    trusted = os.fspath(ca_file or os.environ.get("GPUJOB_CA_FILE", "")) or None
    transport = Transport(url, headers, trusted, connections, retries, float(timeout_s))
    shows_progress = is_watched() if progress is None else progress
    return Client(Session(transport, float(temporary_ttl_s), shows_progress))


def spell(session: Session, value: Any, inputs: list[Temporary]) -> object:
    """Puts a name in place of each array, and adds it to `inputs`."""
    if isinstance(value, Mapping):
        return {key: spell(session, item, inputs) for key, item in value.items()}
    if isinstance(value, type | np.generic) or not hasattr(value, "__array__"):
        return value
    inputs.append(store(node_of(session, value)))
    return inputs[-1].name


def prepare_op(session: Session, op: str, parameters: Mapping[str, object]) -> Submission[Array]:
    if "out" in parameters:
        raise TypeError("to name the result, assign it to Client.arrays")
    inputs: list[Temporary] = []
    job = {key: spell(session, value, inputs) for key, value in parameters.items()}
    output = session.reserve()
    return Submission(
        session,
        {**job, "op": op, "out": output.name},
        lambda report: wrap(adopt(output, report["result"], report)),
        inputs,
    )


def checked(name: str) -> str:
    """A name goes into expressions and paths, where other text would mean something else."""
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        raise errors.InvalidRequestError(
            f"{name!r} is not a name: a letter, then letters, digits and underscores"
        )
    if name.startswith(PREFIX):
        raise errors.InvalidRequestError(f"names that start with {PREFIX} are for temporaries")
    return name


class NamedArrays(MutableMapping[str, Array]):
    """The workspace's arrays, which outlast this process and which other clients can see."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def __repr__(self) -> str:
        return f"<gpujob.NamedArrays at {self._session.transport.url}>"

    def __getitem__(self, name: str) -> Array:
        """The array as it is now. It shares the memory, and later changes do not reach it."""
        # In an expression, "pi" or "nan" would be a number.
        self._request("GET", name)
        array = prepare_op(self._session, "eval", {"expr": name}).run()
        array._cell.is_snapshot = True
        return array

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        checked(name)
        source = store(node_of(self._session, value))
        # A job keeps the name's deadline, which could pass before a later request lifted it.
        with suppress(errors.NotFoundError):
            self.expire(name, None)
        Submission(self._session, assignment(name, source.name), lambda _: None, source).run()

    def __delitem__(self, name: str) -> None:
        self._request("DELETE", name)

    def __contains__(self, name: object) -> bool:
        return name in self._names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def save(self, name: str) -> None:
        """Returns once the daemon's disk has it, which would otherwise take a few seconds."""
        self._request("POST", name, "/save")

    def restore(self, name: str) -> None:
        """Accepts the saved version of an array whose newest was lost in a crash."""
        self._request("POST", name, "/restore")

    def expire(self, name: str, ttl_s: float | None) -> None:
        """Has the daemon delete it after so long, or with None, never."""
        self._request("PATCH", name, body=encode({"ttl_s": ttl_s}))

    def _request(self, method: str, name: str, action: str = "", body: bytes | None = None) -> None:
        path = f"/v1/arrays/{checked(name)}{action}"
        expect = NOTHING if method == "DELETE" else "dtype"
        self._session.transport.request(method, path, body, expect=expect)

    def _names(self) -> list[str]:
        arrays = self._session.transport.request("GET", "/v1/arrays", expect="arrays")["arrays"]
        return [array["name"] for array in arrays]


class Client:
    """One workspace of one daemon. `connect` makes one, and threads may share it."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def __repr__(self) -> str:
        return f"<gpujob.Client {self._session.transport.url}>"

    def __enter__(self) -> Self:
        """Until the block ends, `gpujob.numpy` makes its arrays here."""
        enclosing.set((*enclosing.get(), self._session))
        return self

    def __exit__(self, *exception: object) -> None:
        enclosing.set(tuple(other for other in enclosing.get() if other is not self._session))
        self.close()

    def close(self) -> None:
        """Deletes its unnamed arrays, and closes its connections. Exiting Python does so too."""
        self._session.lease.close()

    @property
    def arrays(self) -> NamedArrays:
        return NamedArrays(self._session)

    @property
    def functions(self) -> Functions:
        return Functions(self._session)

    def publish(
        self,
        function: Callable[..., Array | tuple[Array, ...]],
        example: Mapping[str, ArrayLike],
        *,
        shapes: Mapping[str, Extents] | None = None,
        uses: Iterable[str] = (),
        name: str | None = None,
        shared: bool = False,
    ) -> Function:
        """Records a function, and publishes that as a new version, for anyone to call over HTTP.

        example: a value for each parameter with no default, which gives its dtype and shape.
        shapes: for those whose shape may vary, with a name for each size, as in ("n", 2).
        uses: parameters that callers do not give, but that are the named arrays of those names.
        """
        name = name or function.__name__
        arrays = [checked(array) for array in uses]
        return publish(self._session, function, example, shapes or {}, arrays, name, shared)

    def put(self, values: ArrayLike, *, progress: Progress | None = None) -> Array:
        """Uploads an array. `progress` is called with the bytes done and the bytes in all."""
        if isinstance(values, Array) and values._cell.session is self._session:
            return copy.copy(values)
        node = put(self._session, values, progress)
        return new_array(node, order_of(values)) if isinstance(values, np.ndarray) else wrap(node)

    def full(self, shape: Axes, value: float, dtype: DTypeLike | None = None) -> Array:
        if dtype is None and isinstance(value, np.generic):
            dtype = value.dtype
        return self.run("fill", shape=integers(shape), value=value, dtype=name_of(dtype))

    def arange(
        self,
        start: float,
        stop: float | None = None,
        step: float = 1,
        dtype: DTypeLike | None = None,
    ) -> Array:
        start, stop = (0, start) if stop is None else (start, stop)
        return self.run("arange", start=start, stop=stop, step=step, dtype=name_of(dtype))

    def linspace(
        self, start: float, stop: float, num: int = 50, *, dtype: DTypeLike | None = None
    ) -> Array:
        return self.run("linspace", start=start, stop=stop, num=num, dtype=name_of(dtype))

    def random(
        self,
        shape: Axes,
        distribution: Literal["uniform", "normal", "integers"] = "uniform",
        *,
        dtype: DTypeLike | None = None,
        seed: int | None = None,
        **parameters: float,
    ) -> Array:
        """Takes `low` and `high`, or `mean` and `std`. In a loop, each iteration draws anew."""
        if dtype is None:
            dtype = "int64" if distribution == "integers" else "float64"
        step: Json = {"shape": integers(shape), "distribution": distribution, "seed": seed}
        step |= {"dtype": name_of(dtype), **parameters}
        if (loop := current_loop.get()) is None:
            return self.run("random", **step)
        node = create(self._session, resolve(dtype), step["shape"], op="random", **step)
        node.loop = loop
        return wrap(node)

    def run(self, op: str, /, **parameters: object) -> Array:
        """Runs any of the daemon's ops, with its parameters and a job's options."""
        return prepare_op(self._session, op, parameters).run()

    def submit(self, op: str, /, **parameters: object) -> Job[Array]:
        """As `run`, but returns without waiting."""
        return prepare_op(self._session, op, parameters).submit()

    def loop(
        self,
        body: Callable[[State], State],
        state: State,
        *,
        iterations: int | None = None,
        until: Callable[[State, State], Array] | None = None,
        check_every: int | None = None,
        **options: Unpack[Options],
    ) -> State:
        """Repeats `state = body(state)` on the daemon, as one job, and returns the last state.

        `body` and `until` are called twice, to record what they do, and must do the same each time.
        `until` takes the states before and after an iteration, and is tested after every
        `check_every` of them.
        """
        if iterations is None and until is None:
            raise TypeError("a loop needs `iterations`, `until` or both")
        settings = {"iterations": iterations, "check_every": check_every, **options}
        return run_loop(self._session, body, state, until, settings)

    def kernel(
        self,
        source: str | os.PathLike[str],
        entry: str | None = None,
        *,
        defines: Mapping[str, str | float] | None = None,
        include_dirs: Iterable[str | os.PathLike[str]] = (),
        files: Mapping[str, str] | None = None,
    ) -> Kernel:
        """`entry` names the function, if there are several. The first launch compiles it.

        `source` is the text, or a `Path`. The headers that it includes are read now, from beside
        that path and from `include_dirs`. `files` gives others as texts, by name.
        """
        folder = None
        if not isinstance(source, str):
            folder, source = Path(source).parent, read_source(Path(source))
        step: Json = {"source": source, "entry": entry, "defines": dict(defines or {})}
        if headers := {**gather(source, folder, include_dirs), **(files or {})}:
            step["files"] = headers
        return Kernel(self._session, step)

    def request(self, method: str, path: str, body: object = None, **query: object) -> Any:
        """Calls any route, with `body` as JSON unless it is bytes. Returns JSON, or else bytes."""
        if body is not None and not isinstance(body, bytes):
            body = encode(body)
        if not path.startswith("/") or (query and "?" in path):
            raise ValueError("the path must start with a slash, and the query be given only once")
        expect = ANYTHING if path == "/" or path.startswith(("/?", "/dashboard/")) else DATA
        reply = self._session.transport.request(
            method.upper(), path, body, query=query, expect=expect
        )
        if path.partition("?")[0] == "/v1/jobs" and isinstance(reply, dict) and "error" in reply:
            raise errors._from_reply(reply)
        return reply


def name_of(dtype: DTypeLike | None) -> str | None:
    return None if dtype is None else resolve(dtype).name
