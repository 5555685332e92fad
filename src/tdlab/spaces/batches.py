"""Telling a batch of observations from a single one, which may itself be a list or an array."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.spaces.box import Box, numbers_in
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import Labels

SINGLE = frozenset({int, str, tuple, float, dict, np.int64})
"""The usual types that are never a batch."""
SAMPLE = 20


def as_batch(given: Any, states: Space, env: Any = None) -> Any:
    """A list or an array of observations, or None if `given` is a single one. A tuple is always single.

    A live `env` gives the shape of a single observation, which is otherwise taken to be a vector.
    """
    if isinstance(given, list | np.ndarray):
        is_batch = _holds_vectors(given, states, env) if isinstance(states, Box) else _nests(given, states)
        return given if is_batch else None
    if not hasattr(given, "to_numpy"):
        return None
    if given.ndim == 1:  # a Series: a column of observations, or one row of a DataFrame
        items = given.tolist()
        return items if as_batch(items, states, env) is not None else None
    if not isinstance(states, Box) and states.count and isinstance(states.label(0), Mapping):
        return given.to_dict("records")
    if isinstance(states, Box):
        return given.to_dict("records") if states.keys and {*states.keys} == {*given} else given.to_numpy()
    return given.iloc[:, 0].tolist() if given.shape[1] == 1 else list(given.itertuples(False, None))


def _holds_vectors(given: Any, box: Box, env: Any) -> bool:
    if isinstance(given, np.ndarray) and (given.shape == box.low.shape or not given.ndim):
        return bool(box.scalar and given.ndim)
    if not len(given):
        return True
    if sum(not isinstance(number, str) for number in numbers_in(given[0])) != len(box.low):
        return False
    if len(given) > 1 or box.scalar:
        return True
    own_shape = None if env is None else env.observation_space.shape
    return _depth(given) > len(own_shape or (1,))


def _nests(given: Any, states: Space) -> bool:
    """Whether it is nested more deeply than a state is, or else is not a state but lists known ones."""
    if not states.count or not (depth := _depth(given)):
        return False
    if isinstance(states, Labels):
        if states.find(given) is not None:
            return False
        if all(states.find(item) is not None for item in given) and len(given):
            return True
    examples = range(0, states.count, -(-states.count // SAMPLE)) if isinstance(states, Labels) else [0]
    if (known := vars(states).get("_depth")) is None or known < depth:
        known = vars(states)["_depth"] = max(_depth(states.label(index)) for index in examples)
    return bool(depth > known) or not (len(given) or isinstance(states, Labels))


def _depth(item: Any) -> int:
    """How many levels of sequences and dicts it has."""
    if isinstance(item, np.ndarray) and (item.dtype != object or not item.ndim):
        return item.ndim
    if isinstance(item, Mapping):
        item = list(item.values())
    if isinstance(item, list | tuple | np.ndarray):
        return 1 + max(map(_depth, item[:SAMPLE]), default=0)
    return 0


def vectors_of(observations: Any, box: Box) -> Array:
    """A row of numbers for each observation."""
    shape = len(observations), len(box.low)
    if isinstance(observations, np.ndarray) and observations.dtype.kind in "biuf":
        vectors = observations.astype(float).reshape(shape) if observations.size else np.empty(shape)
    else:
        vectors = np.empty(shape)
        for observation, vector in zip(observations, vectors, strict=True):
            box.write(observation, vector)
    if (invalid := np.isnan(vectors).any(axis=1)).any():
        raise ValueError(f"observation {invalid.argmax()} of the batch holds NaN")
    return vectors


def predict_each(predict: Callable[[Any, Any], Any], observations: Any, legal: Any) -> Array:
    """The result of `predict(observation, legal)` for each observation of a batch."""
    if legal is not None:
        if len(legal) != len(observations):
            raise ValueError(f"for {len(observations)} observations, legal needs an entry for each")
        return as_array(list(map(predict, observations, legal)))
    if isinstance(observations, np.ndarray) and observations.ndim == 1 and observations.dtype != object:
        distinct, places = np.unique(observations, return_inverse=True)
        return as_array([predict(one, None) for one in distinct.tolist()])[places]
    return as_array([predict(one, None) for one in observations])


def as_array(labels: list[Any]) -> Array:
    """An array of numbers or strings if the labels are all of one such type, and otherwise of objects."""
    kinds = set(map(type, labels))
    is_plain = len(kinds) == 1 and kinds <= {int, float, bool, str}
    return np.array(labels) if is_plain else np.fromiter(labels, object, len(labels))
