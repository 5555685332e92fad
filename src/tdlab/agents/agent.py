"""The agents."""

import dataclasses
import inspect
import secrets
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from tdlab import checks
from tdlab.agents import assembly
from tdlab.agents.batch import Batch
from tdlab.agents.budget import Budget, refuse_endless
from tdlab.agents.evaluation import Evaluation, evaluate_agent
from tdlab.agents.history import History
from tdlab.agents.live import LiveRun
from tdlab.agents.schedules import Ramp
from tdlab.agents.settings import SETTINGS, Settings, algorithm
from tdlab.envs.resolve import resolve
from tdlab.envs.task import LiveTask, Task
from tdlab.files import FilePath
from tdlab.kernel.dynamics import Env
from tdlab.kernel.logs import Episodes
from tdlab.kernel.part import Array, fields, per_run_arrays, shared
from tdlab.progress import Progress

CHANGEABLE = ("alpha", "gamma", "epsilon", "ties")
"""The settings that may change in the middle of a run."""


class Agent:
    """A learner on one env. Its settings are attributes: `agent.alpha = 0.05` changes one."""

    algo: ClassVar[str]

    def __init__(
        self, env: Any, *, seed: int | None = None, env_args: Mapping[str, Any] | None = None, **settings: Any
    ) -> None:
        task = resolve(env, env_args)
        self.settings = Settings.of(self.algo, settings, task.gamma)
        self.task: Task = task.configured(self.settings.max_steps, self.settings.mask)
        self._seed = secrets.randbits(32) if seed is None else checks.whole("seed", seed, 0, 2**64 - 1)
        assembly.check_memory(self.task, self.settings)
        self.batch = Batch(assembly.assemble(self.task, self.settings, [self._seed], Episodes.of(1, 1024)))
        self.live = LiveRun(self.task, self._seed) if isinstance(self.task, LiveTask) else None
        self._can_end = False

    def learn(
        self, episodes: int | None = None, *, steps: int | None = None, progress: bool = True
    ) -> History:
        """Learn for so many more episodes or steps. Ctrl-C keeps all that was learned until then."""
        budget = Budget.of(steps, episodes)
        self.prepare(budget)
        run, before = self.batch.runs[0], self.batch.runs[0].copy()
        with Progress("Learning", budget.amount, budget.unit, progress) as bar:
            done = int(before[budget.unit])
            self.advance(*budget.goal(done), lambda: bar.update(int(run[budget.unit]) - done))
        if self._is_spent(self.settings.alpha, late=True):
            warnings.warn(
                f"alpha reached 0 ({self.settings.alpha}); later steps changed nothing", stacklevel=2
            )
        return self._history(before)

    def prepare(self, budget: Budget) -> None:
        """Refuse a budget that cannot be met, and stretch open-ended schedules over it."""
        if self.live is None and type(self.batch.job.env) is Env:
            raise ValueError(
                f"{self.task.name} is not in the saved file; pass it again: tdlab.load(path, env=...)"
            )
        if budget.unit == "episodes" and not self._can_end:
            refuse_endless(self.task)
            self._can_end = True
        if self._is_spent(self.settings.alpha):
            raise ValueError(
                f"alpha has reached 0 ({self.settings.alpha}), so more learning would change nothing. "
                "Set a new one first: agent.alpha = 0.1, or --alpha 0.1"
            )
        self._adopt(self.settings.spanning(*budget, origin=getattr(self, budget.unit)))

    def advance(self, steps: int, episodes: int, tick: Any) -> None:
        """Bring the run's counts up to so many steps or episodes."""
        if self.live is None:
            self.batch.advance(steps, episodes, tick)
        else:
            self.live.advance(self.batch, steps, episodes, tick)

    def _is_spent(self, alpha: Any, late: bool = False) -> bool:
        if not (isinstance(alpha, Ramp) and alpha.span and alpha.end == 0):
            return False
        return bool(getattr(self, alpha.unit) >= alpha.origin + alpha.span + late)

    def configure(self, **changes: Any) -> None:
        """Change settings, keeping what was learned. A new schedule starts now."""
        for name in changes:
            if checks.one_of("setting", name, SETTINGS) not in CHANGEABLE:
                raise ValueError(f"{name} cannot change once the agent is made; {', '.join(CHANGEABLE)} can")
        settings = self.settings.replace(**changes)
        new = {name: ramp for name, ramp in settings.ramps().items() if name in changes}
        starting = {
            name: dataclasses.replace(ramp, origin=getattr(self, ramp.unit)) for name, ramp in new.items()
        }
        self._adopt(settings.replace(**starting))

    def _adopt(self, settings: Settings) -> None:
        if settings is self.settings:
            return
        learner = self.batch.job.learner
        job = assembly.assemble(self.task, settings, [self._seed], learner.log)
        kept = per_run_arrays(learner)
        for path, array in per_run_arrays(job.learner).items():
            if path in kept and kept[path] is not array:
                array[...] = kept[path]
        self.batch.swap(**{**fields(job.learner), "observer": learner.observer})
        self.settings = settings

    def current(self, name: str) -> float:
        """The value that a scheduled setting has now."""
        value = getattr(self.settings, name)
        return float(value.at(getattr(self, value.unit)) if isinstance(value, Ramp) else value)

    def __getattr__(self, name: str) -> Any:
        if name not in SETTINGS:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self.task.max_steps if name == "max_steps" else getattr(self.settings, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in SETTINGS:
            self.configure(**{name: value})
        else:
            super().__setattr__(name, value)

    @property
    def seed(self) -> int:
        return self._seed

    @property
    def steps(self) -> int:
        """How many steps it has learned from."""
        return int(self.batch.runs["steps"][0])

    @property
    def episodes(self) -> int:
        """How many episodes it has finished."""
        return int(self.batch.runs["episodes"][0])

    @property
    def history(self) -> History:
        """All its episodes so far."""
        return self._history(np.zeros((), self.batch.runs.dtype))

    def _history(self, before: Any) -> History:
        run = self.batch.runs[0]
        span = slice(int(before["episodes"]), int(run["episodes"]))
        return History(
            **{name: shared(column[0, span]) for name, column in fields(self.batch.job.learner.log).items()},
            steps=int(run["steps"] - before["steps"]),
            cut=0 if self.task.max_steps else int(run["cut"] - before["cut"]),
            unfinished_reward=float(run["total"] - before["total"]),
        )

    @property
    def q(self) -> Array:
        """States × actions, with illegal actions at −inf: a read-only copy."""
        q: Array = self.batch.masked_q()[0]
        return shared(q)

    @property
    def policy(self) -> Array:
        """For each state, the first of its best actions."""
        policy: Array = self.batch.policies()[0]
        return policy

    def action_values(self, observation: Any) -> Array:
        """The row of `q` for an observation as the env gives it."""
        try:
            state = self.task.states.index(observation)
        except ValueError as error:
            raise ValueError(f"not an observation of {self.task.name}: {error}") from None
        values: Array = self.batch.masked_q(state)[0]
        return values

    def predict(self, observation: Any) -> Any:
        """The greedy action for an observation, as the env takes it."""
        return self.task.actions.label(int(self.action_values(observation).argmax()))

    def evaluate(self, episodes: int | None = None) -> Evaluation:
        """How good `predict`'s policy is. `episodes` is the number of rollouts, where they are needed."""
        return evaluate_agent(self, episodes)

    def save(self, path: FilePath) -> None:
        """Write one `.npz` file, from which `tdlab.load` resumes."""
        from tdlab.agents.storage import save

        save(self, path)

    def __reduce__(self) -> Any:
        from tdlab.agents.storage import reduce

        return reduce(self)

    def __repr__(self) -> str:
        learned = f"{self.steps:,} steps, {self.episodes:,} episodes"
        return f"<{type(self).__name__} on {self.task.name}: {learned}; {self.settings}, seed {self.seed}>"


def _with_settings(signature: inspect.Signature) -> inspect.Signature:
    """`**settings` spelled out, for `help` and for completion."""
    named = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    keyword = inspect.Parameter.KEYWORD_ONLY
    settings = [inspect.Parameter(name, keyword, default=field.default) for name, field in SETTINGS.items()]
    return signature.replace(parameters=named + settings)


Agent.__init__.__signature__ = _with_settings(inspect.signature(Agent.__init__))  # type: ignore[attr-defined]


class Sarsa(Agent):
    """On-policy: Q(S, A) moves toward R + γ Q(S′, A′), where A′ is the action it then takes."""

    algo = "sarsa"


class QLearning(Agent):
    """Off-policy: Q(S, A) moves toward R + γ max Q(S′, ·), whatever it then does."""

    algo = "q-learning"


AGENTS = {agent.algo: agent for agent in Agent.__subclasses__()}


def make_agent(algo: Any, env: Any, **settings: Any) -> Agent:
    return AGENTS[algorithm(algo)](env, **settings)
