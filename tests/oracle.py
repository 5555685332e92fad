"""The learning rules in plain Python, from the book. They are fed transitions, and choose nothing."""

import numpy as np


class OneStep:
    def __init__(self, algo, legal, alpha, gamma, initial_q=0.0, epsilon=0.0):
        self.algo, self.legal, self.alpha, self.gamma, self.epsilon = algo, legal, alpha, gamma, epsilon
        self.q = np.full(legal.shape, float(initial_q))
        self.begin()

    def begin(self):
        """An episode starts."""

    def best(self, state):
        return self.q[state][self.legal[state]].max()

    def greedy(self, state):
        best = self.legal[state] & (self.q[state] == self.best(state))
        return best / best.sum()

    def ahead(self, state, action):
        if self.algo == "expected-sarsa":
            uniform = self.legal[state] / self.legal[state].sum()
            return ((1 - self.epsilon) * self.greedy(state) + self.epsilon * uniform) @ self.q[state]
        return self.best(state) if self.algo == "q-learning" else self.q[state, action]

    def learn(self, state, action, reward, next_state, next_action, terminated, last):
        self.update(
            state, action, reward, lambda: 0.0 if terminated else self.ahead(next_state, next_action), last
        )
        if last:
            self.begin()

    def update(self, state, action, reward, ahead, last):
        self.q[state, action] += self.alpha * (reward + self.gamma * ahead() - self.q[state, action])

    @property
    def masked(self):
        return np.where(self.legal, self.q, -np.inf)


class NStep(OneStep):
    """§7.2, and for Q-learning the tree backup of §7.5."""

    n = 3

    def begin(self):
        self.steps = []

    def update(self, state, action, reward, ahead, last):
        self.steps.append((state, action, reward))
        while len(self.steps) >= (1 if last else self.n):
            total = (
                self.tree(self.steps, ahead())
                if self.algo == "q-learning"
                else self.total(self.steps, ahead())
            )
            first = self.steps.pop(0)[:2]
            self.q[first] += self.alpha * (total - self.q[first])

    def total(self, steps, ahead):
        return sum(self.gamma**k * step[2] for k, step in enumerate(steps)) + self.gamma ** len(steps) * ahead

    def tree(self, steps, ahead):
        if len(steps) > 1:
            state, action, _ = steps[1]
            branches = self.q[state].copy()
            branches[action] = self.tree(steps[1:], ahead)
            ahead = self.greedy(state) @ branches
        return steps[0][2] + self.gamma * ahead


class MonteCarlo(NStep):
    def update(self, state, action, reward, ahead, last):
        self.steps.append((state, action, reward))
        rest = ahead()
        for k, step in enumerate(self.steps if last else []):
            self.q[step[:2]] += self.alpha * (self.total(self.steps[k:], rest) - self.q[step[:2]])


class Traces(OneStep):
    """With a trace for every pair, none of them ever dropped."""

    lam, kind = 0.8, "replacing"

    def begin(self):
        self.z, self.q_old = np.zeros_like(self.q), 0.0

    def update(self, state, action, reward, ahead, last):
        q, z, alpha, pair, ahead = self.q, self.z, self.alpha, (state, action), ahead()
        here, delta = q[pair], reward + self.gamma * ahead - q[pair]
        if self.kind == "watkins" and here < self.best(state):
            z[:] = 0
        z *= self.gamma * self.lam
        if self.kind == "true-online":
            z[pair] += 1 - alpha * z[pair]
            q += alpha * (delta + here - self.q_old) * z
            q[pair] -= alpha * (here - self.q_old)
            self.q_old = ahead
        elif self.kind == "peng":
            z[pair] = 0
            q += alpha * (reward + self.gamma * ahead - self.best(state)) * z
            q[pair] += alpha * delta
            z[pair] = 1
        else:
            z[pair] = z[pair] + 1 if self.kind == "accumulating" else 1
            q += alpha * delta * z


class Differential(OneStep):
    """§10.3."""

    beta, average = 0.1, 0.0

    def update(self, state, action, reward, ahead, last):
        delta = reward - self.average + ahead() - self.q[state, action]
        self.average += self.beta * delta
        self.q[state, action] += self.alpha * delta


class Sweeping(OneStep):
    """§8.4, with expected updates over the counts."""

    updates, theta = 3, 1e-4

    def begin(self):
        self.seen, self.queue = getattr(self, "seen", {}), getattr(self, "queue", {})

    def error(self, pair):
        returns = [r + self.gamma * (0 if ended else self.ahead(s, None)) for r, s, ended in self.seen[pair]]
        return np.mean(returns) - self.q[pair]

    def consider(self, pair):
        if abs(self.error(pair)) > self.theta:
            self.queue[pair] = max(abs(self.error(pair)), self.queue.get(pair, 0))

    def learn(self, state, action, reward, next_state, next_action, terminated, last):
        self.seen.setdefault((state, action), []).append((reward, next_state, terminated))
        self.consider((state, action))
        for _ in range(self.updates):
            if self.queue:
                del self.queue[pair := max(self.queue, key=self.queue.get)]
                self.q[pair] += self.alpha * self.error(pair)
                for source, outcomes in self.seen.items():
                    if any(outcome[1] == pair[0] for outcome in outcomes):
                        self.consider(source)


def wyrand(counter):
    """The agent's stream, for the rules that draw from it. Yields (upper half, lower half) as shares of 1."""
    while True:
        counter = (counter + 0x2D358DCCAA6C78A5) % 2**64
        product = counter * (counter ^ 0x8BB84B93962EACC9)
        yield tuple(half / 2**32 for half in divmod((product >> 64) ^ (product % 2**64), 2**32))


def draw(items, share):
    return items[int(share * len(items))]


class Double(OneStep):
    """§6.7. `stream` must be set before each step."""

    def learn(self, state, action, reward, next_state, next_action, terminated, last):
        self.halves = getattr(self, "halves", [self.q.copy(), self.q.copy()])
        upper, lower = next(self.stream)
        self.q, other = self.halves if lower * 2**32 % 2 == 0 else self.halves[::-1]
        tied = np.flatnonzero(self.greedy(next_state))  # they take turns in six slots
        ahead = 0 if terminated else other[next_state, draw(np.resize(tied, 6), upper)]
        self.update(state, action, reward, lambda: ahead, last)
        self.q = (self.q + other) / 2


class Dyna(OneStep):
    """§8.2, or with `kappa` §8.3, on a model of counts. `stream` must be set before each step."""

    updates, kappa, time = 4, None, -1

    def learn(self, state, action, reward, next_state, next_action, terminated, last):
        super().learn(state, action, reward, next_state, next_action, terminated, last)
        self.model, self.when = getattr(self, "model", {}), getattr(self, "when", {})
        known = self.model.setdefault(state, {a: {} for a in np.flatnonzero(self.legal[state]) if self.kappa})
        known.setdefault(action, {}).setdefault((next_state, terminated), []).append(reward)
        self.when[state, action] = self.time = self.time + 1
        for _ in range(self.updates):
            upper, lower = next(self.stream)
            state = draw(list(self.model), upper)
            action = draw(list(self.model[state]), lower)
            tickets = [
                (np.mean(r), *key) for key, r in reversed(self.model[state][action].items()) for _ in r
            ]
            reward, next_state, terminated = (
                draw(tickets, next(self.stream)[0]) if tickets else (0, state, False)
            )
            reward += (self.kappa or 0) * np.sqrt(self.time - self.when.get((state, action), 0))
            super().learn(state, action, reward, next_state, None, terminated, False)


class OnlineLambdaReturn:
    """§12.4, for Q = w · x, where each step has its own α. At every step the episode's updates are redone."""

    def __init__(self, size, gamma, lam):
        self.gamma, self.lam, self.steps = gamma, lam, []
        self.start = self.w = np.zeros(size)

    def learn(self, x, alpha, reward, next_x, last):
        """`next_x` is 0 after termination."""
        self.steps.append((x, alpha, reward, self.w @ next_x))
        targets, target = [], self.steps[-1][3]
        for _, _, reward, ahead in reversed(self.steps):
            target = reward + self.gamma * ((1 - self.lam) * ahead + self.lam * target)
            targets.insert(0, target)
        self.w = self.start
        for (x, alpha, _, _), target in zip(self.steps, targets, strict=True):
            self.w = self.w + alpha * (target - self.w @ x) * x
        if last:
            self.start, self.steps = self.w, []


class Prediction:
    """Off-policy n-step prediction (§7.3) of V for "td", and otherwise of Q. V is kept in column 0."""

    n = 1

    def __init__(self, algo, target, behaviour, alpha, gamma):
        self.algo, self.target, self.alpha, self.gamma = algo, target, alpha, gamma
        self.rho = np.divide(target, behaviour, out=np.zeros_like(target), where=behaviour > 0)
        self.of_states, self.samples = algo in ("td", "tdc"), algo in ("sarsa", "monte-carlo")
        self.q, self.extra = np.zeros((2, len(target), 1 if self.of_states else target.shape[1]))
        self.steps = []

    def place(self, state, action):
        return state, 0 if self.of_states else action

    def ahead(self, state, action, terminated):
        """The value of S′, and the ratio of A′."""
        if terminated:
            return 0, 1
        if self.samples:
            return self.q[state, action], self.rho[state, action]
        return self.q[state, 0] if self.of_states else self.target[state] @ self.q[state], 1

    def weighed(self, steps, ahead, last_ratio):
        """The return after the first step, and the product of the ratios that it depends on."""
        total = (
            sum(self.gamma**k * step[2] for k, step in enumerate(steps)) + self.gamma ** len(steps) * ahead
        )
        return total, last_ratio * np.prod([self.rho[step[:2]] for step in steps[not self.of_states :]])

    def learn(self, state, action, reward, next_state, next_action, terminated, last):
        self.steps.append((state, action, reward))
        while len(self.steps) >= (1 if last else self.n):
            total, rho = self.weighed(self.steps, *self.ahead(next_state, next_action, terminated))
            first = self.place(*self.steps.pop(0)[:2])
            self.q[first] += self.alpha * rho * (total - self.q[first])


class ImportanceSampling(Prediction):
    """Equations 5.5 and 5.6, from lists of all the returns."""

    first_visit, importance, returns = False, "weighted", None

    def learn(self, state, action, reward, next_state, next_action, terminated, last):
        self.steps.append((state, action, reward))
        if not last:
            return
        self.returns, rest = self.returns or {}, self.ahead(next_state, next_action, terminated)
        pairs = [step[:2] for step in self.steps]
        for k, pair in enumerate(pairs):
            if not (self.first_visit and pair in pairs[:k]):
                self.returns.setdefault(pair, []).append(self.weighed(self.steps[k:], *rest))
                totals, ratios = np.transpose(self.returns[pair])
                count = ratios.sum() if self.importance == "weighted" else len(ratios)
                self.q[pair] = totals @ ratios / count if count else 0
        self.steps = []


class OffPolicyTraces(Prediction):
    """The forward view's sum: each error goes to every earlier step, times the product of γ λ c since."""

    lam, cap = 0.8, np.inf

    def learn(self, state, action, reward, next_state, next_action, terminated, last):
        self.steps.append((state, action))
        ahead, next_rho = self.ahead(next_state, next_action, terminated)
        rho = self.rho[state, action] if self.of_states else next_rho
        error = rho * (reward + self.gamma * ahead - self.q[self.place(state, action)])
        for k, pair in enumerate(self.steps):
            since = self.steps[k:-1] if self.of_states else self.steps[k + 1 :]
            share = np.prod([self.gamma * self.lam * min(self.cap, self.rho[later]) for later in since])
            self.q[self.place(*pair)] += self.alpha * share * error
        if last:
            self.steps = []


class GradientCorrection(Prediction):
    """TDC (§11.7), with one feature for each state."""

    beta = 0.1

    def learn(self, state, action, reward, next_state, next_action, terminated, last):
        w, h, rho = self.q[:, 0], self.extra[:, 0], self.rho[state, action]
        x, next_x = np.eye(len(w))[[state, next_state]] * [[1], [not terminated]]
        error = reward + self.gamma * w @ next_x - w @ x
        w += self.alpha * rho * (error * x - self.gamma * next_x * (x @ h))
        h += self.beta * rho * (error - h @ x) * x
