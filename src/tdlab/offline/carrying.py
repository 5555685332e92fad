"""Carrying a fitted table over to further learning, where every action may be tried."""

import numpy as np

from tdlab.base.arrays import Array
from tdlab.engine.driver import Driver
from tdlab.engine.learners import Learners
from tdlab.envs.task import Task
from tdlab.spaces.labels import GrowingLabels


def filled(batch: Learners) -> Array:
    """The fitted values, with each unsupported action just below the lowest supported one of its state."""
    q, supported = batch.q[0, batch.known], batch.legal(batch.known)[0]
    lowest = np.where(supported, q, np.inf).min(axis=1, keepdims=True)
    return np.where(supported | np.isinf(lowest), q, _below(lowest))


def _below(values: Array) -> Array:
    return np.asarray(values - 1e-9 * np.maximum(np.minimum(abs(values), 1e300), 1e-9))


def to_env(fitted: Driver, env: Task, rankings: list[list[int]]) -> tuple[Driver, list[list[int]]]:
    """A run in the env that starts from the fitted values, and the rankings in its rows and columns."""
    old, settings = fitted.task, fitted.batch.settings
    if (task := env.as_table()) is None:
        raise ValueError(f"the observations of {env.name} are real numbers; fit the log with features=")
    driver = Driver.for_agent(task, settings.algo, settings.plain(), fitted.batch.seeds[0])
    batch, states, actions = driver.batch, driver.task.states, driver.task.actions
    try:
        columns = np.array([actions.index(action) for action in old.actions.listed()])
        if isinstance(states, GrowingLabels):
            if driver.task.state_layout is not None:
                return to_env(fitted, env.as_gym(), rankings)  # only Python can number states in advance
            rows = [batch.number(states, state) for state in old.states.listed()]
        else:
            rows = [states.index(state) for state in old.states.listed()]
    except ValueError as error:
        raise ValueError(f"{old.name} has a state or action that {env.name} lacks: {error}") from None
    values, q = filled(fitted.batch), batch.q[0, batch.known].copy()
    q[rows] = _below(values.min(axis=1, keepdims=True))
    q[np.ix_(np.array(rows), columns)] = values
    if (model := task.model_at()) is not None:
        q[model.terminal] = 0
    batch.write(q, batch.legal(batch.known)[0])
    return driver, [[rows[state], *columns[ranking].tolist()] for state, *ranking in rankings]
