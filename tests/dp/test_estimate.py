import json

import numpy as np
import pytest

import tdlab
from tdlab.config.features import features


def test_an_estimate_approaches_the_true_model():
    maze = tdlab.Maze("S..\n..G", slip=0.2)
    model, true = tdlab.Model.estimate(maze, steps=50_000), maze.model
    assert (model.sample.counts.sum(), model.sample.coverage) == (50_000, 1)
    assert "20 of the 20 state-action pairs" in repr(model)
    for pair in np.flatnonzero(true.present):
        rows = [slice(*each.first[pair : pair + 2]) for each in (model, true)]
        seen, expected = (
            np.bincount(each.outcomes["next_state"][part], each.probability[part], 6)
            for each, part in zip((model, true), rows, strict=True)
        )
        assert np.abs(seen - expected).max() < 4 * 0.5 / np.sqrt(model.sample.counts.flat[pair])


def test_a_simulators_states_and_legal_actions_are_kept():
    def step(state, action, rng):
        return state + 1, float(action == "b"), state == 9

    line = tdlab.Simulator(
        lambda rng: 0, step, [*"abcd"], legal=lambda state: ["a", "b"] if state else ["c"], compile=False
    )
    solution = tdlab.solve(tdlab.Model.estimate(line, steps=21_000), gamma=1)
    assert (solution.predict(0), solution.predict(7), solution.predict(9999)) == ("c", "b", "a")
    assert (solution.start_value, solution.model.sample.coverage) == (9, 1)
    with pytest.raises(ValueError, match="take more steps"):
        tdlab.Model.estimate(line, steps=5)


@pytest.mark.slow
def test_cartpole_is_solved_through_bins(tmp_path):
    solution = tdlab.solve(tdlab.Model.estimate("CartPole-v1", features=tdlab.Bins(10), steps=10**6))
    assert "of 10,000 cells" in repr(solution)
    assert tdlab.evaluate("CartPole-v1", solution, episodes=10).mean_return > 195  # at random, 22
    assert solution.predict([9.0, -9.0, 9.0, 9.0]) in (0, 1)  # a cell that was never seen
    tdlab.export(solution, tmp_path / "policy.json")
    weights = np.array(json.loads((tmp_path / "policy.json").read_text())["weights"])
    middles = map(solution.env.states.label, range(0, 10_000, 37))
    assert weights.argmax(axis=1)[::37].tolist() == list(map(solution.predict, middles))
    with pytest.raises(ValueError, match="Bins"):
        tdlab.Model.estimate("CartPole-v1", features=tdlab.Tiles())


def test_edges_cut_as_digitize_does(tmp_path):
    edges = [[-1, 0, 0.5], [], [0.25]]
    agent = tdlab.QLearning(actions=2, features=tdlab.Bins(edges=edges), alpha=1, seed=0)
    for point in np.random.default_rng(0).choice([-7, -1, 0, 0.1, 0.25, 0.5, 3], (40, 3)):
        before = agent.visits
        agent.act(point)
        agent.observe(point, 1.0, terminated=True)
        cell = [np.digitize(x, cuts) for x, cuts in zip(point, edges, strict=True)]
        assert (agent.visits - before).reshape(4, 1, 2)[*cell] == 1
        assert agent.task.states.cell(point).tolist() == cell
    agent.save(tmp_path / "a.npz")
    loaded = tdlab.load(tmp_path / "a.npz")
    assert (loaded.features, loaded.states) == (agent.features, agent.states)
    assert features("features", str(agent.features)) == agent.features == tdlab.Bins(edges)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edges": [1, 0]}, "rise"),
        ({"edges": [0], "low": 0}, "leave out"),
        ({"edges": [[0], [1]]}, "2 lists"),
    ],
)
def test_bad_edges_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tdlab.QLearning("CartPole-v1", features=tdlab.Bins(**options))


def test_terminal_states_are_not_reported_as_unseen():
    model = tdlab.Model.estimate(tdlab.Maze("GS.G"), steps=1000)
    assert "in 2 of 4 states (and 2 more that only ended episodes)" in repr(model)
