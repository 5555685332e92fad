"""Logs with no next state, no state or real numbers, and learning on from a fit."""

import numpy as np
import pandas as pd
import pytest

import tdlab


def walk(episodes=60):
    """A corridor of 0 to 3 with its goal at 4, and a time limit of 12 steps."""
    rng, rows = np.random.default_rng(0), []
    for episode in range(episodes):
        state = 0
        for step in range(12):
            action = int(rng.random() < 0.6)
            after = max(state + 2 * action - 1, 0)
            rows.append((episode, step, state, action, float(after == 4), after, after == 4))
            if (state := after) == 4:
                break
    return pd.DataFrame(
        rows, columns=["episode", "t", "state", "action", "reward", "next_state", "terminated"]
    )


WALK = walk()
SEQUENCE = WALK.drop(columns="next_state")
BEST = 0.9 ** np.array([[4, 3], [4, 2], [3, 1], [2, 0]])


@pytest.mark.parametrize("log", [SEQUENCE, SEQUENCE.sort_values("t", kind="stable")])
def test_the_next_row_of_the_episode_gives_the_next_state(log):
    np.testing.assert_allclose(tdlab.fit(log, gamma=0.9).q, BEST)


def test_a_last_row_may_hold_only_the_final_state():
    finals = WALK.groupby("episode").tail(1)
    finals = pd.DataFrame(
        {"episode": finals["episode"], "t": 99, "state": finals["next_state"], "terminated": False}
    )
    log = pd.concat([SEQUENCE, finals]).sort_values(["episode", "t"])
    whole = tdlab.fit(WALK, "sarsa", gamma=0.9)
    agent = tdlab.fit(log, "sarsa", gamma=0.9)
    np.testing.assert_allclose(agent.q, whole.q)
    assert (agent.summary.rows, agent.summary.episodes) == (len(WALK), 60)
    with pytest.raises(ValueError, match="row 1: the action is empty"):
        tdlab.fit(SEQUENCE.assign(action=SEQUENCE["action"].mask(SEQUENCE.index == 1)))


def test_rows_out_of_order_and_misnamed_columns_are_refused():
    with pytest.raises(ValueError, match="'t' goes back"):
        tdlab.fit(SEQUENCE.sample(frac=1, random_state=0))
    with pytest.raises(ValueError, match="'next_room' is that"):
        tdlab.fit(WALK.rename(columns={"next_state": "next_room"}))
    with pytest.raises(ValueError, match="no state column"):
        tdlab.fit(SEQUENCE.rename(columns={"state": "room"}))


def test_bare_rows_are_read_as_they_show_or_asked_about():
    rng = np.random.default_rng(0)
    state, action = rng.integers(2, size=(2, 400))
    single = pd.DataFrame({"state": state, "action": action, "reward": state == action})
    np.testing.assert_allclose(tdlab.fit(single).q, np.eye(2))
    chained = single.assign(state=np.roll(action, 1), reward=np.roll(action, 1))
    np.testing.assert_allclose(tdlab.fit(chained, gamma=0.5).q, [[0.5, 1], [1.5, 2]])
    with pytest.raises(ValueError, match="ends='terminated' if each row is a whole episode"):
        tdlab.fit(single[:9])
    assert tdlab.fit(single[:9], ends="terminated").summary.episodes == 9


def test_a_log_with_no_state_is_a_bandit():
    agent = tdlab.fit(pd.DataFrame({"action": ["a", "b"] * 3, "reward": [1, 2] * 3}))
    assert (agent.predict(), agent.action_values().tolist()) == ("b", [1, 2])


def test_a_fit_goes_on_in_your_own_loop():
    agent = tdlab.fit(
        WALK[(WALK["state"] > 0) | (WALK["action"] == 1)], gamma=0.9, ends="terminated", alpha=0.5
    )
    assert agent.update(3, 1, 3.0, 4, terminated=True) == pytest.approx(2)
    assert agent.action_values(3)[1] == pytest.approx(2)
    assert (agent.predict(0), np.isfinite(agent.q).all()) == (1, True)
    assert agent.act("new") in (0, 1)


def test_a_fit_goes_on_in_an_env(tmp_path):
    env = tdlab.Model.read(WALK.iloc[:, 2:].drop_duplicates(), start=0)
    agent = tdlab.fit(WALK[WALK["state"] > 0], gamma=0.9, ends="terminated")
    agent.save(tmp_path / "fit.npz")
    with pytest.raises(ValueError, match="move_to"):
        agent.learn(steps=10)
    fitted = agent.action_values(2)
    agent.move_to(env)
    for moved in (agent, tdlab.load(tmp_path / "fit.npz", env=env)):
        np.testing.assert_array_equal(moved.action_values(2), fitted)
        moved.learn(steps=2000, progress=False)
        assert moved.evaluate().value == pytest.approx(0.9**3)


def line(rows=2000):
    """Steps of 0.25 to the left or right, until x passes 1."""
    rng = np.random.default_rng(0)
    x, right = rng.random(rows), rng.integers(2, size=rows)
    after = np.maximum(x + right / 2 - 0.25, 0)
    return pd.DataFrame({"x": x, "action": right, "reward": -1, "next_x": after, "terminated": after > 1})


@pytest.mark.slow
def test_real_numbers_are_fitted_with_features(tmp_path):
    line().to_csv(tmp_path / "line.csv", index=False)
    agent = tdlab.fit(tmp_path / "line.csv", state="x", gamma=0.9, features=tdlab.Tiles())
    agent.save(tmp_path / "fit.npz")
    for same in (agent, tdlab.load(tmp_path / "fit.npz")):
        assert same.summary.converged
        values = [same.action_values(x)[1] for x in (0.875, 0.625, 0.375)]
        assert values == pytest.approx([-1, -1.9, -2.71], abs=0.1)
    assert agent.update(0.9, 1, -1, 1.15, terminated=True) == pytest.approx(0, abs=0.1)


@pytest.mark.slow
def test_too_few_passes_are_reported():
    with pytest.warns(UserWarning, match="did not converge in 3 passes"):
        assert not tdlab.fit(line(), state="x", features="tiles", passes=3).summary.converged


def test_a_long_column_of_small_numbers_is_read_as_any_other_is():
    rng = np.random.default_rng(0)
    path = rng.choice([-3, 0, 2, 7], 601)
    log = pd.DataFrame({"s": path[:-1], "a": rng.choice([1, 4], 600), "r": rng.random(600), "sp": path[1:]})
    log = log.assign(episode=9 - np.arange(600) // 100, terminated=np.arange(600) % 100 == 99)
    first, second = (tdlab.QLearning(actions=[1, 4]).replay(form) for form in (log, log.astype(object)))
    pd.testing.assert_frame_equal(first, second)
    assert tdlab.fit(log).states == [-3, 0, 2, 7]


@pytest.mark.slow
def test_a_fit_with_features_says_when_its_value_is_the_most_that_the_rewards_allow():
    x = np.random.default_rng(0).random(501)
    log = pd.DataFrame({"x": x[:-1], "action": np.arange(500) % 2, "reward": 1, "next_x": x[1:]})
    summary = tdlab.fit(log, state="x", gamma=0.5, features=tdlab.Tiles()).summary
    assert summary.value == pytest.approx(2, rel=0.01)
    assert "the most that the logged rewards can give" in str(summary)
