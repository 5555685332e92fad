"""An experiment's folder, opened for more runs. docs/files.md describes the format."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tdlab.base import files, interrupts
from tdlab.checkpoint import archive, env
from tdlab.experiments.results import provenance
from tdlab.experiments.results.arm import Arm
from tdlab.experiments.results.comparison import Comparison
from tdlab.experiments.results.game_comparison import GameComparison
from tdlab.experiments.store import games, manifest, migrations, redo
from tdlab.experiments.store import runs as stored_runs
from tdlab.experiments.store.fingerprint import Fingerprint, is_variable
from tdlab.experiments.store.manifest import Entry, Manifest
from tdlab.experiments.store.runs import data_file
from tdlab.experiments.store.settings import table_files


class _Kind(NamedTuple):
    """What differs between a comparison of single learners and one on a game."""

    entry_of: Callable[[Any], Entry]
    fingerprints: Callable[[Any], dict[str, Fingerprint]]
    changed_request: Callable[[Manifest, Any, list[Entry]], Iterator[str]]
    runs_to_redo: Callable[[redo.Stored, Any, list[Entry]], list[Any]]
    describe: Callable[[Any], tuple[dict[str, Any], archive.Arrays]]


def _kind(result: Any) -> _Kind:
    if isinstance(result, GameComparison):
        return _Kind(games.entry_of, games.fingerprints, games.changed_request, games.chosen, games.describe)
    return _Kind(manifest.entry_of, manifest.fingerprints, manifest.changed_request, redo.chosen, _describe)


def _without_written(code: dict[str, Fingerprint], result: Any) -> dict[str, Fingerprint]:
    return manifest.without_written(code, lambda: _kind(result).fingerprints(result))


@contextlib.contextmanager
def opened(out: files.FilePath, result: Any, run: redo.Runner) -> Iterator[stored_runs.Writer]:
    """Lock the folder and load its runs into `result`. New runs are stored even if the block fails."""
    if out == "":
        raise ValueError("out must name a folder")
    folder = Path(out).expanduser()
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; name a folder for the results")
    with _locked(folder):
        entries = [_kind(result).entry_of(arm) for arm in result]
        arms = {entry["key"]: arm for entry, arm in zip(entries, result.arms, strict=True)}
        saved = _enter(folder, result, entries, run)
        earlier = stored_runs.fill(folder, arms)
        is_complete = all(arm.done.all() for arm in result)
        result.origin.versions = earlier if is_complete else earlier + result.origin.versions
        writer = stored_runs.Writer(folder, {arm: key for key, arm in arms.items()})
        try:
            yield writer
        finally:
            with interrupts.deferred():
                writer.write()
            if not is_complete:
                _note_written_variables(folder, saved, result)


def _note_written_variables(folder: Path, saved: Manifest, result: Comparison) -> None:
    """Record which variables the runs changed. An error here is ignored, so that it hides no other."""
    with contextlib.suppress(Exception):
        if (code := _without_written(saved["code"], result)) != saved["code"]:
            manifest.write(folder, saved | {"code": code})


def _enter(folder: Path, result: Comparison, entries: list[Entry], run: redo.Runner) -> Manifest:
    """Add the comparison to the manifest, or refuse it if the stored runs are of another experiment."""
    old = saved = manifest.read(folder) if (folder / manifest.NAME).exists() else None
    if old is None and stored_runs.paths(folder):
        raise ValueError(f"{folder} has runs, but no {manifest.NAME} that describes them; name a new folder")
    if old is not None and manifest.has_games(old) != isinstance(result, GameComparison):
        raise ValueError(f"{folder} holds an experiment on {', '.join(old['envs'])}; name a new folder")
    if old is not None and not manifest.has_games(old):
        migrations.keep_stored_goals(old, result)
    code = _kind(result).fingerprints(result)
    if old is not None:
        samples = stored_runs.samples(folder)
        if (with_runs := manifest.only(old, samples)) is not None:
            code = _check(redo.Stored(folder, with_runs, samples), result, entries, code, run)
        if any(_kind(result).changed_request(old, result, entries)) or any(manifest.changed_code(old, code)):
            old = with_runs  # what never ran may change, such as a rule that did not compile
    new = manifest.grown(old, result, entries, code)
    with stored_runs.explaining_errors(folder):
        _prepare(folder, result, entries, {entry["task"] for entry in old["arms"]} if old else set())
        if new != saved:
            manifest.write(folder, new)
    return new


def _check(
    stored: redo.Stored,
    result: Comparison,
    entries: list[Entry],
    code: dict[str, Fingerprint],
    run: redo.Runner,
) -> dict[str, Fingerprint]:
    """Refuse a changed experiment, quick checks first. Returns `code` without variables that runs change."""
    fixed = {
        name: {place: hashed for place, hashed in places.items() if not is_variable(place)}
        for name, places in code.items()
    }
    _refuse(stored, _kind(result).changed_request(stored.manifest, result, entries), name_software=False)
    _refuse(stored, manifest.changed_code(stored.manifest, fixed))
    runs = _kind(result).runs_to_redo(stored, result, entries)
    run([arm for arm, _ in runs])
    code = _without_written(code, result)
    _refuse(stored, manifest.changed_code(stored.manifest, code))
    _refuse(stored, redo.differences(runs, run))
    return code


def _refuse(stored: redo.Stored, changes: Iterator[str], name_software: bool = True) -> None:
    if (change := next(changes, None)) is not None:
        software = _other_software(stored) if name_software else ""
        raise ValueError(
            f"{stored.folder} holds another experiment: {change}. {software}"
            "Their runs must not mix: undo the change, or name a new folder. "
            "The stored runs are kept, and tdlab.load reads them"
        )


def _other_software(stored: redo.Stored) -> str:
    """A sentence on the versions that differ from those of the stored runs, if any do."""
    now = provenance.versions()
    other = {
        f"{name} {version} (here {now.get(name)})"
        for sample in stored.samples.values()
        for name, version in sample.versions.items()
        if version != now.get(name)
    }
    if any("checked_with" not in entry for entry in stored.manifest["arms"]):
        other.add("an earlier release of tdlab (its changelog says which results differ)")
    return f"The cause may be that it was run with {', '.join(sorted(other))}. " if other else ""


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold the folder's lock. The operating system releases it if the process dies."""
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


def _prepare(folder: Path, result: Comparison, entries: list[Entry], known: set[str]) -> None:
    """Write the files that the manifest is about to name."""
    for name in ("runs", "data"):
        (folder / name).mkdir(exist_ok=True)
    for draft in folder.glob(f"runs/.{'[0-9a-f]' * 32}.tmp"):  # left by a process that was killed
        draft.unlink()
    for entry, arm in zip(entries, result.arms, strict=True):
        if entry["task"] not in known or not data_file(folder, entry["task"]).exists():
            known.add(entry["task"])
            _write(data_file(folder, entry["task"]), *_kind(result).describe(arm))
        for name, file in table_files(entry).items():
            if not data_file(folder, file).exists():
                _write(data_file(folder, file), {}, {name: arm.settings.get(name)})


def _describe(arm: Arm) -> tuple[dict[str, Any], archive.Arrays]:
    task = arm.task
    header, arrays = env.describe(task)
    header.pop("gymnasium", None)  # results are read without making the env
    return header | {"looks_endless": task.looks_endless}, arrays


def _write(path: Path, header: dict[str, Any], arrays: archive.Arrays) -> None:
    with files.replacing(path) as file:
        archive.write(file, header, arrays)
