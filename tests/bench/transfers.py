"""Check uploads, downloads and previews, then time them."""

import importlib
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal

import numpy as np
from bench import Bench, Row
from loopback import Client, wall_ms
from results import MIB, Result, WrongAnswerError, expect_bytes
from small_jobs import SMALL_SUM, check_sum

PASSES = 5
PEER_PASSES = 3
# Not a multiple of any buffer in the daemon, so that a misplaced piece shows.
BLOCK_BYTES = 40 * 10**6

# Moves the values once, and returns the CPU time of the client's busiest thread, in ms.
Move = Callable[[], float]


def _cpu_ms(action: Callable[[], object]) -> float:
    start = time.thread_time()
    action()
    return (time.thread_time() - start) * 1e3


def _upload_in_parts(client: Client, pool: ThreadPoolExecutor, count: int, values: Any) -> float:
    target = {"name": "payload", "dtype": str(values.dtype), "shape": values.shape}
    path = f"/v1/uploads/{client.post('/v1/uploads', target)['id']}"
    data = values.view(np.uint8).data
    step = -(-values.nbytes // count)
    parts = [
        partial(client.request, "PUT", f"{path}?offset={offset}", data[offset : offset + step])
        for offset in range(0, values.nbytes, step)
    ]
    busiest_ms = max(pool.map(_cpu_ms, parts))
    client.request("POST", f"{path}/commit")
    return busiest_ms


def _mover(client: Client, transfer: "Transfer", values: Any, pool: ThreadPoolExecutor) -> Move:
    if transfer.direction == "down":
        client.upload("payload", values)
        return partial(_cpu_ms, partial(client.download, "payload", values.nbytes))
    if transfer.connections == 1:
        return partial(_cpu_ms, partial(client.upload, "payload", values))
    return partial(_upload_in_parts, client, pool, transfer.connections, values)


def _time(client: Client, transfer: "Transfer", values: Any, passes: int) -> tuple[float, float]:
    """Return the median time, and the share of it for which the client was busy."""
    with ThreadPoolExecutor(transfer.connections) as pool:
        move = _mover(client, transfer, values, pool)
        if transfer.direction == "up":
            move()
        expect_bytes(client, "payload", values)
        cpu_ms: list[float] = []
        ms = statistics.median(wall_ms(lambda: cpu_ms.append(move())) for _ in range(passes))
    return ms, statistics.median(cpu_ms) / ms


def _pageable_copy_ms(values: Any) -> float:
    cupy = importlib.import_module("cupy")
    runtime = cupy.cuda.runtime
    resident = cupy.empty(values.shape, values.dtype)

    def copy() -> None:
        runtime.memcpy(
            resident.data.ptr, values.ctypes.data, values.nbytes, runtime.memcpyHostToDevice
        )
        runtime.deviceSynchronize()

    copy()
    if not np.array_equal(cupy.asnumpy(resident), values):
        raise ArithmeticError("cudaMemcpy gave other values")
    return statistics.median(wall_ms(copy) for _ in range(PASSES))


@dataclass(frozen=True)
class Transfer:
    """Raw bytes, at `ratio` times the speed of peer.py, or of cudaMemcpy from pageable memory."""

    name: str
    direction: Literal["up", "down"]
    connections: int
    size_bytes: int
    ratio: float
    reference: Literal["peer", "memcpy"]

    def measure(self, bench: Bench) -> Result:
        client = bench.client
        # Fresh values, so that an earlier row's upload is not taken for this one's.
        values = np.random.default_rng().random(self.size_bytes // 8)
        ms, busy = _time(client, self, values, PASSES)
        client.request("DELETE", "/v1/arrays/payload")
        result = Result(self.name, ms=ms, gb_per_s=values.nbytes / ms / 1e6)
        result.note = f"client busy {busy:.0%}"
        if bench.backend != "cuda":
            return result

        if self.reference == "peer":
            result.compare_with("peer", _time(bench.peer, self, values, PEER_PASSES)[0])
        else:
            result.compare_with("memcpy", _pageable_copy_ms(values))
        if bench.ratio_targets:
            result.hold_to(self.ratio, self.reference)
        return result


@dataclass(frozen=True)
class _RoundTrip:
    ms: float
    growth_bytes: int
    idle_jobs_ms: list[float]
    jobs_ms: list[float]


def _blocks(block: Any, count: int) -> Iterator[Any]:
    """One random block again and again, with its number in its first element."""
    for number in range(count):
        block[0] = number
        yield block


def _go_up_and_back(client: Client, size_bytes: int) -> None:
    block = np.random.default_rng().integers(2**63, size=BLOCK_BYTES // 8)
    count = size_bytes // BLOCK_BYTES
    path = f"/v1/arrays/large?format=raw&dtype={block.dtype}&shape={block.size * count}"
    body = (piece.view(np.uint8).data for piece in _blocks(block, count))
    with client.exchange("PUT", path, body, {"Content-Length": str(size_bytes)}) as response:
        if response.status != 201:
            raise WrongAnswerError(f"the upload gave {response.status}: {response.read()!r}")

    received = np.empty_like(block)
    with client.exchange("GET", "/v1/arrays/large/data?format=raw") as response:
        for expected in _blocks(block, count):
            length = response.readinto(received.view(np.uint8).data)
            if length != BLOCK_BYTES or not np.array_equal(received, expected):
                raise WrongAnswerError(f"block {expected[0]} came back with other values")
        if response.read(1):
            raise WrongAnswerError("the download is too long")


@cache
def _round_trip(bench: Bench, size_bytes: int) -> _RoundTrip:
    """In a new daemon, where no buffer that earlier rows left can hide any growth."""
    with bench.new_daemon() as client, ThreadPoolExecutor(1) as pool:

        def some_jobs_ms() -> list[float]:
            time.sleep(0.005)
            return client.round_trips_ms(SMALL_SUM, 20)

        check_sum(client)
        idle_jobs_ms = [ms for _ in range(50) for ms in some_jobs_ms()]
        before = peak = client.resident_bytes()
        moving = pool.submit(wall_ms, partial(_go_up_and_back, client, size_bytes))
        jobs_ms = []
        while not moving.done():
            jobs_ms += some_jobs_ms()
            peak = max(peak, client.resident_bytes())
        # The CPU backend keeps the array itself in host memory.
        growth_bytes = peak - before - (size_bytes if bench.backend == "cpu" else 0)
        return _RoundTrip(moving.result(), growth_bytes, idle_jobs_ms, jobs_ms)


@dataclass(frozen=True)
class LargeTransfer:
    """One view of a huge array's way up and back, while another client runs small jobs.

    The limit is on the growth of the daemon's resident memory, in MiB, or on the 99th percentile
    of the jobs' round trips, in ms.
    """

    name: str
    size_bytes: int
    subject: Literal["memory", "jobs"]
    limit: float

    def measure(self, bench: Bench) -> Result:
        trip = _round_trip(bench, self.size_bytes)
        if self.subject == "memory":
            return Result(
                self.name,
                "ok" if trip.growth_bytes < self.limit * MIB else "MISS",
                ms=trip.ms,
                gb_per_s=2 * self.size_bytes / trip.ms / 1e6,
                target=f"grows < {self.limit:g} MiB",
                note=f"grew {trip.growth_bytes / MIB:.0f} MiB",
            )
        ms, idle_ms = (
            float(np.percentile(times, 99)) for times in (trip.jobs_ms, trip.idle_jobs_ms)
        )
        result = bench.limited(self.name, ms, self.limit)
        result.compare_with("idle", idle_ms)
        result.note = (
            f"median {statistics.median(trip.jobs_ms):.3f}, worst {max(trip.jobs_ms):.1f} ms"
        )
        return result


@dataclass(frozen=True)
class Preview:
    """The round trip of a preview of a random float32 array."""

    name: str
    shape: tuple[int, ...]
    limit_ms: float

    def measure(self, bench: Bench) -> Result:
        client = bench.client
        client.run({"op": "random", "dtype": "float32", "shape": self.shape, "out": "shown"})
        fetch = partial(client.request, "GET", "/v1/arrays/shown/preview")
        reply = fetch()
        means = np.array(reply["mean"])
        for corner in (0, -1):
            starts = corner % np.array(means.shape) * reply["bin_shape"]
            part = ",".join(map("{}:{}".format, starts, starts + reply["bin_shape"]))
            with client.exchange(
                "GET", f"/v1/arrays/shown/data?format=raw&slice={part}"
            ) as response:
                expected = np.frombuffer(response.read(), np.float32).mean(dtype=np.float64)
            if not abs(means.flat[corner] - expected) <= 1e-12:
                raise WrongAnswerError(
                    f"bin {part} has a mean of {expected}, not {means.flat[corner]}"
                )
        ms = statistics.median(wall_ms(fetch) for _ in range(PASSES))
        client.request("DELETE", "/v1/arrays/shown")
        return bench.limited(self.name, ms, self.limit_ms)


def rows(backend: str, small: bool) -> list[Row]:
    size_bytes = 8 * 10**7 if small else 8 * 10**8
    # Even the small one is well over the limit on growth, so that a whole copy of it would show.
    large_bytes = 10**9 if small else 20 * 10**9
    side = 2_000 if small else 50_000
    return [
        Transfer("upload", "up", 1, size_bytes, 5, "peer"),
        Transfer("download", "down", 1, size_bytes, 3.5, "peer"),
        Transfer("upload-parallel", "up", 8, size_bytes, 1.5, "memcpy"),
        LargeTransfer("large-round-trip", large_bytes, "memory", limit=512),
        LargeTransfer("large-job-latency", large_bytes, "jobs", limit=5),
        Preview("preview-line", (side * side,), limit_ms=100),
        Preview("preview-plane", (side, side), limit_ms=100),
    ]
