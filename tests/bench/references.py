"""The libraries that check the daemon's answers and are timed against it."""

import atexit
import importlib
import math
import os
import statistics
from collections.abc import Callable, Sequence
from functools import partial
from types import ModuleType
from typing import Any, Protocol

import numpy as np
from loopback import Bytes, temporary_folder, wall_ms
from results import Baseline

Launch = Callable[[], object]
Formula = Callable[..., Any]
LoopRun = Callable[[], tuple[Any, int]]

# A slow side gets fewer passes, so that they take about this long.
PASSES_BUDGET_MS = 750
LEAST_PASSES = 3


def passes_for(pass_ms: float, most: int) -> int:
    if pass_ms * most <= PASSES_BUDGET_MS:
        return most
    return max(LEAST_PASSES, int(PASSES_BUDGET_MS / pass_ms))


class Library(Protocol):
    module: ModuleType
    passes: int

    def staging(self, size_bytes: int) -> Bytes:
        """Make host memory that `load` reads at its best speed."""

    def load(self, data: Bytes, dtype: str, shape: Sequence[int]) -> Any:
        """Copy downloaded bytes into an array."""

    def release(self) -> None:
        """Give the memory of dropped arrays back, since the daemon may need it."""

    def cast(self, value: Any, dtype: str) -> Any:
        """Make an array of this dtype from an array or a number."""

    def rival_name(self, baseline: Baseline) -> str: ...

    def rival(self, baseline: Baseline, formula: Formula, inputs: Sequence[Any]) -> Launch:
        """Give a function that has the rival run the formula once, and returns its answer."""

    def in_process(self, formula: Formula, start: Any) -> tuple[str, LoopRun]:
        """Name a loop's rival, and give a function that runs the loop to its end."""

    def median_ms(self, launch: Launch) -> float:
        """Time up to `passes` launches, and return with nothing left running."""


class HostLibrary:
    """NumPy. It has no bfloat16, so float32 holds those values."""

    module: ModuleType = np
    passes = 5

    def staging(self, size_bytes: int) -> Bytes:
        return np.empty(size_bytes, np.uint8)

    def release(self) -> None:
        pass

    def load(self, data: Bytes, dtype: str, shape: Sequence[int]) -> Any:
        if dtype == "bfloat16":
            return (data.view(np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(shape)
        return data.view(dtype).reshape(shape).copy()

    def cast(self, value: Any, dtype: str) -> Any:
        return np.asarray(value, dtype)

    def rival_name(self, baseline: Baseline) -> str:
        return "NumPy"

    def rival(self, baseline: Baseline, formula: Formula, inputs: Sequence[Any]) -> Launch:
        return partial(formula, np, *inputs)

    def in_process(self, formula: Formula, start: Any) -> tuple[str, LoopRun]:
        return "NumPy", partial(formula, np, start)

    def median_ms(self, launch: Launch) -> float:
        return statistics.median(wall_ms(launch) for _ in range(self.passes))


class DeviceLibrary:
    """PyTorch and CuPy. Both use the default stream, so PyTorch's events time either."""

    passes = 30

    def __init__(self) -> None:
        cache = temporary_folder()
        atexit.register(cache.cleanup)
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{cache.name}/inductor"
        os.environ["TRITON_CACHE_DIR"] = f"{cache.name}/triton"
        # A pool of compilers takes longer to start than these few kernels take to compile.
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        # Imported by name, so that the CPU benchmark and the type checker need neither.
        self.module = self._torch = importlib.import_module("torch")
        self._cupy = importlib.import_module("cupy")
        self._torch.set_float32_matmul_precision("highest")  # No TF32.

    def staging(self, size_bytes: int) -> Bytes:
        pinned = self._torch.empty(size_bytes, dtype=self._torch.uint8, pin_memory=True)
        data: Bytes = pinned.numpy()
        return data

    def release(self) -> None:
        self._torch.cuda.empty_cache()
        self._cupy.get_default_memory_pool().free_all_blocks()

    def load(self, data: Bytes, dtype: str, shape: Sequence[int]) -> Any:
        on_device = self._torch.from_numpy(data).to("cuda")
        return on_device.view(getattr(self._torch, dtype)).reshape(tuple(shape))

    def cast(self, value: Any, dtype: str) -> Any:
        return self._torch.as_tensor(value, dtype=getattr(self._torch, dtype), device="cuda")

    def rival_name(self, baseline: Baseline) -> str:
        return baseline.value

    def rival(self, baseline: Baseline, formula: Formula, inputs: Sequence[Any]) -> Launch:
        if baseline in (Baseline.CUPY, Baseline.TEXTBOOK):
            return partial(formula, self._cupy, *map(self._cupy.asarray, inputs))
        if baseline is Baseline.COMPILED:
            formula = self._torch.compile(formula, fullgraph=True, dynamic=False)
        return partial(formula, self._torch, *inputs)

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
        first_ms = wall_ms(lambda: (launch(), cuda.synchronize()))
        spans = [(event(), event()) for _ in range(passes_for(first_ms, self.passes))]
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
