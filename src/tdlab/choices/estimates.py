"""Each subject's best settings, with their standard errors."""

import itertools
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from tdlab.base import machine
from tdlab.base.arrays import Array
from tdlab.choices import search
from tdlab.choices.free import Free
from tdlab.choices.likelihood import Likelihood
from tdlab.choices.trials import Trials

ON_BOUND = 1e-6
ROWS_PER_THREAD = 5000
MOST_COMBINATIONS = 1000


class Model(NamedTuple):
    """What is fitted, and how."""

    algo: Any
    fixed: dict[str, Any]
    free: list[Free]
    starts: int
    seed: int


class Estimates(NamedTuple):
    """A row for each subject. The first three have a column for each free setting."""

    values: Array
    errors: Array
    on_bound: Array
    score: Array
    """The log-likelihood plus the logarithms of the priors."""
    converged: Array
    notes: Array
    """The value, probability and TD error in each row of the log."""


def estimate(trials: Trials, model: Model) -> Estimates:
    """Whole-number settings are tried at every value, and the others are searched for at each."""
    whole = [free for free in model.free if free.is_whole]
    if np.prod([free.high - free.low + 1.0 for free in whole]) > MOST_COMBINATIONS:
        names = " and ".join(free.name for free in whole)
        raise ValueError(f"every value of {names} is tried, {MOST_COMBINATIONS:,} at most; narrow the bounds")
    best = None
    for numbers in itertools.product(*(range(int(free.low), int(free.high) + 1) for free in whole)):
        with ThreadPoolExecutor(machine.cores()) as threads:
            chosen = {free.name: number for free, number in zip(whole, numbers, strict=True)}
            found = _Posterior(trials, model, chosen, threads).maximum()
        best = found if best is None else _better(best, found, trials.log.subject)
    assert best is not None
    return best


def _better(old: Estimates, new: Estimates, subject: Array) -> Estimates:
    gains = new.score > old.score + search.ENOUGH
    for kept, found in zip(old[:-1], new[:-1], strict=True):
        kept[gains] = found[gains]
    return old._replace(notes=np.where(gains[subject], new.notes, old.notes))


class _Posterior:
    """The function that is maximised, of the positions of the free settings that are real numbers."""

    def __init__(
        self, trials: Trials, model: Model, whole: dict[str, int], threads: ThreadPoolExecutor
    ) -> None:
        self._trials, self._model, self._whole, self._threads = trials, model, whole, threads
        self._real = [free for free in model.free if not free.is_whole]
        names, count = [free.name for free in self._real], 1 + len(trials.log) // ROWS_PER_THREAD
        self._learners = [
            Likelihood(trials, model.algo, model.fixed | whole, names, model.seed)
            for _ in range(min(machine.cores(), count))
        ]

    def _values(self, positions: Array) -> Array:
        values = np.empty_like(positions)
        for column, free in enumerate(self._real):
            values[:, column] = free.value(positions[:, column])
        return values

    def __call__(self, subjects: Array, positions: Array) -> Array:
        values, parts = self._values(positions), len(self._learners)
        apply: Any = map if parts == 1 else self._threads.map
        pieces = self._learners, np.array_split(subjects, parts), np.array_split(values, parts)
        scores = np.concatenate(list(apply(Likelihood.__call__, *pieces)))
        for free, column in zip(self._model.free, self._columns(values.T, self._whole), strict=True):
            if free.prior is not None:
                scores += free.prior.logpdf(column)
        return np.where(np.isfinite(scores), scores, -np.inf)

    def _columns(self, real: Iterable[Array], whole: dict[str, Any]) -> list[Any]:
        """The real settings' columns and the whole settings' values, in the order of the free settings."""
        by_name = whole | dict(zip((free.name for free in self._real), real, strict=True))
        return [by_name[free.name] for free in self._model.free]

    def maximum(self) -> Estimates:
        subjects, learner = np.arange(len(self._trials.log.subjects)), self._learners[0]
        learner(subjects[:1], self._values(np.full((1, len(self._real)), 0.5)))  # compiles, in this thread
        positions, score, converged = search.maximise(
            self, len(subjects), len(self._real), self._model.starts
        )
        values, on_bound = self._values(positions), np.minimum(positions, 1 - positions) < ON_BOUND
        learner(subjects, values, take_notes=True)

        def table(real: Array, whole: dict[str, Any]) -> Array:
            columns = [np.broadcast_to(column, len(subjects)) for column in self._columns(real.T, whole)]
            return np.array(columns, real.dtype).reshape(-1, len(subjects)).T

        bounds = {free.name: (free.low, free.high) for free in self._model.free}
        return Estimates(
            table(values, self._whole),
            table(self._standard_errors(positions, score, on_bound), dict.fromkeys(self._whole, np.nan)),
            table(on_bound, {name: number in bounds[name] for name, number in self._whole.items()}),
            score,
            converged,
            learner.notes,
        )

    def _standard_errors(self, positions: Array, score: Array, on_bound: Array) -> Array:
        """From the inverse of the curvature. NaN on a bound, and for a setting that the data leave open."""
        if not self._real:
            return positions
        hessian = search.derivatives(self, np.arange(len(score)), positions, score)[1]
        curvature, axes = np.linalg.eigh(search.uncoupled(-hessian, on_bound))
        is_flat = (curvature < 10 * search.LEAST_CURVATURE)[:, None, :]
        variance = (axes**2 / np.where(is_flat, np.inf, curvature[:, None, :])).sum(axis=2)
        is_open = (axes**2 * is_flat).sum(axis=2) > 1e-4
        slopes = np.column_stack([free.slope(positions[:, k]) for k, free in enumerate(self._real)])
        return np.where(on_bound | is_open, np.nan, np.sqrt(variance) * slopes)
