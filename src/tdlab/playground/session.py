"""One tab's thread. It alone touches the lesson, so the server never waits for learning or compiling."""

import contextlib
import logging
import math
import queue
import threading
import time
from collections.abc import Iterator

from tdlab.base import checks
from tdlab.playground import frames, messages
from tdlab.playground.controller import Lesson, Send
from tdlab.playground.setup import Setup

FRAME_EVERY, POLL_EVERY = 1 / 30, 0.05
"""In seconds: a frame while it learns, and a look at the solver and the comparison while it does not."""


class Session(threading.Thread):
    """The page asks for each frame with "ready", so that a slow or hidden page is never flooded.

    Any message may have an `id`. A frame's `done` is the id of the last message that it takes in.
    """

    def __init__(self, setup: Setup, send: Send) -> None:
        super().__init__(name="tdlab-session", daemon=True)
        self._setup, self._send = setup, send
        self._inbox: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._page_is_ready, self._has_news, self._done = True, True, 0
        self._next_frame = 0.0

    def post(self, text: str | None) -> None:
        self._inbox.put(text)

    def close(self) -> None:
        self._closed.set()

    def run(self) -> None:
        self._send(messages.write("menus", **frames.menus()))
        with contextlib.closing(Lesson(self._setup, self._send)) as lesson:
            while not self._closed.is_set():
                self._show(lesson)
                if self._listen(lesson):
                    self._show(lesson)
                with self._reporting(lesson, pausing=True):
                    self._has_news |= lesson.work()

    def _listen(self, lesson: Lesson) -> bool:
        """Wait until there is work, obey the messages that have come, and say whether there were any."""
        rest = lesson.rest()
        try:
            texts = [self._inbox.get(timeout=min(POLL_EVERY, math.inf if rest is None else rest))]
        except queue.Empty:
            return False
        for text in texts + [self._inbox.get() for _ in range(self._inbox.qsize())]:
            if not self._closed.is_set():
                with self._reporting(lesson):
                    self._obey(lesson, text)
        return True

    def _obey(self, lesson: Lesson, text: str | None) -> None:
        fields = messages.read(text)
        if (kind := fields.pop("type", None)) == "ready":
            self._page_is_ready = True
            return
        self._done = checks.whole("id", fields.pop("id", self._done))
        self._has_news, self._next_frame = True, 0.0
        lesson.obey(kind, fields)

    def _show(self, lesson: Lesson) -> None:
        if self._page_is_ready and self._has_news and (now := time.monotonic()) >= self._next_frame:
            self._page_is_ready, self._has_news, self._next_frame = False, False, now + FRAME_EVERY
            self._send(messages.write("frame", done=self._done, **lesson.frame()))

    @contextlib.contextmanager
    def _reporting(self, lesson: Lesson, pausing: bool = False) -> Iterator[None]:
        """Whatever goes wrong, the page is told and the lesson goes on."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, ValueError | TypeError | OverflowError | RecursionError):
                logging.getLogger(__name__).exception("The playground could not do what was asked.")
            self._send(messages.write("problem", text=str(error)[:500]))
            self._has_news = True
            if pausing:
                lesson.on_pause()
