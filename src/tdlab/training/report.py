"""What `train` says about its search, in words and as the rows of `agent.search`."""

import math
from collections.abc import Iterator
from typing import Any

from tdlab.agents.agent import Agent
from tdlab.config.schedules import Schedule
from tdlab.config.settings import SETTINGS, worded
from tdlab.evaluation import rollouts
from tdlab.stats.intervals import Mean
from tdlab.training.rounds import MOST_SLOW_ROLLOUT_STEPS
from tdlab.training.search import NOTABLE_GAP, Search
from tdlab.training.trials import Trial


def rows(search: Search, best: Trial) -> list[dict[str, Any]]:
    """A row for each trial, as JSON can hold it, with the settings that some trial did not leave alone."""
    every = [trial.settings.in_force() for trial in search.trials]
    moved = {name for trial in search.trials for name in trial.settings.given} | {"gamma"}
    names = [name for name in (*SETTINGS, *sorted(moved - SETTINGS.keys())) if name in moved]
    return [
        {
            "round": trial.round,
            "algo": trial.settings.algo,
            "recipe": trial.candidate.recipe and trial.candidate.recipe.name,
            **{name: _plain(settings.get(name)) for name in names},
            "steps": trial.steps,
            "score": trial.mean if math.isfinite(trial.mean) else str(trial.mean),
            "chosen": trial is best,
        }
        for trial, settings in zip(search.trials, every, strict=True)
    ]


def _plain(value: Any) -> Any:
    if isinstance(value, Schedule):
        return value.text()
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return value if isinstance(value, int | float | None) else worded(value)


def conclusion(search: Search, best: Trial, agent: Agent, call: str) -> Iterator[str]:
    if len(search.trials) > 1:
        yield f"Chose {agent.algo} after {agent.steps:,} steps, from {len(search.trials)} trials:"
    yield f"{agent.settings}{_learning_aids(best, agent)}"
    if stopped := agent.history.stopped:
        yield f"Stopped by {stopped} after {agent.steps:,} steps."
    yield f"To repeat it: {call}"
    if search.gap is not None and not search.is_within(NOTABLE_GAP):
        size = f"{search.gap:.3g}" if math.isfinite(search.gap) else "far"
        yield f"The search ended {size} short of the optimum. More seconds or steps would help."
    elif search.gap is None and search.is_improving:
        yield "The policy was still improving when the search ended. More seconds or steps would help."


def _learning_aids(best: Trial, agent: Agent) -> str:
    aids = []
    if best.settings.gamma != agent.gamma:
        aids.append(f"at gamma {best.settings.gamma:g}")
    if best.settings.max_steps not in (None, agent.settings.max_steps):
        aids.append(f"with a restart every {best.settings.max_steps:,} steps")
    return f" (it learned {' and '.join(aids)})" if aids else ""


def from_rollouts(agent: Agent) -> str:
    """For a slow env, where the steps of `evaluate` have no fixed limit."""
    plan = rollouts.Plan(agent.gamma, steps=MOST_SLOW_ROLLOUT_STEPS)
    with rollouts.spare_env(agent.task.as_gym(), agent.driver.live) as env:
        choose = rollouts.greedy_policy(agent.batch, env)
        played = rollouts.live_rollouts(agent.task, env, choose, plan, agent.seed, agent.mask)
    if not len(played.returns):
        return f"No fresh rollout ended within {plan.steps:,} steps. agent.evaluate() plays longer ones."
    lines = {f"Value from the start (γ={agent.gamma:g})": played.discounted, "Return": played.returns}
    figures = [f"{title}: {_with_interval(Mean.of(samples))}" for title, samples in lines.items()]
    return f"{'. '.join(figures)}. From {len(played.returns):,} fresh rollouts."


def from_history(agent: Agent) -> str:
    returns = agent.history.returns
    late = returns[-max(len(returns) // 10, 1) :]
    seen = f"Its last {len(late):,} episodes returned {late.mean():.4g} on average. " if len(late) else ""
    return f"{seen}agent.evaluate() scores the result, which takes more steps of the env."


def _with_interval(mean: Mean) -> str:
    interval = f" (95% interval {mean.low:.4g} to {mean.high:.4g})" if mean.low < mean.high else ""
    return f"{mean.value:.4g}{interval}"
