import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import tdlab
from tdlab.views.plots import kinds
from tdlab.views.plots.kinds import plot_comparison as plot
from tdlab.views.plots.style import COLOURS


def compare(env="cliff", algos=("sarsa", "q-learning"), **options):
    budget = {} if "steps" in options else {"episodes": 40}
    return tdlab.compare(env, algos, **{"seeds": 6, "progress": False, **budget, **options})


def lines(axes):
    return {line.get_label(): line for line in axes.lines}


def band_at(band, x):
    corners = np.concatenate([path.vertices for path in band.get_paths()])
    heights = corners[corners[:, 0] == x, 1]
    return heights.min(), heights.max()


def words(axes):
    return " ".join(text.get_text() for text in [*axes.texts, *axes.get_legend().get_texts()])


@pytest.fixture(scope="module")
def pair():
    return compare(seeds=50)


@pytest.fixture(scope="module")
def sweep():
    return compare(alpha=[0.5, 0.1, 0.9], epsilon=[0.05, 0.2])


def test_a_curve_is_the_mean_over_runs_of_block_means_in_students_interval(pair):
    axes = plot(pair, points=8)
    runs = pair["sarsa"].returns.reshape(50, 8, 5).mean(axis=2)
    assert lines(axes)["sarsa"].get_xdata().tolist() == list(range(5, 41, 5))
    assert lines(axes)["sarsa"].get_ydata() == pytest.approx(runs.mean(axis=0))
    expected = stats.t.interval(0.95, 49, runs[:, -1].mean(), stats.sem(runs[:, -1]))
    assert band_at(axes.collections[0], 40) == pytest.approx(expected)
    assert lines(axes)["optimal policy (-13)"].get_ydata() == pytest.approx([-13, -13])


def test_the_band_of_single_runs_is_the_arms_tolerance_band(pair, sweep):
    low, high = pair["sarsa"].band()
    assert band_at(plot(pair, band="runs").collections[0], 40) == (low[-1], high[-1])
    with pytest.raises(ValueError, match="too few seeds"):
        plot(sweep, "learning", band="runs")


def test_it_draws_on_the_axes_that_it_is_given_in_further_colours(pair):
    axes = Figure().add_subplot()
    assert plot(pair, ax=axes) is axes
    plot(compare(algos="sarsa", alpha=0.9), ax=axes)
    assert [line.get_color() for line in axes.lines if line.get_gid() == "curve"] == list(COLOURS[:3])
    assert len(axes.lines) == 4  # one optimum


def test_blocks_of_steps_in_which_no_episode_ends_are_passed_over():
    result = compare(steps=4000, seeds=1)
    returns = result["sarsa"].returns[0]
    axes = plot(result, metric="mean_return", points=200)
    assert np.isnan(returns).any()
    assert lines(axes)["sarsa"].get_ydata() == pytest.approx(returns[~np.isnan(returns)])
    assert "leaves out" in words(axes)
    rewards = lines(plot(result, metric="reward_per_step", points=200))["sarsa"].get_ydata()
    assert rewards == pytest.approx(result["sarsa"].rewards[0])


def test_a_sensitivity_curve_holds_the_summary_in_the_order_of_the_setting(sweep):
    axes = plot(sweep, "sensitivity", metric="hazards")
    rows = sweep.summary().query("algo == 'sarsa' and epsilon == 0.2").sort_values("alpha")
    line = lines(axes)["sarsa epsilon=0.2"]
    assert (line.get_xdata().tolist(), axes.get_xlabel()) == ([0.1, 0.5, 0.9], "alpha")
    assert line.get_ydata() == pytest.approx(rows["hazards"].to_numpy())
    assert band_at(axes.collections[1], 0.9) == pytest.approx(
        rows[["hazards_low", "hazards_high"]].iloc[-1].tolist()
    )


@pytest.mark.parametrize("metric", ["goal_share", "greedy_loops"])
def test_a_share_has_the_same_interval_in_a_picture_as_in_the_summary(metric):
    result = compare(algos="sarsa", alpha=[0.1, 0.5])
    expected = result.summary()[[f"{metric}_low", f"{metric}_high"]].iloc[-1].tolist()
    assert band_at(plot(result, metric=metric).collections[0], 0.5) == pytest.approx(expected)


def test_settings_spaced_by_factors_get_a_log_scale_and_words_get_ticks():
    assert plot(compare(alpha=[0.01, 0.1, 1])).get_xscale() == "log"
    ticks = plot(compare(algos="sarsa", initial_q=[0, -10], alpha=[0.5])).get_xlabel()
    assert ticks == "initial_q"
    named = plot(compare(algos="sarsa", ties=["random", "first"]))
    assert [tick.get_text() for tick in named.get_xticklabels()] == ["random", "first"]


def test_two_swept_settings_give_a_heat_map_for_each_algorithm_on_one_scale(sweep):
    maps, summary = plot(sweep), sweep.summary()
    for axes, algo in zip(maps, ["sarsa", "q-learning"], strict=True):
        table = summary[summary["algo"] == algo].pivot(index="epsilon", columns="alpha", values="mean_return")
        assert axes.images[0].get_array().data == pytest.approx(table.to_numpy())
        assert axes.images[0].get_clim() == (summary["mean_return"].min(), summary["mean_return"].max())
        assert (
            np.add(axes.patches[0].get_xy(), 0.5).tolist() == list(divmod(table.to_numpy().argmax(), 3))[::-1]
        )
    assert plot(sweep, ax=Figure().add_subplot()).get_xlabel() == "alpha"  # one axes, so curves


def test_of_many_learners_the_best_stand_out_and_the_rest_are_grey():
    result = compare(alpha=np.linspace(0.1, 0.9, 20), seeds=2)
    axes = plot(result, "learning", band=None)
    best = max(result, key=lambda arm: arm.returns.mean())
    drawn = [line.get_ydata() for line in axes.lines if line.get_gid() == "curve"]
    assert (len(drawn), len(axes.collections[0].get_segments())) == (2, 38)
    assert any(np.allclose(line, best.returns.mean(axis=0)) for line in drawn)
    assert all(name in words(axes) for name in ["38 others", "sarsa", "q-learning"])


def test_runs_that_diverge_are_shown():
    loop = tdlab.Model.from_arrays([[[1]] * 4], [[1e306] * 4], axes="sas", max_steps=10)
    result = compare(loop, "q-learning", alpha=[0, 1], gamma=[0, 1], episodes=400)
    assert [arm.diverged.sum() for arm in result] == [0, 0, 0, 6]
    assert "(6 of 6 diverged)" in words(plot(result, "learning", metric="length"))
    assert "(6 of 12 diverged)" in words(plot(result, "sensitivity", metric="stay_share"))
    crosses = [line for line in plot(result, metric="stay_share").lines if line.get_gid() == "diverged"]
    assert np.round(crosses[0].get_xydata()).tolist() == [[1, 1]]


def test_policies_show_q_learning_at_the_edge_and_sarsa_away_from_it():
    panels = plot(compare(alpha=0.5, episodes=500), "policy")
    safe, bold = ({line.get_gid(): line for line in axes.lines}["path"].get_xydata() for axes in panels)
    assert bold.tolist() == [[0, 3], *([column, 2] for column in range(12)), [11, 3]]
    assert safe[:, 1].min() < 2


def test_each_env_has_its_own_panel():
    titles = [axes.get_title() for axes in plot(compare(["cliff", "treasure"]))]
    assert [title.partition(":")[0] for title in titles] == ["cliff", "treasure"]


def test_names_are_not_read_as_formulas_nor_hidden(tmp_path):
    name = r"_pay $\nonsense{$ or $5"
    result = compare(baselines={name: lambda state: 0}, max_steps=20)
    kinds.save(result, tmp_path / "names.svg")
    assert (tmp_path / "names.svg").stat().st_size
    first = plot(result).get_legend().get_texts()[0].get_text()
    assert first.replace(r"\$", "$").lstrip("\N{ZERO WIDTH SPACE}") == name


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_the_suffix_chooses_the_format(pair, tmp_path, name, start):
    kinds.save(pair, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "heat-map"}, "did you mean 'heatmap'"),
        ({"kind": "sensitivity"}, "needs a swept setting"),
        ({"metrik": "length"}, "did you mean 'metric'"),
        ({"metric": "reward_per_step"}, "steps="),
        ({"kind": "policy", "ax": Figure().add_subplot()}, "takes 2 axes, not 1"),
    ],
)
def test_bad_requests_are_refused(pair, options, message):
    with pytest.raises(ValueError, match=message):
        plot(pair, **options)


@pytest.mark.parametrize("name", ["a.jpg", "a.gif", "missing/a.png"])
def test_bad_paths_are_refused(pair, tmp_path, name):
    with pytest.raises(ValueError, match="cannot write"):
        kinds.save(pair, tmp_path / name)
