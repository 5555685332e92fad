"""How many steps to take at a time: enough for the chosen speed, and few enough to keep controls quick."""

import time

SLICE_SECONDS = 0.015
"""How long the learners may work before the page's messages are read again."""

FEWEST_STEPS, MOST_STEPS = 64, 2**22


class Pace:
    def __init__(self) -> None:
        self.speed: int | None = 300
        """Steps per second, or None for full speed."""
        self.restart()

    def restart(self) -> None:
        self._due = time.monotonic()
        self.forget_cost()

    def forget_cost(self) -> None:
        """Go back to a small slice, since a new setting can make a step a thousand times slower."""
        self.most = FEWEST_STEPS

    def note_cost(self, steps: int, seconds: float) -> None:
        """Adjust `most`, the limit on steps in a slice, to the time that the last slice took."""
        if steps == self.most or seconds > SLICE_SECONDS:
            self.most = min(
                max(int(steps * min(SLICE_SECONDS / max(seconds, 1e-6), 4)), FEWEST_STEPS), MOST_STEPS
            )

    def wait_seconds(self) -> float:
        """The seconds until the next step is due."""
        return max(self._due - time.monotonic(), 0.0) if self.speed else 0.0

    def take(self) -> int:
        """The number of steps for the next slice. Time lost to a stall is not made up for."""
        if self.speed is None:
            return self.most
        steps = min(max(round(self.speed * 2 * SLICE_SECONDS), 1), self.most)
        self._due = max(self._due, time.monotonic() - SLICE_SECONDS) + steps / self.speed
        return steps
