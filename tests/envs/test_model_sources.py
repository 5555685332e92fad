"""Models from arrays, tables and files."""

import gymnasium
import numpy as np
import pytest
from scipy import sparse

from tdlab.dp.solver import solve_model
from tdlab.envs.make import resolve
from tdlab.mdp.model import Model

RNG = np.random.default_rng(0)
P, R = RNG.dirichlet(np.ones(3), (3, 2)), RNG.normal(size=(3, 2, 3))
MEAN = (P * R).sum(axis=2)
P_ASS, R_ASS = P.swapaxes(0, 1), R.swapaxes(0, 1)


def each(arrays):
    return [sparse.csr_matrix(array) for array in arrays]


@pytest.mark.parametrize(
    ("transitions", "rewards", "axes"),
    [
        (P, R, None),
        (P.tolist(), MEAN, None),
        (P_ASS, R_ASS, None),
        (P_ASS, MEAN, None),
        (P_ASS, MEAN.T, None),
        (P_ASS, MEAN.T[:, :, None], "ass"),
        (each(P_ASS), each(R_ASS), None),
        (sparse.csr_array(P.reshape(6, 3)), MEAN.ravel(), "sas"),
        (sparse.coo_array(P_ASS.reshape(6, 3)), MEAN, "ass"),
    ],
)
def test_every_form_of_arrays_meets_bellmans_equation(transitions, rewards, axes):
    solution = solve_model(Model.from_arrays(transitions, rewards, axes=axes), 0.9)
    np.testing.assert_allclose(solution.q, MEAN + 0.9 * P @ solution.q.max(axis=1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"transitions": np.full((2, 2, 2), 0.5)}, "ambiguous.*axes='sas'"),
        ({"transitions": sparse.csr_array(P.reshape(6, 3))}, "ambiguous"),
        ({"axes": "ass"}, "does not fit"),
        ({"transitions": P * np.array([1, 0.5])[:, None]}, "state 0, action 1: the probabilities sum to 0.5"),
        ({"transitions": P * np.nan}, "probability must be from 0 to 1"),
        ({"transitions": [[1], [1, 2]]}, "array of numbers"),
        ({"rewards": np.zeros(4)}, "rewards has the shape"),
        ({"start": 3}, "start names 3"),
        ({"start": [0.5, 0.4, 0]}, "sum to 1"),
        ({"start": 1, "terminal": [1]}, "which is terminal"),
        ({"terminal": [0, 0, 1]}, "twice"),
        ({"terminal": [True] * 3}, "every state is terminal"),
        ({"gamma": 2}, "gamma"),
    ],
)
def test_bad_arrays(arguments, message):
    with pytest.raises(ValueError, match=message):
        Model.from_arrays(**{"transitions": P, "rewards": R} | arguments)


@pytest.mark.parametrize(
    ("start", "chances"),
    [(None, [0.5, 0.5, 0]), (1, [0, 1, 0]), ({0, 1}, [0.5, 0.5, 0]), ([0.25, 0.75, 0], [0.25, 0.75, 0])],
)
def test_starts(start, chances):
    assert Model.from_arrays(P, R, start=start, terminal=[2]).start.tolist() == chances


def test_missing_actions_and_absorbing_states():
    transitions = [[[0, 1, 0], [0, 0, 0]], [[0, 0, 1], [1, 0, 0]], [[0, 0, 1], [0, 0, 1]]]
    model = Model.from_arrays(transitions, [[-1, 50], [-1, -np.inf], [0, 0]])
    assert model.present.tolist() == [[True, False], [True, False], [False, False]]
    assert solve_model(model, 1).values.tolist() == [-2, -1, 0]


def test_square_rewards_beside_actions_first_are_not_read_silently():
    with pytest.warns(UserWarning, match="read as states × actions"):
        model = Model.from_arrays(np.full((2, 2, 2), 0.5), [[1, 2], [3, 4]], axes="ass")
    assert solve_model(model, 0).q.tolist() == [[1, 2], [3, 4]]


def test_gymnasiums_table():
    table = gymnasium.make("FrozenLake-v1").unwrapped.P
    model = Model.from_table(table, start=0)
    assert model.state_labels is model.action_labels is None
    assert np.flatnonzero(model.terminal).tolist() == [5, 7, 11, 12, 15]
    assert solve_model(model, 1).start_value == pytest.approx(14 / 17)


def test_a_table_with_labels():
    table = {(0, 0): {"go": [(1, (0, 1), 2)]}, (0, 1): {"stop": [(1, "out", 3, True)]}}
    model = Model.from_table(table, start=(0, 0))
    assert (model.state_labels, model.action_labels) == (("out", (0, 0), (0, 1)), ("go", "stop"))
    assert solve_model(model, 0.5).start_value == 3.5
    with pytest.raises(ValueError, match=r"P\[0\]\[0\]: the next state 1 is not in P"):
        Model.from_table({0: {0: [(1, 1, 0, False)]}})


def test_a_file(tmp_path):
    path = tmp_path / "m.csv"
    path.write_text("From;Action;To;Prob;Reward\n007;try;007;0,5;-1\n007;try;NA;0,5;-1\n")
    model = Model.read(path, start="007", gamma=1)
    assert (model.name, model.state_labels, model.action_labels) == ("m.csv", ("007", "NA"), ("try",))
    assert solve_model(model, model.gamma).start_value == pytest.approx(-2)


def test_plain_numbers_in_a_file_keep_their_places(tmp_path):
    path = tmp_path / "m.csv"
    path.write_text("s,a,sp,r\n" + "".join(f"{s},0,{s - 1},1\n" for s in range(11, 0, -1)))
    model = Model.read(path)
    assert model.state_labels is model.action_labels is None
    assert solve_model(model, 1).values.tolist() == list(range(12))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("s,a,sp,p,r\nx,go,y,1,0\n\ny,go,x,0.9,0", {}, r"row 4 \(state 'y', action 'go'\).* sum to 0.9"),
        ("s,a,sp,r\nx,go,y,0\nx,go,x,0", {}, "no probability column"),
        ("s,a,sp,r\nx,go,y,0", {"starts": "x"}, "did you mean 'start'"),
    ],
)
def test_bad_files(tmp_path, text, options, message):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        Model.read(tmp_path / "m.csv", **options)


@pytest.mark.parametrize(
    ("text", "args", "is_model"),
    [
        ("Title\ns,a,sp,p,r\nx,go,y,1,0\n", {}, True),
        ("S,a,r\n.,#,G\n", {"legend": "a=floor,r=trap"}, False),
        ("S..G\n", {}, False),
    ],
)
def test_a_model_is_told_from_a_maze(tmp_path, text, args, is_model):
    (tmp_path / "m.csv").write_text(text)
    assert (resolve(tmp_path / "m.csv", args).maze is None) == is_model
