"""Reading the file formats that may hold a table. The suffix decides which library reads a file."""

import csv
import gzip
import io
import json
import warnings
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tdlab.base import files, memory
from tdlab.readers import columns, csv_text
from tdlab.readers.columns import Columns

PARQUET = (".parquet", ".pq")
JSON_LINES = (".jsonl", ".ndjson", ".json")
ONE_PER_LINE = 'each line must be one object, such as {"state": 0, ...}'
WORKBOOK = ".xlsx"
MAX_WORKBOOK_BYTES = 2**30
MAX_SHEET_CELLS = 50_000_000


def suffix(path: files.FilePath) -> str:
    """In lower case, and without a final .gz."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def read_frame(path: str, named: Mapping[str, Columns], text: str | None) -> tuple[Any, str | None]:
    """A DataFrame, and the delimiter if its cells are text. `text` is the file's, if it has been read."""
    files.note_input(path)
    if suffix(path) in PARQUET:
        return _parquet(path), None
    text = read_text(path, csv_text.MAX_BYTES, named) if text is None else text
    if suffix(path) in JSON_LINES:
        return _json_lines(path, text), None
    return csv_text.parse(path, text, named)


def read_text(path: files.FilePath, limit: int, named: Mapping[str, Columns] | None = None) -> str:
    """A text file, a gzipped one, or a workbook's sheet as CSV. `limit` counts the unpacked bytes."""
    files.note_input(path)
    if Path(path).suffix.lower() == ".gz":
        return files.decode(path, _unzipped(path, limit))
    if suffix(path) == WORKBOOK:
        return _chosen_sheet(path, _sheets(path, min(limit, MAX_WORKBOOK_BYTES)), named or {})
    return files.read_text(path, limit)


def _unzipped(path: files.FilePath, limit: int) -> bytes:
    try:
        with gzip.open(path) as file:
            size = file.seek(limit + 1)  # it stops at the end, and keeps nothing in memory
            files.check_size(f"{path}, once unpacked", size, limit)
            memory.require(f"{path}, once unpacked,", 3 * size, "use a part of it")
            file.seek(0)
            return file.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{path}: cannot be read as gzip: {error}") from None


def _parquet(path: str) -> Any:
    import pandas as pd

    try:
        with open(path, "rb") as file:  # pandas would take a path for a URL
            return pd.read_parquet(file, dtype_backend="numpy_nullable")
    except (OSError, ValueError) as error:
        raise ValueError(f"{path}: cannot be read as Parquet: {error}") from None


def _json_lines(path: str, text: str) -> Any:
    """Indexed by line. The readers of pandas and Arrow would round long integers."""
    import pandas as pd

    decoder, records = json.JSONDecoder(object_hook=_trimmed), {}
    for row, line in enumerate(files.lines_of(text), 1):
        if not line.strip():
            continue
        try:
            records[row] = decoder.decode(line)
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"{path}, row {row}: not valid JSON: {getattr(error, 'msg', error)}; {ONE_PER_LINE}"
            ) from None
        if not isinstance(records[row], dict):
            raise ValueError(f"{path}, row {row}: {ONE_PER_LINE}")
    return pd.DataFrame(list(records.values()), index=list(records), dtype=object)


def _trimmed(record: dict[str, Any]) -> dict[str, Any]:
    """As in a CSV file, spaces around a text do not count, and an empty text is no value."""
    return {
        key: (value.strip() or None) if isinstance(value, str) else value for key, value in record.items()
    }


def _sheets(path: files.FilePath, limit: int) -> dict[str, list[Any]]:
    """The rows of each sheet, by its name."""
    import openpyxl

    try:
        with open(path, "rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which are not used
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            sheets = {}
            if size <= limit:
                for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                    sheet.reset_dimensions()  # some programs write wrong ones
                    sheets[sheet.title] = list(sheet.values)
    except Exception as error:  # openpyxl has no one type of error for a damaged file
        raise ValueError(f"{path}: cannot be read as an Excel workbook: {error}") from None
    files.check_size(f"{path}, once unpacked", size, limit)
    return sheets


def _chosen_sheet(path: files.FilePath, sheets: dict[str, list[Any]], named: Mapping[str, Columns]) -> str:
    """The only sheet that is filled or, failing that, the only one with the header of a table."""
    texts = {name: _as_csv(path, rows) for name, rows in sheets.items()}
    filled = [name for name, text in texts.items() if text.strip(',"\r\n ')]
    wanted = [name for name in filled if _names_columns(texts[name], named)] or filled
    if len(wanted) > 1:
        raise ValueError(
            f"{path}: the sheets {', '.join(map(repr, wanted))} could each be the one to read; "
            "save it in a file of its own"
        )
    return texts[wanted[0]] if wanted else ""


def _names_columns(text: str, named: Mapping[str, Columns]) -> bool:
    header = csv_text.find_header(text, named)
    return header is not None and len(columns.known_among(header.cells, named)) > 2


def _as_csv(path: files.FilePath, rows: list[Any]) -> str:
    width = max(map(len, rows), default=0)
    if width * len(rows) > MAX_SHEET_CELLS:
        raise ValueError(f"{path}: a sheet is larger than the limit of {MAX_SHEET_CELLS:,} cells")
    text = io.StringIO()
    csv.writer(text).writerows([*row, *[None] * (width - len(row))] for row in rows)
    return text.getvalue()
