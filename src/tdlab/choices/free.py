"""The settings that a fit is free to choose: their bounds, their priors and the scale of the search."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.config.settings import SETTINGS

MOST_CURVED, CURVE_FROM_ZERO = 12.0, 4.0


class Free(NamedTuple):
    """The search moves a position from 0 to 1, which stands for a value from `low` to `high`."""

    name: str
    low: float
    high: float
    is_whole: bool
    prior: Any
    """None, or a distribution with `logpdf`."""

    @property
    def curve(self) -> float:
        """Positive bounds give a logarithmic scale, on which a rate and a temperature trade off linearly."""
        if self.low > 0:
            return min(math.log(self.high / self.low), MOST_CURVED)
        return CURVE_FROM_ZERO if self.low == 0 else 1e-9

    def value(self, position: Array) -> Array:
        share = np.expm1(self.curve * position) / math.expm1(self.curve)
        return np.where(position < 1, self.low + (self.high - self.low) * share, self.high)

    def slope(self, position: Array) -> Array:
        """The derivative of `value`."""
        return (self.high - self.low) * self.curve * np.exp(self.curve * position) / math.expm1(self.curve)


def named(free: Any) -> dict[str, Any]:
    """What the user gave, as bounds or None by name."""
    given = (
        dict(free) if isinstance(free, Mapping) else dict.fromkeys([free] if isinstance(free, str) else free)
    )
    if not all(isinstance(name, str) for name in given):
        raise TypeError(f"free must be a list of settings' names, or a dict of their bounds, not {free!r}")
    return given


def free_settings(
    given: dict[str, Any], priors: Mapping[str, Any], own: Mapping[str, Any], rewards: Array
) -> list[Free]:
    """`own` has the defaults of the user's own settings. A prior may also stand in the place of bounds."""
    for name, prior in priors.items():
        checks.one_of("free setting", name, given)
        if not hasattr(prior, "logpdf"):
            raise TypeError(f"the prior of {name} needs a logpdf method, as scipy.stats.beta(2, 2) has")
    found = []
    for name, bounds in given.items():
        is_whole, prior = _is_whole(checks.one_of("setting", name, [*SETTINGS, *own]), own), priors.get(name)
        if hasattr(bounds, "logpdf"):
            bounds, prior = None, bounds
        bounds = _usual_bounds(name, own, prior, rewards) if bounds is None else bounds
        found.append(Free(name, *_checked(name, bounds, is_whole, own), is_whole, prior))
    return found


def _is_whole(name: str, own: Mapping[str, Any]) -> bool:
    try:
        example = own[name] if name in own else SETTINGS[name].check(name, 1)
    except (TypeError, ValueError):
        example = None
    if type(example) not in (int, float):
        raise ValueError(f"{name} is not a number, so it cannot be free; fit with each value, and compare")
    return type(example) is int


def _usual_bounds(name: str, own: Mapping[str, Any], prior: Any, rewards: Array) -> tuple[float, float]:
    low, high = min(rewards.min(), 0.0), max(rewards.max(), 0.0)
    scale = high - low or 1.0
    usual = dict.fromkeys(("alpha", "gamma", "lam", "epsilon", "beta"), (0.0, 1.0))
    usual |= {"temperature": (scale / 100, scale * 100), "initial_q": (low - scale, high + scale)}
    if name in usual and name not in own:
        return usual[name]
    if hasattr(prior, "ppf"):
        return prior.ppf(1e-6), prior.ppf(1 - 1e-6)
    raise ValueError(f"{name} needs bounds: free={{{name!r}: (low, high)}}, or --free {name}=LOW:HIGH")


def _checked(name: str, bounds: Any, is_whole: bool, own: Mapping[str, Any]) -> tuple[float, float]:
    if not isinstance(bounds, tuple | list | np.ndarray) or len(bounds) != 2:
        raise TypeError(f"the bounds of {name} must be a pair (low, high), not {bounds!r}")
    check: Any = checks.whole if is_whole else checks.number
    low, high = (check(f"a bound of {name}", bound, -(2**62)) for bound in bounds)
    if not low < high:
        raise ValueError(f"the bounds of {name} are {low:g} and {high:g}; the first must be the lower")
    if name not in own:
        for bound in (low, high):
            SETTINGS[name].check(name, bound)
    return low, high
