"""Slices that grow or shrink from one iteration to the next, as in a triangular solve.

In the daemon's loops, shapes are fixed. So each such slice is taken at its longest, and the extra
elements are computed too. A mask keeps them out of sums and products, and out of what is written.
"""

import re
from collections.abc import Iterable

from gpujob._dtypes import literal
from gpujob._graph import Formula, Kind, Node, Shape

SLICE = re.compile(r"(\d+):(\d+):1(?=[,\]])")
ANY_SLICE = re.compile(r"(\d+):(\d*):-?\d")
# These move no element along its axis.
STEADY_VIEW = re.compile(r"\{\}(\.T|\[(::|None|,)+\])")
MASK_SIZE = 12

Lengths = tuple[int, int]  # of an axis, in the first iteration and in the last


class NoLoopError(Exception):
    """The iterations differ in a way that the daemon's loops cannot say."""


class Padding:
    def __init__(self, counter: str, count: int) -> None:
        self._counter, self._count = counter, count
        self._is_start_fixed: dict[Lengths, bool] = {}

    def longest(self, first: str, last: str) -> tuple[str, str]:
        """The first and the last iteration's subscripts, with such slices at their longest."""
        a, b = SLICE.split(first), SLICE.split(last)
        if len(a) != len(b):
            raise NoLoopError
        for i in range(1, len(a), 3):
            starts, stops = (int(a[i]), int(b[i])), (int(a[i + 1]), int(b[i + 1]))
            lengths = stops[0] - starts[0], stops[1] - starts[1]
            if lengths[0] != lengths[1]:
                is_start_fixed = starts[0] == starts[1]
                is_known = self._is_start_fixed.setdefault(lengths, is_start_fixed)
                if is_known != is_start_fixed or is_start_fixed == (stops[0] == stops[1]):
                    raise NoLoopError
                a[i : i + 2] = b[i : i + 2] = str(min(starts)), str(max(stops))
            for parts in a, b:
                parts[i : i + 2] = f"{parts[i]}:", f"{parts[i + 1]}:1"
        first, last = "".join(a), "".join(b)
        # Only slices with a step of 1 are padded, so any other must keep its length.
        if spans_in(first) != spans_in(last):
            raise NoLoopError
        return first, last

    def masked(self, formula: Formula, lasts: Iterable[Shape]) -> Formula:
        """For a formula whose operands' shapes in the last iteration are not all the same."""
        template, operands = formula.template, formula.operands
        if formula.kind is Kind.ELEMENTWISE or STEADY_VIEW.fullmatch(template):
            return formula
        if not template.startswith(("matmul(", "sum(")):
            raise NoLoopError
        texts = []
        for i, (operand, last) in enumerate(zip(operands, lasts, strict=True)):
            axes = list(zip(operand.shape, last, strict=True))
            if template.startswith("matmul("):
                inner = max(len(axes) - 1 - i, 0)
                axes = [pair if axis == inner else (0, 0) for axis, pair in enumerate(axes)]
            mask = self._mask(axes)
            texts.append(f"where({mask},{{}},{literal(operand.dtype.type(0))})" if mask else "{}")
        return Formula(operands, template.format(*texts), formula.kind, 2 * MASK_SIZE)

    def written(self, update: Formula, first: str, last: str) -> Node | None:
        """What to write to the longest region, if the region is not always as long."""
        old, value = update.operands
        axes = list(zip(lengths_in(first), lengths_in(last), strict=True))
        if not (mask := self._mask(axes)):
            return None
        template = f"where({mask},{{}},{{}}{update.template})"
        formula = Formula([value, old], template, Kind.VIEW, update.size + MASK_SIZE)
        return Node(old.session, old.dtype, tuple(map(max, axes)), formula, origin=value.origin)

    def _mask(self, axes: list[Lengths]) -> str:
        masks = []
        for axis, (first, last) in enumerate(axes):
            if first != last:
                change, rest = divmod(last - first, self._count - 1)
                if rest or (first, last) not in self._is_start_fixed:
                    raise NoLoopError
                longest, length = max(first, last), f"({first}{change:+}*{self._counter})"
                test = (
                    f"<{length}" if self._is_start_fixed[first, last] else f">={longest}-{length}"
                )
                masks.append(
                    f"(arange(stop={longest})[::{',None' * (len(axes) - 1 - axis)}]{test})"
                )
        return "&".join(masks)


def spans_in(text: str) -> list[int]:
    return [int(stop or -1) - int(start) for start, stop in ANY_SLICE.findall(text)]


def lengths_in(region: str) -> list[int]:
    """Of its axes. One that is not a plain slice is given as 0."""
    slices = [SLICE.match(f"{item},") for item in region[1:-1].split(",") if ":" in item]
    return [int(found[2]) - int(found[1]) if found else 0 for found in slices]
