"""Hooks: everything that pauses a run, such as a progress bar, a stopping rule or a measurement."""

from collections.abc import Callable, Sequence

import numpy as np

from tdlab.base.arrays import Array
from tdlab.engine.batch import Batch, Tick
from tdlab.kernel.run import RUNNING, WAITING

Advance = Callable[[int, int, Tick], None]
"""Brings a batch's runs up to so many steps or episodes, as `Batch.advance` does."""


class Hook:
    """Pausing changes nothing that is learned.

    A hook stops a run by setting its status, and stops all runs by raising. What was learned is kept.
    """

    unit: str | None = None
    """What its checkpoints are counted in: "steps" or "episodes". None if it has no checkpoints."""

    def after_slice(self, batch: Batch) -> None:
        """Called every few tens of milliseconds."""

    def next_checkpoint(self, count: int) -> int:
        """The first checkpoint after so many steps or episodes, or ENDLESS if there is none."""
        raise NotImplementedError

    def at_checkpoint(self, batch: Batch, runs: Array) -> None:
        """Called with the indices of the runs that have just reached the same checkpoint."""


class EverySlice(Hook):
    """Calls a function between slices of work, to show progress or to cancel by raising."""

    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function

    def after_slice(self, batch: Batch) -> None:
        self._function()


def advance_with(hooks: Sequence[Hook], batch: Batch, advance: Advance, steps: int, episodes: int) -> None:
    """Bring every run up to so many steps or episodes, pausing wherever a hook asks."""

    def tick() -> None:
        for hook in hooks:
            hook.after_slice(batch)

    scheduled = [hook for hook in hooks if hook.unit is not None]
    if not scheduled:
        advance(steps, episodes, tick)
        return
    batch.recover()
    while len(going := np.flatnonzero(batch.going(steps, episodes))):
        group, checkpoints = _next_group(scheduled, batch.runs, going)
        goal = {"steps": steps, "episodes": episodes}
        for hook, checkpoint in zip(scheduled, checkpoints, strict=True):
            goal[str(hook.unit)] = min(goal[str(hook.unit)], checkpoint)
        status = batch.runs["status"]
        try:
            status[going], status[group] = WAITING, RUNNING
            advance(goal["steps"], goal["episodes"], tick)
        finally:
            status[status == WAITING] = RUNNING
        running = group[status[group] == RUNNING]
        for hook, checkpoint in zip(scheduled, checkpoints, strict=True):
            if len(due := running[batch.runs[hook.unit][running] == checkpoint]):
                hook.at_checkpoint(batch, due)
        tick()


def _next_group(hooks: Sequence[Hook], runs: Array, going: Array) -> tuple[Array, list[int]]:
    """The runs that share their next checkpoints with the run that is furthest behind, and those checkpoints.

    The others must wait, or they might pass a checkpoint of their own.
    """
    upcoming = np.array(
        [[hook.next_checkpoint(n) for n in runs[hook.unit][going].tolist()] for hook in hooks]
    )
    chosen = upcoming[:, runs["steps"][going].argmin()]
    return going[(chosen == upcoming.T).all(axis=1)], chosen.tolist()
