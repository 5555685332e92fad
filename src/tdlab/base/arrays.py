"""NumPy arrays, for modules that do not load the compiler."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CACHE_LINE = 64


def aligned_zeros(*shape: int, dtype: Any = float) -> Array:
    """Zeros that start on a cache line, and share none with another array.

    In NumPy's own a row of eight floats spans two lines, and threads that write small ones slow each other.
    """
    spare = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + 4 * CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, spare, CACHE_LINE + -spare.ctypes.data % CACHE_LINE)
