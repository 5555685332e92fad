"""Replaced by `Task.as_gym`."""

from tdlab.envs.task import GymTask, Task


def as_live(task: Task) -> GymTask:
    return task.as_gym()
