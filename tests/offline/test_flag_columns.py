"""Unused columns of true and false: which mark ends, which are asked about, and which are left alone."""

import numpy as np
import pandas as pd
import pytest

import tdlab

COLUMNS = ["state", "action", "reward", "next_state"]
SHOP = [("x", "sell", 4, "x", 1), ("x", "wait", 0, "y", 0), ("y", "sell", 6, "x", 1)]


def table(header, rows=SHOP):
    return pd.DataFrame(rows, columns=[*COLUMNS, header])


def inverted(header):
    return table(header).assign(**{header: [0, 1, 0]})


def solved(rows, **options):
    return tdlab.solve(tdlab.Model.read(rows, start="x", **options), gamma=0.75).start_value


def fitted(rows, **options):
    return tdlab.fit(rows, gamma=0.75, **options).action_values("x").max()


@pytest.mark.parametrize("read", [solved, fitted])
class TestModelsAndLogs:
    @pytest.mark.parametrize("rows", [table("finished"), inverted("not_done"), inverted("NotTerminated")])
    def test_a_known_header_is_used(self, read, rows):
        assert read(rows) == pytest.approx(4.5)

    @pytest.mark.parametrize("header", ["alive", "mask", "continues", "discount", "not_final"])
    def test_a_column_that_is_false_at_the_ends_is_to_be_renamed(self, read, header):
        with pytest.raises(ValueError, match=f"row 0: '{header}' is false here.*rename it not_terminated"):
            read(inverted(header))

    def test_terminal_states_do_not_excuse_the_other_marked_rows(self, read):
        rows = table("sold", [*SHOP, ("y", "drop", 0, "scrap", 1)])
        with pytest.raises(ValueError, match="row 0: 'sold' is true here"):
            read(rows, terminal=["scrap"])
        no_ends = {"terminated": []} if read is solved else {"ends": "truncated"}
        assert read(rows, terminal=["scrap"], **no_ends) == pytest.approx(16)

    def test_a_column_that_is_always_true(self, read):
        rows = [("x", "sell", 4, "x", 1), ("x", "wait", 0, "x", 1)]
        assert read(table("finished", rows)) == pytest.approx(4)
        with pytest.raises(ValueError, match="'is_final' is true here"):
            read(table("is_final", rows))

    def test_a_header_that_describes_the_action_raises_no_question(self, read):
        assert read(table("needs_crew")) == pytest.approx(16)


def test_a_sink_does_not_hide_a_column_of_ends():
    with pytest.raises(ValueError, match="'last_step' is true here"):
        solved(table("last_step", [*SHOP, ("y", "drop", 0, "scrap", 0)]))


@pytest.mark.parametrize("header", ["empty", "ordered", "stockout"])
def test_columns_derived_from_an_unbroken_log_raise_no_question(header):
    stock, rows = 0, []
    for order, demand in np.random.default_rng(0).integers(3, size=(400, 2)).tolist():
        left = max(0, min(4, stock + order) - demand)
        flags = {"empty": left == 0, "ordered": order > 0, "stockout": demand > stock + order}
        rows.append((stock, order, min(demand, stock + order) - 0.3 * order, left, flags[header]))
        stock = left
    log = table(header, rows)
    assert tdlab.fit(log).q == pytest.approx(tdlab.fit(log[COLUMNS]).q)


def test_json_lines_may_have_the_suffix_json(tmp_path):
    table("done").to_json(tmp_path / "log.json", orient="records", lines=True)
    assert fitted(tmp_path / "log.json") == pytest.approx(4.5)
    table("done").to_json(tmp_path / "array.json", orient="records", indent=1)
    with pytest.raises(ValueError, match="each line must be one object"):
        fitted(tmp_path / "array.json")
