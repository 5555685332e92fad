"""Policies, tables and starts go by their labels, and displays show them."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import tdlab
from tdlab import Model

MACHINE = {
    "new": {"run": [(0.8, "new", 10), (0.2, "worn", 10)]},
    "worn": {"run": [(1, "scrap", 4, True)], "repair": [(1, "new", -5)]},
}
BEST = {"worn": "repair", "new": "run"}


@pytest.fixture
def machine():
    return Model.from_table(MACHINE, start="new", gamma=0.9, max_steps=20)


@pytest.fixture
def doses():
    return Model.from_table({0: {a: [(1, 1, 10 * a, True)] for a in (1, 2, 3)}}, start=0)


@pytest.mark.parametrize(
    "policy",
    [
        pd.Series(BEST),
        pd.Series(BEST).to_frame(),
        pd.DataFrame({"action": ["repair", "run"], "state": ["worn", "new"]}),
        pd.DataFrame({"run": [0, 1], "repair": [1, 0]}, index=["worn", "new"]),
        ["run", None, "repair"],
        np.array(["run", "run", "repair"]),
        [1, 0, 0],
    ],
)
def test_forms_of_one_policy(machine, policy):
    assert tdlab.evaluate(machine, policy).value == pytest.approx(tdlab.solve(machine).start_value)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (pd.Series({"new": "run", "wron": "run"}), "unknown states: 'wron'"),
        (pd.Series({"new": "run"}), "state 'worn'"),
        (pd.Series(["run", "run"], ["new", "new"]), "more than once: 'new'"),
        (pd.DataFrame({"run": [1], "repair": [0]}, ["new"]), "lacks these states: 'worn'"),
        (pd.DataFrame({"run": [1, 1], "mend": [0, 0]}, ["new", "worn"]), "unknown actions: 'mend'"),
        (["run", "run", "mend"], "'mend' in state 'worn'"),
    ],
)
def test_a_wrong_label_is_named(machine, policy, message):
    with pytest.raises(ValueError, match=message):
        tdlab.evaluate(machine, policy)


def test_numbers_that_could_be_labels_or_columns(doses):
    for policy in ([1, 1], np.array([2, 0])):
        with pytest.raises(ValueError, match="could be the actions 1, 2, 3"):
            tdlab.evaluate(doses, policy)
    own = tdlab.solve(doses).policy
    for policy in (own, own.copy(), pickle.loads(pickle.dumps(own)), own + 1, [3, 3], np.eye(3)[[2, 0]]):
        assert tdlab.evaluate(doses, policy).value == 30
    assert tdlab.evaluate(doses, tdlab.QLearning(doses, initial_q=[[0, 1, 0]] * 2).policy).value == 20


@pytest.mark.slow
def test_baselines_go_by_labels(doses):
    baselines = {
        "solved": tdlab.solve(doses).policy,
        "series": pd.Series({0: 1}),
        "frame": pd.DataFrame({3: [0.0], 2: [1.0]}),
    }
    result = tdlab.compare(doses, "sarsa", baselines=baselines, seeds=2, episodes=3, workers=1)
    means = {arm.name: arm.returns.mean() for arm in result}
    assert [means[name] for name in baselines] == [30, 10, 20]


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("env", ["Blackjack-v1", "FrozenLake-v1", Model.from_table(MACHINE, max_steps=20)])
def test_an_agents_frame_and_export_can_be_given_back(env, tmp_path):
    agent = tdlab.QLearning(env, seed=0)
    agent.learn(steps=5000)
    tdlab.export(agent, tmp_path / "policy.csv")
    for frame in (agent.to_frame().iloc[::-1], pd.read_csv(tmp_path / "policy.csv")):
        assert not frame.state.duplicated().any()
        assert tdlab.evaluate(env, frame).value == pytest.approx(tdlab.evaluate(env, agent).value)
        pd.testing.assert_frame_equal(tdlab.QLearning(env, initial_q=frame).to_frame(), agent.to_frame())


def test_a_multiindex_holds_tuple_states():
    model = Model.from_table({(0, n): {a: [(1, (1, 0), a * n, True)] for a in (0, 1)} for n in (-1, 3)})
    assert tdlab.evaluate(model, pd.Series({(0, 3): 1, (0, -1): 0})).value == 1.5


def test_initial_values_in_a_sweep(machine):
    frame = pd.DataFrame({"run": [1, 2], "repair": [3, np.nan]}, ["worn", "new"])
    result = tdlab.compare(machine, "sarsa", initial_q=[0, frame], seeds=2, episodes=1, workers=1)
    assert list(result)[1].settings.initial_q.tolist() == [[0, 2], [0, 0], [3, 1]]
    with pytest.raises(ValueError, match="lacks these states: 'new'"):
        tdlab.Sarsa(machine, initial_q=frame[:1])


def test_start_and_terminal_as_series():
    model = Model.from_table(
        MACHINE, start=pd.Series({"worn": 0.25, "scrap": 0, "new": 0.75}), terminal=pd.Series({"scrap": True})
    )
    assert model.start.tolist() == [0.75, 0, 0.25]
    flags = pd.Series({"worn": True, "scrap": True, "new": False})
    assert Model.from_table(MACHINE, terminal=flags).final.tolist() == [False, True, True]


PAIRS = pd.DataFrame(
    [[0, 1, 0], [0, 0, 1], [0.2, 0, 0.8]],
    pd.MultiIndex.from_tuples([("worn", "run"), ("worn", "repair"), ("new", "run")]),
    ["worn", "scrap", "new"],
)
PAID = pd.Series([4, -5, 10], PAIRS.index).iloc[::-1]


@pytest.mark.parametrize("transitions", [PAIRS, {a: PAIRS.xs(a, level=1) for a in ("run", "repair")}])
@pytest.mark.parametrize("rewards", [PAID, PAID.unstack(), pd.DataFrame(dict.fromkeys(PAIRS.columns, PAID))])
def test_arrays_as_frames(machine, transitions, rewards):
    best = tdlab.solve(Model.from_arrays(transitions, rewards), gamma=0.9)
    assert (best.states, best.best_actions) == (["new", "scrap", "worn"], ["run", None, "repair"])
    assert best.q == pytest.approx(tdlab.solve(machine).q)


def test_rewards_beside_plain_arrays_go_by_their_index():
    moves = np.full((3, 2, 3), 1 / 3)
    assert tdlab.solve(Model.from_arrays(moves, pd.Series({2: 5, 0: 1, 1: 3})), 0).values == pytest.approx(
        [1, 3, 5]
    )
    with pytest.raises(ValueError, match="no entry for the row for state 1"):
        Model.from_arrays(moves, pd.Series({2: 5, 0: 1}))


def test_a_legal_mask_as_a_series(machine):
    assert tdlab.Sarsa(machine).predict("worn", legal=pd.Series({"run": True, "repair": False})) == "run"


def test_the_command_shows_labels(tmp_path, capsys):
    from tdlab.cli.solve import solve

    (tmp_path / "m.csv").write_text("s,a,sp,r\nx,go,y,1\nx,stay,x,0\n")
    solve(str(tmp_path / "m.csv"), json=True)
    shown = json.loads(capsys.readouterr().out)
    assert (shown["states"], shown["best_actions"], shown["terminal"]) == (["x", "y"], ["go", None], ["y"])


def test_a_solution_shows_the_envs_labels_once(machine):
    assert "'worn': 'repair'" in repr(tdlab.solve(machine))
    best = tdlab.solve("Blackjack-v1")
    assert "(4, 1, 0)" in best._repr_html_()
    assert len(set(best.states)) == len(best.values)


@pytest.mark.parametrize("name", ["q", "visits", "policy", "initial_q", "weights"])
def test_a_write_to_a_copy_is_refused(name):
    if name == "weights":
        agent = tdlab.Sarsa("mountain-car")
    else:
        agent = tdlab.Sarsa("FrozenLake-v1", initial_q=np.ones((16, 4)))
    with pytest.raises(ValueError, match="read-only"):
        getattr(agent, name)[0] = 1
    with pytest.raises(TypeError):
        agent.tables["new"] = 1
