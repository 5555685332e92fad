"""Saving an agent, and loading it to resume bit for bit. docs/files.md describes the format."""

import io
from typing import Any, BinaryIO

import numpy as np

from tdlab import files
from tdlab.agents import archive, stored_task
from tdlab.agents.agent import Agent, make_agent
from tdlab.agents.archive import Arrays, require
from tdlab.envs.task import LiveTask
from tdlab.kernel.logs import Episodes
from tdlab.kernel.part import fields
from tdlab.kernel.run import FULL, NOWHERE, RUN, RUNNING
from tdlab.kernel.values import SomeLegal, packed

COUNTERS = [name for name in RUN.names or () if name != "until"]


def save(agent: Agent, path: files.FilePath) -> None:
    files.check_writable(path)
    with files.replacing(path) as file:
        _write(agent, file)


def load(path: files.FilePath, env: Any = None) -> Agent:
    """A saved agent. Pass `env` again if it was one of your own, or to go on in another one."""
    return _read(path, path, env)


def reduce(agent: Agent) -> tuple[Any, ...]:
    """For `pickle` and `copy`: compiled parts are known by their addresses, which must not be copied."""
    _write(agent, buffer := io.BytesIO())
    task = agent.task
    return _read, (buffer, "a copied agent", task if isinstance(task, LiveTask) else None)


def _write(agent: Agent, file: BinaryIO) -> None:
    env, arrays = stored_task.describe(agent.task)
    header = {"algo": agent.algo, "seed": agent.seed, "settings": agent.settings.plain(), "env": env}
    if agent.live is not None:
        header["env_stream"] = agent.live.stream()
    learner = agent.batch.job.learner
    arrays |= {f"run.{name}": agent.batch.runs[0][name] for name in COUNTERS}
    arrays |= {f"history.{name}": column[0, : agent.episodes] for name, column in fields(learner.log).items()}
    arrays |= {"q": agent.batch.q[0], "legal": agent.batch.legal()[0]}
    archive.write(file, header, arrays)


def _read(file: Any, name: object, env: Any) -> Agent:
    with archive.reading(file, name) as (header, arrays):
        task = stored_task.restore(header["env"], arrays, env)
        require(arrays["q"].shape == (task.states.count, task.actions.count), "the table's shape")
        agent = make_agent(header["algo"], task, seed=header["seed"], **header["settings"])
        _restore_run(agent, arrays)
        _restore_values(agent, arrays)
        if agent.live is not None:
            agent.live.resume(header.get("env_stream"), agent.steps)
        elif "env_stream" in header or not _can_go_on(agent):
            agent.batch.leave_episode()
        return agent


def _restore_run(agent: Agent, arrays: Arrays) -> None:
    run = agent.batch.runs[0]
    for name in COUNTERS:
        run[name] = arrays[f"run.{name}"].item()
    states, actions = arrays["q"].shape
    require(NOWHERE <= run["state"] < states and 0 <= run["position"] < states, "the run's state")
    require(run["state"] == NOWHERE or 0 <= run["action"] < actions, "the run's action")
    require(min(run["steps"], run["length"], run["status"]) >= 0, "a count")
    require(arrays["history.returns"].shape == (run["episodes"],), "the history")
    log = Episodes.of(1, agent.episodes + 1024)
    for name, column in fields(log).items():
        column[0, : agent.episodes] = arrays[f"history.{name}"]
    agent.batch.swap(log=log)
    run["status"] = RUNNING if run["status"] == FULL else run["status"]


def _restore_values(agent: Agent, arrays: Arrays) -> None:
    agent.batch.q[0] = arrays["q"]
    legal = agent.batch.job.learner.values.legal
    if isinstance(legal, SomeLegal) and legal.sets.flags.writeable:
        require(arrays["legal"].any(axis=1).all(), "a mask")
        legal.sets[0] = packed(arrays["legal"]).ravel()
    agent.batch.refresh()


def _can_go_on(agent: Agent) -> bool:
    """Whether the pending action exists: the env that was passed may differ from the saved one."""
    run, model = agent.batch.runs[0], agent.task.model_at(agent.steps)
    if model is None or run["state"] == NOWHERE:
        return True
    return bool(run["position"] == run["state"] and np.all(model.present[run["state"], run["action"]]))
