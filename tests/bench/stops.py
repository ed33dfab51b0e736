"""Cancels and deadlines of jobs that would run for seconds."""

import time
from dataclasses import dataclass
from typing import Literal

from arrays import Input
from bench import Bench, Row
from jobs import PI, TINY_SUM
from loopback import Client, Json, elapsed_ms, expect_status
from loops import steps_of
from results import Result, WrongAnswerError, limited

STOP_LIMIT_MS = 200
# Uneven, so that the stops fall at different points of a slice. The slowest one counts.
STOP_DELAYS_MS = (110, 230, 470)
RUNAWAY_TIMEOUT_S = 3


def _cancel(client: Client, job: Json, delay_ms: int) -> float:
    """Return, once the job has ended, the moment when the cancel was sent."""
    accepted = client.submit(job | {"timeout_ms": RUNAWAY_TIMEOUT_S * 1000}, wait_s=0)
    path = f"/v1/jobs/{accepted['id']}"
    time.sleep(delay_ms / 1e3)
    expect_status(client.request("GET", f"{path}?wait=0"), "running")
    sent_at = time.perf_counter()
    client.request("POST", f"{path}/cancel")
    ended = client.request("GET", f"{path}?wait={RUNAWAY_TIMEOUT_S}")
    expect_status(ended, "cancelled")
    return sent_at


def _let_expire(client: Client, job: Json, delay_ms: int) -> float:
    """Return, once the job has ended, the earliest moment that its deadline can have been."""
    deadline = time.perf_counter() + delay_ms / 1e3
    expect_status(client.submit(job | {"timeout_ms": delay_ms}), "timed_out")
    if time.perf_counter() < deadline:
        raise WrongAnswerError("the job timed out before its deadline")
    return deadline


END_JOB = {"cancel": _cancel, "deadline": _let_expire}


@dataclass(frozen=True)
class Stop:
    """The time from a cancel or a deadline until a job of several seconds has ended."""

    name: str
    cause: Literal["cancel", "deadline"]
    job: Json
    inputs: tuple[Input, ...]

    def measure(self, bench: Bench) -> Result:
        for array in self.inputs:
            bench.arrays.create(array)
        # Compile both jobs first, so that a timed run starts when it is submitted.
        expect_status(bench.client.submit(self.job | {"timeout_ms": 20}), "timed_out")
        bench.client.run(TINY_SUM)

        times_ms = []
        for delay_ms in STOP_DELAYS_MS:
            told_at = END_JOB[self.cause](bench.client, self.job, delay_ms)
            # A status proves little. The work has ended once another job has had the device.
            bench.client.run(TINY_SUM)
            times_ms.append(elapsed_ms(told_at))
        return limited(self.name, max(times_ms), STOP_LIMIT_MS)


def rows(backend: str, small: bool) -> list[Row]:
    """These never shrink: each must still be running when it is told to stop."""
    column = Input("column", "float64", (2**20, 1))
    row = Input("row", "float64", (1, 2**20))
    side = 20480 if backend == "cuda" else 8192
    square = Input("integers", "int64", (side, side), -100, 100)
    heavy = "sum(exp(sin(column*row)) * log(2+cos(column+row)) + tanh(column-row))"
    jobs: list[tuple[str, Json, tuple[Input, ...]]] = [
        ("integrate", PI | {"n": 10**13}, ()),
        ("one-thread", PI | {"n": 10**11, "grid": 1, "block": 1}, ()),
        ("broadcast", {"op": "eval", "expr": heavy}, (column, row)),
        ("matmul", {"op": "matmul", "a": square.name, "b": square.name}, (square,)),
    ]
    jobs = [(name, job | {"out": "answer"}, inputs) for name, job, inputs in jobs]
    start = "_u = column[:2048] * row[:, :2048]"
    loops: dict[str, Json] = {
        "fused-loop": {"steps": steps_of("_u = sin(_u) + 1")},
        "stencil-loop": {"steps": steps_of("_u = 0.5 * (roll(_u, 1, 0) + roll(_u, 1, 1))")},
        "costly-until": {
            "steps": steps_of("_t = _t + 1"),
            "until": "max(sin(_t * column * row[:, :256])) > 2",
        },
    }
    rest = {
        "setup": steps_of(start, "_t = 0.0"),
        "iterations": 10**9,
        "finally": steps_of("answer = _u + _t"),
    }
    jobs += [(name, loop | rest, (column, row)) for name, loop in loops.items()]
    return [
        Stop(f"{cause}-{name}", cause, job, inputs)
        for name, job, inputs in jobs
        for cause in ("cancel", "deadline")
    ]
