"""Timing, and the form in which a figure is reported beside its baseline."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

REPEATS = 5


def seconds(work, repeats=REPEATS):
    """The best of several runs, after one that compiles and warms up."""
    work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def in_turns(*works, repeats=REPEATS):
    """The best time of each, taken in turns so that a noisy machine slows them alike."""
    return [
        min(times)
        for times in zip(*([seconds(work, 1) for work in works] for _ in range(repeats)), strict=True)
    ]


def baseline(script, *arguments):
    """The `name=value` pairs of a baseline. It has its own process, so its threads disturb nothing."""
    path = Path(__file__).parent / "baselines" / f"{script}.py"
    output = subprocess.run(
        [sys.executable, path, *map(str, arguments)], capture_output=True, text=True, check=True
    )
    return {name: float(value) for name, value in (pair.split("=") for pair in output.stdout.split())}


def heading(title, target):
    print(f"\n{title} (target: {target})", flush=True)


def rates(name, ours, theirs):
    """Print two speeds, and return their ratio."""
    print(
        f"  {name:<44}{ours / 1e6:9.2f}M/s against {theirs / 1e6:8.3f}M/s {ours / theirs:8.2f}×", flush=True
    )
    return ours / theirs


def overall(ratios):
    print(f"  {'geometric mean':<77}{statistics.geometric_mean(ratios):8.2f}×", flush=True)
