"""Preparing a task for features: its observations become vectors, with bounds where needed."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from tdlab.config import given_policy, initial_values
from tdlab.config.features import Bins, Features, Network
from tdlab.config.features import features as as_features
from tdlab.config.settings import Settings
from tdlab.envs.task import Task
from tdlab.spaces import box
from tdlab.spaces.box import Box


def usual_features(task: Task) -> Any:
    """The features that are used where none are given. Discrete states need none."""
    return as_features("features", task.default_features) if isinstance(task.states, Box) else None


def settings_for(task: Task, algo: Any, given: dict[str, Any]) -> Settings:
    """The given settings, checked, with the task's default gamma and features."""
    if "initial_q" in given:
        given = given | {"initial_q": initial_values.initial_q(task, given["initial_q"])}
    chosen = given.get("features")
    given = given | {"features": usual_features(task) if chosen is None else chosen}
    return given_policy.resolved(task, Settings.of(algo, given_policy.adapted(task, algo, given), task.gamma))


def seen_by(task: Task, settings: Settings) -> Task:
    """The task under a learner's settings."""
    task = task.for_table() if settings.features is None else task
    task = task.configured(settings.max_steps, settings.mask)
    if settings.asks_policy and task.has_env:
        task = task.as_gym()
    if settings.features is None or (settings.predicts and task.model_at() is not None):
        return task
    return with_vectors(task, settings)


def with_vectors(task: Task, settings: Settings) -> Task:
    """The task with the observations that the learner's features take."""
    features = settings.features
    if isinstance(features, Bins) and features.edges:
        if settings.low or settings.high:
            raise ValueError("edges say where every cell lies; leave out low and high")
        return task.for_features(_cut_at(task, features.edges))
    given = {name: getattr(settings, name) or getattr(features, name, None) for name in ("low", "high")}
    own = own_bounds(task, given.values())
    low, high = (per_dimension(name, given[name] or getattr(own, name), len(own.low)) for name in given)
    _check(task, low, high, needed=needs_bounds(features))
    if (flat := np.flatnonzero((low == high) & (own.low != own.high))).size:
        d = flat[0]
        raise ValueError(
            f"in dimension {d}, low and high are both {low[d]:g}, so every state would look the same"
        )
    bins = (
        tuple(per_dimension("bins", features.bins, len(low)).tolist()) if isinstance(features, Bins) else ()
    )
    return task.for_features(dataclasses.replace(own, low=low, high=high, bins=bins))


def _cut_at(task: Task, edges: tuple[tuple[float, ...], ...]) -> Box:
    """The task's observations, in cells with these edges. Bounds only say where the outer cells are drawn."""
    own = own_bounds(task, [edges])
    if len(edges) not in (1, dimensions := len(own.low)):
        raise ValueError(f"edges has {len(edges)} lists, and an observation has {dimensions} numbers")
    edges *= dimensions // len(edges)
    low, high = np.transpose(
        [_outer_ends(*ends) for ends in zip(edges, own.low, own.high, strict=True)]
    ).copy()
    return dataclasses.replace(
        own, low=low, high=high, bins=tuple(len(cuts) + 1 for cuts in edges), edges=edges
    )


def _outer_ends(edges: tuple[float, ...], low: float, high: float) -> tuple[float, float]:
    """The env's bounds, if they are finite and beyond the edges. Otherwise one mean cell width beyond."""
    first, last = (edges[0], edges[-1]) if edges else (0.0, 0.0)
    width = (last - first) / (len(edges) - 1) if len(edges) > 1 else 1.0
    return low if -np.inf < low < first else first - width, high if last < high < np.inf else last + width


def needs_bounds(features: Any) -> bool:
    return bool(np.any(features.coding)) if isinstance(features, Network) else isinstance(features, Features)


def per_dimension(name: str, value: Any, dimensions: int) -> Any:
    """An array with a number for each dimension. A single number serves for all."""
    listed = np.ravel(value)
    if len(listed) not in (1, dimensions):
        raise ValueError(f"{name} has {len(listed)} numbers, and an observation has {dimensions}")
    return np.broadcast_to(listed, dimensions).copy()


def own_bounds(task: Task, given: Iterable[Any] = ()) -> Box:
    """The task's observations as vectors, before the user's `low` and `high` are applied."""
    if task.vectors is not None:
        if not len(task.vectors.low):
            raise ValueError(f"the states of {task.name} are text, and features need numbers")
        return task.vectors
    if examples := task.example_states():
        dimensions, scalar = len(list(box.numbers_in(examples[0]))), np.isscalar(examples[0])
    elif task.grows and not task.states.count:
        dimensions = max((len(bound or ()) for bound in given), default=0)
        scalar = dimensions == 1
        if not dimensions:
            raise ValueError("in your own loop features need low and high, with a number for each dimension")
    else:
        try:
            return box.from_numbering(task.states)
        except TypeError:
            raise ValueError(f"the states of {task.name} are labels, and features need numbers") from None
    return box.between([-np.inf] * dimensions, [np.inf] * dimensions, scalar=bool(scalar))


def _check(task: Task, low: Any, high: Any, needed: bool) -> None:
    unbounded = np.flatnonzero(~(np.maximum(abs(low), abs(high)) < box.UNBOUNDED))
    if needed and unbounded.size:
        word = "dimensions" if unbounded.size > 1 else "dimension"
        which = f"{word} {', '.join(map(str, unbounded[:10]))}"
        raise ValueError(
            f"{task.name} has no finite bounds in {which} (counting from 0); give low and high, "
            f"with a number for each of its {len(low)} dimensions, around the values that it really takes"
        )
    if (crossed := np.flatnonzero(low > high)).size:
        d = crossed[0]
        raise ValueError(f"in dimension {d}, low ({low[d]:g}) is above high ({high[d]:g})")
