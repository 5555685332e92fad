"""The experiments whose folders stand beside this file. tdlab 0.1.0 wrote each with seeds=2."""

import os

import gymnasium

import tdlab


def step(state, action, rng):
    state = max(state + (1 if action == (rng.random() < 0.8) else -1), 0)
    return state, -1.0, state == 3


walk = tdlab.Simulator(lambda rng: 0, step, actions=2, max_steps=20)


class Corridor(gymnasium.Env):
    """It draws no random numbers, so its runs do not depend on the seed that it is given."""

    observation_space, action_space = gymnasium.spaces.Discrete(4), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += int(action)
        return self.place, -float(os.environ.get("TOLL", "1")), self.place == 3, False, {}


class Timid(tdlab.Rule):
    shade = 0.5

    def next_value(self, values, policy, run, state, action):
        return values.get(state, action) - self.shade


def lake():
    return gymnasium.Wrapper(gymnasium.make("FrozenLake-v1"))


STUDIES = {
    "simulator": {"env": walk},
    "rule": {"env": "cliff", "algos": Timid},
    "live": {"env": Corridor},
    "live_random": {"env": lake},
    "model": {"env": tdlab.Model.from_table(gymnasium.make("FrozenLake-v1").unwrapped.P, start=0)},
    "tiles": {"env": "mountain-car", "features": tdlab.Tiles(8)},
    "ten_tilings": {"env": "CartPole-v1", "features": tdlab.Tiles(10)},
    "baseline": {"env": "cliff", "max_steps": 30, "baselines": {"up": lambda state: 0}},
}


def run(name, **more):
    return tdlab.compare(**{"algos": "sarsa", "episodes": 10, "workers": 1} | STUDIES[name] | more)
