import _thread
import copy
import threading

import gymnasium as gym
import numpy as np
import pytest
from small_envs import model_of

import tdlab
from tdlab.agents.stepping import step_by_step
from tdlab.engine.budget import Budget


def live_lake():
    return gym.Wrapper(gym.make("FrozenLake-v1"))


@pytest.mark.parametrize("env", ["FrozenLake-v1", live_lake])
def test_learning_in_pieces_equals_learning_at_once(env):
    given = {"seed": 3, "initial_q": 1, "alpha": tdlab.Linear(0.5, 0.1, steps=15_000)}
    whole, pieces = tdlab.Sarsa(env, **given), tdlab.Sarsa(env, **given)
    history = whole.learn(steps=60_000)
    parts = [pieces.learn(steps=7), pieces.learn(episodes=1500)]
    pieces.evaluate(episodes=3), pieces.predict(0), pieces.action_values(0)
    parts.append(pieces.learn(steps=60_000 - pieces.steps))
    np.testing.assert_array_equal(whole.q, pieces.q)
    np.testing.assert_array_equal(history.lengths, np.concatenate([part.lengths for part in parts]))
    assert (len(parts[1]), sum(part.steps for part in parts)) == (1500, 60_000)


def test_a_seed_is_drawn_and_kept():
    first, other = tdlab.Sarsa("cliff"), tdlab.Sarsa("cliff")
    again = tdlab.Sarsa("cliff", seed=first.seed)
    assert first.seed != other.seed
    np.testing.assert_array_equal(first.learn(20).returns, again.learn(20).returns)


def test_the_history_tells_what_happened():
    agent = tdlab.QLearning("treasure", epsilon=1, seed=0)
    steps = list(step_by_step(agent, Budget("episodes", 30)))
    history = agent.history
    for episode in range(30):
        own = [step.transition for step in steps if step.episode == episode + 1]
        assert history.returns[episode] == sum(t.reward for t in own)
        assert history.lengths[episode] == len(own)
        assert history.terminated[episode] == history.goals[episode] == own[-1].terminated
        assert history.hazards[episode] == sum(t.reward == -5 for t in own)
        assert history.stays[episode] == sum(t.state == t.next_state for t in own)
    assert (history.lengths.max(), history.cut) == (50, 0)


@pytest.mark.parametrize(
    ("alpha", "expected"),
    [
        ("linear:0.8:0.2:600", lambda step: 0.8 - 0.6 * min(step / 600, 1)),
        ("exponential:0.8:0.2", lambda step: 0.8 * 0.25 ** (step / 900)),
        ("linear:1:0.5:20episodes", lambda step: 1 - 0.5 * min(step // 10 / 20, 1)),
    ],
)
def test_alpha_follows_its_schedule(alpha, expected):
    agent, budget = tdlab.QLearning("cliff", alpha=alpha, max_steps=10), Budget("steps", 900)
    agent.prepare(budget)
    used = [step.update.alpha for step in step_by_step(agent, budget)]
    np.testing.assert_allclose(used, [expected(step) for step in range(900)], rtol=1e-13)
    assert agent.current("alpha") == pytest.approx(expected(900))


def test_epsilon_follows_its_schedule():
    model = model_of([(0, 0, 1, 0, 1, True), (0, 1, 1, 0, 0, True)], [1], 2)
    returns = tdlab.QLearning(model, epsilon=tdlab.Linear(1, 0), seed=0).learn(steps=200_000).returns
    expected = 1 - np.array([0.875, 0.625, 0.375, 0.125]) / 2
    assert (abs(returns.reshape(4, -1).mean(axis=1) - expected) < 4 * 0.5 / np.sqrt(50_000)).all()


def test_learning_on_after_alpha_has_reached_zero_is_never_silent():
    agent = tdlab.train("cliff", alpha="linear:0.5:0", epsilon=0.1, steps=1000, quiet=True)
    with pytest.raises(ValueError, match="alpha has reached 0"):
        agent.learn(steps=10)
    before, agent.alpha = agent.q, "linear:0.5:0:100"
    with pytest.warns(UserWarning, match="later steps changed nothing"):
        agent.learn(steps=101)
    assert (agent.q != before).any()


def test_changing_a_setting_keeps_what_was_learned():
    agent = tdlab.Sarsa("cliff", seed=0)
    agent.learn(episodes=50)
    before, agent.alpha = agent.q, 0
    agent.learn(episodes=5)
    np.testing.assert_array_equal(agent.q, before)
    assert (agent.alpha, len(agent.history)) == (0, 55)
    with pytest.raises(ValueError, match="cannot change"):
        agent.max_steps = 10


@pytest.mark.parametrize("env", ["cliff", live_lake])
def test_ctrl_c_keeps_what_was_learned(env):
    agent = tdlab.QLearning(env, initial_q=1, seed=0)
    agent.learn(steps=100)
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        agent.learn(steps=10**11, progress=False)
    twin = tdlab.QLearning(env, initial_q=1, seed=0)
    twin.learn(steps=agent.steps)
    assert agent.steps > 100
    np.testing.assert_array_equal(agent.q, twin.q)
    assert len(agent.learn(episodes=2)) == 2


def test_episodes_are_refused_where_none_can_end():
    with pytest.raises(ValueError, match="goal is out of reach"):
        tdlab.Sarsa(tdlab.Maze("S.#G")).learn(episodes=1)
    agent = tdlab.Sarsa("gridworld", seed=0)
    with pytest.raises(ValueError, match="goes on for ever"):
        agent.learn(episodes=1)
    assert "reward per step" in str(agent.learn(steps=1000))


def test_an_episode_that_will_not_end_is_cut_and_counted():
    stuck = model_of([(0, 0, 1, 0, 1, False), (0, 1, 1, 0, -1, True)], [1], 2)
    history = tdlab.QLearning(stuck, epsilon=0, seed=0).learn(episodes=3)
    assert history.cut == (history.lengths == 10**6).sum() >= 2
    assert "cut" in str(history)


def test_a_copy_is_its_own_agent():
    agent = tdlab.Sarsa("cliff", seed=0)
    agent.learn(steps=100)
    twin = copy.deepcopy(agent)
    twin.learn(steps=100)
    assert agent.steps == 100
    agent.learn(steps=100)
    np.testing.assert_array_equal(agent.q, twin.q)


@pytest.mark.slow
@pytest.mark.parametrize("env", ["FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4", "CliffWalking-v1"])
def test_bare_train_comes_within_two_percent_for_19_seeds_of_20(env):
    results = [tdlab.train(env, seed=seed, quiet=True).evaluate() for seed in range(20)]
    assert sum(result.gap <= 0.02 * abs(result.optimal_value) for result in results) >= 19


def test_train_says_what_it_chose_and_a_given_setting_replaces_its_schedule(capsys):
    agent = tdlab.train("cliff", "sarsa", epsilon=0.2, steps=20_000)
    said = capsys.readouterr().err
    assert f"alpha {agent.alpha}, gamma 1, epsilon 0.2" in said
    assert "best ε-greedy" in said
    assert (agent.steps, agent.epsilon) == (20_000, 0.2)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"gamma": 1.1}, "gamma must be from 0 to 1"),
        ({"alpha": 1.5}, "alpha must be from 0 to 1"),
        ({"alpha": "linear:2:0"}, "alpha must be from 0 to 1"),
        ({"alpha": "linear:1"}, "such as linear:0.5:0"),
        ({"epsilon": float("nan")}, "epsilon must be"),
        ({"epsilon": "exponential:1:0"}, "never reaches 0"),
        ({"initial_q": float("inf")}, "finite"),
        ({"epsilom": 0.1}, "did you mean 'epsilon'"),
        ({"ties": "frist"}, "did you mean 'first'"),
        ({"max_steps": 0}, "at least 1"),
        ({"seed": -1}, "at least 0"),
        ({"gamma": "high"}, "must be a number"),
    ],
)
def test_a_bad_setting_is_named(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tdlab.Sarsa("cliff", **given)


def test_a_schedule_taken_from_another_agent_starts_anew():
    first = tdlab.Sarsa("cliff")
    first.learn(steps=5000)
    first.alpha = "linear:0.5:0:1k"
    assert first.current("alpha") == tdlab.Sarsa("cliff", alpha=first.alpha).current("alpha") == 0.5


def test_a_misspelt_attribute_is_refused():
    with pytest.raises(ValueError, match="did you mean 'epsilon'"):
        tdlab.Sarsa("cliff").epsilion = 0


def test_a_record_too_large_for_memory_is_refused_before_any_work():
    with pytest.raises(ValueError, match="GB of memory"):
        tdlab.Sarsa("cliff").learn(episodes=10**12)


def test_forgetting_the_history_keeps_the_counts_and_the_learning(tmp_path):
    whole, forgetful = (tdlab.Sarsa("cliff", seed=0) for _ in range(2))
    history = whole.learn(episodes=3000)
    forgetful.learn(episodes=1000)
    forgetful.forget_history()
    forgetful.save(tmp_path / "agent.npz")
    forgetful = tdlab.load(tmp_path / "agent.npz")
    forgetful.learn(episodes=2000)
    np.testing.assert_array_equal(forgetful.history.returns, history.returns[1000:])
    np.testing.assert_array_equal(forgetful.visits, whole.visits)
    assert (forgetful.episodes, whole.visits.sum()) == (3000, whole.steps)


def test_moving_to_another_maze_keeps_the_values():
    agent = tdlab.QLearning(tdlab.Maze("S.G\n..."), seed=0)
    agent.learn(steps=5001)
    before = agent.q
    agent.move_to(tdlab.Maze("S#G\n..."))
    np.testing.assert_array_equal(agent.q, before)
    agent.learn(episodes=2000)
    assert agent.evaluate().mean_return == 97
