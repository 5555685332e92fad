"""Parsing maps as people write them: letters side by side, cells between spaces, or a spreadsheet's CSV."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdlab.base import files
from tdlab.envs.maze import margins
from tdlab.envs.maze.legend import BLANK, UNKNOWN, Legend
from tdlab.envs.maze.legend import LETTERS as LETTERS
from tdlab.envs.maze.legend import LegendText as LegendText
from tdlab.mdp.grid import Cell

MAX_CELLS = 25_000_000

MapText = str | Sequence[str]
Locate = Callable[[int, int], tuple[int, int]]
"""From a line and column of a map to those of the file that holds it, all counted from 0."""


class Map(NamedTuple):
    """A map that has been read. Its text and legend, read again, give the same map."""

    cells: NDArray[np.uint8]
    text: str
    """In the default letters, and one more letter for each meaning with its own reward."""
    legend: str | None = None
    """The meanings of those further letters."""
    rewards: NDArray[np.float64] | None = None
    """As in `Grid`."""


class Layout(NamedTuple):
    """How a line divides into cells."""

    delimiter: str
    """A CSV's delimiter, " " for any run of spaces, or "" where each character is a cell."""

    def split(self, line: str) -> Sequence[str]:
        if self.delimiter.strip(" "):
            return next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True), [])
        return line.split() if self.delimiter else line

    def column(self, line: str, index: int) -> int:
        """Where the cell with this index starts, or the line's end if there is no such cell."""
        if not self.delimiter:
            return index
        cell = r"(\S+)" if self.delimiter == " " else f"(?:^|{self.delimiter}) *([^{self.delimiter}]*)"
        starts = [match.start(1) for match in re.finditer(cell, " " + line)]
        return starts[index] - 1 if index < len(starts) else len(line)


class Row(NamedTuple):
    """A row of the map: its line in the text, and the code of each cell."""

    line: int
    indent: int
    """How many blank cells were dropped from its start."""
    codes: bytes


def lines_of(text: MapText) -> list[str]:
    if isinstance(text, list | tuple) and all(isinstance(row, str) for row in text):
        text = "\n".join(row.rstrip("\r\n") for row in text)
    if not isinstance(text, str):
        raise TypeError(f"a map must be a string or a list of strings, not {text!r:.60}")
    return files.lines_of(text.removeprefix("\ufeff"))


def to_text(cells: NDArray[np.uint8]) -> str:
    """A map in the default letters."""
    letters = np.frombuffer(LETTERS.encode(), np.uint8)[cells]
    return b"\n".join(row.tobytes() for row in letters).decode()


def read(
    text: MapText, legend: LegendText, source: str, locate: Locate = lambda line, column: (line, column)
) -> Map:
    """Read a map. Errors name `source`, with a line and column."""
    return _Reader(lines_of(text), Legend(legend), source, locate).read()


class _Reader:
    def __init__(self, lines: list[str], legend: Legend, source: str, locate: Locate) -> None:
        self.lines, self.legend, self.source, self.locate = lines, legend, source, locate

    def read(self) -> Map:
        self._drop_titles()
        try:
            rows = self._below_size(2) or self._below_size(1) or self._rows()
        except csv.Error as error:
            raise ValueError(f"{self.source}: cannot be read as a CSV grid: {error}") from None
        self._check_gaps(rows)
        walled = _walled([row.codes for row in rows])
        for row in rows:
            self._check(row, rows[0], walled)
        codes = b"".join(row.codes for row in rows).replace(bytes([BLANK]), bytes([Cell.FLOOR]))
        if Cell.START not in codes:
            raise ValueError(
                f"{self.source}: the map has no start; mark one with S, or name it with --legend"
            )
        cells = np.frombuffer(codes, np.uint8).reshape(len(rows), -1)
        return self._with_rewards(cells, rows) if self.legend.has_rewards else Map(cells, to_text(cells))

    def _with_rewards(self, cells: NDArray[np.uint8], rows: list[Row]) -> Map:
        lines = [self._symbols(row) for row in rows]
        meanings = {symbol: self.legend.meaning(symbol) for symbol in set().union(*lines)}
        if not (letters := self.legend.letters_for(set(meanings.values()))):
            return Map(cells, to_text(cells))
        usual = f"{LETTERS}."  # a blank is floor
        letter_of = {symbol: letters.get(its, usual[its.kind]) for symbol, its in meanings.items()}
        reward_of = {symbol: its.reward for symbol, its in meanings.items()}
        return Map(
            cells,
            "\n".join("".join(map(letter_of.__getitem__, line)) for line in lines),
            ",".join(f"{letter}={meaning}" for meaning, letter in letters.items()),
            np.array([np.array(list(map(reward_of.get, line)), float) for line in lines]),
        )

    def _filled_lines(self) -> Iterator[int]:
        return (number for number, line in enumerate(self.lines) if line.strip(" \t,;"))

    def _drop_titles(self) -> None:
        for number in self._filled_lines():
            word = margins.title_word(self.lines[number])
            if word is None or self.legend.code(word) != UNKNOWN or UNKNOWN not in self.legend.encode(word):
                return
            self.lines[number] = ""

    def _below_size(self, count: int) -> list[Row] | None:
        """The map's rows, if the first `count` lines give their size and are not rows themselves."""
        numbers = list(itertools.islice(self._filled_lines(), count + 1))[:-1]
        stated = [self.lines[number] for number in numbers]
        if len(stated) < count or not (size := margins.stated_size(" ".join(stated))):
            return None
        whole, self.lines = self.lines, [""] * (numbers[-1] + 1) + self.lines[numbers[-1] + 1 :]
        try:
            rows = self._rows()
        except ValueError:  # reading all the lines will give the better message
            return None
        finally:
            self.lines = whole
        height, width = len(rows), len(rows[0].codes)
        fits = size == sorted([height, width])
        symbols = [symbol for symbol in self.layout.split(stated[0]) if symbol.strip()]
        if len(symbols) == width and UNKNOWN not in (codes := self.legend.encode(symbols)):
            if fits and self.layout.delimiter and not margins.is_needed(codes, _kinds(rows)):
                raise self._ambiguous(numbers[0], "row", "the map's size")
            return None
        if fits:
            return rows
        if count > 1 or len(symbols) == width or margins.counts_up(symbols):
            return None
        raise self._error(
            Row(numbers[0], 0, b""),
            0,
            f"this is neither a row of the map nor its size, {height} by {width}; correct it or remove it",
        )

    def _layout(self) -> Layout:
        filled = [line if self.legend.names_blanks else line.strip() for line in self.lines if line.strip()]
        first = filled[0][:1000] if filled else ""
        if delimiters := "".join(mark for mark in ",;\t" if mark in first and mark not in self.legend.named):
            return Layout(csv.Sniffer().sniff(first, delimiters).delimiter)
        if self.legend.names_blanks or all(len(line.split(maxsplit=1)) == 1 for line in filled):
            return Layout("")
        sides = [self.legend.encode(line[0] + line[-1]) for line in filled]
        walled = _walled([self.legend.encode(filled[0]), *sides, self.legend.encode(filled[-1])])
        return Layout("" if walled else " ")

    def _rows(self) -> list[Row]:
        """The map's rows, without the blanks, header and index around them."""
        self.layout = self._layout()
        numbers = [number for number, line in enumerate(self.lines) if line]
        rows, blank = [], bytes([BLANK])
        for number in numbers:
            symbols = self.layout.split(self.lines[number])
            if len(symbols) * len(numbers) > MAX_CELLS:
                raise ValueError(f"{self.source}: the map is larger than the limit of {MAX_CELLS:,} cells")
            codes = self.legend.encode(symbols).rstrip(blank)
            if codes:
                rows.append(Row(number, len(codes) - len(codes.lstrip(blank)), codes))
        if not rows:
            raise ValueError(f"{self.source}: the map is empty")
        if self.layout.delimiter:  # A table's columns stay aligned; text may be indented unevenly.
            margin = min(row.indent for row in rows)
            rows = [row._replace(indent=margin) for row in rows]
        rows = [row._replace(codes=row.codes[row.indent :]) for row in rows]
        return self._without_numbering(rows) if len(rows) > 1 else rows

    def _without_numbering(self, rows: list[Row]) -> list[Row]:
        top, body = self._symbols(rows[0]), rows[1:]
        has_corner = not top[0].strip() or rows[0].codes[0] == UNKNOWN  # empty, or the name of the index
        if has_corner and margins.counts_up(top[1:]) and self._has_index(body):
            return _without_first_column(body)
        if margins.counts_up(top):
            if all(len(row.codes) == len(top) + 1 for row in body) and self._has_index(body):
                return _without_first_column(body)
            if self._is_numbering(rows[0], rows[0].codes, body, "row"):
                rows = body
        if len(rows) > 1 and self._has_index(rows):
            rest = _without_first_column(rows)
            if self._is_numbering(rows[0], bytes(row.codes[0] for row in rows), rest, "column"):
                return rest
        return rows

    def _symbols(self, row: Row) -> Sequence[str]:
        return self.layout.split(self.lines[row.line])[row.indent : row.indent + len(row.codes)]

    def _has_index(self, rows: list[Row]) -> bool:
        """Whether the first cells of these rows count up. Two rows are tested first, for speed."""
        if not self.layout.delimiter or min(len(row.codes) for row in rows) < 2:
            return False
        if len(rows) == 1:
            return self._symbols(rows[0])[0].strip() in ("0", "1")
        return all(margins.counts_up([self._symbols(row)[0] for row in part]) for part in (rows[:2], rows))

    def _is_numbering(self, first: Row, codes: bytes, rest: list[Row], part: str) -> bool:
        """Whether the first row or column, which counts up, only numbers the cells."""
        kinds = _kinds(rest)
        if UNKNOWN in codes:
            return UNKNOWN not in kinds  # unknown cells elsewhere mean that the legend is incomplete
        if not self.layout.delimiter:
            return False
        is_likely = part == "row" and len(rest) > 1  # an index seldom comes without a header
        if (verdict := margins.is_numbering(codes, kinds, is_likely)) is None:
            raise self._ambiguous(first.line, part, "a header" if part == "row" else "an index")
        return verdict

    def _ambiguous(self, line: int, part: str, margin: str) -> ValueError:
        return self._error(
            Row(line, 0, b""),
            0,
            f"the first {part} could be {margin} or a {part} of the map. If it is {margin}, remove it; "
            "if not, write one of its cells as a letter, such as . for floor, # for a wall, S or G",
        )

    def _check_gaps(self, rows: list[Row]) -> None:
        """A map may be double-spaced, but a lone blank line more likely separates two maps."""
        gaps = [below.line - above.line for above, below in itertools.pairwise(rows)]
        if len(set(gaps)) > 1:
            below = rows[gaps.index(max(gaps)) + 1]
            raise self._error(
                below, 0, "a blank line comes before this row; remove it, or keep one map a file"
            )

    def _check(self, row: Row, first: Row, walled: bool) -> None:
        width = len(first.codes)
        if UNKNOWN in row.codes:
            index = row.codes.index(UNKNOWN)
            symbol = self.layout.split(self.lines[row.line])[row.indent + index].strip()
            problem = f"unknown cell {symbol[:20]!r}; name it with --legend"
            if self.layout.delimiter == " " and len(symbol) > 1:
                problem += " (a space separates cells, except inside a walled map)"
            if row is first and row.codes.count(UNKNOWN) > 1:
                problem += ", or remove this line if it is a title or a header"
            raise self._error(row, index, problem)
        if BLANK in row.codes and not walled:
            problem = "an empty cell is floor only inside a walled map; fill it, or add --legend '=floor'"
            raise self._error(row, row.codes.index(BLANK), problem)
        if len(row.codes) != width:
            problem = f"this row has {len(row.codes):,} cells and the first has {width:,}; make them equal"
            raise self._error(row, min(width, len(row.codes)), problem)

    def _error(self, row: Row, index: int, problem: str) -> ValueError:
        line, column = self.locate(row.line, self.layout.column(self.lines[row.line], row.indent + index))
        return ValueError(f"{self.source}:{line + 1}:{column + 1}: {problem}")


def _kinds(rows: list[Row]) -> set[int]:
    return set().union(*(row.codes for row in rows))


def _without_first_column(rows: list[Row]) -> list[Row]:
    return [Row(row.line, row.indent + 1, row.codes[1:]) for row in rows]


def _walled(rows: list[bytes]) -> bool:
    """Whether the border is wall, but for starts and goals. Unknown cells get their own error."""
    border = set(rows[0] + rows[-1]).union(row[0] for row in rows).union(row[-1] for row in rows)
    return border <= {Cell.WALL, Cell.START, Cell.GOAL, UNKNOWN}
