"""A game's functions, rearranged to give one turn at a time. Python runs this code, and the pass compiles it.

`game` is a dict of the user's functions and the game's constants. A position is a tuple of:

- the user's state;
- the player whose turn it is, and the one who is to move (EVERYONE, if they move at once);
- how the episode stands, and its steps so far;
- whether the game has just taken a step;
- the number of each player's chosen action, and the reward that each has not yet been shown.
"""

from typing import Any

import numpy as np

from tdlab.kernel.games.turns import (
    COMPLETE,
    GOES_ON,
    INTERRUPTED,
    MOVED,
    OVER,
    PLAYER,
    TERMINATED,
    TRUNCATED,
)

EVERYONE = -1

Position = tuple[Any, int, int, int, int, bool, tuple[int, ...], tuple[float, ...]]


def start(game: Any, rng: Any) -> Position:
    state, players = game["reset"](rng), len(game["actions"])
    mover = _mover(game, state)
    return state, max(mover, 0), mover, GOES_ON, 0, False, (0,) * players, (0.0,) * players


def move(game: Any, position: Position, action: int, rng: Any) -> tuple[Position, float, bool]:
    """The next turn and its reward, once the last has been taken. After the episode's last, it terminates."""
    state, player, mover, ending, steps, _, chosen, owed = position
    players = range(len(game["actions"]))
    if ending == GOES_ON:
        chosen = tuple([action if other == player else chosen[other] for other in players])
    owed = tuple([0.0 if other == player else owed[other] for other in players])
    if not _is_complete(game, position):
        return (state, player + 1, mover, ending, steps, False, chosen, owed), owed[player + 1], False
    if ending != GOES_ON:
        return position, 0.0, True
    state, rewards, terminated = _step(game, state, mover, chosen, rng)
    owed = tuple([owed[other] + float(rewards[other]) for other in players])
    ending = TERMINATED if terminated else TRUNCATED if steps + 1 >= game["cutoff"] else GOES_ON
    mover = EVERYONE if terminated else _mover(game, state)
    player = max(mover, 0) if ending == GOES_ON else 0
    return (state, player, mover, ending, steps + 1, True, chosen, owed), owed[player], False


def _step(game: Any, state: Any, mover: int, chosen: tuple[int, ...], rng: Any) -> Any:
    labels, players = game["actions"], len(game["actions"])
    if "turn" in game:
        result = game["step"](state, _label(game, mover, chosen[mover]), rng)
    else:
        result = game["step"](state, tuple([labels[each][chosen[each]] for each in range(players)]), rng)
    if not (isinstance(result, (tuple, list)) and len(result) == 3):
        raise TypeError(f"a game's step must return (state, rewards, terminated), not {result!r}")
    rewards = result[1]
    if not isinstance(rewards, (tuple, list, np.ndarray)) or len(rewards) != players:
        raise ValueError(f"a game's step must give {players} rewards, one for each player, not {rewards!r}")
    if isinstance(result[2], (tuple, list, dict)) or (
        isinstance(result[2], np.ndarray) and result[2].ndim > 0
    ):
        raise TypeError(
            f"a game's step must give one bool for terminated, for all players, not {result[2]!r}"
        )
    return result


def _label(game: Any, mover: int, action: int) -> Any:
    for players, labels, _ in game["groups"]:
        if mover in players:
            return labels[action]
    raise IndexError(mover)


def _mover(game: Any, state: Any) -> int:
    if "turn" not in game:
        return EVERYONE
    mover, players = game["turn"](state), len(game["actions"])
    if not (isinstance(mover, (int, np.integer, np.bool_)) and 0 <= mover < players):
        raise ValueError(f"turn must give a player from 0 to {players - 1}, not {mover!r} in state {state!r}")
    return int(mover)


def _is_complete(game: Any, position: Position) -> bool:
    _, player, mover, ending, _, _, _, _ = position
    return player == len(game["actions"]) - 1 or (mover != EVERYONE and ending == GOES_ON)


def _own_ending(position: Position) -> int:
    _, player, mover, ending, _, _, _, _ = position
    return INTERRUPTED if ending == TRUNCATED and mover != EVERYONE and mover != player else ending


def has_choice(position: Position) -> bool:
    """Whether the player needs its legal actions: to choose one, or to bootstrap from them."""
    ending = _own_ending(position)
    return ending != TERMINATED and ending != INTERRUPTED


def signal(game: Any, position: Position) -> int:
    """The turn, as the loop is told of it."""
    _, player, _, ending, _, has_moved, _, _ = position
    flags = MOVED if has_moved else 0
    if _is_complete(game, position):
        flags += COMPLETE if ending == GOES_ON else COMPLETE + OVER
    return PLAYER * player + _own_ending(position) + flags


def ask(game: Any, name: str, position: Position) -> Any:
    """Call "legal" or "observe" for the player whose turn it is."""
    return game[name](position[0], position[1]) if name in game["by_player"] else game[name](position[0])


def observation(game: Any, position: Position) -> Any:
    return ask(game, "observe", position) if "observe" in game else position[0]
