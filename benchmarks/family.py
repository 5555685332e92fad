"""The other rules, beside SARSA."""

import functools

import numpy as np

import tdlab
from benchmarks.tabular import ENVS, learning
from benchmarks.timing import heading, in_turns, overall, rates, seconds

STEPS = 4_000_000


class OwnSarsa(tdlab.Rule):
    on_policy = True

    def next_value(self, values, policy, run, state, action):
        return values.get(state, action)


def _beside_sarsa(title, target, agent, **settings):
    heading(f"{title}, beside SARSA", target)
    ratios = []
    for env in ENVS:
        ours, sarsa = in_turns(
            learning(agent, env, STEPS, **settings), learning(tdlab.Sarsa, env, STEPS), repeats=3
        )
        ratios.append(rates(env, STEPS / ours, STEPS / sarsa))
    overall(ratios)


def rules():
    _beside_sarsa("Expected SARSA", "0.6×", tdlab.ExpectedSarsa)
    _beside_sarsa("Double Q-learning", "0.6×", tdlab.DoubleQLearning)
    _beside_sarsa("A user's copy of SARSA", "0.9×", functools.partial(tdlab.Agent, algo=OwnSarsa))
    _beside_sarsa("4-step SARSA", "none", tdlab.Sarsa, n_step=4)
    _beside_sarsa("Monte Carlo", "none", tdlab.MonteCarlo)


def traces():
    _beside_sarsa("SARSA(0.9)", "0.5×", tdlab.Sarsa, lam=0.9)
    _beside_sarsa("Watkins's Q(0.9)", "0.5×", tdlab.QLearning, lam=0.9)
    heading("The cost of a live trace, on a random walk in ever larger mazes", "no growth")
    for side in (30, 100, 300, 1000):
        rows = ["." * side] * side
        rows[side // 2] = "S".center(side, ".")
        agent = tdlab.Sarsa(tdlab.Maze(rows), lam=0.9, epsilon=1, seed=0)
        live = []
        for _ in range(200):
            agent.learn(steps=500)
            live.append(agent.batch.job.learner.credit.traces.live["count"][0])
        each = seconds(functools.partial(agent.learn, steps=10**6, progress=False), 3) * 1e3
        print(f"  {side}×{side}: {np.mean(live):.0f} live traces, {each / np.mean(live):.2f} ns each")


def planning(updates=50):
    heading("A planning update of Dyna-Q, beside a real step of Q-learning", "0.5×")
    ratios, steps = [], STEPS // updates * 4
    for env in ENVS:
        dyna = learning(tdlab.QLearning, env, steps, planning=updates)
        planned, real = in_turns(dyna, learning(tdlab.QLearning, env, STEPS), repeats=3)
        ratios.append(rates(env, steps * updates / planned, STEPS / real))
    overall(ratios)


def cliff_sweep():
    heading("Figure 6.3: 3 learners × 19 step sizes × 1,000 runs of 100 episodes", "seconds")
    algos, alphas = ["sarsa", "q-learning", "expected-sarsa"], np.linspace(0.1, 1, 19)
    took = seconds(
        lambda: tdlab.compare("cliff", algos, alpha=alphas, seeds=1000, episodes=100, progress=False), 1
    )
    print(f"  {took:.1f} s")
