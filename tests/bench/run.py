#!/usr/bin/env python3
"""Benchmark gpujobd through HTTP, against references measured in the same run.

Starts a daemon of its own, checks each answer, then times it. The CUDA backend needs PyTorch,
CuPy, JAX and aiohttp; the CPU backend needs only NumPy. A verdict in capitals fails the run: a
missed target, a wrong answer, or an error. `ratio` is our speed over that of the target's
baseline or, in a row with no target, over that of the reference.
"""

import argparse
import sys
import time
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path

import chart
import tables
from bench import Bench, Row
from loopback import DaemonError, running_daemon
from report import Report
from workloads import all_workloads

BUILD = Path(__file__).resolve().parents[2] / "build"
# The rows that time a compile start daemons of their own.
KEPT_KERNELS = ("--cache-dir", str(BUILD / "bench-kernels"))


def parse_arguments() -> tuple[argparse.Namespace, list[Row]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, metavar="PATH", help="the daemon")
    parser.add_argument("--backend", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--only", default="*", metavar="NAME,...", help="rows; * is a wildcard")
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="where the figures go (build/bench.json)"
    )
    parser.add_argument(
        "--chart", type=Path, metavar="FILE", help="where the chart goes (build/bench.svg)"
    )
    parser.add_argument(
        "--redraw", type=Path, metavar="FILE", help="show an earlier run's JSON; measure nothing"
    )
    parser.add_argument(
        "--small", action="store_true", help="small sizes and no ratio targets, as on the CPU"
    )
    arguments = parser.parse_args()
    for path in filter(None, (arguments.json, arguments.chart)):
        if not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent} for {path.name}")
    if arguments.redraw:
        return arguments, []
    if not arguments.binary:
        parser.error("either --binary or --redraw is required")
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


def measure(arguments: argparse.Namespace, workloads: list[Row]) -> Report:
    """A run that is cut short still leaves its figures."""
    start = time.monotonic()
    report = Report({}, arguments.small)
    try:
        with (
            running_daemon(arguments.binary, arguments.backend, *KEPT_KERNELS) as client,
            closing(Bench(client, arguments.binary, arguments.backend, not report.small)) as bench,
        ):
            report.device = client.request("GET", "/v1/device")
            for count, workload in enumerate(workloads, 1):
                result = bench.measure(workload, workloads[count:])
                report.rows.append(result)
                report.ceiling_gb_per_s = bench.ceiling_gb_per_s
                progress = filter(None, [*tables.cells(result), result.problem])
                print(f"{time.monotonic() - start:.1f} s", *progress, file=sys.stderr, flush=True)
    except DaemonError as error:
        print(error, file=sys.stderr)
        report.failures.append("the daemon")
    except KeyboardInterrupt:
        report.failures.append("an interruption")
    report.failures += [result.name for result in report.rows if result.verdict.isupper()]
    report.seconds = time.monotonic() - start
    return report


def save(what: str, text: str, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    print(f"The {what}: {path}", file=sys.stderr)


def main() -> int:
    arguments, workloads = parse_arguments()
    if arguments.redraw:
        try:
            report = Report.read(arguments.redraw)
        except (OSError, ValueError) as error:
            sys.exit(f"cannot read {arguments.redraw}: {error}")
    else:
        report = measure(arguments, workloads)
    if not report.rows:
        return 1

    outcome = f"Failed: {', '.join(report.failures)}" if report.failures else "Passed"
    duration = f" ({report.seconds:.0f} s)" if report.seconds is not None else ""
    print("", tables.as_text(report), "", outcome + duration, sep="\n", flush=True)
    if arguments.json or not arguments.redraw:
        save("figures", report.as_json(), arguments.json or BUILD / "bench.json")
    if svg := chart.as_svg(report):
        save("chart", svg, arguments.chart or BUILD / "bench.svg")
    else:
        print("There is no chart, because none of its rows was measured", file=sys.stderr)
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
