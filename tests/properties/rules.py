"""What compiled code takes on trust from whatever a reader gives it."""

import numpy as np


def check_model(model):
    outcomes, present = model.outcomes, model.present.ravel()
    assert model.first[0] == 0
    assert model.first[-1] == len(outcomes) == len(model.probability)
    assert model.probability.min() > 0
    np.testing.assert_allclose(np.add.reduceat(model.probability, model.first[:-1][present]), 1)
    np.testing.assert_allclose(model.start.sum(), 1)
    assert np.isfinite(outcomes["reward"]).all()
    assert outcomes["next_state"].max() < model.states
    assert not model.terminal[outcomes["next_state"][~outcomes["terminated"]]].any()
    assert not model.terminal[model.start > 0].any()
