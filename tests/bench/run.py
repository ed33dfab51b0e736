#!/usr/bin/env python3
"""Benchmark gpujobd through HTTP, against references measured in the same run.

Starts a daemon of its own, checks each answer, then times it. The CUDA backend needs PyTorch,
CuPy and aiohttp; the CPU backend needs only NumPy. A verdict in capitals fails the run: a missed
target, a wrong answer, or an error. `ratio` is our speed over that of the target's baseline or,
in a row with no target, over that of the reference.
"""

import argparse
import json
import sys
import time
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path

from bench import Bench, Row
from loopback import DaemonError, running_daemon
from results import Result
from workloads import all_workloads

COLUMNS = "{:<20} {:>9} {:>7}  {:<9} {:>9} {:>7}  {:<19} {}"
HEADING = COLUMNS.format("row", "ms", "GB/s", "reference", "ms", "ratio", "target", "verdict")


def parse_arguments() -> tuple[argparse.Namespace, list[Row]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, metavar="PATH", help="the daemon")
    parser.add_argument("--backend", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--only", default="*", metavar="NAME,...", help="rows; * is a wildcard")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument(
        "--small", action="store_true", help="small sizes and no ratio targets, as on the CPU"
    )
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        parser.error(f"there is no program at {arguments.binary}")
    arguments.small |= arguments.backend == "cpu"

    workloads = all_workloads(arguments.backend, arguments.small)
    names = [workload.name for workload in workloads]
    chosen: set[str] = set()
    for pattern in arguments.only.split(","):
        matches = {name for name in names if fnmatchcase(name, pattern)}
        if not matches:
            parser.error(f"no row is called {pattern!r}; the rows are {', '.join(names)}")
        chosen |= matches
    return arguments, [workload for workload in workloads if workload.name in chosen]


def format_row(result: Result) -> str:
    def number(value: float | None, digits: int) -> str:
        return "" if value is None else f"{value:.{digits}f}"

    return COLUMNS.format(
        result.name,
        number(result.ms, 3),
        number(result.gb_per_s, 1),
        result.reference or "",
        number(result.reference_ms, 3),
        number(result.ratio, 3),
        result.target or "",
        f"{result.verdict} ({result.note})" if result.note else result.verdict,
    )


def main() -> int:
    arguments, workloads = parse_arguments()
    start = time.monotonic()
    results: list[Result] = []
    failures: list[str] = []
    try:
        with running_daemon(arguments.binary, arguments.backend) as client:
            device = client.request("GET", "/v1/device")
            bench = Bench(
                client, arguments.binary, arguments.backend, ratio_targets=not arguments.small
            )
            for count, workload in enumerate(workloads, 1):
                result = bench.measure(workload, workloads[count:])
                results.append(result)
                # A run that is cut short still leaves its figures.
                progress = f"{time.monotonic() - start:5.1f} s {format_row(result)}"
                print(*progress.split(), result.problem or "", file=sys.stderr, flush=True)
    except DaemonError as error:
        print(error, file=sys.stderr)
        failures.append("the daemon")
    if not results:
        return 1
    failures += [result.name for result in results if result.verdict.isupper()]

    title = f"{device['name']} ({device['backend']}{', small sizes' if arguments.small else ''})"
    if bench.ceiling_gb_per_s:
        title += f", copy ceiling {bench.ceiling_gb_per_s:.0f} GB/s"
    outcome = f"Failed: {', '.join(failures)}" if failures else "Passed"
    print("", title, HEADING, *map(format_row, results), sep="\n")
    print(f"{outcome} ({time.monotonic() - start:.0f} s)")

    if arguments.json:
        report = {
            "device": device,
            "small": arguments.small,
            "ceiling_gb_per_s": bench.ceiling_gb_per_s,
            "failures": failures,
            "rows": [asdict(result) for result in results],
        }
        arguments.json.write_text(json.dumps(report, indent=2) + "\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
