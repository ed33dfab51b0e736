import functools
import itertools
from collections import namedtuple

import gpujob
import gpujob.numpy as gnp
import numpy as np
import pytest
from gpujob import errors
from harness.daemon import eventually
from support import Flaky, assert_same, serving


def test_a_loop_stops_when_it_has_converged(gpu, jobs):
    squares = gpu.put([2.0, 9.0])
    root = gpu.loop(
        lambda r: (r + squares / r) / 2,
        squares,
        until=lambda old, new: abs(new - old).max() < 1e-9,
        label="roots",
    )
    assert_same(root, np.sqrt([2, 9]), 1e-15)
    assert (root.report["converged"], root.report["iterations_run"]) == (True, 7)
    assert [job["label"] for job in jobs()] == ["roots"]
    assert_same(squares, [2.0, 9.0])


@pytest.mark.parametrize("iterations", [1, 2, 50])
def test_the_state_changes_all_at_once(gpu, iterations):
    Pair = namedtuple("Pair", "a b")
    end = gpu.loop(
        lambda p: Pair(p.b, p.a + p.b), Pair(gpu.put(0), gpu.put(1)), iterations=iterations
    )
    assert (end.a.item(), end.b.item()) == {1: (1, 1), 2: (1, 2), 50: (12586269025, 20365011074)}[
        iterations
    ]


def test_a_stencil_matches_numpy(gpu):
    plate = np.zeros((8, 8), "float32")
    plate[0] = 100

    def mean(u):
        return (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) / 4

    result = gpu.loop(
        lambda u: u.at[1:-1, 1:-1].set(mean(u)),
        gpu.put(plate),
        until=lambda old, new: abs(new - old).max() < 0.5,
        check_every=5,
    )
    for iteration in range(1, 100):
        before = plate.copy()
        plate[1:-1, 1:-1] = mean(plate)
        if iteration % 5 == 0 and abs(plate - before).max() < 0.5:
            break
    assert_same(result, plate)
    assert result.report["iterations_run"] == iteration


def test_random_numbers_are_fresh_only_inside_the_body(gpu):
    fixed = gpu.random(3) * 2

    def body(state):
        draw = gpu.random(3, seed=1)
        return draw, draw - state[0], state[2] + fixed

    last, change, total = gpu.loop(body, (gpu.full(3, 0.0),) * 3, iterations=4)
    assert (last > 0).all() and (change != 0).all()
    assert_same(total, 4 * fixed.numpy(), 1e-14)


def test_mistakes_in_a_loop_are_explained(gpu):
    x = gpu.put([1, 2])
    escaped = []
    for body, kind, words in [
        (lambda v: v / 2, errors.DtypeMismatchError, "int64 into float64"),
        (lambda v: v[:1], errors.ShapeMismatchError, r"\(2,\) into \(1,\)"),
        (lambda v: (v, v), TypeError, "returned 2"),
        (lambda v: escaped.append(v), TypeError, "state is"),
        (lambda v: v if v.sum() > 0 else -v, RuntimeError, "np.where"),
        (lambda v: escaped[0], RuntimeError, "no single value"),
        (lambda v: gpu.loop(abs, v, iterations=2), RuntimeError, "nest"),
    ]:
        with pytest.raises(kind, match=words):
            gpu.loop(body, x, iterations=2)
    with pytest.raises(TypeError, match="iterations"):
        gpu.loop(abs, x)
    with pytest.raises(errors.TimedOutError):
        gpu.loop(abs, x, until=lambda old, new: new.sum() < 0, timeout_ms=20)


def test_a_body_must_record_alike_twice(gpu, jobs):
    rng, steps = np.random.default_rng(1), itertools.count()
    x = gpu.put(np.zeros(1000))
    for body in [
        lambda w: w + rng.normal(size=1000),
        lambda w: w + rng.normal(),
        lambda w: w + 2 * gpu.put(rng.normal(size=1000)).compute(),
        lambda w: w + gpu.run("random", shape=[1000]),
        lambda w: w + x[next(steps)],
        lambda w: w + gpu.random(1000, high=2 + next(steps)),
        lambda w: gpu.put(rng.normal(size=1000)),
    ]:
        with pytest.raises(RuntimeError, match=r"gpu\.random"):
            gpu.loop(body, x, iterations=3)
    with pytest.raises(RuntimeError, match="second time"):
        gpu.loop(abs, x, until=lambda old, new: new.sum() < rng.random(), iterations=3)
    assert not any(job.get("iterations_run", 0) > 1 for job in jobs())


def test_a_line_that_runs_loops_again_checks_each_and_follows_its_changes(gpu, jobs):
    def run(body, x, iterations=3):
        return gpu.loop(body, x, iterations=iterations)

    for step in 1, 1, 2.5, np.float32(3), np.float32(4), gpu.put([5.0]), gpu.put([6.0]):
        for x in np.zeros(2), np.zeros(2), np.zeros((1, 3)):
            result = run(lambda w, step=step: w + step, gpu.put(x))
            assert_same(result, x + 3 * np.asarray(step))
    steps = itertools.count(1)
    with pytest.raises(RuntimeError, match="second time"):
        run(lambda w: gnp.sin(w) + next(steps), result, 10**9)
    assert jobs()[0]["status"] == "cancelled"


@pytest.mark.parametrize("fault", [None, OSError, errors.UnavailableError, SystemExit])
def test_a_loop_that_fails_its_check_late_is_cancelled_and_changes_nothing(gpu, jobs, fault):
    def body(w):
        if (call := next(calls)) == 3 and fault:
            raise fault("of the body")
        w += rng.normal() if call > 1 else 1
        return gnp.sin(w)

    def run(iterations):
        return gpu.loop(body, x, iterations=iterations, timeout_ms=5000)

    calls, rng, x = itertools.count(), np.random.default_rng(1), gpu.put(np.zeros(2))
    run(1)
    with pytest.raises(fault or RuntimeError, match="of the body" if fault else "second time"):
        run(10**9)
    eventually(lambda: jobs()[0]["status"] == "cancelled", "the loop is cancelled")
    assert_same(x + 0, np.zeros(2))


def test_a_loop_that_fails_its_check_is_cancelled_over_a_bad_connection(daemon, client, jobs):
    def run(step, iterations):
        gpu.loop(lambda w: gnp.sin(w) + step(), x, iterations=iterations, timeout_ms=5000)

    with (
        serving(Flaky, target=daemon.address, seen=set()) as proxy,
        gpujob.connect(proxy.url + "/behind/proxy/", workspace=client.workspace) as gpu,
    ):
        x = gpu.put(np.zeros(2))
        run(lambda: 1, 1)
        with pytest.raises(RuntimeError, match="second time"):
            run(itertools.count().__next__, 10**9)
        eventually(lambda: jobs()[0]["status"] == "cancelled", "the loop is cancelled")


def test_a_body_may_upload_and_make_constants(gpu):
    cached = functools.cache(lambda: gpu.arange(2) * 2)
    result = gpu.loop(
        lambda w: w + [1, np.nan] + gpu.full(2, 10) + cached(), gpu.full(2, 0.0), iterations=3
    )
    assert_same(result, [33, np.nan])


def test_a_body_may_write_to_its_state_and_to_nothing_else(gpu):
    rng, table = gnp.random.default_rng(1), gpu.put([[1.0, 2], [30, 40]])

    def body(state):
        total, draws, i = state
        total[::-1] += table[i % 2]
        draws[1:] = draws[:-1]
        draws[0] = rng.random()
        i += 1
        return total, draws, i

    start = gnp.zeros(2)
    total, draws, _ = gpu.loop(body, (start, gnp.zeros(3), gpu.put(0)), iterations=3)
    assert_same(total, [44.0, 32.0])
    assert_same(start, [0.0, 0.0])
    assert len(set(draws.tolist())) == 3
    with pytest.raises(RuntimeError, match="in the state"):
        gpu.loop(lambda v: v + table[0].__iadd__(1), start, iterations=3)
    with pytest.raises(ValueError, match="read-only"):
        gpu.loop(lambda i: table.copy()[i].__iadd__(1), gpu.put(0), iterations=3)


def test_a_body_may_change_nothing(gpu):
    assert_same(gpu.loop(lambda x: x, gpu.put([1, 2]), iterations=3), [1, 2])


def test_a_stencil_moves_no_more_than_its_steps_written_by_hand(gpu):
    def body(state):
        a, b, weights = state
        b[1:-1] = (a[2:] + a[:-2]) * weights
        a[1:-1] = (b[2:] + b[:-2]) * weights
        return state

    start = np.arange(1000.0), np.zeros(1000), np.full(998, 0.5)
    ends = gpu.loop(body, tuple(map(gpu.put, start)), iterations=10)
    gpu.arrays.update(zip("abw", start, strict=True))
    steps = [
        {"op": "eval", "expr": f"({x}[2:] + {x}[:-2]) * w", "out": f"{y}[1:-1]"}
        for x, y in ("ab", "ba")
    ]
    by_hand = gpu.request("POST", "/v1/jobs", {"steps": steps, "iterations": 10})
    assert_same(ends[0], gpu.arrays["a"].numpy())
    assert ends[0].report["perf"]["bytes"] == by_hand["perf"]["bytes"]
