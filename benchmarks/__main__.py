"""Run every benchmark, or those that are named: python -m benchmarks one_run solve"""

import sys

from benchmarks import (
    continuous,
    experiments,
    family,
    logs,
    own_problem,
    playground,
    report,
    solving,
    tabular,
)
from tdlab import checks

BENCHMARKS = [
    *(tabular.one_run, tabular.many_seeds, tabular.live, solving.solve, solving.memory),
    *(family.rules, family.traces, family.planning, family.cliff_sweep),
    *(own_problem.simulator, own_problem.own_loop, logs.log),
    *(continuous.mountain_car, continuous.network, continuous.defaults, playground.playground),
    *(experiments.two_workers, experiments.wide_sweep, experiments.ten_times),
    *(experiments.statistics, experiments.on_dask, report.report),
]
ALL = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}

for name in [checks.one_of("benchmark", name, ALL) for name in sys.argv[1:]] or ALL:
    ALL[name]()
