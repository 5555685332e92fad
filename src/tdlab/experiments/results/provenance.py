"""Where a comparison came from: the command that repeats it, and the versions that it ran on."""

import importlib
import platform
from dataclasses import dataclass, field

import gymnasium
import numba
import numpy as np
import scipy

_PACKAGE = importlib.import_module("tdlab")  # by name, since it stands above every layer
VERSION: str = _PACKAGE.__version__


def versions() -> dict[str, str]:
    libraries = {module.__name__: module.__version__ for module in (_PACKAGE, np, numba, scipy, gymnasium)}
    return libraries | {"python": platform.python_version()}


@dataclass
class Origin:
    commands: list[str] = field(default_factory=list)
    """The commands that repeat it. There are several if no single one fills the whole folder."""
    versions: list[dict[str, str]] = field(default_factory=list)
    """Each set of versions that some of the runs used."""

    def last(self, count: int) -> "Origin":
        more = (
            f" --last {count}" if line.startswith("tdlab ") else f".last({count})" for line in self.commands
        )
        return Origin([line + end for line, end in zip(self.commands, more, strict=True)], self.versions)
