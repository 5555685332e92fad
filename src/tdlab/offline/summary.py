"""The summary of a fit: how much data it rests on, and the estimated value of its policy."""

from dataclasses import dataclass

from tdlab.base.display import Displayed
from tdlab.base.markup import Html, joined, paragraphs, table
from tdlab.config.algorithms import ALGORITHMS


@dataclass(frozen=True, repr=False)
class FitSummary(Displayed):
    """Each value is a discounted return from the states in which the log's episodes start."""

    name: str
    algo: str
    gamma: float
    rows: int
    episodes: int
    states: int
    actions: int
    terminal_states: int
    dead_ends: int
    """States that are not terminal, but have no supported action."""
    dead_end_value: float | None
    """The value given by the user, or else the lowest estimated value of a dead end, if there is one."""
    min_count: int
    supported_pairs: int
    coverage: float
    """The share of the state-action pairs that are supported, not counting terminal states."""
    value: float | None
    """The policy's value, estimated on the rows that it was fitted to. None if it is not finite."""
    held_out_value: float | None
    notes: list[str]

    @property
    def _is_optimised(self) -> bool:
        return not ALGORITHMS[self.algo].on_policy

    def __repr__(self) -> str:
        policy = "the best supported policy" if self._is_optimised else "the logged policy"
        heading = f"{self.algo} fitted to {self.name}: {policy}, γ={self.gamma:.12g}"
        return "\n".join([heading, *(f"  {name:<16}{fact}" for name, fact in self._rows()), *self.notes])

    def _html(self) -> Html:
        return joined(table(self._rows()), paragraphs(self.notes))

    def _rows(self) -> list[tuple[str, str]]:
        pairs = (self.states - self.terminal_states) * self.actions
        often = f" at least {self.min_count:,} times" if self.min_count > 1 else ""
        caveat = "optimistic: chosen and scored on the same rows" if self._is_optimised else ""
        facts = {
            "log": f"{self.rows:,} rows, {self.episodes:,} episodes, {self.states:,} states "
            f"({self.terminal_states:,} terminal), {self.actions:,} actions",
            "coverage": f"{self.coverage:.1%}: {self.supported_pairs:,} of {pairs:,} pairs of state and "
            f"action were tried{often}",
            "fitted value": _shown(self.value, caveat),
            "held-out value": _shown(self.held_out_value, "fitted on half of the rows, scored on the others"),
        }
        return list(facts.items())


def _shown(value: float | None, remark: str) -> str:
    if value is None:
        return "none"
    return f"{value:.6g} ({remark})" if remark else f"{value:.6g}"
