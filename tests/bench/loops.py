"""Programs that iterate in the daemon, against the same loops in process."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from arrays import Input
from bench import Bench, Row
from loopback import Json, wall_ms
from results import Result, Target, WrongAnswerError

RUNS = 3


@dataclass(frozen=True)
class Loop:
    """A program that leaves `answer`, timed by its `total_ms`.

    `formula` takes the module (numpy or cupy) and the input, runs the same loop in process, and
    gives the answer and the number of iterations. `tolerance` is as for a Kernel.
    """

    name: str
    job: Json
    start: Input
    formula: Callable[[Any, Any], tuple[Any, int]]
    tolerance: float
    target: Target | None
    limit_ms: float | None = None

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (self.start,)

    def measure(self, bench: Bench) -> Result:
        start = bench.arrays.values(self.start)
        reference, run_theirs = bench.library.in_process(self.formula, start)
        expected, their_count = run_theirs()
        our_count = bench.client.run(self.job)["iterations_run"]
        # Sums in another order can move the iteration at which a solver converges.
        if abs(our_count - their_count) > (2 if "until" in self.job else 0):
            raise WrongAnswerError(f"it ran {our_count} iterations, not {their_count}")
        answer = bench.client.request("GET", "/v1/arrays/answer")
        error = bench.arrays.check(answer, expected, self.start.dtype, self.tolerance)

        ms = min(bench.client.run(self.job)["timings"]["total_ms"] for _ in range(RUNS)) / our_count
        result = Result(self.name, ms=ms)
        if self.limit_ms:
            result = bench.limited(self.name, ms, self.limit_ms)
        result.relative_error = error
        result.compare_with(reference, wall_ms(run_theirs) / their_count)
        result.note = f"{ms * 1e3:.3g} µs for each of {our_count} iterations"
        return bench.judge(result, self.target, None if self.limit_ms else 2 * start.nbytes)


def _fixed_stencil(_: Any, start: Any, iterations: int) -> tuple[Any, int]:
    u = start.copy()
    for _ in range(iterations):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u, iterations


def _neighbours(module: Any, u: Any) -> Any:
    roll = module.roll
    return roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1)


def _periodic_stencil(module: Any, u: Any, iterations: int) -> tuple[Any, int]:
    for _ in range(iterations):
        u = 0.25 * _neighbours(module, u)
    return u, iterations


def _conjugate_gradient(module: Any, b: Any) -> tuple[Any, int]:
    x, r, p, rr, iterations = b * 0, b, b, (b * b).sum(), 0
    while rr >= 1e-18:
        q = 4.01 * p - _neighbours(module, p)
        alpha = rr / (p * q).sum()
        x, r = x + alpha * p, r - alpha * q
        rr, old_rr = (r * r).sum(), rr
        p = r + rr / old_rr * p
        iterations += 1
    return x, iterations


def steps_of(*assignments: str) -> list[Json]:
    pairs = (assignment.split(" = ") for assignment in assignments)
    return [{"op": "eval", "expr": expr, "out": out} for out, expr in pairs]


def rows(backend: str, small: bool) -> list[Row]:
    fixed = "_u[1:-1,1:-1] = 0.25*(_u[:-2,1:-1] + _u[2:,1:-1] + _u[1:-1,:-2] + _u[1:-1,2:])"
    neighbours = "(roll({0},1,0) + roll({0},-1,0) + roll({0},1,1) + roll({0},-1,1))".format
    periodic = f"_u = 0.25*{neighbours('_u')}"
    formulas = {fixed: _fixed_stencil, periodic: _periodic_stencil}

    def stencil(name: str, step: str, start: Input, count: int, target: Target | None) -> Loop:
        job = {
            "setup": steps_of(f"_u = {start.name}"),
            "steps": steps_of(step),
            "iterations": count,
            "finally": steps_of("answer = _u"),
        }
        return Loop(name, job, start, partial(formulas[step], iterations=count), 0, target)

    side, count = (1024, 20) if small else (8192, 400)
    tile = Input("tile", "float32", (256, 256), 0, 1)
    plate32, plate64 = (Input(f"plate{n}", f"float{n}", (side, side), 0, 1) for n in (32, 64))
    load = Input("load", "float64", (256, 256))
    solver = {
        "setup": steps_of("answer = load*0", "_r = load", "_p = load", "_rr = sum(load*load)"),
        "steps": steps_of(
            f"_q = 4.01*_p - {neighbours('_p')}",
            "_alpha = _rr / sum(_p*_q)",
            "answer = answer + _alpha*_p",
            "_r = _r - _alpha*_q",
            "_old_rr = _rr",
            "_rr = sum(_r*_r)",
            "_p = _r + _rr/_old_rr*_p",
        ),
        "until": "_rr < 1e-18",
        "iterations": 10_000,
    }
    return [
        # On an H200, that is 1.2 times a plain graph's time.
        replace(stencil("stencil-small", fixed, tile, 1000, None), limit_ms=0.00138),
        stencil("stencil-float32", fixed, plate32, count, Target(2.0)),
        stencil("stencil-float64", fixed, plate64, count, Target(2.0)),
        stencil("stencil-roll", periodic, plate32, count, None),
        Loop("conjugate-gradient", solver, load, _conjugate_gradient, 1e-8, None, 0.0192),
    ]
