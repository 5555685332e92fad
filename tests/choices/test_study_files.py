"""Logs of choices as studies record them."""

import numpy as np
import pandas as pd
import pytest

import tdlab

RNG = np.random.default_rng(0)
STUDY = pd.DataFrame(
    {"trial": np.arange(60), "action": RNG.choice(["L", "R"], 60), "reward": RNG.integers(2, size=60) * 1.0}
)


def likelihood(log, **options):
    result = tdlab.fit_choices(log, free=[], alpha=0.3, temperature=0.5, **options)
    return result.parameters.log_likelihood.sum()


def test_a_trial_that_is_marked_as_missed_needs_no_reward(tmp_path):
    answered = STUDY.trial % 7 > 0
    STUDY.where(answered).assign(trial=STUDY.trial).to_csv(tmp_path / "r.csv", index=False, na_rep="NA")
    assert likelihood(tmp_path / "r.csv", missed="NA") == likelihood(STUDY[answered])
    with pytest.raises(ValueError, match="'none', which is not an action"):
        likelihood(STUDY, missed="none")


def test_a_reaction_time_is_not_taken_for_the_reward():
    timed = STUDY.assign(RT=0.4)
    assert likelihood(timed) == likelihood(STUDY)
    with pytest.raises(ValueError, match="'RT' may be a reaction time"):
        likelihood(timed.rename(columns={"reward": "points"}))


def test_trials_must_be_in_order_but_their_numbers_may_start_again():
    assert likelihood(STUDY.assign(trial=STUDY.trial % 5)) == likelihood(STUDY)
    with pytest.raises(ValueError, match="'trial' goes back"):
        likelihood(STUDY.sort_values("trial", key=lambda numbers: numbers.astype(str)))
