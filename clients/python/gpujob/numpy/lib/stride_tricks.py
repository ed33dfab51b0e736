"""numpy.lib.stride_tricks."""

from typing import Any

from numpy.lib import stride_tricks
from numpy.typing import ArrayLike

from gpujob._recorder import replayable
from gpujob.numpy._common import refuser
from gpujob.numpy._views import viewing

__all__ = ["sliding_window_view"]


@replayable
def sliding_window_view(x: ArrayLike, window_shape: Any, axis: Any = None) -> Any:
    """It is always read-only."""
    return viewing(stride_tricks.sliding_window_view)(x, window_shape, axis)


__getattr__ = refuser(stride_tricks, "numpy.lib.stride_tricks")
