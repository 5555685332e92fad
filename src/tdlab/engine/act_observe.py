"""Learning from the user's own loop: `act`, then `observe`, in turn."""

import math
import threading
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.envs.gym import contract
from tdlab.kernel import entry_points
from tdlab.kernel.run import NOWHERE
from tdlab.kernel.values.masks import SomeLegal, packed
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import GrowingLabels, legal_mask

if TYPE_CHECKING:
    from tdlab.agents.agent import Agent

BETWEEN, ACTED, OBSERVED, LOADED = "between episodes", "acted", "observed", "loaded"
"""After LOADED, either call may come, and `act` in another state starts a new episode."""

EPISODE_WAIT, STEP_WAIT = 2.0, 30.0
"""Seconds to wait for another thread to finish its episode and, failing that, its step."""


def _check_answer(reward: Any, terminated: Any, truncated: Any) -> None:
    if not hasattr(reward, "__float__") or not math.isfinite(reward):
        raise ValueError(f"the reward must be a finite number, not {reward!r}")
    if terminated not in (True, False) or truncated not in (True, False):
        raise TypeError(
            f"terminated and truncated must be True or False, not {terminated!r} and {truncated!r}"
        )


class _Sets:
    """Legal actions as a byte per group, remembered by how they were given."""

    def __init__(self, actions: Space) -> None:
        self._actions, self.all = actions, packed(np.ones(actions.count, bool)).tobytes()
        self._seen: dict[Any, bytes] = {}

    def of(self, legal: Any) -> bytes:
        if legal is None:
            return self.all
        if not (isinstance(legal, list | tuple | range | np.ndarray) and len(legal)):
            return self._read(legal)
        # True equals 1, so the kind of the items is part of the key.
        key = (legal.dtype, legal.tobytes()) if isinstance(legal, np.ndarray) else (type(legal[0]), *legal)
        try:
            return self._seen[key]
        except KeyError:
            if len(self._seen) > 10**5:
                self._seen.clear()
            return self._seen.setdefault(key, self._read(legal))
        except TypeError:  # labels such as lists
            return self._read(legal)

    def _read(self, legal: Any) -> bytes:
        mask = legal_mask(legal, self._actions)
        if not mask.any():
            raise ValueError(
                "there is no legal action; if the episode is over, pass terminated=True to observe"
            )
        return packed(mask).tobytes()


class ActObserve:
    """Each `observe` also chooses the next action, which `act` then only hands out."""

    def __init__(self, agent: "Agent") -> None:
        self._agent, self._batch, task = agent, agent.batch, agent.task
        self._states, self._actions = task.states, contract.handed_out(task.actions)
        self._known: dict[Any, int] = self._states.known if isinstance(self._states, GrowingLabels) else {}
        self._sets = _Sets(task.actions)
        self._allowed: dict[int, bytes] = {}
        self._state, self._action, self._legal = NOWHERE, NOWHERE, b""
        self._until_check, self._warned = 0, False
        self.phase = BETWEEN
        self.thread: int | None = None
        """The thread that may `act` without waiting."""
        self._pause, self._is_awaited = agent.locks.pause, False

    def take_over(self, observation: Any) -> None:
        """For this thread, which either carries on where the last `observe` left off, or waits."""
        if self.phase is not BETWEEN and not (self.phase is OBSERVED and self._is_current(observation)):
            self.wait_for_others()
        self.thread = threading.get_ident()

    def wait_for_others(self) -> None:
        """An agent has one episode under way. Another thread's is given up if it does not end soon."""
        if (other := self.thread) in (None, threading.get_ident()):
            return
        if any(thread.ident == other for thread in threading.enumerate()):
            self._is_awaited = True
            try:
                self._pause.wait_for(lambda: self.phase is BETWEEN, EPISODE_WAIT)
                self.thread = None
                for _ in range(1000):
                    if self._pause.wait_for(lambda: self.phase is not ACTED, STEP_WAIT / 1000):
                        break
            finally:
                self._is_awaited = False
        if self.phase is OBSERVED:
            self._batch.leave_episode()
            self.phase = BETWEEN

    def resume(self) -> None:
        """Take up the episode that a saved file holds."""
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
            raise ValueError(
                "observe must follow an act: "
                + ("the episode has not begun" if self.phase is BETWEEN else "it was called twice")
            )
        if not (
            type(reward) is float and type(terminated) is type(truncated) is bool and math.isfinite(reward)
        ):
            _check_answer(reward, terminated, truncated)
        # Nothing follows a terminal observation, so it needs no row; any other than the last will do.
        state = (
            int(not self._state and self._batch.rows > 1) if terminated else self._arrive(observation, legal)
        )
        pinned = self._batch.door
        action = pinned.entry(entry_points.observe)(pinned.address, state, reward, terminated, truncated)
        self._state, self._action, self.phase = state, action, OBSERVED
        self._until_check -= 1
        if action < 0 or self._until_check < 0:
            self._look_around()

    def _look_around(self) -> None:
        """The rare work: at an episode's end, when the run has halted, and now and then."""
        if self._action == entry_points.HALTED:
            self.phase = BETWEEN  # should it raise
            self._batch.resume()
            self.resume()
            self.phase = BETWEEN if self.phase is BETWEEN else OBSERVED
        elif self._action == NOWHERE:
            self.phase = BETWEEN
        if self._is_awaited and self.phase is BETWEEN:
            self.thread = None
            self._pause.notify()
        if self._until_check < 0:
            self._until_check = 1000
            self._check_settings()

    def _check_settings(self) -> None:
        settings = self._agent.settings
        for name, ramp in settings.ramps().items():
            if ramp.span is None:
                raise ValueError(f"in your own loop {name}'s schedule needs a length: steps= or episodes=")
        if settings.until_stable or settings.until_gap is not None:
            raise ValueError("in your own loop you decide when to stop; leave out until_stable and until_gap")
        if self._agent.alpha_is_spent() and not self._warned:
            self._warned = True
            warnings.warn(f"alpha has reached 0 ({settings.alpha}), so observe changes nothing", stacklevel=5)

    def _begin(self, observation: Any, legal: Any) -> None:
        if self._until_check <= 0:
            self._check_settings()
        self._batch.resume()
        self._state, pinned = self._arrive(observation, legal), self._batch.door
        self._action = pinned.entry(entry_points.begin)(pinned.address, self._state)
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
        if (state := self._find(observation)) is None:
            state = self._batch.number(self._states, observation)  # type: ignore[arg-type]
            self._allowed[state] = self._sets.all  # as in every new row
        if self._allowed.get(state) != wanted:
            self._allow(state, wanted, given=legal is not None)
        self._legal = wanted
        return state

    def _allow(self, state: int, wanted: bytes, given: bool) -> None:
        held = self._batch.job.learner.values.legal
        if isinstance(held, SomeLegal) and held.sets.flags.writeable:
            self._batch.allow(state, np.frombuffer(wanted, np.uint8))
        elif given and wanted != packed(self._batch.legal(state)[0]).tobytes():
            raise ValueError(
                "legal cannot change this agent's masks: they are its model's, or mask=False is set"
            )
        self._allowed[state] = wanted


class ContinuousActObserve(ActObserve):
    """Observations go through the batch's window."""

    def __init__(self, agent: "Agent") -> None:
        super().__init__(agent)
        assert self._batch.window is not None
        self._window, self._given = self._batch.window, self._batch.window.vector[0].copy()
        self.last: list[float] | None = None
        """The observation that the next action is for."""

    def _read(self, observation: Any) -> list[float]:
        self._states.write(observation, self._given)  # type: ignore[attr-defined]
        numbers: list[float] = self._given.tolist()
        return numbers

    def _is_current(self, observation: Any) -> bool:
        return self._read(observation) == self.last

    def _current(self) -> Any:
        return self.last

    def _arrive(self, observation: Any, legal: Any) -> int:
        wanted, numbers = self._sets.of(legal), self._read(observation)
        if any(map(math.isnan, numbers)):
            raise ValueError(f"the observation {observation!r} holds NaN")
        if legal is not None and not isinstance(self._batch.job.learner.values.legal, SomeLegal):
            raise ValueError("legal cannot be given: this agent's env has no masks, or mask=False is set")
        if wanted != self._legal:
            self._window.legal[0] = np.frombuffer(wanted, np.uint8)
        self._window.vector[0], self.last, self._legal = self._given, numbers, wanted
        return 0
