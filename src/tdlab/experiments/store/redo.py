"""Redoing stored runs, to see that a folder's experiment still behaves as it did.

A run depends only on its seed. So if it comes out differently, something has changed, wherever that is:
in an environment variable, a data file, a library or tdlab itself.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tdlab.base.version import VERSION
from tdlab.engine import bounds
from tdlab.engine.budget import Budget
from tdlab.experiments.results.arm import Arm, RunData
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.spec.grid import label_of
from tdlab.experiments.store import manifest
from tdlab.experiments.store import settings as stored_settings
from tdlab.experiments.store.manifest import Entry, Manifest
from tdlab.experiments.store.runs import Sample

ROUNDING = 1e-12
"""The difference allowed for rounding between machines, relative to a run's largest value."""

MOST_REPEATS, REPEAT_SECONDS = 10, 2.0
"""A run that differs is repeated, up to these limits, to see whether the env is deterministic."""

Runner = Callable[[Sequence[Arm]], None]
"""A function that does these arms' missing runs, on the same workers as the comparison itself."""


class Stored(NamedTuple):
    """A folder's arms that have runs, with one run of each."""

    folder: Path
    manifest: Manifest
    samples: dict[str, Sample]


def chosen(stored: Stored, result: Comparison, entries: list[Entry]) -> list[tuple[Arm, Sample]]:
    """The runs to redo, each as an arm of one seed.

    One run stands for all the arms that share an env or baseline and the user's parts, so a wide sweep costs
    one run. But another version of tdlab may differ at any setting, so each of its arms is redone, once.
    """
    asked = {entry["key"]: arm for entry, arm in zip(entries, result.arms, strict=True)}
    available = {*manifest.tasks_of(result), *manifest.parts_of(result)}
    groups: dict[tuple[str, ...], list[Entry]] = {}
    for entry in stored.manifest["arms"]:
        if entry["key"] in asked or (entry["baseline"] is None and available.issuperset(entry["code"])):
            groups.setdefault(tuple(entry["code"]), []).append(entry)
    _require_a_run_of_each_env(stored, result, {code[0] for code in groups})
    picked: list[Entry] = []
    for group in groups.values():
        wanted = [entry for entry in group if entry["key"] in asked]
        unchecked = [entry for entry in wanted if entry.get("checked_with") != VERSION]
        picked += unchecked or [max(wanted or group, key=lambda entry: stored.samples[entry["key"]].variety)]
    runs = []
    for entry in picked:
        sample = stored.samples[entry["key"]]
        runs.append(
            ((asked.get(entry["key"]) or _rebuilt(stored, entry, result)).on_seeds([sample.seed]), sample)
        )
    return runs


def _require_a_run_of_each_env(stored: Stored, result: Comparison, redone: set[str]) -> None:
    """Refuse if an env has no stored run that can be redone, unless its fingerprint covers all of it."""
    tasks = manifest.tasks_of(result)
    for entry in stored.manifest["arms"]:
        env, *parts = entry["code"]
        if parts and env in tasks and env not in redone and tasks[env].has_user_code:
            raise ValueError(
                f"{stored.folder} cannot check that {env} is unchanged: that takes redoing a stored run, "
                f"which needs {' and '.join(parts)}. List that learner too, or name a new folder"
            )


def _rebuilt(stored: Stored, entry: Entry, result: Comparison) -> Arm:
    """The arm for a stored learner that this comparison does not ask for, on the current env."""
    env, *names = entry["code"]
    parts = manifest.parts_of(result)
    settings = stored_settings.restore(stored.folder, entry, [parts[name] for name in names])
    task = bounds.seen_by(manifest.tasks_of(result)[env], settings)
    budget = Budget(**stored.manifest["envs"][entry["env"]])
    label = label_of(settings, stored.manifest["swept"], manifest.named_of(entry))
    return Arm(task, settings, [], budget, label, entry["env"])


def differences(runs: list[tuple[Arm, Sample]], run: Runner) -> Iterator[str]:
    """How the redone runs differ from the stored ones, leaving out those that never come out the same."""
    unrepeatable = set()
    for arm, sample in runs:
        difference = _difference(sample.results, arm)
        if difference is None or arm.task in unrepeatable:
            continue
        if _repeats_itself(arm, run):
            yield (
                f"{arm.label} on {arm.env} was run again with seed {sample.seed}, and {difference}. "
                "Look for a change in what its code reads: an environment variable, a data file or a library"
            )
        else:
            unrepeatable.add(arm.task)
            print(
                f"{arm.label} on {arm.env} gives another run each time, even with one seed, "
                "so only its code and constants were checked against the folder.",
                file=sys.stderr,
            )


def _repeats_itself(arm: Arm, run: Runner) -> bool:
    deadline = time.monotonic() + REPEAT_SECONDS
    for _ in range(MOST_REPEATS):
        run([again := arm.on_seeds(arm.seeds)])
        if _difference(arm.results(slice(None)), again) is not None:
            return False
        if time.monotonic() > deadline:
            break
    return True


def _difference(stored: RunData, arm: Arm) -> str | None:
    """A description of the first difference between the stored run and the arm's one run.

    The rollouts after learning are left out: they estimate the same return however many there are.
    """
    redone = arm.results(slice(None))
    for name in [name for name in redone if name in stored and name != "run.played"]:
        old, new = np.ravel(stored[name]).astype(float), np.ravel(redone[name]).astype(float)
        figure = name.removeprefix("run.")
        if old.shape != new.shape:
            return f"its {figure} have {new.size:,} entries where the folder has {old.size:,}"
        slack = ROUNDING * np.abs(old[np.isfinite(old)]).max(initial=0)
        unequal = np.flatnonzero(~np.isclose(new, old, rtol=0, atol=slack, equal_nan=True))
        if not unequal.size:
            continue
        if figure == "policies":
            return "it ended with another greedy policy"
        first = unequal[0]
        if figure == "tracked":
            figure = list(arm.tracked)[first // len(arm.checkpoints)]
        where = "" if name != figure else f" at {arm.budget.unit.removesuffix('s')} {arm.ends[first]:,}"
        return f"{figure!r}{where} came to {new[first]:.13g} where the folder has {old[first]:.13g}"
    return None
