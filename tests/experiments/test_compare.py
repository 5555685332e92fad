import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from small_envs import model_of

import tdlab
from tdlab.agents.agent import make_agent


def live_lake():
    return gym.Wrapper(gym.make("FrozenLake-v1"))


FALLING = {"initial_q": 1, "epsilon": "linear:1:0.1"}


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize(
    ("env", "algos", "workers", "given"),
    [
        ("FrozenLake-v1", "sarsa", 1, FALLING),
        ("FrozenLake-v1", "sarsa", 3, FALLING),
        (live_lake, "sarsa", 2, FALLING),
        (live_lake, "q-learning", 1, {"initial_q": 1}),
        ("cliff", ["sarsa", "q-learning"], 3, {}),
    ],
)
def test_each_run_equals_the_agent_with_its_seed(env, algos, workers, given):
    seeds = [*range(26), 2**63 + 5]
    result = tdlab.compare(env, algos, seeds=seeds, episodes=40, workers=workers, **given)
    for arm in result:
        for run, seed in enumerate(seeds):
            agent = make_agent(arm.label, env, seed=seed, **given)
            history = agent.learn(episodes=40)
            for name in ("returns", "lengths", "terminated", "hazards", "stays"):
                np.testing.assert_array_equal(getattr(arm, name)[run], getattr(history, name))
            np.testing.assert_array_equal(arm.policies[run], agent.policy)


@pytest.mark.parametrize(
    "env", ["cliff", lambda: gym.Wrapper(gym.make("CliffWalking-v1", max_episode_steps=99))]
)
def test_with_steps_there_are_rewards_per_block(env):
    arm = tdlab.compare(env, "sarsa", seeds=5, steps=1000)["sarsa"]
    agent = tdlab.Sarsa(env, seed=4)
    assert arm.rewards.shape == (5, 200)
    np.testing.assert_allclose(arm.rewards[4], [agent.learn(steps=5).reward_per_step for _ in range(200)])


def test_beyond_2000_episodes_there_are_block_means():
    result = tdlab.compare("cliff", "sarsa", seeds=5, episodes=6000)
    returns = tdlab.Sarsa("cliff", seed=3).learn(episodes=6000).returns
    np.testing.assert_allclose(result["sarsa"].returns[3], returns.reshape(2000, 3).mean(axis=1))
    assert result.last(300).runs()["mean_return"][3] == pytest.approx(returns[-300:].mean())


def test_long_episodes_are_counted_in_full():
    stuck = model_of([(0, 0, 1, 0, 1, False), *((0, action, 1, 0, -1, True) for action in (1, 2, 3))], [1], 4)
    result = tdlab.compare(stuck, "q-learning", seeds=2, episodes=4, epsilon=0)
    assert result["q-learning"].lengths[:, -1].tolist() == [10**6] * 2
    assert "were cut at 1,000,000 steps" in str(result)


def test_a_list_is_swept():
    result = tdlab.compare("cliff", seeds=4, episodes=20, alpha=[0.1, 0.5])
    alone = tdlab.compare("cliff", "sarsa", seeds=4, episodes=20, alpha=0.5)
    np.testing.assert_array_equal(result.arm("sarsa", alpha=0.5).returns, alone["sarsa"].returns)
    assert result.summary()[["algo", "alpha"]].to_numpy().tolist() == [
        [algo, alpha] for algo in ("sarsa", "q-learning") for alpha in (0.1, 0.5)
    ]
    assert len(result.runs()) == 16
    with pytest.raises(ValueError, match="several learners match"):
        result["sarsa"]


def test_statistics_average_within_each_run_first():
    result = tdlab.compare("treasure")
    arm, row = result["sarsa"], result.summary().iloc[0]
    shares = arm.stays.sum(axis=1) / arm.lengths.sum(axis=1)
    assert arm.returns.shape == (100, 200)
    assert row["stay_share"] == pytest.approx(shares.mean())
    interval = stats.ttest_1samp(shares, 0).confidence_interval()
    assert (row["stay_share_low"], row["stay_share_high"]) == pytest.approx(interval)


def test_the_greedy_return_leaves_out_policies_that_lose_without_bound():
    result = tdlab.compare("cliff", "sarsa", seeds=60, alpha=0.5)
    each = np.array([tdlab.evaluate("cliff", policy).mean_return for policy in result["sarsa"].policies])
    row = result.summary().iloc[0]
    assert 0 < row["greedy_loops"] == np.isinf(each).mean()
    assert row["greedy_return"] == pytest.approx(each[np.isfinite(each)].mean())
    assert "if no loop" in str(result)


def test_the_report_says_whether_the_learners_differ_and_draws_them():
    different, same = (
        str(tdlab.compare("cliff")),
        str(tdlab.compare("cliff", seeds=20, episodes=20, gamma=0, max_steps=9, epsilon=1)),
    )
    assert "q-learning earns" in different
    assert "less per episode than sarsa" in different
    assert " ⇒ " * 11 + " ⇓" in different
    assert "no difference" in same
    alone = str(tdlab.compare("cliff", seeds=1))
    assert "One seed" in alone
    assert "1 seed × 500 episodes" in alone


def test_a_task_without_end_reports_reward_per_step():
    assert list(tdlab.compare("gridworld", seeds=4).means[0]) == ["reward_per_step"]


@pytest.mark.parametrize(
    ("env", "given", "message"),
    [
        (gym.make("Blackjack-v1"), {}, "pass a function"),
        ("gridworld", {"episodes": 5}, "no episode"),
        ("cliff", {"seeds": 10**9}, "GB of memory"),
        ("cliff", {"seeds": [1, 1]}, "none twice"),
        ("cliff", {"seed": 1}, "seeds, not seed"),
        ("cliff", {"algos": ["sarsa", "qlearning"]}, "did you mean 'q-learning'"),
        ("cliff", {"alpha": [0.1, 2]}, "alpha must be"),
        ("cliff", {"steps": 5, "episodes": 5}, "not both"),
    ],
)
def test_bad_input_is_refused_before_any_work(env, given, message):
    with pytest.raises(ValueError, match=message):
        tdlab.compare(env, **given)


def test_runs_without_a_figure_are_never_left_out_silently():
    wild = {"lam": 0.99, "trace": "accumulating", "max_steps": 300}
    row = tdlab.compare("cliff", "sarsa", alpha=0.9, seeds=10, episodes=100, **wild).summary().iloc[0]
    assert np.isnan(row["greedy_loops"])
    finding = tdlab.compare("cliff", alpha=0.5, seeds=40, episodes=100, metric="greedy_return").finding
    assert "seeds where a policy loops" in finding


def test_a_baseline_that_never_ends_is_named(command):
    with pytest.raises(ValueError, match="the baseline 'up' never ends"):
        tdlab.compare("cliff", baselines={"up": lambda _: 0})
    assert "one name" in command("compare cliff --baseline a.py:rule --baseline b.py:rule").err
    assert "for the runs alone" in command("compare cliff --out runs --csv runs/experiment.json").err


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("budget", [{"steps": 3000}, {"episodes": 40}], ids=str)
def test_on_a_model_too_large_for_the_cache_each_run_still_equals_its_agent(budget):
    rng = np.random.default_rng(0)
    chances, rewards = rng.dirichlet(np.ones(300), (300, 4)), rng.normal(size=(300, 4))
    model = tdlab.Model.from_arrays(chances, rewards, terminal=[0, 150, 299])
    arm = tdlab.compare(model, "sarsa", seeds=140, workers=1, **budget)["sarsa"]
    assert arm.task.dynamics.is_large()
    for seed in (0, 15, 16, 33, 139):
        history = (agent := tdlab.Sarsa(model, seed=seed)).learn(**budget)
        assert (arm.steps[seed], arm.episodes[seed]) == (agent.steps, agent.episodes)
        np.testing.assert_array_equal(arm.policies[seed], agent.policy)
        assert arm.sums("returns")[seed].sum() == pytest.approx(history.returns.sum(), abs=1e-9)


def test_runs_stored_before_a_measure_existed_have_nan_for_it():
    (arm,) = tdlab.compare("cliff", "sarsa", seeds=4, episodes=5, progress=False)
    hazards, stored = arm.hazards.copy(), arm.results(slice(2))
    del stored["hazards"]
    arm.keep(slice(2), stored)
    assert np.isnan(arm.hazards[:2]).all()
    assert np.array_equal(arm.hazards[2:], hazards[2:])
