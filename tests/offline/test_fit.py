import dataclasses
import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tdlab
from tdlab.offline.summary import FitSummary


def frame(rows, *more):
    return pd.DataFrame(rows, columns=["state", "action", "reward", "next_state", *more])


def values(fit):
    return dict(zip(fit.states, fit.v.tolist(), strict=True))


CHOICE = frame(
    [
        ("a", "on", 0, "b", False),
        ("b", "safe", 2, "end", True),
        ("a", "on", 0, "b", False),
        ("b", "safe", 4, "end", True),
        ("a", "on", 0, "b", False),
        ("b", "bold", 9, "end", True),
    ],
    "terminated",
)


def test_by_hand_where_the_two_rules_disagree():
    best, logged = tdlab.fit(CHOICE, gamma=0.5), tdlab.fit(CHOICE, "sarsa", gamma=0.5)
    assert (best.states, best.actions) == (["a", "b", "end"], ["bold", "on", "safe"])
    np.testing.assert_allclose(best.q, [[-np.inf, 4.5, -np.inf], [9, -np.inf, 3], [-np.inf] * 3])
    np.testing.assert_allclose(logged.q, [[-np.inf, 2.5, -np.inf], [9, -np.inf, 3], [-np.inf] * 3])
    assert (best.state_value("b"), best.state_value("end")) == (9, 0)
    assert (best.summary.episodes, best.summary.coverage, values(best)["a"]) == (3, 0.5, 4.5)


def test_rare_actions_are_not_bootstrapped_from():
    fit = tdlab.fit(CHOICE, gamma=0.5, min_count=2)
    assert fit.q[1, 0] == -np.inf
    assert values(fit)["a"] == pytest.approx(1.5)


@pytest.mark.parametrize("algo", ["q-learning", "sarsa"])
def test_it_is_the_fixed_point_of_replaying_the_rows(algo):
    rng = np.random.default_rng(0)
    s, a, s2 = rng.integers(5, size=400), rng.integers(3, size=400), rng.integers(5, size=400)
    r, ended = rng.normal(size=400), rng.random(400) < 0.1
    fit = tdlab.fit(pd.DataFrame({"s": s, "a": a, "r": r, "sp": s2, "terminated": ended}), algo, gamma=0.9)
    ahead = [fit.q[x].max() if algo == "q-learning" else fit.q[x, a[s == x]].mean() for x in range(5)]
    errors = r + 0.9 * np.take(ahead, s2) * ~ended - fit.q[s, a]
    np.testing.assert_allclose(np.bincount(s * 3 + a, errors), 0, atol=1e-6)


def test_at_gamma_one_the_best_action_ends_and_endless_gain_is_refused():
    log = frame([("a", "idle", 0, "a", 0), ("a", "win", 1, None, 1)], "terminated")
    fit = tdlab.fit(log, gamma=1)
    assert fit.actions[fit.q[0].argmax()] == "win"
    with pytest.raises(ValueError, match="from state 'a' has no limit"):
        tdlab.fit(log.assign(reward=1), gamma=1)


def test_states_with_no_supported_action_keep_their_values_in_a_file(tmp_path):
    log = frame(
        [("a", "win", 1, "end", 1), ("a", "go", 0, "far", 0), ("pit", "stay", -1, "pit", 0)], "terminated"
    )
    tdlab.fit(log, gamma=1, dead_end_value=-3).save(tmp_path / "fit.npz")
    assert values(tdlab.load(tmp_path / "fit.npz")) == {"a": 1, "end": 0, "far": -3, "pit": -np.inf}


def test_the_summary_takes_back_what_luck_gave():
    rng = np.random.default_rng(0)
    state, action = np.divmod(np.arange(16_000) % 4000, 10)
    log = pd.DataFrame({"s": state, "a": action, "r": rng.normal(size=16_000), "sp": -1, "done": True})
    fit = tdlab.fit(log)
    low, high = fit.summary.value_interval
    assert low < 0 < high < low + 0.3 < fit.v[1:].mean()


def test_the_summary_is_plain_data():
    summary = tdlab.fit(CHOICE).summary
    assert (
        FitSummary.from_saved(json.loads(json.dumps(dataclasses.asdict(summary), allow_nan=False))) == summary
    )
    assert "95%" in repr(summary)


CARDS = frame([("deal", "play", 1, "deal")] * 4).assign(episode=range(4))


def test_breaks_are_not_guessed_at():
    with pytest.raises(ValueError, match=r"row 0: the rows break off.*ends='terminated'"):
        tdlab.fit(CARDS)
    assert tdlab.fit(CARDS, ends="terminated").summary.value == pytest.approx(1)
    assert tdlab.fit(CARDS, ends="truncated").summary.value == pytest.approx(100)
    assert tdlab.fit(CARDS.assign(timeout=1)).summary.value == pytest.approx(100)
    assert tdlab.fit(CARDS.assign(timeout=1, done=1)).summary.value == pytest.approx(100)
    assert tdlab.fit(CARDS.assign(truncated=1, terminated=1)).summary.value == pytest.approx(1)


def test_terminal_states_are_suggested_and_named(tmp_path):
    frame([(0, "go", -1, 1), (1, "go", -1, 2)] * 2).to_csv(tmp_path / "walk.csv", index=False)
    with pytest.raises(ValueError, match="never left: 2"):
        tdlab.fit(tmp_path / "walk.csv")
    assert values(tdlab.fit(tmp_path / "walk.csv", gamma=1, terminal=[2])) == {0: -2, 1: -1, 2: 0}
    with pytest.raises(ValueError, match="terminal names 3"):
        tdlab.fit(tmp_path / "walk.csv", terminal=[3])


def test_episodes_may_take_turns_but_not_run_backwards():
    log = frame([("a", "go", 0, "b", 1), ("a", "go", 0, "b", 2), ("b", "go", 1, "a", 1)], "episode")
    assert values(tdlab.fit(log, gamma=1, ends="terminated")) == pytest.approx({"a": 0.5, "b": 1})
    with pytest.raises(ValueError, match="does not carry on"):
        tdlab.fit(log.assign(next_state="c"), ends="terminated")


def waiting(lengths, last="a"):
    steps = [(step == length - 1) for length in lengths for step in range(length)]
    return frame([("a", "wait", 1, last if done else "a", done) for done in steps], "done")


def test_done_at_a_time_limit_is_asked_about():
    log = pd.concat([waiting([2, 3], "goal"), waiting([5, 5])])
    with pytest.raises(ValueError, match=r"time limit: 2 of 4 episodes end after exactly 5 steps.*'goal'"):
        tdlab.fit(log)
    assert tdlab.fit(log, gamma=1, terminal=["goal"]).summary.value == pytest.approx(15 / 2)
    assert tdlab.fit(log, gamma=1, ends="terminated").summary.value == pytest.approx(15 / 4)
    assert tdlab.fit(waiting([5, 5]), ends="truncated").summary.value == pytest.approx(100)


@pytest.mark.parametrize("log", [waiting([1, 1, 1, 1, 2, 2, 3]), waiting([4] * 9, "goal"), waiting([1] * 9)])
def test_done_that_looks_natural_is_terminated(log):
    assert tdlab.fit(log, gamma=1).summary.value == pytest.approx(len(log) / log["done"].sum())


def test_only_a_terminated_row_may_lack_its_next_state():
    with pytest.raises(ValueError, match="row 0: the next_state is empty"):
        tdlab.fit(frame([("a", "go", 1, None, False)], "terminated"))


def test_the_example_improves_on_the_logged_policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "maintenance_log.py"))
    assert example["best"].summary.value_interval[0] > example["today"].summary.value_interval[1]
    assert [example["best"].predict(state) for state in ("good", "failing")] == ["run", "service"]
