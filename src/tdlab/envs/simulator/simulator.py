"""A simulator of the user's own: two plain functions."""

import copy
import dataclasses
import enum
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import gymnasium
import numpy as np

from tdlab.base import checks
from tdlab.envs.simulator.private import PrivateCopy
from tdlab.jit.rewrite.ownership import Ownership
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import action_labels, legal_mask


@dataclass(frozen=True, eq=False)
class Simulator:
    """`reset(rng)` gives a state, and `step(state, action, rng)` gives (state, reward, terminated).

    `rng` is a NumPy `Generator`. `actions` is a count or a list of labels, and `legal(state)` lists those
    that may be taken. The agent sees `observe(state)`, or else the state. The functions are compiled where
    they can be, which does not change their results.
    """

    reset: Callable[..., Any]
    step: Callable[..., Any]
    actions: Any
    legal: Callable[..., Any] | None = None
    max_steps: int | None = None
    _: KW_ONLY
    observe: Callable[..., Any] | None = None
    gamma: float | None = None
    name: str = "simulator"
    compile: bool = True
    policy: Callable[..., Any] | None = dataclasses.field(default=None, repr=False)
    """For a baseline: the only action that it allows for each observation."""
    numbered_actions: Space = dataclasses.field(init=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("reset", "step", "legal", "observe"):
            if not callable(function := getattr(self, name)) and (
                function is not None or name in ("reset", "step")
            ):
                raise TypeError(f"a simulator's {name} must be a function, not {function!r}")
        numbered = action_labels(self.actions)
        object.__setattr__(self, "numbered_actions", numbered)
        object.__setattr__(self, "actions", numbered.listed())
        if self.max_steps is not None:
            object.__setattr__(
                self, "max_steps", checks.whole("max_steps", self.max_steps, 1, checks.LONGEST)
            )
        if self.gamma is not None:
            checks.number("gamma", self.gamma, 0, 1)

    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        named = {name: getattr(self, name) for name in ("reset", "step", "legal", "observe", "policy")}
        return {name: function for name, function in named.items() if function is not None}

    @property
    def ownership(self) -> Ownership:
        return Ownership(self.functions.values())

    @property
    def constants(self) -> list[Any]:
        """What its compiled form depends on, besides its functions."""
        return [self.actions, self.max_steps, self.compile]

    def with_functions(self, functions: dict[str, Callable[..., Any]]) -> Self:
        """A copy that calls these in place of its `functions`."""
        made = copy.copy(self)
        vars(made).update(functions)
        return made

    def program(self) -> tuple[Any, ...]:
        """The function that is compiled, and its first arguments."""
        from tdlab.envs.simulator import rewritten  # slow to import

        return rewritten.advance, self.functions, tuple(self.actions)

    def start(self, rng: Any) -> Any:
        return self.reset(rng)

    def move(self, state: Any, action: Any, rng: Any) -> Any:
        result = self.step(state, action, rng)
        if not (isinstance(result, tuple | list) and len(result) == 3):
            raise TypeError(f"a simulator's step must return (state, reward, terminated), not {result!r}")
        return result

    def info(self, state: Any) -> dict[str, Any]:
        """What its env gives with each observation but the last."""
        mask = self.mask(state)
        return {} if mask is None else {"action_mask": mask}

    def observation(self, state: Any) -> Any:
        return state if self.observe is None else self.observe(state)

    def mask(self, state: Any) -> Any:
        """Booleans per action, or None where all are always legal."""
        actions = self.numbered_actions
        mask = None if self.legal is None else legal_mask(self.legal(state), actions)
        if mask is not None and not mask.any():
            raise ValueError(f"{self.name} allows no action in state {state!r}, yet has not terminated")
        return (
            mask
            if self.policy is None
            else only(self.policy(seen := self.observation(state)), seen, actions, mask)
        )


def only(action: Any, state: Any, actions: Space, mask: Any, who: str = "the baseline") -> Any:
    """A mask that allows only the action of a fixed policy."""
    try:
        chosen = np.arange(actions.count) == actions.index(action)
    except ValueError as error:
        raise ValueError(f"{who}'s action in state {state!r}: {error}") from None
    if mask is not None and not np.asarray(mask)[chosen].all():
        raise ValueError(f"{who} takes action {action!r} in state {state!r}, where it is not legal")
    return chosen


def stream_words(seeds: Any) -> Any:
    """Seeds × 5: the state of a NumPy SFC64 generator for each, as it lies in memory."""
    from tdlab.kernel.run import streams

    hashed = [streams(seeds, stream) for stream in (11, 12, 13)]
    return np.column_stack([*hashed, np.ones_like(hashed[0]), np.zeros_like(hashed[0])])


def checked_reward(reward: Any) -> float:
    if not isinstance(reward, int | float | np.number | np.bool_):
        raise TypeError(
            f"a simulator's step must return (state, reward, terminated); its reward was {reward!r}"
        )
    return float(reward)


def named_like(state: Any, example: Any) -> Any:
    """A saved state with the classes of an example's named tuples and enums, which a file does not keep."""
    if dataclasses.is_dataclass(state) and type(state) is type(example):
        for field in dataclasses.fields(state):
            object.__setattr__(
                state, field.name, named_like(*(getattr(x, field.name) for x in (state, example)))
            )
    if isinstance(state, tuple) and isinstance(example, tuple) and len(state) == len(example):
        return getattr(example, "_make", tuple)(map(named_like, state, example))
    if isinstance(state, dict) and isinstance(example, dict):
        return {key: named_like(item, example.get(key)) for key, item in state.items()}
    if isinstance(state, list) and isinstance(example, list) and example:
        return [named_like(item, example[min(place, len(example) - 1)]) for place, item in enumerate(state)]
    return (
        type(example)(state) if isinstance(example, enum.Enum) and isinstance(example, int | str) else state
    )


class SimulatorEnv(gymnasium.Env[Any, Any]):
    """Runs a simulator as Python, on the stream that it would have had compiled."""

    takes_any_seed = is_quick = True

    def __init__(self, simulator: Simulator, is_private: bool = True) -> None:
        """A private one has its own copy of the objects, such as `self`, that the functions may write to."""
        self.private = PrivateCopy(simulator.functions if is_private else {}, simulator.ownership)
        self.simulator = simulator.with_functions(self.private.functions)
        self.rng = np.random.Generator(np.random.SFC64(0))
        self.state: Any = None

    @property
    def words(self) -> list[int]:
        state: Any = self.rng.bit_generator.state
        return [*state["state"]["state"].tolist(), state["has_uint32"] | state["uinteger"] << 32]

    @words.setter
    def words(self, words: Any) -> None:
        spare, has_spare = divmod(int(words[4]), 2**32)
        state = {
            "state": {"state": np.array(words[:4], np.uint64)},
            "has_uint32": has_spare,
            "uinteger": spare,
        }
        self.rng.bit_generator.state = {"bit_generator": "SFC64", **state}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self.words = stream_words([seed])[0]
        self.state = self.simulator.start(self.rng)
        return self.simulator.observation(self.state), self.simulator.info(self.state)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        simulator = self.simulator
        self.state, reward, terminated = simulator.move(self.state, action, self.rng)
        observation = simulator.observation(self.state)
        return observation, reward, terminated, False, {} if terminated else simulator.info(self.state)
