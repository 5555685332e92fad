"""Policies, visit counts and stopping."""

import math

import numpy as np
import pytest
from scipy import special, stats
from small_envs import Script, model_of

import tdlab
from tdlab.agents.stepping import step_by_step
from tdlab.engine.budget import Budget

ARMS = model_of([(0, action, 1, 0, action, True) for action in (0, 1, 3)], [1], 4)
"""Each action pays its own number, and action 2 is missing."""


def taken(q, **given):
    agent = tdlab.QLearning(ARMS, alpha=0, initial_q=[q], seed=0, **given)
    return np.bincount(agent.learn(episodes=50_000).returns.astype(int), minlength=4)


@pytest.mark.parametrize(("scale", "temperature"), [(1, 0.7), (1e300, 0.7e300), (1e-300, 0.7e-300)])
def test_boltzmann_follows_the_softmax_at_any_scale(scale, temperature):
    counts = taken(scale * np.array([1, 0, 9, 2.0]), temperature=temperature)
    assert counts[2] == 0
    assert (
        stats.chisquare(counts[[0, 1, 3]], 50_000 * special.softmax(np.array([1, 0, 2]) / 0.7)).pvalue > 1e-4
    )


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("temperature", [0, 1e-300, 1e-3])
def test_cold_boltzmann_is_greedy_with_random_ties(temperature):
    counts = taken([1e6, 0, 0, 1e6], explore="boltzmann", temperature=temperature)
    assert counts[1] == 0
    assert stats.chisquare(counts[[0, 3]]).pvalue > 1e-4


def bandit(legal, actions):
    """Each legal action pays its own number."""
    return model_of([(0, action, 1, 0, action, True) for action in legal], [1], actions)


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize("legal", [range(1, 19), [2, 7, 16, 19], [9, 10]], ids=str)
@pytest.mark.parametrize("temperature", [0.8, 0])
def test_boltzmann_follows_the_softmax_across_groups_of_actions(legal, temperature):
    q, legal = np.random.default_rng(0).integers(3, size=20) * 1.0, list(legal)
    agent = tdlab.QLearning(bandit(legal, 20), alpha=0, initial_q=[q], temperature=temperature, seed=0)
    counts = np.bincount(agent.learn(episodes=50_000).returns.astype(int), minlength=20)[legal]
    chances = special.softmax(q[legal] / (temperature or 1e-9))
    assert counts[chances > 0].sum() == 50_000
    assert (abs(counts - 50_000 * chances) <= 4.5 * np.sqrt(50_000 * chances * (1 - chances))).all()


def test_expected_sarsa_averages_over_boltzmanns_choice():
    env = Script([(1, 0.0, False, True)], states=2)
    agent = tdlab.ExpectedSarsa(env, alpha=1, gamma=1, temperature=2, initial_q=[[0, 0], [1, 4]])
    agent.learn(steps=1)
    assert agent.q[0].max() == pytest.approx(special.softmax([0.5, 2]) @ [1, 4])


def test_ucb_tries_each_action_and_then_takes_the_highest_bound():
    agent = tdlab.QLearning(ARMS, explore="ucb", ucb_c=3, alpha=1, seed=0)
    actions = agent.learn(episodes=300).returns.astype(int)
    assert sorted(actions[:3]) == [0, 1, 3]
    for step in range(3, 300):
        bounds = np.array([0, 1, 3]) + 3 * np.sqrt(np.log(step) / np.bincount(actions[:step])[[0, 1, 3]])
        assert actions[step] == [0, 1, 3][bounds.argmax()]


def test_ucb_follows_a_change_of_c_at_once():
    legal = np.array([1, 4, 8, 9, 17, 18])
    agent = tdlab.QLearning(bandit(legal, 20), explore="ucb", ucb_c=0, alpha=1, seed=0)
    actions = list(agent.learn(episodes=len(legal)).returns.astype(int))
    assert sorted(actions) == list(legal)
    for c in [0, 40, 0, 7, 100] * 10:
        agent.configure(ucb_c=c)
        bounds = legal + c * np.sqrt(np.log(len(actions)) / np.bincount(actions)[legal])
        actions.append(int(agent.learn(episodes=1).returns[0]))
        assert actions[-1] == legal[bounds.argmax()]


def test_ucbs_logarithm_is_exact_at_first_and_then_within_two_bits():
    agent = tdlab.QLearning(ARMS, explore="ucb", ucb_c=3, alpha=1, seed=0)
    policy = agent.batch.job.learner.policy
    for n in [2, 4095, *(2 ** np.random.default_rng(0).uniform(12, 40, 200)).astype(int).tolist()]:
        policy.visits[:] = n - 2
        agent.learn(steps=1)
        assert policy.next_log.item() == pytest.approx(math.log(n), rel=0 if n < 4096 else 2**-51, abs=0)


def test_optimism_explores_by_itself():
    agent = tdlab.QLearning(ARMS, epsilon=0, alpha=1, initial_q=5)
    assert sorted(agent.learn(episodes=5).returns) == [0, 1, 3, 3, 3]


def test_alpha_by_visits_is_counted_per_pair():
    agent, seen = tdlab.Sarsa("cliff", alpha=tdlab.Visits(0.7), seed=0), np.zeros((48, 4))
    for step in step_by_step(agent, Budget("steps", 500)):
        seen[step.update.state, step.update.action] += 1
        assert step.update.alpha == pytest.approx(seen[step.update.state, step.update.action] ** -0.7)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("omega", [0, 0.3, 0.5, 0.85, 1])
def test_alpha_by_visits_is_exact_at_first_and_then_within_two_bits(omega):
    agent = tdlab.Sarsa(bandit([0], 1), alpha=tdlab.Visits(omega, 0.7))
    schedule = agent.batch.job.learner.update_rule.alpha
    for n in [1, 2, 4095, *(2 ** np.random.default_rng(0).uniform(12, 40, 200)).astype(int).tolist()]:
        schedule.counts[:] = n - 1
        agent.learn(steps=1)
        assert schedule.rates.item() == pytest.approx(0.7 / n**omega, rel=0 if n < 4096 else 2**-50, abs=0)


def test_epsilon_by_visits_is_counted_per_state():
    arm = tdlab.compare(
        ARMS, "sarsa", seeds=20_000, episodes=4, epsilon="visits:1", alpha=0, initial_q=[[0, 0, 0, 1]]
    )
    np.testing.assert_allclose(
        (arm["sarsa"].returns != 3).mean(axis=0), 2 / 3 / np.arange(1, 5), atol=4 * 0.5 / 20_000**0.5
    )


@pytest.mark.parametrize(
    "given",
    [
        {"explore": "ucb", "alpha": "visits:0.8"},
        {"temperature": "exponential:5:0.1:30episodes", "initial_q": np.eye(48, 4)},
    ],
)
def test_counts_and_schedules_are_saved(given, tmp_path):
    straight, first = (tdlab.Sarsa("cliff", seed=0, **given) for _ in range(2))
    straight.learn(steps=3000)
    first.learn(steps=1500)
    first.save(tmp_path / "agent.npz")
    resumed = tdlab.load(tmp_path / "agent.npz")
    resumed.learn(steps=1500)
    np.testing.assert_array_equal(resumed.q, straight.q)


@pytest.mark.slow
def test_it_stops_when_the_greedy_policy_has_kept_for_so_many_steps(tmp_path):
    twin, last_change = tdlab.QLearning("cliff", seed=0), 0
    policy = twin.policy
    while twin.steps < last_change + 300:
        twin.learn(steps=1)
        last_change, policy = last_change if (twin.policy == policy).all() else twin.steps, twin.policy
    agent = tdlab.QLearning("cliff", seed=0, until_stable=300)
    assert agent.learn(steps=twin.steps - 100).stopped is None
    agent.save(tmp_path / "agent.npz")
    agent = tdlab.load(tmp_path / "agent.npz")
    assert (agent.learn(steps=10**7).stopped, agent.steps) == ("until_stable", twin.steps)
    assert agent.learn(steps=10**7).steps >= 300
    assert (
        tdlab.compare("cliff", "q-learning", seeds=8, steps=10**6, until_stable=300).runs()["steps"][0]
        == twin.steps
    )


@pytest.mark.parametrize(("gap", "allowed"), [(0.05, 0.05), ("10%", 0.0542)])
def test_it_stops_within_a_gap_of_the_optimum(gap, allowed):
    agent = tdlab.QLearning("FrozenLake-v1", seed=1, until_gap=gap)
    assert agent.learn(episodes=10**6).stopped == "until_gap"
    assert agent.evaluate().gap <= allowed
    result = tdlab.compare("FrozenLake-v1", "q-learning", seeds=8, episodes=10**6, until_gap=gap)
    assert result.runs()["steps"][1] == agent.steps
    assert np.isnan(result["q-learning"].returns[1, -1])
    assert "stop early" in str(result)


def test_the_budget_still_holds(command):
    assert command("train cliff --steps 100 --until-gap 0 --json").json["steps"] == 100
    assert "Stopped by until_gap" in command("train cliff --until-gap 1%").err
    assert "Stopped by until_stable" in command("watch treasure --until-stable 5 --alpha 0").out


@pytest.mark.slow
def test_differential_learning_nears_the_optimal_gain():
    agent = tdlab.train("access-control", average_reward=True, seed=0, quiet=True)
    result = agent.evaluate()
    assert result.optimal_gain == tdlab.solve("access-control", average_reward=True).gain
    assert result.gain > 0.98 * result.optimal_gain


def test_a_temperature_of_minus_zero_is_greedy():
    agent = tdlab.Sarsa("cliff", temperature=-0.0, initial_q=[[0, 0, 1, 0]], alpha=0, max_steps=5, seed=0)
    same = tdlab.Sarsa("cliff", temperature=0, initial_q=[[0, 0, 1, 0]], alpha=0, max_steps=5, seed=0)
    assert np.array_equal(agent.learn(episodes=20).returns, same.learn(episodes=20).returns)
