"""Reading the file that a user names as an env, which may hold a maze or a model."""

import zipfile
from typing import Any

from tdlab.base import files
from tdlab.envs.maze import maze, maze_file
from tdlab.mdp.model import Model, read_model
from tdlab.readers import columns, csv_text, formats

MODEL_COLUMNS = {"state", "action", "next_state", "probability"}
"""If the user names one of these columns, the file is a model whatever its header says."""


def read(path: files.FilePath, args: dict[str, Any]) -> maze.Maze | Model:
    """The maze or model in a file. `args` are a maze's settings, or the names of a model's columns."""
    suffix = formats.suffix(path)
    if suffix == ".npy":
        raise ValueError(f"{path} is one array; in Python, pass such arrays to tdlab.Model.from_arrays")
    if suffix != formats.WORKBOOK and zipfile.is_zipfile(path):
        raise ValueError(
            f"{path} is a saved agent or another archive, not an env; save a sheet as .xlsx or CSV"
        )
    if suffix in (*formats.PARQUET, *formats.JSON_LINES) or args.keys() & MODEL_COLUMNS:
        return read_model(path, args)
    if suffix == ".toml" or "legend" in args:
        return maze.from_file(path, args, formats.read_text(path, maze_file.MAX_BYTES))
    text = formats.read_text(path, csv_text.MAX_BYTES)
    return read_model(path, args, text) if _holds_model(text) else maze.from_file(path, args, text)


def _holds_model(text: str) -> bool:
    """Whether it has the header of a table of transitions. Single letters may be a maze's cells."""
    header = csv_text.find_header(text, {})
    known = columns.known_among(header.cells if header else [], {})
    return len(known) > 1 and max(map(len, known)) > 1
