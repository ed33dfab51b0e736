"""A kept program gives for other numbers just what the same steps give when they are sent whole."""

import json
import math
import random

import numpy as np
import pytest
from harness.functions import publish, try_call, until_reused

REALS = [0, -0.0, 1, 2, 2.5, 3, -1, 0.5, 0.31, 0.32, -7.25, 17, 300, 1e39, math.nan, math.inf]
INTEGERS = [0, 1, 2, 3, 4, -1, -2, 17, 127, 128, 255, 256, -129, 2**31, 2**62, 2**63 - 1, -(2**63)]
ARRAYS = {
    "f": np.array([0.5, -2, 3, 0], "float32"),
    "h": np.array([0.5, -2, 3, 0], "float16"),
    "i": np.array([5, -2, 3, 0], "int8"),
    "u": np.array([5, 200, 3, 0], "uint8"),
    "z": np.array([1j, 2 - 1j], "complex64"),
}
# r and s are numbers, k and m are integers, and b is a boolean.
PARAMETERS = {name: {"type": "number"} for name in "rs"}
PARAMETERS |= {name: {"type": "integer"} for name in "km"} | {"b": {"type": "boolean"}}

# One program serves all their everyday numbers.
VALUES = [
    "r * f + s",
    "h * r - k",
    "i + k",
    "u * (m - k)",
    "f / (2 * r**2 + s) + k // m + k % m",
    "f * k**m",
    "f ** (r + 0.25) + i ** (k + 20)",
    "(u < k) | (i == m) | (u > k * m * m)",
    "clip(u, k, m) + clip(f, r, s)",
    "where(b, f, r) + (~b) + (k < r)",
    "int8(r) + bool(s) + float16(k)",
    "z * r + exp(1j * s) / (k + 2j)",
    "sum(f * r) + sum(f * s) + sum(f * 2.0) + sum(f * r)",
    "(k << 2) + (m >> k) + i",
    "full(3, r) + fill(3, k, int8)",
    "random(4, seed=k)",
    "k",
]
FORMS = [
    "f**r + i**k",
    "f[k] + sum(f[m:])",
    "roll(f, k) * r",
    "pad(f, k % 3)",
    "histogram(f, k % 5)[0]",
    "tensordot(f, f, k)",
    "polyval([r, s], f)",
    "linspace(r, s, 3)",
]


def answer(reply):
    """JSON text tells -0.0 from 0.0, and takes a NaN for itself."""
    body = json.loads(reply.body)
    if reply.status != 200:
        return body["error"]["code"]
    result = body["results"][-1] if "results" in body else body["result"]
    return json.dumps([result["dtype"], result["shape"], result["data"]])


def compare(client, expr, numbers):
    whole = {**numbers, "r": float(numbers["r"]), "s": float(numbers["s"])}
    job = json.dumps({"op": "eval", "expr": expr, "vars": whole}).encode()
    expected = answer(client.request("POST", "/v1/jobs", job))
    assert answer(try_call(client, "g", **numbers)) == expected, numbers


@pytest.mark.parametrize("expr", VALUES + FORMS)
def test_a_call_agrees_with_the_job_sent_whole(client, expr):
    for name, array in ARRAYS.items():
        client.upload(name, array)
    steps = [{"op": "eval", "expr": expr, "out": "y"}]
    definition = {"parameters": PARAMETERS, "uses": list(ARRAYS), "steps": steps, "returns": "y"}
    publish(client, "g", definition)

    def everyday(n):
        n *= expr in VALUES
        return {"r": 2 + n / 128, "s": 2, "k": 1 + n % 7, "m": 8 + n, "b": n % 2 == 0}

    until_reused(client, lambda n: compare(client, expr, everyday(n)))
    chance = random.Random(expr)
    choices = {"r": REALS, "s": REALS, "k": INTEGERS, "m": INTEGERS, "b": [True, False]}
    for _ in range(40):
        names = chance.sample(list(choices), 3)
        compare(client, expr, everyday(0) | {name: chance.choice(choices[name]) for name in names})


def test_a_number_for_an_array_keeps_its_own_dtype(client):
    steps = [{"op": "eval", "expr": "a + a", "out": "y"}]
    publish(client, "g", {"parameters": {"a": {}}, "steps": steps, "returns": "y"})
    until_reused(client, lambda n: try_call(client, "g", a=n).ok())
    for a in [1, 2.5, True, 2**63, 3, False, -0.0, 2**63 + 1] * 2:
        result = try_call(client, "g", a=a).ok()["result"]
        expected = np.array([a]) + np.array([a])
        assert (result["dtype"], result["data"]) == (expected.dtype.name, expected[0])


def test_loops_and_branches_get_each_calls_numbers(client):
    steps = [
        {"op": "eval", "expr": "r + s * iteration", "out": "r"},
        {"if": "b", "then": [{"op": "eval", "expr": "r + m", "out": "r"}]},
    ]
    definition = {"parameters": PARAMETERS, "steps": steps, "iterations": "k", "returns": "r"}
    publish(client, "g", definition)

    def attempt(n, k=3):
        result = try_call(client, "g", r=n, s=n / 2, k=k, m=10 * n, b=n % 2 == 1).ok()["result"]
        assert result["data"] == n + n / 2 * sum(range(k)) + n % 2 * k * 10 * n

    until_reused(client, attempt)
    for n in range(12):
        attempt(n, 2 + n % 3)
