"""The built-in algorithms, each declared once.

The agent classes, the command, `watch`, the playground and the checks on settings all read these
declarations. Compiled parts are given by name, so that listing the algorithms does not load Numba.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field

ON_POLICY_TRACES = ("replacing", "accumulating", "true-online")
OFF_POLICY_TRACES = ("watkins", "peng", "retrace")

ONE_STEP = frozenset({"features", "ucb", "average_reward"})
"""The options that suit any plain one-step update."""


@dataclass(frozen=True)
class Algorithm:
    """What an algorithm learns, and the options with which it is sound. Any other option is refused."""

    target: str
    """The name of a class in `kernel/targets.py`."""
    on_policy: bool
    summary: str
    _: KW_ONLY
    title: str
    """Its name in a menu."""
    class_name: str
    """The name of its agent class, which is made from this declaration."""
    formula: str
    """What it takes as the value of the next state, as `watch` prints it."""
    updated: str = "Q(S,A)"
    """The value that an update changes, as `watch` prints it."""
    update: str = "td"
    """Its update rule: a key of `UPDATE_RULES` in `engine/build.py`."""
    traces: tuple[str, ...] = ()
    """The valid kinds of trace. The default is the first that suits the features."""
    goes_with: frozenset[str] = frozenset()
    """Any of: prioritized, ucb, features (other than bins), and the settings that depend on the algorithm."""
    why_not: Mapping[str, str] = field(default_factory=dict)
    """For an option or a kind of trace that it refuses, the reason that the error gives."""
    of_states: bool = False
    """Whether it learns the state values V of a target policy, and not action values."""
    waits_for_episode: bool = False
    """Whether it stores a whole episode before it updates."""
    bytes_per_pair: int = 0
    """The memory that its update rule needs for each state-action pair, beyond the table."""

    @property
    def description(self) -> str:
        return f"{self.title} ({self.summary}).\n\n{self.updated} moves toward R + γ × {self.formula}."


def _for_multi_step(reason: str) -> dict[str, str]:
    return dict.fromkeys(("n_step", "lam", "planning"), reason)


_SAMPLED_ERRORS = {
    "prioritized": "that planner ranks errors, which a sampled action makes random; use expected-sarsa"
}

_GREEDY_TARGET = {"target_policy": "its target is the greedy policy; use expected-sarsa, which takes any"}

ALGORITHMS = {
    "sarsa": Algorithm(
        "SarsaTarget",
        True,
        "on-policy: learns the value of what it does, exploration included",
        title="SARSA",
        class_name="Sarsa",
        formula="Q(S′,A′)",
        traces=("replacing", "true-online", "accumulating", "retrace"),
        goes_with=ONE_STEP | {"n_step", "planning", "target_policy"},
        why_not=_SAMPLED_ERRORS,
    ),
    "q-learning": Algorithm(
        "QLearningTarget",
        False,
        "off-policy: learns the value of acting greedily",
        title="Q-learning",
        class_name="QLearning",
        formula="max Q(S′,·)",
        traces=OFF_POLICY_TRACES,
        goes_with=ONE_STEP | {"n_step", "planning", "prioritized"},
        why_not=_GREEDY_TARGET,
    ),
    "expected-sarsa": Algorithm(
        "ExpectedSarsaTarget",
        True,
        "SARSA that averages over its next action",
        title="Expected SARSA",
        class_name="ExpectedSarsa",
        formula="Σ π(a|S′) Q(S′,a)",
        traces=("replacing", "accumulating", "retrace"),
        goes_with=(ONE_STEP - {"ucb"}) | {"n_step", "planning", "prioritized", "target_policy"},
        why_not={
            "ucb": "ucb does not choose at random, so there is nothing to average; use sarsa",
            "true-online": "true-online traces are derived for SARSA's sampled target",
        },
    ),
    "double-q-learning": Algorithm(
        "QLearningTarget",
        False,
        "Q-learning without its bias toward noisy rewards",
        title="Double Q-learning",
        class_name="DoubleQLearning",
        formula="Q₂(S′, argmax Q₁(S′,·))",
        updated="Q₁(S,A)",
        update="double-q",
        goes_with=ONE_STEP - {"features"},
        why_not=_for_multi_step("each real step updates only one of its two tables; use q-learning")
        | {"features": "it needs a table; features=Bins() gives one"}
        | _GREEDY_TARGET,
        bytes_per_pair=16,
    ),
    "monte-carlo": Algorithm(
        "SarsaTarget",
        True,
        "learns from whole episodes, with no bootstrap",
        title="Monte Carlo",
        class_name="MonteCarlo",
        formula="the return since",
        update="episode-return",
        goes_with=(ONE_STEP - {"average_reward"}) | {"target_policy", "first_visit", "importance"},
        why_not=_for_multi_step("it learns only from whole real episodes; use sarsa")
        | {"average_reward": "it would wait for ever in a task whose episodes do not end"},
        waits_for_episode=True,
    ),
    "td": Algorithm(
        "StateValueTarget",
        True,
        "prediction: learns the state values of a given policy",
        title="TD",
        class_name="TD",
        formula="V(S′)",
        updated="V(S)",
        traces=("accumulating", "replacing", "true-online", "retrace"),
        goes_with=frozenset({"features", "n_step", "target_policy"}),
        of_states=True,
    ),
    "tdc": Algorithm(
        "StateValueTarget",
        True,
        "TD with a gradient correction, which is stable off-policy",
        title="TDC",
        class_name="TDC",
        formula="V(S′)",
        updated="V(S)",
        update="tdc",
        goes_with=frozenset({"features", "target_policy", "beta"}),
        why_not=_for_multi_step("its correction is derived for one step; use td"),
        of_states=True,
        bytes_per_pair=8,
    ),
}

TEXTBOOK_NAMES: dict[str, tuple[str, dict[str, object]]] = {
    "dyna": ("q-learning", {"planning": 10}),
    "dyna-q": ("q-learning", {"planning": 10}),
    "dyna-q-plus": ("q-learning", {"planning": 10, "planner": "dyna-plus"}),
    "prioritized-sweeping": ("q-learning", {"planning": 10, "planner": "prioritized"}),
    "sarsa-lambda": ("sarsa", {"lam": 0.9}),
    "true-online-sarsa": ("sarsa", {"lam": 0.9, "trace": "true-online"}),
    "true-online-sarsa-lambda": ("sarsa", {"lam": 0.9, "trace": "true-online"}),
    "q-lambda": ("q-learning", {"lam": 0.9}),
    "watkins-q-lambda": ("q-learning", {"lam": 0.9}),
    "peng-q-lambda": ("q-learning", {"lam": 0.9, "trace": "peng"}),
    "retrace": ("q-learning", {"lam": 0.9, "trace": "retrace"}),
    "n-step-sarsa": ("sarsa", {"n_step": 4}),
    "n-step-q-learning": ("q-learning", {"n_step": 4}),
    "tree-backup": ("q-learning", {"n_step": 4}),
    "semi-gradient-sarsa": ("sarsa", {"features": "tiles"}),
    "differential-sarsa": ("sarsa", {"average_reward": True}),
    "first-visit-monte-carlo": ("monte-carlo", {"first_visit": True}),
    "td-0": ("td", {"target_policy": "random"}),
    "td-lambda": ("td", {"target_policy": "random", "lam": 0.9}),
    "n-step-td": ("td", {"target_policy": "random", "n_step": 4}),
}
"""Methods that have names of their own in the textbook, and here are an algorithm with some settings."""


def refuse_textbook_name(name: str) -> None:
    """Answer a name such as "Dyna-Q+" or "sarsa(λ)" with the algorithm and settings to use."""

    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower().replace("λ", "lambda").replace("+", "plus")))

    for known, (algo, settings) in TEXTBOOK_NAMES.items():
        if letters(known) == letters(name):
            python = ", ".join(f"{key}={value!r}" for key, value in settings.items())
            flags = " ".join(
                f"--{key.replace('_', '-')}{'' if value is True else f' {value}'}"
                for key, value in settings.items()
            )
            raise ValueError(f"for {name}, use the algorithm {algo!r} with {python} (--algo {algo} {flags})")


def of_custom_rule(name: str, on_policy: bool, has_own_update: bool) -> Algorithm:
    """The declaration of a user's `Rule`, which defines either the target or the whole update."""
    traces: tuple[str, ...] = ()
    if has_own_update:
        goes_with = ONE_STEP - {"average_reward"}
        why_not = _for_multi_step("it makes its own update in new_value, so that setting would be ignored")
        why_not["average_reward"] = "it makes its own update in new_value, which gives no TD error"
    elif on_policy:
        goes_with, traces, why_not = ONE_STEP | {"n_step", "planning"}, ON_POLICY_TRACES, _SAMPLED_ERRORS
    else:
        goes_with = ONE_STEP | {"planning", "prioritized"}
        why_not = _for_multi_step("following the actions taken is sound only with on_policy = True")
    return Algorithm(
        "CustomTarget",
        on_policy,
        "your own rule",
        title=name,
        class_name="Agent",
        formula="next_value(S′)",
        update="custom" if has_own_update else "td",
        traces=traces,
        goes_with=goes_with,
        why_not=why_not,
        bytes_per_pair=8,
    )
