"""A call like an earlier one runs that one's program. Nothing else of the earlier one may show."""

import io
import json

import numpy as np
import pytest
from harness.daemon import eventually
from harness.functions import (
    ADD,
    WEIGHTS,
    call,
    call_step,
    formula,
    npy,
    post_form,
    publish,
    publish_score,
    reuses,
    try_call,
    until_reused,
)
from harness.kernels import launch_of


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


def test_a_job_that_is_one_call_has_its_own_options(client, score):
    def attempt(n, **options):
        job = client.run(**call_step(score, x=[[n, 1]], gain=n), **options)
        assert job["result"]["data"] == [n * (n + 10)]
        return job

    until_reused(client, attempt)
    job = attempt(1, label="first", repeat=3)
    assert (job["label"], len(job["timings"]["passes_ms"])) == ("first", 3)
    job = attempt(2, after=job["id"])
    assert job["label"] is None
    assert "passes_ms" not in job["timings"]
    for options, code in [
        ({"after": "0-0"}, "not_found"),
        ({"verify": True}, "invalid_request"),
        ({"version": 0}, "invalid_request"),
    ]:
        until_reused(client, attempt)
        body = json.dumps({**call_step(score, x=[[1, 1]], gain=1), **options}).encode()
        client.request("POST", "/v1/jobs", body).error(code)


def test_a_time_limit_is_for_its_own_call(client):
    steps = [{"op": "eval", "expr": "x - 1", "out": "x"}]
    definition = {"parameters": {"x": {}}, "steps": steps, "until": "x == 0", "returns": "x"}
    publish(client, "f", {**definition, "timeout_ms": 200})
    until_reused(client, lambda n: client.run(**call_step("f", x=n + 1), timeout_ms=1e6))
    assert json.loads(try_call(client, "f", x=0).body)["status"] == "timed_out"


def test_each_call_draws_anew(client):
    draw = {"op": "random", "shape": [2]}
    publish(client, "inner", {"steps": [{**draw, "out": "c"}], "returns": "c"})
    steps = [{**draw, "out": "a"}, {**draw, "out": "b"}, call_step("inner", "c")]
    steps.append({"op": "eval", "expr": "concatenate([a, b, c])", "out": "y"})
    publish(client, "f", {"steps": steps, "returns": "y"})
    drawn = []
    until_reused(client, lambda n: drawn.extend(call(client, "f")))
    assert len(set(drawn)) == len(drawn)


def test_a_seed_that_the_function_gives_stays(client):
    step = {"op": "random", "shape": [2], "seed": 5}
    publish(client, "f", {"steps": [{**step, "out": "y"}], "returns": "y"})
    drawn = {tuple(client.run(**step)["result"]["data"])}
    until_reused(client, lambda n: drawn.add(tuple(call(client, "f"))))
    assert len(drawn) == 1


@pytest.mark.parametrize("change", ["delete", "unshare", "replace"])
def test_a_callee_is_looked_for_at_each_call(client, connect, change):
    owner = connect()
    publish_score(owner)
    inner = call_step(f"{owner.workspace}/score", "y", x="x", gain="gain")
    parameters = {"x": {}, "gain": {"type": "integer"}}
    publish(client, "f", {"parameters": parameters, "steps": [inner], "returns": "y"})

    def attempt(n):
        owner.upload("w", WEIGHTS + n)
        assert call(client, "f", x=[[1, 1]], gain=n) == [n * (11 + 2 * n)]

    until_reused(client, attempt)
    try_call(client, "f", x=[[1, 1]], gain=-1).error("invalid_request")
    until_reused(client, attempt)
    if change != "unshare":
        assert owner.request("DELETE", "/v1/functions/score").status == 204
    if change != "delete":
        publish_score(owner, shared=change == "replace")
    try_call(client, "f", x=[[1, 1]], gain=1).error("not_found")


def test_other_names_serve_as_well_as_the_first(client):
    publish(client, "f", formula("a - 2 * b", a={}, b={}))

    def attempt(n):
        a, b, out = "a" * (n + 1), f"b{n}", "y" * (128 - n)
        client.upload(a, np.array([n]))
        client.upload(b, np.array([100]))
        job = try_call(client, f"f?out={out}", a=a, b=b).ok()
        assert (job["summary"]["reads"], job["summary"]["writes"]) == ([a, b], [out])
        assert client.values(out) == [n - 200]

    until_reused(client, attempt)
    try_call(client, "f?out=_y", a="a", b="b0").error("invalid_request")
    try_call(client, "f?out=y", a="a", b="absent").error("not_found")


def test_names_that_were_one_array_may_be_two(client):
    publish(client, "inner", {**formula("a - 2 * b + 10 * w", a={}, b={}), "uses": ["w"]})
    steps = [call_step("inner", "y", a="a", b="b")]
    publish(client, "f", {"parameters": {"a": {}, "b": {}}, "steps": steps, "returns": "y"})
    values = {"u": 1, "v": 100, "w": 10_000}
    for name, value in values.items():
        client.upload(name, np.array([value]))
    for a, b in ["ww", "uu", "wu", "vu", "uw", "uv", "vv", "wv"] * 3:
        assert call(client, "f", a=a, b=b) == [values[a] - 2 * values[b] + 100_000]


def test_a_program_serves_any_number_of_calls_whatever_came_between(sole_client):
    client = sole_client
    publish(client, "f", formula("sum(x[:k])", x={}, k={"type": "integer"}))
    client.upload("x", np.ones(3))
    client.upload("longer", np.ones(4))
    for x, k in [("x", 1), ("x", 2), ("longer", 2)] * 270:
        assert call(client, "f", x=x, k=k) == k
    eventually(lambda: reuses(client) == 3 * 269, "all but the first three to be counted")


def test_one_workspace_cannot_push_out_the_programs_of_another(launcher):
    daemon = launcher.start()
    modest, greedy = launcher.connect(daemon), launcher.connect(daemon)
    publish(modest, "f", formula("sum(x)", True, x={}))
    name = f"{modest.workspace}/f"
    until_reused(modest, lambda n: call(modest, name, x=[n]))
    for n in range(12):
        assert call(greedy, name, x=[0] * (900_000 + n)) == 0
    before = reuses(modest)
    assert call(greedy, name, x=[0] * 900_000) == 0
    assert call(modest, name, x=[7]) == 7
    eventually(lambda: reuses(modest) == before + 1, "one reuse, and only one")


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


@pytest.mark.runner
def test_a_kernel_gets_each_calls_numbers(lab):
    source = "__global__ void stamp(int *out, int value) { out[blockIdx.x] = value; }"
    launch = launch_of(source, {"out": "y", "shape": ["n"]}, {"expr": "2 * k"}, grid="n")
    parameters = {"n": {"type": "integer"}, "k": {"type": "integer"}}
    publish(lab, "f", {"parameters": parameters, "steps": [launch], "returns": "y"})

    def attempt(k):
        assert call(lab, "f", n=2, k=k - 1) == [2 * k - 2] * 2

    until_reused(lab, attempt)
    assert call(lab, "f", n=3, k=4) == [8] * 3
    assert "2147483648" in try_call(lab, "f", n=2, k=2**30).error("dtype_mismatch")["message"]
    attempt(9)


@pytest.mark.runner
def test_what_a_calls_kernel_prints_reaches_no_other_job(lab):
    source = '__global__ void say(int n, float x) { printf("%d %.1f\\n", n, x / 2); }'
    steps = [launch_of(source, "k", 1), {"op": "eval", "expr": "k + 1", "out": "y"}]
    publish(lab, "f", {"parameters": {"k": {"type": "integer"}}, "steps": steps, "returns": "y"})

    def attempt(k):
        job = try_call(lab, "f", k=k).ok()
        assert (job["result"]["data"], job.get("stdout")) == (k + 1, None)
        assert lab.run(**launch_of(source, k, 3))["stdout"] == f"{k} 1.5\n"

    until_reused(lab, attempt)


@pytest.mark.runner
@pytest.mark.parametrize("loop", [{}, {"iterations": 70}], ids=str)
def test_a_new_number_reaches_a_kernel_through_a_pointer_or_a_struct(lab, loop):
    increment = "__global__ void increment(const int *a, int *o) { o[0] = a[0] + 1; }"
    blend = """struct Target { short offset; int *out; };
        struct Blend { char sign; const int *in; Target target; int weights[12]; int count; };
        __global__ void blend(Blend b, int n)
        { *b.target.out = *b.in * b.weights[0] * b.sign + b.target.offset + n; }"""
    target = {"offset": {"expr": "k+1"}, "out": {"out": "z", "shape": [1]}}
    fields = {"sign": 1, "in": "k", "target": target, "weights": [2] * 12, "count": 1}
    steps = [
        launch_of(increment, "k", {"out": "y", "shape": [1]}),
        launch_of(blend, fields, "k"),
        {"op": "eval", "expr": "y*1000 + z", "out": "w"},
    ]
    definition = {"parameters": {"k": {"type": "integer"}}, "steps": steps, "returns": "w"}
    publish(lab, "g", definition | loop)
    before = reuses(lab)
    for k in range(12):
        assert call(lab, "g", k=k) == [(k + 1) * 1000 + 4 * k + 1]
    assert reuses(lab) > before


@pytest.mark.gpu
def test_a_new_number_reaches_a_kernels_variables(client):
    source = "__constant__ float c; __device__ int v; __global__ void get(float *o) { *o = c + v; }"
    step = launch_of(source, {"out": "y", "shape": [1]}, constants={"c": "r"}, variables={"v": "k"})
    parameters = {"r": {"type": "number"}, "k": {"type": "integer"}}
    publish(client, "g", {"parameters": parameters, "steps": [step], "returns": "y"})
    for k in range(12):
        assert call(client, "g", r=k + 0.5, k=100 * k) == [101 * k + 0.5]
