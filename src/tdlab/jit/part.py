"""Parts: small frozen dataclasses of arrays, numbers and other parts, whose methods are compiled.

A part is written for one run and serves a whole batch of them:

- a writable array has a leading axis of runs, and the methods see only their own run's row
  (with one record per run, they see that record);
- a read-only array is shared by all runs;
- a `Fixed` number is a constant to the compiler, which then unrolls the loops over it.
"""

import dataclasses
import functools
import hashlib
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from tdlab.base.arrays import Array, aligned_zeros
from tdlab.jit import calls
from tdlab.jit.cache import USERS_MARK
from tdlab.jit.compiler import INLINED

AnyArray = TypeVar("AnyArray", bound=Array)


@dataclass_transform(frozen_default=True)
class Part:
    """Subclass it, declare the fields as in a dataclass, and write methods that allocate nothing."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)

    def is_valid(self) -> bool:
        """Whether one run's loaded counts and indices stay within its arrays. Called from Python."""
        return True


AnyPart = TypeVar("AnyPart", bound=Part)


class Fixed(int):
    """A count that is compiled in. Each value compiles anew, so it is for small counts only."""


def fixed_if_small(number: int) -> int:
    return Fixed(number) if number <= 8 else number


def shared(array: AnyArray) -> AnyArray:
    """A read-only view: the same array for every run."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view  # type: ignore[return-value]


def fields(part: Part) -> dict[str, Any]:
    return {name: getattr(part, name) for name in part.__match_args__}  # type: ignore[attr-defined]


def per_run_arrays(part: Part, prefix: str = "") -> dict[str, Array]:
    """Every writable array in a part, keyed by its dotted path of field names."""
    found = {}
    for name, field in fields(part).items():
        if isinstance(field, Part):
            found.update(per_run_arrays(field, f"{prefix}{name}."))
        elif isinstance(field, np.ndarray) and field.flags.writeable:
            found[prefix + name] = field
    return found


def with_arrays(part: AnyPart, arrays: Mapping[str, Array], prefix: str = "") -> AnyPart:
    """A copy of the part in which the arrays at these dotted paths are replaced."""
    changes = {
        name: with_arrays(field, arrays, f"{prefix}{name}.")
        if isinstance(field, Part)
        else arrays.get(prefix + name, field)
        for name, field in fields(part).items()
    }
    return type(part)(**changes)


def parts_of(part: Part) -> Iterator[Part]:
    """The part and every part nested in it."""
    yield part
    for field in fields(part).values():
        if isinstance(field, Part):
            yield from parts_of(field)


def widened(array: Array, length: int) -> Array:
    """A per-run array with longer rows, padded with zeros."""
    wider = np.zeros((len(array), length, *array.shape[2:]), array.dtype)
    wider[:, : array.shape[1]] = array
    return wider


def record(cls: type) -> np.dtype[Any]:
    """The NumPy record whose fields a class annotates. The class itself only serves as their type."""
    return np.dtype(list(inspect.get_annotations(cls).items()), align=True)


def records(cls: type, shape: int | tuple[int, ...]) -> Array:
    """An array of such records. Each field starts at the default that the class gives it, or else at 0."""
    array = aligned_zeros(*np.atleast_1d(shape).tolist(), dtype=record(cls))
    for name in array.dtype.names or ():
        if hasattr(cls, name):
            array[name] = getattr(cls, name)
    return array


class PartType(types.Type):  # type: ignore[misc]
    """Numba's type for a part: its class, the types of its fields and its fixed counts."""

    def __init__(self, cls: type, members: tuple[tuple[str, Any], ...]) -> None:
        self.cls, self.members = cls, dict(members)
        description = repr((_label(cls), [(name, str(member)) for name, member in members]))
        mark = USERS_MARK if USERS_MARK in description else ""
        super().__init__(f"{mark}{cls.__name__}_{hashlib.sha256(description.encode()).hexdigest()[:16]}")

    def __reduce__(self) -> tuple[Any, ...]:
        return PartType, (self.cls, tuple(self.members.items()))


_definitions = itertools.count()


@functools.cache
def _label(cls: type) -> str:
    """A unique name for each definition, so that a notebook cell that is run again gets new code."""
    if cls.__module__.startswith("tdlab.kernel."):
        return f"{cls.__module__}.{cls.__qualname__}"
    return f"{USERS_MARK}{next(_definitions)}"


@functools.cache
def _template(method: Callable[..., Any]) -> type:
    """A user's method brings its own options."""
    return calls.template(method, getattr(method, "jit_options", INLINED))


@register_model(PartType)
class _Model(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, part: PartType) -> None:
        super().__init__(manager, part, [(name, types.unliteral(t)) for name, t in part.members.items()])

    # A part is passed whole. Numba would take it apart at every call, into a hundred numbers.

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = PartType

    def generic_resolve(self, part: PartType, name: str) -> Any:
        if name not in part.members and inspect.isfunction(method := getattr(part.cls, name, None)):
            return calls.Method(_template(method), part)
        return part.members.get(name)


@lower_getattr_generic(PartType)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, part: PartType, value: Any, name: str) -> Any:
    member = part.members[name]
    if isinstance(member, types.IntegerLiteral):
        return context.get_constant(types.int64, member.literal_value)
    return builder.extract_value(value, list(part.members).index(name))
