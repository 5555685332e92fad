"""Extending a folder that an earlier release stored."""

import dataclasses
import functools
import sys

from tdlab.envs.model_task import ModelTask
from tdlab.envs.task import Task
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.store import fingerprint, manifest


def keep_stored_goals(stored: manifest.Manifest, result: Comparison) -> None:
    """Where the stored runs count every termination as a goal, make the new runs count in the same way."""
    convert = functools.cache(_with_every_end_a_goal)
    for name, task in manifest.tasks_of(result).items():
        hashed = stored["code"].get(name, {}).get("its model")
        if type(task) is not ModelTask or hashed in (None, _model_hash(task)):
            continue
        if hashed == _model_hash(convert(task)):
            print(f"As in the folder's stored runs, every end of {name} counts as a goal.", file=sys.stderr)
            for arm in result:
                if manifest.env_name(arm) == name:
                    arm.task, arm.source = convert(arm.task), convert(arm.source)


def _model_hash(task: Task) -> str | None:
    return fingerprint.of_task(task)["its model"]


def _with_every_end_a_goal(task: ModelTask) -> ModelTask:
    outcomes = task.model.outcomes.copy()
    outcomes["goal"] = outcomes["terminated"]
    return dataclasses.replace(task, model=task.model.replace(outcomes=outcomes))
