"""A size line, a header or an index column is no part of a map."""

import pandas as pd
import pytest

from tdlab.envs.make import resolve
from tdlab.envs.maze.maze import Maze

LEGEND = "0=floor,1=wall,2=start,3=goal"
GRIDS = {
    "numbers": pd.DataFrame([[2, 0, 1, 0], [0, 0, 0, 0], [1, 0, 0, 3]]),
    "letters": pd.DataFrame(map(list, ["S.#.", "....", "#..G"])),
}
WRITERS = {
    "header.csv": lambda grid, path: grid.to_csv(path, index=False),
    "both.csv": lambda grid, path: grid.to_csv(path),
    "both.tsv": lambda grid, path: grid.to_csv(path, sep="\t"),
    "named index.csv": lambda grid, path: grid.to_csv(path, index_label="row"),
    "letters.csv": lambda grid, path: grid.to_csv(path, index=False, header=list("ABCD")),
    "r.csv": lambda grid, path: grid.set_axis([1, 2, 3]).to_csv(path, header=["V1", "V2", "V3", "V4"]),
    "printed.txt": lambda grid, path: grid.to_string(path),
    "both.csv.gz": lambda grid, path: grid.to_csv(path),
    "both.xlsx": lambda grid, path: grid.to_excel(path),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("grid", GRIDS)
def test_a_header_and_an_index_are_left_out(name, grid, tmp_path):
    WRITERS[name](GRIDS[grid], tmp_path / name)
    args = {"legend": LEGEND} if grid == "numbers" else {}
    assert Maze.read(tmp_path / name, **args).text == "S.#.\n....\n#..G"
    assert resolve(tmp_path / name, args).maze.text == "S.#.\n....\n#..G"


@pytest.mark.parametrize(
    "size",
    [
        "3,5",
        "5 3",
        "3 x 5",
        "3;5;;;",
        "3\t5",
        "3\n5",
        "rows=3 cols=5",
        "Level 1",
        "# Maze A\n3 5",
        "type octile\nheight 3\nwidth 5\nmap",
    ],
)
@pytest.mark.parametrize(
    "rows", ["#####\n#S G#\n#####", "1,1,1,1,1\n1,2,0,3,1\n1,1,1,1,1", "11111\n12031\n11111"]
)
def test_a_size_line_is_left_out(size, rows):
    assert Maze(f"\n{size}\n{rows}", legend=LEGEND).text == "#####\n#S.G#\n#####"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,1,2,3\n0,0,0,0", ".#SG\n...."),
        ("0,1,2,3\n0,0,0,3", ".#SG\n...G"),
        ("0,1\n2,3", ".#\nSG"),
        ("2,2\n0,0\n3,0", "SS\n..\nG."),
        ("0,0\n1,0\n2,0\n3,0", "..\n#.\nS.\nG."),
        ("0,1,S\n2,0,3", ".#S\nS.G"),
        ("0,2,0\n1,0,3", ".S.\n#.G"),
        ("0003\n0110\n2000", "...G\n.##.\nS..."),
        (".,1\n2,1\n3,1", ".#\nS#\nG#"),
        ("2\n0\n3", "S\n.\nG"),
        ("2\nS.\n.G", "S.\n.G"),
        ("0,S,.\n1,.,.\n2,.,.\n3,.,G", "S.\n..\n..\n.G"),
    ],
)
def test_cells_that_only_look_like_numbering_stay(text, expected):
    assert Maze(text, legend=LEGEND).text == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2\n2,0,3", ":1:1: the first row could be a header"),
        ("0,1\n2,1\n0,1\n3,1", "the first row could be a header"),
        ("3 2\n2 0\n1 0\n3 0", "the first row could be the map's size"),
        ("slip=0.2\nS..G", "remove this line if it is a title"),
        ("3,5\nS..G\n....", ":1:1: .* its size, 2 by 4"),
    ],
)
def test_what_is_left_open_is_asked(text, message):
    with pytest.raises(ValueError, match=message):
        Maze(text, legend=LEGEND)


@pytest.mark.parametrize("text", ["0,1,2,3\n4,0,0,3", "0,4,0\n1,0,0\n2,0,1\n3,0,3", "0,1,2\nS,0,0\n1,1,G"])
def test_valid_cells_are_neither_dropped_nor_kept_on_a_guess(text):
    with pytest.raises(ValueError, match=r"could be (a header|an index)"):
        Maze(text, legend="0=floor,1=wall,2=hole,3=goal,4=start")


def test_a_row_that_spells_a_title_stays():
    assert Maze("map\nS.G", legend="m=wall,a=floor,p=wall").text == "#.#\nS.G"
