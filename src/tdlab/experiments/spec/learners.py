"""The learners of a comparison: a list of algorithms, or names that each have settings of their own."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tdlab.base import checks
from tdlab.config.algorithms import ALGORITHMS
from tdlab.config.command_line import as_list
from tdlab.config.settings import SETTINGS, algorithm, explorer, own_settings

EXAMPLE = '{"plain": "q-learning", "dyna-q": {"algo": "q-learning", "planning": 20}}'


class Learner(NamedTuple):
    name: str | None
    algo: Any
    settings: dict[str, Any]
    """Its own settings, which override the comparison's. None gives a setting its default."""


def learners_of(algos: Any) -> list[Learner]:
    if isinstance(algos, Mapping):
        return [_named(check_name(name), given) for name, given in algos.items()]
    if any(isinstance(algo, Mapping) for algo in as_list(algos)):
        raise TypeError(f"learners with their own settings need names: {EXAMPLE}")
    return [Learner(None, algorithm(algo), {}) for algo in as_list(algos)]


def check_name(name: object) -> str:
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise ValueError(f"a learner's name must be one line of text, not {name!r}")
    return name


def _named(name: str, given: Any) -> Learner:
    settings = dict(given) if isinstance(given, Mapping) else {"algo": given}
    if "algo" not in settings and name.lower() not in ALGORITHMS:
        raise ValueError(f"the learner {name!r} needs an algo, as in {EXAMPLE}")
    algo = algorithm(settings.pop("algo", name))
    policies = [explorer("explore", each) for each in as_list(settings.get("explore") or [])]
    known = [*SETTINGS, *(own for part in (algo, *policies) for own in own_settings([part], {}))]
    for setting in settings:
        if setting not in known:
            raise ValueError(
                f"the learner {name!r} has no setting {setting!r}; {checks.suggestion(str(setting), known)}"
            )
    return Learner(name, algo, settings)
