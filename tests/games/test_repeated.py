"""The exact analysis of repeated games, against sums done by hand and a dense solver."""

import itertools

import numpy as np
import pytest
from small_games import DILEMMA

import tdlab
from tdlab import Game, PerPlayer, Players


def fixed(*policies, payoffs=DILEMMA, memory=1, gamma=0.9):
    players = Players(Game.repeated(payoffs, memory), PerPlayer(*policies), gamma=gamma, seed=0)
    players.learn(steps=20)
    return players


@pytest.mark.parametrize(("gamma", "best"), [(0.9, 3), (0.25, 0.75 * 5 + 0.25 * 1), (1, 3)])
def test_the_best_response_to_a_grim_trigger(gamma, best):
    def grim(state):
        return max(state)

    players = Players(Game.repeated(DILEMMA), PerPlayer(lambda state: 0, grim), gamma=gamma, seed=0)
    result = players.evaluate()  # from the state in which both have cooperated
    assert result.exact
    assert result.reward_per_step.tolist() == [3, 3]
    assert result.best_response_gain == pytest.approx([best - 3, 2])


def test_random_play_by_three_players_equals_a_dense_solution():
    rng, counts, gamma = np.random.default_rng(0), (2, 3, 2), 0.8
    payoffs, joints = rng.normal(size=(*counts, 3)), list(itertools.product(*map(range, counts)))
    tables = [rng.dirichlet(np.ones(count), len(joints)) for count in counts]
    result = fixed(*tables, payoffs=payoffs, gamma=gamma).evaluate()
    chances = np.array(
        [[tables[p][:, joint[p]] for joint in joints] for p in range(3)]
    )  # player, joint, state
    moves, rewards = chances.prod(axis=0).T, payoffs.reshape(-1, 3)
    shares = np.linalg.matrix_power(moves, 500)[0]
    assert result.reward_per_step == pytest.approx(shares @ rewards)
    for player, count in enumerate(counts):
        others, values = np.delete(chances, player, axis=0).prod(axis=0).T, np.zeros(len(joints))
        takes = np.array(joints)[:, player, None] == np.arange(count)
        for _ in range(200):
            values = (others * (rewards[:, player] + gamma * values) @ takes).max(axis=1)
        gain = (1 - gamma) * shares @ values - shares @ rewards[:, player]
        assert result.best_response_gain[player] == pytest.approx(gain)


def test_a_deviation_is_punished_and_forgiven():
    def pavlov(state):
        return int(state[0] != state[1])

    played = fixed(pavlov, pavlov).after_deviation(player=1, rounds=4)
    by_round = played.pivot(index="round", columns="player")
    assert by_round["action"].to_numpy().tolist() == [[0, 0], [0, 1], [1, 1], [0, 0], [0, 0]]
    assert by_round["reward"][1].tolist() == [3, 5, 1, 3, 3]


def test_a_cycle_earns_its_mean():
    players = fixed(lambda state: 1 - state[2], lambda state: 0, memory=2)
    assert players.evaluate().reward_per_step.tolist() == [4, 1.5]


def test_a_random_function_is_refused_as_a_table():
    with pytest.raises(ValueError, match="array of probabilities"):
        fixed(lambda state, rng=np.random.default_rng(0): rng.integers(2), "random")  # noqa: B008


def test_pricing_has_the_papers_prices():
    game = tdlab.make_game("pricing")
    low, high = game.actions[0][0], game.actions[0][-1]
    span = (high - low) / 1.2
    assert (low + 0.1 * span, high - 0.1 * span) == pytest.approx((1.4729, 1.9250), abs=2e-4)
    assert (game.nash_profit, game.monopoly_profit) == pytest.approx((0.2229, 0.3375), abs=1e-4)
    assert np.allclose(game.payoffs[..., 0], game.payoffs[..., 1].T)
    three = tdlab.make_game("pricing", firms=3, prices=5)
    assert three.payoffs.shape == (5, 5, 5, 3)
    assert three.nash_profit < game.nash_profit
