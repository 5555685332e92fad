"""The exact model of a Gymnasium env, where it is certain that the env follows it."""

from typing import Any

import numpy as np
from gymnasium import spaces, wrappers

from tdlab.envs.task import layers
from tdlab.mdp.grid import Cell, Grid
from tdlab.mdp.model import Model, from_rows
from tdlab.mdp.rows import ROW

TRANSPARENT = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
"""Wrappers that change no transition. Any other may change transitions without changing `P`."""

FOLLOW_A_TABLE = {
    "gymnasium.envs.toy_text.frozen_lake": "FrozenLakeEnv",
    "gymnasium.envs.toy_text.cliffwalking": "CliffWalkingEnv",
    "gymnasium.envs.toy_text.taxi": "TaxiEnv",
    "tdlab.envs.model_env": "ModelEnv",
}


def is_patched(layer: Any) -> bool:
    """Whether `step` or `reset` has been replaced on the instance."""
    return "step" in vars(layer) or "reset" in vars(layer)


def time_limit(env: Any) -> int | None:
    """The smallest of the env's nested time limits, although `env.spec` shows the outermost."""
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, wrappers.TimeLimit)]
    if stepped_by(env.unwrapped) == "ModelEnv":
        limits.append(env.unwrapped.model.max_steps)
    return min(filter(None, limits), default=None)


def stepped_by(core: Any) -> str | None:
    """The class in `FOLLOW_A_TABLE` whose own `step` and `reset` this env runs, or None."""
    step, reset = type(core).step, type(core).reset
    for module, name in FOLLOW_A_TABLE.items():
        if all(
            getattr(method, "__globals__", {}).get("__name__") == module
            and method.__code__.co_qualname == f"{name}.{method.__name__}"
            for method in (step, reset)
        ):
            return name
    return None


def doubt(env: Any) -> str | None:
    """Why the env might not follow its table, or None if it does."""
    *wrapping, core = layers(env)
    known = stepped_by(core)
    if known is None:
        return "its step is not known to follow P" if hasattr(core, "P") else "it has no table P"
    if foreign := [type(layer).__name__ for layer in wrapping if type(layer) not in TRANSPARENT]:
        return f"the wrapper {foreign[0]} may change its transitions"
    if any(is_patched(layer) or hasattr(layer, "action_masks") for layer in layers(env)):
        return "its methods were changed"
    if not all(
        isinstance(s, spaces.Discrete) and s.start == 0 for s in (env.observation_space, env.action_space)
    ):
        return "its spaces were changed"
    if known == "TaxiEnv" and core.fickle_passenger:
        return "a fickle passenger does not follow P"
    return "it is to be shown as it plays" if core.render_mode == "human" else None


def model_of(env: Any, name: str) -> Model:
    """The model of an env for which `doubt` returned None."""
    core, known = env.unwrapped, stepped_by(env.unwrapped)
    if known == "ModelEnv":
        model: Model = core.model.replace(max_steps=time_limit(env))
        return model
    states, actions = len(core.initial_state_distrib), int(env.action_space.n)
    rows = np.array(
        [(s, a, *entry) for s in range(states) for a in range(actions) for entry in core.P[s][a]], ROW
    )
    start = np.array(core.initial_state_distrib, float)
    if not (start.min() >= 0 and abs(start.sum() - 1) < 1e-6):
        raise ValueError(f"{name}: initial_state_distrib must be probabilities that sum to 1")
    mask = np.array([core.action_mask(s) for s in range(states)], bool) if known == "TaxiEnv" else None
    model = from_rows(
        rows,
        start / start.sum(),
        actions,
        lambda row: f"{name}: P[{rows['state'][row]}][{rows['action'][row]}]",
        mask=mask,
        max_steps=time_limit(env),
        name=name,
        grid=_grid(core, known, start),
    )
    if model.grid is not None:
        entered = model.grid.cells.ravel()[model.outcomes["next_state"]]
        model.outcomes["goal"] = model.outcomes["terminated"] & (entered == Cell.GOAL)
        fell = model.outcomes["reward"] == -100 if known == "CliffWalkingEnv" else entered == Cell.HOLE
        model.outcomes["hazard"] = fell
    return model


def _grid(core: Any, known: str | None, start: Any) -> Grid | None:
    if known == "FrozenLakeEnv":
        cells = np.select([core.desc == b"G", core.desc == b"H"], [Cell.GOAL, Cell.HOLE], Cell.FLOOR)
        moves = ("left", "down", "right", "up")
    elif known == "CliffWalkingEnv":
        cells = np.where(core._cliff, Cell.CLIFF, Cell.FLOOR)
        cells[-1, -1] = Cell.GOAL
        moves = ("up", "right", "down", "left")
    else:
        return None
    if cells.size != len(start):
        return None
    cells.flat[np.flatnonzero(start)] = Cell.START
    return Grid(cells.astype(np.uint8), moves)
