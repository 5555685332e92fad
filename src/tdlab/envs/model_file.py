"""A model's file: a table with a row for each transition."""

from pathlib import Path
from typing import Any

import numpy as np

from tdlab import checks
from tdlab.envs.model import Model
from tdlab.envs.model_rows import ROW
from tdlab.envs.model_states import complete
from tdlab.tables import table as tables

COLUMNS = ("state", "action", "next_state", "probability", "reward", "terminated")
SETTINGS = ("start", "terminal", "gamma", "max_steps")
OPTIONS = (*SETTINGS, *COLUMNS, "decimal")


def read(path: Any, options: dict[str, Any], text: str | None = None) -> Model:
    """`text` is the file's, if it has been read already."""
    for option in options:
        checks.one_of("option of a model's file", option, OPTIONS)
    named = {role: options.get(role) for role in (*COLUMNS, "done")}
    table = tables.read(path, named, options.get("decimal"), text)
    (here, there), action = table.states(), table.labels("action")
    states, actions = _as_numbers(here.labels), _as_numbers(action.labels)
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
    return complete(rows, states, actions, where, name=Path(table.name).name, **settings)


def _as_numbers(labels: list[Any]) -> list[Any]:
    """The labels "0" to "n−1" are plain numbers. All others stay as they are."""
    plain = all(label == str(number) for number, label in enumerate(labels))
    return list(range(len(labels))) if plain else labels
