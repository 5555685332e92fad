"""Each compiled twin is held to Gymnasium's own step."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import tdlab
from tdlab.envs.builtin import control
from tdlab.kernel.dynamics import robot

TWINS = ["MountainCar-v0", "CartPole-v1", "Acrobot-v1"]
STATE_BOUNDS = {
    "MountainCar-v0": [(-1.2, -0.07), (0.6, 0.07)],
    "CartPole-v1": [2.5, 3, 0.22, 3],
    "Acrobot-v1": [3.14, 3.14, 12, 28],
}


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("name", TWINS)
def test_a_twin_steps_as_gymnasium_does(name):
    real, twin, rng = (
        gym.make(name).unwrapped,
        control.TASKS[name].gym_env(),
        np.random.default_rng(0),
    )
    bounds, ends = np.array(STATE_BOUNDS[name]), 0
    for _ in range(3000):
        real.reset(seed=0)
        real.state = twin.part.state[0] = rng.uniform(*(bounds if bounds.ndim == 2 else (-bounds, bounds)))
        action = int(rng.integers(real.action_space.n))
        (seen, *ours), (observation, *theirs) = twin.step(action), real.step(action)
        np.testing.assert_allclose(twin.part.state[0], real.state, rtol=1e-9, atol=1e-9)
        np.testing.assert_allclose(seen, observation, rtol=2**-23, atol=1e-9)
        assert ours == theirs
        ends += theirs[1]
    assert 0 < ends < 3000
    assert control.TASKS[name].max_steps == gym.spec(name).max_episode_steps


@pytest.mark.parametrize("name", TWINS)
def test_a_twin_starts_as_gymnasium_does(name):
    real, twin = gym.make(name), control.TASKS[name].gym_env()
    real.reset(seed=0)
    ours, theirs = (np.array([env.reset()[0] for _ in range(2000)]) for env in (twin, real))
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-4


def test_a_twin_stands_in_only_for_a_bare_id():
    assert tdlab.Sarsa("MountainCar-v0").task.how == "its compiled twin"
    assert "live" in tdlab.Sarsa("MountainCar-v0", env_args={"goal_velocity": 0.01}).task.how
    assert "live" in tdlab.Sarsa("Blackjack-v1", env_args={"natural": True}).task.how


@pytest.mark.slow
def test_blackjacks_model_has_the_exact_value_and_agrees_with_real_play():
    assert tdlab.solve("Blackjack-v1", gamma=1).start_value == pytest.approx(-0.043113, abs=5e-7)
    for policy in (lambda hand: int(hand[0] < 17 + hand[2]), lambda hand: int(hand[0] == 21 or hand[1] > 6)):
        exact, played = (
            tdlab.evaluate("Blackjack-v1", policy),
            tdlab.evaluate(gym.make("Blackjack-v1"), policy, episodes=20_000),
        )
        assert exact.exact
        assert abs(exact.mean_return - played.mean_return) < np.ptp(played.interval)  # four standard errors


def crossing(start, direction, edges):
    """How far a ray goes, by solving for each edge in turn."""
    hits = [np.linalg.solve(np.column_stack([direction, -edge[2:]]), edge[:2] - start) for edge in edges.T]
    return min([robot.SIGHT, *(far for far, along in hits if far >= 0 and 0 <= along <= 1)])


def test_the_robots_senses_and_payoffs():
    env, rng, endings = control.TASKS["robot"].gym_env(), np.random.default_rng(0), set()
    for trial in range(30):
        seen, terminated = env.reset()[0], False
        while not terminated:
            toward = 1 + int(np.sign(seen[6]) * (abs(seen[6]) > 0.13))
            seen, payoff, terminated, _, _ = env.step(int(rng.integers(3, 6)) if trial == 0 else toward)
            assert terminated or payoff == 0
            x, y, heading, goal_x, goal_y, time = env.part.state[0]
            if time % 10 == 1 and not terminated:
                rays = [(np.cos(a), np.sin(a)) for a in heading + np.radians([-30, -15, 0, 15, 30])]
                assert seen[:5] == pytest.approx(
                    [crossing(np.array([x, y]), ray, env.part.edges[0]) for ray in rays]
                )
        distance = np.hypot(goal_x - x, goal_y - y)
        ending = "goal" if distance <= robot.GOAL_RADIUS else "time" if time == 200 else "crash"
        near = 0.5 * np.exp(-2 * distance / robot.SIDE)
        assert payoff == pytest.approx({"goal": 1, "crash": near, "time": near + 0.3}[ending])
        endings.add(ending)
    assert endings == {"goal", "crash", "time"}


@pytest.mark.slow
def test_the_papers_best_robot_reaches_the_goal_in_95_percent_of_new_rooms():
    agent = tdlab.Sarsa(
        "robot", alpha=2, lam=0.25, temperature=tdlab.Linear(0.05, 0.01, episodes=20_000), seed=0
    )
    agent.learn(episodes=50_000)
    agent.configure(alpha=0, temperature=0)
    assert len(agent.weights) == 6 * (27 * 3 + 4)
    assert agent.learn(episodes=1000).goals.mean() >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize("name", TWINS)
def test_train_with_no_options_meets_the_threshold_in_the_real_env(name):
    agent = tdlab.train(name, seed=0, quiet=True)
    assert tdlab.evaluate(gym.make(name), agent, episodes=100).mean_return >= gym.spec(name).reward_threshold
