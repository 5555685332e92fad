"""A simulator as a task: compiled where that is certain to change nothing, otherwise run as Python."""

import dataclasses
import enum
import functools
import sys
import weakref
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.base.records import Record, record_of, revived
from tdlab.envs.simulator import verify
from tdlab.envs.simulator.compiling import Compiled
from tdlab.envs.simulator.simulator import Simulator, SimulatorEnv, named_like, stream_words
from tdlab.envs.task import DEFAULT_GAMMA, Attributes, Definition, GymTask, Header, Task
from tdlab.jit.fingerprint import Fingerprint
from tdlab.jit.rewrite.ownership import attributes_of
from tdlab.jit.rewrite.values import Uncompilable
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.run import ENV, streams
from tdlab.kernel.values.state_index import Encoder, StateIndex
from tdlab.spaces.box import numbers_in
from tdlab.spaces.json_labels import from_plain, to_plain
from tdlab.spaces.labels import GrowingLabels


@dataclass(frozen=True, eq=False, kw_only=True)
class SimulatorTask(Task):
    """What a simulator's two forms share. They use one random stream, so either can resume the other."""

    simulator: Simulator
    observations: list[Any] = dataclasses.field(repr=False)
    """Those of its trial steps."""

    has_user_code = True
    saves_env_arrays = False

    @property
    def may_forbid(self) -> bool:
        return bool(self.simulator.legal or self.simulator.policy)

    @property
    def enforces_mask(self) -> bool:
        return self.may_forbid

    def legal_in(self, observation: Any) -> Array | None:
        simulator = self.simulator
        return simulator.mask(observation) if simulator.legal and not simulator.observe else None

    def example_states(self) -> list[Any]:
        return self.observations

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
        return {"simulator": {"stream": stream, "state": [self._to_plain(state)] if under_way else []}}

    def _to_plain(self, state: Any) -> Any:
        """A state that the agent does not see may be any object of the user's."""
        return to_plain(self._recorded(state))

    def _recorded(self, state: Any) -> Any:
        if type(state) is tuple:
            return tuple(map(self._recorded, state))
        is_object = self.simulator.ownership.owns(type(state)) and not isinstance(state, tuple | enum.Enum)
        return record_of(state, lambda item: item, attributes_of(state)) if is_object else state

    def _from_plain(self, plain: Any) -> Any:
        return revived(from_plain(plain), _fingerprint(self.simulator).classes)

    def resume_episode(self, env: Any, header: Header) -> bool | None:
        if "simulator" not in header:
            return None
        stream, states = header["simulator"]["stream"], header["simulator"]["state"]
        if not isinstance(states, list) or len(states) > 1 or len(stream) != len(stream_words([0])[0]):
            raise ValueError("its simulator is not as it should be")
        stream = [checks.whole("a word of its simulator", word, 0, 2**64 - 1) for word in stream]
        example = SimulatorEnv(self.simulator).simulator.start(np.random.default_rng(0))
        self._move_to(env, stream, [named_like(self._from_plain(state), example) for state in states])
        return bool(states)

    def _position(self, env: Any) -> tuple[list[int], Any]:
        """The env's random stream and its state."""
        raise NotImplementedError

    def _move_to(self, env: Any, stream: list[int], states: list[Any]) -> None:
        """Set the env's random stream, and its state if the list holds one."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, kw_only=True)
class PythonSimulatorTask(SimulatorTask, GymTask):
    """A simulator that runs as Python. Each of its envs has its own copy of the objects that it writes to."""

    def changed_source(self) -> None:
        """Its envs need not be made again: they take over the parameters that the user has changed."""
        for env in list(_envs.get(self.simulator, ())):
            env.private.follow()

    def describe_episode(self, env: Any, under_way: bool) -> Header:
        header = super().describe_episode(env, under_way)
        if any(written := env.private.written()):
            header["simulator"]["written"] = [
                {
                    name: None if value is env.rng else [self._to_plain(_listed(value))]
                    for name, value in attributes.items()
                }
                for attributes in written
            ]
        return header

    def resume_episode(self, env: Any, header: Header) -> bool | None:
        if (under_way := super().resume_episode(env, header)) is not None:
            env.private.write(
                [
                    {
                        name: env.rng if plain is None else _unlisted(self._from_plain(plain[0]))
                        for name, plain in attributes.items()
                    }
                    for attributes in header["simulator"].get("written", [])
                ]
            )
        return under_way

    def _position(self, env: Any) -> tuple[list[int], Any]:
        return env.words, env.state

    def _move_to(self, env: Any, stream: list[int], states: list[Any]) -> None:
        env.words = stream
        if states:
            env.state = states[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class CompiledSimulatorTask(SimulatorTask):
    """A simulator whose functions Numba has compiled into the loop."""

    compiled: Compiled
    fingerprint: Hashable

    def __reduce__(self) -> tuple[Any, ...]:
        """Compiled code is known by its address, so another process compiles it again."""
        return _compiled_again, (self.simulator, self.max_steps, self.states)

    def encoder(self, runs: int, rows: int) -> Encoder:
        return StateIndex.of(runs, rows, self.compiled.keys.width)

    @property
    def state_layout(self) -> Any:
        return self.compiled.keys if self.grows else None

    @property
    def bytes_per_state(self) -> int:
        return 40 + 8 * self.compiled.keys.width

    def for_table(self) -> Task:
        if not self.grows:
            return self
        exact = from_simulator(self.simulator, exactly=True)
        return dataclasses.replace(exact, states=self.states, max_steps=self.max_steps)

    def for_own_loop(self) -> Simulator | None:
        return dataclasses.replace(self.simulator, compile=False) if self.grows else None

    def _position(self, env: Any) -> tuple[list[int], Any]:
        return env.stream[0].tolist(), self.compiled.get_state(env.state[0])

    def _move_to(self, env: Any, stream: list[int], states: list[Any]) -> None:
        env.stream[0] = stream
        if states:
            self.compiled.set_state(env.state[0], states[0], from_file=True)

    def env_for(self, seeds: Sequence[int]) -> Env:
        if not self.grows and not self.compiled.keys.codec.is_numbers:
            raise ValueError(
                f"features need numbers, and the states of {self.name} hold more; give it observe"
            )
        return self.compiled.env(streams(seeds, ENV), for_table=self.grows)

    def changed_source(self) -> Any:
        """The simulator, if anything that its functions read has changed since they were compiled."""
        if _fingerprint(self.simulator).summary != self.fingerprint:
            return self.simulator
        self.compiled.simulator = self.simulator
        return None

    def require_form(self, state: Any) -> None:
        keys, numbers = self.compiled.keys, list(numbers_in(state))
        if keys.codec.is_numbers and (len(numbers) != keys.width or any(isinstance(x, str) for x in numbers)):
            raise ValueError(f"its states are {keys.width} numbers, and {state!r} is not")

    def repeat_failure(self, env: Any, run: int) -> NoReturn:
        """Raise what the user's function raised, when Python made the call that compiled code could not."""
        raise self.compiled.errors.pop(env.state[run].ctypes.data)


_envs: weakref.WeakKeyDictionary[Simulator, weakref.WeakSet[SimulatorEnv]] = weakref.WeakKeyDictionary()
"""The envs in which each simulator is running as Python."""


def _new_env(simulator: Simulator) -> SimulatorEnv:
    _envs.setdefault(simulator, weakref.WeakSet()).add(env := SimulatorEnv(simulator))
    return env


def _listed(value: Any) -> Any:
    """A deque, as data that can be saved."""
    return (
        Record("deque", (("items", list(value)), ("maxlen", value.maxlen)))
        if isinstance(value, deque)
        else value
    )


def _unlisted(value: Any) -> Any:
    return deque(value.items, value.maxlen) if isinstance(value, Record) and value.cls == "deque" else value


def from_simulator(simulator: Simulator, exactly: bool = False) -> Task:
    """A table needs states to agree `exactly`, since they are its keys. Features allow for rounding."""
    found = _fingerprint(simulator)
    compiled, calls = _compiled(key := _Key(found.summary, found, simulator))
    if isinstance(compiled, Compiled):
        compiled.simulator = simulator  # the one that it was made from may have changed since
    if exactly:
        compiled = _compiled_exactly(key)
    ends = any(call.terminated for call in calls)
    common: dict[str, Any] = {
        "name": simulator.name,
        "states": GrowingLabels(),
        "actions": simulator.numbered_actions,
        "gamma": DEFAULT_GAMMA if simulator.gamma is None else simulator.gamma,
        "max_steps": simulator.max_steps,
        "simulator": simulator,
        "observations": [call.observation for call in calls],
        "looks_endless": not ends,
    }
    if isinstance(compiled, str):
        return PythonSimulatorTask(
            **common, how=f"run as Python, since {compiled}", make=functools.partial(_new_env, simulator)
        )
    return CompiledSimulatorTask(**common, how="compiled", compiled=compiled, fingerprint=found.summary)


def _compiled_again(simulator: Simulator, max_steps: int | None, states: Any) -> Task:
    return dataclasses.replace(from_simulator(simulator), max_steps=max_steps, states=states)


def _fingerprint(simulator: Simulator) -> Fingerprint:
    return Fingerprint([simulator.functions, *simulator.constants], simulator.ownership)


@dataclass(frozen=True)
class _Key:
    summary: Hashable
    fingerprint: Fingerprint = dataclasses.field(compare=False)
    simulator: Simulator = dataclasses.field(compare=False)


@functools.cache
def _compiled(key: _Key) -> tuple[Compiled | str, list[verify.Call]]:
    """The compiled simulator or why there is none, and its trial.

    It is never freed, since runs hold only its address.
    """
    simulator, calls = key.simulator, verify.trial(key.simulator)
    if not simulator.compile:
        reason = verify.escape(simulator, calls)
        return "compile is off" if reason is None else _announced(simulator, reason), calls
    try:
        compiled = Compiled(simulator, key.fingerprint.classes)
        if (reason := verify.disagreement(compiled, calls, exactly=False)) is None:
            return compiled, calls
    except Uncompilable as error:
        reason = str(error)
    return _announced(simulator, verify.escape(simulator, calls) or reason), calls


@functools.cache
def _compiled_exactly(key: _Key) -> Compiled | str:
    compiled, calls = _compiled(key)
    reason = None if isinstance(compiled, str) else verify.disagreement(compiled, calls, exactly=True)
    return compiled if reason is None else _announced(key.simulator, reason)


def _announced(simulator: Simulator, reason: str) -> str:
    print(f"{simulator.name} runs as Python, since {reason}", file=sys.stderr)
    return reason
