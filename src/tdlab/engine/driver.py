"""Choosing what steps a batch: the compiled loop, a loop around a live env, or the user's own loop."""

import functools
from collections.abc import Sequence
from typing import Any, Self

from tdlab.engine import bounds, preflight
from tdlab.engine.act_observe import BETWEEN, ActObserve, ContinuousActObserve
from tdlab.engine.early_stopping import GapWatch
from tdlab.engine.gym_loop import GymLoop
from tdlab.engine.hooks import Hook, advance_with
from tdlab.engine.learners import Learners
from tdlab.envs.task import Task
from tdlab.kernel.recorders import Episodes


class Driver:
    """A batch of learners, together with whatever Python keeps in order to step it."""

    def __init__(self, batch: Learners) -> None:
        self.batch = batch
        self.live = GymLoop(batch.task.as_gym(), batch.seeds[0]) if batch.task.is_live else None
        """Set if the env is stepped from Python."""
        self.turns: ActObserve | None = None
        """Set while the user's own loop does the stepping."""
        self.search: dict[str, Any] | None = None
        """If `train` made this run: the record of its search, as JSON can hold it."""
        self._gap_watch: GapWatch | None = None

    @classmethod
    def for_agent(cls, task: Task, algo: Any, settings: dict[str, Any], seed: int) -> Self:
        """A single run that has learned nothing yet, and that records its episodes and visits."""
        chosen = bounds.settings_for(task, algo, settings).starting({})
        task = bounds.seen_by(task, chosen)
        preflight.check(task, chosen)
        return cls(Learners(task, chosen, [seed], Episodes.of(1, 1024), tally=True))

    @property
    def task(self) -> Task:
        return self.batch.task

    @property
    def steps(self) -> int:
        return self.batch.steps

    def advance(self, steps: int, episodes: int, hooks: Sequence[Hook] = ()) -> None:
        """Bring every run up to so many steps or episodes, unless it stops early."""
        batch = self.batch
        if batch.settings.until_gap is not None:
            if self._gap_watch is None or not self._gap_watch.is_for(batch.task, batch.settings):
                self._gap_watch = GapWatch(batch.task, batch.settings)
            hooks = [*hooks, self._gap_watch]
        advance = batch.advance if self.live is None else functools.partial(self.live.advance, batch)
        advance_with(hooks, batch, advance, steps, episodes)

    def take_turns(self) -> ActObserve:
        """Hand the stepping over to the user's own loop."""
        if self.turns is None:
            if self.live is not None:
                self.live.let_go()
            self.turns = (ActObserve if self.batch.window is None else ContinuousActObserve)(self.batch)
        return self.turns

    def end_turns(self) -> None:
        """Take the stepping back from the user's own loop, giving up its unfinished episode."""
        if self.turns is not None and self.turns.phase is not BETWEEN:
            self.batch.leave_episode()
        self.turns = None

    def close(self) -> None:
        if self.live is not None:
            self.live.close()
