"""Noticing an edit to a Gymnasium env whose table was compiled."""

from typing import Any

import numpy as np

from tdlab.envs.gym import toy_text
from tdlab.envs.task import layers

SETTINGS = ("step", "reset", "action_masks", "_max_episode_steps")
"""What may be set on the env or on a wrapper, beside the table, to change how it behaves."""


class TableWatch:
    """Keeps a copy of an env's table, to compare it with later.

    The copy shares the table's tuples, so most of a comparison is a fast test of identity.
    """

    def __init__(self, env: Any) -> None:
        self.env = env
        self._layers = [vars(layer) for layer in layers(env)]
        self._core = env.unwrapped
        self._has_model = toy_text.stepped_by(self._core) == "ModelEnv"
        self._before = _copied(self._now())

    def has_changed(self) -> bool:
        try:
            return bool(self._before != self._now())
        except ValueError:  # an array has taken the place of something else
            return True

    def _now(self) -> list[Any]:
        core = self._core
        settings = [layer[name] for layer in self._layers for name in SETTINGS if name in layer]
        if self._has_model:
            return [settings, core.model]
        return [settings, core.P, core.initial_state_distrib, getattr(core, "fickle_passenger", None)]


def _copied(table: Any) -> Any:
    if isinstance(table, tuple):
        is_nested = bool(table) and isinstance(table[0], tuple | list | dict | np.ndarray)
        return tuple(map(_copied, table)) if is_nested else table
    if isinstance(table, list):
        return list(map(_copied, table))
    if isinstance(table, dict):
        return {key: _copied(value) for key, value in table.items()}
    return _ArrayCopy(table) if isinstance(table, np.ndarray) else table


class _ArrayCopy:
    def __init__(self, array: Any) -> None:
        self._bytes = array.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, np.ndarray) and other.tobytes() == self._bytes
