"""Tables as people save them give the clean table, or a message that names the cause."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tdlab.readers import transitions as tables

ROLES = dict.fromkeys([*tables.NEEDED, "terminated"])
HEADER = "state,action,reward,next_state\n"


def rows_of(source, decimal=None, **named):
    table = tables.read(source, ROLES | named, decimal)
    (here, there), action = table.states(), table.labels("action")
    state, action, next_state = ([c.labels[code] for code in c.codes] for c in (here, action, there))
    return list(zip(state, action, table.numbers("reward").tolist(), next_state, strict=True))


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return tmp_path / "t.csv"

    return save


LABELS = st.sampled_from(["007", "NA", "1.5", "null", "café", "a,b", "a;b", 'say "hi"', "two\nlines", "=1+1"])
REWARDS = st.integers(-(10**6), 10**6).map(lambda cents: cents / 100)


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(
    rows=st.lists(st.tuples(LABELS, LABELS, REWARDS, LABELS), min_size=1, max_size=6),
    header=st.sampled_from(["s|a|r|sp", "State|Action|Reward|NextState", " STATE|action |Reward|Next State"]),
    order=st.permutations(range(4)),
    delimiter=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Shop log, March", "state and reward by day", "sep=;"]),
    blank=st.sampled_from([None, [], ["  "], [""] * 4]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_way_of_saving_gives_the_same_rows(
    tmp_path_factory, rows, header, order, delimiter, mark, encoding, ending, title, blank, quoting
):
    cells = [header.split("|"), *([s, a, str(r).replace(".", mark), s2] for s, a, r, s2 in rows)]
    lines = [title] if title else []
    for row in cells:
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerow([row[place] for place in order])
        lines += [text.getvalue().removesuffix("\r\n"), *([] if blank is None else [delimiter.join(blank)])]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(ending.join(lines).encode(encoding))
    assert rows_of(path) == rows


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    above=st.lists(st.sampled_from(["a,go,1,a", "", "  ", ",,,"]), max_size=6),
    bad=st.sampled_from(["a,go,,a", "a,go,n/a,a", "a,go,inf,a", "a,go,1", "a,go,1,5,a", ",go,1,a"]),
)
def test_a_bad_row_is_named(tmp_path_factory, above, bad):
    path = tmp_path_factory.getbasetemp() / "bad.csv"
    path.write_text("Title\n" + HEADER + "\n".join([*above, bad, "a,go,2,a"]))
    with pytest.raises(ValueError, match=f"bad.csv, row {len(above) + 3}: "):
        rows_of(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        (HEADER, "no rows"),
        ("0,1,2,3\n1,1,2,3\n", "no state column among '0'"),
        ("s,state,a,r,sp\n1,1,1,1,1\n", "'s' and 'state' could each be the state"),
        (HEADER + 'a,go,1,"a\na,go,1,a\n', r"row 2: a quote \(\"\) is never closed"),
        (HEADER + "0,go,1,1.0\n1,go,1,0.0\n1,go,1,x\n", "next state '0.0' is not the state '0'"),
        ("s;a;r;sp\na;go;1.250;a\n", "row 2: the reward is '1.250', which could be 1.25 or 1250"),
    ],
)
def test_messages(saved, text, message):
    with pytest.raises(ValueError, match=message):
        rows_of(saved(text))


@pytest.mark.parametrize(
    ("cells", "decimal", "numbers"),
    [
        (["1.250", "2,5"], None, [1250, 2.5]),
        (["1,250", "2.5"], None, [1250, 2.5]),
        (["1,250", "−3"], ",", [1.25, -3]),
        (["1 250,5", "1e-2"], None, [1250.5, 0.01]),
    ],
)
def test_decimal_marks(saved, cells, decimal, numbers):
    path = saved("s;a;r;sp\n" + "".join(f"a;go;{cell};a\n" for cell in cells))
    assert [row[2] for row in rows_of(path, decimal)] == numbers


def test_spaces_around_cells_and_before_quotes(saved):
    assert rows_of(saved('"s", "a", "r", "sp"\n"a, b", go , 1 , "a, b"\n')) == [("a, b", "go", 1, "a, b")]


def test_lookalike_labels_stay_apart_with_a_warning(saved):
    with pytest.warns(UserWarning, match="'GO' and 'go' count as two actions"):
        assert [row[1] for row in rows_of(saved(HEADER + "a,go,1,a\na,GO,1,a\n"))] == ["go", "GO"]


def test_a_stray_full_stop_does_not_silently_make_a_state(saved):
    with pytest.warns(UserWarning, match=r"'low' and 'low\.' count as two states"):
        assert rows_of(saved(HEADER + "low,go,1,low\nlow,go,1,low.\n"))[1][3] == "low."


def test_a_state_may_span_columns(saved):
    path = saved("x,y,move,gain,next_x,next_y\n0,1,up,2,0,2\n")
    assert rows_of(path, state=["x", "y"], action="Move", reward="gain") == [((0, 1), "up", 2, (0, 2))]


def test_frames_and_parquet_keep_their_types(tmp_path):
    frame = pd.DataFrame({"s": [[1, 2]], "a": [7], "r": [0.5], "sp": [[1, 2]]})
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        assert repr(rows_of(source)) == "[((1, 2), 7, 0.5, (1, 2))]"


def test_a_frame_names_its_row_by_the_index():
    frame = pd.DataFrame({"s": 0, "a": 0, "r": [1, None], "sp": 0}, index=["mon", "tue"])
    with pytest.raises(ValueError, match="row tue: the reward"):
        rows_of(frame)
