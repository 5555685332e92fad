"""Every update of every player, against the oracle, which is fed what the game's own functions saw."""

import dataclasses

import numpy as np
import oracle
import pytest
from small_games import market, race, same

import tdlab
from tdlab import PerPlayer, Players
from tdlab.agents.agent import make_agent

SEEN = []


def recorded(game):
    """The same game in Python, listing its steps."""

    def step(state, action, rng):
        SEEN.append((state, action, *(result := game.step(state, action, rng))))
        return result

    return dataclasses.replace(game, step=step, compile=False)


def transitions(game, steps, max_steps):
    """The players' transitions, as they end: (player, S, A, R, S′, terminated, last)."""
    waiting, length = {}, 0
    view = game.observe or (lambda state, player: state)
    for state, action, after, rewards, terminated in steps:
        chosen = {game.turn(state): action} if game.turn else dict(enumerate(action))
        waiting |= {player: [view(state, player), own, 0.0] for player, own in chosen.items()}
        for player in waiting:
            waiting[player][2] += rewards[player]
        length += 1
        last = terminated or length == max_steps
        for player in sorted(waiting):
            if terminated or not game.turn or game.turn(after) == player:
                yield player, *waiting.pop(player), view(after, player), terminated, last
        if last:
            waiting, length = {}, 0


def learned_by_oracle(game, players, steps, rules, max_steps=None):
    for player, state, action, reward, after, terminated, last in transitions(game, steps, max_steps):
        rows, column = players[player].states, players[player].actions.index(action)
        rules[player].learn(rows.index(state), column, reward, rows.index(after), None, terminated, last)
    return [rule.masked for rule in rules]


def played(game, steps, *algo, **settings):
    """The compiled players, and their steps as the same players list them in Python."""
    compiled, in_python = (Players(form, *algo, seed=3, **settings) for form in (game, recorded(game)))
    assert compiled.match.game.how == "compiled"
    SEEN.clear()
    for players in (compiled, in_python):
        players.learn(steps=steps)
    assert same(compiled, in_python)
    assert len(SEEN) == steps
    return compiled, list(SEEN)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("max_steps", [None, 3])
@pytest.mark.parametrize("make", [market, race])
def test_two_players_equal_the_oracle(make, max_steps):
    game, algos = make(max_steps=max_steps), ("q-learning", "expected-sarsa")
    alphas, gammas, epsilons = (0.3, 0.1), (0.9, 0.6), (0.5, 0.25)
    each = {"alpha": PerPlayer(*alphas), "gamma": PerPlayer(*gammas), "epsilon": PerPlayer(*epsilons)}
    players, steps = played(game, 600, PerPlayer(*algos), initial_q=1, **each)
    rules = [
        oracle.OneStep(algos[p], np.isfinite(players[p].q), alphas[p], gammas[p], 1, epsilons[p])
        for p in (0, 1)
    ]
    for agent, q in zip(players, learned_by_oracle(game, players, steps, rules, max_steps), strict=True):
        assert len(np.unique(q)) > 5
        np.testing.assert_allclose(agent.q, q, rtol=1e-12, atol=1e-12)


@pytest.mark.slow
def test_each_history_has_all_of_a_players_rewards():
    players, steps = played(race(max_steps=3), 600, PerPlayer("q-learning", "expected-sarsa"))
    returns, total, length = [], np.zeros(2), 0
    for *_, rewards, terminated in steps:
        total, length = total + rewards, length + 1
        if terminated or length == 3:
            returns.append(total)
            total, length = np.zeros(2), 0
    np.testing.assert_allclose(np.transpose([agent.history.returns for agent in players]), returns)
    assert players.episodes == len(returns)
    assert [agent.steps for agent in players] == [600, 600]


@pytest.mark.slow
def test_self_play_with_traces_equals_two_oracles_on_one_table():
    game = dataclasses.replace(race(), actions=[3, 3])
    players, steps = played(game, 400, shared=True, alpha=0.2, gamma=0.9, epsilon=0.5, lam=0.8, trace="peng")
    rules = [oracle.Traces("q-learning", np.isfinite(players[0].q), 0.2, 0.9) for _ in players]
    rules[1].q, rules[0].kind, rules[1].kind = rules[0].q, "peng", "peng"
    q, _ = learned_by_oracle(game, players, steps, rules)
    np.testing.assert_allclose(players[0].q, q, rtol=1e-9, atol=1e-9)
    np.testing.assert_array_equal(players[0].q, players[1].q)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("memory", [0, 1, 2])
def test_a_repeated_game_equals_the_oracle(memory):
    payoffs = np.random.default_rng(0).normal(size=(2, 3, 2))
    players = Players(
        tdlab.Game.repeated(payoffs, memory), PerPlayer("sarsa", "q-learning"), epsilon=0.5, seed=0
    )
    rules = [oracle.OneStep(agent.algo, np.isfinite(agent.q), 0.1, 0.99) for agent in players]
    players.learn(steps=1)
    for rule, agent in zip(rules, players, strict=True):
        rule.q = agent.q.copy()

    def now():
        return int(players.match.runs["position"][0]), [int(a.batch.runs["action"][0]) for a in players]

    labels = players[0].states
    for _ in range(200):
        state, actions = now()
        players.learn(steps=1)
        after, next_actions = now()
        assert labels[after] == (*labels[state], *actions)[2:]
        for p, rule in enumerate(rules):
            rule.learn(state, actions[p], payoffs[(*actions, p)], after, next_actions[p], False, False)
    for rule, agent in zip(rules, players, strict=True):
        np.testing.assert_allclose(agent.q, rule.q, rtol=1e-12, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        ("q-learning", {}),
        ("sarsa", {"max_steps": 5, "epsilon": tdlab.Linear(1, 0.1, steps=5000)}),
        ("q-learning", {"features": tdlab.Bins(4), "low": 0, "high": 900}),
    ],
)
def test_a_game_of_one_player_equals_the_simulator(algo, settings):
    def reset(rng):
        return int(rng.integers(900))

    def step(state, action, rng):
        return (state + action + int(rng.integers(40))) % 900, rng.normal(action), rng.random() < 0.05

    def legal(state):
        return [True, state % 2 == 0, True]

    def step_of_game(state, actions, rng):
        after, reward, terminated = step(state, actions[0], rng)
        return after, [reward], terminated

    alone = make_agent(algo, tdlab.Simulator(reset, step, 3, legal), seed=5, **settings)
    (player,) = players = Players(tdlab.Game(reset, step_of_game, [3], legal), algo, seed=5, **settings)
    for learner in (alone, players):
        learner.learn(steps=5000)
        learner.learn(episodes=7)
    assert (player.steps, player.states) == (alone.steps, alone.states)
    assert player.q.tobytes() == alone.q.tobytes()
    assert player.history.returns.tobytes() == alone.history.returns.tobytes()
    assert np.array_equal(player.history.lengths, alone.history.lengths)
