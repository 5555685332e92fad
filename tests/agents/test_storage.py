import copy
import json
import sys
from unittest.mock import Mock

import gymnasium as gym
import numpy as np
import pytest
from small_envs import random_model

import tdlab
from tdlab.checkpoint import archive, learner, parts
from tdlab.checkpoint import env as stored_task
from tdlab.engine import build


def saved(agent, tmp_path):
    agent.save(tmp_path / "agent.npz")
    return tmp_path / "agent.npz"


def edited(path, header=None, **changes):
    with np.load(path) as file:
        arrays = {name: file[name] for name in file} | changes
    if header:
        header(data := json.loads(arrays["header"].tobytes()))
        arrays["header"] = np.frombuffer(json.dumps(data).encode(), np.uint8)
    np.savez(path, **arrays)
    return path


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize(
    "env",
    ["treasure", "Taxi-v4", "shortcut-maze", tdlab.Maze("S.X\nC.G", slip=0.13), random_model(0)],
    ids=repr,
)
def test_a_loaded_agent_resumes_bit_for_bit(env, tmp_path):
    given = {"seed": 5, "epsilon": tdlab.Linear(1, 0.1, steps=4000)}
    straight, first = tdlab.Sarsa(env, **given), tdlab.Sarsa(env, **given)
    straight.learn(steps=5000)
    first.learn(steps=2501)
    resumed = tdlab.load(saved(first, tmp_path))
    resumed.learn(steps=2499)
    assert (type(resumed), repr(resumed)) == (tdlab.Sarsa, repr(straight))
    np.testing.assert_array_equal(resumed.q, straight.q)
    np.testing.assert_array_equal(resumed.history.returns, straight.history.returns)


def test_an_agent_saved_inside_a_new_wall_resumes_its_episode(tmp_path):
    scout, gap = tdlab.Sarsa("blocking-maze", env_args={"at": 10**6}, seed=0), 3 * 9 + 8
    while scout.batch.runs["position"][0] != gap:
        scout.learn(steps=1)
    straight = tdlab.Sarsa("blocking-maze", env_args={"at": scout.steps}, seed=0)
    straight.learn(steps=scout.steps)
    resumed = tdlab.load(saved(straight, tmp_path))
    straight.learn(steps=100), resumed.learn(steps=100)
    np.testing.assert_array_equal(resumed.visits, straight.visits)


def test_a_full_model_is_grown_before_the_next_observe(tmp_path):
    agent = tdlab.QLearning(actions=2, planning=1, seed=0)
    agent.act("start")
    full = {"credit.model.used.outcomes": np.array(255)}
    loaded = tdlab.load(edited(saved(agent, tmp_path), **full))
    assert loaded.batch.job.learner.update_rule.model.pool.shape[1] > 256


@pytest.mark.parametrize(
    ("given", "changes"),
    [
        ({"lam": 0.9}, {"credit.traces.listed.weight": np.full(256, 3)}),
        ({"planning": 1}, {"credit.tried.action": np.zeros((512, 3), np.uint32)}),
    ],
)
def test_lists_that_would_lead_beyond_the_last_action_are_refused(given, changes, tmp_path):
    agent = tdlab.QLearning(actions=3, seed=0, **given)
    for _ in range(5):
        agent.act("here")
        agent.observe("here", -1.0)
    with pytest.raises(ValueError, match="a part of the learner"):
        tdlab.load(edited(saved(agent, tmp_path), **changes))


def test_a_live_env_resumes_exactly_between_episodes(tmp_path):
    straight, first = (tdlab.Sarsa("Blackjack-v1", env_args={"natural": True}, seed=0) for _ in range(2))
    straight.learn(episodes=400)
    first.learn(episodes=200)
    resumed = tdlab.load(saved(first, tmp_path))
    resumed.learn(episodes=200)
    np.testing.assert_array_equal(resumed.q, straight.q)


def test_a_users_env_is_passed_again(tmp_path):
    def make():
        return gym.Wrapper(gym.make("Taxi-v4"))

    agent = tdlab.QLearning(make, seed=0)
    agent.learn(steps=500)
    loaded = tdlab.load(path := saved(agent, tmp_path))
    np.testing.assert_array_equal(loaded.q, agent.q)
    with pytest.raises(ValueError, match="pass it again"):
        loaded.learn(steps=1)
    with pytest.raises(ValueError, match="other states or actions"):
        tdlab.load(path, env="cliff")
    assert tdlab.load(path, env=make).learn(steps=10).steps == 10


def test_loading_imports_nothing_that_the_file_names(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    path = saved(tdlab.Sarsa("Blackjack-v1", env_args={"natural": True}), tmp_path)
    agent = tdlab.load(edited(path, lambda header: header["env"]["gymnasium"].update(id="planted:Env-v0")))
    assert agent.live is None
    assert "planted" not in sys.modules


def test_the_file_is_plain_arrays_with_a_version(tmp_path):
    agent = tdlab.train("cliff", steps=1000, quiet=True)
    with np.load(saved(agent, tmp_path), allow_pickle=False) as file:
        assert all(file[name].dtype != object for name in file)
        assert file["format_version"] == archive.FORMAT
        np.testing.assert_array_equal(file["q"], agent.q)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = saved(tdlab.Sarsa("cliff"), tmp_path)
    before = path.read_bytes()

    def fail(file, *_):
        file.write(b"half")
        raise OSError("disk full")

    monkeypatch.setattr(archive, "write", fail)
    with pytest.raises(OSError, match="disk full"):
        tdlab.Sarsa("windy").save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "upgrade tdlab"),
        ({"q": np.zeros((3, 3))}, "damaged"),
        ({"run.state": 10**9}, "damaged"),
        ({"history.returns": np.zeros(5)}, "damaged"),
        ({"observer.visits": np.zeros(5)}, "damaged"),
        ({"model.next_state": np.full(192, 999, np.uint32)}, "damaged"),
        ({"q": np.array([{}], object)}, "damaged"),
        ({"run.steps": 2**63 - 1}, "damaged"),
        ({"run.action": 0.5}, "run.action is not as it should be"),
        ({"model.reward": np.zeros(1)}, "model.reward is not as it should be"),
    ],
)
def test_a_file_that_is_not_right_is_refused(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        tdlab.load(edited(saved(tdlab.Sarsa("CliffWalking-v1"), tmp_path), **changes))


def test_to_frame_has_a_row_for_each_state_with_an_action():
    agent = tdlab.train(tdlab.Maze("S.G"), steps=5000, quiet=True)
    frame = agent.to_frame()
    assert frame[["state", "action"]].to_numpy().tolist() == [[0, 3], [1, 3]]
    np.testing.assert_array_equal(frame["q(3)"], agent.q[:2, 3])


@pytest.mark.parametrize("bug", [KeyError, AttributeError, TypeError, ValueError, IndexError, RuntimeError])
@pytest.mark.parametrize(
    ("module", "function"),
    [(build, "assemble"), (parts, "fill_in"), (stored_task, "_without_env"), (learner, "_settings")],
)
def test_a_bug_in_the_loader_is_not_called_damage(module, function, bug, tmp_path, monkeypatch):
    path = saved(tdlab.Sarsa("cliff"), tmp_path)
    monkeypatch.setattr(module, function, Mock(side_effect=bug("a slip")))
    with pytest.raises(bug, match="a slip") as caught:
        tdlab.load(path)
    assert "damaged" not in str(caught.value)


def test_an_agent_with_a_count_for_each_dimension_can_be_copied():
    agent = tdlab.Sarsa("mountain-car", features=tdlab.Tiles(8, [4, 6], low=(-1, -0.1)))
    assert copy.deepcopy(agent).features == agent.features


def test_a_loaded_agent_may_be_saved_to_its_own_file(tmp_path):
    agent = tdlab.load(path := saved(tdlab.Sarsa("cliff"), tmp_path))
    agent.learn(steps=10)
    assert tdlab.load(saved(agent, path.parent)).steps == 10
