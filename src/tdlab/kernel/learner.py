"""The learning step, which every way of training shares. It is built from interchangeable parts."""

import math
from typing import Any

from tdlab.jit.intrinsics import rarely
from tdlab.jit.part import Part
from tdlab.kernel import measures
from tdlab.kernel.observers import Observer
from tdlab.kernel.policies import Policy
from tdlab.kernel.recorders import Recorder
from tdlab.kernel.run import DIVERGED, NOWHERE, STABLE, Outcome, Run, Transition, Update, halt
from tdlab.kernel.targets import Target
from tdlab.kernel.updates.one_step import UpdateRule
from tdlab.kernel.values.table import Table


class Learner(Part):
    """A step has three phases: choosing an action, learning from a transition, and recording it.

    After `begin`, and after a step that ends no episode, `run.action` is the action to take.
    """

    values: Table
    policy: Policy
    target: Target
    update_rule: UpdateRule
    log: Recorder
    observer: Observer
    max_steps: int

    def observe(self, run: Run, outcome: Outcome, truncated: bool) -> bool:
        """The whole step, once `run.action` has led to `outcome`. Returns whether the episode has ended."""
        t = self.transition(run, outcome, truncated, NOWHERE)
        self.learn(run, t)
        self.record(run, t, outcome, truncated)
        if not rarely(t.last):
            self.move_on(run, t)
        return t.last

    # Choosing

    def choose(self, run: Run, state: int) -> int:
        return self.policy.choose(self.values, run, state)

    def begin(self, run: Run, observation: Any) -> None:
        """Start an episode, and choose its first action."""
        run.state = self.values.encode(run, observation)
        self.policy.meet(run.state)
        run.action = self.choose(run, run.state)

    def transition(self, run: Run, outcome: Outcome, truncated: bool, given: int) -> Transition:
        """S, A, R, S′ and, if the target uses it, A′. That is the `given` action, unless it is NOWHERE.

        The policy draws A′ either way, so that replaying a run uses the same random numbers.
        """
        self.policy.note(run.state, run.action)
        next_state, next_action = self.values.encode(run, outcome.observation), NOWHERE
        if not outcome.terminated:
            self.policy.meet(next_state)
        if self.target.samples() and not outcome.terminated:
            next_action = self.choose(run, next_state)
            if given != NOWHERE:
                next_action = given
        last = outcome.terminated or truncated or run.length + 1 >= self.max_steps
        return Transition(
            run.state, run.action, outcome.reward, next_state, next_action, outcome.terminated, last
        )

    def move_on(self, run: Run, t: Transition) -> None:
        """Enter S′, and choose the action there unless the transition already has one."""
        run.state, run.action = t.next_state, t.next_action
        if not self.target.samples():
            self.update_rule.catch_up(self.values, t)
            run.action = self.choose(run, t.next_state)

    # Learning

    def learn(self, run: Run, t: Transition) -> Update:
        """Apply the update rule. The run halts if its values diverge or its greedy policy has settled."""
        update = self.update_rule.update(self.values, self.policy, self.target, run, t)
        self.observer.see(t, update)
        if rarely(math.isnan(update.new - update.new)):  # the cheapest test for not being finite
            halt(run, DIVERGED)
        if rarely(self.values.has_settled()):
            halt(run, STABLE)
        return update

    # Recording

    def record(self, run: Run, t: Transition, outcome: Outcome, truncated: bool) -> None:
        """Count the step, and the episode if this step is its last."""
        run.steps += 1
        run.length += 1
        run.total += t.reward
        measures.count_step(run, t, outcome)
        if rarely(t.last):
            run.cut += not (outcome.terminated or truncated)
            self.end_episode(run, outcome)

    def end_episode(self, run: Run, outcome: Outcome) -> None:
        self.log.episode(run, outcome)
        run.episodes += 1
        self.leave(run)

    def leave(self, run: Run) -> None:
        """Clear all that belongs to the episode under way, whether or not it has ended."""
        self.update_rule.forget()
        run.state, run.length, run.total = NOWHERE, 0, 0.0
        measures.clear(run)
