"""The type of a NumPy array, for modules that do not load the compiler."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
