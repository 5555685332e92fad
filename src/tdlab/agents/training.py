"""`train`: a good policy with no options."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from tdlab.agents.agent import Agent, make_agent
from tdlab.agents.budget import Budget
from tdlab.agents.schedules import Exponential, Linear

SCHEDULES = {"alpha": Linear(0.5, 0), "epsilon": Exponential(1, 0.01)}


def new_agent(algo: Any, env: Any, **settings: Any) -> Agent:
    """With `SCHEDULES` for the settings that are left out."""
    return make_agent(
        algo, env, **SCHEDULES | {name: value for name, value in settings.items() if value is not None}
    )


def plan(agent: Agent, steps: int | None, episodes: int | None) -> Budget:
    """The budget, for which the agent is made ready."""
    budget = Budget.of(steps, episodes, Budget("steps", 10**7 if agent.live is None else 10**6))
    agent.prepare(budget)
    return budget


def is_worth_keeping(agent: Agent) -> bool:
    """After an error, whether there is something to save: not if the values have diverged."""
    return agent.steps > 0 and bool(np.isfinite(agent.batch.q).all())


def announcement(agent: Agent, budget: Budget) -> str:
    task = agent.task
    return f"{agent.algo} on {task.name} ({task.how}) for {budget}, seed {agent.seed}\n{agent.settings}"


def carry_out(agent: Agent, budget: Budget, progress: bool = True) -> bool:
    """Learn, and say whether it went to the end or Ctrl-C stopped it."""
    try:
        agent.learn(**{budget.unit: budget.amount}, progress=progress)
    except KeyboardInterrupt:
        print(f"Interrupted after {agent.steps:,} steps. What was learned is kept.", file=sys.stderr)
        return False
    return True


def train(
    env: Any,
    algo: Any = "q-learning",
    *,
    steps: int | None = None,
    episodes: int | None = None,
    quiet: bool = False,
    env_args: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Agent:
    """A trained agent. It says on standard error what it chose and how good the result is, unless `quiet`.

    By default: 10 million steps (1 million on a live env), over which α falls linearly from 0.5 to 0
    and ε exponentially from 1 to 0.01. After Ctrl-C it returns the agent as it then is.
    """
    agent = new_agent(algo, env, env_args=env_args, **settings)
    budget = plan(agent, steps, episodes)
    if not quiet:
        print(announcement(agent, budget), file=sys.stderr)
    if carry_out(agent, budget, not quiet) and not quiet:
        print(agent.evaluate(), file=sys.stderr)
    return agent
