"""Loops over near neighbours are found, and a GPU runs several of their iterations a pass."""

import os
import random

import pytest
from harness.programs import loop, program, run

SEED = int(os.environ.get("GPUJOBD_TEST_SEED", "1"))
CASES = int(os.environ.get("GPUJOBD_TEST_CASES", "20"))
MEAN = "(X[2:,1:-1] + X[:-2,1:-1] + X[1:-1,2:] + X[1:-1,:-2]) * 0.25"
RING = "(roll(X,1,0) + roll(X,-1,0) + roll(X,1,1) + roll(X,-1,1)) * 0.25"
U, V, U_RING, V_RING = (form.replace("X", name) for form in (MEAN, RING) for name in "uv")
CORE = "s[1:-1,1:-1,1:-1]"
STAR = "(s[2:,1:-1,1:-1] + s[:-2,1:-1,1:-1] + s[1:-1,2:,1:-1] + s[1:-1,:-2,1:-1] + s[1:-1,1:-1,2:])"
STENCILS = {
    "heat": [f"u[1:-1,1:-1] = {U}"],
    "two halves": [f"v[1:-1,1:-1] = {U}", f"u[1:-1,1:-1] = {V}"],
    "a source": [f"u[1:-1,1:-1] = {U} + v[1:-1,1:-1] * v[0,3] + v[5,1:-1] - v[2:,:1]"],
    "insulated edges": [f"u[1:-1,1:-1] = {U}", "u[0] = u[1]", "u[:,-1] = u[:,-2]"],
    "two species": ["_r = u * v * 0.1", f"u = {U_RING} - _r", f"v = {V_RING} + _r"],
    "a wave": [f"_next = {U_RING} + u - v", "v = u", "u = _next"],
    "diagonals": ["u = (roll(u, (1, -2), (0, 1)) + roll(u, (-2, 1), (0, 1))) * 0.5"],
    "along rows": ["u[:,1:-1] = (u[:,2:] + u[:,:-2]) * 0.5 + arange(u.shape[1] - 2) % 3"],
    "down columns": ["u[1:-1] = (u[2:] + u[:-2]) * 0.5"],
    "a line": ["w[2:-1] = (w[:-3] + w[3:]) * 0.5"],
    "a ring": ["w = (w + roll(w, 1)) * 0.5"],
}
SOLIDS = {
    "a block": [f"{CORE} = {STAR} * 0.2"],
    "a source": [f"{CORE} = {STAR} * 0.1 + t[1:-1,:1,2:] - t[0,2:,:1] * t[1:-1,1:-1,1:-1]"],
    "insulated faces": [f"{CORE} = {STAR} * 0.2", "s[:,:,0] = s[:,:,1]"],
    "a torus": ["s = (roll(s, (1, -1, 2), (0, 1, 2)) + roll(s, -1, 0) + roll(s, 1, 1)) * 0.33"],
    "whole rows": ["s[1:-1,1:-1] = (s[2:,1:-1] + s[1:-1,:-2] + s[:-2,2:]) * 0.33"],
    "within planes": ["s[:,1:,1:] = (s[:,:-1,1:] + s[:,1:,:-1]) * 0.5"],
    "across planes": ["s[2:,:,1:] = (s[:-2,:,1:] + s[2:,:,:-1]) * 0.5"],
}
OTHERS = [
    ["s = roll(s, 3, 0) + roll(s, 1, 1)"],
    [f"{CORE} = {STAR}", "s[:,0] = s[:,-2]"],
    ["u = roll(u, 3, 0)"],
    ["u = roll(u, 1) + roll(u, 1, 0)"],
    ["u = u[::-1] + u"],
    ["u = u + roll(roll(u, 1, 0)[::-1], 1, 0)"],
    [f"u[1:-1,1:-1] = {U}", "u[0] = u[-2]"],
    [f"u[1:-1,1:-1] = {U} - u[0,0]"],
    [f"u[1:-1,1:-1] = {U} - mean(u)"],
    [f"u[1:-1,1:-1] = {U} + iteration"],
    ["u[1:-1:2,1:-1] = u[:-2:2,1:-1] + u[2::2,1:-1]", "v = u + v"],
]


def starts(shape, dtype="float32"):
    height, width = shape
    sizes = {"u": shape, "v": shape, "w": height * width}
    return [f"{n} = random({size}, dtype='{dtype}', seed={ord(n)})" for n, size in sizes.items()]


def solid_starts(shape, dtype="float32"):
    return [f"{name} = random({shape}, dtype='{dtype}', seed={ord(name)})" for name in "st"]


def is_found(client, steps):
    job = program(*steps, setup=starts((40, 50)) + solid_starts((9, 10, 11)), iterations=100)
    return any("stencil_kernels" in told for told in client.post(job, "?explain=1").ok()["kernels"])


@pytest.mark.parametrize("steps", [*STENCILS.values(), *SOLIDS.values()], ids="; ".join)
def test_a_stencil_is_found(client, steps):
    assert is_found(client, steps)


@pytest.mark.parametrize("steps", OTHERS, ids="; ".join)
def test_a_loop_that_reaches_far_is_no_stencil(client, steps):
    assert not is_found(client, steps)


def assert_same_without_passes(client, job):
    run(client, job | {"optimize": False})
    names = client.names()
    run(client, program(*(f"plain_{name} = {name}" for name in names)))
    for _ in range(2):  # A short loop leaps only from its second job on.
        run(client, job)
        for name in names:
            assert client.evaluate(f"sum({name} != plain_{name})") == 0, (name, job)
    client.clear_workspace()


def beyond_the_cache(client, spare_columns):
    """A shape that is large enough to be cut into strips."""
    elements = client.get("/v1/device")["l2_bytes"] // 6
    width = max(int(elements**0.5) // 4 * 4, 256) + spare_columns
    return max(elements // width, 35) + 1, width


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "spare_columns"), [("float32", 0), ("float64", 3)])
@pytest.mark.parametrize("name", STENCILS)
def test_strips_give_the_same_bits(client, name, dtype, spare_columns):
    setup = starts(beyond_the_cache(client, spare_columns), dtype)
    assert_same_without_passes(client, program(*STENCILS[name], setup=setup, iterations=67))


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "shape"), [("float32", (32, 128)), ("float64", (101, 203))])
@pytest.mark.parametrize("name", STENCILS)
def test_tiles_give_the_same_bits(client, name, dtype, shape):
    job = program(*STENCILS[name], setup=starts(shape, dtype), iterations=67)
    assert_same_without_passes(client, job)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("dtype", "shape"), [("float32", (201, 250, 240)), ("float64", (190, 221, 235))]
)
@pytest.mark.parametrize("name", SOLIDS)
def test_solid_grids_give_the_same_bits(client, name, dtype, shape):
    job = program(*SOLIDS[name], setup=solid_starts(shape, dtype), iterations=67)
    assert_same_without_passes(client, job)


@pytest.mark.gpu
@pytest.mark.parametrize("is_small", [False, True])
def test_strips_and_tiles_leave_what_others_read(client, is_small):
    setup = starts((70, 129) if is_small else beyond_the_cache(client, 1))
    body = ["old = u", f"u[1:-1,1:-1] = {U}"]
    for job in [
        program(*body, until="max(abs(u - old)) < 0.1", check_every=20, iterations=200),
        program(loop(body[1], iterations=33), "u = u * v + 1", iterations=3),
        program(body[1], publish_every=30, iterations=100),
    ]:
        assert_same_without_passes(client, job | program(setup=setup))


@pytest.mark.gpu
@pytest.mark.parametrize("iterations", range(36, 40))
def test_strips_leave_a_name_that_is_one_iteration_behind(client, iterations):
    inner = loop("_old = v", "v = u * 2", f"u = {U_RING}", iterations=iterations)
    setup = starts(beyond_the_cache(client, 0))
    assert_same_without_passes(client, program(inner, "u = u + _old", setup=setup, iterations=3))


@pytest.mark.gpu
def test_a_stencil_runs_without_the_memory_for_strips(client, launcher):
    """It works in place, so strips would need two more arrays."""
    side = max(beyond_the_cache(client, 0)[1], 1024)
    tight = launcher.connect(launcher.start(workspace_quota=f"{3 * 4 * side**2 >> 20}M"))
    setup = [f"u = full(({side}, {side}), 1, dtype='float32')", "v = u * 0"]
    steps = ["u = u + roll(v, 1, 0)", "v = v + minimum(roll(u, 1, 0), 0) + 1"]
    job = program(*steps, setup=setup, last=["u[-1, 0]"], iterations=64)
    for _ in range(2):
        assert run(tight, job)["result"]["data"] == 1 + sum(range(64))
        tight.clear_workspace()


def random_step(choices, names="uuv", rank=2):
    sides = [0, 0, 1, 2] if rank == 2 else [0, 1, 1]
    margins = [choices.choices(sides, k=2) for _ in range(rank)] if choices.random() < 0.7 else []

    def part(name, moves):
        if not margins:
            return f"roll({name}, {tuple(moves)}, {tuple(range(rank))})"
        slices = []
        for move, (before, after) in zip(moves, margins, strict=True):
            within = max(-before, min(move, after))
            slices.append(f"{before + within}:{within - after or ''}")
        return f"{name}[{','.join(slices)}]"

    reach = max(sides)
    terms = [
        part(choices.choice(names), [choices.randint(-reach, reach) for _ in range(rank)])
        for _ in range(choices.randint(1, 3) + 2 * (rank - 2))
    ]
    name = choices.choice(names)
    out = part(name, [0] * rank) if margins else name
    return f"{out} = ({' + '.join(terms)}) * {1 / len(terms)} + 0.01"


@pytest.mark.gpu
@pytest.mark.parametrize("case", range(CASES))
def test_random_stencils(client, case):
    choices = random.Random(f"{SEED} {case}")
    steps = [random_step(choices) for _ in range(choices.randint(1, 3))]
    dtype = choices.choice(["float16", "float32", "float32", "float64"])
    small = choices.randint(32, 300), choices.randint(128, 300)
    setup = starts(small if case % 2 else beyond_the_cache(client, choices.randrange(8)), dtype)
    job = program(*steps, setup=setup, iterations=choices.randint(64, 90))
    assert_same_without_passes(client, job)


@pytest.mark.gpu
@pytest.mark.parametrize("case", range(CASES // 2))
def test_random_solid_stencils(client, case):
    choices = random.Random(f"{SEED} {case}")
    step = random_step(choices, "sst", 3)
    shape = tuple(choices.randint(190, 260) for _ in range(3))
    setup = solid_starts(shape, choices.choice(["float32", "float64"]))
    assert_same_without_passes(
        client, program(step, setup=setup, iterations=choices.randint(64, 90))
    )
