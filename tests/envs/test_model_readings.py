"""Two ways to write one model or policy mean the same, and what was assumed is said."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import tdlab
from tdlab.engine import act_observe
from tdlab.envs.model_task import ModelTask
from tdlab.experiments.store import migrations

MACHINE = {
    "new": {"run": [(0.8, "new", 10, False), (0.2, "worn", 10, False)]},
    "worn": {"run": [(1, "scrap", 4, False)], "repair": [(1, "new", -5, False)]},
    "scrap": {},
}


def chain(actions):
    return np.repeat(np.eye(3)[[1, 2, 2], None], actions, axis=1)


def value(transitions, rewards):
    model = tdlab.Model.from_arrays(transitions, rewards, terminal=[2], start=0)
    return tdlab.solve(model, gamma=1).start_value


@pytest.mark.parametrize("actions", [1, 2])
def test_a_reward_per_state_counts_in_the_terminal_state(actions):
    assert value(chain(actions), np.full(3, -1.0)) == pytest.approx(-3)


def test_a_reward_per_state_may_be_repeated_for_each_action():
    rewards = np.array([-4.0, -1, -1])
    assert value(chain(2), np.tile(rewards[:, None], 2)) == value(chain(2), rewards) == pytest.approx(-6)
    assert value(chain(2), np.full((3, 2), -1.0)) == pytest.approx(-2)


def test_a_series_of_ones_and_zeros_marks_terminal_states_by_its_index():
    model = tdlab.Model.from_table(MACHINE, terminal=pd.Series({"scrap": 1, "worn": 1, "new": 0}))
    assert sorted(tdlab.solve(model).terminal) == ["worn"]


def test_a_series_of_column_numbers_is_not_silently_read_as_labels():
    model = tdlab.Model.from_table({0: {a: [(1, 1, r, True)] for a, r in [(1, 0), (2, 5), (3, 1)]}}, start=0)
    best = tdlab.solve(model)
    for columns in (best.policy, best.q.argmax(axis=1)):
        with pytest.raises(ValueError, match="could be the actions"):
            tdlab.evaluate(model, pd.Series(columns))
    assert tdlab.evaluate(model, pd.Series({0: 2, 1: 1})).value == pytest.approx(5)


def test_a_comparison_names_the_terminal_states():
    model = tdlab.Model.from_table(MACHINE, start="new", max_steps=20)
    assert "Terminal states: 'scrap'." in str(tdlab.compare(model, "sarsa", seeds=2, episodes=3))


def test_a_folder_whose_runs_count_every_end_as_a_goal_is_extended(tmp_path):
    model = tdlab.Model.from_table(MACHINE, start="new", max_steps=20)
    stored = migrations._with_every_end_a_goal(ModelTask.of(model)).model
    given = {"algos": "sarsa", "episodes": 5, "out": tmp_path, "workers": 1}
    tdlab.compare(stored, seeds=2, **given)
    (arm,) = tdlab.compare(model, seeds=3, **given).arms
    assert arm.goals.any()
    assert np.array_equal(arm.goals, arm.terminated)


def test_a_vector_reward_in_an_own_loop_is_refused_with_the_mend():
    agent = tdlab.QLearning(actions=[0, 1])
    agent.act(0)
    with pytest.raises(ValueError, match="weigh its parts"):
        agent.observe(1, np.array([1.0, 2]))


def test_a_solution_says_when_the_discount_costs_the_return():
    model = tdlab.Model.from_table(MACHINE, start="new")
    assert "The discount costs much of the return" in repr(tdlab.solve(model, gamma=0.1))
    assert not tdlab.solve(model, gamma=0.99).notes


def test_a_solution_of_an_endless_task_compares_rewards_per_step():
    table = {0: {"stay": [(1, 0, 1, False)], "go": [(1, 1, 0, False)]}, 1: {"stay": [(1, 1, 5, False)]}}
    (note,) = tdlab.solve(tdlab.Model.from_table(table, start=0), gamma=0.1).notes
    assert "gets 1 per step, where 5 is possible" in note


def test_a_long_wait_for_another_thread_is_explained(monkeypatch, capsys):
    monkeypatch.setattr(act_observe, "EPISODE_WAIT", 0.01)
    monkeypatch.setattr(act_observe, "STEP_WAIT", 0.1)
    agent = tdlab.QLearning(actions=[0, 1])
    with ThreadPoolExecutor(1) as pool:
        pool.submit(agent.act, 0).result()
        agent.update(0, 1, 1.0, 1, terminated=True)
    assert "for another thread to call observe" in capsys.readouterr().err
