"""A simulator's trial steps, which show its mistakes and check its seeding and its compiled form."""

import copy
import dis
import math
import os
import random
import secrets
import types
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.records import fields_of
from tdlab.envs.gym.contract import copied
from tdlab.envs.simulator.compiling import Compiled
from tdlab.envs.simulator.simulator import Simulator, SimulatorEnv, checked_reward
from tdlab.jit import user_functions
from tdlab.kernel.dynamics.simulator import FAILED, RESET, TERMINATED
from tdlab.spaces.labels import frozen

CHECKED_STEPS = 1000


class Call(NamedTuple):
    action: int
    observation: Any
    reward: float
    terminated: bool
    legal: list[bool] | None


def trial(simulator: Simulator) -> list[Call]:
    """The first steps in Python, with random legal actions. An exception in the user's code is not caught."""
    env, chooser, everything = (
        SimulatorEnv(simulator),
        np.random.default_rng(0),
        [True] * len(simulator.actions),
    )
    calls: list[Call] = []
    steps, length, longest = 0, 0, min(simulator.max_steps or CHECKED_STEPS, CHECKED_STEPS)
    while steps < CHECKED_STEPS:
        if not calls or calls[-1].terminated or length == longest:
            (state, info), action, reward, terminated, length = (
                env.reset(seed=None if calls else 0),
                RESET,
                0.0,
                False,
                0,
            )
        else:
            allowed = np.flatnonzero(calls[-1].legal or [])
            action = int(chooser.choice(allowed)) if len(allowed) else 0  # a game's last turns need none
            state, reward, terminated, _, info = env.step(copied(simulator.actions[action]))
            steps, length = steps + 1, length + 1
        legal = None if terminated else list(info.get("action_mask", everything))
        calls.append(Call(action, frozen(state), checked_reward(reward), bool(terminated), legal))
    return calls


def disagreement(compiled: Compiled, calls: list[Call], exactly: bool) -> str | None:
    """The first call at which the compiled simulator differs from the trial.

    Each call starts from Python's state.
    """
    env, python, count = compiled.env([0]), SimulatorEnv(compiled.simulator), len(compiled.simulator.actions)
    arrays = (env.state, env.words, env.stream, env.legal, env.reward, env.before)
    addresses, handed_over = [array.ctypes.data for array in arrays], compiled.handed_over
    for number, call in enumerate(calls, 1):
        env.reward[0, 0], env.before[:] = 0, env.stream
        if (answer := compiled.for_table.call(call.action, *addresses)) == FAILED:
            return f"compiled, it fails at call {number:,}, and in Python it does not"
        legal = np.unpackbits(env.legal[0], count=count, bitorder="little").astype(bool).tolist()
        ours = (compiled.keys.from_words(env.words)[0], float(env.reward[0, 0]), answer == TERMINATED)
        # NumPy rounds its functions of arrays in its own way, and a last digit can grow into another run.
        rounds_apart = compiled.states.has_arrays and ours != call[1:4]
        if rounds_apart or not _same(ours, call[1:4]) or (exactly and ours[0] != call.observation):
            return f"at call {number:,} it gives {ours} compiled, and {call[1:4]} in Python"
        if call.legal not in (None, legal):
            return f"at call {number:,} its legal actions differ, compiled and in Python"
        if call.action == RESET:
            python.reset(seed=0 if number == 1 else None)
        else:
            python.step(copied(compiled.simulator.actions[call.action]))
        if ours[0] != call.observation or compiled.simulator.observe:
            compiled.set_state(env.state[0], copy.deepcopy(python.state))
    if compiled.handed_over - handed_over > len(calls) / 2:
        return "most of its steps need Python: they print, catch errors, or use numbers of more than 64 bits"
    return None


def _same(ours: Any, theirs: Any) -> bool:
    """Exactly, but for the last digits of real numbers, in which maths libraries differ."""
    if isinstance(ours, tuple):
        return isinstance(theirs, tuple) and len(ours) == len(theirs) and all(map(_same, ours, theirs))
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(_same(ours[key], theirs[key]) for key in ours)
    if (fields := fields_of(ours)) is not None and type(ours) is type(theirs):
        return _same(fields, fields_of(theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-12, abs_tol=1e-15) or (
            math.isnan(ours) and math.isnan(theirs)
        )
    return bool(ours == theirs)


def escape(simulator: Simulator, calls: list[Call]) -> str | None:
    """Why the seed does not determine the results: a random call in the code, or two unequal trials."""
    for function in simulator.functions.values():
        for found in _random_calls(function, set()):
            return f"{found} does not use rng, so the seed does not govern it"
    if not all(map(_same, trial(simulator), calls)):
        return "it gives other results from the same seed: it draws not only from rng, or keeps a memory"
    return None


GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
SOURCES = (np.random.default_rng, os.urandom, uuid.uuid4, secrets.randbelow, *GENERATORS)


def _random_calls(function: Any, seen: set[int]) -> Iterator[str]:
    function = getattr(
        function, "py_func", getattr(function, "__func__", getattr(function, "func", function))
    )
    if not isinstance(function, types.FunctionType) or id(function) in seen:
        return
    seen.add(id(function))
    for path, value, line in _names(function.__code__, user_functions.surroundings(function)):
        owner = getattr(value, "__self__", None) if callable(value) else None
        if isinstance(owner, GENERATORS) or any(value is source for source in SOURCES):
            yield f"{path} at {os.path.basename(function.__code__.co_filename)}:{line}"
        elif user_functions.is_users(value):
            yield from _random_calls(value, seen)


def _names(code: types.CodeType, scope: dict[str, Any]) -> Iterator[tuple[str, Any, int | None]]:
    """Each dotted name that the code reads from outside, with its value and line."""
    path, value = "", None
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and name in scope:
            path, value = name, scope[name]
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(
            value, (types.ModuleType, *GENERATORS)
        ):
            path, value = f"{path}.{name}", getattr(value, name, None)
        else:
            value = None
            if isinstance(name, types.CodeType):
                yield from _names(name, scope)
            continue
        yield path, value, instruction.positions and instruction.positions.lineno
