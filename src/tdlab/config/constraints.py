"""Which settings go together. One that would be ignored, or has no sound meaning, is refused."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.config.features import Network, Tiles
from tdlab.config.schedules import Visits, rate

if TYPE_CHECKING:
    from tdlab.config.settings import Settings

TRACES = {
    "replacing": "on-policy",
    "accumulating": "on-policy",
    "true-online": "on-policy",
    "watkins": "q-learning",
    "peng": "q-learning",
}
"""Each kind of trace, and the learners that it is for."""


def implied(s: "Settings", given: Mapping[str, Any]) -> dict[str, Any]:
    """The values that follow from the given settings: None for each that does not apply."""
    changes: dict[str, Any] = {}
    planner = given.get("planner") or (
        "dyna-plus" if "kappa" in given else "prioritized" if "theta" in given else s.planner
    )
    explore = "boltzmann" if "temperature" in given and "explore" not in given else s.explore
    plans = s.planning is not None
    for names, applies, needs in [
        ("epsilon ties", explore == "epsilon-greedy", "explore='epsilon-greedy'"),
        ("temperature", explore == "boltzmann", "explore='boltzmann'"),
        ("ucb_c", explore == "ucb", "explore='ucb'"),
        ("trace", s.lam is not None, "lam, the decay of the traces"),
        ("planner remember kappa theta", plans, "planning, the number of updates per step"),
        ("kappa", planner == "dyna-plus", "planner='dyna-plus'"),
        ("theta", planner == "prioritized", "planner='prioritized'"),
        ("low high", s.features is not None, "features"),
        ("beta", s.average_reward, "average_reward=True"),
    ]:
        for name in names.split() * (not applies):
            if name in given:
                raise ValueError(f"{name} would be ignored: it needs {needs}")
            changes[name] = None
    changes = {"planner": planner, "explore": explore, **changes}
    if s.lam is not None:
        changes["trace"] = s.trace or _usual_trace(s)
    if not s.approximates:
        rate("alpha", s.alpha)
    if plans and planner == "prioritized" and "alpha" not in given:
        changes["alpha"] = 1.0  # its updates are expectations, with no noise to average out
    if isinstance(s.features, Network) and s.features.output == "linear" and "alpha" not in given:
        changes["alpha"] = 0.001  # nothing bounds its output, and at 0.1 it diverges
    if s.average_reward:
        changes["gamma"] = 1.0
    for name in s.own:
        if hasattr(s, name) and changes.get(name, getattr(s, name)) is not None:
            raise ValueError(f"{name} is a setting of tdlab's; give the one in your class another name")
    for reason in _objections(s, given, changes["planner"], changes.get("trace")):
        raise ValueError(reason)
    return changes


def _usual_trace(s: "Settings") -> str:
    if not s.on_policy:
        return "watkins"
    if not s.approximates or isinstance(s.features, Tiles):
        return "replacing"
    return "true-online" if s.algo == "sarsa" and not isinstance(s.features, Network) else "accumulating"


def _objections_to_features(s: "Settings", trace: str | None) -> Iterator[str]:
    tabular = {
        "planning": s.planning,
        "ucb": s.explore == "ucb",
        "a schedule by visits": any(isinstance(value, Visits) for value in s.given.values()),
        "until_stable": s.until_stable,
        "double-q-learning": s.algo == "double-q-learning",
        "a table as initial_q": np.ndim(s.initial_q),
        "tdlab.table": any(
            hasattr(field, "per_action")
            for part in (s.rule, s.explore)
            for field in getattr(part, "__dict__", {}).values()
        ),
    }
    for name in (name for name, wanted in tabular.items() if wanted):
        yield f"{name} needs a table; features=Bins() gives one"
    if trace == "true-online" and isinstance(s.features, Network):
        yield "true-online traces need linear features; a network takes accumulating ones"
    if trace == "replacing" and not isinstance(s.features, Tiles):
        yield "replacing traces need features that are 0 or 1, as Tiles are; use accumulating or true-online"
    if s.initial_q and not isinstance(s.features, Tiles):
        yield "initial_q needs a table or Tiles, whose weights can add up to it everywhere"


def _objections(
    s: "Settings", given: Mapping[str, Any], planner: str | None, trace: str | None
) -> Iterator[str]:
    chosen = {"n_step": s.n_step > 1, "lam": s.lam is not None, "planning": bool(s.planning)}
    credit = [name for name, wanted in chosen.items() if wanted]
    if len(credit) > 1:
        yield f"{' and '.join(credit)} are different ways to pass a reward back; choose one"
    if credit:
        yield from _objections_to_credit(s, credit[0])
    if trace and TRACES[trace] != ("on-policy" if s.on_policy else s.algo):
        fitting = ", ".join(name for name, learners in TRACES.items() if learners != TRACES[trace])
        yield f"{trace} traces are for {TRACES[trace]} methods; for {s.algo} choose from {fitting}"
    if trace == "true-online" and (s.algo == "expected-sarsa" or isinstance(s.alpha, Visits)):
        yield "true-online traces are derived for SARSA's sampled target, with one step size for all"
    if planner == "prioritized" and not s.planning:
        yield "prioritized sweeping learns only by planning, so planning must be at least 1"
    if planner == "prioritized" and s.on_policy and s.algo != "expected-sarsa":
        yield "prioritized sweeping ranks errors, which a sampled action makes random; use expected-sarsa"
    if s.explore == "ucb" and s.algo == "expected-sarsa":
        yield "ucb does not choose at random, so there is nothing for expected-sarsa to average; use sarsa"
    if s.approximates:
        yield from _objections_to_features(s, trace)
    if s.average_reward:
        yield from _objections_to_average(s, given, credit)


def _objections_to_credit(s: "Settings", credit: str) -> Iterator[str]:
    if s.algo == "monte-carlo":
        yield f"monte-carlo learns from whole real episodes, which leaves {credit} nothing to do; use sarsa"
    if s.algo == "double-q-learning":
        yield f"double-q-learning gives each real step to one half alone; for {credit} use q-learning"
    if s.has_own_update:
        yield f"{s.algo} makes its own update in new_value, so {credit} would be ignored"
    if s.rule is not None and credit != "planning" and not s.on_policy:
        yield f"{credit} follows the actions taken, which is sound only for a rule with on_policy = True"


def _objections_to_average(s: "Settings", given: Mapping[str, Any], credit: list[str]) -> Iterator[str]:
    if "gamma" in given:
        yield "average_reward has no discount; leave out gamma"
    if s.algo == "monte-carlo":
        yield "average_reward is for tasks without end, where monte-carlo would wait for ever"
    if credit and credit != ["lam"]:
        yield f"{credit[0]} would replay rewards against an average that has since moved; use one step or lam"
    if s.has_own_update:
        yield f"{s.algo} makes its own update in new_value, which gives the average no error to use"
