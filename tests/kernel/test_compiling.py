import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tdlab
from tdlab.jit import cache
from tdlab.jit import packing as pinned
from tdlab.jit.compiler import BARE, dispatcher
from tdlab.jit.packing import Packed, for_run
from tdlab.jit.part import Array, Fixed, Part, shared
from tdlab.kernel import loop

COUNT_COMPILATIONS = """
import sys, numba.core.event, tdlab
with numba.core.event.install_recorder("numba:compile") as recorder:
    agent = getattr(tdlab, sys.argv[1])("cliff", seed=0)
    agent.learn(episodes=50)
print(len(recorder.buffer), agent.q.sum())
"""


def start(agent, folder):
    command, env = (
        [sys.executable, "-c", COUNT_COMPILATIONS, agent],
        os.environ | {"TDLAB_CACHE": str(folder)},
    )
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)


def finish(process):
    compilations, total = process.communicate()[0].split()
    return int(compilations), float(total)


def learned_here(agent):
    agent = getattr(tdlab, agent)("cliff", seed=0)
    agent.learn(episodes=50)
    return agent.q.sum()


@pytest.mark.slow
def test_two_cold_processes_fill_the_cache_and_later_ones_compile_nothing(tmp_path):
    agents = ["Sarsa", "QLearning"]
    cold = [finish(process) for process in [start(agent, tmp_path) for agent in agents]]
    assert all(compilations > 0 for compilations, _ in cold)
    assert [finish(start(agent, tmp_path)) for agent in agents] == [
        (0, learned_here(agent)) for agent in agents
    ]


def double(pinned, run: int):
    return for_run(pinned, run).twice()


class Inner(Part):
    count: int
    table: Array


class Outer(Part):
    inner: Inner
    rows: Array
    scale: float
    on: bool

    def twice(self):
        return self.scale * self.on * (self.rows[1, 2] + self.inner.table[self.inner.count])


def test_each_run_sees_its_own_row_and_all_see_what_is_shared():
    rows = np.arange(24.0).reshape(4, 2, 3)
    part = Packed(Outer(Inner(Fixed(1), shared(np.array([0, 100]))), rows, 2.0, True))
    assert [part.entry(double)(part.address, run) for run in range(4)] == (2 * (rows[:, 1, 2] + 100)).tolist()


def test_a_part_defined_again_runs_its_new_code_and_stays_off_the_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("TDLAB_CACHE", str(tmp_path))
    for answer in (1, 2):
        scope = {"Part": Part, "__name__": "__main__"}
        exec(f"class Cell(Part):\n    def twice(self):\n        return {answer}", scope)
        part = Packed(scope["Cell"]())
        assert part.entry(double)(part.address, 0) == answer
    assert not list(tmp_path.iterdir())


def value_of(packed, state: int):
    return for_run(packed, 0).get(state, 0)


@pytest.mark.slow
def test_bounds_checks_reach_the_inlined_parts(tmp_path):
    program = (
        "import tdlab; from kernel.test_compiling import Packed, value_of\n"
        "values = Packed(tdlab.Sarsa('cliff').batch.job.learner.values)\n"
        "values.entry(value_of)(values.address, 48)"
    )
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1", "TDLAB_CACHE": str(tmp_path)}
    ran = subprocess.run(
        [sys.executable, "-c", program],
        env=env,
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert "IndexError: index is out of bounds" in ran.stderr


def add_one(number):
    return number + 1


@pytest.mark.parametrize("trouble", ["unwritable", "damaged"])
def test_a_cache_that_cannot_be_used_is_done_without(trouble, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TDLAB_CACHE", str(tmp_path / ("file" if trouble == "unwritable" else "") / "cache"))
    assert dispatcher(add_one)(1) == 2
    for file in tmp_path.glob("cache/*"):
        file.write_bytes(file.read_bytes()[:100])
    assert dispatcher(add_one)(1) == 2


@pytest.mark.parametrize("place", [0, 0.3, 0.6, 0.9])
def test_a_cached_file_with_one_wrong_byte_is_compiled_and_stored_again(place, tmp_path, monkeypatch):
    monkeypatch.setenv("TDLAB_CACHE", str(tmp_path))
    dispatcher(add_one)(1)
    (file,) = tmp_path.iterdir()
    content = bytearray(file.read_bytes())
    content[int(place * len(content))] ^= 1
    file.write_bytes(content)
    after_damage, after_repair = dispatcher(add_one), dispatcher(add_one)
    assert (after_damage(1), after_repair(1)) == (2, 2)
    assert (len(after_damage.stats.cache_hits), len(after_repair.stats.cache_hits)) == (0, 1)


@pytest.mark.parametrize(
    ("edited", "is_stale"),
    [
        ("dp/solvers/other.py", True),
        ("dp/graph.py", True),
        ("kernel/updates/deep/rule.py", True),
        ("views/plot.py", False),
    ],
)
def test_an_edit_to_compiled_sources_at_any_depth_makes_cached_code_stale(
    edited, is_stale, tmp_path, monkeypatch
):
    monkeypatch.setenv("TDLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "ROOT", tmp_path)
    own, other = tmp_path / "dp/solvers/own.py", tmp_path / edited
    for file, text in [(own, "def one():\n    return 1"), (other, "x = 1")]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    exec(compile(own.read_text(), own, "exec"), scope := {"__name__": "__main__"})
    dispatcher(scope["one"])()
    other.write_text("x = 2")
    cache._hash_of.cache_clear()  # as in a new process
    assert (again := dispatcher(scope["one"]))() == 1
    assert bool(again.stats.cache_misses) == is_stale


def test_the_loop_counts_no_references_and_calls_nothing(tmp_path, monkeypatch):
    layout = tdlab.Sarsa("cliff").batch.pinned._layout
    monkeypatch.setenv("TDLAB_CACHE", str(tmp_path))
    advance = dispatcher(loop.advance, **BARE)
    advance.compile((pinned.PackedType(pinned._type(layout)), *[pinned.SCALARS[int]] * 5))
    body = next(iter(advance.inspect_llvm().values())).split("\ndefine ")[1].split("\n}\n")[0]
    assert "fcmp" in body
    assert all(name.startswith("llvm.") for name in re.findall(r"call [^@\n]*@\"?([\w.]+)", body))
