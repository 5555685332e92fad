"""Prediction as a user meets it: each form of policy, saving, comparing, the command, and what is refused."""

import copy
import json
import random

import numpy as np
import pytest
from small_envs import Corridor, model_of
from typer.testing import CliRunner

import tdlab
from tdlab.cli.main import app

CHAIN = model_of(
    [(s, a, 1, min(s + 1 + a, 3), 1 + a, s + a > 1) for s in range(3) for a in range(2)],
    np.eye(4)[0],
    2,
    gamma=1,
)
"""Action 0 moves one state on for 1, and action 1 moves two for 2, until state 3."""


def onward(state):
    return 1


@pytest.mark.parametrize("policy", [onward, {0: 1, 1: 1, 2: 1}, [1, 1, 1, 0], np.eye(2)[[1, 1, 1, 1]]])
def test_a_policy_is_whatever_evaluate_takes(policy):
    agent = tdlab.TD(CHAIN, target_policy=policy, behaviour_policy="random", alpha=0.5, seed=0)
    agent.learn(200)
    assert agent.v.tolist() == tdlab.evaluate(CHAIN, policy).values.tolist() == [4, 2, 2, 0]
    result = agent.evaluate()
    assert (result.value, result.predicted_value, result.value_error, result.gap) == (4, 4, 0, None)
    assert str(result).startswith("Value error")
    assert agent.predict(0) == 1
    assert agent.to_frame().to_dict("list") == {"state": [0, 1, 2], "action": [1, 1, 1], "value": [4, 2, 2]}


def test_a_state_that_a_policy_leaves_out_has_no_value_and_is_refused_only_if_it_is_visited():
    partial = {0: 1, 2: 0}
    np.testing.assert_array_equal(tdlab.evaluate(CHAIN, partial).values, [3, np.nan, 1, 0])
    assert tdlab.TD(CHAIN, target_policy=partial).evaluate().value == 3
    with pytest.raises(ValueError, match="no legal action for state 1"):
        tdlab.TD(CHAIN, target_policy=partial, behaviour_policy="random")


def test_without_a_model_the_function_is_asked_at_each_step_and_passed_again(tmp_path):
    agent = tdlab.TD(Corridor, target_policy=onward, behaviour_policy="random", alpha=0.5, gamma=1, seed=0)
    agent.learn(20)
    result = agent.evaluate(5)
    assert (result.value, result.predicted_value, result.value_error, result.values) == (-3, -3, None, None)
    agent.save(path := tmp_path / "agent.npz")
    with pytest.raises(ValueError, match="pass it again"):
        tdlab.load(path, Corridor)
    assert tdlab.load(path, Corridor, target_policy=onward).v.tolist() == [-3, -2, -1, 0]


def test_a_random_function_is_followed():
    generator = random.Random(0)
    agent = tdlab.TD(CHAIN, target_policy=lambda _: generator.randrange(2), alpha="visits:1", seed=0)
    agent.learn(2000)
    assert agent.v == pytest.approx(tdlab.evaluate(CHAIN, np.full((4, 2), 0.5)).values, abs=0.06)


def test_in_your_own_loop():
    agent = tdlab.TD(actions=["stay", "go"], target_policy={"a": "go", "b": "stay"}, alpha=0.5)
    assert agent.act("a") == "go"
    agent.observe("b", 2)
    assert agent.act("b") == "stay"
    agent.observe("end", 4, terminated=True)
    assert (agent.state_value("a"), agent.state_value("b")) == (1, 2)


def test_a_saved_run_resumes_exactly(tmp_path):
    def features(state):
        return [1, state]

    policies = {"target_policy": [[0.1, 0.9]] * 4, "behaviour_policy": [[1 / 3, 2 / 3]] * 4}
    agent = tdlab.TDC(CHAIN, features=features, initial_weights=[1, 2], seed=0, **policies)
    assert agent.v.tolist() == [1, 3, 5, 0]
    agent.learn(steps=31)
    agent.save(tmp_path / "agent.npz")
    twins = [tdlab.load(tmp_path / "agent.npz", features=features), copy.deepcopy(agent)]
    for each in (agent, *twins):
        each.learn(steps=50)
    assert all(twin.weights.tolist() == agent.weights.tolist() for twin in twins)


def test_a_comparison_keeps_its_policies(tmp_path):
    def compare(policy):
        return tdlab.compare(
            CHAIN, "td", target_policy=policy, behaviour_policy="random", episodes=5, seeds=2, out=tmp_path
        )

    compare([1, 1, 1, 1])
    assert tdlab.load(tmp_path)["td"].settings.target_policy.tolist() == [[0, 1]] * 4
    with pytest.raises(ValueError, match="target_policy"):
        compare([0, 0, 0, 0])


def test_the_command_speaks_of_the_value_error():
    words = "train gridworld --algo td --target-policy random --steps 100k --seed 0 --json"
    result = json.loads(CliRunner().invoke(app, words.split()).stdout)
    assert result["value_error"] < 0.5
    assert result["gap"] is None


@pytest.mark.parametrize(
    ("algo", "settings", "message"),
    [
        ("td", {}, "needs target_policy"),
        ("q-learning", {"target_policy": "random"}, "use expected-sarsa"),
        ("sarsa", {"behaviour_policy": "random"}, "it needs target_policy"),
        ("td", {"target_policy": "random", "epsilon": 0.2}, "epsilon would be ignored"),
        ("td", {"target_policy": "random", "behaviour_policy": onward}, "action 0 in state 0, and behaviour"),
        ("td", {"target_policy": "random", "features": lambda state, action: [1]}, "the state alone"),
        (
            "td",
            {"target_policy": "random", "features": lambda s: [1], "initial_weights": [1, 2]},
            "have 1 weight",
        ),
        ("Dyna-Q+", {}, "'q-learning' with planning=10, planner='dyna-plus'"),
        ("SARSA(λ)", {}, "--algo sarsa --lam 0.9"),
    ],
)
def test_what_is_refused(algo, settings, message):
    with pytest.raises(ValueError, match=message):
        tdlab.Agent(CHAIN, algo, **settings)


def test_evaluate_takes_the_named_policies():
    assert tdlab.evaluate(CHAIN, "random").values.tolist() == [3.375, 2.25, 1.5, 0]
    assert tdlab.evaluate(CHAIN, "optimal").gap == 0


def test_it_cannot_move_to_a_model_that_lacks_its_policys_action():
    slow = model_of([(s, 0, 1, s + 1, 1, s == 2) for s in range(3)], np.eye(4)[0], 2)
    with pytest.raises(ValueError, match="no such action"):
        tdlab.TD(CHAIN, target_policy=onward).move_to(slow)


@pytest.mark.parametrize("policy", ["random", [[0.75, 0.25]] * 4, onward])
def test_an_agent_that_predicts_stands_for_its_whole_target_policy(policy):
    agent = tdlab.TD(CHAIN, target_policy=policy, behaviour_policy="random")
    found, expected = (tdlab.evaluate(CHAIN, given).values for given in (agent, policy))
    np.testing.assert_allclose(found, expected)
