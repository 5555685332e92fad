"""The operators and methods of tuples, lists and dicts."""

import bisect
import operator
from typing import Any

import numpy as np

from tdlab.jit.rewrite.containers import append, as_tuple, drop_last, keys_of
from tdlab.jit.rewrite.functions import index_code
from tdlab.jit.rewrite.library.iteration import (
    extended,
    is_known,
    to_list,
    to_range,
    to_tuple,
    unsupported,
)
from tdlab.jit.rewrite.library.reductions import reduce
from tdlab.jit.rewrite.machine import Machine, Primitive, replaces
from tdlab.jit.rewrite.values import Box, Choice, Number, Unsupported, items_of, split_choices

replaces((list, "append"))(append)


def like(example: Any, items: Any) -> Any:
    return items if isinstance(example, list) else as_tuple(items)


def joined(one: Any, other: Any) -> Any:
    if isinstance(one, list) != isinstance(other, list):
        raise TypeError("a list and a tuple cannot be joined")
    return like(one, extended(to_list(one), other))


def repeated(one: Any, other: Any) -> Any:
    items, times = (one, other) if isinstance(one, (tuple, list)) else (other, one)
    return like(items, [item for _ in range(times) for item in items])


def get_slice(items: Any, start: Any, stop: Any) -> Any:
    return items[slice(start, stop)]


def sliced(items: Any, key: Any) -> Any:
    """Where the bounds, or the length, are not known in advance. A tuple gives a choice among tuples."""
    start, stop, step = bounds_of(key)
    if isinstance(items, (tuple, str)):
        return _fixed_slice(items, _known(start, len(items)), _known(stop, len(items)), step)
    length, step = len(items), 1 if step is None else step
    low, high = (0, length) if step > 0 else (-1, length - 1)
    start = (low if step > 0 else high) if start is None else _clamped(start, length, low, high)
    stop = (high if step > 0 else low) if stop is None else _clamped(stop, length, low, high)
    return [items[index] for index in range(start, stop, step)]


@Primitive
def _fixed_slice(machine: Machine, items: Any, *bounds: Any) -> Any:
    split_choices(bounds)
    if bounds[2] not in (None, 1):
        raise Unsupported("a tuple is sliced at a place that varies, and in steps; use a list")
    return machine.call(operator.getitem, items, slice(*bounds))


def _clamped(bound: Any, length: Any, low: Any, high: Any) -> Any:
    bound = operator.index(bound)
    return min(max(bound + length if bound < 0 else bound, low), high)


@Primitive
def _known(machine: Machine, bound: Any, length: int) -> Any:
    """A bound as a choice among constants. Those of `cells[:i]` and `cells[i + 1:]` get the same tag."""
    split_choices([bound])
    if not isinstance(bound, Number):
        return bound
    if length > 32:
        raise Unsupported("a long tuple is sliced at a place that varies; use an array")
    code = index_code(machine, bound)
    tag, offset = machine.offsets.get(code, (code, 0))
    machine.require(f"({tag} >= 0) & ({code} <= {length})", IndexError("a tuple is sliced beyond its ends"))
    return Choice(tag, tuple(range(min(offset, length), length + 1)))


@Primitive
def bounds_of(machine: Machine, key: Any) -> Any:
    return Box(tuple, dict(key.items)) if isinstance(key, Box) else (key.start, key.stop, key.step)


def compared(function: Any, one: Any, other: Any) -> Any:
    if function in (operator.eq, operator.ne) and len(one) != len(other):
        return function is operator.ne
    for left, right in zip(one, other, strict=False):
        if not left == right:  # noqa: SIM201
            return function is operator.ne or (function is not operator.eq and function(left, right))
    return function(len(one), len(other))


def dicts_equal(function: Any, one: Any, other: Any) -> Any:
    is_equal = len(one) == len(other) and all(key in other and one[key] == other[key] for key in one)
    return is_equal == (function is operator.eq)


def contains(items: Any, wanted: Any) -> Any:
    if isinstance(items, range):
        return wanted in to_range(items.start, items.stop, items.step)
    if isinstance(items, np.ndarray):
        return (items == wanted).any()
    return any(item == wanted for item in items)


def item_of_range(span: Any, index: Any) -> Any:
    return to_range(span.start, span.stop, span.step)[index]


@replaces((list, "index"), (tuple, "index"))
def index_of(items: Any, wanted: Any) -> Any:
    for index, item in enumerate(items):
        if item == wanted:
            return index
    raise ValueError("the item is not there")


@replaces((list, "count"), (tuple, "count"))
def count(items: Any, wanted: Any) -> Any:
    return sum(int(bool(item == wanted)) for item in items)


@replaces((list, "pop"))
def pop(items: Any, index: Any = -1) -> Any:
    item = items[index]
    for place in range(index + len(items) if index < 0 else index, len(items) - 1):
        items[place] = items[place + 1]
    drop_last(items)
    return item


@replaces((list, "remove"))
def remove(items: Any, item: Any) -> None:
    pop(items, index_of(items, item))


@replaces((list, "insert"))
def insert(items: Any, index: Any, item: Any) -> None:
    index = _clamped(index, len(items), 0, len(items))
    append(items, item)
    for place in range(len(items) - 1, index, -1):
        items[place] = items[place - 1]
    items[index] = item


@replaces((list, "reverse"))
def reverse(items: Any) -> None:
    for place in range(len(items) // 2):
        items[place], items[-1 - place] = items[-1 - place], items[place]


@replaces((list, "sort"))
def sort(items: Any, *, key: Any = None, reverse: Any = False) -> None:
    """By insertion, which is stable, as Python's sort is. Only Python knows where it puts NaN."""
    keys = [item if key is None else key(item) for item in items]
    if any(one != one for one in keys):
        raise ValueError("NaN cannot be sorted")
    for end in range(1, len(items)):
        for place in range(end, 0, -1):
            if not (keys[place - 1] < keys[place] if reverse else keys[place] < keys[place - 1]):
                break
            keys[place - 1], keys[place] = keys[place], keys[place - 1]
            items[place - 1], items[place] = items[place], items[place - 1]


@replaces(sorted)
def in_order(iterable: Any, *, key: Any = None, reverse: Any = False) -> Any:
    sort(items := to_list(iterable), key=key, reverse=reverse)
    return items


def _bisect(items: Any, is_before: Any) -> Any:
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if is_before(items[middle]) else (low, middle)
    return low


replaces(bisect.bisect_left)(lambda items, x: _bisect(items, lambda item: item < x))
replaces(bisect.bisect_right)(lambda items, x: _bisect(items, lambda item: not x < item))


@replaces((dict, "update"))
def update(target: Any, source: Any = (), /, **more: Any) -> None:
    for key, value in pairs(source) if isinstance(source, dict) else source:
        if not is_known(key):
            unsupported("the keys of a dict must be known in advance; use a list or an array")
        target[key] = value
    for key in more:
        target[key] = more[key]


@replaces(dict, (dict, "copy"))
def to_dict(source: Any = (), /, **more: Any) -> Any:
    made: dict[Any, Any] = {}
    update(made, source)
    update(made, more)
    return made


def merged(one: Any, other: Any) -> Any:
    return {**one, **other}


def merge_keywords(target: Any, source: Any) -> None:
    for key in keys_of(source):
        if key in target:
            raise TypeError(f"the argument {key} is given twice")
        target[key] = source[key]


@replaces((dict, "get"))
def get(mapping: Any, key: Any, default: Any = None) -> Any:
    return mapping[key] if key in mapping else default  # noqa: SIM401


@replaces((dict, "items"))
def pairs(mapping: Any) -> Any:
    return as_tuple([(key, mapping[key]) for key in mapping])


replaces((dict, "keys"))(keys_of)
replaces((dict, "values"))(lambda mapping: as_tuple([mapping[key] for key in mapping]))


@replaces((tuple, "_replace"))
def replaced(record: Any, /, **changes: Any) -> Any:
    return type(record)(**merged(as_dict(record), changes))


@replaces((tuple, "_asdict"))
def as_dict(record: Any) -> Any:
    return {name: record[index] for index, name in enumerate(record._fields)}


def call_with_stars(function: Any, arguments: Any, keywords: Any = None) -> Any:
    return _call(function, to_tuple(arguments), keywords)


@Primitive
def _call(machine: Machine, function: Any, arguments: Any, keywords: Any) -> Any:
    split_choices([arguments, keywords])
    named = keywords.items if isinstance(keywords, Box) else keywords or {}
    return machine.call(function, *items_of(arguments) or (), **named)


def concatenated(*texts: Any) -> Any:
    return reduce(operator.add, texts)


def formatted(convert: Any, value: Any, specification: Any = "") -> Any:
    return format(value if convert is None else convert(value), specification)


def matrix_product(one: Any, other: Any) -> Any:
    return np.dot(one, other)
