"""Compiling a simulator's functions into the one function that the loop calls."""

from typing import Any, NamedTuple

import numpy as np

from tdlab.envs.simulator.simulator import Simulator, stream_words
from tdlab.jit import array_states, state_codec, user_functions
from tdlab.jit.part import shared
from tdlab.jit.state_codec import leaves
from tdlab.jit.user_entries import jitted, simulator_entry
from tdlab.kernel.dynamics.simulator import Simulated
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
        is_real = shared(np.array([str(leaf) == "float64" for leaf in leaves(self.shape)]))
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
        function, shape = simulator_entry(user, simulator.actions)
    return Compiled(function, shape, len(simulator.actions), first.dtype if is_array else None)
