"""Columns of true and false, and which of the unused ones could mark the ends of episodes."""

import re
from typing import Any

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
    "done": "gameover ended episodeover episodeend episodeended episodedone endofepisode endepisode",
    "truncated": "truncated truncation trunc timeout timedout timelimit",
}
"""Headers, with or without a leading "is", that give a role to a column of true and false."""
OTHER_SUBJECTS = (
    "unnamed index id row step t time seed run fold count weight version "
    "explore explored exploring exploration exploratory greedy random optimal expert legal valid verified "
    "weekend weekday holiday promo promotion train test"
)
"""Words in a header that mark a counter, or say how the action was chosen or the row was collected."""


def read(cells: Labelled) -> NDArray[Any]:
    """For each row: FALSE, TRUE, EMPTY or OTHER."""
    spelled = {label: categories.folded(str(label).replace(",", ".")) for label in cells.labels}
    return cells.renumbered(
        {label: WORDS.get(word, OTHER) for label, word in spelled.items()} | {None: EMPTY}
    )


def role_of(header: Any) -> str | None:
    spelled = columns.plain(header).removeprefix("is")
    return next((role for role, headers in ENDS.items() if spelled in headers.split()), None)


def has_other_subject(header: Any) -> bool:
    """Whether the header says that the column is not about terminations."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+", str(header))}
    other_role = (columns.ROLES.get(columns.plain(header)) or role_of(header)) in ("truncated", "episode")
    if other_role or header == "":
        return True
    subjects = words - {"is", "was", "has", "action", "move", "day", "active", "flag"}
    return bool(subjects) and subjects <= set(OTHER_SUBJECTS.split())
