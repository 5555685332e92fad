"""With many actions, the cached best and greedy actions always equal those of a search."""

import numpy as np
import pytest

import tdlab


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("actions", [12, 40])
@pytest.mark.parametrize("has_masks", [False, True])
def test_the_cache_follows_every_update(actions, has_masks):
    """Whole rewards with α = 1 and γ = 0 make ties come and go."""
    rng = np.random.default_rng(0)
    agent = tdlab.QLearning(actions=actions, alpha=1, gamma=0, epsilon=0, seed=0)
    legal = rng.random((3, actions)) < (0.6 if has_masks else 2)
    q = np.where(legal, 0.0, -np.inf)
    for _ in range(3000):
        state = int(rng.integers(3))
        action = int(q[state].argmax() if rng.random() < 0.5 else rng.choice(np.flatnonzero(legal[state])))
        q[state, action] = reward = int(rng.integers(2 * actions))
        agent.update(state, action, reward, state, terminated=True, legal=legal[state])
        is_greedy = q[state] == q[state].max()
        assert agent.predict(state) == is_greedy.argmax()
        assert np.array_equal(agent.probabilities(state), is_greedy / is_greedy.sum())
