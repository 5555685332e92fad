"""A simulator as a task: compiled where that is certain to change nothing, otherwise run as Python."""

import dataclasses
import functools
import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from tdlab.envs import simulator_check
from tdlab.envs.labels import Found, frozen
from tdlab.envs.simulator import Simulator, SimulatorEnv
from tdlab.envs.simulator_compile import Compiled, compile_simulator
from tdlab.envs.simulator_words import from_words
from tdlab.envs.task import DEFAULT_GAMMA, LiveTask, Task
from tdlab.kernel import foreign
from tdlab.kernel.dynamics import Env
from tdlab.kernel.run import ENV, streams
from tdlab.kernel.simulated import RESET


@dataclass(frozen=True, eq=False, kw_only=True)
class CompiledTask(Task):
    simulator: Simulator
    compiled: Compiled
    fingerprint: Hashable

    def env_for(self, seeds: Sequence[int]) -> Env:
        return self.compiled.env(streams(seeds, ENV))

    @property
    def is_stale(self) -> bool:
        """Whether a global that its functions read has changed since they were compiled."""
        return _fingerprint(self.simulator) != self.fingerprint

    def repeat_failure(self, env: Any, run: int) -> NoReturn:
        """Make the call that failed again, in Python, so that the user gets their own exception."""
        python, action = SimulatorEnv(self.simulator), int(env.before[run, -1].view("i8"))
        python.words, python.state = (
            env.before[run, :-1],
            from_words(self.compiled.shape, env.words[[run]])[0],
        )
        before = python.state
        frozen(python.reset()[0] if action == RESET else python.step(self.simulator.actions[action])[0])
        raise ValueError(
            f"{self.name} fails when compiled, and not in Python, after state {before!r}; "
            "run it as Python with Simulator(..., compile=False)"
        )


def from_simulator(simulator: Simulator) -> Task:
    fingerprint = _fingerprint(simulator)
    compiled, ends = _compiled(_Key(fingerprint, simulator))
    common: dict[str, Any] = {
        "name": simulator.name,
        "states": Found(),
        "actions": simulator.numbered_actions,
        "gamma": DEFAULT_GAMMA if simulator.gamma is None else simulator.gamma,
        "max_steps": simulator.max_steps,
        "simulator": simulator,
        "looks_endless": not ends,
    }
    if isinstance(compiled, str):
        return PythonTask(
            **common, how=f"run as Python, since {compiled}", make=lambda: SimulatorEnv(simulator)
        )
    return CompiledTask(**common, how="compiled", compiled=compiled, fingerprint=fingerprint)


@dataclass(frozen=True, eq=False, kw_only=True)
class PythonTask(LiveTask):
    simulator: Simulator

    def configured(self, max_steps: int | None, mask: bool) -> Self:
        return Task.configured(self, max_steps, mask)  # its env has no limit of its own


def _fingerprint(simulator: Simulator) -> Hashable:
    return foreign.fingerprint(
        [list(simulator.functions.items()), frozen(simulator.actions), simulator.max_steps, simulator.compile]
    )


@dataclass(frozen=True)
class _Key:
    fingerprint: Hashable
    simulator: Simulator = dataclasses.field(compare=False)


@functools.cache
def _compiled(key: _Key) -> tuple[Compiled | str, bool]:
    """The compiled simulator or why there is none, and whether its trial terminated.

    It is kept for good, since runs know it only by its address.
    """
    simulator, calls = key.simulator, simulator_check.trial(key.simulator)
    ends, reason = any(call.terminated for call in calls), simulator_check.escape(simulator, calls)
    if reason is None and not simulator.compile:
        return "compile is off", ends
    if reason is None:
        try:
            compiled = compile_simulator(simulator)
            if (reason := simulator_check.disagreement(compiled, calls)) is None:
                return compiled, ends
        except foreign.Uncompilable as error:
            reason = str(error)
    print(f"{simulator.name} runs as Python, since {reason}", file=sys.stderr)
    return reason, ends
