"""Single jobs, timed on the device against the copy ceiling and the libraries."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from arrays import Input
from bench import Bench, Row
from loopback import Json
from results import Baseline, Result, Target

RUNS = 2


@dataclass(frozen=True)
class Kernel:
    """A job that is timed by its `kernel_ms`.

    `formula` takes the module (numpy, torch or cupy) and then the inputs. On float64 copies it
    gives the right answer, and on the inputs as they are it is the reference that is timed.
    `tolerance` bounds the largest error over the largest magnitude; 0 asks for equality.
    `error_ratio` bounds it again, as a multiple of the reference's own error.
    """

    name: str
    job: Json
    inputs: tuple[Input, ...]
    formula: Callable[..., Any]
    result_dtype: str
    tolerance: float
    target: Target | None
    error_ratio: float | None = None

    @property
    def baseline(self) -> Baseline:
        return self.target.baseline if self.target else Baseline.PYTORCH

    def measure(self, bench: Bench) -> Result:
        library = bench.library
        inputs = [bench.arrays.values(array) for array in self.inputs]
        job = self.job | {"out": "answer", "repeat": library.passes}
        answer = bench.client.run(job)["result"]
        result = self._check(bench, inputs, answer)

        # The two sides take turns, because under a power limit the clocks drift as the card heats.
        result.reference, launch = library.reference(self.baseline, self.formula, inputs, self.job)
        ours_ms, theirs_ms = [], []
        for _ in range(RUNS):
            ours_ms.append(float(bench.client.run(job)["timings"]["kernel_ms"]))
            theirs_ms.append(library.median_ms(launch))
        result.ms, result.reference_ms = min(ours_ms), min(theirs_ms)

        moved_bytes = sum(array.nbytes for array in inputs) + answer["bytes"]
        streams = self.baseline is Baseline.CEILING
        return bench.judge(result, self.target, moved_bytes if streams else None)

    def _check(self, bench: Bench, inputs: list[Any], answer: Json) -> Result:
        library = bench.library
        widen = partial(library.cast, dtype="float64")
        expected = widen(self.formula(library.module, *map(widen, inputs)))
        if self.tolerance == 0:
            expected = library.cast(expected, self.result_dtype)
        error = bench.arrays.check(answer, expected, self.result_dtype, self.tolerance)
        result = Result(self.name, relative_error=error)
        if self.error_ratio:
            theirs = bench.arrays.relative_error(self.formula(library.module, *inputs), expected)
            result.reference_error = theirs
            if bench.ratio_targets and not error <= self.error_ratio * theirs:
                result.verdict = "MISS"
                result.problem = f"error {error:.3g}, over {self.error_ratio:g} x {theirs:.3g}"
        return result


def _polynomial(_: Any, x: Any) -> Any:
    return sum((x**power for power in range(2, 9)), x)


def _histogram(module: Any, x: Any) -> Any:
    if module.__name__ == "torch":
        return module.histc(x, 256, 0, 1)
    return module.histogram(x, 256, (0, 1))[0]


def _sort(module: Any, x: Any) -> Any:
    return module.sort(x).values if module.__name__ == "torch" else module.sort(x)


def _matmul(name: str, dtype: str, side: int, tolerance: float, target: Target) -> Kernel:
    bound = 100 if dtype == "int32" else 1
    a, b = (
        Input(f"{letter}_{dtype}_{side}", dtype, (side, side), -bound, bound) for letter in "ab"
    )
    job = {"op": "matmul", "a": a.name, "b": b.name}
    return Kernel(name, job, (a, b), lambda _, a, b: a @ b, dtype, tolerance, target)


def _tf32x3(name: str, side: int, low: int) -> Kernel:
    full = _matmul(name, "float32", side, 3e-5, Target(1.5, Baseline.PYTORCH))
    a, b = (replace(array, name=f"{array.name}_from_{abs(low)}", low=low) for array in full.inputs)
    job = {"op": "matmul", "a": a.name, "b": b.name, "precision": "tf32x3"}
    return replace(full, job=job, inputs=(a, b), error_ratio=1.5)


def rows(backend: str, small: bool) -> list[Row]:
    shrink = 8 if small else 1
    side = 16384 // shrink
    # u and v sum to nearly nothing, so that a few dropped elements show in a float32 total.
    u, v = (Input(name, "float32", (side * side,)) for name in "uv")
    m = Input("m", "float32", (side, side), 0, 1)
    # Each product fits in 32 bits, and the sum does not.
    i, j = (Input(name, "int32", (side, side), -1000, 30000) for name in "ij")
    # The polynomial's two rows differ in input, or one could find its answer in recycled memory.
    x, y = (Input(name, "float64", (10**8 // shrink**2,), 0, 1) for name in "xy")
    steps = 10**7 if small else 10**10
    pi = {"op": "integrate", "expr": "4/(1+x*x)", "from": 0, "to": 1, "n": steps}

    # fmt: off
    return [
        Kernel("add", {"op": "add", "a": "u", "b": "v"},
               (u, v), lambda _, u, v: u + v, "float32", 0, Target(0.97)),
        Kernel("hadamard", {"op": "hadamard", "a": "i", "b": "j"},
               (i, j), lambda _, i, j: i * j, "int32", 0, Target(0.97)),
        Kernel("scale", {"op": "scale", "a": "i", "k": 3},
               (i,), lambda _, i: i * 3, "int32", 0, Target(0.97)),
        Kernel("polyval", {"op": "polyval", "a": "y", "coefficients": [0] + [1] * 8},
               (y,), _polynomial, "float64", 1e-14, Target(0.97)),
        Kernel("polynomial-eval", {"op": "eval", "expr": "x+x**2+x**3+x**4+x**5+x**6+x**7+x**8"},
               (x,), _polynomial, "float64", 1e-14, Target(0.97)),
        Kernel("sum-float32", {"op": "sum", "a": "u"},
               (u,), lambda _, u: u.sum(), "float32", 1e-6, Target(0.95)),
        Kernel("sum-int32", {"op": "sum", "a": "i"},
               (i,), lambda _, i: i.sum(), "int64", 0, Target(0.95)),
        Kernel("dot", {"op": "dot", "a": "u", "b": "v"},
               (u, v), lambda _, u, v: u @ v, "float32", 1e-5, Target(0.95)),
        Kernel("sum-axis-0", {"op": "sum", "a": "m", "axis": 0},
               (m,), lambda _, m: m.sum(0), "float32", 1e-6, Target(0.90)),
        Kernel("sum-axis-1", {"op": "sum", "a": "m", "axis": 1},
               (m,), lambda _, m: m.sum(1), "float32", 1e-6, Target(0.90)),
        Kernel("squared-distance", {"op": "eval", "expr": "sum((u-v)**2)"},
               (u, v), lambda _, u, v: ((u - v) ** 2).sum(), "float32", 1e-6, Target(0.95)),
        Kernel("std", {"op": "std", "a": "m"},
               (m,), lambda module, m: module.std(m, correction=0), "float32", 1e-6,
               Target(0.90)),
        # Flattening forces the copy that .T alone puts off.
        Kernel("transpose", {"op": "transpose", "a": "m"},
               (m,), lambda _, m: m.T.flatten().reshape(m.T.shape), "float32", 0, Target(0.85)),
        Kernel("cumsum", {"op": "cumsum", "a": "u"},
               (u,), lambda _, u: u.cumsum(0), "float32", 1e-6, Target(1.1, Baseline.PYTORCH)),
        Kernel("cumsum-axis-0", {"op": "cumsum", "a": "m", "axis": 0},
               (m,), lambda _, m: m.cumsum(0), "float32", 1e-6, None),
        Kernel("cumsum-axis-1", {"op": "cumsum", "a": "m", "axis": 1},
               (m,), lambda _, m: m.cumsum(1), "float32", 1e-6, None),
        Kernel("histogram", {"op": "histogram", "a": "m", "bins": 256, "range": [0, 1]},
               (m,), _histogram, "int64", 0, Target(2.0, Baseline.PYTORCH)),
        Kernel("sort", {"op": "sort", "a": "u"},
               (u,), _sort, "float32", 0, Target(1.0, Baseline.CUPY)),
        Kernel("argsort", {"op": "argsort", "a": "u"},
               (u,), lambda module, u: module.argsort(u, stable=True), "int64", 0, None),
        Kernel("pi", pi,
               (), lambda _: math.pi, "float64", 1e-14 / math.pi,
               Target(1.2, Baseline.TEXTBOOK)),
        Kernel("pi-fast-math", pi | {"fast_math": True},
               (), lambda _: math.pi, "float64", 1e-13, Target(2.2, Baseline.TEXTBOOK)),
        # TF32 would be wrong by about 3e-4, which the float32 tolerance refuses.
        _matmul("matmul-small", "float32", 1024 // shrink, 3e-5, Target(0.95, Baseline.PYTORCH)),
        _matmul("matmul-float32", "float32", side // 2, 3e-5, Target(0.98, Baseline.PYTORCH)),
        _matmul("matmul-float64", "float64", side // 2, 1e-13, Target(0.98, Baseline.PYTORCH)),
        _matmul("matmul-bfloat16", "bfloat16", side // 2, 1e-2, Target(0.98, Baseline.PYTORCH)),
        _matmul("matmul-int32", "int32", side // 4, 0, Target(1.0, Baseline.CUPY)),
        _tf32x3("matmul-tf32x3", side // 2, low=-1),
        # Tensor cores truncate as they accumulate, which only terms of one sign expose.
        _tf32x3("matmul-tf32x3-plus", side // 2, low=0),
    ]
    # fmt: on
