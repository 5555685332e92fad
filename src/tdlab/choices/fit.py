"""`fit_choices`, and the results that it gives."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tdlab.base import checks, markup
from tdlab.base.display import Displayed
from tdlab.base.markup import Html
from tdlab.choices import free as free_settings
from tdlab.choices.estimates import Model, estimate
from tdlab.choices.simulation import simulate
from tdlab.choices.trials import COLUMNS, Trials
from tdlab.config.settings import SETTINGS, algorithm, explorer, name_of, own_settings
from tdlab.engine.replay import NOTES

USUAL_FREE = ("alpha", "temperature")


def fit_choices(
    log: Any,
    algo: Any = "q-learning",
    *,
    free: Any = None,
    priors: Mapping[str, Any] | None = None,
    starts: int | None = None,
    actions: Any = None,
    legal: Mapping[Any, Any] | None = None,
    missed: Any = None,
    seed: int = 0,
    **options: Any,
) -> "ChoiceFit":
    """For each subject, find the settings under which the logged choices are most likely.

    `free` lists settings, or maps each to its bounds; by default they are alpha and temperature. `options`
    name the log's columns as in `fit`, with `subject` and `block`, and fix any other setting.
    """
    columns = {name: options.pop(name) for name in COLUMNS if name in options}
    algo, fixed = algorithm(algo), {name: value for name, value in options.items() if value is not None}
    if "features" in fixed:
        raise ValueError("fit_choices learns a table of values; leave out features, and label the states")
    wanted = {} if free is None else free_settings.named(free)
    explore = fixed.get("explore", "epsilon-greedy" if "epsilon" in fixed | wanted else "boltzmann")
    fixed["explore"] = explorer("explore", explore)
    if free is None:
        usual = USUAL_FREE if fixed["explore"] == "boltzmann" else USUAL_FREE[:1]
        wanted = dict.fromkeys(name for name in usual if name not in fixed)
    if both := fixed.keys() & wanted:
        raise ValueError(f"{min(both)} is both free and given a value; leave out one of the two")
    starts = max(5, 3 * len(wanted)) if starts is None else checks.whole("starts", starts, 1, 1000)
    own = own_settings([algo, fixed["explore"]], {})
    for name in fixed:
        checks.one_of("option", name, [*COLUMNS, *SETTINGS, *own])
    trials = Trials.read(log, actions, legal, missed, columns)
    if (unused := {"gamma", "lam", "n_step"} & wanted.keys()) and trials.log.terminated.all():
        raise ValueError(
            f"{min(unused)} has no effect, since each row of {trials.log.name} is a whole episode. If a "
            "trial has several stages, name the column that numbers the trials with episode="
        )
    chosen = free_settings.free_settings(wanted, priors or {}, own, trials.log.reward[trials.chose])
    return ChoiceFit(trials, Model(algo, fixed, chosen, starts, checks.whole("seed", seed, 0, 2**64 - 1)))


class ChoiceFit(Displayed):
    """Each subject's best settings, in `parameters`, and what they imply for each trial, in `trials`."""

    def __init__(self, trials: Trials, model: Model) -> None:
        self._trials, self._model, self._found = trials, model, estimate(trials, model)
        self.free = [free.name for free in model.free]
        if len(failed := np.flatnonzero(~np.isfinite(self._found.score))):
            raise ValueError(
                f"for subject {trials.log.subjects[failed[0]]!r}, every setting that was tried made the "
                "values diverge, gave the policy invalid weights or had a prior of 0; narrow the bounds"
            )
        self.parameters = self._parameters()
        """A row per subject."""

    def _parameters(self) -> pd.DataFrame:
        trials, found, columns = self._trials, self._found, {}
        for free, values in zip(self._model.free, found.values.T, strict=True):
            columns[free.name] = values.astype(int) if free.is_whole else values
        with np.errstate(divide="ignore"):
            fit = trials.per_subject(np.log(np.where(trials.chose, found.notes[1], 1)))
        count, size = trials.per_subject(trials.chose), len(self.free)
        columns |= {"log_likelihood": fit, "aic": 2 * size - 2 * fit, "bic": size * np.log(count) - 2 * fit}
        if any(free.prior is not None for free in self._model.free):
            columns["log_posterior"] = found.score
        columns |= {f"{name}_se": errors for name, errors in zip(self.free, found.errors.T, strict=True)}
        missed = trials.per_subject(trials.log.action < 0)
        columns |= {"trials": count.astype(int), "missed": missed.astype(int), "converged": found.converged}
        bounded = [", ".join(np.compress(row, self.free)) for row in found.on_bound]
        index = pd.Index(trials.log.subjects, name="subject", tupleize_cols=False)
        return pd.DataFrame({**columns, "on_bound": bounded}, index)

    @functools.cached_property
    def trials(self) -> pd.DataFrame:
        """As `Agent.replay` gives it, at each subject's best fit. A missed trial's numbers are NaN."""
        log = self._trials.log
        frame = pd.DataFrame(self._found.notes.T, log.index, list(NOTES))
        frame.insert(0, "subject", self.parameters.index[log.subject])
        return frame.iloc[np.arange(len(log))[log.rows].argsort()]

    @property
    def notes(self) -> list[str]:
        """How the log was read, and which estimates need care."""
        table, notes = self.parameters, list(self._trials.notes)
        if missed := table["missed"].sum():
            notes.append(f"Missed trials, which add nothing to the likelihood and teach nothing: {missed:,}.")
        doubts = {
            f"{free.name} lies on a bound ({free.low:g} or {free.high:g})": column
            for free, column in zip(self._model.free, self._found.on_bound.T, strict=True)
        }
        doubts["The search did not converge"] = ~self._found.converged
        doubts["The model gives some choice no probability"] = np.isneginf(table["log_likelihood"].to_numpy())
        for doubt, marked in doubts.items():
            if count := np.count_nonzero(marked):
                names = ", ".join(map(str, table.index[marked][:10])) + (", ..." if count > 10 else "")
                notes.append(f"{doubt} for {count:,} of {len(table):,} subjects: {names}.")
        return notes

    def simulate(self, env: Any = None, seed: int = 0) -> pd.DataFrame:
        """A log of the same size, from the fitted settings. Without an env, outcomes are resampled."""
        fitted = self.parameters[self.free].to_dict("index").values()
        settings = [self._model.fixed | own for own in fitted]
        return simulate(self._trials, self._model.algo, settings, env, checks.whole("seed", seed))

    def recover(self, env: Any = None, seed: int = 0) -> "Recovery":
        """Simulate each subject, and fit that log in the same way, to see how well settings can be found."""
        task, actions, legal = self._trials.task, None, None
        if env is None:
            actions, legal = (
                task.actions.listed(),
                dict(zip(task.states.listed(), self._trials.legal, strict=True)),
            )
        log = self.simulate(env, seed)
        if legal is not None:
            legal = {state: legal[state] for state in {*log["state"], *log["next_state"]}}
        trials = Trials.read(log, actions, legal, None, {"subject": "subject", "block": "block"})
        return Recovery(self.parameters[self.free], ChoiceFit(trials, self._model).parameters[self.free])

    def plot(self, ax: Any = None, *, env: Any = None, seed: int = 0) -> Any:
        """The recovery plot: `recover`, drawn."""
        return self.recover(env, seed).plot(ax)

    def _heading(self) -> str:
        table = self.parameters
        sums = ", ".join(f"{name} {table[name].sum():,.1f}" for name in ("log_likelihood", "aic", "bic"))
        subjects = f"{len(table):,} subject{'' if len(table) == 1 else 's'}"
        return (
            f"{name_of(self._model.algo)} fitted to {subjects} and {table['trials'].sum():,} trials: {sums}"
        )

    def _shown(self, write: Any) -> str:
        shown = [column for name in self.free for column in (name, f"{name}_se")]
        table = self.parameters[[*shown, "log_likelihood", "aic", "bic", "trials"]]
        return str(write(table, max_rows=30, float_format="{:.5g}".format))

    def __repr__(self) -> str:
        return "\n".join([self._heading(), self._shown(pd.DataFrame.to_string), *self.notes])

    def _html(self) -> Html:
        table = Html(self._shown(pd.DataFrame.to_html))
        return markup.joined(markup.paragraphs([self._heading()]), table, markup.paragraphs(self.notes))


class Recovery:
    """The settings that simulated subjects had, and those that a fit found for them."""

    def __init__(self, simulated: pd.DataFrame, recovered: pd.DataFrame) -> None:
        self.simulated, self.recovered = simulated, recovered

    @property
    def correlations(self) -> pd.Series:
        """Spearman's, over the subjects, for each setting."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.simulated.rank().corrwith(self.recovered.rank())

    def plot(self, ax: Any = None) -> Any:
        """A panel for each setting, with a point for each subject."""
        from tdlab.views.plots import recovery

        return recovery.plot(self, ax)

    def __repr__(self) -> str:
        found = ", ".join(f"{name} {value:.2f}" for name, value in self.correlations.items())
        return f"Rank correlation of simulated and recovered settings: {found}"
