"""Luck in a log: the cautious recommendation, and the interval around a policy's value."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tdlab


def one_step(**rewards):
    rows = [("s", action, reward) for action, paid in rewards.items() for reward in paid]
    return pd.DataFrame(rows, columns=["state", "action", "reward"]).assign(terminated=True)


LUCKY = one_step(once=[1], poor=[0, 1] * 50, usual=[1, 1, 1, 1, 0] * 20)


def test_one_lucky_row_decides_only_without_caution(tmp_path):
    agent = tdlab.fit(LUCKY)
    agent.save(tmp_path / "fit.npz")
    for same in (agent, copy.deepcopy(agent), tdlab.load(tmp_path / "fit.npz")):
        assert same.action_values("s") == pytest.approx([1, 0.5, 0.8])
        assert (same.predict("s"), same.policy[0], same.to_frame()["action"][0]) == ("usual", 2, "usual")
        assert same.predict(["s", "s"]).tolist() == ["usual", "usual"]
        assert [same.predict("s", legal) for legal in (["once", "usual"], ["poor"])] == ["usual", "poor"]
        assert same.summary == agent.summary
    tdlab.export(agent, tmp_path / "policy.csv")
    assert pd.read_csv(tmp_path / "policy.csv")["action"][0] == "usual"
    assert tdlab.fit(LUCKY, cautious=False).predict("s") == "once"


@pytest.mark.parametrize(
    "log", [one_step(once=[0.81], usual=[0.8] * 100), one_step(once=[3], usual=[1, 1, 1, 1, 0] * 20)]
)
def test_a_lead_beyond_the_noise_is_taken(log):
    assert tdlab.fit(log).predict("s") == "once"


def test_luck_further_on_is_no_lure():
    ways = [("start", "gamble", 0, "s", False), ("start", "sell", 0.9, None, True)] * 50
    first = pd.DataFrame(ways, columns=["state", "action", "reward", "next_state", "terminated"])
    log = pd.concat([first, LUCKY])
    assert [tdlab.fit(log, cautious=on).predict("start") for on in (True, False)] == ["sell", "gamble"]


def test_the_interval_of_one_action_is_that_of_its_mean():
    paid = np.random.default_rng(0).normal(size=400)
    result = tdlab.evaluate_log(one_step(only=paid), {"s": "only"})
    margin = 1.966 * paid.std(ddof=1) / 20
    assert result.value_interval == pytest.approx((paid.mean() - margin, paid.mean() + margin), abs=1e-4)
    assert (result.support, result.behaviour_value) == (1, pytest.approx(paid.mean()))


@pytest.mark.parametrize(
    "policy",
    [
        {"s": "poor", "elsewhere": "usual"},
        lambda state: "poor",
        pd.Series({"s": "poor"}),
        pd.DataFrame({"poor": [1.0], "never": [0.0]}, index=["s"]),
        ["poor"],
        np.array([[0, 1.0, 0]]),
    ],
)
def test_every_form_of_a_policy_is_read(policy):
    assert tdlab.evaluate_log(LUCKY, policy).value == pytest.approx(0.5)


def test_an_array_goes_by_the_numbers_of_the_env_even_if_the_log_lacks_some():
    log = pd.DataFrame({"state": 2, "action": [0, 3] * 2, "reward": [1, 5] * 2, "terminated": True})
    for policy in ([0, 0, 3, 0], np.eye(4)[[0, 0, 3, 0]]):
        assert tdlab.evaluate_log(log, policy).value == pytest.approx(5)


def test_an_action_that_the_log_lacks_could_give_anything():
    result = tdlab.evaluate_log(LUCKY, {"s": "never"})
    assert (result.support, result.value_interval) == (0, pytest.approx((0, 1)))
    assert "'never'" in str(result)
    with pytest.raises(ValueError, match="none of the log's states"):
        tdlab.evaluate_log(LUCKY, {"S ": "usual"})


def test_intervals_cover_the_truth_and_caution_pays_on_a_nearly_fixed_policy():
    rng, states, actions, rows, gamma = np.random.default_rng(0), 6, 3, 600, 0.8
    moves, pays = rng.dirichlet(np.ones(states), (states, actions)), rng.normal(0, 0.3, (states, actions))
    usual = pays.argmax(axis=1)

    def truth(policy):
        taken = np.arange(states), policy
        return np.linalg.solve(np.eye(states) - gamma * moves[taken], pays[taken]).mean()

    found = []
    for _ in range(60):
        s = rng.integers(states, size=rows)
        a = np.where(rng.random(rows) < 0.1, rng.integers(actions, size=rows), usual[s])
        after = (rng.random((rows, 1)) > moves[s, a].cumsum(axis=1)).sum(axis=1)
        log = pd.DataFrame({"s": s, "a": a, "r": rng.normal(pays[s, a]), "sp": after, "truncated": True})
        agent = tdlab.fit(log, gamma=gamma)
        summary = agent.summary
        found.append(
            (truth(agent.policy), truth(agent.q.argmax(axis=1)), summary.value, *summary.value_interval)
        )
    assert tdlab.evaluate_log(log, agent).value_interval == pytest.approx(summary.value_interval)
    cautious, plain, value, low, high = np.array(found).T
    assert np.mean((low <= cautious) & (cautious <= high)) >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / 60)
    assert np.mean(high - low) < 2 * 3.92 * np.std(value - cautious)
    assert np.mean(cautious - plain) > 3 * np.std(cautious - plain) / np.sqrt(60)


def test_the_command_judges_an_agent_on_a_log(command):
    Path("log.csv").write_text(LUCKY.rename(columns={"reward": "gain"}).to_csv(index=False))
    fitted = command("fit log.csv --reward gain --save fit.npz --json").json
    judged = command("evaluate fit.npz --log log.csv --reward gain --json").json
    assert judged["value_interval"] == pytest.approx(fitted["value_interval"])
    assert "--log" in command("evaluate fit.npz --reward gain").err


def test_a_well_known_action_does_not_pay_for_the_noise_of_a_rare_one():
    log = pd.DataFrame({"action": ["rare"] + ["usual"] * 100, "reward": [1] * 81 + [0] * 20})
    summary, error = tdlab.fit(log).summary, np.sqrt(0.8 * 0.2 / 100)
    low, high = summary.value_interval
    assert low < summary.held_out_value <= summary.value < 0.8 < high
    assert high - low < 2 * 3.92 * error
    assert "fewer than 5 rows" not in str(summary)
    assert "100% of the policy's steps rest on fewer than 5 rows" in str(tdlab.fit(log, cautious=False))


def test_a_value_of_zero_is_shown_without_rounding_errors():
    rng = np.random.default_rng(0)
    path, action = rng.integers(6, size=501), rng.integers(3, size=500)
    log = pd.DataFrame({"s": path[:-1], "a": action, "r": -abs(action - path[:-1] // 2), "sp": path[1:]})
    assert "0 (the log shows no noise)" in str(tdlab.fit(log))
