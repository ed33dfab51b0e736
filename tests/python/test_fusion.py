"""How expressions become jobs."""

import functools
import operator
import random

import numpy as np
import pytest
from support import assert_same

VALUES = np.linspace(-1, 1, 1000)


def test_an_expression_is_one_job_and_one_pass(gpu, jobs):
    x, y = gpu.put(VALUES), gpu.put(VALUES[::-1])
    difference = x - y
    total = (difference * difference).sum()
    assert jobs() == []
    assert total.item() == pytest.approx((4 * VALUES**2).sum())
    assert total.item() == float(total)
    (job,) = jobs()
    assert job["op"] == "eval"
    assert job["perf"]["bytes"] < 2.1 * VALUES.nbytes
    assert total.report["id"] == job["id"]
    assert 0 <= total.timings.kernel_ms <= total.timings.total_ms


def test_a_shared_product_is_computed_once(gpu, jobs):
    def square(matrix):
        shifted = matrix @ matrix + 1
        return shifted * shifted

    m = gpu.put(np.eye(50))
    assert_same(square(m), square(np.eye(50)))
    (job,) = jobs()
    assert 2 * 50**3 <= job["perf"]["flops"] < 3 * 50**3

    product = m @ m
    assert (product.sum().item(), product.max().item()) == (50, 1)
    assert jobs()[0]["perf"]["flops"] < 50**3


CHAINS = {
    "numbers": (800, lambda x, i: x * 0.999 + i),
    "doubling": (150, lambda x, i: 0.5 * x - 0.25 * x * np.sign(x) + 0.1),
    "powers": (100, lambda x, i: np.clip(x**15, 0.99, 1)),
    "reductions": (100, lambda x, i: x / (1 + x.std()) - x.mean() / 2 + 1),
    "rolls": (60, lambda x, i: (np.roll(x, 1) + np.roll(x, -1)) / 2),
    "shifts": (12, lambda x, i: np.roll(x, i + 1, 0) + 1),
    "slices": (100, lambda x, i: (x[1:] + x[:-1]) / 2),
    "reshapes": (150, lambda x, i: x.reshape(10, 100).T.reshape(-1)),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_long_chain_survives_the_limits(gpu, jobs, name):
    length, step = CHAINS[name]
    result = functools.reduce(step, range(length), gpu.put(VALUES))
    assert_same(result, functools.reduce(step, range(length), VALUES), 1e-9)
    assert len(jobs()) <= length / 10


def test_wide_expressions_survive_the_limits(gpu, client):
    x = gpu.put(VALUES)
    assert_same(sum(x[i : i + 9] for i in range(99)), sum(VALUES[i : i + 9] for i in range(99)))
    assert_same(sum(np.roll(x, i) for i in range(50)), sum(np.roll(VALUES, i) for i in range(50)))
    updated = functools.reduce(lambda x, i: x.at[i].set(i), range(300), x)
    assert_same(updated[:300], np.arange(300.0))

    total = sum(gpu.put([i]) for i in range(200))
    assert len(client.temporaries()) < 100
    assert total.item() == 19900


def test_watching_an_iteration_does_not_repeat_its_history(gpu, jobs):
    x = gpu.put(VALUES)
    for _ in range(20):
        x = x * 0.5 + 1
        x.sum().item()
    assert max(job["perf"]["flops"] for job in jobs()) <= 6 * VALUES.size


@pytest.mark.parametrize("seed", range(4))
def test_a_random_graph_matches_numpy(gpu, seed):
    moves = [
        *(operator.add, operator.sub, operator.mul, operator.xor, operator.matmul, np.maximum),
        lambda a, b: a.T + 3,
        lambda a, b: np.roll(a, 1, 0) - b[::-1],
        lambda a, b: a - b.sum(0),
        lambda a, b: np.where(a > b, np.sort(a), b.cumsum(1)),
    ]
    chooser = random.Random(seed)
    start = np.random.default_rng(seed).integers(-9, 9, (6, 3, 3))
    pool = [(gpu.put(values), values) for values in start]
    for _ in range(200):
        move, pairs = chooser.choice(moves), chooser.choices(pool, k=2)
        pool[chooser.randrange(6)] = tuple(map(move, *pairs))
        if chooser.random() < 0.02:
            assert_same(*chooser.choice(pool))
    for pair in pool:
        assert_same(*pair)


def test_an_operator_tells_equal_numbers_apart(gpu):
    numbers = [0.0, -0.0, 0, np.float32(-0.0), np.float32(0), 2, 2.0, np.int64(2), np.float64(2)]
    for values in np.array([1, -3], "int8"), np.array([1, -3], "float32"):
        x = gpu.put(values)
        for number in numbers * 2:
            for result, expected in (x * number, values * number), (number - x, number - values):
                assert result.dtype == expected.dtype and result.tobytes() == expected.tobytes()
