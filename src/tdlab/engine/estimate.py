"""`Model.estimate`: the maximum-likelihood model of an env, from the steps of a learner that explores it.

    p(s′ | s, a) = n(s, a, s′) / n(s, a),    and each outcome pays its mean reward

A random policy sees little beyond the start. So the steps are those of Q-learning, whose ε falls from 1.
"""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.base.progress import Progress
from tdlab.config.features import Bins
from tdlab.config.schedules import Linear
from tdlab.engine.driver import Driver
from tdlab.envs.make import resolve
from tdlab.kernel.observers import Recorder
from tdlab.kernel.recorders import ENDLESS, Episodes
from tdlab.mdp.model import Model, from_rows
from tdlab.mdp.rows import ROW
from tdlab.mdp.sample import Sample
from tdlab.spaces.box import Box

COMPILED_CHUNK, LIVE_CHUNK = 500_000, 20_000
"""How many steps are recorded before they are counted."""
LAST_EPSILON = 0.1

KEY = ["state", "action", "next_state", "terminated"]


def estimate(
    env: Any, steps: int, seed: int, env_args: Mapping[str, Any] | None, settings: dict[str, Any]
) -> Model:
    steps, task = checks.whole("steps", steps, 1, checks.LONGEST), resolve(env, env_args)
    settings = {name: value for name, value in settings.items() if value is not None}
    if isinstance(task.states, Box):
        settings.setdefault("features", Bins())
    settings = {"alpha": 0.1, "epsilon": Linear(1, LAST_EPSILON), **settings}
    driver = Driver.for_agent(task, "q-learning", settings, checks.whole("seed", seed, 0, 2**64 - 1))
    batch = driver.batch
    if batch.settings.approximates:
        raise ValueError("a model needs a table of states; give features=tdlab.Bins(...)")
    batch.adopt(batch.settings.spanning("steps", steps, origin=0))
    with contextlib.closing(driver):
        outcomes, starts = _counted(_chunks(driver, steps))
    return _model(driver, _without_dead_ends(outcomes, batch.task.states.count), starts)


def _chunks(driver: Driver, steps: int) -> Iterator[Array]:
    """The run's transitions, a chunk at a time, with the columns of `Transition`."""
    batch, size = driver.batch, LIVE_CHUNK if driver.task.is_live else COMPILED_CHUNK
    batch.swap(observer=Recorder.of(batch.job.learner.observer, min(size, steps)))
    with Progress("Sampling", steps, "steps") as bar:
        for done in range(0, steps, size):
            driver.advance(min(done + size, steps), ENDLESS)
            recorder = batch.job.learner.observer
            assert isinstance(recorder, Recorder)
            yield recorder.take()
            batch.swap(log=Episodes.of(1, 1024, first=batch.episodes))
            bar.update(batch.steps)


def _counted(chunks: Iterator[Array]) -> tuple[Any, Counter[int]]:
    """A DataFrame with the `count` and total `reward` of each outcome, and the starts in each state."""
    import pandas as pd

    parts, starts, has_ended = list[Any](), Counter[int](), True
    for chunk in chunks:
        state, action, reward, next_state, _, terminated, last = chunk.T
        starts.update(state[np.append(has_ended, last[:-1] != 0)].astype(int).tolist())
        has_ended = bool(last[-1])
        keys = dict(zip(KEY, np.array([state, action, next_state, terminated], np.int64), strict=True))
        parts.append(pd.DataFrame({**keys, "count": 1, "reward": reward}))
        if sum(map(len, parts[1:])) >= len(parts[0]):  # so that the merges take linear time in all
            parts = [pd.concat(parts).groupby(KEY, as_index=False).sum()]
    return pd.concat(parts).groupby(KEY, as_index=False).sum(), starts


def _without_dead_ends(outcomes: Any, states: int) -> Any:
    """Drop the outcomes that lead to a state that no step left, since nothing is known of its value."""
    state, next_state, terminated = outcomes[["state", "next_state", "terminated"]].to_numpy().T
    kept = np.ones(len(outcomes), bool)
    while True:
        was_left = np.bincount(state[kept], minlength=states) > 0
        if not (dead := kept & (terminated == 0) & ~was_left[next_state]).any():
            return outcomes[kept]
        kept &= ~dead


def _model(driver: Driver, outcomes: Any, starts: Counter[int]) -> Model:
    """The model on the states that were seen. Where an env numbers its states in advance, all are kept."""
    task, batch = driver.task, driver.batch
    is_binned = isinstance(task.states, Box)
    is_subset = is_binned or task.grows
    seen = (
        np.union1d(outcomes["state"], outcomes["next_state"]) if is_subset else np.arange(task.states.count)
    )
    rows = np.zeros(len(outcomes), ROW)
    rows["state"], rows["next_state"] = (
        seen.searchsorted(outcomes[name]) for name in ("state", "next_state")
    )
    rows["action"], rows["terminated"] = outcomes["action"], outcomes["terminated"]
    counts = np.zeros((len(seen), task.actions.count), np.int64)
    np.add.at(counts, (rows["state"], rows["action"]), outcomes["count"].to_numpy())
    rows["probability"] = outcomes["count"] / counts[rows["state"], rows["action"]]
    rows["reward"] = outcomes["reward"] / outcomes["count"]
    was_left = counts.any(axis=1)
    start = np.bincount(list(starts), list(starts.values()), task.states.count)[seen] * was_left
    if not start.any():
        raise ValueError(
            f"in {batch.steps:,} steps, no episode of {task.name} ended or came back to a state; "
            "take more steps, or group the states with features=tdlab.Bins(...)"
        )
    labels = list(map(task.states.label, seen.tolist())) if is_subset else task.states.distinct_labels()
    legal_pairs = int((batch.legal(seen)[0] | (counts > 0))[was_left].sum())
    terminal = len(np.setdiff1d(rows["next_state"], rows["state"]))
    return from_rows(
        rows,
        start / start.sum(),
        task.actions.count,
        lambda row: f"a step of {task.name}",
        gamma=batch.settings.gamma,
        max_steps=task.max_steps,
        name=task.name,
        grid=getattr(task.model_at(), "grid", None),
        state_labels=tuple(labels),
        action_labels=tuple(task.actions.listed()),
        sample=Sample(batch.steps, counts, legal_pairs, terminal, seen if is_binned else None, task),
    )
