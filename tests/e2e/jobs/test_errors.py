"""Mistakes in requests: each gets its code, its field and a message that helps."""

import re

import pytest
from harness.client import pi_integral

ADD = {"op": "add", "a": 1, "b": 2}
ADD_TEXT = b'{"op": "add", "a": 1, "b": 2}'
MATRIX = [[1, 2, 3], [4, 5, 6]]
INTEGERS = {"op": "random", "shape": [1], "distribution": "integers"}

# Each job is wrong in its last field.
BAD_FIELDS = {
    "invalid_request": [
        {"op": 7},
        *({**ADD, "timeout_ms": value} for value in (-1, "1")),
        *({**ADD, "repeat": value} for value in (0, 10_001, 1.5)),
        *({**ADD, "out": value} for value in (7, "", "u[1:", "u[]", "u[::0]")),
        {**ADD, "label": 7},
        {**ADD, "verify": "yes"},
        {**ADD, "before": []},
        {"op": "add", "a": 1, "b": None},
        *({"op": "fill", "value": 0, "shape": value} for value in ([1.5], [1] * 9, "2", [1e30])),
        {"op": "fill", "value": 0, "shape": [1], "dtype": "complex32"},
        {"op": "arange", "stop": 5, "step": 0},
        {"op": "linspace", "start": 0, "stop": 1, "num": -1},
        {"op": "random", "shape": [1], "distribution": "cauchy"},
        {"op": "random", "shape": [1], "seed": 1.5},
        {"op": "random", "shape": [1], "distribution": "normal", "std": -1},
        {**INTEGERS, "low": 5, "high": 5},
        {"op": "sum", "a": [1], "axis": "0"},
        {"op": "sum", "a": [1], "keepdims": "yes"},
        {"op": "sum", "a": [1], "ddof": 1},
        {"op": "sum", "a": [1], "skip_nan": "yes"},
        {"op": "block_sum", "a": [1], "size": 0},
        *(pi_integral(n) for n in (0, -1, 1.5, 1e30)),
        {"op": "eval", "expr": 7},
        {"op": "eval", "expr": "1", "vars": [1]},
        {"op": "matmul", "a": [1], "b": [1], "precision": "half"},
        *(
            {"op": "slice", "a": MATRIX, "slice": text}
            for text in ("::0", "1:2:3:4", "x", "...,...")
        ),
    ],
    "invalid_data": [
        {"op": "sum", "a": [[1, 2], [3]]},
        {"op": "sum", "a": [1, "two"]},
        {"op": "sum", "a": {"data": [300], "dtype": "uint8"}},
        {"op": "sum", "a": {"data": [1, 2, 3, 4, 5], "shape": [2, 2]}},
    ],
    "not_found": [{"op": "add", "a": 1, "b": "ghost"}],
    "shape_mismatch": [
        {"op": "add", "a": MATRIX, "b": [1, 2]},
        {"op": "dot", "a": [1, 2], "b": [1, 2, 3]},
        {"op": "matmul", "a": MATRIX, "b": MATRIX},
        {"op": "matmul", "a": [MATRIX] * 2, "b": [[[1]] * 3] * 3},
        *({"op": "sum", "a": MATRIX, "axis": axis} for axis in (2, -3)),
        *({"op": "reshape", "a": MATRIX, "shape": shape} for shape in ([4], [4, -1], [0, -1])),
        *({"op": "slice", "a": MATRIX, "slice": text} for text in ("2", "0,-4", "0,0,0")),
    ],
}

# More than one field, or more than one code, could fairly be blamed for these.
BAD_JOBS = [
    {},
    {**ADD, "steps": [ADD]},
    INTEGERS,
    {**INTEGERS, "high": 257, "dtype": "uint8"},
    {"op": "random", "shape": [1], "dtype": "int32"},
    {"op": "fill", "shape": [1], "value": 256, "dtype": "uint8"},
    {"op": "fill", "shape": [1], "value": "NaN", "dtype": "int32"},
    {"op": "arange", "stop": 1e300, "out": "x"},
    {"op": "sum", "a": MATRIX, "axis": [0, -2]},
    {"op": "dot", "a": [1, 2], "b": [1]},
    {"op": "matmul", "a": 1, "b": MATRIX},
    {"op": "transpose", "a": MATRIX, "axes": [0, 0]},
    {"op": "transpose", "a": MATRIX, "axes": [0]},
    {"op": "reshape", "a": MATRIX, "shape": [-1, -1]},
    {"op": "slice", "a": MATRIX, "slice": "None," * 7 + ":"},
    {"op": "eval", "expr": "a + b", "vars": {"a": [1, 2], "b": [1, 2, 3]}},
    {**pi_integral(2), "expr": "x * v", "vars": {"v": [1, 2]}},
    {**pi_integral(2), "to": "Infinity"},
    {**ADD, "verify": {"rtol": -1}},
    {**ADD, "verify": {"tolerance": 1}},
]


@pytest.mark.parametrize(
    ("code", "job"), [(code, job) for code, jobs in BAD_FIELDS.items() for job in jobs], ids=str
)
def test_a_refusal_names_the_field_and_creates_no_job(client, code, job):
    assert client.refusal(code, **job)["field"] == list(job)[-1]
    assert client.get("/v1/jobs")["jobs"] == []


@pytest.mark.parametrize("job", BAD_JOBS, ids=str)
def test_a_job_that_makes_no_sense(client, job):
    client.post(job).error("invalid_request", "invalid_data", "shape_mismatch", "dtype_mismatch")
    assert client.get("/v1/jobs")["jobs"] == []


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ({"op": "matmull", "a": 1, "b": 2}, ["matmull", "matmul"]),
        ({"op": "hadamrd", "a": 1, "b": 2}, ["hadamrd", "hadamard"]),
        ({"op": "sum", "a": [1], "keepdim": True}, ["keepdim", "keepdims"]),
        ({**ADD, "timeout": 5}, ["timeout", "timeout_ms"]),
        ({"op": "cast", "a": 1, "dtype": "flaot32"}, ["flaot32", "float32"]),
        ({"op": "add", "a": MATRIX, "b": [1, 2, 3, 4]}, ["[2,3]", "[4]"]),
        ({"op": "sum", "a": "ghost"}, ["ghost"]),
    ],
    ids=str,
)
def test_a_message_quotes_the_mistake_and_suggests_the_nearest(client, job, words):
    message = client.post(job).json["error"]["message"]
    for word in words:
        assert re.search(rf"(?<!\w){re.escape(word)}(?!\w)", message), message


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"op=add",
        ADD_TEXT + b"}",
        b'{"op": "add", "a": [1,], "b": 2}',
        b'{"op": "\xff"}',
    ],
)
def test_not_json(client, body):
    client.request("POST", "/v1/jobs", body).error("invalid_json")


def test_a_bare_nan_does_not_shift_an_errors_column(client):
    body = '{"label":"é","a":[NaN,18446744073709551615,Infinity],"b":}'
    message = client.request("POST", "/v1/jobs", body.encode()).error("invalid_json")["message"]
    assert f"line 1, column {len(body)}: expected a value" in message


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "18446744073709551615"])
@pytest.mark.parametrize("field", ["label", "out"])
def test_a_bare_number_is_no_string(client, field, number):
    body = f'{{"op":"add","a":1,"b":2,"{field}":{number}}}'
    error = client.request("POST", "/v1/jobs", body.encode()).error("invalid_request")
    assert error["field"] == field and error["message"].endswith(f"not {number}")


def test_escapes_are_read(client):
    label = 'é€😀 "\\/\n\x01'
    assert client.post({"op": "add", "a": 1, "b": 2, "label": label}).ok()["label"] == label


@pytest.mark.parametrize(
    "body",
    [
        b"[]",
        b"null",
        b'{"op": "add", "a": 1, "a": 1, "b": 2}',
        b'{"op": "add\\u0000x", "a": 1, "b": 2}',
        b'{"op": "add", "a": 1, "b": 2, "\\u0000": 3}',
        b'{"op": "add", "a": 1, "b": 2, "label": "\\ud83d"}',
        pytest.param(b'{"op": "sum", "a": %s}' % (b"[" * 100_000 + b"]" * 100_000), id="deep"),
        pytest.param(b'{"op": "sum", "a": 0.%s}' % (b"1" * 2000), id="long number"),
        # A message that quotes only the start of these must not end in half a character.
        pytest.param(b'{"op": "%s"}' % ("é" * 1000).encode(), id="long op"),
        pytest.param(b'{"op": "add", "x%s": 1}' % ("€" * 1000).encode(), id="long field"),
    ],
)
def test_valid_json_that_is_not_a_job(client, body):
    error = client.request("POST", "/v1/jobs", body).error("invalid_request")
    assert "JSON_" not in error["message"]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_job_has_at_most_16_mib(client, chunked):
    fits, too_long = (ADD_TEXT.ljust(16 * 2**20 + extra) for extra in (0, 1))
    client.request("POST", "/v1/jobs", [fits] if chunked else fits).ok()
    client.request("POST", "/v1/jobs", [too_long] if chunked else too_long).error("too_large")


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "text/plain"])
def test_a_job_is_json_whatever_its_content_type(client, kind):
    reply = client.request("POST", "/v1/jobs", ADD_TEXT, {"Content-Type": kind})
    assert reply.ok()["result"]["data"] == 3


@pytest.mark.parametrize(
    ("method", "path", "code"),
    [
        ("GET", "/v2/jobs", "not_found"),
        ("GET", "/v1/jobs/nothing", "not_found"),
        ("POST", "/v1/jobs/nothing/cancel", "not_found"),
        ("GET", "/v1/arrays/ghost", "not_found"),
        ("GET", "/v1/arrays/ghost/data", "not_found"),
        ("GET", "/v1/arrays/a/data/more", "not_found"),
        ("DELETE", "/v1/jobs", "method_not_allowed"),
        ("POST", "/status", "method_not_allowed"),
        ("PUT", "/v1/arrays/a/data", "method_not_allowed"),
        ("POST", "/v1/jobs?wait=soon", "invalid_request"),
        ("POST", "/v1/jobs?wait=-1", "invalid_request"),
        ("POST", "/v1/jobs?wait=nan", "invalid_request"),
        ("POST", "/v1/jobs?wiat=1", "invalid_request"),
        ("GET", "/v1/jobs?status=sleeping", "invalid_request"),
        ("GET", "/v1/jobs?limit=-1", "invalid_request"),
        ("GET", "/v1/jobs?limit=1.5", "invalid_request"),
        ("GET", "/v1/arrays/a/data?format=xml", "invalid_request"),
        ("GET", "/v1/arrays/a/data?slices=0:1", "invalid_request"),
    ],
)
def test_routes_and_queries(client, method, path, code):
    client.request("PUT", "/v1/arrays/a", b"[1]").ok(201)
    connection = client.connection.sock
    reply = client.request(method, path, ADD_TEXT if method in ("POST", "PUT") else None)
    reply.error(code)
    if code == "method_not_allowed":
        assert "GET" in reply.headers["Allow"]
    assert client.get("/v1/jobs")["jobs"] == []
    assert client.connection.sock is connection


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://site.invalid"},
        {"Origin": "null"},
        {"Host": "site.invalid"},
        {"Host": "localhost.site.invalid"},
        {"Host": "127.0.0.1.site.invalid"},
    ],
    ids=str,
)
def test_a_web_page_from_elsewhere_cannot_use_the_daemon(client, headers):
    client.request("POST", "/v1/jobs", ADD_TEXT, headers).error("forbidden")
    assert client.get("/v1/jobs")["jobs"] == []


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "[::1]"])
def test_the_daemons_own_origin_is_welcome(client, daemon, host):
    headers = {"Host": f"{host}:{daemon.port}", "Origin": f"http://{host}:{daemon.port}"}
    assert client.request("POST", "/v1/jobs", ADD_TEXT, headers).ok()["result"]["data"] == 3


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("POST /v1/jobs", b"{'op': 'add'}"),
        ("POST /v1/jobs", b"'{op:add}'"),
        ("POST /v1/jobs", b"""{"op": 'add'}"""),
        ("PUT /v1/arrays/x", b"{'data': [1]}"),
    ],
)
def test_single_quotes_get_a_hint(client, route, body):
    message = client.request(*route.split(), body).error("invalid_json")["message"]
    assert "strings take double quotes" in message
