"""In a saved file: what the parts hold beside the values, such as traces, visit counts and learned models."""

import dataclasses

import numpy as np

from tdlab.agents.archive import Arrays, fill, require
from tdlab.kernel.eligibility import Listed
from tdlab.kernel.learner import Learner
from tdlab.kernel.part import Array, parts_of, per_run_arrays, with_arrays
from tdlab.kernel.values import row_length

GROWING = ("waiting", "listed", "pool")
"""The lists, whose length doubles when they are full."""


def _own_arrays(learner: Learner) -> Arrays:
    """All but the log, and the values; and what follows from the rest."""
    elsewhere = (
        "log.",
        "values.q",
        "values.greedy",
        "values.top",
        "values.encoder.",
        "values.function.touched",
        "credit.model.shortcuts.",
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
    bounds = {"state": states, "next_state": states, "action": actions}
    arrays = {}
    for path, fresh in _own_arrays(learner).items():
        arrays[path] = np.zeros((1, *_shape(path, fresh, saved)), fresh.dtype)
        for name, column in _columns(path, arrays[path]).items():
            fill(column[0, ...], saved, name)
            if name.startswith("credit.") and (bound := bounds.get(name.rpartition(".")[2])):
                require(0 <= column.min() <= column.max() < bound, name)
    learner = with_arrays(learner, arrays)
    sound = all(part.is_sound() for part in parts_of(learner))
    require(sound and not _has_trace_in_padding(learner), "a part of the learner")
    return dataclasses.replace(learner, credit=learner.credit.grown())  # `observe` may be the first call


def _shape(path: str, fresh: Array, saved: Arrays) -> tuple[int, ...]:
    """That of a fresh run's array, unless it is a list that has grown."""
    if fresh.ndim != 2 or not path.endswith(GROWING):
        return tuple(fresh.shape[1:])
    length = len(saved[next(iter(_columns(path, fresh)))])
    require(length == fresh.shape[1] or (length > fresh.shape[1] and length.bit_count() == 1), path)
    return (length,)


def _has_trace_in_padding(learner: Learner) -> bool:
    """Of a table's rows, which the list of traces does not know."""
    actions, lists = learner.values.actions, (part for part in parts_of(learner) if isinstance(part, Listed))
    return learner.values.is_exact() and any(
        (traces.listed["weight"] % row_length(actions)).max() >= actions for traces in lists
    )
