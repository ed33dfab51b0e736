"""Small jobs over HTTP, sent by load.c to the daemon and to peer.py."""

import json
import subprocess
from dataclasses import dataclass

from bench import Bench, Row
from loopback import PATIENCE_S, Client, DaemonError, Json
from results import Result, expect_bytes
from small_jobs import RUNS, SMALL_SUM, check_sum, upload_terms

LENGTH = 1024
RUN_MS = 1000


@dataclass(frozen=True)
class Figures:
    jobs_per_s: float
    median_ms: float
    p99_ms: float


def send_jobs(
    bench: Bench,
    server: Client,
    clients: int,
    run_ms: int,
    path: str = "/v1/jobs",
    body: Json = SMALL_SUM,
) -> Figures:
    program = bench.binary.parent / "tests/bench/load"
    command = list(map(str, (program, server.port, clients, run_ms, path, json.dumps(body))))
    run = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE_S)
    if run.returncode != 0:
        raise DaemonError(run.stderr.strip())
    return Figures(**json.loads(run.stdout))


def load(bench: Bench, server: Client, clients: int) -> Figures:
    """The terms are fresh, so the sum that is checked afterwards is the timed jobs' own."""
    expected = upload_terms(server, LENGTH)
    figures = send_jobs(bench, server, clients, RUN_MS)
    expect_bytes(server, "answer", expected)
    return figures


@dataclass(frozen=True)
class SmallJobs:
    """Clients that each add two resident float32 vectors, again and again.

    The time is one client's median round trip, or else the time from one reply to the next.
    """

    name: str
    clients: int
    ratio: float

    def measure(self, bench: Bench) -> Result:
        ours = self._best_run(bench, bench.client)
        result = Result(self.name, ms=self._ms(ours))
        result.note = f"{ours.jobs_per_s:,.0f} jobs/s, p99 {ours.p99_ms:.3f} ms"
        if bench.backend != "cuda":
            return result

        theirs = self._best_run(bench, bench.peer)
        result.compare_with("peer", self._ms(theirs))
        result.note += f"; peer {theirs.jobs_per_s:,.0f} jobs/s"
        if bench.ratio_targets:
            result.hold_to(self.ratio, "peer")
        return result

    def _best_run(self, bench: Bench, server: Client) -> Figures:
        check_sum(server, SMALL_SUM, LENGTH)
        return min((load(bench, server, self.clients) for _ in range(RUNS)), key=self._ms)

    def _ms(self, figures: Figures) -> float:
        return figures.median_ms if self.clients == 1 else 1e3 / figures.jobs_per_s


def rows(backend: str, small: bool) -> list[Row]:
    return [SmallJobs("latency", 1, 1 / 0.6), SmallJobs("throughput", 64, 7)]
