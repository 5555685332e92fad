"""A user's compiled simulator as an env of the loop.

It is called through its address, so the loop is compiled and cached once for all simulators.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tdlab.kernel.bits import rarely, signed
from tdlab.kernel.compiler import inlined
from tdlab.kernel.dynamics import Env
from tdlab.kernel.part import Array
from tdlab.kernel.run import FAULT, Outcome, Run, halt

RESET = -1
"""In place of an action."""

GOES_ON, TERMINATED, FAILED = range(3)
"""What the function returns. Its arguments are the action, then the addresses of the arrays below."""


@intrinsic  # type: ignore[untyped-decorator]
def _call(typing: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, listed = ir.IntType(64), cgutils.unpack_tuple(builder, values[1])
        function = builder.inttoptr(values[0], ir.FunctionType(word, [word] * len(listed)).as_pointer())
        return builder.call(function, listed)

    return types.int64(types.int64, arguments), generate


@inlined
def _at(array: Array) -> int:
    return signed(array.ctypes.data)


class Simulated(Env):
    """It is its own observation. A call that fails changes no state, so Python can repeat it."""

    function: int
    words: Array
    arriving: Array  # the next state, until the call is sure to succeed
    stream: Array
    legal: Array
    reward: Array
    before: Array  # the stream before the last call, then that call's action

    def call(self, run: Run, action: int) -> int:
        for place in range(len(self.stream)):
            self.before[place] = self.stream[place]
        self.before[-1] = action
        arrays = (_at(self.words), _at(self.arriving), _at(self.stream), _at(self.legal), _at(self.reward))
        answer: int = _call(self.function, (action, *arrays))
        if rarely(answer == FAILED):
            halt(run, FAULT)
        return answer

    def reset(self, run: Run) -> Any:
        self.call(run, RESET)
        return self

    def step(self, run: Run, action: int) -> Outcome:
        terminated = self.call(run, action) == TERMINATED
        return Outcome(self, self.reward[0], terminated, False, False)

    def has_failed(self, run: Run) -> bool:
        return run.status == FAULT
