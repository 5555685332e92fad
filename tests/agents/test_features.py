import copy
import itertools
from pathlib import Path

import gymnasium as gym
import numpy as np
import oracle
import pytest
from gymnasium import spaces
from scipy import special

import tdlab
from tdlab.agents.agent import make_agent
from tdlab.config.features import default_displacement


def loop_agent(algo, features, low=(0, 0), high=(1, 1), **given):
    return make_agent(algo, None, actions=2, features=features, low=low, high=high, seed=0, **given)


def tiles(state, action):
    """Tiles(4, 3), written out: tiling t is shifted by t × (1, 3) twelfths of the range."""
    x = np.zeros((4, 4, 4, 2))
    for t in range(4):
        i, j = (
            int((min(int(u * 12), 11) + t * shift % 4) // 4) for u, shift in zip(state, (1, 3), strict=True)
        )
        x[t, j, i, action] = 1
    return x.ravel()


def per_action(values, action):
    return np.concatenate([values * (action == 0), values * (action == 1)])


ORDERS = np.array(list(itertools.product(range(3), repeat=2)))
HEIGHTS = np.maximum(np.linalg.norm(ORDERS, axis=1), 1) ** -0.5


def fourier(state, action):
    return per_action(HEIGHTS * np.cos(np.pi * ORDERS @ state), action)


def rbf(state, action):
    return per_action(np.exp(-(((state - ORDERS / 2) / 0.3) ** 2).sum(axis=1) / 2), action)


def own(state, action):
    return [1.0, state[0] * (action - 0.5), state[1] ** 2 + action]


class Linear:
    """Sutton & Barto's semi-gradient rules (§10.1, §10.2, §12.7), on dense vectors."""

    def __init__(self, x, alpha, rule, n=1, lam=0.0):
        self.x, self.alpha, self.rule, self.n, self.lam, self.gamma = x, alpha, rule, n, lam, 0.9
        self.w = np.zeros(len(x(np.zeros(2), 0)))
        self.z, self.q_old, self.waiting = 0 * self.w, 0, []

    def q(self, state, action):
        return self.w @ self.x(state, action)

    def gradient(self, state, action):
        return np.array(self.x(state, action))

    def best(self, state):
        return max(self.q(state, 0), self.q(state, 1))

    def learn(self, state, action, reward, next_state, next_action, terminated):
        x, here, alpha = self.gradient(state, action), self.q(state, action), self.alpha
        greedy = self.rule in ("watkins", "peng", "q-learning")
        ahead = 0 if terminated else self.best(next_state) if greedy else self.q(next_state, next_action)
        delta, self.z = reward + self.gamma * ahead - here, self.gamma * self.lam * self.z
        if self.rule == "watkins" and here < self.best(state):
            self.z *= 0
        if self.rule in ("sarsa", "q-learning"):
            self.waiting.append((state, action, reward))
            while len(self.waiting) >= (1 if terminated else self.n):
                rewards = [step[2] for step in self.waiting]
                total, (s, a, _) = np.polyval([ahead, *rewards[::-1]], self.gamma), self.waiting.pop(0)
                self.w = self.w + alpha * (total - self.q(s, a)) * self.gradient(s, a)
        elif self.rule == "true-online":
            self.z += (1 - alpha * self.z @ x) * x
            self.w = self.w + alpha * (delta + here - self.q_old) * self.z - alpha * (here - self.q_old) * x
        elif self.rule == "peng":
            self.z[x == 1] = 0
            self.w = self.w + alpha * (delta + here - self.best(state)) * self.z + alpha * delta * x
            self.z += x
        else:
            self.z = self.z + x if self.rule == "accumulating" else np.maximum(self.z, x)
            self.w = self.w + alpha * delta * self.z
        self.z, self.q_old = self.z * (not terminated), ahead


def follow(agent, plain, steps=120):
    rng = np.random.default_rng(0)
    state = rng.random(2)
    action = agent.act(state)
    for step in range(steps):
        next_state, reward, terminated = (
            np.clip(state + rng.normal(0, 0.2, 2), 0, 1),
            rng.normal(),
            step % 9 == 8,
        )
        agent.observe(next_state, reward, terminated)
        next_action = agent.act(next_state)
        plain.learn(state, action, reward, next_state, next_action, terminated)
        np.testing.assert_allclose(agent.weights, plain.w, rtol=1e-9, atol=1e-12)
        state, action = next_state, next_action
    assert agent.action_values(state) == pytest.approx([plain.q(state, 0), plain.q(state, 1)])


@pytest.mark.slow(keep=3)
@pytest.mark.parametrize(
    ("features", "x", "share", "rule", "more"),
    [
        (tdlab.Tiles(4, 3), tiles, 1 / 4, "q-learning", {}),
        (tdlab.Tiles(4, 3), tiles, 1 / 4, "sarsa", {"n": 3}),
        *[
            (tdlab.Tiles(4, 3), tiles, 1 / 4, rule, {"lam": 0.8})
            for rule in ("replacing", "true-online", "watkins", "peng")
        ],
        (tdlab.Fourier(2), fourier, 1 / (HEIGHTS @ HEIGHTS), "true-online", {"lam": 0.8}),
        (tdlab.Rbf(3), rbf, 1 / (rbf(np.full(2, 0.5), 0) ** 2).sum(), "accumulating", {"lam": 0.8}),
        (own, own, None, "sarsa", {}),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_every_update_equals_the_oracles(features, x, share, rule, more):
    algo = "q-learning" if rule in ("q-learning", "watkins", "peng") else "sarsa"
    given = {"lam": more["lam"], "trace": rule} if "lam" in more else {"n_step": more.get("n", 1)}
    agent, plain = (
        loop_agent(algo, features, alpha=0.3, gamma=0.9, epsilon=0.5, **given),
        Linear(x, 0.3 * (share or 1), rule, **more),
    )
    if share is None:
        plain.gradient = lambda state, action: own(state, action) / np.square(own(state, action)).sum()
    follow(agent, plain)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    "alphas", [[0.3, 0.2, 0.25], [0, 0, 0.5, 0, 0.1], [0.5, 1e-12, 1e-12, 0.9, 1e-300, 0.01, 0.3]], ids=str
)
@pytest.mark.parametrize(
    ("features", "x", "share"),
    [(tdlab.Tiles(4, 3), tiles, 1 / 4), (tdlab.Fourier(2), fourier, 1 / (HEIGHTS @ HEIGHTS))],
    ids=["tiles", "fourier"],
)
def test_true_online_traces_stay_exact_when_alpha_is_set_in_mid_episode(features, x, share, alphas):
    agent = loop_agent("sarsa", features, gamma=0.9, epsilon=0.5, lam=0.8, trace="true-online")
    plain, rng = oracle.OnlineLambdaReturn(len(agent.weights), 0.9, 0.8), np.random.default_rng(0)
    action = agent.act(state := rng.random(2))
    for step in range(40):
        agent.alpha = alpha = alphas[step % len(alphas)]
        next_state, reward, ended = rng.random(2), rng.normal(), step % 16 == 15
        agent.observe(next_state, reward, ended)
        if step == 21:
            agent = copy.deepcopy(agent)
        next_action = agent.act(next_state)
        next_x = np.zeros_like(plain.w) if ended else x(next_state, next_action)
        plain.learn(x(state, action), alpha * share, reward, next_x, ended)
        np.testing.assert_allclose(agent.weights, plain.w, rtol=0, atol=1e-7)  # faint traces are dropped
        state, action = next_state, next_action


@pytest.mark.parametrize("tilings", [*range(1, 33), 105, 1000, 1024])
def test_each_tiling_cuts_each_dimension_at_its_own_places(tilings):
    for d, step in enumerate(default_displacement(tilings, 12)):
        assert len({step * tiling % tilings for tiling in range(tilings)}) == tilings
        if np.gcd(2 * d + 1, tilings) == 1:
            assert step == (2 * d + 1) % tilings


def test_ten_tilings_resolve_every_dimension_of_cartpole():
    agent = tdlab.Sarsa("CartPole-v1", features=tdlab.Tiles(10, 2), lam=0.8)
    weights, box = agent.batch.job.learner.values.function.weights, agent.task.states
    weights[:] = np.random.default_rng(0).random(weights.shape)
    for axis in np.eye(4):
        line = np.linspace(box.low * axis, box.high * axis, 100)
        assert len({agent.action_values(point)[0] for point in line}) == 10 * 2


class Nets(Linear):
    """MCQ-L on 2–4–3–1 networks. The gradient is taken by finite differences."""

    def q(self, state, action, w=None):
        w, units, start = self.w if w is None else w, 2 * state - 1, 0
        for size, squash in [(4, np.tanh), (3, np.tanh), (1, special.expit)]:
            layer = w[start : (start := start + (len(units) + 1) * 2 * size)].reshape(-1, 2, size)[:, action]
            units = squash(np.append(units, 1) @ layer)
        return units[0]

    def gradient(self, state, action):
        nudges = 1e-5 * np.eye(len(self.w))
        return (
            np.array([self.q(state, action, self.w + h) - self.q(state, action, self.w - h) for h in nudges])
            / 2e-5
        )

    def learn(self, state, action, reward, next_state, next_action, terminated):
        previous = self.q(state, action) if self.q_old is None else self.q_old  # as it was when chosen
        ahead = 0 if terminated else self.q(next_state, next_action)
        self.z = self.gradient(state, action) + self.gamma * self.lam * self.z
        self.w = self.w + self.alpha * (reward + self.gamma * ahead - previous) * self.z
        self.z, self.q_old = self.z * (not terminated), None if terminated else ahead


@pytest.mark.slow
def test_mcq_l_with_gradients_checked_against_finite_differences():
    agent = loop_agent(
        "sarsa", tdlab.Network((4, 3), output="sigmoid"), alpha=0.5, gamma=0.9, lam=0.6, epsilon=0.5
    )
    plain = Nets(own, 0.5, "mcq-l", lam=0.6)
    plain.w, plain.z, plain.q_old = agent.weights, 0, None
    rng, state = np.random.default_rng(0), np.full(2, 0.3)
    action = agent.act(state)
    for step in range(25):
        next_state, reward = rng.random(2), rng.random()
        agent.observe(next_state, reward, step % 9 == 8)
        plain.learn(state, action, reward, next_state, next_action := agent.act(next_state), step % 9 == 8)
        np.testing.assert_allclose(
            agent.weights, plain.w, rtol=0, atol=1e-8
        )  # the differences' own error is 1e-10
        state, action = next_state, next_action


def taught(features, at, **bounds):
    agent = loop_agent("sarsa", features, alpha=0.5, **bounds)
    action = agent.act(at, legal=[0])
    agent.observe(None, 8.0, terminated=True)
    return lambda state: agent.action_values(state)[action]


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    "features", [tdlab.Tiles(1), tdlab.Tiles(8), tdlab.Tiles(8, 10**4), tdlab.Bins(5)], ids=str
)
def test_alpha_means_the_same_at_any_number_of_tilings_and_edges_hold_what_lies_beyond(features):
    value = taught(features, [1, 0])
    assert value([1, 0]) == value([7, -np.inf]) == 4
    assert value([0.1, 0.9]) == 0


def test_a_range_of_1e_8_still_splits():
    value = taught(tdlab.Tiles(), [5 + 1e-9, 0], low=[5, 0], high=[5 + 1e-8, 1])
    assert (value([5 + 1e-9, 0]), value([5 + 9e-9, 0])) == (4, 0)


def thermostat(state, action, rng):
    heat = 0.9 * state[0] + action + rng.normal(0, 0.1)
    return (heat, (state[1] + 1) % 5), -abs(heat - 4), heat > 8


ROOM = tdlab.Simulator(
    lambda rng: (rng.random(), 0), thermostat, 2, legal=lambda s: [True, s[1] < 4], max_steps=50
)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("env", "given"),
    [
        ("MountainCar-v0", {"lam": 0.9, "trace": "true-online"}),
        ("robot", {"lam": 0.25, "temperature": 0.05}),
        ("CartPole-v1", {"features": "bins:4", "planning": 2}),
        (ROOM, {"features": tdlab.Tiles(low=[0, 0], high=[8, 5]), "n_step": 3}),
    ],
    ids=["car", "robot", "bins", "simulator"],
)
def test_it_resumes_and_compares_bit_for_bit(env, given, tmp_path):
    straight, first = (tdlab.Sarsa(env, seed=1, **given) for _ in range(2))
    history = straight.learn(episodes=12)
    first.learn(steps=history.steps // 2 + 1), first.evaluate(2), first.predict(first.task.states.low)
    first.save(tmp_path / "agent.npz")
    resumed = tdlab.load(tmp_path / "agent.npz", env=env if env is ROOM else None)
    resumed.learn(episodes=12 - resumed.episodes)
    middle = (straight.task.states.low + straight.task.states.high) / 2
    np.testing.assert_array_equal(resumed.history.returns, history.returns)
    np.testing.assert_array_equal(resumed.action_values(middle), straight.action_values(middle))
    result = tdlab.compare(env, "sarsa", seeds=2, episodes=12, **given)
    np.testing.assert_array_equal(result["sarsa"].returns[1], history.returns)
    assert "Greedy" in str(result)


def test_a_live_box_env_learns_what_your_own_loop_does_and_that_resumes(tmp_path):
    live = tdlab.QLearning(gym.make("CartPole-v1"), seed=0)
    env, bounds = gym.make("CartPole-v1"), {"low": live.task.states.low, "high": live.task.states.high}
    own_loop, observation = loop_agent("q-learning", "tiles", **bounds), env.reset(seed=live.live.seed)[0]
    live.learn(steps=1000)
    for step in range(1000):
        observation, reward, terminated, truncated, _ = env.step(own_loop.act(observation))
        own_loop.observe(observation, reward, terminated, truncated)
        observation = env.reset()[0] if terminated or truncated else observation
        if step == 499:
            own_loop.save(tmp_path / "agent.npz")
            own_loop = tdlab.load(tmp_path / "agent.npz")
    np.testing.assert_array_equal(own_loop.weights, live.weights)


@pytest.mark.slow
def test_your_own_features_work_on_a_maze_and_in_python(capsys):
    def one_hot(state, action):
        return [float(Path(str(cell)).name == str(int(4 * state + action))) for cell in range(12)]

    agent = tdlab.train(tdlab.Maze("S.G"), features=one_hot, steps=1000, seed=0, quiet=True)
    assert "run as Python" in capsys.readouterr().err
    assert agent.evaluate(5).mean_return == 99


def test_an_exception_in_your_features_is_yours_at_once_and_spoils_nothing():
    agent = loop_agent("sarsa", lambda state, action: [1 / int(state[0] < 5)], alpha=1)
    for failing in (agent.predict, agent.act, lambda state: (agent.act([0, 0]), agent.observe(state, 0.0))):
        with pytest.raises(ZeroDivisionError):
            failing([9, 0])
    agent.act([0, 0]), agent.observe(None, 3.0, terminated=True)
    assert agent.weights.tolist() == [3]


@pytest.mark.slow
def test_traces_keep_each_states_share_of_the_step():
    def uneven(state, action):
        return [float(state[0] < 0.5)] * 8 + [10.0 * (state[0] >= 0.5)]

    agent = loop_agent("sarsa", uneven, alpha=0.5, gamma=1, lam=1)
    (
        agent.act([0, 0]),
        agent.observe([1, 0], 0.0),
        agent.act([1, 0]),
        agent.observe(None, 1.0, terminated=True),
    )
    assert [agent.action_values(state)[0] for state in ([0, 0], [1, 0])] == pytest.approx([0.5, 0.5])


def test_a_refused_question_changes_nothing():
    agent = loop_agent("sarsa", "tiles")
    agent.act([0.5, 0.5])
    with pytest.raises(ValueError, match="NaN"):
        agent.predict([np.nan, 0])
    agent.observe(None, 1.0, terminated=True)
    assert agent.action_values([0.5, 0.5]).max() == pytest.approx(0.1)


@pytest.mark.slow
def test_a_network_learns_with_default_settings_however_it_is_named():
    agents = [
        tdlab.train("CartPole-v1", features=named, steps=20_000, seed=0, quiet=True)
        for named in ("network", tdlab.Network())
    ]
    np.testing.assert_array_equal(*(agent.weights for agent in agents))
    assert np.isfinite(
        tdlab.QLearning("CartPole-v1", features="network", seed=0).learn(steps=50_000).returns
    ).all()


class Drifting(gym.Env):
    observation_space, action_space = (
        spaces.Box(np.float32([0, -3.4e38, 0]), np.float32([1, 1, np.inf])),
        spaces.Discrete(2),
    )

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.zeros(3), {}

    def step(self, action):
        self.time += 1
        return np.full(3, np.nan if self.time == 7 else 0), 0.0, False, False, {}


@pytest.mark.slow
def test_a_nan_observation_and_diverging_weights_stop_the_run():
    with pytest.raises(tdlab.Diverged, match="at step 7 an observation held NaN"):
        tdlab.QLearning(Drifting(), low=0, high=1).learn(steps=50)
    with pytest.raises(tdlab.Diverged, match=r"at step \d.*smaller alpha"):
        tdlab.QLearning("CartPole-v1", alpha=50).learn(steps=10**6)


@pytest.mark.parametrize(
    ("env", "given", "message"),
    [
        (Drifting(), {}, "dimensions 1, 2 .*give low and high"),
        ("CartPole-v1", {"low": [0, 0]}, "low has 2 numbers, and an observation has 4"),
        ("CartPole-v1", {"low": 1, "high": 0}, "above high"),
        ("Acrobot-v1", {"features": tdlab.Fourier(99)}, "GB of memory"),
        ("Acrobot-v1", {"features": "bins:1000"}, "GB of memory"),
        ("CartPole-v1", {"features": tdlab.Tiles(1024, 10**5)}, "GB of memory"),
        ("CartPole-v1", {"features": "tiles:1:2:3:4"}, "tiles takes tilings, tiles, size"),
        ("CartPole-v1", {"features": "tile"}, "did you mean 'tiles'"),
        ("CartPole-v1", {"features": "tiles:tilngs=4"}, "did you mean 'tilings'"),
        ("CartPole-v1", {"planning": 5}, "planning needs a table"),
        ("CartPole-v1", {"explore": "ucb"}, "ucb needs a table"),
        ("CartPole-v1", {"alpha": "visits:1"}, "needs a table"),
        ("robot", {"lam": 0.5, "trace": "true-online"}, "linear features"),
        ("CartPole-v1", {"features": "rbf", "lam": 0.5, "trace": "replacing"}, "0 or 1"),
        ("CartPole-v1", {"features": "bins", "alpha": 1.5}, "alpha must be from 0 to 1"),
        ("cliff", {"low": 0}, "needs features"),
    ],
)
def test_bad_input_is_refused_at_once(env, given, message):
    with pytest.raises(ValueError, match=message):
        tdlab.Sarsa(env, **given)


@pytest.mark.slow
def test_from_the_command(command):
    ran = command(
        "train CartPole-v1 --features tiles:tiles=4/4/8/8 --low=-2,-2,-0.2,-2 --lam 0 --steps 5k --save a.npz"
    )
    assert "features tiles:tiles=4/4/8/8" in ran.err
    assert tdlab.load("a.npz").task.states.low.tolist() == [-2, -2, -0.2, -2]
    assert command("evaluate a.npz --json").json["optimal_value"] is None
    assert "needs a table" in command("export a.npz").err
