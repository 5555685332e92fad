"""The summary of a fit: how much data it rests on, and the estimated value of its policy."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from tdlab.config.algorithms import ALGORITHMS
from tdlab.offline.evaluate import LogEvaluation
from tdlab.readers.categories import plain_value, several


@dataclass(frozen=True, repr=False, kw_only=True)
class FitSummary(LogEvaluation):
    """The evaluation of the fitted policy on its own log, with the log's coverage."""

    algo: str
    states: int
    actions: int
    terminal_states: int = 0
    dead_ends: int = 0
    """States that are not terminal, but have no supported action."""
    dead_end_value: float | None = None
    """The value given by the user, or else the lowest estimated value of a dead end, if there is one."""
    endless_cost: list[int] | None = None
    """At γ=1: the rows of `q` from which endless cost cannot be avoided. None if its file does not say."""
    min_count: int = 1
    supported_pairs: int | None = None
    coverage: float | None = None
    """The share of the state-action pairs that are supported, not counting terminal states."""
    cautious: bool = False
    rankings: list[list[int]] = field(default_factory=list)
    """Where caution orders the actions otherwise than `q`: the row of `q`, then its columns, best first."""
    passes: int | None = None
    """With features: how often the log was replayed."""
    converged: bool = True
    options: dict[str, Any] = field(default_factory=dict)
    """The other options that `fit` was given, as JSON can hold them."""

    def with_options(self, options: dict[str, Any]) -> Self:
        def plain(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [plain(item) for item in value]
            return value if isinstance(value, int | float | str) else str(getattr(value, "__name__", value))

        if options["terminal"] is not None:
            options = options | {"terminal": plain_value(several(options["terminal"]))}
        return replace(
            self, options={name: plain(value) for name, value in options.items() if value is not None}
        )

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Self:
        """From the JSON of a saved file. One with no interval has a value that is not corrected for luck."""
        fields = dict(saved)
        if "value_interval" not in fields and (held_out := fields.get("held_out_value")) is not None:
            note = f"That value is not corrected for luck; on held-out rows it was {held_out:.4g}."
            fields["notes"] = [f"{note} Fit again for an interval.", *fields["notes"]]
        for name in ("value_interval", "behaviour_interval"):
            if fields.get(name) is not None:
                low, high = map(float, fields[name])
                fields[name] = low, high
        return cls(**fields)

    def _heading(self) -> str:
        policy = "the logged policy" if ALGORITHMS[self.algo].on_policy else "the best supported policy"
        return f"{self.algo} fitted to {self.name}" + (f": {policy}" if self.passes is None else "")

    def _rows(self) -> list[tuple[str, str]]:
        size = f"{self.rows:,} rows, {self.episodes:,} episodes"
        if self.passes is not None:
            outcome = "converged" if self.converged else "did not converge"
            facts = {
                "log": f"{size}, {self.actions:,} actions",
                "replay": f"{outcome} in {self.passes:,} passes",
            }
        else:
            pairs = (self.states - self.terminal_states) * self.actions
            often = f" at least {self.min_count:,} times" if self.min_count > 1 else ""
            facts = {
                "log": f"{size}, {self.states:,} states ({self.terminal_states:,} terminal), "
                f"{self.actions:,} actions",
                "coverage": f"{self.coverage:.1%}: {self.supported_pairs:,} of {pairs:,} pairs of state and "
                f"action were tried{often}",
            }
        return [*facts.items(), *super()._rows()]
