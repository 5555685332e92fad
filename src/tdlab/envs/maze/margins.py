"""Recognising what programs write around a map: a title, a size line, a header and an index column."""

import re
from collections.abc import Sequence, Set

from tdlab.mdp.grid import Cell

SIZE_LINE = re.compile(r'[\s,;]*"?([0-9]{1,8})"?(?:[\s,;x×]+"?([0-9]{1,8})"?)?[\s,;]*')
TITLE_WORDS = {"level", "maze", "map", "grid", "puzzle", "title", "name", "type"}
SIZE_WORDS = {"rows", "cols", "columns", "height", "width", "size"}


def title_word(line: str) -> str | None:
    """The first word of a line such as "Level 1" or "rows=3 cols=5". None for any other line."""
    words: list[str] = re.findall(r"[a-z]+", line[:200].lower())
    if words and (words[0] in TITLE_WORDS or (words[0] in SIZE_WORDS and set(words) <= {*SIZE_WORDS, "x"})):
        return words[0]
    return None


def stated_size(line: str) -> list[int]:
    """The two numbers of a line such as "3,5" or "3 x 5", the smaller first. One number means a square."""
    match = SIZE_LINE.fullmatch(line) if len(line) < 100_000 else None
    return sorted([int(match[1]), int(match[2] or match[1])]) if match else []


def counts_up(symbols: Sequence[str]) -> bool:
    """Whether they number columns or rows: 0, 1, 2 or 1, 2, 3 or V1, V2, V3 or A, B, C."""
    cells = [symbol.strip().upper().removesuffix(".0") for symbol in symbols]
    if len(cells) < 2:
        return False
    if all(cell == _letters(place) for place, cell in enumerate(cells)):
        return True
    prefix, first = cells[0][:-1], cells[0][-1:]
    if first not in ("0", "1") or prefix[-1:].isdigit():
        return False
    return all(cell == f"{prefix}{number}" for number, cell in enumerate(cells, int(first)))


def _letters(place: int) -> str:
    """A spreadsheet's name for a column: A to Z, then AA."""
    return ("" if place < 26 else _letters(place // 26 - 1)) + chr(ord("A") + place % 26)


def is_needed(codes: bytes, rest: Set[int]) -> bool:
    """Whether a row or column holds the map's only start or only goal. `rest` has all other cells' kinds."""
    return not {Cell.START, Cell.GOAL}.intersection(codes) <= rest


def is_numbering(codes: bytes, rest: Set[int], is_likely: bool) -> bool | None:
    """Whether a first row or column of valid cells that count up is a header or index. None if unsure.

    `is_likely` says whether a table of this shape often has such a margin.
    """
    if is_needed(codes, rest):
        return False
    ends = {Cell.START, Cell.GOAL}.intersection(codes)
    if len(ends) == 2:
        return True
    return None if is_likely or ends or len(codes) > 3 else False
