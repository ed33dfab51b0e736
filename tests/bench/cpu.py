"""The CPU backend against NumPy. Each row has a daemon of its own, whatever the run's backend."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from arrays import Arrays, Input
from bench import Bench, Row
from jobs import POLYNOMIAL
from loopback import Json, running_daemon, wall_ms
from references import HostLibrary
from results import Result, WrongAnswerError, expect_within, relative_error

RUNS = 5
PASSES = 3
SINGLE_OP_RATIO = 1 / 1.5
# After a product, the threads of NumPy's BLAS spin for about this long.
SETTLING_S = 0.1
LENGTH = 2**24
SIDE = 2**12


@dataclass(frozen=True)
class AgainstNumpy:
    """`numpy` takes the inputs, then an array for the result, which it fills where it can.

    On float64 copies it gives the right answer, unless `tolerance` is 0, which asks for the very
    values that it gives as it is timed.
    """

    name: str
    job: Json
    arrays: tuple[Input, ...]
    numpy: Callable[..., Any]
    tolerance: float = 0
    least_ratio: float = SINGLE_OP_RATIO

    def measure(self, bench: Bench) -> Result:
        with running_daemon(bench.binary, "cpu") as client:
            arrays = Arrays(client, HostLibrary())
            inputs = [arrays.values(array) for array in self.arrays]
            job = self.job | {"out": "answer", "repeat": PASSES}
            answer = arrays.fetch(client.run(job | {"repeat": 1})["result"])
            result = Result(self.name, relative_error=self._check(answer, inputs))

            theirs = partial(self.numpy, *inputs, answer)
            ours_ms, theirs_ms = [], []
            for _ in range(RUNS):
                time.sleep(SETTLING_S if self.job["op"] in ("matmul", "dot") else 0)
                ours_ms.append(float(client.run(job)["timings"]["kernel_ms"]))
                theirs_ms.append(float(np.median([wall_ms(theirs) for _ in range(PASSES)])))
        result.ms = min(ours_ms)
        result.compare_with("NumPy", min(theirs_ms))
        result.hold_to(self.least_ratio, "NumPy")
        return result

    def _check(self, answer: Any, inputs: list[Any]) -> float:
        if self.tolerance == 0:
            if not np.array_equal(answer, self.numpy(*inputs, np.empty_like(answer))):
                raise WrongAnswerError("the result is not NumPy's")
            return 0
        wide = [array.astype(np.float64, copy=False) for array in inputs]
        expected = self.numpy(*wide, np.empty(answer.shape))
        if not inputs:  # Two generators agree only in their moments.
            answer, expected = (np.array([x.mean(), x.std()]) for x in (answer, expected))
        return expect_within(relative_error(answer, expected), self.tolerance)


def _copy(values: Any, out: Any) -> Any:
    np.copyto(out, values, "unsafe")
    return out


def _sort(values: Any, out: Any) -> Any:
    _copy(values, out).sort()
    return out


def _horner(x: Any, out: Any) -> Any:
    """NumPy's quickest way to the polynomial: no powers, and no new arrays."""
    np.add(x, 1, out)
    for _ in range(6):
        out *= x
        out += 1
    return np.multiply(out, x, out)


def _eval(expr: str) -> Json:
    return {"op": "eval", "expr": expr}


def _random(dtype: str, **options: object) -> Json:
    return {"op": "random", "shape": [LENGTH], "dtype": dtype, **options}


def _all_rows() -> list[AgainstNumpy]:
    u, v = (Input(name, "float32", (LENGTH,)) for name in "uv")
    x = Input("x", "float64", (LENGTH,), 0, 1)
    i = Input("i", "int32", (LENGTH,), -(2**31), 2**31)
    p, q = (Input(name, "uint8", (4 * LENGTH,), 0, 256) for name in "pq")
    m, r = Input("m", "float32", (SIDE, SIDE)), Input("r", "float32", (SIDE,))
    k = Input("k", "int64", (SIDE,), 0, SIDE)
    s, t = Input("s", "float32", (LENGTH // 4,)), Input("t", "float64", (LENGTH // 4,))
    a, b = (Input(name, "float32", (2048, 2048)) for name in "ab")
    c, d = (Input(name, "float64", (2048, 2048)) for name in "cd")
    e, f = (Input(name, "int32", (384, 384), -1000, 1000) for name in "ef")
    g, h = (Input(name, "float32", (LENGTH // 64, 4, 4)) for name in "gh")
    generator = np.random.default_rng()

    def product(left: Input, right: Input) -> tuple[Json, tuple[Input, ...], Callable[..., Any]]:
        return {"op": "matmul", "a": left.name, "b": right.name}, (left, right), np.matmul

    row = AgainstNumpy
    # fmt: off
    return [
        row("cpu-polynomial", POLYNOMIAL, (x,), _horner, 1e-14, least_ratio=3),
        row("cpu-add", {"op": "add", "a": "u", "b": "v"}, (u, v), np.add),
        row("cpu-add-uint8", {"op": "add", "a": "p", "b": "q"}, (p, q), np.add),
        row("cpu-broadcast", _eval("m + r[:, None]"), (m, r),
            lambda m, r, out: np.add(m, r[:, None], out)),
        row("cpu-less", _eval("u < v"), (u, v), np.less),
        row("cpu-where", _eval("where(u > 0, u, v)"), (u, v),
            lambda u, v, _: np.where(u > 0, u, v)),
        row("cpu-floor-divide", _eval("i // 7"), (i,), lambda i, out: np.floor_divide(i, 7, out)),
        row("cpu-cast", {"op": "cast", "a": "m", "dtype": "int32"},
            (Input("m", "float32", m.shape, -(10**6), 10**6),), _copy),
        row("cpu-exp", _eval("exp(u)"), (u,), np.exp, 1e-6),
        row("cpu-tanh", _eval("tanh(u)"), (u,), np.tanh, 1e-6),
        row("cpu-sin-float64", _eval("sin(t)"), (t,), np.sin, 1e-14),
        row("cpu-random", _random("float32"), (),
            lambda out: generator.random(dtype=out.dtype, out=out), 1e-2),
        row("cpu-random-normal", _random("float64", distribution="normal"), (),
            lambda out: generator.standard_normal(out=out), 1e-2),
        row("cpu-random-integers", _random("int64", distribution="integers", high=100), (),
            lambda _: generator.integers(100, size=LENGTH), 1e-2),
        row("cpu-sum", {"op": "sum", "a": "u"}, (u,), lambda u, _: u.sum(), 1e-6),
        row("cpu-sum-axis-0", {"op": "sum", "a": "m", "axis": 0}, (m,),
            lambda m, out: m.sum(0, out=out), 1e-6),
        row("cpu-sum-axis-1", {"op": "sum", "a": "m", "axis": 1}, (m,),
            lambda m, out: m.sum(1, out=out), 1e-6),
        row("cpu-max", {"op": "max", "a": "u"}, (u,), lambda u, _: u.max()),
        row("cpu-argmax", {"op": "argmax", "a": "u"}, (u,), lambda u, _: u.argmax()),
        row("cpu-std", {"op": "std", "a": "u"}, (u,), lambda u, _: u.std(), 1e-6),
        row("cpu-dot", {"op": "dot", "a": "u", "b": "v"}, (u, v), lambda u, v, _: u @ v, 1e-6),
        row("cpu-cumsum", {"op": "cumsum", "a": "u"}, (u,),
            lambda u, out: u.cumsum(out=out), 1e-6),
        row("cpu-histogram", {"op": "histogram", "a": "u", "bins": 256, "range": [-1, 1]}, (u,),
            lambda u, _: np.histogram(u, 256, (-1, 1))[0]),
        row("cpu-sort", {"op": "sort", "a": "s"}, (s,), _sort),
        row("cpu-sort-float64", {"op": "sort", "a": "t"}, (t,), _sort),
        row("cpu-sort-rows", {"op": "sort", "a": "a"}, (a,), _sort),
        row("cpu-argsort", {"op": "argsort", "a": "t"}, (t,), lambda t, _: t.argsort()),
        row("cpu-transpose", {"op": "transpose", "a": "m"}, (m,), lambda m, out: _copy(m.T, out)),
        row("cpu-slice", {"op": "slice", "a": "u", "slice": "::2"}, (u,),
            lambda u, out: _copy(u[::2], out)),
        row("cpu-roll", _eval("roll(u, 5)"), (u,),
            lambda u, out: np.concatenate([u[-5:], u[:-5]], out=out)),
        row("cpu-take", {"op": "take", "a": "m", "indices": "k", "axis": 0}, (m, k),
            lambda m, k, out: m.take(k, 0, out, "wrap")),
        row("cpu-matmul-float32", *product(a, b), 1e-5),
        row("cpu-matmul-float64", *product(c, d), 1e-13),
        row("cpu-matmul-int32", *product(e, f)),
        row("cpu-matmul-vector", *product(m, r), 1e-5),
        row("cpu-matmul-batch", *product(g, h), 1e-5),
    ]
    # fmt: on


# Enough to show a slip in each kind of task, in a run that is about the GPU.
SHORT_SET = {
    "cpu-polynomial",
    "cpu-add",
    "cpu-exp",
    "cpu-sum",
    "cpu-cumsum",
    "cpu-sort",
    "cpu-matmul-float32",
}


def rows(backend: str, small: bool) -> list[Row]:
    return [row for row in _all_rows() if backend == "cpu" or row.name in SHORT_SET]
