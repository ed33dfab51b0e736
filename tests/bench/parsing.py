"""Check uploads of numbers as text, then time them at two sizes."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from bench import Bench, Row
from loopback import Client, wall_ms
from results import Result, expect_bytes

PASSES = 3
BLOCK_SHAPE = (2000, 10)
GROWTH = 10
# The most time that GROWTH times the text may take, over the time of the text.
GROWTH_LIMIT = 15


def _best_ms(client: Client, parsing: "Parsing", size_bytes: int) -> tuple[float, int]:
    """Return the time of a text of about that size, and its true size."""
    block: Any = np.random.default_rng(1).normal(scale=100, size=BLOCK_SHAPE)
    if parsing.integers_below:
        block = abs(block).astype(np.int64) % parsing.integers_below
    elif parsing.decimals is not None:
        block = block.round(parsing.decimals)
    rows = json.dumps(block.tolist(), separators=(",", ":"))[1:-1].encode()
    count = size_bytes // len(rows)
    if parsing.format == "json":
        body = b"[" + b",".join([rows] * count) + b"]"
    else:
        body = (rows[1:-1].replace(b"],[", b"\n") + b"\n") * count
        block = block.astype(np.float64)  # As every table becomes.
    upload = partial(client.request, "PUT", "/v1/arrays/payload", body)
    upload()
    expect_bytes(client, "payload", np.tile(block.ravel(), count))
    return min(wall_ms(upload) for _ in range(PASSES)), len(body)


@dataclass(frozen=True)
class Parsing:
    """An upload of numbers as text: integers, floats rounded to `decimals`, or floats in full."""

    name: str
    format: Literal["json", "csv"]
    decimals: int | None
    size_bytes: int
    integers_below: int | None = None
    mb_per_s: float = 100

    def measure(self, bench: Bench) -> Result:
        client = bench.client
        tenth_ms, tenth_bytes = _best_ms(client, self, self.size_bytes // GROWTH)
        ms, size_bytes = _best_ms(client, self, self.size_bytes)
        mb_per_s = size_bytes / ms / 1e3
        growth = GROWTH * (ms / size_bytes) / (tenth_ms / tenth_bytes)
        result = Result(self.name, ms=ms, gb_per_s=mb_per_s / 1e3)
        result.note = f"{mb_per_s:.0f} MB/s; {GROWTH} x the size takes {growth:.1f} x the time"
        if bench.ratio_targets:
            result.target = f">= {self.mb_per_s:g} MB/s, linear"
            if not (mb_per_s >= self.mb_per_s and growth <= GROWTH_LIMIT):
                result.verdict = "MISS"
        return result


def rows(backend: str, small: bool) -> list[Row]:
    size_bytes = 10**7 if small else 10**8
    return [
        Parsing("parse-json", "json", None, size_bytes),
        Parsing("parse-json-short", "json", 3, size_bytes),
        Parsing("parse-csv", "csv", None, size_bytes),
        Parsing("parse-csv-short", "csv", 3, size_bytes),
        # The shortest numbers are the most to a megabyte.
        Parsing("parse-json-digits", "json", None, size_bytes // 5, integers_below=10),
        Parsing("parse-csv-digits", "csv", None, size_bytes // 5, integers_below=10),
    ]
