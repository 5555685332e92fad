"""An experiment's folder, opened for more runs. docs/experiments.md describes the format."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tdlab import files
from tdlab.agents import archive, stored_task
from tdlab.envs.task import ModelTask
from tdlab.experiments import manifest, stored_runs
from tdlab.experiments.arm import Arm
from tdlab.experiments.comparison import Comparison


@contextlib.contextmanager
def opened(out: files.FilePath, result: Comparison) -> Iterator[stored_runs.Writer]:
    """Fills in the runs that the folder holds, and stores the new ones however the block ends."""
    if out == "":
        raise ValueError("out must name a folder")
    folder = Path(out).expanduser()
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; name a folder for the results")
    with _locked(folder):
        entries = [manifest.entry_of(arm) for arm in result]
        _enter(folder, result, entries)
        arms = {entry["key"]: arm for entry, arm in zip(entries, result.arms, strict=True)}
        earlier = stored_runs.fill(folder, arms)
        is_complete = all(arm.done.all() for arm in result)
        result.origin.versions = earlier if is_complete else earlier + result.origin.versions
        writer = stored_runs.Writer(folder, {arm: key for key, arm in arms.items()})
        try:
            yield writer
        finally:
            writer.write()


def _enter(folder: Path, result: Comparison, entries: list[dict[str, Any]]) -> None:
    """Put the comparison into the manifest, unless it clashes with runs that are there."""
    old = saved = manifest.read(folder) if (folder / manifest.NAME).exists() else None
    if old is None and stored_runs.paths(folder):
        raise ValueError(f"{folder} has runs, but no {manifest.NAME} to say of what; name a new folder")
    try:
        new = manifest.grown(folder, old, result, entries)
    except manifest.Changed:  # what never ran may change, such as a rule that did not compile
        old = old and manifest.only(old, set(stored_runs.keys(folder)))
        new = manifest.grown(folder, old, result, entries)
    with stored_runs.explaining_errors(folder):
        _prepare(folder, result, entries, {entry["task"] for entry in old["arms"]} if old else set())
        if new != saved:
            manifest.write(folder, new)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system lets go of the lock when its process ends, however that happens."""
    import filelock

    lock = filelock.FileLock(folder / ".lock", blocking=False)
    with stored_runs.explaining_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise ValueError(
                f"{folder} is in use by another process; wait for it to end, or name another folder"
            ) from None
    try:
        yield
    finally:
        lock.release()


def _prepare(folder: Path, result: Comparison, entries: list[dict[str, Any]], known: set[str]) -> None:
    """Write the files that the manifest is about to name."""
    for name in ("runs", "data"):
        (folder / name).mkdir(exist_ok=True)
    for draft in folder.glob(f"runs/.{'[0-9a-f]' * 32}.tmp"):  # left by a process that was killed
        draft.unlink()
    for entry, arm in zip(entries, result.arms, strict=True):
        if entry["task"] not in known or not data_file(folder, entry["task"]).exists():
            known.add(entry["task"])
            _write(data_file(folder, entry["task"]), *_describe(arm))
        if entry["initial_q"] and not data_file(folder, entry["initial_q"]).exists():
            _write(data_file(folder, entry["initial_q"]), {}, {"initial_q": arm.settings.initial_q})


def data_file(folder: Path, name: str) -> Path:
    return folder / "data" / f"{name}.npz"


def _describe(arm: Arm) -> tuple[dict[str, Any], archive.Arrays]:
    task = arm.task
    if arm.is_baseline and isinstance(task, ModelTask):  # its mask is in the model, and not in the maze
        task = dataclasses.replace(task, maze=None)
    header, arrays = stored_task.describe(task)
    header.pop("gymnasium", None)  # results are read without making the env
    return header | {"looks_endless": task.looks_endless}, arrays


def _write(path: Path, header: dict[str, Any], arrays: archive.Arrays) -> None:
    with files.replacing(path) as file:
        archive.write(file, header, arrays)
