"""The reward of a terminal state itself: v(s) = r(s), as in Russell & Norvig.

It is paid on an extra last step. Adding it to the step before would need γ, which is not yet known.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.mdp.rows import ROW


def of_rows(rows: NDArray[Any], ended: NDArray[np.bool_], actions: int) -> NDArray[np.float64]:
    """For each state marked in `ended`, the reward that its rows give it; 0 for the others.

    If its rows all stay in place or all have the same reward, that is the reward of its best action. Rows
    that only repeat the reward that other states' rows give for the same next state are ignored, because
    that reward was already paid on entering the state.
    """
    own, possible = np.zeros(len(ended)), rows["probability"] > 0
    inside = rows[possible & ended[rows["state"]]]
    if not inside["reward"].any():
        return own

    def any_row(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.asarray(np.bincount(inside["state"][flags], minlength=len(ended)) > 0)

    others = rows[possible & ~ended[rows["state"]]]
    is_new = ~np.isin(_arrivals(inside), _arrivals(others))
    example = np.zeros(len(ended))
    example[inside["state"]] = inside["reward"]
    leaves = any_row(inside["next_state"] != inside["state"])
    varies = any_row(inside["reward"] != example[inside["state"]])
    pairs, pair_of = np.unique(inside["state"] * actions + inside["action"], return_inverse=True)
    best = np.full(len(ended), -np.inf)
    np.maximum.at(best, pairs // actions, np.bincount(pair_of, inside["probability"] * inside["reward"]))
    counts = any_row(is_new) & ~(leaves & varies)
    return np.where(counts, np.where(varies, best, example), own)


def of_table(table: NDArray[np.float64], rows: NDArray[Any], ended: NDArray[np.bool_]) -> NDArray[np.float64]:
    """As `of_rows`, for rewards given per state or per state and action. A state then needs no rows."""
    if table.ndim == 2 and _depends_on_state_alone(table):
        table = table[:, 0]
    if table.ndim == 1:
        return np.where(ended & ~np.isneginf(table) & ~np.isnan(table), table, 0.0)
    present = np.zeros(table.shape, bool)
    present[rows["state"], rows["action"]] = True
    has_rows = np.asarray(present.any(axis=1))
    varies = (table != table[:, :1]).any(axis=1)
    fillers = table[~present & (has_rows & varies)[:, None]]  # such as −999 for a missing action
    states, actions = np.nonzero(
        ~has_rows[:, None] & np.isfinite(table) & (table != 0) & ~np.isin(table, fillers)
    )
    staying = np.zeros(len(states), ROW)
    staying["state"] = staying["next_state"] = states
    staying["action"], staying["probability"], staying["reward"] = actions, 1, table[states, actions]
    return of_rows(np.concatenate([rows, staying]) if len(staying) else rows, ended, table.shape[1])


def _depends_on_state_alone(table: NDArray[np.float64]) -> bool:
    """Whether it is r(s) repeated for each action. One number throughout is taken as the cost of a step."""
    return bool(table.shape[1] > 1 and (table == table[:, :1]).all() and (table != table[0, 0]).any())


def _arrivals(rows: NDArray[Any]) -> NDArray[np.complex128]:
    """Each row's next state and reward as one number, so that pairs can be looked up."""
    return np.asarray(rows["next_state"] + 1j * rows["reward"])


def paying(rows: NDArray[Any], ended: NDArray[np.bool_], own: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The states whose own reward is collected: some row enters them without being marked `terminated`."""
    enters = (rows["probability"] > 0) & ~rows["terminated"] & ~ended[rows["state"]]
    return np.asarray((own != 0) & (np.bincount(rows["next_state"][enters], minlength=len(own)) > 0))


def last_steps(states: NDArray[np.int64], rewards: NDArray[np.float64], actions: int) -> NDArray[Any]:
    """Rows on which every action of these states pays the state's reward and terminates."""
    rows = np.zeros((len(states), actions), ROW)
    rows["state"] = rows["next_state"] = states[:, None]
    rows["action"], rows["reward"] = np.arange(actions), rewards[:, None]
    rows["probability"], rows["terminated"] = 1, True
    return rows.ravel()
