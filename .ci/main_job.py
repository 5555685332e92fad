"""What a new user does first, with the results checked. `.ci/wheel` runs it on each installation."""

import contextlib
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import tdlab

package = Path(tdlab.__file__).parent
sources = Path(__file__).parent.parent / "src" / "tdlab"
assert package.is_relative_to(sys.prefix), f"{package} is not the installed copy"
for file in (sources / "py.typed", *sources.glob("playground/static/*")):
    assert (package / file.relative_to(sources)).is_file(), f"{file.name} was not installed"


def command(line):
    return subprocess.run(line.split(), check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


# On the cliff, Q-learning finds the 13 steps along the edge, and SARSA earns more while it learns.
assert "less per episode than sarsa" in command("tdlab compare cliff")
sarsa, q_learning = json.loads(command("tdlab compare cliff --json --plot cliff.png"))["summary"]
assert q_learning["greedy_return"] == -13 > sarsa["greedy_return"]
assert sarsa["mean_return_low"] > q_learning["mean_return_high"]
assert Path("cliff.png").read_bytes().startswith(b"\x89PNG")

agent = tdlab.train("FrozenLake8x8-v1", seed=0, quiet=True)
result = agent.evaluate()
assert result.exact
assert result.value > 0.95 * result.optimal_value > 0, result

agent.save("lake.npz")
loaded = tdlab.load("lake.npz")
assert loaded.evaluate().value == result.value
for twin in (agent, loaded):
    twin.alpha = 0.1
    twin.learn(steps=10_000)
assert np.array_equal(agent.q, loaded.q)


# The pass over users' bytecode differs for each version of Python.
def step(shelves, action, rng):
    sold = {name: min(held, rng.poisson(lam=1)) for name, held in shelves.items()}
    left = {name: min(held - sold[name] + action, 4) for name, held in shelves.items()}
    return left, sum(0.1 * n for n in sold.values()), all(held == 0 for held in left.values())


class Greedy(tdlab.Rule):
    def next_value(self, values, policy, run, state, action):
        return max([values.get(state, other) for other in range(values.actions)])


shop = {"reset": lambda rng: {"tea": 2, "jam": 1}, "step": step, "actions": 2, "max_steps": 20}
with contextlib.redirect_stderr(io.StringIO()) as notices:
    own = tdlab.Agent(tdlab.Simulator(**shop), Greedy, seed=0)
    known = tdlab.QLearning(tdlab.Simulator(**shop, compile=False), seed=0)
    for each in (own, known):
        each.learn(steps=2000)
assert own.task.how == "compiled", own.task.how
assert "fewer checks" not in notices.getvalue(), notices.getvalue()
assert np.array_equal(own.q, known.q)
