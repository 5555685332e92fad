"""A learner's settings, each declared once. Signatures, flags, checks and the saved form follow."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from tdlab.base import checks, from_text
from tdlab.config import constraints
from tdlab.config.algorithms import (
    ALGORITHMS,
    OFF_POLICY_TRACES,
    ON_POLICY_TRACES,
    Algorithm,
    of_custom_rule,
    refuse_textbook_name,
)
from tdlab.config.declaration import Need, Setting, is_sweep
from tdlab.config.features import Features, bounds, features
from tdlab.config.per_player import PerPlayer
from tdlab.config.policy_settings import POLICIES, policy_setting
from tdlab.config.schedules import Ramp, Rate, plain, rate

EXPLORERS = ("epsilon-greedy", "boltzmann", "ucb")


_EPSILON_GREEDY = Need("explore", "epsilon-greedy")
_CONTROL = Need("target_policy", about="since the given policies choose the actions", is_absent=True)
_NO_GREEDY_POLICY = "prediction has no greedy policy to judge"
_PLANNING = Need("planning", about="the number of updates per step")
_ONE_WAY = "they are different ways to pass a reward back; choose one"
_STALE_AVERAGE = "old rewards would be compared with an average that has since moved; use one step or lam"


def _setting(default: Any, check: Callable[[str, Any], Any], kind: type, meaning: str, **more: Any) -> Any:
    """A field of `Settings`. The arguments are those of `Setting`."""
    declared = Setting(default, check, kind, meaning, **more)
    return dataclasses.field(default=default, metadata={"declared": declared})


def _choice(default: str | None, known: Collection[str], meaning: str, **more: Any) -> Any:
    check = partial(checks.one_of, known=known)
    return _setting(default, check, str, f"{meaning}: {', '.join(known)}.", **more)


def _count(default: int | None, low: int, high: int, meaning: str, **more: Any) -> Any:
    return _setting(default, partial(checks.whole, low=low, high=high), float, meaning, **more)


def _number(default: float | None, low: float, high: float, meaning: str, **more: Any) -> Any:
    return _setting(default, partial(checks.number, low=low, high=high), float, meaning, **more)


def _rate(default: float, high: float, meaning: str, **more: Any) -> Any:
    return _setting(default, partial(rate, high=high), str, meaning, may_change=True, **more)


def _bound(which: str) -> Any:
    meaning = f"For features: the {which} bound of each dimension, with commas."
    return _setting(None, bounds, str, meaning, needs=(Need("features"),), sequence="value")


def _initial(name: str, value: Any) -> Any:
    if not isinstance(value, list | tuple | np.ndarray):
        return checks.number(name, value)
    table = np.array(value)
    if table.ndim != 2 or table.dtype.kind not in "iuf" or not (table < np.inf).all():
        raise ValueError(f"{name} must be a finite number, a dict of them by action, or a table of them")
    table = table.astype(float)
    table.flags.writeable = False
    return table


def _weights(name: str, value: Any) -> Any:
    weights = np.array(from_text.numbers(name, value) if isinstance(value, str) else value)
    if weights.ndim != 1 or weights.dtype.kind not in "iuf" or not np.isfinite(weights).all():
        raise ValueError(f"{name} must be a list of finite numbers, one for each weight")
    weights = weights.astype(float)
    weights.flags.writeable = False
    return weights


def explorer(name: str, value: Any) -> Any:
    """A known name, or an instance of the user's `Explorer`."""
    return _known_or_own(name, value, EXPLORERS, "Explorer")


def _gap(name: str, value: Any) -> Any:
    """A difference in value, or a share of the optimum such as "2%"."""
    if not isinstance(value, str):
        return checks.number(name, value, 0)
    try:
        figure = float(value.strip().removesuffix("%"))
    except ValueError:
        raise ValueError(f"{name} must be a number or a percentage such as 2%, not {value!r}") from None
    return f"{checks.number(name, figure, 0):g}%" if "%" in value else checks.number(name, figure, 0)


@dataclass(frozen=True, eq=False)
class Settings:
    """A learner's checked settings. One that does not apply to this learner is None."""

    algo: str
    rule: Any
    """The user's own rule, if `algo` names one."""
    own: dict[str, Any]
    """The settings that the user's own rule and policy declare."""
    given: dict[str, Any]
    """The settings that the user gave, as opposed to defaults."""

    alpha: Rate = _rate(0.1, np.inf, "Step size: a number or a schedule, such as linear:0.5:0.")
    gamma: float = _number(None, 0, 1, "Discount. By default the env's own, else 0.99.", may_change=True)
    epsilon: Rate = _rate(
        0.1, 1, "Probability of a random action: a number or a schedule.", needs=(_EPSILON_GREEDY, _CONTROL)
    )
    ties: str = _choice(
        "random",
        ("random", "first"),
        "Which of several best actions to take",
        may_change=True,
        needs=(_EPSILON_GREEDY, _CONTROL),
        shown_at_default=False,
    )
    initial_q: Any = _setting(
        0.0,
        _initial,
        float,
        'The initial value of every action, or of each: \'{"up": 1, "down": 0}\'.',
        sequence="table",
        shown_at_default=False,
    )
    max_steps: int | None = _count(
        None, 1, checks.LONGEST, "Time limit of an episode. By default the env's own."
    )
    mask: bool = _setting(True, checks.flag, bool, "Honour the env's action masks.", shown_at_default=False)

    explore: Any = _setting(
        EXPLORERS[0], explorer, str, f"{', '.join(EXPLORERS)}, or file.py:Name.", shown_at_default=False
    )
    temperature: Rate = _rate(
        1.0,
        np.inf,
        "For boltzmann: a number or a schedule.",
        needs=(Need("explore", "boltzmann", is_implied=True),),
    )
    ucb_c: float = _number(
        2.0, 0, np.inf, "For ucb: the weight of the bonus.", may_change=True, needs=(Need("explore", "ucb"),)
    )

    features: Any = _setting(
        None,
        features,
        str,
        "For continuous states: bins, tiles, fourier, rbf, network or file.py:name. Also tiles:tilings=16.",
    )
    low: Any = _bound("lower")
    high: Any = _bound("upper")
    initial_weights: Any = _setting(
        None,
        _weights,
        str,
        "For features: the initial weights, with commas.",
        needs=(Need("features"),),
        sequence="value",
    )

    target_policy: Any = _setting(
        None,
        policy_setting,
        str,
        "Learn this policy's values: random, optimal, a saved agent or file.py:name.",
        excludes={
            "planning": "planning is for control",
            "average_reward": "prediction is of discounted values",
            "until_stable": _NO_GREEDY_POLICY,
            "until_gap": _NO_GREEDY_POLICY,
        },
        depends_on_algorithm=True,
        sequence="value",
    )
    behaviour_policy: Any = _setting(
        None,
        policy_setting,
        str,
        "Act by this policy, and correct for it by importance ratios.",
        needs=(Need("target_policy", about="the policy whose values are learned"),),
        sequence="value",
    )
    importance: str | None = _choice(
        None,
        ("weighted", "ordinary"),
        "For monte-carlo: the kind of importance sampling",
        needs=(Need("behaviour_policy"),),
        depends_on_algorithm=True,
    )
    first_visit: bool | None = _setting(
        None,
        checks.flag,
        bool,
        "For monte-carlo: learn only from a pair's first visit in each episode.",
        off=False,
        needs_table=True,
        depends_on_algorithm=True,
    )

    n_step: int = _count(
        1,
        1,
        10_000,
        "How many rewards to wait for before bootstrapping.",
        off=1,
        excludes={"lam": _ONE_WAY, "planning": _ONE_WAY},
        depends_on_algorithm=True,
        shown_at_default=False,
    )
    lam: float | None = _number(
        None, 0, 1, "Decay of eligibility traces, λ.", may_change=True, excludes={"planning": _ONE_WAY}
    )
    trace: str | None = _choice(
        None,
        ON_POLICY_TRACES + OFF_POLICY_TRACES,
        "The kind of trace",
        needs=(Need("lam", about="the decay of the traces"),),
    )

    planning: int | None = _count(
        None,
        0,
        10**6,
        "Updates from a learned model after each real step.",
        off=0,
        needs_table=True,
        depends_on_algorithm=True,
    )
    planner: str = _choice("dyna", ("dyna", "dyna-plus", "prioritized"), "How to plan", needs=(_PLANNING,))
    remember: str = _choice(
        "counts",
        ("counts", "last"),
        "What the learned model keeps of outcomes",
        needs=(_PLANNING,),
        shown_at_default=False,
    )
    kappa: float = _number(
        1e-3,
        0,
        np.inf,
        "For dyna-plus: the bonus for a pair that has not been tried for long.",
        may_change=True,
        needs=(_PLANNING, Need("planner", "dyna-plus", is_implied=True)),
    )
    theta: float = _number(
        1e-4,
        0,
        np.inf,
        "For prioritized: the smallest error that is queued.",
        may_change=True,
        needs=(_PLANNING, Need("planner", "prioritized", is_implied=True)),
    )

    average_reward: bool = _setting(
        False,
        checks.flag,
        bool,
        "Maximise the reward per step, with no discount.",
        off=False,
        excludes={"n_step": _STALE_AVERAGE, "planning": _STALE_AVERAGE},
        depends_on_algorithm=True,
        shown_at_default=False,
    )
    beta: float = _number(
        0.01,
        0,
        1,
        "Step size of the average reward, or of tdc's correction.",
        may_change=True,
        needs=(Need("average_reward", True),),
    )

    until_stable: int | None = _count(
        None,
        1,
        10**12,
        "Stop once the greedy policy has not changed for this many steps.",
        may_change=True,
        needs_table=True,
    )
    until_gap: Any = _setting(
        None, _gap, str, "Stop within this distance of the optimal value, such as 0.5 or 2%.", may_change=True
    )
    max_memory: float | None = _number(
        None,
        1,
        np.inf,
        "The most memory that a growing table may take, in MB. By default 4000.",
        may_change=True,
    )

    @classmethod
    def of(cls, algo: Any, given: Mapping[str, Any], gamma: float) -> Self:
        """Check the given settings and fill in the rest. `gamma` is the env's own. None means the default."""
        algo, given = algorithm(algo), {name: value for name, value in given.items() if value is not None}
        if "explore" in given:
            given["explore"] = explorer("explore", given["explore"])
        parts = [algo, given.get("explore")]
        own = own_settings(parts, given)
        for name in given:
            checks.one_of("setting", name, [*SETTINGS, *own])
        known = {name: SETTINGS[name].check(name, given[name]) for name in given if name not in own}
        declared, gamma = _declaration(algo), checks.number("gamma", gamma, 0, 1)
        values = constraints.complete(SETTINGS, known, declared)
        if values["gamma"] is None:
            values["gamma"] = gamma
        settings = cls(name_of(algo), None if isinstance(algo, str) else algo, own, given | known, **values)
        for name in own:
            if getattr(settings, name, None) is not None:
                raise ValueError(f"{name} is a setting of tdlab's; give the one in your class another name")
        constraints.check(SETTINGS, values, settings.algo, declared)
        if settings.approximates and any(map(_has_table, parts)):
            raise constraints.needs_table("tdlab.table")
        return settings

    def replace(self, **changes: Any) -> Self:
        return self.of(self.rule or self.algo, self.given | changes, self.gamma)

    def get(self, name: str) -> Any:
        return self.own[name] if name in self.own else getattr(self, name)

    @property
    def algorithm(self) -> Algorithm:
        """What the algorithm, or the user's own rule, declares."""
        return _declaration(self.rule or self.algo)

    @property
    def on_policy(self) -> bool:
        return self.algorithm.on_policy

    @property
    def predicts(self) -> bool:
        """Whether it learns the values of a given policy, and does not seek the best one."""
        return self.target_policy is not None

    @property
    def asks_policy(self) -> bool:
        """Whether its target policy is a function that Python calls at every step."""
        return callable(self.target_policy)

    def tables(self) -> dict[str, Any]:
        """The settings whose values are arrays, which `plain` only names."""
        return {name: value for name in TABLES if isinstance(value := getattr(self, name), np.ndarray)}

    @property
    def approximates(self) -> bool:
        """Whether the values are a function of weights, and not a table."""
        return constraints.approximates(self.features)

    @property
    def delays_updates(self) -> bool:
        """Whether a pair's update waits for later rewards."""
        return self.n_step > 1 or self.algorithm.waits_for_episode

    def check_may_change(self, name: str) -> None:
        """Refuse a name that is not a setting, or whose setting cannot change in the middle of a run."""
        checks.one_of("setting", name, [*SETTINGS, *self.own])
        if name not in self.own and not SETTINGS[name].may_change:
            changeable = ", ".join(key for key, setting in SETTINGS.items() if setting.may_change)
            raise ValueError(f"{name} cannot change once the agent is made; {changeable} can")

    def ramps(self) -> dict[str, Ramp]:
        return {name: value for name, value in self.given.items() if isinstance(value, Ramp)}

    def starting(self, counts: Mapping[str, int], names: Collection[str] | None = None) -> Self:
        """A copy whose schedules (all, or those in `names`) start at these counts of steps and episodes."""
        moved = {
            name: dataclasses.replace(ramp, origin=counts.get(ramp.unit, 0))
            for name, ramp in self.ramps().items()
            if (names is None or name in names) and ramp.origin != counts.get(ramp.unit, 0)
        }
        return self.replace(**moved) if moved else self

    def spanning(self, unit: str, span: int, origin: int = 0) -> Self:
        """A copy in which each schedule that has no length is stretched over this budget."""
        stretched = {
            name: ramp.over(unit, span, origin) for name, ramp in self.ramps().items() if not ramp.span
        }
        return self.replace(**stretched) if stretched else self

    def in_force(self) -> dict[str, Any]:
        """The settings that apply to this learner, with their values."""
        found = {name: value for name in SETTINGS if (value := getattr(self, name)) is not None}
        return {
            name: value for name, value in found.items() if name != "gamma" or not self.average_reward
        } | self.own

    def plain(self) -> dict[str, Any]:
        """The settings in a form that JSON can hold. A table or a user's class appears by name only."""
        return {name: plain_form(value) for name, value in self.in_force().items()}

    def worded(self, leave_out: Collection[str] = ()) -> str:
        """The settings in one line, without those that are not shown at their default."""
        shown = {name: worded(value) for name, value in self.in_force().items() if name not in leave_out}
        usual = {name: worded(s.default) for name, s in SETTINGS.items() if not s.shown_at_default}
        return ", ".join(f"{name} {text}" for name, text in shown.items() if text != usual.get(name))

    def __str__(self) -> str:
        return self.worded()


SETTINGS: dict[str, Setting] = {
    field.name: field.metadata["declared"] for field in dataclasses.fields(Settings) if field.metadata
}

TABLES = ("initial_q", "initial_weights", *POLICIES)
"""The settings that may be arrays."""


def split_sweeps(given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The given settings that have one value, and those that list several values to compare."""
    swept = {name: list(value) for name, value in given.items() if is_sweep(SETTINGS.get(name), value)}
    return {name: value for name, value in given.items() if name not in swept}, swept


def _declaration(algo: Any) -> Algorithm:
    if isinstance(algo, str):
        return ALGORITHMS[algo]
    from tdlab.config import custom

    return of_custom_rule(name_of(algo), bool(algo.on_policy), custom.defines(type(algo), "new_value"))


def _has_table(part: Any) -> bool:
    """Whether a user's rule or policy has a field made by `tdlab.table`."""
    return any(hasattr(field, "per_action") for field in getattr(part, "__dict__", {}).values())


def algorithm(given: Any) -> Any:
    """A known name, or an instance of the user's rule."""
    if isinstance(given, PerPlayer):
        raise ValueError("an algorithm for each player needs a game, and this env has one learner")
    if isinstance(given, str):
        refuse_textbook_name(given)
    return _known_or_own("algorithm", getattr(given, "algo", given), ALGORITHMS, "Rule")


def _known_or_own(what: str, given: Any, known: Collection[str], kind: str) -> Any:
    if isinstance(given, str) and ".py:" not in given:
        return checks.one_of(what, given.lower(), known)
    from tdlab.config import custom  # imported late, because it loads Numba

    return custom.find(given, getattr(custom, kind))


def own_settings(parts: list[Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that the user's own rule and policy declare, with the given values in place."""
    found: dict[str, Any] = {}
    for part in parts:
        if not isinstance(part, str | None):
            from tdlab.config import custom

            declared = custom.settings_of(part, given)
            if shared := found.keys() & declared:
                raise ValueError(f"your rule and your policy both have a setting {min(shared)}; rename one")
            found |= declared
    return found


def name_of(part: Any) -> str:
    return part if isinstance(part, str) else type(part).__name__


def plain_form(value: Any) -> Any:
    """One setting's value in a form that JSON can hold."""
    if isinstance(value, Features):
        return value.plain()
    return (
        worded(value)
        if isinstance(value, np.ndarray) or callable(value) or hasattr(value, "weight")
        else plain(value)
    )


def worded(value: Any) -> str:
    """One setting's value as short text."""
    if isinstance(value, np.ndarray):
        return "table"
    if callable(value) or hasattr(value, "weight"):
        return str(getattr(value, "__name__", type(value).__name__))
    return f"{value:.12g}" if isinstance(value, float) else str(value)
