"""The events that are counted in each episode while an agent learns.

To add one, add a line to `MEASURES`. The run's counters, the recorders, `History`, saved files and
`compare`'s arms then have a field of that name.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from tdlab.base.arrays import Array
from tdlab.jit.compiler import inlined
from tdlab.jit.fields import getter, setter


class Measure(NamedTuple):
    name: str
    label: str
    of_step: Callable[[Any, Any], int]
    """How much a step adds, given its `Transition` and the env's `Outcome`. It is compiled."""


MEASURES = (
    Measure("hazards", "Traps or falls per episode", lambda t, outcome: outcome.hazard),
    Measure("stays", "Steps in place per episode", lambda t, _: t.next_state == t.state),
)

AnyClass = TypeVar("AnyClass", bound=type)


def with_measures(kind: Any) -> Callable[[AnyClass], AnyClass]:
    """A class decorator that declares a field of this type for each measure."""

    def declare(cls: AnyClass) -> AnyClass:
        cls.__annotations__ = inspect.get_annotations(cls) | {measure.name: kind for measure in MEASURES}
        return cls

    return declare


@dataclass(frozen=True, eq=False, repr=False)
@with_measures(Array)
class MeasureArrays:
    """A base for dataclasses that hold an array for each measure."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Array: ...


Operation = Callable[..., None]


def _for_every_measure(operation_for: Callable[[Measure], Operation]) -> Operation:
    """One compiled function that does the operation for each measure in turn, with no loop at run time."""

    def chained(first: Operation, second: Operation) -> Operation:
        @inlined
        def both(*arguments: Any) -> None:
            first(*arguments)
            second(*arguments)

        return both

    return functools.reduce(chained, [inlined(operation_for(measure)) for measure in MEASURES])


@_for_every_measure
def count_step(measure: Measure) -> Operation:
    """Add a step to the run's counters."""
    get, put, count = getter(measure.name), setter(measure.name), inlined(measure.of_step)
    return lambda run, t, outcome: put(run, get(run) + count(t, outcome))


@_for_every_measure
def write_row(measure: Measure) -> Operation:
    """Copy the run's counters into a row of a part's arrays."""
    get = getter(measure.name)

    def write(run: Any, arrays: Any, row: int) -> None:
        get(arrays)[row] = get(run)

    return write


@_for_every_measure
def add_to_row(measure: Measure) -> Operation:
    """Add the run's counters to a row of an array of records."""
    get, put = getter(measure.name), setter(measure.name)
    return lambda run, sums, row: put(sums[row], get(sums[row]) + get(run))


@_for_every_measure
def clear(measure: Measure) -> Operation:
    """Set the run's counters to 0."""
    put = setter(measure.name)
    return lambda run: put(run, 0)
