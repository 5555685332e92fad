"""What follows from the declarations of algorithms, settings and public names."""

import dataclasses
import pkgutil

import numpy as np
import pytest

import tdlab
from tdlab.agents.agent import Agent
from tdlab.config.algorithms import ALGORITHMS, Algorithm
from tdlab.config.settings import SETTINGS, Settings, split_sweeps
from tdlab.engine.build import TRACES, UPDATE_RULES
from tdlab.kernel import targets

NEW = Algorithm("ExpectedSarsaTarget", False, "new", title="New", class_name="New", formula="V(S′)")


@pytest.mark.parametrize(
    "given",
    [
        {"n_step": 4},
        {"lam": 0.5},
        {"lam": 0.5, "trace": "watkins"},
        {"planning": 5},
        {"explore": "ucb"},
        {"average_reward": True},
        {"features": "tiles"},
    ],
    ids=str,
)
def test_a_new_algorithm_is_refused_each_option_that_it_does_not_declare(given, monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "new", NEW)
    assert Settings.of("new", {"n_step": 1, "planning": 0}, 0.9).algorithm is NEW
    with pytest.raises(ValueError, match="new does not go with"):
        Settings.of("new", given, 0.9)


def test_an_off_policy_target_without_a_correction_gets_no_n_step_return(monkeypatch):
    copied = dataclasses.replace(ALGORITHMS["q-learning"], target="ExpectedSarsaTarget", class_name="New")
    monkeypatch.setitem(ALGORITHMS, "new", copied)
    with pytest.raises(ValueError, match="does not correct an n-step return"):
        Agent("cliff", "new", n_step=4)
    assert Agent("cliff", "q-learning", n_step=4).n_step == 4


@pytest.mark.parametrize("name", ALGORITHMS)
def test_an_algorithm_names_only_things_that_exist(name):
    declared = ALGORITHMS[name]
    assert issubclass(getattr(targets, declared.target), targets.Target)
    assert declared.update in UPDATE_RULES
    assert set(declared.traces) <= set(TRACES)
    assert declared.goes_with <= {*SETTINGS, "prioritized", "ucb"}
    assert getattr(tdlab, declared.class_name).algo == name


@pytest.mark.parametrize(
    ("algo", "features", "trace"),
    [
        ("sarsa", None, "replacing"),
        ("sarsa", "tiles", "replacing"),
        ("sarsa", "fourier", "true-online"),
        ("sarsa", "network", "accumulating"),
        ("expected-sarsa", "fourier", "accumulating"),
        ("q-learning", "fourier", "watkins"),
    ],
)
def test_the_default_trace_suits_the_algorithm_and_the_features(algo, features, trace):
    assert Settings.of(algo, {"lam": 0.5, "features": features}, 0.9).trace == trace


def test_a_needed_setting_is_settled_before_the_one_that_needs_it():
    names = list(SETTINGS)
    for position, setting in enumerate(SETTINGS.values()):
        assert {need.setting for need in setting.needs if SETTINGS[need.setting].needs} <= set(
            names[:position]
        )
        assert set(setting.excludes) <= set(names)


def test_only_a_setting_that_declares_it_may_change():
    settings = Settings.of("sarsa", {}, 0.9)
    settings.check_may_change("alpha")
    with pytest.raises(ValueError, match="n_step cannot change"):
        settings.check_may_change("n_step")


def test_a_sequence_is_a_sweep_unless_its_setting_takes_one_as_a_value():
    fixed = {"lam": 0.9, "low": [0, 1], "initial_q": [[0, 1], [2, 3]]}
    sweeps = {"alpha": np.array([0.1, 0.5]), "n_step": range(1, 3), "own": (1, 2)}
    assert split_sweeps(fixed | sweeps) == (fixed, {"alpha": [0.1, 0.5], "n_step": [1, 2], "own": [1, 2]})
    assert split_sweeps({"initial_q": [0, 1]}) == ({}, {"initial_q": [0, 1]})


def test_every_public_name_imports_and_no_submodule_can_shadow_one():
    assert [getattr(tdlab, name).__name__ for name in tdlab.__all__] == tdlab.__all__
    assert {module.name for module in pkgutil.iter_modules(tdlab.__path__)}.isdisjoint(tdlab.__all__)
