"""One of our results beside its published reference, and whether the two agree."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.stats.intervals import Mean

STANDARD_ERRORS = 4
"""The tolerance, in standard errors. With a 95% interval, one correct row in twenty would fail."""
READING_ERROR = 0.05
"""The relative error of a number that is read off a plot."""


@dataclass(frozen=True)
class Reference:
    """A number to compare with. `slack` is the error from rounding it, or from reading it off a plot.

    Its sampling error is `error`, or is estimated from our runs' spread and its own number of `runs`.
    """

    value: float
    text: str
    source: str
    slack: float
    error: float = 0.0
    runs: float = math.inf


def computed(text: str, *, error: float = 0.0, runs: float = math.inf) -> Reference:
    """A reference computed by an independent program. It is text, so that its digits show the rounding."""
    return Reference(float(text), text, "computed", _rounding(text), error, runs)


def book(text: str, *, runs: float = math.inf) -> Reference:
    """A reference as it is printed in the publication."""
    return Reference(float(text), text, "book", _rounding(text), runs=runs)


def plotted(value: float, *, runs: float = math.inf) -> Reference:
    """A reference read off a plot in the publication."""
    return Reference(value, f"~{value:g}", "book's plot", READING_ERROR * abs(value), runs=runs)


def theory(value: float) -> Reference:
    """A reference from a closed-form expression."""
    return Reference(value, f"{value:.4f}", "theory", 1e-9)


def _rounding(text: str) -> float:
    return 0.5 / 10.0 ** len(text.partition(".")[2])


class Row:
    """Our result beside a reference. `ours` is an exact number, or a number for each independent run."""

    def __init__(self, label: str, ours: Any, reference: Reference) -> None:
        runs = np.atleast_1d(np.asarray(ours, float))
        self.label, self.ours, self.reference = label, Mean.of(runs), reference
        spread = float(runs.std(ddof=1)) if len(runs) > 1 else 0.0
        error = math.hypot(spread * math.sqrt(1 / len(runs) + 1 / reference.runs), reference.error)
        self.tolerance = STANDARD_ERRORS * error + reference.slack

    @property
    def agrees(self) -> bool:
        return abs(self.ours.value - self.reference.value) <= self.tolerance

    @property
    def verdict(self) -> str:
        return "agrees" if self.agrees else "does not reproduce"

    def cells(self) -> tuple[str, ...]:
        """The row's cells in the printed table. Our result has one more decimal than the reference."""
        decimals = len(self.reference.text.partition(".")[2]) + 1
        value, low, high, tolerance = (f"{x:.{decimals}f}" for x in (*self.ours[:3], self.tolerance))
        interval = "exact" if self.ours.count == 1 else f"[{low}, {high}]"
        return (
            self.label,
            value,
            interval,
            self.reference.text,
            f"±{tolerance}",
            self.reference.source,
            self.verdict,
        )

    def plain(self) -> dict[str, Any]:
        reference = {"reference": self.reference.value, "source": self.reference.source}
        verdict = {"tolerance": self.tolerance, "agrees": self.agrees}
        return {"label": self.label} | self.ours._asdict() | reference | verdict

    def __repr__(self) -> str:
        return f"<Row {'  '.join(self.cells())}>"
