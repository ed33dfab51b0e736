"""Assignment, in-place operators and views have NumPy's effects."""

import copy
import operator
import random
from concurrent.futures import ThreadPoolExecutor

import gpujob
import gpujob.numpy as gnp
import numpy as np
import pytest
from support import assert_same, forms

A = np.arange(1.0, 25).reshape(4, 6)

PROGRAMS = """
    (lambda v: operator.iadd(v, 1))(a)
    for row in a: row /= row.sum()
    v = a[:1]; v *= 5
    a[1:] += a[:-1]
    a[:, ::-1] = a
    a[0], a[1] = a[1], a[0]
    a[0, 0], a[1, 1] = a[1, 1], a[0, 0]
    r = a[0, 0]; r += 1; a[0, 0] = -1
    r = a[0, 0, ...]; r += 1
    r = a[0, 0]; r[None][0] = 5
    r = np.array(1.0); alias = r; alias += a.sum()
    r = a + 1; a[:] = 0
    r = a[1]; a[:] = 0
    a[np.zeros(0, bool)] = 1; r = a[:, np.zeros(0, bool)]
    r = a[a[:, 0].argmax()]; r -= 1
    a[a[0].argmin(), a[0, 1].astype(int) :] = 0
    for c in (a.copy(), +a, copy.copy(a), copy.deepcopy(a), np.array(a), a.flatten()): c *= 0
    for c in (np.asarray(a), a.astype(float, copy=False), a.real, a.ravel(), a.mT): c += 1
    r = a[::2]; r.shape = (2, 2, 3); r[1, 0] = 0
    r = a.ravel()[2:14].reshape(3, 4)[::-1, 1:]; r += r.T
    r = a.reshape((6, 4), order='F'); r[0] = 0; a.T.reshape(-1, order='F')[1] = 0
    r = np.zeros((2, 3), order='F'); r.ravel()[0] = 1; r.T.ravel()[1] = 2
    r = np.array(A.T); r.ravel()[0] = -1; r.T.ravel()[1] = -2
    r = a.astype(int); r[0] = 2.7; r[1] = [1.5] * 6; r[2] = a[3] / 7; r[3] = A[None, :1]
    a[0, :2] = [a[1, 0], 7]
    a[a > 20] = 0; a[a < 5] *= 2; a[a > 99] = []
    a[:, a[0] > 3] = [[1], [2], [3], [4]]
    a[A[:, 0] > 7, ::2] = A[:2, :3]
    a[True] = 3
    a[[3, 0, 3, -3]] = A; a[:, [1, 1]] += 1; a[[0, 1], [5, 2]] = 7, 8; a[[]] = 1
    a.T[a[0].argsort()[:4]] *= 2
    np.add.at(a, [0, 0, -1], A[:3]); np.add.at(a, ([1, 1], [2, 2]), 5); np.add.at(a, 0, 1)
    r = a.astype('uint8'); np.subtract.at(r, (slice(1, 3), [0, 0]), 200); np.add.at(r, r > 9, 1)
    r = np.add(a, 1, out=a); r[0] = 0
    np.multiply(a[0], 2, a[1]); np.negative(a[0], out=(a[2:],))
    np.sqrt(a, out=a, where=a > 9)
    r = np.zeros(6, int); np.divide(a[3], 2, out=r, casting='unsafe')
    np.matmul(a, np.eye(6)[::-1], out=a); np.dot(a[:, :4], a[:, 0], out=np.empty(4))
    a.sum(1, out=a[:, 0]); np.max(a, 0, a[1]); np.cumsum(a, 1, out=a); np.clip(a, 30, 200, a)
    np.add.reduce(a, out=a[0]); np.concatenate([a[3], a[2]], out=a.ravel()[:12])
    a[:, ::-1].sort(); a[1].fill(7)
    np.fill_diagonal(a, [1, 2, 3]); np.fill_diagonal(a[:, 3:], 0)
    np.copyto(a, 0, where=a > 9); np.copyto(a[:2], a[0] + 1)
    a[0, :2] = np.nan, np.inf; np.nan_to_num(a, copy=False)
"""


@pytest.mark.parametrize("program", [line.strip() for line in PROGRAMS.strip().splitlines()])
def test_a_program_has_numpys_effects(gpu, program):
    ours, theirs = [
        {"np": module, "a": module.array(A), "A": A, "copy": copy, "operator": operator}
        for module in (gnp, np)
    ]
    for names in (theirs, ours):
        exec(program, names)
    for name in {"a", "r"} & theirs.keys():
        assert_same(ours[name], theirs[name])


def random_item(chooser, extent):
    if extent and chooser.random() < 0.2:
        return chooser.randrange(-extent, extent)
    low, high = chooser.choice([None, None, 1, 2]), chooser.choice([None, None, -1])
    step = chooser.choice([1, 1, 1, 2, 3, -1, -2])
    return slice(low, high, step) if step > 0 else slice(high, low, step)


def random_index(chooser, shape):
    items = [random_item(chooser, extent) for extent in shape]
    if chooser.random() < 0.3:
        start = chooser.randint(0, len(items))
        items[start : chooser.randint(start, len(items))] = [...]
    if len(shape) < 5 and chooser.random() < 0.2:
        items.insert(chooser.randint(0, len(items)), None)
    return tuple(items)


def random_shape(chooser, size):
    shape = []
    for _ in range(chooser.randrange(4)):
        shape.append(chooser.choice([n for n in range(1, size + 1) if size % n == 0] or [2]))
        size //= shape[-1]
    return (*shape, size)


def random_move(chooser, a):
    """A function of two arrays, the first of them like `a`. It makes a third, or writes."""
    index, shape = random_index(chooser, a.shape), random_shape(chooser, a.size)
    axes, number = chooser.sample(range(a.ndim), a.ndim), chooser.randint(2, 99)
    update = chooser.choice([operator.iadd, operator.isub, operator.ixor])

    def like(target, source):
        count = target.size
        return source.ravel()[:count].reshape(target.shape) if source.size >= count else number

    def assign(x, y):
        # NumPy overlooks some overlaps between vectors whose strides differ, and so gets a copy.
        x[index] = like(x[index], y.copy() if isinstance(y, np.ndarray) else y)

    def assign_row(x, y):
        x[...] = x[-1]

    def augment(x, y):
        x[index] = update(x[index], like(x[index], y))

    def mask(x, y):
        x[x % 3 == 0] += number

    return chooser.choice(
        [
            *[lambda x, y: x[index]] * 3,
            *[lambda x, y: x.reshape(shape)] * 3,
            *[lambda x, y: x.transpose(axes)] * 2,
            lambda x, y: x.ravel(),
            lambda x, y: x.copy("CFAK"[number % 4]),
            lambda x, y: x + like(x, y),
            lambda x, y: x.astype("int16" if number % 2 else "int64"),
            lambda x, y: x.sum(axes[0]) if x.ndim > 2 else np.sort(x),
            lambda x, y: update(x, like(x, y)),
            lambda x, y: np.subtract(number, x, out=x),
            *(assign, assign, assign_row, augment, mask),
        ]
    )


@pytest.mark.parametrize("seed", range(12))
def test_random_views_writes_and_reads_match_numpy(gpu, seed):
    chooser = random.Random(seed)
    base = np.arange(360).reshape(random_shape(chooser, 360))
    pool = [(gpu.put(base), base)]
    for _ in range(120):
        (x, a), (y, b) = chooser.choices([pool[0], *pool[-6:]], k=2)
        move = random_move(chooser, a)
        expected, result = move(a, b), move(x, y)
        if expected is not None and expected.ndim and expected.size:
            pool.append((result, expected))
        elif expected is not None:
            assert_same(result, expected)
        if chooser.random() < 0.05:
            assert_same(*chooser.choice(pool))
    for pair in [pool[0], *pool[-12:]]:
        assert_same(*pair)


@pytest.mark.parametrize("seed", range(2))
def test_random_indices_with_arrays_match_numpy(gpu, seed):
    chooser, rng = random.Random(seed), np.random.default_rng(seed)
    values = np.arange(360).reshape(3, 4, 5, 6)
    x = gpu.put(values)
    for _ in range(30):
        index = [random_item(chooser, extent) for extent in values.shape]
        axis, *others = chooser.sample(range(4), chooser.randint(1, 3))
        for other in others:
            index[other] = rng.integers(-3, 3, chooser.choice([(2, 1), (1,)]))
        if chooser.random() < 0.6:
            rank = 1 + (axis < 3 and axis + 1 not in others and chooser.random() < 0.5)
            index[axis : axis + rank] = [rng.random(values.shape[axis : axis + rank]) < 0.5]
        else:
            index[axis] = rng.integers(-3, 3, 3)
        index.insert(chooser.randint(0, len(index)), chooser.choice([None, ...]))
        ours = tuple(gpu.put(i) if np.ndim(i) and chooser.random() < 0.5 else i for i in index)
        assert_same(x[ours], values[tuple(index)])
        new = rng.integers(99, size=values[tuple(index)].shape[chooser.randrange(2) :])
        if chooser.random() < 0.7:
            x[ours] = values[tuple(index)] = new
        else:
            np.add.at(x, ours, new)
            np.add.at(values, tuple(index), new)
    assert_same(x, values)


def test_a_recorded_value_is_not_reached_by_later_writes(gpu):
    values = np.arange(4.0)
    x = gpu.put(values)
    total, again, job = x + values, gpu.put(x), (x * 2).submit()
    gpu.arrays["w"] = x
    values[:] = x[:] = -1
    assert_same(total, [0.0, 2.0, 4.0, 6.0])
    assert_same(job.result(), [0.0, 2.0, 4.0, 6.0])
    assert_same(again, np.arange(4.0))
    assert_same(gpu.arrays["w"], np.arange(4.0))
    with pytest.raises(TypeError, match="named array"):
        gpu.arrays["w"][0] = 1


def test_numpys_array_can_be_updated_by_ours(gpu):
    total = alias = np.ones(6)
    total += gpu.put(A[0])
    assert total is alias and total.tolist() == [2, 3, 4, 5, 6, 7]


def test_threads_can_write_different_parts(gpu):
    x = gnp.zeros((4, 50))

    def fill(row):
        for i in range(50):
            row[i] += i

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, x))
    assert_same(x, np.tile(np.arange(50.0), (4, 1)))


@pytest.mark.parametrize("reads_every", [1, 1000])
def test_a_loop_over_elements_is_bounded_in_memory(launcher, reads_every):
    with gpujob.connect(launcher.start(memory_limit="32M").address):
        x, total, history = gnp.zeros(1 << 20, "float32"), 0, []
        for i in range(1, 100):
            x[i] = x[i - 1] + 1
            total += x[i]
            if i > 50:
                history.append(x[i] * 2)
            if i % reads_every == 0:
                assert x[i] == i
        assert total == 4950
        assert_same(gnp.array(history), np.arange(102, 200, 2, "float32"))


def test_a_value_that_cannot_be_computed_fails_only_its_own_reads(gpu):
    x = gnp.zeros(1 << 20, "int8").compute()
    bad = x[gnp.array([1 << 20])]
    x[0] = 1
    assert x.sum() == 1
    with pytest.raises(gpujob.errors.ShapeMismatchError):
        bad.numpy()


def test_a_stencil_in_place_is_one_job(gpu, jobs):
    u, expected = gpu.put(A), A.copy()
    for a in (u, expected):
        for _ in range(5):
            a[1:-1] += 0.25 * (a[2:] + a[:-2])
            a.T[0] = 0
    assert_same(u, expected)
    assert len(jobs()) == 1


ASSIGNMENTS = """
    a[0] = v
    a[...] = v
    a.fill(v)
    a[:2] = [v, 1]
    a[[0]] = [v]
    a[[0]] = v
    a[a == 0] = v
    a[0] = v[...]
    np.copyto(a, v, "unsafe")
    np.fill_diagonal(a[None], v)
    np.add(v, a[1], out=a[0, ...], casting="unsafe")
    a[:] = np.full(3, v, a.dtype)
"""


@pytest.mark.parametrize("statement", forms(ASSIGNMENTS))
def test_a_scalar_that_does_not_fit_raises_where_it_does_in_numpy(gpu, statement):
    def outcome(module, dtype, value):
        names = {"np": module, "a": module.zeros(3, dtype), "v": value}
        try:
            exec(statement, names)
            return names["a"].tolist()
        except OverflowError:
            return None

    cases = [("i2", np.int64(x)) for x in (32767, 32768, -32768, -32769)]
    cases += [("u2", np.int64(-1)), ("i8", np.uint64(2**63)), ("i2", np.float64(-32768.5))]
    for dtype, scalar in cases:
        for value in scalar, gpu.put([scalar]).max():
            assert outcome(gnp, dtype, value) == outcome(np, dtype, scalar), (dtype, value)


@pytest.mark.parametrize("step", [1000, 1000.0, np.nan])
def test_a_scalar_that_outgrows_its_array_in_a_loop_names_its_line(gpu, step):
    program = "for i in range(60):\n    total = total + step\n    a[i] = total"
    names = {"a": gnp.zeros(60, "int16"), "total": gpu.put(0), "step": step}
    exec(compile(program, "program.py", "exec"), names)
    with pytest.raises(OverflowError, match=r"out of bounds.*program\.py:3"):
        names["a"].tolist()
