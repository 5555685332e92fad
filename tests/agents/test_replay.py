"""Replaying logs, and the probabilities of actions."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import tdlab
from tdlab.agents.agent import make_agent

COLUMNS = ["state", "action", "reward", "next_state", "terminated", "truncated"]


def played(agent, env, steps):
    rows, observation = [], env.reset(seed=0)[0]
    for _ in range(steps):
        action = agent.act(observation)
        following, reward, terminated, truncated, _ = env.step(action)
        agent.observe(following, reward, terminated, truncated)
        rows.append((observation, action, reward, following, terminated, truncated))
        observation = env.reset()[0] if terminated or truncated else following
    return pd.DataFrame(rows, columns=COLUMNS)


class TwoRates(tdlab.Rule):
    alpha_loss: float = 0.4

    def new_value(self, values, policy, run, t, alpha, gamma):
        old = values.get(t.state, t.action)
        error = t.reward + (0.0 if t.terminated else gamma * values.best(t.next_state)) - old
        return old + (alpha if error > 0 else self.alpha_loss) * error


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("env", "algo", "settings"),
    [
        ("FrozenLake-v1", "sarsa", {"lam": 0.8, "alpha": tdlab.Linear(0.5, 0.1, episodes=20)}),
        ("FrozenLake-v1", "monte-carlo", {}),
        ("FrozenLake-v1", TwoRates, {}),
        ("CartPole-v1", "sarsa", {"features": tdlab.Tiles(), "n_step": 3}),
    ],
)
def test_replaying_an_agents_own_log_gives_its_values_bit_for_bit(env, algo, settings):
    actor, replayer = (make_agent(algo, env, seed=1, initial_q=1.0, **settings) for _ in range(2))
    log = played(actor, gym.make(env, max_episode_steps=12), 401)
    notes = replayer.replay(log)
    learned = "weights" if "features" in settings else "q"
    assert np.array_equal(getattr(actor, learned), getattr(replayer, learned))
    assert np.array_equal(actor.history.returns, replayer.history.returns)
    assert list(notes) == ["value", "probability", "td_error"]
    assert np.isfinite(notes.to_numpy()).all()
    assert len(notes) == replayer.steps == 401


def own(**settings):
    return tdlab.QLearning(actions=["a", "b"], alpha=0.5, gamma=0.9, seed=0, **settings)


def random_log(rows):
    rng = np.random.default_rng(0)
    path, action = rng.choice(list("wxyz"), rows + 1), rng.choice(["a", "b"], rows)
    columns = path[:-1], action, rng.normal(size=rows), path[1:], rng.random(rows) < 0.5, False
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))


def test_each_row_is_what_action_values_probabilities_and_update_give():
    log, one_by_one, at_once = random_log(3000), own(), own()  # more episodes than the record has room for
    expected = []
    for row in log.itertuples(index=False):
        column = one_by_one.actions.index(row.action)
        before = one_by_one.action_values(row.state)[column], one_by_one.probabilities(row.state)[column]
        expected.append((*before, one_by_one.update(*row)))
    assert np.allclose(at_once.replay(log), expected, 0, 1e-15)
    assert at_once.states == one_by_one.states
    assert at_once.episodes == one_by_one.episodes


def test_passes_repeat_the_log_and_the_last_is_returned():
    log, twice, once = random_log(50), own(), own()
    once.replay(log)
    pd.testing.assert_frame_equal(twice.replay(log, passes=2), once.replay(log))
    assert twice.steps == 100


def test_interleaved_episodes_are_returned_in_the_logs_order():
    log = pd.DataFrame(
        {"episode": [1, 2, 1, 2], "state": list("xxyy"), "action": "a", "reward": [0, 0, 4, 8]},
        index=list("pqrs"),
    ).assign(terminated=[False, False, True, True])
    assert own().replay(log).td_error.to_dict() == {"p": 0, "q": 0.9 * 2, "r": 4, "s": 8 - 2}


def test_an_unknown_action_is_named_and_nothing_is_learned():
    log, agent = random_log(9), own()
    log.loc[7, "action"] = "c"
    with pytest.raises(ValueError, match=r"row 7: .*'c' is unknown"):
        agent.replay(log)
    assert (agent.steps, agent.states) == (0, [])


def test_probabilities_follow_the_values_and_the_legal_actions_and_change_nothing():
    agent = own(epsilon=0.2)
    agent.update("x", "b", 1, "y")
    assert agent.probabilities("x") == pytest.approx([0.1, 0.9])
    assert agent.probabilities("x", legal=["a"]).tolist() == [1, 0]
    assert agent.probabilities("new").tolist() == [0.5, 0.5]
    assert (agent.states, agent.predict("x")) == (["x", "y"], "b")


def test_ucb_shares_its_probability_among_the_highest_bounds():
    agent = own(explore="ucb")
    assert agent.probabilities("x").tolist() == [0.5, 0.5]
    agent.update("x", "b", 1, "y")
    assert agent.probabilities("x").tolist() == [1, 0]
