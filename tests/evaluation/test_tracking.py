"""`track=`, `checkpoints=` and `callback=` of `learn`."""

import warnings

import gymnasium
import numpy as np
import pytest

import tdlab

ALL = ["greedy_return", "gap", "value_error", "q_change", "regret"]
LAKE = "FrozenLake-v1"


@pytest.mark.parametrize("budget", [{"steps": 5003}, {"episodes": 301}])
def test_tracking_changes_no_run(budget):
    plain, tracked = (tdlab.QLearning(LAKE, seed=1) for _ in range(2))
    expected = plain.learn(**budget)
    history = tracked.learn(**budget, track=ALL, checkpoints=7, callback=lambda agent: agent.evaluate())
    assert np.array_equal(plain.q, tracked.q)
    assert np.array_equal(expected.lengths, history.lengths)
    assert list(history.tracked) == ["steps", "episodes", *ALL]
    ((unit, amount),) = budget.items()
    assert history.tracked[unit].tolist() == [amount * number // 7 for number in range(1, 8)]


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize(("env", "gamma"), [(LAKE, 0.9), (LAKE, 1), (LAKE, 0), ("cliff", 1), ("cliff", 0.9)])
def test_gap_and_greedy_return_are_those_of_evaluate(env, gamma):
    def evaluation(agent):
        return agent.evaluate()

    agent = tdlab.QLearning(env, gamma=gamma, seed=0)
    rows = agent.learn(steps=20_000, track=["gap", "greedy_return", evaluation], checkpoints=[9, 900, 20_000])
    for row in rows.tracked.itertuples():
        assert row.gap == pytest.approx(row.evaluation.gap, abs=1e-9)
        assert row.greedy_return == pytest.approx(row.evaluation.mean_return)


@pytest.mark.parametrize(
    ("agent", "epsilon", "limit"),
    [(tdlab.QLearning, 0.3, None), (tdlab.Sarsa, 0.3, 0.3), (tdlab.Sarsa, tdlab.Linear(1, 0.2), 0.2)],
)
def test_value_error_is_from_the_values_that_the_learner_approaches(agent, epsilon, limit):
    maze = tdlab.Maze("S..G#.")  # the last cell cannot be reached
    learner = agent(maze, epsilon=epsilon, gamma=0.9, seed=0)
    error = learner.learn(steps=60, track="value_error").tracked["value_error"].iloc[-1]
    exact = tdlab.solve(maze, gamma=0.9, epsilon=limit).q
    assert error == pytest.approx(np.sqrt(np.mean((learner.q[:3] - exact[:3]) ** 2)))


def test_q_change_is_since_the_last_checkpoint_and_at_first_since_the_call_began():
    agent = tdlab.QLearning("cliff", seed=0)
    agent.learn(steps=100)
    tables = [agent.q]
    history = agent.learn(steps=900, track="q_change", checkpoints=3, callback=lambda a: tables.append(a.q))
    assert history.tracked["q_change"].tolist() == np.abs(np.diff(tables, axis=0)).max(axis=(1, 2)).tolist()
    assert history.tracked["steps"].tolist() == [400, 700, 1000]


def test_regret_counts_episodes_across_calls_even_if_they_are_forgotten():
    agent = tdlab.QLearning("cliff", seed=0)
    earned = agent.learn(episodes=10).returns.sum() + agent.learn(episodes=10, track="regret").returns.sum()
    agent.forget_history()
    history = agent.learn(episodes=10, track="regret")
    assert history.tracked["regret"].iloc[-1] == pytest.approx(30 * -13 - earned - history.returns.sum())
    assert len(history.tracked) == 10
    assert len(agent.history.tracked) == 20


def test_regret_counts_steps_where_no_episode_ends():
    machine = tdlab.Model.from_table({0: {a: [(1.0, 0, a + 1.0, False)] for a in range(4)}}, start=0)
    history = tdlab.QLearning(machine, seed=0).learn(steps=500, track="regret")
    assert history.tracked["regret"].iloc[-1] == pytest.approx(500 * (4 - history.reward_per_step))


def test_a_callback_stops_learning_only_by_returning_true():
    agent = tdlab.QLearning("cliff", seed=0)
    assert agent.learn(steps=100, callback=lambda agent: agent.steps).stopped is None
    history = agent.learn(steps=1000, checkpoints=10, callback=lambda agent: np.int64(agent.steps) >= 400)
    assert (agent.steps, history.stopped, len(history.tracked)) == (400, "callback", 3)
    assert agent.learn(steps=50).steps == 50


def test_a_run_that_stops_early_is_measured_where_it_stops():
    agent = tdlab.QLearning("cliff", until_gap=0, seed=0)
    last = agent.learn(steps=10**7, track="gap").tracked.iloc[-1]
    assert (last["steps"], last["gap"]) == (agent.steps, 0)


def test_rollouts_on_a_live_env_change_no_run():
    def make():
        return gymnasium.wrappers.TransformReward(gymnasium.make(LAKE), lambda reward: 2 * reward)

    plain, tracked = (tdlab.QLearning(make(), seed=0) for _ in range(2))
    plain.learn(steps=600)
    rows = tracked.learn(steps=600, track=["greedy_return", "q_change"], checkpoints=3).tracked
    assert rows["greedy_return"].between(0, 2).all()
    assert np.array_equal(plain.history.lengths, tracked.history.lengths)
    with pytest.raises(ValueError, match="needs an exact model"):
        tracked.learn(steps=10, track="gap")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"track": "gaps"}, "gap"),
        ({"checkpoints": 5}, "would be ignored"),
        ({"track": "gap", "checkpoints": 0}, "checkpoints"),
        ({"track": "gap", "checkpoints": [5, 500]}, "beyond the budget"),
        ({"callback": 3}, "function of the agent"),
    ],
)
def test_a_refusal_comes_before_any_learning(options, message):
    agent = tdlab.QLearning("cliff", epsilon=tdlab.Linear(1, 0))
    with pytest.raises((ValueError, TypeError), match=message):
        agent.learn(steps=100, **options)
    assert (agent.steps, agent.epsilon.span) == (0, None)


def test_learning_in_chunks_says_once_that_the_schedule_is_spent():
    agent = tdlab.QLearning("cliff", epsilon=tdlab.Linear(1, 0.1))
    agent.learn(steps=100)
    with pytest.warns(UserWarning, match="epsilon's schedule has no length") as caught:
        agent.learn(steps=100)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        agent.learn(steps=100)
        agent.epsilon = tdlab.Linear(1, 0.1, steps=100)
        agent.learn(steps=100)
        agent.learn(steps=100)


def test_a_saved_agent_keeps_its_tracked_numbers(tmp_path):
    agent = tdlab.QLearning("cliff", gamma=1, seed=0)
    agent.learn(steps=100, track="gap", checkpoints=2)
    agent.learn(steps=100, track={"first": lambda a: a.q[36, 0], "table": lambda a: a.q}, checkpoints=2)
    with pytest.warns(UserWarning, match="'table'"):
        agent.save(tmp_path / "agent.npz")
    loaded = tdlab.load(tmp_path / "agent.npz")
    assert loaded.history.tracked.equals(agent.history.tracked.drop(columns="table"))


def test_an_agent_draws_a_tracked_measure():
    agent = tdlab.QLearning("cliff", seed=0)
    rows = agent.learn(steps=1000, track="value_error").tracked
    line = agent.plot(metric="value_error").lines[0]
    assert np.array_equal(line.get_xydata(), rows[["steps", "value_error"]])
    with pytest.raises(ValueError, match="regret was not tracked"):
        agent.plot(metric="regret")


def test_the_command_tracks_as_learn_does(command, tmp_path):
    line = "train FrozenLake-v1 --steps 2000 --seed 0 --track gap,value_error --checkpoints 4"
    agent = tdlab.QLearning("FrozenLake-v1", seed=0)
    history = agent.learn(steps=2000, track=["gap", "value_error"], checkpoints=4)
    assert command(line, "--json", "--save", "a.npz").json["tracked"] == history.tracked.to_dict("list")
    resumed = command("train a.npz --steps 1k --track gap --checkpoints 100,1k --plot a.png")
    assert "2100" in resumed.out
    assert (tmp_path / "a.png").exists()
    assert "tdlab compare" in command(line, "--alpha", "0.1,0.2").err
