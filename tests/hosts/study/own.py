"""A user's simulator, live env and rule."""

import math

import gymnasium
import prices

import tdlab


def step(stock, order, rng):
    stock = min(stock + order, 6)
    sold = min(stock, rng.poisson(2))
    return stock - sold, prices.profit(sold, order), False


shop = tdlab.Simulator(lambda rng: 0, step, actions=4, max_steps=20, name="shop")


class Corridor(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(6), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self.place, {}

    def step(self, action):
        self.place = max(0, self.place + (1 if action == (self.np_random.random() < 0.8) else -1))
        return self.place, prices.profit(self.place == 5, 0.1), self.place == 5, False, {}


gymnasium.register("Corridor-v0", "own:Corridor", max_episode_steps=30)


class Mellowmax(tdlab.Rule):
    omega: float = 5.0

    def next_value(self, values, policy, run, state, action):
        best, total = values.best(state), 0.0
        for other in range(values.actions):
            if values.allows(state, other):
                total += math.exp(self.omega * (values.get(state, other) - best))
        return best + math.log(total / values.count_legal(state)) / self.omega
