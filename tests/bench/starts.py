"""The time from starting a daemon until it is of use."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from bench import Bench, Row
from jobs import TINY_SUM
from loopback import elapsed_ms, temporary_folder
from results import Result, WrongAnswerError, limited

Moment = Literal["ready", "first-job"]


def _start_ms(bench: Bench, flags: list[str]) -> dict[Moment, float]:
    with bench.new_daemon(*flags) as client:
        client.request("GET", "/readyz")
        ready_ms = elapsed_ms(client.started_at)
        answer = client.run(TINY_SUM)["result"]["data"]
        first_job_ms = elapsed_ms(client.started_at)
    if answer != [3]:
        raise WrongAnswerError(f"1 + 2 gave {answer}")
    return {"ready": ready_ms, "first-job": first_job_ms}


@cache
def _two_starts_ms(bench: Bench, has_data: bool) -> list[dict[Moment, float]]:
    """The first finds its folders empty, and the second as the first left them."""
    with temporary_folder() as kernels, temporary_folder() as data:
        flags = ["--cache-dir", kernels, *(["--data-dir", data] if has_data else [])]
        return [_start_ms(bench, flags) for _ in range(2)]


@dataclass(frozen=True)
class Start:
    """The slower of a first start and a restart, until the reply of /readyz or of a job."""

    name: str
    until: Moment
    has_data: bool
    limit_ms: float = 1000

    def measure(self, bench: Bench) -> Result:
        first_ms, again_ms = (ms[self.until] for ms in _two_starts_ms(bench, self.has_data))
        result = limited(self.name, max(first_ms, again_ms), self.limit_ms)
        result.note = f"first start {first_ms:.0f}, restart {again_ms:.0f} ms"
        return result


def rows(backend: str, small: bool) -> list[Row]:
    return [
        Start("start-ready", "ready", has_data=False),
        Start("start-first-job", "first-job", has_data=False),
        Start("start-ready-data-dir", "ready", has_data=True),
        Start("start-first-job-data-dir", "first-job", has_data=True),
    ]
