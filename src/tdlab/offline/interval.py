"""A policy's value in the empirical model, with a 95% interval for its true value.

To first order, the value's error is Σ d(s, a) × the error of q(s, a), where d counts the policy's
discounted visits (Mannor et al. 2007). The interval adds two things to that: the luck of a policy that
takes the actions which look best in this log, and the range of what its unsupported actions might give.
"""

from typing import NamedTuple

import numpy as np

from tdlab.dp.policy_evaluation import policy_values
from tdlab.dp.process import Floats
from tdlab.offline.empirical_model import Empirical
from tdlab.offline.noise import BORROWED, Noise, luck

PERTURBATIONS = (0.5, 1.0)
"""For the allowance for luck: in the value, and at the lower end. The second is safer, and too large."""
LUCK_ERROR = 0.05
"""The relative error of the allowance for luck, which assumes that errors are normal and add up."""
MAYBE_FITTED, LIKELY_FITTED, FITTED = 0.7, 0.9, 0.999
"""With this much agreement with a fit, luck begins to lower the interval's lower end, does so in full,
and lowers the value and the upper end too."""
ROUNDING = 1e-14
"""A figure below this share of the largest return is a rounding error, and counts as 0."""
THIN = 5
FEW_ROWS = 30
"""A shorter log does not show the range of the rewards, which otherwise bounds every return."""


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    support: float
    """The share of the policy's discounted steps whose state and action the log supports."""
    luck: float
    """What was taken off the model's value because the policy seems to be fitted to the log."""
    held_out: float
    """The value with the larger allowance for luck, which is like fitting on half of the rows."""
    thin: float
    """The share of the steps whose outcome is noisy, and rests on fewer than `THIN` rows."""


def estimate(data: Empirical, policy: Floats | None, gamma: float, fits: list[Floats]) -> Estimate | None:
    """`policy` is states × actions, or None for the logged policy. None if the value is not finite.

    `fits` are the action values from which a policy may have been taken, with the plain ones last.
    """
    shares, start = data.following(policy), data.log.start
    values = policy_values(data.model, shares, gamma)
    if not np.isfinite(values[:-1][start > 0]).all():
        return None
    values = np.where(np.isfinite(values), values, 0)  # the policy never reaches those states
    noise, visits, shares = Noise.of(data, values, gamma), _visits(data, shares, gamma), shares[:-1]
    value = float(start @ values[:-1])
    variance = start @ (values[:-1] - value) ** 2 / max(data.log.episodes - 1, 1)
    if policy is None:  # the logged policy is itself an estimate
        advantage = np.where(data.supported, data.action_values(values, gamma) - values[:-1, None], 0)
        variance += visits**2 @ ((shares * advantage**2).sum(axis=1) / np.maximum(data.counts.sum(axis=1), 1))
    (gained, most_gained), agreement = _luck(fits, noise.error, shares, visits)
    variance += gained @ gained + (LUCK_ERROR * gained.sum()) ** 2
    margin = _margin(visits[:, None] * shares * data.supported * noise.error, data.counts, float(variance))
    centre = value - gained.sum() if agreement >= FITTED else value

    supported = (data.supported * (shares if policy is None else policy)).sum(axis=1)
    guessed = visits * np.where(supported < 1 - 1e-9, 1 - supported, 0)
    ending, continuing = data.log.reward_ranges
    targets = np.append(data.tally.reward + gamma * values[data.tally.target], ending)
    held_out = min(centre, value - most_gained.sum())
    low = held_out - margin - guessed @ np.maximum(values[:-1] - targets.min(), 0)
    high = centre + margin + guessed @ np.maximum(targets.max() - values[:-1], 0)
    horizon = 1 / (1 - gamma) if gamma < 1 else np.inf
    returns = [value, *ending, *(reward * horizon if reward else 0.0 for reward in continuing)]
    least, most = (min(returns), max(returns)) if len(data.log.reward) >= FEW_ROWS else (-np.inf, np.inf)
    figures = np.clip([centre, held_out, low, high], least, most)
    figures[np.abs(figures) < ROUNDING * np.abs(targets).max()] = 0
    centre, held_out, low, high = figures.tolist()
    if not data.log.reward.any():  # a rare success, paying 1, may have been missed
        high += min(3 / data.log.episodes, 1) if policy is None else 1
    thin = (shares * (data.supported & (data.counts < THIN) & (noise.error > 0))).sum(axis=1)
    support = float(1 - guessed.sum() / visits.sum())
    return Estimate(centre, low, high, support, value - centre, held_out, float(visits @ thin / visits.sum()))


def _margin(errors: Floats, counts: Floats, other_variance: float) -> float:
    """Half of a t interval for a sum of errors, with Welch and Satterthwaite's degrees of freedom."""
    from scipy.special import stdtrit

    if not (variance := (errors**2).sum() + other_variance):
        return 0.0
    inverse = ((errors**2 / variance) ** 2 / (np.maximum(counts, 1) - 1 + BORROWED)).sum()
    return float(stdtrit(1 / max(inverse, 1e-6), 0.975) * np.sqrt(variance))


def _visits(data: Empirical, shares: Floats, gamma: float) -> Floats:
    """The discounted number of visits to each state: d = start + γ Pᵀ d."""
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import bicgstab, spsolve

    tally, (states, actions) = data.tally, data.log.shape
    flow = shares.ravel()[tally.pair] * tally.seen / data.counts.ravel()[tally.pair]
    kept = (flow > 0) & (tally.target < states)
    arriving = csc_array((flow[kept], (tally.target[kept], tally.pair[kept] // actions)), (states, states))
    system = eye_array(states, format="csc") - min(gamma, 1 - 1e-9) * arriving
    if states > 1000:
        visits, failed = bicgstab(system, data.log.start, np.full(states, 1 / states), rtol=1e-6, maxiter=500)
        if not failed:
            return np.asarray(np.maximum(visits, 0))
    return np.asarray(np.maximum(spsolve(system, data.log.start), 0))


def _luck(fits: list[Floats], error: Floats, shares: Floats, visits: Floats) -> tuple[Floats, float]:
    """What luck adds in each state if the policy was fitted to this log, and how far it agrees with a fit.

    Only close choices count for that. A policy from elsewhere agrees in about half of them, or fewer.
    """
    if not fits or not error.any():
        return np.zeros((2, 1)), 0.0
    choices = np.flatnonzero((visits > 1e-9) & (np.isfinite(fits[0]).sum(axis=1) > 1))
    error, shares, visits, rows = error[choices], shares[choices], visits[choices], np.arange(len(choices))
    agreements = []
    for scores in (fit[choices] for fit in fits if len(choices)):
        second, best = np.sort(scores, axis=1)[:, -2:].T
        size = np.maximum(error[rows, scores.argmax(axis=1)], 1e-100)
        weight = visits * size * np.exp(-(np.minimum((best - second) / size, 10) ** 2) / 4)
        agreements.append(np.average((shares * (scores == best[:, None])).sum(axis=1), weights=weight))
    if (agreement := max(agreements, default=0.0)) <= MAYBE_FITTED:
        return np.zeros((2, 1)), 0.0
    scores = fits[int(np.argmax(agreements))][choices]
    part = min((agreement - MAYBE_FITTED) / (LIKELY_FITTED - MAYBE_FITTED), 1)
    gained = luck(fits[-1][choices], error, scores, PERTURBATIONS)
    return part * visits * gained, float(agreement)
