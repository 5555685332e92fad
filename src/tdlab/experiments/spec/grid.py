"""Expanding a request into its arms. Anything that would fail later is refused here."""

import itertools
import math
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from tdlab.base import checks, memory
from tdlab.base.user_code import python_object
from tdlab.config.features import Bins
from tdlab.config.settings import SETTINGS, Settings, own_settings, split_sweeps, worded
from tdlab.engine import bounds, preflight
from tdlab.engine.budget import Budget, default_budget, is_endless, refuse_endless
from tdlab.envs.task import Task
from tdlab.evaluation.tracking.request import Tracking
from tdlab.experiments.results.arm import Arm, Named, log_bytes
from tdlab.experiments.spec.baselines import restricted
from tdlab.experiments.spec.learners import Learner
from tdlab.experiments.spec.request import Request
from tdlab.spaces.box import Box

MOST_ARMS = 100_000


class _Plan(NamedTuple):
    """The description of an arm, before memory is allocated for its results."""

    task: Task
    settings: Settings
    budget: Budget
    label: str
    env: str
    is_baseline: bool = False
    source: Task | None = None
    named: Named | None = None
    tracking: Tracking | None = None


def arms_of(request: Request, workers: int) -> list[Arm]:
    """The arms, env by env. Each env's baselines come first, so that learners are compared with one."""
    count = len(request.envs) * sum(
        math.prod(map(len, split_sweeps(request.settings | learner.settings)[1].values()))
        for learner in request.learners
    )
    if not 1 <= count <= MOST_ARMS:
        raise ValueError(f"a comparison takes from 1 to {MOST_ARMS:,} learners and settings, not {count:,}")
    plans: list[_Plan] = []
    for env, task in request.resolved.items():
        learners = _learners(request, env, task.for_many_runs())
        plans += _tracked([*_baselines(request, learners), *learners], request)
    _check(plans, len(request.seeds), workers)
    return [Arm(task, settings, request.seeds, *rest) for task, settings, *rest in plans]  # type: ignore[arg-type]


def label_of(settings: Settings, swept: Collection[str], named: Named | None = None) -> str:
    """The name or algorithm and its swept settings, leaving out those that belong to another custom rule."""
    held = (name for name in swept if name in SETTINGS or name in settings.own)
    first = settings.algo if named is None else named.name
    return " ".join([first, *(f"{name}={worded(settings.get(name))}" for name in held)])


def _budget(request: Request, task: Task) -> Budget:
    limit = None if "max_steps" in request.swept else request.settings.get("max_steps")
    limited = task.configured(Settings.of("sarsa", {"max_steps": limit}, 1).max_steps, True)
    budget = Budget.of(request.steps, request.episodes, default_budget(limited, 100_000))
    if request.last is not None:
        checks.whole("last", request.last, 1, budget.amount)
    return budget


def _combinations(request: Request) -> Iterator[tuple[Learner, dict[str, Any]]]:
    owned = {name for each in request.learners for name in own_settings([each.algo], {})} - SETTINGS.keys()
    for learner in request.learners:
        others = owned - own_settings([learner.algo], {}).keys()  # another rule's settings are not for it
        merged = (request.settings | learner.settings).items()
        given, swept = split_sweeps(
            {k: value for k, value in merged if k not in others and value is not None}
        )
        for values in itertools.product(*swept.values()):
            yield learner, given | dict(zip(swept, values, strict=True))


def _settings(task: Task, learner: Learner, given: dict[str, Any]) -> Settings:
    try:
        return bounds.settings_for(task, learner.algo, given).starting({})
    except (TypeError, ValueError) as error:
        if learner.name is not None:
            error.args = (f"the learner {learner.name!r}: {error}",)
        raise


def _learners(request: Request, env: str, task: Task) -> list[_Plan]:
    budget, swept, plans, variants = _budget(request, task), request.swept, {}, {}
    for learner, given in _combinations(request):
        settings = _settings(task, learner, given)
        named = None if learner.name is None else Named(learner.name, list(learner.settings))
        if (label := label_of(settings, swept, named)) in plans:
            raise ValueError(f"{label} is listed twice")
        variant = (
            settings.max_steps,
            settings.mask,
            settings.features,
            settings.low,
            settings.high,
            settings.predicts,
        )
        if variant not in variants:
            variants[variant] = bounds.seen_by(task, settings)
        preflight.check(variants[variant], settings)
        plans[label] = _Plan(
            variants[variant], settings.spanning(*budget), budget, label, env, source=task, named=named
        )
    return list(plans.values())


def _baselines(request: Request, learners: list[_Plan]) -> Iterator[_Plan]:
    first = learners[0]
    for name, policy in (request.baselines or {}).items():
        if any(other.task.max_steps != first.task.max_steps for other in learners):
            raise ValueError("a baseline needs one time limit; do not sweep max_steps, or vary it by learner")
        if any(name in (other.label, label_of(other.settings, (), other.named)) for other in learners):
            raise ValueError(f"the baseline {name!r} has a learner's name")
        assert first.source is not None
        idle: dict[str, Any] = {"alpha": 0, "epsilon": 0, "max_steps": first.settings.max_steps}
        if isinstance(first.task.states, Box) and first.source.model_at() is None:
            idle |= {"features": Bins(1), "low": 0, "high": 1}  # it learns nothing, so one bin is enough
        settings = Settings.of("q-learning", idle, first.settings.gamma)
        task = first.source.configured(settings.max_steps, True)
        task = restricted(task, python_object(policy) if isinstance(policy, str) else policy)
        yield _Plan(bounds.seen_by(task, settings), settings, first.budget, str(name), first.env, True)


def _tracked(plans: list[_Plan], request: Request) -> Iterator[_Plan]:
    """One env's plans, with what each of them tracks. Learners that predict are judged by their error."""
    learners = [plan for plan in plans if not plan.is_baseline]
    predicts = all(plan.settings.predicts and plan.task.model_at() is not None for plan in learners)
    track = "value_error" if predicts and request.track is None else request.track
    tracking = Tracking.of(track, request.checkpoints, request.callback)
    for plan in plans:
        if tracking is None:
            yield plan
        elif plan.is_baseline:
            yield plan._replace(tracking=tracking.for_baseline(plan.task, learners[0].task))
        else:
            tracking.check(plan.task, plan.settings, plan.budget)
            yield plan._replace(tracking=tracking)


def _check(plans: list[_Plan], seeds: int, workers: int) -> None:
    """Refuse runs that would never end, or that would not fit in memory."""
    counted = [plan for plan in plans if plan.budget.unit == "episodes"]
    for task in {plan.task for plan in counted if not plan.is_baseline}:
        refuse_endless(task)
    for plan in counted:
        if plan.is_baseline and is_endless(plan.task):
            raise ValueError(
                f"the baseline {plan.label!r} never ends an episode of {plan.env}; set max_steps"
            )
    tables = 2 * workers * max(preflight.bytes_per_run(plan.task, plan.settings) for plan in plans)
    logs = {budget: log_bytes(budget) for budget in {plan.budget for plan in plans}}
    kept = seeds * sum(logs[plan.budget] + plan.task.states.count + 100 for plan in plans)
    kept += seeds * sum(plan.tracking.bytes_per_run(plan.budget) for plan in plans if plan.tracking)
    envs = ", ".join(dict.fromkeys(plan.env for plan in plans))
    memory.require(
        f"{len(plans) * seeds:,} runs of {plans[0].budget} on {envs}", tables + kept, "use fewer seeds"
    )
