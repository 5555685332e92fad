"""Exporting an agent's policy and values, for use without tdlab."""

import csv
import io
import json
import sys
from pathlib import Path
from typing import Any

from tdlab.base import checks, files
from tdlab.experiments.results.frames import as_text_cell
from tdlab.views.export.c_header import as_header
from tdlab.views.export.policy_table import PolicyTable, as_text


def as_csv(table: PolicyTable) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["state", "action", "value", *(f"q_{as_text(action)}" for action in table.actions)])
    writer.writerows([_cell(state), _cell(action), value, *q] for state, action, value, q in table.rows())
    return text.getvalue()


def _cell(label: Any) -> Any:
    return label if isinstance(label, int | float) else as_text_cell(as_text(label))


def as_json(table: PolicyTable) -> str:
    about = {"env": table.name, "algo": table.algo, "gamma": table.gamma, "actions": table.actions}
    policy = [dict(zip(("state", "action", "value", "q"), row, strict=True)) for row in table.rows()]
    return json.dumps({**about, "policy": policy}, allow_nan=False) + "\n"


FORMATS = {"csv": as_csv, "json": as_json, "h": as_header}


def export(source: Any, path: files.FilePath | None = None, format: str | None = None) -> None:
    """Write an agent's policy and values as "csv", "json" or "h", a C header.

    The format is by default that of the path's suffix. With no path, CSV goes to standard output.
    """
    if format is None:
        format = "csv" if path is None else Path(path).suffix.lower().lstrip(".")
        if format not in FORMATS:
            raise ValueError(f"{path}: end the name in .csv, .json or .h, or give the format")
    write = FORMATS[checks.one_of("format", format, FORMATS)]
    if path is None:
        sys.stdout.write(write(PolicyTable.of(source)))
        return
    files.check_writable(path)
    text = write(PolicyTable.of(source))
    with files.replacing(path) as file:
        file.write(text.encode())
