"""Restoring a saved model. Compiled code trusts a model's indices, so each one is checked."""

from typing import Any

import numpy as np

from tdlab.checkpoint.archive import Arrays, entry, fill, member, require
from tdlab.envs.task import Task
from tdlab.mdp.grid import MOVES, Cell, Grid
from tdlab.mdp.model import OUTCOME, Model
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import Labels


def restore(saved: Task, header: dict[str, Any], arrays: Arrays) -> Model:
    """The model that `ModelTask.describe` wrote. `saved` gives its name, spaces, gamma and time limit."""
    states, actions = shape = saved.states.count, saved.actions.count
    require(states > 0, "the model's size")
    first = member(arrays, "model.first", np.int64, (states * actions + 1,))
    require(first[0] == 0 < first[-1] and (first[1:] >= first[:-1]).all(), "the model's index")
    probability = member(arrays, "model.probability", float, (int(first[-1]),))
    outcomes = np.zeros(len(probability), OUTCOME)
    for name in OUTCOME.names or ():
        fill(outcomes[name], arrays, f"model.{name}")
    model = Model(
        actions,
        first,
        probability,
        outcomes,
        start=member(arrays, "model.start", float, (states,)),
        mask=member(arrays, "model.mask", bool, shape) if "model.mask" in arrays else None,
        gamma=saved.gamma,
        max_steps=saved.max_steps,
        name=saved.name,
        grid=_grid(header, arrays, *shape) if "model.cells" in arrays else None,
        state_labels=_labels(saved.states),
        action_labels=_labels(saved.actions),
    )
    _check(model)
    return model


def _labels(numbering: Space) -> tuple[Any, ...] | None:
    return tuple(numbering.listed()) if isinstance(numbering, Labels) else None


def _grid(header: dict[str, Any], arrays: Arrays, states: int, actions: int) -> Grid:
    require(arrays["model.cells"].ndim == 2, "the grid")
    height, width = arrays["model.cells"].shape
    cells = member(arrays, "model.cells", np.uint8, (height, width))
    moves, wind = tuple(entry(header, "moves", list)), tuple(entry(header, "wind", list))
    require(all(isinstance(move, str) for move in moves), "the grid")
    require(all(isinstance(strength, int) for strength in wind), "the grid")
    require(cells.size == states and cells.max() < len(Cell) and len(wind) in (0, width), "the grid")
    require(len(moves) == actions and set(moves) <= set(MOVES), "the grid")
    return Grid(cells, moves, wind)


def _check(model: Model) -> None:
    outcomes, probability, start = model.outcomes, model.probability, model.start
    require(
        outcomes["next_state"].max() < model.states and np.isfinite(outcomes["reward"]).all(), "an outcome"
    )
    with np.errstate(all="ignore"):
        sums = np.append(np.add.reduceat(probability, model.first[:-1][model.present.ravel()]), start.sum())
    require(probability.min() > 0 and start.min() >= 0 and np.allclose(sums, 1), "a probability")
    entered = np.concatenate([np.flatnonzero(start), outcomes["next_state"][~outcomes["terminated"]]])
    require(not model.terminal[entered].any() and model.legal.any(axis=1).all(), "a terminal state")
