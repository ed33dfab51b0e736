"""Well-known questions that simple implementations get wrong, each exactly as it is asked."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from harness.client import pi_integral
from harness.daemon import eventually
from harness.oracle import assert_close, assert_same, sample

MIB = 2**20


@pytest.mark.large
def test_pi_from_ten_billion_steps(client):
    first, second = (client.inline(**pi_integral(1e10)) for _ in range(2))
    assert abs(first - math.pi) <= 1e-14
    assert first == second


def test_polynomial_of_two(client):
    result = client.run("polyval", a=2.0, coefficients=[0, 1, 1, 1, 1, 1, 1, 1, 1])["result"]
    assert (result["dtype"], result["shape"], result["data"]) == ("float64", [], 510)


def test_hadamard_and_scale_of_a_small_matrix(client):
    a = np.arange(108, dtype="int32").reshape(9, 12)
    b = 1000 - 17 * a
    assert_same(client.compute("hadamard", a=a, b=b), a * b)
    assert_same(client.compute("scale", a=a, k=3), a * 3)


@pytest.mark.parametrize("launch", [{"block": 256}, {"grid": 1, "block": 1}], ids=str)
def test_add_of_a_hundred_thousand_elements(client, launch):
    a, b = sample("float32", 100_000, 1), sample("float32", 100_000, 2)
    assert_same(client.compute("add", a=a, b=b, **launch), a + b)


@pytest.mark.large
def test_last_of_more_than_two_billion_elements(sole_client):
    size = 2**31 + 5
    pieces = [bytes(MIB)] * 2048 + [bytes([0, 0, 0, 0, 1])]
    path = f"/v1/arrays/a?format=raw&dtype=uint8&shape={size}"
    sole_client.request("PUT", path, pieces, {"Content-Length": str(size)}).ok(201)
    assert sole_client.inline("argmax", a="a") == 2147483652
    assert sole_client.inline("sum", a="a") == 1


def test_float32_sum_goes_past_two_to_the_24(client):
    client.run("fill", shape=[20_000_000, 2], value=1, dtype="float32", out="ones")
    assert_same(client.compute("sum", a="ones", axis=0), np.float32([20_000_000, 20_000_000]))


def test_variance_of_close_large_values(client):
    assert client.inline("var", a=[1000000001.0, 1000000002.0, 1000000003.0], ddof=1) == 1


def test_max_with_nan_and_argmax_with_ties(client):
    assert client.inline("max", a=["NaN", 1]) == "NaN"
    assert client.inline("max", a=[1, "NaN"]) == "NaN"
    assert client.inline("argmax", a=[2, 3, 0, 3, 3]) == 1


def test_integer_sum_beyond_two_to_the_53(client):
    assert client.inline("sum", a=[9007199254740993, 2]) == 9007199254740995


def test_logarithm_outside_its_domain(client):
    assert client.inline("eval", expr="log(a)", vars={"a": [-1, 0, 1]}) == ["NaN", "-Infinity", 0]


@pytest.mark.parametrize("expr", ["a // 0", "a % 0", "a // b", "a % b"])
def test_integer_division_by_zero(client, expr):
    assert client.inline("eval", expr=expr, vars={"a": [7, -7, 0], "b": [0, 0, 0]}) == [0, 0, 0]
    assert client.inline("add", a=1, b=2) == 3


def test_float32_product_keeps_every_bit(client):
    a = np.full((256, 256), 1024.5, "float32")
    assert_same(client.compute("matmul", a=a, b=np.eye(256, dtype="float32")), a)


def test_product_that_overwrites_its_operands(client):
    old = np.arange(200.0 * 200).reshape(200, 200) % 11
    client.upload("A", old)
    client.run("matmul", a="A", b="A", out="A")
    assert_same(client.download("A"), old @ old)


@pytest.mark.parametrize(
    ("job", "code", "cause"),
    [
        ({"op": "fill", "shape": [-1], "value": 0}, "invalid_request", "negative"),
        ({"op": "fill", "shape": [2**32, 2**32], "value": 0}, "invalid_request", "too large"),
        ({"op": "sum", "a": {"shape": [2, 2], "data": [1, 2, 3]}}, "invalid_data", r"\b3\b"),
        ({"op": "fill", "shape": [2**37], "value": 0.0}, "out_of_memory", "memory|bytes|[GT]iB"),
    ],
    ids=["negative", "overflowing", "three values", "1 TiB"],
)
def test_impossible_shape(client, job, code, cause):
    assert re.search(cause, client.post({**job, "out": "x"}).error(code)["message"])
    assert client.names() == []
    assert client.inline("add", a=[1, 2, 3], b=[4, 5, 6]) == [5, 7, 9]


@pytest.mark.large
def test_memory_returns_after_two_hundred_rounds(launcher):
    daemon = launcher.start()
    client = launcher.connect(daemon)

    def resident_bytes():
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+) kB", status)[1]) * 1024

    client.run("fill", shape=[1], value=0.0)
    memory, resident = client.get("/status")["memory"], resident_bytes()
    for _ in range(200):
        client.run("fill", shape=[256 * MIB // 8], value=1.0, out="x")
        client.run("fill", shape=[256 * MIB // 8], value=2.0, out="x")
        client.delete("x")

    def returned():
        now = client.get("/status")["memory"]
        return now["used_bytes"] <= memory["used_bytes"] and now["cached_bytes"] == 0

    eventually(returned, "the allocator to give everything back")
    eventually(lambda: resident_bytes() < resident + 128 * MIB, "the process to shrink")


@pytest.mark.parametrize("size", [2, 1009, 70_001])
def test_norm_neither_overflows_nor_underflows(client, size):
    scales = 2.0 ** np.array([-1060, -700, -510, -481, -450, 0, 450, 479, 510, 700, 1000])
    units = np.random.default_rng(size).integers(1, 9, (len(scales), size)).astype(float)
    a, expected = units * scales[:, None], np.linalg.norm(units, axis=1) * scales
    assert_close(client.evaluate("norm(a, axis=1)", a=a), expected)
    assert_close(client.evaluate("norm(a, axis=0)", a=a.T.copy()), expected)
    assert_close(client.evaluate("norm(a)", a=a), expected[-1])


def test_norm_of_special_values(client):
    rows = "[[3e200, 4e200], [3e-200, 4e-200], [0, 0], [inf, 1e-300], [inf, nan], [1e-300, nan]]"
    expected = [5e200, 5e-200, 0, np.inf, np.nan, np.nan]
    assert_close(client.evaluate(f"norm({rows}, axis=1)"), expected, ulps=1)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_function_of_an_element_does_not_depend_on_its_place(client, dtype):
    client.upload("x", np.linspace(0.1, 9, 160, dtype=dtype).reshape(-1, 1) + np.zeros(47, dtype))
    for name in ["exp", "log", "sin", "cos", "sinh", "tanh"]:
        values = client.evaluate(f"{name}(x[:, 2:])")
        assert (values == values[:, :1]).all(), name
