"""The reader of tables of transitions, from a file or a DataFrame, for both models and logs.

It drops only blank rows. Labels keep their type, except that whole numbers become ints. Every error
message names its row.
"""

import dataclasses
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base import checks
from tdlab.readers import categories, flags, formats
from tdlab.readers import columns as headings
from tdlab.readers import numbers as numerals
from tdlab.readers.categories import Labelled
from tdlab.readers.columns import Columns
from tdlab.readers.flags import PossibleEnds

NEEDED = ("state", "action", "reward", "next_state")


@dataclass(frozen=True, eq=False)
class TransitionTable:
    """Columns by their role, such as "state" or "reward". Rows are counted from 0, without blank ones."""

    name: str
    frame: Any
    places: dict[str, list[int]]
    delimiter: str | None
    """The delimiter of a text file. None for any other source."""
    decimal: str | None

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, role: str) -> bool:
        return role in self.places

    @property
    def unused(self) -> list[str]:
        """The headers of the columns that have no role."""
        return [str(header) for header in self._spare().values() if header != ""]

    @property
    def marks_ends(self) -> bool:
        return "terminated" in self or "done" in self

    def with_ends(self, *roles: str) -> "TransitionTable":
        """Assign these roles to unused true/false columns whose headers suggest them."""
        places = dict(self.places)
        for role in roles:
            if role in self or (role != "truncated" and self.marks_ends):
                continue
            named = [place for place, header in self._spare().items() if flags.role_of(header) == role]
            found = [place for place in named if self._spare_flags(place, flags.FALSE).any()]
            if len(found) == 1:
                places[role] = found
        return dataclasses.replace(self, places=places)

    def with_role(self, role: str, header: str) -> "TransitionTable":
        """Assign a role to an unused column."""
        place = next(place for place, own in self._spare().items() if str(own) == header)
        return dataclasses.replace(self, places=self.places | {role: [place]})

    def possible_ends(self) -> list[PossibleEnds]:
        """If no column marks episode ends: the unused columns of flags that could."""
        found = []
        for place, header in ({} if self.marks_ends else self._spare()).items():
            if (
                not flags.has_other_subject(header)
                and (is_true := self._spare_flags(place, flags.EMPTY)).any()
            ):
                column = PossibleEnds.of(str(header), is_true)
                if column.is_suggestive or not is_true.all():
                    found.append(column)
        return found

    def where(self, row: int) -> str:
        return f"{self.name}, row {self.frame.index[row]}"

    def labels(self, role: str, may_be_empty: bool = False) -> Labelled:
        (column,) = categories.in_order(*self._unordered(role))
        self._check_case(role, column.labels)
        return column if may_be_empty else self._filled(role, column)

    def groups(self, role: str) -> NDArray[np.int64]:
        """A number for each row that stands for its label, counted as they appear."""
        import pandas as pd

        (column,) = self._unordered(role)
        appearing = (column.labels[code] for code in pd.unique(column.codes).tolist() if code >= 0)
        distinct = dict.fromkeys(label for label in appearing if label is not None)
        codes = column.renumbered({label: code for code, label in enumerate(distinct)})
        return self._filled(role, Labelled(codes, list(distinct))).codes

    def states(self, open_ended: bool = False) -> tuple[Labelled, Labelled]:
        """States and next states, numbered alike. If `open_ended`, a next state may be empty."""
        columns = self._unordered("state", "next_state")
        here, there = categories.in_order(*columns)
        self._check_case("state", here.labels)
        self._check_spelling(*(set(column.labels) - {None} for column in columns))
        return self._filled("state", here), there if open_ended else self._filled("next_state", there)

    def numbers(self, role: str, excused: NDArray[np.bool_] | bool = False) -> NDArray[np.float64]:
        """The column with this role, as finite numbers. An `excused` row may give NaN."""
        numbers = self._parsed(role, *self._columns(role))
        self._require(role, np.isfinite(numbers) | excused, "a finite number")
        return numbers

    def vectors(self, role: str, may_be_empty: bool = False) -> NDArray[np.float64]:
        """Rows × dimensions, from columns of numbers or from one column of arrays. Empty rows give NaN."""
        columns = self._columns(role)
        if len(columns) == 1 and columns[0].dtype == object and np.ndim(first := columns[0].iloc[0]):
            cells = columns[0].map(
                lambda cell: np.ravel(cell) if np.ndim(cell) else np.full(np.size(first), np.nan)
            )
            self._require(role, cells.map(len).to_numpy() == np.size(first), f"{np.size(first)} numbers")
            vectors = np.stack(cells.tolist()).astype(float)
        else:
            vectors = np.column_stack([self._parsed(role, column) for column in columns])
        valid = np.isfinite(vectors).all(axis=1)
        if may_be_empty:
            valid |= np.isnan(vectors).all(axis=1)
        self._require(role, valid, "finite numbers, since features are used")
        return vectors

    def _parsed(self, role: str, column: Any) -> NDArray[np.float64]:
        if self.delimiter is None and column.dtype.kind in "biuf":
            numbers = np.asarray(column.to_numpy(float, na_value=np.nan))
        else:
            text = column if self.delimiter else column.astype("string[pyarrow]").fillna("")
            numbers = numerals.parse(
                text, self.decimal, self.delimiter == ";", lambda row: f"{self.where(row)}: the {role}"
            )
        return numbers

    def flags(self, role: str) -> NDArray[np.bool_]:
        """All False if there is no such column."""
        if role not in self:
            return np.zeros(len(self), np.bool_)
        (column,) = self._columns(role)
        if column.dtype == np.bool_:
            is_true = column.to_numpy(copy=True)
        else:
            cells = flags.read(self._labelled(role, column))
            self._require(role, cells >= flags.FALSE, "true or false, or 1 or 0")
            is_true = cells == flags.TRUE
        return np.asarray(~is_true if flags.is_negated(column.name) else is_true)

    def _spare(self) -> dict[int, Any]:
        """The headers of the columns that have no role, by their places."""
        used = {place for own in self.places.values() for place in own}
        return {place: header for place, header in enumerate(self.frame) if place not in used}

    def _spare_flags(self, place: int, lowest: int) -> NDArray[np.bool_]:
        """Where a column is true. All False if any cell's code is below `lowest` (FALSE or EMPTY)."""
        column = self.frame.iloc[:, place]
        for part in (column.iloc[:100], column):  # most columns are ruled out by their first rows
            try:
                cells = flags.read(self._labelled("flag", part))
            except TypeError:
                return np.zeros(len(self), np.bool_)
            if cells.min() < lowest:
                return np.zeros(len(self), np.bool_)
        return np.asarray(cells == flags.TRUE)

    def _columns(self, role: str) -> list[Any]:
        return [self.frame.iloc[:, place] for place in self.places[role]]

    def _labelled(self, role: str, column: Any) -> Labelled:
        try:
            return categories.of_text(column) if self.delimiter else categories.of_values(column)
        except TypeError as error:
            raise TypeError(f"{self.name}: a {role} must be text, a number or a tuple ({error})") from None

    def _unordered(self, *roles: str) -> list[Labelled]:
        """The labels of each role. Whether they are whole numbers is judged together, column by column."""
        kind = str if self.delimiter else float
        decimal = self.decimal or ("," if self.delimiter == ";" else None)
        cells = [[self._labelled(role, column) for column in self._columns(role)] for role in roles]
        typed = [categories.with_ints(alike, kind, decimal) for alike in zip(*cells, strict=True)]
        return [categories.joined(parts) for parts in zip(*typed, strict=True)]

    def _filled(self, role: str, column: Labelled) -> Labelled:
        self._require(role, column.codes >= 0, "filled in")
        return column

    def _require(self, role: str, valid: NDArray[np.bool_], wanted: str) -> None:
        if not valid.all():
            row, wrong = int(valid.argmin()), len(valid) - np.count_nonzero(valid)
            cells = [categories.plain_value(column.iloc[row]) for column in self._columns(role)]
            shown = "empty" if cells == [""] else f"{', '.join(map(repr, cells)):.80}"
            more = f" ({wrong:,} rows are like this)" if wrong > 1 else ""
            raise ValueError(f"{self.where(row)}: the {role} is {shown}, and must be {wanted}{more}")

    def _check_case(self, role: str, labels: list[Any]) -> None:
        if twins := categories.lookalikes(labels):
            self._warn(f"{twins[0]!r} and {twins[1]!r} count as two {role}s")

    def _warn(self, problem: str) -> None:
        """Warn of two labels that are probably meant as one."""
        warnings.warn(f"{self.name}: {problem}; if they are one, write them alike", stacklevel=2)

    def _check_spelling(self, left: set[Any], reached: set[Any]) -> None:
        """Catch a next state spelled 1.0 beside a state spelled 1, which would look terminal."""
        spellings = {categories.folded(label): label for label in left} if reached - left else {}
        for label in sorted(reached - left, key=str):
            twin = spellings.get(categories.folded(label))
            are_ints = isinstance(label, int) and isinstance(twin, int)  # long ones can round to one float
            if twin is not None and not are_ints:
                problem = f"the next state {label!r} is not the state {twin!r}"
                if left.isdisjoint(reached):
                    raise ValueError(f"{self.name}: {problem}; labels stay as given, so write them alike")
                self._warn(problem)
                return


def read(
    source: Any,
    named: Mapping[str, Columns],
    decimal: str | None = None,
    text: str | None = None,
    needed: Iterable[str] = NEEDED,
) -> TransitionTable:
    """`named` has the roles that are wanted, each with its columns, or None to recognise them.

    `text` is the file's, if it has been read already.
    """
    import pandas as pd

    decimal = None if decimal is None else checks.one_of("decimal mark", decimal, ".,")
    if isinstance(source, pd.DataFrame):
        name, frame, delimiter = "the DataFrame", source, None
    elif isinstance(source, str | os.PathLike):
        name = str(source)
        frame, delimiter = formats.read_frame(name, named, text)
    else:
        raise TypeError(f"a table must be a file's path or a pandas DataFrame, not {type(source).__name__}")
    places = headings.assign(name, list(frame.columns), named, needed)
    if frame.empty:
        raise ValueError(f"{name}: no rows below the header")
    return TransitionTable(name, frame, places, delimiter, decimal)
