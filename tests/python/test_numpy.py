"""gpujob.numpy, and NumPy's own functions when they are given our arrays."""

import contextvars
import math
import operator
import re
import sys

import gpujob
import gpujob.numpy as gnp
import numpy as np
import pytest
from gpujob import errors
from harness.daemon import REPOSITORY
from support import assert_matches_numpy, assert_same, forms

INPUTS = {
    "a": np.random.default_rng(1).uniform(-1, 1, (4, 6)),
    "b": np.random.default_rng(2).uniform(1, 2, 6).astype("float32"),
    "c": np.random.default_rng(3).integers(0, 5, (2, 3, 4), "int8"),
    "n": np.array([[1, np.nan, np.inf, 1], [np.nan, -np.inf, 0, 2], [4, 3, 2, 2]]),
}

CREATIONS = """
    np.zeros((2, 3)), np.ones(2, bool), np.empty((0, 2), 'int8'), np.zeros(())
    np.full(2, 7), np.full((2, 6), b), np.full(3, 2.7, int), np.full(1, np.nan, 'float16')
    np.array([[1, 2]], 'float32'), np.array(3), np.array(b, int, ndmin=2), np.asarray(range(3))
    np.array([b, b * 2]), np.array([[b[0], 1], (c.max(), 2.5)]), np.array([*c.ravel(), *c.ravel()])
    np.asanyarray(a), np.ascontiguousarray(a), np.ascontiguousarray(a.T)
    np.arange(5), np.arange(1, 2, 0.25), np.arange(c.max(), 0, -1, dtype='uint8'), np.arange(0)
    np.linspace(0, 1, 7), np.linspace(-3, 3, 4, endpoint=False, dtype=int), np.linspace(2, 3, 1)
    np.linspace(b[0], 5, 3, retstep=True), np.linspace([0, 1], 2, 3), np.logspace(0, 2, 3)
    np.eye(3), np.eye(2, 4, 1, int), np.identity(2, bool), np.tri(3, 2, -1)
    np.indices((2, 3)), np.mgrid[0:2, 1:2:3j], np.ogrid[:2, 1:6:2], np.mgrid[:3]
    np.fromfunction(lambda i, j: i * 10 + j, (2, 3), dtype=int)
    np.sqrt([1, 4]), np.add([1], 2), np.sum([[1, 2]], 1), np.where(True, 1, 2.5), np.prod((2, 3))
"""

CALLS = """
    np.zeros_like(b), np.ones_like(c, float), np.full_like(c, 2.7), np.empty_like(a, shape=0)
    np.copy(a), np.astype(a, 'float16')
    np.tril(a), np.triu(c, 1), np.triu(n), np.tril(b), np.diag(a, 1), np.diag(b), np.diag(b, -2)
    np.meshgrid(b, a[:, 0]), np.meshgrid(b, [1, 2], c[0, 0], indexing='ij', sparse=True)
    np.transpose(c, (1, 0, 2)), np.matrix_transpose(c), np.moveaxis(c, 0, -1), c.swapaxes(0, 1)
    np.permute_dims(c), np.swapaxes(c, 2, 0), np.reshape(c, (4, -1)), np.ravel(a.T), a.ravel('F')
    np.flip(c), np.flip(c, 1), np.fliplr(a), np.flipud(a), np.rot90(a), np.flip(a.sum())
    np.squeeze(a[:1]), a[:1, :1].squeeze(0), np.expand_dims(a, (0, 2)), np.diagonal(c, 1, 2, 0)
    np.atleast_1d(a[0, 0]), np.atleast_2d(b, 1), np.atleast_3d(a), a.diagonal(-1)
    np.broadcast_to(b, (2, 6)), np.broadcast_arrays(a[:, :1], b, 2)
    np.split(a, 2), np.array_split(b, 4), np.hsplit(a, [1, 4]), np.vsplit(a, 2)
    np.concatenate([a, b[None], a[:0]]), np.concat((c, c), -1), np.concatenate([c, [1.5]], None)
    np.stack([b, a[0]], 1), np.hstack([a, a]), np.hstack([b, 1]), np.vstack([a, b], dtype='f4')
    np.dstack([a, a]), np.column_stack([b, a.T]), np.append(b, 1), np.concatenate([b] * 300)
    np.repeat(a, 2), c.repeat(3, 1), np.repeat(b, 0), np.tile(b, 2), np.tile(a, (2, 1, 3))
    np.pad(a, 1), np.pad(c, ((0, 1), (2, 0), (0, 0)), constant_values=(7, 8))
    [np.pad(a[:3], (2, 7), mode) for mode in ('edge', 'wrap', 'reflect', 'symmetric')]
    np.take(a, [1, -1], 1), a.take(c), np.take(b, []), np.take_along_axis(a, a.argsort(0), 0)
    np.roll(a, 2), a[c[0, 0] % 4, [0, 1, 2, 3]], a[a > 0], b[c], a[[]], a[a[:, 0].argmin(), 1]
    np.sum(c, dtype='int8'), c.sum(0, float), np.mean(b, dtype=float), np.std(a, 0, None, None, 1)
    np.min(c, (0, 2)), np.max(a, 1, keepdims=True), np.amin(a), np.amax(b), np.ptp(a, 0)
    np.argmin(a), np.argmax(c, 1), np.any(c), np.all(c, 0), np.var(c), np.count_nonzero(c, 1)
    np.nansum(n, 0), np.nanmean(n, 0), np.nanmin(n), np.nanmax(n, 1), np.nanvar(a), np.nanstd(b)
    np.nanargmin(n), np.nanargmax(n, 1), np.nancumsum(n), np.cumsum(c, 1, 'int16')
    np.prod(a), (c + 1).prod((0, 2), keepdims=True), np.prod(b[:0]), np.prod(a[:3], 0)
    np.trace(a), c.trace(1, 1, 2), np.average(a), np.average(c, 1, [1, 2, 3]), np.average(b, 0, b)
    np.cov(a), np.cov(a, rowvar=False, bias=True), np.cov(b, a[0]), np.cov(b), np.corrcoef(a)
    np.sort(n), np.argsort(c, 0, kind='stable'), np.unique(c), np.unique(n), np.unique(b[:0])
    np.nonzero(c), c.nonzero(), np.where(a > 0), np.flatnonzero(n), np.argwhere(c > 9)
    np.median(a), np.median(c, 1), np.median(n, 1), np.median(c, (0, 2), keepdims=True)
    np.quantile(a, 0.3), np.quantile(a, [0, 0.9, 1], 1), np.percentile(c, [[25, 50]], 0)
    np.histogram(a), np.histogram(b, 3, (1, 2)), np.histogram(c, [0, 1, 4]), np.histogram(b[:0], 2)
    np.histogram(a, np.sort(a[0]), density=True), np.bincount(c.ravel(), minlength=7)
    np.clip(a, 0, None), c.clip(1, 3), a.clip(max=0), np.where(c, a[0, :4], 0)
    np.round(a, 2), np.around(c * 7, -1), b.round(), round(a[0, 0], 1), np.real(a), np.imag(c)
    np.divmod(a, 0.3), divmod(c, 2), divmod(7, b), np.nan_to_num(n), np.nan_to_num(n, posinf=9)
    np.isclose(n, n + 1e-9), np.isclose(n, n, equal_nan=True), np.isclose(b, 1.5, atol=0.3)
    np.diff(a), np.diff(c, 2, 1), np.diff(a > 0), np.polyval([1, 2, 3], a), np.polyval(b, c)
    np.dot(a, b), a.dot(2), np.dot(c, a), np.dot(a.T, c.mT), np.vdot(a, a), np.inner(a, a)
    np.outer(b, c), np.tensordot(c, a, 1), np.tensordot(c, c, ([0, 2], [0, 2])), np.matmul(a, b)
    np.add.outer(b, c), np.less.outer(b, [1, 2]), np.add.accumulate(a), np.maximum.reduce(a)
    np.multiply.reduce(a, 1), np.logical_or.reduce(c, None), np.add.reduce(c, keepdims=True)
    np.add(c, 100, dtype='int64'), np.sqrt(c, dtype=float), np.less(a, b, dtype=bool), a.conj()
    np.fabs(c), np.float_power(c, 2), np.logaddexp(n, -np.inf), np.abs(a), np.acos(a), np.mod(c, 2)
    np.nanmedian(n, 0), np.nanquantile(a, 0.2, 0, method='lower'), np.nanpercentile(b, 30)
    np.cumprod(c, 1), b.cumprod(), np.multiply.accumulate(a), np.nanprod(n[:2, :2]), c.prod(0, 'i1')
    np.cumulative_sum(c, axis=1, dtype='int8', include_initial=True), np.cumulative_prod(b)
    np.convolve(b, a[0]), np.correlate(b, [1, 2], 'same'), np.interp(a, [0, 1], b[:2], left=-1)
    np.diff(c, prepend=0, append=c), np.trapezoid(a, dx=0.5), np.trapezoid(a, b)
    np.gradient(a), np.gradient(b, 2), np.gradient(a, 0.5, np.sort(a[0])), np.gradient(c, axis=2)
    np.isin(c, [1, 2]), np.searchsorted(np.sort(b), a + 1, 'right'), np.sort(b).searchsorted(1.5)
    np.searchsorted(b, 1.5, sorter=b.argsort()), np.copysign(b, np.float32(-np.nan))
    np.cross(a[:, :3], a[0, 3:]), np.kron(c[0], b), np.vecdot(a, b), np.nextafter(b, 9)
    np.einsum('ij,j', a, b), np.einsum('...j,jk->k...', c, a, optimize=True), np.einsum('i->', b)
    np.repeat(a, [1, 0, 2, 1], 0), np.repeat(b, [2]), np.compress(c[0, 0], a, 0), np.extract(c, a)
    np.unique(c, True, True, True), np.unique_all(n), np.unique_counts(c[:0]), np.unstack(c, axis=1)
    np.histogram(a, 4, weights=a), np.bincount(c[0, 0], a[:, 0]), np.bincount(c[0, 0, :0], None, 2)
    np.histogram2d(a[0], b), np.histogram2d(a[0], a[1], (2, 3), [[-1, 1], [0, 1]], True, b)
    np.take(b, [7, -9], mode='wrap'), a.take(c * 3 - 2, 0, mode='clip'), np.take(b, 6, mode='clip')
    [np.lib.stride_tricks.sliding_window_view(*x) for x in ([a, (2, 3)], [b, 6], [c.T, 2, 1])]
    np.var(a, 0, ddof=0.5), np.std(b, correction=1), np.std(a, ddof=-1)
    np.linalg.vector_norm(c, axis=1, ord=1), np.linalg.matrix_norm(c), np.linalg.trace(c, offset=1)
    np.linalg.matrix_power(a[:, :4], 5), np.linalg.outer(b, b), np.linalg.diagonal(c)
    [np.linalg.norm(b, ord) for ord in (None, 0, 1, 2, 3, np.inf, -np.inf)]
    [np.linalg.norm(c, ord, (2, 0), True) for ord in ('fro', 1, -1, np.inf, -np.inf)]
"""

ANSWERS = """
    np.shape(c), np.ndim(c), np.size(c), np.size(c, 1), c.itemsize, np.result_type(b, c, 1.0)
    np.isscalar(b), np.isscalar(b[0]), np.iscomplexobj(a), np.isrealobj(a), np.can_cast(c, 'i2')
    np.allclose(a, a + 1e-9), np.allclose(n, n), np.array_equal(n, n, True), np.array_equal(a, b)
    c.tolist(), c.item(5), c.item(1, 2, 3), c.T.tobytes(), round(b[0]), [7] * c.max()
    str(c), str(np.tile(c, (9, 2, 9))), f"{n}", {c.max(): 1}[4], isinstance(a, np.ndarray)
"""


@pytest.mark.parametrize(
    ("module", "form"),
    [(gnp, form) for form in forms(CREATIONS, CALLS)] + [(np, form) for form in forms(CALLS)],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_a_call_matches_numpy(gpu, module, form):
    assert_matches_numpy(gpu, module, form, INPUTS)


@pytest.mark.parametrize("form", forms(ANSWERS))
def test_an_answer_matches_numpy(gpu, form):
    ours = {name: gpu.put(value) for name, value in INPUTS.items()}
    assert eval(form, {"np": gnp, **ours}) == eval(form, {"np": np, **INPUTS})


def test_every_elementwise_function_of_the_daemon_is_there(gpu):
    ops = gpu.request("GET", "/v1/ops")["ops"]
    names = [op["name"] for op in ops if op["summary"].endswith("element by element.")]
    assert len(names) > 60
    assert [name for name in names if not hasattr(gnp, name)] == []
    assert_same(gnp.erf([0.5]), [math.erf(0.5)], 1e-12)
    assert_same(gnp.erfc(gnp.float32(2)), np.float32(math.erfc(2)), 1e-6)


def test_every_op_that_numpy_has_is_there(gpu):
    names = {op["name"] for op in gpu.request("GET", "/v1/ops")["ops"]}
    for path in "", ".linalg", ".fft", ".lib.stride_tricks":
        ours, theirs = (sys.modules[root + path] for root in ("gpujob.numpy", "numpy"))
        shared = names & set(dir(theirs))
        assert shared and shared <= set(dir(ours))


def test_every_function_in_the_manual_is_there():
    section = (REPOSITORY / "docs/python.md").read_text().split("## Functions")[1].split("\n#")[0]
    names = re.findall(r"`([\w.]+)`", "".join(re.findall(r"^\|.*", section, re.M)))
    assert len(names) > 100
    operator.attrgetter(*names)(gnp)


def test_numbers_alone_need_no_daemon(gpu, jobs):
    assert type(gnp.sqrt(2)) is np.float64 and gnp.exp(-1j * gnp.pi) == pytest.approx(-1)
    assert jobs() == []


def test_files_are_on_this_machine(gpu, tmp_path):
    x = gnp.arange(6.0).reshape(2, 3)
    np.save(tmp_path / "x.npy", x)
    gnp.savez(tmp_path / "x.npz", x=x)
    gnp.savetxt(tmp_path / "x.txt", x)
    loaded = [gnp.load(tmp_path / "x.npy"), gnp.load(tmp_path / "x.npz")["x"]]
    for found in [*loaded, gnp.loadtxt(tmp_path / "x.txt")]:
        assert_same(found, np.arange(6.0).reshape(2, 3))


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("np.max(x * 1j)", "numpy.max of complex numbers"),
        ("np.partition(x, 1)", "numpy.partition"),
        ("np.gcd(x, x)", "numpy.gcd"),
        ("np.maximum.at(x, [0], 1)", "numpy.maximum.at"),
        ("np.subtract.reduce(x)", "numpy.subtract.reduce"),
        ("np.add(x, x, order='F')", "numpy.add with order="),
        ("np.histogram2d(x[0], x[1], [0, 1, 2])", "numpy.histogram2d with the edges"),
        ("np.histogram(x, 'auto')", "numpy.histogram with bins="),
        ("np.linalg.qr(x, 'raw')", "numpy.linalg.qr with mode="),
    ],
)
def test_what_is_missing_is_named(gpu, jobs, form, words):
    with pytest.raises(errors.UnsupportedError, match=words):
        eval(form, {"np": np, "x": gnp.eye(2)})
    assert jobs() == []


def test_the_daemon_checks_its_own_functions_once_and_runs_nothing(gpu, jobs, monkeypatch):
    x = gnp.ones((2, 7))
    with pytest.raises(ValueError, match="^quantile: q must be from 0 to 1"):
        np.quantile(x, 2)
    with pytest.raises(ValueError, match='does not take "fweights"'):
        np.cov(x, fweights=[1] * 7)
    assert np.kron(x, x).shape == (4, 49) and jobs() == []
    monkeypatch.setattr(gpu._session.transport, "request", None)
    assert np.kron(x + 1, x).shape == (4, 49)
    monkeypatch.undo()


def test_the_array_api_finds_the_namespace_and_the_device(gpu, daemon):
    x = gpu.put([3.0, 1.0, 3.0])
    xp = x.__array_namespace__(api_version="2025.12")
    assert xp is gnp and xp.__array_namespace_info__().default_device() == x.device
    assert_same(xp.argsort(x, descending=True), [0, 2, 1])
    assert_same(xp.sort(x, descending=True), [3.0, 3.0, 1.0])
    assert_same(xp.from_dlpack(np.from_dlpack(x)), [3.0, 1.0, 3.0])
    with gpujob.connect(daemon.address, workspace="other"):
        assert xp.ones(3).device != x.device
        assert_same(xp.ones(3, device=x.device) + xp.ones(3).to_device(x.device), [2.0] * 3)
        assert xp.asarray(x, device=xp.ones(1).device).report["workspace"] == "other"
    with pytest.raises(ValueError, match="device"):
        xp.zeros(1, device="cpu")


def test_a_missing_name_is_told_from_a_misspelt_one(gpu):
    owners = [gnp, gnp.fft, gnp.random, gnp.random.default_rng(), gnp.ndarray(2)]
    for owner, name in zip(owners, ["partition", "test", "beta", "gamma", "flat"], strict=True):
        with pytest.raises(AttributeError, match=rf"does not implement \S+\.{name}:"):
            getattr(owner, name)
        with pytest.raises(AttributeError, match="no attribute 'zerso'"):
            _ = owner.zerso


def test_it_uses_the_enclosing_client_or_connects(gpu, client, daemon, monkeypatch):
    def workspace():
        return gnp.arange(3).report["workspace"]

    outer = gnp.ones(2)
    with gpujob.connect(daemon.address, workspace="inner"):
        assert workspace() == "inner"
        assert gnp.append(outer, [1]).report["workspace"] == client.workspace
        assert np.ones(2, like=outer).report["workspace"] == client.workspace
    assert workspace() == client.workspace

    monkeypatch.setenv("GPUJOB_URL", daemon.address)
    monkeypatch.setenv("GPUJOB_WORKSPACE", "outside")
    monkeypatch.setattr("gpujob.numpy._common._defaults", {})
    assert contextvars.Context().run(workspace) == "outside"


def test_a_generator_repeats_by_its_seed_and_moves_on(gpu):
    first, second = gnp.random.default_rng(1), gnp.random.default_rng(1)
    draw = first.random(9)
    assert_same(second.random(9), draw.numpy())
    assert (first.random(9) != draw).all() and (gnp.random.default_rng().random(9) != draw).all()
    gnp.random.seed(1)
    assert_same(gnp.random.rand(9), draw.numpy())


@pytest.mark.parametrize(
    "call",
    [
        "random((2, N), 'float32')",
        "standard_normal(N)",
        "uniform(-1, [2, 5], (N, 2))",
        "normal(3, 2, N)",
        "exponential(2, N)",
        "integers(3, size=N)",
        "integers(-5, 5, N, 'int8', endpoint=True)",
        "choice([1.0, 10.0], N)",
        "choice(2 * N, N, replace=False)",
    ],
)
def test_a_distribution_matches_numpys(gpu, call):
    ours, theirs = (
        eval(f"rng.{call}", {"rng": module.random.default_rng(1), "N": 20_000})
        for module in (gnp, np)
    )
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    for moment in (np.mean, np.std):
        assert float(moment(ours)) == pytest.approx(moment(theirs), abs=0.05 * theirs.std().item())


def test_a_shuffle_moves_whole_rows(gpu):
    x = gnp.arange(200).reshape(100, 2)
    gnp.random.default_rng(1).shuffle(x)
    assert (x[:, 0] != gnp.arange(0, 200, 2)).sum() > 90
    assert_same(x[x[:, 0].argsort()], np.arange(200).reshape(100, 2))


@pytest.mark.parametrize(
    "call",
    [
        "normal(0, -1)",
        "integers(3, 3)",
        "choice(2, 3, False)",
        "normal([1, 2], 1, 3)",
        "random(-1)",
    ],
)
def test_bad_parameters_are_refused_at_once(gpu, call):
    with pytest.raises(ValueError):
        eval(f"rng.{call}", {"rng": gnp.random.default_rng()})


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_histogram_bins_its_own_edges_as_numpy_does(gpu, dtype):
    for values in np.linspace(-0.7, 3.1, 301, dtype=dtype), np.full(3, 0.1, dtype):
        for weights in None, values, np.arange(len(values)):
            results = np.histogram(gpu.put(values), 100, weights=weights)
            theirs = np.histogram(values, 100, weights=weights)
            for result, expected in zip(results, theirs, strict=True):
                assert_same(result, expected, 1e-6 * (weights is values))
