"""The libraries that check the daemon's answers and are timed against it."""

import importlib
import math
import statistics
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np
from loopback import Bytes, Json, wall_ms
from results import Baseline

Launch = Callable[[], object]
Formula = Callable[..., Any]
LoopRun = Callable[[], tuple[Any, int]]


class Library(Protocol):
    module: ModuleType
    passes: int

    def load(self, data: Bytes, dtype: str, shape: Sequence[int]) -> Any:
        """Copy downloaded bytes into an array."""

    def cast(self, value: Any, dtype: str) -> Any:
        """Make an array of this dtype from an array or a number."""

    def reference(
        self, baseline: Baseline, formula: Formula, inputs: Sequence[Any], job: Json
    ) -> tuple[str, Launch]:
        """Name the row's rival, and give a function that runs it once."""

    def in_process(self, formula: Formula, start: Any) -> tuple[str, LoopRun]:
        """The same for a loop. The function returns with nothing left running."""

    def median_ms(self, launch: Launch) -> float:
        """Time `passes` launches, and return with nothing left running."""


class HostLibrary:
    """NumPy. It has no bfloat16, so float32 holds those values."""

    module: ModuleType = np
    passes = 5

    def load(self, data: Bytes, dtype: str, shape: Sequence[int]) -> Any:
        if dtype == "bfloat16":
            return (data.view(np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(shape)
        return data.view(dtype).reshape(shape).copy()

    def cast(self, value: Any, dtype: str) -> Any:
        return np.asarray(value, dtype)

    def reference(
        self, baseline: Baseline, formula: Formula, inputs: Sequence[Any], job: Json
    ) -> tuple[str, Launch]:
        if baseline is Baseline.TEXTBOOK:
            return "NumPy", partial(self._midpoint_pi, job["n"])
        return "NumPy", partial(formula, np, *inputs)

    def in_process(self, formula: Formula, start: Any) -> tuple[str, LoopRun]:
        return "NumPy", partial(formula, np, start)

    def median_ms(self, launch: Launch) -> float:
        return statistics.median(wall_ms(launch) for _ in range(self.passes))

    @staticmethod
    def _midpoint_pi(steps: int) -> float:
        x = (np.arange(steps) + 0.5) / steps
        return float((4 / (1 + x * x)).mean())


class DeviceLibrary:
    """PyTorch and CuPy. Both use the default stream, so PyTorch's events time either."""

    passes = 30

    def __init__(self) -> None:
        # Imported by name, so that the CPU benchmark and the type checker need neither.
        self.module = self._torch = importlib.import_module("torch")
        self._cupy = importlib.import_module("cupy")
        self._torch.set_float32_matmul_precision("highest")  # No TF32.

    def load(self, data: Bytes, dtype: str, shape: Sequence[int]) -> Any:
        on_device = self._torch.from_numpy(data).to("cuda")
        return on_device.view(getattr(self._torch, dtype)).reshape(tuple(shape))

    def cast(self, value: Any, dtype: str) -> Any:
        return self._torch.as_tensor(value, dtype=getattr(self._torch, dtype), device="cuda")

    def reference(
        self, baseline: Baseline, formula: Formula, inputs: Sequence[Any], job: Json
    ) -> tuple[str, Launch]:
        match baseline:
            case Baseline.TEXTBOOK:
                return "textbook", self._textbook_pi(job["n"])
            case Baseline.CUPY:
                return "CuPy", partial(formula, self._cupy, *map(self._cupy.asarray, inputs))
            case _:
                return "PyTorch", partial(formula, self._torch, *inputs)

    def in_process(self, formula: Formula, start: Any) -> tuple[str, LoopRun]:
        def run() -> tuple[Any, int]:
            outcome: tuple[Any, int] = formula(self._cupy, self._cupy.asarray(start))
            self._torch.cuda.synchronize()
            return outcome

        return "CuPy", run

    def raw_kernel(
        self, source: str, entry: str, block: int, inputs: Sequence[Any], output: Any
    ) -> tuple[Launch, Launch]:
        """Give a function that runs an entry of the source, and one that zeroes its output."""
        arrays = [self._cupy.asarray(array) for array in (*inputs, output)]
        length = arrays[-1].size
        kernel = self._cupy.RawKernel(source, entry)
        grid = (math.ceil(length / block),)
        launch = partial(kernel, grid, (block,), (*arrays, np.int32(length)))
        return launch, partial(arrays[-1].data.memset_async, 0, arrays[-1].nbytes)

    def median_ms(self, launch: Launch, untimed: Launch = lambda: None) -> float:
        cuda = self._torch.cuda
        event = partial(cuda.Event, enable_timing=True)
        spans = [(event(), event()) for _ in range(self.passes)]
        launch()
        # Hold the stream for some milliseconds while the launches queue up behind it. They then
        # run back to back, and no span includes the time that Python takes to launch.
        cuda._sleep(10_000_000)
        for start, end in spans:
            untimed()
            start.record()
            launch()
            end.record()
        cuda.synchronize()
        return statistics.median(float(start.elapsed_time(end)) for start, end in spans)

    def ceiling_gb_per_s(self) -> float:
        source = self._torch.rand(2**28, dtype=self._torch.float32, device="cuda")
        copy = partial(self._torch.empty_like(source).copy_, source)
        return 2 * 2**30 / min(self.median_ms(copy), self.median_ms(copy)) / 1e6

    def _textbook_pi(self, steps: int) -> Launch:
        blocks, threads = 1024, 256
        source = Path(__file__).with_name("textbook_pi.cu").read_text()
        kernel = self._cupy.RawKernel(source, "textbook_pi")
        block_sums = self._cupy.empty(blocks, dtype=np.float64)
        launch = partial(kernel, (blocks,), (threads,), (block_sums, np.int64(steps)))
        launch()
        answer = math.fsum(block_sums.get())
        if not abs(answer - math.pi) <= 1e-12:
            raise ArithmeticError(f"the textbook kernel gave {answer!r} for pi")
        return launch
