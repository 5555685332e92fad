"""How threads share an agent."""

import threading
import time

PAUSE_EVERY = 0.02
"""Seconds of learning between two pauses in which other threads may read."""


class Locks:
    """`state` is held to read or change anything. `work` is taken first, by whatever may replace parts.

    `learn` keeps `work` throughout and lets go of `state` between slices, so others can read meanwhile.
    """

    def __init__(self) -> None:
        self.work, self.state = threading.RLock(), threading.RLock()
        self.pause = threading.Condition(self.state)
        """A thread that waits on this condition releases `state`."""
        self._paused = time.monotonic()

    def let_others_read(self) -> None:
        """Pause briefly. Releasing the lock and retaking it at once would starve the waiting threads."""
        if time.monotonic() - self._paused > PAUSE_EVERY:
            if threading.active_count() > 1:
                self.pause.wait(5e-5)
            self._paused = time.monotonic()
