"""Reading a pandas Series or DataFrame by its index and its columns, never by the order of its rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.spaces.discrete import Dicts, Space

MOST_NAMED = 8


def is_pandas(given: Any) -> bool:
    """Whether it is a Series or a DataFrame. The test avoids importing pandas, which is slow."""
    return hasattr(given, "iloc")


def named(labels: Sequence[Any], most: int = MOST_NAMED) -> str:
    """The first few labels and a count of the rest, for a message."""
    more = f" and {len(labels) - most:,} more" if len(labels) > most else ""
    return ", ".join(map(repr, labels[:most])) + more


def find(labels: Iterable[Any], known: Space) -> NDArray[np.int64]:
    """The number of each label, or −1. A label may be written as text, as a file has it."""
    numbers: list[int] = []
    for label in labels:
        try:
            numbers.append(known.index(label))
        except (ValueError, TypeError):
            number = known.find_by_text(label) if isinstance(label, str) else None
            numbers.append(-1 if number is None else number)
    return np.array(numbers, np.int64)


def numbers_of(what: str, kind: str, labels: Sequence[Any], known: Space) -> NDArray[np.int64]:
    """Like `find`, but each label must be known and occur once. `kind` is "state" or "action"."""
    if not known.count:
        raise ValueError(f"{what} cannot be a Series or a DataFrame here: the {kind}s have no labels")
    numbers = find(labels, known)
    if unknown := [labels[at] for at in np.flatnonzero(numbers < 0).tolist()]:
        raise ValueError(
            f"{what} has unknown {kind}s: {named(unknown)}. The {kind}s are {known.first_labels()}. "
            "A Series or DataFrame goes by its labels; "
            "to go by position, give its .to_numpy()"
        )
    distinct, counts = np.unique(numbers, return_counts=True)
    if repeated := [known.label(number) for number in distinct[counts > 1].tolist()]:
        raise ValueError(f"{what} has these {kind}s more than once: {named(repeated)}")
    return numbers


def require(what: str, kind: str, missing: NDArray[np.bool_], known: Space) -> None:
    """Refuse `what` if any of the states or actions is `missing` from it."""
    if missing.any():
        labels = [known.label(number) for number in np.flatnonzero(missing).tolist()]
        raise ValueError(f"{what} lacks these {kind}s: {named(labels)}")


def row_labels(given: Any, states: Space) -> list[Any]:
    """The state of each row: the column `state` that `to_frame` and `export` write, or else the index."""
    if given.ndim == 2 and "state" in given.columns:
        return list(given["state"].tolist())
    labels: list[Any] = given.index.tolist()
    if isinstance(states, Dicts) and set(given.index.names) == set(states.keys):
        return given.index.to_frame().to_dict("records")  # type: ignore[no-any-return]
    return labels


def floats(what: str, given: Any) -> NDArray[np.float64]:
    try:
        return np.asarray(given.to_numpy(float, na_value=np.nan))
    except (ValueError, TypeError):
        raise ValueError(f"{what} must hold only numbers; put its labels in the index") from None


def per_label(what: str, kind: str, series: Any, known: Space) -> NDArray[np.float64]:
    """A number for each state or action; NaN where the Series has none."""
    values = np.full(known.count, np.nan)
    values[numbers_of(what, kind, row_labels(series, known), known)] = floats(what, series)
    return values


def per_pair(what: str, given: Any, states: Space, actions: Space) -> NDArray[np.float64]:
    """States × actions; NaN where there is no entry.

    A frame has a row for each state and a column for each action. A Series has an index of such pairs.
    """
    if given.ndim == 1:
        if given.index.nlevels < 2:
            raise ValueError(f"{what} needs a column for each action, or an index of (state, action) pairs")
        given = given.unstack()
    rows = numbers_of(what, "state", row_labels(given, states), states)
    headers = _action_headers(given.columns.tolist())
    columns = numbers_of(what, "action", list(headers.values()), actions)
    table = np.full((states.count, actions.count), np.nan)
    table[np.ix_(rows, columns)] = floats(what, given.iloc[:, list(headers)])
    return table


def _action_headers(headers: list[Any]) -> Mapping[int, Any]:
    """The action of each column that has one. `to_frame` writes q(action), and `export` q_action."""
    if "action" in headers and "value" in headers:
        return {
            at: header[2:-1] if header.startswith("q(") else header[2:]
            for at, header in enumerate(map(str, headers))
            if header.startswith(("q(", "q_"))
        }
    return {at: header for at, header in enumerate(headers) if header != "state"}


def flags(what: str, kind: str, series: Any, known: Space) -> NDArray[np.bool_]:
    """True or False for each state or action."""
    values = per_label(what, kind, series, known)
    require(what, kind, np.isnan(values), known)
    return np.asarray(values != 0)
