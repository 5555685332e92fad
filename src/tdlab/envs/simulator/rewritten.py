"""A simulator's one compiled function, as Python for the rewriting pass to read. Only the pass runs it."""

from typing import Any

import numpy as np

from tdlab.jit.rewrite import lookups
from tdlab.jit.rewrite.functions import inline
from tdlab.jit.rewrite.library.generator import Rng
from tdlab.jit.rewrite.library.iteration import Range
from tdlab.jit.rewrite.library.memory import read_state, write_key, write_state
from tdlab.jit.rewrite.machine import Machine, Primitive
from tdlab.jit.rewrite.values import Number
from tdlab.kernel.dynamics.simulator import GOES_ON, RESET, TERMINATED

PARAMETERS = ("action", "state", "words", "stream", "legal", "reward", "before")
"""As the loop passes them. All but the first are addresses."""


def advance(functions: Any, actions: Any, action: Any, *addresses: Any) -> Any:
    """Any `raise` here hands the call to Python, which has the message. So the state is written last."""
    at_state, at_words, at_stream, at_legal, at_reward, _ = addresses
    rng, terminated = Rng(at_stream), False
    if action == RESET:
        state = functions["reset"](rng)
    else:
        result = functions["step"](read_state("state", at_state), label_of(actions, action), rng)
        if not isinstance(result, (tuple, list)):
            raise TypeError
        state, reward, ended = result
        inline("store({}, 0, to_bits({}))", None, at_reward, float(reward))
        terminated = bool(ended)
    observation = functions["observe"](state) if "observe" in functions else state
    write_key("observation", at_words, observation)
    clear(at_legal, len(actions))
    if not terminated:
        allow(
            at_legal,
            actions,
            functions["legal"](state) if "legal" in functions else None,
            "legal" in functions,
        )
        if "policy" in functions:
            allow_only(at_legal, actions, functions["policy"](observation))
    write_state("state", at_state, state)
    return TERMINATED if terminated else GOES_ON


@Primitive
def label_of(machine: Machine, actions: tuple[Any, ...], action: Number) -> Any:
    return lookups.gather(machine, action.code, actions)


@Primitive
def _position(machine: Machine, actions: Any, label: Any) -> Any:
    return Number(machine.let(lookups.position(machine, actions, label)), "int64")


def _number_of(actions: Any, label: Any) -> Any:
    if (action := _position(actions, label)) < 0:
        raise ValueError
    return action


def clear(address: Any, count: int) -> None:
    for first in range(0, count, 8):
        inline("store_byte({} + ({} >> 3), 0)", None, address, first)


def _has(address: Any, action: Any) -> Any:
    return inline("load_byte({0} + ({1} >> 3)) >> ({1} & 7) & 1 != 0", "bool", address, action)


def _add(address: Any, action: Any, is_legal: Any = True) -> None:
    template = "store_byte({0} + ({1} >> 3), load_byte({0} + ({1} >> 3)) | np.int64({2}) << ({1} & 7))"
    inline(template, None, address, action, is_legal)


def _allow_span(address: Any, count: int, start: Any, stop: Any) -> None:
    """Allow the actions from `start` up to `stop`, a byte at a time."""
    bits = "(1 << min(max({3} - {1}, 0), 8)) - (1 << min(max({2} - {1}, 0), 8))"
    for first in range(0, count, 8):
        inline("store_byte({0} + ({1} >> 3), " + bits + ")", None, address, first, start, stop)


def allow(address: Any, actions: Any, legal: Any, is_restricted: bool) -> None:
    """Set a bit for each legal action. `legal` is a mask, or lists their labels."""
    count, is_counted = len(actions), type(actions[0]) is int and actions == tuple(range(len(actions)))
    if not is_restricted:
        _allow_span(address, count, 0, count)
    elif is_counted and isinstance(legal, (range, Range)) and legal.step == 1:
        if not 0 <= legal.start < legal.start + len(legal) <= count:
            raise ValueError
        _allow_span(address, count, legal.start, legal.start + len(legal))
    elif isinstance(legal, str):
        raise TypeError
    else:
        _allow_listed(
            address, actions, legal if isinstance(legal, (tuple, list, np.ndarray)) else list(legal)
        )


def _allow_listed(address: Any, actions: Any, legal: Any) -> None:
    has_any = False
    flags = (bool, np.bool_, np.int8) if isinstance(legal, np.ndarray) else (bool, np.bool_)
    if len(legal) == len(actions) and isinstance(legal[0], flags) and not isinstance(actions[0], bool):
        for action, flag in enumerate(legal):
            if not isinstance(flag, flags):
                raise TypeError
            _add(address, action, bool(flag))
            has_any |= bool(flag)
    else:
        for label in legal:
            if _has(address, action := _number_of(actions, label)):
                raise ValueError
            _add(address, action)
            has_any = True
    if not has_any:
        raise ValueError


def allow_only(address: Any, actions: Any, label: Any) -> None:
    if not _has(address, action := _number_of(actions, label)):
        raise ValueError
    clear(address, len(actions))
    _add(address, action)
