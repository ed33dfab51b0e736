import functools
import json
import re

import jsonschema_rs
import pytest
from harness.daemon import REPOSITORY, eventually
from harness.kernels import ACCIDENTS, HARMLESS, needs_compiler

JSON = "application/json"
METHODS = ["get", "put", "post", "patch", "delete"]


@pytest.fixture
def document(client):
    return client.get("/openapi.json")


def follow(document, item):
    if "$ref" not in item:
        return item
    _, _, kind, name = item["$ref"].split("/")
    return document["components"][kind][name]


def operations(document):
    for path, item in document["paths"].items():
        for method in item.keys() & METHODS:
            yield method.upper(), path, item[method]


def closed(schema):
    """Published replies may gain fields. Here, one that is not described is a mistake."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return {**extra, **{key: closed(value) for key, value in schema.items()}}


def validator(document, schema):
    whole = closed({**schema, "components": document["components"]})
    return jsonschema_rs.Draft202012Validator(whole, validate_formats=True)


def test_it_is_valid_openapi(document):
    import schemathesis

    schemathesis.openapi.from_dict(document).validate()
    for reference in re.findall(r'"\$ref": "(.*?)"', json.dumps(document)):
        assert follow(document, {"$ref": reference})


def test_it_has_each_route_and_query_parameter_of_the_table(document):
    source = (REPOSITORY / "server/http/routes.c").read_text()
    rows = re.findall(r'\{"([A-Z]+)",\s*"(/[^"]*)",\s*\w+(?:,\s*\{(.*?)\})?(.*?)\}', source, re.S)
    assert len(rows) == source.count(".audience =")
    table = {
        (method, pattern): (
            set(re.findall(r'"(\w+)"', parameters)),
            ".receive" in rest or "WHOLE_BODY" in rest,
            "AUDIENCE_ANYONE" in rest,
        )
        for method, pattern, parameters, rest in rows
    }
    described = {}
    for method, path, operation in operations(document):
        parameters = [follow(document, item) for item in operation.get("parameters", [])]
        described[method, re.sub(r"\{\w+\}", "*", path)] = (
            {item["name"] for item in parameters if item["in"] == "query"},
            "requestBody" in operation,
            operation.get("security") == [],
        )
    assert described == table


def test_it_has_each_op_with_its_parameters(document, client):
    jobs = validator(document, {"$ref": "#/components/schemas/JobRequest"})
    schemas = [
        (jsonschema_rs.Draft202012Validator(schema["properties"]["op"]), schema)
        for name, schema in document["components"]["schemas"].items()
        if name.startswith("Job_")
    ]
    for op in client.get("/v1/ops")["ops"]:
        (schema,) = (schema for names, schema in schemas if names.is_valid(op["name"]))
        assert {parameter["name"] for parameter in op["parameters"]} <= schema["properties"].keys()
        jobs.validate(op["example"])
        jobs.validate({"steps": [op["example"]], "label": "a program"})
        assert not jobs.is_valid({**op["example"], "unheard_of": 1})
        for parameter in op["parameters"]:
            absent = {**op["example"], parameter["name"]: None}
            assert jobs.is_valid(absent) != parameter["required"]


def test_each_function_has_a_path_with_its_own_schema(launcher):
    import schemathesis

    client = launcher.connect(launcher.start(), "alice")
    radius = {"type": "integer", "default": 1, "minimum": 0, "maximum": 9}
    definition = {
        "parameters": {"image": {"dtype": "float32", "shape": ["h", "w"]}, "radius": radius},
        "steps": [{"op": "eval", "expr": "image * radius", "out": "y"}],
        "returns": "y",
        "example": {"args": {"image": [[1]]}},
    }
    assert client.request("PUT", "/v1/functions/f", json.dumps(definition).encode()).status == 201
    document = client.get("/openapi.json")
    schemathesis.openapi.from_dict(document).validate()
    content = document["paths"]["/v1/functions/alice/f"]["post"]["requestBody"]["content"]
    arguments = validator(document, content[JSON]["schema"])
    arguments.validate(content[JSON]["example"])
    for wrong in [{}, {"image": [[1]], "radius": 10}, {"image": [[1]], "other": 1}]:
        assert not arguments.is_valid(wrong)
    assert content["multipart/form-data"]["schema"]["properties"]["image"]["format"] == "binary"


@needs_compiler
def test_it_describes_every_field_of_every_operations_reply(document, launcher, tmp_path):
    client = launcher.connect(launcher.start(data_dir=tmp_path))
    unvisited = {op["operationId"]: (method, path, op) for method, path, op in operations(document)}
    known = dict(unvisited)

    @functools.cache
    def compiled(schema_text):
        return validator(document, json.loads(schema_text))

    def call(operation_id, subject="", body=None, query="", status=None, headers=None):
        method, path, operation = known[operation_id]
        if isinstance(body, dict | list):
            compiled(json.dumps(operation["requestBody"]["content"][JSON]["schema"])).validate(body)
            body = json.dumps(body).encode()
        reply = client.request(method, re.sub(r"\{.*\}", subject, path) + query, body, headers)
        assert reply.status == status if status else reply.status < 300, reply.body
        response = operation["responses"][str(reply.status) if reply.status < 400 else "default"]
        content = follow(document, response).get("content", {})
        media_type = reply.headers.get("Content-Type", "").partition(";")[0]
        assert media_type in content or "*/*" in content if content else not reply.body
        unvisited.pop(operation_id, None)
        if media_type != JSON:
            return None
        compiled(json.dumps(content[JSON]["schema"])).validate(reply.json)
        return reply.json

    call("uploadArray", "t", b"x,y\n1,2\n3,\n", "?ttl_s=1000")
    call("setExpiry", "t", {"ttl_s": None})
    for operation_id in ["saveArray", "describeArray", "previewArray"]:
        call(operation_id, "t")
    call("restoreArray", "t", status=409)
    call("previewArray", "t", query="?slice=0")
    for name in ["json", "csv", "npy", "raw"]:
        call("downloadArray", "t", query=f"?format={name}")
    call("downloadArray", "t", query="?format=raw", status=206, headers={"Range": "bytes=0-3"})
    call("listArrays", headers={"X-Workspace": "*"})

    target = {"name": "u", "dtype": "int8", "shape": [2]}
    first, second = (call("createUpload", body=target)["id"] for _ in range(2))
    call("getUpload", first)
    call("listUploads")
    call("uploadPart", first, b"ab", "?offset=0")
    call("commitUpload", first)
    call("deleteUpload", second)

    call("putKernel", "k", {"source": "__constant__ int c[N];" + ACCIDENTS, "defines": {"N": 2}})
    call("putKernel", "bad", b"__global__ void f() { oops; }", status=422)
    call("getKernel", "k")

    parameters = {
        "x": {"shape": ["n"], "description": "Any"},
        "k": {"type": "number", "default": 2},
    }
    steps = [{"op": "eval", "expr": "k * x", "out": "y"}]
    for returns in [["y", "x"], "y"]:
        function = {"parameters": parameters, "steps": steps, "returns": returns}
        call("putFunction", "f", {**function, "example": {"args": {"x": [1]}}})
    call("getFunction", "f")
    call("getSharedFunction", f"{client.workspace}/f", query="?version=1")
    call("callFunction", "f", {"x": [1]}, "?version=1&out=a,b")
    call("callFunction", "f", {"x": [1]}, "?format=json")
    call("callSharedFunction", f"{client.workspace}/f", {"x": [1]}, "?format=npy")
    call("callFunction", "f", {"x": 1}, status=422)

    launch_status = 200 if call("getStatus")["backend"] == "cuda" else 422
    launch = json.loads(json.dumps(HARMLESS))
    for job in [{**launch, "sweep": [{"block": 2}, {"block": 9999}]}, {"steps": [launch]}]:
        call("submitJob", body=job, status=launch_status)
    for op in call("listOps")["ops"]:
        if op["name"] not in ("launch", "call"):
            call("submitJob", body={**op["example"], "verify": True, "repeat": 2})
    call("submitJob", body={"steps": [{"op": "random", "shape": 2, "out": "r"}], "until": "True"})
    call("submitJob", body={"op": "take", "a": [1], "indices": [5]}, status=422)
    endless = {"op": "integrate", "expr": "sin(x)", "from": 0, "to": 1, "n": 1e15}
    job_id = call("submitJob", body=endless, query="?wait=0", status=202)["id"]
    eventually(lambda: call("getStatus")["queue"]["running"], "the job to start")
    call("getJob", job_id)
    call("cancelJob", job_id)

    eventually(lambda: call("getHistory")["samples"], "a sample")
    call("getDashboardFile", "main.js")
    for name in call("listExamples")["examples"]:
        call("getExample", name)
    call("setQuota", client.workspace, {"quota_bytes": "1G"})
    call("getWorkspace", client.workspace)
    for operation_id, (_, path, _) in list(unvisited.items()):
        if "{" not in path:
            call(operation_id)
    call("changeLease", "a", query="?ttl_s=1&free=1,2")
    call("deleteLease", "a")
    call("deleteArray", "t")
    call("deleteKernel", "k")
    call("deleteFunction", "f")
    call("deleteWorkspace", client.workspace)
    assert not unvisited
