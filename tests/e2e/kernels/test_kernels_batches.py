"""Queued launches of a brief kernel run together, and each still has a fate of its own."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from harness.daemon import eventually
from harness.kernels import RUNNER, children, launch_of, out
from harness.programs import program

pytestmark = pytest.mark.runner

COUNT = 40  # more than a batch has seats
SHIFT = """__global__ void shift(const int *in, int *out, int *marks, int read_by, int write_by)
{ int i = threadIdx.x; out[i] = in[i + read_by]; marks[i + write_by] = 1; }"""


def copy(source, name, read_by=0, write_by=0):
    return launch_of(SHIFT, source, out(name, 2), out("_marks", 2), read_by, write_by, block=2)


@pytest.fixture
def together(launcher):
    """Gives a client, and a way to queue jobs while their runner is held still."""
    daemon = launcher.start()
    client = launcher.connect(daemon)

    @contextmanager
    def queued(jobs, at_once):
        while client.post(copy([0, 0], "_warm")).ok()["timings"]["kernel_ms"] > 0.5:
            pass
        (runner,) = children(daemon, RUNNER)
        os.kill(runner, signal.SIGSTOP)
        try:
            blocker = client.start_endless()
            ids = [client.post_unawaited(job) for job in jobs]
            client.cancel(blocker)
            eventually(lambda: len(client.jobs("running")) >= at_once, "a batch")
            yield ids
        finally:
            if runner in children(daemon, RUNNER):
                os.kill(runner, signal.SIGCONT)

    return client, queued


def test_each_gets_its_own_result_and_they_take_effect_in_order(together):
    client, queued = together
    jobs = [copy([n, -n], f"x{n % 30}") for n in range(COUNT)]
    jobs.insert(9, copy("x8", "seen"))
    jobs.append(copy([1, 2], "beyond", read_by=1))
    with queued(jobs, 9) as ids:
        assert client.job(ids[9])["status"] == "queued"
    assert {client.wait(job)["status"] for job in ids} == {"succeeded"}
    for n in range(10, COUNT):
        assert client.values(f"x{n % 30}") == [n, -n]
    assert client.values("seen") == [8, -8] and client.values("beyond") == [2, -1]
    assert client.get("/status")["runners"]["started"] == 1


def test_a_job_with_more_steps_is_not_overtaken(together):
    client, queued = together
    slower = program(copy([1, 1], "_x"), "x = _x + int32(sum(sin(arange(1e7))) * 0)")
    with queued([slower, copy([2, 2], "x")], 2) as ids:
        pass
    first, second = map(client.wait, ids)
    assert first["finished_at"] <= second["finished_at"] and client.values("x") == [2, 2]


@pytest.mark.parametrize("write_by", [1, -(2**19)], ids=["overrun", "illegal address"])
def test_only_the_launch_that_faults_fails(together, write_by):
    client, queued = together
    jobs = [copy([n, n], f"x{n}", write_by=write_by * (n == 3)) for n in range(COUNT)]
    with queued(jobs, 8) as ids:
        pass
    errors = [client.wait(job).get("error") for job in ids]
    assert [n for n, error in enumerate(errors) if error] == [3]
    assert ("1 element past" if write_by == 1 else "illegal") in errors[3]["message"]
    assert "x3" not in client.names()
    assert all(client.values(f"x{n}") == [n, n] for n in range(COUNT) if n != 3)


def test_cancelling_one_spares_the_others(together):
    client, queued = together
    with queued([copy([n, n], f"x{n}") for n in range(8)], 8) as ids:
        assert client.cancel(ids.pop(4))["status"] == "cancelled"
    assert {client.wait(job)["status"] for job in ids} == {"succeeded"}
    assert [client.values(name)[0] for name in client.names()] == [0, 1, 2, 3, 5, 6, 7]


def test_none_joins_a_runner_that_another_workspace_is_taking_over(launcher):
    daemon = launcher.start(max_runners=1)
    holder, newcomer = launcher.connect(daemon), launcher.connect(daemon)

    def echo(client, n, delay=0.0):
        time.sleep(delay)
        client.post(copy([n, -n], "x")).ok()
        return client.values("x")

    with ThreadPoolExecutor() as pool:
        for n in range(1, 7):
            for _ in range(3):
                echo(holder, 0)
            time.sleep(0.03)  # The runner now counts as idle.
            both = pool.submit(echo, newcomer, n), pool.submit(echo, holder, 100 + n, n * 3e-4)
            assert [each.result() for each in both] == [[n, -n], [100 + n, -100 - n]]
