"""The sum of two short resident vectors, which several kinds of row time."""

import statistics
from typing import Any

import numpy as np
from loopback import Client, Json
from results import expect_bytes

RUNS = 2
ROUND_TRIPS = 2000
SMALL_SUM = {"op": "add", "a": "left", "b": "right", "out": "answer"}


def upload_terms(client: Client, length: int) -> Any:
    """Give `left` and `right` fresh values, unlike any earlier job's, and return their sum."""
    left, right = np.random.default_rng().random((2, length), np.float32)
    client.upload("left", left)
    client.upload("right", right)
    return left + right


def check_sum(client: Client, job: Json = SMALL_SUM, length: int = 1024) -> None:
    """Run, on fresh terms, a job that adds `left` and `right` into `answer`."""
    expected = upload_terms(client, length)
    client.run(job)
    expect_bytes(client, "answer", expected)


def round_trip_ms(client: Client, job: Json) -> float:
    runs = [client.round_trips_ms(job, ROUND_TRIPS) for _ in range(RUNS)]
    return min(map(statistics.median, runs))


def sum_round_trip_ms(client: Client, job: Json, length: int) -> float:
    check_sum(client, job, length)
    return round_trip_ms(client, job)
