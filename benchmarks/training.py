"""`train` with no options. SEEDS=3 in the environment runs only the first three seeds."""

import itertools
import os
from functools import partial

import gymnasium as gym
import numpy as np

import tdlab
from benchmarks import problems, unseen_problems
from benchmarks.scores import Section
from benchmarks.timing import timed

SEEDS = range(101, 101 + int(os.environ.get("SEEDS", 5)))
"""None of them was used while the search was designed."""


def _train(env, algo="q-learning", seed=0):
    return timed(partial(tdlab.train, env, algo, seed=seed, quiet=True))


def _solve_all(title, target, makers, algo, hides_model=False):
    """Each problem is first trained for a few steps, so that no time includes compiling."""
    section, solved = Section(title, target=target), 0
    for name, make in makers.items():
        env = make()
        given = problems.as_simulator(env) if hides_model else env
        tdlab.train(given, algo, steps=100, quiet=True).evaluate(1)
        times, results = [], []
        for seed in SEEDS:
            took, agent = _train(given, algo, seed)
            times.append(took)
            results.append(problems.evaluate_on_model(env, agent) if hides_model else agent.evaluate())
        count = sum(problems.is_solved(name, result) for result in results)
        solved += count >= 0.8 * len(SEEDS)
        gap = max(result.gap / abs(result.optimal_value) for result in results)
        section.line(
            f"{name:<20}{count} of {len(SEEDS)} seeds, worst gap {gap:7.2%}, at most {max(times):5.1f} s"
        )
    section.line(f"solved in four seeds of five: {solved} of {len(makers)}")


def train_q_learning():
    _solve_all("train, Q-learning", "all 24, each in 15 s", problems.PROBLEMS, "q-learning")


def train_sarsa():
    _solve_all("train, SARSA", "22 of 24, each in 15 s", problems.PROBLEMS, "sarsa")


def train_simulators():
    _solve_all(
        "train on simulators", "22 of 24, each in 15 s", problems.PROBLEMS, "q-learning", hides_model=True
    )


def train_unseen():
    _solve_all("train on other families", "none", unseen_problems.PROBLEMS, "q-learning")


def train_quickly():
    quick = {name: partial(str, name) for name in ("Taxi-v4", "FrozenLake-v1", "FrozenLake8x8-v1")}
    _solve_all("train on Gymnasium's small envs", "each in 2 s", quick, "q-learning")


def _reach(section, name, threshold, env, judged_on):
    runs = [_train(env, seed=seed) for seed in SEEDS]
    returns = [tdlab.evaluate(judged_on, agent, episodes=100).mean_return for _, agent in runs]
    section.line(
        f"{name}: {sum(mean >= threshold for mean in returns)} of {len(SEEDS)} reach {threshold:g} "
        f"({min(returns):.4g} to {max(returns):.4g}), in at most {max(took for took, _ in runs):.1f} s"
    )


def train_control():
    section = Section(
        "train on the compiled twins, judged in Gymnasium's own envs", target="their thresholds"
    )
    for name in ("MountainCar-v0", "CartPole-v1", "Acrobot-v1"):
        tdlab.train(name, steps=10, quiet=True)
        _reach(section, name, gym.spec(name).reward_threshold, name, gym.make(name))


def three_way_car():
    env = gym.make("MountainCarContinuous-v0")
    return gym.wrappers.TransformAction(env, lambda push: np.float32([push - 1]), gym.spaces.Discrete(3))


def train_live():
    """It takes minutes a seed."""
    section = Section("train on live envs, in at most 2M steps", target="as stated")
    for name, threshold, env in [
        ("MountainCarContinuous, three actions", 90, three_way_car),
        ("DoorKey-5x5", 0.9, "minigrid:MiniGrid-DoorKey-5x5-v0"),
        ("LunarLander-v3", 200, "LunarLander-v3"),
    ]:
        _reach(section, name, threshold, env, env)


SHELF, DEMAND, DAYS = 21, (2.0, 3.0), 200
ORDERS = list(itertools.product(range(6), range(7)))


def sell(state, order, rng):
    """Two products. Holding costs 1, a lost sale 9 and any order 10. An order takes a day to arrive."""
    first, second, first_coming, second_coming = state
    first, second = first - rng.poisson(DEMAND[0]), second - rng.poisson(DEMAND[1])
    cost = max(first, -9 * first) + max(second, -9 * second) + (10 if order[0] + order[1] else 0)
    first, second = min(max(first, 0) + first_coming, SHELF), min(max(second, 0) + second_coming, SHELF)
    return (first, second, order[0], order[1]), -1.0 * cost, False


def _base_stock(levels, state):
    return tuple(min(max(levels[p] - state[p] - state[2 + p], 0), ORDERS[-1][p]) for p in range(2))


def train_inventory():
    section = Section("train on two products, cost a day", target="at most that of the best base-stock rule")
    shop = tdlab.Simulator(lambda rng: (0, 0, 0, 0), sell, ORDERS, max_steps=DAYS)

    def cost(policy, episodes):
        return -tdlab.evaluate(shop, policy, episodes=episodes).mean_return / DAYS

    rules = [partial(_base_stock, levels) for levels in itertools.product(range(5, 12), range(9, 16))]
    rule = min(rules, key=lambda rule: cost(rule, 50))
    runs = [_train(shop, seed=seed) for seed in SEEDS]
    costs = [cost(agent, 1000) for _, agent in runs]
    section.line(f"base stock {rule.args[0]}: {cost(rule, 1000):.2f}")
    section.line(
        f"train: {min(costs):.2f} to {max(costs):.2f}, in at most {max(took for took, _ in runs):.1f} s"
    )


ALL = (
    *(train_quickly, train_q_learning, train_sarsa, train_simulators, train_unseen),
    *(train_control, train_inventory, train_live),
)
