"""Threads that share an agent."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from small_envs import Corridor

import tdlab
from tdlab.engine import act_observe


@pytest.fixture(autouse=True)
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def together(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


@pytest.mark.parametrize(("env", "steps"), [("cliff", 10**6), (Corridor, 10**4)])
def test_learning_beside_everything_else_gives_what_it_gives_alone(env, steps, tmp_path):
    agent, alone = tdlab.QLearning(env, seed=0), tdlab.QLearning(env, seed=0)
    for learner in (agent, alone):
        learner.learn(steps=1000)

    def meddle():
        for _ in range(5):
            agent.configure(alpha=0.1)
            agent.save(tmp_path / "a.npz")
            assert tdlab.load(tmp_path / "a.npz").q.shape == agent.q.shape
            agent.predict(0)
            agent.evaluate(1)

    together(meddle, *[lambda: agent.learn(steps=steps)] * 3)
    alone.learn(steps=3 * steps)
    assert agent.steps == alone.steps
    np.testing.assert_array_equal(agent.q, alone.q)


def test_an_agent_with_features_answers_while_it_learns_undisturbed():
    agent, alone = (tdlab.Sarsa("MountainCar-v0", seed=0) for _ in range(2))
    agent.predict([-0.5, 0])
    done, asked_at = threading.Event(), set()

    def learn():
        try:
            agent.learn(steps=2 * 10**6)
        finally:
            done.set()

    def ask():
        while not done.wait(0.001):
            agent.predict([-0.5, 0])
            asked_at.add(agent.steps)

    together(ask, learn)
    alone.learn(steps=2 * 10**6)
    np.testing.assert_array_equal(agent.weights, alone.weights)
    assert asked_at - {0, agent.steps}


def test_own_loops_and_learn_take_turns_by_episode():
    agent = tdlab.MonteCarlo(Corridor, seed=0)

    def loop(start):
        for _ in range(300):
            agent.act(start)
            agent.observe(2, 1.0)
            agent.act(2)
            agent.observe(3, 1.0, terminated=True)

    loop(0)
    together(lambda: loop(0), lambda: loop(1), lambda: [agent.learn(1) for _ in range(50)])
    assert agent.episodes == 950
    assert (agent.history.returns == 2).sum() == 900


def test_own_loops_without_end_lose_no_step(monkeypatch):
    monkeypatch.setattr(act_observe, "EPISODE_WAIT", 0.001)
    agent = tdlab.Sarsa(actions=2, seed=0)

    def loop(name):
        for step in range(3000):
            agent.act((name, step))
            agent.observe((name, step + 1), 1.0)

    together(*[lambda name=name: loop(name) for name in "abc"])
    assert agent.steps == 9000


def test_one_episode_may_pass_from_thread_to_thread():
    agent = tdlab.Sarsa(actions=2, seed=0)
    with ThreadPoolExecutor(1) as other:
        for step in range(3):
            other.submit(agent.act, 2 * step).result()
            agent.observe(2 * step + 1, 1.0)
            agent.act(2 * step + 1)
            other.submit(agent.observe, 2 * step + 2, 1.0, step == 2).result()
    assert agent.history.lengths.tolist() == [6]
