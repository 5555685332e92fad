"""What a fit rests on, and what it is worth."""

from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class FitSummary:
    """Plain data. A value is discounted, from the states in which the log's episodes start."""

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
    """As it was given, or else the lowest value of a dead end. None if there is neither."""
    min_count: int
    supported_pairs: int
    coverage: float
    """The supported share of all pairs of a state that is not terminal and an action."""
    value: float | None
    """On the rows that were fitted. None if it is not finite."""
    held_out_value: float | None
    notes: list[str]

    def __repr__(self) -> str:
        best = self.algo == "q-learning"
        pairs = (self.states - self.terminal_states) * self.actions
        often = f" at least {self.min_count:,} times" * (self.min_count > 1)
        facts = {
            "log": f"{self.rows:,} rows, {self.episodes:,} episodes, {self.states:,} states "
            f"({self.terminal_states:,} terminal), {self.actions:,} actions",
            "coverage": f"{self.coverage:.1%}: {self.supported_pairs:,} of {pairs:,} pairs of state and "
            f"action were tried{often}",
            "fitted value": _shown(self.value, "optimistic: chosen and scored on the same rows" * best),
            "held-out value": _shown(self.held_out_value, "fitted on half of the rows, scored on the others"),
        }
        policy = "the best supported policy" if best else "the logged policy"
        heading = f"{self.algo} fitted to {self.name}: {policy}, γ={self.gamma:.12g}"
        return "\n".join([heading, *(f"  {name:<16}{fact}" for name, fact in facts.items()), *self.notes])


def _shown(value: float | None, remark: str) -> str:
    return "none" if value is None else f"{value:.6g}" + f" ({remark})" * bool(remark)
