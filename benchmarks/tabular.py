"""SARSA and Q-learning beside JAX, and a live env beside its bare stepping."""

import itertools

import gymnasium as gym
import numpy as np

import tdlab
from benchmarks.timing import baseline, heading, in_turns, overall, rates, seconds

ENVS = ("CliffWalking-v1", "Taxi-v4", "FrozenLake8x8-v1")
LEARNERS = {"sarsa": tdlab.Sarsa, "q-learning": tdlab.QLearning}
SETTINGS = {"alpha": 0.1, "epsilon": 0.1, "gamma": 0.99, "mask": False}
ONE_RUN, EACH_OF_MANY = 8_000_000, 65_536


def learning(agent, env, steps, **settings):
    """The whole of what a user waits for: making the agent, and its learning."""
    return lambda: agent(env, seed=0, **SETTINGS | settings).learn(steps=steps, progress=False)


def _beside_jax(seeds, steps, work):
    ratios = []
    for env, algo in itertools.product(ENVS, LEARNERS):
        theirs = baseline("jax_tabular", env, algo.removesuffix("-learning"), seeds, seeds * steps)
        ours = seeds * steps / seconds(work(env, algo))
        ratios.append(rates(f"{env} {algo}", ours, theirs["wall_steps_per_s"]))
    overall(ratios)


def one_run():
    heading("One run, beside JAX with one seed", "3×, then 5×")
    _beside_jax(1, ONE_RUN, lambda env, algo: learning(LEARNERS[algo], env, ONE_RUN))


def many_seeds():
    def comparing(env, algo):
        return lambda: tdlab.compare(env, algo, seeds=256, steps=EACH_OF_MANY, progress=False, **SETTINGS)

    heading("256 seeds on all cores, beside JAX with 256", "6×, then 10×")
    _beside_jax(256, EACH_OF_MANY, comparing)


def live(steps=60_000):
    def stepping(env):
        actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()

        def work():
            env.reset(seed=0)
            for action in actions:
                _, _, terminated, truncated, _ = env.step(action)
                if terminated or truncated:
                    env.reset()

        return work

    heading("A live env, beside stepping it with no learning", "0.75×")
    ratios = []
    for name, algo in itertools.product(ENVS, LEARNERS):
        env = gym.Wrapper(gym.make(name))  # a wrapper that tdlab does not know keeps the env live
        ours, bare = in_turns(learning(LEARNERS[algo], env, steps), stepping(env), repeats=3)
        ratios.append(rates(f"{name} {algo}", steps / ours, steps / bare))
    overall(ratios)
