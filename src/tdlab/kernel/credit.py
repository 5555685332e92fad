"""Which values a transition changes, and by how much."""

from typing import Self

from tdlab.kernel.compiler import inlined
from tdlab.kernel.part import Part
from tdlab.kernel.policies import Policy
from tdlab.kernel.run import Run, Transition, Update
from tdlab.kernel.schedules import Schedule
from tdlab.kernel.targets import Target
from tdlab.kernel.values import Table


@inlined
def value_ahead(values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> float:
    """Nothing follows termination. A time limit is no termination: the future goes on, unseen."""
    return 0.0 if t.terminated else target.next_value(values, policy, run, t.next_state, t.next_action)


class Credit(Part):
    alpha: Schedule
    gamma: float

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        raise NotImplementedError

    def finish(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> None:
        """The episode has ended with this transition, which `update` has seen."""

    def forget(self) -> None:
        """The episode is over, finished or not."""

    def has_room(self) -> bool:
        """Whether one more step fits in this part's arrays."""
        return True

    def grown(self) -> Self:
        """In Python: the part with room for more steps."""
        return self

    def move(
        self, values: Table, run: Run, state: int, action: int, reward: float, discount: float, ahead: float
    ) -> Update:
        """Q(S, A) ← Q(S, A) + α [reward + discount × ahead − Q(S, A)]."""
        self.alpha.visit(state, action)
        old, alpha = values.get(state, action), self.alpha.at(run, state, action)
        new = old + alpha * (reward + discount * ahead - old)
        values.set(state, action, new)
        return Update(state, action, old, alpha, reward, discount, ahead, new)


class OneStep(Credit):
    """TD(0): the last pair moves toward R + γ × the target (Sutton & Barto §6.1)."""

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        ahead = value_ahead(values, policy, target, run, t)
        return self.move(values, run, t.state, t.action, t.reward, self.gamma, ahead)
