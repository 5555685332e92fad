"""What tdlab owes a Gymnasium env, and what it says to one that breaks the contract."""

import gc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.toy_text import FrozenLakeEnv
from small_envs import Corridor

import tdlab
from tdlab.envs.make import resolve
from tdlab.envs.task import GymTask
from tdlab.spaces import box


def corridor(**members):
    return type("Odd", (Corridor,), members)


@pytest.mark.slow
def test_every_seed_fits_31_bits(tmp_path):
    seeds = []

    def reset(self, *, seed=None, options=None):
        seeds.append(seed)
        return Corridor.reset(self, seed=seed)

    env = corridor(reset=reset)
    tdlab.Sarsa(env, seed=1).save(tmp_path / "a.npz")
    agent = tdlab.load(tmp_path / "a.npz", env)
    agent.learn(steps=200)
    agent.evaluate(2)
    tdlab.compare(env, seeds=2, episodes=20, workers=1)
    given = {seed for seed in seeds if seed is not None}
    assert len(given) >= 4
    assert all(type(seed) is int and 0 <= seed < 2**31 for seed in given)


@pytest.mark.parametrize("leaf", [spaces.Discrete(9), spaces.Box(0, 9, (2,))])
def test_dicts_are_flattened_in_the_order_of_their_space(leaf):
    inner = spaces.Dict(y=leaf, x=spaces.Discrete(2, start=20))
    space = spaces.Dict(b=spaces.Tuple([inner, spaces.Dict(x=leaf, y=inner)]), a=spaces.Discrete(2, start=-9))
    states = box.from_description(box.from_space(space).describe())
    space.seed(0)
    states.write(space.sample(), vector := np.zeros(len(states.low)))
    assert ((states.low <= vector) & (vector <= states.high)).all()
    assert vector[-1] < 0 <= vector[0] <= 9


def test_an_agent_reads_a_dict_as_it_learned_to_when_the_space_is_reordered(tmp_path):
    def env(keys):
        def reset(self, **options):
            gym.Env.reset(self, **options)
            self.seen = {key: self.np_random.random(1, np.float32) for key in keys}
            return self.seen, {}

        def step(self, action):
            return self.seen, float(action == (self.seen["b"][0] > 0.5)), True, False, {}

        space = spaces.Dict([(key, spaces.Box(0, 1, (1,))) for key in keys])
        return corridor(observation_space=space, reset=reset, step=step)

    agent = tdlab.QLearning(env("ab"), features=tdlab.Bins(2), epsilon=1, seed=0)
    agent.learn(200)
    agent.save(tmp_path / "a.npz")
    assert tdlab.load(tmp_path / "a.npz", env("ba")).predict({"a": [0.1], "b": [0.9]}) == 1


def test_an_edited_spec_is_not_answered_from_a_twin_or_the_cache(monkeypatch):
    assert tdlab.solve("FrozenLake-v1", gamma=1).start_value < 0.9
    assert "twin" in resolve("MountainCar-v0").how
    monkeypatch.setitem(gym.spec("FrozenLake-v1").kwargs, "is_slippery", False)
    monkeypatch.setattr(gym.spec("MountainCar-v0"), "max_episode_steps", 7)
    monkeypatch.setitem(gym.spec("Blackjack-v1").kwargs, "sab", False)
    assert tdlab.solve("FrozenLake-v1", gamma=1).start_value == pytest.approx(1)
    assert resolve("MountainCar-v0").max_steps == 7
    assert isinstance(resolve("Blackjack-v1"), GymTask)
    monkeypatch.undo()
    assert "twin" in resolve("MountainCar-v0").how
    assert "exact" in resolve("Blackjack-v1").how


def test_edits_to_a_table_are_followed_and_nothing_learned_is_lost():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    agent, core = tdlab.QLearning(env, gamma=1, seed=0), env.unwrapped
    agent.learn(steps=20_000)
    task, q = agent.task, agent.q
    core.P[14][2][0] = (1.0, 15, 10, True)
    assert tdlab.solve(task, gamma=1).start_value == pytest.approx(10)
    assert agent.evaluate().optimal_value == pytest.approx(10)
    np.testing.assert_array_equal(agent.q, q)
    task = agent.task
    agent.learn(1)
    assert agent.task is task
    core.initial_state_distrib[[0, 14]] = 0, 1
    assert agent.learn(20).lengths.min() == 1
    core.step = lambda action: (0, 3.0, True, False, {})
    assert agent.learn(5).returns.tolist() == [3] * 5


@pytest.fixture
def counted():
    class Counted(Corridor):
        open = 0

        def __init__(self):
            type(self).open += 1

        def close(self):
            type(self).open -= 1

    return Counted


def test_an_agent_closes_its_env_once_and_can_go_on(counted):
    with tdlab.Sarsa(counted, seed=0) as agent:
        agent.learn(50)
        agent.evaluate(2)
        assert counted.open == 1
    agent.close()
    assert counted.open == 0
    assert len(agent.learn(5).returns) == 5
    assert counted.open == 1
    del agent
    gc.collect()
    assert counted.open == 0


@pytest.mark.parametrize("fault", [{"action_space": 2}, {"step": lambda self, action: (0, 0, True, {})}])
def test_an_env_is_closed_after_an_error(counted, fault):
    faulty = type("Faulty", (counted,), fault)
    with pytest.raises((TypeError, ValueError)):
        tdlab.train(faulty, steps=10)
    assert faulty.open == 0


def test_an_instance_stays_open(counted):
    with tdlab.Sarsa(counted(), seed=0) as agent:
        agent.learn(50)
        agent.evaluate(2)
    del agent
    gc.collect()
    assert counted.open == 1


@pytest.mark.parametrize("space", [spaces.MultiDiscrete([3], start=[-1]), spaces.Box(-1, 1, (1,), np.int32)])
def test_whole_number_arrays_are_actions_that_the_env_may_change(space):
    def step(self, action):
        assert action in self.action_space
        action["dial"] += 5
        return 0, float(action["dial"][0]), True, False, {}

    agent = tdlab.QLearning(
        corridor(action_space=spaces.Dict(dial=space), step=step), alpha=1, epsilon=1, seed=0
    )
    agent.learn(50)
    assert agent.q[0].tolist() == [4, 5, 6]


def test_act_and_predict_hand_out_copies():
    agent = tdlab.Sarsa(actions=[np.array([1, 2])])
    agent.act(0)[:] = 0
    agent.observe(0, 1.0)
    agent.predict(0)[:] = 0
    assert agent.act(0).tolist() == [1, 2]


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: gym.wrappers.TimeLimit(env, 9)])
@pytest.mark.parametrize(
    ("fault", "mend"),
    [
        ({"step": lambda self, action: (0, 1.0, True, {})}, "done, False, info"),
        ({"step": lambda self, action: (0, [1, 2], True, False, {})}, "TransformReward"),
        ({"step": lambda self, action: (0, None, True, False, {})}, "must return a number"),
        ({"reset": lambda self: 0}, "def reset"),
        ({"reset": lambda self, **options: (0, 1)}, "return observation, {}"),
        ({"action_space": [0, 1]}, r"Discrete\("),
        ({"observation_space": 4}, "observation_space of Odd is 4"),
        ({"action_space": spaces.Box(0, 1, (2,))}, r"DiscretizeAction\(env"),
        ({"action_space": spaces.Box(0, np.inf, (1,), int)}, "TransformAction"),
    ],
)
def test_a_refusal_names_the_mend(fault, mend, wrap):
    with pytest.raises((TypeError, ValueError), match=mend):
        tdlab.Sarsa(wrap(corridor(**fault)())).learn(steps=5)


def test_the_mend_for_continuous_actions_works():
    env = gym.wrappers.DiscretizeAction(gym.make("Pendulum-v1"), bins=5)
    assert tdlab.Sarsa(env).learn(steps=5).steps == 5


def test_a_vector_env_is_refused():
    with pytest.raises(TypeError, match="not make_vec"):
        tdlab.Sarsa(lambda: gym.make_vec("FrozenLake-v1", 2))


class Lake(FrozenLakeEnv):
    def __init__(self, **args):
        super().__init__(**args)


@pytest.mark.parametrize(
    "env",
    [
        "FrozenLake-v1",
        Lake,
        lambda is_slippery=True: gym.make("FrozenLake-v1", is_slippery=is_slippery),
        lambda **args: gym.make("FrozenLake-v1", **args),
    ],
)
def test_words_are_bools_where_the_default_is_one(env):
    def value(word):
        return tdlab.solve(env, gamma=1, env_args={"is_slippery": word}).start_value

    assert [value(word) > 0.9 for word in ("no", "OFF", "False", "Yes", "on")] == [True] * 3 + [False] * 2
    with pytest.raises(ValueError, match="is_slippery must be true or false"):
        value("nope")


@pytest.mark.parametrize("maze", ["cliff", "tdlab/Cliff-v0", tdlab.Maze("S.G")])
def test_words_are_bools_for_a_maze(maze):
    assert [resolve(maze, {"kings_moves": word}).actions.count for word in ("no", "yes")] == [4, 8]


def test_other_text_stays_text():
    assert resolve("cliff", {"name": "no"}).name == "no"


def test_a_simulator_may_change_its_array_action():
    def step(state, action, rng):
        action += 1
        return 0, float(action[0]), True

    simulator = tdlab.Simulator(lambda rng: 0, step, [np.array([0]), np.array([5])], compile=False)
    agent = tdlab.QLearning(simulator, alpha=1, epsilon=1, seed=0)
    agent.learn(50)
    assert agent.q[0].tolist() == [1, 6]
