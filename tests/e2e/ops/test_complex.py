"""Complex numbers in expressions, ops and programs, against NumPy."""

import numpy as np
import pytest
from harness.cases import check_cases, numpy_of
from harness.oracle import COMPLEX, DTYPES, assert_close, assert_near, assert_same, sample, whole
from harness.programs import program, run

FUNCTIONS = """
    abs sign sqrt square reciprocal negative exp exp2 expm1 log log2 log10 log1p sin cos tan sinh
    cosh tanh arcsin arccos arctan arcsinh arccosh arctanh rint conj real imag angle isnan isinf
    isfinite logical_not
"""

EXACT = """
    z + w ; z - m ; 2 - z ; -z ; z * 2 ; z * 1j ; m * 2j ; f + 1j ; i - 1j ; (1 + 2j) * (3 - 1j) / 2
    z.real ; z.imag.T ; m.imag ; i.real ; z.conj() ; conj(i) ; complex(m, i) ; complex(f, 1)
    z == w ; z != z ; z == z.real ; z < w ; z >= z.real ; maximum(z, w) ; minimum(gaps, z) ; bool(z)
    where(m > 0, z, 1) ; where(z, m, 2j) ; complex64(z) ; complex128(w) ; complex64(i) ; round(z)
    z.T ; z[::-1, 2] ; roll(z, 2, 1) ; roll(w, -3) ; z[i] ; z[m > 0] ; z[:, :0] ; pad(z, 1)
    tril(w) ; concatenate([z, w, m]) ; stack([z[0, 0], 1j]) ; tile(w, 2) ; [1, 2j, True]
    z[0, 0] + m ; zeros(3, 'complex64') ; full((2,), 1 - 1j) ; full_like(w, 2j)
    eye(2, dtype='complex128') ; arange(3, dtype='complex64')
    linspace(0, 1, 3, dtype='complex128') ; diag(z[0]) ; diff(z) ; sort(z) ; argsort(rint(z / 4), 0)
    sort(rint(z / 4), None) ; unique(rint(z / 4)) ; isin(z, z[1]) ; f * 1j**2 ; w * (1 + 1j)**-2
    1j**99 ; 0j**0 ; 0j**2.5 ; any(z * 0) ; all(z, 0) ; count_nonzero(rint(z / 4)) ; large.T
    complex64(large).T ; roll(large, 3)
"""

SUMS = """
    z * w ; z / w ; 1 / z ; z / 2 ; m / z ; w**2 ; z**5 ; z**-1 ; z**0.5 ; z**1.5 ; z**0 ; 2**z
    1j**2 ; w * 2**1j ; f * (1 + 2j)**0.3 ; 1j**101 ; z**(w / 4) ; (z * 0)**z.real**2
    z * 1e200 / (z.T[0, 0] * 1e200) ; angle(w, True) ; angle(i) ; sum(z) ; sum(w, 0)
    mean(z, 1, keepdims=True) ; sum(z[m > 0]) ; sum(z[:0], 0) ; nanmean(gaps, 0) ; var(z)
    std(w, 1, ddof=1) ; nanvar(gaps) ; np.linalg.norm(z) ; np.linalg.norm(w, 1, 0) ; sum(large)
    prod(z, 0) ; prod(w / 4) ; prod(z[:0]) ; nanprod(gaps, 1) ; prod(z[m > 0]) ; cumprod(z[0])
    cumsum(z, 1) ; cumsum(w) ; average(z, 0, abs(m[:, 0])) ; cov(z) ; corrcoef(z) ; trace(z)
    z @ z.T ; m @ z.T ; w @ f.T ; z @ z[0] ; z[0] @ z[1] ; dot(z, i.T) ; vecdot(z, z)
    large @ large.T ; einsum('ij,kj', z, w) ; einsum('ij->j', z) ; outer(z[0], w[1]) ; kron(z, w)
    z[:, :0] @ z[:, :0].T ; matrix_power(z[:, :5], 3) ; polyval([1, 2j, 3], m) ; polyval(z[0], z)
    gradient(z[0]) ; convolve(z[0], w[1, :3]) ; correlate(z[0], z[1, :3], 'full')
    correlate(z[1, :3], z[0], 'same') ; convolve2d(z, z[:2, :2]) ; correlate2d(z, z[:2, :2], 'same')
    trapezoid(z) ; add_at(z[0], i[0], z[1]) ; interp(m, sort(m[0]), z[0])
"""

ARRAYS = {
    "z": sample("complex128", (5, 7)),
    "w": sample("complex64", (5, 7)),
    "large": sample("complex128", (130, 259)),
    "m": sample("float64", (5, 7)),
    "f": sample("float32", (5, 7)),
    "i": whole("int64", (5, 7), 0, 5),
    "gaps": np.where(
        whole("int64", (5, 7), 0, 5) == 0, complex(1, np.nan), sample("complex128", 7)
    ),
}


def grid(dtype, sizes):
    """Each size with each sign, as each part."""
    parts = np.concatenate([sizes, np.negative(sizes)])
    numbers = np.empty((parts.size, parts.size), dtype)
    numbers.real, numbers.imag = parts[:, None], parts
    return numbers


def test_what_needs_no_rounding_has_numpys_values(client, subtests):
    check_cases(client, subtests, EXACT, ARRAYS, lambda ours, theirs: assert_close(ours, theirs, 0))


def test_products_and_sums_are_near_numpys(client, subtests):
    check_cases(client, subtests, SUMS, ARRAYS, assert_near)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_functions_hold_on_branch_cuts_and_at_every_size(client, subtests, dtype):
    """NumPy's own log1p and expm1 lose digits near 0, so the answers come from long doubles."""
    z = grid(dtype, [0, 1e-3, 0.3, 0.99, 1, 1.01, 2, 7, 30])
    far = grid(dtype, [1e-30, 1e30]) if dtype == "complex64" else grid(dtype, [1e-300, 1e300])
    client.upload("z", z)
    client.upload("far", far)
    wide = {"z": z.astype(np.clongdouble), "far": far.astype(np.clongdouble)}
    reaching = [
        "abs",
        "sign",
        "sqrt",
        "log",
        "reciprocal",
        "arcsin",
        "arccos",
        "arccosh",
        "arctanh",
    ]
    names = FUNCTIONS.split()
    for expr in [f"{name}(z)" for name in names] + [f"{name}(far)" for name in reaching]:
        with subtests.test(expr), np.errstate(all="ignore"):
            expected = numpy_of(expr, wide).astype(numpy_of(expr, {"z": z, "far": far}).dtype)
            assert_close(client.evaluate(expr), expected, 32)


def parts(z):
    return np.stack([z.real, z.imag])


@pytest.mark.parametrize("dtype", COMPLEX)
def test_each_part_holds_at_nan_infinities_and_the_ends_of_the_range(client, subtests, dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, 1, 2, np.log(info.max) + 0.1, info.max, np.inf, np.nan]
    z = grid(dtype, sizes)
    client.upload("z", z)
    names = "sqrt exp log sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh"
    for name in names.split():
        with subtests.test(name), np.errstate(all="ignore"):
            ours = parts(client.evaluate(f"{name}(z)"))
            theirs = parts(getattr(np, name)(z.astype(np.clongdouble)).astype(dtype))
            # Beside a NaN, the standard leaves most signs open.
            is_open = np.isnan(theirs).any(0)
            ours, theirs = (np.where(is_open, abs(w), w) for w in (ours, theirs))
            # A subnormal angle has too few digits for its product with a huge size.
            is_blunt = (name != "log") & (abs(parts(z)) == info.smallest_subnormal).any(0)
            assert_close(ours[:, ~is_blunt], theirs[:, ~is_blunt], 32, info.tiny)
            assert (np.isfinite(ours) == np.isfinite(theirs))[:, abs(z) < 3].all()


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        ("expm1(complex(-inf, [inf, nan]))", ["-1+0j", "-1+0j"]),
        ("expm1(complex([inf, inf, nan], [0, inf, 0]))", ["inf+0j", "inf+nanj", "nan+0j"]),
        ("sign(complex([2, -inf, inf], [inf, 3, nan]))", ["0+1j", "-1+0j", "nan+nanj"]),
        ("abs(sign(complex([1.7e308, 5e-324], [1.7e308, 5e-324]))) > 0.999", [True, True]),
        ("signbit(cos(complex([0, 1, 4], 0)).imag)", [True, True, False]),
    ],
)
def test_special_cases(client, expr, expected):
    assert client.inline("eval", expr=expr) == expected


def test_nans_sort_as_in_numpy(client):
    z = np.random.default_rng(1).permutation(grid("complex128", [1, np.inf, np.nan]).ravel())
    assert_same(client.compute("argsort", a=z), np.argsort(z, stable=True))


def test_functions_share_their_own_constants(client):
    client.upload("z", ARRAYS["z"])
    expr = " + ".join(f"log(z + {k}) + arctan(z / {k})" for k in range(1, 12))
    assert_near(client.evaluate(expr), numpy_of(expr, ARRAYS))


def test_dtypes_combine_as_in_numpy(client):
    for first in COMPLEX:
        for second in {*DTYPES, *COMPLEX} - {"bfloat16"}:
            job = client.run("eval", expr=f"{first}([1]) + {second}([1])")
            assert job["result"]["dtype"] == np.promote_types(first, second).name


@pytest.mark.parametrize(
    "expr",
    [
        *[
            "float64(z)",
            "int32(z)",
            "floor(z)",
            "z // 2",
            "z % 2",
            "z & 1",
            "hypot(z, 1)",
            "erf(z)",
        ],
        *["max(z)", "argmin(z)", "median(z)", "histogram(z)[0]", "histogram([1], z)[0]"],
        *[
            "take(z, z)",
            "block_sum(z, 2)",
            "bincount(z)",
            "complex(z, 1)",
            "rfft(z)",
            "float32(1j)",
        ],
        *["random(2, seed=1, dtype=complex64, distribution='integers')", "full(2, 1j, float64)"],
    ],
)
def test_no_imaginary_part_is_dropped(client, expr):
    client.refusal("dtype_mismatch", "eval", expr=expr, vars={"z": ["1+2j", 3]})


@pytest.mark.parametrize("expr", ["arange(2j)", "zeros(2j)", "[1, 2][1j]", "linspace(0, 1j)"])
def test_a_size_or_a_bound_is_real(client, expr):
    client.refusal("invalid_expression", "eval", expr=expr)


def test_a_real_array_takes_no_complex_part(client):
    client.upload("m", ARRAYS["m"])
    client.refusal("dtype_mismatch", "eval", expr="1j", out="m[0]")


@pytest.mark.parametrize("dtype", COMPLEX)
def test_a_loop_carries_and_updates_them(client, dtype):
    c = sample(dtype, (9, 33)) / 16
    client.upload("c", c)
    steps = ["z = z*z + c * (1j * iteration - 1)", "z[1:] = z[:-1]", "z[[3, 0]] = conj(z[:2])"]
    run(client, program(*steps, setup=["z = c * 0"], iterations=5))
    z = c * 0
    for iteration in range(5):
        z = z * z + c * (1j * iteration - 1)
        z[1:] = z[:-1].copy()
        z[[3, 0]] = z[:2].conj()
    assert_near(client.download("z"), z)


def test_an_exponent_that_varies_may_be_negative(client):
    run(client, program("z = 2j**(iteration - 3) + (1j * iteration)**-iteration", iterations=3))
    assert_near(client.download("z"), np.array(2j**-1 + 2j**-2))


def test_a_formula_reads_and_writes_them_once(client):
    client.upload("z", ARRAYS["z"])
    job = {"op": "eval", "expr": "exp(z * z) + 1j", "out": "y"}
    (kernel,) = client.post(job, "?explain=1").ok()["kernels"]
    assert kernel["bytes_moved"] == 2 * ARRAYS["z"].nbytes
    assert client.run(**job, verify=True)["verify"]["ok"]


def test_a_number_in_a_job_is_a_string(client):
    assert client.inline("multiply", a=["1.5-2j", 2], b="1j") == ["2+1.5j", "0+2j"]
    assert client.inline("fill", shape=[], value="(nan-infj)") == "nan-infj"
    assert_same(
        client.compute("add", a={"data": [1], "dtype": "complex64"}, b=1), np.complex64([2])
    )
