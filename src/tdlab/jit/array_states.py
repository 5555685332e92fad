"""A simulator whose states are arrays, as one whose states are tuples, which the loop can hold."""

from typing import Any

import numpy as np
from numba import njit, typeof, types
from numba.extending import intrinsic
from numba.np.unsafe.ndarray import to_fixed_tuple

from tdlab.jit.compiler import USERS
from tdlab.jit.user_functions import Uncompilable

LONGEST = 256
"""Each number of a state is a variable of its own, so longer ones would take long to compile."""


def on_tuples(user: dict[str, Any], example: Any) -> dict[str, Any]:
    """`user` has the compiled functions by name, and `example` is a state."""
    if example.ndim != 1 or not 0 < len(example) <= LONGEST or example.dtype.kind not in "biuf":
        raise Uncompilable(f"its states are arrays, but not rows of 1 to {LONGEST} numbers")
    as_tuple, as_array = _converters(example)
    reset, step = user["reset"], user["step"]

    def stepping(state: Any, action: Any, rng: Any) -> Any:
        next_state, reward, terminated = step(as_array(state), action, rng)
        return as_tuple(next_state), reward, terminated

    def asking(function: Any) -> Any:
        return lambda state: function(as_array(state))

    plain = {name: asking(function) for name, function in user.items()}
    plain |= {"reset": lambda rng: as_tuple(reset(rng)), "step": stepping}
    return {name: njit(**USERS)(function) for name, function in plain.items()}


def _converters(example: Any) -> tuple[Any, Any]:
    length, dtype, item = len(example), example.dtype, typeof(example).dtype

    @intrinsic  # type: ignore[untyped-decorator]
    def require_same_kind(typing: Any, state: Any) -> Any:
        if not (isinstance(state, types.Array) and state.ndim == 1 and state.dtype == item):
            raise Uncompilable(f"its first state is an array of {dtype}, and not all the others are")
        return types.void(state), lambda *_: None

    def as_tuple(array: Any) -> Any:
        require_same_kind(array)
        if len(array) != length:
            raise ValueError
        return to_fixed_tuple(array, length)

    def as_array(state: Any) -> Any:
        array = np.empty(length, dtype)
        for place in range(length):
            array[place] = state[place]
        return array

    return njit(as_tuple), njit(as_array)
