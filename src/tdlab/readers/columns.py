"""Finding which column of a table has which role: state, action, reward and so on."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tdlab.base import checks

USUAL = {
    "state": "state states s st obs observation observations currentstate from fromstate statefrom "
    "idstatefrom",
    "action": "action actions a at act idaction",
    "reward": "reward rewards r rt rew",
    "next_state": "nextstate nextstates sp s' s2 st1 sprime snext nexts state' statenext newstate next "
    "nextobs obsnext nextobservation nextobservations to tostate stateto idstateto",
    "probability": "probability prob p",
    "terminated": "terminated terminal terminals isterminal terminations",
    "truncated": "truncated truncations timeout timeouts timelimittruncated",
    "done": "done dones isdone",
    "episode": "episode episodeid ep trajectory trajectoryid",
}
"""For each role, the headers that are recognised, as `plain` spells them."""

ROLES = {header: role for role, headers in USUAL.items() for header in headers.split()}
MAY_SPAN = ("state", "next_state", "action", "episode", "subject", "block")

Columns = str | Sequence[Any] | None
"""The headers that a user gives for one role. With None, the usual headers are looked for; with [], not."""


def plain(header: Any) -> str:
    """One spelling for `next_state`, `Next State` and `NextState`."""
    return re.sub(r"[^\w']|_", "", re.sub("[′’]", "'", str(header).casefold()))


def is_reaction_time(header: Any) -> bool:
    """`rt` may stand for the reward at time t, but in a study of choices it is the reaction time."""
    return str(header).strip().casefold() == "rt"


def listed(named: Columns) -> list[Any]:
    return [] if named is None else list(named) if isinstance(named, list | tuple) else [named]


def known_among(cells: Iterable[str], named: Mapping[str, Columns]) -> set[str]:
    """Those of the cells that look like headers."""
    return _known(named).intersection(map(plain, cells))


def may_name_columns(line: str, named: Mapping[str, Columns]) -> bool:
    """False if no cell of the line can look like a header, wherever the line is split."""
    letters = plain(line)
    return any(header in letters for header in _known(named))


def _known(named: Mapping[str, Columns]) -> set[str]:
    return {*ROLES, *(plain(name) for names in named.values() for name in listed(names))} - {""}


def assign(
    source: str, headers: list[Any], named: Mapping[str, Columns], needed: Iterable[str]
) -> dict[str, list[int]]:
    """The column numbers of each role in `named` that the table has."""
    places = {
        role: [_place(source, headers, role, name) for name in listed(names)] for role, names in named.items()
    }
    if places["state"] and named["next_state"] is None:
        places["next_state"] = _successors(headers, places["state"])
    for role in [role for role in places if not places[role] and named[role] != []]:
        taken = {place for own in places.values() for place in own}
        found = [p for p, header in enumerate(headers) if ROLES.get(plain(header)) == role and p not in taken]
        if len(found) > 1:
            found = [place for place in found if not is_reaction_time(headers[place])] or found
        if len(found) > 1:
            rivals = " and ".join(repr(headers[place]) for place in found)
            raise ValueError(f"{source}: {rivals} could each be the {role}; rename one, or {_naming(role)}")
        places[role] = found
    for role in ["state", *needed] if places["next_state"] else needed:
        if not places[role]:
            shown = ", ".join(map(repr, headers[:20]))
            raise ValueError(f"{source}: no {role} column among {shown}; add a header, or {_naming(role)}")
    _check_widths(source, headers, places)
    return {role: own for role, own in places.items() if own}


def _naming(role: str) -> str:
    return f"name the column with {'terminated' if role == 'done' else role}="


def _place(source: str, headers: list[Any], role: str, name: Any) -> int:
    found = [place for place, header in enumerate(headers) if header == name]
    found = found or [place for place, header in enumerate(headers) if plain(header) == plain(name)]
    if len(found) > 1:
        raise ValueError(f"{source}: {len(found)} columns are called {name!r}; rename all but one")
    if not found:
        advice = checks.suggestion(str(name), map(str, headers))
        raise ValueError(f"{source}: no column {name!r} for the {role}; {advice}")
    return found[0]


def _successors(headers: list[Any], state: list[int]) -> list[int]:
    """For the columns x and y: next_x and next_y, x_next and y_next, or x' and y'."""
    spelled = [plain(header) for header in headers]
    for form in ("next{}", "{}next", "{}'"):
        wanted = [form.format(spelled[place]) for place in state]
        if all(spelled.count(header) == 1 for header in wanted):
            return [spelled.index(header) for header in wanted]
    return []


def _check_widths(source: str, headers: list[Any], places: dict[str, list[int]]) -> None:
    if places["next_state"] and len(places["state"]) != len(places["next_state"]):
        raise ValueError(
            f"{source}: the state has {len(places['state'])} columns and the next state has "
            f"{len(places['next_state'])}; name as many with next_state= as with state="
        )
    for role, own in places.items():
        if len(own) > 1 and role not in MAY_SPAN:
            raise ValueError(f"{role}= must name one column, not {len(own)}")
    if both := set(places["state"]) & set(places["next_state"]):
        raise ValueError(f"{source}: {headers[min(both)]!r} cannot be both the state and the next state")
