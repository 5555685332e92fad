"""Playing a Gymnasium env from Python, one step at a time, under any way of choosing actions."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Array
from tdlab.envs.gym import contract
from tdlab.kernel.run import ENV, streams

Chooser = Callable[[Any, Any], Any]
"""From an observation and its mask of legal actions (None if there is none) to an action of the env."""


class Step(NamedTuple):
    """One transition. Its observations and masks are copies, so later steps do not change them."""

    observation: Any
    mask: Any
    """Which actions are legal, as the env gives it. None if it gives no mask."""
    action: Any
    reward: float
    next_observation: Any
    next_mask: Any
    """None also if the episode terminated."""
    terminated: bool
    truncated: bool
    """Whether the env, or the caller's step limit, stopped the episode."""
    cut: bool
    """Whether the caller's step limit alone stopped it."""


def episode(
    env: Any, choose: Chooser, seed: int | None, limit: int | None = None, *, masked: bool = True
) -> Iterator[Step]:
    """Reset the env, and yield the steps of one episode: at most `limit` of them.

    The env is stepped only when the next step is asked for. Unless `masked`, its masks are not read.
    """
    read_mask = contract.mask_reader(env) if masked else lambda info: None
    observation, info = contract.reset(env, seed)
    observation, mask = contract.copied(observation), read_mask(info)
    for length in itertools.count(1):
        action = choose(observation, mask)
        seen, reward, terminated, truncated, info = contract.step(env, contract.copied(action))
        seen, next_mask = contract.copied(seen), None if terminated else read_mask(info)
        cut = length == limit and not (terminated or truncated)
        truncated = cut or bool(truncated)
        yield Step(observation, mask, action, reward, seen, next_mask, bool(terminated), truncated, cut)
        if terminated or truncated:
            return
        observation, mask = seen, next_mask


def steps(
    env: Any,
    choose: Chooser,
    seed: int,
    limit: int | None = None,
    *,
    masked: bool = True,
    paired: bool = False,
) -> Iterator[Step]:
    """The steps of one episode after another, without end.

    `seed` seeds the first reset. If `paired`, every reset is seeded, from `seed` and the episode's number.
    """
    for number in itertools.count():
        reset_seed = seed if number == 0 else None
        if paired:
            reset_seed = int(episode_seeds(seed, [number])[0])
        yield from episode(env, choose, reset_seed, limit, masked=masked)


def episode_seeds(seed: int, numbers: Sequence[int] | Array) -> Array:
    """A seed for each numbered episode, so that two policies can meet the same random draws in it."""
    return streams(streams([seed], ENV) + np.asarray(numbers, np.uint64), ENV)
