"""A simulator as a task: compiled where that is certain to change nothing, otherwise run as Python."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.envs.gym.contract import copied
from tdlab.envs.simulator import verify
from tdlab.envs.simulator.compiling import Compiled, compile_simulator
from tdlab.envs.simulator.simulator import Simulator, SimulatorEnv, stream_words
from tdlab.envs.task import DEFAULT_GAMMA, Attributes, Definition, GymTask, Header, Task
from tdlab.jit import user_functions
from tdlab.jit.state_codec import to_words
from tdlab.kernel.dynamics.simulator import RESET
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.run import ENV, streams
from tdlab.kernel.values.state_index import Encoder, StateIndex
from tdlab.spaces.box import numbers_in
from tdlab.spaces.json_labels import from_plain, to_plain
from tdlab.spaces.labels import GrowingLabels, frozen


@dataclass(frozen=True, eq=False, kw_only=True)
class SimulatorTask(Task):
    """What a simulator's two forms share. They use one random stream, so either can resume the other."""

    simulator: Simulator
    trial_states: list[Any] = dataclasses.field(repr=False)

    has_user_code = True
    saves_env_arrays = False

    @property
    def may_forbid(self) -> bool:
        return bool(self.simulator.legal or self.simulator.policy)

    @property
    def enforces_mask(self) -> bool:
        return self.may_forbid

    def legal_in(self, observation: Any) -> Array | None:
        return self.simulator.mask(observation) if self.simulator.legal else None

    def example_states(self) -> list[Any]:
        return self.trial_states

    def configured(self, max_steps: int | None, mask: bool) -> Self:
        return Task.configured(self, max_steps, mask)  # its env has no time limit of its own

    def gym_env(self, steps: int = 0) -> SimulatorEnv:
        return SimulatorEnv(self.simulator)

    def restricted_to(self, policy: Callable[[Any], Any], tabulate: Any) -> Task:
        restricted = from_simulator(dataclasses.replace(self.simulator, policy=policy))
        return restricted.configured(self.max_steps, mask=True)

    def env_for_copy(self) -> Simulator:
        return self.simulator

    def definition(self, attributes: Attributes) -> Definition:
        facts = {"kind": (False, True), "actions": self.simulator.actions}
        return Definition(facts, self.simulator.functions)

    def describe_episode(self, env: Any, under_way: bool) -> Header:
        """The saved "state" is a list that holds the state if an episode is under way, and is else empty."""
        stream, state = self._position(env)
        return {"simulator": {"stream": stream, "state": [to_plain(state)] if under_way else []}}

    def resume_episode(self, env: Any, header: Header) -> bool | None:
        if "simulator" not in header:
            return None
        stream, states = header["simulator"]["stream"], header["simulator"]["state"]
        if not isinstance(states, list) or len(states) > 1 or len(stream) != len(stream_words([0])[0]):
            raise ValueError("its simulator is not as it should be")
        stream = [checks.whole("a word of its simulator", word, 0, 2**64 - 1) for word in stream]
        self._move_to(env, stream, list(map(from_plain, states)))
        return bool(states)

    def _position(self, env: Any) -> tuple[list[int], Any]:
        """The env's random stream and its state."""
        raise NotImplementedError

    def _move_to(self, env: Any, stream: list[int], states: list[Any]) -> None:
        """Set the env's random stream, and its state if the list holds one."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, kw_only=True)
class PythonSimulatorTask(SimulatorTask, GymTask):
    """A simulator that runs as Python."""

    def _position(self, env: Any) -> tuple[list[int], Any]:
        return env.words, env.state

    def _move_to(self, env: Any, stream: list[int], states: list[Any]) -> None:
        env.words = stream
        if states:
            env.take_up(states[0])


@dataclass(frozen=True, eq=False, kw_only=True)
class CompiledSimulatorTask(SimulatorTask):
    """A simulator whose functions Numba has compiled into the loop."""

    compiled: Compiled
    fingerprint: Hashable

    def __reduce__(self) -> tuple[Any, ...]:
        """Compiled code is known by its address, so another process compiles it again."""
        return _compiled_again, (self.simulator, self.max_steps, self.states)

    def encoder(self, runs: int, rows: int) -> Encoder:
        return StateIndex.of(runs, rows, self.compiled.width)

    @property
    def state_layout(self) -> Any:
        return self.compiled.shape if self.grows else None

    @property
    def bytes_per_state(self) -> int:
        return 40 + 8 * self.compiled.width

    def for_table(self) -> Task:
        if not self.grows:
            return self
        exact = from_simulator(self.simulator, exactly=True)
        return dataclasses.replace(exact, states=self.states, max_steps=self.max_steps)

    def for_own_loop(self) -> Simulator | None:
        return dataclasses.replace(self.simulator, compile=False) if self.grows else None

    def _position(self, env: Any) -> tuple[list[int], Any]:
        return env.stream[0].tolist(), self.compiled.state(env.words[0])

    def _move_to(self, env: Any, stream: list[int], states: list[Any]) -> None:
        env.stream[0] = stream
        env.words[: len(states)] = to_words(self.compiled.shape, list(map(frozen, states)))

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
        "trial_states": [call.state for call in calls],
        "looks_endless": not ends,
    }
    if isinstance(compiled, str):
        return PythonSimulatorTask(
            **common, how=f"run as Python, since {compiled}", make=lambda: SimulatorEnv(simulator)
        )
    return CompiledSimulatorTask(**common, how="compiled", compiled=compiled, fingerprint=fingerprint)


def _compiled_again(simulator: Simulator, max_steps: int | None, states: Any) -> Task:
    return dataclasses.replace(from_simulator(simulator), max_steps=max_steps, states=states)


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
