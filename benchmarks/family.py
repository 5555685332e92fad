"""The other rules, beside SARSA."""

import functools

import numpy as np

import tdlab
from benchmarks import shapes
from benchmarks.scores import Section
from benchmarks.tabular import ENVS, learning
from benchmarks.timing import in_turns, seconds, timed

STEPS = 4_000_000


class OwnSarsa(tdlab.Rule):
    on_policy = True

    def next_value(self, values, policy, run, state, action):
        return values.get(state, action)


def _beside_sarsa(title, target, agent, **settings):
    section = Section(f"{title}, beside SARSA", at_least=target)
    for env in ENVS:
        ours, sarsa = in_turns(
            learning(agent, env, STEPS, **settings), learning(tdlab.Sarsa, env, STEPS), repeats=3
        )
        section.rates(env, STEPS / ours, STEPS / sarsa)
    section.overall()


def rules():
    _beside_sarsa("Expected SARSA", 0.6, tdlab.ExpectedSarsa)
    _beside_sarsa("Double Q-learning", 0.6, tdlab.DoubleQLearning)
    _beside_sarsa("A user's copy of SARSA", 0.9, functools.partial(tdlab.Agent, algo=OwnSarsa))
    _beside_sarsa("4-step SARSA", None, tdlab.Sarsa, n_step=4)
    _beside_sarsa("Monte Carlo", None, tdlab.MonteCarlo)
    _beside_sarsa("Boltzmann exploration", 0.4, tdlab.Sarsa, explore="boltzmann", epsilon=None)
    _beside_sarsa("UCB", 0.5, tdlab.QLearning, explore="ucb", epsilon=None)
    _beside_sarsa("α by visits", 0.7, tdlab.Sarsa, alpha="visits:0.8")
    _beside_sarsa("Falling α and ε", None, tdlab.Sarsa, alpha="linear:0.5:0", epsilon="exponential:1:0.01")


def rules_shapes(steps=1_000_000):
    """A rule that grew with the square of the actions would show here."""
    section = Section("Other rules on unusual models, beside SARSA there")
    others = {
        "Expected SARSA": (tdlab.ExpectedSarsa, {}),
        "Double Q": (tdlab.DoubleQLearning, {}),
        "Watkins's Q(0.9)": (tdlab.QLearning, {"lam": 0.9}),
        "4-step tree backup": (tdlab.QLearning, {"n_step": 4}),
        "Dyna-Q(5)": (tdlab.QLearning, {"planning": 5}),
        "Boltzmann, λ=0.9": (tdlab.Sarsa, {"explore": "boltzmann", "epsilon": None, "lam": 0.9}),
    }
    for shape, model, _ in shapes.each():
        sarsa = seconds(learning(tdlab.Sarsa, model, steps), 2)
        for name, (agent, settings) in others.items():
            learning(agent, model, 10, **settings)()
            ours, _ = timed(learning(agent, model, steps, **settings))
            section.rates(f"{shape}, {name}", steps / ours, steps / sarsa)


def traces():
    _beside_sarsa("SARSA(0.9)", 0.5, tdlab.Sarsa, lam=0.9)
    _beside_sarsa("Watkins's Q(0.9)", 0.5, tdlab.QLearning, lam=0.9)
    section = Section("The cost of a live trace, on a random walk in ever larger mazes", target="no growth")
    for side in (30, 100, 300, 1000):
        rows = ["." * side] * side
        rows[side // 2] = "S".center(side, ".")
        agent = tdlab.Sarsa(tdlab.Maze(rows), lam=0.9, epsilon=1, seed=0)
        live = []
        for _ in range(200):
            agent.learn(steps=500)
            live.append(agent.batch.job.learner.update_rule.traces.live["count"][0])
        each = seconds(functools.partial(agent.learn, steps=10**6, progress=False), 3) * 1e3
        section.line(f"{side}×{side}: {np.mean(live):.0f} live traces, {each / np.mean(live):.2f} ns each")


def planning(updates=50):
    section = Section("A planning update of Dyna-Q, beside a real step of Q-learning", at_least=0.5)
    steps = STEPS // updates * 4
    for env in ENVS:
        dyna = learning(tdlab.QLearning, env, steps, planning=updates)
        planned, real = in_turns(dyna, learning(tdlab.QLearning, env, STEPS), repeats=3)
        section.rates(env, steps * updates / planned, STEPS / real)
    section.overall()
    section = Section(f"Other planners with up to {updates} updates a step, beside Dyna-Q")
    for planner in ("dyna-plus", "prioritized"):
        for env in ENVS:
            works = (
                learning(tdlab.QLearning, env, steps, planning=updates, planner=p) for p in (planner, "dyna")
            )
            section.rates(f"{planner}, {env}", *(steps / took for took in in_turns(*works, repeats=2)))


def cliff_sweep():
    section = Section("Figure 6.3: 3 learners × 19 step sizes × 1,000 runs of 100 episodes", target="seconds")
    algos, alphas = ["sarsa", "q-learning", "expected-sarsa"], np.linspace(0.1, 1, 19)
    took = seconds(
        lambda: tdlab.compare("cliff", algos, alpha=alphas, seeds=1000, episodes=100, progress=False), 1
    )
    section.line(f"{took:.1f} s")
