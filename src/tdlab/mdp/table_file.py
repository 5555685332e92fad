"""Reading a model from a file that holds a table with a row for each transition."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base import checks
from tdlab.mdp.rows import ROW, Fields
from tdlab.mdp.start_and_end import complete, terminal_states
from tdlab.readers import transitions as tables
from tdlab.readers.categories import several

COLUMNS = ("state", "action", "next_state", "probability", "reward", "terminated")
SETTINGS = ("start", "terminal", "gamma", "max_steps")
OPTIONS = (*SETTINGS, *COLUMNS, "decimal")


def from_file(path: Any, options: dict[str, Any], text: str | None = None) -> Fields:
    """`text` is the content of the file, if it has been read already."""
    for option in options:
        checks.one_of("option of a model's file", option, OPTIONS)
    named = {role: options.get(role) for role in (*COLUMNS, "done")}
    table = tables.read(path, named, options.get("decimal"), text).with_ends("terminated", "done")
    (here, there), action = table.states(), table.labels("action")
    states, actions = here.labels, action.labels
    rows = np.zeros(len(table), ROW)
    rows["state"], rows["action"], rows["next_state"] = here.codes, action.codes, there.codes
    rows["probability"] = table.numbers("probability") if "probability" in table else 1
    rows["reward"] = table.numbers("reward")
    rows["terminated"] = table.flags("terminated" if "terminated" in table else "done")

    def where(row: int) -> str:
        return (
            f"{table.where(row)} (state {states[here.codes[row]]!r}, action {actions[action.codes[row]]!r})"
        )

    if "probability" not in table:
        pairs = rows["state"] * len(actions) + rows["action"]
        if (repeated := np.flatnonzero(np.bincount(pairs)[pairs] > 1)).size:
            raise ValueError(
                f"{where(repeated[0])}: several outcomes, but no probability column. Name it with "
                "probability=; if this is a log of experience, use tdlab fit"
            )
    settings = {name: options.get(name) for name in SETTINGS}
    fields = complete(rows, states, actions, where, name=Path(table.name).name, **settings)
    if not any(_is_empty_list(options.get(name)) for name in ("terminal", "terminated")):
        _ask_about_flags(table, rows, terminal_states(rows, states, settings["terminal"]))
    return fields


def _is_empty_list(option: Any) -> bool:
    return option is not None and not several(option)


def _ask_about_flags(table: tables.TransitionTable, rows: NDArray[Any], terminal: NDArray[np.bool_]) -> None:
    """Refuse a table with an unrecognised column of flags that may say where episodes end.

    Such a column matters only if it marks a row that leads to a state which is not terminal. Unless its
    header speaks of ends, it must also mark every row into a terminal state.
    """
    live, ends = ~terminal[rows["state"]], terminal[rows["next_state"]]
    for column in table.possible_ends():
        more = column.marked & live & ~ends
        if not more.any():
            continue
        if column.is_suggestive or (column.marked[live & ends].all() and _could_be_ends(rows, more)):
            raise ValueError(
                f"{table.where(int(more.argmax()))}: {column.question()}. "
                "If it does not, give terminated=[] (in the command, with --env-arg)"
            )


def _could_be_ends(rows: NDArray[Any], marked: NDArray[np.bool_]) -> bool:
    """Whether the marked rows all go to one state, stay in place, or go where no other state's rows do."""
    moves = rows["next_state"] != rows["state"]
    reached = np.unique(rows["next_state"][marked & moves])
    return len(reached) <= 1 or not np.isin(reached, rows["next_state"][~marked & moves]).any()
