"""NumPy arrays, for modules that do not load the compiler."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CACHE_LINE = 64


def aligned_zeros(*shape: int) -> Array:
    """Floats that start on a cache line. NumPy's own do not, so that a row of eight would span two."""
    size = math.prod(shape)
    spare = np.zeros(size + CACHE_LINE // 8)
    first = -spare.ctypes.data % CACHE_LINE // 8
    return spare[first : first + size].reshape(shape)
