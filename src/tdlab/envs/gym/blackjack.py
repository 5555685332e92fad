"""The exact model of Blackjack-v1: an endless deck, and a dealer who sticks from 17.

A natural wins where any other 21 would draw, yet both look like (21, card, 1). So naturals have rows of
their own: those of the sum 1, which no hand has.
"""

import collections
import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tdlab.mdp.model import Model, from_rows
from tdlab.mdp.rows import ROW
from tdlab.spaces.discrete import Discrete, Product

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
STICK, HIT, NATURAL, BUST = 0, 1, 1, 0

Hand = tuple[int, bool]
"""The sum, and whether an ace in it counts 11."""


class Hands(Product):
    """The states (sum, dealer's card, usable ace). A natural has the sum 1 as a row and 21 as a label."""

    def label(self, index: int) -> Any:
        total, shown, ace = super().label(index)
        return (21 if (total, ace) == (NATURAL, 1) else total), shown, ace

    def aliases(self) -> list[int]:
        return [self.index((NATURAL, shown, 1)) for shown in range(self.parts[1].count)]

    def distinct_labels(self) -> list[Any]:
        return [Product.label(self, index) for index in range(self.count)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Product) and other.parts == self.parts


STATES = Hands((Discrete(32), Discrete(11), Discrete(2)))


def _plus(hand: Hand, card: int) -> Hand:
    hard = hand[0] - 10 * hand[1] + card
    soft = (hand[1] or card == 1) and hard <= 11
    return hard + 10 * soft, soft


@functools.cache
def _dealer(hand: Hand) -> dict[int, float]:
    """The probability of each of the dealer's final scores."""
    if hand[0] >= 17:
        return {hand[0] if hand[0] <= 21 else BUST: 1.0}
    scores: dict[int, float] = collections.defaultdict(float)
    for card, probability in CARDS.items():
        for score, then in _dealer(_plus(hand, card)).items():
            scores[score] += probability * then
    return scores


def _rows(total: int, shown: int, ace: bool) -> Iterator[tuple[Any, ...]]:
    state, hand = STATES.index((total, shown, ace)), (21 if total == NATURAL else total, ace)
    if total == NATURAL:
        draw = {1: CARDS[10], 10: CARDS[1]}.get(shown, 0)
        yield from [(state, STICK, draw, state, 0, True), (state, STICK, 1 - draw, state, 1, True)]
    else:
        for score, probability in _dealer(_plus((0, False), shown)).items():
            yield state, STICK, probability, state, np.sign(total - score), True
    for card, probability in CARDS.items():
        then = _plus(hand, card)
        yield state, HIT, probability, STATES.index((then[0], shown, then[1])), -(then[0] > 21), then[0] > 21


def model() -> Model:
    start = np.zeros(STATES.count)
    for first, second, shown in itertools.product(CARDS, repeat=3):
        total, ace = _plus(_plus((0, False), first), second)
        start[STATES.index((NATURAL if total == 21 else total, shown, ace))] += (
            CARDS[first] * CARDS[second] * CARDS[shown]
        )
    hands = [
        *((total, False) for total in range(4, 22)),
        *((total, True) for total in [NATURAL, *range(12, 22)]),
    ]
    rows = np.array([row for total, ace in hands for shown in CARDS for row in _rows(total, shown, ace)], ROW)
    result = from_rows(rows, start, 2, str, name="Blackjack-v1")
    result.outcomes["goal"] = result.outcomes["reward"] > 0
    return result
