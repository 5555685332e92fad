"""The search: candidates race in rounds of growing length, and the weaker ones drop out."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable

from tdlab.engine.batch import Diverged
from tdlab.engine.budget import Budget
from tdlab.kernel.run import streams
from tdlab.training.judging import Judge
from tdlab.training.problem import Problem
from tdlab.training.rounds import GROWTH, Rounds, SeparateRuns, SharedExperience, usual_budget
from tdlab.training.trials import Trial, TrialRunner

JUDGING = 6
"""The first of a seed's random streams for rollouts. Each round has its own."""
LEAST_GAP, NOTABLE_GAP = 0.001, 0.005
"""The gaps to the optimum that end a short and a long search, as shares of the scale of the scores."""


class Search:
    def __init__(
        self,
        problem: Problem,
        budget: Budget | None,
        deadline: float | None,
        tell: Callable[[str], None] | None,
    ) -> None:
        predicts = problem.asked[0].predicts
        if predicts and deadline is not None:
            raise ValueError("prediction has no search to spend seconds on; give steps or episodes")
        self.problem, self._deadline, self._tell = problem, deadline, tell
        self._budget = budget or (usual_budget(problem.is_slow) if predicts else None)
        self._field = problem.candidates()
        """The candidates that are still in the race, the most promising first."""
        problem.settings_of(self._field[0], False)  # any probe that this needs comes before the first round
        unit = budget.unit if budget else "steps"
        self._rounds: Rounds = SeparateRuns(problem, unit)
        if problem.is_slow and unit == "steps" and not predicts:
            self._rounds = SharedExperience(problem)
            if deadline is not None:
                self._budget, self._deadline = Budget(unit, self._rounds.affordable(deadline)), None
        self._judge = Judge(problem)
        self._runner = TrialRunner(problem, self._rounds, self._judge, self._budget is None, tell is not None)
        self.trials: list[Trial] = []
        self._best: Trial | None = None
        self.is_improving = False
        """Whether the last round did clearly better than the one before."""
        self._calm_rounds = 0
        """How many rounds in a row have scored the same as the one before."""

    def run(self) -> None:
        """Rounds go on until the budget or the time is used up, or nothing more is to be gained."""
        rounds, asked = self._rounds, len(self.problem.asked)
        total = self._budget.amount if self._budget else rounds.usual_total
        amount = rounds.first(total) if len(self._field) > 1 or self._budget is None else 0
        while amount:
            count = min(rounds.field(amount, False, asked), len(self._field))
            if self._budget is None:
                total = rounds.usual_total
            if self._deadline is not None:
                total = self._affordable_total(amount, count, self._deadline - time.monotonic())
            if not rounds.has_room(amount, count, total):
                break
            self._race(amount, count, is_last=False)
            if self._is_solved(amount):
                if self._budget is None:
                    return
                break
            amount *= GROWTH
        if total:
            amount = rounds.last(total)
            self._race(amount, rounds.field(amount, True, asked), is_last=True)

    def result(self) -> Trial | None:
        """The best trial, however `run` ended. One that was stopped halfway counts if it has got further."""
        for trial in self.trials:
            if trial is not self._best and trial.agent is not None and trial.steps:
                is_better = self._best is None or self._has_got_further(trial, self._best)
                self._best = trial if is_better else self._best
        for trial in self.trials:
            if trial is not self._best:
                trial.discard()
        self.trials = [trial for trial in self.trials if trial.steps]
        return self._best

    # One round

    def _race(self, amount: int, count: int, is_last: bool) -> None:
        problem, before = self.problem, self._best
        number = self.trials[-1].round + 1 if self.trials else 1
        may_restart, budget = self._rounds.unit == "steps", amount + self._rounds.shared
        trials = [
            Trial(candidate, problem.settings_of(candidate, may_restart), number, amount, budget)
            for candidate in self._field[:count]
        ]
        self.trials += trials
        is_decisive = is_last and self._budget is not None  # the result must have that budget
        is_scored = len(trials) > 1 or not is_decisive
        seed = int(streams([problem.seed], JUDGING + number)[0])
        winner, states = self._winner(trials, is_last, seed if is_scored else None)
        if winner is None:
            if before is None or is_decisive:
                raise trials[0].error or Diverged
            return
        ranked = sorted(trials, key=lambda trial: -trial.score.lead_over(winner.score).value)
        self._field = [trial.candidate for trial in ranked]
        self._best = winner
        self.is_improving = False
        if before is not None and is_scored:
            better = self._better(winner, before, seed, has_grown=states > 1.02 * problem.states)
            self._best = winner if is_decisive else better
        for trial in (winner, before):
            if trial is not None and trial is not self._best:
                trial.discard()
        if self._tell is not None and is_scored:
            recipe = f" ({winner.candidate.recipe.name})" if winner.candidate.recipe else ""
            field = f"{len(trials)} × {amount:,} {self._rounds.unit}"
            self._tell(f"  round {number}, {field}: best {self._judge.measure} {winner.mean:.6g}{recipe}")
        if not is_last:
            problem.states = max(states, problem.states)
            self._learn_from(ranked, amount)

    def _winner(self, trials: list[Trial], is_last: bool, seed: int | None) -> tuple[Trial | None, int]:
        """The best of the trials, and the most states that any has met. The others' agents are discarded."""
        winner, states = None, 0
        with contextlib.closing(self._runner.run(trials, is_last, seed)) as finished:
            for trial in finished:
                if trial.agent is None:
                    continue
                states = max(states, trial.agent.task.states.count)
                is_ahead = winner is None or trial.score.lead_over(winner.score).value > 0
                winner, loser = (trial, winner) if is_ahead else (winner, trial)
                if loser is not None:
                    loser.discard()
        return winner, states

    def _better(self, winner: Trial, before: Trial, seed: int, has_grown: bool) -> Trial:
        """This round's winner, which has learned longer, unless the earlier best is clearly better."""
        if not before.score.is_exact:
            self._runner.score(before, seed, winner.amount)
        scale = self._scale(winner.mean)
        lead, margin = winner.score.lead_over(before.score), 2 * self._tolerance(winner.amount) * scale
        self.is_improving = lead.low > NOTABLE_GAP * scale
        is_calm = -margin <= lead.low <= lead.high <= margin and not has_grown
        is_calm = is_calm and self._judge.optimum is None and self._has_learned(winner, seed)
        self._calm_rounds = self._calm_rounds + 1 if is_calm else 0
        return before if lead.high < 0 else winner

    def _has_learned(self, trial: Trial, seed: int) -> bool:
        """Whether it beats an agent that has taken no step. Until then, equal scores mean nothing."""
        with self.problem.new_agent(trial.settings) as agent:
            untrained = self._runner.score(dataclasses.replace(trial, agent=agent), seed, trial.amount)
        return trial.score.lead_over(untrained).low > 0

    def _learn_from(self, ranked: list[Trial], amount: int) -> None:
        """Improve the estimates that the next round's initial values and features rest on."""
        if seen := [trial.rewards for trial in ranked if trial.rewards is not None]:
            self.problem.rewards = seen[0].with_extremes([self.problem.rewards, *seen])
        assert self._best is not None
        assert self._best.agent is not None
        steps = self._rounds.rollout_steps(self._best.agent, amount)
        self.problem.look_at(self._best.agent, steps)

    def _has_got_further(self, trial: Trial, best: Trial) -> bool:
        if trial.steps <= best.steps:
            return False
        if self.problem.is_slow:  # it has learned from all that the other did, and scoring would take long
            return trial.steps > 2 * best.steps
        seed = int(streams([self.problem.seed], JUDGING)[0])
        ours, theirs = (self._runner.score(each, seed, best.amount) for each in (trial, best))
        trial.mean = ours.mean
        return ours.lead_over(theirs).value > 0

    # When to stop

    def _scale(self, score: float) -> float:
        """The score's own size, or its lead over the worst score if that is less, as it is after a shift."""
        worst = min((trial.mean for trial in self.trials if not math.isnan(trial.mean)), default=score)
        return min(abs(score), score - worst) if math.isfinite(score) else 0.0

    @property
    def gap(self) -> float | None:
        """How far the best trial falls short of the optimum, where a model gives that."""
        if self._best is None or not self._best.score.is_exact or self._judge.optimum is None:
            return None
        gap = self._judge.optimum - self._best.score.mean
        return gap if gap > 1e-9 * abs(self._judge.optimum) else 0.0

    def is_within(self, share: float) -> bool:
        """Whether the gap is known, and at most this share of the scale of the scores."""
        return self.gap is not None and self.gap <= share * self._scale(self._judge.optimum or 0)

    def _is_solved(self, amount: int) -> bool:
        """While rounds are short, only the optimum will do. The longer they get, the larger a gap may be."""
        if self.gap == 0 or self._budget or self._deadline or not self._rounds.may_stop_after(amount):
            return self.gap == 0
        if self._judge.optimum is None:
            return self._calm_rounds >= (1 if self._tolerance(amount) > 2 * LEAST_GAP else 2)
        return self.is_within(self._tolerance(amount))

    def _tolerance(self, amount: int) -> float:
        """The gap that is accepted after a round of this length, as a share of the scale of the scores.

        Without a model the gap is unknown. A round that gains twice this much has left about this much.
        """
        return min(max(0.065 * amount / self._rounds.usual_total, LEAST_GAP), NOTABLE_GAP)

    def _affordable_total(self, amount: int, count: int, seconds: float) -> int:
        """The last round's budget that the time left allows. `amount` is the next round's length."""
        assert isinstance(self._rounds, SeparateRuns)
        latest = self.trials[-1].round if self.trials else 0
        timed = [t for t in self.trials if t.round == latest > 1 and t.candidate in self._field[:count]]
        per_step = max((t.seconds / t.amount for t in timed), default=None)  # the first round also compiles
        total = self._rounds.affordable(amount, count, seconds, per_step)
        return total or (0 if self.trials else amount)
