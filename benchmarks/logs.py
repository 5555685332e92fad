"""Fitting a large log, beside the time that pandas takes to read it."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import heading, in_turns
from tdlab.logs.fit import fit_log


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
    heading("fit on a CSV log, beside pandas.read_csv", "linear, and under 3× its time at 10M rows")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        for rows in sizes:
            write_log(path, rows)
            ours, theirs = in_turns(lambda: fit_log(path), lambda: pd.read_csv(path), repeats=2)
            print(
                f"  {rows:>10,} rows: {ours:.2f} s against {theirs:.2f} s: {ours / theirs:.2f}×, "
                f"{ours / rows * 1e9:.0f} ns a row",
                flush=True,
            )
