"""Writing a report, beside the learning that it tells of."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import tdlab
from benchmarks.scores import Section
from benchmarks.timing import timed

JOBS = {
    "2 learners × 10,000 seeds × 1,000 episodes": lambda scale: tdlab.compare(
        "cliff", seeds=10_000 // scale, episodes=1000, progress=False
    ),
    "1,000 settings × 100 seeds × 100 episodes": lambda scale: tdlab.compare(
        "cliff",
        "sarsa",
        alpha=np.linspace(0.02, 0.8, 40),
        epsilon=np.linspace(0.01, 0.25, 25),
        seeds=max(100 // scale, 2),
        episodes=100,
        progress=False,
    ),
    "an agent on Taxi, 200M steps": lambda scale: tdlab.train(
        "Taxi-v4", alpha=0.5, epsilon=0.1, steps=200_000_000 // scale, seed=0, quiet=True
    ),
}


def report():
    """Each is timed once on a new result, since a result keeps its statistics. A small one warms up."""
    section = Section("A report with its statistics, beside the learning", at_most=1)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        for name, job in JOBS.items():
            tdlab.report(job(100), page)
            learning, result = timed(partial(job, 1))
            section.times(name, timed(partial(tdlab.report, result, page))[0], learning)
