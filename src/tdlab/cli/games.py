"""What the commands need for a game: the options that name its players, and their report."""

from typing import Annotated, Any

from tdlab.cli import options as o
from tdlab.cli.output import emit
from tdlab.config.per_player import PerPlayer

EachPlayer = Annotated[
    list[str] | None,
    o.option(
        "In a game, once for each player: an algorithm with its own settings, such as 'sarsa alpha=0.2', "
        "or a fixed policy: random, a saved agent or FILE.py:NAME.",
        "'ALGO KEY=VALUE...'",
        "--player",
    ),
]
Shared = Annotated[bool, o.option("In a game: self-play, on one table.", None, "--shared")]


def lineup(
    typed: list[str] | None, is_shared: bool, algo: Any, settings: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """The algorithm and the settings, with --player and --shared. A player's own override the flags."""
    settings = settings | ({"shared": True} if is_shared else {})
    if not typed:
        return algo, settings
    if algo:
        raise ValueError("--player gives each player's algorithm; leave out --algo and --learner")
    words = [o.words_of("--player", "'sarsa alpha=0.2'", text) for text in typed]
    own = [o.own_settings(f"player {player}", pairs) for player, (_, *pairs) in enumerate(words)]
    for name in dict.fromkeys(name for each in own for name in each):
        settings[name] = PerPlayer(*(each.get(name, settings.get(name)) for each in own))
    return PerPlayer(*(_algorithm_or_agent(first) for first, *_ in words)), settings


def _algorithm_or_agent(word: str) -> Any:
    """A saved file of players gives no single policy, so only an agent's is taken."""
    from tdlab import loading

    if not word.lower().endswith(".npz"):
        return word
    if not hasattr(agent := loading.load(word), "predict"):
        raise ValueError(f"{word} holds several players; in Python, save one with players[0].save(path)")
    return agent


def report_players(players: Any, as_json: bool, episodes: int | None = None) -> None:
    """Evaluate the players, and print the result."""
    result, game = players.evaluate(episodes), players.match.game

    def data() -> dict[str, Any]:
        about = {"env": game.name, "how": game.how, "seed": players.seed, "stopped": players.stopped}
        learned = {"steps": players.steps, "episodes": players.episodes}
        return about | learned | {"settings": [agent.settings.plain() for agent in players], "greedy": result}

    heading = f"{game.name}, after {players.steps:,} steps and {players.episodes:,} episodes"
    emit(as_json, data, lambda: f"{heading}\n{result}")
