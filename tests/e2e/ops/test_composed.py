"""The ops that are composed from others, against NumPy, on arrays of awkward shapes."""

import numpy as np
import pytest
from harness.cases import cases, numpy_of
from harness.oracle import assert_close, assert_same, evaluate, from_json, sample, whole
from harness.programs import program, run


def with_nan(array, *positions):
    array.flat[list(positions)] = np.nan
    return array


ARRAYS = {
    "v": sample("float64", 13),
    "w": sample("float32", 4),
    "long": sample("float64", 1009),
    "one": np.array([2.5]),
    "none": np.zeros(0),
    "hollow": np.zeros((0, 3), "float32"),
    "m": sample("float64", (5, 7)),
    "square": whole("int64", (3, 4, 4), -2, 3),
    "cube": sample("float32", (3, 5, 7)),
    "gaps": with_nan(sample("float64", (5, 7), 1), 3, 8, 9, *range(28, 35)),
    "i": whole("int64", 13, 0, 5),
    "many": whole("int32", 1009, 0, 300),
    "small": whole("uint8", (5, 7), 0, 255),
    "flags": sample("bool", (5, 7)),
}

LANGUAGE = """
    m.sum() ; m.sum(0) ; m.max(1) ; sum(m, 0) ; (m + 1).mean(axis=1, keepdims=True).T ; cube.mT
    m.reshape(7, 5) ; m.reshape((-1,)) ; cube.transpose(1, 0, 2) ; m.astype(w.dtype).flatten()
    m.shape ; m.shape[::-1] ; w / m.shape[-1] ; w * m.size + m.ndim ; m.shape == (5, 7)
    ones(m.shape) ; reshape(cube, cube.shape[:1] + (-1,)) ; zeros((2,) * 3) ; (1 < 2) + (2 >= 2.0)
    [v.min(), v.max(), 1] ; [[w, w], [-w, w]] ; v[:v.size // 2] ; m[..., 2 + 1, np.newaxis]
    v[-v.ndim::-2 * 1] ; logaddexp(w * 100, w[0]) ; logaddexp([inf, -inf, nan], [inf, -inf, 1])
    nextafter(w, 0) ; nextafter([0, inf], [-1, 0]) ; positive(small)
"""

SHAPES = """
    concatenate([v, w, i]) ; concatenate((m, m * 2, m[:, :0]), axis=-1) ; concatenate([none, none])
    concatenate([m, v], None) ; concatenate([hollow, w[None, :3]]) ; concat([flags, flags], axis=1)
    stack([m, small], 1) ; stack([v.sum(), 1]) ; stack([hollow], -1) ; append(m, m[:1], 0)
    vstack([v, v]) ; vstack([m, m[0]]) ; hstack([v, 1]) ; hstack([m, m]) ; column_stack([m, v[:5]])
    pad(m, 1) ; pad(cube, (2, 0), constant_values=7) ; pad(small, ((0, 1), (3, 2)), 'edge')
    pad(w, 11, 'wrap') ; pad(m, (9, 13), 'reflect') ; pad(m, 12, 'symmetric') ; pad(hollow, 1)
    pad(one, 3, 'reflect') ; pad(flags, 1) ; pad(m * 2, 1, 'edge')[2:, 1:-1] - m ; pad(v[0], 2)
    tile(v, 3) ; tile(m, (2, 1, 3)) ; tile(cube, 2) ; tile(m, 0) ; tile(none, (2, 2)) ; tile(2, 3)
    repeat(m, 2) ; repeat(cube, 3, 1) ; repeat(v, 0) ; repeat(one, 7) ; repeat(none, 2) ; flip(cube)
    flip(cube, (0, -1)) ; flip(none) ; expand_dims(m, (0, -1)) ; squeeze(m[None, :1])
    squeeze(m[None, :1], 0) ; moveaxis(cube, (0, 1), (-1, 0)) ; swapaxes(cube, 0, -1) ; ravel(m.T)
    broadcast_to(w + 1, (2, 4))[1] ; sliding_window_view(m + 1, (2, 3)) ; array([1, 2], 'float32')
    sliding_window_view(m, 7, 1) ; full_like(small, 3) ; zeros_like(m, 'int8') ; ones_like(none)
    tril(m) ; triu(cube, 2) ; tril(flags, -1) ; triu(gaps, -9) ; eye(0) ; eye(3, 5, -1, 'bool')
    diag(w) ; diag(i, -2) ; diag(one, 1) ; diag(none, 2) ; diag(m, 3) ; diag(m, -9)
    diagonal(cube, -1, 2, 0) ; trace(square, 1, 1, 2) ; trace(small) ; trace(hollow)
"""

STATISTICS = """
    median(v) ; median(w) ; median(one) ; median(none) ; median(small, 0) ; median(long)
    median(cube, (0, 2), keepdims=True) ; median(gaps, 1) ; median(hollow, 1) ; median([1, inf])
    nanmedian(gaps) ; nanmedian(gaps, 1) ; nanmedian(gaps, 0, keepdims=True) ; median(v[0])
    quantile(long, [0, 0.01, 0.5, 1]) ; quantile(cube, 0.3, 1) ; quantile(m, [[0.2], [0.7]], -1)
    quantile(gaps, [0.1, 0.9], 1) ; nanquantile(gaps, [0.1, 0.9], 1, keepdims=True)
    percentile(small, 35, method='lower') ; percentile(small, 35, 0, method='higher')
    percentile(many, [12.5, 50], method='nearest') ; nanpercentile(gaps, 40, method='midpoint')
    prod(m, 0) ; prod(none) ; prod(small) ; prod(long / 3) ; prod(flags, 1) ; nanprod(gaps, 1)
    cumprod(v) ; cumprod(cube, 1) ; cumprod(small) ; cumprod(none) ; cumprod(one) ; cumprod(gaps, 0)
    cumprod(1 + long / 100) ; cumulative_prod(m, axis=1, include_initial=True) ; ptp(m, 1)
    cumulative_sum(i, include_initial=True) ; average(m, 0, abs(v[:5]))
    average(m, 0, float32(abs(v[:5]))) ; average(float32(small), weights=small)
    average(small, weights=small) ; average(v) ; count_nonzero(flags, 1) ; cov(m) ; cov(v)
    cov(v, i, bias=True) ; cov(gaps) ; cov(small, rowvar=False, ddof=2) ; corrcoef(m)
    corrcoef(v, i) ; corrcoef(v)
"""

SIGNALS = """
    diff(v) ; diff(cube, 3, 1) ; diff(small, axis=0) ; diff(flags, 2) ; diff(one) ; diff(w, 9)
    diff(m, prepend=0, append=m[:, :2]) ; diff(none) ; gradient(v) ; gradient(w, 0.5)
    gradient(i[:2]) ; gradient(small, axis=0) ; gradient(cube, cumsum(abs(v[:5])), axis=1)
    gradient(gaps, axis=1) ; trapezoid(v) ; trapezoid(cube, dx=0.1, axis=1)
    trapezoid(m, v[:5], axis=0) ; trapezoid(m, m) ; trapezoid(one) ; trapezoid(none)
    convolve(long, v) ; convolve(w, v, 'same') ; convolve(one, one) ; convolve(v, w, 'same')
    convolve(v, w, 'valid') ; convolve(i, i) ; convolve(v, gaps[0], 'same') ; correlate(v, w)
    correlate(w, v, 'same') ; correlate(w, v, 'full') ; correlate(v, [1, inf], 'full')
    convolve2d(m, square[0]) ; convolve2d(m, m[:2, :3], 'same') ; convolve2d(m, square[0], 'valid')
    convolve2d(m[:2, :2], m) ; convolve2d(m[:2, :3], m, 'same')
    convolve2d(small, square[1], 'same', 'symm') ; correlate2d(m, m[:2, :3], 'same', 'wrap')
    correlate2d(gaps, m[:1, :2], fillvalue=2)
"""

ALGEBRA = """
    einsum('ij,j', m, v[:7]) ; einsum('ij,kj->ki', m, small) ; einsum('bii->bi', square)
    einsum('...ii', square) ; einsum('ji', m) ; einsum('ij->', small) ; einsum('i,j', v, w)
    einsum('bij,bjk->bik', square, square) ; einsum('...j,ij->i...', cube, m)
    einsum('i,i', none, none) ; einsum('ij,kl,jk,l', m, m, m.T, v[:7])
    einsum('ij,ij->j', m, m[:1]) ; einsum(',i', 2, i) ; einsum('ij,ik', hollow, hollow)
    einsum('ij,kj', flags, flags) ; einsum('aB, c -> cB', m, one) ; tensordot(cube, m)
    tensordot(m, cube, ([1, 0], [2, 1])) ; tensordot(v, w, 0) ; tensordot(m, m, (0, 0))
    outer(m, w) ; outer(none, v) ; kron(m, square) ; kron(v, m) ; kron(2, w) ; kron(hollow, m)
    vecdot(cube, m) ; vecdot(m, m, axis=0) ; cross(m[:, :3], w[:3])
    cross(square, square[::-1], axis=0) ; matrix_power(square, 0) ; matrix_power(square, 1)
    matrix_power(square, 13) ; np.linalg.norm(v, 1) ; np.linalg.norm(m, 'fro')
    np.linalg.norm(m, inf) ; np.linalg.norm(m, -1) ; np.linalg.norm(cube, 1, (2, 0), keepdims=True)
    np.linalg.norm(gaps, 3, 1) ; np.linalg.norm(i, 0) ; np.linalg.norm(m, -inf, 0)
    np.linalg.norm(m, 2, 1) ; vector_norm(cube, ord=inf) ; vector_norm(none)
    vector_norm(small, axis=0, ord=-2) ; matrix_norm(cube)
    matrix_norm(cube, ord=-inf, keepdims=True) ; dot(m, v[:7]) ; dot(cube, m.T) ; dot(2, w)
    dot(m, cube.mT) ; m.T.dot(m)
"""

INDEXING = """
    v[i] ; m[i, -i] ; m[:, i] ; m[[[0], [4]], [1, 2]] ; cube[1, :, i] ; cube[:, i, 2] ; v[argmax(v)]
    cube[[0, 2], ..., [1, 3]] ; cube[None, ::-1, i, None] ; (m * 2).T[i][1:] ; m[[]]
    cube[..., i, i] ; take(v, many, mode='wrap') ; take(m, i - 2, 0, mode='clip')
    take_along_axis(m, argsort(m, 0), 0) ; take_along_axis(cube, argmax(cube, 1, keepdims=True), 1)
    take_along_axis(m[:1], small % 7, 1) ; searchsorted(sort(long), m)
    searchsorted(sort(many), many, 'right') ; searchsorted(none, v)
    searchsorted(sort(gaps, None), gaps) ; searchsorted(sort(gaps, None), gaps, 'right')
    searchsorted(one, 2.5) ; searchsorted(v, none) ; isin(small, many)
    isin(gaps, gaps[0], invert=True) ; isin(v, none) ; interp(long, sort(v), i)
    interp(gaps, sort(w), w, -1, 9) ; interp(2.5, one, one) ; interp(sort(v), sort(v), v)
    sum(v[v > 0]) ; mean(m[m > 0]) ; m[flags].std(ddof=1) ; max(small[flags])
    mean(m[v[:5] > 0], axis=0) ; nanmean(gaps[flags]) ; sum(gaps[gaps == gaps]) ; all(flags[flags])
    prod(small[~flags]) ; mean(i[i > 9]) ; np.linalg.norm(cube[cube > 0])
    min(cube[w[:3] < 99], axis=0)
"""

SCATTER = """
    add_at(v, i, v) ; add_at(m, i - 2, v[:7]) ; add_at(small, [[0, 0], [1, 0]], small[0])
    add_at(w, 1, 2) ; add_at(v, [], 1) ; add_at(zeros(300), many, long)
    add_at(zeros(5), i[:7], gaps[0]) ; add_at(zeros(2), [0, 1, 0, 1], [1e300, 1e-300, inf, 1e-300])
    histogram(long, 7, weights=long)[0]
    histogram(gaps, [-3, 0, 0, 5], weights=square[0, 0, 0] + small)[0]
    histogram(i, 4, (0, 4), weights=v)[0] ; histogram(none, 2, weights=none)[0]
"""


@pytest.fixture
def arrays(client):
    for name, array in ARRAYS.items():
        client.upload(name, array)


def result(client, expr):
    return from_json(client.run("eval", expr=expr)["result"])


COUNTED = """
    long[long > 0] ; m[flags] * small[flags] ; cube[:, flags] ; m[v[:5] > 0, 1:] ; v[v > 99]
    none[none > 0] ; m[i[:5] > 1, 2] ; (m.T + 1)[flags.T][1:] ; median(gaps[gaps == gaps])
    argmax(v[v < 0]) ; v[v > 0].size ; flatnonzero(gaps) ; nonzero(flags)[0] ; nonzero(cube > 5)[2]
    nonzero(hollow)[1] ; unique(many) ; unique(gaps) ; unique(none) ; unique(flags) ; unique(one)
    unique_counts(many)[1] ; unique_counts(none)[1] ; unique_all(small)[1]
    unique_inverse(small)[1] ; unique_all(gaps)[0] ; unique_values(gaps).size ; extract(flags, m)
    compress(i[:3], m, 1) ; bincount(many) ; bincount(many, long) ; bincount(i[:0])
    bincount(i, minlength=9) ; bincount(flags[0]) ; repeat(v, i) ; repeat(m, i[:7], 1)
    repeat(m, [2])
"""

SEVERAL = """
    meshgrid(v, i)[0] ; meshgrid(v, w, m, indexing='ij')[2] ; meshgrid(one)[0]
    meshgrid(v, none, w)[1] ; broadcast_arrays(m, 2, cube)[1] ; unstack(m, axis=1)[6]
    histogram2d(long, many, (3, 7))[0] ; histogram2d(v, i, 4, [[-3, 3], [1, 4]], weights=v)[0]
    histogram2d(long, many)[2]
"""

FAMILIES = {
    "counted": COUNTED,
    "several": SEVERAL,
    "language": LANGUAGE,
    "shapes": SHAPES,
    "statistics": STATISTICS,
    "signals": SIGNALS,
    "algebra": ALGEBRA,
    "indexing": INDEXING,
    "scatter": SCATTER,
}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_means_what_it_does_in_numpy(client, arrays, subtests, family):
    for expr in cases(FAMILIES[family]):
        with subtests.test(expr):
            expected = numpy_of(expr, ARRAYS)
            # Sums of terms up to about 100 may cancel, and are added in another order than NumPy's.
            cancels = family in ("statistics", "signals", "algebra") and expected.dtype.kind == "f"
            atol = 500 * float(np.finfo(expected.dtype).eps) if cancels else 0
            assert_close(result(client, expr), expected, ulps=64, atol=atol)


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        ("extract(i > 2, v, size=13, fill_value=nan)", "append(v[i > 2], full(sum(i <= 2), nan))"),
        ("flatnonzero([0, 3, 0, 1], size=3, fill_value=-1)", "array([1, 3, -1])"),
        ("compress([False, True], m, 1, size=2)", "m[:, [1, 1]] * [1, 0] + 0.0"),
        ("extract(none, none, size=2)", "zeros(2)"),
        ("unique(i, size=7)", "append(unique(i), zeros(7 - unique(i).size, int))"),
        ("bincount(many, size=400)", "bincount(many, minlength=400)"),
        ("bincount(i, size=2**20 + 1)[:9]", "bincount(i, minlength=9)"),
        ("bincount(many, many, size=300)", "bincount(many, many, 300)"),
        ("repeat([5, 6, 7], [2, 0, 1], size=4)", "array([5, 5, 7, 0])"),
    ],
)
def test_size_makes_room_for_what_the_data_decides(client, arrays, expr, expected):
    assert_same(result(client, expr), numpy_of(expected, ARRAYS))


REFUSALS = {
    "shape_mismatch": """
        concatenate([m, v]) ; stack([v, w]) ; [v, w] ; squeeze(m, 0) ; flip(m, 2) ; tril(v)
        diag(cube) ; pad(none, 1, 'edge') ; broadcast_to(v, 2) ; sliding_window_view(w, 5)
        median(m, 2) ; diff(v[0]) ; gradient(m) ; gradient(v, w) ; convolve(none, v)
        convolve2d(m, square[0, :1].T @ long[None], 'valid') ; einsum('ij,j', m, v) ; einsum('i', m)
        tensordot(m, m, 1) ; vecdot(m, one) ; cross(w, w) ; cov(cube) ; matrix_power(m, 2)
        m[i, w > 0] ; m[i, i, i] ; m[i, [0, 1]] ; sum(v[w > 0]) ; v[many] ; none[i]
        take_along_axis(m, i, 0) ; searchsorted(m, 1) ; interp(v, v, w) ; add_at(w, i + 4, 1)
        average(m, weights=v) ; histogram(v, weights=w)[0] ; expand_dims(cube, (0, 1, 2, 3, 4, 5))
    """,
    "dtype_mismatch": """
        v[v] ; bincount(v, size=3) ; add_at(i, i, v) ; repeat(v, 1.5) ; nextafter(float16(v), 0)
    """,
    "invalid_data": """
        quantile(v, 1.5) ; quantile(v, [0.5, nan]) ; bincount(i - 1, size=9) ; bincount(i, size=2)
        extract(v < 99, v, size=12) ; max(v[v > 99]) ; repeat(v, -1) ; average(v, weights=v * 0)
    """,
    "invalid_request": """
        pad(v, -1) ; pad(m, [1, 2, 3]) ; pad(v, i) ; flip(m, (0, 0)) ; diagonal(m, 0, 1, 1)
        diff(v, 65) ; einsum('i->j', v) ; einsum('i->ii', v) ; einsum('i,j', v) ; einsum('i$', v)
        einsum('i-', v) ; einsum('...->', v) ; tensordot(m, m, 9) ; norm(m, 3) ; tile(v, (2**55,))
        eye(2**56)
    """,
}


@pytest.mark.parametrize("code", REFUSALS)
def test_bad_input_is_told_in_the_users_terms(client, arrays, subtests, code):
    for expr in cases(REFUSALS[code]):
        with subtests.test(expr):
            message = client.post({"op": "eval", "expr": expr}).error(code)["message"]
            assert message.count("at column") <= 1, message


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_quantile_of_a_long_vector_needs_no_sort(client, dtype):
    values = sample(dtype, 2**22 + 2) ** 9
    values[:9] = [-np.inf, np.inf, 0, -0.0, 1e-40, -1e-40, np.finfo(dtype).max, 1, 1]
    client.upload("a", values)
    values = np.sort(values)
    for q in [0, 1e-6, 0.5, 0.731, 1]:
        for method in ["lower", "higher"] if q == 0.5 else ["nearest"]:
            expected = np.quantile(values, q, method=method)
            assert result(client, f"quantile(a, {q}, method='{method}')") == expected, q
    assert result(client, "median(floor(clip(a, -1, 1) + 0.5) + 3)") == 3
    assert result(client, "median(a, keepdims=True)") == [np.median(values)]
    for nan in ["nan", "copysign(nan, -1)"]:
        assert np.isnan(result(client, f"median(where(a == 1, {nan}, a))"))
    told = client.post({"op": "median", "a": "a"}, "?explain=1").ok()["kernels"]
    assert "sort" not in [kernel["kind"] for kernel in told]


def test_weights_of_many_blocks_reach_their_bins(client):
    keys, weights = whole("int32", 2**21 + 5, 0, 300), whole("float64", 2**21 + 5, -9, 9)
    client.upload("keys", keys)
    client.upload("weights", weights)
    for size in [301, 30_000]:
        client.run("eval", expr=f"bincount(keys, weights, size={size})", out="sums")
        assert_same(client.download("sums"), np.bincount(keys, weights, size))


def test_an_op_takes_a_list_of_operands_and_blames_its_own_parameter(client, arrays):
    joined = client.compute("concatenate", arrays=["w", [1, 2], {"data": [3], "dtype": "int8"}])
    assert_same(joined, np.append(ARRAYS["w"], [1, 2, 3]))
    assert client.refusal("invalid_request", "stack", arrays=[])["field"] == "arrays"
    assert client.refusal("shape_mismatch", "median", a="m", axis=2)["field"] == "axis"
    assert client.inline("norm", a=[[3, 4]], ord="fro") == 5


def test_a_definitions_names_hide_no_resident(client):
    for name in ("a", "rows", "q"):
        client.upload(name, np.arange(len(name) + 4.0))
    assert client.inline("quantile", a="rows", q=0.5) == 3.5


def test_joins_masks_and_scatters_work_in_a_loop(client, arrays):
    steps = [
        "v = concatenate([v[1:], [mean(v[v > -1])]])",
        "v = add_at(v, i, pad(v[1:], (1, 0)) / 8)",
    ]
    run(client, program(*steps, iterations=5))
    v = ARRAYS["v"]
    for _ in range(5):
        for step in steps:
            v = evaluate(step.removeprefix("v = "), v=v, i=ARRAYS["i"])
    assert_close(client.download("v"), v, atol=1e-13)


@pytest.mark.parametrize(
    "expr", ["tril(flip(m))", "pad(m, 1, 'edge')[2:] * 2", "diag(v) + eye(13)"]
)
def test_rearranging_fuses_into_one_task(client, arrays, expr):
    plan = client.post({"op": "eval", "expr": expr}, "?explain=1").ok()
    assert len(plan["kernels"]) == 1, plan


def test_a_column_can_be_named(client):
    client.request("PUT", "/v1/arrays/t?format=csv", b"time,volts (V)\n0,1.5\n1,2.5\n").ok(201)
    assert client.inline("eval", expr="""t["volts (V)"] * t['time']""") == [0, 2.5]
    client.post({"op": "eval", "expr": "t['time']"}, "?explain=1").ok()
    message = client.refusal("invalid_expression", "eval", expr="t['tme']")["message"]
    assert 'did you mean "time"' in message
    message = client.refusal("invalid_expression", "eval", expr="u['a']", vars={"u": [1]})[
        "message"
    ]
    assert "header" in message


def test_several_results_come_inline_or_under_a_list_of_names(client, arrays):
    expected = np.unique_counts(ARRAYS["many"])
    for actual, theirs in zip(
        client.run("unique_counts", x="many")["results"], expected, strict=True
    ):
        assert_same(from_json(actual), theirs)
    job = client.run("histogram", a="v", bins=3, out=["counts", "edges"])
    assert [result["name"] for result in job["results"]] == ["counts", "edges"]
    assert_same(client.download("edges"), np.histogram(ARRAYS["v"], 3)[1])
    for out in ("x", [], ["x", "x"], ["x", "_y"], ["x", "y", "z"]):
        assert (
            client.refusal("invalid_request", "meshgrid", xi=["v", "w"], out=out)["field"] == "out"
        )


def test_several_results_are_carried_round_a_loop(client):
    swap = {"op": "broadcast_arrays", "args": ["b", "a"], "out": ["a", "b"]}
    run(client, program(swap, "a = a + 1", setup=["a = [1]", "b = [10]"], iterations=3))
    assert (client.values("a"), client.values("b")) == ([12], [2])


def test_counting_first_sees_the_same_draws_and_keeps_nothing(client):
    draw = {"op": "random", "shape": [1009], "out": "x"}
    run(client, program(draw, "y = x[x > 0.5]", "z = y[y < 0.75]"))
    x = client.download("x")
    assert_same(client.download("z"), x[(x > 0.5) & (x < 0.75)])
    client.post(program("x = x + 1", "y = x[x > 0] + [1, 2]")).error("shape_mismatch")
    assert_same(client.download("x"), x)


def test_a_count_follows_queued_jobs_and_may_come_before_a_loop(client, arrays):
    client.submit("eval", expr="v - 1", out="u")
    job = program("y = y * 2", setup=["y = u[u > 0]"], iterations=3)
    assert client.wait(client.post_unawaited(job))["status"] == "succeeded"
    assert_same(client.download("y"), (ARRAYS["v"] - 1)[ARRAYS["v"] > 1] * 8)


@pytest.mark.parametrize(
    "job",
    [
        program("y = v[v > 0]", iterations=2),
        program("v = v + 1", last=["y = unique(v)"], iterations=2),
        program(*["y = v[v > 0]"] * 17),
    ],
)
def test_where_counting_first_cannot_be_done_the_message_shows_size(client, arrays, job):
    assert "size=" in client.post(job).error("invalid_request")["message"]


WRITES = """
    v[v < 0] = 0 ; m[flags] = -m[flags] ; m[v[:5] > 0] = v[:7] ; cube[w[:3] < 99] = cube[::-1, :1]
    small[flags] = [300.5 - 299] ; v[v > 99] = none ; none[none > 0] = 1 ; m[:, v[:7] > 0] = nan
    m[v[:5] > 0, 2] = v[:5][v[:5] > 0] ; v[i] = v ; v[i - 3] = 7 ; long[many] = long[::-1]
    m[i, i] = v ; m[:, i] = v ; cube[[0, 0, 2], ::2] = w[:3, None, None] ; i[i] = i[::-1]
    v[[]] = none ; flags[flags] = False ; hollow[:, [0, 0]] = [1, 2]
"""


@pytest.mark.parametrize("iterations", [1, 3])
def test_arrays_and_masks_in_out_assign_as_numpy_does(client, arrays, subtests, iterations):
    for statement in cases(WRITES):
        target, expr = statement.split(" = ")
        name = target.partition("[")[0]
        counts_first = "[flags]" in expr or "v[:5] > 0, " in target or ":, v[" in target
        if counts_first and iterations > 1:
            continue
        with subtests.test(statement):
            names = {key: array.copy() for key, array in ARRAYS.items()} | {"nan": np.nan}
            for _ in range(iterations):
                exec(f"{target} = np.copy({expr})", {"np": np}, names)
            run(client, program({"op": "eval", "expr": expr, "out": target}, iterations=iterations))
            assert_same(client.download(name), names[name])
            client.upload(name, ARRAYS[name])


@pytest.mark.parametrize("out", ["v[v > 0]", "v[i + 9]", "v[w > 0]", "m[flags]", "m[i]"])
def test_a_write_that_does_not_fit_changes_nothing(client, arrays, out):
    client.post({"op": "eval", "expr": "v", "out": out}).error("shape_mismatch")
    assert_same(client.download(out[0]), ARRAYS[out[0]])


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_product_survives_what_another_order_would_overflow(client, dtype):
    x = np.tile([2.0**600, 2.0**-600, 2.0**-90, -(2.0**90)], (3, 1025)).astype(dtype)
    for expr in ["prod(x)", "prod(x, 1)", "prod(x.T, 0)", "cumprod(x, 1)"]:
        assert np.array_equal(client.evaluate(expr, x=x), eval(expr, vars(np) | {"x": x})), expr
    x = np.array([[5e-324, 1e300, 1e300, 1e-200], [0, 1e300, 1e300, 1e300]], dtype)
    assert np.allclose(client.evaluate("cumprod(x, 1)", x=x), x.cumprod(1), rtol=1e-15, atol=0)
    for x in map(np.array, [range(400), [1e-200, 1, 1e200, 1e200], [1e200, 1, 1e-160, 1e-160]]):
        x = x.astype(dtype)
        assert np.allclose(client.evaluate("prod(x)", x=x), x.prod(), rtol=1e-15, atol=0)
    x = np.array([1.5e308 + 1.5e308j, 1e-300, 2])
    assert np.allclose(client.evaluate("cumprod(x)", x=x)[1:], x.cumprod()[1:], rtol=1e-15)


def test_a_product_too_large_or_too_small_is_as_in_numpy(client):
    x = np.array([[1e300], [-1e300], [1e-300], [1e-64], [np.inf], [np.nan], [0]]) * np.ones(5)
    with np.errstate(all="ignore"):
        for expr, expected in [("prod(x, 1)", x.prod(1)), ("cumprod(x, 1)", x.cumprod(1))]:
            np.testing.assert_allclose(client.evaluate(expr, x=x), expected, rtol=1e-14)
