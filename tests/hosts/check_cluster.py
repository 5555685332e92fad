"""`compare` on several hosts gives the local results, bit for bit, though one host drops out in mid-run.

`.ci/hosts` runs this. Dask keeps its default settings, and each worker starts with nothing compiled.
"""

import importlib
import itertools
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import dask
import numpy as np
import pytest
from distributed import Client
from hosts.network import Network

import tdlab
from tdlab.experiments.execution.work_queue import WorkQueue
from tdlab.jit import cache

TESTS, CACHE = Path(__file__).parents[1], cache.folder()
DASK = [sys.executable, "-m", "dask"]
BUDGET = {"seeds": 32, "episodes": 200, "gamma": 0.9}
LIVE = {"env": "own:Corridor-v0", "algos": "sarsa", **BUDGET}

signal.signal(signal.SIGTERM, lambda *_: os._exit(143))  # process 1 would ignore it


class Cluster:
    def __init__(self, network):
        self.network, self._numbers = network, itertools.count(1)
        network.add_host("scheduler")
        network.start(
            "scheduler", *DASK, "scheduler", "--host", network.addresses["scheduler"], "--no-dashboard"
        )
        self.address = f"tcp://{network.addresses['scheduler']}:8786"
        self.client = Client(self.address, timeout=60, set_as_default=False)
        self.steady, _ = self.add_worker()

    def add_worker(self, *before):
        """A worker on a new host, once it has joined: the host's name, and the process."""
        self.network.add_host(host := f"worker{next(self._numbers)}")
        process = self.network.start(
            host, *before, *DASK, "worker", self.address, "--nthreads", "1", "--no-nanny"
        )
        while self.address_of(host) is None:
            assert process.poll() is None, (self.network.home(host) / "log").read_text()
            time.sleep(0.1)
        return host, process

    def address_of(self, host):
        prefix = f"tcp://{self.network.addresses[host]}:"
        return next((address for address in self.client.nthreads() if address.startswith(prefix)), None)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The user's folder, as the current one."""
    folder = shutil.copytree(TESTS / "hosts" / "study", tmp_path_factory.mktemp("client") / "study")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.syspath_prepend(folder)
        yield folder


@pytest.fixture(scope="module")
def cluster(study, tmp_path_factory):
    CACHE.mkdir(parents=True, exist_ok=True)
    return Cluster(Network(tmp_path_factory.mktemp("hosts"), hidden=[study, TESTS, CACHE]))


@pytest.fixture
def in_mid_run(monkeypatch):
    """Has a function called once, as the first runs come back."""

    def arrange(event):
        finish = WorkQueue.finish

        def after_event(queue, chunks, results):
            assert queue.waiting
            event()
            monkeypatch.setattr(WorkQueue, "finish", finish)
            finish(queue, chunks, results)

        monkeypatch.setattr(WorkQueue, "finish", after_event)

    return arrange


def assert_same(result, expected):
    assert list(result.seeds) == list(expected.seeds)
    for arm, other in zip(result, expected, strict=True):
        np.testing.assert_equal(arm.results(slice(None)), other.results(slice(None)))


def test_a_worker_has_nothing_of_the_clients(cluster, study):
    def look(folders):
        from importlib.util import find_spec

        return os.readlink("/proc/self/ns/net"), find_spec("own"), [os.listdir(folder) for folder in folders]

    [(network, module, files)] = cluster.client.run(look, [study, TESTS, CACHE]).values()
    assert network != os.readlink("/proc/self/ns/net")
    assert (module, files) == (None, [[], [], []])
    assert not (cluster.network.home(cluster.steady) / "compiled").exists()


@pytest.mark.parametrize(
    ("env", "algo", "fault"),
    [
        ("maze.txt", "q-learning", "cut"),
        ("machine.csv", "Mellowmax", "cut"),
        ("shop", "q-learning", "cut"),
        ("own:Corridor-v0", "sarsa", "cut"),
        ("maze.txt", "q-learning", "frozen"),
    ],
)
def test_the_results_are_the_local_ones(cluster, in_mid_run, capsys, env, algo, fault):
    own, folder = vars(importlib.import_module("own")), f"{Path(env).stem}-{fault}"
    env, algo = own.get(env, env), own.get(algo, algo)
    host, process = cluster.add_worker()
    address = cluster.address_of(host)
    in_mid_run(lambda: cluster.network.cut(host) if fault == "cut" else process.send_signal(signal.SIGSTOP))

    result = tdlab.compare(env, algo, **BUDGET, scheduler=cluster.address, out=folder)

    is_dropped = cluster.address_of(host) is None  # on a slow machine, Dask itself may notice first
    assert address in capsys.readouterr().err or is_dropped
    local = tdlab.compare(env, algo, **BUDGET, workers=1)
    assert_same(result, local)
    assert_same(tdlab.load(folder), local)
    assert list((cluster.network.home(cluster.steady) / "compiled").iterdir())


def test_the_cluster_adds_to_a_folder_that_was_begun_here(cluster):
    tdlab.compare(**LIVE | {"seeds": 2}, workers=1, out="begun")
    assert_same(
        tdlab.compare(**LIVE, scheduler=cluster.address, out="begun"), tdlab.compare(**LIVE, workers=1)
    )


def test_a_worker_without_tdlab_says_so(cluster, tmp_path):
    (tmp_path / "tdlab.py").write_text("raise ModuleNotFoundError('No module named tdlab')")
    _, process = cluster.add_worker("env", f"PYTHONPATH={tmp_path}")
    with pytest.raises(ModuleNotFoundError, match="workers need the same tdlab"):
        tdlab.compare(**LIVE, scheduler=cluster.address)
    process.terminate()
    process.wait()


def test_a_folder_keeps_its_runs_when_the_scheduler_is_cut_off(cluster, in_mid_run):
    in_mid_run(lambda: cluster.network.cut("scheduler"))
    sooner = dask.config.set({"distributed.comm.timeouts.tcp": "11s"})  # only to shorten this test
    with sooner, pytest.raises(ConnectionError, match="lost the Dask scheduler"):
        tdlab.compare(**LIVE, scheduler=cluster.address, out="cut-off")
    with pytest.warns(UserWarning, match="unfinished"):
        assert len(tdlab.load("cut-off").seeds) > 0
    assert_same(tdlab.compare(**LIVE, workers=1, out="cut-off"), tdlab.compare(**LIVE, workers=1))
