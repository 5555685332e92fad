"""Taking times."""

import subprocess
import sys
import time
from pathlib import Path

REPEATS = 5


def timed(work):
    """The seconds that it took, and its result."""
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def seconds(work, repeats=REPEATS):
    """The best of several runs, after one that compiles and warms up."""
    return in_turns(work, repeats=repeats)[0]


def in_turns(*works, repeats=REPEATS):
    """As `seconds` for each, taken in turns so that a noisy machine slows them alike."""
    rounds = [[timed(work)[0] for work in works] for _ in range(1 + repeats)]
    return [min(times) for times in zip(*rounds[1:], strict=True)]


def python(*arguments, **options):
    """Run another Python to its end."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


def baseline(script, *arguments):
    """The `name=value` pairs of a baseline. It has its own process, so its threads disturb nothing."""
    output = python(Path(__file__).parent / "baselines" / f"{script}.py", *arguments).stdout
    return {name: float(value) for name, value in (pair.split("=") for pair in output.split())}
