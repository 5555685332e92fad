"""A delimited text file as a frame of strings, with its rows numbered as a spreadsheet shows them."""

import csv
import itertools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tdlab import files
from tdlab.tables_header import Columns, known_among

MAX_BYTES = 2**33
DELIMITERS = "\t;,| "
HEADER_WITHIN = 100
"""Lines. Those above the header are a title."""


class Header(NamedTuple):
    cells: list[str]
    delimiter: str
    spaced: bool
    """Whether a space follows each delimiter."""
    row: int
    end: int
    """Where in the text the next row starts."""


def find_header(text: str, named: Mapping[str, Columns]) -> Header | None:
    """Of the first lines, the one that names the most columns; failing that, the first with several cells."""
    sniffer, candidates = csv.Sniffer(), []
    sniffer.preferred = list(DELIMITERS)
    lines = itertools.islice(re.finditer(r"([^\r\n]*)(?:\r*\n|\r|$)", text[: 2**18]), HEADER_WITHIN)
    for row, line in enumerate(lines, 1):
        try:
            dialect = sniffer.sniff(line[1][:2000].strip(" "), DELIMITERS)
            cells = next(csv.reader([line[1]], delimiter=dialect.delimiter, skipinitialspace=True))
        except csv.Error:  # a line of one cell
            continue
        if any(cells := [cell.strip() for cell in cells]):
            candidates.append(Header(cells, dialect.delimiter, dialect.skipinitialspace, row, line.end()))

    def merit(header: Header) -> tuple[bool, int]:
        known = len(known_among(header.cells, named))
        return known > 1 and header.delimiter != " ", known if known > 1 else 0  # a title has spaces too

    return max(candidates, key=merit, default=None)


def read(path: files.FilePath, named: Mapping[str, Columns]) -> tuple[Any, str]:
    """The rows that are not blank, and the delimiter."""
    import pandas as pd

    text = files.read_text(path, MAX_BYTES)
    if (header := find_header(text, named)) is None:
        raise ValueError(f"{path}: no table; it needs a header such as state,action,reward,next_state")
    text = text[header.end :].rstrip("\r\n\x1a") + "\n\n"  # only an open quote can swallow the blank row
    if header.spaced:
        text = re.sub(f'(?<=[{header.delimiter}]) +(?="[^"])', "", text)
    table, rows = _parse(str(path), text.encode(), header)
    frame = table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(rows).set_axis(header.cells, axis=1)
    blank = _blank_rows(frame)
    if len(frame) - 1 not in blank:
        raise ValueError(f'{path}, row {rows[-1]}: a quote (") is never closed')
    return frame.iloc[:-1] if len(blank) == 1 else frame.drop(frame.index[blank]), header.delimiter


def _parse(source: str, data: bytes, header: Header) -> tuple[Any, Any]:
    """An Arrow table, and the number of each of its rows."""
    import pyarrow as pa
    from pyarrow import csv as arrow

    names = [str(place) for place in range(len(header.cells))]
    skipped: list[int] = []
    ragged: list[Any] = []

    def on_other_width(row: Any) -> str:
        if row.text.replace(header.delimiter, "").strip():
            ragged.append(row)
            return "error"
        skipped.append(row.number - 1)
        return "skip"

    layout = {"newlines_in_values": True, "ignore_empty_lines": False, "invalid_row_handler": on_other_width}
    try:
        table = arrow.read_csv(
            pa.BufferReader(data),
            arrow.ReadOptions(column_names=names, use_threads=False, block_size=2**24),  # threads lose count
            arrow.ParseOptions(delimiter=header.delimiter, **layout),
            arrow.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise ValueError(f'{source}: not a table; is a quote (") never closed? {error}') from None
        raise ValueError(
            f"{source}, row {header.row + ragged[0].number}: {ragged[0].actual_columns} cells where the "
            f"header has {len(names)}, in {ragged[0].text[:80]!r}; give each row a cell for each column, "
            f"and put quotes around a cell that holds {header.delimiter!r}"
        ) from None
    return table, np.delete(np.arange(len(table) + len(skipped)), skipped) + header.row + 1


def _blank_rows(frame: Any) -> Any:
    blank = np.flatnonzero(frame.iloc[:, 0].str.strip() == "")
    for place in range(1, frame.shape[1]):
        blank = blank[(frame.iloc[:, place].iloc[blank].str.strip() == "").to_numpy(bool)]
    return blank
