"""The compiled training loop, and three orders in which a batch's runs can take their steps."""

from typing import Any

from tdlab.jit.compiler import inlined
from tdlab.jit.intrinsics import rarely
from tdlab.jit.packing import Packed, for_run, local_copy, write_back
from tdlab.jit.part import Part
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.learner import Learner
from tdlab.kernel.run import FULL, NOWHERE, RUNNING, SingleAgentRun, halt


class Job(Part):
    """An env, a learner and the state of their run: all that the loop needs."""

    env: Env
    learner: Learner
    run: Any

    def is_unfinished(self, run: SingleAgentRun, steps: int, episodes: int) -> bool:
        return run.status == RUNNING and run.steps < steps and run.episodes < episodes

    def prepare(self, run: SingleAgentRun, steps: int, episodes: int, quota: int) -> None:
        """Set how far the run may go now, and start an episode if it needs one."""
        run.until = 0
        if self.is_unfinished(run, steps, episodes):
            run.until = min(steps, run.steps + quota, self.learner.log.next_pause(run))
            if run.state == NOWHERE:
                self.start(run)

    def start(self, run: SingleAgentRun) -> None:
        if not self.learner.log.has_room(run):
            halt(run, FULL)
            return
        observation = self.env.reset(run)
        if not self.env.has_failed(run):
            self.learner.begin(run, observation)

    def step(self, run: SingleAgentRun, episodes: int) -> None:
        outcome = self.env.step(run, run.action)
        if self.env.has_failed(run):
            return
        if self.learner.observe(run, outcome, False):
            if run.episodes == episodes:
                run.until = 0
            if run.steps < run.until:
                self.start(run)
        self.check_room(run)

    def check_room(self, run: SingleAgentRun) -> None:
        if rarely(not (self.learner.update_rule.has_room() and self.learner.values.encoder.has_room())):
            halt(run, FULL)

    def store(self, run: SingleAgentRun) -> int:
        """Store a run's local copy, and return how many steps it has gained."""
        gained: int = run.steps - self.run.steps
        self.learner.log.pause(run)
        write_back(self.run, run)
        return gained


def advance(pinned: Packed[Job], first: int, runs: int, steps: int, episodes: int, quota: int) -> int:
    """Bring runs `first` to `runs` up to so many steps or episodes, spending about `quota` steps.

    Returns the first run that is unfinished, or `runs` if none is.
    """
    for index in range(first, runs):
        job = for_run(pinned, index)
        while job.is_unfinished(job.run, steps, episodes):
            if quota <= 0:
                return index
            run = local_copy(job.run)
            job.prepare(run, steps, episodes, quota)
            while run.steps < run.until:
                job.step(run, episodes)
            quota -= job.store(run)
    return runs


def advance_in_pairs(
    pinned: Packed[Job], first: int, runs: int, steps: int, episodes: int, quota: int
) -> int:
    """As `advance`, but two runs take turns, so that one works while the other waits for memory.

    A pair stops when either has finished. `advance` then does what is left.
    """
    for index in range(first, runs - 1, 2):
        job, other_job = for_run(pinned, index), for_run(pinned, index + 1)
        while job.is_unfinished(job.run, steps, episodes) and other_job.is_unfinished(
            other_job.run, steps, episodes
        ):
            if quota <= 0:
                return index
            run, other = local_copy(job.run), local_copy(other_job.run)
            job.prepare(run, steps, episodes, quota)
            other_job.prepare(other, steps, episodes, quota)
            while run.steps < run.until and other.steps < other.until:
                job.step(run, episodes)
                other_job.step(other, episodes)
            quota -= job.store(run) + other_job.store(other)
    return runs


ROUND = 16


def advance_in_rounds(
    pinned: Packed[Job], first: int, runs: int, steps: int, episodes: int, quota: int
) -> int:
    """As `advance`, for a large env: many runs take turns, and each prefetches its next outcome."""
    for start in range(first, runs, ROUND):
        together, unfinished = range(start, min(start + ROUND, runs)), True
        while unfinished:
            if quota <= 0:
                return start
            for index in together:
                job = for_run(pinned, index)
                job.prepare(job.run, steps, episodes, 1 + quota // ROUND)
            quota -= _take_turns(pinned, together, episodes)
            unfinished = False
            for index in together:
                job = for_run(pinned, index)
                job.learner.log.pause(job.run)
                unfinished |= job.is_unfinished(job.run, steps, episodes)
    return runs


@inlined
def _take_turns(pinned: Packed[Job], together: range, episodes: int) -> int:
    """Step the runs in turn until each reaches its `until`. Returns the steps taken."""
    taken, before = 0, -1
    while taken > before:
        before = taken
        for index in together:
            job = for_run(pinned, index)
            if job.run.steps < job.run.until:
                job.env.anticipate(job.run, job.run.action, True)
        for index in together:
            job = for_run(pinned, index)
            if job.run.steps < job.run.until:
                job.step(job.run, episodes)
                job.env.anticipate(job.run, job.run.action, False)
                taken += 1
    return taken
