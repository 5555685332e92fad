"""Update rules for prediction: Monte Carlo with importance sampling, off-policy traces, and TDC."""

from typing import Any

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import signed, unsigned
from tdlab.kernel.policies import Policy
from tdlab.kernel.run import NOWHERE, Run, Transition, Update
from tdlab.kernel.targets import Target
from tdlab.kernel.updates.n_step import MonteCarloReturn
from tdlab.kernel.updates.one_step import TDRule, bootstrap_value, next_ratio, no_update, step_ratio
from tdlab.kernel.updates.traces import Traces, Visit
from tdlab.kernel.values.table import Table


class WeightedStep:
    state: int
    action: int
    reward: float
    ahead: float
    ratio: float


class MonteCarloEstimate(MonteCarloReturn):
    """Monte Carlo with the importance ratio W of the actions after each pair (Sutton & Barto §5.5 and §5.6).

    Ordinary importance sampling: Q ← Q + α (W G − Q).
    Weighted: C ← C + α (W − C), then Q ← Q + α (W / C) (G − Q). With α = 1/n, that is Σ W G / Σ W.
    With `first_visit`, a pair learns only from its first return in each episode (§5.1).
    """

    first_visit: int
    weighted: int
    is_updated: Array
    mean_ratio: Array

    def flush(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        ahead, ratio = (
            bootstrap_value(values, policy, target, run, t),
            next_ratio(values, policy, target, run, t),
        )
        for place in range(self.queue.count - 1, -1, -1):
            step = self.step(place)
            step.ahead, ahead = ahead, step.reward + self.gamma * ahead
            step.ratio, ratio = ratio, ratio * policy.ratio(values, run, step.state, step.action)
            if self.first_visit:
                self.is_updated[step.state, step.action] = False
        first = no_update(t)
        for place in range(self.queue.count):
            step = self.step(place)
            if self.first_visit:
                if self.is_updated[step.state, step.action]:
                    continue
                self.is_updated[step.state, step.action] = True
            update = self.learn_from(values, run, place)
            if first.state == NOWHERE:
                first = update
        self.forget()
        return first

    def learn_from(self, values: Table, run: Run, place: int) -> Update:
        step = self.step(place)
        state, action, ratio = signed(step.state), signed(step.action), step.ratio
        if not self.weighted:
            return self.move(values, run, state, action, ratio * step.reward, self.gamma, ratio * step.ahead)
        alpha = self.step_size(run, state, action)
        self.mean_ratio[state, action] += alpha * (ratio - self.mean_ratio[state, action])
        share = alpha * ratio / self.mean_ratio[state, action] if alpha * ratio > 0 else 0.0
        return self.move_by(values, share, state, action, step.reward, self.gamma, step.ahead)


class ImportanceTraces(Traces):
    """Accumulating traces that decay by γ λ c at each action, where c = ρ (Precup, Sutton & Singh 2000).

    Where δ depends on a sampled action, as TD's does on A and SARSA's on A′, it is weighted by that ρ.
    """

    def carried(self, ratio: float) -> float:
        """The coefficient c."""
        return ratio

    def update(self, values: Table, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        old, alpha = values.value_before_update(t.state, t.action), self.step_size(run, t.state, t.action)
        ahead = bootstrap_value(values, policy, target, run, t)
        error, ratio = t.reward + self.gamma * ahead - old, step_ratio(values, policy, target, run, t)
        if not (values.is_of_states() or target.samples()):  # the last δ did not depend on this action
            self.best_before_update(values, t.state)  # a greedy target's ratio compares all the actions
            self.traces.scale(self.carried(target.ratio(values, policy, run, t.state, t.action)))
        self.mark(
            values, Visit(t.state, t.action, old, alpha, error, values.gradient(t.state, t.action)), 1.0, 1.0
        )
        self.traces.spread(
            values, run, self.alpha, ratio * error, self.gamma * self.lam * self.carried(ratio)
        )
        new = values.get(t.state, t.action) if values.is_exact() else old + alpha * ratio * error
        return Update(t.state, t.action, old, alpha * ratio, t.reward, self.gamma, ahead, new)


class Retrace(ImportanceTraces):
    """c = min(1, ρ), so that no product of ratios can blow up (Munos et al. 2016).

    On state values, this is V-trace without its cap on the ratio of δ (Espeholt et al. 2018).
    """

    def carried(self, ratio: float) -> float:
        return min(1.0, ratio)


class GradientCorrection(TDRule):
    """TDC, which is stable off-policy with linear features (Sutton et al. 2009; Sutton & Barto §11.7).

    w ← w + α ρ (δ x − γ (h·x) x′);  h ← h + β ρ (δ − h·x) x.
    """

    beta: float
    h: Array

    def update(self, values: Any, policy: Policy, target: Target, run: Run, t: Transition) -> Update:
        ratio, share = step_ratio(values, policy, target, run, t), values.share(t.state, t.action)
        old, alpha = (
            values.value_before_update(t.state, t.action),
            ratio * self.step_size(run, t.state, t.action),
        )
        ahead = bootstrap_value(values, policy, target, run, t)
        error, weights = t.reward + self.gamma * ahead - old, values.gradient(t.state, t.action)
        expected_error = values.along(self.h, t.state, t.action)
        for k in range(weights):
            weight, x = values.partial(t.state, t.action, k)
            values.add_to_weight(weight, alpha * share * error * x)
            self.h[unsigned(weight)] += self.beta * ratio * share * (error - expected_error) * x
        if not t.terminated:
            for k in range(values.gradient(t.next_state, 0)):
                weight, x = values.partial(t.next_state, 0, k)
                values.add_to_weight(weight, -alpha * share * self.gamma * expected_error * x)
        return Update(t.state, t.action, old, alpha, t.reward, self.gamma, ahead, old + alpha * error)
