"""The comparison over many seeds. It has a process of its own, which can be stopped at any moment."""

import contextlib
import dataclasses
import itertools
import multiprocessing
import signal
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from tdlab.agents.budget import is_endless
from tdlab.agents.settings import worded
from tdlab.envs.resolve import resolve
from tdlab.experiments.arm import known_mean
from tdlab.experiments.compare import compare
from tdlab.experiments.measures import MEASURES, Measure
from tdlab.intervals import Mean
from tdlab.kernel.part import Array
from tdlab.playground import wire
from tdlab.playground.curve import CURVES
from tdlab.playground.methods import METHODS
from tdlab.playground.setup import SEEDS, Setup

SHOWN = {
    "mean_return": MEASURES["mean_return"],
    "mean_length": Measure("Steps per episode"),
    "goal_share": MEASURES["goal_share"],
    "hazards": MEASURES["hazards"],
    "greedy_return": Measure("Greedy return, if no loop"),
    "greedy_loops": MEASURES["greedy_loops"],
    "diverged": Measure("Runs that diverged", is_share=True),
}
YES_OR_NO = ("greedy_loops", "diverged")
STAGES = (0, 10, 50, *range(100, SEEDS + 1, 100))
"""The counts of seeds after which there is a report."""

Report = dict[str, Any]


class Trial:
    def __init__(self, setup: Setup) -> None:
        context = multiprocessing.get_context("spawn")
        self._reports, outlet = context.Pipe(duplex=False)
        bare = dataclasses.replace(setup, maze=setup.maze.replace())  # without its model, which is large
        self._process = context.Process(target=_work, args=(bare, outlet), daemon=True)
        self._process.start()
        outlet.close()
        self._question = _question(setup)
        self.report = _heading(setup) | {"seeds": 0, "running": True}

    def report_for(self, setup: Setup) -> Report:
        """It is stale while the page's setup would give other runs."""
        return self.report | {"stale": _question(setup) != self._question}

    def poll(self) -> bool:
        """Take in the next report, and say whether there was one."""
        if not (self.report["running"] and self._reports.poll()):
            return False
        try:
            self.report |= self._reports.recv()
        except EOFError:
            self.report["problem"] = "the comparison ended early"
        if "problem" in self.report or self.report["seeds"] == SEEDS:
            self.stop()
        return True

    def stop(self) -> None:
        self.report["running"] = False
        self._process.kill()
        self._process.join()
        self._reports.close()


def _question(setup: Setup) -> tuple[object, ...]:
    """All that the runs depend on, which leaves out the seed."""
    learners = [setup.learner(side) for side in range(len(setup.methods))]
    return setup.maze.text, setup.maze.settings, learners, setup.episodes


def _heading(setup: Setup) -> Report:
    numbers = {
        "α": setup.alpha,
        "γ": setup.maze.gamma,
        "ε": setup.epsilon,
        "λ": setup.lam,
        "slip": setup.maze.slip,
    }
    about = ", ".join(f"{name} {worded(value)}" for name, value in numbers.items())
    return {
        "titles": [METHODS[method].title for method in setup.methods],
        "about": f"{setup.episodes} episodes each on {setup.maze.name}, with {about}",
        "of": SEEDS,
    }


def _work(setup: Setup, outlet: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then stops this
    with contextlib.suppress(BrokenPipeError):
        try:
            for report in reports(setup):
                outlet.send(report)
        except (ValueError, TypeError) as error:
            outlet.send({"problem": str(error)})


def reports(setup: Setup) -> Iterator[Report]:
    """The figures so far, after each stage."""
    if is_endless(resolve(setup.maze)):
        raise ValueError(
            f"no episode of {setup.maze.name} can end: its goal is missing or out of reach. "
            "Paint a goal, or a way to one"
        )
    sides: list[dict[str, Array]] = [{} for _ in setup.methods]
    for first, last in itertools.pairwise(STAGES):
        for side, runs in enumerate(sides):
            algo, settings = setup.learner(side)
            seeds = range(first, last)
            result = compare(
                setup.maze, algo, seeds=seeds, episodes=setup.episodes, progress=False, **settings
            )
            curves = {name: getattr(result[algo], name) for name in CURVES}
            measures = result.per_run[0] | {
                "mean_length": known_mean(curves["lengths"], axis=1),
                "diverged": result[algo].diverged,
            }
            for name, more in (measures | curves).items():
                runs[name] = np.concatenate([runs[name], more]) if first else more
        episodes = np.arange(1, setup.episodes + 1)
        diverged = [int(runs["diverged"].sum()) for runs in sides]
        shown = [name for name in SHOWN if name in sides[0] and (name != "diverged" or any(diverged))]
        yield {
            "seeds": last,
            "diverged": diverged,
            "curves": [
                {name: wire.curve(episodes, known_mean(runs[name], axis=0)) for name in CURVES}
                for runs in sides
            ],
            "rows": [_row(name, *(runs[name] for runs in sides)) for name in shown],
        }


def _row(name: str, left: Array, right: Array) -> Report:
    """As in `compare`: they differ if the interval of their difference, seed by seed, excludes 0."""
    means = list(map(Mean.of_share if name in YES_OR_NO else Mean.of, (left, right)))
    difference = Mean.of_difference(right, left)
    return {
        "title": SHOWN[name].title,
        "share": SHOWN[name].is_share,
        "means": list(map(_interval, means)),
        "counts": [mean.count for mean in means],
        "difference": _interval(difference),
        "differs": difference.excludes_zero,
    }


def _interval(mean: Mean) -> list[float | None]:
    return [wire.finite(figure) for figure in (mean.value, mean.low, mean.high)]
