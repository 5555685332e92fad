import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import tdlab
from tdlab.checkpoint import archive
from tdlab.experiments.store import runs

SMALL = {"seeds": 6, "episodes": 20}


def live_lake(**args):
    return lambda: gym.Wrapper(gym.make("FrozenLake-v1", **args))


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize(
    ("env", "given"),
    [
        (["cliff", "windy"], {"episodes": 20, "alpha": [0.1, 0.5], "last": 5, "metric": "hazards"}),
        ("cliff", {"steps": 300, "max_steps": [20, None], "initial_q": np.full((48, 4), -3.0)}),
        ("cliff", {"episodes": 5, "max_steps": 30, "baselines": {"up": lambda state: 0}}),
        (live_lake(), {"episodes": 20}),
    ],
)
def test_a_folder_loads_as_it_was_run(env, given, tmp_path, assert_same):
    result = tdlab.compare(env, seeds=[7, 2**63 + 1, 3, 0], out=tmp_path, **given)
    loaded = tdlab.load(tmp_path)
    assert_same(loaded, result)
    assert (loaded.command, loaded.versions, loaded.finding) == (
        result.command,
        result.versions,
        result.finding,
    )
    assert loaded.versions["tdlab"] == tdlab.__version__


def test_only_what_is_missing_is_run(tmp_path, ran, assert_same):
    tdlab.compare("cliff", "sarsa", seeds=[1, 4], episodes=20, out=tmp_path)
    wider = {"alpha": [0.1, 0.5], **SMALL}
    expected = tdlab.compare("cliff", **wider)
    everything = set(ran)
    ran.clear()
    assert_same(tdlab.compare("cliff", out=tmp_path, **wider), expected)
    stored = {("sarsa", 0.1, 1), ("sarsa", 0.1, 4)}
    assert ran[0] in stored  # redone as a check
    assert sorted(ran[1:]) == sorted(everything - stored)
    ran.clear()
    assert len(tdlab.compare("cliff", "sarsa", alpha=0.5, seeds=2, episodes=20, out=tmp_path).runs()) == 2
    assert len(ran) == 1
    assert_same(tdlab.load(tmp_path), expected)


def test_a_folder_gathers_the_settings_of_several_commands(tmp_path):
    for alphas in ([0.1, 0.2], [0.3]):
        tdlab.compare("cliff", "sarsa", alpha=alphas, out=tmp_path, **SMALL)
    loaded = tdlab.load(tmp_path)
    assert loaded.summary()["alpha"].tolist() == [0.1, 0.2, 0.3]
    assert len(loaded.command.splitlines()) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"episodes": 21}, "20 episodes, not 21"),
        ({"epsilon": 0.2}, "epsilon is 0.1, not 0.2"),
        ({"algos": "q-learning", "gamma": 0.5}, "gamma is 1.0, not 0.5"),
        ({"env": "windy"}, "it is on cliff"),
        ({"env_args": {"cliff_reward": -50}}, r"the env cliff has changed \(its model\)"),
        ({"env_args": {"slip": 0.1}, "max_steps": [30, 40]}, "the env cliff has changed"),
    ],
)
def test_a_changed_experiment_is_refused(change, message, tmp_path, ran):
    first = {"env": "cliff", "algos": "sarsa", "out": tmp_path, **SMALL}
    tdlab.compare(**first)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(ValueError, match=message):
        tdlab.compare(**first | change)
    assert len(ran) == 6
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_learners_with_fewer_seeds_are_loaded_too(tmp_path):
    given = {"episodes": 20, "out": tmp_path}
    tdlab.compare("cliff", seeds=3, **given)
    tdlab.compare("cliff", "expected-sarsa", seeds=12, **given)
    with pytest.warns(UserWarning, match="3 of its 3 learners, on the 3 seeds .* done. For the rest"):
        assert len(tdlab.load(tmp_path).runs()) == 9
    tdlab.compare("cliff", "sarsa", alpha=[0.3, 0.4], seeds=1, **given)
    with pytest.warns(UserWarning, match="Left out.*: sarsa alpha=0.3, sarsa alpha=0.4. .*all 12 seeds"):
        assert len(tdlab.load(tmp_path).runs()) == 9


def test_loading_says_that_a_function_was_the_metric(tmp_path):
    def worst(arm):
        return -arm.returns.mean(axis=1)

    result = tdlab.compare("cliff", metric=worst, out=tmp_path, **SMALL)
    with pytest.warns(UserWarning, match=r"function as its metric.*best\(metric="):
        assert str(tdlab.load(tmp_path).best(metric=worst)) == str(result.best())
    tdlab.compare("cliff", metric="hazards", out=tmp_path, **SMALL)
    assert tdlab.load(tmp_path).metric == "hazards"


@pytest.mark.slow
def test_a_rule_is_known_by_its_code_and_is_not_needed_to_load(tmp_path, assert_same):
    def rule(scale):
        class Timid(tdlab.Rule):
            shade = 0.5

            def next_value(self, values, policy, run, state, action):
                return scale * values.get(state, action) - self.shade

        return Timid

    given = {"shade": [0, 1.5], "out": tmp_path, "workers": 1, "seeds": 1, "episodes": 20}
    result = tdlab.compare("cliff", ["sarsa", rule(1.0)], **given)
    assert_same(tdlab.compare("cliff", ["sarsa", rule(1.0)], **given), result)
    assert_same(loaded := tdlab.load(tmp_path), result)
    assert loaded.arm("Timid", shade=1.5).label == "Timid shade=1.5"
    with pytest.raises(ValueError, match=r"the class Timid has changed .*scale"):
        tdlab.compare("cliff", rule(0.9), **given)


def test_what_never_ran_may_be_put_right(tmp_path, ran):
    tdlab.compare(live_lake(), "sarsa", out=tmp_path, **SMALL)
    faulty = {"rule": lambda s: 1 // (s - s)}
    with pytest.raises(ZeroDivisionError):
        tdlab.compare(live_lake(), "sarsa", baselines=faulty, out=tmp_path, **SMALL)
    tdlab.compare(live_lake(), "sarsa", baselines={"rule": lambda s: 1}, out=tmp_path, **SMALL)
    assert [arm.label for arm in tdlab.load(tmp_path)] == ["rule", "sarsa"]
    assert sum(algo == "sarsa" for algo, *_ in ran) == 6 + 2  # one is redone on each reopening


def test_format_1_stays_readable():
    result = tdlab.load(Path(__file__).parent / "format1")
    assert result.envs == ["cliff", "FrozenLake-v1"]
    arm = result.arm("sarsa", env="cliff", alpha=0.5)
    assert arm.returns.tolist() == [[-2184, -65], [-1315, -463]]
    assert len(result.runs()) == 8


CRASHING = """
import itertools, os, sys, gymnasium, tdlab
from tdlab.experiments.store import runs as stored_runs
stored_runs.EVERY_SECONDS, made = 0, itertools.count()

def make():
    if next(made) == 9:
        os.kill(os.getpid(), 9)
    return gymnasium.Wrapper(gymnasium.make("FrozenLake-v1"))

tdlab.compare(make, "sarsa", seeds=12, episodes=20, workers=1, out=sys.argv[1])
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_it_carries_on_after_being_killed(tmp_path, ran, assert_same):
    assert subprocess.run([sys.executable, "-c", CRASHING, tmp_path]).returncode == -signal.SIGKILL
    with pytest.warns(UserWarning, match="unfinished"):
        kept = len(tdlab.load(tmp_path).seeds)
    result = tdlab.compare(live_lake(), "sarsa", seeds=12, episodes=20, workers=1, out=tmp_path)
    assert [seed for *_, seed in ran[1:]] == list(range(kept, 12))
    assert_same(result, tdlab.compare(live_lake(), "sarsa", seeds=12, episodes=20))


def test_a_full_disk_loses_no_stored_run(command, monkeypatch, ran, tmp_path):
    line, write = "compare cliff --algo sarsa --episodes 20 --workers 1 --out kept --seeds", archive.write
    command(line, "4")

    def half(file, *content):
        write(file, *content)
        file.truncate(100)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(archive, "write", half)
        status, _, error = command(line, "8")
    assert status == 2
    assert "cannot write to kept: No space left on device. The runs stored so far are kept" in error
    ran.clear()
    assert command(line, "8").status == 0
    assert [seed for *_, seed in ran[1:]] == [4, 5, 6, 7]


def test_an_error_or_ctrl_c_stores_the_runs_that_had_finished(tmp_path, monkeypatch, ran):
    class Interrupted(gym.Wrapper):
        def reset(self, **options):
            if len(ran) == 5:
                raise KeyboardInterrupt
            return super().reset(**options)

    monkeypatch.setattr(runs, "EVERY_SECONDS", 1e9)
    with pytest.raises(KeyboardInterrupt):
        tdlab.compare(lambda: Interrupted(gym.make("FrozenLake-v1")), workers=1, out=tmp_path, **SMALL)
    with pytest.warns(UserWarning, match="4 of 12 runs"):
        assert tdlab.load(tmp_path).runs()["seed"].tolist() == [0, 1, 2, 3]


def test_a_folder_in_use_is_refused(tmp_path):
    program = "import sys, filelock\nwith filelock.FileLock(sys.argv[1]): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, tmp_path / ".lock"], **pipes) as other:
        other.stdout.readline()
        with pytest.raises(ValueError, match="in use by another process"):
            tdlab.compare("cliff", out=tmp_path, **SMALL)
        other.communicate(b"\n")
    assert len(tdlab.compare("cliff", out=tmp_path, **SMALL)) == 2


def test_damage_and_later_formats_are_named(tmp_path, assert_same):
    with pytest.raises(ValueError, match="holds no experiment"):
        tdlab.load(tmp_path)
    result = tdlab.compare("cliff", out=tmp_path, **SMALL)
    for pattern in ("runs/*.npz", "data/*.npz"):
        path = next(tmp_path.glob(pattern))
        path.write_bytes(path.read_bytes()[:200])
        with pytest.raises(ValueError, match=f"{path.name} is damaged.*delete it"):
            tdlab.load(tmp_path)
        path.unlink()
        if pattern.startswith("data"):
            with pytest.raises(ValueError, match=f"{path.name} is missing; run the experiment again"):
                tdlab.load(tmp_path)
        tdlab.compare("cliff", out=tmp_path, **SMALL)
        assert_same(tdlab.load(tmp_path), result)
    (tmp_path / "experiment.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ValueError, match="upgrade tdlab"):
        tdlab.load(tmp_path)
