"""In a saved file: what the parts hold beside the values, such as traces, visit counts and learned models."""

import numpy as np

from tdlab.agents.archive import Arrays, require
from tdlab.kernel.learner import Learner
from tdlab.kernel.part import Array, parts_of, per_run_arrays, with_arrays

GROWING = ("waiting", "listed", "pool")
"""The lists, whose length doubles when they are full."""


def _own_arrays(learner: Learner) -> Arrays:
    """All but the log, and the values with what follows from them."""
    elsewhere = (
        "log.",
        "values.q",
        "values.greedy",
        "values.top",
        "values.encoder.",
        "values.function.touched",
    )
    return {
        path: array
        for path, array in per_run_arrays(learner).items()
        if not path.startswith(elsewhere) and ".legal." not in path
    }


def _columns(path: str, array: Array) -> Arrays:
    """An array of records is stored as an array per field."""
    names = array.dtype.names
    return {f"{path}.{name}": array[name] for name in names} if names else {path: array}


def arrays_of(learner: Learner) -> Arrays:
    found = _own_arrays(learner).items()
    return {name: column[0] for path, array in found for name, column in _columns(path, array).items()}


def restored(learner: Learner, saved: Arrays, states: int) -> Learner:
    """Compiled code trusts the indices in these arrays, so each is checked."""
    actions = saved["q"].shape[1]
    arrays = {}
    for path, fresh in _own_arrays(learner).items():
        shape = saved[next(iter(_columns(path, fresh)))].shape
        grew = (
            path.endswith(GROWING)
            and len(shape) == 1
            and shape[0] > fresh.shape[1]
            and shape[0].bit_count() == 1
        )
        require(grew or shape == fresh.shape[1:], path)
        arrays[path] = np.zeros((1, *shape), fresh.dtype)
        for name, column in _columns(path, arrays[path]).items():
            column[0] = saved[name]
            bound = {"state": states, "next_state": states, "action": actions}.get(name.rpartition(".")[2])
            require(
                bound is None or not name.startswith("credit.") or 0 <= column.min() <= column.max() < bound,
                name,
            )
    learner = with_arrays(learner, arrays)
    require(all(part.is_sound() for part in parts_of(learner)), "a part of the learner")
    return learner
