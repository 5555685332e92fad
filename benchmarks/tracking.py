"""What it costs to measure runs while they learn."""

import tdlab
from benchmarks.scores import Section
from benchmarks.timing import in_turns


def tracking(seeds=200, steps=500_000):
    def compare(algo, **options):
        return lambda: tdlab.compare(
            "FrozenLake8x8-v1", algo, seeds=seeds, steps=steps, progress=False, **options
        )

    section = Section("20 checkpoints of gap and value_error, against none", at_most=1.5)
    for algo in ("sarsa", "q-learning"):
        tracked = compare(algo, track=["gap", "value_error"], checkpoints=20)
        section.times(f"{algo}, {seeds} runs of {steps:,} steps", *in_turns(tracked, compare(algo)))
