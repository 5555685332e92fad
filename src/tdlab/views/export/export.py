"""Exporting an agent's policy and values, for use without tdlab."""

import csv
import io
import json
import sys
from pathlib import Path
from typing import Any

from tdlab.agents.players import Players
from tdlab.base import checks, files
from tdlab.evaluation.solution import Solution
from tdlab.experiments.results.frames import as_text_cell
from tdlab.spaces.box import Box
from tdlab.views.export import c_function
from tdlab.views.export.c_header import as_header
from tdlab.views.export.policy_function import PolicyFunction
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


def function_as_json(policy: PolicyFunction) -> str:
    about = {"env": policy.name, "algo": policy.algo, "gamma": policy.gamma, "actions": policy.actions}
    function = {"features": policy.features, "offset": policy.offset, "weights": policy.weights}
    return json.dumps(about | function, allow_nan=False, default=lambda array: array.tolist()) + "\n"


FORMATS = {"csv": as_csv, "json": as_json, "h": as_header}
FUNCTION_FORMATS = {"json": function_as_json, "h": c_function.as_header}


def _text(agent: Any, format: str) -> str:
    if isinstance(agent, Solution):
        return _of_solution(agent, format)
    if isinstance(agent, Players):
        raise TypeError("export takes one player at a time, such as players[0]")
    if not hasattr(agent, "task"):
        raise TypeError(f"only an agent or a solution can be exported, not {type(agent).__name__}")
    if agent.settings.predicts:
        raise ValueError("this agent predicts a given policy's values; write agent.to_frame() instead")
    if agent.settings.features is None:
        return FORMATS[format](PolicyTable.of(agent))
    policy = PolicyFunction.of(agent)
    if format not in FUNCTION_FORMATS:
        raise ValueError("CSV needs a table of states, and this agent has features; export it as json or h")
    return FUNCTION_FORMATS[format](policy)


def _of_solution(solution: Solution, format: str) -> str:
    if not isinstance(solution.env.states, Box):
        return FORMATS[format](PolicyTable.of_solution(solution))
    if format not in FUNCTION_FORMATS:
        raise ValueError("CSV needs a table of states, and this solution has bins; export it as json or h")
    return FUNCTION_FORMATS[format](PolicyFunction.of_solution(solution))


def export(source: Any, path: files.FilePath | None = None, format: str | None = None) -> None:
    """Write the policy and values of an agent or a solution as "csv", "json" or "h", a C header.

    The format is by default that of the path's suffix. With no path, CSV goes to standard output.
    """
    if format is None:
        format = "csv" if path is None else Path(path).suffix.lower().lstrip(".")
        if format not in FORMATS:
            raise ValueError(f"{path}: end the name in .csv, .json or .h, or give the format")
    format = checks.one_of("format", format, FORMATS)
    if path is None:
        sys.stdout.write(_text(source, format))
        return
    files.check_writable(path)
    text = _text(source, format)
    with files.replacing(path) as file:
        file.write(text.encode())
