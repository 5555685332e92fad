"""The page's menu: each built-in algorithm, and some variants. The page can choose nothing else."""

from dataclasses import dataclass, field
from typing import Any

from tdlab.config.algorithms import ALGORITHMS


@dataclass(frozen=True)
class Method:
    title: str
    algo: str
    fixed: dict[str, Any] = field(default_factory=dict)
    has_traces: bool = False

    def settings(self, alpha: float, gamma: float, epsilon: float, lam: float) -> dict[str, Any]:
        """The page's settings for this method. At λ = 0 it keeps no traces unless it names a kind."""
        traced = self.has_traces and (lam > 0 or "trace" in self.fixed)
        return {"alpha": alpha, "gamma": gamma, "epsilon": epsilon, "lam": lam if traced else None}


METHODS = {
    **{
        name: Method(algo.title, name, has_traces=bool(algo.traces))
        for name, algo in ALGORITHMS.items()
        if not algo.of_states
    },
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
