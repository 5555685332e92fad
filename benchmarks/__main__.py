"""Run every benchmark, or those that are named: python -m benchmarks one_run solve"""

import sys

from benchmarks import (
    choices,
    commands,
    continuous,
    experiments,
    family,
    games,
    logs,
    memory,
    own_problem,
    playground,
    prediction,
    report,
    scores,
    solving,
    tabular,
    textbook_dp,
    tracking,
    training,
)
from tdlab.base import checks

BENCHMARKS = [
    *(tabular.one_run, tabular.many_seeds, tabular.one_run_shapes, tabular.many_seeds_shapes),
    *(tabular.tiny_runs, tabular.live, solving.solve, textbook_dp.textbook_dp, memory.memory),
    *(family.rules, family.rules_shapes, family.traces, family.planning, family.cliff_sweep),
    prediction.prediction,
    *(games.pricing, games.pettingzoo, games.game_shapes, games.game_ten_times),
    tracking.tracking,
    *(own_problem.ordinary_python, own_problem.checks, own_problem.second_process),
    *(own_problem.simulator, own_problem.own_loop, own_problem.episode_by_episode, own_problem.predicting),
    *(continuous.mountain_car, continuous.network, continuous.twelve_dimensions),
    *(continuous.bases, continuous.bases_shapes),
    *(experiments.two_workers, experiments.wide_sweep, experiments.ten_times, experiments.folders),
    *(experiments.statistics, experiments.on_dask, report.report, logs.log),
    *(choices.replay, choices.choices),
    *(commands.start_up, commands.commands, playground.playground),
    *training.ALL,
]
ALL = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}

for name in [checks.one_of("benchmark", name, ALL) for name in sys.argv[1:]] or ALL:
    ALL[name]()
scores.rank_gaps()
