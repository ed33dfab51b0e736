"""The classic comparison: one CPU core, all cores, the GPU's kernel, and the GPU with transfers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from bench import Bench, Row
from jobs import PI, POLYNOMIAL
from kernels import polynomial
from loopback import Client, Json, running_daemon, wall_ms
from results import Result, expect_within, relative_error

CPU_PASSES = 3
# Enough for the clocks to rise, after the card has idled through the CPU's lines.
GPU_PASSES = 30
# Not the name of an Input, which another row may expect to find as it was.
INPUT_NAME = "payload"
TOLERANCE = 1e-13
# The input is one random block again and again, so that checking it takes little of the run.
BLOCK_LENGTH = 10**6
# On the CPU, the whole integral would take seconds.
STEPS_PER_CORE = 2 * 10**8


@dataclass(frozen=True)
class _Problem:
    job: Json
    count: int
    x: Any
    # The answer, or each block of it.
    expected: Any

    def send(self, client: Client) -> None:
        if self.x is not None:
            client.upload(INPUT_NAME, self.x)

    def receive(self, client: Client) -> Any:
        size_bytes = self.expected.nbytes if self.x is None else self.x.nbytes
        return client.download("answer", size_bytes).view(np.float64)

    def check(self, answer: Any) -> None:
        for block in answer.reshape(-1, self.expected.size):
            expect_within(relative_error(block, self.expected), TOLERANCE)

    def kernel_ms(self, client: Client, passes: int) -> float:
        self.send(client)
        ms = float(client.run(self.job | {"repeat": passes})["timings"]["kernel_ms"])
        self.check(self.receive(client))
        return ms

    def round_trip_ms(self, client: Client) -> float:
        answers = []

        def round_trip() -> None:
            self.send(client)
            client.run(self.job)
            answers.append(self.receive(client))

        ms = min(wall_ms(round_trip) for _ in range(2))
        self.check(answers[-1])
        return ms


def _pi(steps: int) -> _Problem:
    return _Problem(PI | {"n": steps, "out": "answer"}, steps, None, np.array([math.pi]))


def _polynomial(length: int) -> _Problem:
    block = np.random.default_rng().random(BLOCK_LENGTH)
    x = np.tile(block, length // BLOCK_LENGTH)
    job = POLYNOMIAL | {"vars": {"x": INPUT_NAME}, "out": "answer"}
    return _Problem(job, x.size, x, polynomial(np, block))


@dataclass(frozen=True)
class Classic:
    """The row's own time is that of its last line."""

    name: str
    count: int
    integrates: bool

    def measure(self, bench: Bench) -> Result:
        result = Result(self.name)
        for label, count, ms in self._lines(bench):
            result.classic[label] = {"count": count, "ms": ms}
            result.ms = ms
        result.note = label
        return result

    def _lines(self, bench: Bench) -> Iterator[tuple[str, int, float]]:
        problem = _pi(self.count) if self.integrates else _polynomial(self.count)
        for flags in (["--threads", "1"], []):
            with running_daemon(bench.binary, "cpu", *flags) as client:
                cores = client.request("GET", "/v1/device")["cpu_threads"]
                part = _pi(min(self.count, cores * STEPS_PER_CORE)) if self.integrates else problem
                label = "one CPU core" if flags else f"all {cores} cores"
                yield label, part.count, part.kernel_ms(client, CPU_PASSES)
        if bench.backend == "cuda":
            yield "GPU kernel", problem.count, problem.kernel_ms(bench.client, GPU_PASSES)
            yield "GPU with transfers", problem.count, problem.round_trip_ms(bench.client)


def rows(backend: str, small: bool) -> list[Row]:
    return [
        Classic("classic-pi", 10**7 if small else 10**10, integrates=True),
        Classic("classic-polynomial", 10**7 if small else 10**8, integrates=False),
    ]
