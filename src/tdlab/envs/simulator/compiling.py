"""Compiling a simulator's functions into the one function that the loop calls."""

import inspect
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import carray, cfunc, njit, typeof, types
from numba.extending import intrinsic, is_jitted

from tdlab.envs.simulator.simulator import Simulator, stream_words
from tdlab.jit import array_states, state_codec, user_functions
from tdlab.jit.compiler import USERS
from tdlab.jit.generator import RNG, generator_at
from tdlab.jit.part import shared
from tdlab.jit.state_codec import accessors, leaves, shape_of
from tdlab.jit.user_functions import Uncompilable
from tdlab.kernel.dynamics.simulator import FAILED, GOES_ON, RESET, TERMINATED, Simulated
from tdlab.kernel.values.masks import groups_of


class Compiled(NamedTuple):
    function: Any
    shape: Any
    """Of a state: see `simulator_words`."""
    actions: int
    dtype: Any
    """If the user's states are arrays, theirs."""

    def state(self, words: Any) -> Any:
        """As the user's functions take it."""
        [state] = state_codec.from_words(self.shape, words[None])
        return state if self.dtype is None else np.array(state, self.dtype)

    @property
    def width(self) -> int:
        return len(leaves(self.shape))

    def env(self, seeds: Any) -> Simulated:
        """A run for each seed of the env's own."""
        runs = len(seeds)
        words, legal = (
            np.zeros((runs, self.width), np.int64),
            np.zeros((runs, groups_of(self.actions)), np.uint8),
        )
        reward, before = np.zeros((runs, 1)), np.zeros((runs, 6), np.uint64)
        is_real = shared(np.array([leaf == types.float64 for leaf in leaves(self.shape)]))
        return Simulated(
            self.function.address,
            words,
            words.copy(),
            words.view(float),
            is_real,
            stream_words(seeds),
            legal,
            reward,
            before,
        )


def compile_simulator(simulator: Simulator) -> Compiled:
    """Raises Uncompilable, with the reason."""
    with user_functions.explaining_errors():
        user = {name: jitted(name, function) for name, function in simulator.functions.items()}
        if is_array := isinstance(first := simulator.reset(np.random.default_rng(0)), np.ndarray):
            user = array_states.on_tuples(user, first)
        label = labeller(simulator.actions)
        shape = _state_shape(user["reset"], user["step"], _result(label, types.int64))
        restrict = _restricter(user, label, simulator.actions, shape)
        function = _entry(user["reset"], user["step"], label, restrict, shape, len(simulator.actions))
    return Compiled(function, shape, len(simulator.actions), first.dtype if is_array else None)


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
    (load, store), groups = accessors(shape), groups_of(actions)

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
