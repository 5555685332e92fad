"""Recording a run's episodes, one by one or summed in blocks."""

import functools
from typing import Any, ClassVar, Self

import numpy as np

from tdlab.base import memory
from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import unsigned
from tdlab.jit.part import Part, per_run_arrays, records, shared
from tdlab.kernel import measures
from tdlab.kernel.measures import MEASURES, MeasureArrays, with_measures
from tdlab.kernel.run import Outcome, Run

ENDLESS = 2**62
ADVICE = "call agent.forget_history() between shorter calls, or use compare, which keeps block means"


class Recorder(Part):
    """The interface of a recorder. The base class records nothing."""

    def episode(self, run: Run, outcome: Outcome) -> None:
        """Write down the episode that has just ended. `run.episodes` does not count it yet."""

    def has_room(self, run: Run) -> bool:
        """Whether one more episode fits."""
        return True

    def next_pause(self, run: Run) -> int:
        """The step after which `pause` must be called."""
        return ENDLESS

    def pause(self, run: Run) -> None:
        """Called whenever the loop returns this run to Python."""

    def grown(self, runs: Array) -> Self:
        """In Python: the log with room for more episodes of these runs."""
        return self


class Episodes(Recorder, MeasureArrays):
    """A row for each episode from number `first` on."""

    returns: Array
    lengths: Array
    terminated: Array
    goals: Array
    first: int = 0

    BYTES: ClassVar[int] = 14 + 4 * len(MEASURES)

    @classmethod
    def of(cls, runs: int, episodes: int, first: int = 0) -> Self:
        memory.require(f"a record of {episodes:,} episodes", cls.BYTES * runs * episodes, ADVICE)
        kinds = {"returns": "f8", "lengths": "i4", **{measure.name: "i4" for measure in MEASURES}}
        kinds |= {"terminated": "?", "goals": "?"}
        # The columns share one block, which gets huge pages sooner. Small pages are slow to touch first.
        block, start, columns = np.zeros(cls.BYTES * runs * episodes, np.uint8), 0, {}
        for name, kind in kinds.items():
            columns[name] = np.ndarray((runs, episodes), kind, block, start)
            start += columns[name].nbytes
        return cls(**columns, first=first)

    @functools.cached_property
    def first_run(self) -> dict[str, Array]:
        """In Python: read-only views of its columns."""
        return {name: shared(column[0]) for name, column in per_run_arrays(self).items()}

    def grown(self, runs: Array) -> Self:
        room = self.returns.shape[1]
        if runs["episodes"].max() - self.first < room:
            return self
        longer = self.of(len(runs), (8 if self.returns.size < 2**20 else 2) * room, self.first)
        for name, column in per_run_arrays(self).items():
            getattr(longer, name)[:, :room] = column
        return longer

    def episode(self, run: Run, outcome: Outcome) -> None:
        row = unsigned(run.episodes - self.first)
        self.returns[row], self.lengths[row] = run.total, run.length
        self.terminated[row], self.goals[row] = outcome.terminated, outcome.goal
        measures.write_row(run, self, row)

    def has_room(self, run: Run) -> bool:
        return run.episodes - self.first < len(self.returns)


@with_measures(int)
class Block:
    """Sums over the episodes that end in a block."""

    episodes: int
    returns: float
    lengths: int
    terminated: int
    goals: int
    carried: float  # at a block's last step, the return so far of the episode under way


class CurrentBlock:
    block: int


class Blocks(Recorder):
    """Sums over blocks of episodes or of steps, so that long runs take no more memory than short ones."""

    by_steps: bool
    ends: Array
    sums: Array
    place: Any

    @classmethod
    def of(cls, runs: int, ends: Array, by_steps: bool) -> Self:
        return cls(by_steps, shared(ends), records(Block, (runs, len(ends))), records(CurrentBlock, runs))

    def episode(self, run: Run, outcome: Outcome) -> None:
        block = self.sums[unsigned(self.place.block)]
        block.episodes += 1
        block.returns += run.total
        block.lengths += run.length
        block.terminated += outcome.terminated
        block.goals += outcome.goal
        measures.add_to_row(run, self.sums, unsigned(self.place.block))
        if not self.by_steps and run.episodes + 1 == self.ends[self.place.block]:
            self.place.block += 1

    def next_pause(self, run: Run) -> int:
        return self.ends[self.place.block] if self.by_steps and self.place.block < len(self.ends) else ENDLESS

    def pause(self, run: Run) -> None:
        if run.steps == self.next_pause(run):
            self.sums[self.place.block].carried = run.total
            self.place.block += 1
