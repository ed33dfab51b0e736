"""histogram."""

import numpy as np
import pytest
from harness.oracle import DTYPES, SIZES, assert_same, edges, sample, whole


def check(client, a, **options):
    wide = {"float16": "float32", "bfloat16": "float32", "bool": "uint8"}.get(a.dtype.name, a.dtype)
    expected, _ = np.histogram(a.astype(wide), **options)
    assert_same(client.compute("histogram", a=a, **options), expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(client, dtype):
    a = sample(dtype, (37, 259))
    check(client, a)
    small = np.concatenate([whole(dtype, 1009, 0, 100), edges(dtype), a.ravel()])
    check(client, small, bins=7, range=[0.5, 90])
    check(client, small, bins=[-3, 0, 0.5, 1, 7, 99])


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_sizes(client, dtype):
    for size in SIZES:
        check(client, sample(dtype, size), bins=33)
        check(client, sample(dtype, size), bins=256, range=[-5, 200])


@pytest.mark.parametrize("bins", [1, 2, 255, 257, 4096, 4099, 20_011, 98_304, 2**20])
def test_counts_of_bins(client, bins):
    check(client, sample("float64", 50_021), bins=bins, range=[-9, 9])


@pytest.mark.parametrize(("dtype", "base"), [("int64", -(2**62)), ("uint64", 2**63 - 50)])
def test_wide_integers_meet_integer_edges_exactly(client, dtype, base):
    a = np.array([base + offset for offset in range(100)], dtype)
    bins = a[[3, 10, 10, 51, 97]]
    assert_same(client.compute("histogram", a=a, bins=bins), np.array([7, 0, 41, 47]))


def test_millions_of_elements(client):
    check(client, sample("float32", 3_000_017), bins=256)
    check(client, np.ones(5_000_011, "uint8"), bins=[0, 1, 2])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("low", "high", "bins"), [(0, 1, 10), (-0.3, 0.7, 49), (1000.1, 1000.9, 100), (-1e30, 1e30, 7)]
)
def test_values_on_and_beside_each_edge(client, dtype, low, high, bins):
    on = np.linspace(low, high, bins + 1).astype(dtype)
    a = np.concatenate([on, np.nextafter(on, np.inf), np.nextafter(on, -np.inf)])
    check(client, a, bins=bins, range=[low, high])
    check(client, a, bins=bins)
    check(client, a, bins=on)


def test_integers_on_the_edges(client):
    for bins in (3, 7, 10, 100):
        check(client, np.arange(-50, 51), bins=bins)


def test_a_range_of_no_width_grows_by_a_half_each_way(client):
    check(client, np.full(5, 3.0), bins=4)
    check(client, np.array([2.4, 2.6, 3, 3.5]), bins=4, range=[3, 3])


def test_edges_may_repeat_or_be_infinite(client):
    a = np.array([-np.inf, -1, -0.0, 0, 1, 1, 2, np.inf, np.nan])
    check(client, a, bins=np.array([-np.inf, 0, 1, 1, np.inf]))


@pytest.mark.parametrize("spoiler", [np.nan, np.inf, -np.inf])
def test_data_that_is_not_finite_needs_a_range(client, spoiler):
    a = sample("float32", 10_007)
    a[5000] = spoiler
    check(client, a, range=[-5, 5])
    client.post({"op": "histogram", "a": a, "out": "counts"}).error("invalid_data")
    assert "counts" not in client.names()


@pytest.mark.parametrize(
    "options",
    [
        *[{"bins": bins} for bins in (0, -1, 2.5, 2**20 + 1, [1], [], [[0, 1]], [0, 2, 1])],
        *[{"range": span} for span in ([1, 0], [0], [0, 1, 2], 1, [0, "Infinity"], ["NaN", 1])],
    ],
    ids=str,
)
def test_bad_bins_and_ranges(client, options):
    reply = client.post({"op": "histogram", "a": [1, 2], **options})
    error = reply.error("invalid_request", "invalid_data", "shape_mismatch")
    (key,) = options
    assert key == error.get("field") or key in error["message"], error
