"""How experiments scale: with workers, with settings, with runs, and on Dask."""

import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np

import tdlab
from benchmarks.memory import PEAK
from benchmarks.scores import Section
from benchmarks.timing import in_turns, python, seconds, timed


def comparing(env="cliff", algos="sarsa", **given):
    return lambda: tdlab.compare(env, algos, progress=False, **given)


def live_lake():
    return gym.Wrapper(gym.make("FrozenLake-v1"))


def two_workers():
    section = Section("One worker, beside two", at_least=1.8)
    compiled = (comparing(seeds=512, steps=10**6, workers=count) for count in (1, 2))
    section.times("cliff, compiled", *in_turns(*compiled, repeats=3))
    comparing(live_lake, seeds=1, steps=10)()
    live = (comparing(live_lake, seeds=100, steps=40_000, workers=count) for count in (1, 2))
    section = Section("The same on a live env", at_least=1.6)
    section.times("FrozenLake, with the helper's start", *(timed(work)[0] for work in live))


SWEEP = f"""
import numpy, tdlab
from tdlab.jit import packing
tdlab.compare("cliff", "sarsa", seeds=8, episodes=100, workers=1)
before = packing._compiled.cache_info().currsize
str(tdlab.compare("cliff", "sarsa", alpha=numpy.linspace(0.05, 0.15, 1000), seeds=100, episodes=100))
print({PEAK}, packing._compiled.cache_info().currsize - before)
"""


def wide_sweep():
    section = Section("One setting × 100,000 runs, beside 1,000 × 100", at_least=0.7)
    sweep = comparing(alpha=np.linspace(0.05, 0.15, 1000), seeds=100, episodes=100)
    section.times("cliff, 100 episodes", *in_turns(comparing(seeds=100_000, episodes=100), sweep, repeats=2))
    megabytes, compiled = map(int, python("-c", SWEEP).stdout.split())
    section.line(f"{megabytes} MB, and {compiled} compilations beyond those of one setting")


def ten_times():
    section = Section("50,000 runs, beside 5,000", at_most=11)
    many, few = (comparing(seeds=seeds, episodes=200) for seeds in (50_000, 5000))
    section.times("cliff, 200 episodes", *in_turns(many, few, repeats=2))


def folders():
    def into_a_folder(job):
        with tempfile.TemporaryDirectory() as folder:
            comparing(out=Path(folder) / "study", **job)()

    section = Section("A comparison kept in a folder, beside one that is not")
    for name, job in {"100 seeds": {}, "20,000 seeds": {"seeds": 20_000}}.items():
        section.times(name, *in_turns(lambda job=job: into_a_folder(job), comparing(**job), repeats=2))


def statistics():
    def study(result):
        with tempfile.TemporaryDirectory() as folder:
            str(result), result.summary(), result.runs(), [arm.band() for arm in result]
            tdlab.report(result, Path(folder) / "report.html")

    section = Section("Statistics and the report, beside the learning", at_most=1)
    study(comparing(seeds=50, episodes=10)())
    for name, given in {
        "2 learners × 10,000 seeds": {"seeds": 10_000},
        "2 × 200 settings × 100 seeds": {"alpha": np.linspace(0.05, 0.9, 200)},
    }.items():
        learning, result = timed(comparing(algos=["sarsa", "q-learning"], **given))
        section.times(name, timed(lambda result=result: study(result))[0], learning)
        section.times(f"{name}, bootstrap", timed(result.bootstrap)[0], learning)


def on_dask(runs=1024):
    from distributed import Client, LocalCluster

    steps = int(60 * 10**5 / seconds(comparing(seeds=runs, steps=10**5, workers=2), 1))
    threads, _ = timed(comparing(seeds=runs, steps=steps, workers=2))
    loopback = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=loopback
    )
    with cluster, Client(cluster) as client:
        section = Section("A one-minute job on two Dask workers, beside two threads", at_most=1.15)
        on_workers, _ = timed(comparing(seeds=runs, steps=steps, client=client))
        section.times("cliff, with the workers' imports", on_workers, threads)
        section = Section("Short jobs on those workers, beside two threads")
        for name, job in {
            "100 seeds × 500 episodes": {},
            "100,000 seeds × 10 episodes": {"seeds": 100_000, "episodes": 10},
            "200 settings × 100 seeds": {"alpha": np.linspace(0.05, 0.9, 200)},
        }.items():
            section.times(name, *in_turns(comparing(client=client, **job), comparing(**job), repeats=2))
