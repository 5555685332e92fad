"""A folder never mixes two experiments: the hash of code and constants, and the redo of a stored run."""

import itertools
import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tdlab
from tdlab.checkpoint import archive

SMALL = {"algos": "sarsa", "seeds": 3, "episodes": 20, "workers": 1}
RELEASED = Path(__file__).parent / "format1_kinds"
STUDIES = runpy.run_path(str(RELEASED / "studies.py"))


def shop(price):
    return tdlab.Simulator(lambda rng: 0, lambda s, a, rng: (0, a * price(), True), 2, compile=False)


def from_environment():
    return float(os.environ.get("PRICE", "1"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*") if path.name != ".lock"}


@pytest.mark.parametrize(
    "later",
    [{}, {"seeds": 5}, {"seeds": [7, 8]}, {"algos": "q-learning"}, {"alpha": [0.3, 0.4]}],
    ids=["reused", "more seeds", "other seeds", "another algorithm", "other values"],
)
def test_a_changed_environment_variable_is_refused(later, tmp_path, monkeypatch):
    given = SMALL | {"out": tmp_path, "epsilon": "linear:1:0.2"}
    tdlab.compare(shop(from_environment), **given)
    before = contents(tmp_path)
    monkeypatch.setenv("PRICE", "100")
    with pytest.raises(ValueError, match=r"'returns' at episode \d+ came to 100 where the folder has 1\. "):
        tdlab.compare(shop(from_environment), **given | later)
    assert contents(tmp_path) == before
    monkeypatch.delenv("PRICE")
    assert tdlab.compare(shop(from_environment), **given | later).arms[0].done.all()


def test_a_baseline_that_reads_a_file_is_redone(tmp_path):
    (choice := tmp_path / "choice").write_text("0")
    given = SMALL | {"out": tmp_path / "out", "baselines": {"today": lambda state: int(choice.read_text())}}
    tdlab.compare(STUDIES["Corridor"], max_steps=9, **given)
    choice.write_text("1")
    with pytest.raises(ValueError, match="today on Corridor was run again"):
        tdlab.compare(STUDIES["Corridor"], max_steps=9, **given)


def test_a_sweep_costs_one_redone_run(tmp_path, ran):
    given = SMALL | {"algos": ["sarsa", "q-learning"], "alpha": [0.1, 0.2, 0.3], "out": tmp_path}
    tdlab.compare("cliff", **given)
    ran.clear()
    tdlab.compare("cliff", **given)
    assert len(ran) == 1


def test_an_env_that_does_not_repeat_itself_goes_on(tmp_path, capsys):
    env = shop(lambda: np.random.default_rng().random())
    tdlab.compare(env, out=tmp_path, epsilon=1, **SMALL)
    assert len(tdlab.compare(env, out=tmp_path, epsilon=1, **SMALL | {"seeds": 5}).runs()) == 5
    assert "gives another run each time" in capsys.readouterr().err


def test_a_random_baseline_does_not_excuse_a_changed_env(tmp_path, monkeypatch):
    draws = itertools.count()
    given = SMALL | {
        "out": tmp_path,
        "max_steps": 50,
        "baselines": {"coin": lambda s: next(draws) % 1009 % 2},
    }
    tdlab.compare(STUDIES["Corridor"], **given)
    monkeypatch.setenv("TOLL", "2")
    with pytest.raises(ValueError, match="on Corridor was run again"):
        tdlab.compare(STUDIES["Corridor"], **given)


@pytest.mark.parametrize(("factor", "is_refused"), [(1 + 2**-50, False), (1 + 1e-9, True)])
def test_only_the_last_digits_may_differ(factor, is_refused, tmp_path):
    tdlab.compare("cliff", out=tmp_path, **SMALL)
    for path in tmp_path.glob("runs/*.npz"):
        with archive.reading(path, path) as (header, arrays), open(tmp_path / "draft", "wb") as file:
            archive.write(file, header, {**arrays, "returns": arrays["returns"] * factor})
        os.replace(tmp_path / "draft", path)
    if is_refused:
        with pytest.raises(ValueError, match="was run again"):
            tdlab.compare("cliff", out=tmp_path, **SMALL)
    else:
        assert len(tdlab.compare("cliff", out=tmp_path, **SMALL).runs()) == 3


def test_a_rule_that_is_the_only_way_to_check_the_env_is_asked_for(tmp_path):
    env, rule, given = STUDIES["Corridor"], STUDIES["Timid"], SMALL | {"out": tmp_path, "max_steps": 50}
    tdlab.compare(env, **given | {"algos": rule})
    tdlab.compare(env, **given | {"algos": rule, "shade": [1.0, 2.0]})
    with pytest.raises(ValueError, match=r"needs the class Timid\. List that learner too"):
        tdlab.compare(env, **given)
    assert len(tdlab.compare(env, **given | {"algos": [rule, "sarsa"]})) == 2


# The constants count only in a state that no run reaches, so the hash alone can tell.
SHOP = """
import functools, logging, threading
import gymnasium, numpy, pandas
LOG, CACHE, CALLS = [], {}, 0
TOOLS = [logging.getLogger("shop"), threading.Lock(), numpy.random.default_rng()]
FINE, TAGS, PRICES, DEMAND = 1.5, set("abcdefgh"), {"rare": 2.5}, numpy.array([3.5])
STOCK = pandas.Series([1, 2], index=["a", "b"])

class Terms:
    def __init__(self, days):
        self.days = days

TERMS = Terms(8.5)

@functools.cache
def refund(share=4.5):
    return share + 5.5

class Shop(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(4)
    tax = 6.5

    def __init__(self, rent):
        self.rent, self.made = rent, len(LOG)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        global CALLS
        CALLS += 1
        LOG.append(CACHE.setdefault(action, TOOLS and 1))
        if action == 9:
            return FINE, TAGS, PRICES, DEMAND, STOCK, TERMS, refund()
        return 1, float(action), True, False, {}

def make():
    return Shop(rent=7.5)
"""


def make_shop(source):
    exec(source, names := {"__name__": "__main__"})
    return names["make"]


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        ("1.5", "1", "FINE"),
        ("2.5", "2", "PRICES"),
        ("3.5", "3", "DEMAND"),
        ('"a", "b"', '"b", "a"', "STOCK"),
        ("4.5", "4", "refund.*default"),
        ("+ 5.5", "- 5.5", "refund"),
        ("6.5", "6", "tax"),
        ("7.5", "7", "rent"),
        ("8.5", "8", "TERMS: days"),
        ("== 9", "== 8", "step"),
    ],
)
def test_code_and_constants_count_where_no_run_goes(old, new, place, tmp_path):
    tdlab.compare(make_shop(SHOP), out=tmp_path, **SMALL)
    with pytest.raises(ValueError, match=f"the env Shop has changed .*{place}"):
        tdlab.compare(make_shop(SHOP.replace(old, new)), out=tmp_path, **SMALL)


def test_comments_counters_and_caches_do_not_count(tmp_path):
    make = make_shop(SHOP)
    for seeds, env in enumerate([make, make, make_shop(f"# A comment.\n{SHOP}"), make], 2):
        assert len(tdlab.compare(env, out=tmp_path, epsilon=1, **SMALL | {"seeds": seeds}).runs()) == seeds


@pytest.mark.slow
def test_the_hashes_are_the_same_in_another_process(tmp_path, ran):
    run = f"import tdlab; tdlab.compare(make, out={str(tmp_path)!r}, **{SMALL})"
    subprocess.run(
        [sys.executable, "-c", SHOP + run], env=os.environ | {"PYTHONHASHSEED": "random"}, check=True
    )
    tdlab.compare(make_shop(SHOP), out=tmp_path, **SMALL)
    assert len(ran) == 1


def released(name, tmp_path):
    return shutil.copytree(RELEASED / name, tmp_path / name)


@pytest.mark.parametrize("name", STUDIES["STUDIES"])
def test_a_released_folder_opens_whole(name):
    result = tdlab.load(RELEASED / name)
    with np.load(max((RELEASED / name).glob("runs/*.npz"))) as stored:
        assert stored["returns"][0].tolist() in [run.tolist() for arm in result for run in arm.returns]
    assert len(result.runs()) == 2 * len(
        json.loads((RELEASED / name / "experiment.json").read_text())["arms"]
    )
    assert result.finding in str(result).replace("\n", " ")


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("name", ["simulator", "rule", "live", "tiles", "baseline", "model"])
def test_a_released_folder_takes_more_seeds(name, tmp_path):
    STUDIES["run"](name, seeds=3, out=(folder := released(name, tmp_path)))
    for arm, fresh in zip(tdlab.load(folder), STUDIES["run"](name, seeds=3), strict=True):
        np.testing.assert_allclose(arm.returns, fresh.returns)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["live_random", "ten_tilings"])
def test_a_released_folder_whose_runs_cannot_be_repeated_is_kept(name, tmp_path):
    before = contents(folder := released(name, tmp_path))
    with pytest.raises(ValueError, match=r"was run again.*earlier release of tdlab.*name a new folder"):
        STUDIES["run"](name, seeds=3, out=folder)
    assert contents(folder) == before


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        (tdlab.Bins, "bins"),
        (tdlab.Tiles, "tilings tiles size"),
        (tdlab.Fourier, "order"),
        (tdlab.Network, "hidden activation output coding spread"),
    ],
)
def test_default_features_are_stored_as_in_a_released_folder(kind, fields):
    assert set(kind().plain()) == {"features", "low", "high", *fields.split()}
