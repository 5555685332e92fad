"""Two learners on one maze, and what the page can ask of them."""

import dataclasses
import inspect
import time
from collections.abc import Callable
from typing import Any

from tdlab.base import checks
from tdlab.playground import frames, mazes, messages
from tdlab.playground.compare import Trial
from tdlab.playground.learner import Pupil
from tdlab.playground.optimum import Optimum, Solver
from tdlab.playground.pace import Pace
from tdlab.playground.presets import PRESETS, setup_for
from tdlab.playground.setup import Setup

Send = Callable[[str], None]
SIDES = range(2)


class Lesson:
    """Each `on_` method answers the message of that name, whose fields are its arguments, unchecked."""

    def __init__(self, setup: Setup, send: Send) -> None:
        self._send, self._solver, self.pace = send, Solver(), Pace()
        self._view, self._running = frames.VIEWS[0], False
        self._episodes_wanted: list[int] = []
        """After a press of Episode: the count at which each learner stops."""
        self._optimum: Optimum | None = None
        self._trial: Trial | None = None
        self._begin(setup)

    def obey(self, kind: object, fields: dict[str, Any]) -> None:
        known = [name.removeprefix("on_") for name in vars(Lesson) if name.startswith("on_")]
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
        for pupil in self._pupils:
            pupil.learn(1)

    def on_episode(self) -> None:
        """Each learner finishes its episode. A press while they are at it adds one."""
        counts = self._episodes_wanted or [pupil.agent.episodes for pupil in self._pupils]
        self._running, self._episodes_wanted = False, [count + 1 for count in counts]

    def on_restart(self) -> None:
        self._begin(self._setup)

    def on_speed(self, value: object) -> None:
        self.pace.speed = None if value is None else checks.whole("speed", value, 1, 10**9)
        self.pace.restart()

    def on_view(self, name: object) -> None:
        self._view = checks.one_of("view", name, frames.VIEWS)

    def on_set(self, name: object, value: object) -> None:
        (self._begin if name == "seed" else self._change)(self._setup.with_number(name, value))

    def on_paint(self, cells: object, kind: object) -> None:
        self._change(dataclasses.replace(self._setup, maze=mazes.painted(self._setup.maze, cells, kind)))

    def on_method(self, side: object, name: object) -> None:
        self._begin(self._setup.with_method(_side(side), name))

    def on_preset(self, name: object) -> None:
        self._open(setup_for(mazes.named(checks.one_of("preset", name, PRESETS))))

    def on_open(self, content: object, toml: object) -> None:
        self._open(dataclasses.replace(self._setup, maze=mazes.uploaded(content, toml), preset=""))

    def on_download_maze(self) -> None:
        self._send_file(mazes.FILE_NAME, mazes.as_toml(self._setup.maze).encode())

    def on_download_agent(self, side: object) -> None:
        self._send_file(f"{self._setup.methods[_side(side)]}.npz", self._pupils[_side(side)].saved())

    def on_compare(self) -> None:
        self.on_stop_comparing()
        self._trial = Trial(self._setup)

    def on_stop_comparing(self) -> None:
        if self._trial:
            self._trial.stop()

    def _send_file(self, name: str, data: bytes) -> None:
        self._send(messages.write("file", name=name, content=messages.content(data)))

    def _open(self, setup: Setup) -> None:
        self.on_stop_comparing()
        self._running, self._trial = False, None
        self._begin(setup)

    def _begin(self, setup: Setup) -> None:
        """Both start afresh, so that neither has a head start."""
        self._pupils, self._setup = [Pupil(setup, side) for side in SIDES], setup
        self._episodes_wanted = []
        self.pace.restart()

    def _change(self, setup: Setup) -> None:
        for pupil in self._pupils:
            pupil.follow(setup)
        self._setup = setup
        self.pace.forget_cost()

    def rest(self) -> float | None:
        """The seconds until there is learning to do, or None while paused."""
        return 0.0 if self._episodes_wanted else self.pace.rest() if self._running else None

    def work(self) -> bool:
        """Learn for a moment if that is due, and say whether there is anything new to show."""
        learns = self.rest() == 0
        if learns:
            self._learn()
        known, self._optimum = self._optimum, self._solver.answer(self._setup.maze, self._setup.epsilon)
        reported = self._trial is not None and self._trial.poll()
        return learns or reported or known is not self._optimum

    def _learn(self) -> None:
        started = time.perf_counter()
        if wanted := self._episodes_wanted:
            taken = [self._pupils[side].learn_until(wanted[side], self.pace.most) for side in SIDES]
            steps = min(filter(None, taken), default=0)
            if [pupil.agent.episodes for pupil in self._pupils] == wanted:
                self.on_pause()
        else:
            steps = self.pace.take()
            for pupil in self._pupils:
                pupil.learn(steps)
        self.pace.note_cost(steps, time.perf_counter() - started)

    def frame(self) -> dict[str, Any]:
        optimum = self._solver.answer(self._setup.maze, self._setup.epsilon)
        return {
            "setup": self._setup.plain(),
            "running": self.rest() is not None,
            "speed": self.pace.speed,
            "view": self._view,
            "learners": [frames.of_pupil(pupil, self._view, optimum) for pupil in self._pupils],
            "optimum": frames.of_optimum(optimum),
            "trial": self._trial and self._trial.report_for(self._setup),
        }

    def close(self) -> None:
        self.on_stop_comparing()
        self._solver.close()


def _side(side: object) -> int:
    return checks.whole("side", side, SIDES[0], SIDES[-1])
