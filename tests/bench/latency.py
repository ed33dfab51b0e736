"""Small jobs over HTTP."""

from dataclasses import dataclass

from bench import Bench, Row
from results import Result
from small_jobs import SMALL_SUM, sum_round_trip_ms


@dataclass(frozen=True)
class Latency:
    """One client's median round trip for adding two resident float32 vectors."""

    name: str
    length: int

    def measure(self, bench: Bench) -> Result:
        return Result(self.name, ms=sum_round_trip_ms(bench.client, SMALL_SUM, self.length))


def rows(backend: str, small: bool) -> list[Row]:
    return [Latency("latency", 1024)]
