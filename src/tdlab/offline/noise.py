"""The noise that a log shows in its action values, and how much luck it lends to the best-looking action."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tdlab.dp.process import Floats, Ints
from tdlab.offline.empirical_model import Empirical

BORROWED = 2
"""The variance of a pair's state counts as this many more rows of the pair's own."""
DRAWS = 2**20
"""How many perturbed action values are drawn in all, within 8 to 512 for each pair."""


class Noise(NamedTuple):
    """Each array is states × actions."""

    variance: Floats
    """Of one row's target, R + γ v(S′)."""
    counts: Floats

    @classmethod
    def of(cls, data: Empirical, values: Floats, gamma: float) -> "Noise":
        """A pair with few rows borrows the variance of its state, and such a state that of all states."""
        tally, counts = data.tally, data.counts
        targets = tally.reward + gamma * np.where(np.isfinite(values), values, 0)[tally.target]
        deviation = targets - tally.mean(targets).ravel()[tally.pair]
        squares = tally.per_pair(tally.squares + tally.seen * deviation**2)
        repeats = np.maximum(counts - 1, 0)
        state_squares, state_repeats = squares.sum(axis=1), repeats.sum(axis=1)
        shown = state_repeats > 0
        overall = (state_squares[shown] / state_repeats[shown]).mean() if shown.any() else targets.var()
        of_state = (state_squares + overall) / (state_repeats + 1)
        return cls((squares + BORROWED * of_state[:, None]) / (repeats + BORROWED), counts)

    @property
    def error(self) -> Floats:
        """The standard error of each action value, given the values of the next states."""
        return np.sqrt(self.variance / np.maximum(self.counts, 1))

    @property
    def penalty(self) -> Floats:
        """√(2 ln k) σ (1/√n − 1/√m), for an action with n rows among k whose commonest has m.

        The best of k noisy estimates is at most √(2 ln k) standard errors too high on average. Only the
        error beyond that of the commonest action counts, and only as far as the counts differ by more than
        chance, so the actions of a uniformly random log compare as they are.
        """
        tried = np.maximum(np.count_nonzero(self.counts, axis=1, keepdims=True), 1)
        rows = np.maximum(self.counts, 1)
        excess = rows**-0.5 - rows.max(axis=1, keepdims=True) ** -0.5
        return np.asarray(np.sqrt(2 * np.log(tried) * self.variance) * excess * self._unevenness(tried))

    def _unevenness(self, tried: Ints) -> Floats:
        """From 0 to 1: how far χ² against equal counts exceeds twice its mean, in the state or in all."""
        equal = np.maximum(self.counts.sum(axis=1, keepdims=True), 1) / tried
        chi_squared = ((self.counts > 0) * (self.counts - equal) ** 2 / equal).sum(
            axis=1, keepdims=True
        ) + 1e-9
        ratio = np.minimum((tried - 1) / chi_squared, (tried - 1).sum() / chi_squared.sum())
        return np.asarray(np.maximum(1 - 2 * ratio, 0))


def luck(q: Floats, error: Floats, scores: Floats, perturbations: Sequence[float]) -> Floats:
    """For each perturbation h and each row of `q`, how much the action with the best score is overestimated.

    With ε drawn like the errors, q + hε and q − ε/h are independent (data fission: Leiner et al. 2023).
    So an action that is chosen by the first is scored fairly by the second. That is like choosing on
    1 / (1 + h²) of the rows, and scoring on the rest. The best-known of k actions does not pay for the
    noise of its rivals: its luck is at most √(2 ln k) of its own standard errors.
    """
    generator, rows = np.random.default_rng(0), np.arange(len(q))
    draws = int(np.clip(DRAWS // max(q.size, 1), 8, 512)) // 2
    fair, first_of_row = np.zeros((len(perturbations), len(q))), rows * q.shape[1]
    for _ in range(draws):
        drawn = error * generator.standard_normal(q.shape)
        for epsilon in (drawn, -drawn):
            for total, h in zip(fair, perturbations, strict=True):
                chosen = first_of_row + (scores + h * epsilon).argmax(axis=1)
                total += q.take(chosen) - epsilon.take(chosen) / h
    best, tried = scores.argmax(axis=1), np.isfinite(q)
    gained, own = q[rows, best] - fair / (2 * draws), error[rows, best]
    is_best_known = own <= np.where(tried, error, np.inf).min(axis=1)
    most = np.sqrt(2 * np.log(tried.sum(axis=1))) * own
    return np.asarray(np.where(is_best_known, np.minimum(gained, most), gained))
