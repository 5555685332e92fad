import csv
import json
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

import tdlab
from tdlab.spaces.labels import Labels
from tdlab.views.export.export import export

AWKWARD = ["=1+1", " @SUM(A1)", "-2+3", '"; int x; /*', "*/ ??/", "a\\", "two\nlines", "é1", "$name", "-1"]


def stand_in(states, actions, q):
    name = "*/\n#error ??/"
    task = SimpleNamespace(
        name=name, states=Labels(states), actions=Labels(actions), model_at=lambda steps: None
    )
    settings = SimpleNamespace(features=None, predicts=False)
    return SimpleNamespace(
        task=task,
        settings=settings,
        q=np.array(q, float),
        policy=np.argmax(q, axis=1),
        algo="sarsa",
        gamma=0.9,
        steps=0,
    )


@pytest.fixture(scope="module")
def agent():
    agent = tdlab.QLearning("FrozenLake-v1", seed=0, initial_q=1.0)
    agent.learn(steps=2000)
    return agent


def printed_by_c(source, folder, statement):
    """The output of a statement that is run for each state s."""
    if (compiler := shutil.which("cc")) is None:
        pytest.skip("no C compiler")
    export(source, folder / "policy.h")
    (folder / "main.c").write_text(
        '#include "policy.h"\n#include <stdio.h>\n'
        f"int main(void) {{ for (long s = 0; s < TDLAB_STATES; s++) {statement}; return !*TDLAB_ENV; }}\n"
    )
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    subprocess.run([compiler, *flags, "main.c", "-o", "main"], cwd=folder, check=True)
    return subprocess.run([folder / "main"], capture_output=True, check=True).stdout.decode()


def test_the_header_agrees_with_predict(agent, tmp_path):
    text = printed_by_c(agent, tmp_path, r'printf("%ld %.9g\n", tdlab_predict(s), tdlab_values[s])')
    actions, values = np.loadtxt(text.splitlines()).T
    terminal = agent.task.model_at().terminal
    assert actions.tolist() == [-1 if terminal[s] else agent.predict(s) for s in range(16)]
    np.testing.assert_allclose(values[~terminal], agent.q.max(axis=1)[~terminal], rtol=2**-23)


def test_labels_are_never_c_code(tmp_path):
    source = stand_in(AWKWARD, ["*/"], [[1e300], [1e-300]] * 5)
    statement = 'printf("%s|%ld|", tdlab_state_labels[s], tdlab_state(tdlab_state_labels[s]))'
    assert printed_by_c(source, tmp_path, statement) == "".join(f"{x}|{s}|" for s, x in enumerate(AWKWARD))


def test_labels_are_never_formulas(tmp_path):
    export(stand_in(AWKWARD, ["+go"], np.full((10, 1), -1)), tmp_path / "p.csv")
    with open(tmp_path / "p.csv", newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["state", "action", "value", "q_+go"]
    assert [row[0] for row in rows] == [f"'{label}" for label in AWKWARD[:3]] + AWKWARD[3:]
    assert {tuple(row[1:]) for row in rows} == {("'+go", "-1.0", "-1.0")}


def test_json_is_strict_and_leaves_out_states_with_no_action(capsys):
    states = [{"at": np.array([1, 2])}, (np.int64(3), "x"), "end"]
    export(stand_in(states, [0, "b"], [[1, -np.inf], [2, 3], [-np.inf] * 2]), format="json")
    assert json.loads(capsys.readouterr().out)["policy"] == [
        {"state": {"at": [1, 2]}, "action": 0, "value": 1, "q": [1, None]},
        {"state": [3, "x"], "action": "b", "value": 3, "q": [2, 3]},
    ]


def test_an_unknown_suffix_writes_nothing(agent, tmp_path):
    with pytest.raises(ValueError, match=r"\.csv, \.json or \.h"):
        export(agent, tmp_path / "p.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_maze_that_has_changed_is_exported_as_it_is_now(capsys):
    agent = tdlab.QLearning("blocking-maze", seed=0)
    agent.learn(steps=2000)
    export(agent, format="json")
    states = {row["state"] for row in json.loads(capsys.readouterr().out)["policy"]}
    opened, closed = 27, 35
    assert {opened, closed} & states == {opened}
