"""A game as one of its players sees it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from tdlab.base.arrays import Array
from tdlab.envs.simulator.simulator import only
from tdlab.envs.task import MissingEnvTask, Task
from tdlab.kernel.recorders import ENDLESS
from tdlab.kernel.values.state_index import Encoder
from tdlab.spaces.box import Box
from tdlab.spaces.discrete import Space


@dataclass(frozen=True)
class GreedyAgent:
    """An agent as a fixed policy. It is told the legal actions, which it may never have met."""

    agent: Any

    def __call__(self, observation: Any, legal: Any = None) -> Any:
        return self.agent.predict(observation, legal)


def allowed_by(policy: Callable[..., Any], observation: Any, actions: Space, mask: Any, who: str) -> Array:
    """The mask that allows only a fixed policy's action."""
    action = policy(observation, mask) if isinstance(policy, GreedyAgent) else policy(observation)
    allowed: Array = only(action, observation, actions, mask, who)
    return allowed


@dataclass(frozen=True, eq=False, kw_only=True)
class PlayerTask(MissingEnvTask):
    """It has no env of its own: the game gives the player its turns."""

    compiled: Task | None = None
    """The game's compiled simulator, which knows how its observations lie in memory."""
    bounds: Box | None = None
    examples: list[Any] = field(default_factory=list, repr=False)
    has_masks: bool = False
    mask_in: Callable[[Any], Array | None] | None = None
    """Gives the legal actions, if an observation shows them."""
    policy: Callable[[Any], Any] | None = None
    """For a fixed player: the only action that it may take."""
    longest: int = ENDLESS
    """The step at which the game stops an episode that has no time limit."""

    @property
    def cutoff(self) -> int:
        return self.max_steps or self.longest

    @property
    def may_forbid(self) -> bool:
        return self.has_masks or self.policy is not None

    @property
    def enforces_mask(self) -> bool:
        return self.may_forbid

    @property
    def vectors(self) -> Box | None:
        return super().vectors or self.bounds

    def legal_in(self, observation: Any) -> Array | None:
        mask = None if self.mask_in is None else self.mask_in(observation)
        if self.policy is not None:
            return allowed_by(self.policy, observation, self.actions, mask, "its policy")
        return mask

    def example_states(self) -> list[Any]:
        return self.examples

    def require_env(self) -> NoReturn:
        raise ValueError(
            f"this agent is {self.name}, and needs the others: use players.learn and players.evaluate"
        )

    def for_own_loop(self) -> NoReturn:
        self.require_env()

    def require_form(self, state: Any) -> None:
        if self.compiled is not None:
            self.compiled.require_form(state)

    def encoder(self, runs: int, rows: int) -> Encoder | None:
        return None if self.compiled is None else self.compiled.encoder(runs, rows)

    @property
    def state_layout(self) -> Any:
        return self.compiled.state_layout if self.compiled is not None and self.grows else None

    @property
    def bytes_per_state(self) -> int:
        return super().bytes_per_state if self.compiled is None else self.compiled.bytes_per_state
