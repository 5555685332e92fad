"""Stepping a Gymnasium env from Python, through the compiled step."""

import functools
import time
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.engine import prediction
from tdlab.engine.batch import Batch, SliceLength, Tick
from tdlab.engine.learners import Learners
from tdlab.envs.gym import contract
from tdlab.envs.task import GymTask, Task
from tdlab.jit.packing import Packed
from tdlab.kernel import entry_points
from tdlab.kernel.loop import Job
from tdlab.kernel.run import ENV, NOWHERE, streams
from tdlab.kernel.values.masks import SomeLegal, packed
from tdlab.spaces.box import Box
from tdlab.spaces.labels import GrowingLabels


class Reader:
    """Reads a live env's observations as states, and its masks as booleans."""

    def __init__(self, task: Task, env: Any) -> None:
        self._task = task
        self._known: dict[Any, int] = {}
        self.masks: Callable[[], Any] | None = (
            env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else None
        )

    def state(self, observation: Any) -> int:
        try:
            return self._known[observation]
        except KeyError:
            state = self._known[observation] = self._number(observation)
            return state
        except TypeError:
            return self._number(observation)

    def _number(self, observation: Any) -> int:
        if isinstance(self._task.states, GrowingLabels):
            return self._task.states.meet(observation)
        try:
            return self._task.states.index(observation)
        except ValueError as error:
            raise ValueError(f"{self._task.name} gave an observation outside its space: {error}") from None

    def mask(self, info: Any) -> Any:
        return self.masks() if self.masks else info.get("action_mask")

    def legal(self, mask: Any, observation: Any) -> Any:
        legal, task = np.asarray(mask, bool), self._task
        if legal.shape != (task.actions.count,):
            raise ValueError(
                f"{task.name} gave an action mask of shape {legal.shape} for {task.actions.count} actions; "
                "mask=False ignores it"
            )
        if not legal.any():
            raise ValueError(f"{task.name} allows no action in {observation!r}, yet has not terminated")
        return legal


def _step_and_ask(step: Callable[[Any], Any], ask: Callable[[Any], None], action: Any) -> Any:
    """A step, after which a given policy is asked for its next action."""
    observation, _, terminated, *_ = result = step(action)
    if not terminated:
        ask(observation)
    return result


class GymLoop:
    """One run on its own env. An env that it made is closed by `close`, or when the run is collected."""

    def __init__(self, task: GymTask, seed: int) -> None:
        self._task, self._first_seed = task, int(streams([seed], ENV)[0])
        self._actions = contract.handed_out(task.actions)
        self._masks_seen: dict[int, bytes] = {}
        self._open()

    def _open(self) -> None:
        task = self._task
        self.env = task.make() if task.make else task.instance
        must_close = task.make is not None and not contract.is_quick(self.env)
        self._closer = weakref.finalize(self, self.env.close) if must_close else None
        self.seed: int | None = contract.fitted_seed(self.env, self._first_seed)
        """The seed of the first reset, or None once that has happened."""
        self.in_episode = self._has_stepped = self._is_closed = False
        self._reader, self._pace = Reader(task, self.env), SliceLength(1)
        self._packed: Packed[Job] | None = None

    def close(self) -> None:
        """Further learning makes a new env."""
        if self._closer is not None:
            self._is_closed = True
            self._closer()

    def interrupt(self) -> None:
        """Give up the episode, because other code is about to reset the env."""
        self.in_episode = False

    def let_go(self) -> None:
        """Give up the episode and forget the masks, because the user's own loop takes the next steps."""
        self.in_episode = False
        self._masks_seen.clear()

    def stream(self) -> Any:
        """The state of the env's generator as plain data, if it has been seeded and is NumPy's PCG64."""
        state = None if self.seed is not None else self.env.unwrapped.np_random.bit_generator.state
        return state if state and state["bit_generator"] == "PCG64" else None

    def resume(self, stream: Any, steps: int) -> None:
        """Continue from a saved `stream`. Without one, change the seed so that episodes are not repeated."""
        if stream is not None:
            self.seed, self.env.unwrapped.np_random = None, np.random.default_rng()
            self.env.unwrapped.np_random.bit_generator.state = stream
        elif self.seed is not None:
            self.seed = contract.fitted_seed(self.env, (self.seed + steps) % 2**64)

    def advance(self, batch: Learners, steps: int, episodes: int, tick: Tick) -> None:
        """As `Batch.advance`. After an exception the env's state is unknown, so its episode is given up."""
        if self._is_closed:
            self._open()
            self.resume(None, batch.steps)
        if batch.status:
            batch.recover()
        while (wanted := steps - batch.steps) > 0 and batch.episodes < episodes and not batch.status:
            started, room, quota = time.perf_counter(), batch.spare_steps(), self._pace.quota
            if room and not batch.status:
                self._slice(batch, min(wanted, room, quota), episodes - batch.episodes)
            if batch.status:
                batch.recover()
            elif batch.episodes < episodes and min(wanted, room) > quota:
                self._pace.adjust(started)
            tick()

    def _connect(self, batch: Learners) -> None:
        """Look up all that steps need. It holds until the batch's parts are replaced."""
        self._packed = pinned = batch.python_step
        self._observe, self._start = pinned.entry(entry_points.observe), pinned.entry(entry_points.begin)
        self._ask, self._state_of = prediction.asker(batch), self._state_reader(batch)
        self._masked = isinstance(batch.job.learner.values.legal, SomeLegal)
        self._states, self._next_actions = batch.runs["state"], batch.runs["action"]

    def _slice(self, batch: Learners, steps: int, episodes: int) -> None:
        if self._packed is not batch.python_step:
            self._connect(batch)
        observe, address = self._observe, batch.python_step.address
        step = self.env.step if self._has_stepped else functools.partial(contract.step, self.env)
        if self._ask is not None:
            step = functools.partial(_step_and_ask, step, self._ask)
        actions, state_of, masked = self._actions, self._state_of, self._masked
        always_masked = masked and self._reader.masks is not None
        goes_on = self.in_episode and self._states.item(0) != NOWHERE
        action = self._next_actions.item(0) if goes_on else NOWHERE
        self.in_episode = False
        for _ in range(steps):
            if action == NOWHERE:
                action = self._begin(batch)
            observation, reward, terminated, truncated, info = step(actions[action])
            state = state_of(observation)
            if (always_masked or (masked and "action_mask" in info)) and not terminated:
                self._note_mask(batch, state, observation, info)
            try:
                reward = float(reward)
            except TypeError:
                reward = contract.single_reward(self.env, reward)
            action = observe(address, state, reward, terminated, truncated)
            if action < 0:
                episodes -= 1
                if action == entry_points.HALTED or not episodes:
                    break
        self.in_episode = self._has_stepped = True

    def _state_reader(self, batch: Batch) -> Callable[[Any], int]:
        """The function from observation to state. A continuous one is written to the window, and gives 0."""
        if batch.window is None or not isinstance(states := batch.task.states, Box):
            return self._reader.state
        vector = batch.window.vector[0]
        return lambda observation: states.write(observation, vector) or 0  # type: ignore[func-returns-value]

    def _begin(self, batch: Learners) -> int:
        is_checked = self._has_stepped and self.seed is None
        observation, info = self.env.reset(seed=None) if is_checked else contract.reset(self.env, self.seed)
        self.seed, state = None, self._state_of(observation)
        if self._masked:
            self._note_mask(batch, state, observation, info)
        if self._ask is not None:
            self._ask(observation)
        action: int = self._start(batch.python_step.address, state)
        return action

    def _note_mask(self, batch: Batch, state: int, observation: Any, info: Any) -> None:
        mask = self._reader.mask(info)
        if mask is not None and self._masks_seen.get(state) != (key := np.asarray(mask).tobytes()):
            batch.allow(state, packed(self._reader.legal(mask, observation)))
            self._masks_seen[state] = key
