"""Single jobs, timed on the device against the copy ceiling and the libraries."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import textbook
from arrays import Input
from bench import Bench, Row
from jobs import PI, POLYNOMIAL
from loopback import Json
from references import Formula, Launch, passes_for
from results import Baseline, Result, Target, describe

RUNS = 2
LONG_PASS_MS = 100  # One run of these is steady enough.
# The host launches a brief kernel more slowly than the device runs it. So its passes queue up
# behind some milliseconds of other work, as the rivals' always do.
BRIEF_PASSES = 15  # The worker queues no more behind a long slice.
HOLD = PI | {"n": 5 * 10**9}
# A rival may accumulate in the result's own dtype. TF32, wrong by about 3e-4, is still refused.
RIVAL_TOLERANCES = {"float64": 1e-12, "float32": 1e-4, "float16": 1e-2, "bfloat16": 5e-2}
CUPY = (Baseline.CUPY,)
FUSERS = (Baseline.CUPY, Baseline.COMPILED)


@dataclass(frozen=True)
class Kernel:
    """A job that is timed by its `kernel_ms`.

    `formula` takes the module (numpy, torch or cupy) and then the inputs. On float64 copies it
    gives the right answer, and on the inputs as they are it is the reference that is timed.
    `tolerance` bounds the largest error over the largest magnitude; 0 asks for equality.
    `error_ratio` bounds it again, as a multiple of the reference's own error.

    The reference is the target's baseline, or else PyTorch. `rivals` are timed besides, and so is
    `textbook`, a formula for CuPy. `rival_tolerance` replaces the bound on all their errors.
    """

    name: str
    job: Json
    inputs: tuple[Input, ...]
    formula: Formula
    result_dtype: str
    tolerance: float
    target: Target | None
    error_ratio: float | None = None
    rivals: tuple[Baseline, ...] = ()
    textbook: Formula | None = None
    rival_tolerance: float | None = None
    family: str | None = None
    is_brief: bool = False

    @property
    def baseline(self) -> Baseline:
        return self.target.baseline if self.target else Baseline.PYTORCH

    def measure(self, bench: Bench) -> Result:
        library = bench.library
        inputs = [bench.arrays.values(array) for array in self.inputs]
        job = self.job | {"out": "answer", "repeat": 2}
        first = bench.client.run(job)
        answer, pass_ms = first["result"], min(first["timings"]["passes_ms"])
        expected = self._expected(bench, inputs)
        error = bench.arrays.check(answer, expected, self.result_dtype, self.tolerance)
        result = Result(self.name, relative_error=error, family=self.family)
        result.reference = library.rival_name(self._reference)
        launches = self._checked_rivals(bench, inputs, expected, result)

        # The sides take turns, because under a power limit the clocks drift as the card heats.
        ours_ms = []
        job["repeat"] = BRIEF_PASSES if self.is_brief else passes_for(pass_ms, library.passes)
        for _ in range(RUNS if pass_ms < LONG_PASS_MS else 1):
            if self.is_brief:
                bench.client.submit(HOLD, wait_s=0)
            ours_ms.append(float(bench.client.run(job)["timings"]["kernel_ms"]))
            for name, launch in list(launches.items()):
                try:
                    ms = library.median_ms(launch)
                    result.rivals_ms[name] = min(ms, result.rivals_ms.get(name, ms))
                except Exception as failure:
                    result.fail("ERROR", f"{name}: {describe(failure)}")
                    del launches[name]
        result.ms = min(ours_ms)
        if result.reference in result.rivals_ms:
            result.compare_with(result.reference, result.rivals_ms[result.reference])

        if self.error_ratio and bench.ratio_targets and result.reference_error is not None:
            limit = self.error_ratio * result.reference_error
            if not error <= limit:
                result.fail("MISS", f"error {error:.3g}, over {self.error_ratio:g} x theirs")
        moved_bytes = sum(array.nbytes for array in inputs) + answer["bytes"]
        streams = self.baseline is Baseline.CEILING
        return bench.judge(result, self.target, moved_bytes if streams else None)

    @property
    def _reference(self) -> Baseline:
        return Baseline.PYTORCH if self.baseline is Baseline.CEILING else self.baseline

    def _expected(self, bench: Bench, inputs: list[Any]) -> Any:
        library = bench.library
        widen = partial(library.cast, dtype="float64")
        expected = widen(self.formula(library.module, *map(widen, inputs)))
        return library.cast(expected, self.result_dtype) if self.tolerance == 0 else expected

    def _checked_rivals(
        self, bench: Bench, inputs: list[Any], expected: Any, result: Result
    ) -> dict[str, Launch]:
        """A rival that is broken or wrong fails the row, which keeps every figure that it can."""
        formulas = dict.fromkeys((self._reference, *self.rivals), self.formula)
        if self.textbook:
            formulas[Baseline.TEXTBOOK] = self.textbook
        usual = self.tolerance and max(self.tolerance, RIVAL_TOLERANCES.get(self.result_dtype, 0))
        tolerance = usual if self.rival_tolerance is None else self.rival_tolerance

        launches = {}
        for rival, formula in formulas.items():
            name = bench.library.rival_name(rival)
            if name == result.reference and rival is not self._reference:
                continue  # On the host, NumPy stands for them all.
            try:
                launch = bench.library.rival(rival, formula, inputs)
                error = bench.arrays.rival_error(launch(), expected)
            except Exception as failure:
                result.fail("ERROR", f"{name}: {describe(failure)}")
                continue
            launches[name] = launch
            if rival is self._reference:
                result.reference_error = error
            if not error <= tolerance:
                result.fail("ERROR", f"{name}'s relative error is {error:.3g}")
        return launches


def polynomial(_: Any, x: Any) -> Any:
    return x + x**2 + x**3 + x**4 + x**5 + x**6 + x**7 + x**8


def _std(module: Any, x: Any) -> Any:
    if module.__name__ == "cupy":  # Its own std is sixty times slower than these two passes.
        return module.sqrt(((x - x.mean()) ** 2).mean())
    return x.std(correction=0) if module.__name__ == "torch" else x.std()


def _histogram(module: Any, x: Any, bins: int = 256) -> Any:
    if module.__name__ == "torch":
        return module.histc(x, bins, 0, 1)
    return module.histogram(x, bins, (0, 1))[0]


def _sort(module: Any, x: Any) -> Any:
    return module.sort(x).values if module.__name__ == "torch" else module.sort(x)


def _matmul(
    name: str, dtype: str, side: int, tolerance: float, target: Target, **more: Any
) -> Kernel:
    bound = 100 if dtype == "int32" else 1
    a, b = (
        Input(f"{letter}_{dtype}_{side}", dtype, (side, side), -bound, bound) for letter in "ab"
    )
    job = {"op": "matmul", "a": a.name, "b": b.name}
    return Kernel(name, job, (a, b), lambda _, a, b: a @ b, dtype, tolerance, target, **more)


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
    few, picks = Input("few", "float32", (1000,)), Input("picks", "int64", (side**2 // 4,), 0, 1000)
    level = Target(0.9, Baseline.PYTORCH)
    steps = 10**7 if small else 10**10
    pi = PI | {"n": steps}
    textbook_add = partial(textbook.elementwise, "add")
    textbook_polynomial = partial(textbook.elementwise, "polynomial")
    textbook_pi = partial(textbook.pi, steps)

    # fmt: off
    return [
        Kernel("add", {"op": "add", "a": "u", "b": "v"},
               (u, v), lambda _, u, v: u + v, "float32", 0,
               Target(0.97), rivals=CUPY, textbook=textbook_add),
        Kernel("hadamard", {"op": "hadamard", "a": "i", "b": "j"},
               (i, j), lambda _, i, j: i * j, "int32", 0, Target(0.97), rivals=CUPY),
        Kernel("scale", {"op": "scale", "a": "i", "k": 3},
               (i,), lambda _, i: i * 3, "int32", 0, Target(0.97), rivals=CUPY),
        Kernel("polyval", {"op": "polyval", "a": "y", "coefficients": [0] + [1] * 8},
               (y,), polynomial, "float64", 1e-14,
               Target(0.97), rivals=FUSERS, textbook=textbook_polynomial),
        Kernel("polynomial-eval", POLYNOMIAL,
               (x,), polynomial, "float64", 1e-14,
               Target(0.97), rivals=FUSERS, textbook=textbook_polynomial),
        Kernel("sum-float32", {"op": "sum", "a": "u"},
               (u,), lambda _, u: u.sum(), "float32", 1e-6, Target(0.95), rivals=CUPY),
        Kernel("sum-int32", {"op": "sum", "a": "i"},
               (i,), lambda _, i: i.sum(), "int64", 0, Target(0.95), rivals=CUPY),
        Kernel("dot", {"op": "dot", "a": "u", "b": "v"},
               (u, v), lambda _, u, v: u @ v, "float32", 1e-5, Target(0.95), rivals=CUPY),
        Kernel("sum-axis-0", {"op": "sum", "a": "m", "axis": 0},
               (m,), lambda _, m: m.sum(0), "float32", 1e-6, Target(0.90), rivals=CUPY),
        Kernel("sum-axis-1", {"op": "sum", "a": "m", "axis": 1},
               (m,), lambda _, m: m.sum(1), "float32", 1e-6, Target(0.90), rivals=CUPY),
        Kernel("squared-distance", {"op": "eval", "expr": "sum((u-v)**2)"},
               (u, v), lambda _, u, v: ((u - v) ** 2).sum(), "float32", 1e-6,
               Target(0.95), rivals=FUSERS),
        Kernel("std", {"op": "std", "a": "m"},
               (m,), _std, "float32", 1e-6, Target(0.90), rivals=CUPY),
        # Flattening forces the copy that .T alone puts off.
        Kernel("transpose", {"op": "transpose", "a": "m"},
               (m,), lambda _, m: m.T.flatten().reshape(m.T.shape), "float32", 0,
               Target(0.85), rivals=CUPY),
        Kernel("cumsum", {"op": "cumsum", "a": "u"},
               (u,), lambda _, u: u.cumsum(0), "float32", 1e-6,
               Target(1.1, Baseline.PYTORCH), rivals=CUPY),
        Kernel("cumsum-axis-0", {"op": "cumsum", "a": "m", "axis": 0},
               (m,), lambda _, m: m.cumsum(0), "float32", 1e-6, None),
        Kernel("cumsum-axis-1", {"op": "cumsum", "a": "m", "axis": 1},
               (m,), lambda _, m: m.cumsum(1), "float32", 1e-6, None),
        Kernel("histogram", {"op": "histogram", "a": "m", "bins": 256, "range": [0, 1]},
               (m,), _histogram, "int64", 0, Target(2.0, Baseline.PYTORCH), rivals=CUPY),
        Kernel("histogram-65536", {"op": "histogram", "a": "m", "bins": 65536, "range": [0, 1]},
               (m,), partial(_histogram, bins=65536), "int64", 0, level),
        Kernel("take", {"op": "take", "a": "few", "indices": "picks"},
               (few, picks), lambda module, a, i: a[module.asarray(i, dtype=module.int64)],
               "float32", 0, level),
        Kernel("arctan-float64", {"op": "arctan", "a": "x"},
               (x,), lambda module, x: module.arctan(x), "float64", 1e-15, level),
        Kernel("sort", {"op": "sort", "a": "u"},
               (u,), _sort, "float32", 0, Target(1.0, Baseline.CUPY), rivals=(Baseline.PYTORCH,)),
        Kernel("argsort", {"op": "argsort", "a": "u"},
               (u,), lambda module, u: module.argsort(u, stable=True), "int64", 0, None),
        Kernel("pi", pi,
               (), lambda _: math.pi, "float64", 1e-14 / math.pi,
               Target(1.2, Baseline.TEXTBOOK), textbook=textbook_pi),
        Kernel("pi-fast-math", pi | {"fast_math": True},
               (), lambda _: math.pi, "float64", 1e-13,
               Target(2.2, Baseline.TEXTBOOK), textbook=textbook_pi),
        # TF32 would be wrong by about 3e-4, which the float32 tolerance refuses.
        _matmul("matmul-small", "float32", 1024 // shrink, 3e-5, Target(0.95, Baseline.PYTORCH),
                rivals=CUPY, textbook=textbook.matmul),
        _matmul("matmul-float32", "float32", side // 2, 3e-5, Target(0.98, Baseline.PYTORCH),
                rivals=CUPY),
        _matmul("matmul-float64", "float64", side // 2, 1e-13, Target(0.98, Baseline.PYTORCH)),
        _matmul("matmul-bfloat16", "bfloat16", side // 2, 1e-2, Target(0.98, Baseline.PYTORCH)),
        _matmul("matmul-int32", "int32", side // 4, 0, Target(1.0, Baseline.CUPY)),
        _tf32x3("matmul-tf32x3", side // 2, low=-1),
        # Tensor cores truncate as they accumulate, which only terms of one sign expose.
        _tf32x3("matmul-tf32x3-plus", side // 2, low=0),
    ]
    # fmt: on
