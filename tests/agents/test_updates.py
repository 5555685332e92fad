"""The maths of one step: by hand, against the oracle, and the rules that are easy to get wrong."""

import gymnasium as gym
import numpy as np
import oracle
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from small_envs import Recorder, Script, model_of, random_model

import tdlab
from tdlab.agents.agent import make_agent
from tdlab.agents.stepping import step_by_step
from tdlab.engine.budget import Budget

BOTH = pytest.mark.parametrize("algo", ["sarsa", "q-learning"])
shares = st.sampled_from([0.0, 1.0]) | st.floats(0, 1)


def with_values(agent, q):
    agent.batch.q[0] = q
    agent.batch.refresh()
    return agent


def test_one_update_by_hand_where_the_rules_disagree():
    # Q(1, ·) = (2, 10). Q-learning: 1 + ½ (3 + 0.9 × 10 − 1) = 6.5.
    # SARSA, if it explores: 1 + ½ (3 + 1.8 − 1).
    found = {"sarsa": set(), "q-learning": set()}
    for algo in found:
        for seed in range(20):
            env = Script([(1, 3.0, False, False), (2, 0.0, True, False)])
            agent = make_agent(algo, env, alpha=0.5, gamma=0.9, epsilon=1, seed=seed)
            with_values(agent, [[1, 1], [2, 10], [0, 0], [0, 0]]).learn(episodes=1)
            found[algo].add((env.taken[1], round(agent.q[0, env.taken[0]], 12)))
    assert found == {"sarsa": {(0, 2.9), (1, 6.5)}, "q-learning": {(0, 6.5), (1, 6.5)}}


@BOTH
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), shares, shares, shares, st.sampled_from([0.0, 3.0]), st.sampled_from([3, 11]))
def test_every_update_equals_the_oracles(algo, seed, alpha, gamma, epsilon, initial_q, actions):
    model = random_model(seed, actions=actions, missing=0.5, max_steps=7)
    agent = make_agent(algo, model, alpha=alpha, gamma=gamma, epsilon=epsilon, initial_q=initial_q, seed=seed)
    plain, promised = oracle.OneStep(algo, model.legal, alpha, gamma, initial_q), None
    for step in step_by_step(agent, Budget("steps", 60)):
        t = step.transition
        assert model.legal[t.state, t.action]
        assert promised in (None, t.action)  # SARSA takes the action that it bootstrapped from
        promised = t.next_action if algo == "sarsa" and not step.ended else None
        plain.learn(*t)
        np.testing.assert_array_equal(agent.q, plain.masked)


@BOTH
def test_a_live_env_gets_the_same_updates(algo):
    env = Recorder(gym.make("FrozenLake-v1", max_episode_steps=10**6))
    agent = make_agent(algo, env, alpha=0.3, epsilon=0.5, initial_q=1, seed=0)
    agent.learn(episodes=300)
    plain = oracle.OneStep(algo, np.ones((16, 4), bool), 0.3, 0.99, 1)
    following = [*(t[1] for t in env.transitions[1:]), None]
    for (state, action, reward, next_state, terminated, _), then in zip(
        env.transitions, following, strict=True
    ):
        plain.learn(state, action, reward, next_state, then, terminated, terminated)
    np.testing.assert_array_equal(agent.q, plain.q)


@BOTH
@pytest.mark.parametrize(
    ("terminated", "truncated", "expected"), [(True, False, 1), (False, True, 6), (True, True, 1)]
)
def test_termination_zeroes_the_bootstrap_and_a_time_limit_keeps_it(algo, terminated, truncated, expected):
    env = Script([(1, 1.0, terminated, truncated)])
    agent = make_agent(algo, env, alpha=1, gamma=0.5, initial_q=10)
    assert agent.learn(episodes=1).terminated.tolist() == [terminated]
    assert agent.q[0, env.taken[0]] == expected


def test_q_learning_chooses_after_its_update_and_sarsa_before():
    for algo, expected in [("q-learning", [0, 1]), ("sarsa", [0, 0])]:
        env = Script([(0, -100.0, False, False)] * 2, states=1)
        with_values(make_agent(algo, env, alpha=1, epsilon=0), [[1, 0]]).learn(steps=2)
        assert env.taken == expected


def frequencies(q, legal=None, **given):
    """How often an agent that learns nothing takes each action in one state."""
    legal = range(len(q)) if legal is None else legal
    model = model_of([(0, action, 1, 0, action, True) for action in legal], [1], len(q))
    agent = with_values(tdlab.QLearning(model, alpha=0, seed=0, **given), [q])
    return np.bincount(agent.learn(episodes=60_000).returns.astype(int), minlength=len(q))


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize("actions", [4, 6, 70])
@pytest.mark.parametrize("epsilon", [0, 0.3, 1])
def test_partial_ties_break_at_random_and_exploring_keeps_to_legal_actions(actions, epsilon):
    q = np.zeros(actions)
    q[0], q[1], q[-1] = 9, 1, 1
    expected = np.r_[0, np.full(actions - 1, epsilon / (actions - 1))]
    expected[[1, -1]] += (1 - epsilon) / 2
    counts = frequencies(q, legal=range(1, actions), epsilon=epsilon)
    assert not counts[expected == 0].any()
    assert stats.chisquare(counts[expected > 0], counts.sum() * expected[expected > 0]).pvalue > 1e-4


def test_first_takes_the_lowest_best_action_unless_all_tie():
    assert np.flatnonzero(frequencies([0, 1, 1, 0], epsilon=0, ties="first")).tolist() == [1]
    assert stats.chisquare(frequencies([1, 1, 1, 1], epsilon=0, ties="first")).pvalue > 1e-4


@BOTH
def test_a_masked_action_is_not_bootstrapped_from_or_recommended(algo):
    def learned(**given):
        env = Script([(1, 0.0, False, True, [0, 1])], first_mask=[1, 0])
        agent = make_agent(algo, env, alpha=1, gamma=1, epsilon=0, **given)
        with_values(agent, [[0, -1], [50, 7], [0, 0], [0, 0]]).learn(steps=1)
        return agent.q[0, 0], agent.predict(1), agent.action_values(1).tolist()

    assert learned() == (7, 1, [-np.inf, 7])
    assert learned(mask=False) == (50, 0, [50, 7])


def test_an_action_masks_method_is_honoured_through_wrappers():
    class Masked(Script):
        def action_masks(self):
            return [False, True]

    env = Masked([(0, 0.0, False, False)] * 50)
    tdlab.Sarsa(gym.Wrapper(env), epsilon=1).learn(steps=50)
    assert set(env.taken) == {1}


def test_a_mask_that_changes_loses_no_value():
    env = Script(
        [(0, 5.0, False, False, [0, 1]), (0, 0.0, False, False, [1, 1])], states=1, first_mask=[1, 0]
    )
    agent = tdlab.QLearning(env, alpha=1, gamma=0)
    agent.learn(steps=2)
    assert agent.q.tolist() == [[5, 0]]


def test_an_env_may_reuse_its_observation_array():
    class Counter(gym.Env):
        observation_space, action_space = spaces.MultiDiscrete([4], start=[10]), spaces.Discrete(1, start=5)
        shown = np.array([10])

        def reset(self, *, seed=None, options=None):
            self.shown[0] = 10
            return self.shown, {}

        def step(self, action):
            assert action == 5
            self.shown += 1
            return self.shown, float(self.shown[0]), self.shown[0] == 13, False, {}

    agent = tdlab.Sarsa(Counter(), alpha=1, gamma=0)
    agent.learn(episodes=1)
    assert agent.q.ravel().tolist() == [11, 12, 13, 0]
    assert agent.predict(np.array([11])) == 5


@pytest.mark.parametrize("reward", [np.nan, np.inf])
def test_a_reward_that_is_not_finite_stops_the_run(reward):
    agent = tdlab.Sarsa(Script([(1, 0.0, False, False), (2, reward, False, False)]))
    with pytest.raises(tdlab.Diverged, match=r"at step 2\b.*reward"):
        agent.learn(steps=100)


def test_values_that_overflow_stop_the_run():
    agent = tdlab.QLearning(model_of([(0, 0, 1, 0, 1e308, False)], [1], 1), alpha=1, gamma=1)
    with pytest.raises(tdlab.Diverged, match=r"at step 2\b"):
        agent.learn(steps=100)
