"""What a crowd of jobs, and the journal, do to a small job and to the daemon."""

import json
import multiprocessing
import random
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np
from bench import Bench, Row
from jobs import PI
from loopback import Client, Json, elapsed_ms, expect_status
from results import MIB, Result, WrongAnswerError, expect_bytes
from small_jobs import SMALL_SUM, check_sum

COUNTING_JOB = {"op": "add", "a": "count", "b": 1, "out": "count"}
NEIGHBOUR_PROBES = 40
SOAK_CLIENTS = 8
# Twice the finished jobs that memory holds, and that the journal is told to.
WARM_UP_JOBS = 20_000
DEFERRED_SHARE = 0.01


def _as_hog(client: Client, method: str, path: str, job: Json | None = None) -> Json:
    body = json.dumps(job).encode() if job else None
    return client.request(method, path, body, {"X-Workspace": "hog"})


@dataclass(frozen=True)
class Neighbour:
    """The 90th percentile of a small job's round trip while another workspace has these queued."""

    name: str
    job: Json
    count: int
    limit_ms: float = 50

    def measure(self, bench: Bench) -> Result:
        with bench.new_daemon("--drain-seconds", "0") as client:
            check_sum(client)
            expect_status(_as_hog(client, "POST", "/v1/jobs", self.job | {"n": 1000}), "succeeded")
            for _ in range(self.count):
                last = _as_hog(client, "POST", "/v1/jobs?wait=0", self.job)
            times_ms = []
            for _ in range(NEIGHBOUR_PROBES):
                time.sleep(random.uniform(0, 0.02))  # So as to arrive at any point of a slice.
                times_ms += client.round_trips_ms(SMALL_SUM, 1)
            status = _as_hog(client, "GET", f"/v1/jobs/{last['id']}")["status"]
            if status not in ("queued", "running"):
                raise WrongAnswerError(f"the neighbour's last job is {status} already")
        ms = float(np.percentile(times_ms, 90))
        result = bench.limited(self.name, ms, self.limit_ms)
        result.note = f"median {statistics.median(times_ms):.1f}, worst {max(times_ms):.1f} ms"
        return result


@dataclass(frozen=True)
class Journalled:
    """A small job's round trip with a journal, at `ratio` times the speed without one."""

    name: str
    waits: bool
    ratio: float | None

    def measure(self, bench: Bench) -> Result:
        with bench.new_daemon() as plain, bench.daemon_with_data() as ours:
            medians_ms: dict[Client, list[float]] = {plain: [], ours: []}
            for client in medians_ms:
                check_sum(client)
            for _ in range(5):
                for client, medians in medians_ms.items():
                    medians.append(
                        statistics.median(client.round_trips_ms(SMALL_SUM, 400, self.waits))
                    )
        ms, plain_ms = min(medians_ms[ours]), min(medians_ms[plain])
        result = Result(self.name, ms=ms)
        result.compare_with("no folder", plain_ms)
        if bench.ratio_targets and self.ratio:
            result.hold_to(self.ratio, "no folder")
        return result


@dataclass(frozen=True)
class _Footprint:
    host_bytes: int
    device_bytes: int
    descriptors: int


def _footprint(client: Client) -> _Footprint:
    time.sleep(0.6)  # Until connections are closed, and the sensors read again.
    status = client.request("GET", "/status")
    # The driver's reading also covers what goes around the daemon's allocator.
    by_driver = status["device"]["memory_used_bytes"] if status["backend"] == "cuda" else None
    device_bytes = by_driver or status["memory"]["used_bytes"]
    return _Footprint(client.resident_bytes(), device_bytes, client.descriptors())


def _count_up(client: Client, count: int, deferred: int) -> None:
    client.round_trips_ms(COUNTING_JOB, deferred, waits=False)
    client.round_trips_ms(COUNTING_JOB, count - deferred)


@dataclass(frozen=True)
class Soak:
    """Small jobs that must leave host memory, device memory and descriptors as they were."""

    name: str
    jobs: int
    limit_mib: float

    def measure(self, bench: Bench) -> Result:
        flags = ["--history-jobs", str(WARM_UP_JOBS // 2), "--log-level", "warning"]
        # A fork would copy the references' CUDA state.
        spawning = multiprocessing.get_context("spawn")
        with (
            bench.daemon_with_data(*flags) as client,
            ProcessPoolExecutor(SOAK_CLIENTS, spawning) as pool,
        ):

            def run_jobs(count: int, deferred_share: float) -> int:
                each = -(-count // SOAK_CLIENTS)
                deferred = int(each * deferred_share)
                for run in [
                    pool.submit(_count_up, client, each, deferred) for _ in range(SOAK_CLIENTS)
                ]:
                    run.result()
                return each * SOAK_CLIENTS

            client.run({"op": "fill", "shape": [], "value": 0, "out": "count"})
            warm_up = run_jobs(WARM_UP_JOBS, 0.5)
            before = _footprint(client)
            start = time.perf_counter()
            count = run_jobs(self.jobs, DEFERRED_SHARE)
            ms = elapsed_ms(start)
            after = _footprint(client)
            expect_bytes(client, "count", np.array([warm_up + count]))

        host = (after.host_bytes - before.host_bytes) / MIB
        device = (after.device_bytes - before.device_bytes) / MIB
        descriptors = after.descriptors - before.descriptors
        growth = f"host {host:+.1f} MiB, device {device:+.1f}, {descriptors:+} files"
        return Result(
            self.name,
            "ok" if max(host, device) < self.limit_mib and descriptors <= 0 else "MISS",
            ms=ms,
            target=f"grows < {self.limit_mib:g} MiB",
            note=f"{count:,} jobs; {growth}",
        )


def rows(backend: str, small: bool) -> list[Row]:
    # About 20 ms each.
    steps = 3 * 10**10 if backend == "cuda" else 3 * 10**7
    return [
        Neighbour("beside-1000-jobs", PI | {"n": steps}, 1000),
        Neighbour("beside-long-job", PI | {"n": 3000 * steps}, 1),
        Journalled("journal-waiting", waits=True, ratio=0.9),
        Journalled("journal-202", waits=False, ratio=None),
        Soak("soak", 10**5 if small else 10**6, limit_mib=8),
    ]
