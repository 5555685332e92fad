"""Stepping a Gymnasium env from Python, through the compiled step."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.agents.batch import Batch, Pace, Tick
from tdlab.agents.learners import Learners
from tdlab.envs.labels import Found
from tdlab.envs.reals import Reals
from tdlab.envs.task import LiveTask, Task
from tdlab.kernel import doors
from tdlab.kernel.legal import SomeLegal, packed
from tdlab.kernel.run import ENV, NOWHERE, streams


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
        if isinstance(self._task.states, Found):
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


class LiveRun:
    """One run on its own env."""

    def __init__(self, task: LiveTask, seed: int) -> None:
        self.env = task.make() if task.make else task.instance
        self.seed: int | None = int(streams([seed], ENV)[0])
        """For the first reset."""
        self.in_episode = False
        self._reader = Reader(task, self.env)
        self._actions = task.actions.listed()
        self._masks_seen: dict[int, bytes] = {}
        self._pace = Pace(1)

    def let_go(self) -> None:
        """Someone else takes the next steps."""
        self.in_episode = False
        self._masks_seen.clear()

    def stream(self) -> Any:
        """The state of the env's generator as plain data, if it has begun and is the usual kind."""
        state = None if self.seed is not None else self.env.unwrapped.np_random.bit_generator.state
        return state if state and state["bit_generator"] == "PCG64" else None

    def resume(self, stream: Any, steps: int) -> None:
        """Carry on from a saved `stream`, or at least do not replay the first one."""
        if stream is not None:
            self.seed, self.env.unwrapped.np_random = None, np.random.default_rng()
            self.env.unwrapped.np_random.bit_generator.state = stream
        elif self.seed is not None:
            self.seed += steps

    def advance(self, batch: Learners, steps: int, episodes: int, tick: Tick) -> None:
        """As `Batch.advance`. After an exception the env's state is unknown, so its episode is given up."""
        run = batch.runs[0]
        batch.recover()
        while run["steps"] < steps and run["episodes"] < episodes and not run["status"]:
            started, wanted = time.perf_counter(), steps - int(run["steps"])
            if (room := batch.spare_steps()) and not run["status"]:
                self._slice(batch, min(wanted, room, self._pace.quota), episodes - int(run["episodes"]))
            if min(wanted, room) > self._pace.quota and run["episodes"] < episodes and not run["status"]:
                self._pace.adjust(started)
            batch.recover()
            tick()

    def _slice(self, batch: Batch, steps: int, episodes: int) -> None:
        pinned, run = batch.door, batch.runs[0]
        observe, address = pinned.entry(doors.observe), pinned.address
        step, actions, state_of = self.env.step, self._actions, self._state_reader(batch)
        masked = isinstance(batch.job.learner.values.legal, SomeLegal)
        always_masked = masked and self._reader.masks is not None
        action = int(run["action"]) if self.in_episode and run["state"] != NOWHERE else NOWHERE
        self.in_episode = False
        for _ in range(steps):
            if action == NOWHERE:
                action = self._begin(batch, masked)
            observation, reward, terminated, truncated, info = step(actions[action])
            state = state_of(observation)
            if (always_masked or (masked and "action_mask" in info)) and not terminated:
                self._note_mask(batch, state, observation, info)
            action = observe(address, state, float(reward), terminated, truncated)
            if action < 0:
                episodes -= 1
                if action == doors.HALTED or not episodes:
                    break
        self.in_episode = True

    def _state_reader(self, batch: Batch) -> Callable[[Any], int]:
        """A continuous observation goes through the batch's window, and its state stands for any."""
        if batch.window is None or not isinstance(states := batch.task.states, Reals):
            return self._reader.state
        vector = batch.window.vector[0]
        return lambda observation: states.write(observation, vector) or 0  # type: ignore[func-returns-value]

    def _begin(self, batch: Batch, masked: bool) -> int:
        observation, info = self.env.reset(seed=self.seed)
        self.seed, state = None, self._state_reader(batch)(observation)
        if masked:
            self._note_mask(batch, state, observation, info)
        action: int = batch.door.entry(doors.begin)(batch.door.address, state)
        return action

    def _note_mask(self, batch: Batch, state: int, observation: Any, info: Any) -> None:
        mask = self._reader.mask(info)
        if mask is not None and self._masks_seen.get(state) != (key := np.asarray(mask).tobytes()):
            batch.allow(state, packed(self._reader.legal(mask, observation)))
            self._masks_seen[state] = key
