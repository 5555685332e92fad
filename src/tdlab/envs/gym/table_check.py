"""Trial steps, which show whether an env follows the table that it holds.

Random steps seldom reach a goal, where a wrapper is most likely to change the reward. So the trial plans
with the table: it heads for outcomes that it has not seen, above all for new rewards and terminations.
"""

import math
from collections import Counter
from typing import Any

import numpy as np
from scipy import special

from tdlab.dp.distance import reachable
from tdlab.dp.process import Floats, Ints
from tdlab.dp.solver import solve_model
from tdlab.envs.gym import contract
from tdlab.envs.task import Task
from tdlab.mdp.model import Model

ROUNDS, ROUND_STEPS = 20, 1000
PLANNING_EFFORT = 10**8
FALSE_ALARM = 1e-9
"""The probability that one test of frequencies rejects a table that is right."""


class Trial:
    """Trial steps on an env. The methods raise ValueError where the env and the model disagree."""

    def __init__(self, env: Any, task: Task, model: Model, mask: bool) -> None:
        self._env, self._task, self._model, self._masked = env, task, model, mask
        self._read_mask = contract.mask_reader(env)
        self._generator = np.random.default_rng(0)
        self._pairs = np.repeat(np.arange(model.states * model.actions), np.diff(model.first))
        moves = (model.outcomes["next_state"] != self._pairs // model.actions) | (
            model.outcomes["reward"] != 0
        )
        self._absorbing = np.bincount(self._pairs[moves] // model.actions, minlength=model.states) == 0
        self._seen = np.zeros(len(model.outcomes))
        """How often each outcome occurred.

        Identical outcomes share a count in proportion to their probabilities.
        """
        self._matches: dict[tuple[int, int, float, bool], tuple[Ints, Floats]] = {}
        self._mask_seen: set[int] = set()
        self.tries = np.zeros((model.states, model.actions), int)
        self.allowed = model.present.copy()
        self.starts: Counter[int] = Counter()

    def reset(self) -> int:
        """Start an episode, and count its start state."""
        observation, info = contract.reset(self._env, None if self.starts else 0)
        state = self._task.states.index(observation)
        if self._model.terminal[state]:
            raise ValueError(f"it starts in state {observation!r}, for which P lists no actions")
        self.starts[state] += 1
        self._note_mask(state, info)
        return state

    def run(self) -> None:
        """Take the trial steps, then compare the frequencies of their outcomes with the table."""
        state = self.reset()
        for _ in range(ROUNDS):
            policy = self._plan()
            for _ in range(ROUND_STEPS):
                state = self._step(state, self._choose(state, policy[state]))
        expected = self.tries.ravel()[self._pairs] * self._model.probability
        if (row := misfit(self._seen, expected, self._pairs)) is not None:
            state, action = divmod(int(self._pairs[row]), self._model.actions)
            next_state = self._task.states.label(int(self._model.outcomes["next_state"][row]))
            raise ValueError(
                f"{self._place(state, action)} gives state {next_state!r} the probability "
                f"{self._model.probability[row]:.3g}, and it came {self._seen[row]:.0f} times in "
                f"{self.tries[state, action]}"
            )

    def unseen_extreme(self) -> float | None:
        """The highest or the lowest reward that P puts within reach, if no trial step gave it."""
        model, owners = self._model, self._pairs // self._model.actions
        taken = self.allowed.ravel()[self._pairs]
        reached = np.isin(owners, reachable(model, np.array(list(self.starts)), self.allowed))
        rewards = model.outcomes["reward"]
        possible, seen = rewards[taken & reached], rewards[self._seen > 0]
        return next(
            (float(reward) for reward in (possible.max(), possible.min()) if reward not in seen), None
        )

    def _plan(self) -> list[int]:
        """The policy that is optimal if only outcomes that have not been seen are rewarded."""
        outcomes, unseen = self._model.outcomes.copy(), self._seen == 0
        kinds = outcomes["reward"] + 1j * outcomes["terminated"]
        is_new_kind = ~np.isin(kinds, kinds[~unseen])
        outcomes["reward"] = (unseen + 1000.0 * is_new_kind) * ~self._absorbing[
            self._pairs // self._model.actions
        ]
        curious = self._model.replace(outcomes=outcomes, mask=self.allowed.copy())
        policy: list[int] = solve_model(curious, 0.99, effort=PLANNING_EFFORT).policy.tolist()
        return policy

    def _choose(self, state: int, planned: int) -> int:
        """The planned action or, with a probability that falls with each visit, the least tried one."""
        allowed, tries = np.flatnonzero(self.allowed[state]), self.tries[state]
        if self.allowed[state, planned] and self._generator.random() ** 2 * (1 + tries.sum()) > 1:
            return planned
        return int(allowed[tries[allowed].argmin()])

    def _step(self, state: int, action: int) -> int:
        """Take and check one step. Returns the next state, or a start state if the episode ended."""
        result = contract.step(self._env, self._task.actions.label(action))
        observation, reward, terminated, truncated, info = result
        next_state = self._task.states.index(observation)
        key = (state * self._model.actions + action, next_state, reward, bool(terminated))
        if key not in self._matches:
            self._matches[key] = self._match(*key)
        rows, shares = self._matches[key]
        self._seen[rows] += shares
        self.tries[state, action] += 1
        if terminated or truncated or self._absorbing[next_state]:
            return self.reset()
        self._note_mask(next_state, info)
        return next_state

    def _match(self, pair: int, next_state: int, reward: float, terminated: bool) -> tuple[Ints, Floats]:
        """The outcomes that fit a step, and their shares. An absorbing state need not end the episode."""
        rows = np.arange(*self._model.first[pair : pair + 2])
        listed = self._model.outcomes[rows]
        ends_alike = (listed["terminated"] == terminated) | self._absorbing[next_state]
        if self._model.terminal[next_state]:  # P says nothing of it, so the env must stop there
            ends_alike &= terminated
        pays_alike = np.isclose(listed["reward"], reward, rtol=1e-6, atol=1e-12)
        rows = rows[(listed["next_state"] == next_state) & ends_alike & pays_alike]
        if not rows.size:
            raise ValueError(
                f"{self._place(*divmod(pair, self._model.actions))} does not list what a trial step gave: "
                f"state {self._task.states.label(next_state)!r}, reward {reward:g}, terminated {terminated}"
            )
        return rows, self._model.probability[rows] / self._model.probability[rows].sum()

    def _note_mask(self, state: int, info: Any) -> None:
        if not self._masked or (mask := self._read_mask(info)) is None:
            return
        allowed, label = np.asarray(mask, bool), self._task.states.label(state)
        if (
            allowed.shape != (self._model.actions,)
            or not (allowed := allowed & self._model.present[state]).any()
        ):
            raise ValueError(f"its mask in state {label!r} allows no action of P; mask=False ignores it")
        if state in self._mask_seen and (allowed != self.allowed[state]).any():
            raise ValueError(f"its mask in state {label!r} changes between visits; mask=False ignores it")
        self._mask_seen.add(state)
        self.allowed[state] = allowed

    def _place(self, state: int, action: int) -> str:
        return f"P[{self._task.states.label(state)!r}][{self._task.actions.label(action)!r}]"


def misfit(seen: Floats, expected: Floats, groups: Ints) -> int | None:
    """The index of the count furthest from its expectation, or None if the counts are plausible.

    The counts of a group are one multinomial draw. Each count is tested with Chernoff's bound. The groups
    in which every expected count is at least five are also tested together with Pearson's χ².
    """
    totals = np.bincount(groups, seen)[groups]
    others = np.maximum(totals - seen, 0), np.maximum(totals - expected, 1e-9)
    surprise = special.rel_entr(seen, expected) + special.rel_entr(*others)
    ample = np.bincount(groups, expected < 5)[groups] == 0
    freedom = ample.sum() - len(np.unique(groups[ample]))
    pearson = ((seen - expected)[ample] ** 2 / expected[ample]).sum()
    is_off = freedom > 0 and special.chdtrc(freedom, pearson) < FALSE_ALARM
    return int(surprise.argmax()) if is_off or surprise.max() > math.log(len(seen) / FALSE_ALARM) else None
