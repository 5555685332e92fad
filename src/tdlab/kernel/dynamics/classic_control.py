"""Classic control tasks, compiled. A test compares each with Gymnasium's own step."""

import math
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.compiler import inlined
from tdlab.kernel.dynamics.tabular import ContinuousEnv
from tdlab.kernel.run import EnvState, Outcome, uniform


class Physical(ContinuousEnv):
    """`state` is exact, and `vector` is what the agent sees of it."""

    state: Array

    def variables(self) -> int:
        """The length of `state`. Where it is a constant, the compiler drops the loops over it."""
        return len(self.state)

    def show(self) -> Any:
        """In single precision, as Gymnasium does."""
        for d in range(self.variables()):
            self.vector[d] = np.float32(self.state[d])
        return self

    def shake(self, run: EnvState, size: float) -> Any:
        for d in range(self.variables()):
            self.state[d] = uniform(run, -size, size)
        return self.show()


class MountainCar(Physical):
    """Sutton & Barto, Example 10.1. The track ends at `right`."""

    right: float

    def variables(self) -> int:
        return 2

    def reset(self, run: EnvState) -> Any:
        self.state[0], self.state[1] = uniform(run, -0.6, -0.4), 0.0
        return self.show()

    def step(self, run: EnvState, action: int) -> Outcome:
        push = 0.001 * (action - 1) - 0.0025 * math.cos(3 * self.state[0])
        velocity = min(max(self.state[1] + push, -0.07), 0.07)
        position = min(max(self.state[0] + velocity, -1.2), self.right)
        self.state[0], self.state[1] = position, 0.0 if position == -1.2 and velocity < 0 else velocity
        arrived = position >= 0.5 and velocity >= 0
        return Outcome(self.show(), -1.0, arrived, arrived, False)


class CartPole(Physical):
    """Barto, Sutton & Anderson 1983: a 1 kg cart, a 0.1 kg pole 1 m long, 10 N, and Euler steps of 0.02 s."""

    def variables(self) -> int:
        return 4

    def reset(self, run: EnvState) -> Any:
        return self.shake(run, 0.05)

    def step(self, run: EnvState, action: int) -> Outcome:
        s, mass, moment = self.state, 1.1, 0.05
        sin, cos = math.sin(s[2]), math.cos(s[2])
        thrust = ((10.0 if action else -10.0) + moment * s[3] ** 2 * sin) / mass
        tipping = (9.8 * sin - cos * thrust) / (0.5 * (4 / 3 - 0.1 * cos**2 / mass))
        s[0], s[1] = s[0] + 0.02 * s[1], s[1] + 0.02 * (thrust - moment * tipping * cos / mass)
        s[2], s[3] = s[2] + 0.02 * s[3], s[3] + 0.02 * tipping
        fallen = abs(s[0]) > 2.4 or abs(s[2]) > math.radians(12)
        return Outcome(self.show(), 1.0, fallen, False, fallen)


Swing = tuple[float, float, float, float]
"""The acrobot's two angles and their speeds, or the rates of those."""


class Acrobot(Physical):
    """Sutton 1996: two links of 1 m and 1 kg, a torque at the elbow, and one Runge–Kutta step of 0.2 s."""

    def show(self) -> Any:
        for joint in range(2):
            self.vector[2 * joint] = np.float32(math.cos(self.state[joint]))
            self.vector[2 * joint + 1] = np.float32(math.sin(self.state[joint]))
            self.vector[4 + joint] = np.float32(self.state[2 + joint])
        return self

    def reset(self, run: EnvState) -> Any:
        return self.shake(run, 0.1)

    def step(self, run: EnvState, action: int) -> Outcome:
        s, torque = self.state, action - 1.0
        now = (s[0], s[1], s[2], s[3])
        k1 = _rates(now, torque)
        k2 = _rates(_moved(now, k1, 0.1), torque)
        k3 = _rates(_moved(now, k2, 0.1), torque)
        k4 = _rates(_moved(now, k3, 0.2), torque)
        then = _moved(now, _moved(_moved(_moved(k1, k2, 2.0), k3, 2.0), k4, 1.0), 0.2 / 6)
        for joint, fastest in enumerate((4 * math.pi, 9 * math.pi)):
            s[joint] = wrapped(then[joint])
            s[2 + joint] = min(max(then[2 + joint], -fastest), fastest)
        raised = -math.cos(s[0]) - math.cos(s[0] + s[1]) > 1
        return Outcome(self.show(), 0.0 if raised else -1.0, raised, raised, False)


@inlined
def wrapped(angle: float) -> float:
    """From −π to π."""
    return float(angle - 2 * math.pi * np.rint(angle / (2 * math.pi)))


@inlined
def _moved(start: Swing, rate: Swing, time: float) -> Swing:
    return (
        start[0] + time * rate[0],
        start[1] + time * rate[1],
        start[2] + time * rate[2],
        start[3] + time * rate[3],
    )


@inlined
def _rates(swing: Swing, torque: float) -> Swing:
    shoulder, elbow, turning, bending = swing
    sin, cos = math.sin(elbow), math.cos(elbow)
    inertia, coupling = 3.5 + cos, 1.25 + 0.5 * cos
    lower_weight = 4.9 * math.sin(shoulder + elbow)
    load = 14.7 * math.sin(shoulder) + lower_weight - sin * bending * (0.5 * bending + turning)
    free = torque + coupling / inertia * load - 0.5 * turning**2 * sin - lower_weight
    at_elbow = free / (1.25 - coupling**2 / inertia)
    return turning, bending, -(coupling * at_elbow + load) / inertia, at_elbow
