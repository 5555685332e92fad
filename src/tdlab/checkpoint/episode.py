"""Saving and restoring the env's state, so that a loaded agent continues in the middle of an episode."""

from typing import Any

import numpy as np

from tdlab.checkpoint import parts
from tdlab.checkpoint.archive import Arrays, parsing
from tdlab.checkpoint.schema import ENV
from tdlab.engine.act_observe import ContinuousActObserve
from tdlab.engine.driver import Driver
from tdlab.envs.task import Task
from tdlab.kernel.run import NOWHERE


def describe(driver: Driver) -> dict[str, Any]:
    """The header's entries about the env's current state."""
    if driver.turns is not None:
        return {"own_loop": {"last": list(map(repr, getattr(driver.turns, "last", None) or ()))}}
    task, live = driver.task, driver.live
    under_way = driver.batch.runs["state"][0] != NOWHERE
    if live is None:
        return task.describe_episode(driver.batch.job.env, under_way)
    has_begun = live.seed is None
    if has_begun and (own := task.describe_episode(live.env, under_way and live.in_episode)):
        return own
    return {"env_stream": live.stream()}


def arrays_of(driver: Driver) -> Arrays:
    """The arrays in which a compiled env keeps its state."""
    return parts.arrays_of(driver.batch.job, ENV) if driver.task.saves_env_arrays else {}


def restore(driver: Driver, header: dict[str, Any], arrays: Arrays) -> None:
    """Continue the saved episode if the agent's env can, and otherwise start the next one."""
    task, live = driver.task, driver.live
    if "own_loop" in header and task.for_own_loop() is None:
        (turns := driver.take_turns()).resume()
        if isinstance(turns, ContinuousActObserve):
            with parsing("its last observation"):
                turns.last = list(map(float, header["own_loop"]["last"]))
        return
    with parsing("its env's state"):
        under_way = task.resume_episode(driver.batch.job.env if live is None else live.env, header)
    if live is not None and under_way is None:
        live.resume(_env_stream(header), driver.steps)
    elif live is not None:
        live.seed, live.in_episode = None, bool(under_way)
    elif task.saves_env_arrays and _is_saved_env(task, header["env"]):
        parts.fill_in(driver.batch.job, ENV, arrays)
    elif (model := task.model_at(driver.steps)) is not None and "env_stream" not in header:
        # The next step still uses the model from before the change.
        in_new_wall = model.terminal[driver.batch.runs["position"][0]]
        driver.batch.leave_impossible_episode((task.model_at() or model) if in_new_wall else model)
    elif task.has_env and not under_way:
        driver.batch.leave_episode()


def _is_saved_env(task: Task, saved: dict[str, Any]) -> bool:
    return saved["name"] == task.name and all(key in saved for key in task.describe()[0])


def _env_stream(header: dict[str, Any]) -> Any:
    if (stream := header.get("env_stream")) is not None:
        with parsing("its env's random stream"):
            np.random.PCG64(0).state = stream
    return stream
