"""The log-likelihood of subjects' choices under any values of the free settings, from the compiled loop."""

import dataclasses
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.choices.trials import Trials
from tdlab.engine.driver import Driver
from tdlab.engine.replay import NOTES
from tdlab.jit.packing import Packed
from tdlab.jit.part import fields, per_run_arrays, shared, with_arrays
from tdlab.kernel.likelihood import Follower, Likelihoods, log_likelihoods
from tdlab.kernel.loop import Job
from tdlab.kernel.observers import Observer
from tdlab.kernel.recorders import Recorder
from tdlab.kernel.replay import Rows

ROWS_PER_CALL, MOST_REQUESTS = 2_000_000, 4096
"""A call returns to Python after about so many rows, so that Ctrl-C works."""


class Likelihood:
    """One learner, for one thread. It is built with a marker as the value of each free setting.

    Wherever a marker has ended up, among the learner's numbers or in its arrays, the compiled loop writes
    the value that it is asked about. So no rule needs to know that it is being fitted.
    """

    def __init__(self, trials: Trials, algo: Any, fixed: dict[str, Any], free: list[str], seed: int) -> None:
        self._trials = trials
        self._markers = {name: 0.5 + np.pi / (100 + place) for place, name in enumerate(free)}
        batch = Driver.for_agent(trials.task, algo, fixed | self._markers, seed).batch
        _check(batch.settings)
        batch.write(batch.q[0], trials.legal)
        follower = dataclasses.replace(
            Follower(**fields(batch.job.learner)), log=Recorder(), observer=Observer()
        )
        self._room = int(
            np.clip(ROWS_PER_CALL * len(trials.log.subjects) // len(trials.log), 1, MOST_REQUESTS)
        )
        self.notes = np.empty((len(NOTES), len(trials.log)))
        """What the last call with `take_notes` found in each row of its subjects."""
        self._pack(dataclasses.replace(batch.job, learner=follower))

    def __call__(self, subjects: Array, points: Array, take_notes: bool = False) -> Array:
        """NaN where the values diverge or the policy is invalid."""
        results, done = np.empty(len(subjects)), 0
        while done < len(subjects):
            asked, count = self._packed.part, min(self._room, len(subjects) - done)
            asked.subjects[0, :count], asked.points[0, :count] = (
                subjects[done:][:count],
                points[done:][:count],
            )
            answered = self._packed.entry(log_likelihoods, nogil=True)(
                self._packed.address, 0, count, take_notes
            )
            results[done : done + answered] = asked.results[0, :answered]
            done += answered
            if answered < count:
                self._grow()
        return results

    def _grow(self) -> None:
        """Start again with larger arrays in place of those that are full. They are uniform when fresh."""
        job, fresh = self._packed.part.log.job, per_run_arrays(self._fresh)
        job = dataclasses.replace(
            job, learner=dataclasses.replace(job.learner, update_rule=job.learner.update_rule.grown())
        )
        arrays = {path: np.resize(fresh[path], array.shape) for path, array in per_run_arrays(job).items()}
        self._pack(with_arrays(job, arrays))

    def _pack(self, fresh: Job) -> None:
        self._fresh, trials, (job, memory) = fresh, self._trials, _in_one_array(fresh)
        markers, first_row = self._markers.values(), trials.first_row
        first_block = np.searchsorted(trials.log.subject[first_row[:-1]], range(len(trials.log.subjects) + 1))
        part = Likelihoods(
            log=trials.steps.part(job, Rows(shared(np.arange(trials.task.states.count))), self.notes),
            memory=memory[None],
            fresh=shared(memory.copy()),
            numbers=_pairs([]),
            cells=_pairs([np.flatnonzero(memory == marker) for marker in markers]),
            first_block=shared(first_block),
            first_row=shared(first_row),
            subjects=np.zeros((1, self._room), np.int64),
            points=np.zeros((1, self._room, len(markers))),
            results=np.zeros((1, self._room)),
        )
        part = dataclasses.replace(part, numbers=_pairs(list(map(Packed(part).places_of, markers))))
        for place, name in enumerate(self._markers):
            if place not in part.numbers[:, 0] and place not in part.cells[:, 0]:
                raise ValueError(f"{name} has no effect on the choices' probabilities, so it cannot be free")
        self._packed = Packed(part)


def _check(settings: Any) -> None:
    for name in ("until_stable", "until_gap"):
        if settings.get(name) is not None:
            raise ValueError(f"a fit replays every trial; leave out {name}")
    for name, ramp in settings.ramps().items():
        if ramp.span is None:
            raise ValueError(f"in a fit, {name}'s schedule needs a length: steps= or episodes=")


def _pairs(places: list[Any]) -> Array:
    """From the places of each setting, rows of (setting, place)."""
    pairs = [(setting, place) for setting, own in enumerate(places) for place in own]
    return shared(np.array(pairs, np.int64).reshape(-1, 2))


def _in_one_array(job: Job) -> tuple[Job, Array]:
    """A copy of the job whose own arrays are all views of one, and that one."""
    arrays = per_run_arrays(job)
    starts = np.cumsum([0, *(-(-array.nbytes // 8) for array in arrays.values())])
    memory, views = np.zeros(starts[-1]), {}
    for start, (path, array) in zip(starts, arrays.items(), strict=False):
        views[path] = np.ndarray(array.shape, array.dtype, memory, 8 * start)
        views[path][...] = array
    return with_arrays(job, views), memory
