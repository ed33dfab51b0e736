"""A write that fails is left out, as if NumPy's error had been caught at its line."""

import random
from contextlib import suppress

import gpujob
import gpujob.numpy as gnp
import numpy as np
import pytest
from gpujob import _cell, _graph, errors
from support import assert_same, forms

FAULTS = IndexError, OverflowError, ValueError, MemoryError

FAILING = """
    a[bad] = 0
    a[bad] += 1
    c[bad] = 0
    a[1:][bad] = b[:3]
    m[bad, good] = 7
    m.T[:, bad] = 7
    np.add.at(a, bad, 1)
    a += b[bad].sum()
    a[:3] = b[bad]
    a[:] = b[bad][0]
    m[0] = np.take(b, bad)[1]
    np.multiply(b, b[bad].max(), out=a)
    a[a > 2] = b[bad].min()
    z.real[:3] = b[bad]
    a[:] = np.full(6, b[bad].sum())
    a[:5] = np.pad(b[bad], 1)
    m[:3, :3] = np.diag(b[bad])
    a[0] = np.nanargmin(b * np.nan)
    n[2] = b.sum() * 1000
    n[:] = b.sum() * np.nan
    a += np.zeros(2**50).cumsum()[-1]
"""

SOUND = """
    a[good] = b[:3] + 1
    a *= 0.5
    b += a
    b[:] = 1
    a[:] = b[::-1]
    m[1] -= a
    m[good, good] += b[good]
    n[1] = b[0] > 2
    z += a
    c = a.copy()
    c = b[np.arange(6)[::-1]]
    a[:] = c
    c = c + m.sum(0)
"""


def start(module):
    a = np.arange(1.0, 7)
    values = {"a": a, "b": a * a, "c": -a, "m": np.outer(a, a), "z": a * 1j, "n": a.astype("int8")}
    names = {name: module.array(value) for name, value in values.items()}
    steps = module.arange(3)
    return {**names, "np": module, "good": steps * 2, "bad": steps * 3}


def run_catching(lines):
    names = start(np)
    for line in lines:
        with suppress(*FAULTS):
            exec(line, names)
    return names


def assert_all_same(names, expected):
    for name in "abcmzn":
        assert_same(names[name], expected[name], 1e-12)


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("line", forms(FAILING))
def test_the_array_is_whole_once_the_error_has_been_raised(gpu, line, is_stored):
    with pytest.raises(FAULTS) as numpys:
        exec(line, start(np))
    lines = ["a += 1; m += 1", line, "a *= 2; c = c + a + m[0] + z + n; m[2] = 0"]
    names = start(gnp)
    if is_stored:
        gpujob.compute(*(names[name] for name in "abcmzn"))
    exec(compile("\n".join(lines), "program.py", "exec"), names)
    kind = next(kind for kind in FAULTS if isinstance(numpys.value, kind))
    with pytest.raises(kind, match=r"\nWrites that failed were left out.*program\.py:2\)$"):
        names["c"].tolist()
    assert_all_same(names, run_catching(lines))


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_with_failing_writes(gpu, seed):
    rng = random.Random(seed)
    lines = rng.choices(forms(FAILING, SOUND, SOUND), k=25)
    names = start(gnp)
    for line in lines:
        exec(line, names)
        if rng.random() < 0.15:
            with suppress(errors.Error):
                names[rng.choice("abcmzn")].tolist()
    with suppress(errors.Error):
        gpujob.compute(*(names[name] for name in "abcmzn"))
    assert_all_same(names, run_catching(lines))


def test_a_failed_value_stays_failed_and_each_array_tells_of_its_own_write(gpu):
    a, b = gpu.put([1.0, 2.0]), gpu.put([3.0, 4.0])
    picked = a[gpu.put([0, 2])]
    a[:] = picked
    b += picked
    for array in picked, a, b, picked:
        with pytest.raises(IndexError) as caught:
            array.tolist()
        assert hasattr(caught.value, "__notes__") == (array is not picked)
    assert (a.tolist(), b.tolist()) == ([1, 2], [3, 4])


def test_a_copy_with_a_failed_change_stays_failed(gpu):
    changed = gpu.put([1.0, 2.0]).at[gpu.put([2])].set(9)
    for _ in range(2):
        with pytest.raises(IndexError):
            changed.tolist()


def test_an_array_that_had_a_failed_write_can_be_assigned(gpu):
    lines = ["c = b[np.arange(6)[::-1]]", "c[bad] = 0", "a[:] = c"]
    exec("\n".join(lines), names := start(gnp))
    with pytest.raises(IndexError):
        names["a"].compute(label="with options")
    assert_all_same(names, run_catching(lines))


def test_counting_a_mask_ahead_of_need_undoes_nothing(gpu):
    a = gpu.put(np.arange(20))
    a[gpu.put([20])] = 0
    selections = [a[a > i] for i in range(20)]
    with pytest.raises(IndexError):
        a.tolist()
    assert selections[17].tolist() == [18, 19]


def test_no_write_is_left_out_in_silence(gpu):
    a = gpu.put(np.ones(100))
    total = a.sum()
    a[gpu.put([100])] = 0
    spoiled = a.sum()
    assert total.item() == 100  # whose job tries to take the other sum along
    for _ in range(_cell.MAX_BACKLOG + 999):
        a += 1  # and so do the jobs that are sent ahead
        if gpu._session.lease.background:
            break
    with pytest.raises(IndexError):
        spoiled.item()
    assert spoiled.item() == 100


@pytest.fixture
def cramped(launcher):
    with gpujob.connect(launcher.start(memory_limit="64M", no_data_dir=True).address) as gpu:
        yield gpu


def test_a_lack_of_room_that_may_pass_undoes_nothing(cramped):
    a, x = gnp.zeros(3), gnp.ones(2 << 20).compute()
    held = [(x + i).cumsum() for i in range(5)]
    a += sum(each[gnp.arange(3)] for each in held)
    with pytest.raises(MemoryError):
        a.tolist()
    del held
    assert a.tolist() == [15, 30, 45]


def test_a_write_that_is_too_wide_to_store_stands(cramped):
    x, rows = gnp.ones(4000).compute(), gnp.arange(4000)
    table = x[:, None] * x
    table += x[rows]
    sums = table.sum(1)
    del table
    sums[rows[:2] * 9999] = 0
    with pytest.raises(IndexError):
        sums.compute()
    assert sums[:2].tolist() == [8000, 8000]


def test_doubtful_writes_do_not_keep_earlier_uploads(cramped):
    a, rows = gnp.zeros(1 << 19), cramped.put(np.arange(1 << 19))
    for i in range(40):
        a[:] = cramped.put(np.full(a.size, float(i)))[rows]
        a *= 2
    assert a[0].item() == 78


@pytest.mark.parametrize("count", [60, 1500])
@pytest.mark.parametrize(
    "body",
    [
        ["bad += 1", "a[bad % 6 + 9 * (bad == 40)] += 1", "c += a"],
        ["bad += 1", "a += b[bad // 9].sum()", "m[0] += 1"],
        ["c = c + 1", "n[0] = c.sum()", "n[1] += 1"],
    ],
)
def test_a_loop_keeps_all_but_the_writes_that_failed(gpu, body, count):
    names, made = start(gnp), []

    def run(lines):
        for line in lines:
            try:
                exec(line, names)
            except errors.Error:
                exec(line, names)  # the error was an earlier line's, and this one was not made
            made.append(line)

    run([compile(line, "program.py", "exec") for line in body] * count)
    with suppress(errors.Error):
        gpujob.compute(*(names[name] for name in "abcmzn"))
    assert_all_same(names, run_catching(made))


def test_a_loop_of_sound_writes_is_still_sent_as_a_loop(gpu, jobs):
    lines = ["a[good] += b[good]", "good = 4 - good"] * 300
    names = start(gnp)
    exec(f"for _ in range(300): {lines[0]}; {lines[1]}", names)
    assert names["a"].tolist() == run_catching(lines)["a"].tolist()
    assert len(jobs()) <= 2


@pytest.mark.parametrize(
    ("size", "line"),
    [
        (5 << 20, "x[0] = 2"),
        (5 << 20, "x += 1"),
        (5 << 20, "for _ in range(60): x[1:] += 1"),
        (5 << 20, "for i in range(6000): x[i * i % 7] = 2"),
        (3 << 20, "a[0] = np.sort(x * 2)[0] + np.sort(x)[0]"),
        (4000, "a += ((x[:, None] * x) @ np.ones((4000, 3))).sum()"),
    ],
)
def test_a_write_that_can_never_fit_is_left_out(cramped, monkeypatch, size, line):
    monkeypatch.setattr(_graph, "HUGE_BYTES", 1 << 20)
    a, x = gnp.ones(3), gnp.ones(size).compute()
    with pytest.raises(MemoryError, match="left out"):
        exec(f"{line}\ncompute(a, x)", {"np": gnp, "compute": gpujob.compute, "a": a, "x": x})
    assert a.tolist() == [1, 1, 1] and (x.numpy() == 1).all()
