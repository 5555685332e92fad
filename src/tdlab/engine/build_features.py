"""Building the compiled function approximator for a choice of features."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tdlab.base.arrays import Array, aligned_zeros
from tdlab.config.features import UNITS, Fourier, Network, Rbf, Tiles, default_displacement
from tdlab.config.settings import Settings
from tdlab.engine import custom_features, model_features
from tdlab.engine.bounds import per_dimension, with_vectors
from tdlab.envs.task import Task
from tdlab.jit.part import Fixed, fixed_if_small, shared
from tdlab.kernel.run import WEIGHTS, streams
from tdlab.kernel.values.approximation import Bounds, Function
from tdlab.kernel.values.bases import BLOCK, REACH, FourierBasis, RbfBasis
from tdlab.kernel.values.linear import CustomFeatures, FeatureVectors, TileCoding
from tdlab.kernel.values.mlp import Mlp
from tdlab.spaces.box import Box
from tdlab.spaces.discrete import Discrete


def box_of(states: Box) -> Bounds:
    span = np.where(states.high > states.low, states.high - states.low, 1.0)
    return Bounds(fixed_if_small(len(span)), shared(states.low), shared(span))


def inputs(task: Task, settings: Settings) -> tuple[Task, Any]:
    """The task and features of the function to build. That of state values has a single action."""
    features = settings.features
    if not isinstance(task.states, Box) and not callable(features):
        task = with_vectors(task, settings)
    if settings.approximates and settings.algorithm.of_states and isinstance(task.states, Box):
        task = dataclasses.replace(task, actions=Discrete(1))
        features = _ignoring_action(features) if callable(features) else features
    return task, features


@functools.cache
def _ignoring_action(function: Any) -> Any:
    return lambda state, action: function(state)


def sizes(task: Task, settings: Settings) -> tuple[int, int]:
    """The number of weights, and of features kept for each observation. It allocates nothing large."""
    task, features = inputs(task, settings)
    if isinstance(task.states, Box):
        return _sizes(task, features)
    count = model_features.count(task, features, settings.algorithm.of_states)
    return count, count * task.actions.count


def _sizes(task: Task, features: Any) -> tuple[int, int]:
    actions = task.actions.count
    if isinstance(features, Tiles):
        return features.tilings * _tile_rows(task, features)[0] * actions, features.tilings
    if isinstance(features, Fourier | Rbf):
        count = math.prod(_grid_shape(task, features))
        return count * actions, 2 * count
    if isinstance(features, Network):
        units = _units(task, features)
        return int(_layer_starts(units, actions)[-1]), units[0] + 1
    count = custom_features.compiled(features, task).length
    return count, count * actions


def shared_bytes(task: Task, settings: Settings) -> int:
    """The peak memory of building the lookup table of tiles, which all runs share."""
    task, features = inputs(task, settings)
    is_tiles = isinstance(features, Tiles)
    return 24 * _dimensions(task) * features.tilings**2 * int(np.max(features.tiles)) if is_tiles else 0


def build(task: Task, settings: Settings, seeds: Sequence[int], slots: int) -> Function:
    """The function for a run per seed. It starts at `initial_q` everywhere, or else at `initial_weights`."""
    task, features = inputs(task, settings)
    if isinstance(task.states, Box):
        function = _of_vectors(task, features, seeds, slots, settings.initial_q)
    else:
        x = model_features.tabulated(task, features, settings.algorithm.of_states)
        weights = np.zeros((len(seeds), x.shape[2]))
        function = FeatureVectors(weights, float(settings.initial_q), fixed_if_small(x.shape[1]), x)
    if settings.initial_weights is not None:
        function.weights[:] = settings.initial_weights
    return function


def _of_vectors(task: Task, features: Any, seeds: Sequence[int], slots: int, initial_q: float) -> Function:
    assert isinstance(task.states, Box)
    runs, actions, bounds = len(seeds), fixed_if_small(task.actions.count), box_of(task.states)
    weights, offset = aligned_zeros(runs, _sizes(task, features)[0]), float(initial_q)
    if isinstance(features, Tiles):
        if offset:
            weights += offset / features.tilings  # as in the textbook, the active tiles add up to it
        active = np.zeros((runs, slots, features.tilings), np.int64)
        return TileCoding(weights, 0.0, actions, bounds, *_tiling(task, features), active)
    if isinstance(features, Network):
        return _network(task, features, seeds, slots, weights, offset)
    if isinstance(features, Fourier | Rbf):
        return _basis(task, features, slots, weights, offset)
    address = custom_features.compiled(features, task).address
    vector, x = np.zeros((runs, bounds.dimensions)), np.zeros((runs, slots, actions, weights.shape[1]))
    return CustomFeatures(weights, offset, actions, x, address, vector, np.zeros((runs, 1), np.int64))


def _basis(task: Task, features: Fourier | Rbf, slots: int, weights: Array, offset: float) -> Function:
    assert isinstance(task.states, Box)
    runs, shape = len(weights), _grid_shape(task, features)
    common: dict[str, Any] = {
        "weights": weights,
        "offset": offset,
        "actions": fixed_if_small(task.actions.count),
        "box": box_of(task.states),
        "shape": shared(np.array(shape)),
        "units": np.zeros((runs, len(shape))),
        "x": aligned_zeros(runs, slots, math.prod(shape)),
        "work": aligned_zeros(runs, 2, max(math.prod(shape[1:]), 2 * BLOCK)),
    }
    if isinstance(features, Fourier):
        squared_norms = functools.reduce(np.add.outer, [np.arange(n) ** 2 for n in shape]).ravel()
        heights = np.power(np.sqrt(np.maximum(squared_norms, 1)), -0.5, out=aligned_zeros(len(squared_norms)))
        return FourierBasis(**common, step_share=float(1 / (heights @ heights)), heights=shared(heights))
    width = features.width
    squared_norm = math.prod(np.exp(-(((np.arange(n) - n // 2) / width) ** 2)).sum() for n in shape)
    bell = shared(np.exp(-((np.arange(REACH * width + 1) / width) ** 2) / 2))
    return RbfBasis(**common, step_share=float(1 / squared_norm), width=width, bell=bell)


def _dimensions(task: Task) -> int:
    assert isinstance(task.states, Box)
    return len(task.states.low)


def _each(task: Task, name: str, value: Any) -> list[int]:
    return list(per_dimension(name, value, _dimensions(task)).tolist())


def _grid_shape(task: Task, features: Fourier | Rbf) -> list[int]:
    if isinstance(features, Rbf):
        return _each(task, "centres", features.centres)
    return [order + 1 for order in _each(task, "order", features.order)]


def _tile_rows(task: Task, features: Tiles) -> tuple[int, bool]:
    """The number of tiles in a tiling, and whether they are hashed. A shifted grid needs one more a side."""
    whole, most = (
        math.prod(tiles + 1 for tiles in _each(task, "tiles", features.tiles)),
        features.size // features.tilings,
    )
    return min(whole, most), whole > most


def _displacement(task: Task, features: Tiles) -> list[int]:
    if features.displacement is None:
        return default_displacement(features.tilings, _dimensions(task))
    return _each(task, "displacement", features.displacement)


def _tiling(task: Task, features: Tiles) -> tuple[int, Array, Array, int, int]:
    """The fields of `TileCoding` from `tilings` to `hashed`."""
    n, tiles, (rows, hashed) = (
        features.tilings,
        np.array(_each(task, "tiles", features.tiles)),
        _tile_rows(task, features),
    )
    shifts = np.outer(_displacement(task, features), np.arange(n)) % n
    tile = (np.arange(n * tiles.max())[None, :, None] + shifts[:, None, :]) // n
    strides = (
        streams(range(len(tiles)), WEIGHTS).view(np.int64) if hashed else np.cumprod([1, *(tiles[:-1] + 1)])
    )
    return (
        Fixed(n) if n <= 16 else n,
        shared(n * tiles),
        shared(tile * strides[:, None, None]),
        rows,
        Fixed(hashed),
    )


def _units(task: Task, features: Network) -> list[int]:
    inputs = sum(max(count, 1) for count in _each(task, "coding", features.coding))
    return [inputs, *np.ravel(features.hidden).astype(int).tolist(), 1]


def _layer_starts(units: list[int], actions: int) -> Array:
    return np.cumsum([0, *((fan_in + 1) * actions * size for fan_in, size in itertools.pairwise(units))])


def _network(
    task: Task, features: Network, seeds: Sequence[int], slots: int, weights: Array, offset: float
) -> Mlp:
    assert isinstance(task.states, Box)
    runs, actions, units = len(seeds), task.actions.count, _units(task, features)
    starts, depth = _layer_starts(units, actions), len(units) - 1
    limits = features.spread / np.sqrt(np.repeat(units[:-1], np.diff(starts)))
    for row, stream in zip(weights, streams(seeds, WEIGHTS), strict=True):
        row[:] = np.random.default_rng(stream).uniform(-limits, limits)
    return Mlp(
        weights=weights,
        offset=offset,
        actions=fixed_if_small(actions),
        box=box_of(task.states),
        bounded=shared(np.isfinite(task.states.high - task.states.low)),
        coding=shared(np.array(_each(task, "coding", features.coding))),
        depth=fixed_if_small(depth),
        sizes=shared(np.array(units)),
        starts=shared(starts),
        hidden=Fixed(UNITS.index(features.activation)),
        output=Fixed(UNITS.index(features.output)),
        scale=features.scale,
        inputs=np.zeros((runs, slots, units[0] + 1)),
        units=np.zeros((runs, depth, actions * max(units[1:]))),
        errors=np.zeros((runs, depth, max(units[1:]))),
        touched=np.zeros((runs, starts[-1] // actions), np.int64),
        partials=np.zeros((runs, starts[-1] // actions)),
    )
