"""The parts that users write, and how they plug into the loop."""

import inspect
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from tdlab.jit.compiler import inlined
from tdlab.jit.part import Part
from tdlab.kernel.policies import Policy
from tdlab.kernel.run import Run, Transition, Update
from tdlab.kernel.targets import Target
from tdlab.kernel.updates.one_step import UpdateRule
from tdlab.kernel.values.table import Table


class RunView(NamedTuple):
    """A read-only copy of a run's counters, for users' methods."""

    steps: int
    episodes: int
    length: int


@inlined
def counts(run: Run) -> Any:
    return RunView(run.steps, run.episodes, run.length)


@dataclass(frozen=True)
class Extra:
    initial: float
    per_action: bool


def table(initial: float = 0.0, *, per_action: bool = True) -> Any:
    """Declare a table of your own: states × actions, or one number per state. It is saved with the agent."""
    return Extra(float(initial), per_action)


class CustomPart(Part):
    """Its numeric attributes are settings, annotated or not. Each run gets its own copy of a `table`."""

    def __init_subclass__(cls) -> None:
        annotations = inspect.get_annotations(cls)
        for name, value in vars(cls).items():
            if isinstance(value, int | float | Extra) and not name.startswith("_"):
                annotations.setdefault(name, bool if isinstance(value, bool) else float)
        cls.__annotations__ = {name: kind for name, kind in annotations.items() if name != "on_policy"}
        super().__init_subclass__()


class Rule(CustomPart):
    """Subclass it with `next_value`, or with `new_value` to take over the whole update."""

    on_policy: ClassVar[bool] = False
    """If True, the next action is the one that will be taken. Otherwise it is the first greedy one."""

    def next_value(self, values: Table, policy: Policy, run: Run, state: int, action: int) -> float:
        """The value of the next state, which the update bootstraps from."""
        raise NotImplementedError

    def new_value(
        self, values: Table, policy: Policy, run: Run, t: Transition, alpha: float, gamma: float
    ) -> float:
        """What Q(t.state, t.action) becomes."""
        raise NotImplementedError


class Explorer(CustomPart, Policy):
    """Subclass it with `weight`: each legal action is taken in proportion to it."""

    def legal_weight(self, values: Table, run: Run, state: int, action: int, best: float) -> float:
        return float(self.weight(values, counts(run), state, action)) if values.allows(state, action) else 0.0


class CustomTarget(Target):
    rule: Rule
    on_policy: int

    def samples(self) -> bool:
        return self.on_policy == 1

    def next_action(self, values: Table, state: int, action: int) -> int:
        return action if self.samples() else values.first_greedy(state)

    def next_value(self, values: Table, policy: Policy, run: Run, state: int, action: int) -> float:
        return float(
            self.rule.next_value(values, policy, counts(run), state, self.next_action(values, state, action))
        )


class CustomUpdate(UpdateRule):
    def error_before(self, values: Table, policy: Policy, target: Any, run: Run, t: Transition) -> float:
        """R + γ Q(S′, A′) − Q(S, A). The change does not tell it, since the rule may have its own rates."""
        ahead = 0.0
        if not t.terminated:
            ahead = values.get(t.next_state, target.next_action(values, t.next_state, t.next_action))
        return t.reward + self.gamma * ahead - values.value_before_update(t.state, t.action)

    def update(self, values: Table, policy: Policy, target: Any, run: Run, t: Transition) -> Update:
        self.alpha.visit(t.state, t.action)
        old, alpha = values.value_before_update(t.state, t.action), self.alpha.at(run, t.state, t.action)
        next_action = 0 if t.terminated else target.next_action(values, t.next_state, t.next_action)
        t = Transition(t.state, t.action, t.reward, t.next_state, next_action, t.terminated, t.last)
        new = float(target.rule.new_value(values, policy, counts(run), t, alpha, self.gamma))
        values.set(t.state, t.action, new)
        return Update(t.state, t.action, old, alpha, t.reward, self.gamma, 0.0, new)
