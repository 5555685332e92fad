"""The games that come with tdlab."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base import memory as machine_memory
from tdlab.base.arrays import Array
from tdlab.envs.builtin.registry import GAMES
from tdlab.envs.games.game import Game, RepeatedGame


def make_game(name: str, **arguments: Any) -> Game:
    """A game that comes with tdlab, such as `make_game("pricing", firms=3)`."""
    build = BUILDERS[checks.one_of("game", name, GAMES)]
    for argument in arguments:
        checks.one_of(f"argument of {name}", argument, inspect.signature(build).parameters)
    game = build(**arguments)
    vars(game)["made_by"] = name, dict(arguments)
    return game


def prisoners_dilemma(
    temptation: float = 5,
    reward: float = 3,
    punishment: float = 1,
    sucker: float = 0,
    memory: int = 1,
    max_steps: int | None = None,
    gamma: float = 0.95,
) -> Game:
    """By default with the payoffs of Axelrod (1984)."""
    payoffs = [[(reward, reward), (sucker, temptation)], [(temptation, sucker), (punishment, punishment)]]
    actions = [["cooperate", "defect"]] * 2
    return Game.repeated(
        payoffs, memory, actions=actions, max_steps=max_steps, gamma=gamma, name="prisoners-dilemma"
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PricingGame(RepeatedGame):
    """A repeated game that knows each firm's profit at the one-round Nash price and at the monopoly price."""

    nash_profit: float
    monopoly_profit: float

    def profit_gain(self, profit: Any) -> Any:
        """Δ: 0 at the Nash profit, and 1 at the monopoly profit."""
        return (profit - self.nash_profit) / (self.monopoly_profit - self.nash_profit)


def pricing(
    firms: int = 2,
    prices: int = 15,
    cost: float = 1.0,
    quality: float = 2.0,
    outside: float = 0.0,
    mu: float = 0.25,
    margin: float = 0.1,
    memory: int = 1,
    max_steps: int | None = None,
    gamma: float = 0.95,
) -> Game:
    """Firms set prices under logit demand, by default as in Calvano, Calzolari, Denicolò & Pastorello (2020).

    The prices are evenly spaced from the Nash price to the monopoly price, and `margin` of that span beyond
    each. Their labels are rounded.
    """
    firms, prices = checks.whole("firms", firms, 2, 30), checks.whole("prices", prices, 2, 10**4)
    cost, mu = checks.number("cost", cost), checks.number("mu", mu, 1e-3)
    lead = checks.number("quality", quality) - checks.number("outside", outside)
    what = f"the payoffs of {firms} firms with {prices} prices"
    machine_memory.require(what, 40 * firms * prices**firms, "use fewer firms or prices")

    def shares(asked: Array) -> Array:
        utility = (lead - asked) / mu
        top = np.maximum(utility.max(axis=-1, keepdims=True), 0)
        pull = np.exp(utility - top)
        return np.asarray(pull / (pull.sum(axis=-1, keepdims=True) + np.exp(-top)))

    def share_at(price: float) -> float:
        return float(shares(np.full(firms, price))[0])

    highest = max(cost, lead) + 50 * mu
    nash = _root(lambda price: (price - cost) * (1 - share_at(price)) - mu, cost, highest)
    monopoly = _root(lambda price: (price - cost) * (1 - firms * share_at(price)) - mu, cost, highest)
    if monopoly - nash < 1e-9:
        raise ValueError("with this cost, quality and mu nothing sells, so no price is better than another")
    beyond = checks.number("margin", margin, 0) * (monopoly - nash)
    grid = np.linspace(nash - beyond, monopoly + beyond, prices)
    asked = np.stack(np.meshgrid(*[grid] * firms, indexing="ij"), axis=-1)
    labels = grid.round(max(3, 2 - int(np.floor(np.log10(grid[1] - grid[0]))))).tolist()
    return PricingGame.of(
        (asked - cost) * shares(asked),
        memory,
        [labels] * firms,
        max_steps=max_steps,
        gamma=gamma,
        name="pricing",
        nash_profit=(nash - cost) * share_at(nash),
        monopoly_profit=(monopoly - cost) * share_at(monopoly),
    )


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    """Where a first-order condition holds, by bisection. Importing SciPy's would take longer than a run."""
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return middle


LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))

Board = tuple[int, ...]
"""Nine cells, row by row: 0 if empty, 1 for player 0's mark, and 2 for player 1's."""


def _empty_board(rng: Any) -> Board:
    return (0,) * 9


def _free_cells(board: Board) -> list[bool]:
    return [mark == 0 for mark in board]


def _whose_turn(board: Board) -> int:
    return sum([mark != 0 for mark in board]) % 2


def _place_mark(board: Board, cell: int, rng: Any) -> tuple[Board, tuple[float, float], bool]:
    own = _whose_turn(board) + 1
    board = tuple([own if place == cell else board[place] for place in range(9)])
    lines = sum([(board[a] == own) & (board[b] == own) & (board[c] == own) for a, b, c in LINES])
    first_gets = 0.0 if lines == 0 else 1.0 if own == 1 else -1.0
    return board, (first_gets, 0.0 - first_gets), lines > 0 or 0 not in board


def tic_tac_toe(gamma: float = 0.99) -> Game:
    """A win pays 1, and a loss −1."""
    return Game(
        _empty_board, _place_mark, [9, 9], _free_cells, turn=_whose_turn, gamma=gamma, name="tic-tac-toe"
    )


BUILDERS: dict[str, Callable[..., Game]] = {
    "pricing": pricing,
    "prisoners-dilemma": prisoners_dilemma,
    "tic-tac-toe": tic_tac_toe,
}
