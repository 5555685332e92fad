"""The one learning step, built from parts."""

import math
from typing import Any

from tdlab.jit.intrinsics import rarely
from tdlab.jit.part import Part
from tdlab.kernel.observers import Observer
from tdlab.kernel.policies import Policy
from tdlab.kernel.recorders import Log
from tdlab.kernel.run import DIVERGED, NOWHERE, STABLE, Outcome, Run, Transition, halt
from tdlab.kernel.targets import Target
from tdlab.kernel.updates.one_step import UpdateRule
from tdlab.kernel.values.table import Table


class Learner(Part):
    """After `begin`, and after an `observe` that ends no episode, `run.action` is the action to take."""

    values: Table
    policy: Policy
    target: Target
    credit: UpdateRule
    log: Log
    observer: Observer
    max_steps: int

    def begin(self, run: Run, observation: Any) -> None:
        run.state = self.values.encode(run, observation)
        run.action = self.policy.choose(self.values, run, run.state)

    def observe(self, run: Run, outcome: Outcome, truncated: bool) -> bool:
        """Learn from what the action led to, and say whether the episode has ended."""
        values, policy, target = self.values, self.policy, self.target
        policy.note(run.state, run.action)
        next_state, next_action = values.encode(run, outcome.observation), NOWHERE
        if target.samples() and not outcome.terminated:
            next_action = policy.choose(values, run, next_state)
        last = outcome.terminated or truncated or run.length + 1 >= self.max_steps
        t = Transition(
            run.state, run.action, outcome.reward, next_state, next_action, outcome.terminated, last
        )
        update = self.credit.update(values, policy, target, run, t)
        self.observer.see(t, update)
        if rarely(math.isnan(update.new - update.new)):  # the cheapest test for not being finite
            halt(run, DIVERGED)
        self.count(run, t, outcome)
        if rarely(values.has_settled()):
            halt(run, STABLE)
        if rarely(last):
            self.log.episode(run, outcome)
            run.episodes += 1
            run.cut += not (outcome.terminated or truncated)
            self.leave(run)
            return True
        run.state = next_state
        if not target.samples():
            values.renew(next_state)
            next_action = policy.choose(values, run, next_state)
        run.action = next_action
        return False

    def count(self, run: Run, t: Transition, outcome: Outcome) -> None:
        run.steps += 1
        run.length += 1
        run.total += t.reward
        run.hazards += outcome.hazard
        run.stays += t.next_state == t.state

    def leave(self, run: Run) -> None:
        """Put the episode behind us, finished or not."""
        self.credit.forget()
        run.state, run.length, run.total, run.hazards, run.stays = NOWHERE, 0, 0.0, 0, 0
