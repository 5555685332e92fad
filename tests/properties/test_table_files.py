"""A model's CSV and a log's CSV."""

import csv
import io

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from properties.inputs import clear_errors, one_of, saved, seeded, with_slips
from properties.rules import check_model

import tdlab
from tdlab.envs.make import resolve

STATES = ["0", "1", "2", "3"]
ODD_CELLS = one_of(
    *[
        "",
        " ",
        "1.0",
        "-1",
        "+1",
        "007",
        "1,5",
        "1.234",
        "1,234",
        "1 000",
        "−2",
        "5%",
        "0x1",
        "٣",
        "1_0",
        "1e",
    ],
    *[
        "nan",
        "inf",
        "1e308",
        "-1e308",
        "1e999",
        "1e-320",
        "9" * 400,
        "yes",
        "TRUE",
        "a",
        "A",
        "a\nb",
        '"',
        "state",
    ],
)
SLIPS = st.sampled_from([*',;\t|"\n\r .-e0\\\ufeff\x0c', '""', ", ", ",,,,,,\n"]) | st.text(max_size=2)
REWARDS = one_of("0", "1", "-1", "2.5")
NAMED = one_of(
    *[{}] * 12,
    {"terminal": "3"},
    {"terminal": ["0", 1]},
    {"decimal": ","},
    {"state": ["state", "action"], "next_state": ["next_state", "action"]},
    {"reward": "state"},
)


@st.composite
def models(draw):
    """A header and rows. State 3 is terminal."""
    rows = [["state", "action", "next_state", "probability", "reward", "terminated"]]
    for state in STATES[:3]:
        for action in draw(one_of(["go"], ["go", "wait"])):
            for chance in draw(one_of(["1"], ["0.25", "0.75"])):
                rows.append([state, action, draw(one_of(*STATES)), chance, draw(REWARDS), "false"])
    return [*rows, ["0", "quit", "3", "1", "1", "true"]]


@st.composite
def logs(draw):
    marks = draw(st.lists(one_of("terminated", "truncated", "done", "episode"), unique=True, max_size=3))
    rows, state, episode = [["state", "action", "reward", "next_state", *marks]], "0", 0
    steps = st.tuples(one_of("go", "wait"), REWARDS, one_of(*STATES))
    for action, reward, then in draw(st.lists(steps, min_size=1, max_size=12)):
        said = {"terminated": then == "3", "truncated": False, "done": then == "3", "episode": episode}
        rows.append([state, action, reward, then, *(str(said[mark]) for mark in marks)])
        state, episode = ("0", episode + 1) if then == "3" else (then, episode)
    return rows


def as_text(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


@st.composite
def spoilt(draw, tables):
    """With one kind of fault, so that it is not hidden behind another."""
    rows, fault = draw(tables), draw(one_of("cell", "label", "reward", "column", "text", "bytes", "none"))
    row, place = draw(st.sampled_from(rows)), draw(st.integers(0, len(rows[0]) - 1))
    odd, rewards = draw(ODD_CELLS), rows[0].index("reward")
    if fault == "cell":
        row[place] = odd
    elif fault == "label":
        rows = [[odd if cell == row[place] else cell for cell in other] for other in rows]
    elif fault == "reward":
        for other in rows[1:]:
            other[rewards] = draw(one_of(odd, other[rewards]))
    elif fault == "column":
        rows = [other[:place] + other[place + 1 :] for other in rows]
    text = as_text(rows, draw(one_of(*",;\t|")))
    return draw({"text": with_slips(text, SLIPS), "bytes": saved(text)}.get(fault, st.just(text)))


@seeded(30)
@given(models(), st.data())
def test_a_model_has_the_rows_of_its_file_in_any_order(write, rows, data):
    model = tdlab.Model.read(write("model.csv", as_text([rows[0], *data.draw(st.permutations(rows[1:]))])))
    states, actions = np.divmod(np.arange(model.present.size).repeat(np.diff(model.first)), model.actions)
    labels = np.array(model.action_labels)[actions]
    read = zip(
        states, labels, model.outcomes["next_state"], model.probability, model.outcomes["reward"], strict=True
    )
    written = [(int(s), a, int(s2), float(p), float(r)) for s, a, s2, p, r, _ in rows[1:]]
    moving = {s for s, _, s2, _, r in written if s2 != s or r}
    assert sorted(read) == sorted(row for row in written if row[0] in moving)


@pytest.mark.slow
@seeded(250)
@given(spoilt(models()), NAMED, one_of(*[None] * 9, "0", {"0", "1"}, [0.5, 0.5, 0, 0]))
def test_any_table_gives_a_model_or_a_clear_error(write, data, named, start):
    with clear_errors():
        check_model(resolve(write("model.csv", data), named | ({"start": start} if start else {})).model)


@seeded(30)
@given(logs())
def test_at_gamma_0_a_fit_gives_the_mean_rewards_of_its_file(write, rows):
    fit = tdlab.fit(write("log.csv", as_text(rows)), gamma=0, ends="terminated")
    expected = np.full(fit.q.shape, -np.inf)
    for state, action in {(row[0], row[1]) for row in rows[1:]}:
        rewards = [float(row[2]) for row in rows if row[:2] == [state, action]]
        expected[fit.states.index(int(state)), fit.actions.index(action)] = np.mean(rewards)
    np.testing.assert_allclose(fit.q, expected, atol=1e-12)


@pytest.mark.slow
@seeded(250)
@given(
    spoilt(logs()),
    NAMED,
    one_of("q-learning", "sarsa"),
    one_of(0.9, 1),
    one_of(None, "terminated", "truncated"),
)
@example("s,a,r,sp\nx,go,1e308,x\nx,go,1e308,x", {}, "sarsa", 0.9, None)
def test_any_table_gives_a_fit_or_a_clear_error(write, data, named, algo, gamma, ends):
    with clear_errors():
        fit = tdlab.fit(write("log.csv", data), algo, gamma=gamma, ends=ends, **named)
        assert fit.q.shape == (len(fit.states), len(fit.actions))
        assert (fit.q < np.inf).all()
        assert "nan" not in str(fit).partition("\n  value ")[2].splitlines()[0]
