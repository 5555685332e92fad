"""Simulating subjects from their fitted settings, in an env or in the task as their log shows it."""

import bisect
import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tdlab.agents.agent import make_agent
from tdlab.choices.trials import Trials
from tdlab.envs.gym import spare, steps
from tdlab.envs.gym.steps import Chooser, Step
from tdlab.envs.make import resolve
from tdlab.envs.task import NoEnvTask
from tdlab.kernel.run import NOWHERE

NEARBY = 5
"""An outcome is drawn from so many of the same choice before the trial, and as many after."""
HEADERS = ("subject", "block", "state", "action", "reward", "next_state", "terminated", "truncated")


def simulate(trials: Trials, algo: Any, settings: Sequence[Mapping[str, Any]], env: Any, seed: int) -> Any:
    """A DataFrame with as many trials in each block as the log has. `settings` are each subject's."""
    import pandas as pd

    log, rng, rows = trials.log, np.random.default_rng(seed), []
    with contextlib.ExitStack() as stack:
        if env is None:
            task, logged = trials.task, _LoggedTask(trials, rng)
        else:
            given = resolve(env).as_gym()
            task = NoEnvTask(name=given.name, states=given.fresh().states, actions=given.actions)
            env = stack.enter_context(spare.spare_env(given))
        for block, (first, end) in enumerate(itertools.pairwise(trials.first_row.tolist())):
            subject, own_seed = log.subject[first], int(rng.integers(2**32))
            agent, chosen = (
                make_agent(algo, task, seed=own_seed, **settings[subject]),
                trials.chose[first:end],
            )
            if env is None:
                played = logged.steps(agent.act, (first + np.flatnonzero(chosen)).tolist())
            else:
                played = steps.steps(env, agent.act, own_seed)
            for s in itertools.islice(played, int(chosen.sum())):
                outcome = s.reward, s.next_observation, s.terminated, s.truncated
                agent.observe(s.next_observation, s.reward, s.terminated, s.truncated, s.next_mask)
                rows.append((log.subjects[subject], block, s.observation, s.action, *outcome))
    return pd.DataFrame(rows, columns=HEADERS)


class _LoggedTask:
    """A choice leads to what it led to for this subject at about this time, so drifts and reversals remain.

    If the subject never made it in this block, anyone's outcome stands in, or else that of any action there.
    """

    def __init__(self, trials: Trials, rng: np.random.Generator) -> None:
        self._rng, self._task, log = rng, trials.task, trials.log
        self._masks: Any = [None] * len(trials.legal) if trials.legal.all() else trials.legal
        self._pairs = list(zip(log.state.tolist(), trials.steps.action.tolist(), strict=True))
        columns = log.reward, log.next_state, log.terminated
        self._outcomes = list(zip(*(column.tolist() for column in columns), strict=True))
        self._last, self._has_outcome = (
            log.last,
            trials.chose & (log.terminated | (log.next_state != NOWHERE)),
        )
        self._anyones = self._by_choice(np.flatnonzero(trials.chose).tolist())

    def _by_choice(self, rows: list[int]) -> dict[tuple[int, int], list[int]]:
        """The rows of each state and action. Those of a state's every action are under NOWHERE."""
        found = defaultdict(list)
        for row in rows:
            if self._has_outcome[row]:
                found[self._pairs[row]].append(row)
                found[self._pairs[row][0], NOWHERE].append(row)
        return found

    def steps(self, choose: Chooser, rows: list[int]) -> Iterator[Step]:
        """Episodes start where the logged ones do, in turn, and are cut short where those are."""
        states, actions, own = self._task.states, self._task.actions, self._by_choice(rows)
        firsts = itertools.cycle([rows[0], *(row for row in rows[1:] if self._last[row - 1])])
        state = NOWHERE
        for row, luck in zip(rows, self._rng.random(len(rows)).tolist(), strict=True):
            state = self._pairs[next(firsts)][0] if state == NOWHERE else state
            here = states.label(state), self._masks[state]
            action = choose(*here)
            if among := own.get(pair := (state, actions.index(action))):
                place = bisect.bisect_left(among, row)
                among = among[max(place - NEARBY, 0) : place + NEARBY]
            among = among or self._anyones.get(pair) or self._anyones.get((state, NOWHERE))
            reward, after, terminated = (
                self._outcomes[among[int(luck * len(among))]] if among else (0, state, True)
            )
            after = state if after == NOWHERE else after
            is_cut = self._last[row] and not self._outcomes[row][2]
            truncated = not terminated and bool(is_cut or (after, NOWHERE) not in self._anyones)
            yield Step(
                *here, action, reward, states.label(after), self._masks[after], terminated, truncated, False
            )
            state = NOWHERE if terminated or truncated else after
