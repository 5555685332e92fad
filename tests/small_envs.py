"""Small Gymnasium envs for the tests."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from tdlab.mdp.model import from_rows
from tdlab.mdp.rows import ROW


class Script(gym.Env):
    """Replays (observation, reward, terminated, truncated[, mask]) tuples whatever the agent does."""

    def __init__(self, steps, states=4, actions=2, first_mask=None):
        self.observation_space, self.action_space = spaces.Discrete(states), spaces.Discrete(actions)
        self.steps, self.first_mask, self.taken = iter(steps), first_mask, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {} if self.first_mask is None else {"action_mask": np.array(self.first_mask)}

    def step(self, action):
        self.taken.append(action)
        observation, reward, terminated, truncated, *mask = next(self.steps)
        return observation, reward, terminated, truncated, {"action_mask": np.array(mask[0])} if mask else {}


class Recorder(gym.Wrapper):
    """Keeps every transition. Being a wrapper that tdlab does not know, it also keeps the env live."""

    def __init__(self, env):
        super().__init__(env)
        self.transitions = []

    def reset(self, **options):
        self.state, info = super().reset(**options)
        return self.state, info

    def step(self, action):
        result = super().step(action)
        self.transitions.append((self.state, action, result[1], result[0], result[2], result[3]))
        self.state = result[0]
        return result


def model_of(rows, start, actions, **fields):
    """A model from (state, action, probability, next state, reward, terminated) tuples."""
    return from_rows(np.array(rows, ROW), np.array(start, float), actions, str, **fields)


def random_model(seed, states=5, actions=3, missing=0.3, ending=0.15, **fields):
    """Stochastic, with some actions missing, and rewards from a few values so that ties occur."""
    rng, rows = np.random.default_rng(seed), []
    for state in range(states):
        for action in range(actions):
            if action == state % actions or rng.random() >= missing:
                for chance in rng.dirichlet(np.ones(rng.integers(1, 4))):
                    reward = rng.choice([-1, 0, 0, 0.5, 2])
                    rows.append((state, action, chance, rng.integers(states), reward, rng.random() < ending))
    return model_of(rows, rng.dirichlet(np.ones(states)), actions, **fields)


class Corridor(gym.Env):
    """Action 1 moves on and action 0 stays, at a cost of 1, until state 3."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += action
        return self.place, -1.0, self.place == 3, False, {}
