"""The command: its start, and each job beside the same job from Python."""

import os
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.logs import write_log
from benchmarks.scores import Section
from benchmarks.timing import in_turns, python

JOBS = {
    "train Taxi-v4 --seed 0 --save small.npz": "tdlab.train('Taxi-v4', seed=0).save('small.npz')",
    "train large.txt --steps 10M --seed 0 --save large.npz": (
        "tdlab.train('large.txt', steps=10**7, seed=0).save('large.npz')"
    ),
    "train CartPole-v1 --seed 0": "tdlab.train('CartPole-v1', seed=0)",
    "compare cliff": "print(tdlab.compare('cliff'))",
    "compare cliff --seeds 20000": "print(tdlab.compare('cliff', seeds=20000))",
    "solve Taxi-v4": "print(tdlab.solve('Taxi-v4'))",
    "solve large.txt": "print(tdlab.solve('large.txt'))",
    "evaluate small.npz": "print(tdlab.load('small.npz').evaluate())",
    "evaluate large.npz": "print(tdlab.load('large.npz').evaluate())",
    "export small.npz small.csv": "tdlab.load('small.npz').to_frame().to_csv('small.csv')",
    "export large.npz large.csv": "tdlab.load('large.npz').to_frame().to_csv('large.csv')",
    "report small.npz": "tdlab.report(tdlab.load('small.npz'), 'small.html')",
    "report large.npz": "tdlab.report(tdlab.load('large.npz'), 'large.html')",
    "fit short.csv": "print(tdlab.fit('short.csv'))",
    "fit long.csv": "print(tdlab.fit('long.csv'))",
}
"""`large.txt` is a maze of a million cells; the logs have 10,000 and 3 million rows."""

FIRST_RUN = 14
"""Half of what version 0.1 took, as a multiple of the imports."""


def command(line, **options):
    return python("-m", "tdlab", *line.split(), **options)


def start_up():
    """Each figure is set beside the imports, which are timed in turn with it, to allow for the machine."""

    def first_run(line):
        with tempfile.TemporaryDirectory() as cache:
            command(line, env=os.environ | {"TDLAB_CACHE": cache})

    imports = partial(python, "-c", "import numba, gymnasium")
    section = Section(
        "A first run, with nothing compiled, beside importing Numba and Gymnasium", at_most=FIRST_RUN
    )
    for line in ("compare cliff", "train FrozenLake-v1"):
        section.times(line, *in_turns(partial(first_run, line), imports, repeats=2))
    section = Section("A later run, beside those imports + 1 s", at_most=1)
    later, importing = in_turns(partial(command, "compare cliff"), imports)
    section.times("compare cliff", later, importing + 1)


def commands():
    section = Section("Each command, beside a Python program that does the same", at_most=1.25)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "large.txt").write_text("\n".join(["S" + "." * 999, *["." * 1000] * 998, "." * 999 + "G"]))
        write_log(folder / "short.csv", 10_000, states=100)
        write_log(folder / "long.csv", 3_000_000)
        for line, program in JOBS.items():
            from_python = partial(python, "-c", f"import tdlab; {program}", cwd=folder)
            section.times(line, *in_turns(partial(command, line, cwd=folder), from_python, repeats=2))
        section = Section("The other commands, beside importing Numba and Gymnasium")
        imports = partial(python, "-c", "import numba, gymnasium")
        for line in ("--help", "list", "watch treasure --steps 1000 --delay 0", "reproduce cliff"):
            section.times(line, *in_turns(partial(command, line, cwd=folder), imports, repeats=2))
