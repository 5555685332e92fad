"""The held-out value: fit a policy to half of a log's rows, and evaluate it on the other half.

Unlike the fitted value, it is not inflated by actions that were lucky in the log.
"""

from collections.abc import Callable

from tdlab.dp.policy_evaluation import Policy, policy_values
from tdlab.dp.process import Floats
from tdlab.dp.solver import Unbounded
from tdlab.offline.counts import TransitionCounts
from tdlab.offline.empirical_model import Empirical


def held_out_value(
    whole: Empirical,
    halves: tuple[TransitionCounts, TransitionCounts],
    choose: Callable[[Empirical], Policy],
    gamma: float,
    dead_end_values: Floats,
) -> tuple[float | None, list[str]]:
    """The value from the start, and notes. Only a pair with two rows can be in both halves."""
    log, supported = whole.log, whole.counts > 1
    if 2 * whole.counts[supported].sum() <= whole.counts.sum():
        return None, ["No held-out value: most rows are the only one for their state and action."]
    try:
        policy = choose(Empirical(log, halves[0], supported, dead_end_values))
    except Unbounded:
        return None, ["No held-out value: on half of the rows the total reward has no limit."]
    others = Empirical(log, halves[1], supported, dead_end_values)
    value = others.start_value(policy_values(others.model, policy, gamma))
    if value is None:
        return None, ["No held-out value: on the held-out rows the policy may never end."]
    lost = dead_end_values[whole.supported.any(axis=1) & ~supported.any(axis=1)]
    if not len(lost):
        return value, []
    return value, [
        f"The held-out value counts states with no repeated action as {lost[0]:.6g}: {len(lost):,}."
    ]
