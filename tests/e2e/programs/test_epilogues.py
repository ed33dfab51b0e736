"""In a loop, a GPU computes single numbers at the end of the reduction before them."""

import random

import pytest
from harness.oracle import whole
from harness.programs import check, program

ARRAYS = {"x": whole("float64", (300, 257), 1, 9), "y": whole("int32", 70001, 0, 9)}
START = ["a = 1.0", "b = 2.0", "n = 0"]


def epilogues(client, job):
    told = client.post(job, "?explain=1").ok()["kernels"]
    return [kernel["steps"] for kernel in told if kernel.get("is_epilogue")]


@pytest.mark.parametrize(
    ("steps", "options", "expected"),
    [
        (["s = sum(x)", "a = s / b", "x = x + a % 2"], {}, [["steps[1]"]]),
        (["s = max(x)", "x = x[::-1] + s % 3", "a = a + s"], {}, [["steps[2]"]]),
        (["s = max(x)", "x = x + s % 3 + 1"], {"until": "s > 40"}, [["until"]]),
        (["s = max(x)", "x = x + s % 3 + 1"], {"until": "s > 40", "check_every": 2}, []),
        (["s = max(x)", "x = x + s % 3", "a = x[1, 2] + s"], {}, []),
        (["s = sum(x, 0)", "a = a + 1"], {}, []),
    ],
    ids=str,
)
def test_which_numbers_need_no_kernel(client, steps, options, expected):
    job = program(*steps, setup=START, iterations=30, **options)
    check(client, job, **ARRAYS)
    assert epilogues(client, job) == expected


@pytest.mark.parametrize("case", range(12))
def test_random_loops_of_numbers(client, case):
    choices = random.Random(case)
    steps = [
        *("a = sum(x) % 7", "b = max(x + a)", "n = argmax(y == n % 9) + 1"),
        *("a = (a + b) % 11", "b = a - n", "n = (n + 1) % 5", "c = a + 1j * b"),
        *("x = (x + a) % 9", "y = int32(y[::-1] + n) % 9"),
    ]
    until = choices.choice([{}, {"until": "a + b == n"}, {"until": "max(x) + a == 17"}])
    job = program(*choices.sample(steps, 7), setup=START, iterations=40, **until)
    check(client, job, **ARRAYS)
