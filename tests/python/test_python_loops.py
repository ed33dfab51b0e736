"""A Python loop is sent as a loop, and gives what it would have given step by step."""

import gc
import itertools
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import gpujob
import gpujob.numpy as gnp
import numpy as np
import pytest
from gpujob import _cell, _graph, _job, _recorder, _replay, errors
from support import assert_same, forms

A = np.random.default_rng(1).uniform(1, 2, (64, 64))

LOOPS = """
    for _ in range(60): a = a * 0.5 + b
    for _ in range(60): b[1:-1] = (a[2:] + a[:-2]) / 2; a[1:-1] = (b[2:] + b[:-2]) / 2
    for _ in range(60): a[1:-1] = (a[2:] + a[:-2]) / 2
    for _ in range(60): b[1:-1] = (a[2:] + a[:-2]) / 2; a, b = b, a
    for _ in range(60): a, b = b, 2 * b - a + np.roll(b, 1, 0) / 100
    for _ in range(60): a, b = a + b / 100, b - a / 100
    for _ in range(60): a = a / a.max(); b += a.max(0)
    for _ in range(60): a = a + np.ones(64) * [0.5] + b.reshape(32, 128).T.reshape(64, 64)
    for i in range(1, 64): a[i] += a[i - 1] * b[:, i]
    for i in range(62, 0, -1): a[i, 1:] -= a[i + 1, :-1] / b[i, i]
    for i in range(60): a[i : i + 4 : 3] = b[i + 3 : i : -2] + a[i, 0]
    for i in range(64): t = a[i, 0] + 1; a[i] = 0; b[i] = t
    for i in range(60): a = a * (1 + 1 / (i + 1)) - i; b[0] = A[i, 0]; b = np.maximum(b, i / 7 - a)
    for i in range(60): a = (a.astype("float32") * (0.9 + i / 700) + A[0, i]).astype(float)
    for i in range(64): c = c + a[i]
    for i in range(64): c = c + (a[i] > 1.5).sum() * i
    for i in range(64): a[i % 2] += b[i]
    for i in range(64): a[..., i] += b[None, -1 - i][0] * np.sqrt(i)
    for i in range(60): m = a > b; a[m] = a[m] / 2 + i; b[~m] = i; np.add(b, 1, out=b)
    for i in range(60): c = a.copy(); c[1:] = a[:-1] + len(c) + c.shape[1]; a = c
    for _ in range(60): p, q = np.gradient(a); a = a + (p - q) / 64
    for _ in range(60): p, q = np.divmod(a * 7, 3); a = p / 4 + q
    for i in range(64): c = (a if i == 0 else c).astype('int16'); c[i, 0] = a[i].argmax()
    for _ in range(60): c = np.where(a > 1.5, np.nan, a); b += c != c
    for row in a: row -= row.min()
    for i in range(63): a[i, : i + 1] += b[: i + 1, i] * 2; b[i:, i] = i
    for i in range(63): a[i + 1 :, i + 1 :] -= a[i + 1 :, i, None] * b[i, i + 1 :] / 99
    for i in range(1, 64): a[i, :-i] = np.sqrt(b[:-i, i])
"""

# Their sums are added in another order than NumPy's. The infinities lie outside the slices.
TRIANGLES = """
    for i in range(64): a[0, i] = (b[0, i] - b[i, :i] @ a[0, :i] / 99) / b[i, i]
    for i in range(64): b[i:, i] = b[i, i:] = a[:, i] @ a[:, i:] / 9
    for i in range(64): b[i, i:] = np.inf; a[i, 0] = np.dot(b[i, :i], a[1, :i]) + b[i, :i].sum()
    for i in range(64): b[i] = a[:i].T @ a[:i, 0] + (a[:, :i] * 2).sum(1)
    for i in range(63): a[i:, i:] -= np.outer(b[i:, i], b[i, i:]) / 99
"""


def run(program, module):
    names = {"np": module, "A": A, "a": module.array(A), "b": module.array(A.T), "c": 0}
    exec(program, names)
    return [names[name] for name in "abc" if not isinstance(names[name], int)]


@pytest.mark.parametrize("program", forms(LOOPS, TRIANGLES))
def test_a_loop_is_sent_as_a_loop(gpu, client, jobs, program):
    for result, expected in zip(run(program, gnp), run(program, np), strict=True):
        assert_same(result, expected, 1e-12 * (program in TRIANGLES))
    steps = [
        step for job in jobs() for step in client.get(f"/v1/jobs/{job['id']}").get("steps", [])
    ]
    assert len(steps) < 50 and max(step["timings"]["runs"] for step in steps) >= 25


STATEMENTS = """
    a[i] += b[i - 1]
    b[:, i] = a[63 - i] % 5
    a[1:] = a[:-1] + i
    a, b = b, a
    c = c + a[i, i]
    a = (a + b.T) % 1000
    b[i * i % 64] -= 1
    b[i, :i] = 3
    c, a[0] = a[0] * 1, c
    a[i // 2 : i // 2 + 3] += c
    if i % 9 == 0: kept.append(a * 1)
    if i == 25: a = a[::-1]
    for j in range(12): b[j, i] += a[i, j]
    c = b[i]
    d = a[i] + 1; kept[-2:] = [*kept[-1:], d]
    a = np.where(a > 50, i, np.maximum(a, b))
    a[i, :i] += b[0, 64 - i :]
    a[0, i] = b[i, i:] @ a[i:, 1] % 99
    b[:i, :i] = a[:i, :i].T + a[:i, 0].max()
    b[1, :i] = (a[1, :i] * 2)[::-1] + (a[2, i:] + 1)[0]
    a[i:, 3] = a[i:, i:].sum(1) % 99
    a, b = (a + b) % 999, (b - a) % 999
    c += 1
    a, b = b[:], a[:]
    b = b.copy()
    if i in (5, 6, 30): kept.append(b[1:])
    a[i - 20] += 1
    a[0, 0] += b[i + 30 : i + 36].sum()
    a[a % 3 == 0] = i
    b.reshape(-1)[i * 5] += 1
    a[b[i, 0] % 64] -= 1
    a[small[i]] += 2
"""


@pytest.mark.parametrize("seed", range(32))
def test_a_random_loop_matches_numpy(gpu, seed, monkeypatch):
    chooser = random.Random(seed)
    monkeypatch.setattr(_cell, "MAX_BACKLOG", chooser.choice([30, 300, 4096]))
    body = chooser.choices(STATEMENTS.strip("\n").splitlines(), k=chooser.randint(1, 5))
    program = "\n".join(["for i in range(1, 41):", *body])
    results = []
    for module in (gnp, np):
        a, b = (module.array((x * 99).astype(int)) for x in (A, A.T))
        small = module.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9] * 4 + [40])
        exec(
            program, names := {"np": np, "a": a, "b": b, "c": a[5] * 1, "kept": [], "small": small}
        )
        results.append([names["a"], names["b"], names["c"], *names["kept"]])
    for result, expected in zip(*results, strict=True):
        assert_same(result, expected)


@pytest.mark.parametrize(
    "term", ["a[0] * (i + j / 7)", "a[i + j]", "a[i + j, j] * b[j + i, i]", "a[i + j, i : i + 1]"]
)
def test_a_wide_body_stays_within_the_daemons_limits(gpu, term):
    terms = (term.replace("j", str(j * j % 41)) for j in range(40))
    program = f"for i in range(9): b[i] = {' + '.join(terms)}"
    assert_same(run(program, gnp)[1], run(program, np)[1])


@pytest.mark.parametrize(
    "program",
    [
        "for i in range(70): a[i] += 1",
        "for i in range(70): a[-1 - i] += 1",
        "for i in range(70): a[i : i + 3] += b[:3]",
        "a = a.astype('int8')\nfor i in range(80, 130): a[0] = i",
        "for i in range(70): a[0, 0] = a[0, i:].max()",
        "for i in range(70): a[0, :i] = b[0, 50:][:i]",
        "for i in range(70): a[0, 0] = (b[0, i:] + 1)[9]",
        "for i in [*range(40), 40.0]: a[i] += 1",
    ],
)
def test_an_iteration_that_is_wrong_raises_at_once(gpu, program):
    results = []
    for module in gnp, np:
        names = {"a": module.array(A), "b": module.array(A.T)}
        with pytest.raises((IndexError, ValueError, OverflowError)):
            exec(program, names)
        results.append((names["i"], names["a"]))
    assert results[0][0] == results[1][0]
    assert_same(results[0][1], results[1][1])


@pytest.mark.parametrize(
    "statement", ["a[1:n] += 1", "a[0, n::2] += 1", "a[:n] = 0", "a[::n, :] = b[0]", "a[i, :n] = i"]
)
def test_a_bound_that_turns_into_a_float_raises_at_once(gpu, statement):
    results = []
    for module in gnp, np:
        names = {"a": module.array(A), "b": module.array(A.T)}
        with pytest.raises(TypeError, match="slice indices"):
            exec(f"for i, n in enumerate([4] * 60 + [4.0]): {statement}", names)
        results.append(names["a"])
    assert_same(*results)


@pytest.mark.parametrize(
    "statement", ["p, q = np.split(a, 2); p += q", "p, q = np.meshgrid(a[0], a[1]); a = p - q / 2"]
)
def test_a_loop_whose_calls_give_several_arrays_leaves_no_log(gpu, statement):
    program = f"for _ in range(60): {statement}; a /= 2"
    result = run(program, gnp)[0]
    assert len(_graph.this_thread.log.seen) < 10
    assert_same(result, run(program, np)[0])


def test_the_iterations_of_a_loop_are_not_recorded(gpu):
    x, first = gnp.zeros(3), next(_graph.serials)
    for i in range(2000):
        x[1:] = x[:-1] + i
    assert x.tolist() == [0, 1999, 3997] and next(_graph.serials) - first < 200


def test_another_thread_sees_a_loop_as_far_as_it_has_got(gpu):
    x = gnp.zeros(2)
    alias = x[1:]
    with ThreadPoolExecutor(1) as pool:
        for i in range(1, 200):
            x += 1
            doubled = x * 2
            if i % 50 == 0:
                assert pool.submit(alias.item).result() == i
            if i % 70 == 0:
                assert pool.submit(doubled.tolist).result() == [2 * i] * 2
    assert x.tolist() == [199, 199]


@pytest.mark.parametrize("calls", [1, 2, 3, 4])
def test_ctrl_c_while_a_loop_is_caught_up_with_repeats_nothing(gpu, monkeypatch, calls):
    x, y = gnp.zeros(2), gnp.zeros(2)
    for _ in range(100):
        x += 1
        y += x
    point_at, counter = _cell.Cell.point_at, itertools.count(1)

    def interrupted(cell, node):
        point_at(cell, node)
        if next(counter) == calls:
            raise KeyboardInterrupt

    monkeypatch.setattr(_cell.Cell, "point_at", interrupted)
    with pytest.raises(KeyboardInterrupt):
        x.tolist()
    assert (x.tolist(), y.tolist()) == ([100, 100], [5050, 5050])


def test_a_loop_tells_equal_arguments_apart(gpu):
    results = []
    for module in gnp, np:
        x, kept = module.array([[1, 2], [3, 4]]), []
        for usual, last in (0.0, -0.0), (2, 2.0):
            kept.append([x * number for number in [usual] * 60 + [last]][-1])
        for usual, last in (1, True), ((1, 0), (True, 0)), (1, np.array([1])):
            kept.append([x[index] for index in [usual] * 60 + [last]][-1])
        results.append(kept)
    for result, expected in zip(*results, strict=True):
        assert_same(result, expected)
        assert result.tobytes() == expected.tobytes()


@pytest.mark.parametrize("view", ["a[0, ::2]", "a[0, 31::-1]", "a.reshape(-1, 2)[:32, 0]"])
@pytest.mark.parametrize("body", ["r[:i] += 1", "r[i:] = b[1, i:32]", "b[0, i] = r[:i] @ b[1, :i]"])
def test_a_slice_with_a_step_may_change_its_length(gpu, view, body):
    program = f"r = {view}\nfor i in range(2, 30): {body}"
    for result, expected in zip(run(program, gnp), run(program, np), strict=True):
        assert_same(result, expected, 1e-12)


def test_the_log_of_a_loop_that_cannot_be_replayed_stays_short(gpu, monkeypatch):
    monkeypatch.setattr(_recorder, "MAX_CALLS", 64)
    parts, y = (gnp.ones(8) * 1j).imag, gnp.ones(8)
    for _ in range(200):
        y = y + parts
    assert len(_graph.this_thread.log.seen) < 100
    assert_same(y, np.full(8, 201.0))


def test_a_loop_left_by_a_closed_client_harms_no_other(gpu, daemon, client, monkeypatch):
    monkeypatch.setattr(_cell, "MAX_BACKLOG", 200)
    with gpujob.connect(daemon.address, workspace=client.workspace):
        kept = [gnp.ones(8)]
        for _ in range(1400):
            kept.append(kept[-1] * 1.01 + 1)
    assert gnp.ones(3).sum() == 3


def test_a_loop_does_not_put_off_numpys_settings(gpu):
    x = gnp.ones(3)
    with np.printoptions():
        for _ in range(40):
            for digits in 2, 8:
                x += 1
                gnp.set_printoptions(precision=digits)
                assert np.get_printoptions()["precision"] == digits


def test_a_loop_compares_large_integers_exactly(gpu):
    large, matches = gnp.full(3, 2**53 + 1, "uint64"), gnp.zeros(3, int)
    for i in range(61):
        matches += large == np.int64(2**53 - 60 + i)
    assert matches.tolist() == [0, 0, 0]


def test_a_replay_may_be_ended_in_the_midst_of_a_call(gpu, monkeypatch):
    def end_it(_):
        monkeypatch.undo()
        _graph.this_thread.replay.end()
        return _replay.UNHELD

    x = gnp.zeros(2)
    for i in range(100):
        if i == 80:
            monkeypatch.setattr(_replay, "getrefcount", end_it)
        x = x + 1
    assert x.tolist() == [100, 100]


def test_threads_that_share_an_input_keep_their_promises(gpu):
    def work(_):
        v, r = w * 0, w * 0
        for _ in range(1000):
            v = v + w
            r += w
        return (v + r).tolist()

    w, usual = gpu.put(np.ones(2)), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(work, range(8))) == [[2000, 2000]] * 8
    finally:
        sys.setswitchinterval(usual)


def test_calls_that_never_repeated_are_not_watched_again_but_a_loop_after_them_is(gpu):
    straight = "".join(f"a = np.roll(a, {i * i}) + b[{i * i % 61}]\n" for i in range(40))
    program = compile(straight + "for _ in range(n): a = a + 1", "straight.py", "exec")
    watched = []
    for n in 0, 0, 100:
        results = [{"np": x, "a": x.array(A), "b": x.array(A), "n": n} for x in (gnp, np)]
        for names in results:
            exec(program, names)
        watched.append(len(_graph.this_thread.log.seen))
        assert_same(*(names["a"] for names in results))
    assert watched[1] < watched[0] / 3
    assert max(step["timings"]["runs"] for step in results[0]["a"].report["steps"]) > 50


def test_many_short_loops_stay_within_the_daemons_limit(gpu):
    program = "for i in range(70):\n    for j in range(12): b[j, i % 64] += a[i % 64, j]"
    assert_same(run(program, gnp)[1], run(program, np)[1])


def test_an_outer_product_that_a_loop_reads_is_not_stored(gpu):
    x = gnp.ones(1024, "float32")
    gaps = abs(x[None] - x[:, None] / 2)
    for _ in range(24):
        x = (gaps * x).max(1) * 2
    assert_same(x, np.ones(1024, "float32"))
    assert x.report["perf"]["bytes"] < gaps.nbytes
    assert max(step["timings"]["runs"] for step in x.report["steps"]) > 12


@pytest.fixture
def expressions(monkeypatch):
    """Those of each job that is sent, without the names of arrays."""
    sent, start = [], _job.Submission.start

    def spy(job, *arguments, **options):
        text = re.sub(r"gpujob_tmp_\w+|_t\d\w*", "x", job._body.decode())
        sent.append(re.findall(r'"expr":"(.*?)"', text))
        return start(job, *arguments, **options)

    monkeypatch.setattr(_job.Submission, "start", spy)
    return sent


@pytest.mark.parametrize("backlog", [300, 303, 307])
def test_each_job_of_a_loop_has_the_same_formulas(gpu, monkeypatch, expressions, backlog):
    monkeypatch.setattr(_cell, "MAX_BACKLOG", backlog)
    program = """for _ in range(600):
        b[1:-1] = abs(a[2:] - 2 * a[1:-1] + a[:-2]) / 3
        a[1:-1] = np.maximum(b[2:], b[:-2]) + 1"""
    ours, theirs = ({"np": np, "a": make(A), "b": make(A)} for make in (gpu.put, np.array))
    gpujob.compute(ours["a"], ours["b"])  # after this, the uploads do not move the first cut
    for names in ours, theirs:
        exec(program, names)
    assert_same(ours["a"], theirs["a"])
    assert len(expressions) > 4 and len({tuple(job) for job in expressions[1:-1]}) == 1


def test_a_value_that_many_products_read_is_computed_once(gpu, expressions):
    results = []
    for module in gnp, np:
        centred, upper = module.array(A) - 1.5, module.zeros((64, 64))
        for i in range(64):
            upper[i, i:] = centred[:, i] @ centred[:, i:]
        results.append(upper)
    assert_same(*results, 1e-12)
    assert sum("subtract" in text for job in expressions for text in job) == 1


def test_a_value_that_two_formulas_share_is_one_step(gpu, expressions):
    def react(state):
        u, v = state
        rate = u * v * v
        return u - rate, v + rate

    results = gpu.loop(react, (gpu.put(A / 9), gpu.put(A.T / 9)), iterations=2)
    assert_same(results[1], react(react((A / 9, A.T / 9)))[1])
    assert sum("multiply" in text for job in expressions for text in job) == 1


def test_cycles_are_collected_as_usual_once_a_long_program_has_run(gpu):
    x = gnp.zeros(2).compute()
    usual = gc.get_threshold()
    for _ in range(300):
        x = x + 1
    assert gc.get_threshold() > usual
    assert x.tolist() == [300, 300] and gc.get_threshold() == usual


def test_arrays_in_dead_cycles_are_not_all_computed(gpu, client, monkeypatch):
    monkeypatch.setattr(_cell, "MAX_BACKLOG", 1000)
    x = gnp.zeros(2).compute()
    for _ in range(600):
        x = x + 1
        cycle = [x * 2]
        cycle.append(cycle)
    gpu._session.lease.background.wait()
    assert len(client.temporaries()) < 100 and x.tolist() == [600, 600]


def test_an_error_in_a_loop_names_its_line(gpu):
    program = "for _ in range(40):\n    rows = rows + 1\n    total = total + x[rows]\n"
    names = {"x": gpu.put(np.ones(20)), "rows": gpu.put([0]), "total": gpu.put([0.0])}
    exec(compile(program, "program.py", "exec"), names)
    with pytest.raises(errors.ShapeMismatchError, match=r"outside -20 to 19 .*program\.py:3"):
        names["total"].item()


@pytest.mark.parametrize("step", ["total += x[rows]", "x[rows] = total", "total += x.take(rows)"])
@pytest.mark.parametrize(
    "form", ["for _ in range(60): {0}\nfor _ in range(60): {0}", "for _ in range(60):\n {0}\n {0}"]
)
def test_an_error_names_the_later_of_two_lines_that_are_alike(gpu, form, step):
    program = form.format(f"{step}; rows += 1")
    names = {"x": gpu.put(np.ones(119)), "rows": gpu.put([0]), "total": gpu.put([0.0])}
    exec(compile(program, "program.py", "exec"), names)
    line = len(program.splitlines())
    with pytest.raises(errors.ShapeMismatchError, match=rf"program\.py:{line}\)"):
        gpujob.compute(names["total"], names["x"])
