"""Every row, in the order of measuring. A kind of row is a module that has `rows`."""

import importlib

from bench import Row

KINDS = [
    "kernels",
    "draws",
    "awkward",
    "composed",
    "loops",
    "whole_programs",
    "passes",
    "latency",
    "from_python",
    "calls",
    "transfers",
    "classic",
    "cpu",
    "parsing",
    "endurance",
    "crowd",
    "neighbours",
    "saves",
    "launches",
    "launch_loops",
    "starts",
    "idle",
    "stops",  # Last, because a job that refused to stop would spoil every row after it.
]


def all_workloads(backend: str, small: bool) -> list[Row]:
    return [row for kind in KINDS for row in importlib.import_module(kind).rows(backend, small)]
