"""The Python package: what it adds to a request and to an operation, and whole NumPy programs."""

import importlib
import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from bench import Bench, Row
from loopback import HOST, wall_ms
from results import Result, expect_within

PACKAGE = str(Path(__file__).resolve().parents[2] / "clients/python")
REQUESTS = 500
OPERATIONS = 1000
RUNS = 3
INNER = np.s_[1:-1, 1:-1]


def module(name: str) -> Any:
    """Imported late, so that a Python without urllib3 can still measure the other rows."""
    if PACKAGE not in sys.path:
        sys.path.insert(0, PACKAGE)
    return importlib.import_module(name)


def connect(bench: Bench) -> Any:
    return module("gpujob").connect(f"{HOST}:{bench.client.port}", token="", progress=False)


class Item:
    """The bare request goes by the package's own way to the daemon.

    The two take turns, so that a change in the machine's load reaches both.
    """

    name = "python-item"

    def measure(self, bench: Bench) -> Result:
        job = json.dumps({"op": "eval", "expr": "sum(terms)"}).encode()
        bench.client.upload("terms", np.ones(1024))
        direct = module("gpujob._pools").open_direct(f"{HOST}:{bench.client.port}", None)
        with connect(bench) as gpu, closing(direct):
            x = gpu.put(np.ones(1024))
            ways: list[Callable[[], float]] = [
                lambda: x.sum().item(),
                lambda: json.loads(direct.post("/v1/jobs", job, {}, 60))["result"]["data"],
            ]
            expect_within(max(abs(way() - 1024) for way in ways), 0)
            times = [[wall_ms(way) for way in ways] for _ in range(REQUESTS)]
        bench.client.request("DELETE", "/v1/arrays/terms")
        ours, bare = map(statistics.median, zip(*times, strict=True))
        result = Result(self.name, ms=ours)
        result.compare_with("a bare request", bare)
        if bench.ratio_targets:
            result.hold_to(1 / 1.5, "a bare request")
        return result


class Recording:
    """The time to record one elementwise operation, against that to launch it."""

    name = "python-record"

    def measure(self, bench: Bench) -> Result:
        def each_ms(x: Any) -> float:
            start = time.perf_counter()
            for _ in range(OPERATIONS // 2):
                result = x * 2.0 + x
            seconds = time.perf_counter() - start
            expect_within(abs(float(result.sum()) - 3 * 1024), 0)
            return seconds * 1e3 / OPERATIONS

        rival, xp = array_library(bench)
        with connect(bench) as gpu:
            arrays = gpu.put(np.ones(1024)), xp.ones(1024)
            ours, theirs = (min(each_ms(x) for _ in range(3 * RUNS)) for x in arrays)
        result = Result(self.name, ms=ours)
        result.compare_with(rival, theirs)
        if bench.ratio_targets:
            result.hold_to(1, rival)
        return result


def array_library(bench: Bench) -> tuple[str, Any]:
    """The name and the module of what runs NumPy's programs in this process."""
    name = "CuPy" if bench.backend == "cuda" else "NumPy"
    return name, importlib.import_module(name.lower())


@dataclass(frozen=True)
class Program:
    """`run` takes the module and a matrix that it may change. It is timed until its sum is read."""

    name: str
    run: Callable[[Any, Any], Any]
    side: int

    def measure(self, bench: Bench) -> Result:
        values = np.random.default_rng(1).random((self.side, self.side))

        def best(xp: Any) -> tuple[float, float]:
            start, times, answer = xp.asarray(values), [], math.nan
            for _ in range(1 + RUNS):
                began = time.perf_counter()
                answer = float(self.run(xp, start.copy()).sum())
                times.append((time.perf_counter() - began) * 1e3)
            return min(times[1:]), answer

        with connect(bench):
            ms, answer = best(module("gpujob.numpy"))
        rival, xp = array_library(bench)
        reference_ms, expected = best(xp)
        bench.library.release()
        error = expect_within(abs(answer / expected - 1), 1e-9)
        result = Result(self.name, ms=ms, relative_error=error)
        result.compare_with(rival, reference_ms)
        return result


def jacobi(xp: Any, a: Any) -> Any:
    def mean(u: Any) -> Any:
        return 0.2 * (u[INNER] + u[1:-1, :-2] + u[1:-1, 2:] + u[2:, 1:-1] + u[:-2, 1:-1])

    b = a.copy()
    for _ in range(200):
        b[INNER] = mean(a)
        a[INNER] = mean(b)
    return a


def gray_scott(xp: Any, u: Any) -> Any:
    def laplacian(a: Any) -> Any:
        return xp.roll(a, 1, 0) + xp.roll(a, -1, 0) + xp.roll(a, 1, 1) + xp.roll(a, -1, 1) - 4 * a

    v = u.T / 4
    for _ in range(100):
        r = u * v * v
        u, v = (
            u + 0.16 * laplacian(u) - r + 0.035 * (1 - u),
            v + 0.08 * laplacian(v) + r - 0.095 * v,
        )
    return u + v


def sweep(xp: Any, a: Any) -> Any:
    for i in range(1, len(a)):
        a[i] = (a[i] + a[i - 1]) / 2
    return a


def moments(xp: Any, x: Any) -> Any:
    summaries = x.min(), x.max(), x.mean(), (x * x).mean()
    return np.array([float(summary) for summary in summaries])


def rows(backend: str, small: bool) -> list[Row]:
    side = 256 if small else 2048
    return [
        Item(),
        Recording(),
        Program("python-jacobi", jacobi, side),
        Program("python-gray-scott", gray_scott, side),
        Program("python-sweep", sweep, side),
        Program("python-moments", moments, 4 * side),
    ]
