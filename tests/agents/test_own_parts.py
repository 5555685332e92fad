import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats
from small_envs import Script, model_of

import tdlab
from tdlab.base.user_code import python_object

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "own_rules.py"
Mellowmax, Speedy, InverseGap = (
    python_object(f"{EXAMPLE}:{name}") for name in ("Mellowmax", "Speedy", "InverseGap")
)


class MySarsa(tdlab.Rule):
    on_policy = True

    def next_value(self, values, policy, run, state, action):
        return values.get(state, action)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("given", [{}, {"lam": 0.7}])
def test_a_copy_of_sarsa_is_sarsa(given):
    own, ours = tdlab.Agent("cliff", MySarsa, seed=0, **given), tdlab.Sarsa("cliff", seed=0, **given)
    own.learn(episodes=100), ours.learn(episodes=100)
    np.testing.assert_array_equal(own.q, ours.q)


def test_the_docs_show_the_tested_source():
    page, source = (ROOT / "docs" / "own-rules.md").read_text("utf-8"), EXAMPLE.read_text("utf-8")
    shown = re.findall(r"^class .*?(?=```)", page, re.DOTALL | re.MULTILINE)
    assert len(shown) == 3
    assert all(code in source for code in shown)


def test_mellowmax_by_hand():
    env = Script([(1, 1.0, False, True)], states=2)
    agent = tdlab.Agent(env, Mellowmax(omega=2), alpha=1, gamma=0.5, initial_q=[[0, 0], [1, 3]])
    agent.learn(steps=1)
    assert agent.q[0].max() == pytest.approx(1 + 0.5 * (special.logsumexp([2, 6]) - np.log(2)) / 2)


def test_speedy_by_hand():
    # Q = 1; then 1 + ½ (1 − 1) + ½ (1½ − 1) = 1¼; then 1¼ + ⅓ (1½ − 1¼) + ⅔ (1⅝ − 1½).
    agent = tdlab.Agent(Script([(0, 1.0, False, False)] * 3, 1, 1), Speedy, alpha="visits:1", gamma=0.5)
    agent.learn(steps=3)
    assert agent.q[0, 0] == pytest.approx(1.25 + 1 / 12 + 1 / 12)
    assert agent.tables["previous"].tolist() == [[1.25]]


def test_a_policy_takes_actions_by_their_weights():
    arms = model_of([(0, action, 1, 0, action, True) for action in range(3)], [1], 3)
    agent = tdlab.Sarsa(arms, explore=InverseGap, greed=1, alpha=0, initial_q=[[3, 2, 0]], seed=0)
    counts = np.bincount(agent.learn(episodes=70_000).returns.astype(int))
    assert stats.chisquare(counts, [40_000, 20_000, 10_000]).pvalue > 1e-4


def test_its_settings_sweep_beside_other_learners():
    result = tdlab.compare("cliff", ["q-learning", Mellowmax], omega=[1, 20], seeds=2, episodes=30)
    assert [arm.label for arm in result] == ["q-learning", "Mellowmax omega=1", "Mellowmax omega=20"]
    agent = tdlab.Agent("cliff", Mellowmax, omega=20, seed=1)
    np.testing.assert_array_equal(
        result.arm(Mellowmax, omega=20).returns[1], agent.learn(episodes=30).returns
    )


def test_its_tables_are_saved_and_the_rule_is_passed_again(tmp_path):
    straight, first = (tdlab.Agent("cliff", Speedy, alpha="visits:1", seed=0) for _ in range(2))
    straight.learn(steps=1000), first.learn(steps=500), first.save(path := tmp_path / "agent.npz")
    with pytest.raises(ValueError, match="pass it again"):
        tdlab.load(path)
    resumed = tdlab.load(path, algo=Speedy)
    resumed.learn(steps=500)
    np.testing.assert_array_equal(resumed.q, straight.q)


@pytest.mark.slow
def test_from_the_command(command):
    shutil.copy(EXAMPLE, "mine.py")
    trained = command(
        "train cliff --algo mine.py:Mellowmax --set omega=9 --steps 999 --save a.npz --json"
    ).json
    assert (trained["algo"], trained["settings"]["omega"]) == ("Mellowmax", 9)
    assert command("evaluate a.npz --algo mine.py:Mellowmax --json").json == trained
    assert "did you mean 'Speedy'" in command("train cliff --algo mine.py:Spedy").err
    assert "did you mean 'omega'" in command("train cliff --algo mine.py:Mellowmax --set omeg=1").err


def test_a_changed_global_is_not_stale_and_plain_helpers_work():
    source = "def worth():\n    return WORTH\nclass Fixed(tdlab.Rule):\n"
    source += "    def next_value(self, values, policy, run, state, action):\n        return worth()"
    exec(source, scope := {"tdlab": tdlab, "__name__": "__main__"})
    for scope["WORTH"] in (3.0, 4.0):
        agent = tdlab.Agent(Script([(1, 0.0, False, True)], actions=1), scope["Fixed"], alpha=1, gamma=1)
        agent.learn(steps=1)
        assert agent.q[0, 0] == scope["WORTH"]


class Overreaching(tdlab.Rule):
    by: int = 0

    def next_value(self, values, policy, run, state, action):
        return values.get(state + self.by, 4 - self.by // 1000)


class Misspelt(tdlab.Rule):
    def next_value(self, values, policy, run, state, action):
        return values.bset(state)


class Meddling(tdlab.Rule):
    def next_value(self, values, policy, run, state, action):
        run.episodes -= 1
        return 0.0


class Weightless(tdlab.Explorer):
    def weight(self, values, run, state, action):
        return 0.0


@pytest.mark.slow(keep=3)
@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"algo": Overreaching}, IndexError, r"no such action at test_own_parts.py:\d+"),
        ({"algo": Overreaching(by=1000)}, IndexError, "no such state"),
        ({"algo": Misspelt}, TypeError, r"test_own_parts.py:\d+ .*'bset' is not among"),
        ({"algo": Meddling}, TypeError, "does not compile"),
        ({"explore": Weightless}, ValueError, "weights"),
        ({"algo": tdlab.Rule}, TypeError, "must define next_value or new_value"),
        ({"algo": dict}, TypeError, "subclass of tdlab.Rule"),
        ({"algo": Mellowmax, "lam": 0.5}, ValueError, "on_policy"),
        ({"algo": Speedy, "planning": 5}, ValueError, "would be ignored"),
    ],
)
def test_a_slip_is_reported(given, error, message):
    with pytest.raises(error, match=message):
        tdlab.Agent("cliff", **given).learn(steps=5)


def test_a_rule_may_name_its_arguments():
    class Named(tdlab.Rule):
        def next_value(self, values, policy, run, state, action):
            return values.best(state=state)

    own, known = tdlab.Agent("cliff", Named, seed=0), tdlab.QLearning("cliff", seed=0)
    own.learn(episodes=20), known.learn(episodes=20)
    np.testing.assert_array_equal(own.q, known.q)


def halved(number, times):
    return number if times == 0 else halved(number, times - 1) / 2


def test_what_only_numba_reads_still_runs_and_says_so(capsys):
    class Roundabout(tdlab.Rule):
        def best(self, values, state):
            return np.clip(values.best(state), -1e9, 1e9) * float(np.random.random() < 2)  # noqa: NPY002

        def next_value(self, values, policy, run, state, action):
            try:
                return 1 / (state - state)
            except Exception:
                return 4 * halved(self.best(values, state), 2)

    own, known = tdlab.Agent("cliff", Roundabout, seed=0), tdlab.QLearning("cliff", seed=0)
    own.learn(episodes=20), known.learn(episodes=20)
    np.testing.assert_array_equal(own.q, known.q)
    assert "Roundabout.next_value runs with fewer checks" in capsys.readouterr().err
