"""Several envs, TOML files, the command that repeats a comparison, and its tables."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tdlab

SMALL = {"seeds": 4, "episodes": 10}


def test_several_envs_are_each_a_comparison(assert_same):
    result = tdlab.compare(["cliff", "windy"], **SMALL)
    assert result.envs == ["cliff", "windy"]
    assert result.runs()["env"].tolist() == ["cliff"] * 8 + ["windy"] * 8
    assert_same(result.last(3).of("windy"), tdlab.compare("windy", last=3, **SMALL))
    assert result.arm("sarsa", env="windy") is result.of("windy")["sarsa"]
    assert result.differences[1:] == [{}, *result.of("windy").differences]
    assert result.finding.startswith("On cliff, ")
    assert tdlab.compare([tdlab.Maze("S.G"), tdlab.Maze("S..G")], **SMALL).envs == ["maze", "maze (2)"]


def test_an_experiment_file_is_read_from_its_own_folder(command):
    Path("study").mkdir()
    Path("study/room.toml").write_text('map = "S..G"\ngamma = 0.9')
    text = 'env = ["room.toml", "cliff"]\nalgo = "sarsa"\nseeds = 9\nsteps = 50\nout = "kept"\n'
    text += "[settings]\nalpha = [0.1, 0.5]"
    Path("study/sweep.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    printed = command("compare study/sweep.toml --seeds 4 --episodes 10 --json").json
    expected = tdlab.compare(["study/room.toml", "cliff"], "sarsa", alpha=[0.1, 0.5], **SMALL).summary()
    assert [row["mean_return"] for row in printed["summary"]] == expected["mean_return"].tolist()
    assert tdlab.load("study/kept").envs == ["room.toml", "cliff"]
    assert tdlab.compare("study/room.toml", **SMALL).envs == ["room.toml"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('env = "cliff"\nepsilom = 0.1', "sweep.toml: unknown key 'epsilom'; did you mean 'epsilon'?"),
        ('env = "cliff"\n[settings]\nalhpa = [1]', "unknown key 'alhpa'; did you mean 'alpha'?"),
        ('evn = "cliff"\nseeds = 3', "unknown key 'evn'; did you mean 'env'?"),
        ("seeds = 3", "names no env"),
        ('env = "cliff"\nalpha = 0,1', "line 2"),
        ('env = "cliff"\nalpha = 1\n[settings]\nalpha = 0.5', "alpha is given twice"),
    ],
)
def test_a_slip_in_the_file_is_named(command, text, message):
    Path("sweep.toml").write_text(text)
    status, _, error = command("compare sweep.toml")
    assert status == 2
    assert message in error


@pytest.mark.parametrize(
    "given",
    [
        {"env": ["cliff", "my room.txt"], "alpha": np.array([0.1, 1 / 3]), "initial_q": -1, "mask": False},
        {
            "env": "cliff",
            "algos": "sarsa",
            "seeds": [100, 200],
            "epsilon": tdlab.Linear(1, 0.1, episodes=5),
            "max_steps": [50],
        },
        {
            "env": "cliff",
            "env_args": {"name": "it's $5"},
            "baselines": {"just up": "rule.py:up"},
            "max_steps": 9,
        },
    ],
)
def test_the_command_repeats_the_comparison(command, given):
    Path("my room.txt").write_text("S..G")
    Path("rule.py").write_text("def up(state): return 0")
    result = tdlab.compare(**SMALL | given).last(5)
    name, *words = shlex.split(result.command)
    summary = pd.DataFrame(command("", *words, "--json").json["summary"])
    assert name == "tdlab"
    assert summary["mean_return"].tolist() == result.summary()["mean_return"].tolist()


def test_what_no_command_can_say_is_given_as_python(assert_same):
    maze = tdlab.Maze("S.X.G", trap_reward=-9)
    result = tdlab.compare(maze, tdlab.Sarsa, mask=[True, False], epsilon=tdlab.Linear(1, 0), **SMALL)
    assert_same(eval(result.command), result)


def test_tables_are_tidy_and_names_stay_text(command):
    line = "compare cliff --env-arg name==1+1 --seeds 4 --episodes 7 --csv out.csv --max-steps 30"
    Path("rule.py").write_text("def up(state): return 0")
    assert command(line, "--baseline", "@up=rule.py:up", "--table", "curves", "--alpha", "0.1,").status == 0
    curves, arm = pd.read_csv("out.csv"), tdlab.compare("cliff", seeds=4, episodes=7, max_steps=30)["sarsa"]
    assert curves["algo"].unique().tolist() == ["'@up", "sarsa", "q-learning"]
    sarsa = curves[curves["algo"] == "sarsa"].pivot(index="seed", columns="episode", values="returns")
    np.testing.assert_array_equal(sarsa, arm.returns)
    result = tdlab.compare("cliff", seeds=3, steps=40)
    result.to_csv("runs.csv")
    pd.testing.assert_frame_equal(pd.read_csv("runs.csv"), result.runs())
    assert result.curves()["rewards"].tolist() == [reward for arm in result for reward in arm.rewards.ravel()]


def test_a_wide_sweep_prints_its_leaders():
    result = tdlab.compare("cliff", "sarsa", alpha=np.linspace(0.01, 0.7, 70), **SMALL)
    assert "These are the best of 70 learners" in str(result)
    assert str(result).count("alpha=0.01 ") == 0
    assert len(result.summary()) == 70
