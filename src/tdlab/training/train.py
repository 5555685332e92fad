"""`train`: a good policy with no options."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from tdlab.agents.agent import Agent
from tdlab.base import checks, interrupts
from tdlab.config import command_line
from tdlab.config.settings import algorithm, name_of, split_sweeps
from tdlab.engine.budget import Budget
from tdlab.envs.make import task_or_game
from tdlab.envs.task import Task
from tdlab.evaluation import diagnostics
from tdlab.training import report
from tdlab.training.problem import PROBE_STEPS, Problem
from tdlab.training.rounds import usual_budget
from tdlab.training.sampling import Sampler
from tdlab.training.search import Search
from tdlab.training.trials import Trial

if TYPE_CHECKING:
    from tdlab.training.games import GameTraining


def train(
    env: Any,
    algo: Any = "q-learning",
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    quiet: bool = False,
    env_args: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Agent | Any:
    """A trained agent. It searches for the settings, features and budget that you leave out.

    A setting that you give is kept, and from a list of values it chooses the best. `steps` or `episodes` is
    the budget of the agent that is returned; `seconds` is the time for the whole search. Without `seconds`,
    the seed decides everything. `agent.search` lists what was tried.

    Unless `quiet`, it says on standard error what it chose and how good the result is. After Ctrl-C it
    returns the best agent so far. On a game it returns `Players`, and makes no search.
    """
    training = training_for(env, algo, settings, (steps, episodes, seconds), seed, env_args, quiet)
    try:
        finished = training.run()
    except BaseException:
        if training.agent is not None:
            training.agent.close()
        raise
    assert training.agent is not None
    if finished and not quiet:
        with contextlib.suppress(KeyboardInterrupt):
            _say(training.evaluation())
    return training.agent


def training_for(
    env: Any,
    algo: Any,
    settings: Mapping[str, Any],
    length: tuple[int | None, int | None, float | None],
    seed: int | None,
    env_args: Mapping[str, Any] | None,
    quiet: bool = False,
) -> "Training | GameTraining":
    """`length` is the steps, the episodes and the seconds."""
    limits = _budget_and_seconds(*length)
    seed = checks.seed_or_random(seed)
    given, started = {name: value for name, value in settings.items() if value is not None}, time.monotonic()
    if isinstance(found := task_or_game(env, env_args), Task):
        return Training(found, env, algo, given, *limits, started, seed, env_args, quiet)
    from tdlab.training.games import GameTraining

    return GameTraining(found, algo, given, *limits, started, seed, quiet)


def _budget_and_seconds(
    steps: int | None, episodes: int | None, seconds: float | None
) -> tuple[Budget | None, float | None]:
    budget = None if steps is None and episodes is None else Budget.of(steps, episodes)
    if seconds is not None and budget is not None:
        raise ValueError(f"give seconds or {budget.unit}, not both")
    return budget, None if seconds is None else checks.number("seconds", seconds, 1e-3)


def resume(agent: Any, steps: int | None, episodes: int | None, **tracking: Any) -> bool:
    """Let an agent, or the players of a game, learn on with their settings. Returns whether to the end."""
    if not isinstance(agent, Agent):
        from tdlab.training import games

        if any(tracking.values()):
            raise ValueError("--track follows one learner, and not the players of a game")
        return games.learn(agent, Budget.of(steps, episodes, usual_budget(agent.match.game.is_live)))
    budget = Budget.of(steps, episodes, usual_budget(agent.task.is_live))
    agent.prepare(budget)
    task = agent.task
    print(f"{agent.algo} on {task.name} ({task.how}) for {budget}, seed {agent.seed}", file=sys.stderr)
    print(agent.settings, file=sys.stderr)
    try:
        history = agent.learn(episodes, steps=None if episodes else budget.amount, **tracking)
    except KeyboardInterrupt:
        _say_interrupted(agent)
        return False
    if history.stopped:
        print(f"Stopped by {history.stopped} after {agent.steps:,} steps.", file=sys.stderr)
    return True


def _say(text: str) -> None:
    """Not a method of `Training`, whose cycle with the search would keep the user's env alive until exit."""
    print(text, file=sys.stderr)


def _say_interrupted(agent: Agent) -> None:
    print(f"Interrupted after {agent.steps:,} steps. What was learned is kept.", file=sys.stderr)


class Training:
    """One call of `train`. However `run` ends, `agent` is then the best so far, if there is one."""

    def __init__(
        self,
        task: Task,
        env: Any,
        algo: Any,
        given: dict[str, Any],
        budget: Budget | None,
        seconds: float | None,
        started: float,
        seed: int,
        env_args: Mapping[str, Any] | None,
        quiet: bool,
    ) -> None:
        self.task, self._given, self._seed = task, given, seed
        self._budget, self._seconds, self._started = budget, seconds, started
        self._env, self._algo, self._env_args, self._quiet = env, algo, env_args, quiet
        self._algos = list(map(algorithm, algo if isinstance(algo, list | tuple) else [algo]))
        self.task.require_env()
        self.agent: Agent | None = None
        self._search: Search | None = None
        self._best: Trial | None = None

    def tell(self, text: str) -> None:
        if not self._quiet:
            _say(text)

    def run(self, written: Callable[..., str] = command_line.python_call) -> bool:
        """Search, and say whether it went to the end. `written` spells the call that repeats it."""
        with Sampler(self.task, self._seed, bool(self._given.get("mask", True))) as sampler:
            problem = Problem(self.task, self._algos, self._given, self._seed, sampler, self._slow_probe())
            deadline = None if self._seconds is None else self._started + self._seconds
            search = self._search = Search(problem, self._budget, deadline, None if self._quiet else _say)
            names, task = " or ".join(map(name_of, self._algos)), problem.task
            length = f" for {self._budget}" if self._budget else ""
            self.tell(f"{names} on {task.name} ({task.how}){length}, seed {self._seed}")
            for remark in diagnostics.of_terminal_states(task):
                self.tell(remark)
            finished = False
            try:
                search.run()
                finished = True
            except KeyboardInterrupt:
                pass
            finally:
                with interrupts.deferred():
                    self._take_best(search, finished)
        if self._best is None or self.agent is None:
            raise KeyboardInterrupt
        if finished:
            call = self._call(self._best, written)
            self.tell("\n".join(report.conclusion(search, self._best, self.agent, call)))
        else:
            _say_interrupted(self.agent)
        return finished

    def evaluation(self) -> str:
        """How good the agent is, on seeds that played no part in choosing it."""
        assert self._search is not None
        assert self.agent is not None
        is_limited = self._seconds is not None or (self._budget is not None and self._budget.unit == "steps")
        if self._search.problem.is_slow and is_limited:
            return report.from_history(self.agent)  # the env may take no more steps
        if self._search.problem.is_slow and not self.agent.settings.predicts:
            return report.from_rollouts(self.agent)
        return str(self.agent.evaluate())

    def _slow_probe(self) -> tuple[int, float]:
        """The most steps and seconds for looking at a slow env: a small share of the user's budget."""
        steps = PROBE_STEPS
        if self._budget is not None:
            steps = (
                max(self._budget.amount // 4, 1) if self._budget.unit == "steps" else 20 * self._budget.amount
            )
        return min(steps, PROBE_STEPS), math.inf if self._seconds is None else self._seconds / 4

    def _take_best(self, search: Search, finished: bool) -> None:
        best = self._best = search.result()
        if best is None or best.agent is None:
            return
        self.agent = best.agent
        search.problem.hand_over(self.agent)
        record: dict[str, Any] = {"rows": report.rows(search, best), "steps": self.agent.steps}
        if finished:
            record["command"] = self._call(best, command_line.written)
        self.agent.driver.search = record

    def _call(self, best: Trial, written: Callable[..., str]) -> str:
        """The call that gives the same agent. A time is replaced by the steps that it allowed."""
        budget = self._budget if self._seconds is None else Budget("steps", best.budget)
        options: dict[str, Any] = {**({budget.unit: budget.amount} if budget else {}), "seed": self._seed}
        options |= {"env_args": self._env_args, **self._given}
        return written("train", self._env, self._algo, options, split_sweeps(self._given)[1])
