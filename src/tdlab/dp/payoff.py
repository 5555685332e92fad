"""Whether all episodes of a model have the same return, or all its steps the same reward.

All episodes have the same return if, for every state, all paths to it have the same total reward.
"""

import math
from typing import NamedTuple

import numpy as np

from tdlab.base.arrays import Array
from tdlab.dp.distance import reachable
from tdlab.dp.process import span
from tdlab.jit.compiler import compiled
from tdlab.jit.part import shared
from tdlab.mdp.model import Model


class Payoff(NamedTuple):
    """Each field is 0 if that quantity is not constant."""

    per_episode: float = 0.0
    """The return of every episode that terminates."""
    per_step: float = 0.0
    """The reward of every step, apart from traps and falls."""


def payoff_of(model: Model) -> Payoff:
    origins = np.flatnonzero(model.start)
    order = reachable(model, origins, model.legal)
    earned = np.full(model.states + 1, np.nan)
    earned[origins] = 0.0
    return Payoff(*_constant_rewards(earned, *map(shared, (model.first, model.outcomes, model.legal, order))))


@compiled
def _constant_rewards(
    earned: Array, first: Array, outcomes: Array, legal: Array, order: Array
) -> tuple[float, float]:
    """`order` is breadth first. `earned` takes the reward on the way to each state, and to termination."""
    states, actions = legal.shape
    reward, episodes_agree, steps_agree = np.nan, True, True
    for state in order:
        for action in range(actions):
            if not legal[state, action]:
                continue
            for k in span(first, state * actions + action):
                outcome = outcomes[k]
                target = states if outcome.terminated else np.int64(outcome.next_state)
                total = earned[state] + outcome.reward
                if math.isnan(earned[target]):
                    earned[target] = total
                episodes_agree &= abs(total - earned[target]) <= 1e-12 * abs(total)
                if not outcome.hazard:
                    reward = outcome.reward if math.isnan(reward) else reward
                    steps_agree &= outcome.reward == reward
        if not (episodes_agree or steps_agree):
            break
    if math.isnan(earned[states]):  # nothing terminates
        return 0.0, 0.0
    per_step = reward if steps_agree and not math.isnan(reward) else 0.0
    return float(earned[states]) if episodes_agree else 0.0, per_step
