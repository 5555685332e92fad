"""Fields may be added, renamed and nested without touching saved files."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

import tdlab
from tdlab.checkpoint import archive, parts, schema
from tdlab.checkpoint.schema import LEARNER, RUN, group
from tdlab.jit.part import Array, Part, records
from tdlab.kernel.observers import LastStep, Observer
from tdlab.kernel.run import SingleAgentRun

OLD = Path(__file__).parent / "format_1" / "traces.npz"


class LongerRun:
    __annotations__ = SingleAgentRun.__annotations__ | {"lives": int}
    lives = 3


class Counters(Part):
    per_state: Array


class Reorganised(Observer):
    counters: Counters
    added: Array


@pytest.fixture
def job():
    return tdlab.Sarsa("cliff", lam=0.9).batch.job


@pytest.fixture
def saved():
    with archive.reading(OLD, OLD) as (_, arrays):
        return arrays


def with_observer(job, observer):
    return dataclasses.replace(job, learner=dataclasses.replace(job.learner, observer=observer))


def test_a_new_field_of_the_run_has_its_default_in_an_old_file_and_is_saved_in_a_new_one(job, saved):
    old, new = (dataclasses.replace(job, run=records(LongerRun, 1)) for _ in range(2))
    parts.fill_in(old, RUN, saved)
    assert (old.run["steps"][0], old.run["lives"][0]) == (300, 3)
    old.run["lives"] = 1
    parts.fill_in(new, RUN, parts.arrays_of(old, RUN))
    assert (new.run["steps"][0], new.run["lives"][0]) == (300, 1)


def test_a_field_that_is_renamed_and_nested_keeps_its_saved_name(job, saved, monkeypatch):
    for entry in group("observer", "learner.observer", schema.Entry("visits", "counters.per_state")):
        monkeypatch.setitem(schema._BY_FIELD, entry.field, entry)
    observer = Reorganised(Counters(np.zeros((1, 48), np.int64)), np.full((1, 2), 7.0))
    job = parts.with_saved_learner(with_observer(job, observer), saved, 48)
    assert observer.counters.per_state.sum() == 300
    again = parts.arrays_of(job, LEARNER)
    np.testing.assert_array_equal(again["observer.visits"], saved["observer.visits"])
    assert again["observer.added"].tolist() == [7, 7]


def test_scratch_is_not_saved(job):
    watched = with_observer(job, LastStep.of(job.learner.observer))
    assert parts.arrays_of(watched, LEARNER).keys() == parts.arrays_of(job, LEARNER).keys()


@pytest.mark.parametrize(
    "name", ["run.steps", "history.goals", "credit.traces.listed.size", "observer.visits"]
)
def test_a_file_without_a_required_member_is_damaged(name, tmp_path):
    with np.load(OLD) as file:
        np.savez(tmp_path / "agent.npz", **{key: file[key] for key in file if key != name})
    with pytest.raises(ValueError, match=f"agent.npz is damaged.*no '{name}'"):
        tdlab.load(tmp_path / "agent.npz")


def test_a_member_that_no_field_takes_is_named(tmp_path):
    with np.load(OLD) as file:
        np.savez(tmp_path / "agent.npz", **file, **{"target.rule.bonus": np.ones(48)})
    with pytest.warns(UserWarning, match=r"holds target\.rule\.bonus"):
        assert tdlab.load(tmp_path / "agent.npz").steps == 300
