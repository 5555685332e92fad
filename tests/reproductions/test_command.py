import os
import subprocess
import sys
from pathlib import Path

import pytest

from tdlab.reproductions import Row, registry, reproduce, theory
from tdlab.reproductions.programs import gridworld


def test_without_a_name_it_lists_them(command):
    assert [line.split()[0] for line in command("reproduce").out.splitlines()] == registry.NAMES
    assert "Example 6.5" in command("reproduce --json").json["windy"]


def test_it_prints_ours_beside_the_reference_and_writes_the_figure(command):
    out = " ".join(command("reproduce russell-norvig").out.split())
    assert "column 0 0.74531 exact 0.7453 ±0.00005 computed agrees" in out
    assert "4 of 4 rows agree" in out
    assert Path("russell-norvig.png").read_bytes().startswith(b"\x89PNG")


def test_json_and_another_file(command):
    result = command("reproduce windy --json --plot wind.svg").json
    exact, missed = result["rows"][0], result["rows"][-1]
    assert (exact["value"], exact["low"], exact["agrees"]) == (15, None, True)
    assert (missed["reference"], missed["source"], missed["agrees"]) == (17, "book", False)
    assert missed["low"] < missed["value"] < missed["high"]
    assert os.listdir() == [result["plot"]] == ["wind.svg"]


@pytest.mark.slow
def test_the_printed_program_runs_by_itself_without_pyplot(command):
    Path("mine.py").write_text(command("reproduce gridworld --source").out, encoding="utf-8")
    assert os.listdir() == ["mine.py"]
    python = [sys.executable, "-X", "utf8", "-X", "importtime"]
    ran = subprocess.run([*python, "mine.py"], capture_output=True, encoding="utf-8", check=True)
    assert Path("gridworld.png").exists()
    assert ran.stdout == command("reproduce gridworld").out
    assert "pyplot" not in ran.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gridwold", "did you mean 'gridworld'?"),
        ("gridworld --plot nowhere/figure.png", "does not exist"),
        ("gridworld --plot .", "not a plain file"),
        ("gridworld --plot notes.txt", ".png, .svg, .pdf"),
        ("gridworld --source --plot figure.png", "leave out --plot"),
        ("--source", "name a reproduction"),
    ],
)
def test_bad_input_is_refused_before_any_work(command, monkeypatch, line, message):
    monkeypatch.setattr(gridworld, "run", lambda figure: pytest.fail("it ran"))
    ran = command(f"reproduce {line}")
    assert (ran.status, ran.out, os.listdir()) == (2, "", [])
    assert message in ran.err


def test_in_python_it_takes_a_function_and_writes_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = reproduce(lambda figure: [Row("one", 1, theory(2))])
    assert "does not reproduce" in str(result)
    assert os.listdir() == []
