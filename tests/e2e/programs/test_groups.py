"""Tasks that go over the same elements become one, and an elementwise loop needs few passes."""

import random

import numpy as np
import pytest
from harness.oracle import assert_near, sample, whole
from harness.programs import check, program, run, upload

X = whole("float32", (300, 257), 0, 9)
MANDELBROT = [
    "_is_live = x*x + y*y < 4",
    "_x = where(_is_live, x*x - y*y + p, x)",
    "y = where(_is_live, 2*x*y + q, y)",
    "x = _x",
    "n = n + _is_live",
]


def kernels(client, job):
    """The kind of each that a loop would repeat, and how many results it stores."""
    told = client.post(job | {"iterations": 2}, "?explain=1").ok()["kernels"]
    return [(kernel["kind"], len(kernel["writes"])) for kernel in told if kernel["max_runs"] > 1]


def results(client, job, arrays):
    upload(client, arrays)
    run(client, job)
    found = {name: client.download(name) for name in client.names()}
    client.clear_workspace()
    return found


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["a = x + 1", "b = x > 2", "c = float64(x) * a"], [("map", 3)]),
        (["_r = x * x", "a = roll(x, 1, 0) + _r", "b = roll(x, 1, 1) - _r"], [("map", 2)]),
        (["_a = roll(x, 1, 0)", "_b = roll(y, 2, 1)", "a = _a + _b", "b = _a * _b"], [("map", 2)]),
        (["a = min(x)", "b = argmax(x)", "c = sum(x * x)", "d = any(x > 7)"], [("reduce", 4)]),
        (["_k = x * y", "a = sum(_k + x, 0)", "b = max(_k - y, axis=0)"], [("reduce", 2)]),
        (["a = x + 1", "b = sum(a * y)"], [("reduce", 2)]),
        (["m = max(x)", "a = x > y", "b = roll(x, 1, 1) - y"], [("reduce", 3)]),
        (["_z = x * y", "a = _z + 1", "b = any(_z > 0)", "c = argmax(a)"], [("reduce", 3)]),
        (["a = x + 1", "b = sum(a[1:])"], [("map", 1), ("reduce", 1)]),
        (["a = x + 1", "b = sum(a, 0)"], [("map", 1), ("reduce", 1)]),
        (["m = max(x)", "a = x - m"], [("reduce", 1), ("map", 1)]),
        (["a = x + 1", "b = a[::-1] * 2"], [("map", 1)] * 2),
        (["a = x + 1", "b = roll(a, 1, 1) * 2"], [("map", 1)] * 2),
        (["a = x + 1", "b = y + 1"], [("map", 1)] * 2),
        (["a = x.T + 1", "b = x.T * 2"], [("map", 1)] * 2),
        (["a = sum(x, 0)", "b = sum(x, 1)"], [("reduce", 1)] * 2),
        (["a = sum(x)", "b = sum(x > a)"], [("reduce", 1)] * 2),
        (["a = x - max(x, axis=1, keepdims=True)"], [("map", 1)]),
        (["_z = x * y", "_s = sum(_z, 1)", "_t = _s + 1", "a = _z / _t[:, None]"], [("map", 1)]),
        (["a = x - min(x, axis=1)[:, None]", "b = a / max(a, axis=1)[:, None]"], [("map", 2)]),
        (["s = sum(x, 1)", "a = x - s[:, None]"], [("reduce", 1), ("map", 1)]),
        (["a = x - max(x, axis=0)"], [("reduce", 1), ("map", 1)]),
        (["a = x - max(x, axis=1)[::-1, None]"], [("reduce", 1), ("map", 1)]),
        (["a = x[:257] - max(x[:257], axis=1)"], [("reduce", 1), ("map", 1)]),
        (["a = x.reshape(-1, 2) * x[0, :2]", "b = x * x[:, :1]"], [("map", 1)] * 2),
        (
            ["a = sum(x, 1)[:, None] + " + " + ".join(f"x[{row}]" for row in range(16))],
            [("reduce", 1), ("map", 1)],
        ),
    ],
)
def test_what_is_grouped(client, steps, expected):
    check(client, program(*steps), x=X, y=X[::-1].copy())
    assert kernels(client, program(*steps)) == expected


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(2,), (70, 3), (3, 5, 32), (9, 100), (5, 1021), (3, 4096)])
def test_softmax_and_a_normalisation_read_each_row_once(client, dtype, shape):
    arrays = {"x": sample(dtype, shape), "gain": sample(dtype, shape[-1])}
    along = "axis=-1, keepdims=True"
    for job in [
        program(f"_e = exp(x - max(x, {along}))", f"y = _e / sum(_e, {along})"),
        program(f"y = (x - mean(x, {along})) / sqrt(var(x, {along}) + 1e-3) * gain"),
        program(f"y = x / norm(x, {along}) + any(x > 3, {along})"),
    ]:
        ours, apart = (results(client, job | {"optimize": on}, arrays) for on in (True, False))
        assert_near(ours["y"], apart["y"], 8)
        upload(client, arrays)
        assert kernels(client, job) == [("map", 1)]


@pytest.mark.parametrize("length", [2, 11, 12, 31, 32, 700])
def test_what_a_row_shares_reaches_all_of_it(client, length):
    job = program(
        "_least = min(x, axis=1, keepdims=True) * w + k",
        "_s = sum(x * _least, axis=1, keepdims=True) ^ _least",
        "a = where(any(x > 100, axis=1, keepdims=True), _s, x)",
        "b = zeros_like(x) + int8(_s)",
    )
    x, w = sample("int8", (1500, length)), sample("int32", (1500, 1))
    check(client, job, x=x, w=w, k=np.array(3))
    assert kernels(client, job) == [("map", 2)]


@pytest.mark.parametrize(
    ("shape", "axis"), [((3, 5), 1), ((700, 600), 0), ((700, 600), 1), ((2000, 2500), None)]
)
def test_each_reduction_of_a_group_keeps_its_own_states(client, shape, axis):
    folds = {"a": "max({})", "b": "sum({})", "c": "any({})", "d": "argmin({})", "e": "min({})"}
    steps = [f"{out} = {fold.format(f'x * x, axis={axis}')}" for out, fold in folds.items()]
    check(client, program(*steps), x=sample("int8", shape))
    assert kernels(client, program(*steps)) == [("reduce", 5)]


def test_a_group_with_a_roll_still_works_in_place(client):
    job = program("a = a * 3 + b", "b = a + roll(x, 1, 0)", iterations=50)
    x = sample("int32", (300, 257))
    check(client, job, x=x, a=x + 1, b=x[::-1].copy())
    assert kernels(client, job) == [("map", 2)]
    assert client.post(job, "?explain=1").ok()["peak_bytes"] < 2.9 * x.nbytes


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
@pytest.mark.parametrize("length", [2, 33, 1_000_003])
def test_a_map_with_its_reduction_still_works_in_place(client, dtype, length):
    job = program("before = max(a)", "a = a * 3 + b", "total = sum(a)", iterations=5)
    a = sample(dtype, length)
    check(client, job, a=a, b=a[::-1].copy())
    assert kernels(client, job) == [("reduce", 3)]
    assert client.post(job, "?explain=1").ok()["peak_bytes"] < 1.1 * a.nbytes + 2**21


def test_fused_steps_have_equal_shares_of_time(client):
    client.upload("x", X)
    job = program("_a = x * x", "b = (_a - mean(_a, 1)[:, None]) / std(_a, 1)[:, None]")
    first, second = (step["timings"] for step in run(client, job)["steps"])
    assert first == second and first["fused"]


def test_forces_between_all_pairs_store_no_pair(client):
    points = {name: sample("float64", 400, ord(name)) for name in "xy"}
    job = program(
        *(f"_d{a} = {a}[None] - {a}[:, None]" for a in "xy"),
        "_k = 1 / (_dx*_dx + _dy*_dy + 1)",
        *(f"f{a} = {a} + sum(_d{a} * _k, axis=1)" for a in "xy"),
    )
    ours, apart = (results(client, job | {"optimize": on}, points) for on in (True, False))
    assert_near(ours["fy"], apart["fy"])
    upload(client, points)
    assert kernels(client, job) == [("reduce", 2), ("map", 2)]


@pytest.mark.parametrize("shape", [(1,), (7,), (67, 129)])
@pytest.mark.parametrize("options", [{}, {"until": "sum(n) >= 20", "check_every": 7}])
def test_an_elementwise_loop_keeps_its_bits_and_its_count(client, shape, options):
    arrays = {name: sample("float64", shape, ord(name)) / 8 for name in "pq"}
    setup = ["x = p * 0", "y = p * 0", "n = int16(p * 0)"]
    job = program(*MANDELBROT, setup=setup, iterations=301, **options)
    check(client, job, **arrays)
    assert kernels(client, job | {"check_every": 2} if options else job) == [("map", 3)]


@pytest.mark.parametrize(
    "step",
    [
        "y = y * 3 + y[0] + x",  # y has one row, so that is two reads of each element
        "y = y * 3 + x[0, 0]",
        "y[:, :99] = y[:, :99] * 3 + y[0, 200]",
        "y = y[:, ::-1] * 3 + x",
        "y = y * 3 + y[0, 0]",
    ],
)
def test_each_iteration_sees_the_last(client, step):
    x = sample("int64", (1, 257))
    check(client, program(step, setup=["y = x + 1"], iterations=200), x=x)


def test_an_endless_elementwise_loop_can_be_cancelled(client):
    client.upload("x", X)
    job = client.post_unawaited(program("x = sin(x) + 1", iterations=10**9))
    while client.get(f"/v1/jobs/{job}?wait=0.05")["progress"] < 1e-8:
        pass
    assert client.cancel(job)["status"] == "cancelled"
    assert np.array_equal(client.download("x"), X)


def random_loop(seed):
    """Fields of one shape and several widths, in integers so that every order of a sum is right."""
    draw = random.Random(seed)
    shape = draw.choice([(1, 1), (3, 5), (6, 64), (5, 259)])
    dtypes = {name: draw.choice(["int8", "int32", "int64", "int64"]) for name in "abcd"}
    is_local = draw.random() < 0.4
    names = list(dtypes)

    def operand():
        name = draw.choice(names + names[-2:] * 2)
        axis = draw.randrange(2)
        far = [f"roll({name}, 1, {axis})", f"{name}[::-1]", f"{name}[:1]", f"argmin({name})"]
        far += [f"{op}({name}, axis={axis}, keepdims=True)" for op in ("sum", "max", "min")] * 2
        return name if is_local or draw.random() < 0.6 else draw.choice(far)

    steps = []
    for number in range(draw.randint(1, 9)):
        expr = f"{draw.choice(names)} * 3 {draw.choice('+-*&|')} {operand()} - {operand()}"
        out = draw.choice([*dtypes, f"_t{number}", f"_t{number}", f"v{number}"])
        steps.append(f"{out} = {dtypes[out]}({expr})" if out in dtypes else f"{out} = {expr}")
        names += [] if out in dtypes else [out]
    arrays = {name: sample(dtype, shape, ord(name)) for name, dtype in dtypes.items()}
    return program(*steps, iterations=draw.choice([1, 2, 9, 40])), arrays


@pytest.mark.parametrize("seed", range(4))
def test_random_loops_match_numpy(client, cases, seed):
    for case in range(cases):
        job, arrays = random_loop(f"{seed} {case}")
        print(job)
        check(client, job, **arrays)
        client.clear_workspace()
