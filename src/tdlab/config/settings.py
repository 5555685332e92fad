"""A learner's settings, each declared once. Signatures, flags, checks and the saved form follow from here."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from tdlab.base import checks
from tdlab.config import constraints
from tdlab.config.algorithms import ALGORITHMS
from tdlab.config.features import Bins, Features, bounds, features
from tdlab.config.schedules import Ramp, Rate, plain, rate

EXPLORERS = ("epsilon-greedy", "boltzmann", "ucb")


def _setting(default: Any, check: Callable[[str, Any], Any], kind: type, meaning: str) -> Any:
    """`kind` is what the command reads the setting as."""
    return dataclasses.field(default=default, metadata={"check": check, "kind": kind, "meaning": meaning})


def _choice(default: str | None, known: Collection[str], meaning: str) -> Any:
    return _setting(default, partial(checks.one_of, known=known), str, f"{meaning}: {', '.join(known)}.")


def _count(default: int | None, low: int, high: int, meaning: str) -> Any:
    return _setting(default, partial(checks.whole, low=low, high=high), int, meaning)


def _number(default: float | None, high: float, meaning: str) -> Any:
    return _setting(default, partial(checks.number, low=0, high=high), float, meaning)


def _initial(name: str, value: Any) -> Any:
    if not isinstance(value, list | tuple | np.ndarray):
        return checks.number(name, value)
    table = np.array(value)
    if table.ndim != 2 or table.dtype.kind not in "iuf" or not (table < np.inf).all():
        raise ValueError(f"{name} must be a finite number, or a states × actions table of them")
    table = table.astype(float)
    table.flags.writeable = False
    return table


def explorer(name: str, value: Any) -> Any:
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
    """A setting that does not apply to this learner is None."""

    algo: str
    rule: Any
    """The user's own rule, if `algo` names one."""
    own: dict[str, Any]
    """The settings that the user's own rule and policy declare."""
    given: dict[str, Any]

    alpha: Rate = _setting(
        0.1, partial(rate, high=np.inf), str, "Step size: a number or a schedule, such as linear:0.5:0."
    )
    gamma: float = _number(None, 1, "Discount. By default the env's own, else 0.99.")
    epsilon: Rate = _setting(0.1, rate, str, "Chance of a random action: a number or a schedule.")
    ties: str = _choice("random", ("random", "first"), "Which of several best actions to take")
    initial_q: Any = _setting(0.0, _initial, float, "The value that every action starts with.")
    max_steps: int | None = _count(
        None, 1, checks.LONGEST, "Time limit of an episode. By default the env's own."
    )
    mask: bool = _setting(True, checks.flag, bool, "Honour the env's action masks.")

    explore: Any = _setting(EXPLORERS[0], explorer, str, f"{', '.join(EXPLORERS)}, or file.py:Name.")
    temperature: Rate = _setting(
        1.0, partial(rate, high=np.inf), str, "Of boltzmann: a number or a schedule."
    )
    ucb_c: float = _number(2.0, np.inf, "Of ucb: the weight of the bonus.")

    features: Any = _setting(
        None,
        features,
        str,
        "For continuous states: bins, tiles, fourier, rbf, network or file.py:name. Also tiles:tilings=16.",
    )
    low: Any = _setting(None, bounds, tuple, "Of features: the lower bound of each dimension, with commas.")
    high: Any = _setting(None, bounds, tuple, "Of features: the upper bound of each dimension, with commas.")

    n_step: int = _count(1, 1, 10_000, "How many rewards to wait for before bootstrapping.")
    lam: float | None = _number(None, 1, "Decay of eligibility traces, λ.")
    trace: str | None = _choice(None, list(constraints.TRACES), "The kind of trace")

    planning: int | None = _count(None, 0, 10**6, "Updates from a learned model after each real step.")
    planner: str = _choice("dyna", ("dyna", "dyna-plus", "prioritized"), "How to plan")
    remember: str = _choice("counts", ("counts", "last"), "What the learned model keeps of outcomes")
    kappa: float = _number(1e-3, np.inf, "Of dyna-plus: the bonus for a pair long untried.")
    theta: float = _number(1e-4, np.inf, "Of prioritized: the smallest error that is queued.")

    average_reward: bool = _setting(
        False, checks.flag, bool, "Maximise the reward per step, with no discount."
    )
    beta: float = _number(0.01, 1, "Step size of the average reward.")

    until_stable: int | None = _count(
        None, 1, 10**12, "Stop once the greedy policy has kept for so many steps."
    )
    until_gap: Any = _setting(None, _gap, str, "Stop this near the optimal value, such as 0.5 or 2%.")
    max_memory: float | None = _setting(
        None,
        partial(checks.number, low=1),
        float,
        "In MB, the most that a growing table may take: by default 4000.",
    )

    @classmethod
    def of(cls, algo: Any, given: Mapping[str, Any], gamma: float) -> Self:
        """Checked settings. `gamma` is the env's own. None stands for a setting's default."""
        algo, given = algorithm(algo), {name: value for name, value in given.items() if value is not None}
        if "explore" in given:
            given["explore"] = explorer("explore", given["explore"])
        own = own_settings([algo, given.get("explore")], given)
        for name in given:
            checks.one_of("setting", name, [*SETTINGS, *own])
        known = {
            name: SETTINGS[name].metadata["check"](name, given[name]) for name in given if name not in own
        }
        rule = None if isinstance(algo, str) else algo
        settings = cls(
            name_of(algo), rule, own, given | known, **{"gamma": checks.number("gamma", gamma, 0, 1), **known}
        )
        return dataclasses.replace(settings, **constraints.implied(settings, known))

    def replace(self, **changes: Any) -> Self:
        return self.of(self.rule or self.algo, self.given | changes, self.gamma)

    def get(self, name: str) -> Any:
        return self.own[name] if name in self.own else getattr(self, name)

    @property
    def on_policy(self) -> bool:
        return bool((self.rule or ALGORITHMS[self.algo]).on_policy)

    @property
    def has_own_update(self) -> bool:
        """Whether the user's rule takes over the whole update."""
        if self.rule is None:
            return False
        from tdlab.config import custom as own

        return own.defines(type(self.rule), "new_value")

    @property
    def approximates(self) -> bool:
        """Whether the values are a function of weights, and no table."""
        return self.features is not None and not isinstance(self.features, Bins)

    def ramps(self) -> dict[str, Ramp]:
        return {name: value for name, value in self.given.items() if isinstance(value, Ramp)}

    def starting(self, counts: Mapping[str, int], names: Collection[str] | None = None) -> Self:
        """With these schedules, or all, starting at the given counts of steps and episodes."""
        moved = {
            name: dataclasses.replace(ramp, origin=counts.get(ramp.unit, 0))
            for name, ramp in self.ramps().items()
            if (names is None or name in names) and ramp.origin != counts.get(ramp.unit, 0)
        }
        return self.replace(**moved) if moved else self

    def spanning(self, unit: str, span: int, origin: int = 0) -> Self:
        """With each schedule that has no length stretched over this budget."""
        stretched = {
            name: ramp.over(unit, span, origin) for name, ramp in self.ramps().items() if not ramp.span
        }
        return self.replace(**stretched) if stretched else self

    def in_force(self) -> dict[str, Any]:
        found = {name: value for name in SETTINGS if (value := getattr(self, name)) is not None}
        return {
            name: value for name, value in found.items() if name != "gamma" or not self.average_reward
        } | self.own

    def plain(self) -> dict[str, Any]:
        """As JSON can hold them. A table or a class of the user's stands there by name only."""
        return {name: plain_form(value) for name, value in self.in_force().items()}

    def worded(self, leave_out: Collection[str] = ()) -> str:
        """All but the switches that are as by default."""
        quiet = ("ties", "initial_q", "mask", "explore", "n_step", "remember", "average_reward")
        shown = {name: worded(value) for name, value in self.in_force().items() if name not in leave_out}
        usual = {name: worded(SETTINGS[name].default) for name in quiet}
        return ", ".join(f"{name} {text}" for name, text in shown.items() if text != usual.get(name))

    def __str__(self) -> str:
        return self.worded()


SETTINGS = {field.name: field for field in dataclasses.fields(Settings) if field.metadata}


def algorithm(given: Any) -> Any:
    """A known name, or an instance of the user's rule."""
    return _known_or_own("algorithm", getattr(given, "algo", given), ALGORITHMS, "Rule")


def _known_or_own(what: str, given: Any, known: Collection[str], kind: str) -> Any:
    if isinstance(given, str) and ".py:" not in given:
        return checks.one_of(what, given.lower(), known)
    from tdlab.config import custom as own  # only now, since it needs Numba

    return own.find(given, getattr(own, kind))


def own_settings(parts: list[Any], given: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for part in parts:
        if not isinstance(part, str | None):
            from tdlab.config import custom as own

            for name in found.keys() & (declared := own.settings_of(part, given)):
                raise ValueError(f"your rule and your policy both have a setting {name}; rename one")
            found |= declared
    return found


def name_of(part: Any) -> str:
    return part if isinstance(part, str) else type(part).__name__


def plain_form(value: Any) -> Any:
    if isinstance(value, Features):
        return value.plain()
    return (
        worded(value)
        if isinstance(value, np.ndarray) or callable(value) or hasattr(value, "weight")
        else plain(value)
    )


def worded(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return "table"
    if callable(value) or hasattr(value, "weight"):
        return str(getattr(value, "__name__", type(value).__name__))
    return f"{value:.12g}" if isinstance(value, float) else str(value)
