"""Publishing functions, and calling them with JSON or with a form."""

import io
import json
import re
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from harness.client import Client, Json, Reply

SCORE: Json = {
    "description": "Weighted sum",
    "shared": True,
    "uses": ["w"],
    "parameters": {
        "x": {"dtype": "float64", "shape": ["n", 2], "description": "One row for each case"},
        "gain": {"type": "number", "default": 1, "minimum": 0},
    },
    "steps": [{"op": "eval", "expr": "gain * (x @ w)", "out": "y"}],
    "returns": "y",
    "example": {"args": {"x": [[1, 2]]}, "result": [21]},
}
WEIGHTS = np.array([1.0, 10.0])
ADD = """__global__ void add(int *a, int *b, int *c, int n)
{ int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) c[i] = a[i] + b[i]; }"""
BOUNDARY = "a-boundary-that-no-array-holds"


def formula(expr: str, shared: bool = False, **parameters: Json) -> Json:
    steps = [{"op": "eval", "expr": expr, "out": "y"}]
    return {"parameters": parameters, "steps": steps, "returns": "y", "shared": shared}


def try_publish(client: Client, name: str, definition: object) -> Reply:
    return client.request("PUT", f"/v1/functions/{name}", json.dumps(definition).encode())


def publish(client: Client, name: str, definition: Json) -> Json:
    return try_publish(client, name, definition).ok(200, 201)


def publish_score(client: Client, **changes: Any) -> Json:
    client.upload("w", WEIGHTS)
    return publish(client, "score", {**SCORE, **changes})


def try_call(client: Client, target: str, /, **arguments: Any) -> Reply:
    """The target is a function's name, and perhaps a query."""
    return client.request("POST", f"/v1/functions/{target}", json.dumps(arguments).encode())


def call(client: Client, target: str, /, **arguments: Any) -> Any:
    return try_call(client, target, **arguments).ok()["result"]["data"]


def call_step(function: str, out: object = None, /, **arguments: Any) -> Json:
    return {"op": "call", "function": function, "args": arguments, "out": out}


def npy(array: Any) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def post_form(
    client: Client, target: str, *parts: tuple[str, bytes | str], headers: Json | None = None
) -> Reply:
    """Bytes go as a file, and text as a plain field."""
    body = b""
    for name, value in parts:
        file = '; filename="data"' if isinstance(value, bytes) else ""
        head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="{name}"{file}\r\n\r\n'
        body += head.encode() + (value if isinstance(value, bytes) else value.encode()) + b"\r\n"
    body += f"--{BOUNDARY}--\r\n".encode()
    kind = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
    return client.request("POST", f"/v1/functions/{target}", body, {**kind, **(headers or {})})


def listed(client: Client) -> list[str]:
    functions = client.get("/v1/functions")["functions"]
    return [f"{function['workspace']}/{function['name']}" for function in functions]


def reuses(client: Client) -> int:
    metrics = client.request("GET", "/metrics").body.decode()
    return sum(map(int, re.findall(r"reuses_total{.*} (\d+)", metrics)))


def until_reused(client: Client, attempt: Callable[[int], object]) -> None:
    """A program is offered just after its reply, so the very next call may miss it."""
    before = reuses(client)
    for number in range(50):
        attempt(number)
        if reuses(client) >= before + 3:
            return
        time.sleep(0.01)
    pytest.fail("no program was reused")
