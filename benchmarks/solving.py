"""The exact solver beside QuantEcon, and the memory of the largest jobs."""

import subprocess
import sys

import tdlab
from benchmarks.timing import baseline, heading, seconds


def solve(side=316):
    heading(f"solve on a slippery grid of {side**2:,} states, beside QuantEcon", "2×")
    rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]
    model = tdlab.Maze(rows, slip=0.1, goal_reward=-1, gamma=0.99).model
    theirs = min((baseline("quantecon_grid", side) for _ in range(3)), key=lambda run: run["wall_s"])
    ours, value = seconds(lambda: tdlab.solve(model)), tdlab.solve(model).start_value
    print(f"  {ours:.3f} s against {theirs['wall_s']:.3f} s: {theirs['wall_s'] / ours:.2f}×")
    print(f"  start value {value:.6f} against {theirs['start_value']:.6f}")


OPEN = 'rows = ["S" + "." * 999, *["." * 1000] * 998, "." * 999 + "G"]'
CORRIDOR = """
turns = ["#" * 999 + ".", "." + "#" * 999]
rows = [turns[row // 2 % 2] if row % 2 else "." * 1000 for row in range(1000)]
rows[0], rows[-1] = "S" + rows[0][1:], rows[-1].replace(".", "G")
"""
TRAIN_AND_SOLVE = """
maze = tdlab.Maze(rows, slip={slip})
agent = tdlab.train(maze, seed=0)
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
    heading("Peak memory of a whole process, and seconds", "1 GB for a maze, 500 MB for the seeds")
    for name, job in JOBS.items():
        program = (
            f"import resource, time, tdlab\nstarted = time.perf_counter()\n{job}\n"
            "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter() - started)"
        )
        for _ in range(2):  # the first may compile
            output = subprocess.run(
                [sys.executable, "-c", program], capture_output=True, text=True, check=True
            )
        peak, took = map(float, output.stdout.split())
        print(
            f"  {name:<48}{peak * (1 if sys.platform == 'darwin' else 1024) / 1e6:6.0f} MB {took:6.2f} s",
            flush=True,
        )
