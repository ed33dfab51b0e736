"""A call like an earlier one runs that one's program. Nothing else of the earlier one may show."""

import io
import re
import time

import numpy as np
import pytest
from harness.functions import (
    ADD,
    WEIGHTS,
    call,
    formula,
    npy,
    post_form,
    publish,
    publish_score,
    try_call,
)
from harness.kernels import launch_of


def reuses(client):
    metrics = client.request("GET", "/metrics").body.decode()
    return sum(map(int, re.findall(r"reuses_total{.*} (\d+)", metrics)))


def until_reused(client, attempt):
    """A program is offered just after its reply, so the very next call may miss it."""
    before = reuses(client)
    for number in range(50):
        attempt(number)
        if reuses(client) >= before + 3:
            return
        time.sleep(0.01)
    pytest.fail("no program was reused")


@pytest.fixture
def score(client):
    """A function whose program has been kept."""
    publish_score(client)
    name = f"{client.workspace}/score"

    def attempt(n):
        job = try_call(client, "score", x=[[n + 700, 1]]).ok()
        assert job["result"]["data"] == [n + 710]
        assert str(n + 700) in job["summary"]["text"]

    until_reused(client, attempt)
    return name


def test_other_numbers_shapes_and_dtypes_give_their_own_results(client, score):
    for _ in range(3):
        assert call(client, "score", x=[[1, 1]], gain=2) == [22]
        assert call(client, "score", x=[[1, 1]], gain=3) == [33]
        assert call(client, "score", x=[[0.5, 1]]) == [10.5]
        assert call(client, "score", x=[[1, 0], [0, 1]]) == [1, 10]
        assert call(client, "score", x={"data": [[2, 1]], "dtype": "float32"}) == [12]
        try_call(client, "score", x=[[1, 1, 1]]).error("shape_mismatch")


def test_each_call_reads_its_own_files_and_none_is_held(sole_client):
    client = sole_client
    publish(client, "f", formula("a - 2 * b", a={}, b={}))

    def attempt(n):
        a, b = np.random.default_rng(n).random((2, 300_000))
        reply = post_form(client, "f?format=npy", ("b", npy(b)), ("a", npy(a)))
        assert np.array_equal(np.load(io.BytesIO(reply.body)), a - 2 * b)

    before = client.used_bytes()
    until_reused(client, attempt)
    assert client.used_bytes() == before


def test_a_list_that_does_not_fit_is_refused_as_ever(client):
    publish(client, "f", formula("x + 1", x={"dtype": "int8"}))
    until_reused(client, lambda n: call(client, "f", x=[n]))
    assert "x" in try_call(client, "f", x=[300]).error("dtype_mismatch")["message"]
    try_call(client, "f", x=[0.5]).error("dtype_mismatch")
    assert call(client, "f", x=[100]) == [101]


@pytest.mark.parametrize("is_owner", [True, False])
def test_arrays_are_read_as_they_are_now(client, connect, is_owner):
    owner = client
    caller = owner if is_owner else connect()
    owner.upload("w", WEIGHTS)
    publish(owner, "f", {**formula("sum(x) + sum(w)", True, x={}), "uses": ["w"]})
    name = f"{owner.workspace}/f"

    def attempt(n):
        owner.upload("w", np.full(3, n))
        caller.upload("x", np.full(2, 100 * n))
        assert call(caller, name, x="x") == 203 * n

    until_reused(owner, attempt)
    owner.upload("w", np.ones(5))
    caller.upload("x", np.ones(2, "int64"))
    assert call(caller, name, x="x") == 7
    caller.upload("x", np.ones(7))
    assert call(caller, name, x="x") == 12
    owner.delete("w")
    try_call(caller, name, x="x").error("not_found")


def test_a_new_version_a_deletion_and_an_end_of_sharing_count_at_once(client, connect, score):
    caller = connect()
    until_reused(client, lambda n: call(caller, score, x=[[n, 1]]))
    publish(client, "score", formula("x + 1", x={}))
    assert call(client, "score", x=[[5, 1]]) == [[6, 2]]
    try_call(caller, f"{score}?version=1", x=[[5, 1]]).error("not_found")
    assert client.request("DELETE", "/v1/functions/score").status == 204
    try_call(client, "score", x=[[5, 1]]).error("not_found")


def test_each_call_keeps_its_result_under_its_own_name(client, score):
    for n in range(8):
        try_call(client, f"score?out={'ab'[n // 3 % 2]}", x=[[n, 0]]).ok()
    assert [client.values(name) for name in "ab"] == [[7], [5]]
    assert client.values("w") == WEIGHTS.tolist()


def test_each_call_draws_anew(client):
    steps = [{"op": "random", "shape": [2], "out": "y"}]
    publish(client, "f", {"steps": steps, "returns": "y"})
    assert len({tuple(call(client, "f")) for _ in range(6)}) == 6


def test_a_loop_stops_where_its_own_data_say(client):
    steps = [{"op": "eval", "expr": "x * 2", "out": "x"}]
    definition = {"parameters": {"x": {"dtype": "int64"}}, "steps": steps, "returns": "x"}
    publish(client, "f", {**definition, "until": "max(x) > 1000", "iterations": 99})

    def attempt(n):
        assert call(client, "f", x=[[1, 300, 7][n % 3]]) == [[1024, 1200, 1792][n % 3]]

    until_reused(client, attempt)


@pytest.mark.runner
def test_a_kernel_runs_on_each_calls_data(lab):
    vector = {"dtype": "int32", "shape": ["n"]}
    launch = launch_of(None, "a", "b", {"out": "c", "like": "a"}, "n", kernel="add", threads="n")
    definition = {"parameters": {"a": vector, "b": vector}, "kernels": {"add": ADD}}
    publish(lab, "add", {**definition, "steps": [launch], "returns": "c"})

    def attempt(n):
        assert call(lab, "add", a=[n, 1], b=[10, n]) == [n + 10, n + 1]

    until_reused(lab, attempt)

    def attempt_on_residents(n):
        size = [4, 4, 4, 300_000, 300_000, 300_000][n % 6]
        lab.upload("a", np.full(size, n, "int32"))
        try_call(lab, "add?out=c", a="a", b="a").ok()
        assert np.array_equal(lab.download("c"), np.full(size, 2 * n))

    until_reused(lab, attempt_on_residents)
