"""Running one batch of a game's seeds, and reading its results."""

import contextlib
from collections.abc import Callable, Sequence

import numpy as np

from tdlab.engine.batch import SliceLength
from tdlab.engine.budget import Budget
from tdlab.engine.games.lineup import Lineup
from tdlab.engine.games.match import Match
from tdlab.evaluation.games import greedy
from tdlab.experiments.execution.divergence import DivergenceTolerant
from tdlab.experiments.results.arm import RunData, known_mean
from tdlab.experiments.results.game_arm import block_ends, shapes
from tdlab.kernel.recorders import Recorder
from tdlab.kernel.run import RUNNING

COMPILED, LIVE = (10_000, 100), (1000, 10)
"""The steps and episodes after which a run's greedy rollouts end. A few suffice, since seeds are averaged."""


def run(
    lineup: Lineup, seeds: Sequence[int], budget: Budget, pace: SliceLength, tell: Callable[[int], None]
) -> RunData:
    """As `worker.run`."""
    kinds = shapes(lineup.game, len(lineup.settings), budget)
    found = {name: np.zeros((len(seeds), *shape), kind) for name, (shape, kind) in kinds.items()}
    with contextlib.closing(Match.of(lineup, seeds, Recorder, False, DivergenceTolerant, pace)) as match:
        for block, end in enumerate(block_ends(budget).tolist()):
            match.advance(*Budget(budget.unit, end).goal(), lambda: tell(_spent(match, budget)))
            is_over = (match.runs["status"] != RUNNING).all()
            _note_totals(match, found, slice(block, None if is_over else block + 1))
            if is_over:
                break
        return found | _facts(match)


def _spent(match: Match, budget: Budget) -> int:
    """A run that has stopped counts as complete."""
    return int(np.where(match.runs["status"] == RUNNING, match.runs[budget.unit], budget.amount).sum())


def _note_totals(match: Match, found: RunData, blocks: slice) -> None:
    earned = match.seats["earned"]
    unfinished = np.column_stack([batch.runs["total"] for batch in match.batches])
    totals = {name: match.runs[name] for name in ("steps", "episodes")}
    with np.errstate(invalid="ignore"):  # runs on their way to diverging
        totals |= {"earned": earned, "returned": earned - unfinished}
    for name, total in totals.items():
        found[f"run.{name}"][..., blocks] = total[..., None]


def _facts(match: Match) -> RunData:
    diverged = np.any([batch.diverged for batch in match.batches], axis=0)  # type: ignore[attr-defined]
    steps, episodes = LIVE if match.game.is_live else COMPILED
    steps = max(steps, match.game.seating.max_steps or 0)
    figures = greedy.figures(match, steps, episodes, set(np.flatnonzero(diverged).tolist()))
    each = figures.reward_per_step, known_mean(figures.returns, axis=2), figures.best_response_gain
    facts = {
        "run.stopped": (match.runs["status"] != RUNNING) & ~diverged,
        "run.diverged": diverged,
        "run.position": match.runs["position"],
        "run.greedy": np.where(diverged[:, None, None], np.nan, np.stack(each, axis=-1)),
    }
    if match.game.repeated is not None:
        facts["run.policies"] = np.array([play.likeliest_actions for play in greedy.plays(match)])
    return facts
