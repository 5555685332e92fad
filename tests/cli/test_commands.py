import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import tdlab
from tdlab import loading

LISTING = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
import tdlab.__main__
"""
OPTIONAL = {
    *("pandas", "pyarrow", "matplotlib", "PIL", "bs4", "filelock"),
    *("scipy.stats", "scipy.sparse", "scipy.optimize", "loky", "psutil", "distributed", "starlette"),
    "tdlab.experiments.store.folder",
}


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("line", "printed", "needless"),
    [
        ("--help", "compare", {"numba", "scipy"}),
        ("compare cliff --seeds 4", "Differ?", {"rich"}),
        # At γ = 1, a candidate that loops is scored with scipy.sparse.
        ("train cliff --gamma 0.99 --seed 0", "optimal", {"rich", "scipy.special", "tdlab.experiments"}),
    ],
)
def test_a_command_imports_only_what_it_needs(line, printed, needless):
    plain = {name: text for name, text in os.environ.items() if name not in ("FORCE_COLOR", "TTY_COMPATIBLE")}
    words = [sys.executable, "-c", LISTING, *line.split()]
    ran = subprocess.run(words, capture_output=True, encoding="utf-8", env=plain, check=True)
    loaded = set(ran.stderr.splitlines()[-1].split())
    assert printed in ran.stdout
    assert "typer" in loaded
    assert not loaded & (OPTIONAL | needless)


def test_in_a_terminal_a_result_is_in_colour(command, monkeypatch):
    plain = command("solve cliff").out
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    coloured = command("solve cliff").out
    assert coloured != plain == re.sub(r"\x1b\[[\d;]*m", "", coloured)


def test_train_saves_what_python_would_learn_and_evaluate_reads_it(command):
    flags = "--algo sarsa --steps 20k --seed 1 --alpha linear:0.4:0.1 --max-steps 80 --no-mask"
    trained = command(f"train Taxi-v4 {flags} --save a.npz --json").json
    agent = tdlab.train(
        "Taxi-v4", "sarsa", steps=20_000, seed=1, alpha="linear:0.4:0.1", max_steps=80, mask=False
    )
    np.testing.assert_array_equal(tdlab.load("a.npz").q, agent.q)
    assert trained["value"] == agent.evaluate().value
    assert command("evaluate a.npz --json").json == trained


def test_train_resumes_a_saved_agent(command):
    command("train cliff --steps 1000 --alpha linear:0.5:0 --save a.npz")
    assert "alpha has reached 0" in command("train a.npz").err
    assert command("train a.npz --steps 500 --alpha linear:0.1:0 --save a.npz --json").json["steps"] == 1500


def test_evaluate_in_another_env_loads_the_agent_once(command, monkeypatch):
    tdlab.Sarsa("cliff", seed=0).save("a.npz")
    loads, load = [], loading.load
    monkeypatch.setattr(loading, "load", lambda *given, **own: loads.append(given) or load(*given, **own))
    result = command("evaluate a.npz --env cliff --env-arg step_reward=-2 --json").json
    assert (result["optimal_value"], len(loads)) == (-25, 1)


def test_evaluate_judges_an_agent_from_your_own_loop_in_the_env_that_is_named(command):
    agent = tdlab.QLearning(actions=4, alpha=1, gamma=0.5, seed=0)
    for _ in range(30):
        right = agent.act(0) == 3
        agent.observe(1, float(right), terminated=True)
    agent.save("a.npz")
    Path("map.txt").write_text("SG")
    result = command("evaluate a.npz --env map.txt --json").json
    assert (result["gamma"], result["value"]) == (0.5, result["optimal_value"])


def test_running_out_of_memory_is_named(command, monkeypatch):
    monkeypatch.setattr(loading, "load", Mock(side_effect=MemoryError))
    assert command("evaluate a.npz") == (2, "", "tdlab: out of memory\n")


def test_the_bootstrap_needs_no_metric_that_was_not_measured(command):
    line = "compare gridworld --seeds 4 --steps 50 --metric hazards --bootstrap"
    assert "Bootstrap of reward_per_step" in command(line).out
    assert command(line, "--json").json["bootstrap"][0]["metric"] == "reward_per_step"


def test_json_is_strict_where_a_figure_is_infinite(command):
    result = command("train cliff --steps 3 --json").json
    assert (result["value"], result["loops"]) == (None, True)


def test_compare_sweeps_and_gives_pythons_figures(command):
    result = command(
        "compare cliff --algo sarsa,q-learning --alpha 0.1,0.5 --seeds 10 --episodes 50 --json"
    ).json
    expected = tdlab.compare("cliff", alpha=[0.1, 0.5], seeds=10, episodes=50).summary()
    assert [row["mean_return"] for row in result["summary"]] == expected["mean_return"].tolist()


def test_solve_reads_a_map_with_a_legend_and_settings(command):
    Path("map.txt").write_text("wwwww\nwa-gw\nwwwww\n")
    line = "solve map.txt --legend w=wall,a=start,g=goal,-=floor --env-arg goal_reward=10"
    assert command(line, "--json").json["start_value"] == 9
    assert "###S⇒  ⇒  G ###" in command(line).out


def test_gymnasium_takes_arguments_and_modules(command):
    Path("my_lakes.py").write_text(
        "import gymnasium\ngymnasium.register('MyLake-v0', 'gymnasium.envs.toy_text:FrozenLakeEnv')"
    )
    result = command("solve my_lakes:MyLake-v0 --env-arg is_slippery=false --gamma 0.5 --json").json
    assert result["start_value"] == 0.5**5


def test_list_names_envs_and_algorithms(command):
    assert {"treasure", "windy", "sarsa"} <= set(command("list").out.split())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train cliff --gamma 1.5", "gamma must be from 0 to 1"),
        ("train cliff --alpha nan", "alpha must be"),
        ("train cliff --steps many", "--steps must be a number"),
        ("train cliff --algo sarza", "did you mean 'sarsa'"),
        ("train Pendulum-v1", "continuous actions"),
        ("train FrozenLake-v1 --env-arg slipery=true", "slipery"),
        ("train cliff --save nowhere/a.npz", "does not exist"),
        ("train map.txt --save ./map.txt", "would overwrite"),
        ("watch map.txt --save map.txt", "would overwrite"),
        ("solve bad.txt", "bad.txt:1:3: unknown cell 'q'"),
        ("solve Pendulum-v1", "continuous"),
        ("evaluate map.txt", "not a tdlab agent"),
        ("compare cliff --seeds 1e9", "GB of memory"),
    ],
)
def test_bad_input_exits_2_with_one_message(command, line, message):
    Path("map.txt").write_text("S.G")
    Path("bad.txt").write_text("S.qG")
    status, out, err = command(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert Path("map.txt").read_text() == "S.G"


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_saves_what_was_learned(tmp_path):
    eager = "from tdlab.base import progress as p; p.BAR_AFTER = p.LINE_EVERY = 0; import tdlab.__main__"
    words = "train cliff --steps 1e11 --alpha 0.1 --epsilon 1 --save a.npz"
    line = [sys.executable, "-c", eager, *words.split()]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        next(said for said in process.stderr if said.startswith("Learning"))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert tdlab.load(tmp_path / "a.npz").steps > 0
