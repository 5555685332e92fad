"""The agents."""

import inspect
import secrets
import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from tdlab import checks
from tdlab.agents import assembly
from tdlab.agents.batch import Batch, Tick
from tdlab.agents.budget import Budget, refuse_endless
from tdlab.agents.evaluation import Evaluation, evaluate_agent
from tdlab.agents.history import History
from tdlab.agents.live import LiveRun
from tdlab.agents.schedules import Ramp
from tdlab.agents.settings import SETTINGS, Settings, algorithm
from tdlab.agents.stopping import GapWatch
from tdlab.envs.resolve import resolve
from tdlab.envs.task import LiveTask, Task
from tdlab.files import FilePath
from tdlab.kernel.credit import Differential
from tdlab.kernel.logs import ADVICE, Episodes, Tally
from tdlab.kernel.loop import Job
from tdlab.kernel.own import Own
from tdlab.kernel.part import Array, parts_of, per_run_arrays, shared, with_arrays
from tdlab.kernel.run import NEAR_OPTIMAL, STABLE
from tdlab.progress import Progress

CHANGEABLE = (
    "alpha",
    "gamma",
    "epsilon",
    "ties",
    "temperature",
    "ucb_c",
    "lam",
    "kappa",
    "theta",
    "beta",
    "until_stable",
    "until_gap",
)
"""The settings that may change in the middle of a run, beside those of the user's own parts."""

STOPS = {STABLE: "until_stable", NEAR_OPTIMAL: "until_gap"}


class Agent:
    """A learner on one env. Its settings are attributes: `agent.alpha = 0.05` changes one.

    `algo` is for a rule of your own; each known one has its subclass.
    """

    algo = "q-learning"

    def __init__(
        self,
        env: Any,
        algo: Any = None,
        *,
        seed: int | None = None,
        env_args: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        if algo is not None and type(self) is not Agent:
            raise TypeError(f"{type(self).__name__} takes no algo; settings are given by name")
        task = resolve(env, env_args)
        self._settings = Settings.of(algo or self.algo, settings, task.gamma).starting({})
        vars(self)["algo"] = self.settings.algo
        self._task = task.configured(self.settings.max_steps, self.settings.mask)
        self._seed = secrets.randbits(32) if seed is None else checks.whole("seed", seed, 0, 2**64 - 1)
        assembly.check(self.task, self.settings)
        tally = Tally(np.zeros((1, self.task.states.count), np.int64))
        self._batch = Batch(
            assembly.assemble(self.task, self.settings, [self._seed], Episodes.of(1, 1024), tally)
        )
        self._live = LiveRun(self.task, self._seed) if isinstance(self.task, LiveTask) else None
        self._gap_watch = GapWatch(self.task, self.settings)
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
        if self._alpha_is_spent(late=True):
            warnings.warn(
                f"alpha reached 0 ({self.settings.alpha}); later steps changed nothing", stacklevel=2
            )
        return self._history(before)

    def prepare(self, budget: Budget) -> None:
        """Refuse a budget that cannot be met, and stretch open-ended schedules over it."""
        self.task.require_env()
        if budget.unit == "episodes" and not self._can_end:
            refuse_endless(self.task)
            self._can_end = True
        if budget.unit == "episodes" and not (self.settings.until_stable or self.settings.until_gap):
            size = 2 * Episodes.BYTES * budget.amount
            checks.fits_in_memory("the record of so many episodes", size, ADVICE)
        if self._alpha_is_spent():
            raise ValueError(
                f"alpha has reached 0 ({self.settings.alpha}), so more learning would change nothing. "
                "Set a new one first: agent.alpha = 0.1, or --alpha 0.1"
            )
        self.adopt(self.settings.spanning(*budget, origin=getattr(self, budget.unit)))
        self.batch.resume()

    def advance(self, steps: int, episodes: int, tick: Tick) -> None:
        """Bring the run's counts up to so many steps or episodes, unless it stops early."""
        driver = self.live or (self._gap_watch if self.settings.until_gap is not None else Batch)
        driver.advance(self.batch, steps, episodes, tick)

    def _alpha_is_spent(self, late: bool = False) -> bool:
        alpha = self.settings.alpha
        if not (isinstance(alpha, Ramp) and alpha.span and alpha.end == 0):
            return False
        return bool(getattr(self, alpha.unit) >= alpha.origin + alpha.span + late)

    def configure(self, **changes: Any) -> None:
        """Change settings, keeping what was learned. A new schedule starts now."""
        for name in changes:
            if checks.one_of("setting", name, [*SETTINGS, *self.settings.own]) not in (
                *CHANGEABLE,
                *self.settings.own,
            ):
                raise ValueError(f"{name} cannot change once the agent is made; {', '.join(CHANGEABLE)} can")
        settings = self.settings.replace(**changes)
        if settings.explore != self.settings.explore or settings.planner != self.settings.planner:
            raise ValueError(f"{', '.join(changes)} would be ignored by this agent: {self.settings}")
        assembly.check(self.task, settings)
        self.adopt(
            settings.starting({"steps": self.steps, "episodes": self.episodes}, changes), renew=changes
        )

    def move_to(self, env: Any, env_args: Mapping[str, Any] | None = None) -> None:
        """Go on in another maze or model with the same states and actions, keeping what was learned."""
        task = resolve(env, env_args).configured(self.settings.max_steps, self.settings.mask)
        if task.model_at() is None or self.task.model_at() is None:
            raise ValueError("move_to is for mazes and models; otherwise use tdlab.load(path, env=...)")
        self.task.require_same_spaces(task)
        assembly.check(task, self.settings)
        self._task, self._can_end = task, False
        self.adopt(self.settings.replace())
        self.batch.leave_impossible_episode(task.model_at(self.steps))

    def adopt(self, settings: Settings, renew: Collection[str] = ()) -> None:
        """Put together the parts for these settings, around the arrays that hold what was learned."""
        if settings is self.settings:
            return
        old = self.batch.job.learner
        job = assembly.assemble(self.task, settings, [self._seed], old.log, old.observer)
        kept = {
            path: array for path, array in per_run_arrays(old).items() if not {*path.split(".")} & {*renew}
        }
        self.batch.use(Job(job.env, with_arrays(job.learner, kept), self.batch.runs))
        self.batch.refresh()
        self._settings, self._gap_watch = settings, GapWatch(self.task, settings)

    def current(self, name: str) -> float | None:
        """The value that a scheduled setting has now, or None if it differs from state to state."""
        value = getattr(self.settings, name)
        return (
            value.at(getattr(self, value.unit))
            if isinstance(value, Ramp)
            else value
            if isinstance(value, float)
            else None
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not (name in SETTINGS or name in self.settings.own):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self.task.max_steps if name == "max_steps" else self.settings.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or (
            type(self).__module__.partition(".")[0] != "tdlab" and name not in SETTINGS
        ):
            super().__setattr__(name, value)
        elif hasattr(type(self), name):
            raise AttributeError(f"{name} cannot be set" + "; pass initial_q to a new agent" * (name == "q"))
        else:
            self.configure(**{name: value})

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def task(self) -> Task:
        return self._task

    @property
    def batch(self) -> Batch:
        return self._batch

    @property
    def live(self) -> LiveRun | None:
        return self._live

    @property
    def tables(self) -> dict[str, Array]:
        """Copies of the tables that the user's own rule and policy declare."""
        owned = (part for part in parts_of(self.batch.job.learner) if isinstance(part, Own))
        return {name: array[0].copy() for part in owned for name, array in per_run_arrays(part).items()}

    @property
    def estimated_gain(self) -> float | None:
        """With `average_reward`: the learner's own estimate R̄ of the reward per step."""
        credit = self.batch.job.learner.credit
        return float(credit.average["reward"][0]) if isinstance(credit, Differential) else None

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

    def forget_history(self) -> None:
        """Free the record of the episodes so far. The counts go on."""
        self.batch.swap(log=Episodes.of(1, 1024, first=self.episodes))

    def _history(self, before: Any) -> History:
        run, log = self.batch.runs[0], self.batch.job.learner.log
        assert isinstance(log, Episodes)
        span = slice(max(int(before["episodes"]) - log.first, 0), int(run["episodes"]) - log.first)
        return History(
            **{name: shared(column[0, span]) for name, column in per_run_arrays(log).items()},
            steps=int(run["steps"] - before["steps"]),
            cut=0 if self.task.max_steps else int(run["cut"] - before["cut"]),
            unfinished_reward=float(run["total"] - before["total"]),
            stopped=STOPS.get(int(run["status"])),
        )

    @property
    def q(self) -> Array:
        """States × actions, with illegal actions at −inf: a read-only copy."""
        q: Array = self.batch.masked_q()[0]
        return shared(q)

    @property
    def visits(self) -> Array:
        """For each state, how many steps were taken from it."""
        *_, tally = parts_of(self.batch.job.learner.observer)
        visits: Array = per_run_arrays(tally)["visits"][0].copy()
        return visits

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


class ExpectedSarsa(Agent):
    """Q(S, A) moves toward R + γ Σ π(a | S′) Q(S′, a): SARSA without the noise of its next action."""

    algo = "expected-sarsa"


class DoubleQLearning(Agent):
    """Two tables: one chooses the best next action and the other values it. `q` is their mean."""

    algo = "double-q-learning"


class MonteCarlo(Agent):
    """When an episode ends, each of its pairs moves toward the return that followed it."""

    algo = "monte-carlo"


AGENTS = {agent.algo: agent for agent in Agent.__subclasses__()}


def make_agent(algo: Any, env: Any, **settings: Any) -> Agent:
    algo = algorithm(algo)
    return AGENTS[algo](env, **settings) if isinstance(algo, str) else Agent(env, algo, **settings)
