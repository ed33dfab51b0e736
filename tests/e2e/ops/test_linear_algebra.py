"""The ops that factorise, against NumPy and against their own definitions."""

from contextlib import closing

import numpy as np
import pytest
from harness.cases import check_cases
from harness.client import Client
from harness.daemon import eventually
from harness.oracle import assert_near, from_json, sample, whole
from harness.programs import program, run


def adjoint(a):
    return a.conj().mT


def positive(a):
    return a @ adjoint(a) + 30 * np.eye(a.shape[-2], dtype=a.dtype)


ARRAYS = {
    "a": sample("float64", (7, 7)),
    "z": sample("complex128", (2, 3, 5, 5)),
    "f": sample("float32", (3, 4, 4)),
    "i": whole("int64", (4, 4), -9, 9),
    "tall": sample("float64", (13, 5)),
    "wide": sample("complex128", (2, 3, 7)),
    "p": positive(sample("float64", (3, 6, 6))),
    "h": positive(sample("complex64", (5, 5))),
    "v": sample("float64", 13),
    "flat": np.outer(sample("float64", 6), sample("float64", 4)),
    "none": np.zeros((0, 0)),
    "nobody": np.zeros((0, 3, 3)),
}

UNIQUE = """
    solve(a, v[:7]) ; solve(a, tall[:7]) ; solve(z, z[0, 0]) ; solve(z[0, 0], z) ; solve(f, i)
    solve(z, v[:5]) ; solve(a, wide.mT) ; solve(none, v[:0]) ; solve(a, a[:, :0])
    solve([[2]], [1]) ; solve(nobody, v[:3]) ; solve([[1, 0], [0, 1e-200]], [1, 1]) ; inv(a)
    inv(z) ; inv(f) ; inv(i) ; inv(none) ; inv(nobody) ; inv(a.T[:3, :3] * 2) ; det(a) ; det(z)
    det(f) ; det(i) ; det(none) ; det(nobody) ; det(a * 0) ; det(a * nan)
    det(diag([1e200, 1e200, 1e-300])) ; slogdet(a)[0] ; slogdet(z)[0] ; slogdet(z)[1]
    slogdet(a * 1e100)[1] ; slogdet(a * 0)[0] ; slogdet(f * 0)[1] ; cholesky(p) ; cholesky(h)
    cholesky(h, upper=True) ; cholesky(tril(p)) ; cholesky(none) ; eigvalsh(p) ; eigvalsh(h)
    eigvalsh(z) ; eigvalsh(z, 'U') ; eigh(i)[0] ; eigvalsh(nobody) ; sort(eigvals(z))
    sort(eigvals(a)) ; sort(abs(eigvals(f))) ; svdvals(tall) ; svdvals(wide) ; svd(f)[1]
    svdvals(none) ; pinv(tall) ; pinv(wide) ; pinv(flat) ; pinv(f) ; pinv(a, 0.3) ; pinv(none)
    pinv(f, rtol=[0, 0.5, 1]) ; matrix_rank(flat) ; matrix_rank(z) ; matrix_rank(a, 5)
    matrix_rank(v) ; matrix_rank(a * 0) ; matrix_rank(f, rtol=0.5) ; matrix_rank(float32(flat))
    lstsq(tall, v)[0] ; lstsq(tall, v)[1] ; lstsq(tall, tall[::-1])[1] ; lstsq(wide[0], v[:3])[0]
    lstsq(wide[0], v[:3])[1] ; lstsq(flat, v[:6])[0] ; lstsq(flat, v[:6])[2] ; lstsq(f[0], f[1])[3]
    lstsq(tall, v, 0.7)[0] ; cond(a) ; cond(z, 1) ; cond(tall, -2) ; cond(a, 'fro')
    matrix_power(a, -2) ; np.linalg.norm(tall, 2) ; matrix_norm(wide, ord='nuc')
    cond(stack([a, a * 0, a**0]), inf) ; cond(ones((2, 2)), 'fro') ; cond(f, 1) ; cond(a * 0, -2)
    cond(nobody) ; cond(nobody, 1) ; cond(a * nan, 1) ; cond(i, 'nuc')
    det(stack([diag([1e-160, 1e-160, 1e200]), diag([1e-160, 1e200, 1e-160])]))
    np.linalg.norm(z, -2, (3, 1), keepdims=True)
"""

SHAPES = [(1, 1), (5, 5), (13, 4), (4, 13), (2, 3, 7, 3), (0, 4, 3), (3, 0), (0, 3), (67, 67)]
SQUARES = [(1, 1), (2, 2), (2, 3, 7, 7), (0, 3, 3), (0, 0), (67, 67)]
DTYPES = ["float32", "float64", "complex64", "complex128"]


def factors(client, op, a, count, **parameters):
    """Each has the dtype and shape of NumPy's, and is given in double precision."""
    names = list("xyz"[:count])
    client.run(op, a=a, out=names, **parameters)
    ours = [client.download(name) for name in names]
    theirs = getattr(np.linalg, op)(a, **parameters)
    kinds = [np.result_type(b, 1j) if op == "eig" else b.dtype for b in theirs]
    assert [(b.dtype, b.shape) for b in ours] == [
        (kind, b.shape) for kind, b in zip(kinds, theirs, strict=True)
    ]
    return ours


def assert_orthonormal(columns):
    products = adjoint(columns) @ columns
    assert_near(products, np.zeros_like(products) + np.eye(products.shape[-1], dtype=columns.dtype))


def test_each_with_one_answer_gives_numpys(client, subtests):
    check_cases(
        client, subtests, UNIQUE, ARRAYS, lambda ours, theirs: assert_near(ours, theirs, 4096)
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("is_full", [False, True])
def test_qr_and_svd_multiply_back(client, dtype, is_full):
    for shape in SHAPES:
        a = sample(dtype, shape)
        q, r = factors(client, "qr", a, 2, mode="complete" if is_full else "reduced")
        assert_orthonormal(q)
        assert_near(q @ r, a)
        assert not np.tril(r, -1).any()
        u, s, vh = factors(client, "svd", a, 3, full_matrices=is_full)
        assert_orthonormal(u)
        assert_orthonormal(adjoint(vh))
        assert_near(u[..., : s.shape[-1]] * s[..., None, :] @ vh[..., : s.shape[-1], :], a, 256)
        assert np.all(np.diff(s) <= 0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_eigenvectors_are_only_scaled(client, dtype):
    for shape in SQUARES:
        a = sample(dtype, shape)
        w, v = factors(client, "eig", a, 2)
        assert_near(a @ v, v * w[..., None, :], 1024)
        assert_near(np.linalg.norm(v, axis=-2), np.ones(w.shape, w.real.dtype))
        w, v = factors(client, "eigh", a + adjoint(a), 2)
        assert_near((a + adjoint(a)) @ v, v * w[..., None, :], 256)
        assert_orthonormal(v)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(("count", "side"), [(20_000, 3), (500, 11), (1, 30), (100, 30)])
def test_a_batch_of_small_matrices(client, count, side, dtype):
    a = sample(dtype, (count, side, side))
    p, b = positive(a), a[..., :2]
    assert_near(client.compute("solve", a=p, b=b), np.linalg.solve(p, b), 4096)
    assert_near(client.compute("det", a=a), np.linalg.det(a), 2**20)
    assert_near(client.compute("cholesky", a=p), np.linalg.cholesky(p), 4096)
    assert_near(client.compute("eigvalsh", a=a), np.linalg.eigvalsh(a), 4096)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_small_eigenproblems_of_any_scale_or_rank(client, dtype):
    a = sample(dtype, (50, 6, 6))
    spectra = [
        a + adjoint(a),
        a[..., :1] @ adjoint(a[..., :1]),
        a * 0,
        a * 0 + 1,
        a * 0 + np.eye(6),
    ]
    scales = np.array([1, 1e300, 1e-300])[:, None, None, None]
    h = np.concatenate(spectra) / 1e4
    client.upload("h", h * scales)
    client.run("eigh", a="h", out=["w", "v"])
    w, v = client.download("w") / scales[..., 0], client.download("v")
    assert_near(w, np.broadcast_to(np.linalg.eigvalsh(h), w.shape), 4096)
    assert_near(h @ v, v * w[..., None, :], 4096)
    assert_near(adjoint(v) @ v, np.broadcast_to(np.eye(6, dtype=dtype), v.shape), 4096)


def test_one_matrix_is_not_copied_for_a_batch_of_right_sides(launcher):
    client = launcher.connect(launcher.start(memory_limit="128M"))
    a, b = positive(sample("float64", (200, 200))), sample("float64", (1000, 200, 1))
    client.upload("a", a)
    client.upload("b", b)
    assert_near(a @ client.evaluate("solve(a, b)"), b, 2**16)


def singular_matrices(rng, count, side, unit):
    """Dense and sparse products, blocks, scaled ones, and birth-death chains. All are exact."""

    def integers(*shape):
        real, imaginary = rng.integers(-9, 10, (2, count, *shape))
        return real + imaginary * unit

    left, right = integers(side, side - 1), integers(side - 1, side)
    dense = left @ right
    sparse = (left * (rng.random(left.shape) < 0.5)) @ (right * (rng.random(right.shape) < 0.5))
    blocks = integers(side, side) * 2.0**30
    half = side // 2 + 1
    blocks[:, :half] = 0
    blocks[:, :half, :half] = left[:, :half, : half - 1] @ right[:, : half - 1, :half]
    rows, columns = 2.0 ** rng.integers(-40, 40, (2, count, side, 1))
    births, deaths = rng.integers(1, 10, (2, count, side, 1))
    rates = births * np.eye(side, k=1) + 9 * deaths * np.eye(side, k=-1)
    chains = rates - rates.sum(-1, keepdims=True) * np.eye(side)
    scaled = rows * dense * columns.mT
    return np.concatenate([dense, sparse, blocks, blocks.mT, scaled, chains, chains.mT])


@pytest.mark.parametrize("unit", [0.0, 1j])
@pytest.mark.parametrize(("count", "side"), [(150, 3), (150, 8), (5, 60)])
def test_a_matrix_that_only_rounding_keeps_from_singular_is_refused(client, count, side, unit):
    """cond shares its rule with solve, and judges every member of a batch."""
    a = singular_matrices(np.random.default_rng(side), count, side, unit)
    assert np.isinf(client.compute("cond", x=a, p=1)).all()
    for matrix in a[::count]:
        job = client.wait(client.submit("solve", a=matrix, b=np.arange(side) ** 0.5))
        assert "singular" in job["error"]["message"]


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_matrix_that_only_looks_singular_is_solved(client, dtype):
    side, rng = 100, np.random.default_rng(1)
    a = sample(dtype, (side, side))
    u, _, vh = np.linalg.svd(a)
    scales = 2.0 ** rng.integers(-200, 200, side)
    spectra = [np.geomspace(1, 1e-13, side), np.r_[np.ones(side - 1), 1e-13]]
    hard = [u * s @ vh for s in spectra] + [a * scales, a * scales[:, None], np.triu(a)]
    hard = np.stack([*hard, np.tril(a) + 20 * np.eye(side), a * 1e-290, a * 1e290])
    b = hard @ sample(dtype, (side, 1))
    x = client.compute("solve", a=hard, b=b)
    assert (abs(hard @ x - b) <= 1e-9 * abs(hard) @ abs(x)).all()


def test_an_ill_conditioned_system_has_a_small_residual(client):
    hilbert = 1 / (1 + np.arange(11) + np.arange(11)[:, None])
    b = hilbert.sum(1)
    assert_near(hilbert @ client.compute("solve", a=hilbert, b=b), b)


@pytest.mark.parametrize(
    ("op", "bad", "words"),
    [
        ("inv", np.ones((3, 3)), "singular"),
        ("inv", np.arange(1, 10).reshape(3, 3) / 10, "singular"),
        ("cholesky", np.diag([1, -1, 1]), "not positive definite"),
        ("cholesky", np.diag([1, np.nan, 1]), "not positive definite"),
        ("cholesky", np.diag([1, np.inf, 1]), "not positive definite"),
        ("cholesky", np.eye(3) + np.diag([np.nan], -2), "not positive definite"),
        *[(op, np.diag([1, np.inf, 1]), "infinity") for op in ("eigh", "eig", "svd", "pinv")],
    ],
)
def test_a_matrix_with_no_answer_is_named(client, op, bad, words):
    def message(a):
        job = client.wait(client.submit(op, a=a * 1.0))
        assert job["error"]["code"] == "invalid_data" and words in job["error"]["message"], job
        return job["error"]["message"]

    assert "member" not in message(bad)
    assert "member 2 of" in message(np.stack([np.eye(3), np.eye(3), bad, bad]))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nan_or_an_infinity_spoils_its_own_member(client, subtests, bad):
    clean = sample("float64", (3, 40, 40))
    a = clean.copy()
    a[1, 17, 3] = bad
    client.upload("a", a)
    client.upload("clean", clean)
    forms = """inv(X) ; solve(X, clean) ; solve(clean, X)[..., 3] ; det(X) ; slogdet(X)[0] ;
        slogdet(X)[1] ; matrix_power(X, -2) ; qr(X)[0] ; qr(X)[1][:, 0]"""
    for form in map(str.strip, forms.split(";")):
        with subtests.test(form):
            ours, usual = (client.evaluate(form.replace("X", name)) for name in ("a", "clean"))
            assert np.isnan(ours[1]).all()
            np.testing.assert_array_equal(ours[::2], usual[::2])
    np.testing.assert_allclose(client.evaluate("cond(a, 1)"), np.linalg.cond(a, 1))


def test_a_loop_stops_at_a_singular_matrix(client):
    client.upload("a", np.stack([np.eye(2) * 9, np.eye(2) * 3]))
    job = program("b = inv(a - iteration * eye(2))", iterations=10**9)
    error = client.wait(client.post_unawaited(job))["error"]
    assert "member 1 of" in error["message"] and client.names() == ["a"]


@pytest.mark.threads
@pytest.mark.parametrize("side", [5, 450])
def test_a_loop_factorises_anew_each_time(client, side):
    a, x = positive(sample("float64", (side, side))), sample("float64", side)
    client.upload("a", a)
    client.upload("x", x)
    run(client, program("x = solve(a, x)", "x = x / norm(x)", iterations=3))
    for _ in range(3):
        x = np.linalg.solve(a, x)
        x /= np.linalg.norm(x)
    assert_near(client.download("x"), x, 2**16)


def start_a_long_call(client, backend):
    """The job, and the bytes in use before it."""
    side = 4096 if backend == "cuda" else 1700
    client.run("random", shape=[side, side], seed=1, out="a")
    before = client.used_bytes()
    job = client.submit("svd", a="a", out=["u", "s", "vh"])
    progress = [0]
    while progress[-1] == 0 or len(set(progress[-3:])) > 1:  # It stands still during the call.
        progress.append(client.get(f"/v1/jobs/{job}?wait=0.1")["progress"])
    return job, before


@pytest.mark.threads
def test_a_stopping_daemon_ends_when_a_cancelled_call_does(launcher, backend):
    daemon = launcher.start()
    client = launcher.connect(daemon)
    assert client.cancel(start_a_long_call(client, backend)[0])["status"] == "cancelled"
    daemon.stop()


@pytest.mark.threads
def test_a_long_one_holds_nobody_up_and_can_be_cancelled(launcher, backend):
    """The library cannot be stopped, so its memory comes back only after the cancel."""
    daemon = launcher.start()
    client = launcher.connect(daemon)
    job, before = start_a_long_call(client, backend)
    with closing(Client(daemon.address, "neighbour")) as neighbour:
        assert neighbour.inline("det", a=[[2]]) == 2
    assert client.cancel(job)["status"] == "cancelled"
    assert client.inline("add", a=1, b=2) == 3 and client.names() == ["a"]
    assert client.used_bytes() > before
    eventually(lambda: client.used_bytes() == before, "the memory to come back")


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("op", ["solve", "inv", "cholesky", "qr", "eigh", "eig", "svd"])
def test_verify_judges_the_residual(client, op, dtype):
    a = positive(sample(dtype, (2, 9, 9)))
    operands = {"a": a, "b": a[0, 0]} if op == "solve" else {"a": a}
    verdict = client.run(op, **operands, verify=True)["verify"]
    assert verdict["ok"] and 0 < verdict["residual"] < 20 * np.finfo(dtype).eps
    assert not client.run(op, **operands, verify={"rtol": 1e-20})["verify"]["ok"]


def test_verify_runs_an_expression_again(client):
    client.upload("a", positive(sample("float64", (450, 450))))
    verdict = client.run("eval", expr="trace(inv(a))", verify=True)["verify"]
    assert verdict["ok"] and "residual" not in verdict


def test_several_results_come_back_inline(client):
    sign, size = map(from_json, client.run("slogdet", a=[[0, 2], [1, 0]])["results"])
    assert (sign, size) == (-1, pytest.approx(np.log(2)))


@pytest.mark.parametrize(
    ("expr", "code", "words"),
    [
        ("inv(ones((2, 3)))", "shape_mismatch", "square"),
        ("det([1])", "shape_mismatch", "square"),
        ("svd([1])[0]", "shape_mismatch", "a matrix"),
        ("solve(eye(2), ones(3))", "shape_mismatch", "a row for each"),
        ("solve(eye(2), 1)", "shape_mismatch", "a row for each"),
        ("solve(ones((2, 1, 1)), ones((3, 1, 1)))", "shape_mismatch", "broadcast"),
        ("lstsq(eye(2), ones(3))[0]", "shape_mismatch", "a row for each"),
        ("cond(ones((2, 3)), 1)", "shape_mismatch", "square"),
        ("cond(ones((2, 0)))", "shape_mismatch", "empty"),
        ("lstsq(eye(2), ones(2), 1j)[0]", "dtype_mismatch", "fit"),
        ("svd(ones((20000, 2)))[1]", "too_large", "2^28"),
        ("det(eye(40000))", "too_large", "2^30"),
        ("vector_norm([1], ord='nuc')", "invalid_request", "only a matrix"),
    ],
)
def test_a_bad_call_says_why(client, expr, code, words):
    assert words in client.refusal(code, "eval", expr=expr)["message"]
