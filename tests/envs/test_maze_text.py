"""Reading maps, from strings and files."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tdlab.envs.maze.maze import Maze

CLEAN = "#####\n#S.X#\n#..G#\n#####"


def joined(delimiter, cell="{}"):
    return "\n".join(delimiter.join(map(cell.format, row)) for row in CLEAN.split())


FORMS = {
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "lower case": CLEAN.lower(),
    "frozen lake's floor": CLEAN.replace(".", "F"),
    "indented": CLEAN.replace("\n", "\n\t  "),
    "trailing spaces": CLEAN.replace("\n", " \t\n"),
    "blank lines around": f"\n  \n{CLEAN}\n\n \n",
    "double-spaced": CLEAN.replace("\n", "\n\n"),
    "spaces for floor": CLEAN.replace(".", " "),
    "spaces between cells": joined(" "),
    "commas": joined(","),
    "commas and spaces": joined(", "),
    "semicolons": joined(";"),
    "tabs": joined("\t"),
    "quoted": joined(",", '"{}"'),
    "empty cells for floor": joined(",").replace(".", ""),
    "in the middle of a sheet": ",,,,,,\n," + joined(",").replace("\n", ",\n,") + ",\n,,,,,,",
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_reads_like_the_clean_one(text, tmp_path):
    assert Maze(text).text == CLEAN
    for encoding in ("utf-8", "utf-16"):
        (tmp_path / "maze.txt").write_bytes(text.removeprefix("\ufeff").encode(encoding))
        assert Maze.read(tmp_path / "maze.txt").text == CLEAN


@pytest.mark.parametrize(
    ("text", "legend", "expected"),
    [
        ("Wa-g", "w=wall, a=start, -=floor", "#S.G"),
        ("StTx", {"t": "trap", "T": "wall"}, "SX#X"),
        ("Sx", {"X": "wall"}, "S#"),
        ("2,0,1\n0.0,0,10", {0: "floor", 1: "wall", 2: "start", 10: "goal"}, "S.#\n..G"),
        ("Home grass\nlava G", "home=start,grass=floor,lava=hole", "S.\nHG"),
        ("S\t\t\n\t\tG", "=floor", "S..\n..G"),
        ("S  \n  G", {" ": "floor"}, "S..\n..G"),
        ("S,=G", {",": "floor", "=": "wall"}, "S.#G"),
        ("#S##\n#  #\n##G#", None, "#S##\n#..#\n##G#"),
    ],
)
def test_legends(text, legend, expected):
    assert Maze(text, legend=legend).text == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.txt", "\n  S...\n  ..qG", ":3:5: unknown cell 'q'; name it with --legend"),
        ("m.txt", "S . .\n. q G", ":2:3: unknown cell 'q'"),
        ("m.txt", "S..\n.G\n...", ":2:3: this row has 2 cells and the first has 3"),
        ("m.txt", "S. G\n....", ":1:1: unknown cell 'S.'; name it with --legend (a space separates"),
        ("m.txt", "S.\n.G\n\nS.\n.G", ":4:1: a blank line comes before this row"),
        ("m.txt", "..G", ": the map has no start"),
        ("m.txt", " \n", ": the map is empty"),
        ("m.csv", '"S","."\n".","lava"', ":2:5: unknown cell 'lava'"),
        ("m.csv", "q,S", ":1:1: unknown cell 'q'"),
        ("m.csv", "S,,G", ":1:3: an empty cell is floor only inside a walled map"),
        ("m.toml", '# S.q\nslip = 0.1\nmap = """\n  ...\n  S.q\n"""', ":5:5: unknown cell 'q'"),
        ("m.toml", 'map = ["S.", ".q"]', ":1:16: unknown cell 'q'"),
        ("m.toml", 'map = "SG"\ngama = 0.9', ": unknown setting 'gama'; did you mean 'gamma'?"),
        ("m.toml", 'map = "SG"\ngamma = 2', ": gamma must be from 0 to 1"),
        ("m.toml", "gamma = 1", ": no map"),
        ("m.toml", "map = SG", ": not valid TOML"),
    ],
)
def test_errors_give_the_place_in_the_file(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match="^" + re.escape(f"{tmp_path / name}{message}")):
        Maze.read(tmp_path / name)


def test_toml_holds_settings_that_can_be_overridden(tmp_path):
    path = tmp_path / "lake.toml"
    path.write_bytes('\ufeffslip = 0.1\r\ngamma = 0.9\r\nmap = "S~G"\r\n[legend]\r\n"~" = "hole"'.encode())
    assert Maze.read(path, slip=0.2) == Maze("SHG", slip=0.2, gamma=0.9, name="lake.toml")
    assert Maze.read(path, legend="~=trap").text == "SXG"


def test_a_map_beyond_the_limit_is_refused():
    with pytest.raises(ValueError, match="limit of 25,000,000 cells"):
        Maze(["S" * 5001] * 5000)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=600)
@given(st.text() | st.text("SSG#.. \t\n\r,;\"'0q"), st.sampled_from([None, "=floor", "0=wall"]))
def test_any_text_gives_a_maze_or_a_value_error(text, legend):
    try:
        maze = Maze(text, legend=legend)
    except ValueError as error:
        message = str(error)
    else:
        assert Maze(maze.text) == maze
        assert maze.model.start.sum() == pytest.approx(1)
        return
    assert re.match(r"maze(:[1-9]\d*:[1-9]\d*)?: ", message)
