"""What an estimated model rests on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """The steps from which `Model.estimate` made a model. Its text says how much of the env they saw."""

    steps: int
    counts: NDArray[np.int64]
    """States × actions: how often the pair was tried."""
    legal_pairs: int
    """How many pairs of the model's states were legal."""
    terminal: int
    """How many states were met only as the end of an episode."""
    cells: NDArray[np.int64] | None
    """With bins: the cell that each state stands for, in rising order."""
    source: Any
    """The `Task` that was sampled."""

    @property
    def coverage(self) -> float:
        """The share of the legal pairs that were tried, in the states that were seen."""
        return int(np.count_nonzero(self.counts)) / self.legal_pairs

    def __repr__(self) -> str:
        tried, states = self.counts[self.counts > 0], int(self.counts.any(axis=1).sum())
        seen = f"{states:,} states"
        if not self.source.grows:
            seen = f"{states:,} of {self.source.states.count:,} {'states' if self.cells is None else 'cells'}"
        if self.terminal:
            seen += f" (and {self.terminal:,} more that only ended episodes)"
        return (
            f"Estimated from {self.steps:,} steps in {seen}. They tried {len(tried):,} of the "
            f"{self.legal_pairs:,} state-action pairs there ({self.coverage:.1%}), "
            f"{np.count_nonzero(tried < 10):,} of them fewer than 10 times."
        )
