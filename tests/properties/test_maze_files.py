"""A map, as text or as a spreadsheet saves it."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from properties.inputs import clear_errors, one_of, saved, seeded, with_slips
from properties.rules import check_model

from tdlab import Maze
from tdlab.envs.make import resolve

SLIPS = st.sampled_from([*"SG#.C \t\n\r,;|\"'0q\ufeff\xa0\x0c\u2028", '""', ", ", "\n\n", "nan"]) | st.text(
    max_size=2
)
LEGENDS = one_of(None, "=floor", "=wall", "0=wall,1=start", ";=wall", "S=goal", {",": "trap"}, {" ": "start"})


@st.composite
def maps(draw):
    """Rows in the default letters."""
    height, width = draw(st.integers(1, 4)), draw(st.integers(1, 5))
    cells = list(draw(st.text("...#SGXHC", min_size=height * width, max_size=height * width)))
    cells[draw(st.integers(0, len(cells) - 1))] = "S"
    return ["".join(row) for row in np.reshape(cells, (height, width))]


@st.composite
def typed(draw, rows):
    between, quote = draw(
        one_of(("", ""), (" ", ""), (",", ""), (", ", ""), (";", ""), ("\t", ""), (",", '"'))
    )
    quote *= len(rows[0]) > 1
    case, ending = draw(one_of(str.upper, str.lower)), draw(one_of("\n", "\n\n", " \n"))
    return "".join(between.join(quote + cell + quote for cell in case(row)) + ending for row in rows)


@seeded(100)
@given(maps(), st.data(), one_of("utf-8", "utf-8-sig", "utf-16"))
def test_any_way_of_typing_a_map_gives_that_map(write, rows, data, encoding):
    path = write("map.csv", data.draw(typed(rows)).encode(encoding))
    assert resolve(path).maze.text == "\n".join(rows)


@seeded(300)
@given(maps().flatmap(typed).flatmap(lambda text: with_slips(text, SLIPS)).flatmap(saved), LEGENDS)
@example(b"S" + b"\r" * 300_000 + b"G", None)
def test_any_file_gives_a_maze_or_says_where_it_is_wrong(write, data, legend):
    with clear_errors(naming="map.txt"):
        maze = resolve(write("map.txt", data), {"legend": legend}).maze
        assert Maze(maze.text, **maze.settings) == maze
        check_model(maze.model)
