"""`compare`: several learners over many seeds."""

import itertools
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tdlab import checks
from tdlab.agents import continuous, suitability
from tdlab.agents.budget import Budget, default_budget, refuse_endless
from tdlab.agents.settings import SETTINGS, Settings, algorithm, own_settings, worded
from tdlab.envs.resolve import resolve
from tdlab.envs.task import LiveTask, Task
from tdlab.experiments import runner
from tdlab.experiments.arm import Arm, log_bytes
from tdlab.experiments.baselines import restricted
from tdlab.experiments.comparison import Comparison

MOST_ARMS = 100_000


def compare(
    env: Any,
    algos: Any = ("sarsa", "q-learning"),
    *,
    seeds: int | Sequence[int] = 100,
    episodes: int | None = None,
    steps: int | None = None,
    baselines: Mapping[str, Any] | None = None,
    last: int | None = None,
    workers: int | None = None,
    progress: bool = True,
    env_args: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Comparison:
    """Run each learner once per seed. Run i equals the agent with `seed=i`, bit for bit.

    `seeds=n` means 0 to n − 1, and a list names them. A list given for a setting is swept.
    By default there are 500 episodes (200 on the treasure mazes), on all cores.
    `baselines` names policies that do not learn, such as `{"current rule": function}`.
    `last` keeps the statistics to the last so many episodes or steps.
    """
    task = resolve(env, env_args)
    limit = None if _is_sweep("max_steps", settings.get("max_steps")) else settings.get("max_steps")
    limited = task.configured(Settings.of("sarsa", {"max_steps": limit}, 1).max_steps, True)
    budget = Budget.of(steps, episodes, default_budget(limited, 100_000))
    workers = runner.cores() if workers is None else checks.whole("workers", workers, 1, 1024)
    last = None if last is None else checks.whole("last", last, 1, budget.amount)
    swept = {name: list(value) for name, value in settings.items() if _is_sweep(name, value)}
    learners = _plans(task, algos, settings, swept, budget)
    plans = _baseline_plans(baselines or {}, learners) | learners
    seeds = _seeds(seeds)
    _check(task, plans, len(seeds), budget, workers)
    arms = [Arm(own, chosen, seeds, budget, label) for label, (own, chosen) in plans.items()]
    for arm in arms:
        arm.is_baseline = arm.label not in learners
    runner.run_all(arms, workers, progress)
    result = Comparison(arms, list(swept))
    return result if last is None else result.last(last)


def _is_sweep(name: str, value: Any) -> bool:
    if name == "seed":
        raise ValueError("compare takes seeds, not seed: a count or a list")
    if name in ("low", "high"):
        return False
    return isinstance(value, list | tuple | range | np.ndarray) and not (
        name == "initial_q" and np.ndim(value) == 2
    )


def _plans(
    task: Task, algos: Any, given: dict[str, Any], swept: dict[str, list[Any]], budget: Budget
) -> dict[str, tuple[Task, Settings]]:
    """Each arm's task and settings, by its label."""
    algos = [algorithm(algo) for algo in (algos if isinstance(algos, list | tuple) else [algos])]
    count = len(algos) * np.prod([len(values) for values in swept.values()], dtype=float)
    if not 1 <= count <= MOST_ARMS:
        raise ValueError(
            f"a comparison takes from 1 to {MOST_ARMS:,} learners and settings, not {count:,.0f}"
        )
    owners = {name for algo in algos for name in own_settings([algo], {})} - SETTINGS.keys()
    plans, tasks = {}, {}
    for algo in algos:
        others = owners - own_settings([algo], {}).keys()  # another rule's own settings are not for this one
        sweeps = {name: values for name, values in swept.items() if name not in others}
        for values in itertools.product(*sweeps.values()):
            chosen = {name: value for name, value in given.items() if name not in others}
            chosen |= dict(zip(sweeps, values, strict=True))
            settings = continuous.settings_for(task, algo, chosen).starting({})
            label = " ".join([settings.algo, *(f"{name}={worded(settings.get(name))}" for name in sweeps)])
            if label in plans:
                raise ValueError(f"{label} is listed twice")
            variant = (settings.max_steps, settings.mask, settings.features, settings.low, settings.high)
            if variant not in tasks:
                tasks[variant] = continuous.seen_by(task, settings)
            suitability.check(tasks[variant], settings)
            plans[label] = tasks[variant], settings.spanning(*budget)
    return plans


def _baseline_plans(
    baselines: Any, learners: dict[str, tuple[Task, Settings]]
) -> dict[str, tuple[Task, Settings]]:
    """They come first, so that each learner is set against the first of them."""
    if not isinstance(baselines, Mapping):
        raise TypeError('baselines must name each policy: {"current rule": function}')
    (task, settings), *others = learners.values()
    if baselines and any(other.max_steps != task.max_steps for other, _ in others):
        raise ValueError("a baseline needs one time limit; do not sweep max_steps")
    for name in baselines.keys() & {*learners, *(chosen.algo for _, chosen in learners.values())}:
        raise ValueError(f"the baseline {name!r} has a learner's name")
    idle = Settings.of(
        "q-learning", {"alpha": 0, "epsilon": 0, "max_steps": settings.max_steps}, settings.gamma
    )
    return {str(name): (restricted(task, policy), idle) for name, policy in baselines.items()}


def _seeds(seeds: Any) -> Sequence[int]:
    if isinstance(seeds, numbers.Real | str):
        return range(checks.whole("seeds", seeds, 1, 10**9))
    checks.fits_in_memory("these seeds", 100 * len(seeds), "use fewer")
    listed = [checks.whole("a seed", seed, 0, 2**64 - 1) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(
            "seeds must list at least one seed and none twice: a repeated run is no new evidence"
        )
    return listed


def _check(
    task: Task, plans: dict[str, tuple[Task, Settings]], seeds: int, budget: Budget, workers: int
) -> None:
    if isinstance(task, LiveTask) and task.make is None:
        raise ValueError(
            f"each run needs its own {task.name}, and a copy would lose any edits; "
            "pass a function that makes the env: compare(lambda: gymnasium.make(...), ...)"
        )
    if budget.unit == "episodes":
        for variant in {own for own, _ in plans.values()}:
            refuse_endless(variant)
    tables = 2 * workers * max(suitability.bytes_per_run(own, settings) for own, settings in plans.values())
    per_run = log_bytes(budget) + task.states.count + 100
    runs = len(plans) * seeds
    checks.fits_in_memory(
        f"{runs:,} runs of {budget} on {task.name}", tables + runs * per_run, "use fewer seeds"
    )
