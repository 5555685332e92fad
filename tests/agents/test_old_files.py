"""Files in `format_1` were saved by the first release. Never write them again: they must open for ever."""

import copy
from pathlib import Path

import numpy as np
import pytest
from agents.format_1 import cases

import tdlab
from tdlab.agents.agent import make_agent
from tdlab.engine import build
from tdlab.kernel.policies import Boltzmann, Policy

FOLDER = Path(__file__).parent / "format_1"
SAVED_AT = 300
AGENTS = {
    "maze": ("sarsa", "treasure", {"alpha": "linear:0.5:0.1:500"}),
    "model": ("double-q-learning", "CliffWalking-v1", {}),
    "traces": ("sarsa", "cliff", {"lam": 0.9}),
    "planning": ("q-learning", "dyna-maze", {"planning": 4}),
    "tiles": ("sarsa", "MountainCar-v0", {"lam": 0.9, "trace": "true-online"}),
}


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize("name", AGENTS)
def test_an_old_file_opens_whole_and_resumes(name):
    algo, env, given = AGENTS[name]
    old, straight = (
        tdlab.load(FOLDER / f"{name}.npz"),
        make_agent(algo, env, seed=0, **given),
    )
    assert old.steps == SAVED_AT
    old.learn(steps=SAVED_AT), straight.learn(steps=2 * SAVED_AT)
    np.testing.assert_array_equal(old.history.lengths, straight.history.lengths)
    values = "weights" if name == "tiles" else "q"
    np.testing.assert_allclose(
        getattr(old, values), getattr(straight, values), rtol=1e-9
    )  # cosines differ by platform


def assert_as_recorded(name, found, tolerance=0):
    with np.load(FOLDER / f"{name}.expected.npz") as expected:
        for key, values in found.items():
            if key == "actions":
                assert values.tolist() == expected[key].tolist()
            else:
                np.testing.assert_allclose(
                    values, expected[key], rtol=tolerance, atol=tolerance / 1000, err_msg=key
                )


class FirstBoltzmann(Boltzmann):
    """The first release drew a random number for each action, so its runs repeat only with that draw."""

    choose = Policy.choose


@pytest.mark.slow(keep=2)
@pytest.mark.filterwarnings("error:.*no place for")
@pytest.mark.parametrize("saved_again", [False, True], ids=["as it is", "saved again"])
@pytest.mark.parametrize("name", cases.AGENTS)
def test_an_old_agent_predicts_and_goes_on_as_in_the_first_release(name, saved_again, tmp_path, monkeypatch):
    monkeypatch.setattr(build, "Boltzmann", FirstBoltzmann)
    case = cases.AGENTS[name]
    agent = tdlab.load(FOLDER / f"{name}.npz", **case.passed_again)
    if saved_again:
        agent.save(tmp_path / "again.npz")
        agent = tdlab.load(tmp_path / "again.npz", **case.passed_again)
    assert_as_recorded(name, cases.predictions(agent, case.probes), case.tolerance)
    case.learn(agent)
    assert_as_recorded(name, cases.learned(agent), case.tolerance)


def test_an_old_boltzmann_agent_goes_on_learning():
    agent = tdlab.load(FOLDER / "monte_carlo_boltzmann.npz")
    steps, before = agent.steps, agent.q.copy()
    agent.learn(steps=600)
    assert agent.steps == steps + 600
    assert np.isfinite(agent.q).all()
    assert (agent.q != before).any()


@pytest.mark.parametrize("name", cases.AGENTS)
def test_every_array_of_an_old_agent_is_saved_again_under_its_name(name, tmp_path):
    tdlab.load(FOLDER / f"{name}.npz", **cases.AGENTS[name].passed_again).save(tmp_path / "again.npz")
    with np.load(FOLDER / f"{name}.npz") as old, np.load(tmp_path / "again.npz") as new:
        for member in set(old) - {"format_version", "header", "run.status"}:
            np.testing.assert_array_equal(new[member], old[member], err_msg=member)


@pytest.mark.parametrize("name", cases.LOGS)
def test_an_old_fit_predicts_as_in_the_first_release(name):
    agent = tdlab.load(FOLDER / f"{name}.npz")
    assert_as_recorded(name, cases.predictions(agent, cases.LOGS[name][1]))
    assert agent.summary.rows == 3
    assert np.array_equal(agent.v, agent.q.max(axis=1))  # it claims no value that the file does not hold


def test_ten_old_tilings_survive_a_copy_and_being_named_again():
    case = cases.AGENTS["ten_tilings"]
    agent = tdlab.load(path := FOLDER / "ten_tilings.npz", features=case.settings["features"])
    assert_as_recorded("ten_tilings", cases.predictions(copy.deepcopy(agent), case.probes), case.tolerance)
    with pytest.raises(ValueError, match="cannot change"):
        tdlab.load(path, features=tdlab.Tiles(10, [2, 2, 3, 2], displacement=1))


@pytest.mark.parametrize("alpha", [0, 0.07, 0.4])
def test_old_true_online_traces_keep_the_step_size_that_they_were_made_with(alpha):
    algo, env, given = AGENTS["tiles"]
    old, new = tdlab.load(FOLDER / "tiles.npz"), make_agent(algo, env, seed=0, **given)
    new.learn(steps=SAVED_AT)
    for agent in (old, new):
        agent.alpha = alpha
        agent.learn(steps=50)
    np.testing.assert_allclose(old.weights, new.weights, rtol=1e-9)


def test_own_code_that_has_changed_is_not_called_damage():
    def car_features(state, action):
        return [1.0, state[0]]

    class Smoothed(tdlab.Rule):
        def next_value(self, values, policy, run, state, action):
            return values.best(state)

    with pytest.raises(ValueError, match="npz: the agent learned with 3 features, and your function gives 2"):
        tdlab.load(FOLDER / "own_features.npz", features=car_features)
    with pytest.raises(ValueError, match="npz: unknown setting 'rate'"):
        tdlab.load(FOLDER / "own_rule_and_policy.npz", algo=Smoothed, explore=cases.Restless)
