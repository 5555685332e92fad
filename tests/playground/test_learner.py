"""What is noted down about a learner, and the choices that make one."""

import dataclasses
import re
import threading

import numba
import numpy as np
import pytest

from tdlab.config.algorithms import ALGORITHMS
from tdlab.config.settings import Settings
from tdlab.jit.events import waits_for_compiler
from tdlab.kernel.run import NOWHERE
from tdlab.playground import learner as learner_module
from tdlab.playground import mazes, pace, presets
from tdlab.playground.curve import POINTS, Curve
from tdlab.playground.learner import DisplayedLearner
from tdlab.playground.methods import METHODS


def choices(learner, steps):
    return [learner.learn(1) or learner.choice for _ in range(steps)]


@pytest.mark.parametrize("side", [0, 1], ids=["sarsa", "q-learning"])
def test_without_exploration_no_action_is_called_exploratory(cliff, side):
    # A step into the edge lowers the value of an action that SARSA has already chosen again.
    assert set(choices(DisplayedLearner(cliff.with_number("epsilon", 0), side), 500)) == {"greedy", "tied"}


def test_an_action_below_the_best_is_exploratory(cliff):
    learner = DisplayedLearner(cliff.with_number("epsilon", 1), 1)
    learner.learn(5000)
    for _ in range(50):
        q = learner.agent.q
        learner.learn(1)
        state, action = learner.step.transition[:2]
        assert (learner.choice == "exploratory") == (q[state, action] < q[state].max())


def test_changes_keep_what_was_learned(cliff):
    learner = DisplayedLearner(cliff, 0)
    learner.learn(1000)
    q, here = learner.agent.q, learner.trail[-1]
    changed = dataclasses.replace(cliff, maze=mazes.painted(cliff.maze, [here], "wall"))
    learner.follow(changed.with_number("gamma", 0.5).with_number("step_reward", -2))
    assert np.array_equal(learner.agent.q, q)
    learner.learn(1)
    assert (learner.step.transition.state, learner.step.update.discount) == (36, 0.5)
    assert learner.step.transition.reward in (-2, -100)


def test_traces_come_and_go_with_lambda(cliff):
    learner = DisplayedLearner(cliff, 0)
    learner.follow(cliff.with_number("lam", 0.5))
    learner.learn(1)
    assert learner.traces() == [(36, learner.step.transition.action, 0.5)]
    learner.follow(cliff)
    learner.learn(1)
    assert learner.traces() == []


def test_a_long_run_forgets_its_history_and_keeps_its_curve(cliff, monkeypatch):
    monkeypatch.setattr(learner_module, "KEPT_EPISODES", 100)
    learner = DisplayedLearner(cliff, 1)
    for _ in range(30):
        learner.learn(1000)
    ends, means = learner.curves["lengths"].points()
    assert len(learner.agent.history) <= 100 < learner.agent.episodes == ends[-1]
    assert means @ np.diff(ends, prepend=0) == pytest.approx(
        30_000 - learner.step.length * (not learner.step.ended)
    )


def test_a_curve_doubles_its_blocks():
    curve = Curve()
    for piece in np.split(np.arange(2.0 * POINTS + 1), [3, 3, POINTS + 1]):
        curve.add(piece)
    ends, means = curve.points()
    assert (list(ends[[0, 1, -1]]), list(means[[0, 1, -1]])) == ([4, 8, 1025], [1.5, 5.5, 1024])


@pytest.mark.slow
@pytest.mark.parametrize("lam", [0, 0.9])
def test_the_menu_has_every_algorithm_with_settings_that_go_together(cliff, lam):
    setups = [cliff.with_number("lam", lam).with_method(0, name) for name in METHODS]
    control = {name for name, algorithm in ALGORITHMS.items() if not algorithm.of_states}
    assert {Settings.of(*setup.learner(0), 1).algo for setup in setups} == control


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize("method", ["monte-carlo", "double-q-learning", "dyna-q", "n-step-sarsa"])
def test_an_updates_last_number_is_the_boards(method):
    learner = DisplayedLearner(presets.setup_for(mazes.named("treasure")).with_method(0, method), 0)
    for _ in range(300):
        learner.learn(1)
        if (update := learner.step.update).state != NOWHERE:
            *_, last = re.findall(r"(?:= |to )(-?[\d.e-]*\d)\.?$", "\n".join(learner.lines), re.MULTILINE)
            assert float(last) == pytest.approx(learner.agent.q[update.state, update.action], rel=1e-3)
    assert learner.agent.episodes


def test_a_learner_that_diverges_is_named(cliff):
    learner = DisplayedLearner(
        dataclasses.replace(cliff, methods=("sarsa", "accumulating"), alpha=1, lam=1), 1
    )
    with pytest.raises(ValueError, match=r"second learner, Accumulating SARSA\(λ\), diverged.*Lower α or λ"):
        learner.learn(1_000_000)


def test_the_pace_keeps_to_its_speed_and_to_short_slices(monkeypatch):
    monkeypatch.setattr(pace.time, "monotonic", lambda: 0.0)
    steady = pace.Pace()
    steady.speed = 1
    assert (steady.wait_seconds(), steady.take(), steady.wait_seconds()) == (0, 1, 1)
    steady.speed = None
    for _ in range(20):
        steady.note_cost(steps := steady.take(), seconds=steps * 1e-6)
    assert steady.take() == pytest.approx(pace.SLICE_SECONDS / 1e-6, abs=1)


def test_compiling_is_noticed_only_for_the_thread_that_it_holds_up():
    seen, threads = [], [threading.current_thread(), threading.Thread()]

    def probe():
        raise NotImplementedError

    numba.extending.overload(probe)(lambda: seen.append([*map(waits_for_compiler, threads)]) or (lambda: 1))
    assert (numba.njit(lambda: probe())(), seen[0]) == (1, [True, False])
