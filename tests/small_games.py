"""Small games for the tests."""

import numpy as np

import tdlab

DILEMMA = np.array([[(3, 3), (0, 5)], [(5, 0), (1, 1)]], float)


def market(**more):
    """Two players move at once, with unlike actions, legal moves and observations, and random rewards."""

    def reset(rng):
        return int(rng.integers(3)), int(rng.integers(3))

    def step(state, actions, rng):
        offer, answer = actions
        after = (state[0] + offer) % 3, (state[1] + len(answer) + int(rng.integers(2))) % 3
        return after, (rng.normal(offer - state[1]), rng.normal(state[0])), rng.random() < 0.1

    def legal(state, player):
        if player == 0:
            return [offer != state[0] for offer in range(10)]
        return [True, state[1] != 2, True]

    def observe(state, player):
        return state[player]

    return tdlab.Game(reset, step, [10, ["no", "yes", "perhaps"]], legal, observe, **more)


def race(**more):
    """Turn-based. A player may move twice in a row or never, and is paid for the other's moves too."""

    def reset(rng):
        return 0, int(rng.integers(2))

    def step(state, action, rng):
        place = state[0] + action + 1
        return (
            (place, int(rng.integers(2))),
            (rng.normal(action), rng.normal(1)),
            place > 6 or rng.random() < 0.1,
        )

    return tdlab.Game(reset, step, [2, 3], turn=lambda state: state[1], **more)


def nim(stones=12, **more):
    """Take one to three stones. Whoever takes the last one wins."""

    def step(state, taken, rng):
        left, mover = state[0] - taken, state[1]
        won = 0 if left else 1 - 2 * mover
        return (left, 1 - mover), (won, -won), left == 0

    def legal(state):
        return [taken <= state[0] for taken in (1, 2, 3)]

    return tdlab.Game(
        lambda rng: (stones, 0), step, [[1, 2, 3]] * 2, legal, turn=lambda state: state[1], **more
    )


def worst_result(game, agent, player):
    """The least that an agent's greedy policy gets in a deterministic game, over all opposing moves."""

    def worst(state):
        mover = game.turn(state)
        actions = [a for a, is_legal in zip(game.actions[mover], game.legal(state), strict=True) if is_legal]
        results = [
            game.step(state, a, None) for a in ([agent.predict(state)] if mover == player else actions)
        ]
        return min(rewards[player] + (0 if is_over else worst(after)) for after, rewards, is_over in results)

    return worst(game.reset(None))


def same(players, others):
    return (players.steps, players.episodes) == (others.steps, others.episodes) and all(
        np.array_equal(one.q, other.q)
        and one.states == other.states
        and np.array_equal(one.history.returns, other.history.returns)
        for one, other in zip(players, others, strict=True)
    )
