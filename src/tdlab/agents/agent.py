"""`Agent`, which trains on an env and changes its settings, and a subclass for each algorithm."""

import dataclasses
import functools
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar, cast

from tdlab.agents.locking import Locks
from tdlab.agents.own_loop import OwnLoop
from tdlab.base import checks, memory
from tdlab.base.display import Displayed
from tdlab.base.files import FilePath
from tdlab.base.markup import Html
from tdlab.base.progress import Progress
from tdlab.config.algorithms import ALGORITHMS, Algorithm
from tdlab.config.schedules import Ramp
from tdlab.config.settings import SETTINGS, Settings, algorithm
from tdlab.engine import preflight
from tdlab.engine.budget import Budget, refuse_endless
from tdlab.engine.driver import Driver
from tdlab.engine.history import History
from tdlab.engine.hooks import EverySlice, Hook
from tdlab.envs.make import resolve
from tdlab.envs.task import own_loop
from tdlab.evaluation.evaluate import evaluate_agent
from tdlab.evaluation.result import Evaluation
from tdlab.evaluation.tracking.request import Tracking
from tdlab.evaluation.tracking.tracker import advance_tracked
from tdlab.kernel.recorders import ADVICE, Episodes

Method = TypeVar("Method", bound=Callable[..., Any])

IN_CHUNKS = (
    "To learn in several calls, give the schedule its whole length, as in Linear(1, 0.1, steps=10**6); "
    "to measure along the way, call learn once with track= or callback="
)


def exclusive(method: Method) -> Method:
    """A decorator that makes a method wait until no other thread is using the agent."""

    @functools.wraps(method)
    def locked(self: "Agent", /, *args: Any, **named: Any) -> Any:
        with self._locks.work, self._lock:
            return method(self, *args, **named)

    return cast(Method, locked)


class Agent(OwnLoop, Displayed):
    """A learner on one env. Its settings are attributes: `agent.alpha = 0.05` changes one.

    `algo` is for a rule of your own; each known one has its subclass.
    """

    algo = "q-learning"
    _takes_algo = True
    _summary: Any = None
    """Set only in an agent that was fitted to a log."""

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
        seed = checks.seed_or_random(seed)
        self._attach(Driver.for_agent(task, algo or self.algo, settings, seed))

    @classmethod
    def around(cls, driver: Driver, summary: Any = None) -> Self:
        """An agent around a run that already exists, such as one read from a file."""
        agent = cls.__new__(cls)
        agent._attach(driver)
        agent._summary = summary
        return agent

    def _attach(self, driver: Driver) -> None:
        vars(self)["algo"] = driver.batch.settings.algo
        self._driver, self._batch, self._locks = driver, driver.batch, Locks()
        self._lock = self._locks.state
        self._can_end = False
        self._stretched: dict[str, Ramp] = {}
        """The schedules that took their length from a call of `learn`."""

    @exclusive
    def learn(
        self,
        episodes: int | None = None,
        *,
        steps: int | None = None,
        track: Any = None,
        checkpoints: int | Sequence[int] | None = None,
        callback: Callable[[Self], Any] | None = None,
        progress: bool = True,
    ) -> History:
        """Learn for so many more episodes or steps. Ctrl-C keeps all that was learned until then.

        `track` lists what to record in `history.tracked`: "greedy_return", "gap", "value_error", "q_change",
        "regret" or functions of the agent. That happens at 20 evenly spaced `checkpoints`, or at as many as
        you say, or after the counts that you list. `callback` gets the agent at each, and stops learning by
        returning True.
        """
        budget, tracking = Budget.of(steps, episodes), Tracking.of(track, checkpoints, callback)
        if tracking is not None:
            tracking.check(self.task, self.settings, budget)
        given = self.settings
        self.prepare(budget)
        if self._stretched or given is not self.settings:
            self._warn_of_spent_schedules(given)
        before, is_called_off = self._batch.counts(), False
        with Progress("Learning", budget.amount, budget.unit, progress) as bar:
            done = getattr(before, budget.unit)

            def tick() -> None:
                bar.update(getattr(self._batch, budget.unit) - done)
                self._locks.let_others_read()

            if tracking is None:
                self.advance(*budget.goal(done), [EverySlice(tick)])
            else:
                is_called_off = advance_tracked(self._driver, self, tracking, budget, EverySlice(tick))
        if self._batch.alpha_is_spent(for_longer=1):
            warnings.warn(
                f"alpha reached 0 ({self.settings.alpha}); later steps changed nothing", stacklevel=2
            )
        history = self._batch.history(before)
        return dataclasses.replace(history, stopped="callback") if is_called_off else history

    def _warn_of_spent_schedules(self, given: Settings) -> None:
        """Say, once, that a schedule without a length of its own was used up by an earlier `learn`."""
        for name, ramp in list(self._stretched.items()):
            if self._batch.has_ended(ramp) and self._stretched.pop(name) == given.get(name):
                warnings.warn(
                    f"{name}'s schedule has no length, so an earlier call of learn used all of it ({ramp}), "
                    f"and it stays at its end. {IN_CHUNKS}",
                    stacklevel=4,
                )
        if given is not self.settings:
            self._stretched |= {
                name: self.settings.get(name) for name, ramp in given.ramps().items() if not ramp.span
            }

    @exclusive
    def prepare(self, budget: Budget) -> None:
        """Refuse a budget that cannot be met, and stretch open-ended schedules over it."""
        self.task.require_env()
        if self._driver.turns is not None:
            self._driver.turns.wait_for_others(self._locks.pause)
        self._follow_changes()
        self._driver.end_turns()
        batch, settings = self._batch, self._batch.settings
        if budget.unit == "episodes" and not self._can_end:
            refuse_endless(self.task)
            self._can_end = True
        if budget.unit == "episodes" and not (settings.until_stable or settings.until_gap):
            size = 2 * Episodes.BYTES * budget.amount
            memory.require("the record of so many episodes", size, ADVICE)
        if batch.alpha_is_spent():
            raise ValueError(
                f"alpha has reached 0 ({self.settings.alpha}), so more learning would change nothing. "
                "Set a new one first: agent.alpha = 0.1, or --alpha 0.1"
                + (f". {IN_CHUNKS}" if "alpha" in self._stretched else "")
            )
        if settings.ramps():
            batch.adopt(settings.spanning(*budget, origin=getattr(batch, budget.unit)))
        if batch.status:
            batch.resume()

    def advance(self, steps: int, episodes: int, hooks: Sequence[Hook] = ()) -> None:
        """After `prepare`: bring the run's counts up to so many steps or episodes, unless it stops early."""
        self._driver.advance(steps, episodes, hooks)

    def _follow_changes(self) -> None:
        """Recompile the env if its table `P`, or a global that its simulator reads, has been edited."""
        if (env := self._batch.task.changed_source()) is not None:
            self._start_over_in(env)
            self._can_end = False

    @exclusive
    def configure(self, **changes: Any) -> None:
        """Change settings, keeping what was learned. A new schedule starts now."""
        for name in changes:
            self.settings.check_may_change(name)
        settings = self.settings.replace(**changes)
        if settings.explore != self.settings.explore or settings.planner != self.settings.planner:
            raise ValueError(f"{', '.join(changes)} would be ignored by this agent: {self.settings}")
        preflight.check(self.task, settings)
        self._batch.adopt(
            settings.starting({"steps": self.steps, "episodes": self.episodes}, changes), cleared=changes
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
        self._can_end = False
        self.batch.leave_impossible_episode(task.model_at(self.steps))

    def __getattr__(self, name: str) -> Any:
        if isinstance(getattr(type(self), name, None), property):
            return getattr(type(self), name).fget(self)  # the property raised; show its own message
        if name.startswith("_") or not (name in SETTINGS or name in self.settings.own):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self.task.max_steps if name == "max_steps" else self.settings.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or (
            type(self).__module__.partition(".")[0] != "tdlab" and name not in SETTINGS
        ):
            super().__setattr__(name, value)
        elif hasattr(type(self), name):
            advice = "; pass initial_q to a new agent" if name == "q" else ""
            raise AttributeError(f"{name} cannot be set{advice}")
        else:
            self.configure(**{name: value})

    @exclusive
    def close(self) -> None:
        """Close the env, unless it is an instance that you passed. Further learning makes a new one."""
        self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @exclusive
    def evaluate(self, episodes: int | None = None) -> Evaluation:
        """How good `predict`'s policy is. `episodes` is the number of rollouts, where they are needed."""
        self._follow_changes()
        return evaluate_agent(self.driver, episodes)

    def save(self, path: FilePath) -> None:
        """Write one `.npz` file, from which `tdlab.load` resumes."""
        from tdlab.checkpoint.learner import save

        with self._lock:
            save(self._driver, path, None if self._summary is None else dataclasses.asdict(self._summary))

    def __reduce__(self) -> Any:
        from tdlab.checkpoint.learner import Snapshot

        built_in = next(cls for cls in type(self).__mro__ if cls.__module__.startswith("tdlab."))
        with self._lock:
            return _unpickled, (built_in, Snapshot.of(self._driver), self._summary)

    def plot(self, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
        """Draw on Matplotlib axes, and return them. docs/pictures.md lists the kinds."""
        from tdlab.views.plots.kinds import plot_agent

        return plot_agent(self, kind, ax, **options)

    def _html(self) -> Html:
        from tdlab.views.html import notebook

        return notebook.body(self)

    def __repr__(self) -> str:
        learned = f"{self.steps:,} steps, {self.episodes:,} episodes"
        return f"<{type(self).__name__} on {self.task.name}: {learned}; {self.settings}, seed {self.seed}>"


def _unpickled(cls: type[Agent], snapshot: Any, summary: Any) -> Agent:
    return cls.around(snapshot.restored(), summary)


def _with_settings(signature: inspect.Signature) -> inspect.Signature:
    """`**settings` spelled out, for `help` and for completion."""
    named = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    keyword = inspect.Parameter.KEYWORD_ONLY
    settings = [inspect.Parameter(name, keyword, default=field.default) for name, field in SETTINGS.items()]
    return signature.replace(parameters=named + settings)


Agent.__init__.__signature__ = _with_settings(inspect.signature(Agent.__init__))  # type: ignore[attr-defined]


def _agent_class(algo: str, declared: Algorithm) -> type[Agent]:
    members = {"algo": algo, "__doc__": declared.description, "__module__": __name__}
    return type(declared.class_name, (Agent,), members)


AGENTS = {algo: _agent_class(algo, declared) for algo, declared in ALGORITHMS.items()}
"""A subclass for each algorithm, such as `Sarsa`. Each is also an attribute of this module, for pickle."""
globals().update({agent.__name__: agent for agent in AGENTS.values()})


def make_agent(algo: Any, env: Any, **settings: Any) -> Agent:
    algo = algorithm(algo)
    named = AGENTS.get(algo) if isinstance(algo, str) else None
    return named(env, **settings) if named else Agent(env, algo, **settings)
