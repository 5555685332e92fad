"""The name under which each field of a run is saved. Saved names never change; fields may.

- **A new field** needs no entry. It is saved under its own name, within the group that holds it. In a file
  that lacks it, it keeps the value that it has in a fresh run.
- **A field that is renamed or moved** keeps its saved name: give its entry the new `field`.
- **A field whose meaning changes** needs a migration, in `migrations.py`.
"""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tdlab.base.arrays import Array
from tdlab.jit.part import per_run_arrays
from tdlab.kernel.loop import Job

RUN, HISTORY, ENV, LEARNER = "run", "history", "env", "learner"
"""The sections of a file. The first three are groups in the schema, and all else belongs to the learner."""

WEIGHTS, VISITS, RETURNS = "values.function.weights", "observer.visits", "history.returns"
"""The saved arrays whose lengths say how large the loaded run must be."""


@dataclass(frozen=True)
class Entry:
    """An array, a field of an array of records, or a group of those."""

    name: str
    """In the file."""
    field: str
    """The path of field names that leads to it from a `Job`."""
    required: bool = True
    """Whether a file without it is damaged. Otherwise its default is its value in a fresh run."""
    scratch: bool = False
    """Whether it is left out of the file, because it is working memory or follows from the rest."""
    grows: bool = False
    """Whether it is a list whose length doubles when it is full."""
    indexes: Literal["states", "actions"] | None = None
    """What its numbers are indices of. Compiled code trusts them, so they are checked on loading."""


def group(name: str, field: str, *members: str | Entry | list[Entry], grows: bool = False) -> list[Entry]:
    """Entries whose names and fields continue the group's.

    A string lists fields that are saved under their own names.
    """
    inner: list[Entry] = []
    for member in members:
        if isinstance(member, str):
            inner += [Entry(word, word) for word in member.split()]
        else:
            inner += member if isinstance(member, list) else [member]
    return [
        Entry(name, field, required=False, grows=grows),
        *(dataclasses.replace(e, name=f"{name}.{e.name}", field=f"{field}.{e.field}") for e in inner),
    ]


def scratch(field: str) -> Entry:
    return Entry(field, field, required=False, scratch=True)


_STATE, _ACTION = Entry("state", "state", indexes="states"), Entry("action", "action", indexes="actions")
_VISIT_COUNTS = "counts rates"

_TRACES = [
    *group(
        "traces",
        "traces",
        "sizes places live.count",
        group("listed", "listed", [Entry("weight", "weight", grows=True), Entry("size", "size", grows=True)]),
    ),
    Entry("promised.value", "promised.value"),
    Entry("trace_unit", "unit.step_size.value"),
]

_LEARNED_MODEL = group(
    "model",
    "model",
    "arrivals used.outcomes",
    group("pairs", "pairs", "newest count last_tried"),
    group(
        "pool",
        "pool",
        [_STATE, _ACTION, Entry("next_state", "next_state", indexes="states")],
        "terminated count reward sibling neighbour",
        grows=True,
    ),
    scratch("shortcuts"),
)

_UPDATE_RULE = [
    *group("alpha", "alpha", _VISIT_COUNTS),
    *_TRACES,
    *_LEARNED_MODEL,
    *group("halves", "halves", "q", scratch("legal")),
    *group("waiting", "waiting", _STATE, _ACTION, "reward ahead", grows=True),
    *group("queue", "queue", "first count"),  # of n-step returns and Monte Carlo
    *group("queue", "queue", "entries.item entries.priority places size.count"),  # of prioritized sweeping
    *group("tried", "tried", _STATE, _ACTION, "counts visited.states"),
]

SCHEMA = [
    *group(
        RUN,
        "run",
        "agent_stream env_stream position state action steps episodes cut status length total hazards stays",
        scratch("until"),
    ),
    *group(HISTORY, "learner.log", "returns lengths terminated goals hazards stays"),
    *group(ENV, "env", "vector state circles edges hits"),
    *group(
        "values",
        "learner.values",
        # The values, the legal actions and the states met are saved as `q`, `legal` and the env's states.
        [
            scratch("q"),
            scratch("greedy"),
            scratch("top"),
            scratch("leaders"),
            scratch("legal"),
            scratch("encoder"),
        ],
        "stability.leaders stability.calm.steps ring.last",
        group(
            "function",
            "function",
            "weights active units x vector failures inputs errors partials",
            [scratch("touched"), scratch("work")],
        ),
    ),
    *group(
        "policy",
        "learner.policy",
        "visits taken",
        [scratch("bonuses"), scratch("next_log"), scratch("bonuses_c")],
        group("epsilon", "epsilon", _VISIT_COUNTS),
        group("temperature", "temperature", _VISIT_COUNTS),
    ),
    *group("target", "learner.target", group("rule", "rule")),
    *group(
        "credit", "learner.update_rule", _UPDATE_RULE, "average.reward", group("inner", "inner", _UPDATE_RULE)
    ),
    *group(
        "observer",
        "learner.observer",
        "visits",
        # While steps are being watched, another observer wraps the one that counts visits.
        [Entry("visits", "inner.visits"), scratch("transition"), scratch("update")],
    ),
]

_BY_FIELD = {entry.field: entry for entry in SCHEMA}


def entry_of(field: str) -> Entry:
    """A field's entry in the schema. If it has none, one is derived from its innermost group."""
    if field in _BY_FIELD:
        return _BY_FIELD[field]
    outer, _, last = field.rpartition(".")
    if not outer:
        return Entry(field, field, required=False)
    around = entry_of(outer)
    return Entry(f"{around.name}.{last}", field, required=False, scratch=around.scratch)


def section_of(name: str) -> str:
    first = name.partition(".")[0]
    return first if first in (RUN, HISTORY, ENV) else LEARNER


class Column(NamedTuple):
    """One member of a file. An array of records has one for each of its fields."""

    entry: Entry
    values: Array
    """A view of the first run's array."""
    array: Entry
    """That of the whole array."""


def columns(job: Job, section: str) -> Iterator[Column]:
    """All that is saved of a job in one section."""
    for path, array in per_run_arrays(job).items():
        names = array.dtype.names
        views = {f"{path}.{name}": array[name] for name in names} if names else {path: array}
        for field, view in views.items():
            entry = entry_of(field)
            if not entry.scratch and section_of(entry.name) == section:
                yield Column(entry, view[0, ...], entry_of(path))
