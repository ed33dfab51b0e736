"""A daemon of the benchmark's own on a loopback port, and the requests that it is sent."""

import http.client
import itertools
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Body = bytes | memoryview | Iterable[memoryview] | None
Bytes = NDArray[np.uint8]

HOST = "127.0.0.1"
PATIENCE_S = 15
PARTS = 6
LEAST_PART_BYTES = 2**23


class DaemonError(Exception):
    """The daemon did not do what it was asked."""


class Client:
    """Each request has a connection to itself, so a row that fails leaves nothing to the next."""

    def __init__(self, port: int, pid: int, started_at: float) -> None:
        self.port = port
        self.pid = pid
        self.started_at = started_at
        self._staging: Bytes = np.empty(0, np.uint8)

    @contextmanager
    def exchange(
        self, method: str, path: str, body: Body = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[http.client.HTTPResponse]:
        connection = http.client.HTTPConnection(HOST, self.port, timeout=2 * PATIENCE_S)
        with closing(connection):
            connection.request(method, path, body, headers or {})
            yield connection.getresponse()

    def request(
        self, method: str, path: str, body: Body = None, headers: Mapping[str, str] | None = None
    ) -> Json:
        """Return the reply. A job that ended badly is a reply too; a refusal raises."""
        with self.exchange(method, path, body, headers) as response:
            reply: Json = json.loads(response.read() or b"{}")
        if response.status >= 400 and "id" not in reply:
            raise DaemonError(f"{method} {path} gave {response.status}: {reply.get('error')}")
        return reply

    def post(self, path: str, document: Json) -> Json:
        return self.request("POST", path, json.dumps(document).encode())

    def submit(self, job: Json, wait_s: int = PATIENCE_S) -> Json:
        return self.post(f"/v1/jobs?wait={wait_s}", job)

    def run(self, job: Json, headers: Mapping[str, str] | None = None) -> Json:
        reply = self.request(
            "POST", f"/v1/jobs?wait={PATIENCE_S}", json.dumps(job).encode(), headers
        )
        return expect_status(reply, "succeeded")

    def upload(self, name: str, vector: NDArray[Any]) -> None:
        query = f"format=raw&dtype={vector.dtype}&shape={vector.size}"
        self.request("PUT", f"/v1/arrays/{name}?{query}", vector.view(np.uint8).data)

    def download(self, name: str, size_bytes: int) -> Bytes:
        """The bytes last until the next download: fresh pages would cost as much as the copy."""
        if self._staging.size < size_bytes:
            self._staging = np.empty(size_bytes, np.uint8)
        data = self._staging[:size_bytes]
        self._download_into(name, data, {})
        return data

    def download_in_parts(self, name: str, data: Bytes) -> None:
        """For checks, where only the wait matters. `data` has the array's size."""
        step = max(LEAST_PART_BYTES, -(-data.size // PARTS))

        def download_part(start: int) -> None:
            part = data[start : start + step]
            self._download_into(name, part, {"Range": f"bytes={start}-{start + part.size - 1}"})

        with ThreadPoolExecutor(PARTS) as pool:
            list(pool.map(download_part, range(0, data.size, step)))

    def _download_into(self, name: str, data: Bytes, headers: Mapping[str, str]) -> None:
        with self.exchange("GET", f"/v1/arrays/{name}/data?format=raw", None, headers) as response:
            if response.status != (206 if "Range" in headers else 200):
                raise DaemonError(f"downloading {name} gave {response.status}: {response.read()!r}")
            received = 0
            while count := response.readinto(data[received:].data):
                received += count
            if received != data.size or response.read(1):
                raise DaemonError(f"the download of {name} is not {data.size} bytes long")

    def resident_bytes(self) -> int:
        """The server's host memory."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) * 1024

    def connect(self) -> socket.socket:
        return socket.create_connection((HOST, self.port), PATIENCE_S)

    def descriptors(self) -> int:
        return len(list(Path(f"/proc/{self.pid}/fd").iterdir()))

    def round_trips_ms(
        self, job: Json | list[Json], count: int, waits: bool = True, path: str = "/v1/jobs"
    ) -> list[float]:
        """Time a job on a bare socket, because http.client takes longer than the daemon does.

        The jobs of a list take turns.
        """
        bodies = map(json.dumps, job if isinstance(job, list) else [job])
        path += "" if waits else "?wait=0"
        head = f"POST {path} HTTP/1.1\r\nHost: {HOST}:{self.port}\r\nContent-Length: "
        requests = [f"{head}{len(body)}\r\n\r\n{body}".encode() for body in bodies]
        times_ms = []
        with self.connect() as connection:
            for request in itertools.islice(itertools.cycle(requests), count):
                start = time.perf_counter()
                connection.sendall(request)
                reply = receive_reply(connection)
                times_ms.append(elapsed_ms(start))
                if not reply.startswith(b"HTTP/1.1 200" if waits else b"HTTP/1.1 20"):
                    raise DaemonError(f"a small job gave {reply!r}")
        return times_ms


_REPLY_HEAD = re.compile(rb"content-length: *(\d+).*?\r\n\r\n", re.IGNORECASE | re.DOTALL)


def receive_reply(connection: socket.socket) -> bytes:
    reply = b""
    while piece := connection.recv(65536):
        reply += piece
        head = _REPLY_HEAD.search(reply)
        if head and len(reply) >= head.end() + int(head[1]):
            return reply
    raise DaemonError("the daemon closed the connection")


def elapsed_ms(start: float) -> float:
    return (time.perf_counter() - start) * 1e3


def wall_ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return elapsed_ms(start)


def expect_status(job: Json, status: str) -> Json:
    if job["status"] != status:
        raise DaemonError(f"the job is {job['status']}, not {status} (error: {job.get('error')})")
    return job


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="gpujobd-bench-")


@contextmanager
def running_daemon(binary: Path, backend: str, *more_flags: str) -> Iterator[Client]:
    with temporary_folder() as cache:
        flags = ["--listen", f"{HOST}:0", "--backend", backend, "--cache-dir", cache]
        if backend == "cuda":
            flags += ["--device", "0"]  # The references run there, whatever GPUJOBD_DEVICE says.
        with running_server([str(binary.resolve()), *flags, *more_flags]) as client:
            yield client


def running_peer() -> AbstractContextManager[Client]:
    return running_server([sys.executable, str(Path(__file__).with_name("peer.py"))])


@contextmanager
def running_server(command: Sequence[str]) -> Iterator[Client]:
    """Raises DaemonError, with the end of the log, unless the server starts and stops cleanly."""
    with tempfile.NamedTemporaryFile(prefix="gpujobd-bench-") as stream:
        log = Path(stream.name)
        started_at = time.perf_counter()
        process = subprocess.Popen(command, stderr=stream)
        try:
            yield Client(_await_port(process, log), process.pid, started_at)
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE_S)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        if process.returncode != 0:
            raise DaemonError(f"the server ended with status {process.returncode}:\n{_tail(log)}")


def _await_port(process: subprocess.Popen[bytes], log: Path) -> int:
    deadline = time.monotonic() + 2 * PATIENCE_S
    while process.poll() is None and time.monotonic() < deadline:
        if ready := re.search(rb"listening on http://[^:]+:(\d+)\D", log.read_bytes()):
            return int(ready[1])
        time.sleep(0.001)
    raise DaemonError(f"the server did not start:\n{_tail(log)}")


def _tail(log: Path) -> str:
    return log.read_text(errors="replace")[-2000:]
