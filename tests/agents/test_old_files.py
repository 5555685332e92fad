"""Files in `format_1` were saved by the first release. Never write them again: they must open for ever."""

from pathlib import Path

import numpy as np
import pytest

import tdlab
from tdlab.agents.agent import make_agent

SAVED_AT = 300
AGENTS = {
    "maze": ("sarsa", "treasure", {"alpha": "linear:0.5:0.1:500"}),
    "model": ("double-q-learning", "CliffWalking-v1", {}),
    "traces": ("sarsa", "cliff", {"lam": 0.9}),
    "planning": ("q-learning", "dyna-maze", {"planning": 4}),
    "tiles": ("sarsa", "MountainCar-v0", {"lam": 0.9, "trace": "true-online"}),
}


@pytest.mark.parametrize("name", AGENTS)
def test_an_old_file_opens_whole_and_resumes(name):
    algo, env, given = AGENTS[name]
    old, straight = (
        tdlab.load(Path(__file__).parent / "format_1" / f"{name}.npz"),
        make_agent(algo, env, seed=0, **given),
    )
    assert old.steps == SAVED_AT
    old.learn(steps=SAVED_AT), straight.learn(steps=2 * SAVED_AT)
    np.testing.assert_array_equal(old.history.lengths, straight.history.lengths)
    values = "weights" if name == "tiles" else "q"
    np.testing.assert_allclose(
        getattr(old, values), getattr(straight, values), rtol=1e-9
    )  # cosines differ by platform
