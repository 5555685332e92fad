"""Tile coding beside JAX, the network beside PyTorch, and `train` with no options on the classic tasks."""

import time

import gymnasium as gym

import tdlab
from benchmarks.timing import baseline, heading, rates, seconds


def mountain_car(steps=2_000_000):
    def learning():
        agent = tdlab.Sarsa("MountainCar-v0", features=tdlab.Tiles(), lam=0.9, trace="true-online", seed=0)
        agent.learn(steps=steps, progress=False)

    heading("True online SARSA(λ) on mountain car, beside JAX", "6×")
    rates("8 tilings of 8×8", steps / seconds(learning), baseline("jax_mountaincar", 1)["wall_steps_per_s"])


def network(steps=500_000):
    def learning():
        tdlab.Sarsa("robot", alpha=2, lam=0.25, temperature=0.05, seed=0).learn(steps=steps, progress=False)

    heading("MCQ-L on the robot, its room included, beside the update alone in PyTorch", "50×")
    rates("six 26–3–1 networks", steps / seconds(learning), baseline("torch_network")["wall_steps_per_s"])


def defaults(episodes=100):
    heading(
        "train with no options, judged in Gymnasium's own env", "its threshold for 9 seeds of 10, in 10 s"
    )
    for name in ("MountainCar-v0", "CartPole-v1", "Acrobot-v1"):
        tdlab.train(name, steps=10, quiet=True)
        times, returns = [], []
        for seed in range(10):
            started = time.perf_counter()
            agent = tdlab.train(name, seed=seed, quiet=True)
            times.append(time.perf_counter() - started)
            returns.append(tdlab.evaluate(gym.make(name), agent, episodes=episodes, seed=seed).mean_return)
        threshold = gym.spec(name).reward_threshold
        print(
            f"  {name}: {sum(mean >= threshold for mean in returns)} of 10 reach {threshold:g} "
            f"({min(returns):.1f} to {max(returns):.1f}), in at most {max(times):.1f} s",
            flush=True,
        )
