"""Running a round's trials: each candidate learns and is scored, on as many cores as the env allows."""

import math
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from tdlab.agents.agent import Agent
from tdlab.base.progress import Progress
from tdlab.config.settings import Settings
from tdlab.engine.batch import Diverged
from tdlab.engine.hooks import EverySlice
from tdlab.training.judging import NO_SCORE, Judge, Score
from tdlab.training.problem import Candidate, Problem
from tdlab.training.rewards import Rewards
from tdlab.training.rounds import Rounds

MOST_EPISODES_KEPT = 2**22
"""Without a budget from the user, a candidate forgets its history each time it reaches so many episodes."""


@dataclass(eq=False)
class Trial:
    """One candidate in one round."""

    candidate: Candidate
    settings: Settings
    round: int
    amount: int
    """The steps or episodes that it takes itself."""
    budget: int
    """Those, and the steps of earlier trials that it learns from."""
    agent: Agent | None = None
    """Kept only while it may turn out to be the best."""
    is_finished: bool = False
    steps: int = 0
    seconds: float = 0.0
    score: Score = NO_SCORE
    """On the seeds of the latest round that it was compared in."""
    mean: float = math.nan
    """The mean of its score in its own round."""
    rewards: Rewards | None = None
    """What its episodes showed."""
    error: Diverged | None = None

    def discard(self) -> None:
        if self.agent is not None:
            self.agent.close()
            self.agent = None


class TrialRunner:
    def __init__(self, problem: Problem, rounds: Rounds, judge: Judge, forgets: bool, shown: bool) -> None:
        self._problem, self._rounds, self._judge = problem, rounds, judge
        self._forgets, self._shown = forgets, shown
        self._stop = threading.Event()

    def run(self, trials: list[Trial], is_last: bool, seed: int | None) -> Generator[Trial, None, None]:
        """Yield each trial in turn once it has finished. With a `seed`, it has been scored on that."""
        unit, each = self._rounds.unit, trials[0].budget
        with Progress("Learning", len(trials) * each, unit, self._shown) as bar:

            def show() -> None:
                agents = [trial.agent for trial in trials if not trial.is_finished]
                running = sum(getattr(agent, unit) for agent in agents if agent is not None)
                bar.update(running + each * (len(trials) - len(agents)))

            if self._rounds.workers == 1 or len(trials) == 1:
                yield from (self._try(trial, is_last, seed, show) for trial in trials)
                return
            with ThreadPoolExecutor(self._rounds.workers) as pool:
                try:
                    for future in [pool.submit(self._try, t, is_last, seed, lambda: None) for t in trials]:
                        while wait([future], 0.05).not_done:
                            show()
                        yield future.result()
                except BaseException:
                    self._stop.set()
                    pool.shutdown(cancel_futures=True)
                    raise

    def score(self, trial: Trial, seed: int, amount: int) -> Score:
        """By as many rollouts as suit a round of this length."""
        assert trial.agent is not None
        trial.score = self._judge.score(trial.agent, seed, self._rounds.rollout_steps(trial.agent, amount))
        return trial.score

    def _try(self, trial: Trial, is_last: bool, seed: int | None, show: Callable[[], None]) -> Trial:
        started = time.monotonic()
        agent = trial.agent = self._problem.new_agent(trial.settings)

        def between_slices() -> None:
            if self._stop.is_set():
                raise KeyboardInterrupt
            if self._forgets and len(agent.history) >= MOST_EPISODES_KEPT:
                agent.forget_history()
            show()

        try:
            self._rounds.learn(agent, trial.amount, is_last, EverySlice(between_slices))
        except Diverged as error:
            trial.error = error
            trial.discard()
        else:
            if not is_last and trial.candidate.recipe is not None:
                trial.rewards = self._problem.rewards.after(agent.history)
            if seed is not None:
                trial.mean = self.score(trial, seed, trial.amount).mean
        finally:
            trial.steps, trial.seconds = agent.steps, time.monotonic() - started
        trial.is_finished = True
        return trial
