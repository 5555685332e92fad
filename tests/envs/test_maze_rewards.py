import numpy as np
import pytest

import tdlab

LEGEND = "a=goal:1,b=goal:10,d=hole:-10"


@pytest.fixture
def exits():
    return tdlab.Maze(["a.S...b", "ddddddd"], legend=LEGEND, step_reward=0)


def paid(maze, state, action):
    return maze.model.outcomes["reward"][maze.model.first[state * 4 + action]]


def test_the_discount_chooses_between_exits(exits):
    assert [tdlab.solve(exits, gamma).start_value for gamma in (0.25, 0.5)] == [0.25, 1.25]
    assert paid(exits, 2, 1) == -10


@pytest.mark.parametrize("kind", ["floor", "wall", "start", "goal", "trap", "hole", "cliff"])
def test_any_kind_of_cell_may_have_its_own_reward(kind):
    maze = tdlab.Maze("Sq.G", legend={"q": f"{kind}:2.5"})
    assert (paid(maze, 0, 3), paid(maze, 2, 2), paid(maze, 0, 0), paid(maze, 2, 3)) == (2.5, 2.5, -1, 100)


def test_own_rewards_survive_copies_and_files(exits, tmp_path):
    assert (exits.text, exits.legend) == ("a.S...b\nddddddd", LEGEND)
    assert tdlab.Maze(exits.text, **exits.settings) == exits == exits.replace(slip=0.1).replace(slip=0)
    assert exits.replace(legend="a=goal:2").legend == "a=goal:2,b=goal:10,d=hole:-10"
    (tmp_path / "m.toml").write_text(
        f'name = "maze"\nstep_reward = 0\nlegend = "{LEGEND}"\nmap = """{exits}"""'
    )
    assert tdlab.Maze.read(tmp_path / "m.toml") == exits
    tdlab.QLearning(exits).save(tmp_path / "a.npz")
    assert tdlab.load(tmp_path / "a.npz").task.fixed_maze == exits
    tdlab.compare(exits, "q-learning", seeds=2, episodes=5, out=tmp_path / "study")
    stored = tdlab.load(tmp_path / "study").arms[0].final_model
    np.testing.assert_array_equal(stored.outcomes["reward"], exits.model.outcomes["reward"])


def test_any_symbol_may_carry_a_reward():
    maze = tdlab.Maze("+10,S,0,G,a,A", legend="+10=goal:10,0=floor,G=goal:3,a=trap:-2,A=trap:-4,z=goal:7")
    np.testing.assert_array_equal(maze.grid.rewards, [[10, np.nan, np.nan, 3, -2, -4]])
    np.testing.assert_array_equal(maze.replace().grid.rewards, maze.grid.rewards)


def test_a_hole_is_no_short_cut_past_costly_cells():
    maze = tdlab.Maze("HSmma", legend="m=floor:-500,a=goal:-300")
    assert tdlab.solve(maze).start_value == -1300


@pytest.mark.parametrize("meaning", ["goal:", "goal:ten", "goal:nan", "goal:inf"])
def test_a_bad_reward_is_refused(meaning):
    with pytest.raises(ValueError, match="reward of 'a'"):
        tdlab.Maze("Sa", legend=f"a={meaning}")


def test_a_maze_draws_itself_in_a_notebook(exits):
    page = exits.replace(name="<b>")._repr_html_()
    assert (page.count("<rect"), page.count(">H −10<"), page.count("<b>")) == (14, 7, 0)
