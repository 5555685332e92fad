"""`train` finds its own settings, keeps the user's, and stays within its budgets."""

import dataclasses
import gc
import time
import weakref

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import tdlab
from tdlab.training import trials


def train(env, algo="q-learning", **options):
    return tdlab.train(env, algo, **{"seed": 0, "quiet": True, **options})


def river(length=12, scale=1.0, shift=0.0):
    """Swimming left is easy and pays little. The far end pays much, against the current."""
    moves, rewards = np.zeros((length, 2, length)), np.zeros((length, 2))
    for place in range(length):
        moves[place, 0, max(place - 1, 0)] = 1
        for step, probability in ((1, 0.35), (0, 0.6), (-1, 0.05)):
            moves[place, 1, np.clip(place + step, 0, length - 1)] += probability
    rewards[0, 0], rewards[-1, 1] = 0.005, 1
    return tdlab.Model.from_arrays(moves, scale * rewards + shift, start=0, axes="sas", gamma=0.99)


class Corridor(gym.Env):
    """Action 1 leads right, and only the far end pays. The class counts the steps of all its instances."""

    observation_space, action_space, taken = spaces.Discrete(12), spaces.Discrete(2), 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.time = 0
        return self.seen(), {}

    def step(self, action):
        type(self).taken += 1
        self.place, self.time = self.place + 1 if action else max(self.place - 2, 0), self.time + 1
        return self.seen(), float(self.place == 11), self.place == 11, self.time == 50, {}

    def seen(self):
        return self.place


def corridor(**changes):
    return type("Corridor", (Corridor,), {"taken": 0, **changes})


@pytest.mark.slow
def test_it_explores_where_random_moves_never_reach_the_goal():
    lake = gym.make("FrozenLake-v1", desc=generate_random_map(12, 0.8, seed=5), is_slippery=False)
    assert train(lake).evaluate().gap == pytest.approx(0, abs=1e-12)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e6, 0), (1e-6, 0), (1, 500), (1, -500)])
def test_it_does_as_well_when_rewards_are_scaled_or_shifted(scale, shift):
    assert train(river(scale=scale, shift=shift)).policy.tolist() == [1] * 12


@pytest.mark.slow
def test_temperatures_and_initial_values_follow_the_scale_of_the_rewards():
    small, large = (train(river(6, scale), explore="boltzmann", steps=50_000) for scale in (1, 1024))
    assert large.temperature.start == pytest.approx(1024 * small.temperature.start, rel=1e-5)
    assert large.initial_q == pytest.approx(1024 * small.initial_q, rel=1e-3)
    assert large.policy.tolist() == small.policy.tolist() == [1] * 6


def test_the_agent_has_the_problems_own_discount_and_time_limit():
    agent = train("FrozenLake-v1", gamma=1)
    (chosen,) = agent.search.query("chosen").itertuples()
    result = agent.evaluate()
    assert chosen.gamma < 1 == agent.gamma == result.gamma
    assert agent.max_steps == result.max_steps == 100
    assert result.value == pytest.approx(14 / 17)


def test_restarts_leave_no_trace_in_the_agent():
    agent = train(river(6), steps=100_000)
    assert agent.search.max_steps.notna().any()
    assert (agent.max_steps, agent.history.cut) == (None, 0)


def test_a_given_value_is_kept_and_a_list_is_chosen_from():
    agent = train("cliff", alpha=[0.0, 0.5], initial_q=-1, steps=50_000)
    assert (agent.alpha, agent.initial_q, agent.steps) == (0.5, -1, 50_000)
    assert set(agent.search.alpha) == {0, 0.5}
    assert set(agent.search.initial_q) == {-1}


def test_a_learner_that_is_fully_given_is_the_plain_agent():
    agent, plain = (
        train("cliff", alpha=0.5, epsilon=0.1, steps=3000),
        tdlab.QLearning("cliff", alpha=0.5, seed=0),
    )
    plain.learn(steps=3000)
    assert np.array_equal(agent.q, plain.q)
    assert len(agent.search) == 1


def test_a_budget_of_episodes_is_the_agents():
    agent = train("cliff", episodes=300)
    assert agent.episodes == len(agent.history) == 300
    assert agent.history.terminated.all()


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("options", [{}, {"seconds": 0.3}, {"epsilon": [0.1, 0.5], "steps": 20_000}])
def test_the_printed_call_gives_the_same_agent(options, capsys):
    agent = tdlab.train("FrozenLake-v1", **options)
    call = capsys.readouterr().err.partition("To repeat it: ")[2].splitlines()[0]
    assert "seconds" not in call
    assert np.array_equal(eval(call).q, agent.q)


def test_the_number_of_cores_changes_nothing(monkeypatch):
    on_all = train("FrozenLake-v1", steps=400_000)
    monkeypatch.setattr("tdlab.base.machine.cores", lambda: 1)
    assert train("FrozenLake-v1", steps=400_000).search.equals(on_all.search)


def test_the_search_is_saved_with_the_agent(tmp_path):
    agent = train("cliff", steps=20_000)
    agent.save(tmp_path / "a.npz")
    loaded = tdlab.load(tmp_path / "a.npz")
    assert loaded.search.equals(agent.search)
    assert tdlab.QLearning("cliff").search is None
    for twin in (agent, loaded):
        twin.learn(steps=1000)
    assert np.array_equal(loaded.q, agent.q)


def test_it_says_when_it_ends_short_of_the_optimum(capsys):
    tdlab.train("FrozenLake8x8-v1", steps=300, seed=0)
    assert "short of the optimum" in capsys.readouterr().err


def test_ctrl_c_returns_the_best_so_far(monkeypatch, capsys):
    run = trials.TrialRunner.run

    def interrupted(self, racing, *more):
        if racing[0].round == 3:
            raise KeyboardInterrupt
        return run(self, racing, *more)

    monkeypatch.setattr(trials.TrialRunner, "run", interrupted)
    agent = train("FrozenLake8x8-v1")
    assert agent.search["round"].max() == 2
    assert agent.evaluate().value == pytest.approx(agent.search.score.max())
    assert "Interrupted" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("steps", [1, 300, 40_000])
def test_a_slow_env_takes_exactly_the_given_steps_and_the_agent_learns_from_all(steps):
    env = corridor()
    assert tdlab.train(env, steps=steps, seed=0).steps == env.taken == steps


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["q-learning", "sarsa"])
def test_a_slow_env_is_solved_by_planning_on_few_steps(algo):
    env = corridor()
    agent = train(env, algo)
    assert env.taken <= 2_000_000
    assert agent.planning
    assert [agent.predict(place) for place in range(11)] == [1] * 11


@pytest.mark.slow
def test_a_list_is_chosen_from_within_a_slow_envs_steps():
    env = corridor()
    agent = train(env, alpha=[0.0, 0.5], steps=30_000)
    assert (agent.alpha, agent.steps, env.taken) == (0.5, 30_000, 30_000)


@pytest.mark.slow
def test_a_slow_env_is_given_about_the_time_allowed(monkeypatch):
    """On a clock that moves a millisecond for each step."""
    env = corridor()
    monkeypatch.setattr(time, "monotonic", lambda: env.taken / 1000)
    agent = train(env, seconds=30, alpha=[0.0, 0.5])
    assert 20_000 < agent.steps == env.taken <= 30_000
    assert agent.alpha == 0.5
    assert np.array_equal(train(env, steps=agent.steps, alpha=[0.0, 0.5]).q, agent.q)


@pytest.mark.slow
def test_a_state_that_is_edited_in_place_is_replayed_as_it_was():
    @dataclasses.dataclass
    class Place:
        x: int

    def step(place, action, rng):
        place.x = min(max(place.x + 2 * action - 1, 0), 5)
        return place, -1.0, place.x == 5

    agent = train(tdlab.Simulator(lambda rng: Place(0), step, 2, gamma=1, compile=False), steps=2000)
    assert agent.action_values(Place(0)) == pytest.approx([-6, -5], abs=0.01)


@pytest.mark.slow
def test_prediction_keeps_to_a_slow_envs_steps():
    env = corridor()
    assert tdlab.train(env, "td", target_policy="random", steps=500).steps == env.taken == 500


@pytest.mark.slow
@pytest.mark.parametrize(
    ("space", "seen"),
    [
        (spaces.Box(0, 11, (1,), np.int64), lambda env: np.array([env.place])),
        (
            spaces.Dict(view=spaces.Box(0, 255, (9,), np.uint8), task=spaces.Text(20)),
            lambda env: {"view": np.full(9, env.place, np.uint8), "task": "right"},
        ),
    ],
)
def test_whole_number_observations_that_repeat_get_a_table(space, seen):
    agent = train(corridor(observation_space=space, seen=seen), steps=30_000)
    assert agent.features is None
    assert agent.evaluate(5).mean_return == 1


@pytest.mark.slow
def test_real_states_get_tiles_within_the_bounds_that_were_seen():
    def step(level, action, rng):
        return 1000 + 50 * rng.random(), float(action == (level > 1020)), False

    tank = tdlab.Simulator(lambda rng: 1000 + 50 * rng.random(), step, 2, max_steps=50, gamma=0.5)
    agent = train(tank, steps=100_000)
    assert isinstance(agent.features, tdlab.Tiles)
    assert 990 < agent.low[0] < 1003 < 1047 < agent.high[0] < 1060
    assert [agent.predict(level) for level in (1005.0, 1015.0, 1025.0, 1045.0)] == [0, 0, 1, 1]


@pytest.mark.slow
def test_a_network_learns_the_same_whatever_the_scale_and_shift_of_its_values():
    small, large = (
        tdlab.Sarsa(
            river(4, scale, shift), features=tdlab.Network(4, scale=scale), initial_q=100 * shift, seed=0
        )
        for scale, shift in ((1, 0), (1000, 7))
    )
    for agent in (small, large):
        agent.learn(steps=300)
    assert large.action_values(1) == pytest.approx(1000 * small.action_values(1) + 700)


@pytest.mark.parametrize(("most", "expected"), [(1, 3), (0.5, 17 / 6)])
def test_the_harmonic_step_size_is_one_over_the_visits_up_to_its_limit(most, expected):
    """The steps are 1, ½ and ⅓, or ½, ½ and ⅓."""
    agent = tdlab.QLearning(actions=2, alpha=tdlab.Harmonic(1, 1, most, steps=9))
    for reward in (1, 2, 6):
        agent.update("here", 0, reward, "end", terminated=True)
    assert agent.action_values("here") == pytest.approx([expected, 0])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"seconds": 1, "steps": 10}, "not both"),
        ({"seconds": 0}, "seconds must be"),
        ({"alpha": []}, "combinations"),
    ],
)
def test_bad_requests_are_refused(options, words):
    with pytest.raises(ValueError, match=words):
        train("cliff", **options)


def test_the_command_chooses_among_values_and_prints_its_own_line(command):
    ran = command("train cliff --alpha 0,0.5 --steps 20k --seed 3 --json")
    assert ran.json["settings"]["alpha"] == 0.5
    assert "To repeat it: tdlab train cliff --algo q-learning --steps 20000 --seed 3 --alpha" in ran.err


def test_a_trained_agent_is_freed_without_the_garbage_collector():
    """An env that is left in a cycle at exit can lose what it has written to a file."""
    gc.disable()
    try:
        agent = weakref.ref(tdlab.train("cliff", alpha=0.1, epsilon=0.1, steps=100, seed=0))
        assert agent() is None
    finally:
        gc.enable()
