"""A maze's TOML and an experiment's TOML."""

import datetime
import json
from unittest import mock

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from properties.inputs import FLOATS, INTEGERS, WORDS, clear_errors, nested, one_of, saved, seeded, with_slips
from properties.rules import check_model
from properties.test_maze_files import maps

import tdlab
from tdlab.envs.maze import maze
from tdlab.experiments.execution import runner
from tdlab.experiments.spec import toml_file

MEANT = one_of(
    *["cliff", "treasure", "mountain-car", "FrozenLake-v1", "room.txt", "none.py:x", "sarsa", "monte-carlo"],
    *[
        "boltzmann",
        "linear:1:0",
        "visits:2",
        "tiles:4",
        "bins",
        "replacing",
        "2%",
        "T=wall",
        "S.G",
        "returns",
    ],
)
INNER_KEYS = one_of("", "T", "slip", "name", "schedule", "start", "features", "env_args", "baselines", "out")
VALUES = nested(
    st.one_of(INTEGERS, FLOATS, st.booleans(), WORDS, MEANT, st.just(datetime.date.min)), INNER_KEYS
)
SLIPS = st.sampled_from([*"=[]{}\"'\\#,.\n -", '"""', "\\u", "[settings]\n", "[" * 2000, "9" * 5000])
MAZE_SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "slip": st.floats(0, 0.5),
        "kings_moves": st.booleans(),
        "step_reward": st.integers(-9, 9),
        "gamma": st.floats(0, 1),
        "max_steps": st.integers(1, 99),
        "name": st.text(st.characters(min_codepoint=128, codec="utf-8")),
    },
)


def literal(value):
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(key)} = {literal(item)}' for key, item in value.items())}}}"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)


def as_toml(table):
    return "".join(f"{key} = {literal(value)}\n" for key, value in table.items())


@st.composite
def spoilt(draw, table, keys):
    """With odd values for some of the `keys`, or slips in the text."""
    text = as_toml(table | draw(st.dictionaries(st.sampled_from(keys), VALUES, max_size=2)))
    return draw(
        one_of(*[st.just(text)] * 4, with_slips(text, SLIPS).flatmap(saved)).flatmap(lambda kind: kind)
    )


@st.composite
def mazes(draw):
    table = {"map": draw(maps()), **draw(MAZE_SETTINGS)}
    return draw(spoilt(table, [*maze.SETTINGS, "map", "legend", "text"]))


@seeded(50)
@given(maps(), MAZE_SETTINGS, st.booleans())
def test_a_maze_written_as_toml_is_read_back(write, rows, settings, listed):
    text = as_toml({"map": rows} if listed else {}) + as_toml(settings)
    text += "" if listed else 'map = """\n{}\n"""'.format("\n".join(rows))
    path = write("room.toml", text)
    assert tdlab.Maze.read(path) == tdlab.Maze(rows, **{"name": "room.toml"} | settings)
    assert toml_file.merged(path, {}) == {"env": path}


@pytest.mark.slow
@seeded(250)
@given(mazes())
@example('map = "S.HG"\nstep_reward = -1e308')
@example('map = "SSCG"\nslip = 5e-324')
@example(f'map = "S.G"\ngamma = {10**400}')
@example(f'map = "S.G"\nmax_steps = 0x{"f" * 5000}')
def test_any_toml_gives_a_maze_or_a_clear_error(write, data):
    with clear_errors():
        check_model(tdlab.Maze.read(write("room.toml", data)).model)


KEYS = sorted({*toml_file.KEYS, "envs", "max-steps", "seed", "client"} - {"out", "scheduler"})
"""Without those that would write to a folder or call an address."""


@pytest.mark.slow
@seeded(300)
@given(
    one_of({"env": "cliff", "seeds": 2}, {"env": "room.txt", "seeds": 2, "steps": 9}).flatmap(
        lambda table: spoilt(table, KEYS)
    )
)
def test_any_toml_gives_a_plan_or_a_clear_error(write, data):
    write("room.txt", "S.G")
    with clear_errors(), mock.patch.object(runner, "run_all"):
        assert list(tdlab.compare(write("study.toml", data)))


@seeded(50)
@given(VALUES, one_of("out", "settings.out", "settings.env_args", "settings.settings"))
def test_any_folder_or_table_is_taken_or_refused_by_the_name_of_the_file(write, value, key):
    with clear_errors(naming="study.toml"):
        assert (
            toml_file.merged(write("study.toml", as_toml({"env": "cliff", key: value})), {})["env"] == "cliff"
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('evn = "cliff"\ngamma = 0.9', "study.toml: unknown key 'evn'; did you mean 'env'"),
        ('mpa = "S.G"\nslip = 0.1', "study.toml: unknown key 'mpa'; did you mean 'map'"),
        (
            '[experiment]\nenv = "cliff"',
            r"study.toml: it names no env and has no map; .* above any \[table\]",
        ),
        ('env = "study.toml"', "study.toml: an experiment, not an env"),
    ],
)
def test_a_file_that_is_neither_kind_is_not_taken_for_one(write, text, message):
    with pytest.raises(ValueError, match=message):
        tdlab.compare(write("study.toml", text))
