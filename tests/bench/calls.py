"""Calls of published functions, beside the same program sent whole, and beside peer.py."""

import json
import statistics
from dataclasses import dataclass

from bench import Bench, Row
from latency import RUN_MS, send_jobs
from launches import registered_name
from loopback import Client, Json
from results import Result, WrongAnswerError, expect_bytes
from small_jobs import ROUND_TRIPS, RUNS, upload_terms

LENGTH = 1024
TURNS = 10
STEP = {"op": "eval", "expr": "gain * (left + right)", "out": "answer"}
VECTORS = {name: {"dtype": "float32", "shape": ["n"]} for name in ("left", "right")}
DEFINITION = {"steps": [STEP], "parameters": VECTORS, "returns": "answer"}
CALL = "/v1/functions/small_sum?out=answer"
KERNEL_CALL = "/v1/functions/kernel_sum"


def call(gain: float) -> Json:
    return {"left": "left", "right": "right", "gain": gain}


def whole(gain: float) -> Json:
    return {"steps": [STEP | {"vars": {"gain": gain}}]}


@dataclass(frozen=True)
class Call:
    """Each has a new number. The two take turns, so that a change in the load reaches both."""

    name: str

    def measure(self, bench: Bench) -> Result:
        client, count = bench.client, ROUND_TRIPS // TURNS
        definition = DEFINITION | {"parameters": VECTORS | {"gain": {"type": "number"}}}
        client.request("PUT", "/v1/functions/small_sum", json.dumps(definition).encode())
        expected = upload_terms(client, LENGTH)
        for path, body, gain in ("/v1/jobs", whole, 2.0), (CALL, call, 4.0), (CALL, call, 0.5):
            client.post(path, body(gain))
            expect_bytes(client, "answer", gain * expected)
        calls_ms, jobs_ms = [], []
        for turn in range(TURNS):
            gains = [turn + n / count for n in range(count)]
            calls_ms += client.round_trips_ms(list(map(call, gains)), count, path=CALL)
            jobs_ms += client.round_trips_ms(list(map(whole, gains)), count)
        result = Result(self.name, ms=statistics.median(calls_ms))
        result.compare_with("job", statistics.median(jobs_ms))
        if bench.ratio_targets:
            result.hold_to(1 / 1.1, "job")
        return result


@dataclass(frozen=True)
class KernelCalls:
    """Clients that each send two short vectors to a user's kernel, and get their sum back."""

    name: str
    clients: int
    length: int

    def measure(self, bench: Bench) -> Result:
        args = ["left", "right", {"out": "answer", "like": "left"}, "n"]
        launch = {"op": "launch", "kernel": registered_name(bench.client), "entry": "add"}
        definition = DEFINITION | {"steps": [launch | {"args": args, "threads": "n"}]}
        bench.client.request("PUT", KERNEL_CALL, json.dumps(definition).encode())
        ours, theirs = (self._calls_per_s(bench, server) for server in (bench.client, bench.peer))
        result = Result(self.name, ms=1e3 / ours, note=f"{ours:,.0f} calls/s; peer {theirs:,.0f}")
        result.compare_with("peer", 1e3 / theirs)
        if bench.ratio_targets:
            result.hold_to(3, "peer")
        return result

    def _calls_per_s(self, bench: Bench, server: Client) -> float:
        arguments = {"left": list(range(self.length)), "right": [0.5] * self.length}
        answer = server.post(KERNEL_CALL, arguments)["result"]["data"]
        if answer != [n + 0.5 for n in range(self.length)]:
            raise WrongAnswerError(f"a call gave {answer}")
        runs = (
            send_jobs(bench, server, self.clients, RUN_MS, KERNEL_CALL, arguments)
            for _ in range(RUNS)
        )
        return max(run.jobs_per_s for run in runs)


def rows(backend: str, small: bool) -> list[Row]:
    return [Call("call"), *([KernelCalls("call-kernel", 64, 16)] if backend == "cuda" else [])]
