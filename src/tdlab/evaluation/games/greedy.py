"""What the players earn under their greedy policies: exactly in a repeated game, or by rollouts."""

import contextlib
import copy
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tdlab.base.arrays import Array
from tdlab.engine.games.match import Match, seeds_of
from tdlab.engine.learners import Learners
from tdlab.evaluation.games.repeated import Play
from tdlab.evaluation.rollouts import frozen_values
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.learner import Learner
from tdlab.kernel.loop import Job
from tdlab.kernel.observers import Observer
from tdlab.kernel.recorders import Episodes
from tdlab.kernel.rollout import FirstGreedy, ReturnSum
from tdlab.kernel.run import EVALUATION, new_runs, streams
from tdlab.kernel.schedules import Constant
from tdlab.kernel.targets import QLearningTarget


class Figures(NamedTuple):
    """Each is runs × players, and NaN where it does not apply."""

    reward_per_step: Array
    best_response_gain: Array
    returns: Array
    """With a last axis for the episodes that were played."""


def figures(match: Match, steps: int, episodes: int, skipped: Collection[int] = ()) -> Figures:
    """Rollouts, where they are needed, end after so many steps or episodes. `skipped` runs are not solved."""
    game, shape = match.game, match.seats.shape
    rewards, gains, returns = np.full(shape, np.nan), np.full(shape, np.nan), np.full((*shape, 0), np.nan)
    if game.repeated is not None:
        known: dict[bytes, tuple[Array, Array]] = {}
        for run, play in enumerate(plays(match)):
            if run in skipped:
                continue
            key = b"".join(
                [b"%d " % play.start, *(each.tobytes() for each in play.strategies if each.ndim == 1)]
            )
            rewards[run], gains[run] = known[key] = known.get(key) or _exactly(match, play)
    if game.repeated is None or not game.is_endless:
        rewards, returns = _by_rollouts(match, steps, episodes)
    return Figures(rewards, gains, returns)


def _exactly(match: Match, play: Play) -> tuple[Array, Array]:
    shares, rewards = play.long_run()
    gammas = [1.0 if batch.settings.average_reward else batch.settings.gamma for batch in match.batches]
    gains = (
        np.array([play.best_response(player, gamma, shares) for player, gamma in enumerate(gammas)]) - rewards
    )
    rounding = 1e-8 * np.abs(play.game.payoffs).max()
    return rewards, np.where(gains > rounding, gains, 0.0)


def plays(match: Match) -> Iterator[Play]:
    """For each run of a repeated game: the greedy play, from the state that the run is in."""
    assert match.game.repeated is not None
    views, strategies = match.game.views(), []
    for player, batch in enumerate(match.batches):
        own = _strategies(batch)
        strategies.append(own if views is None else own[:, views[player]])
    for run, start in enumerate(match.runs["position"].tolist()):
        yield Play(match.game.repeated, [own[run % len(own)] for own in strategies], start)


def _strategies(batch: Learners) -> Array:
    """A strategy for each run, or one for all."""
    table = batch.settings.target_policy
    if table is None:
        return batch.policies()
    if isinstance(table, str):
        table = np.full(batch.q.shape[1:], 1 / batch.task.actions.count)
    return np.array([table.argmax(axis=1) if (table.max(axis=1) == 1).all() else table])


def _by_rollouts(match: Match, steps: int, episodes: int) -> tuple[Array, Array]:
    if match.game.has_one_env:
        match.close()  # the rollouts reset it
    seeds = streams(match.seeds, EVALUATION).tolist()
    batches = [_following(batch, seeds_of(p, seeds), episodes) for p, batch in enumerate(match.batches)]
    with contextlib.closing(Match(match.game, batches, seeds)) as played:
        if played.live is not None:
            played.live.learns = False
        played.advance(steps, episodes)
    returns = [
        np.where(np.arange(episodes) < batch.runs["episodes"][:, None], log.returns[:, :episodes], np.nan)
        for batch in batches
        if isinstance(log := batch.job.learner.log, Episodes)
    ]
    return played.seats["earned"] / played.runs["steps"][:, None], np.stack(returns, axis=1)


def _following(batch: Learners, seeds: Sequence[int], episodes: int) -> Learners:
    """A player that follows its greedy or fixed policy on a copy of its values, and only keeps score."""
    runs, learner, made = len(seeds), batch.job.learner, copy.copy(batch)
    policy = learner.policy if batch.settings.predicts else FirstGreedy()
    score = ReturnSum(Constant(0.0), 1.0, np.zeros((runs, episodes + 1)), np.zeros((runs, 1)))
    log = Episodes.of(runs, episodes + 1)
    follower = Learner(
        frozen_values(batch), policy, QLearningTarget(), score, log, Observer(), learner.max_steps
    )
    made.settings = (
        batch.settings.replace(until_stable=None) if batch.settings.until_stable else batch.settings
    )
    made.use(Job(Env(), follower, new_runs(seeds)))
    return made
