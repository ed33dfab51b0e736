"""A row's figures, and the checks that several kinds of row share."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal

import numpy as np
from loopback import Client


class WrongAnswerError(Exception):
    """The daemon's answer is not the right one."""


class Baseline(Enum):
    CEILING = "ceiling"  # The bytes per second, read plus written, of a device-to-device copy.
    PYTORCH = "PyTorch"
    CUPY = "CuPy"
    TEXTBOOK = "textbook"


@dataclass(frozen=True)
class Target:
    """Our speed over the baseline's, in the same run."""

    ratio: float
    baseline: Baseline = Baseline.CEILING


@dataclass
class Result:
    name: str
    # Capitals fail the run.
    verdict: Literal["ok", "MISS", "WRONG", "ERROR"] = "ok"
    ms: float | None = None
    gb_per_s: float | None = None
    reference: str | None = None
    reference_ms: float | None = None
    ratio: float | None = None
    target: str | None = None
    relative_error: float | None = None
    reference_error: float | None = None
    problem: str | None = None
    note: str | None = None

    def hold_to(self, least_ratio: float, baseline: str) -> None:
        self.target = f">= {least_ratio:.2f} x {baseline}"
        self.verdict = "ok" if self.ratio is not None and self.ratio >= least_ratio else "MISS"


def limited(name: str, ms: float, limit_ms: float) -> Result:
    return Result(name, "ok" if ms <= limit_ms else "MISS", ms=ms, target=f"<= {limit_ms:g} ms")


def expect_bytes(client: Client, name: str, expected: Any) -> None:
    received = client.download(name, expected.nbytes).view(expected.dtype)
    if not np.array_equal(received, expected):
        raise WrongAnswerError(f"{name} came back with other values")
