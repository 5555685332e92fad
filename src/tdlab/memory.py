"""Refusing work that would not fit in this machine's memory, before any of it is taken."""


def free() -> int:
    import psutil

    return int(psutil.virtual_memory().available)


def is_free(size: float) -> bool:
    """Whether this machine has so many bytes to spare."""
    return size < 2**26 or size <= free()


def require(what: str, size: float, advice: str) -> None:
    if not is_free(size):
        needed, left = (f"{min(amount, 10**18) / 1e9:,.1f} GB" for amount in (size, free()))
        raise ValueError(f"{what} would need {needed} of memory, and {left} is free; {advice}")
