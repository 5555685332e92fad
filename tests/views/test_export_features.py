"""Exports of agents with features give the agent's own values."""

import json
import shutil
import subprocess

import numpy as np
import pytest

import tdlab

POINTS = np.random.default_rng(0).uniform([-1.3, -0.08], [0.7, 0.08], (200, 2))  # some beyond the bounds
PROGRAM = r"""
#include <stdio.h>
#include "policy.h"
int main(void) {
    double x[TDLAB_DIMENSIONS], q[TDLAB_ACTIONS];
    while (scanf("%lf %lf", x, x + 1) == 2) {
        tdlab_action_values(x, q);
        printf("%ld %.17g %.17g %.17g\n", tdlab_predict(x), q[0], q[1], q[2]);
    }
}
"""


def with_random_values(features):
    agent = tdlab.Sarsa("mountain-car", features=features, initial_q=0.5, seed=0)
    values = agent.batch.job.learner.values
    learned = values.function.weights if agent.settings.approximates else agent.batch.q
    learned[:] = np.random.default_rng(1).normal(size=learned.shape)
    return agent


@pytest.mark.slow(keep=1)
@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
@pytest.mark.parametrize(
    "features",
    [
        tdlab.Bins((5, 7)),
        tdlab.Bins(edges=[[-0.5], [-0.01, 0, 0.03]]),
        tdlab.Tiles(),
        tdlab.Tiles(size=256),
        tdlab.Fourier(),
        tdlab.Rbf(),
    ],
    ids=str,
)
def test_the_header_computes_the_agents_values_and_actions(features, tmp_path):
    agent = with_random_values(features)
    tdlab.export(agent, tmp_path / "policy.h")
    (tmp_path / "main.c").write_text(PROGRAM)
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run(["gcc", *flags, "main.c", "-o", "main", "-lm"], cwd=tmp_path, check=True)
    typed = "\n".join(f"{x!r} {v!r}" for x, v in POINTS.tolist())
    printed = subprocess.run([tmp_path / "main"], input=typed, capture_output=True, text=True, check=True)
    found = np.loadtxt(printed.stdout.splitlines())
    assert np.array_equal(found[:, 0], agent.predict(POINTS))
    assert np.allclose(found[:, 1:], [agent.action_values(point) for point in POINTS], 0, 1e-12)


def test_json_holds_all_that_the_values_need(tmp_path):
    agent = with_random_values(tdlab.Tiles())
    tdlab.export(agent, tmp_path / "policy.json")
    data = json.loads((tmp_path / "policy.json").read_text())
    f = {name: np.array(value) for name, value in data["features"].items()}
    for point in POINTS[:20]:
        step = np.minimum(
            (((point - f["low"]) / f["span"]).clip(0, 1) * f["steps"]).astype(int), f["steps"] - 1
        )
        active = np.arange(f["tilings"]) * f["rows"] + f["strides"] @ (
            (step[:, None] + f["shifts"]) // f["tilings"]
        )
        values = data["offset"] + np.array(data["weights"])[active].sum(axis=0)
        assert values == pytest.approx(agent.action_values(point))


def test_csv_and_networks_are_refused(tmp_path):
    with pytest.raises(ValueError, match="json or h"):
        tdlab.export(with_random_values(tdlab.Tiles()), tmp_path / "policy.csv")
    with pytest.raises(ValueError, match="network"):
        tdlab.export(tdlab.QLearning("CartPole-v1", features=tdlab.Network()), tmp_path / "policy.h")
