import dataclasses
import random
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest

import tdlab

BONUS = 1.0
COSTS = [0.0, 0.5, 2]


class Shop(NamedTuple):
    stock: int
    open: bool


def reset(rng):
    return Shop(rng.integers(3), True), 0


def shelve(stock):
    return min(max(stock, 0), 40)


def step(state, action, rng):
    shop, heat = state
    stock = shelve(shop.stock + len(action) - rng.choice([1, 4, 6], p=[0.5, 0.25, 0.25]))
    reward = BONUS * rng.normal() + stock / 10 - COSTS[stock % 3]
    return (
        (Shop(stock, rng.random() < 0.8), min(heat + 0.5, 9) * (action != "no")),
        reward,
        rng.random() < 0.02,
    )


def legal(state):
    return ["no", "some", "plenty"] if state[0].open else ["no", "some"]


SHOP = tdlab.Simulator(reset, step, actions=["no", "some", "plenty"], legal=legal, max_steps=60)
IN_PYTHON = dataclasses.replace(SHOP, compile=False)


@pytest.mark.slow
@pytest.mark.parametrize("given", [{}, {"lam": 0.8, "alpha": "visits:0.7"}], ids=str)
def test_compiling_does_not_change_the_answer(given):
    compiled, python = (tdlab.Sarsa(env, seed=1, **given) for env in (SHOP, IN_PYTHON))
    assert (compiled.task.how, python.task.how) == ("compiled", "run as Python, since compile is off")
    np.testing.assert_array_equal(compiled.learn(steps=30_000).returns, python.learn(steps=30_000).returns)
    np.testing.assert_array_equal(compiled.q, python.q)
    assert compiled.states == python.states
    assert len(compiled.states) > 512  # so the table has grown
    assert compiled.evaluate(20).mean_return == python.evaluate(20).mean_return


def test_illegal_actions_are_never_recommended_even_in_a_state_never_met():
    agent = tdlab.Sarsa(SHOP, seed=0)
    agent.learn(steps=20_000)
    closed = [
        state for state in agent.states if not state[0].open and agent.visits[agent.states.index(state)]
    ]
    assert {agent.predict(state) for state in closed} == {"no", "some"}
    assert agent.action_values((Shop(99, False), 0)).tolist() == [0, 0, -np.inf]


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize(("saved_in", "resumed_in"), [(SHOP, SHOP), (IN_PYTHON, SHOP), (SHOP, IN_PYTHON)])
@pytest.mark.parametrize("steps", [500, 20_000])
def test_it_resumes_bit_for_bit_compiled_or_not(saved_in, resumed_in, steps, tmp_path):
    straight, first = tdlab.Sarsa(SHOP, seed=0), tdlab.Sarsa(saved_in, seed=0)
    straight.learn(steps=2 * steps), first.learn(steps=steps), first.save(path := tmp_path / "agent.npz")
    assert tdlab.load(path).predict(first.states[5]) == first.predict(first.states[5])
    resumed = tdlab.load(path, env=resumed_in)
    resumed.learn(steps=steps)
    np.testing.assert_array_equal(resumed.q, straight.q)


@pytest.mark.slow
def test_in_compare_each_run_equals_its_agent_and_a_baseline_meets_the_same_seeds():
    def rule(state):
        return "some" if state[0].stock < 5 else "no"

    compiled, python = (
        tdlab.compare(env, "sarsa", seeds=5, episodes=150, baselines={"today": rule})
        for env in (SHOP, IN_PYTHON)
    )
    np.testing.assert_array_equal(compiled["sarsa"].returns[3], tdlab.Sarsa(SHOP, seed=3).learn(150).returns)
    assert compiled.runs().equals(python.runs())
    low, high = tdlab.evaluate(SHOP, rule).interval
    assert abs(compiled["today"].returns.mean() - (low + high) / 2) < 1.6 * (
        high - low
    )  # four errors of the two
    assert "sarsa earns" in str(compiled)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("env", ["cliff", lambda: gym.make("Blackjack-v1")])
def test_a_baseline_works_on_any_env(env):
    def rule(state):
        return int(state[0] < 17) if env != "cliff" else 0 if state == 36 else 1 if state == 35 else 3

    result, expected = (
        tdlab.compare(env, "sarsa", seeds=4, episodes=250, baselines={"today": rule}),
        tdlab.evaluate(env, rule),
    )
    assert abs(result["today"].returns.mean() - expected.mean_return) <= 4 * np.sqrt(2 / 1000) * (
        not expected.exact
    )


def test_a_changed_global_is_not_stale(monkeypatch):
    compiled, python = (tdlab.Sarsa(env, seed=0) for env in (SHOP, IN_PYTHON))
    compiled.learn(steps=100), python.learn(steps=100)
    monkeypatch.setitem(globals(), "BONUS", 50.0)
    compiled.learn(steps=100), python.learn(steps=100)
    assert compiled.task.how == "compiled"
    np.testing.assert_array_equal(compiled.q, python.q)


def counter(step, **more):
    return tdlab.Simulator(lambda rng: 0, step, actions=2, **more)


def escaping(state, action, rng):
    return state, np.random.rand(), True  # noqa: NPY002


def sly(state, action, rng):
    return state, eval("random.random()", {"random": random}), True


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (escaping, "np.random.rand at test_simulator.py:"),
        (lambda state, action, rng: (state, random.choice([1, 2]), True), "random.choice at"),
        (sly, "other results from the same seed"),
        (lambda state, action, rng: (state, float(Path("a").name == "a"), True), "does not compile at"),
        (lambda state, action, rng: (1j, 1, True), "a state holds a complex"),
    ],
)
def test_what_cannot_be_trusted_compiled_runs_as_python_with_one_line(step, reason, capsys):
    agent = tdlab.QLearning(counter(step))
    said = capsys.readouterr().err
    assert (said.count("\n"), reason in said) == (1, True)
    assert agent.learn(episodes=50).returns.min() > 0


class Broke(Exception):
    pass


LADDER = np.zeros(3000)


def climbing(state, action, rng):
    if state == 2000 and rng.random() < 2:
        raise Broke(state)
    return state + 1, 1.0, False


def test_an_exception_reaches_the_user_as_their_own_and_keeps_what_was_learned():
    agent = tdlab.QLearning(counter(climbing))
    with pytest.raises(Broke, match="2000") as raised:
        agent.learn(steps=5000)
    assert (agent.task.how, raised.traceback[-1].name, agent.steps) == ("compiled", "climbing", 2000)
    assert agent.learn(steps=10).steps == 10


def test_indices_are_checked():
    agent = tdlab.QLearning(counter(lambda state, action, rng: (state + 1, LADDER[state], False)))
    with pytest.raises(IndexError, match="index 3000 is out of bounds"):
        agent.learn(steps=5000)


@pytest.mark.parametrize("compile_", [True, False])
def test_a_table_that_outgrows_its_limit_stops_and_keeps_what_was_learned(compile_):
    agent = tdlab.QLearning(
        counter(lambda s, a, rng: (rng.random(), 1.0, False), compile=compile_), max_memory=1
    )
    with pytest.warns(UserWarning, match="max_memory is 1 MB"):
        assert agent.learn(steps=10**7).stopped == "max_memory"
    assert (agent.q > 0).sum() == agent.steps > 1000


@pytest.mark.slow
def test_a_simulator_without_end_is_judged_per_step():
    endless = counter(lambda state, action, rng: (0, float(action), False))
    assert list(tdlab.compare(endless, seeds=2).means[0]) == ["reward_per_step"]
    assert tdlab.train(endless, steps=1000, quiet=True).evaluate().gain == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: counter(lambda s, a, rng: (s, 0)), r"must return \(state, reward, terminated\)"),
        (lambda: counter(lambda s, a, rng: (s, None, False)), "its reward was None"),
        (lambda: counter(climbing, legal=lambda s: []), "allows no action"),
        (lambda: counter(climbing, legal=lambda s: [1, 1]), "booleans"),
        (lambda: counter(climbing, legal=lambda s: [7]), "7 is not from 0 to 1"),
        (lambda: counter(lambda s, a, rng: (np.nan, 0, False)), "NaN"),
        (lambda: tdlab.Simulator(reset, step, actions=["a", "a"]), "listed twice"),
        (lambda: tdlab.Simulator(reset, None, actions=2), "must be a function"),
    ],
)
def test_a_bad_simulator_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tdlab.Sarsa(make())


@pytest.mark.slow
def test_from_the_command(command):
    shop = Path(__file__).parents[2] / "examples" / "inventory.py"
    Path("shop.py").write_text(shop.read_text())
    result = command("compare shop.py:env --baseline shop.py:top_up --seeds 4 --steps 20k --json").json
    assert [row["algo"] for row in result["summary"]] == ["top_up", "sarsa", "q-learning"]
    assert "would overwrite" in command("train shop.py:env --save shop.py").err
    assert "shop.py:env" in command("train shop.py").err


def test_real_valued_states_are_keys_only_if_they_agree_exactly():
    ladder = counter(lambda s, a, rng: (1.1 ** int(rng.integers(12)), float(a == 1), False), max_steps=50)
    agent = tdlab.QLearning(ladder, gamma=0, epsilon=1, seed=0)
    agent.learn(steps=3000)
    assert [agent.predict(1.1**power) for power in range(12)] == [1] * 12


def test_common_idioms_compile():
    idioms = counter(lambda s, a, rng: (np.clip(s + 2 * a - 1, 0, 5), float(s == 5), False))
    assert tdlab.Sarsa(idioms).task.how == "compiled"


def test_states_that_cannot_be_saved_are_named_before_any_work(command):
    Path("odd.py").write_text(
        "import tdlab\nenv = tdlab.Simulator(lambda _: 1j, lambda s, a, _: (s, 0, True), 2, compile=False)"
    )
    status, _, err = command("train odd.py:env --save a.npz")
    assert (status, err.count("\n"), "1j cannot be saved" in err) == (2, 1, True)


def _first_levels(rng):
    return rng.integers(0, 3, 5)


def _pour(levels, tank, rng):
    levels[tank] = (levels[tank] + rng.integers(1, 3)) % 4  # in place, as people do
    return levels, levels.sum() / 2, rng.random() < 0.05


TANKS = tdlab.Simulator(_first_levels, _pour, actions=3, legal=lambda levels: range(1 + levels.max() % 3))


@pytest.mark.parametrize("saved_compiled", [True, False])
def test_states_that_are_arrays_compile_and_resume_either_way(saved_compiled, tmp_path):
    envs = {compiled: dataclasses.replace(TANKS, compile=compiled) for compiled in (True, False)}
    straight, first = tdlab.Sarsa(envs[False], seed=0), tdlab.Sarsa(envs[saved_compiled], seed=0)
    straight.learn(steps=4000), first.learn(steps=2000), first.save(path := tmp_path / "agent.npz")
    resumed = tdlab.load(path, env=envs[not saved_compiled])
    resumed.learn(steps=2000)
    assert (first if saved_compiled else resumed).task.how == "compiled"
    np.testing.assert_array_equal(resumed.q, straight.q)
    assert resumed.predict(np.array(straight.states[7])) == straight.predict(straight.states[7])


@pytest.mark.slow
def test_an_array_may_change_its_kind():
    env = tdlab.Simulator(_first_levels, lambda state, action, rng: (state / 2, 0.0, True), actions=2)
    assert tdlab.Sarsa(env).task.how == "compiled"


def _summed(levels, action, rng):
    """NumPy adds up a long array in another order than Numba."""
    return levels * rng.random(100).sum() / 50, 0.0, True


@pytest.mark.slow
def test_array_states_that_differ_in_their_last_digits_run_as_python_with_features_too():
    env = tdlab.Simulator(lambda rng: rng.random(2), _summed, actions=2)
    assert "run as Python, since at call" in tdlab.Sarsa(env, features="tiles", low=0, high=1).task.how
