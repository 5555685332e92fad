import numpy as np
import pytest
from scipy import stats
from small_envs import model_of

import tdlab
from tdlab.kernel.dynamics import tabular
from tdlab.kernel.dynamics.tabular import Alias
from tdlab.kernel.run import AGENT, ENV, EVALUATION, streams

LEVEL = 1e-4
"""A sound sampler fails a test at this level for one seed in ten thousand."""


@pytest.mark.parametrize("size", [1, 2, 3, 17, 700])
def test_an_alias_table_holds_its_distribution(size):
    chances = np.random.default_rng(size).dirichlet(np.full(size, 0.3), 4)
    entries = Alias.of(chances.ravel(), np.arange(5) * size).entries
    kept = entries["threshold"] / 2**32
    held = kept + np.bincount(entries["other"], 1 - kept, len(entries))
    np.testing.assert_allclose(held / size, chances.ravel(), rtol=0, atol=2**-31)


@pytest.mark.parametrize(
    "chances",
    [[0.8, 0.1, 0.1], [1 / 3] * 3, [0.123, 0.877], np.random.default_rng(0).dirichlet(np.full(700, 5))],
)
def test_outcomes_come_as_often_as_the_model_says(chances):
    model = model_of([(0, 0, chance, 0, reward, True) for reward, chance in enumerate(chances)], [1], 1)
    seen = tdlab.QLearning(model, seed=0).learn(episodes=200_000).returns.astype(int)
    assert stats.chisquare(np.bincount(seen), len(seen) * np.array(chances)).pvalue > LEVEL


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("chances", [[0.123, 0.877], [0.5, 0.5]])
def test_prefetching_changes_no_run(chances, monkeypatch):
    rng = np.random.default_rng(0)
    rows = [
        (s, a, p, rng.integers(9), rng.normal(), False) for s in range(9) for a in range(3) for p in chances
    ]
    model = model_of(rows, np.full(9, 1 / 9), 3)
    plain = tdlab.QLearning(model, seed=0)
    monkeypatch.setattr(tabular, "NEAR_BYTES", 0)
    prefetching = tdlab.QLearning(model, seed=0)
    assert type(plain.batch.job.env) is tabular.Tabular
    assert prefetching.batch.job.env.rows_ahead == 6
    for agent in (plain, prefetching):
        agent.learn(steps=1000)
    np.testing.assert_array_equal(prefetching.q, plain.q)


def test_starts_come_as_often_as_the_model_says():
    start = np.array([0.5, 0, 0.13, 0.37])
    model = model_of([(state, 0, 1, 0, state, True) for state in range(4)], start, 1)
    counts = np.bincount(tdlab.QLearning(model, seed=0).learn(episodes=100_000).returns.astype(int))
    assert counts[1] == 0
    assert stats.chisquare(counts[start > 0], 100_000 * start[start > 0]).pvalue > LEVEL


def test_every_seed_and_purpose_has_its_own_stream():
    starts = np.concatenate([streams(range(10_000), stream) for stream in (AGENT, ENV, EVALUATION)])
    assert len(np.unique(starts)) == len(starts)
    assert stats.kstest(starts / 2**64, "uniform").pvalue > LEVEL
