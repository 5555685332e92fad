import re

import gymnasium as gym
import numpy as np
import pytest

import tdlab


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("env", ["treasure", "MountainCar-v0", lambda: gym.make("Blackjack-v1")])
def test_a_watched_agent_learns_what_an_unwatched_one_does(env, capsys):
    watched, unwatched = tdlab.watch(env, "sarsa", episodes=6, seed=2), tdlab.Sarsa(env, seed=2)
    history = unwatched.learn(episodes=6)
    values = "weights" if env == "MountainCar-v0" else "q"
    np.testing.assert_array_equal(getattr(watched, values), getattr(unwatched, values))
    out = capsys.readouterr().out
    endings = re.findall(r"Episode (\d): (\d+) steps?, total reward (\S+)", out)
    np.testing.assert_array_equal(np.array(endings, float).T, [range(1, 7), history.lengths, history.returns])
    assert out.count(" ← ") == history.steps
    assert "\x1b" not in out


def test_the_numbers_shown_make_the_update(command):
    out = command("watch cliff --steps 200 --seed 0 --alpha 0.5").out
    sums = re.findall(r"= (.* × .*) = (\S+)", out)
    assert len(sums) == 200
    for left, right in sums:
        arithmetic = left.translate(str.maketrans("[]×−", "()*-"))
        assert eval(arithmetic) == pytest.approx(float(right), rel=2e-3)  # four digits are shown


def test_in_a_terminal_it_redraws_in_place_with_shading_and_pauses(command, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm-256color", "COLORTERM": "truecolor"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("NO_COLOR", raising=False)
    out = command("watch cliff --episodes 20 --max-steps 5 --seed 0").out
    assert "\x1b[1A" in out
    assert len(set(re.findall(r"48;2;\d+;\d+;\d+", out))) > 1
    assert waits == ([0.1] * 4 + [1.0]) * 20


def test_a_large_maze_shows_the_part_around_the_agent(capsys):
    tdlab.watch(tdlab.Maze(["." * 300] * 299 + ["G" + "." * 298 + "S"]), steps=1)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) < 60
    assert max(map(len, lines)) <= 120
    assert any("@" in line for line in lines)
