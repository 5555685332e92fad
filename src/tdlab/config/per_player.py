"""`PerPlayer`: an algorithm or a setting that differs between the players of a game."""

from collections.abc import Iterator
from typing import Any


class PerPlayer:
    """A value for each player, in order: `PerPlayer("sarsa", "q-learning")`. None gives the default."""

    def __init__(self, *values: Any) -> None:
        self.values = values

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def __repr__(self) -> str:
        return f"PerPlayer({', '.join(map(repr, self.values))})"


def for_each(name: str, given: Any, players: int) -> tuple[Any, ...]:
    """The value of each player."""
    if not isinstance(given, PerPlayer):
        return (given,) * players
    if len(given.values) != players:
        raise ValueError(
            f"{name} needs a value for each of the {players} players, and has {len(given.values)}"
        )
    return given.values
