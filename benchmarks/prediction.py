"""TD(0) for a given policy, beside SARSA."""

import tdlab
from benchmarks.scores import Section
from benchmarks.tabular import ENVS, learning
from benchmarks.timing import in_turns


def prediction(steps=10_000_000):
    section = Section("TD(0) for the random policy, beside SARSA", at_least=1)
    for env in ENVS:
        td = learning(tdlab.TD, env, steps, target_policy="random", epsilon=None)
        ours, sarsa = in_turns(td, learning(tdlab.Sarsa, env, steps), repeats=3)
        section.rates(env, steps / ours, steps / sarsa)
    section.overall()
