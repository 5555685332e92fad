"""A setup as an address, a file and a command."""

import dataclasses
import shlex

import pytest

from tdlab import Maze
from tdlab.playground import address, mazes, messages, presets
from tdlab.playground.setup import Setup

ODD = Maze("S#H\nX.G", wind=[0, 1, 0], kings_moves=True, slip=0.1, max_steps=9, name='a&b=#"ü\x7f')


def test_an_address_brings_back_the_setup():
    odd = Setup(ODD, ("peng", "dyna-q"), alpha=0.0, lam=0.5, seed=7, episodes=30)
    for setup in [odd, *(presets.setup_for(mazes.named(name)) for name in presets.PRESETS)]:
        assert address.read(address.write(setup)) == setup


def test_an_address_that_is_cut_short_is_refused(cliff):
    text = address.write(cliff)
    for length in range(len(text)):
        with pytest.raises(ValueError, match="this link cannot be opened"):
            address.read(text[:length])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("map=S?G&methods=sarsa,sarsa", "unknown cell.*use S for a start"),
        ("map=SG&methods=sarsa,mine.py:Mine", "unknown method"),
        ("map=SG&methods=sarsa,sarsa&explore=1", "unknown setting"),
        ("map=SG&methods=sarsa,sarsa&preset=mine", "unknown preset"),
        ("map=SG&methods=sarsa,sarsa&alpha=NaN", "from 0 to 1"),
        ("map=SG&methods=sarsa,sarsa&episodes=1e9", "at most 2,000"),
        ("map=SG&methods=sarsa,sarsa&goal_reward=1e99", "the goal reward must be"),
        ("map=SG&methods=sarsa,sarsa&seed=1&seed=2", "seed twice"),
        pytest.param("map=SG&methods=sarsa,sarsa&wind=" + "[" * 9999, "not a number", id="nested"),
        pytest.param("methods=sarsa,sarsa&map=S" + "." * 60, "up to 60×60", id="wide"),
    ],
)
def test_an_address_gives_only_what_the_page_can(fields, message):
    with pytest.raises(ValueError, match=message):
        address.read(fields)


def test_a_maze_comes_back_from_its_file_whose_name_is_its_own():
    assert mazes.uploaded(messages.content(mazes.as_toml(ODD).encode()), "any.TOML") == ODD
    variants = [ODD, ODD.replace(gamma=0.5), mazes.painted(ODD, [4], "wall")]
    assert len({mazes.file_name(maze) for maze in variants}) == 3


def test_a_legends_rewards_outlive_painting_a_link_and_a_file():
    maze = mazes.painted(Maze("a.S.b", legend="a=goal:1,b=goal:10"), [1], "trap")
    plain = Setup(maze).plain
    assert (plain["rows"], plain["ownRewards"]) == (["GXS.G"], {0: 1, 4: 10})
    assert address.read(address.write(Setup(maze))).maze == maze
    assert mazes.uploaded(messages.content(plain["file"]["text"].encode()), "mine.toml") == maze
    assert mazes.own_rewards(mazes.painted(maze, [0], "goal")) == {4: 10}


def test_the_command_gives_gamma_to_the_maze(cliff):
    words = shlex.split(cliff.with_number("gamma", 0.5).command())
    assert (words[words.index("--env-arg") + 1], "--gamma" in words) == ("gamma=0.5", False)


def test_the_command_names_what_differs(cliff):
    assert cliff.with_method(1, "dyna-q").with_number("slip", 0.1).command() == (
        "tdlab compare cliff --learner sarsa --learner 'dyna-q=q-learning planning=20' --env-arg slip=0.1 "
        "--alpha 0.3 --epsilon 0.1 --seeds 1000 --episodes 500"
    )
    assert "--algo sarsa --alpha" in cliff.with_method(1, "sarsa").command()
    painted = dataclasses.replace(cliff, maze=mazes.painted(cliff.maze, [0], "trap"))
    assert painted.command().startswith(
        f"tdlab compare {mazes.file_name(painted.maze)} --algo sarsa,q-learning"
    )
