"""A compiled simulator, with the Python that stands in for it whenever one of its checks fails."""

import ctypes
import itertools
import threading
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from tdlab.base.arrays import Array, aligned_zeros
from tdlab.base.records import revived
from tdlab.envs.gym.contract import copied
from tdlab.envs.simulator import rewritten
from tdlab.envs.simulator.simulator import Simulator, SimulatorEnv, checked_reward, stream_words
from tdlab.jit import programs
from tdlab.jit.part import shared
from tdlab.jit.rewrite.codec import Codec
from tdlab.jit.rewrite.forms import Misfit
from tdlab.jit.rewrite.library.memory import RESERVED
from tdlab.jit.rewrite.translate import translate
from tdlab.jit.rewrite.values import SMALLEST, Number, Uncompilable
from tdlab.kernel.dynamics.simulator import FAILED, GOES_ON, RESET, TERMINATED, Simulated
from tdlab.kernel.values.masks import groups_of, packed
from tdlab.spaces.labels import frozen

STREAM_WORDS = 5


def _array(address: int, length: int, kind: Any = ctypes.c_int64) -> Array:
    return np.frombuffer((kind * length).from_address(address), kind)


class Keys:
    """Observations as the rows of words by which a table finds them. Those without a form get a number."""

    def __init__(self, codec: Codec, classes: dict[str, type]) -> None:
        self.codec, self.width, self._classes = codec, max(codec.width, 1), classes
        self._numbers: dict[Hashable, int] = {}
        self._labels: dict[int, Hashable] = {}
        self._counter = itertools.count(SMALLEST)

    def regular(self, observation: Any) -> list[int] | None:
        try:
            words = self.codec.encode(observation) or [0]
        except Misfit:
            return None
        return words if words[0] >= RESERVED else None

    def words(self, observation: Any) -> list[int]:
        if (words := self.regular(observation)) is not None:
            return words
        number = self._numbers.setdefault(label := frozen(observation), next(self._counter))
        self._labels[number] = label
        return [number] + [0] * (self.width - 1)

    def to_words(self, labels: Sequence[Any]) -> Array:
        rows = [self.words(revived(label, self._classes)) for label in labels]
        return np.array(rows, np.int64).reshape(-1, self.width)

    def from_words(self, rows: Array) -> list[Any]:
        if self.codec.is_numbers and self.codec.is_tuples and (rows[:, 0] >= RESERVED).all():
            return self.codec.decode_columns(rows)
        return [
            self._labels[row[0]] if row[0] < RESERVED else frozen(self.codec.decode(row))
            for row in rows.tolist()
        ]


class Compiled:
    """Raises Uncompilable, with the reason."""

    def __init__(self, simulator: Simulator, classes: dict[str, type]) -> None:
        self.simulator = simulator
        """Equal simulators share their compiled form. This is the last one that was found equal to it."""
        ownership = simulator.ownership
        call = (*simulator.program(), *(Number(name, "int64") for name in rewritten.PARAMETERS))
        program, lessons = translate(
            lambda machine: machine.call(*call),
            rewritten.PARAMETERS,
            ownership,
            hands_over=True,
        )
        if "state" not in lessons.forms:
            raise Uncompilable("its reset prints, or needs numbers of more than 64 bits")
        self.states = Codec(lessons.forms["state"], ownership)
        self.keys = Keys(Codec(lessons.forms["observation"], ownership), classes)
        self.for_table = programs.Entry(program, lambda *given: self._in_python(True, *given))
        self.for_features = programs.Entry(program, lambda *given: self._in_python(False, *given))
        self.handed_over = 0
        """How many calls Python has made."""
        self.errors: dict[int, BaseException] = {}
        self._held: dict[int, Any] = {}
        """The states that have no form. Both dicts go by the address of a run's state."""
        self._thread = threading.local()

    def env(self, seeds: Any, for_table: bool = True) -> Simulated:
        """The simulator as a part of the loop, with a run for each env seed."""
        runs, words = len(seeds), aligned_zeros(len(seeds), self.keys.width, dtype=np.int64)
        stream = aligned_zeros(runs, STREAM_WORDS, dtype=np.uint64)
        stream[:] = stream_words(seeds)
        return Simulated(
            function=(self.for_table if for_table else self.for_features).address,
            state=aligned_zeros(runs, 1 + self.states.width, dtype=np.int64),
            words=words,
            floats=words.view(float),
            is_real=shared(np.array(self.keys.codec.is_real or [False])),
            stream=stream,
            legal=aligned_zeros(runs, groups_of(len(self.simulator.actions)), dtype=np.uint8),
            reward=aligned_zeros(runs, 2),
            before=aligned_zeros(runs, STREAM_WORDS, dtype=np.uint64),
        )

    def get_state(self, row: Array) -> Any:
        return self._held[row.ctypes.data] if row[0] else self.states.decode(row[1:].tolist())

    def set_state(self, row: Array, state: Any, from_file: bool = False) -> None:
        try:
            row[:] = [0, *self.states.encode(state, from_file)]
        except Misfit:
            row[0], self._held[row.ctypes.data] = 1, state

    def _in_python(self, for_table: bool, action: int, *addresses: int) -> int:
        """An exception cannot pass through compiled code. It is kept, and raised once the run has halted."""
        self.handed_over += 1
        try:
            return self._repeat(for_table, action, *addresses)
        except BaseException as error:
            self.errors[addresses[0]] = error
            return FAILED

    def _repeat(self, for_table: bool, action: int, *addresses: int) -> int:
        at_state, at_words, at_stream, at_legal, at_reward, at_before = addresses
        if getattr(self._thread, "simulator", None) is not (simulator := self.simulator):
            self._thread.simulator, self._thread.env = simulator, SimulatorEnv(simulator, is_private=False)
        env = self._thread.env
        env.words, row, terminated = (
            _array(at_before, STREAM_WORDS, ctypes.c_uint64),
            _array(at_state, 1 + self.states.width),
            False,
        )
        try:
            if action == RESET:
                observation, info = env.reset()
            else:
                env.state = self.get_state(row)
                observation, reward, terminated, _, info = env.step(copied(self.simulator.actions[action]))
                _array(at_reward, 1, ctypes.c_double)[0] = checked_reward(reward)
        finally:
            _array(at_stream, STREAM_WORDS, ctypes.c_uint64)[:] = np.array(env.words, np.uint64)
        if (words := self.keys.words(observation))[0] < RESERVED and not for_table:
            raise ValueError(
                f"features need numbers of the usual form, and {self.simulator.name} gave {observation!r}"
            )
        count = len(self.simulator.actions)
        _array(at_reward, 2, ctypes.c_double)[1] = info.get("signal", 0)
        _array(at_words, self.keys.width)[:] = words
        _array(at_legal, groups_of(count), ctypes.c_uint8)[:] = packed(
            info.get("action_mask", np.full(count, not terminated))[None]
        )[0]
        self.set_state(row, env.state)
        return TERMINATED if terminated else GOES_ON
