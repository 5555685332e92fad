"""Schedules for α, ε and the temperature, as users write them.

Their formulas are in kernel/schedules.py, which is imported only when a schedule is used.
"""

import dataclasses
import re
import types
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from tdlab.base import checks, from_text

MAX_STEPS = 10**12
"""The most steps that may be asked for: more than an hour's work at full speed."""


class Schedule:
    """A setting that changes as a run goes on."""

    name: ClassVar[str]
    by_visits: ClassVar[bool] = False
    """Whether it counts visits, which needs a table, and so differs from state to state."""

    def part(self, shape: tuple[int, ...], ahead: int) -> Any:
        """Its compiled form. Visits are counted in an array of this shape, and `ahead` is added to them."""
        raise NotImplementedError

    def extremes(self) -> tuple[float, ...]:
        """Values between which it always lies."""
        raise NotImplementedError

    def text(self) -> str:
        """In the form that the command reads."""
        raise NotImplementedError


@dataclass(frozen=True)
class Ramp(Schedule):
    """Goes from `start` to `end` over so many steps or episodes, and then stays at `end`.

    Without `steps` or `episodes`, it spans the budget of the next `learn`. The agent sets `origin`, the count
    at which it starts.
    """

    start: float
    end: float
    _: KW_ONLY
    steps: int | None = None
    episodes: int | None = None
    origin: int = 0

    def __post_init__(self) -> None:
        for field in self._figures():
            object.__setattr__(self, field, checks.number(f"a schedule's {field}", getattr(self, field)))
        if self.steps is not None and self.episodes is not None:
            raise ValueError("a schedule runs over steps or over episodes, not both")
        if self.span is not None:
            span = checks.whole(f"a schedule's {self.unit}", self.span, 1, MAX_STEPS)
            object.__setattr__(self, self.unit, span)
        checks.whole("a schedule's origin", self.origin)

    @classmethod
    def _figures(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls) if not field.kw_only]

    @property
    def unit(self) -> str:
        return "steps" if self.episodes is None else "episodes"

    @property
    def span(self) -> int | None:
        return self.steps if self.episodes is None else self.episodes

    def over(self, unit: str, span: int, origin: int) -> Self:
        return dataclasses.replace(self, origin=origin, **{unit: span})  # type: ignore[arg-type]

    def at(self, time: int) -> float | None:
        """The value when the count of steps or episodes is `time`. None if it differs from state to state."""
        if self.by_visits:
            return None
        return float(self.part((), 0).at(types.SimpleNamespace(steps=time, episodes=time), 0, 0))

    def _ramp(self, kind: str) -> Any:
        """A kernel part from `start` to `end`. It stays at `start` until the schedule has a length."""
        from tdlab.kernel import schedules

        clock = schedules.Clock(self.unit == "episodes", self.origin, self.span or 1)
        return getattr(schedules, kind).of(clock, self.start, self.end if self.span else self.start)

    def extremes(self) -> tuple[float, ...]:
        return self.start, self.end

    def text(self) -> str:
        figures = [repr(getattr(self, field)).removesuffix(".0") for field in self._figures()]
        return ":".join([self.name, *figures, *([f"{self.span}{self.unit}"] if self.span else [])])

    def _length(self) -> str:
        return f" over {self.span:,} {self.unit}" if self.span else ""

    def __str__(self) -> str:
        if self.start == self.end:
            return f"{self.start:g}"
        return f"{self.name} from {self.start:g} to {self.end:g}{self._length()}"


class Linear(Ramp):
    """Changes by the same amount at each step or episode."""

    name = "linear"

    def part(self, shape: tuple[int, ...], ahead: int) -> Any:
        return self._ramp("Linear")


class Exponential(Ramp):
    """Changes by the same factor at each step or episode."""

    name = "exponential"

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.start, self.end) < 1e-100:
            raise ValueError(
                f"the {self.name} schedule never reaches 0; start and end above 0, or use linear"
            )

    def part(self, shape: tuple[int, ...], ahead: int) -> Any:
        return self._ramp("Exponential")


@dataclass(frozen=True)
class Harmonic(Exponential):
    """min(most, c / n) at the n-th visit, where c falls exponentially from `start` to `end`."""

    most: float = 1.0
    name = "harmonic"
    by_visits = True

    def part(self, shape: tuple[int, ...], ahead: int) -> Any:
        from tdlab.kernel import schedules

        return schedules.Harmonic(super().part(shape, ahead), self.most, ahead, np.zeros(shape, np.int64))

    def extremes(self) -> tuple[float, ...]:
        return (self.most,)

    def __str__(self) -> str:
        if self.start == self.end:
            return f"min({self.most:g}, {self.start:g}/visits)"
        return f"min({self.most:g}, c/visits) with c from {self.start:g} to {self.end:g}{self._length()}"


@dataclass(frozen=True)
class Visits(Schedule):
    """start / n^omega at the n-th visit: of a pair for α, and of a state for ε and the temperature."""

    omega: float = 1.0
    start: float = 1.0
    name = "visits"
    by_visits = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "omega", checks.number("omega", self.omega, 0, 1))
        object.__setattr__(self, "start", checks.number("a schedule's start", self.start))

    def part(self, shape: tuple[int, ...], ahead: int) -> Any:
        from tdlab.kernel import schedules
        from tdlab.kernel.counts import PowerLaw

        counts, rates = np.zeros(shape, np.int64), np.full(shape, self.start)
        return schedules.Visits(PowerLaw.of(self.start, self.omega), ahead, counts, rates)

    def extremes(self) -> tuple[float, ...]:
        return (self.start,)

    def text(self) -> str:
        return f"{self.name}:{self.omega!r}:{self.start!r}"

    def __str__(self) -> str:
        return f"{self.start:g}/visits^{self.omega:g}"


Rate = float | Ramp | Visits
KINDS: dict[str, Any] = {kind.name: kind for kind in (Linear, Exponential, Harmonic, Visits)}
FORMS = "a number, or a schedule such as linear:0.5:0, exponential:1:0.01:200episodes or visits:0.8"


def by_visits(value: Any) -> bool:
    """Whether a setting is a schedule that counts visits."""
    return isinstance(value, Schedule) and value.by_visits


def rate(name: str, value: object, high: float = 1.0) -> Rate:
    """A number or a schedule, checked to stay from 0 to `high`. Text and saved forms are read too."""
    if isinstance(value, str):
        value = _parse(name, value)
    elif isinstance(value, dict):
        kind = KINDS[checks.one_of("schedule", value.get("schedule"), KINDS)]
        value = kind(**{key: item for key, item in value.items() if key != "schedule"})
    if not isinstance(value, Ramp | Visits):
        return checks.number(name, value, 0, high)
    for extreme in value.extremes():
        checks.number(name, extreme, 0, high)
    return value


def plain(value: Any) -> Any:
    """A setting as JSON can hold it."""
    if isinstance(value, Ramp | Visits):
        return {"schedule": value.name, **dataclasses.asdict(value)}
    return value


def _parse(name: str, text: str) -> Rate:
    """From "kind:figure:figure". A ramp may end with its length, such as ":200episodes"."""
    kind, *words = (word.strip() for word in text.split(":"))
    refusal = ValueError(f"{name} must be {FORMS}; not {text!r}")
    if not words:
        try:
            return float(kind)
        except ValueError:
            raise refusal from None
    schedule = KINDS[checks.one_of("schedule", "exponential" if kind == "exp" else kind.lower(), KINDS)]
    has_length = issubclass(schedule, Ramp) and (
        len(words) > len(schedule._figures()) or words[-1].endswith(("steps", "episodes"))
    )
    span = re.fullmatch(r"(.*?)\s*(steps|episodes|)", words.pop()) if has_length else None
    try:
        figures = [float(word) for word in words]
        length = {span[2] or "steps": from_text.number(name, span[1])} if span else {}
    except ValueError:
        raise refusal from None
    try:
        parsed: Rate = schedule(*figures, **length)
    except TypeError:
        raise refusal from None
    return parsed
