"""A model as a part of the loop."""

import numpy as np

from tdlab.envs.model import OUTCOME, Model
from tdlab.kernel.dynamics import Alias, Certain, Even, Ragged, Sampler, Tabular
from tdlab.kernel.part import Array, fixed_if_small, shared


def tabular(model: Model) -> Tabular:
    sampler, outcomes = _sampler(model)
    starts = np.flatnonzero(model.start)
    start_alias = Alias.of(model.start[starts], np.array([0, len(starts)]))
    return Tabular(fixed_if_small(model.actions), sampler, shared(outcomes), shared(starts), start_alias)


def _sampler(model: Model) -> tuple[Sampler, Array]:
    """Rows of one width are faster to draw from, so they are padded where that takes little memory."""
    counts = np.diff(model.first)
    width = int(counts.max())
    size = len(counts) * width
    probability, outcomes = model.probability, model.outcomes
    if size > len(outcomes):
        if size > min(max(2 * len(outcomes), 10**5), 5 * 10**6):
            return Ragged(Alias.of(probability, model.first), shared(model.first)), outcomes
        used = (np.arange(width) < counts[:, None]).ravel()
        probability, outcomes = np.zeros(size), np.zeros(size, OUTCOME)
        probability[used], outcomes[used] = model.probability, model.outcomes
    if width == 1:
        return Certain(), outcomes
    return Even(Alias.of(probability, np.arange(0, size + 1, width)), width), outcomes
