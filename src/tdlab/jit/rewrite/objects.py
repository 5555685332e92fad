"""Objects: making them, their attributes, their classes and their identity."""

import enum
import functools
import inspect
import operator
import types
from typing import Any

import numpy as np

from tdlab.jit.rewrite import arrays
from tdlab.jit.rewrite.containers import changeable
from tdlab.jit.rewrite.machine import REPLACEMENTS, Machine, Primitive, bound, handles
from tdlab.jit.rewrite.ownership import attributes_of, package_of, unwrapped
from tdlab.jit.rewrite.values import (
    Array,
    Box,
    Number,
    Raises,
    Unsupported,
    Value,
    as_number,
    class_of,
    is_a,
    is_constant,
    split_choices,
    split_numpy,
    tuple_of,
)

PLAIN_PACKAGES = ("builtins", "numpy", "collections", "types", "argparse", "enum", "dataclasses")
"""Their objects are data, which `fingerprint` reads in full."""
OPAQUE_MODULES = ("numpy.random", "numpy.polynomial", "numpy.ma")
"""The exceptions to that."""
MISSING = object()


class Super:
    """The class of a box that holds what `super()` gives."""


def is_plain(machine: Machine, constant: Any) -> bool:
    """Whether reading a constant has no effect, and any change to it would be noticed."""
    cls = type(constant)
    if cls.__module__.startswith(OPAQUE_MODULES) or isinstance(constant, np.poly1d | np.vectorize):
        return False
    return (
        isinstance(constant, type | tuple | enum.Enum)
        or package_of(cls) in PLAIN_PACKAGES
        or machine.reads(cls)
    )


def class_member(cls: type, name: str, after: type | None = None) -> Any:
    classes = cls.__mro__[cls.__mro__.index(after) + 1 :] if after else cls.__mro__
    return next((vars(base)[name] for base in classes if name in vars(base)), MISSING)


def read_attribute(machine: Machine, owner: Any, name: str, default: Any = MISSING) -> Any:
    """Of a constant. NotImplemented if that runs the user's code."""
    if not is_plain(machine, owner):
        raise Unsupported(
            f"a {type(owner).__name__} cannot be compiled; put its numbers in an array or a dict first"
        )
    member = class_member(type(owner), name)
    if isinstance(member, property) and machine.reads(member.fget):
        return NotImplemented
    try:
        return getattr(owner, name) if default is MISSING else getattr(owner, name, default)
    except AttributeError as error:
        raise Raises(error) from None


@handles(getattr)
def _attribute(machine: Machine, function: Any, owner: Any, name: Any, default: Any = MISSING) -> Any:
    if is_constant(owner) and (found := read_attribute(machine, owner, name, default)) is not NotImplemented:
        return found
    if name == "__class__":
        return _type(machine, type, owner)
    after = None
    if is_a(owner, Super):
        after, owner = owner.items.values()
    cls = class_of(owner)
    member = class_member(cls, name, after)
    if isinstance(member, property):
        return machine.call(member.fget, owner)
    if isinstance(owner, Box) and name in getattr(cls, "_fields", ()):
        return owner.items[cls._fields.index(name)]
    if isinstance(owner, Box) and not is_a(owner, dict) and name in owner.items:
        return owner.items[name]
    if isinstance(member, functools.cached_property):
        return machine.call(member.func, owner)
    if isinstance(member, staticmethod | classmethod):
        return member.__get__(None, cls)
    if machine.reads(unwrapped(member)) and inspect.isfunction(unwrapped(member)):
        return bound(member, owner)
    for base in (Number,) if isinstance(owner, Number) else cls.__mro__:
        if (base, name) in REPLACEMENTS and member is not MISSING:
            return bound(REPLACEMENTS[base, name], owner)
    if isinstance(owner, Array) and member is not MISSING:
        return bound(member, owner) if callable(member) else arrays.attribute(machine, owner, name)
    if member is MISSING or isinstance(member, types.MemberDescriptorType):
        return _absent(machine, cls, name, default)
    if member is object.__init__ or member is object.__setattr__:
        return bound(member, owner)
    if hasattr(type(member), "__get__"):
        raise Unsupported(f"{cls.__name__}.{name} cannot be compiled")
    return member


def _absent(machine: Machine, cls: type, name: str, default: Any) -> Any:
    if hasattr(cls, "__getattr__"):
        raise Unsupported(f"{cls.__name__}.__getattr__ cannot be compiled")
    if default is not MISSING:
        return default
    if package_of(cls) == "tdlab":
        known = ", ".join(member for member in dir(cls) if not member.startswith("_"))
        raise Unsupported(f"{name!r} is not among what compiled code can use here: {known}")
    raise Raises(AttributeError(f"{cls.__name__!r} object has no attribute {name!r}"))


@Primitive
def invoke(machine: Machine, name: str, owner: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Find a method and call it in one go, so that each option of a choice is itself the one changed."""
    split_choices([owner])
    return machine.call(machine.call(getattr, owner, name), *arguments, **keywords)


@handles(setattr, object.__setattr__)
def _set_attribute(machine: Machine, function: Any, owner: Any, name: Any, value: Any) -> Any:
    cls = class_of(owner)
    if not machine.hands_over and isinstance(owner, Box) and owner.locked:
        raise Unsupported("this cannot be assigned to; keep what changes in a tdlab.table()")
    if isinstance(owner, Value) and (not isinstance(owner, Box) or is_a(owner, tuple | list | dict)):
        raise Raises(AttributeError(f"the attribute {name!r} of a {cls.__name__} cannot be set"))
    if function is setattr and inspect.isfunction(cls.__setattr__):
        return machine.call(cls.__setattr__, owner, name, value)
    if isinstance(member := class_member(cls, name), property):
        return machine.call(member.fset, owner, value)
    changeable(owner)[name] = value
    return None


@handles(object.__init__)
def _nothing(machine: Machine, function: Any, owner: Any) -> None:
    return None


@handles(super)
def _super(machine: Machine, function: Any, *arguments: Any) -> Any:
    if not arguments:
        variables = machine.path.frames[-1]
        arguments = (
            variables["__class__"].cell_contents,
            variables[machine.frames[-1].listing.code.co_varnames[0]],
        )
    cls, owner = arguments
    return Box(Super, {"after": cls, "owner": owner.items["value"] if is_a(owner, types.CellType) else owner})


@handles(type)
def _type(machine: Machine, function: Any, value: Any) -> Any:
    if isinstance(value, Number):
        split_numpy(value)
    return class_of(value)


@handles(isinstance)
def _is_instance(machine: Machine, function: Any, value: Any, classes: Any) -> Any:
    if isinstance(value, Number) and isinstance(value.sample(), classes) != isinstance(
        value.sample(True), classes
    ):
        split_numpy(value)
    return is_a(value, classes)


@handles(operator.is_)
def _is(machine: Machine, function: Any, one: Any, other: Any) -> Any:
    a, b = as_number(one), as_number(other)
    if a and b and a.kind == b.kind == "bool":
        return Number(machine.let(f"({a.code} == {b.code}) & ({a.numpy} == {b.numpy})"), "bool")
    if one is other or class_of(one) is not class_of(other):
        return one is other
    raise Unsupported("`is` cannot compare these; use ==")


@Primitive
def blank(machine: Machine, cls: Any, attributes: Any = None) -> Any:
    """An object whose `__init__` has not run."""
    split_choices([cls])
    return Box(cls, dict(attributes.items) if attributes else {})


@Primitive
def attributes(machine: Machine, owner: Any) -> Any:
    """A new dict of an object's attributes."""
    split_choices([owner])
    return Box(dict, dict(owner.items) if isinstance(owner, Box) else attributes_of(owner))


def named_tuple(cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    try:
        return tuple_of(cls(*arguments, **keywords), cls)
    except TypeError as error:
        raise Raises(error) from None


def is_simple_class(machine: Machine, cls: Any) -> bool:
    """Whether a box can stand for its objects."""
    is_own = isinstance(cls, type) and machine.reads(cls) and not issubclass(cls, np.ndarray)
    return is_own and cls.__new__ is object.__new__ and type(cls).__call__ is type.__call__
