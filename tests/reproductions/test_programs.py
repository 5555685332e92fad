"""Every program, at full size. A row's tolerance is four standard errors, and the reference's rounding."""

import re
from pathlib import Path

import pytest

import tdlab
from tdlab.reproductions import registry, reproduce
from tdlab.reproductions.programs import robot

MANUAL = Path(__file__).parents[2] / "docs" / "textbook.md"
NOT_REPRODUCED = {  # all are the book's
    "access-control": [2.31],
    "blocking-maze": [150, 97],
    "dyna-maze": [1700],
    "shortcut-maze": [400, 310],
    "windy": [17],
}


def final_payoff(algo, trace, eta, lam):
    """The mean payoff over the last fifth of 2,000 trials, from a single agent and not from a sweep."""
    cooling = tdlab.Linear(0.05, 0.01, episodes=800)
    agent = tdlab.Agent("robot", algo, trace=trace, alpha=eta, lam=lam, temperature=cooling, seed=0)
    return agent.learn(episodes=2000).returns[-400:].mean()


@pytest.mark.slow
def test_the_robot_study_in_miniature(monkeypatch):
    """Its full grid takes minutes. Up to 2,000 trials, the sweep and the agent share compiled code."""
    monkeypatch.setattr(robot, "ETAS", [1, 2])
    monkeypatch.setattr(robot, "LAMS", [0.25, 0.5])
    monkeypatch.setattr(robot, "TRIALS", 2000)
    result = reproduce("robot")
    for row, (name, algo, trace, _) in zip(result.rows, robot.RULES, strict=False):
        payoffs = [final_payoff(algo, trace, eta, lam) for eta in robot.ETAS for lam in robot.LAMS]
        assert row.label == f"{name}: good settings of 4"
        assert row.ours.value == sum(payoff > 0.95 for payoff in payoffs) > 0
    assert result.rows[3].ours.value > 0.5
    assert sum(bool(axes.get_title()) for axes in result.figure.axes) == 3


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("name", [name for name in registry.NAMES if name != "robot"])
def test_each_row_is_within_its_sampling_error_but_for_the_books_known_misses(name):
    result = reproduce(name)
    missed = [row.reference.value for row in result.rows if not row.agrees]
    assert missed == NOT_REPRODUCED.get(name, []), result
    assert len(result.rows) > len(missed)
    assert result.figure.axes
    assert all(axes.has_data() and axes.get_xlabel() and axes.get_ylabel() for axes in result.figure.axes)


@pytest.mark.parametrize("name", registry.NAMES)
def test_a_program_uses_only_public_names_and_is_in_the_manual(name):
    source = registry.source(registry.find(name))
    assert set(re.findall(r"^(?:from|import) (tdlab\S*)", source, re.MULTILINE)) == {
        "tdlab",
        "tdlab.reproductions",
    }
    assert f'reproduce(run, plot="{name}.png")' in source
    assert f"| `{name}` |" in MANUAL.read_text(encoding="utf-8")
