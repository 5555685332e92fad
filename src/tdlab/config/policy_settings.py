"""What can be said of a given policy before the env is known. `given_policy.py` does the rest."""

from collections.abc import Callable
from typing import Any

from tdlab.base.user_code import python_object

POLICIES = ("target_policy", "behaviour_policy")
RANDOM, OPTIMAL = "random", "optimal"


class PolicyFunction:
    """A policy that cannot be made a table, and is asked for its action at every step."""

    def __init__(self, given: Any, function: Callable[[Any], Any]) -> None:
        self.given, self.function = given, function
        self.__name__ = f"your {getattr(given, '__name__', type(given).__name__)}"

    def __call__(self, observation: Any) -> Any:
        return self.function(observation)


def policy_setting(name: str, value: Any) -> Any:
    """A known name, or the policy itself, which "file.py:name" may stand for."""
    if not isinstance(value, str) or value in (RANDOM, OPTIMAL):
        return value
    if ".py:" not in value:
        raise ValueError(
            f"{name} must be {RANDOM}, {OPTIMAL}, file.py:name or a policy itself, not {value!r}"
        )
    return python_object(value)
