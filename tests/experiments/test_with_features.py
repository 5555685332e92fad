import shlex

import numpy as np
import pytest

import tdlab


@pytest.mark.slow
def test_a_sweep_over_features_is_stored_repeated_and_reported(command, tmp_path):
    given = {
        "features": [tdlab.Tiles(8, 4), "tiles:8:6"],
        "low": [-1.3, -0.08],
        "max_steps": 1000,
        "seeds": 4,
        "episodes": 20,
    }
    result = tdlab.compare("mountain-car", "sarsa", out="runs", **given)
    assert result.summary()["mean_return"].nunique() == 2
    assert tdlab.load("runs").runs().equals(result.runs())
    repeated = command("", *shlex.split(result.command)[1:], "--json", "--plot", "sweep.png").json
    assert [row["mean_return"] for row in repeated["summary"]] == result.summary()["mean_return"].tolist()
    assert command("report runs").status == 0
    assert "tiles:tiles=4" in (tmp_path / "runs.html").read_text("utf-8")


@pytest.mark.slow
def test_a_folder_refuses_changed_features_of_your_own(tmp_path):
    def run(source):
        exec(source, scope := {"__name__": "__main__"})
        return tdlab.compare(
            "CartPole-v1", "sarsa", features=scope["x"], seeds=1, episodes=3, out=tmp_path / "runs"
        )

    first = run("def x(state, action): return [1.0, state[2] * (action - 0.5)]")
    np.testing.assert_array_equal(tdlab.load(tmp_path / "runs")["sarsa"].returns, first["sarsa"].returns)
    with pytest.raises(ValueError, match="another experiment"):
        run("def x(state, action): return [1.0, state[3] * (action - 0.5)]")


@pytest.mark.slow
def test_a_baseline_on_continuous_states_and_runs_that_diverge():
    pushing = {"with the swing": lambda state: 2 * int(state[1] >= 0)}
    result = tdlab.compare("MountainCar-v0", "q-learning", alpha=90, seeds=2, episodes=40, baselines=pushing)
    assert result["with the swing"].terminated.all()
    assert result["q-learning"].diverged.all()


@pytest.mark.slow
@pytest.mark.parametrize("features", ["tiles", "bins:6"])
def test_an_agent_with_features_is_drawn_and_reported(command, tmp_path, features):
    assert (
        command(f"train MountainCar-v0 --features {features} --steps 3000 --save a.npz --plot a.png").status
        == 0
    )
    assert command("evaluate a.npz --episodes 2 --plot a.gif").status == 0
    assert command("report a.npz").status == 0
    assert f"--features {features.partition(':')[0]}" in (tmp_path / "a.html").read_text("utf-8")
    assert tdlab.load("a.npz").plot("surface").has_data()
