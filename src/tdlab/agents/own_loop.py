"""The methods by which the user's own code steps an agent: `act` and `observe`, or `update`."""

from threading import get_ident
from typing import Any

from tdlab.agents.view import AgentView
from tdlab.engine.act_observe import ActObserve


class OwnLoop(AgentView):
    """The part of an agent that learns from steps which it does not take itself."""

    def act(self, observation: Any, legal: Any = None) -> Any:
        """In your own loop: the action to take. `legal` lists the legal actions, or is a mask of booleans."""
        with self._lock:
            if (turns := self._driver.turns) is not None and turns.thread == get_ident():
                return turns.act(observation, legal)
        with self._locks.work, self._lock:
            (turns := self._take_turns()).take_over(observation, self._locks.pause)
            return turns.act(observation, legal)

    def observe(
        self,
        next_observation: Any,
        reward: float,
        terminated: bool = False,
        truncated: bool = False,
        legal: Any = None,
    ) -> None:
        """Learn from what the last `act` led to. `legal` is that of the next observation."""
        with self._lock:
            if (turns := self._driver.turns) is not None:
                return turns.observe(next_observation, reward, terminated, truncated, legal)
        with self._locks.work, self._lock:
            return self._take_turns().observe(next_observation, reward, terminated, truncated, legal)

    def update(
        self,
        observation: Any,
        action: Any,
        reward: float,
        next_observation: Any,
        terminated: bool = False,
        truncated: bool = False,
        next_action: Any = None,
        legal: Any = None,
    ) -> float:
        """Learn from a transition whose action was chosen elsewhere, and return its TD error.

        SARSA needs `next_action`. `legal` is that of the next observation. A transition that does not
        continue the last one starts a new episode, and the last one then counts as truncated.
        """
        with self._locks.work, self._lock:
            turns = self._take_turns()
            turns.wait_for_others(self._locks.pause)
            return turns.update(
                observation, action, reward, next_observation, terminated, truncated, next_action, legal
            )

    def _take_turns(self) -> ActObserve:
        if self._driver.turns is not None:
            return self._driver.turns
        if (env := self._batch.task.for_own_loop()) is not None:
            self._start_over_in(env)
        return self._driver.take_turns()

    def _start_over_in(self, env: Any) -> None:
        """Become the agent that saving, and loading with this env, would give."""
        from tdlab.checkpoint.learner import Snapshot

        self._driver = Snapshot.of(self._driver)._replace(env=env).restored()
        self._batch = self._driver.batch
