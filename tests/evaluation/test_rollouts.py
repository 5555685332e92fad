import itertools

import gymnasium
import numpy as np
import pytest

import tdlab
from tdlab.envs.gym.steps import episode, steps
from tdlab.envs.simulator.simulator import SimulatorEnv
from tdlab.evaluation.rollouts import Plan, greedy_policy, greedy_rollouts, live_rollouts


def reset(rng):
    return 0


def draw(state, action, rng):
    return 0, rng.random(), rng.random() < 0.1


LOTTERY = tdlab.Simulator(reset=reset, step=draw, actions=2, max_steps=50)


class Counter(gymnasium.Env):
    """It changes its observation and its mask in place, and ends at 3."""

    action_space, observation_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Box(0, 9, (1,))

    def reset(self, *, seed=None, options=None):
        self.count, self.mask = np.zeros(1), np.array([True, False])
        return self.count, {"action_mask": self.mask}

    def step(self, action):
        self.count += 1
        self.mask ^= True
        return self.count, 1, self.count[0] == 3, False, {"action_mask": self.mask}


def first_legal(observation, mask):
    return int(mask.argmax())


def test_steps_keep_their_own_observations_and_masks():
    taken = list(episode(Counter(), first_legal, 0))
    assert [(s.observation[0], s.action, s.next_observation[0]) for s in taken] == [
        (0, 0, 1),
        (1, 1, 2),
        (2, 0, 3),
    ]
    assert [step.mask[0] for step in taken] == [True, False, True]
    assert taken[-1].next_mask is None


def test_the_limit_truncates_each_episode_unless_it_terminates_there():
    taken = itertools.islice(steps(Counter(), first_legal, 0, 2), 4)
    assert [step.truncated for step in taken] == [False, True, False, True]
    last = list(episode(Counter(), first_legal, 0, 3))[-1]
    assert (last.terminated, last.truncated, last.cut) == (True, False, False)


@pytest.mark.parametrize("env", [LOTTERY, "FrozenLake-v1"])
def test_paired_episodes_do_not_depend_on_the_ones_before(env):
    agent = tdlab.Agent(env)

    def lengths(limit, paired):
        plan = Plan(0.9, 100, max_steps=limit, paired=paired)
        return greedy_rollouts(agent.task, agent.batch, plan, seed=5)[0].lengths

    assert (lengths(6, True) == np.minimum(lengths(40, True), 6)).all()
    assert (lengths(6, False) != np.minimum(lengths(40, False), 6)).any()


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("plan", [Plan(0.9, 20), Plan(0.9, 20, paired=True), Plan(0.9, 20, steps=70)])
def test_both_loops_play_the_same_episodes(plan):
    agent, env = tdlab.Agent(LOTTERY), SimulatorEnv(LOTTERY)
    (compiled,) = greedy_rollouts(agent.task, agent.batch, plan, seed=3)
    live = live_rollouts(agent.task, env, greedy_policy(agent.batch, env), plan, seed=3)
    assert compiled.lengths.tolist() == live.lengths.tolist()
    assert compiled.discounted == pytest.approx(live.discounted)
    assert 0 < compiled.lengths.sum() <= plan.steps
