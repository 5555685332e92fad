"""Columns of true and false, and which of the unused ones could mark the ends of episodes."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdlab.readers import categories, columns
from tdlab.readers.categories import Labelled

FALSE, TRUE, EMPTY, OTHER = 0, 1, -1, -2
WORDS = {
    **dict.fromkeys([1.0, "true", "t", "yes", "y"], TRUE),
    **dict.fromkeys([0.0, "false", "f", "no", "n"], FALSE),
}
ENDS = {
    "terminated": "terminated terminate terminates termination absorbing",
    "done": "gameover ended finished episodeover episodeend episodeended episodedone episodefinished "
    "endofepisode endepisode",
    "truncated": "truncated truncation trunc timeout timedout timelimit",
}
"""Headers, with or without a leading "is", that give a role to a column of true and false."""
NEGATED = {
    **dict.fromkeys(["notterminated", "notterminal", "nonterminal"], "terminated"),
    **dict.fromkeys(["notdone", "notdones"], "done"),
}
"""Headers of columns that are false where an episode ends, with their roles."""
END_WORDS = "end ends ended final finish finished last over done terminal terminated stop reset restart"
"""Words in a header which suggest that the column is true where an episode ends."""
CONTINUATION_WORDS = "alive continue continues continuing ongoing mask masks discount"
"""Words in a header which suggest that the column is false where an episode ends."""
OTHER_SUBJECTS = (
    "unnamed index id row step t time seed run fold count weight version "
    "explore explored exploring exploration exploratory greedy random optimal expert legal valid verified "
    "weekend weekday holiday promo promotion train test empty full idle busy"
)
"""Words in a header that mark a counter, or describe the state, the action's choice or the row's origin."""
ACTION_VERBS = "needs requires uses costs"
"""Words in a header, such as `needs_crew`, that describe an action."""


class PossibleEnds(NamedTuple):
    """An unused column of flags that may say where episodes end."""

    header: str
    marked: NDArray[np.bool_]
    """The rows that would end an episode."""
    is_suggestive: bool
    """Whether its header speaks of ends."""
    is_inverted: bool
    """Whether it is false on the marked rows."""

    @classmethod
    def of(cls, header: str, is_true: NDArray[np.bool_]) -> "PossibleEnds":
        words = _words(header)
        is_inverted = words - {"is"} <= set(CONTINUATION_WORDS.split()) and bool(words)
        is_suggestive = not words.isdisjoint(END_WORDS.split())
        is_inverted |= is_suggestive and not words.isdisjoint({"not", "non"})
        return cls(header, ~is_true if is_inverted else is_true, is_suggestive, is_inverted)

    def question(self) -> str:
        """The start of a message about a marked row. The caller adds how to say that it marks no ends."""
        if self.is_inverted:
            value, answer = "false", "rename it not_terminated"
        else:
            value, answer = "true", f"give terminated={self.header!r}"
        problem = f"{self.header!r} is {value} here, and no column says where episodes end"
        return f"{problem}. If this one does, {answer}"


def read(cells: Labelled) -> NDArray[Any]:
    """For each row: FALSE, TRUE, EMPTY or OTHER."""
    spelled = {label: categories.folded(str(label).replace(",", ".")) for label in cells.labels}
    return cells.renumbered(
        {label: WORDS.get(word, OTHER) for label, word in spelled.items()} | {None: EMPTY}
    )


def role_of(header: Any) -> str | None:
    spelled = columns.plain(header).removeprefix("is")
    return next((role for role, headers in ENDS.items() if spelled in headers.split()), NEGATED.get(spelled))


def is_negated(header: Any) -> bool:
    return columns.plain(header).removeprefix("is") in NEGATED


def has_other_subject(header: Any) -> bool:
    """Whether the header says that the column is not about terminations."""
    words = _words(header)
    other_role = (columns.ROLES.get(columns.plain(header)) or role_of(header)) in ("truncated", "episode")
    if other_role or header == "":
        return True
    if not words.isdisjoint(ACTION_VERBS.split()):
        return words.isdisjoint(END_WORDS.split())
    subjects = words - {"is", "was", "has", "action", "move", "day", "active", "flag"}
    return bool(subjects) and subjects <= set(OTHER_SUBJECTS.split())


def _words(header: Any) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+", str(header))}
