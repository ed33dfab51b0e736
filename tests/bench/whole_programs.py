"""Whole programs against JAX's jit and CuPy. Each is written once, as the daemon's steps.

Each has two rows: the job by the daemon's clock, and the same from Python by the caller's.
"""

import importlib
import importlib.util
import os
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from bench import Bench, Row
from from_python import array_library, connect, module
from loopback import Client, Json, wall_ms
from loops import steps_of
from results import Result, expect_within, relative_error

RUNS = 3
PYTHON_RUNS = 7
SNAPSHOT_MS = 100
State = dict[str, Any]


@cache
def _parse(xp: Any, assignment: str) -> tuple[str, Any, Callable[[State], Any]]:
    """The name, the index into it or None, and what computes the value from the names."""
    out, expr = assignment.split(" = ")
    name, _, part = out.partition("[")
    index = eval(f"s_[{part}", {"s_": np.s_}) if part else None
    return name, index, partial(eval, compile(expr, name, "eval"), dict(vars(xp)))


def _apply(xp: Any, assignments: list[str], state: State) -> State:
    """One iteration, in a library that works as NumPy does."""
    names = dict(state)
    for assignment in assignments:
        name, index, compute = _parse(xp, assignment)
        if index is None:
            names[name] = compute(names)
        elif xp.__name__ == "jax.numpy":
            names[name] = names[name].at[index].set(compute(names))
        else:
            names[name][index] = compute(names)
    return {name: value for name, value in names.items() if not name.startswith("_")}


@dataclass
class Program:
    """`starts` gives each array's first value. The last step's array is the answer."""

    name: str
    starts: list[str]
    assignments: list[str]
    iterations: int = 1
    result: Result | None = None
    first_ratio: float | None = None  # Of the first run, for which both sides compile.

    @property
    def steps(self) -> list[Json]:
        return steps_of(*self.assignments)

    @property
    def answer(self) -> str:
        return str(self.steps[-1]["out"].partition("[")[0])

    def prepare(self, client: Client) -> tuple[Json, list[str]]:
        """The job, and the arrays that it starts from. Each run of it starts afresh."""
        names = [start.split(" = ")[0] for start in self.starts]
        client.run({"steps": steps_of(*(f"first_{start}" for start in self.starts))})
        setup = steps_of(*(f"{name} = first_{name}" for name in names))
        return {"setup": setup, "steps": self.steps, "iterations": self.iterations}, names

    def _eagerly(self, xp: Any, start: State) -> Any:
        state = {name: array.copy() for name, array in start.items()}
        for _ in range(self.iterations):
            state = _apply(xp, self.assignments, state)
        float(state[self.answer].ravel()[0])  # This waits for the device.
        return state[self.answer]

    def _jitted(self, start: State) -> Callable[[], object]:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        once = partial(_apply, jax.numpy, self.assignments)
        whole = partial(jax.lax.fori_loop, 0, self.iterations, lambda _, state: once(state))
        compiled, state = jax.jit(whole if self.iterations > 1 else once), jax.device_put(start)
        return lambda: jax.block_until_ready(compiled(state))

    def _first_ms(self, bench: Bench) -> float:
        """On a daemon of its own, since programs may share kernels."""
        with bench.new_daemon() as client:
            return wall_ms(partial(client.run, self.prepare(client)[0]))

    def measure(self, bench: Bench) -> Result:
        job, names = self.prepare(bench.client)
        try:
            return self._compare(bench, job, {n: _fetch(bench, f"first_{n}") for n in names})
        finally:
            _delete(bench, self, names)

    def _compare(self, bench: Bench, job: Json, start: State) -> Result:
        rival, xp = array_library(bench)
        eagerly = partial(self._eagerly, xp, {n: xp.asarray(a) for n, a in start.items()})
        bench.client.run(job)
        ours = xp.asarray(_fetch(bench, self.answer))
        result = Result(self.name, relative_error=_check(ours, eagerly()))
        result.ms = min(bench.client.run(job)["timings"]["total_ms"] for _ in range(RUNS))
        rival_ms = wall_ms(eagerly)
        bench.library.release()
        if bench.backend == "cuda" or importlib.util.find_spec("jax"):
            result.note, jitted = f"{rival} {rival_ms:.3g} ms", self._jitted(start)
            first_ms, times_ms = self._first_ms(bench), [wall_ms(jitted) for _ in range(1 + RUNS)]
            rival, rival_ms, self.first_ratio = "JAX", min(times_ms), times_ms[0] / first_ms
            result.note += f"; first run {first_ms:.0f} ms, JAX's {times_ms[0]:.0f}"
        result.compare_with(rival, rival_ms)
        if bench.ratio_targets:
            result.hold_to(1, rival)
        self.result = result
        return result


@dataclass
class FromPython:
    """The program's own row has checked its job's answer, and timed its rival."""

    program: Program
    result: Result | None = None

    @property
    def name(self) -> str:
        return f"{self.program.name}-python"

    def run(self, gpu: Any, start: State) -> State:
        """Returns when the daemon has computed every array."""
        once = partial(_apply, module("gpujob.numpy"), self.program.assignments)
        if self.program.iterations == 1:
            end = once(start)
            module("gpujob").compute(*end.values())
            return end

        def body(arrays: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(once(dict(zip(start, arrays, strict=True))).values())

        arrays = gpu.loop(body, tuple(start.values()), iterations=self.program.iterations)
        return dict(zip(start, arrays, strict=True))

    def measure(self, bench: Bench) -> Result:
        program = self.program
        job, names = program.prepare(bench.client)
        try:
            bench.client.run(job)
            with connect(bench) as gpu:
                run = partial(self.run, gpu, {n: gpu.arrays[f"first_{n}"] for n in names})
                error = _check(run()[program.answer], gpu.arrays[program.answer])
                ms = min(wall_ms(run) for _ in range(PYTHON_RUNS))
                note = f"daemon {run()[program.answer].timings.total_ms:.3g} ms"
        finally:
            _delete(bench, program, names)
        self.result = result = Result(self.name, ms=ms, relative_error=error, note=note)
        if (own := program.result) and own.reference and own.reference_ms:
            result.compare_with(own.reference, own.reference_ms)
        return result


def _check(values: Any, expected: Any) -> float:
    tolerance = float(np.sqrt(np.finfo(values.dtype).eps))
    return expect_within(relative_error(values, expected), tolerance)


def _fetch(bench: Bench, name: str) -> Any:
    told = bench.client.request("GET", f"/v1/arrays/{name}")
    data = bench.client.download(name, told["bytes"]).copy()
    return data.view(told["dtype"]).reshape(told["shape"])


def _delete(bench: Bench, program: Program, names: list[str]) -> None:
    written = {step["out"].partition("[")[0] for step in program.steps} | set(names)
    for array in bench.client.request("GET", "/v1/arrays")["arrays"]:
        if array["name"].removeprefix("first_") in written:
            bench.client.request("DELETE", f"/v1/arrays/{array['name']}")


def _ratios(programs: Sequence[Program | FromPython]) -> list[float | None]:
    return [row.result.ratio for row in programs if row.result]


@dataclass(frozen=True)
class Mean:
    """Of the programs that have been measured before it."""

    name: str
    ratios: Callable[[], list[float | None]]
    least_ratio: float

    def measure(self, bench: Bench) -> Result:
        ratios = list(filter(None, self.ratios()))
        if not ratios and not bench.ratio_targets:
            return Result(self.name, note="JAX is not installed")
        if not ratios:
            return Result(self.name, "ERROR", problem="it needs the rows program-* that time JAX")
        result = Result(self.name, ratio=statistics.geometric_mean(ratios))
        result.note = f"of {len(ratios)} programs"
        if bench.ratio_targets:
            result.hold_to(self.least_ratio, "JAX")
        return result


@dataclass(frozen=True)
class Snapshots:
    """A run of a second or more that publishes ten times a second, against one that does not."""

    program: Program
    name: str = "program-snapshots"

    def measure(self, bench: Bench) -> Result:
        def total_ms(job: Json) -> float:
            return float(min(bench.client.run(job)["timings"]["total_ms"] for _ in range(2)))

        job, names = self.program.prepare(bench.client)
        every = max(round(SNAPSHOT_MS / total_ms(job) * job["iterations"]), 1)
        job["iterations"] = 10 * every
        result = Result(self.name, ms=total_ms(job | {"publish_every": every}))
        result.compare_with("no snapshots", total_ms(job))
        _delete(bench, self.program, names)
        if bench.ratio_targets:
            result.hold_to(0.95, "no snapshots")
        return result


def _neighbours(name: str, rank: int) -> str:
    def shifted(axis: int, part: str) -> str:
        return ",".join(part if each == axis else "1:-1" for each in range(rank))

    return " + ".join(f"{name}[{shifted(a, p)}]" for a in range(rank) for p in ("2:", ":-2"))


def _laplacian(name: str) -> str:
    rolls = " + ".join(f"roll({name}, {by}, {axis})" for axis in (0, 1) for by in (1, -1))
    return f"({rolls} - 4 * {name})"


def _lattice_boltzmann(noise: Callable[[int], str]) -> tuple[list[str], list[str]]:
    moves = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]
    weights = [4 / 9 / 4 ** (abs(x) + abs(y)) for x, y in moves]
    steps = [f"_g{i} = roll(f{i}, {move}, (0, 1))" for i, move in enumerate(moves)]
    steps.append("_rho = " + " + ".join(f"_g{i}" for i in range(9)))
    for axis, name in enumerate(("_ux", "_uy")):
        terms = " ".join(f"{'-+'[m[axis] > 0]} _g{i}" for i, m in enumerate(moves) if m[axis])
        steps.append(f"{name} = ({terms}) / _rho")
    steps.append("_uu = 1.5 * (_ux * _ux + _uy * _uy)")
    for i, ((x, y), weight) in enumerate(zip(moves, weights, strict=True)):
        steps.append(f"_c = {3 * x} * _ux + {3 * y} * _uy")
        steps.append(
            f"f{i} = _g{i} + 1.2 * ({weight} * _rho * (1 + _c + _c * _c / 2 - _uu) - _g{i})"
        )
    return [f"f{i} = {weight} + {noise(i)} / 100" for i, weight in enumerate(weights)], steps


def rows(backend: str, small: bool) -> list[Row]:
    def noise(seed: int, dtype: str, *shape: int) -> str:
        sides = tuple(max(side >> (12 // len(shape)), 8) if small else side for side in shape)
        return f"random({sides}, seed={seed}, dtype='{dtype}')"

    def squares(names: str, side: int, dtype: str = "float64") -> list[str]:
        return [f"{name} = {noise(ord(name), dtype, side, side)}" for name in names]

    jacobi = [
        f"{b}[1:-1,1:-1] = 0.2 * ({a}[1:-1,1:-1] + {_neighbours(a, 2)})" for a, b in ("ab", "ba")
    ]
    core = "a[1:-1,1:-1,1:-1]"
    u, v = squares("uv", 4096, "float32")
    gray_scott = Program(
        "program-gray-scott",
        [u, f"{v} / 4"],
        [
            "_r = u * v * v",
            f"u = u + 0.16 * {_laplacian('u')} - _r + 0.035 * (1 - u)",
            f"v = v + 0.08 * {_laplacian('v')} + _r - 0.095 * v",
        ],
        200,
    )
    p, q = squares("pq", 2048)
    programs = [
        Program("program-jacobi", squares("ab", 2800), jacobi, 200),
        Program("program-jacobi-small", squares("ab", 350), jacobi, 2000),
        Program(
            "program-heat-3d",
            [f"a = {noise(1, 'float64', 256, 256, 256)}"],
            [f"{core} = {core} + 0.1 * ({_neighbours('a', 3)} - 6 * {core})"],
            200,
        ),
        gray_scott,
        Program(
            "program-mandelbrot",
            [f"{p} * 2 - 1.5", f"{q} * 2 - 1", *(f"{name} = first_p * 0" for name in "xyn")],
            [
                "_is_live = x * x + y * y < 4",
                "_x = where(_is_live, x * x - y * y + p, x)",
                "y = where(_is_live, 2 * x * y + q, y)",
                "x = _x",
                "n = n + _is_live",
            ],
            200,
        ),
        Program(
            "program-lattice-boltzmann",
            *_lattice_boltzmann(lambda seed: noise(seed, "float32", 2048, 2048)),
            100,
        ),
        Program(
            "program-n-body",
            [f"{name} = {noise(ord(name), 'float32', 16384)}" for name in "xyzuvw"],
            [
                *(f"_d{a} = {a}[None] - {a}[:, None]" for a in "xyz"),
                "_r = _dx * _dx + _dy * _dy + _dz * _dz + 0.01",
                "_k = 1e-6 / (_r * sqrt(_r))",
                *(f"{b} = {b} + sum(_d{a} * _k, axis=1)" for a, b in ("xu", "yv", "zw")),
                *(f"{a} = {a} + 0.01 * {b}" for a, b in ("xu", "yv", "zw")),
            ],
            10,
        ),
        Program(
            "program-conjugate-gradient",
            [p, "r = first_p", "x = first_p * 0"],
            [
                f"_q = 0.001 * p - {_laplacian('p')}",
                "_rr = sum(r * r)",
                "_step = _rr / sum(p * _q)",
                "_move = _step * p",
                "r = r - _step * _q",
                "p = r + sum(r * r) / _rr * p",
                "x = x + _move",
            ],
            100,
        ),
        Program(
            "program-softmax",
            [f"x = {noise(1, 'float32', 2**19, 512)}"],
            [
                "_e = exp(x - max(x, axis=-1, keepdims=True))",
                "y = _e / sum(_e, axis=-1, keepdims=True)",
            ],
        ),
        Program(
            "program-moments",
            [f"x = {noise(1, 'float32', 2**28)}"],
            ["least = min(x)", "most = max(x)", "middle = mean(x)", "power = mean(x * x)"],
        ),
    ]
    from_python = [FromPython(program) for program in programs]
    return [
        *programs,
        Mean("program-mean", partial(_ratios, programs), 3),
        Mean("program-mean-first-run", lambda: [p.first_ratio for p in programs], 1),
        *from_python,
        Mean("program-mean-python", partial(_ratios, from_python), 2),
        Snapshots(gray_scott),
    ]
