"""The server that a lab would write for itself: aiohttp and CuPy, with the arrays in a dict.

It takes the daemon's own requests for raw bytes, simple jobs and one function, so that one client
can time both.
"""

import asyncio
import importlib
import importlib.util
import socket
import sys
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from aiohttp import web
from loopback import HOST

OPS = {"add": cupy.add, "subtract": cupy.subtract, "multiply": cupy.multiply}
ADD = cupy.RawKernel(Path(__file__).with_name("user_kernels.cu").read_text(), "add")

arrays: dict[str, Any] = {}
started, ended = cupy.cuda.Event(), cupy.cuda.Event()


async def upload(request: web.Request) -> web.Response:
    values = np.frombuffer(await request.read(), request.query["dtype"])
    arrays[request.match_info["name"]] = cupy.asarray(values)
    cupy.cuda.runtime.deviceSynchronize()
    return web.json_response({"bytes": values.nbytes})


async def download(request: web.Request) -> web.Response:
    return web.Response(body=cupy.asnumpy(arrays[request.match_info["name"]]).tobytes())


async def run_job(request: web.Request) -> web.Response:
    job = await request.json()
    op, a, b = OPS[job["op"]], arrays[job["a"]], arrays[job["b"]]
    started.record()
    result = arrays[job["out"]] = op(a, b)
    ended.record()
    ended.synchronize()
    return web.json_response(
        {
            "status": "succeeded",
            "result": {"name": job["out"], "shape": result.shape, "bytes": result.nbytes},
            "timings": {"kernel_ms": cupy.cuda.get_elapsed_time(started, ended)},
        }
    )


async def call_kernel(request: web.Request) -> web.Response:
    arguments = await request.json()
    left, right = (cupy.asarray(arguments[name], np.float32) for name in ("left", "right"))
    answer = cupy.empty_like(left)
    ADD((-(-left.size // 256),), (256,), (left, right, answer, np.int32(left.size)))
    return web.json_response({"status": "succeeded", "result": {"data": answer.get().tolist()}})


def main() -> None:
    application = web.Application(client_max_size=2**40)
    application.router.add_put("/v1/arrays/{name}", upload)
    application.router.add_get("/v1/arrays/{name}/data", download)
    application.router.add_post("/v1/jobs", run_job)
    application.router.add_post("/v1/functions/kernel_sum", call_kernel)
    loops = importlib.import_module("uvloop") if importlib.util.find_spec("uvloop") else asyncio
    listener = socket.create_server((HOST, 0))
    print(f"listening on http://{HOST}:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    web.run_app(
        application, sock=listener, loop=loops.new_event_loop(), print=None, access_log=None
    )


if __name__ == "__main__":
    main()
