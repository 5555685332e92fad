"""One of the page's two learners."""

import collections
import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tdlab.agents.agent import make_agent
from tdlab.agents.stepping import Step, step_by_step
from tdlab.base.arrays import Array
from tdlab.engine.batch import Diverged
from tdlab.engine.budget import Budget
from tdlab.kernel.recorders import ENDLESS
from tdlab.kernel.run import NOWHERE
from tdlab.kernel.values.table import row_length
from tdlab.playground import explanation
from tdlab.playground.curve import CURVES, Curve
from tdlab.playground.methods import METHODS
from tdlab.playground.setup import Setup

DETAILED_STEPS = 16
"""How many of the last steps of a time slice are recorded one by one. The others run at full speed."""

TRAIL, KEPT_EPISODES = 200, 100_000


class DisplayedLearner:
    """An agent, with the curves, the trail and the last step that the page shows for it."""

    def __init__(self, setup: Setup, side: int) -> None:
        algo, settings = setup.learner(side)
        self.agent = make_agent(algo, setup.maze, seed=setup.seed, **settings)
        self.maze, self._side = setup.maze, side
        self._title = f"the {('first', 'second')[side]} learner, {METHODS[setup.methods[side]].title},"
        self.curves = {name: Curve() for name in CURVES}
        self.trail: collections.deque[int] = collections.deque(maxlen=TRAIL)
        """The latest states of the current episode, from the steps that were recorded one by one."""
        self.step: Step | None = None
        self.lines: list[str] = []
        self.choice = ""
        """Of the last step: its update in words, and how its action was chosen."""
        self._next_choice = ""

    def follow(self, setup: Setup) -> None:
        """Apply the setup's maze and settings, keeping what was learned."""
        self.agent.configure(**setup.changeable(self._side))
        if setup.maze != self.maze:
            self.agent.move_to(setup.maze)
            self.maze = setup.maze
            if self.agent.batch.runs["state"][0] == NOWHERE:
                self.trail.clear()

    def learn(self, steps: int) -> None:
        with self._naming_divergence():
            self._learn_fast(steps - DETAILED_STEPS)
            self._learn_in_detail(min(steps, DETAILED_STEPS), ENDLESS)

    def learn_until(self, episodes: int, steps: int) -> int:
        """Learn until the agent has finished `episodes` episodes, or for `steps` steps if that is sooner.

        Returns the number of steps taken. Every step of a short episode is recorded, and the last of any.
        """
        before = self.agent.steps
        with self._naming_divergence():
            if self.agent.batch.runs["length"][0] >= TRAIL:
                self._skip_ahead(steps - DETAILED_STEPS, episodes)
            self._learn_in_detail(min(steps, DETAILED_STEPS), episodes)
        return self.agent.steps - before

    @contextlib.contextmanager
    def _naming_divergence(self) -> Iterator[None]:
        try:
            yield
        except Diverged:
            self.step = None
            raise ValueError(
                f"{self._title} diverged at step {self.agent.steps:,}: its values stopped being finite. "
                "Lower α or λ, and start over"
            ) from None

    def _forget_steps(self) -> None:
        self.step, self.choice, self._next_choice = None, "", ""
        self.trail.clear()

    def _learn_fast(self, steps: int) -> None:
        if steps > 0:
            self._forget_steps()
            self.agent.prepare(Budget("steps", steps))
            self.agent.advance(self.agent.steps + steps, ENDLESS)
            self._note_episodes()

    def _skip_ahead(self, steps: int, episodes: int) -> None:
        """Learn at full speed, and record only the last step, which may be the one that ends the episode."""
        if steps > 0 and self.agent.episodes < episodes:
            self._forget_steps()
            self.agent.prepare(Budget("steps", steps))
            with contextlib.closing(step_by_step(self.agent, Budget("episodes", 1), stride=steps)) as strides:
                self.step = step = next(strides)
            self.trail.extend([step.transition.state, step.transition.next_state])
            self.lines = explanation.lines(self.agent, step)
            self._note_episodes()

    def _learn_in_detail(self, steps: int, episodes: int) -> None:
        if self.agent.episodes >= episodes:
            return
        self.agent.prepare(budget := Budget("steps", steps))
        before = self.agent.q
        for step in step_by_step(self.agent, budget):
            self._note_step(step, before)
            if self.agent.episodes >= episodes:
                break
            before = self.agent.q
        self.lines = explanation.lines(self.agent, self.step) if self.step else []
        self._note_episodes()

    def _note_step(self, step: Step, before: Array) -> None:
        """Classify the action by the values it was chosen from. SARSA chooses before its last update."""
        t = step.transition
        chosen_early = self._next_choice if step.length > 1 else ""
        self.step, self.choice = step, chosen_early or choice(before[t.state], t.action)
        self._next_choice = "" if t.next_action == NOWHERE else choice(before[t.next_state], t.next_action)
        if step.length == 1 or not self.trail:
            self.trail.clear()
            self.trail.append(t.state)
        self.trail.append(t.next_state)

    def _note_episodes(self) -> None:
        history = self.agent.history
        forgotten = self.agent.episodes - len(history)
        for name, curve in self.curves.items():
            curve.add(getattr(history, name)[curve.episodes - forgotten :])
        if len(history) > KEPT_EPISODES:
            self.agent.forget_history()

    def traces(self) -> list[tuple[int, int, float]]:
        """The state, action and size of each trace that is large enough to see."""
        if self.agent.lam is None:
            return []
        update_rule = self.agent.batch.job.learner.update_rule
        held: Any = update_rule.traces  # type: ignore[attr-defined]
        count, length = held.live["count"][0], row_length(self.agent.task.actions.count)
        live = zip(held.listed.weight[0, :count].tolist(), held.listed.size[0, :count].tolist(), strict=True)
        return [(*divmod(weight, length), size) for weight, size in live if size > 0.01]

    def greedy_path(self) -> list[int]:
        """The likeliest path of the greedy policy, up to a terminal state, a loop or a tie of all actions."""
        model, q = self.maze.model, self.agent.q
        path = dict.fromkeys([state := int(model.start.argmax())])
        policy, decided = q.argmax(axis=1), (q != q[:, :1]).any(axis=1)
        while decided[state] and not model.terminal[state]:
            pair = state * model.actions + policy[state]
            rows = slice(model.first[pair], model.first[pair + 1])
            state = int(model.outcomes["next_state"][rows][model.probability[rows].argmax()])
            if state in path:
                break
            path[state] = None
        return list(path)

    def saved(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.agent.save(path := Path(folder, "agent.npz"))
            return path.read_bytes()


def choice(values: Array, action: int) -> str:
    """Whether an action was greedy, tied or exploratory, given the values that it was chosen from."""
    best = values == values.max()
    if not best[action]:
        return "exploratory"
    return "greedy" if np.count_nonzero(best) == 1 else "tied"
