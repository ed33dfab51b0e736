"""Random numbers, against PyTorch's."""

import math
from dataclasses import dataclass
from functools import partial

from bench import Bench, Row
from results import Baseline, Result, Target, expect_within


@dataclass(frozen=True)
class Draws:
    """`theirs` names PyTorch's function. The draws must have the distribution's mean and spread."""

    distribution: str
    theirs: str
    mean: float
    deviation: float
    count: int

    @property
    def name(self) -> str:
        return f"random-{self.distribution}"

    def measure(self, bench: Bench) -> Result:
        library = bench.library
        job = {"op": "random", "distribution": self.distribution, "dtype": "float32"}
        reply = bench.client.run(
            job | {"shape": [self.count], "out": "answer", "repeat": library.passes}
        )
        draws = bench.arrays.fetch(reply["result"])
        errors = float(draws.mean()) - self.mean, float(draws.std()) - self.deviation
        expect_within(max(map(abs, errors)), 6 / math.sqrt(self.count))
        result = Result(self.name, ms=reply["timings"]["kernel_ms"])
        launch = partial(getattr(library.module, self.theirs), self.count, out=draws)
        result.compare_with("PyTorch", library.median_ms(launch))
        return bench.judge(result, Target(0.9, Baseline.PYTORCH), None)


def rows(backend: str, small: bool) -> list[Row]:
    count = 2**22 if small else 2**28
    both = Draws("uniform", "rand", 0.5, 12**-0.5, count), Draws("normal", "randn", 0, 1, count)
    return list(both) if backend == "cuda" else []
