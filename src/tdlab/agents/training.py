"""`train`: a good policy with no options."""

import contextlib
import sys
from collections.abc import Mapping
from typing import Any

from tdlab.agents.agent import Agent, make_agent
from tdlab.agents.budget import Budget
from tdlab.agents.schedules import Exponential, Linear
from tdlab.agents.settings import Settings

SCHEDULES = {"alpha": Linear(0.5, 0), "epsilon": Exponential(1, 0.01), "temperature": Exponential(1, 0.01)}


def new_agent(algo: Any, env: Any, *, seed: int | None = None, env_args: Any = None, **given: Any) -> Agent:
    """With `SCHEDULES` for the settings that apply and are left out."""
    asked = Settings.of(algo, given, 1.0)
    left_out = [name for name in SCHEDULES if getattr(asked, name) is not None and name not in asked.given]
    settings = asked.given | {name: SCHEDULES[name] for name in left_out}
    return make_agent(asked.rule or asked.algo, env, seed=seed, env_args=env_args, **settings)


def plan(agent: Agent, steps: int | None, episodes: int | None) -> Budget:
    """The budget, for which the agent is made ready."""
    budget = Budget.of(steps, episodes, Budget("steps", 10**7 if agent.live is None else 10**6))
    agent.prepare(budget)
    return budget


def announcement(agent: Agent, budget: Budget) -> str:
    task = agent.task
    return f"{agent.algo} on {task.name} ({task.how}) for {budget}, seed {agent.seed}\n{agent.settings}"


def carry_out(agent: Agent, budget: Budget, progress: bool = True) -> bool:
    """Learn, and say whether it went to the end or Ctrl-C stopped it."""
    try:
        history = agent.learn(**{budget.unit: budget.amount}, progress=progress)
    except KeyboardInterrupt:
        print(f"Interrupted after {agent.steps:,} steps. What was learned is kept.", file=sys.stderr)
        return False
    if history.stopped and progress:
        print(f"Stopped by {history.stopped} after {agent.steps:,} steps.", file=sys.stderr)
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
        with contextlib.suppress(KeyboardInterrupt):
            print(agent.evaluate(), file=sys.stderr)
    return agent
