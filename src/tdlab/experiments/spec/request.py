"""The arguments of `compare` that affect its results."""

import dataclasses
import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from tdlab.base import checks, memory
from tdlab.config.command_line import as_list, written
from tdlab.config.settings import split_sweeps
from tdlab.envs.make import task_or_game
from tdlab.envs.task import Task
from tdlab.experiments.spec.learners import Learner, learners_of

ALGOS, SEEDS = ("sarsa", "q-learning"), 100


@dataclass(frozen=True)
class Request:
    envs: list[Any]
    algos: list[Any] | Mapping[str, Any]
    seeds: Sequence[int]
    settings: dict[str, Any]
    episodes: Any = None
    steps: Any = None
    baselines: Mapping[str, Any] | None = None
    last: Any = None
    metric: Any = None
    track: Any = None
    checkpoints: Any = None
    callback: Any = None
    env_args: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, env: Any, algos: Any = ALGOS, seeds: Any = SEEDS, **given: Any) -> Self:
        """Sort the arguments. Any that is not a field of this class is a setting."""
        own = {name: given.pop(name) for name in OPTIONS if name in given}
        if "seed" in given:
            raise ValueError("compare takes seeds, not seed: a count or a list")
        if not isinstance(own.get("baselines", {}), Mapping):
            raise TypeError('baselines must name each policy: {"current rule": function}')
        algos = algos if isinstance(algos, Mapping) else as_list(algos)
        return cls(as_list(env), algos, _seeds(seeds), given, **own)

    @functools.cached_property
    def resolved(self) -> dict[str, Any]:
        """The tasks or games by name. If two envs have the same name, the second gets a number."""
        found: dict[str, Any] = {}
        for index, env in enumerate(self.envs):
            if isinstance(env, str) and env in self.envs[:index]:
                raise ValueError(f"{env} is listed twice")
            made = task_or_game(env, self.env_args)
            found[f"{made.name} ({index + 1})" if made.name in found else made.name] = made
        return found

    @property
    def has_games(self) -> bool:
        return not all(isinstance(found, Task) for found in self.resolved.values())

    @functools.cached_property
    def learners(self) -> list[Learner]:
        return learners_of(self.algos)

    @property
    def swept(self) -> list[str]:
        """The settings that are swept, for all learners or for one."""
        given = [self.settings, *(learner.settings for learner in self.learners)]
        return list(dict.fromkeys(name for settings in given for name in split_sweeps(settings)[1]))


OPTIONS = [field.name for field in dataclasses.fields(Request) if field.default is None]


def command_of(request: Request) -> str:
    """The command for a comparison. It omits the workers and the folder, which affect no result."""
    seeds = len(request.seeds) if isinstance(request.seeds, range) else request.seeds
    options = {"seeds": seeds, **{name: getattr(request, name) for name in OPTIONS}, **request.settings}
    env = request.envs if len(request.envs) > 1 else request.envs[0]
    return written("compare", env, request.algos, options, split_sweeps(request.settings)[1])


def _seeds(seeds: Any) -> Sequence[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Collection):
        return range(checks.whole("seeds", seeds, 1, 10**9))
    memory.require("these seeds", 100 * len(seeds), "use fewer")
    listed = [checks.whole("a seed", seed, 0, 2**64 - 1) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(
            "seeds must list at least one seed and none twice: a repeated run is no new evidence"
        )
    return listed
