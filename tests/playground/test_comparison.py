"""What the comparison over many seeds reports, and the advice that the page gives."""

import base64
import dataclasses

import numpy as np
import pytest

from tdlab.playground import mazes, messages
from tdlab.playground.compare_results import reports


@pytest.mark.slow
def test_runs_that_diverge_are_counted_and_leave_the_means_standing(cliff):
    setup = dataclasses.replace(cliff, methods=("accumulating", "dyna-q"), alpha=1.0, lam=1.0)
    report = next(report for report in reports(setup) if report["seeds"] == 100)
    rows = {row["title"]: row for row in report["rows"]}
    assert report["diverged"][0] > 0
    assert [mean[0] for mean in rows["Runs that diverged"]["means"]] == [
        runs / report["seeds"] for runs in report["diverged"]
    ]
    assert rows["Steps per episode"]["means"][0][0] > 0
    assert np.isfinite(np.frombuffer(base64.b64decode(report["curves"][0]["returns"]["means"]))[0])
    few, every = rows["Episodes that reach the goal"]["counts"]
    assert 0 < few < every == 100


def test_a_verdict_is_stale_once_its_runs_would_differ(tab):
    tab.send("compare")
    tab.send("stop_comparing")
    assert not tab.send("set", name="seed", value=7)["comparison"]["stale"]
    for kind, fields in [
        ("method", {"side": 0, "name": "expected-sarsa"}),
        ("set", {"name": "alpha", "value": 0.123}),
        ("set", {"name": "step_reward", "value": -2}),
        ("paint", {"cells": [0], "kind": "wall", "stroke": 1}),
    ]:
        assert tab.send(kind, **fields)["comparison"]["stale"]
        assert not tab.send("compare")["comparison"]["stale"]


@pytest.mark.parametrize(
    ("text", "ending"),
    [(b"S?G", r"and \. for floor"), (b"..G", "mark one with S"), (b"S,,G", "fill it")],
)
def test_a_faulty_map_gets_advice_that_needs_no_flag(text, ending):
    with pytest.raises(ValueError, match=ending) as caught:
        mazes.uploaded(messages.content(text), "mine.txt")
    assert "--legend" not in str(caught.value)


def test_a_goal_out_of_reach_gets_advice_to_paint(cliff):
    walled = dataclasses.replace(cliff, maze=mazes.uploaded(messages.content(b"S#G"), "mine.txt"))
    with pytest.raises(ValueError, match=r"Paint a goal, or a way to one$"):
        next(reports(walled))
