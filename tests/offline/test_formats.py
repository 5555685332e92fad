"""Every kind of file gives the same labels and values."""

import gzip
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest

import tdlab
from tdlab.readers import csv_text, formats
from tdlab.spaces.labels import Labels

WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "t.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "german.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=","),
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "t.jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "t.xlsx": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1),
    "t.parquet": lambda frame, path: frame.to_parquet(path),
}
GAPS = pd.DataFrame(
    {"s": [1, 2, 1], "a": [0, 5, 5], "r": [0, 10, 1.5], "sp": [2, None, None], "done": [0, 1, 1]}
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text, name="t.csv"):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize("name", WRITERS)
def test_a_log_with_gaps_has_int_labels(name):
    WRITERS[name](GAPS, name)
    fit = tdlab.fit(name, gamma=0.9)
    assert repr((fit.states, fit.actions)) == "([1, 2], [0, 5])"
    assert fit.q[0] == pytest.approx([9, 1.5])


@pytest.mark.parametrize("name", WRITERS)
def test_a_model_keeps_text_that_looks_like_something_else(name, command):
    WRITERS[name](pd.DataFrame({"state": ["007", "NA"], "a": "2020-01-01", "r": 1, "sp": ["NA", "z"]}), name)
    model = tdlab.Model.read(name, start="007")
    assert (model.state_labels, model.action_labels) == (("007", "NA", "z"), ("2020-01-01",))
    assert command(f"solve {name} --gamma 1 --env-arg start=NA").status == 0


def test_json_lines_may_have_spaces_around_a_label_and_an_empty_next_state():
    GAPS.assign(s=[" x", "y", "x "], sp=["y", "", ""]).to_json("t.jsonl", orient="records", lines=True)
    assert tdlab.fit("t.jsonl").states == ["x", "y"]


def test_floats_in_a_frame_are_ints_only_if_all_are_whole():
    assert repr(tdlab.fit(GAPS.astype(float)).states) == "[1, 2]"
    assert repr(tdlab.fit(GAPS.assign(s=[1.0, 2.0, 1.5])).states) == "[1.0, 1.5, 2.0]"


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
def test_long_integers_stay_exact(name):
    large = 2**62
    WRITERS[name](GAPS.assign(s=GAPS.s + large, sp=pd.array([large + 2, large + 3, None], "Int64")), name)
    assert tdlab.fit(name).states == [large + 1, large + 2, large + 3]


def test_each_column_of_a_state_is_judged_alone_and_text_finds_it():
    rows = "x,y,a,r,next_x,next_y\n1,07,2,1,2.0,8\n2,8,3,1,3,8\n"
    agent = tdlab.fit(written(rows), state=["x", "y"], terminal=[("3", 8)])
    assert list(agent.states) == [(1, "07"), (2, "8"), (3, "8")]
    assert [agent.predict(state) for state in [("1", "07"), (2, 8), ("2.0", "8")]] == [2, 3, 3]
    with pytest.raises(ValueError, match="unknown"):
        agent.predict((1, 7))


def test_text_labels_of_saved_agents_are_found_by_their_own_spelling_first():
    labels = Labels(["1", "1.0", "(0, 1)"])
    assert [labels.index(label) for label in (1, 1.0, "1.0", np.int64(1), (0, 1))] == [0, 1, 1, 0, 2]
    assert Labels(["1", "2"]) == Labels([1, 2]) != Labels(["2", "1"])


def test_a_fitted_agent_drives_the_env_that_wrote_its_log():
    env, rows = gymnasium.make("FrozenLake-v1", is_slippery=False), []
    state, _ = env.reset(seed=0)
    for action in (1, 1, 2, 1, 2, 2):
        next_state, reward, terminated, *_ = env.step(action)
        rows.append((state, action, reward, next_state, terminated))
        state = next_state
    np.savetxt("t.csv", rows, delimiter=",", header="s,a,r,sp,terminated", comments="")
    agent, (state, _) = tdlab.fit("t.csv"), env.reset()
    for _ in rows:
        state, reward, *_ = env.step(agent.predict(state))
    assert reward == 1


def test_the_sheet_with_the_table_is_read_and_two_are_asked_about():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"About": ["March"]}).to_excel(book, sheet_name="notes")
        GAPS.to_excel(book, sheet_name="march")
    assert tdlab.fit("t.xlsx").summary.rows == 3
    with pd.ExcelWriter("t.xlsx", mode="a") as book:
        GAPS.to_excel(book, sheet_name="april")
    with pytest.raises(ValueError, match="the sheets 'march', 'april' could each"):
        tdlab.fit("t.xlsx")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.xlsx"])
def test_the_size_limit_counts_unpacked_bytes(name, monkeypatch):
    WRITERS[name](pd.concat([GAPS] * 1000, ignore_index=True), name)
    monkeypatch.setattr(csv_text, "MAX_BYTES", 2 * Path(name).stat().st_size)
    with pytest.raises(ValueError, match="once unpacked: larger than the limit"):
        tdlab.fit(name)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv.gz", gzip.compress(b"s,a,r,sp\n" * 9)[:-9], "cannot be read as gzip"),
        ("t.xlsx", b"s,a,r,sp\n", "cannot be read as an Excel workbook"),
        ("t.jsonl", b'{"s": 1}\n\n{"s": \n', "row 3: not valid JSON"),
        ("t.jsonl", b"[1, 2]", "row 1: each line must be one object"),
        ("t.jsonl", b'{"s": 1, "a": 1, "r": 1, "sp": 1}\n\n{"s": 1, "a": 1, "sp": 1}', "row 3: the reward"),
    ],
    ids=["gzip", "workbook", "json", "array", "missing key"],
)
def test_a_damaged_file_is_named(name, data, message):
    Path(name).write_bytes(data)
    with pytest.raises(ValueError, match=f"^{name}.*{message}"):
        tdlab.fit(name)


def test_a_sheet_with_a_stray_far_cell_is_refused():
    import openpyxl

    book = openpyxl.Workbook()
    book.active["XFD100000"] = 1
    book.save("t.xlsx")
    with pytest.raises(ValueError, match=f"{formats.MAX_SHEET_CELLS:,} cells"):
        tdlab.fit("t.xlsx")
