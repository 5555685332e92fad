import math

import pytest

from tdlab.reproductions import Row, book, computed, plotted, theory

RUNS = [7, 11, 11, 11]  # mean 10, standard deviation 2, standard error 1


@pytest.mark.parametrize(
    ("ours", "reference", "tolerance"),
    [
        (10, computed("10.00"), 0.005),
        (10, plotted(-200), 10),
        (RUNS, book("10"), 4 + 0.5),
        (RUNS, computed("10.0", error=0.75), 4 * 1.25 + 0.05),
        (RUNS, book("10", runs=1), 4 * math.sqrt(5) + 0.5),
    ],
)
def test_the_tolerance_by_hand(ours, reference, tolerance):
    assert Row("x", ours, reference).tolerance == pytest.approx(tolerance)


def test_the_verdict_follows_the_figures():
    assert Row("x", RUNS, theory(13.9)).verdict == "agrees"
    assert Row("x", RUNS, theory(14.1)).verdict == "does not reproduce"
    assert Row("x", RUNS, theory(5.9)).verdict == "does not reproduce"


@pytest.mark.parametrize("ours", [math.nan, math.inf, [10, 10, math.nan]])
def test_what_is_not_finite_never_agrees(ours):
    assert not Row("x", ours, theory(10)).agrees
