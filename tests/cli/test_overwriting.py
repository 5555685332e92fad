"""No output replaces an input, from the command or from Python."""

import importlib
import os
import py_compile
import sys
from pathlib import Path

import pandas as pd
import pytest

import tdlab
from tdlab.experiments.execution import runner

INPUTS = {
    "maze.csv": "S,.,G\n",
    "log.csv": "state,action,reward,next_state,terminated\na,go,1,b,1\n",
    "study.toml": 'env = "maze.csv"\n[baselines]\nold = "rule.py:left"\n',
    "rule.py": "def left(state):\n    return 0\n",
    "drawn_map.py": "MAP = 'S.G'\n",
    "imports.py": "import drawn_map, tdlab\nenv = tdlab.Maze(drawn_map.MAP)\n",
    "opens.py": "import pathlib, tdlab\nenv = tdlab.Maze(pathlib.Path('maze.csv').read_text())\n",
    "registers.py": "import gymnasium\n",
}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name, text in INPUTS.items():
        Path(name).write_text(text)
    py_compile.compile("drawn_map.py")
    os.symlink("maze.csv", "soft.png")
    os.link("maze.csv", "hard.csv")
    yield
    for module in ("drawn_map", "registers"):
        sys.modules.pop(module, None)
    assert {name: Path(name).read_text() for name in INPUTS} == INPUTS


@pytest.mark.parametrize(
    "line",
    [
        "compare study.toml --csv maze.csv",
        "compare study.toml --csv study.toml",
        "compare study.toml --csv rule.py",
        "compare study.toml --csv hard.csv",
        "compare study.toml --plot soft.png",
        "compare imports.py:env --csv drawn_map.py",
        "compare opens.py:env --csv maze.csv",
        "compare registers:FrozenLake-v1 --csv registers.py",
        "train soft.png --save maze.csv",
        "train mountain-car --features rule.py:left --save rule.py",
        "train cliff --save new.png --plot ./new.png",
        "fit log.csv --save log.csv",
    ],
)
def test_a_command_refuses_before_it_learns(command, monkeypatch, line):
    monkeypatch.setattr(runner, "run_all", lambda *_: pytest.fail("it ran"))
    monkeypatch.setattr(tdlab.Agent, "learn", lambda *_, **__: pytest.fail("it learned"))
    ran = command(line)
    assert ran.status == 2
    assert "would overwrite" in ran.err
    assert len(ran.err.splitlines()) == 1


def test_only_an_agent_may_replace_the_agent_that_a_command_read(command):
    assert command("train maze.csv --steps 100 --save a.npz").status == 0
    assert command("train a.npz --steps 100 --alpha 0.1 --save ./a.npz").status == 0
    assert "would overwrite" in command("export a.npz a.npz --format csv").err
    agent = tdlab.load("a.npz")
    assert agent.steps == 200
    agent.save("a.npz")


def test_python_refuses_under_any_name(tmp_path, monkeypatch):
    agent = tdlab.QLearning("maze.csv")
    result = tdlab.compare("maze.csv", "q-learning", seeds=2, episodes=2, workers=1)
    for name in ("page.html", "film.gif"):
        os.symlink("maze.csv", name)
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path.parent)
        for write, name in [
            (agent.save, "maze.csv"),
            (result.to_csv, "hard.csv"),
            (lambda path: tdlab.export(agent, path), "maze.csv"),
            (lambda path: tdlab.report(agent, path), "page.html"),
            (lambda path: tdlab.gif(agent, path), "film.gif"),
        ]:
            with pytest.raises(ValueError, match=r"would overwrite maze\.csv"):
                write(Path(tmp_path.name, name))


def test_python_keeps_source_files():
    importlib.import_module("drawn_map")
    agent = tdlab.QLearning("imports.py:env")
    for name in ("imports.py", "drawn_map.py"):
        with pytest.raises(ValueError, match="would overwrite"):
            agent.save(name)


@pytest.mark.parametrize(
    ("name", "write"),
    [("log.parquet", "to_parquet"), ("log.csv.gz", "to_csv"), ("log.xlsx", "to_excel")],
)
def test_python_keeps_a_log_of_any_format(name, write):
    getattr(pd.read_csv("log.csv"), write)(name, index=False)
    with pytest.raises(ValueError, match="would overwrite"):
        tdlab.fit(name).save(name)


def test_an_input_is_kept_after_an_edit_and_its_name_is_free_once_it_has_moved():
    Path("mine.csv").write_text("S,G\n")
    agent = tdlab.QLearning("mine.csv")
    Path("mine.csv").write_text("S,.,.,G\n")
    with pytest.raises(ValueError, match="would overwrite"):
        tdlab.export(agent, "mine.csv")
    os.rename("mine.csv", "moved.csv")
    for _ in range(2):
        tdlab.export(agent, "mine.csv")
    assert len(pd.read_csv("mine.csv")) > 0


def test_what_tdlab_wrote_may_be_read_and_written_again():
    agent = tdlab.QLearning("maze.csv")
    tdlab.export(agent, "out.csv")
    first = tdlab.base.files.read_text("out.csv", 10**6)
    tdlab.export(agent, "out.csv")
    assert Path("out.csv").read_bytes().decode() == first
    Path("out.csv").write_text(INPUTS["log.csv"])
    with pytest.raises(ValueError, match="would overwrite"):
        tdlab.export(tdlab.fit("out.csv"), "out.csv")
