"""The built-ins that reduce an iterable to one value, such as `sum`, `any` and `max`."""

import functools
import math
import operator
import sys
from typing import Any

from tdlab.jit.rewrite.library.iteration import NOTHING, Iterator, each, without
from tdlab.jit.rewrite.machine import Generator, replaces

COMPENSATES = sys.version_info >= (3, 12)
"""Whether Python's `sum` keeps track of what it loses in rounding floats."""


@replaces(functools.reduce)
def reduce(function: Any, iterable: Any, initial: Any = NOTHING) -> Any:
    def consume(item: Any) -> None:
        nonlocal initial
        initial = item if initial is NOTHING else function(without(initial, NOTHING), item)

    each(iterable, consume)
    if initial is NOTHING:
        raise TypeError("reduce() of an empty iterable with no initial value")
    return without(initial, NOTHING)


@replaces(sum)
def total(iterable: Any, start: Any = 0) -> Any:
    if not COMPENSATES:
        return reduce(operator.add, iterable, start)
    start, lost, _ = reduce(_add_with_loss, iterable, (start, 0.0, type(start) in (int, float)))
    return _corrected(start, lost)


def _add_with_loss(so_far: Any, item: Any) -> Any:
    """Neumaier's sum, which Python keeps up for as long as the numbers are its own."""
    before, lost, is_plain = so_far
    if not (is_plain and type(item) in (int, bool, float)):
        return _corrected(before, lost) + item, 0.0, False
    after = before + item
    if type(before) is float and type(item) is float:
        lost += (before - after) + item if abs(before) >= abs(item) else (item - after) + before
    return after, lost, True


def _corrected(number: Any, lost: Any) -> Any:
    return number + lost if type(number) is float and lost and math.isfinite(lost) else number


@replaces(math.prod)
def product(iterable: Any, *, start: Any = 1) -> Any:
    return reduce(operator.mul, iterable, start)


def first(iterable: Any, test: Any) -> Any:
    found = NOTHING

    def consume(item: Any) -> Any:
        nonlocal found
        if test(item):
            found = item
            return True
        return False

    each(iterable, consume)
    return found


@replaces(any)
def any_of(iterable: Any) -> Any:
    return first(iterable, bool) is not NOTHING


@replaces(all)
def all_of(iterable: Any) -> Any:
    return first(iterable, lambda item: not item) is NOTHING


@replaces(next)
def next_of(iterator: Any, default: Any = NOTHING) -> Any:
    if not isinstance(iterator, (Generator, Iterator)):
        raise TypeError("next() needs an iterator")
    if (found := first(iterator, lambda item: True)) is NOTHING and default is NOTHING:
        raise StopIteration
    return default if found is NOTHING else without(found, NOTHING)


def extreme(is_better: Any, *values: Any, key: Any = None, default: Any = NOTHING) -> Any:
    best = best_score = NOTHING

    def consume(item: Any) -> None:
        nonlocal best, best_score
        score = item if key is None else key(item)
        if best is NOTHING or is_better(score, without(best_score, NOTHING)):
            best, best_score = item, score

    each(values[0] if len(values) == 1 else values, consume)
    if best is not NOTHING:
        return without(best, NOTHING)
    if default is NOTHING:
        raise ValueError("min() and max() need at least one item")
    return default


replaces(min)(functools.partial(extreme, operator.lt))
replaces(max)(functools.partial(extreme, operator.gt))
