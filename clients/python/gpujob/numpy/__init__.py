"""NumPy's namespace, with the arrays on the daemon: `import gpujob.numpy as np`.

New arrays go to the client of the enclosing `with gpujob.connect()`, or else to one that connects
as `gpujob.connect()` does. Each function takes the arguments of NumPy's, and NumPy's own hands the
call here when it is given a gpujob.Array.
"""

import numpy as _numpy

from gpujob._array import Array as _Array
from gpujob._repeats import stretchable as _stretchable
from gpujob.numpy import fft as fft
from gpujob.numpy import lib as lib
from gpujob.numpy import linalg as linalg
from gpujob.numpy import random as random
from gpujob.numpy._common import make_replayable as _make_replayable
from gpujob.numpy._common import refuser as _refuser
from gpujob.numpy._complex import *  # noqa: F403
from gpujob.numpy._creation import *  # noqa: F403
from gpujob.numpy._delegated import FUNCTIONS as _FUNCTIONS
from gpujob.numpy._host import *  # noqa: F403
from gpujob.numpy._host import __all__ as _HOST
from gpujob.numpy._joining import *  # noqa: F403
from gpujob.numpy._math import *  # noqa: F403
from gpujob.numpy._reductions import *  # noqa: F403
from gpujob.numpy._sorting import *  # noqa: F403
from gpujob.numpy._standard import *  # noqa: F403
from gpujob.numpy._standard import TAKE_DEVICES as _TAKE_DEVICES
from gpujob.numpy._standard import taking_device as _taking_device
from gpujob.numpy._ufuncs import UFUNCS as _UFUNCS
from gpujob.numpy._views import *  # noqa: F403

# These have nothing to do with an array's elements, so they are NumPy's own.
_SHARED = """
    pi e euler_gamma inf nan newaxis True_ False_ s_ index_exp ndindex broadcast_shapes exceptions
    dtype finfo iinfo issubdtype isdtype promote_types generic number integer signedinteger
    unsignedinteger inexact floating complexfloating bool bool_ int8 int16 int32 int64 uint8 uint16
    uint32 uint64 int_ intc intp uint uintp byte ubyte short ushort long ulong float16 float32
    float64 half single double complex64 complex128 csingle cdouble errstate seterr geterr
    printoptions set_printoptions get_printoptions testing
"""

ndarray = _Array
globals().update({name: getattr(_numpy, name) for name in _SHARED.split()} | _UFUNCS | _FUNCTIONS)
globals().update({name: _taking_device(globals()[name]) for name in _TAKE_DEVICES.split()})
_stretchable.update(globals()[name] for name in ("dot", "outer", "sum", "transpose"))
# The last two give several arrays, so they are replayed by their parts.
_make_replayable(globals(), but=[*_HOST, *_SHARED.split(), "divmod", "gradient"])
__getattr__ = _refuser(_numpy, "numpy")
