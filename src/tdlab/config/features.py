"""The values of `features=`: ways to generalise over continuous observations."""

import dataclasses
import inspect
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from tdlab.base import checks, from_text
from tdlab.base.user_code import python_object

Counts = int | Sequence[int]
"""One number for all dimensions, or one for each."""
OPTIONAL = {"edges", "displacement", "scale"}
"""Fields that are not stored at their default. List each new one: folders find runs by what is stored."""


def bounds(name: str, value: Any) -> tuple[float, ...]:
    """Read `low` or `high`: a number for each dimension."""
    try:
        listed = np.array(from_text.numbers(name, value) if isinstance(value, str) else value, float).ravel()
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be a number for each dimension, not {value!r}") from None
    if not listed.size or not np.isfinite(listed).all():
        raise ValueError(f"{name} must be finite numbers, not {value!r}")
    return tuple(listed.tolist())


@dataclass(frozen=True)
class Features:
    """A way to represent continuous observations. `low` and `high` are by default the env's own bounds."""

    _: KW_ONLY
    low: Any = None
    high: Any = None

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for name in ("low", "high"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, bounds(name, getattr(self, name)))

    def _whole(self, name: str, low: int, high: int, several: bool = True) -> None:
        value = getattr(self, name)
        if several and np.ndim(value):
            object.__setattr__(self, name, tuple(checks.whole(name, item, low, high) for item in value))
        else:
            object.__setattr__(self, name, checks.whole(name, value, low, high))

    def plain(self) -> dict[str, Any]:
        """As JSON can hold it."""
        omitted = {f.name for f in dataclasses.fields(self) if getattr(self, f.name) == f.default} & OPTIONAL
        stored = {name: value for name, value in dataclasses.asdict(self).items() if name not in omitted}
        return {"features": self.name, **stored}

    def __str__(self) -> str:
        """In the form that the command reads."""
        fields = sorted(dataclasses.fields(self), key=lambda field: bool(field.kw_only))
        changed = {f.name: getattr(self, f.name) for f in fields if getattr(self, f.name) != f.default}
        return ":".join(
            [self.name, *(f"{key}={'/'.join(map(str, np.ravel(value)))}" for key, value in changed.items())]
        )


@dataclass(frozen=True)
class Bins(Features):
    """A grid whose cells are the states of a table, so that every tabular method works.

    It has `bins` equal cells along each dimension, or is cut at `edges`: one list for all dimensions, or a
    list for each. As in `numpy.digitize`, n edges make n + 1 cells.
    """

    bins: Any = 10
    edges: Any = dataclasses.field(default=None, kw_only=True)
    name = "bins"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.edges is None and _is_nested(self.bins):
            object.__setattr__(self, "edges", self.bins)
            object.__setattr__(self, "bins", Bins.bins)
        self._whole("bins", 1, 10**9)
        if self.edges is not None:
            if (self.bins, self.low, self.high) != (Bins.bins, None, None):
                raise ValueError("edges say where every cell lies; leave out bins, low and high")
            lists = self.edges if _is_nested(self.edges) else [self.edges]
            object.__setattr__(self, "edges", tuple(map(_edges, lists)))

    def __str__(self) -> str:
        if self.edges is None:
            return super().__str__()
        return f"bins:edges={';'.join('/'.join(map(str, edges)) for edges in self.edges)}"


def _is_nested(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) or np.ndim(value) > 0
    return is_list and any(np.ndim(item) for item in value)


def _edges(given: Any) -> tuple[float, ...]:
    """The edges of one dimension. The outer cells have no end, so an edge at ±inf adds nothing."""
    try:
        edges = np.array(given, float).ravel()
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"edges must be a list of numbers for each dimension, not {given!r}") from None
    if np.isnan(edges).any() or not (edges[1:] > edges[:-1]).all():
        raise ValueError(f"the edges of a dimension must rise, and {edges.tolist()} do not")
    return tuple(edges[np.isfinite(edges)].tolist())


@dataclass(frozen=True)
class Tiles(Features):
    """Several shifted grids. If they would have more than `size` tiles in all, those are hashed.

    Along each dimension, a tiling lies `displacement` / `tilings` of a tile beyond the one before it.
    """

    tilings: int = 8
    tiles: Counts = 8
    size: int = 2**20
    displacement: Counts | None = dataclasses.field(default=None, kw_only=True)
    name = "tiles"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("tilings", 1, 1024, several=False)
        self._whole("tiles", 1, 10**6)
        self._whole("size", self.tilings, 2**31, several=False)
        if self.displacement is not None:
            self._whole("displacement", 0, 10**6)


def default_displacement(tilings: int, dimensions: int) -> list[int]:
    """1, 3, 5, … (Miller & Glanz 1996), but only numbers that are coprime with the number of tilings.

    With any other number, several tilings would cut that dimension at the same places. Such a number is
    replaced by the coprime one that the other dimensions use least.
    """
    displacement = [(2 * d + 1) % tilings for d in range(dimensions)]
    uses = {step: displacement.count(step) for step in range(tilings) if math.gcd(step, tilings) == 1}
    for d, step in enumerate(displacement):
        if step not in uses:
            displacement[d] = min(uses, key=uses.__getitem__)
            uses[displacement[d]] += 1
    return displacement


@dataclass(frozen=True)
class Fourier(Features):
    """Cosines of up to `order` half-waves along each dimension, in every combination."""

    order: Counts = 3
    name = "fourier"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("order", 0, 10**6)


@dataclass(frozen=True)
class Rbf(Features):
    """Gaussians on a grid of `centres`, with a standard deviation of `width` times their spacing."""

    centres: Counts = 8
    width: float = 0.6
    name = "rbf"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("centres", 2, 10**6)
        object.__setattr__(self, "width", checks.number("width", self.width, 0.1, 100))


UNITS = ("linear", "sigmoid", "tanh")


@dataclass(frozen=True)
class Network(Features):
    """A network for each action, with `hidden` units in each layer.

    `coding` is how many shifted sigmoids code each coordinate; with 0 it goes in as it is, scaled to ±1 if
    it has bounds. Weights start uniform within ±`spread` / √(inputs to the unit). The output is multiplied
    by `scale`, which should be about the size of the differences between values.
    """

    hidden: Counts = 32
    activation: str = "tanh"
    output: str = "linear"
    coding: Counts = 0
    spread: float = 1.0
    scale: float = 1.0
    name = "network"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("hidden", 1, 10**6)
        self._whole("coding", 0, 100)
        for name in ("activation", "output"):
            checks.one_of(name, getattr(self, name), UNITS)
        object.__setattr__(self, "spread", checks.number("spread", self.spread, 0))
        object.__setattr__(self, "scale", checks.number("scale", self.scale, 1e-100))


KINDS = {kind.name: kind for kind in Features.__subclasses__()}


def features(name: str, value: Any) -> Any:
    """From an object, a function, a saved form, or text such as "tiles:tilings=16" or "file.py:name"."""
    if isinstance(value, str) and ".py:" in value:
        value = python_object(value)
    if isinstance(value, str):
        kind, *words = value.split(":")
        return _made(kind, [_read(word) for word in words if "=" not in word], dict(_pairs(words)))
    if isinstance(value, dict):
        return _made(
            value.get("features"), [], {key: item for key, item in value.items() if key != "features"}
        )
    if value in KINDS.values():
        return value()
    if not (isinstance(value, Features) or callable(value)):
        raise TypeError(
            f"{name} must be tdlab.Bins, Tiles, Fourier, Rbf, Network or a function, not {value!r}"
        )
    return value


def _made(kind: Any, listed: list[Any], named: dict[str, Any]) -> Features:
    cls = KINDS[checks.one_of("kind of features", str(kind).lower(), KINDS)]
    for key in named:
        checks.one_of(f"setting of {cls.name}", key, [field.name for field in dataclasses.fields(cls)])
    try:
        inspect.signature(cls).bind(*listed, **named)
    except TypeError:
        known = ", ".join(field.name for field in dataclasses.fields(cls) if not field.kw_only)
        raise ValueError(f"{cls.name} takes {known}, each at most once") from None
    return cls(*listed, **named)


def _pairs(words: list[str]) -> list[tuple[str, Any]]:
    pairs = (from_text.pair("a setting of the features", word) for word in words if "=" in word)
    return [(key, _read(text)) for key, text in pairs]


def _read(text: str) -> Any:
    """Parse a list written with slashes.

    On the command line, commas separate the values of a sweep. Semicolons separate lists.
    """
    if ";" in text:
        return [np.ravel(_read(part)).tolist() if part else [] for part in text.split(";")]
    if "/" in text:
        return [_read(word) for word in text.split("/")]
    return text if text.isalpha() else from_text.number("a setting of the features", text)
