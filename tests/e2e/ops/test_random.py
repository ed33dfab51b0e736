"""random. Seeds are fixed, and a sound generator fails a bound for about one seed in a million."""

import math

import numpy as np
import pytest
from harness.oracle import FLOATS, INTEGERS, SIZES, assert_same, evaluate

COUNT = 200_000
DISTRIBUTIONS = [
    {"distribution": "uniform"},
    {"distribution": "normal"},
    {"distribution": "integers", "high": 2**40},
]


def draw(client, shape=(COUNT,), seed=1, **options):
    return client.compute("random", shape=shape, seed=seed, **options)


def assert_evenly_spread(bins, count):
    """Pearson's test, by the Wilson-Hilferty approximation of the chi-squared distribution."""
    observed = np.bincount(bins.astype("int64"), minlength=count)
    assert observed.size == count
    mean, freedom = bins.size / count, count - 1
    chi_squared = np.sum((observed - mean) ** 2 / mean)
    variance = 2 / (9 * freedom)
    assert (chi_squared / freedom) ** (1 / 3) - (1 - variance) < 5 * math.sqrt(variance)


def assert_uncorrelated(a, b):
    assert abs(np.corrcoef(a, b)[0, 1]) < 5 / math.sqrt(a.size)


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform(client, dtype):
    values = draw(client, dtype=dtype)
    assert values.dtype.name == dtype
    values = values.astype("float64")
    assert 0 <= values.min() < 0.01 and 0.99 < values.max() < 1
    assert_evenly_spread(values * 4, 4)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_uniform_between_bounds(client, dtype):
    values = draw(client, dtype=dtype, low=-3, high=5).astype("float64")
    assert values.min() >= -3 and values.max() < 5
    assert_evenly_spread((values + 3) * 32, 256)


@pytest.mark.parametrize(
    ("dtype", "low"),
    [("float16", 2**10), ("bfloat16", 2**7), ("float32", 2**23), ("float64", 2**52)],
)
def test_rounding_never_reaches_high(client, dtype, low):
    values = draw(client, [1009], dtype=dtype, low=low, high=low + 2)
    assert set(values.astype("float64").tolist()) == {low, low + 1}


def test_the_default_is_float64_with_all_its_digits(client):
    values = draw(client)
    assert values.dtype == "float64"
    assert np.unique(values).size == COUNT
    assert_evenly_spread(values * 2**48 % 256, 256)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normal(client, dtype):
    values = draw(client, dtype=dtype, distribution="normal", mean=10, std=2)
    assert values.dtype.name == dtype
    z = (values.astype("float64") - 10) / 2
    assert_evenly_spread(evaluate("erfc(z / sqrt(2)) / 2", z=z) * 100, 100)
    assert z.min() < -3.5 and z.max() > 3.5


@pytest.mark.parametrize("dtype", FLOATS)
def test_normal_is_standard_by_default(client, dtype):
    values = draw(client, dtype=dtype, distribution="normal").astype("float64")
    assert abs(values.mean()) < 5 / math.sqrt(COUNT)
    assert abs(values.var() - 1) < 5 * math.sqrt(2 / COUNT)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers(client, dtype):
    low = max(np.iinfo(dtype).min, -100)
    values = draw(client, dtype=dtype, distribution="integers", low=low, high=101)
    assert (values.dtype.name, values.min(), values.max()) == (dtype, low, 100)
    assert_evenly_spread(values.astype("int64") - low, 101 - low)


def test_integers_have_no_modulo_bias(client):
    quarter = 2**62
    values = draw(client, distribution="integers", low=-2 * quarter, high=quarter)
    assert values.dtype == "int64"
    assert_evenly_spread(values // quarter + 2, 3)
    assert_evenly_spread(values % 256, 256)


def test_integers_may_span_their_dtype_or_one_value(client):
    assert_evenly_spread(draw(client, distribution="integers", high=256, dtype="uint8"), 256)
    assert_same(draw(client, [9], distribution="integers", low=4, high=5), np.full(9, 4))


@pytest.mark.parametrize("options", DISTRIBUTIONS, ids=str)
def test_draws_are_independent(client, options):
    values, neighbour = draw(client, **options), draw(client, seed=2, **options)
    assert_uncorrelated(values, neighbour)
    assert_uncorrelated(values[1:], neighbour[:-1])
    assert_uncorrelated(values, draw(client, seed=1 + 2**32, **options))
    for lag in (1, 2, 4, 256, 65_536):
        assert_uncorrelated(values[lag:], values[:-lag])


@pytest.mark.kernels
@pytest.mark.parametrize("options", DISTRIBUTIONS, ids=str)
def test_a_seed_repeats_its_draws(client, options):
    for shape in [(), (3, 5, 7), *((size,) for size in SIZES)]:
        first = draw(client, shape, **options)
        assert first.shape == shape
        assert np.unique(first).size > 0.99 * first.size - 1
        assert_same(draw(client, shape, **options), first)


def test_the_stream_is_philox(client):
    """Its authors' known answer for a counter and a key of zero."""
    words = [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert (draw(client, [4], 0, dtype="float32") * 2**24).tolist() == [w >> 8 for w in words]
    whole = draw(client, [2], 0, distribution="integers", dtype="uint64", high=2**64)
    assert whole.view("uint32").tolist() == words


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("distribution", ["uniform", "normal"])
def test_any_view_or_reduction_sees_the_same_draws(client, dtype, distribution):
    stored = draw(client, [6, 4100], dtype=dtype, distribution=distribution)
    made = f"random((6, 4100), dtype='{dtype}', seed=1, distribution='{distribution}')"
    client.upload("r", stored)
    for use in [
        *("R[:, 4:]", "R[1:, 1:-3]", "R[:, :4098]", "R.T", "R[::-1, ::-5]", "R[:, 3:] - r[:, 3:]"),
        *("argmax(R, 0)", "argmax(R, 1)", "argmax(R[:, 1:], 1)", "sum(R == r, 1)", "cumsum(R > 0)"),
        *("sum(R[:, :-1] < r[:, 1:], 1)", "R - max(R[:, :64], axis=1)[:, None]"),
    ]:
        assert_same(*(client.evaluate(use.replace("R", source)) for source in (made, "r")))


def test_a_range_may_be_wider_than_the_dtypes_greatest_number(client):
    values = draw(client, dtype="float32", low=-3e38, high=3e38).astype("float64")
    assert_evenly_spread((values / 6e38 + 0.5) * 64, 64)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_neighbouring_normals_are_independent(client, dtype):
    z = draw(client, dtype=dtype, distribution="normal").astype("float64")
    eighths = np.floor(evaluate("erfc(z / sqrt(2)) / 2", z=z) * 8)
    assert_evenly_spread(eighths[::2] * 8 + eighths[1::2], 64)


def test_an_omitted_seed_is_fresh_and_returned(client):
    first, second = (client.run("random", shape=[8])["result"] for _ in range(2))
    assert first["seed"] != second["seed"] and first["data"] != second["data"]
    again = client.run("random", shape=[8], seed=first["seed"])["result"]
    assert (again["seed"], again["data"]) == (first["seed"], first["data"])


def test_the_number_of_threads_changes_nothing(launcher):
    one, three = (launcher.connect(launcher.start(backend="cpu", threads=n)) for n in (1, 3))
    for options in DISTRIBUTIONS:
        assert_same(draw(one, [1_000_003], **options), draw(three, [1_000_003], **options))


@pytest.mark.gpu
def test_both_backends_draw_the_same_bits(client, launcher):
    on_cpu = launcher.connect(launcher.start(backend="cpu"))
    for options in [
        *({"dtype": dtype} for dtype in FLOATS),
        *({"dtype": dtype, "low": -0.7, "high": 3.1} for dtype in FLOATS),
        *({"dtype": dtype, "distribution": "integers", "high": 101} for dtype in INTEGERS),
        {"distribution": "integers", "low": -(2**63), "high": 2**62},
    ]:
        assert_same(draw(client, [300_007], **options), draw(on_cpu, [300_007], **options))
    for dtype in ["float32", "float64"]:
        both = (draw(each, dtype=dtype, distribution="normal") for each in (client, on_cpu))
        np.testing.assert_allclose(*both, rtol=8 * np.finfo(dtype).eps)
