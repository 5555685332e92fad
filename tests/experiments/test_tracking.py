"""`track=`, `checkpoints=` and `callback=` of `compare`."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest

import tdlab

ALL = ["greedy_return", "gap", "value_error", "q_change", "regret"]
LAKE = "FrozenLake-v1"
BUDGETS = pytest.mark.parametrize("budget", [{"steps": 3001}, {"episodes": 60}, {"episodes": 2100}])


def start_value(agent):
    return agent.q[0].max()


def assert_same_runs(one, other):
    ours, theirs = one.results(slice(None)), other.results(slice(None))
    for name in ours:
        assert np.array_equal(ours[name], theirs[name], equal_nan=True), name


@pytest.mark.slow(keep=2)
@BUDGETS
@pytest.mark.parametrize("track", [ALL, [*ALL, start_value]])
def test_each_run_is_unchanged_and_measured_as_its_agent_is(budget, track):
    options = {"track": track, "checkpoints": 7, **budget}
    arm = tdlab.compare(LAKE, "q-learning", seeds=9, workers=1, **options)["q-learning"]
    assert_same_runs(tdlab.compare(LAKE, "q-learning", seeds=9, **budget)["q-learning"], arm)
    for seed in (1, 8):
        alone = tdlab.QLearning(LAKE, seed=seed).learn(**options).tracked
        assert list(alone) == list(arm.tracked)
        for name, runs in arm.tracked.items():
            assert runs[seed] == pytest.approx(alone[name].to_numpy(), abs=1e-12), name


def test_a_callback_stops_its_own_run():
    def callback(agent):
        return agent.seed == 1 and len(agent.history) == 20

    result = tdlab.compare("cliff", "q-learning", seeds=2, episodes=40, checkpoints=4, callback=callback)
    assert result.runs()["stopped"].tolist() == [False, True]
    assert np.isnan(result["q-learning"].tracked["steps"]).sum(axis=1).tolist() == [0, 2]
    assert len(result.tracked()) == 6


def test_a_baseline_is_measured_against_the_optimum_of_the_whole_env():
    left = np.zeros(16, int)
    arm = tdlab.compare(LAKE, "q-learning", seeds=2, episodes=50, track=ALL, baselines={"left": left})["left"]
    assert arm.tracked["gap"] == pytest.approx(tdlab.evaluate(LAKE, left).gap)
    assert arm.tracked["regret"][:, -1] == pytest.approx(
        50 * tdlab.solve(LAKE, gamma=1, horizon=100).start_value
    )
    assert np.isnan(arm.tracked["value_error"]).all()


def test_tracked_measures_rank_learners_and_are_drawn():
    result = tdlab.compare("cliff", "q-learning", epsilon=[0.5, 0.01], seeds=4, episodes=200, track="regret")
    best = result.best("regret").arm
    assert best.settings.epsilon == 0.01
    lines = {line.get_label(): line for line in result.plot("learning", metric="regret").lines}
    assert lines[best.label].get_ydata() == pytest.approx(best.tracked["regret"].mean(axis=0))
    with pytest.raises(ValueError, match="only if it is tracked"):
        tdlab.compare("cliff", metric="gap")


def test_a_folder_keeps_what_was_tracked_and_refuses_other_tracking(tmp_path):
    def run(seeds, **options):
        return tdlab.compare(LAKE, "q-learning", seeds=seeds, episodes=60, out=tmp_path, **options)

    run(2, track=["gap", start_value])
    grown = run(4, track=["gap", start_value])
    assert_same_runs(grown.arms[0], tdlab.load(tmp_path).arms[0])
    assert np.isfinite(tdlab.load(tmp_path).arms[0].tracked["start_value"]).all()
    with pytest.raises(ValueError, match=r"track gap, start_value at the checkpoints .* not nothing"):
        run(4)
    with pytest.raises(ValueError, match="'start_value' came to -1"):
        run(4, track={"gap": "gap", "start_value": lambda agent: -1})
    with pytest.raises(ValueError, match="callback"):
        run(4, callback=print)


@pytest.mark.slow
def test_a_function_is_tracked_in_other_processes():
    def make():
        return gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), lambda reward: 2 * reward)

    track = {"seed": lambda agent: agent.seed}
    arm = tdlab.compare(make, "q-learning", seeds=3, steps=50, track=track, workers=2).arms[0]
    assert arm.tracked["seed"][:, -1].tolist() == [0, 1, 2]


def test_the_command_and_a_file_track_alike(command):
    Path("lake.toml").write_text(
        f'env = "{LAKE}"\nalgo = "q-learning"\nseeds = 2\nepisodes = 60\n'
        'track = ["gap"]\ncheckpoints = [5, 60]'
    )
    result = tdlab.compare("lake.toml")
    ran = command(result.command.removeprefix("tdlab ") + " --csv t.csv --table tracked --plot t.png --json")
    assert ran.status == 0, ran.err
    pd.testing.assert_frame_equal(pd.read_csv("t.csv"), result.tracked())
    assert json.loads(ran.out)["tracked"][0]["episodes"] == [5, 60]


def test_learners_that_predict_are_judged_by_their_value_error():
    result = tdlab.compare(LAKE, "td", target_policy="random", seeds=2, steps=2000)
    agent = tdlab.TD(LAKE, target_policy="random", seed=1)
    agent.learn(steps=2000)
    assert result.default_metric == "value_error"
    assert result.runs()["value_error"][1] == pytest.approx(agent.evaluate().value_error)
    assert "greedy_return" not in result.runs()
    with pytest.raises(ValueError, match="evaluates a given one"):
        agent.learn(steps=10, track="gap")


def test_infinite_gaps_are_drawn_by_their_median():
    result = tdlab.compare("cliff", "q-learning", seeds=9, episodes=300, track="gap")
    gaps = result.arms[0].tracked["gap"]
    medians = np.sort(gaps, axis=0)[4]
    assert np.isinf(gaps[:, np.isfinite(medians)]).any()
    assert result.plot(metric="gap").lines[0].get_ydata().tolist() == medians[np.isfinite(medians)].tolist()
