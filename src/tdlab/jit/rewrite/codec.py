"""The Python side of `storage`: from a value to its row of words, and back."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tdlab.jit.rewrite.forms import Form, Misfit, contents, family
from tdlab.jit.rewrite.ownership import Ownership
from tdlab.jit.rewrite.storage import Opener
from tdlab.jit.rewrite.values import PYTHON_TYPES, Box, Choice, Number, Unsupported, as_number

REAL, WORD = struct.Struct("d"), struct.Struct("q")


def _parts(pattern: Any) -> Iterator[Any]:
    yield pattern
    for item in pattern.items.values() if isinstance(pattern, Box) else ():
        yield from _parts(item)


class Codec:
    def __init__(self, form: Form, ownership: Ownership) -> None:
        self.form, self._ownership = form, ownership
        self._places = {name: place for place, name in enumerate(form.variables)}
        self.width = len(self._places)
        self.is_real = [zero == "0.0" for zero in form.variables.values()]
        parts = list(_parts(form.value))
        self.is_numbers = all(isinstance(part, Number | Box) for part in parts)
        """Whether each word is one of the value's numbers, and it holds nothing else."""
        self.has_arrays = any(isinstance(part, Box) and part.cls is np.ndarray for part in parts)
        self.is_tuples = all(issubclass(part.cls, tuple) for part in parts if isinstance(part, Box))

    def encode(self, value: Any, from_file: bool = False) -> list[int]:
        """Raises Misfit if no row of words stands for exactly this value.

        One `from_file` no longer shows which of its numbers were NumPy's.
        """
        words = [0] * self.width
        try:
            self._write(
                self.form.value, Opener(self._ownership, self.form.by_value).open(value), words, from_file
            )
        except Unsupported as error:
            raise Misfit(str(error)) from None
        return words

    def _write(self, pattern: Any, value: Any, words: list[int], from_file: bool) -> None:
        by_value = self.form.by_value
        if isinstance(pattern, Choice):
            families = [family(option, by_value) for option in pattern.options]
            if (own := family(value, by_value)) not in families:
                raise Misfit
            words[self._places[pattern.tag]] = place = families.index(own)
            self._write(pattern.options[place], value, words, from_file)
        elif isinstance(pattern, Number):
            self._write_number(pattern, value, words, from_file)
        elif family(pattern, by_value) != family(value, by_value):
            raise Misfit
        elif isinstance(pattern, Box | tuple):
            items = contents(value)
            for key, item in contents(pattern).items():
                self._write(item, items[key], words, from_file)

    def _write_number(self, pattern: Number, value: Any, words: list[int], from_file: bool) -> None:
        if (number := as_number(value)) is None:
            raise Misfit
        value = value.item() if isinstance(value, np.generic) else value
        if self.form.by_value:
            try:
                stored = PYTHON_TYPES[pattern.storage](value + 0)
            except (ValueError, OverflowError):
                raise Misfit from None
            if stored != value or as_number(stored) is None:
                raise Misfit
            value = stored
        elif number.storage != pattern.storage or (
            not from_file
            and (number.kind != pattern.kind or pattern.numpy not in (number.numpy, *self._places))
        ):
            raise Misfit
        elif pattern.numpy in self._places:
            words[self._places[pattern.numpy]] = int(number.numpy == "True")
        is_real = pattern.storage == "float64"
        words[self._places[pattern.code]] = WORD.unpack(REAL.pack(value))[0] if is_real else int(value)

    def decode(self, words: Sequence[int]) -> Any:
        return self._read(self.form.value, words)

    def decode_columns(self, rows: Any, pattern: Any = None) -> list[Any]:
        """Many values at once, if they are numbers or tuples of numbers."""
        pattern = pattern or self.form.value
        if isinstance(pattern, Number):
            column = rows[:, self._places[pattern.code]]
            return list(
                (
                    column.view(float) if pattern.storage == "float64" else column.astype(pattern.storage)
                ).tolist()
            )
        columns = [self.decode_columns(rows, item) for item in pattern.items.values()]
        return list(map(getattr(pattern.cls, "_make", tuple), zip(*columns, strict=True)))

    def _read(self, pattern: Any, words: Sequence[int]) -> Any:
        if isinstance(pattern, Choice):
            return self._read(pattern.options[words[self._places[pattern.tag]]], words)
        if isinstance(pattern, Number):
            word = words[self._places[pattern.code]]
            number = (
                REAL.unpack(WORD.pack(word))[0]
                if pattern.storage == "float64"
                else PYTHON_TYPES[pattern.storage](word)
            )
            is_numpy = (
                words[self._places[pattern.numpy]]
                if pattern.numpy in self._places
                else pattern.numpy == "True"
            )
            return np.dtype(pattern.kind).type(number) if is_numpy else number
        if not isinstance(pattern, Box):
            return pattern
        cls, items = pattern.cls, {key: self._read(item, words) for key, item in pattern.items.items()}
        if issubclass(cls, tuple):
            return tuple.__new__(cls, items.values())
        if cls in (dict, list, np.ndarray):
            return (
                items
                if cls is dict
                else list(items.values())
                if cls is list
                else np.array(list(items.values()))
            )
        made = cls.__new__(cls)
        for name, item in items.items():
            object.__setattr__(made, name, item)
        return made
