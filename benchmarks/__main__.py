"""Run every benchmark, or those that are named: python -m benchmarks one_run solve"""

import sys

from benchmarks import solving, tabular
from tdlab import checks

ALL = {
    benchmark.__name__: benchmark
    for benchmark in (tabular.one_run, tabular.many_seeds, tabular.live, solving.solve, solving.memory)
}

for name in [checks.one_of("benchmark", name, ALL) for name in sys.argv[1:]] or ALL:
    ALL[name]()
