"""Showing the progress of long work on standard error."""

import sys
import time
from typing import Any, Self

from tdlab.base import notebook
from tdlab.base.markup import tag

BAR_AFTER, LINE_EVERY = 1.0, 5.0
"""The seconds before a bar appears, and the seconds between plain lines."""

announce_compiling = False
"""The command turns this on, because there a silent pause looks like a fault."""


def compiling() -> None:
    """Say, once, that compiling has begun."""
    global announce_compiling
    if announce_compiling:
        announce_compiling = False
        print("Compiling, which takes a few seconds the first time.", file=sys.stderr)


class Progress:
    """A bar in a terminal or a notebook; elsewhere, a plain line now and then."""

    def __init__(self, doing: str, total: int, unit: str, shown: bool = True) -> None:
        self._doing, self._total, self._unit = doing, total, unit
        self._shown, self._started = shown, time.monotonic()
        self._due = self._started + BAR_AFTER
        self._bar: Any = None
        self._output, self._reported = notebook.Output(), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._output.clear()
        if self._bar is not None:
            self._bar.stop()

    def update(self, done: int) -> None:
        if not self._shown or (now := time.monotonic()) < self._due:
            return
        line = f"{self._doing}: {done:,} of {self._total:,} {self._unit}"
        if notebook.is_running():
            bar = tag("progress", value=str(done), max=str(self._total))
            self._output.show(line, str(tag("div", bar, f" {line}")))
            self._due = now + 0.2
        elif sys.stderr.isatty():
            if self._bar is None:
                self._start_bar()
            self._bar.update(self._bar.task_ids[0], completed=done, refresh=True)
            self._due = now + 0.1
        elif now >= self._started + LINE_EVERY and done > self._reported:
            self._reported = done
            print(line, file=sys.stderr)
            self._due = now + LINE_EVERY

    def _start_bar(self) -> None:
        from rich import console, progress

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn(f"{{task.completed:,}} of {self._total:,} {self._unit}"),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        )
        self._bar.add_task(self._doing, total=self._total)
        self._bar.start()
