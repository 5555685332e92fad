"""A simulator as a task: compiled where that is certain to change nothing, otherwise run as Python."""

import dataclasses
import functools
import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from tdlab.envs.gym.contract import copied
from tdlab.envs.simulator import verify
from tdlab.envs.simulator.compiling import Compiled, compile_simulator
from tdlab.envs.simulator.simulator import Simulator, SimulatorEnv
from tdlab.envs.task import DEFAULT_GAMMA, GymTask, Task
from tdlab.jit import user_functions
from tdlab.kernel.dynamics.simulator import RESET
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.run import ENV, streams
from tdlab.spaces.box import numbers_in
from tdlab.spaces.labels import GrowingLabels, frozen


@dataclass(frozen=True, eq=False, kw_only=True)
class CompiledSimulatorTask(Task):
    simulator: Simulator
    compiled: Compiled
    fingerprint: Hashable

    def env_for(self, seeds: Sequence[int]) -> Env:
        return self.compiled.env(streams(seeds, ENV))

    def changed_source(self) -> Any:
        """The simulator, if a global that its functions read has changed since they were compiled."""
        return self.simulator if _fingerprint(self.simulator) != self.fingerprint else None

    def require_form(self, state: Any) -> None:
        if len(numbers := list(numbers_in(state))) != self.compiled.width or any(
            isinstance(x, str) for x in numbers
        ):
            raise ValueError(f"its states are {self.compiled.width} numbers, and {state!r} is not")

    def repeat_failure(self, env: Any, run: int) -> NoReturn:
        """Make the call that failed again, in Python, so that the user gets their own exception."""
        python, action = SimulatorEnv(self.simulator), int(env.before[run, -1].view("i8"))
        python.words, python.state = env.before[run, :-1], self.compiled.state(env.words[run])
        before = frozen(python.state)
        frozen(
            python.reset()[0] if action == RESET else python.step(copied(self.simulator.actions[action]))[0]
        )
        raise ValueError(
            f"{self.name} fails when compiled, and not in Python, after state {before!r}; "
            "run it as Python with Simulator(..., compile=False)"
        )


def from_simulator(simulator: Simulator, exactly: bool = False) -> Task:
    """A table needs states to agree `exactly`, since they are its keys. Features allow for rounding."""
    fingerprint = _fingerprint(simulator)
    compiled, calls = _compiled(_Key(fingerprint, simulator))
    if exactly:
        compiled = _compiled_exactly(_Key(fingerprint, simulator))
    ends = any(call.terminated for call in calls)
    common: dict[str, Any] = {
        "name": simulator.name,
        "states": GrowingLabels(),
        "actions": simulator.numbered_actions,
        "gamma": DEFAULT_GAMMA if simulator.gamma is None else simulator.gamma,
        "max_steps": simulator.max_steps,
        "simulator": simulator,
        "looks_endless": not ends,
    }
    if isinstance(compiled, str):
        return PythonSimulatorTask(
            **common, how=f"run as Python, since {compiled}", make=lambda: SimulatorEnv(simulator)
        )
    return CompiledSimulatorTask(**common, how="compiled", compiled=compiled, fingerprint=fingerprint)


@dataclass(frozen=True, eq=False, kw_only=True)
class PythonSimulatorTask(GymTask):
    simulator: Simulator

    def configured(self, max_steps: int | None, mask: bool) -> Self:
        return Task.configured(self, max_steps, mask)  # its env has no limit of its own


def _fingerprint(simulator: Simulator) -> Hashable:
    return user_functions.fingerprint(
        [list(simulator.functions.items()), frozen(simulator.actions), simulator.max_steps, simulator.compile]
    )


@dataclass(frozen=True)
class _Key:
    fingerprint: Hashable
    simulator: Simulator = dataclasses.field(compare=False)


@functools.cache
def _compiled(key: _Key) -> tuple[Compiled | str, list[verify.Call]]:
    """The compiled simulator or why there is none, and its trial.

    It is kept for good, since runs know it only by its address.
    """
    simulator, calls = key.simulator, verify.trial(key.simulator)
    reason = verify.escape(simulator, calls)
    if reason is None and not simulator.compile:
        return "compile is off", calls
    if reason is None:
        try:
            compiled = compile_simulator(simulator)
            if (reason := verify.disagreement(compiled, calls, exactly=False)) is None:
                return compiled, calls
        except user_functions.Uncompilable as error:
            reason = str(error)
    return _announced(simulator, reason), calls


@functools.cache
def _compiled_exactly(key: _Key) -> Compiled | str:
    compiled, calls = _compiled(key)
    reason = None if isinstance(compiled, str) else verify.disagreement(compiled, calls, exactly=True)
    return compiled if reason is None else _announced(key.simulator, reason)


def _announced(simulator: Simulator, reason: str) -> str:
    print(f"{simulator.name} runs as Python, since {reason}", file=sys.stderr)
    return reason


def trial_states(simulator: Simulator) -> list[Any]:
    return [call.state for call in _compiled(_Key(_fingerprint(simulator), simulator))[1]]
