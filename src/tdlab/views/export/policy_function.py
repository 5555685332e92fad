"""The action values of an agent with bins, tiles or a basis, as plain data that needs no tdlab."""

from typing import Any, NamedTuple

import numpy as np

from tdlab.engine.build_features import box_of
from tdlab.evaluation.solution import Solution
from tdlab.kernel.values.bases import FourierBasis, RbfBasis
from tdlab.kernel.values.linear import TileCoding
from tdlab.spaces.box import Box
from tdlab.views.export.policy_table import plain


class PolicyFunction(NamedTuple):
    """Q(s, a) = offset + Σ x_k(s) × weights[k][a]. docs/files.md defines each kind of x."""

    name: str
    algo: str
    gamma: float
    actions: list[Any]
    features: dict[str, Any]
    """The `kind`, and the numbers and arrays that define it."""
    offset: float
    weights: Any

    @classmethod
    def of(cls, agent: Any) -> "PolicyFunction":
        with agent.locks.state:
            box, offset = agent.task.states, 0.0
            if box.bins:
                features, weights = _bins(box), agent.batch.q[0].copy()
            else:
                function = agent.batch.job.learner.values.function
                (features, weights), offset = _linear(function), function.offset
        if not np.isfinite(weights).all():
            raise ValueError("the agent's values are no longer finite, so it has no policy to export")
        features |= _bounds(box)
        actions = plain(agent.actions)
        return cls(agent.task.name, agent.algo, float(agent.gamma), actions, features, offset, weights)

    @classmethod
    def of_solution(cls, solution: Solution) -> "PolicyFunction":
        """For a model that was estimated with bins. The first largest weight is `predict`'s action."""
        box, q = solution.env.states, solution.q
        assert isinstance(box, Box)
        is_tried = np.isfinite(q)
        q = np.where(is_tried, q, q.min(where=is_tried, initial=0) - 1)
        tied = np.flatnonzero(q.argmax(axis=1) != solution.policy)
        q[tied, solution.policy[tied]] = np.nextafter(q[tied].max(axis=1), np.inf)
        weights = q[solution.nearest_states(np.indices(box.bins).reshape(len(box.bins), -1).T)]
        features, actions = _bins(box) | _bounds(box), plain(solution.actions)
        return cls(solution.task.name, solution.algo, solution.gamma, actions, features, 0.0, weights)


def _bins(box: Any) -> dict[str, Any]:
    features = {"kind": "bins", "bins": np.array(box.bins)}
    return features | {"kind": "edges", "edges": np.concatenate(box.edges)} if box.edges else features


def _bounds(box: Any) -> dict[str, Any]:
    bounds = box_of(box)
    return {} if box.edges else {"low": bounds.low, "span": bounds.span}


def _linear(function: Any) -> tuple[dict[str, Any], Any]:
    """The features, and a copy of the weights with a row for each feature."""
    weights = function.weights[0].copy()
    if isinstance(function, TileCoding):
        return _tiles(function), weights.reshape(-1, function.actions)
    if isinstance(function, FourierBasis):
        features = {"kind": "fourier", "points": function.points, "heights": function.heights}
    elif isinstance(function, RbfBasis):
        features = {"kind": "rbf", "points": function.points, "widths": function.widths}
    else:
        raise ValueError(
            "an agent with a table, bins, tiles or a Fourier or radial basis can be exported, but not one "
            "with a network or your own features; use agent.save, or agent.weights"
        )
    return features, weights.reshape(function.actions, -1).T


def _tiles(coding: TileCoding) -> dict[str, Any]:
    """The shifts and strides behind the table of codes, which holds (step + shift) // tilings × stride."""
    codes, tilings = coding.codes.view(np.uint64), int(coding.tilings)
    return {
        "kind": "tiles",
        "tilings": tilings,
        "steps": coding.fine,
        "shifts": np.count_nonzero(codes[:, :tilings], axis=1),
        "strides": np.array([own.flat[(own != 0).argmax()] for own in codes]),
        "rows": coding.rows,
        "hashed": bool(coding.hashed),
    }
