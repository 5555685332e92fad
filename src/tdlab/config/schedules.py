"""Schedules for α and ε, as users write them."""

import dataclasses
import re
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

from tdlab.base import checks

MAX_STEPS = 10**12
"""More than an hour's work at full speed."""


@dataclass(frozen=True)
class Ramp:
    """From `start` to `end` over so many steps or episodes, and `end` ever after.

    With neither, it spans the budget of the next `learn`. The agent sets `origin`, where it starts.
    """

    start: float
    end: float
    _: KW_ONLY
    steps: int | None = None
    episodes: int | None = None
    origin: int = 0

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for field in ("start", "end"):
            object.__setattr__(self, field, checks.number(f"a schedule's {field}", getattr(self, field)))
        if self.steps is not None and self.episodes is not None:
            raise ValueError("a schedule runs over steps or over episodes, not both")
        if self.span is not None:
            object.__setattr__(
                self, self.unit, checks.whole(f"a schedule's {self.unit}", self.span, 1, MAX_STEPS)
            )
        checks.whole("a schedule's origin", self.origin)

    @property
    def unit(self) -> str:
        return "steps" if self.episodes is None else "episodes"

    @property
    def span(self) -> int | None:
        return self.steps if self.episodes is None else self.episodes

    def over(self, unit: str, span: int, origin: int) -> Self:
        return dataclasses.replace(self, origin=origin, **{unit: span})  # type: ignore[arg-type]

    def at(self, time: int) -> float:
        """The value when the count of steps or episodes is `time`."""
        return self.between(min((time - self.origin) / self.span, 1.0)) if self.span else self.start

    def between(self, share: float) -> float:
        raise NotImplementedError

    def __str__(self) -> str:
        span = f" over {self.span:,} {self.unit}" if self.span else ""
        return f"{self.name} from {self.start:g} to {self.end:g}{span}"


class Linear(Ramp):
    """Changes by the same amount at each step or episode."""

    name = "linear"

    def between(self, share: float) -> float:
        return self.end + (self.start - self.end) * (1 - share)


class Exponential(Ramp):
    """Changes by the same factor at each step or episode."""

    name = "exponential"

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.start, self.end) < 1e-100:
            raise ValueError(
                "an exponential schedule never reaches 0; start and end above 0, or use a linear one"
            )

    def between(self, share: float) -> float:
        return float(self.end * (self.start / self.end) ** (1 - share))


@dataclass(frozen=True)
class Visits:
    """start / n^omega at the n-th visit: of a pair for α, and of a state for ε and the temperature."""

    omega: float = 1.0
    start: float = 1.0

    name: ClassVar[str] = "visits"

    def __post_init__(self) -> None:
        object.__setattr__(self, "omega", checks.number("omega", self.omega, 0, 1))
        object.__setattr__(self, "start", checks.number("a schedule's start", self.start))

    def __str__(self) -> str:
        return f"{self.start:g}/visits^{self.omega:g}"


Rate = float | Ramp | Visits
KINDS: dict[str, Any] = {"linear": Linear, "exponential": Exponential, "visits": Visits}
FORMS = "a number, or a schedule such as linear:0.5:0, exponential:1:0.01:200episodes or visits:0.8"


def rate(name: str, value: object, high: float = 1.0) -> Rate:
    """A number or a schedule, checked to stay from 0 to `high`. Text and saved forms are read too."""
    if isinstance(value, str):
        value = _parse(name, value)
    elif isinstance(value, dict):
        kind = KINDS[checks.one_of("schedule", value.get("schedule"), KINDS)]
        value = kind(**{key: item for key, item in value.items() if key != "schedule"})
    if isinstance(value, Ramp | Visits):
        checks.number(name, value.start, 0, high)
        checks.number(name, getattr(value, "end", 0), 0, high)
        return value
    return checks.number(name, value, 0, high)


def plain(value: Any) -> Any:
    """A setting as JSON can hold it."""
    return (
        {"schedule": value.name, **dataclasses.asdict(value)} if isinstance(value, Ramp | Visits) else value
    )


def _parse(name: str, text: str) -> Rate:
    kind, *words = (word.strip() for word in text.split(":"))
    span = re.fullmatch(r"(.+?)\s*(steps|episodes|)", words.pop()) if len(words) == 3 else None
    try:
        if not words:
            return float(kind)
        figures = [float(word) for word in words]
        length = {span[2] or "steps": checks.count(name, span[1])} if span else {}
    except ValueError:
        raise ValueError(f"{name} must be {FORMS}; not {text!r}") from None
    schedule = KINDS[checks.one_of("schedule", "exponential" if kind == "exp" else kind.lower(), KINDS)]
    try:
        parsed: Rate = schedule(*figures, **length)
    except TypeError:
        raise ValueError(f"{name} must be {FORMS}; not {text!r}") from None
    return parsed
