"""How fast arrays reach the disk, and what that costs small jobs."""

import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import latency
import numpy as np
from bench import Bench, Row
from loopback import PATIENCE_S, Client, DaemonError, elapsed_ms, temporary_folder
from results import MIB, Result, WrongAnswerError, expect_bytes
from small_jobs import check_sum, upload_terms

LOAD_MS = 20_000
STRETCH_MS = 150
SETTLE_S = 0.05
OTHER = {"X-Workspace": "other"}


def _await_saving(client: Client, until_done: bool) -> None:
    deadline = time.monotonic() + 4 * PATIENCE_S
    while time.monotonic() < deadline:
        storage = client.request("GET", "/v1/workspaces/default")["storage"]
        if not storage["unsaved"] if until_done else storage["saved_bytes"]:
            return
        time.sleep(0.005)
    raise DaemonError(f"the arrays were not saved: {storage}")


@dataclass(frozen=True)
class ManySaves:
    """From the last array's making until the disk has them all, with the default delay."""

    name: str
    count: int
    limit_ms: float

    def measure(self, bench: Bench) -> Result:
        with temporary_folder() as data, bench.new_daemon("--data-dir", data) as client:
            for first in range(0, self.count, 250):
                steps = [
                    {"op": "fill", "shape": [16], "value": number, "out": f"a{number}"}
                    for number in range(first, first + 250)
                ]
                client.run({"steps": steps})
            start = time.perf_counter()
            _await_saving(client, until_done=False)
            delay_ms = elapsed_ms(start)
            _await_saving(client, until_done=True)
            result = bench.limited(self.name, elapsed_ms(start), self.limit_ms)
            for number in range(self.count):
                if np.load(Path(data, f"workspaces/default/arrays/a{number}.npy"))[-1] != number:
                    raise WrongAnswerError(f"a{number} was saved with other values")
        result.note = f"the first save began after {delay_ms:.0f} ms"
        return result


def _plain_write_ms(path: Path, size_bytes: int) -> float:
    piece = np.random.default_rng().bytes(MIB)
    start = time.perf_counter()
    with path.open("wb", buffering=0) as file:
        for _ in range(size_bytes // MIB):
            file.write(piece)
        os.fsync(file.fileno())
    return elapsed_ms(start)


@dataclass(frozen=True)
class LargeSave:
    """Beside a plain write and fsync of as many bytes."""

    name: str
    size_bytes: int

    def measure(self, bench: Bench) -> Result:
        with temporary_folder() as data, bench.new_daemon("--data-dir", data) as client:
            plain_ms = _plain_write_ms(Path(data, "plain"), self.size_bytes)
            client.run({"op": "random", "shape": [self.size_bytes // 8], "out": "x"})
            start = time.perf_counter()
            client.request("POST", "/v1/arrays/x/save")
            result = Result(self.name, ms=elapsed_ms(start))
            saved = np.load(Path(data, "workspaces/default/arrays/x.npy"), mmap_mode="r")
            if saved[-1] != client.request("GET", "/v1/arrays/x/data?slice=-1")["data"]:
                raise WrongAnswerError("x was saved with other values")
        result.compare_with("write", plain_ms)
        return bench.judge(result, None, self.size_bytes)


def _ms_per_job(client: Client, spend_time: Callable[[], object]) -> float:
    def count() -> int:
        return int(client.request("GET", "/status")["jobs"]["succeeded"])

    before, start = count(), time.perf_counter()
    spend_time()
    jobs = count() - before
    return elapsed_ms(start) / max(jobs, 1)


@dataclass(frozen=True)
class JobsWhileSaving:
    """The load of `latency` or `throughput`, while another workspace is saved and while not.

    The host's own speed drifts by more than the target allows. So one load runs throughout, each
    short stretch of it is compared with its neighbour, and the median pair stands for them all.
    """

    name: str
    clients: int
    size_bytes: int

    def measure(self, bench: Bench) -> Result:
        with (
            bench.daemon_with_data("--log-level", "warning") as client,
            ThreadPoolExecutor(1) as pool,
        ):
            check_sum(client)
            expected = upload_terms(client, latency.LENGTH)
            self._keep_saving(client)
            load = pool.submit(latency.send_jobs, bench, client, self.clients, LOAD_MS)
            pairs: list[tuple[float, float]] = []
            while not load.done():
                time.sleep(SETTLE_S)  # The last pair's writes must not slow the quiet side.
                quiet_ms = _ms_per_job(client, lambda: time.sleep(STRETCH_MS / 1e3))
                pairs.append((quiet_ms, _ms_per_job(client, lambda: self._keep_saving(client))))
            load.result()
            expect_bytes(client, "answer", expected)
        # The load starts during the first pair, and ends during the last.
        pairs = sorted(pairs[1:-1], key=lambda pair: pair[0] / pair[1])
        quiet_ms, busy_ms = pairs[(len(pairs) - 1) // 2]
        result = Result(self.name, ms=busy_ms)
        result.compare_with("no saves", quiet_ms)
        low, _, high = statistics.quantiles(quiet / busy for quiet, busy in pairs)
        result.note = f"the middle half of {len(pairs)} ratios is {low:.2f} to {high:.2f}"
        if bench.ratio_targets:
            result.hold_to(0.95, "no saves")
        return result

    def _keep_saving(self, client: Client) -> None:
        """A save on request writes as one in the background does, but starts and ends at once."""
        start = time.perf_counter()
        while elapsed_ms(start) < STRETCH_MS:
            client.run({"op": "random", "shape": [self.size_bytes // 8], "out": "x"}, OTHER)
            client.request("POST", "/v1/arrays/x/save", headers=OTHER)


def rows(backend: str, small: bool) -> list[Row]:
    return [
        ManySaves("save-many", 10_000, limit_ms=10_000),
        LargeSave("save-large", (512 if small else 4096) * MIB),
        JobsWhileSaving("latency-while-saving", 1, 64 * MIB),
        JobsWhileSaving("throughput-while-saving", 64, 64 * MIB),
    ]
