"""Checks on what users give us. Each error says what is wrong and what would be right."""

import difflib
import math
import numbers
import secrets
import sys
from collections.abc import Iterable

LONGEST = 2**31 - 1
"""The most steps in an episode, since lengths are recorded in 32 bits."""


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    _check_magnitude(name, value)
    if not (low <= float(value) <= high and math.isfinite(value)):
        wanted = "a finite number" if low == -math.inf else f"at least {low:g} and finite"
        wanted = wanted if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be {wanted}, not {value}")
    return float(value) + 0.0  # which turns −0 into 0


def whole(name: str, value: object, low: int = 0, high: int = 2**62) -> int:
    """A whole number from `low` to `high`. 1e6 counts as one."""
    if type(value) is int and low <= value <= high:
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    _check_magnitude(name, value)
    if not (math.isfinite(value) and value == math.floor(value)):
        raise ValueError(f"{name} must be a whole number, not {value}")
    result = int(math.floor(value))  # noqa: RUF046 (NumPy integers become Python ones)
    if not low <= result <= high:
        bound = f"at least {low:,}" if result < low else f"at most {high:,}"
        raise ValueError(f"{name} must be {bound}, not {result:,}")
    return result


def _check_magnitude(name: str, value: object) -> None:
    """Refuse an integer that is too large to convert to a float or to print in a message."""
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise ValueError(f"{name} is too large: it has more than 300 digits")


def flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def seed_or_random(seed: object) -> int:
    """The user's seed, checked, or else a random one that is short enough to type again."""
    return secrets.randbits(32) if seed is None else whole("seed", seed, 0, 2**64 - 1)


def one_of(kind: str, name: object, known: Iterable[str]) -> str:
    """Return `name` if it is known. Otherwise raise an error that suggests a known one."""
    known = list(known)
    if not isinstance(name, str) or name not in known:
        raise ValueError(f"unknown {kind} {name!r}; {suggestion(str(name), known)}")
    return name


def suggestion(name: str, known: Iterable[str]) -> str:
    """Advice for an unknown name: "did you mean ...?" if one is close, or else the list of known names."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    if nearest:
        return f"did you mean {by_lower_case[nearest[0]]!r}?"
    return f"choose from {', '.join(by_lower_case.values())}"
