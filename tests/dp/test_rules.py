"""The corners of γ=1, of horizons and of the average reward, on models small enough to work by hand."""

import numpy as np
import pytest
from dp.small_models import build, end, from_gymnasium, go
from numpy.testing import assert_allclose, assert_array_equal

from tdlab.dp import graph, policy_evaluation
from tdlab.dp.distance import steps_to_end, steps_to_goal
from tdlab.dp.solver import Unbounded, solve_gain, solve_model


def test_first_argmax_loops_on_the_lake_and_the_solution_does_not():
    model = from_gymnasium("FrozenLake8x8-v1")
    solution = solve_model(model, 1)
    assert policy_evaluation.loops(model, solution.q.round(9).argmax(axis=1))
    assert not policy_evaluation.loops(model, solution.policy)


@pytest.mark.parametrize("horizon", [None, 50])
def test_a_tie_goes_to_the_soonest_end(horizon):
    dawdle = [(0.5, 0, 0, False), (0.4, 1, 0, False), (0.1, 0, 1, True)]
    model = build([[go(0), dawdle, go(1)], [go(1), go(0), end(1)]])
    assert_array_equal(solve_model(model, 1, horizon=horizon).policy, [2, 2])


def test_a_tie_goes_to_a_certain_end():
    model = build([[[(0.5, 0, 0, True), (0.5, 1, 0, False)], go(2)], [go(1), []], [end(), []]])
    assert solve_model(model, 1).policy[0] == 1


def test_ties_left_by_discounting_still_end():
    model = build([[go(max(s - 1, 0), -1), go(s + 1, -1) if s < 199 else end(1)] for s in range(200)])
    assert (solve_model(model, 0.5).policy == 1).all()


def test_a_gaining_cycle_is_refused_by_name():
    model = build([[end(5), end()], [go(2, 3), end()], [go(1, -2), end()]])
    with pytest.raises(Unbounded, match="state 1"):
        solve_model(model, 1)


def test_a_balanced_cycle_is_left_or_refused():
    assert solve_model(build([[go(1, 1), end()], [go(0, -1), end(2)]]), 1).start_value == 3
    with pytest.raises(Unbounded, match="in turn"):
        solve_model(build([[go(1, 1)], [go(0, -1)]]), 1)


def test_endless_cost_spoils_no_other_state():
    risky = [(0.999, 0, 50, True), (0.001, 1, 0, False)]
    solution = solve_model(build([[risky, end(-3)], [go(1, -1), go(1, -2)], [[], []]]), 1)
    assert_array_equal(solution.q, [[-np.inf, -3], [-np.inf, -np.inf], [0, 0]])
    assert (solution.start_value, solution.policy[0]) == (-3, 1)


def test_a_free_cycle_beats_a_costly_end():
    solution = solve_model(build([[end(-1), go(1)], [end(-1), go(0)]]), 1)
    assert_array_equal(solution.values, [0, 0])
    assert_array_equal(solution.policy, [1, 1])


def test_a_horizon_gives_the_first_step():
    model = build([[end(1), go(1)], [end(5), go(1)]])
    assert [solve_model(model, 1, horizon=h).policy[0] for h in (1, 2, 10**15)] == [0, 1, 1]
    assert solve_model(model, 1, horizon=2, epsilon=0.5).start_value == 0.25 + 0.75 * 3.75


def test_an_estimate_says_so():
    solution = solve_model(build([[go(0, 1)]]), 1, horizon=10**9, effort=10**5)
    assert not solution.exact


def test_gain_of_a_periodic_model_with_two_classes():
    fork = [(0.5, 1, 0, False), (0.5, 3, 0, False)]
    solution = solve_gain(build([[fork], [go(2, 4)], [go(1, 0)], [go(3, 1)]]))
    assert_allclose([solution.gain, *solution.values], [1.5, -1, 1, -1, 0], atol=1e-12)


def test_an_episode_of_astronomical_length():
    rows = [[[(0.9, 0, -1, False), (0.1, (s + 1) % 30, -1, s == 29)]] for s in range(30)]
    assert_allclose(
        policy_evaluation.mean_return(build(rows), np.zeros(30, int)), -(1e30 - 1) / 0.9, rtol=1e-12
    )


def test_reachability_honours_masks_and_termination():
    model = build([[[(1, 1, 0, True)], go(2)], [go(3), []], [end(1), []], [go(3), []]])
    assert steps_to_end(model) == 1
    assert steps_to_goal(model) == 2
    masked = model.replace(mask=np.array([[True, False]] * 4))
    assert graph.can_end(masked)
    assert steps_to_goal(masked) is None
    assert not graph.can_end(build([[go(0)]]))
