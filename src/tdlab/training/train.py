"""`train`: a good policy with no options."""

import contextlib
import sys
from collections.abc import Mapping
from typing import Any

from tdlab.agents.agent import Agent, make_agent
from tdlab.engine.budget import Budget
from tdlab.envs.make import resolve
from tdlab.training import recipes


def new_agent(algo: Any, env: Any, *, seed: int | None = None, env_args: Any = None, **given: Any) -> Agent:
    """With its recipe's settings for those that are left out."""
    task = resolve(env, env_args)
    settings = recipes.completed(task, algo, given)
    return make_agent(settings.rule or settings.algo, task, seed=seed, **settings.given)


def plan(agent: Agent, steps: int | None, episodes: int | None) -> Budget:
    """The budget, for which the agent is made ready."""
    budget = Budget.of(steps, episodes, recipes.budget(agent.task, agent.settings))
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
    and ε exponentially from 1 to 0.01. With continuous observations it also chooses the features.
    After Ctrl-C it returns the agent as it then is.
    """
    agent = new_agent(algo, env, env_args=env_args, **settings)
    try:
        budget = plan(agent, steps, episodes)
        if not quiet:
            print(announcement(agent, budget), file=sys.stderr)
        if carry_out(agent, budget, not quiet) and not quiet:
            with contextlib.suppress(KeyboardInterrupt):
                print(agent.evaluate(), file=sys.stderr)
    except BaseException:
        agent.close()
        raise
    return agent
