"""`load`: a saved agent, or an experiment's folder."""

import dataclasses
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tdlab import loading
from tdlab.base import files
from tdlab.checkpoint import env as stored_task
from tdlab.config.settings import Settings
from tdlab.engine import bounds
from tdlab.engine.budget import Budget
from tdlab.envs.task import Task
from tdlab.experiments.results.arm import Arm
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.game_comparison import GameComparison
from tdlab.experiments.results.provenance import Origin
from tdlab.experiments.spec.grid import label_of
from tdlab.experiments.store import games, manifest, runs
from tdlab.experiments.store import settings as stored_settings

NAMED = 20
"""How many of the learners that are left out a warning names."""


def load(path: files.FilePath, env: Any = None, **own: Any) -> Any:
    """An agent or players from their file, or a comparison from its folder. Nothing is imported by name.

    For an agent, pass any `env`, `algo` or `explore` of your own again. A folder needs none of them.
    """
    if not (isinstance(path, str | os.PathLike) and os.path.isdir(path)):
        return loading.load(path, env, **own)
    folder = Path(path)
    saved = manifest.read(folder)
    try:
        arms: Any = (games.arms_in if manifest.has_games(saved) else _arms)(folder, saved)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{folder / manifest.NAME} is damaged: {error!r}") from None
    origin = Origin(saved["commands"], runs.fill(folder, arms))
    if manifest.has_games(saved):
        return GameComparison(_finished(folder, list(arms.values())), saved["swept"], saved["last"], origin)
    if saved["metric_is_function"]:
        warnings.warn(
            f"{folder} was run with a function as its metric, which is not stored. This result uses the "
            "default metric, and may name another winner; give the function again, as in best(metric=...)",
            stacklevel=2,
        )
    return Comparison(
        _finished(folder, list(arms.values())), saved["swept"], saved["last"], saved["metric"], origin
    )


def _arms(folder: Path, saved: manifest.Manifest) -> dict[str, Arm]:
    arms, tasks, seeds, envs = {}, {}, manifest.seeds_of(saved), list(saved["envs"])
    for entry in sorted(saved["arms"], key=lambda arm: (envs.index(arm["env"]), arm["baseline"] is None)):
        settings, baseline = stored_settings.restore(folder, entry), entry["baseline"]
        if entry["task"] not in tasks:
            tasks[entry["task"]] = _task(folder, entry["task"], settings)
        named = manifest.named_of(entry)
        label = label_of(settings, saved["swept"], named) if baseline is None else baseline
        budget = Budget(**saved["envs"][entry["env"]])
        arms[entry["key"]] = Arm(
            tasks[entry["task"]],
            settings,
            seeds,
            budget,
            label,
            entry["env"],
            baseline is not None,
            named=named,
            tracking=manifest.tracking_of(entry),
        )
    return arms


def _task(folder: Path, name: str, settings: Settings) -> Task:
    with runs.reading(runs.data_file(folder, name)) as (header, arrays):
        task = stored_task.restore(header, arrays, None)
        task = bounds.seen_by(task, settings)
        return dataclasses.replace(task, looks_endless=bool(header["looks_endless"]))


def _finished(folder: Path, arms: list[Any]) -> list[Any]:
    """The arms, on the seeds that all have finished. An arm that would leave fewer than two is dropped."""
    done, total = sum(int(arm.done.sum()) for arm in arms), len(arms) * len(arms[0].seeds)
    if done == total:
        return arms
    if not done:
        raise ValueError(f"{folder} holds no finished run yet; run the experiment again to carry on")
    fullest, *others = sorted(arms, key=lambda arm: -arm.done.sum())
    kept, common = {fullest}, fullest.done
    for arm in others:
        if (common & arm.done).sum() >= min(2, common.sum()):
            kept.add(arm)
            common = common & arm.done
    rows, has_envs = np.flatnonzero(common), len({arm.env for arm in arms}) > 1
    names = [f"{arm.label} on {arm.env}" if has_envs else arm.label for arm in arms if arm not in kept]
    more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
    left_out = f"Left out, with too few of those seeds: {', '.join(names[:NAMED])}{more}. " if names else ""
    warnings.warn(
        f"{folder} is unfinished, with {done:,} of {total:,} runs. This is {len(kept):,} of its "
        f"{len(arms):,} learners, on the {len(rows):,} seeds that they have all done. {left_out}"
        f"For the rest, run every learner on all {len(arms[0].seeds):,} seeds, into the same folder",
        stacklevel=3,
    )
    seeds = [arms[0].seeds[row] for row in rows.tolist()]
    return [_part(arm, rows, seeds) for arm in arms if arm in kept]


def _part(arm: Any, rows: Any, seeds: Sequence[int]) -> Any:
    (part := arm.on_seeds(seeds)).keep(slice(None), arm.results(rows))
    return part
