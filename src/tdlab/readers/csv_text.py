"""A delimited text file as a frame of strings, with its rows numbered as a spreadsheet shows them."""

import contextlib
import csv
import itertools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.files import LINE_END
from tdlab.readers.columns import Columns, known_among, may_name_columns

MAX_BYTES = 2**33
DELIMITERS = "\t;,|"
HEADER_WITHIN = 100
"""The header must be among this many first lines. Any lines above it are skipped as a title."""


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
    candidates: list[Header] = []
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    lines = itertools.islice(re.finditer(rf"([^\r\n]*)(?:{LINE_END}|$)", text[: 2**18]), HEADER_WITHIN)
    for row, line in enumerate(lines, 1):
        if candidates and not may_name_columns(line[1], named):  # sniffing is slow
            continue
        try:
            dialect = sniffer.sniff(line[1][:2000], DELIMITERS)
            cells = next(csv.reader([line[1]], delimiter=dialect.delimiter, skipinitialspace=True))
        except csv.Error:  # a line of one cell
            continue
        if any(cells := [cell.strip() for cell in cells]):
            candidates.append(Header(cells, dialect.delimiter, dialect.skipinitialspace, row, line.end()))

    def merit(header: Header) -> int:
        return max(len(known_among(header.cells, named)), 1)  # one such word may be a coincidence

    return max(candidates, key=merit, default=None)


def parse(path: str, text: str, named: Mapping[str, Columns]) -> tuple[Any, str]:
    """The rows that are not blank, and the delimiter."""
    import pandas as pd
    import pyarrow as pa

    if (header := find_header(text, named)) is None:
        raise ValueError(
            f"{path}: no table; it needs a header such as state,action,reward,next_state, with commas, "
            "semicolons or tabs between the cells"
        )
    if header.spaced:
        text = text[: header.end] + re.sub(f'(?<=[{header.delimiter}]) +(?="[^"])', "", text[header.end :])
    if header.end == len(text):
        return pd.DataFrame(columns=header.cells), header.delimiter
    data = pa.array([text], pa.large_string()).buffers()[2]  # Arrow's threads must hold no Python object
    quoted = text.find('"', header.end) >= 0
    table, rows = _numbered_rows(path, data[len(text[: header.end].encode()) :], header, quoted)
    if len(table) and "\n" in table[-1][-1].as_py() and not text.rstrip().endswith('"'):
        raise ValueError(f'{path}, row {rows[-1]}: a quote (") is never closed')
    if (blank := _blank_rows(table)).any():
        table, rows = table.filter(~blank), rows[~blank]
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    return frame.set_axis(rows).set_axis(header.cells, axis=1), header.delimiter


def _numbered_rows(source: str, data: Any, header: Header, quoted: bool) -> tuple[Any, Any]:
    """An Arrow table, and the number of each of its rows."""
    import pandas as pd

    uneven: list[Any] = []

    def skip_if_blank(row: Any) -> str:
        uneven.append(row)
        return "error" if row.text.replace(header.delimiter, "").strip() else "skip"

    with contextlib.suppress(ValueError):
        table = _cells(data, header, quoted, None)
        return table, pd.RangeIndex(header.row + 1, header.row + 1 + len(table))
    try:
        table = _cells(data, header, quoted, skip_if_blank)
    except ValueError as error:
        if not uneven or skip_if_blank(row := uneven[-1]) == "skip":
            raise ValueError(f'{source}: not a table; is a quote (") never closed? {error}') from None
        raise ValueError(
            f"{source}, row {header.row + row.number}: the header has {len(header.cells)} cells and this "
            f"row has {row.actual_columns}: {row.text[:80]!r}; give each row a cell for each column, "
            f"and put quotes around a cell that holds {header.delimiter!r}"
        ) from None
    rows = np.arange(len(table) + len(uneven)) + header.row + 1
    return table, np.delete(rows, [row.number - 1 for row in uneven])


def _cells(data: Any, header: Header, quoted: bool, on_uneven_row: Any) -> Any:
    """Arrow can tell the number of an uneven row only if it reads with one thread."""
    import pyarrow as pa
    from pyarrow import csv as arrow

    names = [str(place) for place in range(len(header.cells))]
    return arrow.read_csv(
        pa.BufferReader(data),
        arrow.ReadOptions(column_names=names, use_threads=on_uneven_row is None, block_size=2**22),
        arrow.ParseOptions(
            delimiter=header.delimiter,
            newlines_in_values=quoted,  # text without quotes splits quickly among threads
            ignore_empty_lines=False,
            invalid_row_handler=on_uneven_row,
        ),
        arrow.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )


def _blank_rows(table: Any) -> Any:
    from pyarrow import compute

    blank = np.ones(len(table), np.bool_)
    for column in table.columns:
        if blank.any():
            blank &= compute.or_(compute.ascii_is_space(column), compute.equal(column, "")).to_numpy()
    return blank
