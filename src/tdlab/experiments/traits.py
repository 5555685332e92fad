"""What an env or a rule is made of, so that a folder can tell when one has changed."""

import contextlib
from typing import Any

import numpy as np

from tdlab.agents.live import Reader
from tdlab.envs import toy_text
from tdlab.envs.control import ControlTask
from tdlab.envs.task import LiveTask, ModelTask, Task
from tdlab.experiments.fingerprint import Traits, traits_of
from tdlab.kernel.logs import ENDLESS

TRIAL_STEPS = 100


def of_part(part: Any) -> Traits:
    """Of a user's rule, policy or features."""
    if callable(part):
        return traits_of({"features": part})
    return traits_of({type(part).__name__: type(part)})


def of_task(task: Task) -> Traits:
    roots: dict[str, Any] = {"its gamma": task.gamma, "its time limit": task.max_steps}
    roots["its kind"] = isinstance(task, ModelTask), hasattr(task, "simulator")
    if isinstance(task, ModelTask):
        roots["its model"] = task.model, task.model_at(ENDLESS), getattr(task, "at", None)
    elif (simulator := getattr(task, "simulator", None)) is not None:
        roots |= {"its actions": simulator.actions, "legal": None, **simulator.functions}
    elif isinstance(task, ControlTask):
        roots["its name"] = task.name
    else:
        assert isinstance(task, LiveTask)
        assert task.make is not None
        with contextlib.closing(task.make()) as env:
            return traits_of(roots | _layers(env))
    return traits_of(roots)


def _layers(env: Any) -> dict[str, Any]:
    """The class of the env and of each wrapper, and what they hold. Primes tell equal wrappers apart."""
    layers = list(toy_text.layers(env))
    roots: dict[str, Any] = {"its wrappers": [type(layer).__name__ for layer in layers]}
    for depth, layer in enumerate(layers):
        name = type(layer).__name__ + "′" * sum(type(outer) is type(layer) for outer in layers[:depth])
        held = {f"{name}.{key}": value for key, value in vars(layer).items() if key != "env"}
        roots |= {name: type(layer), **held}
    return roots


def lasting(task: Task) -> Traits:
    """Without what the env itself changes as it runs, such as a counter or a cache."""
    before = of_task(task)
    if not isinstance(task, LiveTask):
        return before
    _try_out(task)
    return dict(sorted(before.items() & of_task(task).items()))


def changed(old: Traits, new: Traits) -> list[str]:
    """A place that only one has follows from a change in the code that leads to it."""
    return [place for place in new if old.get(place, new[place]) != new[place]]


def _try_out(task: LiveTask) -> None:
    assert task.make is not None
    with contextlib.closing(task.make()) as env:
        reader, generator, ended = Reader(task, env), np.random.default_rng(0), True
        for step in range(TRIAL_STEPS):
            if ended:
                _, info = env.reset(seed=step)
            mask = reader.mask(info)
            legal = np.flatnonzero(mask) if np.any(mask) else task.actions.count
            *_, terminated, truncated, info = env.step(task.actions.label(int(generator.choice(legal))))
            ended = terminated or truncated
