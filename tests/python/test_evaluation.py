"""How many requests and jobs it takes to get values."""

import itertools

import gpujob
import gpujob.numpy as gnp
import numpy as np
import pytest
from gpujob import _cell, _evaluate, _keeping, _session, errors
from support import assert_same

VALUES = np.linspace(1, 2, 2000)


@pytest.fixture
def requests(gpu, monkeypatch):
    """Those that the client makes, while its own thread frees nothing."""
    transport, made = gpu._session.transport, []
    send = transport.request

    def request(method, path, *arguments, **options):
        made.append(f"{method} {path.partition('?')[0]}")
        return send(method, path, *arguments, **options)

    monkeypatch.setattr(transport, "request", request)
    monkeypatch.setattr(gpu._session.lease, "_is_alarmed", True)
    return made


def test_one_request_brings_inputs_frees_garbage_and_returns_results(gpu, client, requests):
    total, expected = gnp.zeros(3), np.zeros(3)
    for i in range(5):
        total = total + [1, i, 0.1] * gnp.arange(3.0)
        expected = expected + [1, i, 0.1] * np.arange(3.0)
        assert total.tolist() == expected.tolist() == [float(x) for x in total]
    assert requests == ["POST /v1/jobs"] * 5
    assert len(client.temporaries()) == 2 and not client.names()


def test_more_garbage_than_a_request_holds_is_freed_first(gpu, client, requests, monkeypatch):
    monkeypatch.setattr(_session, "MAX_FREED", 2)
    arrays = [gpu.put([i]) for i in range(6)]
    last = arrays.pop()
    del arrays
    assert last.sum().item() == 5 and len(client.temporaries()) == 1


@pytest.mark.parametrize(
    "values",
    [
        np.array([0, 2**64 - 1], "uint64"),
        np.array([-(2**63), 2**53 + 1]),
        np.array([[-0.0, 5e-324], [np.inf, -np.inf]]).T,
        np.array([7.038531e-26, 1e-45, -0.0], "float32"),
        np.array([0.1, 6e-8], ">f2"),
        np.array([0x7FF8000000000123, 0xFFF8000000000000], "uint64").view(float),
        np.array([True, False]),
        np.array([complex(-0.0, -0.0), complex(np.inf, 5e-324), complex(1e20, -1e-7)]),
        np.array([7.038531e-26 + 1e-45j, complex(-np.nan, -0.0)], "complex64"),
    ],
)
def test_small_arrays_keep_their_bits_both_ways(gpu, values):
    expected = values.astype(values.dtype.name)[::-1]
    assert gnp.array(values).compute()[::-1].astype(values.dtype).tobytes() == expected.tobytes()
    assert gnp.sort(gnp.array(values)[..., None])[::-1].tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", ["bool", "uint64", "int8", "float16", "float32", "complex64"])
def test_one_element_keeps_its_bits(gpu, dtype):
    values = np.array([-1, 0, 3]).astype(dtype)
    if values.dtype.kind in "fc":
        values = np.array([-0.0, 1e-7, np.inf, 0.1], dtype)
    x = gpu.put(values)
    for i, value in enumerate(values):
        assert repr(x[i].item()) == repr(value.item()) and x[i].tobytes() == value.tobytes()


def test_a_line_is_planned_again_only_if_it_does_something_else(gpu, monkeypatch):
    def program(np, a, b, number, order):
        return np.concatenate([a * number - b, np.full(2, number) + order])[::-1]

    plans, plan = [], _evaluate.Plan
    monkeypatch.setattr(_evaluate, "Plan", lambda *x: plans.append(1) or plan(*x))
    monkeypatch.setattr(gpu._session.lease, "_numbers", itertools.count(1000))
    for dtype, number, order in itertools.product("fd", [2, 2.0, 0.0, -0.0], [[1, 2], [2, 1]]):
        hosts = [np.full(3, i, dtype) for i in (1, 5, 7)]
        arrays = list(map(gpu.put, hosts))
        for i, j in (0, 1), (1, 2), (1, 0), (2, 1), (1, 1), (0, 0):
            result = program(gnp, arrays[i], arrays[j], number, order)
            assert result.tobytes() == program(np, hosts[i], hosts[j], number, order).tobytes()
    # Every other one of the 96, and a few when Python optimises the code and so moves its places.
    assert 48 <= len(plans) <= 52


def test_the_same_line_in_another_file_is_named_in_its_error(gpu, monkeypatch):
    monkeypatch.setattr(gpu._session.lease, "_numbers", itertools.count(1000))
    names = {"x": gpu.put([1, 2]), "rows": gpu.put([2])}
    for file in "first", "second":
        with pytest.raises(errors.ShapeMismatchError, match=f"{file}:1"):
            eval(compile("x[rows].item()", file, "eval"), names)


def test_a_line_tells_apart_numbers_that_print_alike(gpu):
    with np.printoptions(legacy="1.13"):
        for number in np.float32([1000.00006, 1000.0001]):
            assert_same(gnp.full(2, number), np.full(2, number))


def test_summaries_of_one_array_are_computed_together(gpu, jobs):
    x, other = gpu.put(VALUES), gpu.put(VALUES).sum()
    low, high, sums = x.min(), x.max(), x.reshape(2, -1).sum(1)
    assert (low.item(), high.item()) == (1, 2)
    assert sums.tolist() == pytest.approx(VALUES.reshape(2, -1).sum(1))
    assert len(jobs()) == 1
    assert other.item() == pytest.approx(3000) and len(jobs()) == 2


def test_values_with_a_history_in_common_are_computed_together(gpu, jobs):
    results = []
    for u, v in (VALUES, VALUES), (gpu.put(VALUES), gpu.put(VALUES)):
        for _ in range(30):
            u, v = u + 0.1 * v, v - 0.1 * u
        results.append((u, v))
    for expected, result in zip(*results, strict=True):
        assert_same(result, expected)
    assert len(jobs()) == 1


def test_compute_takes_any_values(gpu, jobs):
    x, y = gpu.put(VALUES), gpu.put(VALUES)
    a, b, c = gpujob.compute(x + 1, y[::2], y.sum())
    assert_same(a, VALUES + 1)
    assert_same(b, VALUES[::2])
    assert c.item() == pytest.approx(3000) and len(jobs()) == 1


def test_a_value_that_fails_harms_none_that_go_with_it(gpu):
    x = gpu.put(VALUES)
    bad, good = x[gnp.array([5000])].sum(), x.max()
    assert good.item() == 2
    with pytest.raises(errors.ShapeMismatchError, match=r"test_evaluation\.py"):
        bad.item()


def test_a_failure_in_what_was_sent_ahead_is_raised(gpu, monkeypatch):
    monkeypatch.setattr(_cell, "MAX_BACKLOG", 100)
    x = gpu.put(VALUES)[gnp.array([5000])]
    with pytest.raises(errors.ShapeMismatchError, match="take has an index"):
        for _ in range(400):
            x = x + 1


def test_a_long_program_is_sent_while_it_is_recorded(gpu, jobs):
    x, expected = gpu.put(np.arange(8)), np.arange(8)
    for i in range(_session.MAX_BACKLOG // 2):
        x, expected = (x * 3 + i * i % 7) % 1009, (expected * 3 + i * i % 7) % 1009
    gpu._session.lease.background.wait()
    assert len(jobs()) == 1
    assert_same(x, expected)


@pytest.mark.parametrize("backlog", range(60, 67, 2))
def test_sending_ahead_stores_no_outer_product(gpu, jobs, monkeypatch, backlog):
    monkeypatch.setattr(_cell, "MAX_BACKLOG", backlog)
    x = gnp.ones(1024, "float32")
    for _ in range(12):
        gaps = x[None] - x[:, None]
        x = x + (gaps * gaps).sum(1)
    assert x.sum() == 1024 and len(jobs()) > 1
    assert max(job["perf"]["bytes"] for job in jobs()) < gaps.nbytes


def test_writes_to_parts_do_not_copy_the_whole(gpu):
    x = gpu.put(VALUES)
    for i in (3, 1, 4, 15, 9, 2, 65, 35):
        before = x[i] + 1
        x[i] = 0
        x[i + 100] = before
    assert x.report["perf"]["bytes"] < 5 * VALUES.nbytes
    assert x[[3, 103, 135]].tolist() == [0, VALUES[3] + 1, VALUES[35] + 1]


def test_a_loop_over_large_arrays_is_one_job(gpu, jobs, monkeypatch):
    monkeypatch.setattr(_evaluate, "LARGE", 100)
    a, expected = gpu.put(VALUES), VALUES.copy()
    for x in a, expected:
        for i in range(20):
            x[i] = x[i + 1] * 2
            x[1:] -= x[:-1] / 2
    assert_same(a, expected)
    assert len(jobs()) == 1


def test_a_long_chain_is_not_taken_for_an_outer_product(gpu, client, monkeypatch):
    monkeypatch.setattr(_keeping, "LARGE", 100)
    monkeypatch.setattr(_cell, "MAX_BACKLOG", 300)
    paths = gpu.put(np.ones((16, 16)))
    for _ in range(100):
        paths = np.minimum(paths, paths[:, :1] + paths[0])
    gpu._session.lease.background.wait()
    assert len(client.temporaries()) <= 5
    assert_same(paths, np.ones((16, 16)))
