"""Running the comparison over many seeds in a separate process, so that it can be stopped at any moment."""

import contextlib
import dataclasses
import multiprocessing
import signal
from multiprocessing.connection import Connection

from tdlab.base import interrupts
from tdlab.config.settings import worded
from tdlab.playground.compare_results import Report, reports
from tdlab.playground.methods import METHODS
from tdlab.playground.setup import SEEDS, Setup


class ComparisonProcess:
    """A comparison of the page's two methods, and its latest report."""

    def __init__(self, setup: Setup) -> None:
        context = multiprocessing.get_context("spawn")
        self._reports, sender = context.Pipe(duplex=False)
        bare = dataclasses.replace(setup, maze=setup.maze.replace())  # without its model, which is large
        self._process = context.Process(target=_work, args=(bare, sender), daemon=True)
        with interrupts.hidden_from_children():
            self._process.start()
        sender.close()
        self._inputs = _inputs(setup)
        self.report = _heading(setup) | {"seeds": 0, "running": True}

    def report_for(self, setup: Setup) -> Report:
        """The latest report, marked stale if this setup would give different runs."""
        return self.report | {"stale": _inputs(setup) != self._inputs}

    def poll(self) -> bool:
        """Receive the next report, if one has arrived. Returns whether one had."""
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


def _inputs(setup: Setup) -> tuple[object, ...]:
    """Everything that the comparison's runs depend on. The page's seed is not part of it."""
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


def _work(setup: Setup, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then stops this
    with contextlib.suppress(BrokenPipeError):
        try:
            for report in reports(setup):
                sender.send(report)
        except (ValueError, TypeError) as error:
            sender.send({"problem": str(error)})
