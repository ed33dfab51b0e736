"""A caller learns nothing of a function but its results, and its owner nothing of the call."""

import re
from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest
from harness.access import Bearer, issue_token
from harness.functions import (
    ADD,
    call,
    call_step,
    formula,
    listed,
    npy,
    post_form,
    publish,
    publish_score,
    try_call,
    try_publish,
)
from harness.kernels import launch_of, needs_compiler, out
from harness.storage import fill, states

# All that must stay hidden has one of these in it.
SECRETS = re.compile(rb"secret|31337|27182", re.IGNORECASE)
PEOPLE = {
    "alice": ("alice", "user"),
    "bob": ("bob", "user"),
    "front": ("alice", "caller"),
    "monitor": ("staff", "monitor"),
}
LOOKUP = {
    "shared": True,
    "uses": ["secret_table"],
    "parameters": {"i": {}},
    "steps": [
        {"op": "eval", "expr": "secret_table[0] + 27182", "out": "secret_scalar"},
        {"op": "eval", "expr": "secret_table * 2"},
        {"op": "eval", "expr": "take(secret_table, i) > secret_scalar", "out": "y"},
    ],
    "returns": "y",
}


@pytest.fixture
def team(launcher, tmp_path):
    path = tmp_path / "tokens"
    tokens = {who: issue_token(path, *grant) for who, grant in PEOPLE.items()}
    with ExitStack() as stack:

        def start():
            daemon = launcher.start(tokens=path, data_dir=tmp_path / "data")
            team.daemon = daemon
            for who, token in {**tokens, "stranger": None}.items():
                setattr(team, who, stack.enter_context(closing(Bearer(daemon.address, token))))

        team = SimpleNamespace(start=start)
        start()
        team.alice.upload("secret_table", np.array([31337, 99999]))
        publish(team.alice, "lookup", LOOKUP)
        yield team


def assert_tells_nothing(client, *replies):
    paths = ["/v1/functions", "/v1/functions/alice/lookup", "/openapi.json", "/v1/jobs"]
    paths += ["/v1/profile", "/v1/trace", "/v1/arrays", "/v1/kernels", "/status", "/metrics"]
    paths += [f"/v1/jobs/{reply.json['id']}" for reply in replies if "id" in reply.json]
    for reply in [*replies, *(client.request("GET", path) for path in paths)]:
        # Times and ids are digits too.
        words = re.sub(rb'\d+\.\d+(e-?\d+)?|[0-9a-f]{16}|"(ts|dur)":\d+', b"", reply.body)
        assert not SECRETS.search(words), reply


def test_no_reply_shows_the_steps_or_the_arrays(team):
    step = call_step("alice/lookup", "y", i=[0, 1])
    bob = team.bob
    good = [
        try_call(bob, "alice/lookup", i=[0, 1]),
        bob.post({"steps": [step], "optimize": False, "repeat": 2}),
        bob.post({"steps": [step], "iterations": 3}),
    ]
    assert good[0].ok()["result"]["data"] == [False, True]
    assert [len(reply.ok()["steps"]) for reply in good[1:]] == [1, 1]
    assert bob.names() == ["y"]
    bad = {
        "dtype_mismatch": try_call(bob, "alice/lookup", i=[0.5]),
        "shape_mismatch": try_call(bob, "alice/lookup", i=[7]),
        "forbidden": bob.post(step, "?explain=1"),
        "invalid_request": bob.post({"steps": [step], "verify": True}),
    }
    for code, reply in bad.items():
        reply.error(code)
    assert "outside" not in bad["shape_mismatch"].json["error"]["message"]
    deferred = [try_call(bob, "alice/lookup?wait=0", i=i) for i in ([0], [7])]
    bob.wait(deferred[-1].json["id"])
    assert_tells_nothing(bob, *good, *bad.values(), *deferred)

    team.alice.delete("secret_table")
    missing = try_call(bob, "alice/lookup", i=[0])
    missing.error("not_found")
    team.daemon.stop()
    team.start()
    assert team.bob.job(deferred[0].json["id"])["function"] == "alice/lookup"
    assert_tells_nothing(team.bob, missing, *deferred)


def test_wrapping_it_in_ones_own_function_shows_no_more(team):
    wrapper = {
        "parameters": {"i": {}},
        "steps": [call_step("alice/lookup", "y", i="i")],
        "returns": "y",
    }
    publish(team.bob, "wrapper", wrapper)
    replies = [
        team.bob.post(call_step("wrapper", i=[0]), "?explain=1"),
        team.bob.request("GET", "/v1/functions/wrapper"),
        *(try_call(team.bob, "wrapper", i=i) for i in ([0], [7], [0.5])),
        *(
            try_publish(team.bob, "g", {**wrapper, "example": {"args": {"i": i}}})
            for i in ([7], [0.5])
        ),
    ]
    assert [reply.status for reply in replies] == [403, 200, 200, 422, 422, 422, 422]
    assert not any(b"outside" in reply.body for reply in replies)
    assert_tells_nothing(team.bob, *replies)
    example = {"args": {"i": [0]}}
    for changes in [{"returns": "secret_table"}, {"uses": ["secret_table"]}]:
        try_publish(team.bob, "g", {**wrapper, **changes, "example": example}).error("not_found")


def test_names_on_the_two_sides_never_meet(client, connect):
    bob, score = connect(), f"{client.workspace}/score"
    publish_score(client)
    step = call_step(score, "y", x=[[1, 1]])
    bob.post({"steps": [step, {"op": "eval", "expr": "w"}]}).error("not_found")
    try_call(bob, score, x="w").error("not_found")
    try_call(bob, score, x=[[1, 1]], w=[0, 0]).error("invalid_request")
    try_call(bob, score, x=[[1, 1]], n=5).error("invalid_request")

    bob.upload("w", np.zeros(2))
    bob.post({"steps": [{"op": "eval", "expr": "w - 1", "out": "w"}, step]}).ok()
    assert call(bob, score, x=[[1, 1]]) == bob.values("y") == [11]
    try_call(bob, f"{score}?out=w", x=[[1, 1]]).ok()
    assert client.values("w") == [1, 10]

    publish(client, "nosy", formula("w", shared=True))
    try_call(bob, f"{client.workspace}/nosy").error("not_found")


def test_a_function_writes_only_to_copies_of_its_arrays(client, connect):
    steps = [{"op": "eval", "expr": "gain", "out": "w[0]"}]
    publish_score(client, steps=steps, returns="w", example=None)
    for caller in [client, connect()]:
        assert call(caller, f"{client.workspace}/score", x=[[0, 0]], gain=5) == [5, 10]
    assert client.values("w") == [1, 10]


def test_the_owner_sees_nothing_of_a_call(team):
    team.bob.upload("mine", np.array([1]))
    job = try_call(team.bob, "alice/lookup?out=found", i="mine").ok()
    assert job["workspace"] == "bob"
    team.alice.request("GET", f"/v1/jobs/{job['id']}").error("not_found")
    for path in ["/v1/jobs", "/v1/arrays", "/v1/profile", "/v1/trace", "/status", "/metrics"]:
        assert not re.search(rb"bob|mine|found|lookup", team.alice.request("GET", path).body)
    shown = team.monitor.job(job["id"])
    assert shown["function"] == "alice/lookup" and "data" not in shown["result"]


def test_a_private_function_looks_like_none(team):
    absent = [try_call(team.bob, "alice/f"), team.bob.request("GET", "/v1/functions/alice/f")]
    publish(team.alice, "f", formula("1"))
    hidden = [try_call(team.bob, "alice/f"), team.bob.request("GET", "/v1/functions/alice/f")]
    assert [r.error("not_found") for r in hidden] == [r.error("not_found") for r in absent]
    team.bob.post(call_step("alice/f")).error("not_found")
    post_form(team.bob, "alice/f", ("x", "1")).error("not_found")
    team.bob.request("DELETE", "/v1/functions/alice/lookup").error("method_not_allowed")

    def paths(client):
        return [path for path in client.get("/openapi.json")["paths"] if "/alice/" in path]

    assert listed(team.bob) == ["alice/lookup"]
    assert paths(team.bob) == ["/v1/functions/alice/lookup"]
    assert paths(team.front) == ["/v1/functions/alice/f", "/v1/functions/alice/lookup"]
    assert paths(team.stranger) == paths(team.monitor) == []
    team.monitor.request("GET", "/v1/functions").error("forbidden")
    try_call(team.monitor, "alice/lookup", i=[0]).error("forbidden")


def test_sharing_needs_both_the_version_and_the_newest(client, connect):
    bob, f = connect(), f"{client.workspace}/f"
    publish(client, "f", formula("1"))
    publish(client, "f", formula("2", shared=True))
    assert bob.get(f"/v1/functions/{f}")["versions"] == [2]
    try_call(bob, f"{f}?version=1").error("not_found")
    publish(bob, "g", {"steps": [call_step(f, "y")], "returns": "y"})
    assert call(bob, "g") == 2

    publish(client, "f", formula("3"))
    for target in [f, f"{f}?version=2", "g"]:
        try_call(bob, target).error("not_found")
    publish(client, "h", {"steps": [call_step("f", "y")], "returns": "y", "shared": True})
    assert call(bob, f"{client.workspace}/h") == 3


def test_the_role_caller_can_only_list_and_call(team):
    front = team.front
    assert call(front, "lookup", i=[1]) == [True]
    assert post_form(front, "lookup?format=raw", ("i", npy([0, 1]))).body == b"\0\1"
    publish(team.alice, "echo", formula("x", x={}))
    try_call(front, "echo", x="secret_table").error("forbidden")
    post_form(front, "echo", ("x", "secret_table")).error("forbidden")
    try_call(front, "echo?out=secret_table", x=1).error("forbidden")
    assert call(front, "echo?wait=0", x=1) == 1
    front.request("GET", "/v1/functions", headers={"X-Workspace": "bob"}).error("forbidden")
    assert_tells_nothing(front, try_call(front, "lookup", i=[0.5]))

    document = team.stranger.get("/openapi.json")
    for path, item in document["paths"].items():
        for method in item.keys() - {"parameters"}:
            is_for_callers = path.startswith("/v1/functions") and method in ("get", "post")
            if not is_for_callers and item[method].get("security") != []:
                target = re.sub(r"\{\w+\}", "secret_table", path)
                front.request(method.upper(), target).error("forbidden")


def test_another_workspace_reads_the_last_good_version(client, connect):
    publish_score(client)
    bob, score = connect(), f"{client.workspace}/score"
    blocker = client.start_endless()
    update = client.submit("eval", expr="w * 2", out="w")
    assert call(bob, score, x=[[1, 1]]) == [11]
    client.cancel(blocker)
    client.wait(update)
    assert call(bob, score, x=[[1, 1]]) == [22]


def test_the_caller_pays_and_a_stored_array_comes_back(site):
    alice = site.start(memory_limit="40M")
    fill(alice, "table", 16, 1)
    definition = {**formula("max(table)", True), "uses": ["table"], "returns": ["y", "table"]}
    publish(alice, "f", definition)
    bob = site.connect("bob")
    fill(bob, "ballast", 30, 0)
    assert states(alice) == {"table": "stored"}
    bob.delete("ballast")
    assert try_call(bob, "lab/f?out=y,copy").ok()["results"][0]["data"] == 1
    assert alice.request("PUT", "/v1/workspaces/bob", b'{"quota_bytes":"20M"}').status == 200
    try_call(bob, "lab/f?out=y,second").error("quota_exceeded")


def test_the_owners_idle_arrays_make_way_for_one_that_is_used(site):
    alice = site.start(workspace_disk_quota="1G")
    fill(alice, "secret_table", 8, 1)
    fill(alice, "idle", 8, 2)
    publish(alice, "f", {**formula("max(secret_table)", True), "uses": ["secret_table"]})
    assert alice.request("PUT", "/v1/workspaces/lab", b'{"quota_bytes":"12M"}').status == 200
    alice = site.restart(workspace_disk_quota="1G")
    alice.run("max", a="idle")
    assert call(site.connect("bob"), "lab/f") == 1
    assert states(alice) == {"idle": "stored", "secret_table": "ready"}

    alice.run("max", a="idle")
    assert alice.request("PUT", "/v1/workspaces/lab", b'{"quota_bytes":"4M"}').status == 200
    reply = try_call(site.connect("bob"), "lab/f")
    assert not SECRETS.search(reply.error("quota_exceeded")["message"].encode())


@pytest.mark.runner
def test_a_fault_fails_one_call_and_tells_nothing_of_the_kernel(team):
    source = """__global__ void write_to(int *secret_out, size_t secret_address)
    { *secret_out = 1; *(int *)secret_address = 27182; }
    __global__ void greet(int n) { for (int i = 0; i < n; i++) printf("%06d 2.5\\n", i); }"""
    greet = launch_of(source, 1, entry="greet")
    write = launch_of(source, out("y", 1), "address", entry="write_to")
    parameters = {"address": {"type": "integer"}}
    definition = {"shared": True, "parameters": parameters, "returns": "y"}
    publish(team.alice, "faulty", {**definition, "steps": [greet, write]})
    replies = [try_call(team.bob, "alice/faulty", address=address) for address in (8, -1)]
    replies[0].error("kernel_fault")
    replies[1].error("dtype_mismatch")
    for reply in [*replies, *(team.bob.request("GET", f"/v1/{p}") for p in ["profile", "trace"])]:
        assert not re.search(rb"write_to|greet|000000 2", reply.body)
    assert_tells_nothing(team.bob, *replies)
    assert call(team.bob, "alice/lookup", i=[1]) == [True]


@pytest.mark.runner
@pytest.mark.parametrize("iterations", [1, 2], ids=["launched", "in a loop"])
def test_a_later_kernel_finds_nothing_that_the_function_left(client, lab, iterations):
    def add(a, b, c, count):
        return launch_of(ADD, a, b, c, count, threads=count)

    client.upload("w", np.full(50_000, 31337, "int32"))
    definition = {
        "shared": True,
        "uses": ["w"],
        "steps": [add("w", "w", {"out": "doubled", "like": "w"}, 50_000)],
        "iterations": iterations,
        "finally": [{"op": "eval", "expr": "all(doubled > 0)", "out": "y"}],
        "returns": "y",
    }
    publish(client, "f", definition)
    lab.upload("one", np.zeros(1, "int32"))
    lab.upload("zeros", np.zeros(2**20, "int32"))
    assert call(lab, f"{client.workspace}/f") is True
    # It copies a megabyte from beyond its one element, which is where small outputs are staged.
    peek = add({"inout": "one"}, "zeros", {"out": "seen", "like": "zeros"}, 2**18)
    lab.post({"steps": [peek], "iterations": iterations}).ok()
    assert not np.isin(lab.download("seen"), [31337, 2 * 31337]).any()


@needs_compiler
def test_a_job_that_reads_others_arrays_launches_only_their_kernels(client, connect):
    publish_score(client)
    bob, carol = connect(), connect()
    score = call_step(f"{client.workspace}/score", "y", x=[[1, 1]])
    launch = launch_of(ADD, [1], [2], out("z", 1), 1)
    publish(carol, "f", {"steps": [launch], "returns": "z", "shared": True})
    for steps in [[score, launch], [launch, score], [score, call_step(f"{carol.workspace}/f")]]:
        bob.post({"steps": steps}).error("forbidden")
        try_publish(bob, "g", {"steps": steps, "returns": "y"}).error("forbidden")
    publish(client, "g", {"steps": [score, launch], "returns": "y", "shared": True})
    publish(bob, "g", {"steps": [call_step(f"{client.workspace}/g", "y")], "returns": "y"})
    publish(bob, "g", {"steps": [call_step(f"{carol.workspace}/f", "y"), launch], "returns": "y"})
