"""Fitting a large log, beside the time that pandas takes to read it."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import tdlab
from benchmarks.scores import Section
from benchmarks.timing import in_turns


def write_log(path, rows, states=10_000, actions=4, length=50):
    """Episodes of a noisy walk on a ring, where each action drifts its own way."""
    rng = np.random.default_rng(0)
    action = rng.integers(actions, size=rows)
    moves = (action - actions // 2 + rng.integers(3, size=rows)).reshape(-1, length)
    after = rng.integers(states, size=(len(moves), 1)) + moves.cumsum(axis=1)
    columns = {
        "state": (after - moves).ravel() % states,
        "action": action,
        "reward": (np.sin(after.ravel() % states / 20) + rng.normal(size=rows)).round(3),
        "next_state": after.ravel() % states,
        "terminated": (np.arange(rows) % length == length - 1).astype(int),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def log(sizes=(1_000_000, 10_000_000)):
    section = Section("fit on a CSV log, beside pandas.read_csv", at_most=3)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        for rows in sizes:
            write_log(path, rows)
            times = in_turns(lambda: tdlab.fit(path), lambda: pd.read_csv(path), repeats=3)
            section.times(f"{rows:,} rows", *times)
