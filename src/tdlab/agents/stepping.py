"""Learning one step at a time, on the usual loop, so that a display can show each update."""

from collections.abc import Generator
from typing import Any, NamedTuple

from tdlab.agents.agent import Agent
from tdlab.engine.budget import Budget
from tdlab.kernel.observers import LastStep
from tdlab.kernel.run import Transition, Update


class Step(NamedTuple):
    transition: Transition
    update: Update
    episode: int
    """Counted from 1."""
    length: int
    total: float
    ended: bool


def step_by_step(agent: Agent, budget: Budget, stride: int = 1) -> Generator[Step, None, None]:
    """Yield the last of every `stride` steps. Call `agent.prepare` with this budget first."""
    last, run = LastStep.of(agent.batch.job.learner.observer), agent.batch.runs[0]
    steps, episodes = budget.goal(getattr(agent, budget.unit))
    locks = agent.locks
    with locks.work, locks.state:
        agent.batch.swap(observer=last)
    try:
        while agent.steps < steps and (finished := agent.episodes) < episodes and not run["status"]:
            with locks.work, locks.state:
                agent.advance(min(agent.steps + stride, steps), episodes)
            ended, length, total = agent.episodes > finished, run["length"], run["total"]
            if ended:
                length, total = agent.history.lengths[-1], agent.history.returns[-1]
            transition, update = _typed(Transition, last.transition[0]), _typed(Update, last.update[0])
            yield Step(transition, update, finished + 1, int(length), float(total), ended)
    finally:
        with locks.work, locks.state:
            agent.batch.swap(observer=getattr(agent.batch.job.learner.observer, "inner", last.inner))


def _typed(cls: Any, numbers: Any) -> Any:
    return cls(*(kind(number) for kind, number in zip(cls.__annotations__.values(), numbers, strict=True)))
