"""Saving an agent, and loading it to resume bit for bit. docs/files.md describes the format."""

import dataclasses
import inspect
import io
import warnings
from collections.abc import Collection
from typing import Any, BinaryIO

import numpy as np

from tdlab.agents.agent import Agent, make_agent
from tdlab.base import checks, files
from tdlab.checkpoint import archive, episode, parts
from tdlab.checkpoint import env as stored_task
from tdlab.checkpoint.archive import Arrays, entry, length, member, parsing, require
from tdlab.checkpoint.migrations import MIGRATIONS
from tdlab.checkpoint.schema import HISTORY, LEARNER, RUN
from tdlab.config.algorithms import ALGORITHMS
from tdlab.config.features import Tiles
from tdlab.config.settings import EXPLORERS, SETTINGS, Settings, algorithm, name_of, plain_form
from tdlab.engine.batch import ERRORS
from tdlab.envs.simulator.task import trial_states
from tdlab.envs.task import GymTask, Task
from tdlab.kernel.recorders import ENDLESS, Episodes
from tdlab.kernel.run import FULL, NOWHERE
from tdlab.offline.agent import FittedAgent
from tdlab.offline.summary import FitSummary
from tdlab.spaces.json_labels import to_plain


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
    env = getattr(agent.task, "simulator", agent.task if isinstance(agent.task, GymTask) else None)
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
    header |= episode.describe(agent)
    arrays |= episode.arrays_of(agent)
    if isinstance(agent, FittedAgent):
        header["fit"] = dataclasses.asdict(agent.summary)
    if np.ndim(agent.initial_q):
        arrays["initial_q"] = agent.initial_q
    job, known, kept = agent.batch.job, agent.batch.known, len(agent.history)
    arrays |= {"q": agent.batch.q[0, known], "legal": agent.batch.legal(known)[0]}
    arrays |= parts.arrays_of(job, RUN) | parts.arrays_of(job, LEARNER)
    arrays |= {name: column[:kept] for name, column in parts.arrays_of(job, HISTORY).items()}
    archive.write(file, header, arrays)


def _read(file: Any, name: object, env: Any, algo: Any, explore: Any, features: Any) -> Agent:
    with archive.reading(file, name, MIGRATIONS) as (header, arrays):
        task = stored_task.restore(entry(header, "env", dict), arrays, env)
        require(arrays["q"].shape[1:] == (task.actions.count,), "the table's shape")
        algo = _passed_again(name, "algo", entry(header, "algo", str), algo, ALGORITHMS)
        settings = _settings(name, entry(header, "settings", dict), arrays, explore, features)
        agent = _new_agent(name, header, task, algo, settings, is_fitted="fit" in header and env is None)
        _restore_learning(agent, settings, arrays)
        episode.restore(agent, header, arrays)
    if unused := parts.without_field(agent.batch.job, arrays):
        warnings.warn(
            f"{name} holds {', '.join(unused)}, which this agent has no place for and leaves out. "
            "It was saved by a newer tdlab, or with another version of your own rule or policy",
            stacklevel=3,
        )
    return agent


def _new_agent(
    file: object, header: dict[str, Any], task: Task, algo: Any, settings: dict[str, Any], is_fitted: bool
) -> Agent:
    """One that has learned nothing yet."""
    with parsing("its seed"):
        seed = checks.whole("seed", header["seed"], 0, 2**64 - 1)
    # The user's own rule or policy may have changed since, and then a refused setting is no damage.
    if isinstance(algo, str) and isinstance(settings["explore"], str):
        with parsing("its settings"):
            Settings.of(algo, settings, task.gamma)
    with files.naming(str(file)):
        if not is_fitted:
            return make_agent(algo, task, seed=seed, **settings)
        agent = FittedAgent(task, algo, seed=seed, **settings)
    vars(agent)["_summary"] = _summary(entry(header, "fit", dict))
    return agent


def _settings(
    file: object, saved: dict[str, Any], arrays: Arrays, explore: Any, features: Any
) -> dict[str, Any]:
    """With the user's own code, and a table of initial values, in place of their names."""
    return {
        **saved,
        "features": _features(file, saved.get("features"), features),
        "explore": _passed_again(file, "explore", entry(saved, "explore", str), explore, EXPLORERS),
        "initial_q": arrays.get("initial_q", saved["initial_q"]),
    }


def _features(file: object, saved: Any, given: Any) -> Any:
    if isinstance(saved, str):
        return _passed_again(file, "features", saved, given, ())
    check = SETTINGS["features"].metadata["check"]
    with parsing("its features"):
        stored = None if saved is None else check("features", saved)
    if given is not None:
        with archive.refusing():
            same = check("features", given)
            if isinstance(same, Tiles) and isinstance(stored, Tiles) and same.displacement is None:
                same = dataclasses.replace(same, displacement=stored.displacement)
            if same != stored:
                raise ValueError(f"{file} has features {stored}, which cannot change")
    return stored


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


def _summary(saved: dict[str, Any]) -> FitSummary:
    with parsing("its fit"):
        summary = FitSummary(**saved)
    for name, kind in inspect.get_annotations(FitSummary).items():
        require(isinstance(getattr(summary, name), list if name == "notes" else kind), f"the fit's {name}")
    require(all(isinstance(note, str) for note in summary.notes), "a note on the fit")
    return summary


def _restore_learning(agent: Agent, settings: dict[str, Any], arrays: Arrays) -> None:
    batch = agent.batch
    if callable(agent.features):
        saved, given = length(arrays, "values.function.weights"), len(agent.weights)
        if saved != given:
            raise archive.Refused(f"the agent learned with {saved} features, and your function gives {given}")
    if agent.task.grows and (rows := length(arrays, "observer.visits")) > batch.rows:
        batch.rebuild(rows=rows)
    q = member(arrays, "q", float, batch.q[0, batch.known].shape)
    _restore_run(agent, arrays)
    _restore_history(agent, arrays)
    resumed = agent.settings.replace(**settings)  # with the origins of its schedules
    require(all(ramp.origin <= getattr(agent, ramp.unit) for ramp in resumed.ramps().values()), "a schedule")
    agent.adopt(resumed)
    batch.write(q, member(arrays, "legal", bool, q.shape))
    batch.use(parts.with_saved_learner(batch.job, arrays, batch.rows))


def _restore_run(agent: Agent, arrays: Arrays) -> None:
    parts.fill_in(agent.batch.job, RUN, arrays)
    run, (states, actions) = agent.batch.runs[0], arrays["q"].shape
    require(NOWHERE <= run["state"] < states and 0 <= run["position"] < max(states, 1), "the run's state")
    require(run["state"] == NOWHERE or 0 <= run["action"] < actions, "the run's action")
    require(all(0 <= run[name] < ENDLESS // 2 for name in ("steps", "episodes", "length")), "a count")
    require(0 <= run["status"] <= max(ERRORS), "the run's status")
    run["status"] = max(run["status"], FULL)  # so that its parts are checked for room


def _restore_history(agent: Agent, arrays: Arrays) -> None:
    kept = length(arrays, "history.returns")
    require(kept <= agent.episodes, "the history")
    agent.batch.swap(log=Episodes.of(1, kept + 1024, first=agent.episodes - kept))
    parts.fill_in(agent.batch.job, HISTORY, arrays, slice(kept))
