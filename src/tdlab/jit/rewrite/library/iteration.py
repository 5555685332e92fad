"""Iterators, and the built-ins that make and collect them.

An iterator here has `left()`, its count of remaining items, and `take()`.
"""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from tdlab.jit.rewrite.arrays import likely_length
from tdlab.jit.rewrite.containers import append, as_tuple, keys_of
from tdlab.jit.rewrite.functions import inline
from tdlab.jit.rewrite.machine import Generator, Machine, Primitive, replaces
from tdlab.jit.rewrite.values import Box, Choice, Unsupported, is_constant, items_of, split_choices

NOTHING = object()


@Primitive
def unsupported(machine: Machine, reason: str) -> None:
    raise Unsupported(reason)


@Primitive
def is_known(machine: Machine, value: Any) -> bool:
    return is_constant(value)


@Primitive
def without(machine: Machine, value: Any, excluded: Any) -> Any:
    """A value that is known not to be `excluded`, as a choice among its other options only."""
    return value.without(excluded, machine.let) if isinstance(value, Choice) else value


@Primitive
def drain(machine: Machine, generator: Any, consume: Any, collects: bool, early: bool = False) -> None:
    """Run a generator, and call `consume` with each item until that gives True.

    One that is run `early`, before the loop over it, must not draw or depend on what the loop changes.
    """
    split_choices([generator])
    parts, draws = generator.items, machine.draws
    if parts["used"] is not False:
        raise Unsupported("a generator is used twice; make it a list")
    parts["used"], variables = True, parts["variables"].items
    parts["variables"] = None
    if early:
        _lock([value for name, value in variables.items() if name != ".0"])
    machine.path.stack.append(consume)
    machine.run(next(iter(parts)), parts["scope"], dict(variables), collects)
    machine.path.stack.pop()
    if early and machine.draws > draws:
        raise Unsupported("a loop runs over a generator that draws from rng; make it a list")


def _lock(values: list[Any]) -> None:
    for value in values:
        if isinstance(value, Box) and not value.locked:
            value.locked = not issubclass(value.cls, tuple | Iterator | Generator)
            if value.locked or issubclass(value.cls, tuple):
                _lock(list(value.items.values()))


@Primitive
def constant_items(machine: Machine, iterable: Any) -> Any:
    """The items of a set, a view of a dict or an enum."""
    split_choices([iterable])
    if isinstance(iterable, Box) or hasattr(type(iterable), "__next__") or not hasattr(iterable, "__iter__"):
        raise Unsupported("this cannot be iterated over; use a tuple, a list, a range or an array")
    return tuple(iterable) if items_of(iterable) is None else iterable


class Iterator:
    def left(self) -> Any:
        raise NotImplementedError

    def take(self) -> Any:
        raise NotImplementedError


class Cursor(Iterator):
    def __init__(self, items: Any) -> None:
        self.items, self.index = items, 0

    def left(self) -> Any:
        return unchecked_sum(len(self.items), self.index, -1)

    def take(self) -> Any:
        item, self.index = self.items[self.index], unchecked_sum(self.index, 1)
        return item


def unchecked_sum(one: Any, other: Any, times: Any = 1) -> Any:
    """Of counts that cannot overflow."""
    if is_known((one, other, times)):
        return one + other * times
    return inline("{} + {} * {}", "int64", one, other, times)


class Range:
    """A range whose bounds are not known in advance. It also stands for a long one that is."""

    def __init__(self, start: Any, step: Any, length: Any) -> None:
        self.start, self.step, self.length = start, step, length

    def __len__(self) -> Any:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return to_list(self)[index]
        if not -self.length <= index < self.length:
            raise IndexError("range object index out of range")
        return self.start + self.step * int(index + self.length if index < 0 else index)

    def __contains__(self, number: Any) -> Any:
        steps, rest = divmod(number - self.start, self.step)
        return rest == 0 and 0 <= steps < self.length


class Counter(Iterator):
    def __init__(self, span: Any) -> None:
        self.next, self.step, self.count = span.start, span.step, len(span)

    def left(self) -> Any:
        return self.count

    def take(self) -> Any:
        item = self.next
        self.next, self.count = unchecked_sum(item, self.step), unchecked_sum(self.count, -1)
        return item


@replaces(range)
def to_range(start: Any, stop: Any = NOTHING, step: Any = 1) -> Any:
    if stop is NOTHING:
        return Range(0, 1, max(operator.index(start), 0))
    start, stop, step = operator.index(start), operator.index(stop), operator.index(step)
    if step == 0:
        raise ValueError("range() arg 3 must not be zero")
    return Range(start, step, max(-((start - stop) // step), 0))


class Zip(Iterator):
    def __init__(self, parts: Any) -> None:
        self.parts = parts

    def left(self) -> Any:
        return min([part.left() for part in self.parts])

    def take(self) -> Any:
        return as_tuple([part.take() for part in self.parts])


class Map(Iterator):
    def __init__(self, function: Any, rows: Any) -> None:
        self.function, self.rows = function, rows

    def left(self) -> Any:
        return self.rows.left()

    def take(self) -> Any:
        return self.function(*self.rows.take())


def cursor(iterable: Any) -> Any:
    if isinstance(iterable, Iterator):
        return iterable
    if isinstance(iterable, (range, Range)):
        return Counter(iterable)
    if isinstance(iterable, Generator):
        items: list[Any] = []
        drain(iterable, lambda item: append(items, item), True, True)
        return Cursor(items)
    if isinstance(iterable, Mapping):
        return Cursor(keys_of(iterable))
    return Cursor(
        iterable if isinstance(iterable, (tuple, list, str, np.ndarray)) else constant_items(iterable)
    )


@replaces(zip)
def zipped(*iterables: Any, strict: bool = False) -> Any:
    parts = as_tuple([cursor(iterable) for iterable in iterables])
    if strict and any(part.left() != parts[0].left() for part in parts):
        raise ValueError("the arguments of zip() differ in length")
    return Zip(parts)


@replaces(enumerate)
def enumerated(iterable: Any, start: Any = 0) -> Any:
    items = cursor(iterable)
    return Zip((Counter(Range(operator.index(start), 1, items.left())), items))


@replaces(map)
def mapped(function: Any, *iterables: Any) -> Any:
    return Map(function, zipped(*iterables))


@replaces(filter)
def filtered(function: Any, iterable: Any) -> Any:
    return (item for item in iterable if (function or bool)(item))


@replaces(reversed)
def backwards(items: Any) -> Any:
    return Map(lambda index: items[index], Zip((Counter(Range(len(items) - 1, -1, len(items))),)))


def each(iterable: Any, consume: Any) -> None:
    """Call `consume` with each item, until it gives True."""
    if isinstance(iterable, Generator):
        drain(iterable, consume, False)
        return
    for item in iterable:
        if consume(item):
            break


@replaces((list, "extend"))
def extend(target: Any, iterable: Any) -> None:
    if isinstance(iterable, Generator):
        drain(iterable, lambda item: append(target, item), True)
        return
    for item in iterable[:] if isinstance(iterable, list) else iterable:
        append(target, item)


def extended(target: Any, iterable: Any) -> Any:
    extend(target, iterable)
    return target


@replaces(list, (list, "copy"))
def to_list(iterable: Any = ()) -> Any:
    if isinstance(iterable, Generator):
        return extended([], iterable)
    if isinstance(iterable, np.ndarray):
        return [iterable[index] for index in range(len(iterable))]
    return [item for item in iterable]  # noqa: C416


@replaces(tuple)
def to_tuple(iterable: Any, cls: Any = tuple) -> Any:
    if isinstance(iterable, np.ndarray):
        iterable = [iterable[index] for index in range(likely_length(iterable))]
    items = as_tuple(iterable if isinstance(iterable, (tuple, list)) else to_list(iterable))
    return items if cls is tuple else cls(*items)


def unpacked(iterable: Any, count: int) -> Any:
    items = iterable if isinstance(iterable, (tuple, list, np.ndarray)) else to_list(iterable)
    if len(items) != count:
        raise ValueError(f"there are not {count} values to unpack")
    return as_tuple([items[index] for index in range(count)])


def starred(iterable: Any, before: int, after: int) -> Any:
    items = to_tuple(iterable)
    if len(items) < before + after:
        raise ValueError("there are not enough values to unpack")
    end = len(items) - after
    return (*items[:before], to_list(items[before:end]), *items[end:])
