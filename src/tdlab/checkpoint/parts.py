"""Copying a run's arrays to and from a file, under the names that the schema gives them."""

import dataclasses
from typing import Any

from tdlab.checkpoint.archive import Arrays, fill, length, require
from tdlab.checkpoint.schema import ENV, HISTORY, LEARNER, RUN, SCHEMA, columns
from tdlab.jit.part import parts_of, per_run_arrays, widened, with_arrays
from tdlab.kernel.learner import Learner
from tdlab.kernel.loop import Job
from tdlab.kernel.updates.trace_storage import SparseTraces
from tdlab.kernel.values.table import row_length


def arrays_of(job: Job, section: str) -> Arrays:
    return {column.entry.name: column.values for column in columns(job, section)}


def fill_in(job: Job, section: str, saved: Arrays, rows: Any = ...) -> None:
    """Write a section of the file into a fresh job's arrays, or into some of their rows."""
    for entry, values, _ in columns(job, section):
        if entry.required or entry.name in saved:
            fill(values[rows], saved, entry.name)


def with_saved_learner(job: Job, saved: Arrays, states: int) -> Job:
    """Compiled code trusts the indices in a learner's arrays, so each is checked."""
    job = _with_lists_grown(job, saved)
    fill_in(job, LEARNER, saved)
    learner = job.learner
    counts = {"states": states, "actions": learner.values.actions}
    for entry, values, _ in columns(job, LEARNER):
        if entry.indexes:
            require(0 <= values.min() <= values.max() < counts[entry.indexes], entry.name)
    sound = all(part.is_valid() for part in parts_of(learner))
    require(sound and not _has_trace_in_padding(learner), "a part of the learner")
    with_room = dataclasses.replace(
        learner, update_rule=learner.update_rule.grown()
    )  # `observe` may be the first call
    return dataclasses.replace(job, learner=with_room)


def without_field(job: Job, saved: Arrays) -> list[str]:
    """The saved names that lie in a group of the schema, but that neither it nor this job knows."""
    known = {entry.name for entry in SCHEMA}
    used = {name for section in (RUN, HISTORY, ENV, LEARNER) for name in arrays_of(job, section)}
    return [name for name in saved if name.partition(".")[0] in known and name not in known | used]


def _with_lists_grown(job: Job, saved: Arrays) -> Job:
    fresh, longer = per_run_arrays(job), {}
    for entry, values, array in columns(job, LEARNER):
        if array.grows and entry.name in saved and (room := length(saved, entry.name)) != len(values):
            require(room > len(values) and room.bit_count() == 1, entry.name)
            longer[array.field] = widened(fresh[array.field], room)
    return with_arrays(job, longer)


def _has_trace_in_padding(learner: Learner) -> bool:
    """Whether a saved trace points into the padding of a table's row, beyond its last action."""
    actions, lists = (
        learner.values.actions,
        (part for part in parts_of(learner) if isinstance(part, SparseTraces)),
    )
    return learner.values.is_exact() and any(
        (traces.listed.weight % row_length(actions)).max() >= actions for traces in lists
    )
