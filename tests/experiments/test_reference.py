"""Figures computed by independent programs. Each tolerance is four standard errors of the difference."""

import numpy as np
import pytest

import tdlab


def assert_agrees(per_run, reference, its_runs, rounding):
    """The reference's own error is taken from our spread and its number of runs."""
    error = per_run.std(ddof=1) * np.sqrt(1 / len(per_run) + 1 / its_runs)
    assert abs(per_run.mean() - reference) <= 4 * error + rounding


@pytest.mark.parametrize(
    ("ties", "algo", "limit", "finds", "traps"),
    [
        ("first", "q-learning", 30, 0.934, 0.275),
        ("first", "q-learning", 50, 1.000, 0.222),
        ("first", "sarsa", 50, 0.248, 0.019),
        ("random", "q-learning", 50, 1.000, 0.082),
        ("random", "sarsa", 50, 0.772, 0.046),
    ],
)
def test_the_treasure_table(ties, algo, limit, finds, traps):
    runs = tdlab.compare("treasure", algo, seeds=8000, ties=ties, max_steps=limit, last=50).runs()
    assert_agrees(runs["goal_share"], finds, 2000, 0.0005)
    assert_agrees(runs["hazards"], traps, 2000, 0.0005)


@pytest.mark.parametrize(
    ("ties", "algo", "limit", "share"),
    [
        ("first", "sarsa", 50, 0.79),
        ("first", "q-learning", 30, 0.14),
        ("random", "sarsa", 50, 0.52),
        ("random", "q-learning", 50, 0.02),
    ],
)
def test_the_share_of_all_steps_that_stay_in_place(ties, algo, limit, share):
    arm = tdlab.compare("treasure", algo, seeds=8000, ties=ties, max_steps=limit)[algo]
    stays, lengths = (column[:, 150:].reshape(40, -1).sum(axis=1) for column in (arm.stays, arm.lengths))
    assert_agrees(stays / lengths, share, 10, 0.005)  # pooled, in groups of 200 runs


def test_sarsa_is_timid_only_for_a_while_and_only_among_traps():
    patient = tdlab.compare("treasure", "sarsa", episodes=20_000, last=500).summary()
    fearless = tdlab.compare("treasure-open", last=50).summary()
    assert (patient["goal_share"] > 0.99).all()
    assert (fearless["goal_share"] > 0.99).all()


def test_the_cliff():
    first = tdlab.compare("cliff", alpha=0.5, episodes=100, seeds=4000)
    long = tdlab.compare("cliff", alpha=0.5, episodes=100_000, seeds=20)
    for algo, interim, asymptotic in [("sarsa", -71.3, -26.8), ("q-learning", -80.8, -50.8)]:
        early = first[algo].returns.mean(axis=1)
        assert_agrees(early, interim, (early.std() / 0.2) ** 2, 0.05)  # it is given as ±0.2
        assert_agrees(long[algo].returns.mean(axis=1), asymptotic, 10, 0.05)  # the book's ten runs


def test_the_windy_grid():
    arm = tdlab.compare("windy", "sarsa", alpha=0.5, episodes=1000, seeds=1000)["sarsa"]
    finished = (arm.lengths.cumsum(axis=1) <= 8000).sum(axis=1)
    assert_agrees(finished, 161, 1000, 0.5)
    assert_agrees(arm.lengths[:, 500:].mean(axis=1), 19.63, 1000, 0.005)
    assert finished.std() == pytest.approx(10, abs=0.5 + 4 * 10 / np.sqrt(2 * 1000))


def test_the_exact_figures_of_the_cliff_and_the_windy_grid():
    q = tdlab.solve("cliff").q
    best = q == q.max(axis=1, keepdims=True)
    around_optimum = 0.025 + 0.9 * best / best.sum(axis=1, keepdims=True)
    assert tdlab.evaluate("cliff", around_optimum).value == pytest.approx(-50.800, abs=5e-4)
    assert tdlab.solve("cliff", epsilon=0.1).start_value == pytest.approx(-20.7077, abs=5e-5)
    assert tdlab.solve("windy").start_value == -15
    assert tdlab.solve("windy", env_args={"kings_moves": True}).start_value == -7
    assert tdlab.solve("windy", epsilon=0.1).start_value == pytest.approx(-17.048, abs=5e-4)
