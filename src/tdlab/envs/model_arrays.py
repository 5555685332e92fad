"""The rows of a model that is given as arrays, dense or sparse."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tdlab import checks
from tdlab.envs.model import Model
from tdlab.envs.model_rows import ROW
from tdlab.envs.model_states import complete

AXES = "axes='sas' for state × action × next state, or axes='ass' for action × state × next state"


class Stack(NamedTuple):
    """An array of any `shape`, as a dense or sparse matrix with a column for each entry of its last axis."""

    matrix: Any
    shape: tuple[int, ...]

    @classmethod
    def of(cls, name: str, given: Any) -> "Stack":
        try:
            if sparse.issparse(given):
                return cls(sparse.csr_array(given.reshape((-1, given.shape[-1])), dtype=float), given.shape)
            if _is_list_of_sparse(given):
                (shape,) = {np.shape(matrix) for matrix in given}
                matrix = sparse.vstack([sparse.csr_array(matrix) for matrix in given], dtype=float)
                return cls(matrix.tocsr(), (len(given), *shape))
            array = np.asarray(given, float)
            return cls(array.reshape(-1, array.shape[-1]), array.shape)
        except (ValueError, TypeError, IndexError):
            raise ValueError(
                f"{name} must be an array of numbers, a sparse matrix, or a list of matrices of one shape"
            ) from None

    def dense(self) -> NDArray[np.float64]:
        return np.reshape(self.matrix.toarray() if sparse.issparse(self.matrix) else self.matrix, self.shape)

    def at(self, rows: Any, columns: Any) -> Any:
        return self.matrix[rows, columns] if len(rows) else np.empty(0)


def _is_list_of_sparse(given: Any) -> bool:
    is_list = isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.dtype == object)
    return is_list and any(map(sparse.issparse, given))


def from_arrays(transitions: Any, rewards: Any, axes: str | None, **settings: Any) -> Model:
    chances, payments = Stack.of("transitions", transitions), Stack.of("rewards", rewards)
    if axes is None and _is_list_of_sparse(transitions) and chances.shape[1] == chances.shape[2]:
        axes = "ass"
    axes = _order(chances.shape, axes)
    states = chances.shape[-1]
    actions = chances.matrix.shape[0] // states
    lines, next_states = chances.matrix.nonzero()
    rows = np.zeros(len(lines), ROW)
    rows["probability"], rows["next_state"] = chances.at(lines, next_states), next_states
    if axes == "sas":
        rows["state"], rows["action"] = np.divmod(lines, actions)
    else:
        rows["action"], rows["state"] = np.divmod(lines, states)
    if payments.shape == chances.shape:
        rows["reward"] = payments.at(lines, next_states)
    else:
        per_pair = _per_pair(payments, chances.shape, axes, states, actions)
        rows["reward"] = per_pair[rows["state"], rows["action"]]
        if np.isneginf(per_pair).any():
            rows = rows[~np.isneginf(rows["reward"])]

    def where(row: int) -> str:
        return f"the row for state {rows['state'][row]}, action {rows['action'][row]}"

    return complete(rows, range(states), range(actions), where, **settings)


def _order(shape: tuple[int, ...], axes: str | None) -> str:
    """The order of the axes, if only one fits the shape or both mean the same."""
    if len(shape) == 3 and all(shape):
        fitting = [order for order, size in zip(("sas", "ass"), shape, strict=False) if size == shape[2]]
    else:
        fitting = ["sas", "ass"] if len(shape) == 2 and all(shape) and shape[0] % shape[1] == 0 else []
    if not fitting:
        raise ValueError(
            f"transitions has the shape {shape}; it must be states × actions × states, "
            "actions × states × states, or a matrix with a row for each pair and a column for each state"
        )
    if axes is not None:
        if checks.one_of("axes", axes, ("sas", "ass")) not in fitting:
            raise ValueError(f"axes={axes!r} does not fit the shape {shape} of transitions; give {AXES}")
        return axes
    if len(fitting) > 1 and shape[-1] > 1 and shape != (shape[0],) * 2:
        raise ValueError(f"the order of transitions is ambiguous for the shape {shape}; give {AXES}")
    return fitting[0]


def _per_pair(rewards: Stack, shape: tuple[int, ...], axes: str, states: int, actions: int) -> Any:
    """States × actions."""
    if rewards.shape in [(*shape[:-1], 1), (states * actions,)]:
        flat = rewards.dense().ravel()
        return flat.reshape(states, actions) if axes == "sas" else flat.reshape(actions, states).T
    if rewards.shape == (states, actions):
        table = rewards.dense()
        if axes == "ass" and states == actions and not np.array_equal(table, table.T):
            warnings.warn(
                "rewards is square, and was read as states × actions. To say that it is actions × states, "
                "give rewards[:, :, None]; to confirm this reading, rewards.T[:, :, None]",
                stacklevel=4,
            )
        return table
    if rewards.shape == (actions, states) and axes == "ass":
        return rewards.dense().T
    if rewards.shape == (states,):
        return np.broadcast_to(rewards.dense()[:, None], (states, actions))
    raise ValueError(
        f"rewards has the shape {rewards.shape}; it must be {(states, actions)} for a reward per state "
        f"and action, or {shape} for one per transition"
    )
