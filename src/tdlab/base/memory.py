"""Refusing work that would not fit in this machine's memory, before it is allocated."""

from collections.abc import Iterator
from pathlib import Path

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")

_V1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file"))
_V2 = ("memory.max", "memory.current", ("active_file", "inactive_file"))
"""A control group's files for its limit and its use, and the entries of memory.stat for cached files."""


def free() -> int:
    """The machine's available bytes, or fewer under the limit of a container or a Slurm job."""
    import psutil

    return max(0, min([int(psutil.virtual_memory().available), *_left_in_control_groups()]))


def is_free(size: float) -> bool:
    """Whether this machine has `size` bytes free."""
    return size < 2**26 or size <= free()


def require(what: str, size: float, advice: str) -> None:
    """Raise ValueError unless `size` bytes are free."""
    if not is_free(size):
        needed, left = (f"{min(amount, 10**18) / 1e9:,.1f} GB" for amount in (size, free()))
        raise ValueError(f"{what} would need {needed} of memory, and {left} is free; {advice}")


def _left_in_control_groups() -> Iterator[int]:
    """The bytes left under each limit of this process's control group and of its ancestors."""
    for line in _read(MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            top, (limit_file, use_file, cached) = CGROUPS, _V2
        elif "memory" in controllers.split(","):
            top, (limit_file, use_file, cached) = CGROUPS / controllers, _V1
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (top / name for name in (own, *own.parents)):
            if (limit := _read(folder / limit_file)).isdigit():
                entries = (entry.split() for entry in _read(folder / "memory.stat").splitlines())
                reclaimable = sum(int(entry[1]) for entry in entries if entry[0] in cached)
                yield int(limit) - max(0, int(_read(folder / use_file) or 0) - reclaimable)


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", "surrogateescape").strip()
    except OSError:
        return ""
