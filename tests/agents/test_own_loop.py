import dataclasses

import gymnasium as gym
import numpy as np
import pytest

import tdlab
from tdlab.agents.agent import make_agent
from tdlab.config.algorithms import ALGORITHMS
from tdlab.kernel.run import ENV, streams


def drive(agent, env, observation, steps, name=str):
    for _ in range(steps):
        action = agent.act(name(observation), legal=env.unwrapped.action_mask(observation))
        observation, reward, terminated, truncated, info = env.step(action)
        agent.observe(name(observation), reward, terminated, truncated, legal=info["action_mask"])
        if terminated or truncated:
            observation, _ = env.reset()
    return observation


def taxi():
    env = gym.Wrapper(gym.make("Taxi-v4"))
    return env, env.reset(seed=int(streams([0], ENV)[0]) % 2**31)[0]


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize("algo", ALGORITHMS)
def test_your_own_loop_learns_what_learn_does(algo):
    given = {"seed": 0, "target_policy": "random" if ALGORITHMS[algo].of_states else None}
    own, ours = make_agent(algo, None, actions=6, **given), make_agent(algo, lambda: taxi()[0], **given)
    drive(own, *taxi(), 4000)
    ours.learn(steps=4000)
    np.testing.assert_array_equal(own.q, ours.q[list(map(int, own.states))])
    np.testing.assert_array_equal(own.history.returns, ours.history.returns)


@pytest.mark.parametrize("given", [{}, {"planning": 3}])
def test_it_resumes_in_mid_episode(given, tmp_path):
    straight, first = (tdlab.QLearning(actions=6, seed=0, **given) for _ in range(2))
    drive(straight, *taxi(), 1000)
    env, observation = taxi()
    observation = drive(first, env, observation, 500)
    first.save(tmp_path / "agent.npz")
    drive(resumed := tdlab.load(tmp_path / "agent.npz"), env, observation, 500)
    np.testing.assert_array_equal(resumed.q, straight.q)


def test_the_table_grows_and_the_history_with_it():
    agent = tdlab.Sarsa(actions=["a"], alpha=1)
    for state in range(5000):
        agent.act(state)
        agent.observe(None, state, terminated=True)
    assert agent.q.ravel().tolist() == agent.history.returns.tolist() == list(range(5000))


LABELS = [
    "007",
    1.5,
    (1, ("a", None)),
    {"x": [1, 2]},
    np.array([[3, 4]]),
    b"\x00",
    frozenset({1}),
    float("inf"),
]


def test_states_and_actions_go_by_value_and_are_saved(tmp_path):
    agent = tdlab.QLearning(actions=LABELS, alpha=1, epsilon=0)
    for number, label in enumerate(LABELS):
        action = agent.act(label, legal=[label])
        assert (type(action), repr(action)) == (type(label), repr(label))
        agent.observe(None, number, terminated=True)
    agent.save(tmp_path / "agent.npz")
    for holder in (agent, tdlab.load(tmp_path / "agent.npz")):
        assert [holder.action_values(label).max() for label in LABELS] == list(range(len(LABELS)))
        assert holder.predict({"x": (1, 2)}) == {"x": [1, 2]}


def test_an_array_is_copied_before_it_is_kept_and_asking_changes_nothing():
    agent, board = tdlab.Sarsa(actions=1, alpha=1, gamma=0), np.zeros(2, int)
    for reward in (1, 2):
        agent.act(board)
        board[0] += 1
        agent.observe(board, reward)
    assert (agent.predict([9, 9]), agent.states, agent.q.ravel().tolist()) == (
        0,
        [(0, 0), (1, 0), (2, 0)],
        [1, 2, 0],
    )


def test_legal_actions_are_labels_or_a_mask():
    agent = tdlab.Sarsa(actions=[0, 1], epsilon=1, seed=0)
    for legal, expected in [
        ([1, 0], {0, 1}),
        ([True, False], {0}),
        ({1}, {1}),
        (np.array([0, 1], np.int8), {1}),
        (None, {0, 1}),
    ]:
        taken = set()
        for _ in range(40):
            taken.add(agent.act("here", legal))
            agent.observe(None, 0, terminated=True)
        assert taken == expected


def test_calls_out_of_order_are_refused_and_lose_nothing():
    agent = tdlab.Sarsa(actions=["up", "down"], alpha=1, gamma=0)
    with pytest.raises(ValueError, match="must follow an act"):
        agent.observe("a", 0)
    agent.act("a", ["up"])
    for call, message in [
        (lambda: agent.act("a"), "called twice"),
        (lambda: agent.observe("b", float("nan")), "finite"),
        (lambda: agent.observe("b", 1, legal=[]), "no legal action"),
        (lambda: agent.observe("b", 1, legal=["left"]), "'left' is unknown"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    agent.observe("b", 5, legal=["down"])
    for call, message in [
        (lambda: agent.observe("b", 0), "called twice"),
        (lambda: agent.act("c", ["down"]), "act was given 'c', but the last observe was given 'b'"),
        (lambda: agent.act("b"), "other legal actions"),
        (lambda: agent.learn(steps=1), "no env"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert (agent.act("b", ("down",)), agent.q[0, 0], agent.steps) == ("down", 5, 1)


@dataclasses.dataclass(frozen=True)
class Card:
    rank: int


def test_a_state_that_needs_pickle_is_named_and_one_without_a_value_is_refused(tmp_path):
    agent = tdlab.Sarsa(actions=2)
    with pytest.raises(TypeError, match="not hashed by its value"):
        agent.act(object())
    agent.act(3j)
    with pytest.raises(ValueError, match="3j cannot be saved"):
        agent.save(tmp_path / "agent.npz")
    assert not list(tmp_path.iterdir())


def test_a_dataclass_state_is_found_again_after_loading(tmp_path):
    agent = tdlab.Sarsa(actions=2, alpha=1)
    action = agent.act(Card(3))
    agent.observe(Card(4), 5, terminated=True)
    agent.save(tmp_path / "agent.npz")
    assert tdlab.load(tmp_path / "agent.npz").action_values(Card(3))[action] == 5


def test_a_full_table_says_so_and_keeps_what_was_learned():
    agent = tdlab.Sarsa(actions=2, max_memory=1)

    def fill():
        for state in range(10**5):
            agent.act(state), agent.observe(state + 1, 1)

    with pytest.raises(tdlab.TableFull, match="is kept"):
        fill()
    assert (agent.q > 0).sum() == agent.steps > 1000


def test_a_schedule_needs_a_length_and_its_end_is_not_silent():
    with pytest.raises(ValueError, match="needs a length"):
        tdlab.Sarsa(actions=2, alpha="linear:1:0").act(0)
    agent = tdlab.Sarsa(actions=2, alpha="linear:1:0:10")
    with pytest.warns(UserWarning, match="alpha has reached 0"):
        [(agent.act(0), agent.observe(0, 1)) for _ in range(1100)]


def test_an_agent_with_an_env_can_take_turns_and_go_back():
    agent = tdlab.QLearning("cliff", seed=0)
    agent.learn(steps=7)
    agent.act(35), agent.observe(47, -1, terminated=True), agent.act(0)
    assert agent.q[35].min() == -0.1
    assert agent.learn(episodes=1).lengths[0] >= 13


def test_a_state_nested_too_deep_is_refused(tmp_path):
    agent, state = tdlab.Sarsa(actions=2, seed=0), 0
    for _ in range(100):
        state = (state,)
    with pytest.raises(ValueError, match="at most 100 levels"):
        agent.act((state,))
    agent.act(state), agent.save(tmp_path / "agent.npz")
    assert tdlab.load(tmp_path / "agent.npz").states == [state]
