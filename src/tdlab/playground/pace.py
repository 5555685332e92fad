"""How many steps to take now: enough for the chosen speed, and few enough that controls answer at once."""

import time

STRETCH = 0.015
"""The seconds that the learners may work before the page is listened to again."""

FEWEST, MOST = 64, 2**22


class Pace:
    def __init__(self) -> None:
        self.speed: int | None = 300
        """Steps a second; None is as many as the engine can."""
        self.restart()

    def restart(self) -> None:
        self._due = time.monotonic()
        self.forget_cost()

    def forget_cost(self) -> None:
        """A change of settings can make a step a thousand times dearer."""
        self.most = FEWEST

    def note_cost(self, steps: int, seconds: float) -> None:
        if steps == self.most or seconds > STRETCH:
            self.most = min(max(int(steps * min(STRETCH / max(seconds, 1e-6), 4)), FEWEST), MOST)

    def rest(self) -> float:
        """The seconds until the next step is due."""
        return max(self._due - time.monotonic(), 0.0) if self.speed else 0.0

    def take(self) -> int:
        """The steps for one stretch. Time lost to a stall is not made up for."""
        if self.speed is None:
            return self.most
        steps = min(max(round(self.speed * 2 * STRETCH), 1), self.most)
        self._due = max(self._due, time.monotonic() - STRETCH) + steps / self.speed
        return steps
