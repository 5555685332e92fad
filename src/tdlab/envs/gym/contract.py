"""Calling a Gymnasium env as its API requires, with errors that say how to fix an env that breaks it."""

import copy
import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from tdlab.spaces.discrete import Space

SEEDS = 2**31
"""Envs pass their seed on to code that takes a signed 32-bit integer, such as SUMO."""

OLD_GYM = "wrap it in shimmy.GymV21CompatibilityV0(env=env)"
SPACE_MEND = "as in gymnasium.spaces.Discrete(4)"


def fitted_seed(env: Any, seed: int) -> int:
    """A 64-bit seed, reduced to what this env can take. tdlab's own envs take all 64 bits."""
    return seed if getattr(env, "takes_any_seed", False) else seed % SEEDS


def is_quick(env: Any) -> bool:
    """Whether it is one of tdlab's own Python envs, whose steps are known to be cheap."""
    return bool(getattr(env.unwrapped, "is_quick", False))


def name_of(env: Any) -> str:
    spec = env.unwrapped.spec
    return str(spec.id if spec else type(env.unwrapped).__name__)


def space_of(env: Any, name: str) -> Any:
    """The env's `action_space` or `observation_space`, checked."""
    space = getattr(env, name, None)
    if not isinstance(space, gymnasium.Space):
        raise TypeError(f"the {name} of {name_of(env)} is {space!r:.60}; set it to a space, {SPACE_MEND}")
    return space


def refuse_lookalike(thing: Any) -> None:
    """Raise TypeError with advice if this looks like an env but is not a `gymnasium.Env`."""
    name = type(thing).__name__
    if hasattr(thing, "num_envs"):
        raise TypeError(
            f"{name} is a vector env, and an agent steps one env; "
            "pass gymnasium.make(id), not make_vec. tdlab.compare runs many seeds at once"
        )
    if any(kind.__module__ == "gym.core" for kind in type(thing).__mro__):
        raise TypeError(f"{name} is an env of the old gym package; import gymnasium as gym, or {OLD_GYM}")
    if hasattr(thing, "step") and hasattr(thing, "reset"):
        raise TypeError(f"{name} is not a Gymnasium env; declare it as class {name}(gymnasium.Env)")


def reset(env: Any, seed: int | None) -> tuple[Any, Any]:
    """`env.reset`, checked. The seed may have 64 bits."""
    try:
        result = env.reset(seed=None if seed is None else fitted_seed(env, seed))
    except TypeError as error:
        if not re.search("unexpected keyword argument '(seed|options)'", str(error)):
            raise
        raise _old_reset(env, "lacks Gymnasium's arguments") from error
    if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Mapping | None)):
        raise _old_reset(env, f"returned {result!r:.60}")
    return result[0], result[1] or {}


def _old_reset(env: Any, fault: str) -> TypeError:
    return TypeError(
        f"the reset of {name_of(env)} {fault}, as in the old gym API; "
        "write def reset(self, *, seed=None, options=None), and return observation, {}"
    )


def step(env: Any, action: Any) -> tuple[Any, float, Any, Any, Any]:
    """`env.step`, checked, with the reward as a float."""
    try:
        observation, reward, terminated, truncated, info = env.step(action)
    except ValueError as error:
        if "(expected 5, got 4)" not in str(error):  # A wrapper may be the first to unpack it.
            raise
        raise ValueError(
            f"the step of {name_of(env)} returns 4 values, as in the old gym API; "
            f"return observation, reward, done, False, info, or {OLD_GYM}"
        ) from error
    try:
        return observation, float(reward), terminated, truncated, info
    except TypeError:
        return observation, single_reward(env, reward), terminated, truncated, info


def single_reward(env: Any, reward: Any) -> float:
    """The one number in a reward that `float` rejected. Raises TypeError if there is not exactly one."""
    numbers = np.asarray(reward)
    if numbers.dtype.kind not in "biuf":
        raise TypeError(f"{name_of(env)} gave the reward {reward!r:.60}; its step must return a number")
    if numbers.size != 1:
        raise TypeError(
            f"{name_of(env)} gave a vector reward, {reward!r:.60}, and learning needs one number; "
            "weigh its parts: gymnasium.wrappers.TransformReward(env, lambda r: numpy.dot(r, weights))"
        )
    return float(numbers.item())


def mask_reader(env: Any) -> Callable[[Any], Any]:
    """A function from `info` to a copy of the env's action mask, or to None if it gives none.

    An env gives its mask by a method `action_masks`, or as `info["action_mask"]`.
    """
    if env.has_wrapper_attr("action_masks"):
        action_masks = env.get_wrapper_attr("action_masks")
        return lambda info: copied(action_masks())
    return lambda info: copied(info.get("action_mask")) if info else None


def handed_out(actions: Space) -> Sequence[Any]:
    """The list of actions. A mutable action is copied each time it is read, since an env may change it."""
    listed = actions.listed()
    return _Copies(listed) if any(map(is_mutable, listed)) else listed


def is_mutable(action: Any) -> bool:
    if type(action) is int:
        return False
    if isinstance(action, tuple):
        return any(map(is_mutable, action))
    if dataclasses.is_dataclass(action):
        return _is_mutable_record(action)
    return isinstance(action, np.ndarray | list | dict | set)


def _is_mutable_record(record: Any) -> bool:
    values = tuple(getattr(record, field.name) for field in dataclasses.fields(record))
    return not record.__dataclass_params__.frozen or is_mutable(values)


class _Copies(Sequence[Any]):
    def __init__(self, actions: list[Any]) -> None:
        self._actions = actions

    def __len__(self) -> int:
        return len(self._actions)

    def __getitem__(self, index: Any) -> Any:
        return copied(self._actions[index])


def copied(action: Any) -> Any:
    """A copy of the action, if it is mutable."""
    if isinstance(action, np.ndarray):
        return action.copy()
    if not is_mutable(action):
        return action
    if type(action) is dict:
        return {key: copied(part) for key, part in action.items()}
    if type(action) in (tuple, list):
        return type(action)(map(copied, action))
    return copy.deepcopy(action)
