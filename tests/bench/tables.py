"""A run's figures as text."""

import statistics
from collections.abc import Sequence

from report import Report
from results import Baseline, Result

HEADING = ["row", "ms", "GB/s", "reference", "ms", "ratio", "target", "verdict"]
RIVALS = [Baseline.TEXTBOOK, Baseline.CUPY, Baseline.PYTORCH, Baseline.COMPILED]


def _table(lines: Sequence[Sequence[str]], alignments: str) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    template = "  ".join(f"{{:{side}{n}}}" for side, n in zip(alignments, widths, strict=True))
    return "\n".join(template.format(*line).rstrip() for line in lines)


def _number(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def cells(result: Result) -> list[str]:
    return [
        result.name,
        _number(result.ms, 3),
        _number(result.gb_per_s, 1),
        result.reference or "",
        _number(result.reference_ms, 3),
        _number(result.ratio, 3),
        result.target or "",
        f"{result.verdict} ({result.note})" if result.note else result.verdict,
    ]


def _rivals(report: Report) -> str | None:
    lines = []
    for row in report.rows:
        if row.ms and len(row.rivals_ms) > 1:
            times_ms = [row.rivals_ms.get(rival.value) for rival in RIVALS]
            theirs = [f"{ms:.3f} {ms / row.ms:5.2f}x" if ms else "" for ms in times_ms]
            share = report.share_of_ceiling(row)
            lines.append([row.name, f"{row.ms:.3f}", f"{share:.0%}" if share else "", *theirs])
    heading = ["row", "ms", "of ceiling", *(rival.value for rival in RIVALS)]
    title = "Each rival's ms, and our speed over its speed\n"
    return title + _table([heading, *lines], "<>>>>>>") if lines else None


def _families(report: Report) -> str | None:
    families: dict[str, list[tuple[float, str]]] = {}
    for row in report.rows:
        if row.family and row.ratio is not None:
            families.setdefault(row.family, []).append((row.ratio, row.name))
    lines = []
    for family, members in families.items():
        ratios = [ratio for ratio, _ in members]
        figures = statistics.median(ratios), min(ratios)
        lines.append([family, str(len(ratios)), *(f"{x:.2f}x" for x in figures), min(members)[1]])
    heading = ["family", "rows", "median", "worst", "worst row"]
    title = "Awkward sizes: our speed over the reference's. Those that fail are also listed above\n"
    return title + _table([heading, *lines], "<>>><") if lines else None


def _classic(report: Report) -> str | None:
    lines = []
    for row in report.rows:
        rates = [line["count"] / line["ms"] / 1e6 for line in row.classic.values()]
        for (label, line), rate in zip(row.classic.items(), rates, strict=True):
            figures = f"{line['count']:,.0f}", f"{line['ms']:.3f}", f"{rate:.3f}"
            lines.append([row.name, label, *figures, f"{rate / rates[0]:,.1f}x"])
    heading = ["row", "on", "steps or elements", "ms", "10^9 a second", "speed-up"]
    title = "Speed-ups over one core. They compare rates, since the CPU may take fewer steps\n"
    return title + _table([heading, *lines], "<<>>>>") if lines else None


def as_text(report: Report) -> str:
    listed = [row for row in report.rows if not row.family or row.verdict.isupper()]
    targets = _table([HEADING, *map(cells, listed)], "<>><>><<")
    problems = "\n".join(f"{row.name}: {row.problem}" for row in report.rows if row.problem)
    parts = [
        f"{report.title}\n{targets}",
        _rivals(report),
        _families(report),
        _classic(report),
        problems,
    ]
    return "\n\n".join(filter(None, parts))
