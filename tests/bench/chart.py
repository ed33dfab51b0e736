"""The main rows as a picture: a bar for our speed, and a mark on it for each rival's.

It has no background, and only colours that show on both a light page and a dark one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from xml.sax.saxutils import escape

from report import Report
from results import Result

# Rows, and their labels.
MEMORY_BOUND = {
    "add": "add",
    "hadamard": "Hadamard product",
    "scale": "scale",
    "polynomial-eval": "x + x² + … + x⁸",
    "sum-float32": "sum, float32",
    "sum-int32": "sum, int32",
    "sum-axis-0": "sum of columns",
    "sum-axis-1": "sum of rows",
    "dot": "dot",
    "squared-distance": "sum((a − b)²)",
    "std": "standard deviation",
    "transpose": "transpose",
    "stencil-float32": "stencil, float32",
    "stencil-float64": "stencil, float64",
}
OTHER_KERNELS = {
    "cumsum": "cumsum",
    "histogram": "histogram",
    "sort": "sort",
    "pi": "π",
    "pi-fast-math": "π, fast_math",
    "matmul-small": "matmul, 1024²",
    "matmul-float32": "matmul, float32",
    "matmul-tf32x3": "matmul, tf32x3",
    "matmul-float64": "matmul, float64",
    "matmul-bfloat16": "matmul, bfloat16",
    "matmul-int32": "matmul, int32",
    "stencil-small": "small stencil loop",
}
OVER_HTTP = {
    "latency": "small job, 1 client",
    "throughput": "small jobs, 64 clients",
    "upload": "upload",
    "download": "download",
    "upload-parallel": "upload in 8 parts",
}

INK = "#767e88"
OURS = "#2da44e"
# The two commonest sit above and below the line, so that neither hides the other.
CIRCLE = "m-4-2a4 4 0 0 0 8 0a4 4 0 0 0-8 0"
SQUARE = "m-3.5-1.5h7v7h-7z"
DIAMOND = "m0-5l5 5-5 5-5-5z"
TRIANGLE = "m0-5l5 9h-10z"
BAR = "m-6-5h12v10h-12z"
# Each rival's label, shape and colour. The shapes tell them apart without the colours.
MARKS = {
    "PyTorch": ("PyTorch", CIRCLE, "#e8590c"),
    "torch.compile": ("torch.compile", DIAMOND, "#b558e0"),
    "CuPy": ("CuPy", SQUARE, "#2f81f7"),
    "textbook": ("textbook kernel", TRIANGLE, INK),
    "peer": ("aiohttp + CuPy", "m0 5l5-9h-10z", "#db4b8f"),
    "memcpy": ("cudaMemcpy", "m-1.5-6h3v12h-3z", "#b58500"),
    "NumPy": ("NumPy", SQUARE, "#2f81f7"),
}

COLUMN_WIDTH = 430
LABEL_WIDTH = 135
SCALE_WIDTH = 225
LINE_HEIGHT = 18
CHARACTER_WIDTH = 7
PANELS_TOP = 70


@dataclass(frozen=True)
class _Line:
    """Speeds, as shares of the scale."""

    label: str
    ours: float
    rivals: dict[str, float]


@dataclass(frozen=True)
class _Panel:
    title: str
    lines: list[_Line]
    has_ceiling: bool


def _line(label: str, row: Result, share_of_ceiling: float | None) -> _Line | None:
    times_ms = row.rivals_ms or {row.reference or "": row.reference_ms or 0}
    speeds = {name: row.ms / ms for name, ms in times_ms.items() if row.ms and ms and name in MARKS}
    if not speeds:
        return None
    ours = share_of_ceiling or 1 / max(1, *speeds.values())
    return _Line(label, ours, {name: ours * speed for name, speed in speeds.items()})


def _panel(report: Report, title: str, labels: dict[str, str]) -> _Panel:
    has_ceiling = labels is MEMORY_BOUND and bool(report.ceiling_gb_per_s)
    rows = {row.name: row for row in report.rows}
    lines = [
        _line(label, rows[name], report.share_of_ceiling(rows[name]) if has_ceiling else None)
        for name, label in labels.items()
        if name in rows
    ]
    return _Panel(title, [line for line in lines if line], has_ceiling)


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}"{attributes}>{escape(text)}</text>'


def _shape(x: float, y: float, shape: str, colour: str) -> str:
    opacity = ' opacity=".45"' if colour == OURS else ""
    return f'<path d="M{x:.0f} {y:.0f}{shape}" fill="{colour}"{opacity}/>'


def _draw_panel(panel: _Panel, left: int, top: int) -> Iterator[str]:
    zero, right, end = left + LABEL_WIDTH, left + COLUMN_WIDTH - 12, ' text-anchor="end"'
    scale = SCALE_WIDTH / max(1, *(max(line.ours, *line.rivals.values()) for line in panel.lines))
    yield _text(left, top, panel.title, ' font-weight="bold"')
    y = top + 2
    for line in panel.lines:
        y += LINE_HEIGHT
        yield _text(zero - 8, y, line.label, end)
        yield _shape(zero, y, f"m0-6h{line.ours * scale:.0f}v12H{zero}z", OURS)
        for name, speed in line.rivals.items():
            yield _shape(zero + speed * scale, y, *MARKS[name][1:])
        lead = line.ours / max(line.rivals.values())
        yield _text(right, y, f"{lead:.2f}×" if lead < 10 else f"{lead:.1f}×", end)
    limit = "copy ceiling" if panel.has_ceiling else "row's fastest"
    yield _text(zero + scale, top, limit, ' text-anchor="middle"')
    dashes = f'stroke="{INK}" stroke-dasharray="3 2"'
    yield f'<path d="M{zero + scale:.0f} {top + 9}V{y + 9}" {dashes}/>'


def _draw_legend(panels: list[_Panel]) -> Iterator[str]:
    shown = {name for panel in panels for line in panel.lines for name in line.rivals}
    x, y = 10, PANELS_TOP - 28
    for label, *mark in [("gpujobd", BAR, OURS), *(MARKS[name] for name in MARKS if name in shown)]:
        yield _shape(x, y, *mark)
        yield _text(x + 11, y, label)
        x += 32 + CHARACTER_WIDTH * len(label)


def as_svg(report: Report) -> str | None:
    """None if the run had none of the chart's rows."""
    columns = [
        [_panel(report, "Bound by memory", MEMORY_BOUND)],
        [_panel(report, "Other kernels", OTHER_KERNELS), _panel(report, "Over HTTP", OVER_HTTP)],
    ]
    columns = [[panel for panel in column if panel.lines] for column in columns]
    if not any(columns):
        return None
    caption = "Further right is faster. The figure is gpujobd's speed over its fastest rival's."
    parts = [_text(4, 10, f"{report.title}. {caption}"), *_draw_legend(sum(columns, []))]
    height = 0
    for number, column in enumerate(filter(None, columns)):
        top = PANELS_TOP
        for panel in column:
            parts += _draw_panel(panel, 4 + number * COLUMN_WIDTH, top)
            top += (len(panel.lines) + 1) * LINE_HEIGHT + 10
        height = max(height, top - 10)
    size = f'width="{2 * COLUMN_WIDTH}" height="{height}" viewBox="0 0 {2 * COLUMN_WIDTH} {height}"'
    font = f'font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{INK}"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', *parts, "</svg>\n"]
    )
