"""Learners with names and settings of their own."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import tdlab

SMALL = {"seeds": 4, "episodes": 20}
LEARNERS = {"slow": "sarsa", "fast": {"algo": "sarsa", "alpha": 0.9}, "q-learning": {"epsilon": 0.3}}


def test_own_settings_override_the_shared_ones():
    result = tdlab.compare("cliff", LEARNERS, alpha=0.2, **SMALL)
    assert list(result.summary()["algo"]) == [arm.label for arm in result] == list(LEARNERS)
    for name, algo, own in [("slow", "sarsa", {}), ("fast", "sarsa", {"alpha": 0.9})]:
        alone = tdlab.compare("cliff", algo, **{"alpha": 0.2} | own, **SMALL)
        assert np.array_equal(result[name].returns, alone[algo].returns)
    assert (result["q-learning"].settings.alpha, result["q-learning"].settings.epsilon) == (0.2, 0.3)
    assert "fast: sarsa, alpha 0.9" in repr(result)


def test_one_learner_can_sweep_or_keep_out_of_a_sweep():
    learners = {"a": {"algo": "sarsa", "alpha": 0.5}, "b": {"algo": "sarsa", "epsilon": [0.1, 0.2]}}
    result = tdlab.compare("cliff", learners, alpha=[0.1, 0.3], **SMALL)
    assert [arm.name for arm in result] == ["a", *"bbbb"]
    assert result.arm("b", alpha=0.3, epsilon=0.2).label == "b alpha=0.3 epsilon=0.2"
    assert result.best(algo="b").arm.name == "b"


@pytest.mark.parametrize("name", ["fast", 'Ann\'s "best" $(one); α=1'])
def test_the_command_repeats_it(command, name):
    own = {"algo": "sarsa", "alpha": [0.5, 0.9], "epsilon": "linear:0.5:0", "mask": False}
    result = tdlab.compare("cliff", {"q-learning": {}, name: own}, **SMALL)
    repeated = command("", *shlex.split(result.command)[1:], "--json").json
    assert (repeated["finding"], repeated["command"]) == (result.finding, result.command)
    assert [row["mean_return"] for row in repeated["summary"]] == [
        row["mean_return"] for row in result.rows()
    ]


def test_a_file_and_the_flags_give_the_same(command):
    Path("study.toml").write_text(
        'env = "cliff"\nseeds = 4\nepisodes = 20\n[learners]\nsarsa = "sarsa"\n'
        '[learners.fast]\nalgo = "sarsa"\nalpha = 0.9\nmax-steps = 50'
    )
    flags = "compare cliff --seeds 4 --episodes 20 --json --algo sarsa --learner"
    assert (
        command("compare study.toml --json").json == command(flags, "fast=sarsa alpha=0.9 max-steps=50").json
    )


def test_a_folder_keeps_the_names_and_takes_new_learners(tmp_path):
    tdlab.compare("cliff", "sarsa", out=tmp_path, **SMALL)
    tdlab.compare("cliff", LEARNERS, out=tmp_path, **SMALL)
    loaded = tdlab.load(tmp_path)
    assert [arm.name for arm in loaded] == ["sarsa", *LEARNERS]
    assert np.array_equal(loaded["slow"].returns, loaded["sarsa"].returns)
    for changed, message in [
        ({"algo": "sarsa", "alpha": 0.8}, r"alpha is 0\.9, not 0\.8"),
        ({"algo": "q-learning", "alpha": 0.9}, "'fast' is sarsa, not q-learning"),
    ]:
        with pytest.raises(ValueError, match=message):
            tdlab.compare("cliff", {"fast": changed}, out=tmp_path, **SMALL)


@pytest.mark.parametrize(
    ("learners", "message"),
    [
        ({"mine": {"alpha": 0.1}}, "'mine' needs an algo"),
        ({"mine": {"algo": "sarsa", "alhpa": 0.1}}, "'mine' has no setting 'alhpa'; did you mean 'alpha'"),
        ({"mine": {"algo": "sarsa", "alpha": -1}}, "the learner 'mine': alpha"),
        ({"": "sarsa"}, "one line of text"),
        ([{"algo": "sarsa"}], "need names"),
        ({}, "from 1 to"),
    ],
)
def test_a_faulty_learner_is_named(learners, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tdlab.compare("cliff", learners, **SMALL)


def test_the_command_refuses_two_learners_of_one_name(command):
    assert (
        "two learners are called 'sarsa'"
        in command("compare cliff --algo sarsa --learner", "sarsa alpha=1").err
    )
    assert "must look like" in command("compare cliff --learner", "it's").err


def test_the_command_refuses_a_learner_that_could_be_read_in_two_ways(command):
    assert "has alpha twice" in command("compare cliff --learner", "sarsa alpha=0.1 alpha=0.2").err
    assert "--learner 'x=td'" in command("compare cliff --learner", "x=sarsa algo=td").err
