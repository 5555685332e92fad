"""Saving an agent's run, and reading it back to resume bit for bit. docs/files.md describes the format."""

import contextlib
import dataclasses
import io
import warnings
from collections.abc import Collection, Iterator
from typing import Any, BinaryIO, NamedTuple

from tdlab.base import checks, files
from tdlab.checkpoint import archive, episode, parts, tracked
from tdlab.checkpoint import env as stored_task
from tdlab.checkpoint.archive import Arrays, entry, length, member, parsing, require
from tdlab.checkpoint.migrations import MIGRATIONS
from tdlab.checkpoint.schema import HISTORY, LEARNER, RETURNS, RUN, VISITS, WEIGHTS
from tdlab.config.algorithms import ALGORITHMS
from tdlab.config.features import Tiles
from tdlab.config.policy_settings import POLICIES, RANDOM
from tdlab.config.settings import EXPLORERS, SETTINGS, TABLES, Settings, algorithm, name_of, plain_form
from tdlab.engine.batch import ERRORS
from tdlab.engine.driver import Driver
from tdlab.engine.learners import Learners
from tdlab.envs.task import Task
from tdlab.kernel.recorders import ENDLESS, Episodes
from tdlab.kernel.run import FULL, NOWHERE
from tdlab.spaces.json_labels import to_plain

Plain = dict[str, Any]


def save(driver: Driver, path: files.FilePath, fit: Plain | None = None) -> None:
    """`fit` is the summary of a fitted agent."""
    files.check_writable(path)
    with files.replacing(path) as file:
        _write(driver, file, fit)
    tracked.warn_of_unsaved(driver.batch.tracked)


def check_savable(task: Task) -> None:
    """Before any work: refuse an agent whose actions, or whose simulator's states, could not be saved."""
    to_plain((*task.actions.listed(), *task.example_states()))


class Snapshot(NamedTuple):
    """A run saved in memory, with the user's own objects that a file would only name.

    Agents are copied and pickled this way, because compiled parts hold addresses that must not be copied.
    """

    file: bytes
    env: Any
    algo: Any
    explore: Any
    features: Any
    target_policy: Any

    @classmethod
    def of(cls, driver: Driver) -> "Snapshot":
        _write(driver, buffer := io.BytesIO(), None)
        task, settings = driver.task, driver.batch.settings
        policy = settings.target_policy.given if settings.asks_policy else None
        return cls(
            buffer.getvalue(), task.env_for_copy(), settings.rule, settings.explore, settings.features, policy
        )

    def restored(self) -> Driver:
        own = (self.env, self.algo, self.explore, self.features, self.target_policy)
        with reading(io.BytesIO(self.file), "a copied agent", *own) as (driver, _):
            return driver


def _write(driver: Driver, file: BinaryIO, fit: Plain | None) -> None:
    batch, settings = driver.batch, driver.batch.settings
    env, arrays = stored_task.describe(driver.task)
    header = {"algo": settings.algo, "seed": batch.seeds[0], "settings": settings.plain(), "env": env}
    header |= episode.describe(driver)
    arrays |= episode.arrays_of(driver)
    if driver.search is not None:
        header["search"] = driver.search
    if fit is not None:
        header["fit"] = fit
    arrays |= settings.tables()
    job, known, kept = batch.job, batch.known, len(batch.history())
    arrays |= {"q": batch.q[0, known], "legal": batch.legal(known)[0]}
    arrays |= parts.arrays_of(job, RUN) | parts.arrays_of(job, LEARNER)
    arrays |= {name: column[:kept] for name, column in parts.arrays_of(job, HISTORY).items()}
    names, table = tracked.describe(batch.tracked)
    archive.write(file, header | names, arrays | table)


@contextlib.contextmanager
def reading(
    file: Any, name: object, env: Any, algo: Any, explore: Any, features: Any, target_policy: Any = None
) -> Iterator[tuple[Driver, Plain | None]]:
    """The saved run, and the summary of its fit if it has one. A failed check in the block names the file."""
    with archive.reading(file, name, MIGRATIONS) as (header, arrays):
        task = stored_task.restore(entry(header, "env", dict), arrays, env)
        require(arrays["q"].shape[1:] == (task.actions.count,), "the table's shape")
        algo = _passed_again(name, "algo", entry(header, "algo", str), algo, ALGORITHMS)
        settings = _settings(name, entry(header, "settings", dict), arrays, explore, features)
        settings |= _target_policy(name, settings.get("target_policy"), target_policy)
        driver = _new_run(name, header, task, algo, settings)
        _restore_learning(driver.batch, settings, arrays)
        episode.restore(driver, header, arrays)
        driver.batch.tracked = tracked.restore(header, arrays)
        driver.search = _search(entry(header, "search", dict)) if "search" in header else None
        yield driver, entry(header, "fit", dict) if "fit" in header else None
    if unused := parts.without_field(driver.batch.job, arrays):
        warnings.warn(
            f"{name} holds {', '.join(unused)}, which this agent has no place for and leaves out. "
            "It was saved by a newer tdlab, or with another version of your own rule or policy",
            stacklevel=4,
        )


def _search(saved: Plain) -> Plain:
    entry(saved, "steps", int)
    with parsing("its search"):
        require([float(row["score"]) for row in entry(saved, "rows", list)], "its search")
    return saved


def _new_run(file: object, header: Plain, task: Task, algo: Any, settings: Plain) -> Driver:
    """A run with the saved seed and settings that has learned nothing yet."""
    with parsing("its seed"):
        seed = checks.whole("seed", header["seed"], 0, 2**64 - 1)
    # The user's own rule or policy may have changed since, and then a refused setting is no damage.
    if isinstance(algo, str) and isinstance(settings["explore"], str):
        with parsing("its settings"):
            Settings.of(algo, settings, task.gamma)
    with files.naming(str(file)):
        return Driver.for_agent(task, algo, settings, seed)


def _settings(
    file: object, saved: dict[str, Any], arrays: Arrays, explore: Any, features: Any
) -> dict[str, Any]:
    """With the user's own code, and a table of initial values, in place of their names."""
    return {
        **saved,
        "features": _features(file, saved.get("features"), features),
        "explore": _passed_again(file, "explore", entry(saved, "explore", str), explore, EXPLORERS),
        "initial_q": saved["initial_q"],
        **{name: arrays[name] for name in TABLES if name in arrays},
    }


def _target_policy(file: object, saved: Any, given: Any) -> dict[str, Any]:
    """A file holds a policy's table, but only the name of a function."""
    is_function = isinstance(saved, str) and saved != RANDOM
    if is_function and given is None:
        raise archive.Refused(
            f"{file} was saved with {saved} as its target policy; pass it again: "
            "tdlab.load(path, target_policy=...), or --target-policy file.py:name"
        )
    if saved is None and given is not None:
        raise archive.Refused(f"{file} has no target policy, and cannot be given one")
    if given is not None and not is_function:
        raise archive.Refused(f"{file} holds its target policy, which cannot change; leave out target_policy")
    return {"target_policy": given} if is_function else {}


def _features(file: object, saved: Any, given: Any) -> Any:
    if isinstance(saved, str):
        return _passed_again(file, "features", saved, given, ())
    check = SETTINGS["features"].check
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
        check = SETTINGS[setting].check if setting in SETTINGS else lambda _, given: algorithm(given)
        found = saved if given is None else check(setting, given)
        if saved not in (name_of(found), plain_form(found)):
            raise ValueError(f"{file} has {setting} {saved}, which cannot change")
        return found


def _restore_learning(batch: Learners, settings: dict[str, Any], arrays: Arrays) -> None:
    if callable(batch.settings.features):
        saved, given = length(arrays, WEIGHTS), len(parts.arrays_of(batch.job, LEARNER)[WEIGHTS])
        if saved != given:
            raise archive.Refused(f"the agent learned with {saved} features, and your function gives {given}")
    if batch.task.grows and (rows := length(arrays, VISITS)) > batch.rows:
        batch.rebuild(rows=rows)
    q = member(arrays, "q", float, batch.q[0, batch.known].shape)
    _restore_run(batch, arrays)
    _restore_history(batch, arrays)
    rest = {name: value for name, value in settings.items() if name not in POLICIES}
    resumed = batch.settings.replace(**rest)  # with the origins of its schedules
    require(all(ramp.origin <= getattr(batch, ramp.unit) for ramp in resumed.ramps().values()), "a schedule")
    batch.adopt(resumed)
    batch.write(q, member(arrays, "legal", bool, q.shape))
    batch.use(parts.with_saved_learner(batch.job, arrays, batch.rows))


def _restore_run(batch: Learners, arrays: Arrays) -> None:
    parts.fill_in(batch.job, RUN, arrays)
    run, (states, actions) = batch.runs[0], arrays["q"].shape
    require(NOWHERE <= run["state"] < states and 0 <= run["position"] < max(states, 1), "the run's state")
    require(run["state"] == NOWHERE or 0 <= run["action"] < actions, "the run's action")
    require(all(0 <= run[name] < ENDLESS // 2 for name in ("steps", "episodes", "length")), "a count")
    require(0 <= run["status"] <= max(ERRORS), "the run's status")
    run["status"] = max(run["status"], FULL)  # the loop then checks whether a part must grow


def _restore_history(batch: Learners, arrays: Arrays) -> None:
    kept = length(arrays, RETURNS)
    require(kept <= batch.episodes, "the history")
    batch.swap(log=Episodes.of(1, kept + 1024, first=batch.episodes - kept))
    parts.fill_in(batch.job, HISTORY, arrays, slice(kept))
