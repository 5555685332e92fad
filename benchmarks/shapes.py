"""Models of unusual shapes, as plain arrays that every baseline can read."""

import tempfile
from pathlib import Path

import numpy as np

from tdlab.mdp.model import from_rows
from tdlab.mdp.rows import ROW


def random_model(states, actions, outcomes, ending=0.01):
    """Outcomes lead anywhere, with uneven chances, and a share of them ends the episode."""
    rng, shape = np.random.default_rng(0), (states, actions, outcomes)
    dense = outcomes == states
    return {
        "probability": rng.dirichlet(np.ones(outcomes), shape[:2]),
        "next_state": np.broadcast_to(np.arange(states), shape)
        if dense
        else rng.integers(states, size=shape),
        "reward": rng.normal(size=shape).round(2),
        "terminated": rng.random(shape) < ending,
        "starts": [0],
        "limit": 1000,
    }


SHAPES = {
    "2 actions": lambda: random_model(200, 2, 3),
    "25 actions": lambda: random_model(200, 25, 3),
    "500 actions": lambda: random_model(200, 500, 3),
    "700 outcomes an action": lambda: random_model(700, 4, 700),
    "a million states": lambda: random_model(10**6, 4, 2),
    "one-step episodes": lambda: random_model(1, 10, 2, ending=1),
}


def as_model(arrays):
    states, actions, _ = shape = arrays["probability"].shape
    rows = np.zeros(shape, ROW)
    rows["state"], rows["action"], _ = np.indices(shape, sparse=True)
    for column in ("probability", "next_state", "reward", "terminated"):
        rows[column] = arrays[column]
    start = np.bincount(arrays["starts"], minlength=states).astype(float)
    return from_rows(rows.ravel(), start, actions, str, max_steps=arrays["limit"], gamma=0.99)


def each():
    """Each shape's name, its model, and a file of its arrays."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.npz"
        for name, make in SHAPES.items():
            np.savez(path, **(arrays := make()))
            yield name, as_model(arrays), path
