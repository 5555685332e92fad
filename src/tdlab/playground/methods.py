"""The learners on the page's menu. The page names one of these, and never a rule of its own."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Method:
    title: str
    algo: str
    fixed: dict[str, Any] = field(default_factory=dict)
    has_traces: bool = False

    def settings(self, alpha: float, gamma: float, epsilon: float, lam: float) -> dict[str, Any]:
        """Of the page's numbers, those that apply. At λ = 0 a plain method keeps no traces at all."""
        traced = self.has_traces and (lam > 0 or "trace" in self.fixed)
        return {"alpha": alpha, "gamma": gamma, "epsilon": epsilon, "lam": lam if traced else None}


METHODS = {
    "sarsa": Method("SARSA", "sarsa", has_traces=True),
    "q-learning": Method("Q-learning", "q-learning", has_traces=True),
    "expected-sarsa": Method("Expected SARSA", "expected-sarsa", has_traces=True),
    "double-q-learning": Method("Double Q-learning", "double-q-learning"),
    "monte-carlo": Method("Monte Carlo", "monte-carlo"),
    "n-step-sarsa": Method("4-step SARSA", "sarsa", {"n_step": 4}),
    "tree-backup": Method("4-step tree backup", "q-learning", {"n_step": 4}),
    "accumulating": Method("Accumulating SARSA(λ)", "sarsa", {"trace": "accumulating"}, has_traces=True),
    "true-online": Method("True online SARSA(λ)", "sarsa", {"trace": "true-online"}, has_traces=True),
    "peng": Method("Peng's Q(λ)", "q-learning", {"trace": "peng"}, has_traces=True),
    "dyna-q": Method("Dyna-Q", "q-learning", {"planning": 20}),
    "dyna-q-plus": Method(
        "Dyna-Q+", "q-learning", {"planning": 20, "planner": "dyna-plus", "remember": "last"}
    ),
    "prioritized": Method("Prioritized sweeping", "q-learning", {"planning": 5, "planner": "prioritized"}),
}
