"""How long to learn: a number of steps or of episodes."""

from typing import Any, NamedTuple

from tdlab.base import checks
from tdlab.config.schedules import MAX_STEPS
from tdlab.dp.distance import has_goal
from tdlab.dp.graph import can_end
from tdlab.envs.task import Task
from tdlab.kernel.recorders import ENDLESS


class Budget(NamedTuple):
    unit: str
    amount: int

    @classmethod
    def of(cls, steps: Any, episodes: Any, default: "Budget | None" = None) -> "Budget":
        if steps is not None and episodes is not None:
            raise ValueError("give steps or episodes, not both")
        if steps is None and episodes is None:
            if default is None:
                raise ValueError("say how long to learn: steps=... or episodes=...")
            return default
        unit, amount = ("steps", steps) if episodes is None else ("episodes", episodes)
        return cls(unit, checks.whole(unit, amount, 1, MAX_STEPS))

    def goal(self, done: int = 0) -> tuple[int, int]:
        """The step count and episode count at which to stop, if `done` of this unit are already done."""
        return (done + self.amount, ENDLESS) if self.unit == "steps" else (ENDLESS, done + self.amount)

    def __str__(self) -> str:
        return f"{self.amount:,} {self.unit}"


def is_endless(task: Task) -> bool:
    """Whether it is certain that no episode can end."""
    model = task.model_at()
    return task.max_steps is None and model is not None and not can_end(model)


def default_budget(task: Task, steps: int) -> Budget:
    """The task's usual number of episodes, or `steps` steps if its episodes do not seem to end."""
    endless = is_endless(task) or (task.looks_endless and not task.max_steps)
    return Budget("steps", steps) if endless else Budget("episodes", task.episodes)


def refuse_endless(task: Task) -> None:
    if is_endless(task):
        model = task.model_at()
        why = "its goal is out of reach" if model and has_goal(model) else "it goes on for ever"
        raise ValueError(
            f"no episode of {task.name} can end: {why}. Count in steps instead of episodes, or set max_steps"
        )
