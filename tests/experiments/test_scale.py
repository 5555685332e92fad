import os
import socket
import subprocess
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest
from distributed import Client, LocalCluster

import tdlab
from tdlab.experiments.execution import dask_backend, processes
from tdlab.experiments.execution.work_queue import WorkQueue

UNGUARDED = """
import os, time, gymnasium, tdlab
from gymnasium.envs.toy_text import FrozenLakeEnv
from tdlab.experiments.execution import processes
processes.MEASURE_SECONDS = processes.MIN_REMAINING_SECONDS = 0
PARENT, notes = os.getpid(), os.path.abspath("helped")

class Lake(FrozenLakeEnv):
    def close(self):
        if os.getpid() != PARENT:
            with open(notes, "a") as file:
                file.write("x")
        elif os.path.exists("kept/experiment.json"):  # a run waits until a helper has warmed up and done one
            while not os.path.exists(notes) or os.path.getsize(notes) < 2:
                time.sleep(0.02)

gymnasium.register("Lake-v0", "__main__:Lake", max_episode_steps=100)
tdlab.compare(lambda: gymnasium.Wrapper(gymnasium.make("Lake-v0")),
              seeds=8, episodes=30, workers=2, out="kept")
"""


def live_lake():
    return gym.Wrapper(gym.make("FrozenLake-v1"))


@pytest.mark.slow
def test_helper_processes_serve_a_script_with_no_guard(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, timeout=300)
    assert (done.returncode, b"one process" in done.stderr) == (0, False), done.stderr
    assert len((tmp_path / "helped").read_text()) >= 2
    expected = tdlab.compare(live_lake, seeds=8, episodes=30, workers=1)
    for arm, other in zip(tdlab.load(tmp_path / "kept"), expected, strict=True):
        np.testing.assert_equal(arm.results(slice(None)), other.results(slice(None)))


@pytest.mark.slow
def test_an_env_that_cannot_be_sent_runs_here(monkeypatch, capsys, assert_same):
    monkeypatch.setattr(processes, "MEASURE_SECONDS", 0)
    monkeypatch.setattr(processes, "MIN_REMAINING_SECONDS", 0)
    lock, tried, call = threading.Lock(), threading.Event(), processes._call_helpers
    monkeypatch.setattr(processes, "_call_helpers", lambda *arguments: (call(*arguments), tried.set()))

    class Locked(gym.Wrapper):
        def step(self, action):
            self.has_run = True
            return super().step(action)

        def close(self):
            with lock:
                assert not hasattr(self, "has_run") or tried.wait(100)

    result = tdlab.compare(lambda: Locked(gym.make("FrozenLake-v1")), seeds=4, episodes=9, workers=2)
    assert "cannot be sent to another process" in capsys.readouterr().err
    assert_same(result, tdlab.compare(live_lake, seeds=4, episodes=9, workers=1))


def test_a_random_baseline_draws_by_its_own_seed():
    given = {"episodes": 10, "baselines": {"coin": np.full((16, 4), 0.25)}}
    both, alone = (tdlab.compare(live_lake, "sarsa", seeds=seeds, **given)["coin"] for seeds in ([0, 1], [1]))
    np.testing.assert_array_equal(both.lengths[1], alone.lengths[0])
    assert both.lengths[0].tolist() != both.lengths[1].tolist()


@pytest.fixture(scope="module")
def client():
    quiet = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    quiet |= {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=1, **quiet) as local, Client(local) as connected:
        yield connected


@pytest.mark.slow
def test_dask_gives_the_same_runs_though_a_worker_is_killed(client, tmp_path, assert_same):
    here, mark = os.getpid(), tmp_path / "killed"

    class Fatal(gym.Wrapper):
        def step(self, action):
            result = super().step(action)
            if result[1] and os.getpid() != here and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), 9)
            return result

    envs, given = ["cliff", lambda: Fatal(gym.make("FrozenLake-v1"))], {"seeds": 12, "episodes": 100}
    result = tdlab.compare(envs, client=client, **given)
    assert mark.exists()
    assert_same(result, tdlab.compare(envs, workers=1, **given))


@pytest.mark.slow
def test_a_folder_is_checked_where_its_new_runs_will_be_done(client, tmp_path):
    here = os.getpid()

    def make():
        return gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda _: float(os.getpid() == here))

    tdlab.compare(make, "sarsa", seeds=1, episodes=5, out=tmp_path)
    with pytest.raises(ValueError, match="was run again"):
        tdlab.compare(make, "sarsa", seeds=2, episodes=5, out=tmp_path, client=client)


def test_ctrl_c_stops_the_threads_and_keeps_their_finished_runs(tmp_path, monkeypatch):
    report = WorkQueue.report

    def interrupt(queue):
        report(queue)
        if any(tmp_path.glob("runs/*.npz")):
            raise KeyboardInterrupt

    monkeypatch.setattr(WorkQueue, "report", interrupt)
    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        tdlab.compare("cliff", "sarsa", seeds=400, steps=2_000_000, workers=2, out=tmp_path)
    assert threading.active_count() <= before
    with pytest.warns(UserWarning, match="unfinished"):
        assert 0 < len(tdlab.load(tmp_path).seeds) < 400


OWN = """
import tdlab
GOAL = 4

def step(state, action, rng):
    state = max(state + (1 if action == (rng.random() < 0.8) else -1), 0)
    return state, -1.0, state == GOAL

env = tdlab.Simulator(lambda rng: 0, step, actions=2, max_steps=50)

class Timid(tdlab.Rule):
    shade = 0.5

    def next_value(self, values, policy, run, state, action):
        return values.get(state, action) - self.shade
"""


@pytest.mark.slow
def test_users_simulators_and_rules_reach_workers_that_lack_their_files(client, command, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    line = "compare own.py:env --algo own.py:Timid --set shade=0.25 --seeds 1 --episodes 30 --json"
    assert command(line, "--scheduler", client.scheduler.address).json == command(line).json


def test_an_unreachable_scheduler_is_named(command, monkeypatch, tmp_path):
    monkeypatch.setattr(dask_backend, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        status, _, error = command("compare cliff --out kept --scheduler", address)
    assert status == 2
    assert f"cannot reach a Dask scheduler at '{address}'" in error
    assert not (tmp_path / "kept").exists()


@pytest.mark.slow
def test_a_missing_file_is_said_to_be_missing_on_the_cluster(client, tmp_path):
    def make():
        return gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda _: (tmp_path / "pay").stat())

    with pytest.raises(FileNotFoundError, match="on the Dask cluster"):
        tdlab.compare(make, "sarsa", seeds=1, episodes=1, client=client)
