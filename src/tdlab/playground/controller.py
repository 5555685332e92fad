"""The state behind one browser tab: two learners on one maze, and the handlers of the page's messages."""

import dataclasses
import inspect
import time
from collections.abc import Callable
from typing import Any

from tdlab.base import checks
from tdlab.engine.budget import is_endless
from tdlab.playground import address, frames, mazes, messages
from tdlab.playground.compare import ComparisonProcess
from tdlab.playground.learner import DisplayedLearner
from tdlab.playground.optimum import BackgroundSolver, Optimum
from tdlab.playground.pace import Pace
from tdlab.playground.presets import PRESETS, setup_for
from tdlab.playground.setup import MAZE_SETTINGS, Setup
from tdlab.playground.undo import UndoStack

Send = Callable[[str], None]
SIDES = range(2)


class Controller:
    """The method `on_NAME` handles the message NAME. It gets the message's fields, and must check them."""

    def __init__(self, setup: Setup, send: Send) -> None:
        self._send, self._solver, self.pace = send, BackgroundSolver(), Pace()
        self._view, self._running = frames.VIEWS[0], False
        self._episodes_wanted: list[int] = []
        """After Episode is pressed, the number of episodes at which each learner stops."""
        self._optimum: Optimum | None = None
        self._comparison: ComparisonProcess | None = None
        self._undo = UndoStack()
        self._restart(setup)

    def handle(self, kind: object, fields: dict[str, Any]) -> None:
        """Call the handler of one message from the page."""
        known = [name.removeprefix("on_") for name in vars(Controller) if name.startswith("on_")]
        handler = getattr(self, f"on_{checks.one_of('message', kind, known)}")
        if fields.keys() != (wanted := inspect.signature(handler).parameters.keys()):
            raise ValueError(f"the message {kind!r} takes {', '.join(wanted) or 'no fields'}")
        handler(**fields)

    def on_run(self) -> None:
        self._running, self._episodes_wanted = True, []
        self.pace.restart()

    def on_pause(self) -> None:
        self._running, self._episodes_wanted = False, []

    def on_step(self) -> None:
        self.on_pause()
        for learner in self._learners:
            learner.learn(1)

    def on_episode(self) -> None:
        """Let each learner finish its episode. Another press before they are done adds one more episode."""
        if is_endless(self._learners[0].agent.task):
            raise ValueError("no episode can end until a goal is within reach. Step and Run still work")
        counts = self._episodes_wanted or [learner.agent.episodes for learner in self._learners]
        self._running, self._episodes_wanted = False, [count + 1 for count in counts]

    def on_restart(self) -> None:
        self._restart(self._setup)

    def on_speed(self, value: object) -> None:
        self.pace.speed = None if value is None else checks.whole("speed", value, 1, 10**9)
        self.pace.restart()

    def on_view(self, name: object) -> None:
        self._view = checks.one_of("view", name, frames.VIEWS)

    def on_set(self, name: object, value: object) -> None:
        setup = self._setup.with_number(name, value)
        if name == "seed":
            self._restart(setup)
        else:
            self._change(setup)

    def on_paint(self, cells: object, kind: object, stroke: object) -> None:
        """`stroke` is the same for all the cells of one drag."""
        before = self._setup
        if (maze := mazes.painted(before.maze, cells, kind)) != before.maze:
            self._change(dataclasses.replace(before, maze=maze))
            self._undo.push(before, was_painted=True, stroke=stroke)

    def on_undo(self) -> None:
        """Undoing a stroke keeps the present settings, and what was learned."""
        earlier, was_painted = self._undo.pop()
        if was_painted:
            maze = earlier.maze.replace(**{name: getattr(self._setup.maze, name) for name in MAZE_SETTINGS})
            self._change(dataclasses.replace(self._setup, maze=maze))
        else:
            self._open(earlier)

    def on_method(self, side: object, name: object) -> None:
        self._restart(self._setup.with_method(_side(side), name))

    def on_preset(self, name: object) -> None:
        self._replace(setup_for(mazes.named(checks.one_of("preset", name, PRESETS))))

    def on_open(self, content: object, name: object) -> None:
        self._replace(dataclasses.replace(self._setup, maze=mazes.uploaded(content, name), preset=""))

    def on_address(self, text: object, reloaded: object) -> None:
        """A page that has just loaded has no earlier maze to go back to."""
        (self._open if checks.flag("reloaded", reloaded) else self._replace)(address.read(text))

    def on_download_agent(self, side: object) -> None:
        name, data = f"{self._setup.methods[_side(side)]}.npz", self._learners[_side(side)].saved()
        self._send(messages.write("file", name=name, content=messages.content(data)))

    def on_compare(self) -> None:
        self.on_stop_comparing()
        self._comparison = ComparisonProcess(self._setup)

    def on_stop_comparing(self) -> None:
        if self._comparison:
            self._comparison.stop()

    def _replace(self, setup: Setup) -> None:
        before = self._setup
        self._open(setup)
        self._undo.push(before, was_painted=False)

    def _open(self, setup: Setup) -> None:
        self.on_stop_comparing()
        self._running, self._comparison = False, None
        self._restart(setup)

    def _restart(self, setup: Setup) -> None:
        """Replace both learners with new ones, so that neither has a head start."""
        self._learners, self._setup = [DisplayedLearner(setup, side) for side in SIDES], setup
        self._episodes_wanted = []
        self.pace.restart()

    def _change(self, setup: Setup) -> None:
        """Apply a new setup to both learners, keeping what they have learned."""
        for learner in self._learners:
            learner.follow(setup)
        self._setup = setup
        self.pace.forget_cost()

    def wait_seconds(self) -> float | None:
        """The seconds until there is learning to do, or None while paused."""
        if self._episodes_wanted:
            return 0.0
        return self.pace.wait_seconds() if self._running else None

    def work(self) -> bool:
        """Learn for one time slice if that is due. Returns whether there is anything new to show."""
        learns = self.wait_seconds() == 0
        if learns:
            self._learn()
        known, self._optimum = self._optimum, self._solver.answer(self._setup.maze, self._setup.epsilon)
        reported = self._comparison is not None and self._comparison.poll()
        return learns or reported or known is not self._optimum

    def _learn(self) -> None:
        started = time.perf_counter()
        if wanted := self._episodes_wanted:
            taken = [self._learners[side].learn_until(wanted[side], self.pace.most) for side in SIDES]
            steps = min(filter(None, taken), default=0)
            if [learner.agent.episodes for learner in self._learners] == wanted:
                self.on_pause()
        else:
            steps = self.pace.take()
            for learner in self._learners:
                learner.learn(steps)
        self.pace.note_cost(steps, time.perf_counter() - started)

    def frame(self) -> dict[str, Any]:
        """Everything that the page needs to draw the current state."""
        optimum = self._solver.answer(self._setup.maze, self._setup.epsilon)
        return {
            "setup": self._setup.plain,
            "address": address.write(self._setup),
            "canUndo": bool(self._undo),
            "running": self.wait_seconds() is not None,
            "speed": self.pace.speed,
            "view": self._view,
            "learners": [frames.of_learner(learner, self._view, optimum) for learner in self._learners],
            "optimum": frames.of_optimum(optimum),
            "comparison": self._comparison and self._comparison.report_for(self._setup),
        }

    def close(self) -> None:
        self.on_stop_comparing()
        self._solver.close()


def _side(side: object) -> int:
    return checks.whole("side", side, SIDES[0], SIDES[-1])
