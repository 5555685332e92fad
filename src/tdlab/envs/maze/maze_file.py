"""A maze's file: a bare map, or TOML that holds one with its settings."""

import re
from typing import Any

from tdlab.base import files
from tdlab.envs.maze import parse as maze_text
from tdlab.readers import formats

MAX_BYTES = 2**27


def parse(path: files.FilePath, text: str, legend: maze_text.LegendText) -> tuple[str, dict[str, Any]]:
    """The file's map and its settings, as `Maze` keeps them. A `legend` replaces the file's."""
    files.check_size(path, len(text), MAX_BYTES)
    if formats.suffix(path) != ".toml":
        found = maze_text.read(text, legend, str(path))
        return found.text, {"legend": found.legend}
    settings = files.parse_toml(path, text)
    if "env" in settings and "map" not in settings:
        raise ValueError(f"{path}: an experiment, not an env; run it by itself with tdlab compare")
    if not isinstance(settings.get("map"), str | list):
        raise ValueError(f'{path}: no map; write its rows between map = """ and """, above any [table]')
    rows, own_legend = maze_text.lines_of(settings.pop("map")), settings.pop("legend", None)
    found = maze_text.read(
        rows, legend or own_legend, str(path), lambda line, column: _locate(text, rows[: line + 1], column)
    )
    return found.text, settings | {"legend": found.legend}


def _locate(toml: str, rows: list[str], column: int) -> tuple[int, int]:
    """The line and column in `toml` of a column of the last of `rows`. The TOML parser does not say."""
    toml = "\n".join(files.lines_of(toml))
    key = re.search(r"^[ \t]*map[ \t]*=", toml, re.MULTILINE)
    start = end = key.end() if key else 0
    for row in rows:
        if (found := toml.find(row, end)) >= 0:  # A row written with escapes is not found.
            start, end = found, found + len(row)
    return toml.count("\n", 0, start), start - toml.rfind("\n", 0, start) - 1 + column
