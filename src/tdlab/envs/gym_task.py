"""Gymnasium envs as tasks: compiled from their table where that is certain to be right, otherwise live."""

import contextlib
import dataclasses
import functools
import importlib
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

from tdlab import checks
from tdlab.envs import blackjack, control, reals, toy_text
from tdlab.envs.builtins import BUILTINS, CONTINUOUS
from tdlab.envs.numbering import Numbering, from_space
from tdlab.envs.task import DEFAULT_GAMMA, LiveTask, ModelTask, Task

_compiled: dict[str, tuple[Any, Task]] = {}
"""Gymnasium's own tabular envs by id, with their specs. Making Taxi takes as long as five million steps."""


def from_id(name: str, args: dict[str, Any]) -> Task:
    spec = _find_spec(name)
    if not args and name in _compiled and _compiled[name][0] is spec:
        return _compiled[name][1]
    if not args and str(spec.entry_point).startswith("gymnasium.") and (twin := _twin(spec.id)):
        _compiled[name] = spec, twin
        return twin
    make = functools.partial(gymnasium.make, spec.id, **args)
    try:
        env = make()
    except (TypeError, ValueError, KeyError, AssertionError, ImportError, gymnasium.error.Error) as error:
        given = f" with {', '.join(f'{key}={value!r}' for key, value in args.items())}" if args else ""
        raise ValueError(f"cannot make {name}{given}: {str(error).split(' was raised from')[0]}") from error
    task = _task(env, spec.id, make=make, registered=(name, args))
    env.close()
    if not args and isinstance(task, ModelTask) and str(spec.entry_point).startswith("gymnasium."):
        _compiled[name] = spec, task
    return task


def _twin(name: str) -> Task | None:
    if name != "Blackjack-v1":
        return control.TASKS.get(name)
    return dataclasses.replace(
        ModelTask.of(blackjack.model(), how="its exact model"), states=blackjack.STATES
    )


def from_function(make: Callable[[], Any], env: Any) -> Task:
    """`env` is what a first call of `make` gave."""
    return _task(env, _name(env), make=make)


def from_instance(env: Any) -> Task:
    return _task(env, _name(env), instance=env)


def _find_spec(name: str) -> Any:
    module, _, env_id = name.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise ValueError(f"cannot import the module of {name!r}: {error}") from error
    if env_id in gymnasium.registry:
        return gymnasium.registry[env_id]
    try:
        namespace, stem, version = parse_env_id(env_id)
        latest = find_highest_version(namespace, stem)
    except gymnasium.error.Error:
        latest = None
    if latest is None:
        advice = checks.suggestion(env_id, [*BUILTINS, *CONTINUOUS, *gymnasium.registry])
        advice = advice if advice.endswith("?") else "`tdlab list` shows the known ones"
        raise ValueError(f"unknown env {name!r}, and no file has that name; {advice}")
    current = get_env_id(namespace, stem, latest)
    if version is not None:
        raise ValueError(f"Gymnasium {gymnasium.__version__} has no {env_id}; type {current} instead")
    return gymnasium.registry[current]


def _name(env: Any) -> str:
    spec = env.unwrapped.spec
    return str(spec.id if spec else type(env.unwrapped).__name__)


def _task(env: Any, name: str, **source: Any) -> Task:
    try:
        actions = from_space(env.action_space)
    except TypeError as kind:
        raise ValueError(
            f"{name} has continuous actions ({kind}); SARSA and its family need a finite set"
        ) from None
    doubt = toy_text.doubt(env)
    if doubt is None:
        return ModelTask.of(toy_text.model_of(env, name), how="compiled from its table P")
    own_gamma = (
        getattr(getattr(env.unwrapped, "model", None), "gamma", None) if name.startswith("tdlab/") else None
    )
    return LiveTask(
        name=name,
        states=_observations(env, name),
        actions=actions,
        how=f"stepped live, since {doubt}",
        gamma=DEFAULT_GAMMA if own_gamma is None else own_gamma,
        max_steps=toy_text.time_limit(env),
        **source,
    )


def _observations(env: Any, name: str) -> Numbering:
    space = env.observation_space
    with contextlib.suppress(TypeError):
        return from_space(space)
    if name in control.TASKS and space is env.unwrapped.observation_space:
        return control.TASKS[name].states  # with the bounds that its space leaves out
    try:
        return reals.from_space(space)
    except TypeError as kind:
        raise ValueError(f"{name} has {kind} observations, and tdlab needs discrete ones or a Box") from None
