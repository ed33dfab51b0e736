"""matmul: the library's products of floats and our own of integers."""

import numpy as np
import pytest
from harness.oracle import DTYPES, FLOATS, assert_close, assert_same, promote, sample, whole

# One of each implementation: the library's and the tiled kernel.
BOTH_KINDS = ["float32", "int32"]


def operand(dtype, shape, seed):
    """Integers that wrap, sparse booleans, or floats whose products add up exactly."""
    if dtype == "bool":
        return whole("int8", shape, seed=seed) == 0
    return whole(dtype, shape, -2, 3, seed) if dtype in FLOATS else sample(dtype, shape, seed)


def product(a, b):
    dtype = promote(a.dtype.name, b.dtype.name)
    wide = "float64" if dtype in FLOATS else dtype
    return np.asarray(a.astype(wide) @ b.astype(wide)).astype(dtype)


def check(client, dtype, a_shape, b_shape):
    a, b = operand(dtype, a_shape, 1), operand(dtype, b_shape, 2)
    assert_close(client.compute("matmul", a=a, b=b), product(a, b), ulps=0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(client, dtype):
    check(client, dtype, (37, 53), (53, 71))
    check(client, dtype, (3, 5, 16), (16, 8))
    check(client, dtype, (3, 0), (0, 4))


@pytest.mark.parametrize(
    "dtypes",
    [("int32", "float32"), ("int8", "uint8"), ("float16", "bfloat16"), ("bool", "int64")],
    ids=str,
)
def test_mixed_dtypes(client, dtypes):
    a, b = whole(dtypes[0], (9, 12)), whole(dtypes[1], (12, 5))
    assert_same(client.compute("matmul", a=a, b=b), product(a, b))


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", [*BOTH_KINDS, "int8", "int64"])
def test_edges_of_tiles(client, dtype):
    sizes = [(1, 1, 1), (15, 17, 31), (64, 32, 64), (63, 33, 65), (128, 8, 128), (129, 7, 257)]
    for m, k, n in sizes:
        check(client, dtype, (m, k), (k, n))


@pytest.mark.parametrize("dtype", BOTH_KINDS)
@pytest.mark.parametrize(
    "shapes",
    [
        ((33,), (33,)),
        ((33,), (33, 5)),
        ((5, 33), (33,)),
        ((33,), (4, 33, 5)),
        ((4, 5, 33), (33,)),
        ((4, 5, 6), (4, 6, 7)),
        ((5, 6), (4, 6, 7)),
        ((2, 4, 5, 6), (1, 6, 7)),
        ((70, 1, 33), (33, 9)),
        ((1, 5, 6), (4, 6, 7)),
        ((2, 1, 5, 6), (3, 6, 7)),
        ((2, 1, 2, 1, 2, 1, 3, 4), (2, 1, 2, 1, 2, 4, 3)),
        ((70_001, 2, 2), (70_001, 2, 2)),
        ((70_001, 3), (3, 2)),
        ((2, 3), (3, 70_001)),
        ((2, 70_001), (70_001, 3)),
        ((70_001, 5, 2), (70_001, 2, 5)),
        ((70_001, 5), (5, 2)),
        ((2, 5), (5, 70_001)),
        ((2, 70_001), (70_001, 5)),
        ((0,), (0,)),
        ((0, 3), (3, 4)),
        ((2, 3), (3, 0)),
        ((0, 2, 3), (3, 4)),
        ((2, 3, 0), (2, 0, 4)),
    ],
    ids=str,
)
def test_vectors_batches_and_empty_shapes(client, dtype, shapes):
    check(client, dtype, *shapes)


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", BOTH_KINDS)
@pytest.mark.parametrize("transpose_a", [False, True])
@pytest.mark.parametrize("transpose_b", [False, True])
def test_transposed_operands(client, dtype, transpose_a, transpose_b):
    for batch in ((), (3,)):
        a, b = operand(dtype, (*batch, 35, 67), 1), operand(dtype, (*batch, 67, 19), 2)
        actual = client.compute(
            "matmul",
            a=a.mT if transpose_a else a,
            b=b.mT if transpose_b else b,
            transpose_a=transpose_a,
            transpose_b=transpose_b,
        )
        assert_close(actual, product(a, b), ulps=0)


@pytest.mark.large
@pytest.mark.parametrize(
    ("dtype", "turned"), [("float16", "a"), pytest.param("bfloat16", "b", marks=pytest.mark.gpu)]
)
def test_large_half_matrices_with_odd_rows(client, dtype, turned):
    """These are padded, which must not show in the result, even beside an infinity."""
    a, b = operand(dtype, (2051, 1025), 1), operand(dtype, (1025, 2054), 2)
    a[-1, -1], b[-1] = np.inf, 1
    factors = {"a": a, "b": b}
    factors |= {turned: factors[turned].T, f"transpose_{turned}": True}
    job = client.run("matmul", **factors, out="result")
    assert_close(client.download("result"), product(a, b), ulps=0)
    assert job["perf"]["flops"] == 2 * 2051 * 1025 * 2054


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float64"])
def test_a_computed_matrix_times_a_vector_is_not_stored(client, dtype):
    arrays = {"a": whole(dtype, (9, 30), 0, 1), "v": whole(dtype, 30, 0, 1)}
    for name, array in arrays.items():
        client.upload(name, array)
    for expr in ["(a * a) @ v", "v @ (a * a).T", "v[:9] @ a[:, 1:]", "a[:, :1] @ v[:1]"]:
        assert_close(client.evaluate(expr), eval(expr, dict(arrays)), 0)
    told = client.post({"op": "eval", "expr": "(a * a) @ v"}, "?explain=1").ok()
    assert [kernel["kind"] for kernel in told["kernels"]] == ["reduce"]


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_identity_keeps_every_bit(client, dtype):
    a = sample(dtype, (256, 256))
    assert_same(client.compute("matmul", a=a, b=np.eye(256).astype(dtype)), a)


@pytest.mark.parametrize("dtype", FLOATS)
def test_rounding_error_over_a_long_inner_dimension(client, dtype):
    a, b = np.abs(sample(dtype, (48, 2048), 1)), np.abs(sample(dtype, (2048, 40), 2))
    ulps = 64 if dtype in ("float32", "float64") else 1
    assert_close(client.compute("matmul", a=a, b=b), product(a, b), ulps)


def test_nan_and_infinity_reach_only_their_own_rows(client):
    a, b = np.ones((40, 40), "float32"), np.ones((40, 40), "float32")
    a[3, 5], a[30, 39] = np.nan, np.inf
    assert_same(client.compute("matmul", a=a, b=b), product(a, b))


def test_reused_memory_does_not_show_through(client):
    for inner in (0, 5):
        client.run("fill", shape=[64, 64], value="NaN", dtype="float32", out="stale")
        client.delete("stale")
        check(client, "float32", (64, inner), (inner, 64))


@pytest.mark.gpu
def test_the_environment_cannot_lower_the_precision(launcher):
    client = launcher.connect(launcher.start({"NVIDIA_TF32_OVERRIDE": "1"}))
    a = sample("float32", (256, 256))
    assert_same(client.compute("matmul", a=a, b=np.eye(256, dtype="float32")), a)
