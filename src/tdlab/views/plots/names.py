"""What the dimensions of a state and the actions are called, in the envs that tdlab knows."""

from typing import NamedTuple

from tdlab.envs.task import Task


class Names(NamedTuple):
    dimensions: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    digits: tuple[int, ...] = ()
    """If a state is one number that packs the dimensions: how many values each has."""


def _names(dimensions: str, actions: str, digits: tuple[int, ...] = ()) -> Names:
    return Names(tuple(dimensions.split(", ")), tuple(actions.split(", ")), digits)


_CAR = _names("position, velocity", "push left, coast, push right")
KNOWN = {
    "Blackjack": _names("player's sum, dealer's card, usable ace", "stick, hit"),
    "CartPole": _names(
        "cart position, cart velocity, pole angle, pole angular velocity", "push left, push right"
    ),
    "Taxi": _names(
        "taxi row, taxi column, passenger, destination",
        "south, north, east, west, pick up, drop off",
        (5, 5, 5, 4),
    ),
    "MountainCar": _CAR,
    "mountain-car": _CAR,
    "Acrobot": _names(
        "cos θ₁, sin θ₁, cos θ₂, sin θ₂, angular velocity 1, angular velocity 2",
        "torque −1, no torque, torque +1",
    ),
    "LunarLander": _names(
        "x, y, x velocity, y velocity, angle, angular velocity, left leg down, right leg down",
        "do nothing, left engine, main engine, right engine",
    ),
}


def of(task: Task) -> Names:
    """The names for a task. Those that a wrapper has visibly changed are left out."""
    names = KNOWN.get(task.name.partition("-v")[0], Names())
    if task.actions.count != len(names.actions) or task.actions.listed() != list(range(len(names.actions))):
        names = names._replace(actions=())
    return names
