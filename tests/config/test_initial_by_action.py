import numpy as np
import pytest

import tdlab

SHOP = tdlab.Simulator(lambda rng: 0, lambda state, action, rng: (state + 1, 0.0, state > 3), ["buy", "wait"])


@pytest.mark.parametrize("given", [{"wait": 2, "buy": 5}, [[5, 2]], np.array([[5.0, 2.0]])])
def test_a_value_per_action_holds_in_every_state_met_or_not(given, tmp_path):
    agent = tdlab.QLearning(SHOP, initial_q=given, alpha=0, seed=0)
    agent.learn(episodes=2)
    agent.save(tmp_path / "agent.npz")
    for each in (agent, tdlab.load(tmp_path / "agent.npz", env=SHOP)):
        assert each.q.tolist() == [[5, 2]] * 6
        assert each.action_values(99).tolist() == [5, 2]


def test_compare_and_the_command_take_one_row_as_one_value_and_sweep_a_list(command):
    common = {"seeds": 2, "episodes": 5}
    one = tdlab.compare("cliff", "sarsa", initial_q=[[0, -1, -2, -3]], **common)
    assert len(one) == 1
    assert len(tdlab.compare("cliff", "sarsa", initial_q=[0, -1, -2, -3], **common)) == 4
    by_label = dict(zip(tdlab.Sarsa("cliff").actions, [0, -1, -2, -3], strict=True))
    typed = command("compare cliff --algo sarsa --seeds 2 --episodes 5 --json --initial-q", repr(by_label))
    assert typed.json["summary"][0]["mean_return"] == one.rows()[0]["mean_return"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"buy": 1}, "wait"),
        ({"buy": 1, "wait": 1, "sell": 1}, "sell"),
        ([[1, 2, 3]], "each of its 2 actions"),
    ],
)
def test_the_actions_must_be_the_envs(given, message):
    with pytest.raises(ValueError, match=message):
        tdlab.QLearning(SHOP, initial_q=given)
