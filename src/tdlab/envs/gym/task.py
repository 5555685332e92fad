"""Gymnasium envs as tasks: compiled from their table where that is certain to be right, otherwise live."""

import contextlib
import dataclasses
import functools
import importlib
import pickle
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

from tdlab.base import checks
from tdlab.envs.builtin import control
from tdlab.envs.builtin.registry import BUILTINS, CONTINUOUS, GAMES
from tdlab.envs.gym import blackjack, contract, toy_text
from tdlab.envs.gym.table_watch import TableWatch
from tdlab.envs.model_task import ModelTask
from tdlab.envs.task import DEFAULT_GAMMA, GymTask, Task
from tdlab.spaces import box
from tdlab.spaces.discrete import Space, from_space
from tdlab.spaces.labels import GrowingLabels

FEW_STATES, LARGEST_TABLE = 10**5, 10**7
"""The most states that `as_table` numbers in full: for a Box of integers, and for discrete spaces."""

TWINNED: dict[str, tuple[str, dict[str, Any], int | None]] = {
    "MountainCar-v0": ("gymnasium.envs.classic_control.mountain_car:MountainCarEnv", {}, 200),
    "CartPole-v1": ("gymnasium.envs.classic_control.cartpole:CartPoleEnv", {}, 500),
    "Acrobot-v1": ("gymnasium.envs.classic_control.acrobot:AcrobotEnv", {}, 500),
    "Blackjack-v1": ("gymnasium.envs.toy_text.blackjack:BlackjackEnv", {"sab": True, "natural": False}, None),
}
"""The ids that tdlab reimplements in compiled code, each with its entry point, arguments and time limit."""

_compiled: dict[str, tuple[bytes, Task]] = {}
"""A cache of compiled tasks by id, with their specs. Making Taxi takes as long as five million steps."""


def from_id(name: str, args: dict[str, Any]) -> Task:
    """The task of a Gymnasium id, with the arguments of `gymnasium.make`."""
    spec = find_spec(name)
    key = None if args else _cache_key(spec)
    if name in _compiled and _compiled[name][0] == key:
        return _compiled[name][1]
    task = (None if key is None else _twin(spec)) or _made(spec, name, args)
    if key is not None and not task.is_live:
        _compiled[name] = key, task
    return task


def _cache_key(spec: Any) -> bytes | None:
    """The spec's contents, since it can be edited in place. None unless the env is Gymnasium's own."""
    if not str(spec.entry_point).startswith("gymnasium.") or spec.additional_wrappers:
        return None
    try:
        return pickle.dumps((spec.id, spec.entry_point, spec.kwargs, spec.max_episode_steps))
    except (pickle.PicklingError, TypeError, AttributeError):
        return None


def _made(spec: Any, name: str, args: dict[str, Any]) -> Task:
    make = functools.partial(gymnasium.make, spec.id, **args)
    try:
        env = make()
    except (TypeError, ValueError, KeyError, AssertionError, ImportError, gymnasium.error.Error) as error:
        given = f" with {', '.join(f'{key}={value!r}' for key, value in args.items())}" if args else ""
        reason = str(error).split(" was raised from")[0]
        if "space does not inherit" in reason:
            reason += f"; set it to a space, {contract.SPACE_MEND}"
        raise ValueError(f"cannot make {name}{given}: {reason}") from error
    with contextlib.closing(env):
        return _task(env, spec.id, make=make, registered=(name, args))


def _twin(spec: Any) -> Task | None:
    if TWINNED.get(spec.id) != (spec.entry_point, spec.kwargs, spec.max_episode_steps):
        return None
    if spec.id in control.TASKS:
        return control.TASKS[spec.id]
    return dataclasses.replace(
        ModelTask.of(blackjack.model(), how="its exact model"), states=blackjack.STATES
    )


def from_function(make: Callable[[], Any], env: Any) -> Task:
    """The task of a function that makes envs. `env` is its first result, and is closed here."""
    with contextlib.closing(env):
        return _task(env, contract.name_of(env), make=make)


def from_instance(env: Any) -> Task:
    return _task(env, contract.name_of(env), instance=env)


def find_spec(name: str) -> Any:
    """The spec of an id, which may name a module to import first, or leave out the version."""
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
        advice = checks.suggestion(env_id, [*BUILTINS, *CONTINUOUS, *GAMES, *gymnasium.registry])
        advice = advice if advice.endswith("?") else "`tdlab list` shows the known ones"
        raise ValueError(f"unknown env {name!r}, and no file has that name; {advice}")
    current = get_env_id(namespace, stem, latest)
    if version is not None:
        raise ValueError(f"Gymnasium {gymnasium.__version__} has no {env_id}; type {current} instead")
    return gymnasium.registry[current]


def _task(env: Any, name: str, **source: Any) -> Task:
    actions, doubt = actions_of(env, name), toy_text.doubt(env)
    if doubt is None:
        watch = None if "registered" in source else TableWatch(env)  # the user cannot edit one made by id
        return ModelTask.of(toy_text.model_of(env, name), how="compiled from its table P", watch=watch)
    own_gamma = (
        getattr(getattr(env.unwrapped, "model", None), "gamma", None) if name.startswith("tdlab/") else None
    )
    return GymTask(
        name=name,
        **observations_of(env, name),
        actions=actions,
        how=f"stepped live, since {doubt}",
        gamma=DEFAULT_GAMMA if own_gamma is None else own_gamma,
        max_steps=toy_text.time_limit(env),
        **source,
    )


def actions_of(env: Any, name: str) -> Space:
    space = contract.space_of(env, "action_space")
    try:
        return from_space(space, boxes=True)
    except TypeError as kind:
        problem = "continuous actions" if str(kind) == "Box" else "actions that cannot be listed"
    if isinstance(space, gymnasium.spaces.Box) and space.is_bounded():
        mend = "wrap it in gymnasium.wrappers.DiscretizeAction(env, bins=5)"
    else:
        mend = (
            "list some: gymnasium.wrappers.TransformAction(env, lambda i: choices[i], "
            "gymnasium.spaces.Discrete(len(choices))). DiscretizeAction takes only a bounded Box"
        )
    raise ValueError(f"{name} has {problem}, {space}, and SARSA and its family need a finite set; {mend}")


def observations_of(env: Any, name: str) -> dict[str, Any]:
    """The task's `states`. Observations that suit both a table and features also get a space for each."""
    space, core = contract.space_of(env, "observation_space"), env.unwrapped
    with contextlib.suppress(TypeError):
        states = from_space(space)
        return {"states": states, "table_states": GrowingLabels() if states.count > LARGEST_TABLE else None}
    is_twinned = name in TWINNED and any(
        f"{kind.__module__}:{kind.__name__}" == TWINNED[name][0] for kind in type(core).__mro__
    )
    if is_twinned and name in control.TASKS and space is core.observation_space:
        return {"states": control.TASKS[name].states}  # with the bounds that its space leaves out
    try:
        vectors = box.from_space(space)
    except TypeError as kind:
        raise ValueError(f"{name} has {kind} observations, and tdlab needs discrete ones or a Box") from None
    boxes = list(_boxes_in(space))
    if not boxes:  # it has text, and any other parts are discrete
        return {"states": GrowingLabels(), "vector_states": vectors}
    if any(part.dtype.kind not in "biu" for part in boxes):
        return {"states": vectors}
    return {"states": vectors, "vector_states": vectors, "table_states": _table_states(space, vectors)}


def _boxes_in(space: Any) -> Iterator[Any]:
    if isinstance(space, gymnasium.spaces.Box):
        yield space
    elif isinstance(space, gymnasium.spaces.Dict | gymnasium.spaces.Tuple):
        for part in space.values() if isinstance(space, gymnasium.spaces.Dict) else space:
            yield from _boxes_in(part)


def _table_states(space: Any, vectors: box.Box) -> Space:
    """Observations of whole numbers: numbered in full if there are few, and otherwise as they are met."""
    might_be_few = np.log(np.maximum(vectors.high - vectors.low, 1)).sum() <= np.log(FEW_STATES)
    with contextlib.suppress(TypeError):  # it has text, or a Box without bounds
        if might_be_few and (states := from_space(space, boxes=True)).count <= FEW_STATES:
            return states
    return GrowingLabels()
