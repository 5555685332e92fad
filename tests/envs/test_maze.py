"""How mazes behave, and their settings."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tdlab
from tdlab.envs.maze.maze import Maze
from tdlab.mdp.grid import Cell

UP, DOWN, LEFT, RIGHT, UP_LEFT, UP_RIGHT = range(6)


def outcomes(maze, state, action):
    """Each as (probability, reward, next state, terminated, goal, hazard)."""
    model = maze.model
    pair = state * model.actions + action
    rows = range(*model.first[pair : pair + 2])
    return [(model.probability[row], *model.outcomes[row].tolist()) for row in rows]


def landing(maze, state, action):
    (only,) = outcomes(maze, state, action)
    return only[2]


def test_a_move_pays_for_the_cell_it_enters():
    maze = Maze([".X.", "HSG", ".C."], hole_reward=-7)
    assert outcomes(maze, 4, UP) == [(1, -5, 1, False, False, True)]
    assert outcomes(maze, 4, DOWN) == [(1, -100, 4, False, False, True)]
    assert outcomes(maze, 4, LEFT) == [(1, -7, 3, True, False, True)]
    assert outcomes(maze, 4, RIGHT) == [(1, 100, 5, True, True, False)]
    assert outcomes(maze, 1, DOWN) == [(1, -1, 4, False, False, False)]


@pytest.mark.parametrize("action", [UP, RIGHT])
def test_bumping_on_a_trap_is_an_ordinary_step(action):
    assert outcomes(Maze("SX#"), 1, action) == [(1, -1, 1, False, False, False)]


def test_slip_goes_to_each_side():
    def chances(slip, action, **more):
        return {row[2]: row[0] for row in outcomes(Maze("...\n.S.\n...", slip=slip, **more), 4, action)}

    assert chances(0.1, UP) == {1: 0.8, 3: 0.1, 5: 0.1}
    assert chances(0.5, RIGHT) == {1: 0.5, 7: 0.5}
    assert chances(0.25, UP_RIGHT, kings_moves=True) == {2: 0.5, 0: 0.25, 8: 0.25}


def test_a_cliff_leads_to_every_start():
    maze = Maze("SC.S")
    assert outcomes(maze, 2, LEFT) == [(0.5, -100, start, False, False, True) for start in (0, 3)]
    assert maze.model.start.tolist() == [0.5, 0, 0, 0.5]


def test_wind_blows_from_the_column_left_and_stops_at_walls():
    maze = Maze(["..", "#.", "..", "..", "S."], wind="3,0")
    assert landing(maze, 8, RIGHT) == 3
    assert landing(maze, 9, LEFT) == 8
    assert landing(maze, 8, UP) == 4
    assert landing(Maze(".\nS", wind=[1]), 1, DOWN) == 1


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    cells=st.text("..#SGXHC", min_size=11, max_size=11),
    slip=st.sampled_from([0, 0.1, 0.5]),
    wind=st.lists(st.integers(0, 4), min_size=4, max_size=4),
    kings_moves=st.booleans(),
)
def test_every_maze_keeps_the_rules_of_a_model(cells, slip, wind, kings_moves):
    text = "S" + cells
    model = Maze([text[:4], text[4:8], text[8:]], slip=slip, wind=wind, kings_moves=kings_moves).model
    assert model.terminal.tolist() == [letter in "#GHC" for letter in text]
    assert model.legal.all()
    assert model.probability.min() > 0
    assert np.add.reduceat(model.probability, model.first[:-1][model.present.ravel()]) == pytest.approx(1)
    assert (model.outcomes["terminated"] == model.terminal[model.outcomes["next_state"]]).all()
    assert not {text[state] for state in model.outcomes["next_state"]} & set("#C")


def best_start_value(model, sweeps):
    values = np.zeros(model.states)
    pairs = np.repeat(np.arange(model.present.size), np.diff(model.first))
    for _ in range(sweeps):
        returns = model.outcomes["reward"] + model.gamma * values[model.outcomes["next_state"]]
        q = np.bincount(pairs, model.probability * returns, model.present.size)
        values = q.reshape(model.states, -1).max(axis=1)
    return values @ model.start


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("HS" + "." * 300 + "G", {}),
        ("HS" + "X" * 100 + "G", {}),
        ("HS" + "X" * 100 + "G", {"slip": 0.2}),
        ("HS" + "X" * 100 + "G", {"gamma": 0.9}),
        ("HS" + "X" * 40 + "G", {"slip": 0.45}),
        (["H" + "#" * 12, "S" + "." * 11 + "G"], {"slip": 0.3}),
        (["HS" + "." * 60 + "G", "##" + "#" * 50 + "H" * 10 + "#"], {"slip": 0.1}),
        (["HS" + "." * 10 + "G", "##" + "C" * 10 + "#"], {"slip": 0.1}),
        ("HS.G", {"step_reward": 0, "goal_reward": -3}),
    ],
)
def test_a_hole_is_no_short_cut(text, changes):
    maze = Maze(text, **changes)
    assert best_start_value(maze.model, sweeps=3000) > maze.rewards[Cell.HOLE] + 0.5


def test_the_hole_reward_is_modest_and_stays_automatic():
    maze = Maze(["SFFF", "FHFH", "FFFH", "HFFG"])
    assert maze.rewards[Cell.HOLE] == -111
    assert maze.replace(step_reward=-2).rewards[Cell.HOLE] == -122


def test_text_and_settings_give_the_same_maze():
    maze = Maze("a-H\n--S", legend="a=start,-=floor,S=goal", slip=np.float32(0.25), wind=np.arange(3))
    assert maze.text == str(maze) == "S.H\n..G"
    assert repr(maze) == "<Maze maze: 2x3, wind, slip=0.25>"
    assert Maze(maze.text, **json.loads(json.dumps(maze.settings))) == maze
    assert pickle.loads(pickle.dumps(maze)) == maze
    assert maze.replace(slip=0) != maze


def test_the_model_carries_the_settings():
    maze = Maze("SG", gamma=0.5, max_steps=7, name="tiny")
    model = maze.model
    assert (model.gamma, model.max_steps, model.name, model.grid) == (0.5, 7, "tiny", maze.grid)
    assert maze.model is model


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"slip": 0.6}, "slip must be from 0 to 0.5"),
        ({"slip": None}, "slip must be a number"),
        ({"gamma": float("nan")}, "gamma must be from 0 to 1"),
        ({"max_steps": 0}, "max_steps must be at least 1"),
        ({"wind": [1]}, "each of the map's 2 columns"),
        ({"wind": "a,b"}, "whole number for each column"),
        ({"wind": [0, -1]}, "wind must be at least 0"),
        ({"kings_moves": "no"}, "True or False"),
        ({"slips": 0.1}, "did you mean 'slip'"),
        ({"legend": "w=wal"}, "did you mean 'wall'"),
        ({"legend": "wall"}, "must look like"),
    ],
)
def test_bad_settings_are_named(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Maze("SG", **changes)


def test_a_million_slippery_cells_fit_in_memory():
    maze = Maze(["S" + "." * 999, *["." * 1000] * 998, "." * 999 + "G"], slip=0.1)
    tracemalloc.start()
    try:
        assert len(maze.model.outcomes) == 12 * (10**6 - 1)
        assert tracemalloc.get_traced_memory()[1] < 400e6
    finally:
        tracemalloc.stop()


def test_too_many_falls_are_refused():
    with pytest.raises(ValueError, match="every cliff leads to every start"):
        _ = Maze(["SC" * 500] * 1000).model


def test_the_goal_beats_a_hole_on_a_long_slippery_bridge():
    bridge = Maze(["H" * 30, "S" + "." * 28 + "G", "H" * 30], slip=0.1)
    assert set(tdlab.solve(bridge).policy[30:59].tolist()) == {3}
