"""Recognising what programs write around a map: a size line, a header and an index column."""

import re
from collections.abc import Sequence, Set

from tdlab.mdp.grid import Cell

SIZE_LINE = re.compile(r'[\s,;]*"?([0-9]{1,8})"?(?:[\s,;x×]+"?([0-9]{1,8})"?)?[\s,;]*')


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


def is_numbering(codes: bytes, rest: Set[int]) -> bool | None:
    """Whether a first row or column is a header or index, if it counts up but its cells are also valid.

    `rest` has the kinds of all other cells. Returns None if it could be either.
    """
    ends = {Cell.START, Cell.GOAL}.intersection(codes)
    if not ends <= rest:  # the map needs it
        return False
    if len(codes) > 3 or len(ends) == 2:
        return True
    return None if ends else False
