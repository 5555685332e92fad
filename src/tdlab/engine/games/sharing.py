"""Self-play: several players' learners on one table."""

import dataclasses
from collections.abc import Sequence

from tdlab.engine.learners import Learners
from tdlab.jit.part import per_run_arrays, with_arrays

WITH_TABLE = (
    "values",
    "policy",
    "target",
    "observer",
    "update_rule.alpha",
    "update_rule.inner.alpha",
    "update_rule.halves",
)
"""The values, and all that is counted by state. Each keeps its own traces, waiting steps and model."""

WITH_FEATURES = ("values.function.weights",)

OWN = "values.stability.calm"


def share(batches: Sequence[Learners]) -> None:
    """Make the others use the first one's arrays. Call it again whenever one of them was rebuilt."""
    rows = max(batch.rows for batch in batches)
    for batch in batches:
        if batch.rows < rows:
            batch.rebuild(rows=rows)
    first, *others = batches
    names = WITH_FEATURES if first.settings.approximates else WITH_TABLE
    common = {
        path: array
        for path, array in per_run_arrays(first.job.learner).items()
        if path.startswith(names) and path != OWN
    }
    for batch in others:
        own = per_run_arrays(batch.job.learner)
        fitting = {
            path: array for path, array in common.items() if path in own and own[path].shape == array.shape
        }
        batch.use(dataclasses.replace(batch.job, learner=with_arrays(batch.job.learner, fitting)))
        if first.task.grows and first.task.state_layout is None:  # Python numbers the states
            batch.task = dataclasses.replace(batch.task, states=first.task.states)
