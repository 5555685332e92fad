"""The user's own x(s, a), as a function that the loop can call by its address."""

import contextlib
import ctypes
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from tdlab.envs.simulator.rewritten import label_of
from tdlab.envs.task import Task
from tdlab.jit import programs
from tdlab.jit.fingerprint import Fingerprint
from tdlab.jit.rewrite.functions import inline
from tdlab.jit.rewrite.ownership import Ownership
from tdlab.jit.rewrite.translate import translate
from tdlab.jit.rewrite.values import Number, Uncompilable
from tdlab.spaces.box import Box, numbers_in
from tdlab.spaces.labels import frozen

PARAMETERS = ("observation", "action", "features")
SIGNATURE = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 4)
"""The addresses of the observation and of the features, with the action between them."""


class OwnFeatures:
    """Compiled where that gives the same answers; otherwise the loop calls back into Python."""

    def __init__(self, function: Any, states: Box, actions: list[Any], examples: Any) -> None:
        self._function, self._scalar, self._actions = function, states.scalar, actions
        self._dimensions, self.error = len(states.low), None
        points = [point for point in examples if self._takes(point)] or examples[:1]
        self.length = len(self._in_python(points[0], 0))
        self._callable: Any = SIGNATURE(self._call_back)
        try:
            self._callable = self._checked(self._compile(), points)
        except Uncompilable as error:
            print(f"your features run as Python, since {error}", file=sys.stderr)

    @property
    def address(self) -> int:
        return ctypes.cast(self._callable, ctypes.c_void_p).value or 0

    def _takes(self, point: Any) -> bool:
        """Whether the function accepts this test point. A random point may lie outside its domain."""
        with contextlib.suppress(Exception):
            return all(len(self._in_python(point.copy(), action)) for action in range(len(self._actions)))
        return False

    def _in_python(self, vector: Any, action: int) -> Any:
        x = np.array(
            self._function(float(vector[0]) if self._scalar else vector, self._actions[action]), float
        )
        if x.ndim != 1 or not len(x) or len(x) != getattr(self, "length", len(x)):
            raise ValueError(
                f"features(state, action) must give the same count of numbers each time, not {x!r}"
            )
        return x

    def _call_back(self, observation: int, action: int, features: int) -> int:
        """An exception cannot pass through compiled code. It is kept, and raised once the run has halted."""
        x = _array(features, self.length)
        try:
            x[:] = self._in_python(_array(observation, self._dimensions).copy(), action)
        except BaseException as error:
            x[:], self.error = 0, error  # type: ignore[assignment]
            return 1
        return 0

    def _compile(self) -> Any:
        """Python makes any call in which a check fails."""
        known = self._function, tuple(self._actions), None if self._scalar else self._dimensions, self.length
        arguments = *known, *(Number(name, "int64") for name in PARAMETERS)
        ownership = Ownership([self._function])
        program, _ = translate(
            lambda machine: machine.call(_write, *arguments), PARAMETERS, ownership, hands_over=True
        )
        return programs.Entry(program, self._call_back).call

    def _checked(self, function: Any, points: Any) -> Any:
        x = np.zeros(self.length)
        for number, point in enumerate(points):
            function(point.ctypes.data, action := number % len(self._actions), x.ctypes.data)
            if not np.allclose(x, self._in_python(point.copy(), action), 1e-12, 1e-15, equal_nan=True):
                raise Uncompilable("they give other numbers compiled")
        return function


def _write(
    function: Any, actions: Any, dimensions: Any, length: int, observation: Any, action: Any, features: Any
) -> int:
    """The compiled function, as Python for the rewriting pass to read."""
    if dimensions is None:
        state = inline("from_bits(load({}, 0))", "float64", observation)
    else:
        state = np.zeros(dimensions)
        for d in range(dimensions):
            state[d] = inline("from_bits(load({}, {}))", "float64", observation, d)
    x = function(state, label_of(actions, action))
    if not isinstance(x, (tuple, list, np.ndarray)) or len(x) != length:
        raise ValueError
    for place, feature in enumerate(x):
        inline("store({}, {}, to_bits({}))", None, features, place, float(feature))
    return 0


def _array(address: int, length: int) -> Any:
    return np.asarray((ctypes.c_double * length).from_address(address))


_made: dict[Hashable, OwnFeatures] = {}
"""Never freed, since runs hold only their addresses."""


def compiled(function: Any, task: Task) -> OwnFeatures:
    assert isinstance(task.states, Box)
    actions = task.actions.listed()
    fingerprint = Fingerprint(function, Ownership([function]))
    owner = id(getattr(function, "__self__", function))  # an equal one may change later, on its own
    key = (fingerprint.summary, owner, len(task.states.low), task.states.scalar, frozen(actions))
    if key not in _made:
        _made[key] = OwnFeatures(function, task.states, actions, _examples(task, task.states))
    return _made[key]


def _examples(task: Task, states: Box) -> list[Any]:
    """A simulator's own states, or else random ones within the bounds."""
    if examples := task.example_states():
        return [np.array(list(numbers_in(state)), float) for state in examples[:20]]
    low, high = np.nan_to_num(states.low, neginf=-1), np.nan_to_num(states.high, posinf=1)
    return list(
        np.random.default_rng(0).uniform(np.minimum(low, high), np.maximum(low, high), (20, len(low)))
    )


def raise_pending() -> None:
    """Raise the exception that the user's function raised inside the loop, if it did."""
    for features in _made.values():
        if (error := features.error) is not None:
            features.error = None
            raise error
