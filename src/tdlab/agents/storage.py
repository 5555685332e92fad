"""Saving an agent, and loading it to resume bit for bit. docs/files.md describes the format."""

import dataclasses
import inspect
import io
from collections.abc import Collection
from typing import Any, BinaryIO

import numpy as np

from tdlab import files
from tdlab.agents import archive, stored_episode, stored_parts, stored_task
from tdlab.agents.agent import Agent, make_agent
from tdlab.agents.algorithms import ALGORITHMS
from tdlab.agents.archive import Arrays, fill, member, require
from tdlab.agents.batch import ERRORS
from tdlab.agents.fitted import FittedAgent
from tdlab.agents.settings import EXPLORERS, SETTINGS, algorithm, name_of, plain_form
from tdlab.envs.plain import to_plain
from tdlab.envs.simulator_task import trial_states
from tdlab.envs.task import LiveTask
from tdlab.kernel.logs import ENDLESS, Episodes
from tdlab.kernel.part import fields, per_run_arrays
from tdlab.kernel.run import FULL, NOWHERE, RUN
from tdlab.logs.summary import FitSummary

COUNTERS = [name for name in RUN.names or () if name != "until"]


def save(agent: Agent, path: files.FilePath) -> None:
    files.check_writable(path)
    with files.replacing(path) as file:
        _write(agent, file)


def check_savable(agent: Agent) -> None:
    """Before any work: refuse an agent whose actions, or whose simulator's states, could not be saved."""
    simulator = getattr(agent.task, "simulator", None)
    to_plain((*agent.actions, *(trial_states(simulator) if simulator else ())))


def load(
    path: files.FilePath, env: Any = None, *, algo: Any = None, explore: Any = None, features: Any = None
) -> Agent:
    """A saved agent. An env, rule, policy or features of your own are passed again: none is imported.

    `env` may also be another env with the same states and actions.
    """
    return _read(path, path, env, algo, explore, features)


def reduce(agent: Agent) -> tuple[Any, ...]:
    """For `pickle` and `copy`: compiled parts are known by their addresses, which must not be copied."""
    _write(agent, buffer := io.BytesIO())
    env = getattr(agent.task, "simulator", agent.task if isinstance(agent.task, LiveTask) else None)
    return _read, (
        buffer,
        "a copied agent",
        env,
        agent.settings.rule,
        agent.settings.explore,
        agent.settings.features,
    )


def copy_into(agent: Agent, env: Any) -> Agent:
    _, (buffer, name, _, *own) = reduce(agent)
    return _read(buffer, name, env, *own)


def _write(agent: Agent, file: BinaryIO) -> None:
    env, arrays = stored_task.describe(agent.task)
    header = {"algo": agent.algo, "seed": agent.seed, "settings": agent.settings.plain(), "env": env}
    header |= stored_episode.describe(agent)
    arrays |= stored_episode.arrays_of(agent)
    if isinstance(agent, FittedAgent):
        header["fit"] = dataclasses.asdict(agent.summary)
    if np.ndim(agent.initial_q):
        arrays["initial_q"] = agent.initial_q
    learner = agent.batch.job.learner
    arrays |= {f"run.{name}": agent.batch.runs[0][name] for name in COUNTERS}
    history = agent.history
    arrays |= {f"history.{name}": getattr(history, name) for name in per_run_arrays(learner.log)}
    known = agent.batch.known
    arrays |= {
        "q": agent.batch.q[0, known],
        "legal": agent.batch.legal(known)[0],
        **stored_parts.arrays_of(learner),
    }
    archive.write(file, header, arrays)


def _read(file: Any, name: object, env: Any, algo: Any, explore: Any, features: Any) -> Agent:
    with archive.reading(file, name) as (header, arrays):
        task, settings = stored_task.restore(header["env"], arrays, env), dict(header["settings"])
        require(arrays["q"].shape[1:] == (task.actions.count,) and task.actions.count, "the table's shape")
        require(isinstance(header["algo"], str) and isinstance(settings["explore"], str), "the algorithm")
        if isinstance(saved := settings.get("features"), str) or features is not None:
            settings["features"] = _passed_again(name, "features", saved, features, ())
        algo = _passed_again(name, "algo", header["algo"], algo, ALGORITHMS)
        settings["explore"] = _passed_again(name, "explore", settings["explore"], explore, EXPLORERS)
        settings["initial_q"] = arrays.get("initial_q", settings["initial_q"])
        if "fit" in header and env is None:
            agent: Agent = FittedAgent(task, algo, seed=header["seed"], **settings)
            vars(agent)["_summary"] = _summary(header["fit"])
        else:
            agent = make_agent(algo, task, seed=header["seed"], **settings)
        _restore_learning(agent, settings, arrays)
        stored_episode.restore(agent, header, arrays)
        return agent


def _summary(saved: dict[str, Any]) -> FitSummary:
    summary = FitSummary(**saved)
    for name, kind in inspect.get_annotations(FitSummary).items():
        require(isinstance(saved[name], list if name == "notes" else kind), f"the fit's {name}")
    require(all(isinstance(note, str) for note in summary.notes), "a note on the fit")
    return summary


def _restore_learning(agent: Agent, settings: dict[str, Any], arrays: Arrays) -> None:
    batch = agent.batch
    if agent.task.grows and len(arrays["observer.visits"]) > batch.rows:
        batch.rebuild(rows=len(arrays["observer.visits"]))
    q = member(arrays, "q", float, batch.q[0, batch.known].shape)
    _restore_run(agent, arrays)
    resumed = agent.settings.replace(**settings)  # with the origins of its schedules
    require(all(ramp.origin <= getattr(agent, ramp.unit) for ramp in resumed.ramps().values()), "a schedule")
    agent.adopt(resumed)
    batch.write(q, member(arrays, "legal", bool, q.shape))
    batch.swap(**fields(stored_parts.restored(batch.job.learner, arrays, batch.rows)))


def _passed_again(file: object, setting: str, saved: Any, given: Any, known: Collection[str]) -> Any:
    with archive.refusing():
        if given is None and saved not in known:
            raise ValueError(
                f"{file} was saved with your own {saved}; pass it again: "
                f"tdlab.load(path, {setting}={saved}), or --{setting} file.py:{saved}"
            )
        check = (
            SETTINGS[setting].metadata["check"] if setting in SETTINGS else lambda _, given: algorithm(given)
        )
        found = saved if given is None else check(setting, given)
        if saved not in (name_of(found), plain_form(found)):
            raise ValueError(f"{file} has {setting} {saved}, which cannot change")
        return found


def _restore_run(agent: Agent, arrays: Arrays) -> None:
    run = agent.batch.runs[0]
    for name in COUNTERS:
        run[name] = member(arrays, f"run.{name}", RUN[name], ())
    states, actions = arrays["q"].shape
    require(NOWHERE <= run["state"] < states and 0 <= run["position"] < max(states, 1), "the run's state")
    require(run["state"] == NOWHERE or 0 <= run["action"] < actions, "the run's action")
    require(all(0 <= run[name] < ENDLESS // 2 for name in ("steps", "episodes", "length")), "a count")
    require(0 <= run["status"] <= max(ERRORS), "the run's status")
    (kept,) = arrays["history.returns"].shape
    require(kept <= run["episodes"], "the history")
    log = Episodes.of(1, kept + 1024, first=agent.episodes - kept)
    for name, column in per_run_arrays(log).items():
        fill(column[0, :kept], arrays, f"history.{name}")
    agent.batch.swap(log=log)
    run["status"] = max(run["status"], FULL)  # so that its parts are checked for room
