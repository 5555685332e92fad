"""A maze's legend: the kind of cell that each symbol stands for, and any reward of its own."""

import functools
import string
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tdlab.base import checks, from_text
from tdlab.mdp.grid import Cell

LETTERS = ".#SGXHC"
"""The letter of each kind of `Cell`, in order."""
BLANK, UNKNOWN = len(Cell), len(Cell) + 1
"""Codes beside those of `Cell`, for use while a map is read."""
KINDS = {cell.name.lower(): cell for cell in Cell}

SPARE_LETTERS = [
    letter
    for letter in [*string.ascii_letters, *map(chr, range(0x400, 0x480))]
    if letter.upper() not in f"{LETTERS}F"
]
"""The letters, Latin and then Cyrillic, that stand for cells with their own rewards in a maze's text."""

LegendText = str | Mapping[Any, str] | None


class Meaning(NamedTuple):
    """What a symbol stands for. With no `reward`, it pays what its kind of cell pays."""

    kind: int
    reward: float | None = None

    def __str__(self) -> str:
        return f"{Cell(self.kind).name.lower()}:{repr(self.reward).removesuffix('.0')}"


class Legend:
    """The meaning of each symbol: the default letters, overridden by the user's."""

    def __init__(self, given: LegendText) -> None:
        self.named = {str(symbol).strip(): _meaning(symbol, text) for symbol, text in entries(given)}
        codes = {"": BLANK, "F": Cell.FLOOR, **dict(zip(LETTERS, Cell, strict=True))}
        defaults = [(symbol, Meaning(code)) for symbol, code in codes.items()]
        self.folded = {_fold(symbol): meaning for symbol, meaning in [*defaults, *self.named.items()]}
        self.names_blanks = "" in self.named
        self.has_rewards = any(meaning.reward is not None for meaning in self.named.values())
        self.meaning = functools.cache(self._meaning)
        self.code = functools.cache(lambda symbol: self.meaning(symbol).kind)

    def _meaning(self, symbol: str) -> Meaning:
        symbol = symbol.strip()
        return self.named.get(symbol) or self.folded.get(_fold(symbol), Meaning(UNKNOWN))

    def encode(self, symbols: Sequence[str]) -> bytes:
        return bytes(map(self.code, symbols))

    def letters_for(self, meanings: Iterable[Meaning]) -> dict[Meaning, str]:
        """A letter for each of these meanings that has a reward. It is the user's own, if that is spare."""
        paying = sorted(meaning for meaning in meanings if meaning.reward is not None)
        if len(paying) > len(SPARE_LETTERS):
            raise ValueError(f"a map may have up to {len(SPARE_LETTERS)} rewards of the legend's own")
        own = {meaning: symbol for symbol, meaning in self.named.items() if symbol in SPARE_LETTERS}
        spare = (letter for letter in SPARE_LETTERS if letter not in map(own.get, paying))
        return {meaning: own.get(meaning) or next(spare) for meaning in paying}


def entries(legend: LegendText) -> list[tuple[Any, str]]:
    """Each symbol with the text of its meaning."""
    if legend is None or isinstance(legend, Mapping):
        return list((legend or {}).items())
    if not isinstance(legend, str):
        raise TypeError(f"legend must be a dict such as {{'T': 'wall'}}, or a string, not {legend!r}")
    parts = [entry.rpartition("=") for entry in legend.split(",") if entry.strip()]
    if not all(equals for _, equals, _ in parts):
        raise ValueError(f"legend must look like 'w=wall,a=start,b=goal:0.5', not {legend!r}")
    return [(symbol, meaning) for symbol, _, meaning in parts]


def _meaning(symbol: Any, text: Any) -> Meaning:
    """Read "goal" or "goal:10"."""
    name, colon, reward = str(text).partition(":")
    kind = KINDS[checks.one_of("kind of cell", name.strip().lower(), KINDS)]
    if not colon:
        return Meaning(kind)
    what = f"the reward of {symbol!r} in the legend"
    return Meaning(kind, checks.number(what, from_text.number(what, reward.strip())))


def _fold(symbol: str) -> str:
    """One spelling for a and A, and for 1 and 1.0."""
    try:
        return repr(float(symbol))
    except ValueError:
        return symbol.casefold()
