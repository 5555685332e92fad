"""What an agent has learned and done, as its user reads it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.agents.locking import Locks
from tdlab.base.arrays import Array
from tdlab.config.settings import Settings
from tdlab.engine import prediction
from tdlab.engine.act_observe import ActObserve
from tdlab.engine.driver import Driver
from tdlab.engine.gym_loop import GymLoop
from tdlab.engine.history import History
from tdlab.engine.learners import Learners
from tdlab.engine.replay import greedy_actions
from tdlab.envs.gym.contract import copied
from tdlab.envs.task import Task
from tdlab.jit.part import parts_of, per_run_arrays, shared
from tdlab.kernel.custom import CustomPart
from tdlab.kernel.observers import VisitCounter
from tdlab.kernel.recorders import Episodes
from tdlab.kernel.run import NOWHERE
from tdlab.kernel.updates.one_step import Differential
from tdlab.kernel.values.approximation import Approximation
from tdlab.spaces.action_numbers import ActionNumbers
from tdlab.spaces.batches import SINGLE, as_array, as_batch, predict_each, vectors_of
from tdlab.spaces.box import Box
from tdlab.spaces.labels import GrowingLabels, legal_mask

if TYPE_CHECKING:
    import pandas as pd

IMMUTABLE = frozenset({int, str, float, bool})
"""Actions of these types are handed out without a copy."""

MOST_KNOWN_ROWS = 100_000


def idle_states(q: Array, task: Task, steps: int) -> Array:
    """The rows that a table of the policy leaves out: states with no action, and duplicates of a label."""
    model = task.model_at(steps)
    idle = np.asarray(np.isneginf(q).all(axis=1) | (False if model is None else model.final))
    idle[task.states.aliases()] = True
    return idle


class AgentView:
    """The read-only part of an agent. It changes no value and draws no random number."""

    _driver: Driver
    _batch: Learners
    _locks: Locks
    _lock: Any
    """Held while the batch is read, since another thread may be changing it."""

    @property
    def settings(self) -> Settings:
        return self._batch.settings

    @property
    def task(self) -> Task:
        return self._batch.task

    @property
    def batch(self) -> Learners:
        return self._batch

    @property
    def driver(self) -> Driver:
        return self._driver

    @property
    def search(self) -> "pd.DataFrame | None":
        """If `train` made this agent: a row for each trial, with its settings, steps and score."""
        import pandas as pd

        search = self._driver.search
        return None if search is None else pd.DataFrame(search["rows"]).astype({"score": float})

    @property
    def live(self) -> GymLoop | None:
        return self._driver.live

    @property
    def turns(self) -> ActObserve | None:
        return self._driver.turns

    @property
    def locks(self) -> Locks:
        return self._locks

    @property
    def tables(self) -> Mapping[str, Array]:
        """Read-only copies of the tables that the user's own rule and policy declare."""
        with self._lock:
            owned = (part for part in parts_of(self.batch.job.learner) if isinstance(part, CustomPart))
            copies = {
                name: shared(array[0, : self.task.states.count].copy())
                for part in owned
                for name, array in per_run_arrays(part).items()
            }
            return MappingProxyType(copies)

    @property
    def estimated_gain(self) -> float | None:
        """With `average_reward`: the learner's own estimate R̄ of the reward per step."""
        update_rule = self.batch.job.learner.update_rule
        return float(update_rule.average["reward"][0]) if isinstance(update_rule, Differential) else None

    @property
    def seed(self) -> int:
        return self._batch.seeds[0]

    @property
    def steps(self) -> int:
        """How many steps it has learned from."""
        return self._batch.steps

    @property
    def episodes(self) -> int:
        """How many episodes it has finished."""
        return self._batch.episodes

    @property
    def history(self) -> History:
        """All its episodes so far."""
        with self._lock:
            return self._batch.history()

    def forget_history(self) -> None:
        """Discard the history so far, to free memory. The counts of steps and episodes are kept."""
        with self._lock:
            self.batch.swap(log=Episodes.of(1, 1024, first=self.episodes))

    def current(self, name: str) -> float | None:
        """The value that a scheduled setting has now, or None if it differs from state to state."""
        return self._batch.current(name)

    def _rows(self, wanted: str) -> slice:
        if self.settings.approximates and (self.batch.window or wanted == "visits"):
            instead = "state_value" if wanted == "v" else "action_values"
            raise AttributeError(
                f"{wanted} needs a table, and this agent has features; use {instead} or weights"
            )
        prediction.current_q(self.batch)
        return self.batch.known

    @property
    def weights(self) -> Array:
        """With features: a read-only copy of the weights, as one row."""
        with self._lock:
            if not isinstance(values := self.batch.job.learner.values, Approximation):
                raise AttributeError("this agent has a table; see q")
            weights: Array = values.function.weights[0].copy()
            return shared(weights)

    @property
    def q(self) -> Array:
        """States × actions, with illegal actions at −inf: a read-only copy."""
        with self._lock:
            q: Array = self.batch.masked_q(self._rows("q"))[0]
            return shared(q)

    @property
    def v(self) -> Array:
        """Each state's value under the target policy or, without one, the greedy one: a read-only copy."""
        with self._lock:
            self._rows("v")
            v: Array = prediction.state_values(self.batch)[0]
            return shared(v)

    def state_value(self, observation: Any) -> float:
        """The entry of `v` for an observation as the env gives it. It works with features too."""
        with self._lock:
            return prediction.state_value(self.batch, observation, self.action_values(observation))

    @property
    def visits(self) -> Array:
        """For each state, how many steps were taken from it: a read-only copy."""
        with self._lock:
            rows = self._rows("visits")
            (tally,) = (
                part for part in parts_of(self.batch.job.learner.observer) if isinstance(part, VisitCounter)
            )
            visits: Array = tally.visits[0, rows].copy()
            return shared(visits)

    @property
    def policy(self) -> Array:
        """For each state, the column of `q` of the first of its best actions: a read-only copy.

        In prediction, it is the target policy's likeliest action.
        """
        with self._lock:
            q = self.q
            actions = prediction.likeliest_actions(self.batch) if self.settings.predicts else q.argmax(axis=1)
        policy: Array = shared(actions).view(ActionNumbers)
        return policy

    @property
    def states(self) -> list[Any]:
        """The observation behind each row of `q`."""
        with self._lock:
            return self.task.states.listed()

    @property
    def actions(self) -> list[Any]:
        """The action behind each column of `q`."""
        return self.task.actions.listed()

    def _row_of(self, observation: Any) -> int | None:
        """None for a state that has not been met."""
        batch = self._batch
        states = batch.task.states
        try:
            if batch.window:
                return batch.peek(observation)
            if not isinstance(states, GrowingLabels):
                return states.index(observation)
            if (state := states.find(observation)) is None:
                batch.task.require_form(observation)
        except ValueError as error:
            raise ValueError(f"not an observation of {batch.task.name}: {error}") from None
        return state

    def action_values(self, observation: Any, legal: Any = None) -> Array:
        """The row of `q` for an observation as the env gives it. `legal` replaces the mask last seen there.

        Where states are found as they are met, a new one has the initial values.
        """
        with self._lock:
            state = self._row_of(observation)
            if state is not None and self.settings.approximates and not self.batch.window:
                self.batch.refresh(state)
            if legal is not None:
                allowed = legal_mask(legal, self.task.actions)
            elif state is not None and not self.batch.window:
                allowed = self.batch.legal(state)[0]
            elif (mask := self.task.legal_in(observation)) is not None:
                allowed = mask
            elif state is not None:
                return np.array(self.batch.q[0, state])
            else:
                allowed = np.ones(self.task.actions.count, bool)
            values = np.ravel(self.settings.initial_q) if state is None else self.batch.q[0, state]
            return np.where(allowed, values, -np.inf)

    def predict(self, observation: Any, legal: Any = None) -> Any:
        """The greedy action for an observation, as the env takes it. In prediction, see `policy`.

        A list, an array or a DataFrame of observations gives an array of actions. `legal` then has an entry
        for each observation.
        """
        if type(observation) in SINGLE:
            return self._predict_one(observation, legal)
        live = self._driver.live
        if (many := as_batch(observation, self._batch.task.states, live and live.env)) is None:
            return self._predict_one(observation, legal)
        with self._lock:
            return self._predict_many(many, legal)

    def _predict_many(self, observations: Any, legal: Any) -> Array:
        task = self.task
        if not len(observations):
            return as_array(self.actions)[:0]
        if (
            legal is None
            and isinstance(task.states, Box)
            and task.legal_in(observations[0]) is None
            and not self.settings.predicts
        ):
            chosen = greedy_actions(self._batch, vectors_of(observations, task.states))
            return as_array(self.actions)[chosen]
        return predict_each(self._predict_one, observations, legal)

    def _predict_one(self, observation: Any, legal: Any) -> Any:
        lock = self._lock
        lock.acquire()  # `with` takes twice as long
        try:
            batch = self._batch
            is_plain = legal is None and type(observation) in IMMUTABLE
            if is_plain and (state := batch.known_rows.get(observation)) is not None:
                action = batch.first_greedy(state)
            elif batch.settings.target_policy is not None:
                allowed = self.action_values(observation, legal) > -np.inf
                action = int(prediction.target_shares(batch, observation, allowed).argmax())
            elif legal is None and not batch.window and (state := self._row_of(observation)) is not None:
                action = batch.first_greedy(state)
                if is_plain and len(batch.known_rows) < MOST_KNOWN_ROWS:
                    batch.known_rows[observation] = state
            else:
                values = self.action_values(observation, legal)
                best = int(values.argmax())
                action = NOWHERE if values[best] == -np.inf else best
        finally:
            lock.release()
        if action == NOWHERE:
            raise ValueError(
                f"there is no action to recommend in state {observation!r}: none is legal or supported"
            )
        label = batch.task.actions.label(action)
        return label if type(label) in IMMUTABLE else copied(label)

    def to_frame(self) -> "pd.DataFrame":
        """A row per state: its label, the greedy action, its value, and a column `q(action)` each."""
        import pandas as pd

        with self._lock:
            q, states, actions, policy = self.q, self.states, self.actions, np.asarray(self.policy)
            idle = idle_states(q, self.task, self.steps)
            v = self.v if self.settings.predicts else q[np.arange(len(q)), policy]
        chosen = [actions[action] for action in policy]
        columns = {"state": pd.Series(states, dtype=object), "action": pd.Series(chosen, dtype=object)}
        values = {f"q({action})": column for action, column in zip(actions, q.T, strict=True)}
        if self.settings.algorithm.of_states:
            values = {}
        return pd.DataFrame({**columns, "value": v, **values})[~idle].reset_index(drop=True).infer_objects()
