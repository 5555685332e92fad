"""A second env for evaluation and trial steps, so that the user's own is not disturbed."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium

from tdlab.envs.gym import toy_text
from tdlab.envs.task import GymTask, layers


@contextlib.contextmanager
def spare_env(task: GymTask, interrupt: Callable[[], None] = lambda: None) -> Iterator[Any]:
    """A new env, a copy or, failing both, the user's instance, in which case `interrupt` is called first.

    A copy is not closed, since it may share a handle with the user's instance.
    """
    if task.make is not None:
        with contextlib.closing(task.make()) as env:
            yield env
    elif (twin := _faithful_copy(task.instance)) is not None:
        yield twin
    else:
        generator = task.instance.unwrapped.np_random
        interrupt()
        try:
            yield task.instance
        finally:
            task.instance.unwrapped.np_random = generator


def _faithful_copy(env: Any) -> Any:
    """A copy, or None where copying would lose edits (EzPickle) or still step the original (patches)."""
    if any(
        isinstance(layer, gymnasium.utils.EzPickle) or toy_text.is_patched(layer) for layer in layers(env)
    ):
        return None
    try:
        return copy.deepcopy(env)
    except Exception:  # it holds a window, a socket or the like
        return None
