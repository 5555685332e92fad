"""The empirical model of a log, in which each logged outcome of an action is equally likely.

    p(s' | s, a) = n(s, a, s') / n(s, a),    r(s, a) = the mean of its logged rewards

Replaying the log for ever, with a step size that decays, converges to the values of this model.
"""

from typing import Any

import numpy as np

from tdlab.envs.model import Model
from tdlab.envs.model_rows import ROW, from_rows
from tdlab.exact.process import Flags, Floats, Ints
from tdlab.logs.log import Log


class Empirical:
    """What some of a log's `rows` say about the pairs that are `supported`.

    A state with no supported action is a dead end, worth `dead_end_value`. In the model it has one
    action, which pays that and terminates. One more state stands for every termination.
    """

    def __init__(self, log: Log, rows: Any, supported: Flags, dead_end_value: float) -> None:
        self.log, self.supported = log, supported
        states, actions = log.shape
        pair = log.pair[rows]
        self.counts: Ints = np.bincount(pair, minlength=supported.size).reshape(log.shape) * supported
        total = np.bincount(pair, log.reward[rows], supported.size).reshape(log.shape)
        self.reward: Floats = total / np.maximum(self.counts, 1)
        keys, seen = np.unique(pair * (states + 1) + log.target[rows], return_counts=True)
        pairs, targets = np.divmod(keys, states + 1)
        kept = supported.ravel()[pairs]
        pairs, dead = pairs[kept], np.flatnonzero(~supported.any(axis=1))
        table = np.zeros(len(pairs) + len(dead), ROW)
        logged, stubs = table[: len(pairs)], table[len(pairs) :]
        logged["state"], logged["action"] = np.divmod(pairs, actions)
        logged["probability"], logged["reward"] = (
            seen[kept] / self.counts.flat[pairs],
            self.reward.flat[pairs],
        )
        logged["next_state"] = targets[kept]
        stubs["state"], stubs["probability"] = dead, 1
        stubs["next_state"], stubs["reward"] = states, dead_end_value
        self.model: Model = from_rows(table, np.append(log.start, 0), actions, lambda row: "the log")

    def frequencies(self) -> Floats:
        """The logged policy, for each state of the model."""
        counts = np.pad(self.counts, ((0, 1), (0, 0)))
        counts[:, 0] += ~counts.any(axis=1)
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    def action_values(self, values: Floats, gamma: float) -> Floats:
        """q(s, a) = r(s, a) + γ Σ p(s' | s, a) v(s'), and −inf where it is not supported."""
        model = self.model
        pairs = np.repeat(np.arange(model.present.size), np.diff(model.first))
        later = np.bincount(
            pairs, model.probability * values[model.outcomes["next_state"]], model.present.size
        )
        return np.where(
            self.supported, self.reward + gamma * later.reshape(model.present.shape)[:-1], -np.inf
        )

    def start_value(self, values: Floats) -> float | None:
        """None unless it is finite."""
        origins = np.flatnonzero(self.log.start)
        return (
            float(self.log.start[origins] @ values[origins]) if np.isfinite(values[origins]).all() else None
        )
