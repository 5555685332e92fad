"""Reading a model from a file that holds a table with a row for each transition."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base import checks
from tdlab.mdp.rows import ROW, Fields
from tdlab.mdp.start_and_end import complete
from tdlab.readers import transitions as tables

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
    if settings["terminal"] is None:
        terminal = np.diff(fields["first"][:: len(actions)]) == 0
        _ask_about_flags(table, terminal[here.codes], terminal[there.codes])
    return fields


def _ask_about_flags(table: tables.Table, from_terminal: NDArray[np.bool_], ends: NDArray[np.bool_]) -> None:
    """Refuse a table with an unrecognised column of flags that may say where episodes end.

    Such a column is true on every row into a terminal state. It changes the model only if it is also true
    on other rows.
    """
    for header, marked in table.possible_ends().items():
        if (more := marked & ~ends).any() and marked[ends & ~from_terminal].all():
            raise ValueError(
                f"{table.where(int(more.argmax()))}: {header!r} is true here, and no column says where "
                f"episodes end. If this one does, give terminated={header!r}; if not, give terminal=[] or "
                "list the terminal states (in the command, with --env-arg)"
            )
