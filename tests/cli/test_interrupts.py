"""Ctrl-C, sent by the program itself at the moment that matters."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import tdlab
from tdlab.base import files
from tdlab.checkpoint import archive

PRESS = "import signal, time\npress = lambda *_: signal.raise_signal(signal.SIGINT)\n"


def python(folder, *arguments, **variables):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_a_save_finishes_and_then_the_interrupt_arrives(tmp_path, monkeypatch):
    write = archive.write

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        write(*arguments)

    monkeypatch.setattr(archive, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tdlab.QLearning("cliff", seed=7).save(tmp_path / "a.npz")
    assert tdlab.load(tmp_path / "a.npz").seed == 7
    assert os.listdir(tmp_path) == ["a.npz"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_any_thread_may_write(tmp_path):
    def write():
        with files.replacing(tmp_path / "a") as file:
            file.write(b"whole")

    with ThreadPoolExecutor(1) as pool:
        pool.submit(write).result()
    assert (tmp_path / "a").read_bytes() == b"whole"


@pytest.mark.parametrize("start", [["-m", "tdlab"], ["-mtdlab"], ["bin/tdlab"]])
def test_the_command_is_quiet_during_its_first_import(tmp_path, start):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/tdlab").write_text("from tdlab.cli.main import main\nmain()")
    for folder in (tmp_path, tmp_path / "bin"):
        (folder / "gymnasium.py").write_text(PRESS + "press()")
    done = python(tmp_path, *start, "list")
    assert (done.returncode, done.stderr) == (130, "")


def test_importing_the_library_leaves_ctrl_c_alone(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").write_text("import tdlab")
    (tmp_path / "mine/__main__.py").write_text("import signal\nprint(signal.getsignal(signal.SIGINT))")
    assert "default_int_handler" in python(tmp_path, "-m", "mine", "tdlab").stdout


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    "code",
    [
        "press()",
        "exec('press()')",
        "try:\n    press()\nexcept KeyboardInterrupt:\n    raise ImportError('it failed to load')",
        "type('Dropped', (), {'__del__': press})()\nfor _ in range(6000):\n    time.sleep(0.01)",
    ],
    ids=["plain", "in generated code", "turned into another error", "dropped in a destructor"],
)
def test_the_command_is_quiet_however_the_interrupt_surfaces(tmp_path, code):
    (tmp_path / "mine.py").write_text(PRESS + code)
    done = python(tmp_path, "-m", "tdlab", "solve", "mine.py:env")
    assert (done.returncode, done.stderr) == (130, "")


def test_without_ctrl_c_an_error_of_the_users_keeps_its_traceback(tmp_path):
    (tmp_path / "mine.py").write_text("1 / 0")
    done = python(tmp_path, "-m", "tdlab", "solve", "mine.py:env")
    assert done.returncode == 1
    assert "ZeroDivisionError" in done.stderr


def test_a_worker_does_not_hear_ctrl_c_before_it_can_ignore_it(tmp_path):
    code = """
import loky, signal
from tdlab.base import interrupts
with interrupts.hidden_from_children(), loky.ProcessPoolExecutor(1) as pool:
    print(pool.submit(signal.raise_signal, signal.SIGINT).result())
print(signal.pthread_sigmask(signal.SIG_BLOCK, []))"""
    assert python(tmp_path, "-c", code).stdout.split() == ["None", "set()"]
