import copy
import dataclasses
import json
import pickle

import numpy as np
import pytest
from small_games import DILEMMA, market, nim, race, same, worst_result

import tdlab
from tdlab import Game, PerPlayer, Players
from tdlab.jit.part import per_run_arrays


def tit_for_tat(state):
    return state[0]


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("game", "algo", "settings"),
    [
        ("pricing", PerPlayer("sarsa", "q-learning"), {"epsilon": tdlab.Linear(1, 0.1, steps=3000)}),
        (Game.repeated(DILEMMA, 2, max_steps=7), PerPlayer("q-learning", "random"), {}),
        ("tic-tac-toe", "q-learning", {"shared": True, "epsilon": 0.5}),
        (race(), "q-learning", {}),
        (market(compile=False), "q-learning", {}),
    ],
)
def test_saved_players_resume_bit_for_bit(game, algo, settings, tmp_path):
    whole, first = (Players(game, algo, seed=1, **settings) for _ in range(2))
    whole.learn(steps=4000)
    first.learn(steps=1001)
    first.evaluate()
    first.save(tmp_path / "players.npz")
    is_in_file = isinstance(game, str) or hasattr(game, "payoffs")
    loaded = tdlab.load(tmp_path / "players.npz", env=None if is_in_file else game)
    for players in (first, loaded, copy.deepcopy(first)):
        players.learn(steps=2999)
        assert same(players, whole)


def test_players_pickle():
    players = Players("prisoners-dilemma", seed=0)
    players.learn(steps=100)
    assert same(pickle.loads(pickle.dumps(players)), players)


@pytest.mark.slow
def test_players_loaded_without_their_game_predict_and_lose_nothing(tmp_path):
    players = Players(game := race(), seed=0)
    players.learn(steps=501)
    players.save(tmp_path / "a.npz")
    without = tdlab.load(tmp_path / "a.npz")
    assert without[1].predict((0, 1)) == players[1].predict((0, 1))
    with pytest.raises(ValueError, match="pass it again"):
        without.learn(steps=1)
    without.save(tmp_path / "b.npz")
    again = tdlab.load(tmp_path / "b.npz", env=game)
    for each in (players, again):
        each.learn(steps=500)
    assert same(players, again)
    with pytest.raises(ValueError, match="other states or actions"):
        tdlab.load(tmp_path / "a.npz", env=market())


def test_a_player_predicts_plots_exports_and_saves(tmp_path):
    players = Players("prisoners-dilemma", seed=0)
    players.learn(steps=2000)
    player = players[1]
    tdlab.export(player, tmp_path / "policy.json")
    assert player.predict(("defect", "cooperate")) in json.dumps(
        json.loads((tmp_path / "policy.json").read_text())
    )
    assert player.plot("values") is not None
    player.save(tmp_path / "one.npz")
    assert np.array_equal(tdlab.load(tmp_path / "one.npz").q, player.q)
    with pytest.raises(ValueError, match=r"players\.learn"):
        player.learn(steps=1)


def test_until_stable_waits_for_every_player():
    def stop(*patience):
        players = Players("prisoners-dilemma", seed=2, until_stable=PerPlayer(*patience))
        histories = players.learn(steps=10**6)
        assert [history.stopped for history in histories] == [players.stopped] * 2 == ["until_stable"] * 2
        return players

    alone = [stop(300, None).steps, stop(None, 300).steps]
    both = stop(300, 300)
    assert alone[0] != alone[1]
    assert both.steps >= max(alone)
    again = Players("prisoners-dilemma", seed=2)
    again.learn(steps=both.steps - 300)
    for _ in range(300):
        assert all(np.array_equal(one.policy, other.policy) for one, other in zip(again, both, strict=True))
        again.learn(steps=1)
    assert both.learn(steps=299)[0].steps == 299


@pytest.mark.slow
def test_a_learner_finds_the_best_response_to_a_fixed_policy():
    for gamma, action, reward in ((0.95, 0, 3), (0.1, 1, 1)):
        players = Players(
            Game.repeated(DILEMMA), PerPlayer("q-learning", tit_for_tat), gamma=gamma, epsilon=0.5, seed=0
        )
        players.learn(steps=50_000)
        result = players.evaluate()
        assert players[0].policy.tolist() == [action] * 4
        assert (result.reward_per_step[0], result.best_response_gain[0]) == (reward, 0)
        assert [players[1].predict(state) for state in players[1].states] == [0, 0, 1, 1]


@pytest.mark.slow
def test_a_fixed_function_is_compiled_into_a_game_and_passed_again(tmp_path):
    def take_one(state):
        return 1

    players = Players(game := nim(), PerPlayer(take_one, "q-learning"), seed=0)
    players.learn(steps=5000)
    assert players.match.game.how == "compiled"
    assert players.evaluate().mean_return.tolist() == [-1, 1]
    assert players[0].predict((2, 0)) == players[0].predict((12, 0)) == 1
    players.save(tmp_path / "nim.npz")
    with pytest.raises(ValueError, match="player 0 is a fixed policy of your own"):
        tdlab.load(tmp_path / "nim.npz", env=game)
    assert same(tdlab.load(tmp_path / "nim.npz", env=game, algo=PerPlayer(take_one, None)), players)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_after_train_nothing_beats_either_player_at_tic_tac_toe(seed):
    players = tdlab.train("tic-tac-toe", seed=seed, quiet=True)
    assert [worst_result(players.game, players[player], player) for player in (0, 1)] == [0, 0]


@pytest.mark.slow
def test_after_train_the_second_player_wins_nim_and_can_be_an_opponent():
    players = tdlab.train(game := nim(20), seed=0, quiet=True)
    assert worst_result(game, players[1], 1) == 1
    assert Players(game, PerPlayer("random", players[1]), seed=0).evaluate().mean_return.tolist() == [-1, 1]


@pytest.mark.slow
def test_in_self_play_each_sees_its_own_action_first():
    """One table can then hold a policy under which the two do different things."""
    takes_turns = np.array([[(0, 0), (1, 5)], [(5, 1), (0, 0)]])
    players = Players(Game.repeated(takes_turns), shared=True, gamma=0.5, seed=0)
    players.learn(steps=50_000)
    assert np.array_equal(players[0].q, players[1].q)
    assert players[0].predict((0, 1)) == players[1].predict((1, 0)) != players[1].predict((0, 1))
    seated = Players(players.game, PerPlayer(*players), seed=0)
    seated.learn(steps=1)
    seated.match.runs["position"] = players.match.runs["position"]
    assert seated.evaluate().reward_per_step.tolist() == players.evaluate().reward_per_step.tolist()
    assert same(copy.deepcopy(players), players)


@pytest.mark.slow
def test_three_sharing_players_agree_on_what_each_state_means():
    payoffs = np.random.default_rng(0).normal(size=(2, 2, 2, 3))
    players = Players(Game.repeated(payoffs, 2), shared=True, epsilon=1, seed=0)
    players.learn(steps=5000)
    state = (0, 1, 1, 0, 0, 1)
    assert np.array_equal(players[1].action_values(state), players[0].action_values((1, 1, 0, 0, 1, 0)))
    assert np.array_equal(players[2].action_values(state), players[0].action_values((1, 0, 1, 1, 0, 0)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algo", "settings"),
    [("double-q-learning", {"alpha": tdlab.Visits()}), ("sarsa", {"explore": "ucb"})],
)
def test_self_play_shares_all_that_is_counted_by_state(algo, settings):
    players = Players("prisoners-dilemma", algo, shared=True, seed=0, **settings)
    players.learn(steps=10)
    first, second = (per_run_arrays(agent.batch.job.learner) for agent in players)
    assert all(first[path] is second[path] for path in first if not path.startswith("log."))


@pytest.mark.slow
def test_until_stable_does_not_wait_for_a_player_who_never_moves():
    players = Players(dataclasses.replace(race(), turn=lambda state: 0), alpha=0.01, until_stable=20, seed=0)
    players.learn(steps=10**5)
    assert players.stopped == "until_stable"


@pytest.mark.slow
def test_a_saved_player_is_told_the_legal_actions_when_it_is_seated(tmp_path):
    Players(game := nim(), initial_q={1: 0, 2: 1, 3: 2})[0].save(tmp_path / "bold.npz")
    players = Players(game, PerPlayer(tdlab.load(tmp_path / "bold.npz"), "random"), seed=0)
    assert len(players.learn(episodes=50)[0]) == 50


@pytest.mark.slow
def test_features_learn_beside_a_fixed_player_and_share_their_weights():
    def step(state, actions, rng):
        return rng.random(), (1.0 * (actions[0] == (state > 0.5)), 1.0 * (actions[1] == (state > 0.5))), False

    game = Game(lambda rng: rng.random(), step, [2, 2], max_steps=10, gamma=0)
    settings = {"features": tdlab.Tiles(), "low": 0, "high": 1, "seed": 0}
    for algo, shared in ((PerPlayer("sarsa", "random"), False), ("sarsa", True)):
        players = Players(game, algo, shared=shared, **settings)
        players.learn(steps=5000)
        assert [players[0].predict(x) for x in (0.2, 0.8)] == [0, 1]
        assert players.evaluate().reward_per_step == pytest.approx([1, 1 if shared else 0.5], abs=0.05)
    assert np.array_equal(players[0].weights, players[1].weights)


@pytest.mark.slow
def test_settings_change_in_the_middle_and_a_changed_game_is_compiled_again():
    prize = [1.0]
    game = Game(lambda rng: 0, lambda state, actions, rng: (0, (prize[0], 0), True), [1, 1])
    players = Players(game, alpha=1, seed=0)
    first = players[0]
    players.learn(episodes=1)
    prize[0], players.alpha = 3.0, PerPlayer(0.5, None)
    players.learn(episodes=1)
    assert (first.q[0, 0], list(players.alpha)) == (2, [0.5, 1])


@pytest.mark.slow
def test_an_error_in_the_game_keeps_what_was_learned():
    def step(state, actions, rng):
        return state + 1, (1 / (3000 - state), 0), False

    players = Players(Game(lambda rng: 0, step, [2, 2]), seed=0)
    with pytest.raises(ZeroDivisionError):
        players.learn(steps=5000)
    assert (players.steps, len(players[0].states)) == (3000, 3001)
    assert players.learn(steps=10)[0].steps == 10


def changed(**changes):
    return dataclasses.replace(race(), **changes)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: changed(actions=3), "for each player"),
        (lambda: changed(actions=["up", "down"]), "for each player"),
        (lambda: changed(actions=[2, 0]), "player 1: there must be at least one action"),
        (lambda: Players(changed(actions=[2, 2, 2])), "must give 3 rewards"),
        (lambda: Players(changed(step=lambda s, a, rng: (s, 1.0, True))), "must give 2 rewards"),
        (lambda: Players(changed(step=lambda s, a, rng: (s, (0, 0), (False, False)))), "one bool"),
        (lambda: Players(changed(turn=lambda state: 2)), "turn must give a player from 0 to 1"),
        (lambda: Players(changed(legal=lambda state: [])), "allows player . no action"),
        (lambda: Game.repeated(np.zeros((2, 2))), r"shape \(2, 2\)"),
        (lambda: Game.repeated(np.zeros((2, 2, 3))), r"shape \(2, 2, 3\)"),
        (lambda: Game.repeated(DILEMMA * np.nan), "finite"),
        (lambda: Game.repeated(DILEMMA, actions=[["a"], ["b", "c"]]), "the payoffs have"),
        (lambda: Players("pricing", alpha=PerPlayer(0.1, 0.2, 0.3)), "alpha needs a value for each of the 2"),
        (lambda: Players("pricing", PerPlayer("sarsa")), "algo needs a value for each of the 2"),
        (lambda: Players("pricing", alpha=[0.1, 0.2]), "PerPlayer"),
        (lambda: Players("pricing", epsilon=PerPlayer(0.1, 2)), "player 1: epsilon"),
        (lambda: Players("pricing", env_args={"memory": 6}), "GB of memory"),
        (lambda: Players("pricing", env_args={"firms": 12}), "GB of memory"),
        (lambda: Players("pricing", env_args={"firm": 3}), "firms"),
        (lambda: Players("pricing", "monte-carlo"), "set max_steps"),
        (lambda: Players("pricing").learn(episodes=1), "no episode"),
        (lambda: Players("pricing", shared=True, alpha=PerPlayer(0.1, 0.2)), "differ in their alpha"),
        (lambda: Players("cliff"), "not a game"),
        (lambda: tdlab.Sarsa("pricing"), "is a game"),
        (lambda: tdlab.train("cliff", PerPlayer("sarsa", "sarsa")), "needs a game"),
    ],
)
def test_a_mistake_gets_one_clear_message(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
