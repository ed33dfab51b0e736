"""Calls of published functions, beside the same program sent whole, and beside peer.py."""

import json
import statistics
from dataclasses import dataclass

from bench import Bench, Row
from latency import RUN_MS, send_jobs
from launches import registered_name
from loopback import Client
from results import Result, WrongAnswerError, expect_bytes
from small_jobs import ROUND_TRIPS, RUNS, SMALL_SUM, check_sum, upload_terms

LENGTH = 1024
TURNS = 10
PROGRAM = {"steps": [SMALL_SUM]}
VECTOR = {"dtype": "float32", "shape": ["n"]}
DEFINITION = {**PROGRAM, "parameters": {"left": VECTOR, "right": VECTOR}, "returns": "answer"}
ARGUMENTS = {"left": "left", "right": "right"}
CALL = "/v1/functions/small_sum?out=answer"
KERNEL_CALL = "/v1/functions/kernel_sum"


@dataclass(frozen=True)
class Call:
    """The two take turns, so that a change in the host's load reaches both."""

    name: str

    def measure(self, bench: Bench) -> Result:
        client, count = bench.client, ROUND_TRIPS // TURNS
        check_sum(client, PROGRAM, LENGTH)
        client.request("PUT", "/v1/functions/small_sum", json.dumps(DEFINITION).encode())
        expected = upload_terms(client, LENGTH)
        client.post(CALL, ARGUMENTS)
        expect_bytes(client, "answer", expected)
        calls_ms, jobs_ms = [], []
        for _ in range(TURNS):
            calls_ms += client.round_trips_ms(ARGUMENTS, count, path=CALL)
            jobs_ms += client.round_trips_ms(PROGRAM, count)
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
