"""A learner's settings, each declared once. Signatures, flags, checks and the saved form follow from here."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from tdlab import checks
from tdlab.agents.schedules import Ramp, Rate, plain, rate

ALGORITHMS = {
    "sarsa": "on-policy: learns the value of what it does, exploration included",
    "q-learning": "off-policy: learns the value of acting greedily",
}


def _setting(default: Any, check: Callable[[str, Any], Any], kind: type, meaning: str) -> Any:
    """`kind` is what the command reads the setting as."""
    return dataclasses.field(default=default, metadata={"check": check, "kind": kind, "meaning": meaning})


def _choice(*known: str) -> Callable[[str, Any], str]:
    return lambda name, value: checks.one_of(name, value, known)


_share = partial(checks.number, low=0, high=1)


@dataclass(frozen=True, eq=False)
class Settings:
    algo: str
    alpha: Rate = _setting(0.1, rate, str, "Step size: a number or a schedule, such as linear:0.5:0.")
    gamma: float = _setting(None, _share, float, "Discount. By default the env's own, else 0.99.")
    epsilon: Rate = _setting(0.1, rate, str, "Chance of a random action: a number or a schedule.")
    ties: str = _setting(
        "random", _choice("random", "first"), str, "Which best action to take: random or first."
    )
    initial_q: float = _setting(0.0, checks.number, float, "The value that every action starts with.")
    max_steps: int | None = _setting(
        None,
        partial(checks.whole, low=1, high=2**31 - 1),
        int,
        "Time limit of an episode. By default the env's own.",
    )
    mask: bool = _setting(True, checks.flag, bool, "Honour the env's action masks.")

    @classmethod
    def of(cls, algo: str, given: Mapping[str, Any], gamma: float) -> Self:
        """Checked settings. `gamma` is the env's own."""
        return cls(algorithm(algo), **{"gamma": gamma, **checked(given)})

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **checked(changes))

    @property
    def on_policy(self) -> bool:
        return self.algo == "sarsa"

    def ramps(self) -> dict[str, Ramp]:
        return {
            name: value for name in ("alpha", "epsilon") if isinstance(value := getattr(self, name), Ramp)
        }

    def spanning(self, unit: str, span: int, origin: int = 0) -> Self:
        """With each schedule that has no length stretched over this budget."""
        open_ended = {name: ramp for name, ramp in self.ramps().items() if ramp.span is None}
        if not (open_ended and span):
            return self
        return self.replace(**{name: ramp.over(unit, span, origin) for name, ramp in open_ended.items()})

    def plain(self) -> dict[str, Any]:
        """As JSON can hold them."""
        return {name: plain(getattr(self, name)) for name in SETTINGS}

    def agrees_with(self, wanted: Mapping[str, Any], unit: str, span: int) -> bool:
        """Whether these settings hold, once open-ended schedules are stretched over the budget."""
        other = dataclasses.replace(self, **wanted).spanning(unit, span)
        return all(plain(getattr(self, name)) == plain(getattr(other, name)) for name in wanted)

    def worded(self, leave_out: Collection[str] = ()) -> str:
        """α, γ and ε, and all that is not as by default."""
        always = ("alpha", "gamma", "epsilon")
        shown = [
            name for name, field in SETTINGS.items() if name in always or getattr(self, name) != field.default
        ]
        return ", ".join(f"{name} {worded(getattr(self, name))}" for name in shown if name not in leave_out)

    def __str__(self) -> str:
        return self.worded()


SETTINGS = {field.name: field for field in dataclasses.fields(Settings) if field.metadata}


def algorithm(name: object) -> str:
    if not isinstance(name, str):
        name = getattr(name, "algo", name)
    return checks.one_of("algorithm", name.lower() if isinstance(name, str) else name, ALGORITHMS)


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """The given settings, each in its proper type. None stands for the default, and is left out."""
    for name in given:
        checks.one_of("setting", name, SETTINGS)
    return {
        name: SETTINGS[name].metadata["check"](name, value)
        for name, value in given.items()
        if value is not None
    }


def worded(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
