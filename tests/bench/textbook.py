"""The kernels of textbook.cu, as formulas for CuPy."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

BLOCK = 256
TILE = 16
PI_BLOCKS = 1024


@cache
def _kernel(cupy: Any, entry: str) -> Any:
    return cupy.RawKernel(Path(__file__).with_suffix(".cu").read_text(), entry)


def elementwise(entry: str, cupy: Any, *inputs: Any) -> Any:
    output = cupy.empty_like(inputs[0])
    blocks = math.ceil(output.size / BLOCK)
    _kernel(cupy, entry)((blocks,), (BLOCK,), (*inputs, output, np.int32(output.size)))
    return output


def matmul(cupy: Any, a: Any, b: Any) -> Any:
    product, side = cupy.empty_like(a), a.shape[0]
    tiles = math.ceil(side / TILE)
    _kernel(cupy, "matmul")((tiles, tiles), (TILE, TILE), (a, b, product, np.int32(side)))
    return product


def pi(steps: int, module: Any) -> Any:
    """NumPy has no integral to be timed either, so this serves it too."""
    if module is np:
        x = (np.arange(steps) + 0.5) / steps
        return (4 / (1 + x * x)).mean()
    block_sums = module.empty(PI_BLOCKS, dtype=np.float64)
    _kernel(module, "pi")((PI_BLOCKS,), (BLOCK,), (block_sums, np.int64(steps)))
    return block_sums.sum()
