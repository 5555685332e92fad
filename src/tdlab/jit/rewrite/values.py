"""What the pass knows of a value. Anything that is not a `Value` is a constant, and stands for itself."""

import dataclasses
import enum
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

SMALLEST, LARGEST = -(2**63), 2**63 - 1
PYTHON_KINDS = {bool: "bool", int: "int64", float: "float64"}
PYTHON_TYPES = {kind: cls for cls, kind in PYTHON_KINDS.items()}


class Uncompilable(TypeError):
    """A user's code cannot be compiled. The message says where and why."""


class Unsupported(Exception):
    """The current operation cannot be compiled. The message says why, and what to write instead."""


class Raises(Exception):
    """Python would raise this error here. Without an error, only Python can go on from here."""

    def __init__(self, error: BaseException | None = None) -> None:
        self.error = error


class Split(Exception):
    """The current call must be made once for each option of one of its arguments."""

    def __init__(self, argument: Any, choice: "Choice | None" = None) -> None:
        self.argument, self.choice = argument, choice or argument


class Marker(enum.Enum):
    UNSET = "a variable without a value"
    NULL = "the empty slot that Python keeps beside a function that it is about to call"


UNSET, NULL = Marker


class Value:
    """A value that is known only when the code runs. Its `code` is a variable's name, or a literal."""


@dataclass(frozen=True)
class Number(Value):
    """`kind` names a NumPy dtype. Whatever it is, the variable is a bool, an int64 or a float64."""

    code: str
    kind: str
    numpy: str = "False"
    """Code for whether it is one of NumPy's scalars, whose arithmetic differs from Python's."""
    likely: int = dataclasses.field(default=1, compare=False)
    """A guess at its value, from which the shapes of arrays are guessed."""

    @property
    def storage(self) -> str:
        return storage_of(self.kind)

    def sample(self, numpy: bool = False) -> Any:
        """A constant of the same class. `numpy` decides where that is not known in advance."""
        is_numpy = self.numpy == "True" or (numpy and self.numpy != "False")
        return np.dtype(self.kind).type(1) if is_numpy else PYTHON_TYPES[self.kind](1)


@dataclass(frozen=True)
class Array(Value):
    """A NumPy array. Its `shape` is the likely one: code that relies on it checks it."""

    code: str
    kind: str
    shape: tuple[int, ...]
    shared: bool = False
    """Whether it is, or may be a view of, an array that outlives the call."""


@dataclass(frozen=True)
class Growing(Value):
    """A list whose length is not known in advance. `site` is the place in the code that made it."""

    code: str
    site: Hashable


@dataclass(eq=False)
class Box(Value):
    """A tuple, list, dict or object whose keys are known in advance. A sequence's keys are 0, 1, ..."""

    cls: Any
    items: dict[Any, Any]
    site: Hashable = None
    locked: bool = False
    """Set if it may not be changed, since it is not known which other names refer to it."""


@dataclass(frozen=True, eq=False)
class Choice(Value):
    """One of several values that no single variable could hold, such as strings, or an int and a float."""

    tag: str
    options: tuple[Any, ...]

    def without(self, excluded: Any, let: Callable[[str], str]) -> Any:
        """The choice, given that it is not this constant. `let` makes a new variable."""
        places = [place for place, option in enumerate(self.options) if option is excluded]
        others = tuple(option for option in self.options if option is not excluded)
        if not places or len(others) == 1:
            return others[0] if places else self
        return Choice(let(f"{self.tag} - np.int64({self.tag} > {places[0]})"), others)


def storage_of(kind: str) -> str:
    return "bool" if kind == "bool" else "float64" if kind.startswith("float") else "int64"


def is_constant(*values: Any) -> bool:
    return not any(isinstance(value, Value) for value in values)


def options_of(value: Any) -> tuple[Any, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def literal(number: Any) -> str:
    if isinstance(number, float) and math.isnan(number):
        return "nan"
    return f"({number!r})" if repr(number).startswith("-") else repr(number)


def as_number(value: Any) -> Number | None:
    """The value as a `Number`, if it is a number that fits a variable."""
    if isinstance(value, Number):
        return value
    is_numpy = isinstance(value, np.bool_ | np.integer | np.float32 | np.float64)
    plain = value.item() if is_numpy else value
    if type(plain) not in PYTHON_KINDS or (type(plain) is int and not SMALLEST <= plain <= LARGEST):
        return None
    kind = value.dtype.name if is_numpy else PYTHON_KINDS[type(plain)]
    return Number(literal(plain), kind, str(is_numpy), plain if type(plain) is int else 1)


def class_of(value: Any) -> Any:
    if isinstance(value, Box):
        return value.cls
    if isinstance(value, Number):
        return type(value.sample())
    return np.ndarray if isinstance(value, Array) else list if isinstance(value, Growing) else type(value)


def is_a(value: Any, classes: Any) -> bool:
    return issubclass(class_of(value), classes)


def items_of(value: Any) -> list[Any] | None:
    """The items of a tuple or list whose length is known."""
    if isinstance(value, Box) and is_a(value, tuple | list):
        return list(value.items.values())
    return list(value) if isinstance(value, tuple | list) else None


def tuple_of(items: Iterable[Any], cls: Any = tuple) -> Any:
    items = list(items)
    return tuple.__new__(cls, items) if is_constant(*items) else Box(cls, dict(enumerate(items)))


def is_immutable(value: Any) -> bool:
    """Whether no code could tell it from a copy."""
    if isinstance(value, Choice):
        return all(map(is_immutable, value.options))
    if isinstance(value, Box):
        is_frozen = dataclasses.is_dataclass(value.cls) and value.cls.__dataclass_params__.frozen  # type: ignore[union-attr]
        return (is_a(value, tuple) or is_frozen) and all(map(is_immutable, value.items.values()))
    return not isinstance(value, Array | Growing)


def copied(value: Any, copies: dict[int, Any]) -> Any:
    """The value with copies of its boxes, so that one path's changes do not show on another."""
    if isinstance(value, Choice) and any(isinstance(option, Box) for option in value.options):
        return Choice(value.tag, tuple(copied(option, copies) for option in value.options))
    if not isinstance(value, Box):
        return value
    if id(value) not in copies:
        copy = copies[id(value)] = Box(value.cls, {}, value.site, value.locked)
        copy.items = {key: copied(item, copies) for key, item in value.items.items()}
    return copies[id(value)]


def sample_of(value: Any) -> Any:
    """A constant of the same form, on which Python shows what type an operation gives, or what error."""
    if isinstance(value, Number):
        is_count = value.kind == "int64" and 1 < value.likely <= 10**6
        return type(value.sample())(value.likely) if is_count else value.sample()
    if isinstance(value, Array):
        is_square = len(value.shape) == 2 and value.shape[0] == value.shape[1] <= 1000
        return np.eye(value.shape[0], dtype=value.kind) if is_square else np.ones(value.shape, value.kind)
    if isinstance(value, Choice):
        return sample_of(value.options[0])
    if isinstance(value, Box) and value.cls is slice:
        return slice(*map(sample_of, value.items.values()))
    if isinstance(value, Box) and is_a(value, tuple | list):
        return (tuple if is_a(value, tuple) else list)(map(sample_of, value.items.values()))
    if isinstance(value, Value):
        raise Unsupported(f"a {class_of(value).__name__} cannot be used in this way; use its numbers")
    return value.copy() if isinstance(value, np.ndarray) else value


def split_choices(values: Sequence[Any]) -> None:
    for value in values:
        if isinstance(value, Choice):
            raise Split(value)


def split_numpy(*numbers: Number) -> None:
    """For an operation whose result depends on whether these numbers are Python's or NumPy's."""
    for number in numbers:
        if number.numpy not in ("True", "False"):
            options = tuple(dataclasses.replace(number, numpy=flag) for flag in ("False", "True"))
            raise Split(number, Choice(number.numpy, options))
