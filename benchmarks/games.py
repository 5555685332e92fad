"""Games: the pricing game beside a loop written for it alone, and PettingZoo beside its bare stepping."""

import math
from functools import partial

import numpy as np

import tdlab
from benchmarks.scores import Section
from benchmarks.timing import baseline, in_turns, seconds, timed


def _collusion(seeds):
    """The steps of Calvano's experiment, with each run's greedy rewards and best responses."""
    game = tdlab.make_game("pricing")
    result = tdlab.compare(
        game,
        "q-learning",
        seeds=seeds,
        steps=10**7,
        alpha=0.15,
        epsilon=tdlab.Exponential(1, math.exp(-40)),
        initial_q=[game.payoffs[..., 0].mean(axis=1) / (1 - 0.95)],
        until_stable=100_000,
        workers=2,
        progress=False,
    )
    return result.runs().query("player == 0")["steps"].sum()


def pricing(seeds=120):
    section = Section("The pricing game on two cores, beside a hand-tuned loop on one", at_least=2)
    _collusion(2)
    took, steps = timed(partial(_collusion, seeds))
    section.rates(f"{seeds} runs", steps / took, baseline("numba_pricing", seeds // 3)["steps_per_s"])


def _bare_parallel(env, steps):
    actions = np.random.default_rng(0).integers(3, size=(steps, 2)).tolist()
    env.reset(seed=0)
    for pair in actions:
        env.step(dict(zip(env.agents, pair, strict=True)))
        if not env.agents:
            env.reset()


def _bare_in_turn(env, steps):
    """A random legal move, from an order that was drawn beforehand."""
    orders = np.random.default_rng(0).random((steps, 9)).argsort().tolist()
    while orders:
        env.reset()
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            elif orders:
                mask = observation["action_mask"]
                env.step(next(cell for cell in orders.pop() if mask[cell]))
            else:
                return


def pettingzoo(steps=30_000):
    from pettingzoo.classic.rps import rps
    from pettingzoo.classic.tictactoe import tictactoe

    section = Section("A live PettingZoo env, beside stepping it with no learning", at_least=0.75)
    for name, make, bare in (
        ("rock-paper-scissors, at once", rps.parallel_env, _bare_parallel),
        ("tic-tac-toe, in turn", tictactoe.env, _bare_in_turn),
    ):

        def learn(make=make):
            tdlab.Players(make(), epsilon=0.5, seed=0).learn(steps=steps, progress=False)

        ours, theirs = in_turns(learn, lambda make=make, bare=bare: bare(make(), steps), repeats=2)
        section.rates(name, steps / ours, steps / theirs)


def game_shapes(steps=2 * 10**6):
    """One run on one core, for games that the loop was not tuned on."""
    payoffs = np.random.default_rng(0).normal(size=(3,) * 6 + (6,))
    games = {
        "prisoners-dilemma": "prisoners-dilemma",
        "pricing with three firms": tdlab.make_game("pricing", firms=3),
        "six players with three actions": tdlab.Game.repeated(payoffs),
        "tic-tac-toe": "tic-tac-toe",
    }
    print("\nOne run of a game")
    for name, game in games.items():
        took = seconds(lambda game=game: tdlab.Players(game, seed=0).learn(steps=steps, progress=False), 2)
        print(f"  {name}: {steps / took / 1e6:.1f}M steps/s")


def game_ten_times(seeds=500):
    section = Section(f"{10 * seeds:,} runs of a game, beside {seeds:,}", at_most=11)

    def comparing(count):
        tdlab.compare("prisoners-dilemma", "q-learning", seeds=count, steps=20_000, progress=False).runs()

    section.times(
        "prisoners-dilemma", *in_turns(partial(comparing, 10 * seeds), partial(comparing, seeds), repeats=1)
    )
