"""The list of live traces, in episodes long enough that it grows and is pruned."""

import numpy as np
import pytest

import tdlab

STATES = 700


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("lam", [0, 0.3, 0.97, 1])
def test_it_gives_the_same_bits_as_a_trace_for_every_pair(lam, tmp_path):
    agent = tdlab.Sarsa(actions=3, alpha=1e-3, gamma=1, lam=lam, trace="accumulating", seed=0)
    q, z, rng = np.zeros((STATES, 3)), np.zeros((STATES, 3)), np.random.default_rng(0)
    action = agent.act(state := 0)
    for step in range(2000):
        next_state, reward = int(rng.integers(STATES if step % 3 else 4)), rng.normal()
        agent.observe(next_state, reward)
        if step == 1001:
            agent.save(tmp_path / "agent.npz")
            agent = tdlab.load(tmp_path / "agent.npz")
        next_action = agent.act(next_state)
        z[state, action] += 1
        q += 1e-3 * (reward + q[next_state, next_action] - q[state, action]) * z
        z = np.where(lam * z > 1e-8, lam * z, 0)
        state, action = next_state, next_action
    np.testing.assert_array_equal([agent.action_values(state) for state in range(STATES)], q)
    assert agent.batch.job.learner.update_rule.traces.live["count"][0] == np.count_nonzero(z)
