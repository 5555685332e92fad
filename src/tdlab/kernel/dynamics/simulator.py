"""A user's compiled simulator as an env of the loop.

It is called through its address, so the loop is compiled and cached once for all simulators.
"""

from typing import Any

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import call, rarely, where_is
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.run import FAULT, EnvState, Outcome, halt

RESET = -1
"""In place of an action."""

GOES_ON, TERMINATED, FAILED = range(3)
"""What the function returns. FAILED means that the user's code has raised."""


class Simulated(Env):
    """The part also serves as the observation.

    Where compiled code fails a check, `function` lets Python make the call.
    """

    function: int
    state: Array
    words: Array  # what the agent sees of the state
    floats: Array  # the same memory as `words`
    is_real: Array
    stream: Array
    legal: Array
    reward: Array  # and, in a game, the turn's signal
    before: Array  # the stream before the last call, from which Python can repeat it

    def seen(self, observation: int) -> Any:
        return self

    def coordinate(self, d: int) -> float:
        return float(self.floats[d] if self.is_real[d] else self.words[d])

    def call(self, run: EnvState, action: int) -> int:
        for place in range(len(self.stream)):
            self.before[place] = self.stream[place]
        arrays = (
            where_is(self.state),
            where_is(self.words),
            where_is(self.stream),
            where_is(self.legal),
            where_is(self.reward),
            where_is(self.before),
        )
        answer: int = call(self.function, (action, *arrays))
        if rarely(answer == FAILED):
            halt(run, FAULT)
        return answer

    def reset(self, run: EnvState) -> Any:
        self.call(run, RESET)
        return self

    def step(self, run: EnvState, action: int) -> Outcome:
        terminated = self.call(run, action) == TERMINATED
        return Outcome(self, self.reward[0], terminated, False, False)

    def has_failed(self, run: EnvState) -> bool:
        return run.status == FAULT
