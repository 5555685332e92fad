"""A model as a part of the loop."""

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.part import fixed_if_small, shared
from tdlab.kernel.dynamics.tabular import Alias, AliasSampler, Sampler, Tabular, UniformSampler
from tdlab.mdp.model import OUTCOME, Model

MOST_TICKETS, MOST_ROWS = 20, 5 * 10**6


def tabular(model: Model) -> Tabular:
    sampler, outcomes = _sampler(model)
    starts = np.flatnonzero(model.start)
    start_alias = Alias.of(model.start[starts], np.array([0, len(starts)]))
    return Tabular(fixed_if_small(model.actions), sampler, shared(outcomes), shared(starts), start_alias)


def _sampler(model: Model) -> tuple[Sampler, Array]:
    """A lottery where the probabilities are simple fractions, such as thirds or tenths, and few."""
    present = model.present.ravel()
    for tickets in range(1, min(MOST_TICKETS, MOST_ROWS // len(present)) + 1):
        if _whole(model.probability[:100] * tickets) and _whole(model.probability * tickets):
            outcomes = np.zeros((len(present), tickets), OUTCOME)
            copies = np.rint(model.probability * tickets).astype(np.int64)
            outcomes[present] = np.repeat(model.outcomes, copies).reshape(-1, tickets)
            return UniformSampler(fixed_if_small(tickets)), outcomes.ravel()
    counts = np.diff(model.first)
    each = int(counts[0]) if counts.min() == counts.max() else 0
    return AliasSampler(Alias.of(model.probability, model.first), shared(model.first), each), model.outcomes


def _whole(numbers: Array) -> bool:
    return bool((abs(numbers - np.rint(numbers)) < 1e-12).all())
