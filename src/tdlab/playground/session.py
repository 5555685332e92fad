"""The thread of one tab. Only it uses the controller, so the server never waits for learning."""

import contextlib
import logging
import math
import queue
import threading
import time
from collections.abc import Iterator

from tdlab.base import checks
from tdlab.playground import frames, messages
from tdlab.playground.controller import Controller, Send
from tdlab.playground.setup import Setup

FRAME_EVERY, POLL_EVERY = 1 / 30, 0.05
"""Seconds between frames while learning, and between checks on the solver and comparison while idle."""


class Session(threading.Thread):
    """The page asks for each frame with "ready", so that a slow or hidden page is never flooded.

    Any message may have an `id`. A frame's `done` is the id of the last message that it reflects.
    """

    def __init__(self, setup: Setup, send: Send) -> None:
        super().__init__(name="tdlab-session", daemon=True)
        self._setup, self._send = setup, send
        self._inbox: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._page_is_ready, self._has_changed, self._done = True, True, 0
        self._next_frame = 0.0

    def post(self, text: str | None) -> None:
        self._inbox.put(text)

    def close(self) -> None:
        self._closed.set()

    def run(self) -> None:
        self._send(messages.write("menus", **frames.menus()))
        with contextlib.closing(Controller(self._setup, self._send)) as controller:
            while not self._closed.is_set():
                self._show(controller)
                if self._listen(controller):
                    self._show(controller)
                with self._reporting(controller, pausing=True):
                    self._has_changed |= controller.work()

    def _listen(self, controller: Controller) -> bool:
        """Wait until learning is due or messages arrive, and handle them. Returns whether any arrived."""
        wait = controller.wait_seconds()
        try:
            texts = [self._inbox.get(timeout=min(POLL_EVERY, math.inf if wait is None else wait))]
        except queue.Empty:
            return False
        for text in texts + [self._inbox.get() for _ in range(self._inbox.qsize())]:
            if not self._closed.is_set():
                with self._reporting(controller):
                    self._handle(controller, text)
        return True

    def _handle(self, controller: Controller, text: str | None) -> None:
        fields = messages.read(text)
        if (kind := fields.pop("type", None)) == "ready":
            self._page_is_ready = True
            return
        self._done = checks.whole("id", fields.pop("id", self._done))
        self._has_changed, self._next_frame = True, 0.0
        controller.handle(kind, fields)

    def _show(self, controller: Controller) -> None:
        if self._page_is_ready and self._has_changed and (now := time.monotonic()) >= self._next_frame:
            self._page_is_ready, self._has_changed, self._next_frame = False, False, now + FRAME_EVERY
            self._send(messages.write("frame", done=self._done, **controller.frame()))

    @contextlib.contextmanager
    def _reporting(self, controller: Controller, pausing: bool = False) -> Iterator[None]:
        """Send any error to the page as a message, and keep the session running."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, ValueError | TypeError | OverflowError | RecursionError):
                logging.getLogger(__name__).exception("The playground could not do what was asked.")
            self._send(messages.write("problem", text=str(error)[:500]))
            self._has_changed = True
            if pausing:
                controller.on_pause()
