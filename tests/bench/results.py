"""A row's figures, and the checks that several kinds of row share."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal

import numpy as np
from loopback import Client

MIB = 2**20


class WrongAnswerError(Exception):
    """The daemon's answer is not the right one."""


class Baseline(Enum):
    CEILING = "ceiling"  # The bytes per second, read plus written, of a device-to-device copy.
    PYTORCH = "PyTorch"
    CUPY = "CuPy"
    TEXTBOOK = "textbook"
    COMPILED = "torch.compile"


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
    family: str | None = None  # Rows that the tables sum up together.
    # Of a row that has several rivals: each one's time, the reference's too.
    rivals_ms: dict[str, float] = field(default_factory=dict)
    # Of a classic row: the "count" of steps or elements and their "ms", for each way to run it.
    classic: dict[str, dict[str, float]] = field(default_factory=dict)

    def fail(self, verdict: Literal["MISS", "ERROR"], problem: str | None = None) -> None:
        """Keep the figures, and the first failure's verdict."""
        if self.verdict == "ok":
            self.verdict = verdict
        self.problem = "; ".join(filter(None, (self.problem, problem))) or None

    def hold_to(self, least_ratio: float, baseline: str) -> None:
        self.target = f">= {least_ratio:.2f} x {baseline}"
        if self.ratio is None or not self.ratio >= least_ratio:
            self.fail("MISS")

    def compare_with(self, reference: str, reference_ms: float) -> None:
        assert self.ms is not None
        self.reference, self.reference_ms = reference, reference_ms
        self.ratio = reference_ms / self.ms


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def limited(name: str, ms: float, limit_ms: float) -> Result:
    return Result(name, "ok" if ms <= limit_ms else "MISS", ms=ms, target=f"<= {limit_ms:g} ms")


def relative_error(values: Any, expected: Any) -> float:
    return float(abs(values - expected).max() / abs(expected).max())


def expect_within(error: float, tolerance: float) -> float:
    if not error <= tolerance:  # Written so that NaN fails.
        raise WrongAnswerError(f"relative error {error:.3g}; {tolerance:.3g} is allowed")
    return error


def expect_bytes(client: Client, name: str, expected: Any) -> None:
    received = client.download(name, expected.nbytes).view(expected.dtype)
    if not np.array_equal(received, expected):
        raise WrongAnswerError(f"{name} came back with other values")
