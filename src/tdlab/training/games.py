"""`train` on a game. The players' aims differ, so no score could rank settings, and there is no search.

All players explore at first, so that each meets every position and every reply. Exploration then fades, so
that each comes to answer the others' best play. The budget follows from the size of the tables.
"""

import sys
import time
from typing import Any

from tdlab.agents.players import Players
from tdlab.config.per_player import PerPlayer
from tdlab.config.schedules import MAX_STEPS, Linear, Visits
from tdlab.engine.budget import Budget

STEPS_PER_PAIR, FEWEST_STEPS, MOST_STEPS = 500, 2 * 10**6, 10**8
TRIAL_STEPS, LIVE_STEPS = 10**6, 200_000


class GameTraining:
    """One call of `train`. However `run` ends, `agent` is then the players, with what they have learned."""

    def __init__(
        self,
        game: Any,
        algo: Any,
        given: dict[str, Any],
        budget: Budget | None,
        seconds: float | None,
        started: float,
        seed: int,
        quiet: bool,
    ) -> None:
        self._budget, self._seconds, self._started, self._quiet = budget, seconds, started, quiet
        settings = given | _usual_settings(Players(game, algo, seed=seed, **given))
        self._trial, self.agent = (Players(game, algo, seed=seed, **settings) for _ in range(2))
        self.task = self.agent[0].task

    def run(self, written: Any = None) -> bool:
        """Learn, and say whether it went to the end."""
        with self._trial:
            budget = self._budget or Budget("steps", self._steps())
        return learn(self.agent, budget, self._quiet)

    def evaluation(self) -> str:
        return str(self.agent.evaluate())

    def _steps(self) -> int:
        trial = self._trial
        if self._seconds is not None:
            return self._steps_in(self._started + self._seconds)
        if trial.match.game.is_live:
            return LIVE_STEPS
        if any(agent.settings.approximates for agent in trial):
            return FEWEST_STEPS
        trial.learn(steps=TRIAL_STEPS, progress=False)
        pairs = sum(int((agent.visits > 0).sum()) * len(agent.actions) for agent in trial)
        return min(max(int(float(f"{STEPS_PER_PAIR * pairs:.1g}")), FEWEST_STEPS), MOST_STEPS)

    def _steps_in(self, deadline: float) -> int:
        """The steps that fit in the time that is left, from timing a twentieth of it."""
        self._trial.learn(steps=1, progress=False)
        started, steps = time.monotonic(), 1
        while (now := time.monotonic()) < started + (deadline - started) / 20 or now == started:
            self._trial.learn(steps=(steps := 2 * steps), progress=False)
        return min(max(int((deadline - now) * self._trial.steps / (now - started)), 1), MAX_STEPS)


def _usual_settings(players: Players) -> dict[str, Any]:
    """Each player's α and ε: the user's, or else those that suit it."""
    alphas, epsilons = [], []
    for own in (agent.settings for agent in players):
        alphas.append(own.given.get("alpha", Linear(0.2, 0.02) if own.approximates else Visits(0.6)))
        epsilons.append(None if own.epsilon is None else own.given.get("epsilon", Linear(1, 0.05)))
    return {"alpha": PerPlayer(*alphas), "epsilon": PerPlayer(*epsilons)}


def learn(players: Players, budget: Budget, quiet: bool = False) -> bool:
    """Let the players learn on, and say whether they went to the end."""
    game = players.match.game
    lines = [f"{' vs '.join(players.names)} on {game.name} ({game.how}) for {budget}, seed {players.seed}"]
    lines += dict.fromkeys(str(agent.settings) for agent in players if not agent.settings.predicts)
    if not quiet:
        print(*lines, sep="\n", file=sys.stderr)
    try:
        players.learn(**{budget.unit: budget.amount}, progress=not quiet)
    except KeyboardInterrupt:
        print(f"Interrupted after {players.steps:,} steps. What was learned is kept.", file=sys.stderr)
        return False
    if players.stopped and not quiet:
        print(f"Stopped by {players.stopped} after {players.steps:,} steps.", file=sys.stderr)
    return True
