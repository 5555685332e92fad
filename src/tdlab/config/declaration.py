"""What a setting declares about itself. The settings themselves are in `settings.py`."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np


class Need(NamedTuple):
    """A condition on another setting: that it has `value` or, if `value` is None, that it is set."""

    setting: str
    value: Any = None
    about: str = ""
    is_implied: bool = False
    """Whether giving the dependent setting also sets the other one to `value`, if the user left it out."""
    is_absent: bool = False
    """Whether the condition is instead that the other setting is not set."""

    def is_met(self, values: Mapping[str, Any]) -> bool:
        found = values[self.setting]
        if self.is_absent:
            return found is None
        return found is not None if self.value is None else bool(found == self.value)

    def __str__(self) -> str:
        wanted = self.setting if self.value is None else f"{self.setting}={self.value!r}"
        if self.is_absent:
            wanted = f"a learner without {wanted}"
        return f"{wanted}, {self.about}" if self.about else wanted


@dataclass(frozen=True)
class Setting:
    """One setting's default, check and help text, and how it relates to the others."""

    default: Any
    check: Callable[[str, Any], Any]
    """Takes the name and a given value. Returns the value to use, or raises."""
    kind: type
    """How the command reads it: bool is a flag, str is passed to `check` as typed, and float is a number."""
    meaning: str
    _: KW_ONLY
    may_change: bool = False
    """Whether it may change in the middle of a run."""
    needs: tuple[Need, ...] = ()
    """Unless all of these are met, the setting is None, and giving it is an error."""
    off: Any = None
    """A value that turns it off, as None does."""
    excludes: Mapping[str, str] = field(default_factory=dict)
    """The settings that cannot be on together with it, each with the reason."""
    needs_table: bool = False
    """Whether it is refused with function approximation."""
    depends_on_algorithm: bool = False
    """Whether it is refused unless the algorithm lists it in `goes_with`."""
    sequence: Literal["sweep", "value", "table"] = "sweep"
    """What a sequence means: values to compare, one value, or one value if it is a sequence of rows."""
    shown_at_default: bool = True
    """Whether a summary of the settings mentions it when it has its default value."""

    def is_on(self, value: Any) -> bool:
        return value is not None and (self.off is None or bool(value != self.off))


def is_sweep(setting: Setting | None, value: Any) -> bool:
    """Whether `value` lists several values to compare. `setting` is None for one of a user's own class."""
    if not isinstance(value, list | tuple | range | np.ndarray):
        return False
    if setting is not None and setting.sequence == "table":
        return not len(value) or np.ndim(value[0]) != 1
    return setting is None or setting.sequence == "sweep"
