"""What a model's ends pay, which of them are goals, and that they are named."""

import gymnasium
import numpy as np
import pandas as pd
import pytest

import tdlab
from tdlab import Model

OWN = np.array([-1.0, -50, 20])


def fork(staying):
    """From state 0, action 0 leads to state 1 and action 1 to state 2."""
    moves = np.zeros((3, 2, 3))
    moves[0, 0, 1] = moves[0, 1, 2] = 1
    moves[1, :, 1] = moves[2, :, 2] = staying
    return moves


def table(rewards, entering=False):
    return {
        0: {a: [(1, a + 1, rewards[0][a], entering)] for a in (0, 1)},
        **{s: {a: [(1, s, rewards[s][a])] for a in (0, 1)} for s in (1, 2)},
    }


PER_PAIR = np.tile(OWN[:, None], 2)
FRAME = pd.DataFrame(
    [(0, 0, 1, -1), (0, 1, 2, -1), (1, 0, 1, -50), (2, 0, 2, 20)], columns=["s", "a", "sp", "r"]
)


@pytest.mark.parametrize("gamma", [0, 0.5, 1])
@pytest.mark.parametrize(
    "make",
    [
        lambda: Model.from_arrays(fork(0), OWN),
        lambda: Model.from_arrays(fork(0), PER_PAIR),
        lambda: Model.from_arrays(fork(1), OWN, terminal=[1, 2]),
        lambda: Model.from_arrays(fork(1), PER_PAIR, terminal=[1, 2]),
        lambda: Model.from_arrays(fork(1), np.tile(OWN[:, None, None], (2, 3)), terminal=[1, 2]),
        lambda: Model.from_table(table(PER_PAIR), terminal=[1, 2]),
        lambda: Model.read(FRAME, terminal=[1, 2]),
    ],
)
def test_a_terminal_states_own_reward_counts_once(make, gamma):
    best = tdlab.solve(make(), gamma=gamma)
    assert best.start_value == pytest.approx(-1 + 20 * gamma)
    assert best.values[1:] == pytest.approx([-50, 20])
    assert best.terminal == [1, 2]


@pytest.mark.parametrize(
    ("make", "value"),
    [
        (lambda: Model.from_arrays(fork(1), np.tile(OWN, (3, 2, 1)), terminal=[1, 2]), 20),
        (lambda: Model.from_table(table(PER_PAIR, entering=True), terminal=[1, 2]), -1),
        (lambda: Model.from_arrays(fork(1), -np.ones((3, 2)), terminal=[1, 2]), -1),
        (lambda: Model.from_table(gymnasium.make("CliffWalking-v1").unwrapped.P, start=36, terminal=47), -13),
    ],
)
def test_nothing_is_paid_twice_or_after_a_marked_end(make, value):
    assert tdlab.solve(make(), gamma=1).start_value == pytest.approx(value)


def test_a_policy_needs_no_action_in_a_terminal_state_that_pays():
    model = Model.from_arrays(fork(0), OWN, gamma=0.5)
    assert tdlab.evaluate(model, {0: 1}).value == pytest.approx(9)
    agent = tdlab.QLearning(model, alpha=1, epsilon=1, seed=0)
    agent.learn(episodes=100)
    assert agent.to_frame()[["state", "value"]].values.tolist() == [[0, 9]]


def corridor(step, *exits):
    ends = {f"exit {n}": [(1, f"end {n}", reward, True)] for n, reward in enumerate(exits)}
    return {"a": {"on": [(1, "b", step)]}, "b": ends}


@pytest.mark.parametrize(
    ("P", "goals"),
    [
        (gymnasium.make("FrozenLake-v1").unwrapped.P, {15}),
        (corridor(-1, -1), {"end 0"}),
        (corridor(-1, -100, -1), {"end 1"}),
        (corridor(-1, -100), set()),
        (corridor(0, 0, 1), {"end 1"}),
        (corridor(0, -1, 0), set()),
        (corridor(10, 4), set()),
    ],
)
def test_goals(P, goals):
    model = Model.from_table(P)
    labels = model.state_labels or range(model.states)
    assert {labels[state] for state in model.outcomes["next_state"][model.outcomes["goal"]]} == goals


def test_a_typo_shows_among_many_terminal_states():
    rows = [("a", f"{n}{twice}", f"end {n}", 1) for n in range(30) for twice in "xy"] + [
        ("a", "go", "typo", 0)
    ]
    model = Model.read(pd.DataFrame(rows, columns=["s", "a", "sp", "r"]))
    best = tdlab.solve(model)
    assert all("'typo'" in text for text in (repr(model), repr(best)))
    assert "typo" in best._repr_html_()
