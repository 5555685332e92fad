"""Compiling a simulator or a feature function into one function that the loop calls by its address."""

import inspect
from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, cfunc, njit, typeof, types
from numba.extending import intrinsic, is_jitted

from tdlab.jit import state_codec, user_functions
from tdlab.jit.compiler import USERS
from tdlab.jit.generator import RNG, generator_at
from tdlab.jit.state_codec import accessors, shape_of
from tdlab.jit.user_functions import Uncompilable

RESET = -1
GOES_ON, TERMINATED, FAILED = range(3)
"""As in `kernel/dynamics/simulator.py`."""


def simulator_entry(user: dict[str, Any], actions: list[Any]) -> tuple[Any, Any]:
    label = labeller(actions)
    shape = _state_shape(user["reset"], user["step"], _result(label, types.int64))
    restrict = _restricter(user, label, actions, shape)
    function = _entry(user["reset"], user["step"], label, restrict, shape, len(actions))
    return function, shape


def jitted(name: str, function: Any) -> Any:
    function = function.py_func if is_jitted(function) else function
    if not inspect.isfunction(function):
        raise Uncompilable(f"its {name} is a {type(function).__name__}, and only plain functions compile")
    return njit(**USERS)(user_functions.with_compiled_helpers(function))


def _result(function: Any, *arguments: Any) -> Any:
    return function.get_call_template(arguments, {}) and function.overloads[arguments].signature.return_type


def _state_shape(reset: Any, step: Any, action: Any) -> Any:
    """Wide enough for all that reset and step return: a state may start as 0 and go on as 0.5."""
    shape, wider = None, shape_of(_result(reset, RNG))
    while wider != shape:
        shape, result = wider, _result(step, wider, action, RNG)
        wider = shape_of(shape, result[0])
    return shape


def labeller(actions: list[Any]) -> Any:
    """Compiled: from an action's number to its label."""
    if all(isinstance(action, str) for action in actions):
        names = tuple(actions)
        return njit(lambda action: names[action])
    try:
        shape = None
        for action in actions:
            shape = shape_of(typeof(action), shape)
        words, load = state_codec.to_words(shape, actions), accessors(shape)[0]
    except (Uncompilable, ValueError, OverflowError):
        raise Uncompilable(
            "its actions are not all numbers, all strings, or all like tuples of numbers"
        ) from None
    return njit(lambda action: load(words[action].ctypes.data))


def _restricter(user: dict[str, Any], label: Any, actions: list[Any], shape: Any) -> Any:
    """Compiled: `restrict(state, sets)` writes a state's legal actions, and raises if they are not right."""
    count, legal, policy, number = (
        len(actions),
        user.get("legal"),
        user.get("policy"),
        _numberer(label, actions),
    )
    returned = legal and _result(legal, shape)
    item = returned and getattr(returned, "dtype", None)
    is_mask = item in (types.boolean, types.int8) and not isinstance(actions[0], bool)

    def from_all(state: Any, sets: Any) -> None:
        sets[:] = 0xFF
        sets[-1] = (1 << count - 8 * (len(sets) - 1)) - 1

    def from_mask(state: Any, sets: Any) -> None:
        mask, sets[:] = legal(state), 0  # type: ignore[misc]
        _require(len(mask) == count)
        for action in range(count):
            sets[action >> 3] |= int(mask[action] != 0) << (action & 7)

    def from_labels(state: Any, sets: Any) -> None:
        sets[:] = 0
        for listed in legal(state):  # type: ignore[misc]
            action = number(listed)
            _require(not sets[action >> 3] >> (action & 7) & 1)
            sets[action >> 3] |= 1 << (action & 7)

    allowed = njit(**USERS)(from_all if legal is None else from_mask if is_mask else from_labels)

    def by_policy(state: Any, sets: Any) -> None:
        allowed(state, sets)
        action = number(policy(state))  # type: ignore[misc]
        _require(sets[action >> 3] >> (action & 7) & 1)
        sets[:] = 0
        sets[action >> 3] = 1 << (action & 7)

    return allowed if policy is None else njit(**USERS)(by_policy)


def _numberer(label: Any, actions: list[Any]) -> Any:
    count, first = len(actions), actions[0]

    def by_counting(listed: Any) -> int:
        action = int(listed - first)
        _require(0 <= action < count and action == listed - first)
        return action

    def by_searching(listed: Any) -> int:
        for action in range(count):
            if label(action) == listed:
                return action
        raise ValueError

    in_a_row = type(first) is int and actions == list(range(first, first + count))
    return njit(by_counting if in_a_row else by_searching)


@njit  # type: ignore[untyped-decorator]
def _require(sound: Any) -> None:
    """No message is needed: Python repeats a call that has failed."""
    if not sound:
        raise ValueError


@intrinsic  # type: ignore[untyped-decorator]
def pointer(typing: Any, address: Any) -> Any:
    return types.voidptr(types.int64), lambda c, builder, _, args: builder.inttoptr(
        args[0], ir.IntType(8).as_pointer()
    )


def _entry(reset: Any, step: Any, label: Any, restrict: Any, shape: Any, actions: int) -> Any:
    (load, store), groups = accessors(shape), (actions + 7) // 8

    def advance(action: int, words: int, arriving: int, stream: int, legal: int, reward: int) -> int:
        rng, sets, terminated = generator_at(stream), carray(pointer(legal), groups, np.uint8), False
        if action == RESET:
            _require(store(arriving, reset(rng)))
        else:
            state, paid, ended = step(load(words), label(action), rng)
            carray(pointer(reward), 1, np.float64)[0], terminated = paid, bool(ended)
            _require(store(arriving, state))
        if terminated:
            sets[:] = 0
        else:
            restrict(load(arriving), sets)
            _require(sets.any())
        store(words, load(arriving))
        return TERMINATED if terminated else GOES_ON

    attempt = njit(advance)

    def entry(action: int, words: int, arriving: int, stream: int, legal: int, reward: int) -> int:
        try:
            answer: int = attempt(action, words, arriving, stream, legal, reward)
        except Exception:
            answer = FAILED
        return answer

    return cfunc(types.int64(*[types.int64] * 6))(entry)


def features_entry(
    function: Any, actions: list[Any], scalar: bool, dimensions: int, length: int, fallback: Any
) -> Any:
    user, label = jitted("features", function), labeller(actions)
    state_of = njit((lambda vector: vector[0]) if scalar else (lambda vector: vector.copy()))

    @njit  # type: ignore[untyped-decorator]
    def attempt(observation: int, action: int, features: int) -> None:
        x = np.asarray(user(state_of(carray(pointer(observation), dimensions, np.float64)), label(action)))
        if x.shape != (length,):
            raise ValueError
        carray(pointer(features), length, np.float64)[:] = x

    def entry(observation: int, action: int, features: int) -> int:
        try:
            attempt(observation, action, features)
        except Exception:
            return int(fallback(observation, action, features))
        return 0

    return cfunc(types.int64(*[types.int64] * 3))(entry)
