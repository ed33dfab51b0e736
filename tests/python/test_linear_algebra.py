"""numpy.linalg. Factors whose signs are free are compared by their magnitudes."""

import gpujob.numpy as gnp
import numpy as np
import pytest
from support import assert_matches_numpy, assert_same, forms

RNG = np.random.default_rng(1)
A = RNG.normal(size=(4, 4)) + 3 * np.eye(4)
INPUTS = {
    "a": A,
    "s": A @ A.T,
    "t": RNG.normal(size=(6, 4)),
    "z": RNG.normal(size=(2, 4, 4)) + 1j * RNG.normal(size=(2, 4, 4)),
    "f": A.astype("float32"),
    "i": np.array([[1, 2], [2, 4], [3, 6]]),
}

CALLS = """
    L.solve(a, t[0]), L.solve(z, t.T), L.solve(f, f[0]), L.solve([[2]], i[0, :1]), L.inv(z)
    L.inv(f), L.inv(i[:2] + a[:2, :2]), L.inv(z[:0])
    L.det(z), L.det(i[:2]), L.slogdet(z), L.slogdet(-f), L.slogdet(i[:2]), L.inv(a[:0, :0])
    L.cholesky(s), L.cholesky(s, upper=True), L.matrix_power(a, -2), L.matrix_power(i[:2], 3)
    [abs(x) for x in (*L.qr(t), *L.qr(z, 'complete'), L.qr(t, 'r'), L.qr(t.T, mode='r'))]
    [abs(x) for x in (*L.svd(z), *L.svd(t, False), L.svd(t).Vh, L.svd(s, hermitian=True).U)]
    L.svd(t, compute_uv=False), L.svdvals(f), L.svd(t).U[:, :4] ** 2, L.eigvalsh(a, 'u')
    [abs(x) for x in (*L.eigh(z), *L.eigh(f, 'U'), L.eigh(s).eigenvectors)]
    np.sort(L.eigvals(s)), np.sort(L.eigvals(z)), np.sort(L.eig(a - a.T).eigenvalues.imag)
    [v * w @ L.inv(v) for w, v in (L.eig(s), L.eig(z[0]), L.eig(a - a.T))]
    L.lstsq(t, t[:, 0] ** 2), L.lstsq(t.T, a), L.lstsq(i, [1, 0, 0]), L.lstsq(t, t**2, rcond=0.6)
    L.pinv(t), L.pinv(i), L.pinv(z, 0.5), L.pinv(z, rtol=[0.1, 0.6]), L.pinv(f, rtol=None)
    L.matrix_rank(i), L.matrix_rank(z), L.matrix_rank(t, 2), L.matrix_rank(t, rtol=0.6)
    [L.cond(z, p) for p in (None, 2, -2, 1, -1, np.inf, -np.inf, 'fro', 'nuc')], L.cond(t)
    L.cond(i[:2], 1), L.cond(np.stack([i[:2], a[:2, :2]]), 'fro'), L.cond(f * 0, np.inf)
    L.norm(t, 2), L.norm(z, -2, (1, 2)), L.norm(t, 'nuc', keepdims=True), L.matrix_norm(z, ord=2)
    L.tensorinv(a.reshape(2, 2, 4)), L.tensorinv(a.reshape(4, 2, 2), 1)
    L.tensorsolve(a.reshape(4, 2, 2), s[0]), L.tensorsolve(a.reshape(2, 4, 2), s[0], (0, 2))
    L.multi_dot([t, a]), L.multi_dot([t, a, t.T, t]), L.multi_dot([a[0], t.T, t, a, s[0]])
"""

FAULTS = """
    solve(x, x[0])
    inv(x)
    matrix_power(x, -1)
    cholesky(-x)
    eig(x * np.nan)
    svd(x * np.nan)
    inv(x[0])
    det(x[:1])
    lstsq(x, x[:1])
"""


@pytest.mark.parametrize("form", forms(CALLS))
def test_a_call_matches_numpy(gpu, form):
    assert_matches_numpy(gpu, np, form.replace("L.", "np.linalg."), INPUTS)


@pytest.mark.parametrize("module", ["linalg", "fft"])
def test_all_of_numpys_names_are_there(module):
    assert set(getattr(gnp, module).__all__) == set(getattr(np, module).__all__)


@pytest.mark.parametrize("form", forms(FAULTS))
def test_a_bad_matrix_raises_at_the_call(gpu, form):
    for module in np, gnp:
        with pytest.raises(module.linalg.LinAlgError):
            eval(f"np.linalg.{form}", {"np": module, "x": module.ones((2, 2))})


def test_several_results_take_one_factorisation(gpu, client, jobs):
    values = RNG.normal(size=(50, 40))
    u, s, vh = np.linalg.svd(gpu.put(values), full_matrices=False)
    np.testing.assert_allclose(np.asarray(u) * np.asarray(s) @ np.asarray(vh), values)
    assert len(jobs()) == 1
    steps = u.report["steps"]
    assert [step["op"] for step in steps if "results" in step] == ["svd"]


def test_a_loop_may_factorise(gpu):
    def step(a):
        q, r = np.linalg.qr(a)
        return r @ q

    result = gpu.loop(step, gpu.put(INPUTS["s"]), iterations=500)
    assert_same(np.sort(result.diagonal()), np.linalg.eigvalsh(INPUTS["s"]), 1e-9)
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        gpu.loop(np.linalg.inv, gnp.ones((2, 2)), iterations=2)


def test_what_a_loop_does_not_change_is_factorised_once(gpu, client, jobs):
    a = gpu.put(A)
    assert_same(gpu.loop(lambda x: x + np.matmul(*np.linalg.qr(a)), a, iterations=2), 3 * A, 1e-12)
    reports = [client.get(f"/v1/jobs/{job['id']}") for job in jobs()]
    assert [step["op"] for job in reports for step in job.get("steps", [])].count("qr") == 1


def test_a_published_function_may_factorise(gpu):
    def fit(a, b):
        return np.linalg.lstsq(a, b)[0] + np.linalg.eigh(A @ A.T * gnp.ones(1)).eigenvalues

    t = INPUTS["t"]
    function = gpu.publish(fit, {"a": t, "b": t[:, 0]}, shapes={"a": ("n", 4), "b": ("n",)})
    np.testing.assert_allclose(function(t[:5], t[:5, 1] ** 2), fit(t[:5], t[:5, 1] ** 2))


def test_results_may_be_larger_than_a_reply(gpu):
    values = 4 * np.eye(260)
    x = gpu.put(values)
    assert_same(np.linalg.cholesky(x), values / 2)
    assert_same(abs(np.linalg.qr(x).R), values)
    assert_same(np.cov(x), np.cov(values), 1e-12)
    assert_same(np.fft.fft(x), np.fft.fft(values), 1e-9)
    assert not gpu.arrays
