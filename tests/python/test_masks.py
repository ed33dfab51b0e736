"""Selections by a mask, which are not counted until something needs their length."""

import gpujob.numpy as gnp
import numpy as np
import pytest
from gpujob import errors
from support import assert_same, forms

X, Y = np.random.default_rng(1).normal(size=(2, 6, 7))

UNCOUNTED = """
    x[m] = x[m] ** 2 + y[m]
    x[x > 0] = 1 / np.sqrt(x[x > 0])
    x[1:][x[1:] < 0] *= np.float64(2) * -y[1:][x[1:] < 0]
    x.T[m.T] = np.maximum(y.max() - y.T[m.T], 2)
    n[m] = 3 * abs(x[m]); n[m] //= n[m] % 2; n[m] += x[m] > y[m]
    s = x[m]; t = s; x[...] = 0; s += y[m]; y[m] = t
    s = x[m]; k = m.copy(); m[...] = False; y[k] = s
    r = x[m].mean() + np.sum(y[m] * x[m]) + x[x > 9].sum()
    r = x.astype("float32")[m].mean()
    r = x[x > 9].mean()
    z = x * 1j; z[m] = z[m] * z[m] + 2j; r = z
"""

COUNTED = """
    r = x[m] + 1
    r = np.exp(x[m]) * x[m][::-1]
    r = x[m] + np.arange(int(m.sum()))
    r = x[m] * x[m][:1]
    r = x[m] @ y[m] + np.matmul(x[m], y[m])
    r = x[m].sum(keepdims=True) + x[m].max() + x[m].mean(0) + n[m].mean() + np.nansum(x[m])
    r = x[m]; r[0] = 5; r += y[m]; y[m] = r
    r = x[m]; v = r[1:]; r *= 2; x[m] = r; r = v
    x[m[::-1]] = y[m]
    x[m[::-1]] += y[m]
    x[m] = y[y == y.max()]
    x.reshape(-1)[m.reshape(-1)] = y[m]
    s = x[m]; m[...] = m[::-1].copy(); y[m] = s
    r = x[m]; r = r[r > 0]
    r = x[m]; np.negative(r, out=r)
    r = np.concatenate([x[m], y[m]])
    x[m] = x[m].mean()
"""


def run(program, module):
    names = {"np": np, "x": module.array(X), "y": module.array(Y), "r": module.zeros(())}
    names |= {"m": names["y"] > 0, "n": module.ones(X.shape, "int16")}
    exec(program, names)
    return [names[name] for name in "xynr"]


@pytest.mark.filterwarnings("ignore:Mean of empty")
@pytest.mark.parametrize("program", forms(UNCOUNTED, COUNTED))
def test_a_program_has_numpys_effects(gpu, jobs, program):
    results = run(program, gnp)
    assert program in forms(COUNTED) or not jobs()
    for result, expected in zip(results, run(program, np), strict=True):
        assert_same(result, expected, 1e-6)


def test_mistakes_are_still_refused(gpu):
    x, n = gpu.put(X), gpu.put(np.ones(X.shape, int))
    with pytest.raises(errors.ShapeMismatchError):
        x[x > 0] + x[x > 1]
    with pytest.raises(errors.ShapeMismatchError):
        x[x > 0] = x[x > 1]
    with pytest.raises(errors.DtypeMismatchError):
        n[x > 0] += x[x > 0]


def test_a_mask_is_counted_once(gpu, jobs):
    x, y = gpu.put(X), gpu.put(Y)
    mask = x > 0
    assert len(x[mask]) == len(y[mask]) == (X > 0).sum() and len(jobs()) == 1


def test_a_loop_may_write_through_a_mask(gpu):
    def halve(x):
        x[x > 0.1] /= 2
        return x

    assert_same(gpu.loop(halve, gpu.put(X), iterations=3), halve(halve(halve(X.copy()))))


def test_kept_selections_let_their_sources_go(gpu, client):
    kept = []
    for i in range(100):
        x = gpu.put(X + i)
        kept.append(x[x == x.max()])
    arrays = client.get("/v1/arrays?prefix=gpujob_tmp_")["arrays"]
    assert sum(array["shape"] == [6, 7] and array["dtype"] == "float64" for array in arrays) < 50
    assert_same(np.concatenate(kept), X.max() + np.arange(100))
