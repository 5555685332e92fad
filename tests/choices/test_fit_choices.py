"""Fitting choices, against likelihoods written in plain Python."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import tdlab

BOUNDS = {"alpha": (0, 1), "temperature": (0.05, 20)}


def softmax(values, temperature):
    weights = [math.exp(value / temperature) for value in values]
    return [weight / sum(weights) for weight in weights]


def bandit(subjects, trials, seed=0):
    """A log of Q-learners on two arms whose chances swap, and their true settings."""
    rng, rows = np.random.default_rng(seed), []
    true = pd.DataFrame(
        {"alpha": rng.uniform(0.1, 0.8, subjects), "temperature": rng.uniform(0.1, 0.5, subjects)}
    )
    for subject, alpha, temperature in true.itertuples():
        q = [0.0, 0.0]
        for trial in range(trials):
            action = int(rng.random() < softmax(q, temperature)[1])
            reward = float(rng.random() < (0.8 if action == trial // 40 % 2 else 0.2))
            q[action] += alpha * (reward - q[action])
            rows.append((subject, trial // 100, action, reward))
    return pd.DataFrame(rows, columns=["id", "part", "action", "reward"]), true


def bandit_oracle(trials, alpha, temperature, initial_q=0.0, alpha_loss=None, stickiness=0.0):
    """Each trial's value, probability and error."""
    q, last, rows = [initial_q] * 2, None, []
    for action, reward in zip(trials.action.astype(int), trials.reward, strict=True):
        liking = [value + stickiness * temperature * (other == last) for other, value in enumerate(q)]
        error, last = reward - q[action], action
        rows.append((q[action], softmax(liking, temperature)[action], error))
        q[action] += (alpha if error > 0 or alpha_loss is None else alpha_loss) * error
    return np.array(rows)


def log_likelihood(*arguments, **settings):
    return np.log(bandit_oracle(*arguments, **settings)[:, 1]).sum()


@pytest.fixture(scope="module")
def study():
    log, true = bandit(30, 400)
    return log, true, tdlab.fit_choices(log, subject="id", free=BOUNDS)


def test_a_bandits_trials_and_likelihoods_equal_the_oracles(study):
    log, _, result = study
    for subject, fit in result.parameters.iterrows():
        expected = bandit_oracle(log[log.id == subject], fit.alpha, fit.temperature)
        assert np.allclose(result.trials[log.id == subject].iloc[:, 1:], expected, 0, 1e-12)
        assert fit.log_likelihood == pytest.approx(np.log(expected[:, 1]).sum(), abs=1e-9)
        assert fit.aic == pytest.approx(4 - 2 * fit.log_likelihood)
        assert fit.bic == pytest.approx(2 * math.log(400) - 2 * fit.log_likelihood)


def test_the_maximum_is_as_high_as_scipys(study):
    log, _, result = study
    for subject in range(5):
        own = log[log.id == subject]
        theirs = optimize.minimize(
            lambda x, own=own: -log_likelihood(own, *x), [0.5, 1], bounds=BOUNDS.values()
        )
        assert result.parameters.log_likelihood[subject] >= -theirs.fun - 1e-7


@pytest.mark.parametrize("name", BOUNDS)
def test_known_settings_are_recovered_within_their_standard_errors(study, name):
    _, true, result = study
    z = (result.parameters[name] - true[name]) / result.parameters[f"{name}_se"]
    assert abs(z.mean()) < 3.5 / math.sqrt(30)
    assert abs(z.std() - 1) < 3.5 / math.sqrt(2 * 30)


def test_simulated_subjects_are_recovered_and_drawn(study):
    recovery = study[2].recover()
    assert (recovery.correlations > 0.8).all()
    assert [len(axes.collections[0].get_offsets()) for axes in recovery.plot()] == [30, 30]


def two_stage(trials, alpha, lam, temperature, log=None):
    """SARSA(λ) on the task of Daw et al. (2011). It chooses, or follows a log for its likelihood."""
    rng, q, rows, total = np.random.default_rng(0), {state: [0.0, 0.0] for state in "SAB"}, [], 0.0
    for trial in range(trials):
        if log is None:
            first = int(rng.random() < softmax(q["S"], temperature)[1])
            state = "AB"[first if rng.random() < 0.7 else 1 - first]
            second = int(rng.random() < softmax(q[state], temperature)[1])
            reward = float(rng.random() < 0.5 + 0.4 * math.sin(trial / 15 + 2 * second + 3 * (state == "A")))
        else:
            (_, _, first, _), (_, state, second, reward) = log[2 * trial : 2 * trial + 2]
        total += math.log(softmax(q["S"], temperature)[first] * softmax(q[state], temperature)[second])
        q["S"][first] += alpha * (q[state][second] - q["S"][first])
        error = reward - q[state][second]
        q[state][second] += alpha * error
        q["S"][first] += alpha * lam * error
        rows += [(trial, "S", first, 0.0), (trial, state, second, reward)]
    return rows, total


@pytest.mark.slow
@pytest.mark.parametrize("own_names", [False, True])
def test_a_two_stage_task_has_the_oracles_likelihood_and_its_settings_are_found(own_names):
    true = {"alpha": 0.4, "lam": 0.6, "temperature": 0.25}
    rows, _ = two_stage(1000, **true)
    log = pd.DataFrame(rows, columns=["trial", "state", "action", "reward"])
    if own_names:
        log["action"] = log.state + log.action.astype(str)
    fit = tdlab.fit_choices(log, "sarsa", episode="trial", gamma=1, free=list(true)).parameters.iloc[0]
    assert fit.log_likelihood == pytest.approx(two_stage(1000, **fit[list(true)], log=rows)[1], abs=1e-8)
    assert all(abs(fit[name] - value) < 3.5 * fit[f"{name}_se"] for name, value in true.items())


def test_missed_trials_count_for_nothing_and_blocks_start_afresh():
    log = bandit(2, 300)[0].astype({"action": float, "reward": float})
    log.loc[::7, ["action", "reward"]] = np.nan
    log = log.iloc[np.argsort(log.index % 300, kind="stable")]  # the subjects take turns
    result = tdlab.fit_choices(log, subject="id", block="part", free=[*BOUNDS, "initial_q"])
    for subject, fit in result.parameters.iterrows():
        blocks = log[log.id == subject].dropna().groupby("part")
        expected = sum(
            log_likelihood(block, fit.alpha, fit.temperature, fit.initial_q) for _, block in blocks
        )
        assert (fit.log_likelihood, fit.trials, fit.missed) == (pytest.approx(expected), 257, 43)
    assert result.trials.td_error.isna().equals(log.action.isna())
    assert "Missed trials" in str(result)


class TwoRates(tdlab.Rule):
    alpha_loss: float = 0.1

    def new_value(self, values, policy, run, t, alpha, gamma):
        old = values.get(t.state, t.action)
        return old + (alpha if t.reward > old else self.alpha_loss) * (t.reward - old)


class Sticky(tdlab.Explorer):
    stickiness: float = 0.0
    last = tdlab.table(initial=-1, per_action=False)

    def weight(self, values, run, state, action):
        return math.exp(values.get(state, action) / 0.3 + self.stickiness * (action == self.last[state]))

    def note(self, state, action):
        self.last[state] = action


@pytest.mark.slow
def test_the_settings_of_a_users_rule_and_explorer_can_be_free():
    log, free = bandit(1, 400)[0], {"alpha": (0, 1), "alpha_loss": (0, 1), "stickiness": (-2, 2)}
    result = tdlab.fit_choices(log, TwoRates, explore=Sticky, free=free)
    best = result.parameters.iloc[0][list(free)].to_dict()
    assert np.allclose(result.trials.iloc[:, 1:], bandit_oracle(log, temperature=0.3, **best), 0, 1e-12)
    for name in free:
        for change in (-0.01, 0.01):
            moved = best | {name: best[name] + change}
            assert log_likelihood(log, temperature=0.3, **moved) < result.parameters.log_likelihood[0]


def test_a_column_named_like_subjects_holds_them():
    log = bandit(3, 100)[0].rename(columns={"id": "Participant ID"})
    assert tdlab.fit_choices(log).parameters.trials.tolist() == [100] * 3


def test_a_prior_pulls_the_estimate_and_a_bound_is_reported():
    log, prior = bandit(1, 100)[0], stats.beta(90, 10)
    fit = tdlab.fit_choices(log, temperature=0.3, priors={"alpha": prior}).parameters.iloc[0]
    theirs = optimize.minimize_scalar(lambda x: -log_likelihood(log, x, 0.3) - prior.logpdf(x), bounds=(0, 1))
    assert (fit.alpha, fit.log_posterior) == pytest.approx((theirs.x, -theirs.fun), abs=1e-4)
    bounded = tdlab.fit_choices(log, free={"alpha": (0, 0.01), "temperature": (0.01, 20)})
    fit = bounded.parameters.iloc[0]
    assert (fit.alpha, fit.on_bound, np.isnan(fit.alpha_se)) == (0.01, "alpha", True)
    assert "alpha lies on a bound" in str(bounded)


@pytest.mark.slow
def test_a_whole_number_setting_is_tried_at_each_value():
    log = pd.DataFrame(two_stage(200, 0.4, 1.0, 0.2)[0], columns=["trial", "state", "action", "reward"])
    fixed = {"episode": "trial", "alpha": 0.4, "temperature": 0.2}
    each = [tdlab.fit_choices(log, "sarsa", n_step=n, **fixed).parameters.log_likelihood[0] for n in (2, 3)]
    fit = tdlab.fit_choices(log, "sarsa", free={"n_step": (2, 3)}, **fixed).parameters.iloc[0]
    assert (fit.n_step, fit.log_likelihood) == (2 + np.argmax(each), max(each))


@pytest.mark.slow
def test_a_learner_whose_arrays_fill_up_gives_what_replay_does():
    log = bandit(1, 700)[0].assign(state=0, next_state=0, terminated=lambda log: log.index % 350 == 349)
    settings = {"alpha": 0.01, "temperature": 3.0, "gamma": 0.5}
    expected = tdlab.MonteCarlo(actions=2, **settings).replay(log)
    assert tdlab.fit_choices(log, "monte-carlo", **settings).trials.iloc[:, 1:].equals(expected)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"action": lambda log: log.action.where(log.id != 1)}, {}, "subject 1 has no trial"),
        ({"action": lambda log: log.action.where(log.index != 4, 7)}, {"actions": [0, 1]}, "row 4: .*7"),
        ({"reward": lambda log: log.reward.where(log.index != 3)}, {}, "row 3: the reward"),
        ({}, {"free": ["alfa"]}, "alpha"),
        ({}, {"free": ["alpha"], "alpha": 0.1}, "both free and given"),
        ({}, {"free": {"alpha": (1, 0)}}, "first must be the lower"),
        ({}, {"free": ["gamma"]}, "gamma has no effect"),
        ({}, {"free": ["ties"]}, "not a number"),
    ],
)
def test_bad_input_is_named(change, options, message):
    with pytest.raises(ValueError, match=message):
        tdlab.fit_choices(bandit(2, 100)[0].assign(**change), subject="id", **options)


def test_the_command_gives_the_same_fit(study, command):
    log, _, result = study
    log.to_csv("log.csv", index=False)
    ran = command(
        "fit-choices log.csv --subject id --free alpha=0:1,temperature=0.05:20 --trials t.csv --json"
    )
    assert [row["alpha"] for row in json.loads(ran.out)["parameters"]] == result.parameters.alpha.tolist()
    assert np.allclose(pd.read_csv("t.csv").td_error, result.trials.td_error)
