"""The processor time that a daemon, with its runners, takes while it has nothing to do."""

import ctypes
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from bench import Bench, Row
from launches import launch_sum
from loopback import Client, elapsed_ms
from results import Result
from small_jobs import SMALL_SUM, check_sum

SETTLING_S = 0.5
WINDOW_S = 3


def _children(pid: int) -> list[int]:
    children = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # Other processes come and go.
            if int(path.read_bytes().rpartition(b")")[2].split()[1]) == pid:
                children.append(int(path.parent.name))
    return children


def _cpu_ms(pid: int) -> float:
    """By the process's clock, since /proc counts only in steps of 10 ms."""
    clock = ctypes.c_int()
    if code := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(code, os.strerror(code))
    return time.clock_gettime(clock.value) * 1e3


def _work(bench: Bench, client: Client) -> None:
    """Start every kind of thread and process that might then fail to rest."""
    check_sum(client)
    client.round_trips_ms(SMALL_SUM, 1000)
    client.round_trips_ms(SMALL_SUM, 100, waits=False)
    check_sum(client, length=2**22)
    client.run({"op": "matmul", "a": np.eye(2).tolist(), "b": np.eye(2).tolist()})
    if bench.backend == "cuda":
        check_sum(client, launch_sum(client, 1024))


@cache
def _core_shares(bench: Bench) -> dict[str, float]:
    """The daemons idle side by side, to share the wait."""
    with (
        bench.new_daemon() as plain,
        bench.daemon_with_data() as with_data,
        bench.daemon_with_data() as worked,
    ):
        _work(bench, worked)
        time.sleep(SETTLING_S)
        daemons = {"idle": plain, "idle-data-dir": with_data, "idle-after-work": worked}
        families = {name: [daemon.pid, *_children(daemon.pid)] for name, daemon in daemons.items()}

        def used_ms() -> dict[str, float]:
            return {name: sum(map(_cpu_ms, pids)) for name, pids in families.items()}

        start, before = time.perf_counter(), used_ms()
        time.sleep(WINDOW_S)
        window_ms, after = elapsed_ms(start), used_ms()
        # One that had died would have looked idle too.
        for daemon in daemons.values():
            daemon.request("GET", "/readyz")
    return {name: (after[name] - before[name]) / window_ms for name in daemons}


@dataclass(frozen=True)
class Idle:
    """The time is that of the processor, in each second."""

    name: str
    limit: float = 0.01

    def measure(self, bench: Bench) -> Result:
        share = _core_shares(bench)[self.name]
        return Result(
            self.name,
            "ok" if share < self.limit else "MISS",
            ms=share * 1e3,
            target=f"< {self.limit:.0%} of a core",
            note=f"{share:.3%} of a core",
        )


def rows(backend: str, small: bool) -> list[Row]:
    return [Idle("idle"), Idle("idle-data-dir"), Idle("idle-after-work")]
