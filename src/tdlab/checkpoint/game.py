"""Saving a game: a repeated one is data, a built-in one is named, and any other is left out."""

from typing import Any

from tdlab.checkpoint.archive import Arrays, entry, parsing
from tdlab.envs.games.builtin import make_game
from tdlab.envs.games.game import Game, RepeatedGame
from tdlab.envs.task import Header
from tdlab.spaces.json_labels import from_plain, to_plain


def describe(game: Any) -> tuple[Header, Arrays]:
    if isinstance(game, Game) and game.made_by is not None:
        name, arguments = game.made_by
        return {"builtin": name, "arguments": {key: to_plain(value) for key, value in arguments.items()}}, {}
    if not isinstance(game, RepeatedGame):
        return {}, {}
    header = {name: getattr(game, name) for name in ("name", "memory", "max_steps", "gamma")}
    return header | {"actions": [list(map(to_plain, own)) for own in game.actions]}, {"payoffs": game.payoffs}


def restore(header: Header, arrays: Arrays) -> Game | None:
    with parsing("its game"):
        if "builtin" in header:
            return make_game(entry(header, "builtin", str), **entry(header, "arguments", dict))
        if "memory" not in header:
            return None
        actions = [list(map(from_plain, own)) for own in header["actions"]]
        kept = {name: header[name] for name in ("name", "memory", "max_steps", "gamma")}
        return Game.repeated(arrays["payoffs"], actions=actions, **kept)
