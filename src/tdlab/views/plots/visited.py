"""Where a policy goes, and which dimensions of the state matter there. Slices are chosen by these."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.envs.gym.steps import episode, episode_seeds
from tdlab.evaluation import rollouts
from tdlab.views.plots.subject import Subject

STEPS, LONGEST_EPISODE, EPSILON = 4000, 250, 0.2
"""How a policy is played to find the states that it visits."""
MOST_PROBES, MOST_STATES = 2000, 20_000
"""The most action values that are computed, and the most states that are compared, to rank the dimensions."""


def played_states(subject: Subject) -> Array | None:
    """Observations from a few episodes of the ε-greedy policy on a spare env, or None without an env."""
    box, actions, rng = subject.box, subject.task.actions, np.random.default_rng(0)
    if box is None or not subject.env.has_env:
        return None
    with rollouts.spare_env(subject.env.as_gym(subject.steps), subject.live) as env:
        greedy = subject.chooser(env)

        def choose(observation: Any, mask: Any) -> Any:
            if rng.random() >= EPSILON:
                return greedy(observation, mask)
            return actions.label(int(rng.choice(actions.count if mask is None else np.flatnonzero(mask))))

        seeds = episode_seeds(rollouts.evaluation_seed(subject.seed), np.arange(STEPS)).tolist()
        limit = min(subject.env.cutoff, LONGEST_EPISODE)
        steps = (step for seed in seeds for step in episode(env, choose, seed, limit))
        points = np.empty((STEPS, len(box.low)))
        for point, step in zip(points, itertools.islice(steps, STEPS), strict=True):
            box.write(step.observation, point)
    return points


def most_typical(points: Array) -> Array:
    """The point that is nearest to the median."""
    distances = np.abs(points - np.median(points, axis=0)) / np.where(
        points.std(axis=0), points.std(axis=0), 1
    )
    typical: Array = points[distances.sum(axis=1).argmin()].copy()
    return typical


def dimensions_of_function(points: Array, look_up: Callable[[Array], tuple[float, int]]) -> list[int]:
    """The two dimensions in which another point's coordinate changes the value and the action most."""
    rng, dimensions = np.random.default_rng(0), points.shape[1]
    probes, donors = rng.choice(points, (2, max(MOST_PROBES // dimensions, 10)))
    before, changes = np.array(list(map(look_up, probes))), []
    for is_swapped in np.eye(dimensions, dtype=bool):
        after = np.array(list(map(look_up, np.where(is_swapped, donors, probes))))
        value_change = np.abs(after[:, 0] - before[:, 0]).mean()
        changes.append((value_change, np.mean(after[:, 1] != before[:, 1])))
    return _best_two(points, np.array(changes))


def dimensions_of_table(points: Array, values: Array, policy: Array) -> list[int]:
    """The two dimensions along which neighbours differ most in value and action. The last points count."""
    points, values, policy = points[-MOST_STATES:], values[-MOST_STATES:], policy[-MOST_STATES:]
    changes = []
    for dim in range(points.shape[1]):
        others = np.delete(points, dim, axis=1)
        order = np.lexsort([points[:, dim], *others.T])
        in_line = (others[order[1:]] == others[order[:-1]]).all(axis=1)
        value_change = np.abs(np.diff(values[order]))[in_line].sum()
        changes.append((value_change, np.count_nonzero(np.diff(policy[order])[in_line])))
    return _best_two(points, np.array(changes))


def _best_two(points: Array, changes: Array) -> list[int]:
    """`changes` is dimensions × measures. A dimension with under three values makes a poor axis."""
    totals = changes.sum(axis=0)
    shares = (changes / np.where(totals > 0, totals, 1)).sum(axis=1)
    counts = np.array([len(np.unique(column)) for column in points.T])
    return sorted(np.argsort(-np.where(counts > 2, shares, counts - 3), kind="stable")[:2].tolist())
