"""Learning from given transitions."""

import copy

import gymnasium as gym
import numpy as np
import pytest

import tdlab
from tdlab.agents.agent import make_agent


def played(agent, env, steps):
    """Let the agent act in the env, and return its transitions as arguments of `update`."""
    log, observation = [], env.reset(seed=0)[0]
    action = agent.act(observation)
    for _ in range(steps):
        following, reward, terminated, truncated, _ = env.step(action)
        agent.observe(following, reward, terminated, truncated)
        start = env.reset()[0] if terminated or truncated else following
        next_action = agent.act(start)
        given = None if terminated or truncated else next_action
        log.append((observation, action, reward, following, terminated, truncated, given))
        observation, action = start, next_action
    return log


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize(
    ("env", "algo", "settings"),
    [
        ("FrozenLake-v1", "sarsa", {"lam": 0.8, "alpha": tdlab.Linear(0.5, 0.1, episodes=20)}),
        ("FrozenLake-v1", "double-q-learning", {}),
        ("FrozenLake-v1", "monte-carlo", {}),
        ("FrozenLake-v1", "q-learning", {"planning": 3, "planner": "prioritized"}),
        ("CartPole-v1", "sarsa", {"features": tdlab.Tiles(), "n_step": 3}),
        ("CartPole-v1", "q-learning", {"features": tdlab.Network()}),
    ],
)
def test_replaying_an_agents_own_transitions_gives_its_values(env, algo, settings):
    if "features" not in settings:
        settings = {"initial_q": 1.0, **settings}
    actor, replayer = (make_agent(algo, env, seed=1, **settings) for _ in range(2))
    errors = [replayer.update(*row) for row in played(actor, gym.make(env, max_episode_steps=12), 400)]
    learned = "weights" if "features" in settings else "q"
    assert np.array_equal(getattr(actor, learned), getattr(replayer, learned))
    assert (replayer.steps, replayer.episodes) == (400, actor.episodes)
    assert np.array_equal(actor.history.returns, replayer.history.returns)
    assert np.isfinite(errors).all()
    assert np.any(errors)


def small(algo, **settings):
    return make_agent(algo, None, actions=["a", "b"], alpha=0.5, gamma=0.9, seed=0, **settings)


@pytest.mark.parametrize(("algo", "error"), [("q-learning", 1 + 0.9 * 2), ("sarsa", 1 + 0.9 * -1)])
def test_the_td_error_worked_by_hand(algo, error):
    agent = small(algo)
    assert agent.update("y", "a", 4, None, terminated=True) == 4
    assert agent.update("y", "b", -2, None, terminated=True) == -2
    assert agent.update("x", "a", 1, "y", next_action="b") == pytest.approx(error)
    assert agent.action_values("x") == pytest.approx([error / 2, 0])


def test_the_bootstrap_uses_only_legal_actions():
    agent = small("q-learning")
    agent.update("y", "a", 4, None, terminated=True)
    assert agent.update("x", "a", 1, "y", legal=["b"]) == 1
    with pytest.raises(ValueError, match="'a' is not legal in 'y'"):
        agent.update("y", "a", 0, "x")


@pytest.mark.parametrize(("algo", "settings"), [("monte-carlo", {}), ("sarsa", {"n_step": 3})])
def test_a_break_between_transitions_truncates_the_episode(algo, settings):
    broken, told = (small(algo, initial_q=1.0, **settings) for _ in range(2))
    for agent in (broken, told):
        assert agent.update(0, "a", 2, 1, next_action="b") == pytest.approx(2 + 0.9 - 1)
        agent.update(1, "b", 3, 2, truncated=agent is told, next_action="a")
        agent.update(7, "a", 1, None, terminated=True)
    assert broken.action_values(0)[0] == pytest.approx(1 + 0.5 * (2 + 0.9 * 3 + 0.81 - 1))
    assert np.array_equal(broken.q, told.q)
    assert broken.history.returns.tolist() == [5, 1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((5, "c", 0, 6), "action is not one of"),
        ((5, "a", float("nan"), 6), "finite number"),
        ((5, "a", 0, 6), "pass next_action"),
        ((5, "a", 0, 6, False, False, "a", ["b"]), "next_action 'a' is not legal"),
    ],
)
def test_a_bad_transition_changes_nothing(row, message):
    agent = small("sarsa")
    agent.update(0, "a", 1, 1, next_action="a")
    with pytest.raises(ValueError, match=message):
        agent.update(*row)
    assert (agent.steps, agent.episodes, agent.states) == (1, 0, [0, 1])


def test_a_copy_continues_the_episode_and_act_can_follow():
    agent = small("sarsa", lam=0.9)
    agent.update(0, "a", 1, 1, next_action="b")
    for each in (copy.deepcopy(agent), agent):
        each.update(1, "b", 1, 2, next_action="b")
        assert each.action_values(0)[0] == pytest.approx(0.5 + 0.5 * 0.81)
        assert each.act(2) == "b"


def reset(rng):
    return 0


def step(state, action, rng):
    return state + 1, float(action), state == 3


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("env", ["cliff", gym.make("FrozenLake-v1"), tdlab.Simulator(reset, step, 2)])
def test_learning_goes_on_afterwards(env):
    agent = tdlab.QLearning(env, seed=0)
    agent.learn(steps=10)
    before = agent.action_values(0)[1]
    error = agent.update(0, 1, 5.0, 1)
    assert agent.action_values(0)[1] == pytest.approx(before + agent.alpha * error)
    agent.learn(steps=10)
    assert agent.steps == 21


class Doubling(tdlab.Rule):
    def new_value(self, values, policy, run, t, alpha, gamma):
        old = values.get(t.state, t.action)
        return old + alpha * (2 * t.reward - old)


def test_a_users_own_update_reports_the_one_step_error():
    assert small(Doubling).update("x", "a", 3, "y") == 3
