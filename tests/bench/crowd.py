"""Time /status on a daemon with waiting clients, a full queue, and too many slow connections."""

import json
import resource
import socket
import statistics
import time
from collections import deque
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import cycle

from bench import Bench, Row
from jobs import PI, TINY_SUM
from loopback import PATIENCE_S, Client, DaemonError, elapsed_ms, receive_reply
from results import Result, WrongAnswerError

PROBES = 2000
EXCESS_CONNECTIONS = 100
SLOW_JOB = PI | {"n": 10**15}
SMALL_JOB = json.dumps(TINY_SUM).encode()
STATUS = b"GET /status HTTP/1.1\r\nHost: localhost\r\n\r\n"


def _submit_head(wait_s: int, length: int) -> bytes:
    return (
        f"POST /v1/jobs?wait={wait_s} HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Length: {length}\r\n\r\n"
    ).encode()


def _fill_queue(client: Client, waiters: int, stack: ExitStack) -> None:
    slow_job = client.submit(SLOW_JOB, wait_s=0)
    # Last of all, so that the daemon has nothing long to drain.
    stack.callback(client.request, "POST", f"/v1/jobs/{slow_job['id']}/cancel")
    for _ in range(waiters):
        stack.enter_context(client.connect()).sendall(_submit_head(300, len(SMALL_JOB)) + SMALL_JOB)
    deadline = time.monotonic() + PATIENCE_S
    while client.request("GET", "/status")["queue"]["depth"] < waiters:
        if time.monotonic() > deadline:
            raise DaemonError("the waiting clients' jobs were not all accepted")
    with client.connect() as connection:
        reply = b"HTTP/1.1 202"
        while reply.startswith(b"HTTP/1.1 202"):
            connection.sendall(_submit_head(0, len(SMALL_JOB)) + SMALL_JOB)
            reply = receive_reply(connection)
    if not reply.startswith(b"HTTP/1.1 429"):
        raise WrongAnswerError(f"a job too many gave {reply!r}")


class _SlowClients:
    """A third are silent, a third trickle their headers, and a third their bodies."""

    def __init__(self, client: Client, count: int) -> None:
        self._client = client
        self._count = count
        self._openings = cycle(
            [b"", b"GET /status HTTP/1.1\r\nX-Endless: ", _submit_head(0, 10**6)]
        )
        self._connections: deque[tuple[socket.socket, bool]] = deque()

    def add(self) -> None:
        opening = next(self._openings)
        self._connections.append((self._client.connect(), bool(opening)))
        self._connections[-1][0].sendall(opening)
        if len(self._connections) > self._count:
            self._connections.popleft()[0].close()
        connection, trickles = self._connections[len(self._connections) // 2]
        if trickles:
            with suppress(ConnectionError):
                connection.send(b"1")

    def close(self) -> None:
        for connection, _ in self._connections:
            connection.close()


def _probe_ms(client: Client) -> float:
    """On a new connection, as a monitor's probe is, so that another has to make room."""
    start = time.perf_counter()
    with client.connect() as connection:
        connection.sendall(STATUS)
        reply = receive_reply(connection)
        ms = elapsed_ms(start)
    if not reply.startswith(b"HTTP/1.1 200"):
        raise WrongAnswerError(f"/status gave {reply!r}")
    return ms


@dataclass(frozen=True)
class Crowd:
    """The 99th percentile of /status on a daemon that has too much of everything."""

    name: str
    waiters: int
    limit_ms: float

    def measure(self, bench: Bench) -> Result:
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        with bench.new_daemon() as client, ExitStack() as stack:
            _fill_queue(client, self.waiters, stack)
            count = client.request("GET", "/status")["connections"]["limit"] + EXCESS_CONNECTIONS
            slow = _SlowClients(client, count)
            stack.callback(slow.close)
            for _ in range(count):
                slow.add()
            _probe_ms(client)  # Returns once the daemon has accepted them all.

            times_ms = []
            for _ in range(PROBES):
                slow.add()
                times_ms.append(_probe_ms(client))
            status = client.request("GET", "/status")
        queue, connections = status["queue"], status["connections"]
        if (
            connections["waiting"] != self.waiters
            or connections["evicted"] < PROBES
            or queue["depth"] + len(queue["running"]) != queue["limit"]
        ):
            raise WrongAnswerError(f"the crowd did not last: {connections}, {queue}")

        ms = statistics.quantiles(times_ms, n=100)[98]
        result = bench.limited(self.name, ms, self.limit_ms)
        result.note = f"median {statistics.median(times_ms):.2f} ms"
        return result


def rows(backend: str, small: bool) -> list[Row]:
    return [Crowd("status-in-crowd", waiters=500, limit_ms=5)]
