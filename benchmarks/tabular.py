"""SARSA and Q-learning beside JAX, and a live env beside its bare stepping."""

import itertools

import gymnasium as gym
import numpy as np

import tdlab
from benchmarks import shapes
from benchmarks.scores import Section
from benchmarks.timing import baseline, in_turns, seconds

ENVS = ("CliffWalking-v1", "Taxi-v4", "FrozenLake8x8-v1")
LEARNERS = {"sarsa": tdlab.Sarsa, "q-learning": tdlab.QLearning}
SETTINGS = {"alpha": 0.1, "epsilon": 0.1, "gamma": 0.99, "mask": False}
ONE_RUN, EACH_OF_MANY = 8_000_000, 65_536


def learning(agent, env, steps, **settings):
    """The whole of what a user waits for: making the agent, and its learning."""
    return lambda: agent(env, seed=0, **SETTINGS | settings).learn(steps=steps, progress=False)


def _beside_jax(section, name, env, jax_env, seeds, steps):
    for algo, agent in LEARNERS.items():

        def comparing(algo=algo):
            tdlab.compare(env, algo, seeds=seeds, steps=steps, progress=False, **SETTINGS)

        theirs = baseline("jax_tabular", jax_env, algo.removesuffix("-learning"), seeds, seeds * steps)
        ours = seeds * steps / seconds(learning(agent, env, steps) if seeds == 1 else comparing)
        section.rates(f"{name}, {algo}", ours, theirs["wall_steps_per_s"])


def one_run():
    section = Section("One run, beside JAX with one seed", at_least=6)
    for env in ENVS:
        _beside_jax(section, env, env, env, 1, ONE_RUN)
    section.overall()


def many_seeds():
    section = Section("256 seeds on all cores, beside JAX with 256", at_least=8)
    for env in ENVS:
        _beside_jax(section, env, env, env, 256, EACH_OF_MANY)
    section.overall()


def _brevity(model):
    """With many actions JAX is so slow that it gets fewer steps, and tdlab the same."""
    return 1 if model.actions <= 10 else 2 if model.actions <= 32 else 8


def one_run_shapes():
    section = Section("One run on unusual models, beside JAX", at_least=3)
    for name, model, path in shapes.each():
        _beside_jax(section, name, model, path, 1, ONE_RUN // 4 // _brevity(model))
    section.overall()


def many_seeds_shapes():
    """A million states get 16 seeds, whose tables JAX can still hold all at once."""
    section = Section("Many seeds on unusual models, beside JAX", at_least=6)
    for name, model, path in shapes.each():
        seeds = 256 if model.states < 10**6 else 16
        _beside_jax(section, name, model, path, seeds, 64 * EACH_OF_MANY // _brevity(model) // seeds)
    section.overall()


def tiny_runs():
    section = Section("100,000 tiny runs, beside JAX", at_least=6)
    for steps in (16, 256):
        _beside_jax(section, f"CliffWalking, {steps} steps each", ENVS[0], ENVS[0], 100_000, steps)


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

    section = Section("A live env, beside stepping it with no learning", at_least=0.75)
    for name, algo in itertools.product(ENVS, LEARNERS):
        env = gym.Wrapper(gym.make(name))  # a wrapper that tdlab does not know keeps the env live
        ours, bare = in_turns(learning(LEARNERS[algo], env, steps), stepping(env), repeats=3)
        section.rates(f"{name}, {algo}", steps / ours, steps / bare)
    section.overall()
