"""The built-in algorithms. A target goes by its name here, so that listing them needs no compiler."""

from typing import NamedTuple


class Algorithm(NamedTuple):
    target: str
    """A part in `kernel/targets.py`."""
    on_policy: bool
    summary: str


ALGORITHMS = {
    "sarsa": Algorithm(
        "SarsaTarget", True, "on-policy: learns the value of what it does, exploration included"
    ),
    "q-learning": Algorithm("QLearningTarget", False, "off-policy: learns the value of acting greedily"),
    "expected-sarsa": Algorithm("ExpectedSarsaTarget", True, "SARSA that averages over its next action"),
    "double-q-learning": Algorithm(
        "QLearningTarget", False, "Q-learning without its bias toward noisy rewards"
    ),
    "monte-carlo": Algorithm("SarsaTarget", True, "learns from whole episodes, with no bootstrap"),
}
