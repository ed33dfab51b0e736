"""numpy.fft."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gpujob._array import Array
from gpujob.numpy._common import make_replayable, named, refuser
from gpujob.numpy._creation import asarray, iota
from gpujob.numpy._delegated import delegated
from gpujob.numpy._standard import taking_device

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

fft, ifft, rfft, irfft = map(delegated, (np.fft.fft, np.fft.ifft, np.fft.rfft, np.fft.irfft))
fftn, ifftn = map(delegated, (np.fft.fftn, np.fft.ifftn))
rfftn, irfftn = map(delegated, (np.fft.rfftn, np.fft.irfftn))
hfft, ihfft = map(delegated, (np.fft.hfft, np.fft.ihfft))
fftshift, ifftshift = map(delegated, (np.fft.fftshift, np.fft.ifftshift))


def along_two(general: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    def call(
        a: ArrayLike,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = (-2, -1),
        norm: str | None = None,
        out: Any = None,
    ) -> Any:
        return general(a, s, axes, norm, out)

    return named(call, original)


fft2, ifft2 = along_two(fftn, np.fft.fft2), along_two(ifftn, np.fft.ifft2)
rfft2, irfft2 = along_two(rfftn, np.fft.rfft2), along_two(irfftn, np.fft.irfft2)


def spacing(n: int, d: Any) -> Any:
    if operator.index(n) < 1:
        raise ValueError("n must be at least 1")
    return 1.0 / (n * d)


@taking_device
def fftfreq(n: int, d: Any = 1.0, *, dtype: DTypeLike | None = None) -> Array:
    return asarray(spacing(n, d) * ((iota(n, d) + n // 2) % n - n // 2), dtype)


@taking_device
def rfftfreq(n: int, d: Any = 1.0, *, dtype: DTypeLike | None = None) -> Array:
    return asarray(spacing(n, d) * iota(n // 2 + 1, d), dtype)


make_replayable(globals(), but=globals().keys() - __all__)
__getattr__ = refuser(np.fft, "numpy.fft")
