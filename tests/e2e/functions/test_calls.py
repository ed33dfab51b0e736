import io
import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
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
    try_call,
)
from harness.kernels import launch_of, needs_compiler, out, run_if_possible

VECTOR = {"dtype": "int32", "shape": ["n"]}


def test_a_call_answers_as_a_job(client):
    publish_score(client)
    job = try_call(client, "score", x=[[1, 2], [3, 4]], gain=2).ok()
    assert (job["op"], job["function"], job["version"]) == ("call", f"{client.workspace}/score", 1)
    assert job["result"] == {"dtype": "float64", "shape": [2], "data": [42, 86]}
    assert client.job(job["id"])["result"] == job["result"]
    assert client.names() == ["w"]


def test_it_takes_resident_arrays_and_keeps_a_result(client):
    publish_score(client)
    client.upload("cases", np.ones((70_000, 2)))
    assert "format=npy" in try_call(client, "score", x="cases").error("too_large")["message"]
    blocker = client.start_endless()
    queued = try_call(client, "score?out=scores&wait=0", x="cases").ok(202)
    client.cancel(blocker)
    assert client.wait(queued["id"])["result"]["name"] == "scores"
    assert (client.download("scores") == 11).all()
    try_call(client, "score?out=_scores", x="cases").error("invalid_request")


def test_format_sends_the_result_itself(client):
    publish_score(client)
    x = np.arange(140_000.0).reshape(-1, 2)
    reply = post_form(client, "score?format=npy", ("x", npy(x)), ("gain", "0.5"))
    assert np.array_equal(np.load(io.BytesIO(reply.body)), 0.5 * (x @ WEIGHTS))
    assert try_call(client, "score?format=csv", x=[[1, 2]]).body.split() == [b"21.0"]
    assert try_call(client, "score?format=xml", x=[[1, 2]]).error("invalid_request")
    for query in ["out=y", "wait=0"]:
        try_call(client, f"score?format=npy&{query}", x=[[1, 2]]).error("invalid_request")
    assert client.names() == ["w"]


@pytest.mark.parametrize(
    "x",
    [
        npy(np.asfortranarray([[1.0, 2], [3, 4]])),
        npy(np.array([[1, 2], [3, 4]], "float32")),
        b"a,b\n1,2\n3,4\n",
        b"[[1,2],[3,4]]",
        "[[1,2],[3,4]]",
        "resident",
    ],
    ids=["fortran", "narrower", "csv", "json file", "json field", "name"],
)
def test_a_form_takes_each_kind_of_array(client, x):
    publish_score(client)
    client.upload("resident", np.array([[1.0, 2], [3, 4]]))
    assert post_form(client, "score", ("gain", ""), ("x", x)).ok()["result"]["data"] == [21, 43]


def test_a_bad_form_names_its_part_and_leaves_no_memory(sole_client):
    client = sole_client
    publish_score(client)
    good = ("x", npy(np.ones((200_000, 2))))
    before = client.used_bytes()
    for parts, code, field in [
        ([("x", good[1][:-8])], "invalid_data", "x"),
        ([good, good], "invalid_request", "x"),
        ([good, ("gian", "1")], "invalid_request", "gian"),
        ([good, ("gain", "much")], "invalid_request", "gain"),
        ([good, ("gain", "1" * 70_000)], "too_large", "gain"),
        ([("x", "[[1,")], "invalid_json", "x"),
        ([("gain", "1")], "invalid_request", "x"),
    ]:
        assert post_form(client, "score", *parts).error(code)["field"] == field
    assert post_form(client, "score?format=npy", good).status == 200
    assert client.used_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ({"b": None}, "invalid_request", "b must be"),
        ({"a": [[1]]}, "shape_mismatch", "a must have shape [n], not [1,1]"),
        ({"b": [1, 2]}, "shape_mismatch", "b must have shape [n], not [2]; n is 1, from a"),
        ({"a": [1.5]}, "dtype_mismatch", "a: "),
        ({"a": {"data": [1], "dtype": "int64"}}, "dtype_mismatch", "a must be int32, not int64"),
        ({"a": "absent"}, "not_found", "a: "),
        ({"k": 10}, "invalid_request", "k must be an integer from 0 to 9, not 10"),
        ({"k": 0.5}, "invalid_request", "k must be an integer from 0 to 9, not 0.5"),
        ({"k": "NaN"}, "invalid_request", "k must be an integer"),
        ({"k": True}, "invalid_request", "k must be an integer from 0 to 9, not true"),
        ({"k": [1]}, "invalid_request", "k must be an integer from 0 to 9, not an array"),
        ({"flip": 1}, "invalid_request", "flip must be true or false"),
        ({"flap": True}, "invalid_request", 'no parameter "flap"; did you mean "flip"?'),
    ],
)
def test_a_bad_call_names_the_parameter(client, arguments, code, message):
    k = {"type": "integer", "default": 1, "minimum": 0, "maximum": 9}
    flip = {"type": "boolean", "default": False}
    publish(client, "f", formula("where(flip, a, b) * k", a=VECTOR, b=VECTOR, k=k, flip=flip))
    reply = try_call(client, "f", **{"a": [1], "b": [2], **arguments})
    assert message in reply.error(code)["message"]
    assert "id" not in reply.json


def test_sizes_and_numbers_are_bare(client):
    x = {"dtype": "float32", "shape": ["h", "w"]}
    publish(client, "f", formula("reshape(x, [h*w]) * k / w", x=x, k={"type": "number"}))
    for rows in [[[2, 4]], [[3, 6, 9], [0, 0, 3]]]:
        result = try_call(client, "f", x=rows, k=2).ok()["result"]
        assert result["dtype"] == "float32"
        assert result["data"] == (np.ravel(rows) * 2 / len(rows[0])).tolist()


def test_numbers_and_shapes_may_be_formulas(client):
    fill = {"op": "fill", "shape": ["n + 1", 2], "value": "k / 2", "out": "y"}
    loop = {"steps": [{"op": "eval", "expr": "y * 2", "out": "y"}], "iterations": "n"}
    parameters = {"x": {"shape": ["n"]}, "k": {"type": "integer"}}
    definition = {"setup": [fill], "steps": [loop], "iterations": "k", "returns": "y"}
    publish(client, "f", {**definition, "parameters": parameters})
    assert call(client, "f", x=[0], k=1) == [[1, 1]] * 2
    assert call(client, "f", x=[0, 0], k=3) == [[96, 96]] * 3
    for x, k in [([0], 0), ([], 1), ([0], 2e9)]:
        error = try_call(client, "f", x=x, k=k).error("invalid_request")
        assert "iterations must be from 1" in error["message"]
    client.refusal("invalid_request", **fill)


def test_several_results(client):
    steps = [{"op": "eval", "expr": "x * 2", "out": "_a"}, {"op": "sum", "a": "x", "out": "total"}]
    definition = {"parameters": {"x": {}}, "steps": steps, "returns": ["_a", "total", "x"]}
    publish(client, "f", {**definition, "example": {"args": {"x": [1]}, "result": [[2], 1, [1]]}})
    results = try_call(client, "f", x=[1, 2]).ok()["results"]
    assert [result["data"] for result in results] == [[2, 4], 3, [1, 2]]
    try_call(client, "f?out=a,b,c", x=[1, 2]).ok()
    assert [client.values(name) for name in "abc"] == [[2, 4], 3, [1, 2]]
    for query in ["out=a", "out=a,a,b", "format=npy"]:
        try_call(client, f"f?{query}", x=[1]).error("invalid_request")


def test_a_step_shares_no_names_with_the_function(client):
    steps = [
        {"op": "eval", "expr": "100", "out": "x[0]"},
        {"op": "eval", "expr": "x + 1", "out": "y"},
    ]
    publish(client, "f", {"parameters": {"x": {}}, "steps": steps, "returns": "y"})
    program = [
        {"op": "eval", "expr": "arange(3) * 2", "out": "x"},
        {"op": "eval", "expr": "7", "out": "y"},
        call_step("f", "z", x="x"),
    ]
    job = client.post({"steps": program}).ok()
    assert [step["op"] for step in job["steps"]] == ["eval", "eval", "call"]
    assert [client.values(name) for name in "xyz"] == [[0, 2, 4], 7, [101, 3, 5]]


def test_uses_are_read_as_they_are_at_each_call(client):
    publish_score(client)
    program = [
        {"op": "eval", "expr": "w * 2", "out": "w"},
        call_step("score", "_y", x=[[1, 1]]),
        {"op": "eval", "expr": "total + _y[0]", "out": "total"},
    ]
    setup = [{"op": "eval", "expr": "0.0", "out": "total"}]
    client.post({"setup": setup, "steps": program, "iterations": 3}).ok()
    assert client.values("total") == 22 + 44 + 88
    client.delete("w")
    assert '"w"' in try_call(client, "score", x=[[1, 1]]).error("not_found")["message"]


def test_a_function_may_loop_and_change_its_numbers(client):
    steps = [
        {"op": "eval", "expr": "x + k * iteration", "out": "x"},
        {"op": "eval", "expr": "k * 2", "out": "k"},
    ]
    parameters = {"x": {"dtype": "int64"}, "k": {"type": "integer"}}
    publish(
        client, "f", {"parameters": parameters, "steps": steps, "iterations": 4, "returns": "x"}
    )
    assert call(client, "f", x=[0, 1], k=1) == [34, 35]
    twice = [call_step("f", "_a", x=[0], k=1), call_step("f", x="_a", k=2)]
    assert client.post({"steps": twice}).ok()["result"]["data"] == [102]


def test_a_call_may_stand_in_loops_and_branches(client):
    count = {"steps": [{"op": "eval", "expr": "x + iteration + j", "out": "x"}], "iterations": 2}
    steps = [
        {**count, "counter": "j"},
        {"if": "k > 1", "then": [{"op": "eval", "expr": "k", "out": "k"}]},
    ]
    parameters = {"x": {}, "k": {"type": "integer", "default": 2}}
    publish(
        client, "f", {"parameters": parameters, "steps": steps, "iterations": 3, "returns": "x"}
    )
    body = [{"if": "iteration % 2 == 1", "then": [call_step("f", "x", x="x")]}]
    client.post(
        {"setup": [{"op": "eval", "expr": "0", "out": "x"}], "steps": body, "iterations": 6}
    ).ok()
    assert client.values("x") == 3 * 9


@pytest.mark.parametrize("iterations", [1, 2])
def test_each_call_in_a_loop_draws_anew(client, iterations):
    steps = [{"op": "random", "shape": [], "out": "r"}]
    publish(client, "f", {"steps": steps, "iterations": iterations, "returns": "r"})
    body = [
        call_step("f", "_r"),
        {"op": "eval", "expr": "where(arange(5) == iteration, _r, x)", "out": "x"},
    ]
    client.upload("x", np.zeros(5))
    client.post({"steps": body, "iterations": 5}).ok()
    assert len(set(client.values("x"))) == 5


def test_a_call_has_the_functions_deadline(client):
    publish(client, "f", {**formula("1"), "until": "y < 0", "timeout_ms": 20})
    assert "timeout_ms of 20" in try_call(client, "f").error("timed_out")["message"]


def test_a_failure_inside_is_explained_to_the_owner(client):
    publish(client, "f", formula("take(x, i)", x={}, i={}))
    reply = try_call(client, "f?out=y", x=[1], i=[5])
    assert "an index outside" in reply.error("shape_mismatch")["message"]
    assert client.names() == []
    message = try_call(client, "f", x=[1], i=[0.5]).error("dtype_mismatch")["message"]
    assert message.startswith(f"in {client.workspace}/f: steps[0]: ")
    explained = client.post(call_step("f", x=[1], i=[0]), "?explain=1").ok()
    assert explained["kernels"]


def test_a_key_covers_the_function_the_query_and_the_form(client):
    publish_score(client)
    publish(client, "other", formula("x", x={}))
    key, body = {"Idempotency-Key": "k"}, json.dumps({"x": [[1, 2]]}).encode()
    first, again = (client.request("POST", "/v1/functions/score", body, key) for _ in range(2))
    assert first.ok()["id"] == again.ok()["id"]
    for target in ["other", "score?out=y"]:
        client.request("POST", f"/v1/functions/{target}", body, key).error("conflict")
    key = {"Idempotency-Key": "form"}
    first, again, other = (
        post_form(client, "score", ("x", x), headers=key) for x in [b"1,2\n", b"1,2\n", b"1,3\n"]
    )
    assert first.ok()["id"] == again.ok()["id"]
    other.error("conflict")


def test_profiles_and_metrics_count_by_function(sole_client):
    client = sole_client
    for number in range(258):
        publish(client, f"f{number}", formula("x + 1", x={}))
        call(client, f"f{number}", x=1)
    client.post({"steps": [call_step("f0", x=1), call_step("f0", x=2)]}).ok()
    first = f"{client.workspace}/f0"
    assert {op["name"]: op["count"] for op in client.get("/v1/profile")["ops"]}[first] == 3
    metrics = client.request("GET", "/metrics").body.decode()
    counts = dict(re.findall(r'calls_total{function="(.*)",status="succeeded"} (\d+)', metrics))
    assert (len(counts), counts[first], counts["other"]) == (257, "3", "2")


@pytest.mark.threads
def test_calls_meet_new_versions_and_deletions(client, connect):
    publish(client, "f", formula("x + 1", True, x={}))

    def keep_calling(caller):
        for _ in range(30):
            job = try_call(caller, f"{client.workspace}/f", x=0).ok()
            assert job["result"]["data"] == job["version"]

    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(keep_calling, connect()) for _ in range(3)]
        for version in range(2, 20):
            publish(client, "f", formula(f"x + {version}", True, x={}))
            assert client.request("DELETE", f"/v1/functions/f?version={version - 1}").status == 204
        for each in calls:
            each.result()


@pytest.mark.runner
def test_a_kernel_takes_its_grid_from_the_sizes(lab):
    launch = launch_of(None, "a", "b", {"out": "c", "like": "a"}, "n", kernel="add", threads="n")
    definition = {
        "parameters": {"a": VECTOR, "b": VECTOR},
        "kernels": {"add": ADD},
        "steps": [launch],
        "returns": "c",
        "example": {"args": {"a": [1], "b": [2]}, "result": [3]},
    }
    publish(lab, "add", definition)
    a = list(range(300))
    assert call(lab, "add", a=a, b=a) == [2 * each for each in a]
    setup = [{"op": "eval", "expr": "int32([1, 2])", "out": "x"}]
    lab.post({"setup": setup, "steps": [call_step("add", "x", a="x", b="x")], "iterations": 5}).ok()
    assert lab.values("x") == [32, 64]


@pytest.mark.runner
@pytest.mark.parametrize("shape", [[], [1]])
def test_format_sends_a_kernels_small_result(lab, shape):
    launch = launch_of(ADD, "a", "a", {"out": "c", "shape": shape, "dtype": "int32"}, 1, threads=1)
    publish(lab, "twice", {"parameters": {"a": VECTOR}, "steps": [launch], "returns": "c"})
    for n in range(4321, 4325):
        reply = try_call(lab, "twice?format=npy", a=[n])
        assert np.array_equal(np.load(io.BytesIO(reply.body)), np.full(shape, 2 * n))


@pytest.mark.runner
@pytest.mark.parametrize(("iterations", "total"), [(1, 0), (3, 2 * 4)])
def test_a_kernel_gets_the_functions_own_iteration(lab, iterations, total):
    source = "__global__ void stamp(int *a, int value) { a[blockIdx.x] = value; }"
    steps = [launch_of(source, out("y", 1), "iteration")]
    publish(lab, "last", {"steps": steps, "iterations": iterations, "returns": "y"})
    assert call(lab, "last") == [iterations - 1]
    lab.upload("total", np.zeros(1, "int32"))
    body = [call_step("last", "_y"), {"op": "eval", "expr": "total + _y", "out": "total"}]
    lab.post({"steps": body, "iterations": 4}).ok()
    assert lab.values("total") == [total]


@pytest.mark.runner
def test_a_kernels_numbers_and_shapes_are_worked_out_beforehand(lab):
    half = {"out": "c", "shape": ["n // 2"]}
    launch = launch_of(ADD, "a", "a[n // 2:]", half, {"expr": "n // 2 * k"}, threads="n // 2")
    parameters = {"a": VECTOR, "k": {"type": "integer", "default": 1}}
    publish(lab, "fold", {"parameters": parameters, "steps": [launch], "returns": "c"})
    job = call_step("fold", a=[1, 2, 30, 40])
    assert lab.inline(**job) == [31, 42]
    kernels = lab.post(job, "?explain=1").ok()["kernels"]
    assert [kernel["kind"] for kernel in kernels] == ["map", "launch"]
    reply = try_call(lab, "fold", a=[1, 2], k=2**40)
    assert "(int n)" in reply.error("dtype_mismatch")["message"] and "id" not in reply.json


@needs_compiler
def test_a_number_suits_a_constant_of_any_type(client, backend):
    source = "__constant__ float gain; __global__ void f(float *y) { *y = gain; }"
    launch = launch_of(source, out("y", 1), constants={"gain": "k"})
    publish(
        client, "f", {"parameters": {"k": {"type": "number"}}, "steps": [launch], "returns": "y"}
    )
    job = run_if_possible(client, backend, call_step("f", k=0.5))
    assert not job or job["result"]["data"] == [0.5]
