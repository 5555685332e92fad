"""Where a comparison came from: the command that repeats it, and the versions that it ran on."""

import functools
import importlib.metadata
import platform
from dataclasses import dataclass, field

from tdlab.base.version import VERSION

_installed = functools.cache(importlib.metadata.version)


def versions() -> dict[str, str]:
    libraries = {name: _installed(name) for name in ("numpy", "numba", "scipy", "gymnasium")}
    return {"tdlab": VERSION, **libraries, "python": platform.python_version()}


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


class HasOrigin:
    """A result that knows how it was made."""

    origin: Origin

    @property
    def command(self) -> str:
        """The command line that repeats it or, where none can, the Python call."""
        return "\n".join(self.origin.commands)

    @property
    def versions(self) -> dict[str, str]:
        """The versions of tdlab, its libraries and Python. If the runs used several, all are listed."""
        used = self.origin.versions
        names = dict.fromkeys(name for versions in used for name in versions)
        return {name: ", ".join(dict.fromkeys(one[name] for one in used if name in one)) for name in names}
