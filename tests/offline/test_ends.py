"""Columns that may mark ends, and states in which a log stops."""

import numpy as np
import pandas as pd
import pytest

import tdlab


def frame(rows, *more):
    return pd.DataFrame(rows, columns=["state", "action", "reward", "next_state", *more])


def values(fit):
    return dict(zip(fit.states, fit.v.tolist(), strict=True))


def shop(header):
    return frame([("x", "sell", 4, "x", 1), ("x", "wait", 0, "y", 0), ("y", "sell", 6, "x", 1)], header)


def model_value(table, **options):
    return tdlab.solve(tdlab.Model.read(table, start="x", **options), gamma=0.75).start_value


@pytest.mark.parametrize("header", ["IsTerminated", "Game Over", "episode_end", "absorbing"])
def test_ends_under_another_header_are_recognised(header):
    assert values(tdlab.fit(shop(header), gamma=0.75))["x"] == pytest.approx(4.5)
    assert model_value(shop(header)) == pytest.approx(4.5)


def test_any_other_flag_is_asked_about_and_each_answer_is_taken():
    table = shop("sold")
    for read in (tdlab.fit, model_value):
        with pytest.raises(ValueError, match=r"row 0: 'sold' is true here.*terminated='sold'"):
            read(table)
    for answer, value in [({"terminated": "sold"}, 4.5), ({"terminal": []}, 16)]:
        assert values(tdlab.fit(table, gamma=0.75, **answer))["x"] == pytest.approx(value)
        assert model_value(table, **answer) == pytest.approx(value)
    assert values(tdlab.fit(table, gamma=0.75, ends="truncated"))["x"] == pytest.approx(16)


@pytest.mark.parametrize(
    "table",
    [
        shop("isWeekend"),
        shop("ok").assign(ok=True),
        shop("ok").assign(ok=[0, 1, 2]),
        shop("ok").assign(done=0),
    ],
)
def test_a_column_that_is_no_end_raises_no_question(table):
    assert values(tdlab.fit(table, gamma=0.75))["x"] == pytest.approx(16)
    assert model_value(table) == pytest.approx(16)


def test_a_flag_that_the_rows_show_to_be_no_end_raises_no_question():
    rng = np.random.default_rng(0)
    walk = rng.integers(3, size=201)
    log = pd.DataFrame({"s": walk[:-1], "a": 0, "r": 1, "sp": walk[1:], "rain": rng.random(200) < 0.3})
    assert tdlab.fit(log).summary.value == pytest.approx(100)
    numbered = pd.concat([shop("sold").assign(episode=n, timeout=[0, 0, 1]) for n in (1, 2)])
    assert values(tdlab.fit(numbered, gamma=0.75))["x"] == pytest.approx(16)
    for flag in ([0, 1], [1, 0]):
        chain = frame([("x", "go", 1, "y"), ("y", "go", 4, "z")]).assign(rain=flag)
        assert model_value(chain) == pytest.approx(4)


def test_done_in_shuffled_rows_is_asked_about_if_a_transition_has_both():
    rows = [("a", "go", 1, "b", 0), ("a", "go", 1, "b", 1), ("b", "go", 1, "a", 0), ("b", "go", 1, "a", 0)]
    log = frame(rows, "done")
    with pytest.raises(ValueError, match="row 1: done may be a time limit"):
        tdlab.fit(log)
    assert tdlab.fit(log, ends="truncated").summary.value == pytest.approx(100)
    assert values(tdlab.fit(log, gamma=1, terminal=["a"]))["b"] == pytest.approx(1)
    assert values(tdlab.fit(log, gamma=1, ends="terminated"))["a"] == pytest.approx(3)
    assert values(tdlab.fit(log.assign(done=[1, 1, 0, 0]), gamma=1))["b"] == pytest.approx(2)


def test_a_misspelt_terminal_state_is_named_among_many():
    rows = [("a", "go", 1, f"end{n}", True) for n in range(30)] * 2 + [("a", "go", 1, "wno", True)]
    assert "Taken as terminal: states 'wno', 'end0'" in str(tdlab.fit(frame(rows, "terminated")))


def machine(*more):
    """`good` pays 10 and `fair` 9, and each ends the episode one time in ten."""
    usual = [
        ("a", action, reward, "a", step == 9)
        for action, reward in [("good", 10), ("fair", 9)]
        for step in range(10)
    ]
    return frame([*usual * 5, ("a", "bad", -1000, "a", False), *more], "terminated")


@pytest.mark.parametrize("algo", ["q-learning", "sarsa"])
@pytest.mark.parametrize("gamma", [0, 0.5, 0.99, 1])
def test_a_row_in_which_the_log_stops_changes_no_value(algo, gamma):
    stopped = tdlab.fit(machine(("a", "good", 10, "b", False)), algo, gamma=gamma)
    whole = tdlab.fit(machine(), algo, gamma=gamma)
    if algo == "q-learning":
        assert stopped.q[0] == pytest.approx(whole.q[0])
    assert stopped.actions[stopped.q[0].argmax()] == "good"
    of_a = whole.summary.behaviour_value if algo == "sarsa" else whole.state_value("a")
    assert stopped.state_value("b") == pytest.approx(0.9 * of_a)


def test_nor_do_a_few_steps_before_it_stops():
    fit = tdlab.fit(machine(("a", "good", 10, "b", False), ("b", "good", 10, "c", False)), gamma=1)
    assert values(fit) == pytest.approx({"a": 610 / 6, "b": 100, "c": 90})


@pytest.mark.parametrize("gamma", [0.9, 1])
def test_an_action_that_often_leads_to_the_unknown_is_no_lure(gamma):
    for leaps in (["b"], ["b", "c", "a"] * 10):
        fit = tdlab.fit(machine(*[("a", "leap", 12, state, False) for state in leaps]), gamma=gamma)
        assert fit.actions[fit.q[0].argmax()] == "good"


def test_a_dead_end_with_nothing_to_go_by():
    log = frame([("a", "stay", -1, "a"), ("a", "leave", 5, "far")])
    assert values(tdlab.fit(log, gamma=0.9))["far"] == pytest.approx(-10)
    with pytest.raises(ValueError, match=r"state 'far'.*dead_end_value="):
        tdlab.fit(log, gamma=1)
    assert values(tdlab.fit(log, gamma=1, dead_end_value=2)) == pytest.approx({"a": 7, "far": 2})
    assert values(tdlab.fit(frame([("a", "go", -2, "b")]), gamma=0.5)) == pytest.approx({"a": -4, "b": -4})


@pytest.mark.parametrize("elsewhere", [[], [("a", "bad", 0, "z", 0)]])
def test_a_bad_row_elsewhere_makes_no_catastrophe_of_a_stop(elsewhere):
    rows = [("a", "good", 10, "b", 0), ("b", "good", 10, "c", 0), ("a", "quit", 0, "end", 1)]
    agent = tdlab.fit(frame([*rows, ("z", "jump", -1000, "end", 1), *elsewhere], "terminated"), gamma=0.9)
    assert (agent.predict("a"), agent.action_values("a").max()) == ("good", pytest.approx(19))


@pytest.mark.parametrize("stops", [5, 7, 40])
def test_many_stops_leave_a_usual_action_its_value(stops):
    rows = [("a", "good", 10, "a", 0), ("a", "meh", 9, "a", 0)] * 50 + [("a", "bad", -1000, "a", 0)]
    fit = tdlab.fit(frame(rows + [("a", "good", 10, f"b{n}", 0) for n in range(stops)], "terminated"))
    assert values(fit)["a"] == pytest.approx(1000)
