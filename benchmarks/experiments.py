"""How experiments scale: with workers, with settings, with runs, and on Dask."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

import tdlab
from benchmarks.timing import heading, in_turns, seconds


def comparing(env="cliff", algos="sarsa", **given):
    return lambda: tdlab.compare(env, algos, progress=False, **given)


def times(name, first, second):
    print(f"  {name:<44}{first:9.2f} s against {second:8.2f} s {first / second:8.2f}×", flush=True)


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def live_lake():
    return gym.Wrapper(gym.make("FrozenLake-v1"))


def two_workers():
    heading("One worker, beside two", "1.8× compiled, 1.6× live")
    compiled = (comparing(seeds=512, steps=10**6, workers=count) for count in (1, 2))
    times("cliff, compiled", *in_turns(*compiled, repeats=3))
    comparing(live_lake, seeds=1, steps=10)()
    live = (comparing(live_lake, seeds=100, steps=40_000, workers=count) for count in (1, 2))
    times("FrozenLake, live, with the helper's start", *(timed(work)[0] for work in live))


SWEEP = """
import resource, numpy, tdlab
from tdlab.kernel import pinned
tdlab.compare("cliff", "sarsa", seeds=8, episodes=100, workers=1)
before = pinned._entry.cache_info().currsize
str(tdlab.compare("cliff", "sarsa", alpha=numpy.linspace(0.05, 0.15, 1000), seeds=100, episodes=100))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, pinned._entry.cache_info().currsize - before)
"""


def wide_sweep():
    heading("One setting × 100,000 runs, beside 1,000 × 100", "0.7×, one compilation, 1 GB")
    sweep = comparing(alpha=np.linspace(0.05, 0.15, 1000), seeds=100, episodes=100)
    times("cliff, 100 episodes", *in_turns(comparing(seeds=100_000, episodes=100), sweep, repeats=2))
    output = subprocess.run([sys.executable, "-c", SWEEP], capture_output=True, text=True, check=True)
    peak, compiled = map(int, output.stdout.split())
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"  {megabytes:.0f} MB, and {compiled} compilations beyond those of one setting", flush=True)


def ten_times():
    heading("50,000 runs, beside 5,000", "10×")
    many, few = (comparing(seeds=seeds, episodes=200) for seeds in (50_000, 5000))
    times("cliff, 200 episodes", *in_turns(many, few, repeats=2))


def statistics():
    def study(result):
        with tempfile.TemporaryDirectory() as folder:
            str(result), result.summary(), result.runs(), [arm.band() for arm in result]
            tdlab.report(result, Path(folder) / "report.html")

    heading("Statistics and the report, beside the learning", "under 1×")
    study(comparing(seeds=50, episodes=10)())
    for name, given in {
        "2 learners × 10,000 seeds": {"seeds": 10_000},
        "2 × 200 settings × 100 seeds": {"alpha": np.linspace(0.05, 0.9, 200)},
    }.items():
        learning, result = timed(comparing(algos=["sarsa", "q-learning"], **given))
        times(name, timed(lambda result=result: study(result))[0], learning)
        times("  bootstrap intervals", timed(result.bootstrap)[0], learning)


def on_dask(runs=1024):
    from distributed import Client, LocalCluster

    heading("A one-minute job on two Dask workers, beside two threads", "under 1.15×")
    steps = int(60 * 10**5 / seconds(comparing(seeds=runs, steps=10**5, workers=2), 1))
    threads, _ = timed(comparing(seeds=runs, steps=steps, workers=2))
    loopback = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=loopback
    )
    with cluster, Client(cluster) as client:
        times(
            "cliff, with the workers' imports",
            timed(comparing(seeds=runs, steps=steps, client=client))[0],
            threads,
        )
