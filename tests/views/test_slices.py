import html
import re
import shlex

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import tdlab
from tdlab.views.plots import gif_episode, slices, visited
from tdlab.views.plots.subject import subject_of


def shades(axes):
    return axes.collections[0].get_array().filled(np.nan)


def text_of(source, folder):
    tdlab.report(source, folder / "page.html")
    return html.unescape((folder / "page.html").read_text(encoding="utf-8"))


def command_of(source, folder):
    return re.search("<pre>(.*)</pre>", text_of(source, folder))[1]


def test_cells_that_were_never_visited_are_blank():
    agent = tdlab.QLearning("CartPole-v1", features=tdlab.Bins(10), seed=0)
    agent.learn(steps=20_000)
    axes = agent.plot()
    shown = shades(axes)
    assert np.isnan(shown).any()
    assert np.isin(shown[np.isfinite(shown)], agent.v[agent.visits > 0]).all()
    assert np.isfinite(shown).sum() > 5
    assert {axes.get_xlabel(), axes.get_ylabel()} & {"pole angle", "pole angular velocity"}
    assert [text.get_text() for text in agent.plot("policy").get_legend().texts] == [
        "push left",
        "push right",
    ]


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("features", [tdlab.Tiles(), tdlab.Bins(10)])
def test_observations_where_nothing_was_learned_are_blank(features):
    agent = tdlab.Sarsa("mountain-car", features=features, seed=0)
    agent.learn(steps=500)
    plane = slices.sampled(subject_of(agent), None, None, {0: (-1.2, 0.5)})
    assert np.isnan(plane.values[:, -1]).all()  # beside the goal, which it has not reached
    assert np.array_equal(np.isnan(plane.values), np.isnan(plane.policy))
    assert np.nanmin(plane.values) < 0
    assert plane.remark == "Blank where nothing has been learned."


class Corner(gym.Env):
    """Its states lie far from the middle of its wide bounds, and only the last two of five numbers pay."""

    observation_space, action_space = gym.spaces.Box(-100, 100, (5,), float), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(30, 90, 5)
        return self.state, {}

    def step(self, action):
        return self.state, self.state[3] - self.state[4], True, False, {}


def test_a_table_is_sliced_along_the_dimensions_that_matter():
    agent = tdlab.QLearning(Corner, features=tdlab.Bins(10), alpha=1, seed=0)
    agent.learn(steps=5000)
    plane = slices.tabled(subject_of(agent), None, None)
    assert plane.names == ("observation[3]", "observation[4]")
    assert np.isfinite(plane.values).sum() >= 12
    assert "observation[0] = 50" in slices.tabled(subject_of(agent), None, {0: 43}).held


@pytest.mark.slow
def test_a_function_is_sliced_through_visited_states():
    subject = subject_of(tdlab.QLearning(Corner, features=tdlab.Bins(10), seed=0))
    subject.look_up = lambda point: (point[3] - point[4] + 0.01 * point[0], 0)
    plane = slices.sampled(subject, None, None, None)
    assert plane.names == ("observation[3]", "observation[4]")
    assert 30 <= plane.x[0] < 31
    assert all(30 <= float(held) <= 90 for held in re.findall(r"= ([\d.-]+)", plane.held))


@pytest.mark.slow
def test_lunar_lander_is_sliced_where_it_flies(monkeypatch):
    pytest.importorskip("Box2D")
    monkeypatch.setattr(visited, "STEPS", 500)
    subject = subject_of(tdlab.QLearning("LunarLander-v3", features=tdlab.Bins(2), seed=0))
    subject.look_up = lambda point: (point[1] - abs(point[3]), 0)
    plane = slices.sampled(subject, None, None, None)
    assert plane.names == ("y", "y velocity")
    assert 0.05 < np.isfinite(plane.values).mean() < 0.9
    assert np.nanstd(plane.values) > 0.1


@pytest.mark.parametrize(
    ("env", "labels", "action"),
    [
        ("Blackjack-v1", ("player's sum", "dealer's card"), "stick"),
        ("Taxi-v4", ("taxi column", "taxi row"), "south"),
    ],
)
def test_known_envs_have_names(env, labels, action):
    axes = tdlab.solve(env).plot("policy")
    assert (axes.get_xlabel(), axes.get_ylabel(), axes.get_legend().texts[0].get_text()) == (*labels, action)


def test_a_small_grid_shows_its_values_and_rewards_as_numbers():
    solution = tdlab.solve(tdlab.Maze("S.a", legend="a=goal:10", gamma=0.5))
    assert {text.get_text() for text in solution.plot(numbers=True).texts} == {"S", "G\n+10", "4", "10"}
    with pytest.raises(ValueError, match="16 cells"):
        tdlab.solve(tdlab.Maze("S" + "." * 20 + "G")).plot(numbers=True)


def test_a_policy_with_many_actions_is_shown(tmp_path):
    solution = tdlab.solve(tdlab.Model.from_arrays(np.full((9, 8, 9), 1 / 9), np.eye(9, 8), axes="sas"))
    assert solution.plot().collections[0].get_array().tolist()[:8] == list(range(8))
    assert "The greedy action in each state" in text_of(solution, tmp_path)


@pytest.fixture
def walk(tmp_path):
    """A log whose headers are all unusual. A step from (x, y) pays 10 x + y."""
    rows = [(x, y, "go", 10 * x + y, x, y, True) for x in range(12) for y in range(3)] * 2
    table = pd.DataFrame(rows, columns=["x", "y", "my move", "pay", "x2", "y2", "over"])
    table.to_csv(tmp_path / "walk.csv", index=False)
    columns = {"action": "my move", "reward": "pay", "terminated": "over", "next_state": ["x2", "y2"]}
    return tdlab.fit(tmp_path / "walk.csv", state=["x", "y"], cautious=False, **columns)


def test_a_log_with_two_state_columns_is_a_map(walk):
    axes = walk.plot()
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("x", "y")
    np.testing.assert_allclose(shades(axes), 10 * np.arange(12) + np.arange(3)[:, None])


def test_a_fits_command_repeats_it(walk, tmp_path, command):
    command("", *shlex.split(command_of(walk, tmp_path))[1:], "--save", "again.npz")
    again = tdlab.load("again.npz")
    np.testing.assert_array_equal(again.q, walk.q)
    assert command_of(again, tmp_path) == command_of(walk, tmp_path)


def test_a_fit_without_an_estimate_says_so(walk, tmp_path):
    object.__setattr__(walk.summary, "value", None)
    assert "No estimate could be made" in text_of(walk, tmp_path)


def test_a_solution_is_plotted_reported_and_exported(tmp_path, command):
    solution = tdlab.solve("russell-norvig", method="value-iteration", max_iterations=9)
    for axes, column in zip(solution.plot("iterations"), solution.iterations, strict=True):
        assert axes.lines[0].get_ydata().tolist() == solution.iterations[column].tolist()
    line = command_of(solution, tmp_path)
    assert line == "tdlab solve russell-norvig --gamma 1.0 --method value-iteration --max-iterations 9"
    command(line.removeprefix("tdlab"), "--plot", "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    tdlab.export(solution, tmp_path / "a.csv")
    columns = ["state", "action", "value"]
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv")[columns], solution.to_frame()[columns])
    with pytest.raises(ValueError, match="record their iterations"):
        tdlab.solve("cliff").plot("iterations")


@pytest.mark.parametrize("env", ["Taxi-v4", "Blackjack-v1", "FrozenLake8x8-v1"])
def test_a_compiled_env_is_filmed_with_its_own_pictures(env, tmp_path):
    pytest.importorskip("pygame")
    solution = tdlab.solve(env)
    assert gif_episode.play(subject_of(solution), 2, 0)[-1].picture.ndim == 3
    assert gif_episode.play(subject_of(solution), 2, 0, render=False)[-1].picture is None
    tdlab.gif(solution, tmp_path / "a.gif", steps=2)
    with Image.open(tmp_path / "a.gif") as film:
        assert film.n_frames > 1


def test_a_map_with_many_actions_names_the_action_in_each_cell():
    moves = ["n", "ne", "e", "se", "s", "sw", "w", "nw", "stay"]
    rows = [(x, y, move, move == moves[3 * y + x]) for x in range(3) for y in range(3) for move in moves]
    log = pd.DataFrame(rows, columns=["x", "y", "action", "reward"]).astype({"reward": float})
    axes = tdlab.fit(log.assign(next_x=0, next_y=0, terminated=True), state=["x", "y"]).plot("policy")
    written = {text.get_position(): text.get_text() for text in axes.texts}
    assert written == {(x, y): moves[3 * y + x] for x in range(3) for y in range(3)}
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("x", "y")
