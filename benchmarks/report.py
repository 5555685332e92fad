"""Writing a report, beside the learning that it tells of."""

import tempfile
import time
from pathlib import Path

import numpy as np

import tdlab
from benchmarks.timing import heading
from tdlab.views.report import report as write_report

JOBS = {
    "cliff, 2 learners × 10,000 seeds × 1,000 episodes": lambda scale: tdlab.compare(
        "cliff", seeds=10_000 // scale, episodes=1000, progress=False
    ),
    "cliff, 1,000 settings × 100 seeds × 100 episodes": lambda scale: tdlab.compare(
        "cliff",
        "sarsa",
        alpha=np.linspace(0.02, 0.8, 40),
        epsilon=np.linspace(0.01, 0.25, 25),
        seeds=max(100 // scale, 2),
        episodes=100,
        progress=False,
    ),
    "an agent on Taxi, 200M steps": lambda scale: tdlab.train(
        "Taxi-v4", steps=200_000_000 // scale, seed=0, quiet=True
    ),
}


def report():
    """Each is timed once on a new result, since a result keeps its statistics. A small one warms up."""
    heading("a report with its statistics, beside the learning", "under 1× on jobs of a few seconds")
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        for name, job in JOBS.items():
            write_report(job(100), page)
            started = time.perf_counter()
            result = job(1)
            learned = time.perf_counter()
            write_report(result, page)
            learning, writing = learned - started, time.perf_counter() - learned
            print(
                f"  {name:<52}{writing:6.2f} s against {learning:6.2f} s {writing / learning:6.2f}×, "
                f"{page.stat().st_size / 1000:,.0f} kB",
                flush=True,
            )
