"""Parts that see each step, and change nothing in the learning."""

from typing import Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import unsigned
from tdlab.jit.part import Part
from tdlab.kernel.run import Transition, Update


class Observer(Part):
    """The default observer, which records nothing."""

    def see(self, transition: Transition, update: Update) -> None:
        """Called after each update."""


class VisitCounter(Observer):
    """Counts the steps taken from each state."""

    visits: Array

    def see(self, transition: Transition, update: Update) -> None:
        self.visits[unsigned(transition.state)] += 1


class Wrapping(Observer):
    """An observer that is put around a learner's own, and stays when the learner is rebuilt."""

    inner: Observer


class Recorder(Wrapping):
    """Also lists the transitions. Python must `take` them before there are more than it has room for."""

    transitions: Array
    count: Array

    @classmethod
    def of(cls, inner: Observer, room: int) -> Self:
        return cls(inner, np.zeros((1, room, len(Transition._fields))), np.zeros((1, 1), np.int64))

    def see(self, transition: Transition, update: Update) -> None:
        self.inner.see(transition, update)
        t = self.transitions[self.count[0]]
        t[0], t[1], t[2], t[3], t[4], t[5], t[6] = transition
        self.count[0] += 1

    def take(self) -> Array:
        """In Python: the transitions since the last call."""
        taken: Array = self.transitions[0, : self.count[0, 0]].copy()
        self.count[0, 0] = 0
        return taken


class LastStep(Wrapping):
    """Also keeps the last transition and update, for a display."""

    transition: Array
    update: Array

    @classmethod
    def of(cls, inner: Observer) -> Self:
        return cls(inner, np.zeros((1, len(Transition._fields))), np.zeros((1, len(Update._fields))))

    def see(self, transition: Transition, update: Update) -> None:
        self.inner.see(transition, update)
        t, u = self.transition, self.update
        t[0], t[1], t[2], t[3], t[4], t[5], t[6] = transition
        u[0], u[1], u[2], u[3], u[4], u[5], u[6], u[7] = update
