"""An evaluation blames only what is at fault, and its intervals allow for what rollouts miss."""

import gymnasium as gym
import numpy as np
import pytest

import tdlab
from tdlab.engine.batch import Batch
from tdlab.stats.intervals import Mean

MACHINE = {
    "new": {"run": [(0.8, "new", 10, False), (0.2, "worn", 10, False)]},
    "worn": {"run": [(1, "scrap", 4, True)], "repair": [(1, "new", -5, False)]},
}
REPAIR, SCRAP = {"new": "run", "worn": "repair"}, {"new": "run", "worn": "run"}


def machine(**given):
    return tdlab.Model.from_table(MACHINE, start="new", **given)


@pytest.mark.parametrize("limit", [None, 100])
def test_a_policy_that_lasts_is_not_blamed_where_lasting_pays(limit):
    result = tdlab.evaluate(machine(max_steps=limit), REPAIR, gamma=0.9)
    assert (result.loops, result.loops_at_a_loss, result.notes) == (True, False, ())
    assert "no gap" in str(result)
    assert "loop" not in str(tdlab.evaluate(machine(max_steps=limit), REPAIR, gamma=0))


def test_without_a_model_lasting_is_blamed_only_where_it_earns_nothing():
    def balance(state):
        return int(state[2] + 0.5 * state[3] + 0.01 * state[0] + 0.1 * state[1] > 0)

    assert tdlab.evaluate("CartPole-v1", balance, episodes=5).notes == ()
    assert "No rollout ended" in str(tdlab.evaluate("MountainCar-v0", lambda _: 1, episodes=5))


@pytest.mark.parametrize(
    ("env", "policy"),
    [
        (machine(), SCRAP),
        ("FrozenLake-v1", lambda _: 1),
        ("gridworld", np.full((25, 4), 0.25)),
        ("CartPole-v1", lambda _: 0),
    ],
)
def test_a_policy_far_short_gets_a_remark_with_advice(env, policy):
    (remark,) = tdlab.evaluate(env, policy, episodes=20).notes
    assert "far short" in remark
    assert "Try" in remark


def test_a_costly_discount_is_named_and_the_policy_is_not_blamed():
    (remark,) = tdlab.evaluate(machine(max_steps=100), SCRAP, gamma=0.1).notes
    assert "discount costs much of the return" in remark
    assert "gets 54," in remark


def test_a_costly_discount_is_named_on_a_task_without_end():
    table = {0: {0: [(1, 0, 1, False)], 1: [(1, 1, 0, False)]}, 1: {0: [(1, 0, 10, False)]}}
    (remark,) = tdlab.evaluate(tdlab.Model.from_table(table, start=0), {0: 0}, gamma=0.05).notes
    assert "gets 1 per step, where 5 is possible" in remark


def gamble(chance, **given):
    return tdlab.Simulator(
        lambda rng: 0,
        lambda state, action, rng: (0, -1e4 if rng.random() < chance else 1.0, True),
        1,
        **given,
    )


def test_cheap_rollouts_find_a_rare_loss():
    mean = tdlab.evaluate(gamble(3e-4, compile=False), lambda _: 0).estimates["mean_return"]
    assert mean.count == 100_000
    assert abs(mean.value - (1 - 3e-4 * 10_001)) < mean.high - mean.low  # four standard errors


@pytest.mark.slow
def test_compiled_rollouts_take_few_calls_and_follow_the_seed(monkeypatch):
    agent, calls, advance = tdlab.QLearning(gamble(3e-4), seed=0), [], Batch.advance
    agent.learn(steps=10)
    monkeypatch.setattr(Batch, "advance", lambda *given: (calls.append(given), advance(*given)))
    result = agent.evaluate()
    assert result.estimates["mean_return"].count == 10**6
    assert len(calls) < 50
    assert agent.evaluate() == result


def test_rollouts_that_agree_say_what_they_could_have_missed():
    result = tdlab.evaluate(gamble(0, compile=False), lambda _: 0, episodes=3000)
    assert result.interval == pytest.approx((0.999, 1.001), abs=1e-5)
    assert "all 3,000 rollouts agree; an outcome as rare as 1 in 1,000 could" in str(result)
    assert Mean.of_rollouts(np.ones(3000), seen=[1, -999]).low == pytest.approx(0, abs=0.01)


def test_an_env_for_rollouts_gets_a_31_bit_seed_and_is_closed():
    events = []

    class Noted(gym.Wrapper):
        def reset(self, *, seed=None, options=None):
            events.append(seed)
            return super().reset(seed=seed)

        def close(self):
            events.append("closed")

    tdlab.evaluate(lambda: Noted(gym.make("FrozenLake-v1")), lambda _: 1, episodes=2)
    assert 0 <= events[-3] < 2**31
    assert events[-2:] == [None, "closed"]
