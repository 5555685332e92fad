"""A policy that is known to hold columns of `q`, and not the labels of actions."""

from typing import Any

import numpy as np


class ActionNumbers(np.ndarray[Any, np.dtype[np.int64]]):
    """Where actions are labelled 1, 2, 3, only this type tells `evaluate` that 1 means the second.

    Copies and slices keep the type. What is computed from it is a plain array.
    """

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return plain[()] if return_scalar else plain

    def __repr__(self) -> str:
        return repr(np.asarray(self))
