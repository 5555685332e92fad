"""Learning from the user's own loop: `act` and `observe` in turn, or `update` with given transitions."""

import math
import sys
import threading
import warnings
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.engine import prediction
from tdlab.engine.batch import Tick
from tdlab.engine.learners import Learners
from tdlab.engine.legal_sets import LegalSets, contains
from tdlab.engine.replay import Transitions, replay
from tdlab.envs.gym import contract
from tdlab.kernel import entry_points
from tdlab.kernel.run import NOWHERE
from tdlab.kernel.values.masks import SomeLegal, packed
from tdlab.spaces.labels import GrowingLabels

BETWEEN, ACTED, OBSERVED, UPDATED, LOADED = "between episodes", "acted", "observed", "updated", "loaded"
"""The last thing that happened. After UPDATED or LOADED, `act` in another state starts a new episode."""

EPISODE_WAIT, STEP_WAIT = 2.0, 30.0
"""Seconds to wait for another thread to finish its episode and, failing that, its step."""


def _check_outcome(reward: Any, terminated: Any, truncated: Any) -> None:
    if getattr(reward, "ndim", 0) > 0 or isinstance(reward, list | tuple):
        raise ValueError(
            f"the reward must be one number, not {reward!r:.60}; weigh its parts: numpy.dot(reward, weights)"
        )
    if not hasattr(reward, "__float__") or not math.isfinite(reward):
        raise ValueError(f"the reward must be a finite number, not {reward!r}")
    if terminated not in (True, False) or truncated not in (True, False):
        raise TypeError(
            f"terminated and truncated must be True or False, not {terminated!r} and {truncated!r}"
        )


class ActObserve:
    """Each `observe` also chooses the next action, and the next `act` returns it."""

    def __init__(self, batch: Learners) -> None:
        self._batch, task = batch, batch.task
        self._states, self._actions = task.states, contract.handed_out(task.actions)
        self._known: dict[Any, int] = self._states.known if isinstance(self._states, GrowingLabels) else {}
        self._ask = prediction.asker(batch)
        self._sets = LegalSets(task.actions)
        self._allowed: dict[int, bytes] = {}
        self._state, self._action, self._legal = NOWHERE, NOWHERE, b""
        self._until_check, self._warned = 0, False
        self._checked: object = None  # the settings whose schedules were last checked
        self.phase = BETWEEN
        self.thread: int | None = None
        """The thread that may `act` without waiting."""
        self._waiting: threading.Condition | None = None
        """Set while another thread waits for this episode to end."""

    def take_over(self, observation: Any, pause: threading.Condition) -> None:
        """Let this thread act. Unless it continues from the last `observe`, it first waits for its turn."""
        if self.phase is not BETWEEN and not (self.phase is OBSERVED and self._is_current(observation)):
            self.wait_for_others(pause)
        self.thread = threading.get_ident()

    def wait_for_others(self, pause: threading.Condition) -> None:
        """An agent has one episode under way. Another thread's is given up if it does not end soon."""
        if (other := self.thread) in (None, threading.get_ident()):
            return
        if any(thread.ident == other for thread in threading.enumerate()):
            self._waiting = pause
            try:
                pause.wait_for(lambda: self.phase is BETWEEN, EPISODE_WAIT)
                self.thread = None
                if not pause.wait_for(lambda: self.phase is not ACTED, 0.1):
                    print(
                        f"Waiting up to {STEP_WAIT:g} s for another thread to call observe.", file=sys.stderr
                    )
                for _ in range(1000):
                    if pause.wait_for(lambda: self.phase is not ACTED, STEP_WAIT / 1000):
                        break
            finally:
                self._waiting = None
        if self.phase is OBSERVED:
            self._batch.leave_episode()
            self.phase = BETWEEN

    def resume(self) -> None:
        """Continue the episode that the run's record holds, as after loading."""
        run = self._batch.runs[0]
        self._state, self._action = int(run["state"]), int(run["action"])
        self.phase = BETWEEN if self._state == NOWHERE else LOADED

    def act(self, observation: Any, legal: Any) -> Any:
        if self.phase is OBSERVED:
            if not self._is_current(observation):
                seen = self._current()
                raise ValueError(
                    f"act was given {observation!r}, but the last observe was given {seen!r}; "
                    "to end an episode, pass terminated=True or truncated=True to observe"
                )
            if (self._sets.all if legal is None else self._sets.of(legal)) != self._legal:
                raise ValueError(
                    "act was given other legal actions than the last observe; pass the same to both"
                )
        elif self.phase is ACTED:
            raise ValueError("act was called twice; call observe with what the action led to")
        elif self.phase is BETWEEN or not self._is_where_saved(observation, legal):
            self._begin(observation, legal)
        self.phase = ACTED
        return self._actions[self._action]

    def observe(self, observation: Any, reward: Any, terminated: Any, truncated: Any, legal: Any) -> None:
        if self.phase is not ACTED and self.phase is not LOADED:
            causes = {BETWEEN: "the episode has not begun", UPDATED: "the last call was update"}
            raise ValueError(f"observe must follow an act: {causes.get(self.phase, 'it was called twice')}")
        if not (
            type(reward) is float and type(terminated) is type(truncated) is bool and math.isfinite(reward)
        ):
            _check_outcome(reward, terminated, truncated)
        state = self._terminal_state() if terminated else self._arrive(observation, legal)
        packed = self._batch.python_step
        action = packed.entry(entry_points.observe)(packed.address, state, reward, terminated, truncated)
        self._state, self._action, self.phase = state, action, OBSERVED
        self._until_check -= 1
        if action < 0:
            self._after_episode_or_halt()
        if self._until_check < 0:
            self._until_check = 1000
            self._check_settings()

    def update(
        self,
        observation: Any,
        action: Any,
        reward: Any,
        next_observation: Any,
        terminated: Any,
        truncated: Any,
        next_action: Any,
        legal: Any,
    ) -> float:
        """Learn from a given transition, and return its TD error. Bad input changes nothing."""
        _check_outcome(reward, terminated, truncated)
        taken = self._action_index("action", action)
        continues = self.phase is not BETWEEN and self._is_current(observation)
        self._check_observation(observation, None)
        if continues or not self._batch.masks_can_change:
            self._require_legal("action", taken, observation, None)
        following = NOWHERE if terminated else self._checked_next_action(next_action, next_observation, legal)
        samples = self._batch.job.learner.target.samples()
        chose_itself = continues and self.phase is ACTED and taken == self._action
        if samples and following == NOWHERE and not (terminated or truncated or chose_itself):
            raise ValueError(
                f"{self._batch.settings.algo} learns from the next action too, so pass next_action; "
                "it can be left out only where the episode ends"
            )
        self._check_schedules()
        if not continues or (samples and taken != self._action):
            self._begin_given(observation, taken)
        state = self._terminal_state() if terminated else self._arrive(next_observation, legal)
        packed = self._batch.python_step
        self._action, error = packed.entry(entry_points.learn_from)(
            packed.address, taken, state, float(reward), bool(terminated), bool(truncated), following
        )
        self._state, self.phase, self.thread = state, OBSERVED, None
        if self._action < 0:
            self._after_episode_or_halt()
        if self.phase is OBSERVED:
            self.phase = UPDATED
        return float(error)

    def replay(self, steps: Transitions, passes: int, take_notes: bool, tick: Tick) -> Array:
        """`update` for each of the steps, from the start of an episode."""
        self._check_schedules()
        try:
            return replay(self._batch, steps, passes, take_notes, tick)
        finally:
            self._allowed.clear()
            self.resume()
            self.phase, self.thread = BETWEEN if self.phase is BETWEEN else UPDATED, None

    def _checked_next_action(self, action: Any, observation: Any, legal: Any) -> int:
        """Its index, or NOWHERE if none is given. The observation and `legal` are checked too."""
        self._check_observation(observation, legal)
        if action is None:
            return NOWHERE
        index = self._action_index("next_action", action)
        if legal is not None or not self._batch.masks_can_change:
            self._require_legal("next_action", index, observation, legal)
        return index

    def _action_index(self, name: str, action: Any) -> int:
        try:
            return self._batch.task.actions.index(action)
        except ValueError as error:
            raise ValueError(f"{name} is not one of this agent's actions: {error}") from None

    def _check_observation(self, observation: Any, legal: Any) -> None:
        """Raise the errors that `_arrive` would raise, without changing anything."""
        state = self._find(observation)
        if legal is not None:
            wanted = self._sets.of(legal)
            if state is not None and not self._batch.masks_can_change:
                self._allow(state, wanted, given=True)

    def _require_legal(self, name: str, action: int, observation: Any, legal: Any) -> None:
        is_legal = (
            self._allows(observation, action) if legal is None else contains(self._sets.of(legal), action)
        )
        if not is_legal:
            raise ValueError(f"the {name} {self._actions[action]!r} is not legal in {observation!r}")

    def _allows(self, observation: Any, action: int) -> bool:
        state = self._find(observation)
        return state is None or self._batch.allows(state, action)

    def _begin_given(self, observation: Any, action: int) -> None:
        """Start an episode. The state keeps its last known legal actions, if they include this one."""
        packed = self._batch.python_step
        if self.phase is not BETWEEN:
            packed.entry(entry_points.truncate)(packed.address)
            self.phase = BETWEEN
        self._batch.resume()
        state = None if self._batch.window else self._find(observation)
        if state is None or not self._batch.allows(state, action):
            state = self._arrive(observation, None)
        elif self._ask is not None:
            self._ask(observation)
        self._start_episode(state)

    def _terminal_state(self) -> int:
        """A stand-in state for a terminal observation. Its values are never read."""
        return int(not self._state and self._batch.rows > 1)

    def _after_episode_or_halt(self) -> None:
        if self._action == entry_points.HALTED:
            self.phase = BETWEEN  # should it raise
            self._batch.resume()
            self.resume()
            self.phase = BETWEEN if self.phase is BETWEEN else OBSERVED
        elif self._action == NOWHERE:
            self.phase = BETWEEN
        if self._waiting is not None and self.phase is BETWEEN:
            self.thread = None
            self._waiting.notify()

    def _check_settings(self) -> None:
        if self._batch.settings.until_stable or self._batch.settings.until_gap is not None:
            raise ValueError("in your own loop you decide when to stop; leave out until_stable and until_gap")
        self._check_schedules()

    def _check_schedules(self) -> None:
        if (settings := self._batch.settings) is not self._checked:
            for name, ramp in settings.ramps().items():
                if ramp.span is None:
                    raise ValueError(
                        f"in your own loop {name}'s schedule needs a length: steps= or episodes="
                    )
            self._checked = settings
        if self._batch.alpha_is_spent() and not self._warned:
            self._warned = True
            warnings.warn(
                f"alpha has reached 0 ({settings.alpha}), so learning changes nothing", stacklevel=5
            )

    def _begin(self, observation: Any, legal: Any) -> None:
        if self._until_check <= 0:
            self._check_settings()
        self._batch.resume()
        self._start_episode(self._arrive(observation, legal))

    def _start_episode(self, state: int) -> None:
        self._state, packed = state, self._batch.python_step
        self._action = packed.entry(entry_points.begin)(packed.address, self._state)
        self._batch.resume()

    def _is_where_saved(self, observation: Any, legal: Any) -> bool:
        saved = packed(self._batch.legal(self._state)[0]).tobytes()
        return self._is_current(observation) and (legal is None or self._sets.of(legal) == saved)

    def _is_current(self, observation: Any) -> bool:
        return self._find(observation) == self._state

    def _current(self) -> Any:
        return self._states.label(self._state)

    def _find(self, observation: Any) -> int | None:
        try:
            return self._known[observation]
        except (KeyError, TypeError):
            states = self._states
            return (
                states.find(observation) if isinstance(states, GrowingLabels) else states.index(observation)
            )

    def _arrive(self, observation: Any, legal: Any) -> int:
        """The observation's state, with its legal actions noted."""
        wanted = self._sets.all if legal is None else self._sets.of(legal)
        if self._ask is not None:
            self._ask(observation)
        if (state := self._find(observation)) is None:
            state = self._batch.number(self._states, observation)  # type: ignore[arg-type]
            self._allowed[state] = self._sets.all  # as in every new row
        if self._allowed.get(state) != wanted:
            self._allow(state, wanted, given=legal is not None)
        self._legal = wanted
        return state

    def _allow(self, state: int, wanted: bytes, given: bool) -> None:
        if self._batch.masks_can_change:
            self._batch.allow(state, np.frombuffer(wanted, np.uint8))
        elif given and wanted != packed(self._batch.legal(state)[0]).tobytes():
            raise ValueError(
                "legal cannot change this agent's masks: they are its model's, or mask=False is set"
            )
        self._allowed[state] = wanted


class ContinuousActObserve(ActObserve):
    """For continuous observations, which are written to the batch's window and get no row."""

    def __init__(self, batch: Learners) -> None:
        super().__init__(batch)
        assert self._batch.window is not None
        self._window, self._given = self._batch.window, self._batch.window.vector[0].copy()
        self.last: list[float] | None = None
        """The observation that the next action is for."""

    def replay(self, steps: Transitions, passes: int, take_notes: bool, tick: Tick) -> Array:
        self.last, self._legal = None, b""
        notes = super().replay(steps, passes, take_notes, tick)
        self.last, self._legal = self._window.vector[0].tolist(), self._window.legal.tobytes()
        return notes

    def _read(self, observation: Any) -> list[float]:
        self._states.write(observation, self._given)  # type: ignore[attr-defined]
        numbers: list[float] = self._given.tolist()
        return numbers

    def _is_current(self, observation: Any) -> bool:
        return self._read(observation) == self.last

    def _current(self) -> Any:
        return self.last

    def _allows(self, observation: Any, action: int) -> bool:
        return not (self._legal and self._is_current(observation)) or contains(self._legal, action)

    def _check_observation(self, observation: Any, legal: Any) -> None:
        self._checked_input(observation, legal)

    def _checked_input(self, observation: Any, legal: Any) -> tuple[bytes, list[float]]:
        wanted, numbers = self._sets.of(legal), self._read(observation)
        if any(map(math.isnan, numbers)):
            raise ValueError(f"the observation {observation!r} holds NaN")
        if legal is not None and not isinstance(self._batch.job.learner.values.legal, SomeLegal):
            raise ValueError("legal cannot be given: this agent's env has no masks, or mask=False is set")
        return wanted, numbers

    def _arrive(self, observation: Any, legal: Any) -> int:
        wanted, numbers = self._checked_input(observation, legal)
        if self._ask is not None:
            self._ask(observation)
        if wanted != self._legal:
            self._window.legal[0] = np.frombuffer(wanted, np.uint8)
        self._window.vector[0], self.last, self._legal = self._given, numbers, wanted
        return 0
