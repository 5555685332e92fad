"""Models for the solver's tests, built without the rest of tdlab."""

import gymnasium
import numpy as np

from tdlab.mdp.model import OUTCOME, Model


def build(rows, start=0, **fields):
    """`rows[s][a]` lists (probability, next state, reward, terminated)."""
    pairs = [[outcome for outcome in pair if outcome[0] > 0] for state in rows for pair in state]
    flat = [outcome for pair in pairs for outcome in pair]
    outcomes = np.array([(r, s, end, end and r > 0, False) for _, s, r, end in flat], OUTCOME)
    first = np.cumsum([0, *map(len, pairs)])
    start = np.eye(1, len(rows), start)[0] if isinstance(start, int) else np.asarray(start, float)
    return Model(len(rows[0]), first, np.array([o[0] for o in flat], float), outcomes, start, **fields)


def go(state, reward=0.0):
    return [(1.0, state, reward, False)]


def end(reward=0.0):
    return [(1.0, 0, reward, True)]


def from_gymnasium(name):
    env = gymnasium.make(name)
    table = env.unwrapped.P
    rows = [[table[s][a] for a in range(env.action_space.n)] for s in range(len(table))]
    return build(rows, env.unwrapped.initial_state_distrib, max_steps=env.spec.max_episode_steps)


def from_arrays(probability, next_state, reward, terminated):
    """From arrays of states × actions × outcomes, starting in state 0."""
    states, actions, each = next_state.shape
    outcomes = np.zeros(next_state.shape, OUTCOME)
    outcomes["next_state"], outcomes["reward"], outcomes["terminated"] = next_state, reward, terminated
    probability = np.broadcast_to(probability, next_state.shape).flatten()
    first = np.arange(states * actions + 1) * each
    return Model(actions, first, probability, outcomes.ravel(), np.eye(1, states)[0])


def slippery_grid(side):
    """−1 a step from one corner to the other, slipping to each side one time in ten."""
    y, x = np.divmod(np.arange(side * side, dtype=np.int32), side)
    moves = ((-1, 0), (0, 1), (1, 0), (0, -1))
    to = [np.clip(y + dy, 0, side - 1) * side + np.clip(x + dx, 0, side - 1) for dy, dx in moves]
    to = np.array([[to[a], to[(a + 1) % 4], to[a - 1]] for a in range(4)]).transpose(2, 0, 1)
    return from_arrays([0.8, 0.1, 0.1], to, -1.0, to == side * side - 1)


def scattered(states, actions, each, ending=0.0):
    """Random rewards, and next states drawn from everywhere."""
    rng = np.random.default_rng(0)
    shape = (states, actions, each)
    reward = rng.random((states, actions, 1)) - 1
    return from_arrays(1 / each, rng.integers(states, size=shape), reward, rng.random(shape) < ending)
