"""The memory of the largest jobs."""

import os
import tempfile

from benchmarks.scores import Section
from benchmarks.timing import python

PEAK = "round(int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) * 1024 / 1e6)"
"""An expression for a process's peak in MB, on Linux. `getrusage` would count its parent's too."""

OPEN = 'rows = ["S" + "." * 999, *["." * 1000] * 998, "." * 999 + "G"]'
CORRIDOR = """
turns = ["#" * 999 + ".", "." + "#" * 999]
rows = [turns[row // 2 % 2] if row % 2 else "." * 1000 for row in range(1000)]
rows[0], rows[-1] = "S" + rows[0][1:], rows[-1].replace(".", "G")
"""
TRAIN_AND_SOLVE = """
maze = tdlab.Maze(rows, slip={slip})
agent = tdlab.train(maze, alpha=0.5, epsilon=0.1, steps=10**7, seed=0)
started = time.perf_counter()
tdlab.solve(maze)
"""
JOBS = {
    "1000×1000 open: load, train, evaluate; solve": OPEN + TRAIN_AND_SOLVE.format(slip=0),
    "1000×1000 corridor: the same": CORRIDOR + TRAIN_AND_SOLVE.format(slip=0),
    "1000×1000 open, slip 0.1: the same": OPEN + TRAIN_AND_SOLVE.format(slip=0.1),
    "10,000 seeds × 2 × 500 episodes, statistics": (
        'result = tdlab.compare("cliff", seeds=10_000); str(result), result.summary(), result.runs()'
    ),
}


def memory():
    section = Section("Peak memory of a whole process", target="1 GB for a maze, 500 MB for the seeds")
    for name, job in JOBS.items():
        program = f"import time, tdlab\nstarted = time.perf_counter()\n{job}\n"
        program += f"print({PEAK}, time.perf_counter() - started)"
        with tempfile.TemporaryDirectory() as cache:
            env = os.environ | {"TDLAB_CACHE": cache}
            (cold, _), (warm, took) = (python("-c", program, env=env).stdout.split() for _ in range(2))
        section.line(f"{name:<48}{warm:>6} MB, {cold:>5} MB if it compiles {float(took):6.2f} s")
