"""The agents."""

import dataclasses
import functools
import inspect
import secrets
import warnings
from collections.abc import Callable, Collection, Mapping
from threading import get_ident
from typing import Any, Self, TypeVar, cast

from tdlab.agents.locking import Locks
from tdlab.agents.view import AgentView
from tdlab.base import checks, memory
from tdlab.base.files import FilePath
from tdlab.base.progress import Progress
from tdlab.config.schedules import Ramp
from tdlab.config.settings import SETTINGS, Settings, algorithm
from tdlab.engine import bounds, preflight
from tdlab.engine.act_observe import BETWEEN, ActObserve, ContinuousActObserve
from tdlab.engine.batch import Batch, Tick
from tdlab.engine.budget import Budget, refuse_endless
from tdlab.engine.early_stopping import GapWatch
from tdlab.engine.gym_loop import GymLoop
from tdlab.engine.history import History
from tdlab.engine.learners import Learners
from tdlab.envs.make import resolve
from tdlab.envs.simulator.task import CompiledSimulatorTask
from tdlab.envs.task import GymTask, own_loop
from tdlab.evaluation.evaluate import evaluate_agent
from tdlab.evaluation.result import Evaluation
from tdlab.kernel.recorders import ADVICE, Episodes
from tdlab.shown import Plotted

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
    "max_memory",
)
"""The settings that may change in the middle of a run, beside those of the user's own parts."""

Method = TypeVar("Method", bound=Callable[..., Any])


def exclusive(method: Method) -> Method:
    """The method waits until no other thread learns, evaluates or reads."""

    @functools.wraps(method)
    def locked(self: "Agent", /, *args: Any, **named: Any) -> Any:
        with self._locks.work, self._lock:
            return method(self, *args, **named)

    return cast(Method, locked)


class Agent(AgentView, Plotted):
    """A learner on one env. Its settings are attributes: `agent.alpha = 0.05` changes one.

    `algo` is for a rule of your own; each known one has its subclass.
    """

    algo = "q-learning"
    _takes_algo = True
    _plotter = "plot_agent"

    def __init_subclass__(cls) -> None:
        cls._takes_algo = cls._takes_algo and "algo" not in vars(cls)

    def __init__(
        self,
        env: Any = None,
        algo: Any = None,
        *,
        actions: Any = None,
        seed: int | None = None,
        env_args: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        if algo is not None and not self._takes_algo:
            raise TypeError(f"{type(self).__name__} takes no algo; settings are given by name")
        if (env is None) == (actions is None):
            raise TypeError("give an env, or for your own loop actions=[...], but not both")
        task = resolve(own_loop(actions) if env is None else env, env_args)
        chosen = bounds.settings_for(task, algo or self.algo, settings).starting({})
        vars(self)["algo"], task = chosen.algo, bounds.seen_by(task, chosen)
        seed = secrets.randbits(32) if seed is None else checks.whole("seed", seed, 0, 2**64 - 1)
        preflight.check(task, chosen)
        self._locks = Locks()
        self._lock = self._locks.state
        self._batch = Learners(task, chosen, [seed], Episodes.of(1, 1024), tally=True)
        self._live = GymLoop(self.task, seed) if isinstance(self.task, GymTask) else None
        self._turns: ActObserve | None = None
        self._gap_watch: GapWatch | None = None
        self._can_end = False

    @exclusive
    def learn(
        self, episodes: int | None = None, *, steps: int | None = None, progress: bool = True
    ) -> History:
        """Learn for so many more episodes or steps. Ctrl-C keeps all that was learned until then."""
        budget = Budget.of(steps, episodes)
        self.prepare(budget)
        before = self._counts()
        with Progress("Learning", budget.amount, budget.unit, progress) as bar:
            done = getattr(before, budget.unit)

            def tick() -> None:
                bar.update(getattr(self, budget.unit) - done)
                self._locks.let_others_read()

            self.advance(*budget.goal(done), tick)
        if self.alpha_is_spent(late=True):
            warnings.warn(
                f"alpha reached 0 ({self.settings.alpha}); later steps changed nothing", stacklevel=2
            )
        return self._history(before)

    @exclusive
    def prepare(self, budget: Budget) -> None:
        """Refuse a budget that cannot be met, and stretch open-ended schedules over it."""
        self.task.require_env()
        if self._turns is not None:
            self._turns.wait_for_others()
        self._follow_changes()
        if self._turns is not None and self._turns.phase is not BETWEEN:
            self.batch.leave_episode()
        self._turns = None
        if budget.unit == "episodes" and not self._can_end:
            refuse_endless(self.task)
            self._can_end = True
        if budget.unit == "episodes" and not (self.settings.until_stable or self.settings.until_gap):
            size = 2 * Episodes.BYTES * budget.amount
            memory.require("the record of so many episodes", size, ADVICE)
        if self.alpha_is_spent():
            raise ValueError(
                f"alpha has reached 0 ({self.settings.alpha}), so more learning would change nothing. "
                "Set a new one first: agent.alpha = 0.1, or --alpha 0.1"
            )
        self.adopt(self.settings.spanning(*budget, origin=getattr(self, budget.unit)))
        self.batch.resume()

    def advance(self, steps: int, episodes: int, tick: Tick) -> None:
        """Bring the run's counts up to so many steps or episodes, unless it stops early."""
        if self.settings.until_gap is not None:
            self._gap_watch = self._gap_watch or GapWatch(self.task, self.settings)
        (self.live or self._gap_watch or Batch).advance(self.batch, steps, episodes, tick)

    def act(self, observation: Any, legal: Any = None) -> Any:
        """In your own loop: the action to take. `legal` lists the legal actions, or is a mask of booleans."""
        with self._lock:
            if (turns := self._turns) is not None and turns.thread == get_ident():
                return turns.act(observation, legal)
        with self._locks.work, self._locks.state:
            (turns := self.take_turns()).take_over(observation)
            return turns.act(observation, legal)

    def observe(
        self,
        next_observation: Any,
        reward: float,
        terminated: bool = False,
        truncated: bool = False,
        legal: Any = None,
    ) -> None:
        """Learn from what the last `act` led to. `legal` is that of the next observation."""
        with self._lock:
            if (turns := self._turns) is not None:
                return turns.observe(next_observation, reward, terminated, truncated, legal)
        with self._locks.work, self._locks.state:
            return self.take_turns().observe(next_observation, reward, terminated, truncated, legal)

    def take_turns(self) -> ActObserve:
        """Hand the stepping over to the user's loop."""
        if self._turns is not None:
            return self._turns
        if isinstance(self.task, CompiledSimulatorTask) and self.task.grows:
            self._start_over_in(dataclasses.replace(self.task.simulator, compile=False))
        if self.live is not None:
            self.live.let_go()
        self._turns = ActObserve(self) if self.batch.window is None else ContinuousActObserve(self)
        return self._turns

    @property
    def turns(self) -> ActObserve | None:
        """Set while the user's loop does the stepping."""
        return self._turns

    def _follow_changes(self) -> None:
        """Compile again if the env's table, or a global that the simulator reads, has been edited."""
        if (env := self._batch.task.changed_source()) is not None:
            self._start_over_in(env)

    def _start_over_in(self, env: Any) -> None:
        """Become the agent that saving, and loading with this env, would give."""
        from tdlab.checkpoint.learner import copy_into

        vars(self).update(vars(copy_into(self, env)), _locks=self._locks, _lock=self._lock)

    def alpha_is_spent(self, late: bool = False) -> bool:
        alpha = self.settings.alpha
        if not (isinstance(alpha, Ramp) and alpha.span and alpha.end == 0):
            return False
        return bool(getattr(self, alpha.unit) >= alpha.origin + alpha.span + late)

    @exclusive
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
        preflight.check(self.task, settings)
        self.adopt(
            settings.starting({"steps": self.steps, "episodes": self.episodes}, changes), renew=changes
        )

    @exclusive
    def move_to(self, env: Any, env_args: Mapping[str, Any] | None = None) -> None:
        """Go on in another maze or model with the same states and actions, keeping what was learned."""
        task = resolve(env, env_args).configured(self.settings.max_steps, self.settings.mask)
        if task.model_at() is None or self.task.model_at() is None:
            raise ValueError("move_to is for mazes and models; otherwise use tdlab.load(path, env=...)")
        self.task.require_same_spaces(task)
        preflight.check(task, self.settings)
        self.batch.rebuild(task=task)
        self._can_end, self._gap_watch = False, None
        self.batch.leave_impossible_episode(task.model_at(self.steps))

    def adopt(self, settings: Settings, renew: Collection[str] = ()) -> None:
        """Put together the parts for these settings, around the arrays that hold what was learned."""
        if settings is not self.settings:
            self.batch.rebuild(settings=settings, renew=renew)
            self._gap_watch = None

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
        if isinstance(getattr(type(self), name, None), property):
            return getattr(type(self), name).fget(self)  # it has refused; let it say why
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
    def live(self) -> GymLoop | None:
        return self._live

    @property
    def locks(self) -> Locks:
        return self._locks

    @exclusive
    def close(self) -> None:
        """Close the env, unless it is an instance that you passed. Further learning makes a new one."""
        if self._live is not None:
            self._live.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @exclusive
    def evaluate(self, episodes: int | None = None) -> Evaluation:
        """How good `predict`'s policy is. `episodes` is the number of rollouts, where they are needed."""
        self._follow_changes()
        return evaluate_agent(self, episodes)

    def save(self, path: FilePath) -> None:
        """Write one `.npz` file, from which `tdlab.load` resumes."""
        from tdlab.checkpoint.learner import save

        with self._lock:
            save(self, path)

    def __reduce__(self) -> Any:
        from tdlab.checkpoint.learner import reduce

        with self._lock:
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
    named = AGENTS.get(algo) if isinstance(algo, str) else None
    return named(env, **settings) if named else Agent(env, algo, **settings)
