"""Common random numbers: an env whose random stream starts afresh in each episode."""

from typing import Any

from tdlab.base.arrays import Array
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.run import EnvState, Outcome


class Reseeded(Env):
    """Wraps an env, and seeds episode n from row n of its tables. Without rows, it changes nothing."""

    env: Env
    seeds: Array  # for the env stream in the run's record
    generator_seeds: Array  # for a simulator's own generator; no columns for any other env
    generator: Array  # the memory of that generator

    def reset(self, run: EnvState) -> Any:
        if run.episodes < len(self.seeds):
            run.env_stream = self.seeds[run.episodes]
            for word in range(len(self.generator)):
                self.generator[word] = self.generator_seeds[run.episodes, word]
        return self.env.reset(run)

    def step(self, run: EnvState, action: int) -> Outcome:
        return self.env.step(run, action)

    def has_failed(self, run: EnvState) -> bool:
        return self.env.has_failed(run)

    def __getattr__(self, name: str) -> Any:
        """In Python it shows the wrapped env's fields, from which a simulator's failure is explained."""
        return getattr(self.env, name)
