"""Check each kind of workload, then time it.

Two processes on one card take turns, which would slow both. So every step here waits for its own
work, and the daemon and the references are never busy at once.
"""

import statistics
import time
import zlib
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from loopback import Client, Json, elapsed_ms, expect_status
from references import DeviceLibrary, HostLibrary, Library, wall_ms
from workloads import STOP_LIMIT_MS, Baseline, Input, Kernel, Latency, Stop, Transfer, Workload

RUNS = 2
ROUND_TRIPS = 2000
# Uneven, so that the stops fall at different points of a slice. The slowest one counts.
STOP_DELAYS_MS = (110, 230, 470)
RUNAWAY_TIMEOUT_S = 3

TINY_JOB = {"op": "add", "a": [1], "b": [2]}


class WrongAnswerError(Exception):
    """The daemon's answer is not the right one."""


@dataclass
class Result:
    name: str
    # Capitals fail the run; "miss" is a target that is only reported.
    verdict: Literal["ok", "miss", "MISS", "WRONG", "ERROR"] = "ok"
    ms: float | None = None
    gb_per_s: float | None = None
    reference: str | None = None
    reference_ms: float | None = None
    ratio: float | None = None
    target: str | None = None
    relative_error: float | None = None
    problem: str | None = None


class Bench:
    def __init__(self, client: Client, backend: str, ratio_targets: bool) -> None:
        self._client = client
        self._backend = backend
        self._ratio_targets = ratio_targets
        self._resident: dict[Input, Json] = {}
        self._downloaded: dict[Input, Any] = {}
        self.ceiling_gb_per_s: float | None = None

    def measure(self, workload: Workload) -> Result:
        try:
            match workload:
                case Kernel():
                    return self._kernel(workload)
                case Latency():
                    return self._latency(workload)
                case Transfer():
                    return self._transfer(workload)
                case Stop():
                    return self._stop(workload)
        except WrongAnswerError as error:
            return Result(workload.name, "WRONG", problem=str(error))
        except Exception as error:  # One broken row must not cost the others their figures.
            return Result(workload.name, "ERROR", problem=f"{type(error).__name__}: {error}")

    @cached_property
    def _library(self) -> Library:
        if self._backend == "cpu":
            return HostLibrary()
        library = DeviceLibrary()
        self.ceiling_gb_per_s = library.ceiling_gb_per_s()
        return library

    def _create(self, array: Input) -> Json:
        if array not in self._resident:
            job = {
                "op": "random",
                "distribution": "integers" if "int" in array.dtype else "uniform",
                "dtype": array.dtype,
                "shape": array.shape,
                "low": array.low,
                "high": array.high,
                "seed": zlib.crc32(array.name.encode()),
                "out": array.name,
            }
            self._resident[array] = self._client.run(job)["result"]
        return self._resident[array]

    def _fetch(self, description: Json) -> Any:
        data = self._client.download(description["name"], description["bytes"])
        return self._library.load(data, description["dtype"], description["shape"])

    def _input(self, array: Input) -> Any:
        if array not in self._downloaded:
            values = self._fetch(self._create(array))
            # Constant data would hide indexing mistakes, and can run faster than real data.
            if tuple(values.shape) != array.shape or not values.min() < values.max():
                raise WrongAnswerError(f"{array.name} is not random data of shape {array.shape}")
            self._downloaded[array] = values
        return self._downloaded[array]

    def _check(self, kernel: Kernel, inputs: list[Any], answer: Json) -> float:
        """Return the answer's relative error, or raise WrongAnswerError."""
        library = self._library
        widen = partial(library.cast, dtype="float64")
        expected = widen(kernel.formula(library.module, *map(widen, inputs)))
        if kernel.tolerance == 0:
            expected = widen(library.cast(expected, kernel.result_dtype))
        form = (answer["dtype"], answer["shape"])
        expected_form = (kernel.result_dtype, list(expected.shape))
        if form != expected_form:
            raise WrongAnswerError(f"the result is {form}, not {expected_form}")
        error = float(abs(widen(self._fetch(answer)) - expected).max() / abs(expected).max())
        if not error <= kernel.tolerance:  # Written so that NaN fails.
            raise WrongAnswerError(f"relative error {error:.3g}; {kernel.tolerance:.3g} is allowed")
        return error

    def _kernel(self, kernel: Kernel) -> Result:
        library = self._library
        inputs = [self._input(array) for array in kernel.inputs]
        job = kernel.job | {"out": "answer", "repeat": library.passes}
        answer = self._client.run(job)["result"]
        result = Result(kernel.name, relative_error=self._check(kernel, inputs, answer))

        # The two sides take turns, because under a power limit the clocks drift as the card heats.
        result.reference, launch = library.reference(kernel, inputs)
        ours_ms, theirs_ms = [], []
        for _ in range(RUNS):
            ours_ms.append(float(self._client.run(job)["timings"]["kernel_ms"]))
            theirs_ms.append(library.median_ms(launch))
        result.ms, result.reference_ms = min(ours_ms), min(theirs_ms)
        result.ratio = result.reference_ms / result.ms

        target = kernel.target
        if target.baseline is Baseline.CEILING:
            moved_bytes = sum(array.nbytes for array in inputs) + answer["bytes"]
            result.gb_per_s = moved_bytes / result.ms / 1e6
            if self._ratio_targets and self.ceiling_gb_per_s:
                result.ratio = result.gb_per_s / self.ceiling_gb_per_s
        if self._ratio_targets:
            result.target = f">= {target.ratio:.2f} x {target.baseline.value}"
            if not result.ratio >= target.ratio:
                result.verdict = "MISS" if target.required else "miss"
        return result

    def _latency(self, latency: Latency) -> Result:
        left, right = np.random.default_rng(0).random((2, latency.length), np.float32)
        self._client.upload("left", left)
        self._client.upload("right", right)
        job = {"op": "add", "a": "left", "b": "right", "out": "answer"}
        self._client.run(job)
        self._expect_bytes("answer", left + right)
        runs = [self._client.round_trips_ms(job, ROUND_TRIPS) for _ in range(RUNS)]
        return Result(latency.name, ms=min(map(statistics.median, runs)))

    def _transfer(self, transfer: Transfer) -> Result:
        values = np.random.default_rng().random(transfer.size_bytes // 8)
        upload = partial(self._client.upload, "payload", values)
        download = partial(self._client.download, "payload", values.nbytes)
        upload()
        self._expect_bytes("payload", values)
        ms = min(wall_ms(upload if transfer.name == "upload" else download) for _ in range(RUNS))
        return Result(transfer.name, ms=ms, gb_per_s=values.nbytes / ms / 1e6)

    def _expect_bytes(self, name: str, expected: Any) -> None:
        received = self._client.download(name, expected.nbytes).view(expected.dtype)
        if not np.array_equal(received, expected):
            raise WrongAnswerError(f"{name} came back with other values")

    def _stop(self, stop: Stop) -> Result:
        for array in stop.inputs:
            self._create(array)
        job = stop.job | {"out": "answer"}
        # Compile both jobs first, so that a timed run starts when it is submitted.
        expect_status(self._client.submit(job | {"timeout_ms": 20}), "timed_out")
        self._client.run(TINY_JOB)

        end_job = self._cancel if stop.cause == "cancel" else self._let_expire
        times_ms = []
        for delay_ms in STOP_DELAYS_MS:
            told_at = end_job(job, delay_ms)
            # A status proves little. The work has ended once another job has had the device.
            self._client.run(TINY_JOB)
            times_ms.append(elapsed_ms(told_at))
        verdict: Literal["ok", "MISS"] = "ok" if max(times_ms) <= STOP_LIMIT_MS else "MISS"
        return Result(stop.name, verdict, ms=max(times_ms), target=f"<= {STOP_LIMIT_MS} ms")

    def _cancel(self, job: Json, delay_ms: int) -> float:
        """Return, once the job has ended, the moment when the cancel was sent."""
        accepted = self._client.submit(job | {"timeout_ms": RUNAWAY_TIMEOUT_S * 1000}, wait_s=0)
        path = f"/v1/jobs/{accepted['id']}"
        time.sleep(delay_ms / 1e3)
        expect_status(self._client.request("GET", f"{path}?wait=0"), "running")
        sent_at = time.perf_counter()
        self._client.request("POST", f"{path}/cancel")
        ended = self._client.request("GET", f"{path}?wait={RUNAWAY_TIMEOUT_S}")
        expect_status(ended, "cancelled")
        return sent_at

    def _let_expire(self, job: Json, delay_ms: int) -> float:
        """Return, once the job has ended, the earliest moment that its deadline can have been."""
        deadline = time.perf_counter() + delay_ms / 1e3
        expect_status(self._client.submit(job | {"timeout_ms": delay_ms}), "timed_out")
        if time.perf_counter() < deadline:
            raise WrongAnswerError("the job timed out before its deadline")
        return deadline
