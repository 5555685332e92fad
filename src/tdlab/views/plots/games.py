"""Pictures of a game: the rewards while learning, and the greedy play after a deviation."""

import functools
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tdlab.agents.players import Players
from tdlab.base.arrays import Array
from tdlab.envs.games.game import RepeatedGame
from tdlab.evaluation.games import greedy
from tdlab.experiments.results.game_arm import GameArm
from tdlab.experiments.results.game_comparison import GameComparison, deviations
from tdlab.views.plots import style
from tdlab.views.plots.figures import Panel

MOST_PANELS, BLOCKS = 12, 100
LINES = ("-", "--", ":", "-.")
"""Players often earn the same, and a broken line lets the one below it show."""


def learning(source: Players | GameComparison) -> list[Panel]:
    if isinstance(source, GameComparison):
        first_axes: dict[str, Axes] = {}
        draw = functools.partial(_learning_of_arm, source, first_axes)
        return [Panel(functools.partial(draw, arm), (6.0, 4.0)) for arm in _arms(source)]
    if min(len(agent.history) for agent in source) < 2:
        raise ValueError(
            "these players have finished too few episodes for a learning curve; for a game without end, "
            "plot the result of tdlab.compare, which keeps the reward per step"
        )
    return [Panel(functools.partial(_learning_of_players, source))]


def deviation(
    source: Players | GameComparison, *, player: int = 0, action: Any = None, rounds: int = 15
) -> list[Panel]:
    if isinstance(source, Players):
        game = source.match.game.require_repeated()
        actions, rewards = next(greedy.plays(source.match)).after_deviation(player, action, rounds)
        played = [(game, game.name, actions[None], rewards[None])]
    else:
        played = [
            (arm.task.require_repeated(), source.label_of(arm), *deviations(arm, player, action, rounds)[1:])
            for arm in _arms(source)
        ]
    return [Panel(functools.partial(_after_deviation, player, *each), (6.0, 4.0)) for each in played]


KINDS = {"learning": learning, "deviation": deviation}


def usual_kind(source: Players | GameComparison) -> str:
    is_endless = isinstance(source, Players) and source.match.game.repeated and source.match.game.is_endless
    return "deviation" if is_endless else "learning"


def _arms(result: GameComparison) -> list[GameArm]:
    if len(result) > MOST_PANELS:
        raise ValueError(
            f"a picture holds up to {MOST_PANELS} choices of settings, not {len(result):,}; "
            "draw your own from result.summary()"
        )
    return result.arms


def _draw(axes: Axes, x: Any, runs: Array, player: int, name: str, **more: Any) -> None:
    label = f"player {player}{style.literal(name)}"
    style.curve(axes, x, runs, label, linestyle=LINES[player % len(LINES)], **more)
    axes.legend(edgecolor="none", framealpha=0.9)


def _learning_of_arm(result: GameComparison, first_axes: dict[str, Axes], arm: GameArm, axes: Axes) -> None:
    """The panels of one game have the same scale, unless the user's axes already share another."""
    first = first_axes.setdefault(arm.env, axes)
    if first is not axes and len(axes.get_shared_y_axes().get_siblings(axes)) == 1:
        axes.sharey(first)
    rewards, are_alike = arm.rewards, len(set(arm.players)) == 1
    for player, name in enumerate(arm.players):
        _draw(axes, arm.ends, rewards[:, player], player, "" if are_alike else f", {name}")
    remarks = [f"Means over {len(arm.seeds):,} seeds, with 95% intervals."]
    remarks += ["A run that has stopped is left out from then on."] if arm.stopped.any() else []
    style.footnote(axes, arm.budget.unit.title(), remarks)
    axes.set(title=style.literal(result.label_of(arm)), ylabel="Reward per step")


def _learning_of_players(players: Players, axes: Axes) -> None:
    for player, (agent, name) in enumerate(zip(players, players.names, strict=True)):
        blocks = np.array_split(agent.history.returns, min(len(agent.history), BLOCKS))
        means = np.array([[block.mean() for block in blocks]])
        _draw(axes, np.cumsum(list(map(len, blocks))), means, player, f", {name}")
    axes.set(title=style.literal(players.match.game.name), xlabel="Episodes", ylabel="Return per episode")


def _after_deviation(
    deviant: int, game: RepeatedGame, title: str, actions: Array, rewards: Array, axes: Axes
) -> None:
    """Actions that are numbers are drawn as they are. Otherwise the picture shows the rewards."""
    are_numbers = all(isinstance(label, int | float) for own in game.actions for label in own)
    for player, labels in enumerate(game.actions):
        runs = np.array(labels, float)[actions[..., player]] if are_numbers else rewards[..., player]
        name = ", who deviates" if player == deviant else ""
        _draw(
            axes, range(runs.shape[1]), runs, player, name, marker=style.MARKERS[player % len(style.MARKERS)]
        )
    remarks = ["The deviation is forced in round 1. Otherwise each takes its greedy or likeliest action."]
    remarks += [f"Means over {len(actions):,} seeds, with 95% intervals."] if len(actions) > 1 else []
    style.footnote(axes, "Round", remarks)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(title=style.literal(title), ylabel="Action" if are_numbers else "Reward")
