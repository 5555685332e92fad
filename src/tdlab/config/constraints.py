"""Which settings go together. One that would be ignored, or that has no sound meaning, is refused.

Most of the rules are declared by the settings and the algorithms. This module applies them, and adds the
few that depend on the values of several settings.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tdlab.config.algorithms import ON_POLICY_TRACES, Algorithm
from tdlab.config.declaration import Setting
from tdlab.config.features import Bins, Network, Tiles
from tdlab.config.schedules import by_visits, rate

Values = Mapping[str, Any]


def approximates(features: Any) -> bool:
    """Whether these features make the values a function of weights, and not a table."""
    return features is not None and not isinstance(features, Bins)


def complete(declared: Mapping[str, Setting], given: Values, algorithm: Algorithm) -> dict[str, Any]:
    """Every setting's value: as given, else its default, or None if it does not apply."""
    values = {name: setting.default for name, setting in declared.items()}
    for name in reversed(list(declared)):  # of two settings that imply different values, the first decides
        if name in given:
            values |= {need.setting: need.value for need in declared[name].needs if need.is_implied}
    values |= given
    for name, setting in declared.items():
        unmet = next((need for need in setting.needs if not need.is_met(values)), None)
        if unmet is not None and not (name == "beta" and name in algorithm.goes_with):
            if name in given:
                raise ValueError(f"{name} would be ignored: it needs {unmet}")
            values[name] = None
    return values | _dependent_defaults(values, given, algorithm)


def _dependent_defaults(values: Values, given: Values, algorithm: Algorithm) -> dict[str, Any]:
    features, defaults = values["features"], dict[str, Any]()
    if values["lam"] is not None and values["trace"] is None:
        suited = (trace for trace in algorithm.traces if not _why_unsuited(trace, values))
        defaults["trace"] = next(suited, None)
    if values["planner"] == "prioritized" and "alpha" not in given:
        defaults["alpha"] = 1.0  # its updates are expectations, with no noise to average out
    if isinstance(features, Network) and features.output == "linear" and "alpha" not in given:
        defaults["alpha"] = 0.001  # nothing bounds its output, and at 0.1 it diverges
    if algorithm.waits_for_episode and values["target_policy"] is not None:
        if "alpha" not in given and not approximates(features):
            defaults["alpha"] = rate("alpha", "visits:1")  # the mean of the returns
        if values["behaviour_policy"] is not None and values["importance"] is None:
            defaults["importance"] = "ordinary" if approximates(features) else "weighted"
    if algorithm.update == "tdc":  # its correction must be learned faster than its values
        defaults |= {name: value for name, value in (("alpha", 0.05), ("beta", 0.1)) if name not in given}
    if values["average_reward"]:
        if "gamma" in given:
            raise ValueError("average_reward has no discount; leave out gamma")
        defaults["gamma"] = 1.0
    return defaults


def check(declared: Mapping[str, Setting], values: Values, name: str, algorithm: Algorithm) -> None:
    """Refuse values that do not go with each other, or with the algorithm called `name`."""
    if not approximates(values["features"]):
        rate("alpha", values["alpha"])
    for key, setting in declared.items():
        for other, reason in setting.excludes.items():
            if setting.is_on(values[key]) and declared[other].is_on(values[other]):
                raise ValueError(f"{key} and {other} do not go together: {reason}")
    if values["planner"] == "prioritized" and not values["planning"]:
        raise ValueError("prioritized sweeping learns only by planning, so planning must be at least 1")
    for option in _options(declared, values):
        if option not in algorithm.goes_with:
            raise _refusal(name, algorithm, option)
    if values["lam"] is not None:
        _check_trace(values, name, algorithm)
    if approximates(values["features"]):
        _check_features(declared, values)
    elif values["initial_weights"] is not None:
        raise ValueError("bins make a table, which has no weights; use initial_q")
    if algorithm.of_states or values["target_policy"] is not None:
        _check_prediction(values, name, algorithm)


def _check_prediction(values: Values, name: str, algorithm: Algorithm) -> None:
    if values["target_policy"] is None:
        raise ValueError(
            f"{name} learns the values of a given policy, so it needs target_policy: 'random', 'optimal', "
            "or any policy that evaluate takes"
        )
    if values["explore"] != "epsilon-greedy":
        raise ValueError(
            "with target_policy the learner does not choose how to explore; give behaviour_policy"
        )
    if algorithm.update == "tdc" and isinstance(values["features"], Network):
        raise ValueError("tdc is derived for linear features; a network takes td")
    if values["behaviour_policy"] is not None and isinstance(values["features"], Bins):
        raise ValueError("importance ratios belong to observations, which bins merge; use Tiles(tilings=1)")
    if algorithm.of_states and np.ndim(values["initial_q"]) and np.ptp(values["initial_q"], axis=1).any():
        raise ValueError(f"{name} has one value per state, so each row of initial_q must repeat one number")


def _options(declared: Mapping[str, Setting], values: Values) -> list[str]:
    """The options in use that an algorithm must list in `goes_with`."""
    used = {key: s.is_on(values[key]) for key, s in declared.items() if s.depends_on_algorithm}
    used["prioritized"] = values["planner"] == "prioritized"
    used["ucb"] = values["explore"] == "ucb"
    used["features"] = approximates(values["features"])
    return [option for option, is_used in used.items() if is_used]


def _refusal(name: str, algorithm: Algorithm, option: str) -> ValueError:
    reason = algorithm.why_not.get(option, "it is not known to be sound; choose another algorithm")
    return ValueError(f"{name} does not go with {option}: {reason}")


def _check_trace(values: Values, name: str, algorithm: Algorithm) -> None:
    trace = values["trace"]
    if trace is None or not algorithm.traces:
        raise _refusal(name, algorithm, "lam")
    if trace not in algorithm.traces:
        methods = "on-policy" if trace in ON_POLICY_TRACES else "q-learning"
        reason = algorithm.why_not.get(trace, f"{trace} traces are for {methods} methods")
        raise ValueError(f"{reason}; for {name} choose from {', '.join(algorithm.traces)}")
    if trace == "true-online" and by_visits(values["alpha"]):
        raise ValueError("true-online traces are derived for one step size for all pairs, not one by visits")
    if reason := _why_unsuited(trace, values):
        raise ValueError(reason)


def _why_unsuited(trace: str, values: Values) -> str:
    """Why this kind of trace does not suit the other settings, or "" if it does."""
    features = values["features"]
    if values["behaviour_policy"] is not None and trace not in ("accumulating", "retrace"):
        return f"{trace} traces have no importance ratios; with behaviour_policy use accumulating or retrace"
    if trace == "retrace" and values["explore"] == "ucb":
        return "retrace needs the probability of each action, and ucb does not choose at random"
    if trace == "true-online" and isinstance(features, Network):
        return "true-online traces need linear features; a network takes accumulating ones"
    if trace == "replacing" and approximates(features) and not isinstance(features, Tiles):
        return "replacing traces need features that are 0 or 1, as Tiles are; use accumulating or true-online"
    return ""


def _check_features(declared: Mapping[str, Setting], values: Values) -> None:
    tabular = {key: s.is_on(values[key]) for key, s in declared.items() if s.needs_table} | {
        "ucb": values["explore"] == "ucb",
        "a schedule by visits": any(map(by_visits, values.values())),
        "a table as initial_q": np.ndim(values["initial_q"]) > 0,
        "weighted importance sampling": values["importance"] == "weighted",
    }
    if values["initial_weights"] is not None and np.any(values["initial_q"]):
        raise ValueError("initial_q and initial_weights both set the initial values; give one")
    for what, is_used in tabular.items():
        if is_used:
            raise needs_table(what)


def needs_table(what: str) -> ValueError:
    return ValueError(f"{what} needs a table; features=Bins() gives one")
