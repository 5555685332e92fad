"""Whether a model pays every episode the same, or every step."""

import math
from typing import NamedTuple

import numpy as np

from tdlab.base.arrays import Array
from tdlab.dp.process import span
from tdlab.jit.compiler import compiled
from tdlab.jit.part import shared
from tdlab.mdp.model import Model


class Payoff(NamedTuple):
    """Each is 0 where it varies."""

    per_episode: float = 0.0
    """The return of every episode that terminates."""
    per_step: float = 0.0
    """The reward of every step, apart from traps and falls."""


def payoff_of(model: Model) -> Payoff:
    arrays = map(shared, (model.first, model.outcomes, model.legal, np.flatnonzero(model.start)))
    return Payoff(*_breadth_first(*arrays))


@compiled
def _breadth_first(first: Array, outcomes: Array, legal: Array, origins: Array) -> tuple[float, float]:
    """Episodes pay the same if all ways to a state earn the same. The end counts as one more state."""
    states, actions = legal.shape
    earned, queue = np.empty(states + 1, np.float64), np.empty(states, np.int64)
    earned[:] = np.nan
    for place in range(len(origins)):
        earned[origins[place]], queue[place] = 0.0, origins[place]
    done, found, reward, episodes_agree, steps_agree = 0, len(origins), np.nan, True, True
    while done < found and (episodes_agree or steps_agree):
        state, done = queue[done], done + 1
        for action in range(actions):
            if not legal[state, action]:
                continue
            for k in span(first, state * actions + action):
                outcome = outcomes[k]
                target = states if outcome.terminated else np.int64(outcome.next_state)
                total = earned[state] + outcome.reward
                if math.isnan(earned[target]):
                    earned[target] = total
                    if not outcome.terminated:
                        queue[found], found = target, found + 1
                episodes_agree &= abs(total - earned[target]) <= 1e-12 * abs(total)
                if not outcome.hazard:
                    reward = outcome.reward if math.isnan(reward) else reward
                    steps_agree &= outcome.reward == reward
    if math.isnan(earned[states]):  # nothing terminates
        return 0.0, 0.0
    per_step = reward if steps_agree and not math.isnan(reward) else 0.0
    return float(earned[states]) if episodes_agree else 0.0, per_step
