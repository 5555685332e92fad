"""A policy whose entries are column numbers of `q`, as opposed to the labels of actions."""

from typing import Any

import numpy as np


class ActionNumbers(np.ndarray[Any, np.dtype[np.int64]]):
    """An array of action numbers, which count from 0.

    If the actions are labelled 1, 2, 3, only this type tells `evaluate` that 1 means the second action.

    Copies and slices keep the type. What is computed from it is a plain array.
    """

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return plain[()] if return_scalar else plain

    def __repr__(self) -> str:
        return repr(np.asarray(self))
