"""What the passes save, and that they change no result."""

import math
import random

import numpy as np
import pytest
from harness.oracle import evaluate, sample
from harness.programs import check, program, run, upload

N = 10_000
X = np.arange(N, dtype="float32") % 7


def explain(client, job):
    return client.post(job, "?explain=1").ok()


def kinds(client, job):
    return [kernel["kind"] for kernel in explain(client, job)["kernels"]]


def timings(reply, key):
    return [step["timings"].get(key) for step in reply["steps"]]


def test_steps_fuse_and_share_their_kernels_time(client):
    job = program("_a = x + 1", "_b = _a * 2", "sum(_b)")
    reply = check(client, job, x=X)
    assert reply["perf"]["bytes"] == X.nbytes + 4
    assert timings(reply, "fused") == [True] * 3 and timings(reply, "runs") == [1] * 3
    assert len(set(timings(reply, "kernel_ms"))) == 1
    total = reply["timings"]["kernel_ms"]
    assert sum(timings(reply, "kernel_ms")) == pytest.approx(total, abs=1e-5)

    apart = run(client, job | {"optimize": False})
    assert apart["perf"]["bytes"] == 5 * X.nbytes + 4
    assert timings(apart, "fused") == [None] * 3


def test_an_explanation_names_what_is_read_and_runs_nothing(client):
    upload(client, {"x": X})
    told = explain(client, program("_a = x + 1", "y = max(_a)", iterations=3))
    (kernel,) = told["kernels"]
    assert kernel == {
        "kind": "reduce",
        "steps": ["steps[0]", "steps[1]"],
        "max_runs": 3,
        "reads": [{"name": "x", "bytes": X.nbytes}],
        "writes": [{"name": "y", "bytes": 4, "buffer": 0}],
        "bytes_moved": X.nbytes + 4,
        "formula": "t0 = reads[0]; t1 = float32(1); t2 = add(t0, t1); t3 = max(t2)",
    }
    assert told["peak_bytes"] >= 4
    assert client.names() == ["x"] and client.jobs("succeeded") == []


def test_an_explanation_has_the_results_dtype_and_shape(client):
    told = explain(client, {"op": "eval", "expr": "sum(full((2, 3), True), axis=0)"})
    assert told["result"] == {"dtype": "int64", "shape": [3]}


def test_a_job_too_large_to_run_is_still_explained(client):
    job = {"op": "fill", "shape": [2**44], "value": 1.0, "out": "huge"}
    assert explain(client, job)["peak_bytes"] >= 2**47
    client.post(job).error("out_of_memory")
    client.post({"op": "sum", "a": "absent"}, "?explain=1").error("not_found")
    assert client.post(job, "?explain=maybe").error("invalid_request")["field"] == "explain"


@pytest.mark.parametrize(
    "steps",
    [
        ["_a = sqrt(x)", "y = _a[1:] + _a[:-1]"],  # it would be computed twice
        ["_a = x + 1", "y = sum(_a[:-1])", "z = max(_a[2:])"],
        ["a = x + 1", "y = cumsum(a)"],
        [{"op": "eval", "expr": "x * x", "fast_math": True, "out": "_a"}, "y = _a + 1"],
    ],
)
def test_what_is_not_fused(client, steps):
    upload(client, {"x": X})
    assert len(kinds(client, program(*steps))) == len(steps)


def test_a_step_that_nobody_reads_does_not_run(client):
    job = program("_a = sort(x)", "_b = _a + _b", "y = x + 1", setup=["_b = x"], iterations=5)
    assert timings(check(client, job, x=X), "runs")[1:] == [0, 0, 5]
    assert kinds(client, job) == ["map"]
    assert timings(run(client, job | {"optimize": False}), "runs")[1:] == [5, 5, 5]


def test_a_step_that_nobody_reads_can_still_fail_the_job(client):
    upload(client, {"x": X, "i": np.array([N])})
    error = client.post(program("_a = take(x, i)", "1")).error("shape_mismatch")
    assert error["message"].startswith("steps[0]")


def test_a_repeated_reduction_runs_once(client):
    upload(client, {"x": X})
    twice = {"op": "eval", "expr": "(x - mean(x)) * mean(x)", "out": "y"}
    assert kinds(client, twice) == ["reduce", "map"]
    assert kinds(client, twice | {"optimize": False}) == ["reduce", "reduce", "map"]


def test_so_it_does_before_an_update_in_place(client):
    job = program("y = x + 1", "y[:] = (y - max(y)) * max(y)")
    check(client, job, x=X)
    assert kinds(client, job) == ["map", "reduce", "map"]


@pytest.mark.parametrize(
    "steps",
    [
        ["_t = roll(_t, 1) + roll(_t, -1)", "_s = _s + _t"] * 20,
        [step for k in range(20) for step in (f"_a = cumsum(_t + {k})", "_b = _a[-10:] + _b")],
        [
            step
            for k in [*range(40)] * 2
            for step in (f"_a = sort(_t + {k})", "_s = _s[::-1] + _a + _s")
        ],
    ],
)
def test_passes_keep_few_more_values_alive(client, steps):
    upload(client, {"x": np.ones(2**17)})
    job = program("_t = x", "_s = x", "_b = x[:10]", *steps, "sum(_s) + sum(_b)")
    peaks = [explain(client, job | {"optimize": on})["peak_bytes"] for on in (True, False)]
    assert peaks[0] <= peaks[1] + 5 * 2**20


def test_a_long_chain_is_not_repeated_for_a_broadcast(client):
    upload(client, {"x": X})
    job = program("_a = x", *["_a = _a * 0.5 + 1"] * 20, "sum(_a[:, None] * x)")
    assert explain(client, job)["kernels"][-1]["formula"].count("add(") <= 2


def test_equal_steps_around_a_write_stay_apart(client):
    check(client, program("_a = x + 1", "s = sum(_a)", "_a[:5] = 9", "t = sum(_a)"), x=X)


def buffers_needed(client, job):
    """In values of the size of x. A backend's scratch is the same for all of these."""
    kernels = explain(client, job)["kernels"]
    return len({write["buffer"] for k in kernels for write in k["writes"] if write["bytes"] > N})


@pytest.mark.parametrize("shape", [(N,), (100, N // 100)])
def test_values_of_nearly_one_size_share_buffers(client, shape):
    job = program("_a = x[1:] - x[:-1]", *["_a = _a[1:] - _a[:-1]"] * 5, "y = _a")
    check(client, job, x=X.reshape(shape))
    assert buffers_needed(client, job) == 2
    alone = explain(client, program("y = x[1:] - x[:-1]"))["peak_bytes"]
    assert explain(client, job)["peak_bytes"] <= alone + X.nbytes


@pytest.mark.parametrize(
    "job",
    [
        program("_a = x + 1", "s = sum(_a)", "_a = _a * s", "t = max(_a)", "y = _a - t"),
        program("y = y * 2 - 1", setup=["y = x + 1"], iterations=9),
        program("_t = y * 2", "s = max(_t)", "y = _t - s", setup=["y = x + 1"], iterations=4),
        program("y[1:] = y[1:] * 2", setup=["y = x + 1"], iterations=9),
        program("y = x + 1", "s = sum(y)", "y[10:] = y[10:] + s"),
        program("y = x + 1", f"y[:{N // 2}] = y[{N // 2}:] * 3"),
    ],
)
def test_private_values_change_in_place(client, job):
    check(client, job, x=X)
    assert buffers_needed(client, job) == 1


def test_a_result_does_not_keep_a_much_larger_buffer(connect):
    client = connect()
    upload(client, {"x": np.ones(2**20)})
    before = client.used_bytes()
    run(client, program("_a = cumsum(x)", "s = sum(_a)", "y = x[::2] * s"))
    assert client.used_bytes() - before < 5 * 2**20


def test_the_longest_program(client):
    steps = [f"_v{i + 1} = _v{i} + {i % 3}" for i in range(9_998)]
    job = program("_v0 = x", *steps, "y = _v9998")
    check(client, job, x=np.arange(5))
    assert len(kinds(client, job)) < 200


class RandomProgram:
    """Private values of many shapes, read through views, and two that a loop can carry."""

    SHAPE = (4, 6, 10)

    def __init__(self, seed, is_exact):
        self.random = random.Random(seed)
        self.is_exact = is_exact
        dtypes = ["int64", "int32"] if is_exact else ["float32", "float16", "float64"]
        self.arrays = {
            name: sample(self.random.choice(dtypes), self.SHAPE, ord(name)) for name in "ab"
        }
        self.values = dict(self.arrays)

    def shape_of(self, text):
        return evaluate(text, **self.values).shape

    def name(self):
        names = list(self.values)
        return self.random.choice([*names, *names[-1:] * len(names)])

    def view(self):
        text = self.name()
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            parts = [":", ":", "1:", ":-1", "::2", "::-1", "1::3", "0", "-1"]
            subscript = [self.random.choice(parts) if n > 2 else ":" for n in self.shape_of(text)]
            forms = [f"{text}.T", f"{text}[{','.join(subscript)}]", f"roll({text}, 3)"]
            text = self.random.choices(forms, [3, 6, 1])[0] if subscript else text
        return text

    def expression(self):
        a = self.view()
        rank = len(self.shape_of(a))
        forms = [f"{a} * 3", f"{a} - 1", f"{a} * {a}", f"where({a} > 1, {a}, 2)", f"{a} + {a}"]
        for other in (self.view() for _ in range(6)):
            try:
                np.broadcast_shapes(self.shape_of(a), self.shape_of(other))
                forms += [f"{a} + {other}", f"maximum({a}, {other})"]
            except ValueError:
                pass
        if rank:
            axis = self.random.randrange(rank)
            forms += [f"{a} - max({a}, axis={axis}, keepdims=True)", f"{a} + {a}[::-1]"]
            forms += [f"argmax({a}, axis={axis})", f"take({a}, -int64(abs({a}) > 1))"]
            if self.is_exact:
                forms += [f"sum({a}, axis={axis})", f"cumsum({a}, axis={axis})"]
        if not self.is_exact:
            forms += [f"sqrt(abs({a})) / 3", f"float16({a} / 7)", f"float32({a}) * 0.1"]
        return self.random.choice(forms)

    def reshape(self, out):
        name = self.name()
        size = self.values[name].size
        first = self.random.choice([n for n in range(1, size + 1) if size % n == 0])
        self.values[out] = self.values[name].reshape(first, -1)
        return {"op": "reshape", "a": name, "shape": [first, size // first], "out": out}

    def update(self):
        """Keeps the name's shape and dtype, so that it can be carried."""
        name, other = self.name(), self.name()
        old = self.values[name]
        if old.ndim == 0 or min(old.shape) < 2:
            return f"{name} = {name}"
        mixed = f"{old.dtype.name}(max({other}) > 0)"
        part, source = self.random.choice(
            [("1:", "1:"), ("1:", ":-1"), ("0", "-1"), ("...", "::-1")]
        )
        return self.random.choice(
            [f"{name}[{part}] = {name}[{source}] + {mixed}", f"{name} = {name} + {mixed}"]
        )

    def step(self):
        out = f"{self.random.choice('_____v')}t{len(self.values)}"
        choice = self.random.random()
        if choice < 0.12:
            return self.reshape(out)
        if choice < 0.3:
            return self.update()
        text = self.expression()
        self.values[out] = evaluate(text, **self.values)
        assert math.prod(self.values[out].shape) > 0
        return f"{out} = {text}"

    def job(self):
        setup, steps, last = (
            [self.step() for _ in range(self.random.randint(1, n))] for n in (4, 9, 3)
        )
        last += [f"r{n} = {self.view()}" for n in range(2)]
        return program(
            *steps, setup=setup, last=last, iterations=self.random.choice([1, 1, 2, 3, 6])
        )


@pytest.mark.parametrize("seed", range(6))
def test_random_programs_match_numpy_with_passes_and_without(client, cases, seed):
    for case in range(cases):
        made = RandomProgram(f"{seed} {case}", is_exact=True)
        job = made.job()
        print(job)
        for optimize in (True, False):
            check(client, job | {"optimize": optimize}, **made.arrays)
            client.clear_workspace()


@pytest.mark.parametrize("seed", range(3))
def test_passes_leave_the_bits_of_floats(client, cases, seed):
    for case in range(cases):
        made = RandomProgram(f"{seed} {case}", is_exact=False)
        job = made.job()
        print(job)
        results = []
        for optimize in (True, False):
            upload(client, made.arrays)
            run(client, job | {"optimize": optimize})
            results.append({name: client.download(name).tobytes() for name in client.names()})
            client.clear_workspace()
        assert results[0] == results[1]
