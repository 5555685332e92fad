import gymnasium as gym
import numpy as np
import pytest
from scipy import integrate, stats
from small_envs import model_of

import tdlab
from tdlab.experiments.results import text
from tdlab.stats import bootstrap
from tdlab.stats.intervals import Band, Mean


def assert_about(hits, chance):
    """Within three standard errors."""
    assert np.mean(hits) == pytest.approx(chance, abs=3 * np.sqrt(chance * (1 - chance) / len(hits)))


SKEWED = stats.gamma(8)


def test_the_95_percent_intervals_cover_about_95_percent():
    trials = SKEWED.rvs((600, 20), random_state=0)
    truths = {"mean": SKEWED.mean(), "iqm": 2 * integrate.quad(SKEWED.ppf, 0.25, 0.75)[0]}
    assert_about([mean.low <= truths["mean"] <= mean.high for mean in map(Mean.of, trials)], 0.95)
    found = bootstrap.intervals(trials)
    for name, truth in truths.items():
        assert_about([means[name].low <= truth <= means[name].high for means in found], 0.95)


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize("count", [2, 3, 4, 5, 7, 9])
def test_the_bootstrap_covers_about_95_percent_with_few_seeds(count):
    found = bootstrap.intervals(np.random.default_rng(0).normal(size=(1000, count)))
    hits = {name: [means[name].low <= 0 <= means[name].high for means in found] for name in bootstrap.TRIMS}
    assert_about(hits["mean"], 0.95)
    assert 0.93 < np.mean(hits["iqm"]) < 0.985  # resampling overstates the error of a trimmed mean a little


@pytest.mark.parametrize("count", [10, 101])
@pytest.mark.parametrize(("name", "trim"), bootstrap.TRIMS.items())
def test_the_bootstrap_agrees_with_scipys_on_the_same_resamples(count, name, trim):
    samples = SKEWED.rvs(count, random_state=0)
    tail = stats.norm.sf(np.sqrt(count / (count - 1)) * stats.t.ppf(0.975, count - 1))
    draws = np.random.default_rng(0).integers(count, size=(bootstrap.RESAMPLES, count))
    low, high = np.quantile(stats.trim_mean(np.sort(samples)[draws], trim, axis=1), [tail, 1 - tail])
    _, found = bootstrap.intervals([-samples, [*samples, np.nan]])
    assert found[name] == pytest.approx((stats.trim_mean(samples, trim), low, high, count))


def test_the_bootstrap_gives_no_interval_that_it_cannot_back():
    found = bootstrap.intervals([[], [4], [-np.inf, 1, 3, 9], [0.5] * 7])
    np.testing.assert_equal(
        [tuple(means["iqm"]) for means in found],
        [(np.nan, np.nan, np.nan, 0), (4, np.nan, np.nan, 1), (2, np.nan, np.nan, 4), (0.5, 0.5, 0.5, 7)],
    )


def test_corrected_differences_hold_together():
    trials = np.random.default_rng(0).normal(size=(1000, 9, 12))
    wrong = [any(Mean.of_difference(arm, first, 8).excludes_zero for arm in rest) for first, *rest in trials]
    assert 0 < np.mean(wrong) <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / 1000)


def test_a_band_holds_its_share_of_runs_as_often_as_it_says():
    low, high = Band.of(SKEWED.rvs((46, 4000), random_state=0))
    assert_about(SKEWED.cdf(high) - SKEWED.cdf(low) >= 0.9, 0.95)


def test_a_band_allows_for_lost_runs_and_says_when_seeds_are_too_few():
    runs = np.tile(np.arange(100.0)[:, None], 3)
    runs[50, 1] = runs[50:52, 2] = np.nan
    np.testing.assert_equal(Band.of(runs, lost=np.arange(3)), ([1, 0, np.nan], [98, 99, np.nan]))
    arm = tdlab.compare("cliff", "sarsa", seeds=46, episodes=10)["sarsa"]
    np.testing.assert_equal(arm.band("lengths"), (arm.lengths.min(axis=0), arm.lengths.max(axis=0)))
    with pytest.raises(ValueError, match=r"too few seeds.* needs 93"):
        arm.band(share=0.95)


@pytest.fixture(scope="module")
def sweep():
    return tdlab.compare("cliff", alpha=[0.05, 0.2, 0.6], seeds=20, episodes=60)


def test_the_bootstrap_is_of_the_runs(sweep):
    row, runs = sweep.bootstrap().iloc[0], sweep.per_run[0]["mean_return"]
    assert (row["mean"], row["iqm"]) == pytest.approx((runs.mean(), np.sort(runs)[5:15].mean()))
    assert row["iqm_low"] < row["iqm"] < row["iqm_high"]
    printed = text.report(sweep, bootstrap=True).partition("Interquartile mean")[2].splitlines()[1]
    assert float(printed.split()[-3]) == pytest.approx(row["iqm"], abs=0.5)


@pytest.mark.parametrize(("metric", "pick"), [("mean_return", "idxmax"), ("hazards", "idxmin")])
def test_the_best_is_scored_on_seeds_that_did_not_choose_it(sweep, metric, pick):
    runs, best = sweep.runs().set_index(["algo", "alpha"]).sort_index(), sweep.best(metric)
    winner = getattr(runs[runs["seed"] < 10].groupby(["algo", "alpha"])[metric].mean(), pick)()
    assert (best.settings["algo"], best.settings["alpha"]) == winner
    assert best.score.value == pytest.approx(runs[runs["seed"] >= 10].loc[winner, metric].mean())
    assert best.rival.name != best.arm.name
    assert sweep.best(metric, algo=best.rival.name).arm is best.rival


def test_luck_in_choosing_does_not_reach_the_score(sweep):
    def lucky(arm):
        return np.repeat([arm.settings.alpha, -arm.settings.alpha], 10)

    assert sweep.best(lucky).score.value == pytest.approx(-0.6)
    assert sweep.best(lucky, maximize=False).score.value == pytest.approx(-0.05)
    assert sweep.best().arm.label in sweep.finding


def test_with_too_few_seeds_it_says_so():
    result = tdlab.compare("cliff", alpha=[0.1, 0.5], seeds=3, episodes=5)
    assert "3 seeds are too few" in result.finding
    with pytest.raises(ValueError, match="too few seeds"):
        result.best()
    with pytest.raises(ValueError, match="did you mean 'hazards'"):
        tdlab.compare("cliff", metric="hazard")


def rarely_huge():
    """A run diverges once it has met the huge reward twice in a row."""
    rows = [(0, a, p, 0, r, end) for a in range(4) for p, r, end in [(0.1, 1.7e308, False), (0.9, 1, True)]]
    return model_of(rows, [1], 4, gamma=1)


class Faulty(gym.Wrapper):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, np.nan if reward else -1, *rest


@pytest.mark.slow
@pytest.mark.parametrize("env", [rarely_huge, lambda: Faulty(gym.make("FrozenLake-v1"))])
def test_runs_that_diverge_are_counted_and_spoil_no_other(env, tmp_path):
    result = tdlab.compare(env, "q-learning", seeds=20, episodes=30, alpha=1, workers=1, out=tmp_path)
    (arm,) = result
    for seed in arm.seeds:
        agent = tdlab.QLearning(env, alpha=1, seed=seed)
        if arm.diverged[seed]:
            with pytest.raises(tdlab.Diverged, match=f"at step {arm.steps[seed]}\\."):
                agent.learn(episodes=30)
            assert np.isnan(arm.returns[seed, arm.episodes[seed] :]).all()
        else:
            np.testing.assert_array_equal(arm.returns[seed], agent.learn(episodes=30).returns)
    count = arm.diverged.sum()
    assert 0 < count < 20
    assert result.summary()["diverged"][0] == result.runs()["diverged"].sum() == count
    assert f"{count} of 20 runs diverged" in str(tdlab.load(tmp_path))
