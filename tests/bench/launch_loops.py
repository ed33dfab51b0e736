"""Loops of users' kernels, against the same launches in process."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from arrays import Input
from bench import Bench, Row
from launches import USER_SOURCE, registered_name
from loopback import Json, wall_ms
from loops import steps_of
from references import DeviceLibrary
from results import Result

RUNS = 5
BLOCK = (32, 8)
ROW_BLOCK = 256
# A loop may take this share of a CUDA graph's time, and this much more.
GRAPH_SHARE, GRAPH_MARGIN_MS = 1.15, 2


@dataclass(frozen=True)
class LaunchLoop:
    """Each iteration relaxes a plate there and back, and may then scale it; or halves one row."""

    name: str
    start: Input
    iterations: int
    normalises: bool = False
    by_rows: bool = False

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (self.start,)

    def _job(self, kernel: str, side: int) -> Json:
        launch = {"op": "launch", "kernel": kernel}
        relax = launch | {"entry": "relax", "threads": [side, side], "block": BLOCK}
        steps: list[Json] = [
            relax | {"args": [a, {"inout": b}, side]}
            for a, b in (("answer", "_v"), ("_v", "answer"))
        ]
        if self.by_rows:
            halve = launch | {"entry": "halve_row", "threads": side, "block": ROW_BLOCK}
            steps = [halve | {"args": [{"inout": "answer"}, "iteration", side]}]
        steps += steps_of("answer = answer / max(answer)") if self.normalises else []
        setup = steps_of(f"answer = {self.start.name}", f"_v = {self.start.name}")
        return {"setup": setup, "steps": steps, "iterations": self.iterations}

    def _in_process(self, cupy: Any, start: Any) -> tuple[Callable[[], None], Any]:
        side = start.shape[0]
        u, v = start.copy(), start.copy()
        relax, halve = (cupy.RawKernel(USER_SOURCE, entry) for entry in ("relax", "halve_row"))
        grid = (side // BLOCK[0], side // BLOCK[1])

        def loop() -> None:
            for iteration in range(self.iterations):
                if self.by_rows:
                    halve(
                        (side // ROW_BLOCK,), (ROW_BLOCK,), (u, np.int32(iteration), np.int32(side))
                    )
                    continue
                relax(grid, BLOCK, (u, v, np.int32(side)))
                relax(grid, BLOCK, (v, u, np.int32(side)))
                if self.normalises:
                    cupy.divide(u, u.max(), out=u)

        return loop, u

    def measure(self, bench: Bench) -> Result:
        assert isinstance(bench.library, DeviceLibrary)
        cupy, start = importlib.import_module("cupy"), bench.arrays.values(self.start)
        job = self._job(registered_name(bench.client), start.shape[0])
        loop, expected = self._in_process(cupy, cupy.asarray(start))
        loop()
        cupy.cuda.runtime.deviceSynchronize()
        bench.client.run(job)
        answer = bench.client.request("GET", "/v1/arrays/answer")
        error = bench.arrays.check(
            answer, bench.library.module.as_tensor(expected, device="cuda"), self.start.dtype, 0
        )

        ms = min(bench.client.round_trips_ms(job, RUNS))
        with cupy.cuda.Stream(non_blocking=True) as stream:
            if not self.normalises:
                stream.begin_capture()
                loop()
                loop = partial(stream.end_capture().launch, stream)
            theirs_ms = min(wall_ms(lambda: (loop(), stream.synchronize())) for _ in range(RUNS))
        limit_ms = theirs_ms if self.normalises else GRAPH_SHARE * theirs_ms + GRAPH_MARGIN_MS
        result = bench.limited(self.name, ms, round(limit_ms, 2))
        result.relative_error = error
        result.compare_with("CuPy" if self.normalises else "graph", theirs_ms)
        return result


def rows(backend: str, small: bool) -> list[Row]:
    if backend != "cuda":
        return []

    def plate(side: int) -> Input:
        side = min(side, 1024) if small else side
        return Input(f"sheet{side}", "float32", (side, side), 0, 1)

    return [
        LaunchLoop("launch-loop-256", plate(256), 500),
        LaunchLoop("launch-loop-2048", plate(2048), 500),
        LaunchLoop("launch-loop-8192", plate(8192), 100),
        LaunchLoop("launch-loop-rows", plate(16384), 500, by_rows=True),
        LaunchLoop("launch-loop-mixed", plate(1024), 300, normalises=True),
    ]
