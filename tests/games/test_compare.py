import dataclasses

import numpy as np
import pandas as pd
import pytest
from small_games import DILEMMA, market, nim, race

import tdlab
from tdlab import Game, PerPlayer, Players


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("game", ["prisoners-dilemma", race(), market(compile=False)])
def test_run_i_equals_the_players_with_seed_i(game):
    algo, settings = PerPlayer("sarsa", "q-learning"), {"until_stable": 150, "epsilon": tdlab.Linear(1, 0.1)}
    runs = tdlab.compare(game, algo, seeds=5, steps=3000, alpha=[0.1, PerPlayer(0.2, 0.3)], **settings).runs()
    assert len(runs) == 2 * 5 * 2
    assert runs["algo"].unique().tolist() == ["sarsa vs q-learning"]
    for seed in range(5):
        players = Players(game, algo, seed=seed, alpha=PerPlayer(0.2, 0.3), **settings)
        histories = players.learn(steps=3000)
        own = runs[(runs["seed"] == seed) & (runs["alpha"] == "0.2 vs 0.3")]
        assert own["player"].tolist() == [0, 1]
        assert own["steps"].tolist() == [players.steps] * 2
        assert own["stopped"].tolist() == [players.stopped is not None] * 2
        assert own["reward_per_step"].tolist() == pytest.approx([each.reward_per_step for each in histories])
        if isinstance(game, str):
            result = players.evaluate()
            assert own["greedy_reward_per_step"].tolist() == result.reward_per_step.tolist()
            assert own["best_response_gain"].tolist() == result.best_response_gain.tolist()
        else:
            assert own["mean_return"].tolist() == pytest.approx([each.returns.mean() for each in histories])


@pytest.mark.slow
def test_greedy_rollouts_of_a_game_without_payoffs():
    result = tdlab.compare(nim(8), "q-learning", seeds=3, episodes=3000, epsilon=0.3, shared=[False, True])
    assert result.summary()["greedy_return"].tolist() == [-1, 1, -1, 1]
    assert result["q-learning shared=True"].rewards.shape == (3, 2, 100)
    assert result.last(30).runs()["mean_return"].tolist() != result.runs()["mean_return"].tolist()
    assert "other opponents" in str(result)


@pytest.mark.slow
def test_a_run_that_diverges_is_marked_and_the_others_go_on():
    result = tdlab.compare(
        Game.repeated(DILEMMA * [1, 1e306]), "q-learning", seeds=2, gamma=[0.1, 1], steps=20_000
    )
    runs = result.runs()
    assert runs["diverged"].tolist() == [False] * 4 + [True] * 4
    assert runs["greedy_reward_per_step"].isna().tolist() == runs["diverged"].tolist()
    assert "2 runs diverged" in str(result)


@pytest.mark.slow
@pytest.mark.parametrize("game", [Game.repeated(DILEMMA), race()])
def test_a_folder_is_extended_and_read_back(game, tmp_path):
    common = {"steps": 500, "out": tmp_path}
    tdlab.compare(game, "q-learning", seeds=3, **common)
    more = tdlab.compare(game, "q-learning", seeds=5, alpha=[0.1, 0.5], **common)
    whole = tdlab.compare(game, "q-learning", seeds=5, alpha=[0.1, 0.5], steps=500, workers=1)
    for result in (more, tdlab.load(tmp_path)):
        pd.testing.assert_frame_equal(result.runs(), whole.runs(), check_exact=True)
        pd.testing.assert_frame_equal(result.curves(), whole.curves(), check_exact=True)
    with pytest.raises(ValueError, match="its epsilon is"):
        tdlab.compare(game, "q-learning", seeds=5, epsilon=0.2, **common)
    with pytest.raises(ValueError, match="its max_steps is"):
        tdlab.compare(game, "sarsa", seeds=5, max_steps=2, **common)
    with pytest.raises(ValueError, match="its time limit"):
        tdlab.compare(dataclasses.replace(game, max_steps=2), "sarsa", seeds=5, **common)
    with pytest.raises(ValueError, match="name a new folder"):
        tdlab.compare("cliff", seeds=2, **common)


@pytest.mark.slow
def test_a_folder_refuses_other_payoffs_and_other_code(tmp_path):
    for first, second in [(Game.repeated(DILEMMA), Game.repeated(DILEMMA + 1)), (nim(8), nim(9))]:
        tdlab.compare(first, "q-learning", seeds=2, steps=100, out=tmp_path / first.name)
        with pytest.raises(ValueError, match="has changed"):
            tdlab.compare(second, "q-learning", seeds=3, steps=100, out=tmp_path / first.name)


@pytest.mark.slow
def test_dask_gives_the_same_runs():
    from distributed import Client

    with Client(n_workers=1, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as client:
        for game in ("prisoners-dilemma", "tic-tac-toe"):
            there, here = (
                tdlab.compare(game, "q-learning", seeds=4, steps=2000, **where).runs()
                for where in ({"client": client}, {})
            )
            pd.testing.assert_frame_equal(there, here, check_exact=True)


@pytest.mark.slow
def test_the_deviation_of_each_run_equals_that_of_its_players(tmp_path):
    result = tdlab.compare("prisoners-dilemma", "q-learning", seeds=3, steps=5000, out=tmp_path)
    players = Players("prisoners-dilemma", seed=2)
    players.learn(steps=5000)
    expected = players.after_deviation(1, "cooperate", 5)
    for source in (result, tdlab.load(tmp_path)):
        rows = source.after_deviation(1, "cooperate", 5).query("seed == 2")
        pd.testing.assert_frame_equal(rows[expected.columns].reset_index(drop=True), expected)
    lines = result.plot("deviation", rounds=5).lines
    assert np.allclose(
        lines[0].get_ydata(),
        result.after_deviation(rounds=5).query("player == 0").groupby("round")["reward"].mean(),
    )


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"baselines": {"a": print}}, "fixed policy"),
        ({"episodes": 5}, "no episode"),
        ({"seeds": 10**9}, "fewer seeds"),
        ({"alpha": [0.1, PerPlayer(0.1)]}, "each of the 2 players"),
    ],
)
def test_mistakes_are_refused_before_any_work(more, message):
    with pytest.raises(ValueError, match=message):
        tdlab.compare("pricing", **more)


def test_the_commands(command, tmp_path):
    trained = command(
        "train prisoners-dilemma --steps 3000 --seed 1 --save p.npz --json --player random --player",
        "sarsa alpha=0.2",
    )
    players = tdlab.train(
        "prisoners-dilemma", PerPlayer("random", "sarsa"), alpha=0.2, steps=3000, seed=1, quiet=True
    )
    assert trained.json["greedy"]["reward_per_step"] == players.evaluate().reward_per_step.tolist()
    assert command("evaluate p.npz --json").json["greedy"] == trained.json["greedy"]
    assert command("train p.npz --steps 5 --json").json["steps"] == 3005
    assert "cooperate" in command("export p.npz --player 1").out
    assert "--player 0" in command("export p.npz").err
    compared = command(
        "compare prisoners-dilemma --algo sarsa --shared --seeds 3 --steps 500 --out runs --json"
    ).json
    assert (
        compared["summary"]
        == tdlab.compare("prisoners-dilemma", "sarsa", shared=True, seeds=3, steps=500).rows()
    )
    assert "--shared" in compared["command"]
    for source in ("runs", "p.npz"):
        assert command(f"report {source} page.html").status == 0
        assert "best response gain" in (tmp_path / "page.html").read_text("utf-8")
    assert "tic-tac-toe" in command("list --json").json["games"]
