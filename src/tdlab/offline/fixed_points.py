"""The values to which Q-learning and SARSA converge on a log, and the cautious values beside them."""

from typing import NamedTuple

import numpy as np

from tdlab.dp.policy_evaluation import Policy, policy_values
from tdlab.dp.process import Floats
from tdlab.dp.solver import Unbounded, solve_model
from tdlab.offline.dataset import Dataset
from tdlab.offline.empirical_model import Empirical
from tdlab.offline.noise import Noise
from tdlab.offline.support import Support


class FixedPoint(NamedTuple):
    q: Floats
    values: Floats
    cautious_q: Floats


class Solved(NamedTuple):
    policy: Policy
    values: Floats


def _best_policy(data: Empirical, gamma: float) -> Solved:
    """Q-learning's limit: v(s) = max q(s, ·), over the supported actions."""
    try:
        solution = solve_model(data.model, gamma)
    except Unbounded as error:
        raise _unbounded(data.log, error.state) from None
    return Solved(solution.policy, solution.values)


def _logged_policy(data: Empirical, gamma: float) -> Solved:
    """SARSA's limit: v(s) = Σ π(a | s) q(s, a), where π is how often the log takes each action."""
    policy = data.following()
    values = policy_values(data.model, policy, gamma)
    if not (bounded := values < np.inf).all():
        raise _unbounded(data.log, int(bounded.argmin()))
    return Solved(policy, values)


def _unbounded(log: Dataset, state: int) -> Unbounded:
    return Unbounded(
        f"at gamma=1 the total reward from state {log.states[state]!r} has no limit; use gamma below 1", state
    )


LIMITS = {"q-learning": _best_policy, "sarsa": _logged_policy}


def fixed_point(support: Support, algo: str, gamma: float) -> FixedPoint:
    """Raises ValueError if γ=1 and the values are not finite."""
    data = support.model(gamma, lambda known: LIMITS[algo](known, gamma).values)
    if data is None:
        raise ValueError(
            f"the log does not show what follows {support.some(support.dead)}, and at gamma=1 its other rows "
            "give no finite estimate. Give the value with dead_end_value=, list such states in terminal=, or "
            "use gamma below 1"
        )
    q, values = _limit(data, algo, gamma)
    return FixedPoint(q, values[:-1], _cautious_values(data, algo, gamma, q, values))


def _limit(data: Empirical, algo: str, gamma: float) -> tuple[Floats, Floats]:
    """q for the log's own states, and v for the model's."""
    policy, values = LIMITS[algo](data, gamma)
    q = data.action_values(values, gamma)
    if gamma == 1 and policy.ndim == 1:
        _break_ties(q, policy[:-1])
    return q, values


def _cautious_values(data: Empirical, algo: str, gamma: float, q: Floats, values: Floats) -> Floats:
    """The action values if each use of a rarely tried action costs a penalty."""
    penalty = Noise.of(data, values, gamma).penalty
    if algo == "sarsa" or not penalty.any():
        return q - penalty
    return _limit(Empirical(data.log, data.tally, data.supported, data.dead_end_value, penalty), algo, gamma)[
        0
    ]


def _break_ties(q: Floats, policy: Policy) -> None:
    """At γ=1 the first best action may loop for ever. Lower the actions tied with the policy's a little."""
    states = np.arange(len(q))
    chosen = q[states, policy]
    np.minimum(q, np.nextafter(chosen, -np.inf)[:, None], out=q, where=(q.argmax(axis=1) != policy)[:, None])
    q[states, policy] = chosen
