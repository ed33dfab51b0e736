"""The ops that are composed from others, a few from each family, against CuPy."""

from typing import Any

from arrays import Input
from bench import Row
from kernels import Kernel
from references import Formula
from results import Baseline, Target

TOLERANCES = {"float64": 1e-11, "float32": 3e-5, "int64": 0}
TAPS = 31
BINS = 1000
DOMINANT = "a + eye(a.shape[0]) * a.shape[0]"


def _row(
    name: str, expr: str, formula: Formula, *inputs: Input, gives: str = "", ratio: float = 0.95
) -> Kernel:
    gives = gives or inputs[-1].dtype
    names = {letter: array.name for letter, array in zip("ab", inputs, strict=False)}
    job = {"op": "eval", "expr": expr, "vars": names}
    target = Target(ratio, Baseline.CUPY)
    return Kernel(f"composed-{name}", job, inputs, formula, gives, TOLERANCES[gives], target)


def _correlate(xp: Any, a: Any, v: Any) -> Any:
    if hasattr(xp, "correlate"):
        return xp.correlate(a, v)
    # PyTorch, which checks the answers, has none.
    return sum(a[tap : len(a) - TAPS + 1 + tap] * v[tap] for tap in range(TAPS))


def _dominant(xp: Any, a: Any) -> Any:
    """Well conditioned, and its lower triangle is that of a positive definite matrix."""
    return a + xp.diag(a[0] * 0 + len(a))


def _bincount(xp: Any, keys: Any, weights: Any) -> Any:
    return xp.bincount(xp.asarray(keys, dtype=xp.int64), weights)


def rows(backend: str, small: bool) -> list[Row]:
    side = 1024 if small else 8192
    count = side * side
    # An odd length, since PyTorch's median of an even one is the lower of the middle two.
    line = Input("line", "float32", (count + 1,), 0, 1)
    square = Input("square", "float32", (side, side))
    taps = Input("taps", "float32", (TAPS,))
    stack = Input("stack", "float32", (side // 128, 512, 512))
    table = Input("table", "float64", (64, count // 256))
    keys = Input("keys", "int64", (count,), 0, BINS)
    weights = Input("weights", "float64", (count,), 0, 1)
    image = Input("image", "float32", (side // 2, side // 2))
    matrix = Input("matrix", "float64", (side // 8 if small else side // 2,) * 2)
    column = Input("column", "float64", matrix.shape[:1])
    smaller = Input("smaller", "float64", (matrix.shape[0] // 2,) * 2)
    crowd = Input("crowd", "float64", (side, 3, 3))  # PyTorch fails on far more.
    batched = "bij,bkj->bik"
    # fmt: off
    return [
        _row("concatenate", "concatenate([a, 2 * a], 1)",
             lambda xp, a: xp.concatenate([a, 2 * a], 1), square),
        _row("tril", "tril(a)", lambda xp, a: xp.tril(a), square),
        _row("tile", "tile(a, (1, 2))", lambda xp, a: xp.tile(a, (1, 2)), square),
        _row("median", "median(a)", lambda xp, a: xp.median(a), line, ratio=1.5),
        _row("cov", "cov(a)", lambda xp, a: xp.cov(a), table),
        _row("diff", "diff(a)", lambda xp, a: xp.diff(a), line),
        _row("correlate", "correlate(a, b)", _correlate, line, taps),
        _row("einsum", f"einsum('{batched}', a, a)", lambda xp, a: xp.einsum(batched, a, a), stack),
        _row("norm", "norm(a)", lambda xp, a: xp.linalg.norm(a), weights),
        # The job that counts first is not in our time.
        _row("mask", "a[a > 0.5]", lambda _, a: a[a > 0.5], line, ratio=1.5),
        _row("searchsorted", f"searchsorted(sort(a[:{BINS}]), a)",
             lambda xp, a: xp.searchsorted(a[xp.argsort(a[:BINS])], a), weights, gives="int64"),
        _row("bincount", f"bincount(a, b, size={BINS})", _bincount, keys, weights, ratio=1),
        _row("complex", "abs(exp(a * 1j) + a)", lambda xp, a: abs(xp.exp(a * 1j) + a), square),
        _row("fft2", "abs(fft2(a * 1j))", lambda xp, a: abs(xp.fft.fft2(a * 1j)), image),
        _row("solve", f"solve({DOMINANT}, b)",
             lambda xp, a, b: xp.linalg.solve(_dominant(xp, a), b), matrix, column),
        _row("cholesky", f"cholesky({DOMINANT})",
             lambda xp, a: xp.linalg.cholesky(_dominant(xp, a)), matrix),
        _row("eigh", "eigh(a)[0]", lambda xp, a: xp.linalg.eigh(a)[0], matrix),
        _row("eigh-batch", "eigh(a)[0]", lambda xp, a: xp.linalg.eigh(a)[0], crowd),
        _row("svd", "svd(a)[1]", lambda xp, a: xp.linalg.svd(a)[1], smaller),
    ]
    # fmt: on
