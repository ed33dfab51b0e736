"""Loops of users' kernels, which a runner runs whole."""

import os
import random
import signal

import numpy as np
import pytest
from harness.daemon import PATIENCE_S, eventually
from harness.kernels import RUNNER, assert_launches_work, children, launch_of, out
from harness.oracle import sample
from harness.programs import assert_holds, branch, loop, program, run, upload

pytestmark = pytest.mark.runner

SOURCE = """
__global__ void mix(const int *in, int *out, int count, int salt)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] += in[count - 1 - i] ^ salt;
}

__global__ void fail_at(int *data, int now, int when, size_t address)
{
    *data += 1;
    if (now == when)
        *(int *)address = 1;
}

__global__ void shift(const int *in, int *copy, int *marks, int read, int write)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    copy[i] = in[i + read];
    marks[i + write] = 1;
}
"""
# Shown in the reply, and so carried; copied for the runner; and mapped where it lies.
SIZES = [100, 1000, 2**18 + 5]


def step(entry, *args, **fields):
    return launch_of(SOURCE, *args, entry=entry, **fields)


def mix(source, target, size, salt=5):
    return step("mix", source, target, size, salt, threads=size)


def counter(name="n"):
    return step("fail_at", {"inout": name}, 0, 1, 0)


def endless(*steps, **options):
    return program(*steps, iterations=1e9, timeout_ms=PATIENCE_S * 1000, **options)


@pytest.mark.parametrize(
    ("size", "count", "salt"),
    [
        pytest.param(size, count, salt, marks=[pytest.mark.large] * (size * count > 10**6))
        for size in SIZES
        for count, salt in [(2, 5), (101, 5), (70, "iteration")]
    ],
)
def test_launches_and_built_ins_alternate(lab, size, count, salt):
    a, b = sample("int32", size), sample("int32", size, seed=1)
    upload(lab, {"a": a, "b": b})
    steps = [mix("a", {"inout": "b"}, size, salt), mix("b", out("_t", size), size, salt)]
    steps += ["a = roll(a, 1) + _t - max(b)"]
    reply = run(lab, program(*steps, setup=["first = b"], iterations=count, repeat=3))
    first = b
    for iteration in range(count):
        number = iteration if salt == "iteration" else salt
        b = b + (a[::-1] ^ number)
        a = np.roll(a, 1) + (b[::-1] ^ number) - b.max()
    assert_holds(lab, {"a": a, "b": b, "first": first})
    assert reply["iterations_run"] == count
    assert [each["timings"]["runs"] for each in reply["steps"][1:]] == [3 * count] * 3
    assert all(each["timings"]["kernel_ms"] > 0 for each in reply["steps"][1:])
    assert reply["steps"][1]["launch"]["occupancy"] > 0


def test_launches_run_in_inner_loops_and_branches(lab):
    a, b = sample("int32", 100), sample("int32", 100, seed=1)
    upload(lab, {"a": a, "b": b})

    def salted(salt):
        return mix("a", {"inout": "b"}, 100, salt)

    inner = loop(salted("iteration"), salted("k"), iterations=40, counter="k")
    steps = [inner, branch("iteration == 1", [salted(77)]), branch("False", [salted(99)])]
    run(lab, program(*steps, setup=[loop(salted("iteration"), iterations=2)], iterations=3))
    for salt in [0, 1, 77, *[0, 1, 2] * 40, *[*range(40)] * 3]:
        b = b + (a[::-1] ^ salt)
    assert_holds(lab, {"a": a, "b": b})


@pytest.mark.parametrize("size", [100, 2**19 + 3])
@pytest.mark.parametrize("has_more", [False, True])
def test_inner_loops_go_to_the_runner_each_time(lab, size, has_more):
    """Their arrays trade memory an odd number of times, and the outer loop's trade too."""
    a, b = sample("int32", size), sample("int32", size, seed=1)
    upload(lab, {"a": a, "b": b})
    first = loop(mix("a", {"inout": "b"}, size, "iteration"), "b = roll(b, 1)", iterations=9)
    second = loop(
        mix("b", out("_t", size), size, 3), "a = a[::-1] + _t", until="k > 3", counter="k"
    )
    more = [second, "a = roll(a, 2) - b", mix("b", {"inout": "a"}, size, 5)]
    reply = run(lab, program(first, *more * has_more, iterations=3, publish_every=2))
    for iteration in range(3):
        for _ in range(9):
            b = np.roll(b + (a[::-1] ^ iteration), 1)
        if has_more:
            for _ in range(5):
                a = a[::-1] + (b[::-1] ^ 3)
            a = np.roll(a, 2) - b + (b[::-1] ^ 5)
    assert_holds(lab, {"a": a, "b": b})
    assert reply["iterations_run"] == 3


@pytest.mark.parametrize("period", [40, 41])
def test_a_loop_of_launches_follows_one_that_the_device_tests(lab, period):
    upload(lab, {name: np.zeros(1000, "int32") for name in "ab"})
    first = loop("a = roll(a, 1) + 1", until=f"a[0] % {period} == 0")
    run(lab, program(first, loop(mix("a", {"inout": "b"}, 1000, 0), iterations=8), iterations=2))
    assert lab.values("b") == [8 * (period + 2 * period)] * 1000


def test_an_alarm_in_an_inner_loop_changes_nothing(lab):
    lab.upload("n", np.zeros(1, "int32"))
    inner = loop(counter(), "_y = take(arange(50), n)", "n = n + int32(_y * 0)", iterations=20)
    lab.post(program(inner, iterations=5)).error("shape_mismatch")
    assert_holds(lab, {"n": np.zeros(1, "int32")})


def test_a_fault_in_an_inner_loop_changes_nothing(lab):
    lab.upload("n", np.zeros(1, "int32"))
    inner = loop(counter(), step("fail_at", {"inout": "n"}, "iteration", 2, 0), iterations=20)
    lab.post(program(inner, iterations=5)).error("kernel_fault")
    assert_holds(lab, {"n": np.zeros(1, "int32")})


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("options", [{}, {"until": "iteration < 0", "check_every": 4}])
def test_the_runner_hands_the_loop_back_for_snapshots(lab, size, options):
    u, x = sample("int32", size), np.arange(30)
    upload(lab, {"u": u, "x": x})
    steps = [mix("u", out("u", size), size, "iteration"), "_y = take(x, iteration)"]
    reply = lab.post(endless(*steps, publish_every=7, **options))
    reply.error("shape_mismatch")
    assert reply.json["iterations_published"] == 28
    for iteration in range(28):
        u = u[::-1] ^ iteration
    assert_holds(lab, {"u": u, "x": x})


def test_library_calls_run_there_too(lab):
    m, v = np.eye(64)[::-1].copy(), np.arange(64.0 * 64).reshape(64, 64)
    upload(lab, {"m": m, "v": v})
    steps = [counter(), "v = sort(m @ v, axis=1) + n"]
    run(lab, program(*steps, setup=["n = int32(0)"], iterations=41))
    assert_holds(lab, {"m": m, "v": v[::-1] + 41 * 42 // 2, "n": np.array(41, "int32")})


@pytest.mark.parametrize(
    ("every", "limit", "runs"), [(1, 10**6, 3001), (7, 10**6, 3003), (7, 90, 90)]
)
def test_until_stops_at_the_same_iteration(lab, every, limit, runs):
    options = {"until": "n > 3000", "check_every": every, "iterations": limit}
    reply = run(lab, program(counter(), setup=["n = int32(0)"], last=["m = n + 1"], **options))
    assert (reply["iterations_run"], reply["converged"]) == (runs, runs > 3000)
    assert (lab.values("n"), lab.values("m")) == (runs, runs + 1)


def test_an_alarm_ends_the_loop(lab):
    lab.upload("x", np.arange(50))
    error = lab.post(endless(counter(), "y = take(x, n)", setup=["n = int32(0)"]))
    assert error.error("shape_mismatch")["message"].startswith("steps[1]: ")
    assert lab.names() == ["x"]
    assert_launches_work(lab)


def test_a_fault_in_the_first_iteration_names_its_step(lab):
    job = program(counter(), step("fail_at", {"inout": "n"}, 0, 0, 0), counter(), iterations=9)
    lab.upload("n", np.zeros(1, "int32"))
    assert lab.post(job).error("kernel_fault")["message"].startswith("steps[1]: the kernel faulted")


def test_a_later_fault_says_that_its_step_is_not_known(lab):
    job = program(counter(), step("fail_at", {"inout": "n"}, "iteration", 500, 0), iterations=999)
    lab.upload("n", np.zeros(1, "int32"))
    message = lab.post(job).error("kernel_fault")["message"]
    assert message.startswith(
        "steps[0]: in this launch or a later one of the loop, the kernel faulted"
    )


@pytest.mark.parametrize("size", SIZES)
def test_a_later_overrun_names_the_launch_that_writes_the_array(lab, size):
    upload(lab, {"x": np.arange(size, dtype="int32"), "n": np.zeros(1, "int32")})
    shift = step("shift", "x", out("a", size), {"inout": "x"}, 0, "iteration", grid=size - 40)
    message = lab.post(program(counter(), shift, iterations=42)).error("kernel_fault")["message"]
    assert message.startswith("steps[1]: the kernel wrote 1 element past the end of args[2]")


def test_a_resident_input_is_read_only(lab):
    x = np.arange(2**19, dtype="int32")
    lab.upload("x", x)
    lab.post(program(mix("x", "x", 9), iterations=3)).error("kernel_fault")
    assert_holds(lab, {"x": x})


@pytest.mark.parametrize("size", SIZES)
def test_so_is_an_input_that_the_loop_writes_elsewhere(lab, size):
    lab.upload("u", np.arange(size, dtype="int32"))
    lab.post(program("u = roll(u, 1)", mix("u", "u", 9), iterations=3)).error("kernel_fault")


def test_empty_arrays(lab):
    lab.upload("x", np.arange(4, dtype="int32"))
    steps = [step("mix", "_e", {"inout": name}, 0, 0) for name in ("x", "f")]
    run(
        lab,
        program(
            *steps,
            step("mix", "x", out("g", 0), 0, 0),
            setup=["_e = x[:0]", "f = x[:0]"],
            iterations=3,
        ),
    )
    assert (lab.values("x"), lab.values("f"), lab.values("g")) == ([0, 1, 2, 3], [], [])


def test_loops_that_share_a_place_do_not_restart_it_at_each_launch(launcher):
    daemon = launcher.start(max_runners=1)
    clients = [launcher.connect(daemon, name) for name in "ab"]
    printing = launch_of('__global__ void greet(int n) { if (n) printf("hi"); }', 0)
    jobs = [client.post_unawaited(program(printing, iterations=40)) for client in clients]
    assert [c.wait(job)["status"] for c, job in zip(clients, jobs, strict=True)] == [
        "succeeded"
    ] * 2
    assert clients[0].get("/status")["runners"]["started"] < 20


def test_faults_kills_and_cancels_change_nothing_and_leak_nothing(launcher):
    daemon = launcher.start()
    client = launcher.connect(daemon)
    arrays = {"small": sample("int32", 1000), "large": sample("int32", 2**18 + 5)}
    upload(client, arrays)
    steps = [mix("small", {"inout": "large"}, 1000), "small = small + 1", counter("small")]
    chooser = random.Random(1)
    for number in range(int(os.environ.get("GPUJOBD_TEST_FAULTS", "6"))):
        if number % 3 == 0:
            fault = step("fail_at", {"inout": "large"}, "iteration", chooser.randrange(50), 0)
            client.post(endless(*steps, fault)).error("kernel_fault")
        else:
            job_id = client.post_unawaited(endless(*steps))
            eventually(lambda id=job_id: client.job(id)["progress"] > 3e-8, "the loop to advance")
            if number % 3 == 1:
                client.cancel(job_id)
            else:
                os.kill(*children(daemon, RUNNER), signal.SIGKILL)
            assert client.wait(job_id)["status"] == ("cancelled", "failed")[number % 3 - 1]
        assert_holds(client, arrays)
        if number == 0:
            used_bytes = client.used_bytes()
    assert client.used_bytes() == used_bytes


def test_a_loop_gives_up_the_only_runner(launcher):
    daemon = launcher.start(max_runners=1)
    first, second = launcher.connect(daemon, "first"), launcher.connect(daemon, "second")
    first.upload("a", np.zeros(1000, "int32"))
    job = endless(counter("a"), "_b = roll(_b, 1) + 1", "ok = ok & (a[0] == _b[0])")
    job |= program(setup=["_b = a", "ok = True"], until="~ok", check_every=50)
    job_id = first.post_unawaited(job)
    eventually(lambda: first.job(job_id)["progress"] > 3e-8, "the loop to advance")
    assert_launches_work(second)
    reached = first.job(job_id)["progress"]
    eventually(lambda: first.job(job_id)["progress"] > reached + 3e-7, "the loop to go on")
    assert first.cancel(job_id)["status"] == "cancelled"
