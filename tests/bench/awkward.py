"""Work that does not suit the hardware as it comes, each row held to within 25% of PyTorch.

A row is one expression, which the daemon and PyTorch both evaluate.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from arrays import Input
from bench import Row
from kernels import Kernel
from results import Baseline, Target

Shape = tuple[int, ...]

TARGET = Target(1 / 1.25, Baseline.PYTORCH)
LETTERS = "ab"
BRIEF_LENGTH = 4_000_000
# A few roundings of the result's dtype. Integers must be exact.
TOLERANCES = {"float64": 1e-12, "float32": 3e-5, "float16": 2e-3, "bfloat16": 2e-2}
# PyTorch keeps the running sum in 16 bits.
HALF_CUMSUM_TOLERANCE = 0.25
# Random values that no row's arithmetic takes out of range.
RANGES = {"int8": (-60, 60), "uint8": (0, 120), "int16": (-9000, 9000), "int32": (-99, 99)}


def _evaluate(expr: str, torch: Any, *arrays: Any) -> Any:
    names = {
        **{
            name: getattr(torch, name)
            for name in ("sum", "any", "argmax", "exp", "tanh", "roll", "where")
        },
        "float16": torch.Tensor.half,
        "float32": torch.Tensor.float,
        "max": torch.amax,
        "std": partial(torch.std, correction=0),
        "cumsum": partial(torch.cumsum, axis=0),
        "sort": lambda a, axis=-1: torch.sort(a, axis).values,
        "argsort": partial(torch.argsort, stable=True),
        **dict(zip(LETTERS, arrays, strict=False)),
    }
    # A view costs nothing until it is stored, which the daemon must do.
    return eval(expr, names).contiguous()


def _row(name: str, expr: str, *shapes: Shape, dtype: str = "float32", gives: str = "") -> Kernel:
    low, high = RANGES.get(dtype, (-1, 1))
    inputs = {
        letter: Input("_".join([letter, dtype, *map(str, shape)]), dtype, shape, low, high)
        for letter, shape in zip(LETTERS, shapes, strict=False)
    }
    if expr.startswith("arg") or (dtype in RANGES and re.match("sum|cumsum", expr)):
        gives = "uint64" if dtype == "uint8" and "sum" in expr else "int64"
    gives = gives or dtype
    job = {"op": "eval", "expr": expr, "vars": {k: array.name for k, array in inputs.items()}}
    formula = partial(_evaluate, expr)
    row = Kernel(name, job, (*inputs.values(),), formula, gives, TOLERANCES.get(gives, 0), TARGET)
    row = replace(row, is_brief=len(shapes[0]) == 1 and shapes[0][0] <= BRIEF_LENGTH)
    if "cumsum" in expr and gives.endswith("float16"):
        return replace(row, rival_tolerance=HALF_CUMSUM_TOLERANCE)
    return row


def _odd_lengths(count: int) -> Iterator[Kernel]:
    for length in (1009, 100_003, 3_000_017, count + 15):
        line = (length,)
        yield _row(f"odd-{length}-add", "a + b", line, line)
        yield _row(f"odd-{length}-dot", "a @ b", line, line)
        for function in ("sum", "argmax", "std", "cumsum", "sort"):
            yield _row(f"odd-{length}-{function}", f"{function}(a)", line)


def _slices(count: int, side: int) -> Iterator[Kernel]:
    line, square = (count + 15,), (side + 1, side + 1)
    for dtype in ("float32", "float16", "int8"):
        row = partial(_row, dtype=dtype)
        yield row(f"slice-{dtype}-add", "a[1:] + b[:-1]", line, line)
        yield row(f"slice-{dtype}-negate", "-a[3:]", line)
        yield row(f"slice-{dtype}-step", "a[:-1:2] + a[1::2]", line)
        yield row(f"slice-{dtype}-sum", "sum(a[1:])", line)
        yield row(f"slice-{dtype}-max", "max(a[1:])", line)
        yield row(f"slice-{dtype}-inner", "a[1:-1, 1:-1] + a[2:, 2:]", square)
        yield row(f"slice-{dtype}-inner-sum", "sum(a[1:, 1:])", square)
        yield row(f"slice-{dtype}-roll", "roll(a, 3, 1)", square)
    yield _row("slice-dot", "a[1:] @ b[:-1]", line, line)
    yield _row("slice-cumsum", "cumsum(a[1:])", line)
    yield _row("slice-column", "a[:, 1]", (count // 3, 3))
    yield _row("slice-columns", "a[:, 1:] - a[:, :-1]", (count // 17, 17))
    yield _row("slice-turned-sum", "sum(a.T)", square)
    yield _row("slice-turned-narrow", "float16(a.T)", square, gives="float16")
    yield _row("slice-matmul", "a[1:, :256] @ a[:256, 1:]", square)


def _broadcasts(count: int, side: int) -> Iterator[Kernel]:
    odd = side + 1
    planes = (count // (3 * 223 * 223), 3, 223, 223)
    for dtype in ("float32", "float16", "int8"):
        row = partial(_row, dtype=dtype)
        for label, whole, part in [
            ("row", (side, side), (side,)),
            ("column", (side, side), (side, 1)),
            ("odd-row", (odd, odd), (odd,)),
            ("odd-column", (odd, odd), (odd, 1)),
            ("outer", (odd, 1), (odd,)),
            ("tall-row", (count // 3, 3), (3,)),
            ("tall-column", (count // 3, 3), (count // 3, 1)),
            ("wide-column", (3, count // 3), (3, 1)),
            ("planes", planes, (3, 1, 1)),
        ]:
            yield row(f"broadcast-{dtype}-{label}", "a + b", whole, part)
    yield _row("broadcast-turned", "a + a.T", (odd, odd))
    yield _row("broadcast-centre", "a - max(a, axis=1, keepdims=True)", (count // 1001, 1001))


def _matrices(count: int, side: int) -> Iterator[Kernel]:
    shapes = {f"square-{side + 1}": (side + 1, side + 1)}
    for short in (3, 17, 100, 1001):
        shapes |= {
            f"tall-{short}": (count // short, short),
            f"wide-{short}": (short, count // short),
        }
    for label, shape in shapes.items():
        yield _row(f"{label}-transpose", "a.T", shape)
        for axis in (0, 1):
            for function in ("sum", "argmax", "std", "sort"):
                yield _row(f"{label}-{function}-{axis}", f"{function}(a, axis={axis})", shape)
        rows, columns = shape
        # PyTorch takes seconds to go down a taller column.
        yield _row(f"{label}-cumsum-0", "cumsum(a, axis=0)", (min(rows, count // 1000), columns))
        yield _row(f"{label}-cumsum-1", "cumsum(a, axis=1)", shape)
        yield _row(f"{label}-matvec", "a @ b", shape, (columns,))
        yield _row(f"{label}-vecmat", "b @ a", shape, (rows,))
        if label.startswith("tall"):
            yield _row(f"{label}-matmul", "a @ b", shape, (columns, columns))
            yield _row(f"{label}-gram", "a.T @ a", shape)


def _small_dtypes(count: int, side: int) -> Iterator[Kernel]:
    line, square = (count + 15,), (side, side)
    for dtype in ("int8", "uint8", "int16", "float16", "bfloat16"):
        row = partial(_row, dtype=dtype)
        yield row(f"{dtype}-add", "a + b", line, line)
        yield row(f"{dtype}-compare", "a < b", line, line, gives="bool")
        yield row(f"{dtype}-select", "where(a < b, a, b)", line, line)
        yield row(f"{dtype}-widen", "float32(a)", line, gives="float32")
        yield row(f"{dtype}-transpose", "a.T", square)
        yield row(f"{dtype}-any", "any(a)", line, gives="bool")
        for function in ("sum", "max", "argmax", "cumsum", "sort", "argsort"):
            yield row(f"{dtype}-{function}", f"{function}(a)", line)
        yield row(f"{dtype}-sort-1", "sort(a, axis=1)", (side, side // 4 + 1))
        for axis in (0, 1):
            for function in ("sum", "max"):
                yield row(f"{dtype}-{function}-{axis}", f"{function}(a, axis={axis})", square)
        if "int" in dtype:
            yield row(f"{dtype}-remainder", "a % 7", line)
        else:
            yield row(f"{dtype}-tanh", "tanh(a)", line)
            yield row(f"{dtype}-exp", "exp(a)", line)
            yield row(f"{dtype}-std", "std(a)", line)
            yield row(f"{dtype}-dot", "a @ b", line, line)
            yield row(f"{dtype}-matvec", "a @ b", square, (side,))
            yield row(f"{dtype}-matmul", "a @ b", *[(side // 2 + 1, side // 2 + 1)] * 2)
    yield _row("float16-narrow", "float16(a)", line, gives="float16")


def rows(backend: str, small: bool) -> list[Row]:
    if backend != "cuda":
        return []
    side = 512 if small else 8192
    count = side * side
    families = {
        "odd lengths": _odd_lengths(count),
        "slices": _slices(count, side),
        "broadcasts": _broadcasts(count, side),
        "tall and wide": _matrices(count, side),
        "small dtypes": _small_dtypes(count, side),
    }
    return [replace(row, family=family) for family, rows in families.items() for row in rows]
