"""Reading a model from arrays of probabilities and rewards, dense or sparse."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tdlab.base import checks
from tdlab.mdp import from_frames, terminal_rewards
from tdlab.mdp.rows import ROW, Fields
from tdlab.mdp.start_and_end import complete
from tdlab.spaces import by_label
from tdlab.spaces.discrete import Discrete, Space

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


def from_arrays(transitions: Any, rewards: Any, axes: str | None, **settings: Any) -> Fields:
    states: Space
    actions: Space
    if parts := from_frames.pair_rows(transitions):
        states, actions = from_frames.labels_of(parts)
        table = from_frames.per_transition("transitions", parts, states, actions)
        has_labels = by_label.is_pandas(rewards) or from_frames.pair_rows(rewards)
        if not has_labels and not from_frames.is_in_order(parts, states, actions):
            raise ValueError(
                "transitions is ordered by its labels, so give rewards as a Series or a DataFrame"
            )
        axes = "sas" if by_label.is_pandas(transitions) else "ass"
        table = table if axes == "sas" else table.swapaxes(0, 1)
        probabilities = Stack.of("transitions", np.where(np.isnan(table), 0, table))
        return _model(probabilities, rewards, axes, states, actions, settings)
    probabilities = Stack.of("transitions", transitions)
    if axes is None and _is_list_of_sparse(transitions) and probabilities.shape[1] == probabilities.shape[2]:
        axes = "ass"
    axes, count = _order(probabilities.shape, axes), probabilities.shape[-1]
    states, actions = Discrete(count), Discrete(probabilities.matrix.shape[0] // count)
    return _model(probabilities, rewards, axes, states, actions, settings)


def _model(
    probabilities: Stack, rewards: Any, axes: str, states: Space, actions: Space, settings: dict[str, Any]
) -> Fields:
    lines, next_states = probabilities.matrix.nonzero()
    rows = np.zeros(len(lines), ROW)
    rows["probability"], rows["next_state"] = probabilities.at(lines, next_states), next_states
    if axes == "sas":
        rows["state"], rows["action"] = np.divmod(lines, actions.count)
    else:
        rows["action"], rows["state"] = np.divmod(lines, states.count)

    def where(row: int) -> str:
        state, action = states.label(int(rows["state"][row])), actions.label(int(rows["action"][row]))
        return f"the row for state {state!r}, action {action!r}"

    reward_table = from_frames.aligned_rewards(rewards, states, actions)
    if reward_table is not None:
        rows["reward"] = reward_table[
            (rows["state"], rows["action"], rows["next_state"])[: reward_table.ndim]
        ]
        if (missing := np.flatnonzero(np.isnan(rows["reward"]))).size:
            raise ValueError(f"rewards has no entry for {where(missing[0])}")
    elif (reward_stack := Stack.of("rewards", rewards)).shape == probabilities.shape:
        rows["reward"] = reward_stack.at(lines, next_states)
    else:
        reward_table = _per_pair(reward_stack, probabilities.shape, axes, states.count, actions.count)
        rows["reward"] = reward_table[(rows["state"], rows["action"])[: reward_table.ndim]]
    if reward_table is not None and reward_table.ndim < 3:
        if np.isneginf(reward_table).any():
            rows = rows[~np.isneginf(rows["reward"])]
        settings = settings | {
            "own_rewards": functools.partial(terminal_rewards.of_table, reward_table, rows)
        }
    return complete(rows, _labels(states), _labels(actions), where, **settings)


def _labels(numbering: Space) -> Sequence[Any]:
    return range(numbering.count) if isinstance(numbering, Discrete) else numbering.listed()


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
    """The rewards as states × actions, or as one for each state."""
    if rewards.shape == (states,):
        return rewards.dense()
    if rewards.shape in [(*shape[:-1], 1), (states * actions,)]:
        flat = rewards.dense().ravel()
        return flat.reshape(states, actions) if axes == "sas" else flat.reshape(actions, states).T
    if rewards.shape == (states, actions):
        table = rewards.dense()
        if axes == "ass" and states == actions and not np.array_equal(table, table.T):
            warnings.warn(
                "rewards is square, and was read as states × actions. To say that it is actions × states, "
                "give rewards[:, :, None]; to confirm this reading, rewards.T[:, :, None]",
                stacklevel=5,
            )
        return table
    if rewards.shape == (actions, states) and axes == "ass":
        return rewards.dense().T
    raise ValueError(
        f"rewards has the shape {rewards.shape}; it must be {(states, actions)} for a reward per state "
        f"and action, or {shape} for one per transition"
    )
