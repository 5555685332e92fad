import copy

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import parallel_to_aec

import tdlab
from tdlab import PerPlayer, Players


class Guessing(ParallelEnv):
    """Each is paid for naming its own number. "b" leaves after two rounds, and time runs out after four."""

    metadata, possible_agents, render_mode = {"name": "guessing"}, ["a", "b"], None

    def observation_space(self, agent):
        return spaces.Discrete(3) if agent == "a" else spaces.Box(0, 2, (1,), np.int64)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def _shown(self):
        self.numbers = {agent: int(self.rng.integers(3)) for agent in self.agents}
        return {agent: n if agent == "a" else np.array([n]) for agent, n in self.numbers.items()}

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.agents, self.round = list(self.possible_agents), 0
        return self._shown(), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.round += 1
        rewards = {agent: float(actions[agent] == self.numbers[agent]) for agent in self.agents}
        ended = {agent: agent == "b" and self.round == 2 for agent in self.agents}
        late = dict.fromkeys(self.agents, self.round == 4)
        shown, self.agents = self._shown(), [a for a in self.agents if not (ended[a] or late[a])]
        return shown, rewards, ended, late, {agent: {} for agent in shown}


class Nim(AECEnv):
    metadata, possible_agents = {"name": "nim"}, ["first", "second"]

    def observation_space(self, agent):
        return spaces.Dict({"observation": spaces.Discrete(10), "action_mask": spaces.MultiBinary(3)})

    def action_space(self, agent):
        return spaces.Discrete(3)

    def observe(self, agent):
        mask = np.arange(3) < (self.left if agent == self.agent_selection else 0)
        return {"observation": self.left, "action_mask": mask.astype(np.int8)}

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.left = list(self.possible_agents), "first", 9
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        if self.terminations[mover := self.agent_selection]:
            return self._was_dead_step(action)
        assert action < self.left
        self.left -= action + 1
        self.agent_selection = "second" if mover == "first" else "first"
        if not self.left:
            self._cumulative_rewards = {mover: 1, self.agent_selection: -1}
            self.terminations = dict.fromkeys(self.agents, True)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("make", [Guessing, lambda: parallel_to_aec(Guessing())])
def test_each_player_bootstraps_only_where_it_was_truncated(make):
    with Players(make, alpha=tdlab.Visits(0.7), epsilon=0.3, gamma=0.5, seed=0) as players:
        first, second = players.learn(episodes=3000)
        assert (set(first.lengths), set(second.lengths)) == ({4}, {2})
        assert (first.terminated.any(), second.terminated.all()) == (False, True)
        assert players[0].v == pytest.approx([2] * 3, abs=0.02)
        assert players[1].v == pytest.approx([1 / (1 - 0.5 / 2)] * 3, abs=0.1)
        assert [players[1].predict(np.array([n])) for n in range(3)] == [0, 1, 2]
        assert players.evaluate().mean_return.tolist() == [4, 2]


@pytest.mark.slow
@pytest.mark.parametrize("shared", [False, True])
def test_a_turn_based_env_is_solved_with_its_masks(shared):
    players = Players(Nim(), shared=shared, epsilon=0.3, seed=0)
    players.learn(steps=10_000)
    assert players.evaluate().mean_return.tolist() == [1, -1]
    assert players[0].predict({"observation": 9, "action_mask": np.ones(3, np.int8)}) == 0
    assert players[0].predict({"observation": 9, "action_mask": np.array([0, 0, 1], np.int8)}) == 2


@pytest.mark.slow
@pytest.mark.parametrize("make", [Guessing, Nim])
def test_pausing_changes_nothing_and_a_time_limit_holds(make):
    whole, parts = (Players(make, PerPlayer("sarsa", lambda seen: 0), max_steps=3, seed=0) for _ in range(2))
    whole.learn(steps=100)
    for _ in range(100):
        parts.learn(steps=1)
    assert np.array_equal(whole[0].q, parts[0].q)
    assert (parts.steps, parts.episodes, len(parts[1].history)) == (100, 33, 33)
    assert copy.deepcopy(parts).learn(steps=30)[0].steps == 30


@pytest.mark.slow
def test_compare_needs_a_function_and_equals_the_players(tmp_path):
    with pytest.raises(ValueError, match="pass the function"):
        tdlab.compare(Guessing())
    for seeds in (2, 3):
        runs = tdlab.compare(Guessing, "sarsa", seeds=seeds, steps=200, out=tmp_path).runs()
    histories = Players(Guessing, "sarsa", seed=2).learn(steps=200)
    assert runs["reward_per_step"].tolist()[-2:] == [history.reward_per_step for history in histories]
