"""Each rule three ways: against the oracle, by an identity, and by hand."""

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_envs import Script, model_of, random_model

import tdlab
from tdlab.agents.agent import make_agent
from tdlab.agents.stepping import step_by_step
from tdlab.engine.budget import Budget
from tdlab.jit.packing import Packed, for_run

RULES = [
    ("expected-sarsa", {}, oracle.OneStep, {}),
    ("double-q-learning", {}, oracle.Double, {}),
    ("monte-carlo", {}, oracle.MonteCarlo, {}),
    *[(algo, {"n_step": 3}, oracle.NStep, {}) for algo in ("sarsa", "expected-sarsa", "q-learning")],
    *[
        (algo, {"lam": 0.8, "trace": kind}, oracle.Traces, {"kind": kind})
        for algo, kinds in [("sarsa", "replacing accumulating true-online"), ("q-learning", "watkins peng")]
        for kind in kinds.split()
    ],
    ("q-learning", {"planning": 4}, oracle.Dyna, {}),
    ("q-learning", {"planning": 4, "kappa": 0.1}, oracle.Dyna, {"kappa": 0.1}),
    ("q-learning", {"planning": 3, "planner": "prioritized"}, oracle.Sweeping, {}),
    *[
        (algo, {"average_reward": True, "beta": 0.1}, oracle.Differential, {})
        for algo in ("sarsa", "q-learning")
    ],
]
EACH_RULE = pytest.mark.parametrize(
    ("algo", "chosen", "rule", "options"),
    RULES,
    ids=["-".join(map(str, [r[0], *r[1].values()])) for r in RULES],
)


def task_for(chosen, seed, **more):
    """Rewards differ everywhere, so that rounding cannot make or break a tie."""
    model = random_model(seed, ending=0 if "beta" in chosen else 0.15, missing=0.5, **more)
    model.outcomes["reward"] += np.random.default_rng(seed).normal(size=len(model.outcomes))
    return model


@EACH_RULE
@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 10**6), st.floats(0.05, 0.6), st.floats(0.3, 1), st.floats(0, 1))
def test_every_update_equals_the_oracles(algo, chosen, rule, options, seed, alpha, gamma, epsilon):
    model, gamma = task_for(chosen, seed, max_steps=7), None if "beta" in chosen else gamma
    agent = make_agent(
        algo, model, alpha=alpha, gamma=gamma, epsilon=epsilon, initial_q=1, seed=seed, **chosen
    )
    plain = rule(algo, model.legal, alpha, gamma, 1, epsilon)
    vars(plain).update(options)
    plain.stream = oracle.wyrand(int(agent.batch.runs["agent_stream"][0]))
    for step in step_by_step(agent, Budget("steps", 50)):
        next(plain.stream)  # the choice of this step's action
        plain.learn(*step.transition)
        np.testing.assert_allclose(agent.q, plain.masked, rtol=1e-12, atol=1e-12)


def learned(algo, env=None, **chosen):
    agent = make_agent(algo, env or task_for(chosen, 1, max_steps=9), seed=0, **chosen)
    agent.learn(steps=900)
    return agent.q


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize(
    ("algo", "chosen"),
    [
        *[("sarsa", {"lam": 0, "trace": kind}) for kind in ("replacing", "accumulating", "true-online")],
        *[("q-learning", {"lam": 0, "trace": kind}) for kind in ("watkins", "peng")],
        ("q-learning", {"planning": 0}),
    ],
)
def test_without_decay_or_planning_it_is_the_one_step_rule(algo, chosen):
    np.testing.assert_array_equal(learned(algo, **chosen), learned(algo))


def test_expected_sarsa_that_never_explores_is_q_learning():
    np.testing.assert_array_equal(learned("expected-sarsa", epsilon=0), learned("q-learning", epsilon=0))


@pytest.mark.slow
def test_without_a_future_every_rule_averages_rewards():
    model = model_of([(0, 0, 0.5, 0, reward, False) for reward in (0, 1)], [1], 1, max_steps=10)
    rewards = tdlab.Sarsa(model, seed=0).learn(steps=900).reward_per_step
    for algo, chosen in [("sarsa", {"n_step": 4}), ("q-learning", {"n_step": 4}), ("monte-carlo", {})]:
        assert learned(algo, model, gamma=0, alpha="visits:1", **chosen)[0, 0] == pytest.approx(rewards)


@pytest.mark.slow
def test_monte_carlo_is_n_step_sarsa_with_n_beyond_the_episode_and_sarsa_of_1_without_cycles():
    ladder = [(s, a, 1, min(s + 1 + a, 5), s - 2 * a, s + 1 + a > 5) for s in range(6) for a in range(2)]
    model = model_of(ladder, np.eye(6)[0], 2)
    whole = [make_agent(algo, model, epsilon=1, seed=0, **chosen) for algo, chosen in [
        ("monte-carlo", {}), ("sarsa", {"n_step": 50}), ("sarsa", {"lam": 1, "trace": "true-online"}),
    ]]  # fmt: skip
    for agent in whole:
        agent.learn(episodes=100)
    np.testing.assert_array_equal(whole[0].q, whole[1].q)
    np.testing.assert_allclose(whole[0].q, whole[2].q, rtol=1e-12)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    "alpha", [0.4, tdlab.Linear(0.9, 0, steps=70), tdlab.Linear(0, 0.9, steps=30)], ids=str
)
def test_true_online_traces_give_the_on_line_lambda_return(alpha):
    model = task_for({}, 3, max_steps=40)
    agent = tdlab.Sarsa(model, alpha=alpha, gamma=0.9, lam=0.7, trace="true-online", seed=1)
    x = np.eye(model.legal.size).reshape(*model.legal.shape, -1)
    plain = oracle.OnlineLambdaReturn(model.legal.size, 0.9, 0.7)
    for time, step in enumerate(step_by_step(agent, Budget("steps", 100))):
        t, size = step.transition, alpha if isinstance(alpha, float) else alpha.at(time)
        next_x = np.zeros_like(plain.w) if t.terminated else x[t.next_state, t.next_action]
        plain.learn(x[t.state, t.action], size, t.reward, next_x, t.last)
        expected = plain.w[model.legal.ravel()]
        np.testing.assert_allclose(agent.q[model.legal], expected, atol=1e-6)  # faint traces are dropped


@pytest.mark.slow
def test_doubles_halves_and_q_learning_agree_where_nothing_is_random():
    optimum = tdlab.solve("cliff").start_value
    assert tdlab.train("cliff", "double-q-learning", steps=10**6, seed=0, quiet=True).q[
        36
    ].max() == pytest.approx(optimum)


def test_with_beta_zero_differential_learning_is_undiscounted():
    model = task_for({"beta": 0}, 1)
    np.testing.assert_array_equal(
        learned("sarsa", model, average_reward=True, beta=0), learned("sarsa", model, gamma=1)
    )


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("planner", ["dyna", "dyna-plus", "prioritized"])
def test_planning_converges_to_the_optimum_of_a_stochastic_env(planner):
    model = model_of([(0, 0, 0.7, 0, 0, True), (0, 0, 0.3, 1, 0, False), (1, 0, 1, 0, 10, True)], [1, 0], 1)
    agent = tdlab.QLearning(model, planning=20, planner=planner, gamma=1, alpha=0.001, seed=0)
    agent.learn(episodes=20_000)
    noise = 10 * np.sqrt(0.21 * (0.001 / 2 + 1 / 20_000))  # of the step size, and of the counts
    assert abs(agent.q[0, 0] - 3) < 4 * noise


CYCLE = [(1, 1.0, False, False), (0, 2.0, False, False), (1, 4.0, False, False), (2, 8.0, True, False)]
"""From state 0: 0 → 1 → 0 → 1 → the end, with one action."""


@pytest.mark.slow(keep=3)
@pytest.mark.parametrize(
    ("algo", "chosen", "expected"),
    [
        # α = γ = ½. One step: Q0 = ½, Q1 = 1⅛, Q0 = 2.53125, Q1 = 4.5625.
        ("sarsa", {}, [2.53125, 4.5625]),
        # Returns 4, 6, 8, 8: Q0 = 2, Q1 = 3, Q0 = 5, Q1 = 5½.
        ("monte-carlo", {}, [5, 5.5]),
        # Two-step returns 2, 4, 8, 8: Q0 = 1, Q1 = 2, Q0 = 4½, Q1 = 5.
        ("sarsa", {"n_step": 2}, [4.5, 5]),
        ("q-learning", {"n_step": 2}, [4.5, 5]),
        # λ = 1; δ = 1, 2¼, 3½, then 8 − 2 = 6. Q0's traces are 1, ½, 1, ½, and Q1's 0, 1, ½, 1.
        ("sarsa", {"lam": 1}, [4.3125, 5]),
        # The same δ, with traces 1, ½, 1¼, ⅝ and 0, 1, ½, 1¼.
        ("sarsa", {"lam": 1, "trace": "accumulating"}, [5.125, 5.75]),
        # At λ = 1 it ends where Monte Carlo does.
        ("sarsa", {"lam": 1, "trace": "true-online"}, [5, 5.5]),
    ],
)
def test_an_episode_by_hand(algo, chosen, expected):
    agent = make_agent(algo, Script(CYCLE, actions=1), alpha=0.5, gamma=0.5, **chosen)
    agent.learn(episodes=1)
    assert agent.q[:2, 0].tolist() == expected


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ({"n_step": 2}, 4),  # the tree stops at the exploring action: 0 + max Q(1, ·)
        ({"lam": 1}, 4),  # Watkins cuts the trace there
        ({"lam": 1, "trace": "peng"}, 10),  # Peng passes on 10 − max Q(1, ·)
    ],
)
def test_an_exploring_action_by_hand(chosen, expected):
    found = {}
    for seed in range(12):
        env = Script([(1, 0.0, False, False), (2, 10.0, True, False)], states=3)
        agent = tdlab.QLearning(
            env, alpha=1, gamma=1, epsilon=1, initial_q=[[0, 0], [4, 1], [0, 0]], seed=seed, **chosen
        )
        agent.learn(episodes=1)
        found[env.taken[1]] = agent.q[0, env.taken[0]]
    assert found == {0: 10, 1: expected}


def test_expected_sarsa_by_hand_shares_the_greedy_mass():
    env = Script([(1, 1.0, False, True)], states=2, actions=3)
    agent = tdlab.ExpectedSarsa(env, alpha=1, gamma=0.5, epsilon=0.3, initial_q=[[0, 0, 0], [6, 6, 0]])
    agent.learn(steps=1)
    assert agent.q[0].max() == pytest.approx(1 + 0.5 * (0.45 * 6 + 0.45 * 6))


def test_double_q_learning_by_hand_values_one_halfs_choice_by_the_other():
    found = set()
    for seed in range(12):
        agent = tdlab.DoubleQLearning(Script([(1, 1.0, False, True)], states=2), alpha=1, gamma=1, seed=seed)
        agent.batch.job.learner.update_rule.halves.q[0, 4:] = [10, 2, 4, 6]  # state 1, in each half
        agent.learn(steps=1)
        found.add(agent.q[0].max())
    assert found == {(1 + 4) / 2, (1 + 2) / 2}


def test_differential_learning_by_hand():
    agent = tdlab.Sarsa(Script(CYCLE, actions=1), average_reward=True, alpha=0.5, beta=0.25)
    agent.learn(steps=2)  # δ = 1, then 2 − ¼ + ½
    assert (agent.q[:2, 0].tolist(), agent.estimated_gain) == ([0.5, 1.125], 0.8125)
    with pytest.raises(ValueError, match="terminated at step 4"):
        agent.learn(steps=2)


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        # Rewards 8, then 0, at α = ½. Real and planned updates: 4, 6, 3, then toward the mean or the last.
        ({}, 3.5),
        ({"remember": "last"}, 1.5),
        ({"planner": "prioritized"}, 4),  # only planned ones: 4, and then no error is left
    ],
)
def test_planning_by_hand(chosen, expected):
    agent = tdlab.QLearning(
        Script([(1, 8.0, True, False), (1, 0.0, True, False)], actions=1), alpha=0.5, planning=1, **chosen
    )
    agent.learn(episodes=2)
    assert agent.q[0, 0] == expected


def test_dyna_plus_by_hand_pays_for_what_was_never_tried():
    env = Script([(0, 0.0, False, False)] * 2, states=1)
    agent = tdlab.QLearning(env, alpha=1, gamma=0, epsilon=0, planning=100, kappa=0.5, seed=0)
    agent.learn(steps=2)
    assert (agent.q[0, env.taken[1]], agent.q[0, 1 - env.taken[1]]) == (0, 0.5)  # κ √0 and κ √1


@pytest.mark.slow(keep=2)
@EACH_RULE
def test_it_resumes_compares_and_can_be_watched(algo, chosen, rule, options, tmp_path, capsys):
    model = task_for(chosen, 2, states=150, max_steps=400)
    if "beta" not in chosen:
        model.outcomes["terminated"][:] = False  # long episodes, so that the lists have to grow
    chosen = chosen | {"epsilon": 0.9, "alpha": 0.01} | ({"lam": 1, "gamma": 1} if "lam" in chosen else {})
    straight, first = (make_agent(algo, model, seed=1, **chosen) for _ in range(2))
    history = straight.learn(steps=2000)
    first.learn(steps=1190)
    first.save(tmp_path / "agent.npz")
    resumed = tdlab.load(tmp_path / "agent.npz")
    resumed.learn(steps=810)
    np.testing.assert_array_equal(resumed.q, straight.q)
    arm = tdlab.compare(model, algo, seeds=2, episodes=5, **chosen)[algo]
    np.testing.assert_array_equal(arm.returns[1], history.returns)
    np.testing.assert_array_equal(arm.policies[1], straight.policy)
    tdlab.watch(model, algo, steps=5, max_steps=4, **chosen)
    assert " ← " in capsys.readouterr().out


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("chosen", [{"lam": 1}, {"n_step": 5}])
def test_credit_ends_with_the_episode_on_a_time_limit_too(chosen):
    agent = tdlab.Sarsa(
        Script([(1, 0.0, False, False), (2, 0.0, False, True), (3, 8.0, True, False)], actions=1), **chosen
    )
    agent.learn(episodes=2)
    assert agent.q[:, 0].tolist() == [0.8, 0, 0, 0]


@pytest.mark.slow
def test_monte_carlo_and_prioritized_sweeping_learn_well_by_default():
    for seed in range(5):
        assert tdlab.train("cliff", "monte-carlo", seed=seed, quiet=True).evaluate().value > -25
    agent = tdlab.QLearning(actions=1, planning=5, planner="prioritized")
    agent.act(0), agent.observe(None, 1, terminated=True)
    assert agent.q[0, 0] == 1


def test_only_traces_above_1e_8_are_kept():
    agent = tdlab.Sarsa(tdlab.Maze("S" + "." * 3000 + "G"), lam=0.5, epsilon=1, seed=0)
    agent.learn(steps=5000)
    update_rule = agent.batch.job.learner.update_rule
    assert 0 < update_rule.traces.live["count"][0] <= np.log(1e-8) / np.log(0.5)


@pytest.mark.parametrize(
    ("algo", "chosen", "reason"),
    [
        ("sarsa", {"n_step": 2, "lam": 0.5}, "choose one"),
        ("sarsa", {"lam": 0.5, "planning": 5}, "choose one"),
        ("sarsa", {"trace": "replacing"}, "needs lam"),
        ("sarsa", {"lam": 0.5, "trace": "watkins"}, "choose from replacing"),
        ("q-learning", {"lam": 0.5, "trace": "true-online"}, "choose from watkins, peng"),
        ("expected-sarsa", {"lam": 0.5, "trace": "true-online"}, "sampled target"),
        ("monte-carlo", {"lam": 0.5}, "whole real episodes"),
        ("double-q-learning", {"planning": 5}, "one of its two tables"),
        ("sarsa", {"planning": 5, "planner": "prioritized"}, "use expected-sarsa"),
        ("q-learning", {"kappa": 0.1}, "needs planning"),
        ("q-learning", {"planning": 5, "planner": "dyna", "theta": 0.1}, "needs planner='prioritized'"),
        ("sarsa", {"beta": 0.1}, "needs average_reward"),
        ("sarsa", {"average_reward": True, "gamma": 0.9}, "no discount"),
        ("sarsa", {"average_reward": True}, "can terminate"),
        ("monte-carlo", {"average_reward": True}, "for ever"),
        ("sarsa", {"explore": "ucb", "epsilon": 0.1}, "epsilon would be ignored"),
        ("sarsa", {"epsilon": 0.1, "temperature": 1}, "epsilon would be ignored"),
        ("expected-sarsa", {"explore": "ucb"}, "nothing to average"),
        ("sarsa", {"initial_q": [[0, 0]]}, "48 states × 4 actions"),
    ],
)
def test_a_combination_without_sound_meaning_is_refused_with_the_reason(algo, chosen, reason):
    with pytest.raises(ValueError, match=reason):
        make_agent(algo, "cliff", **chosen)


@pytest.mark.slow
@pytest.mark.parametrize("remember", ["counts", "last"])
def test_a_pair_with_many_outcomes_is_counted_sampled_and_resumed_exactly(remember, tmp_path):
    chances = np.random.default_rng(0).dirichlet(np.ones(60), (60, 1))
    model = tdlab.Model.from_arrays(chances, np.arange(60.0), axes="sas", gamma=0.9)
    agent, seen = tdlab.QLearning(model, planning=2, remember=remember, seed=0), np.zeros((60, 60), int)
    for step in step_by_step(agent, Budget("steps", 6000)):
        seen[step.transition.state] *= remember == "counts"
        seen[step.transition.state, step.transition.next_state] += 1
    learned = agent.batch.job.learner.update_rule.model
    outcomes, pinned = learned.pool[0, 1 : learned.used["outcomes"][0] + 1], Packed(learned)
    for state in range(60):
        own = outcomes[outcomes["state"] == state][::-1]
        assert own["count"].tolist() == seen[state, own["next_state"]].tolist()
        drawn = [pinned.entry(_at_turn)(pinned.address, state, turn) for turn in range(seen[state].sum())]
        assert drawn == np.repeat(own["next_state"], own["count"]).tolist()
    agent.save(tmp_path / "agent.npz")
    resumed = tdlab.load(tmp_path / "agent.npz")
    agent.learn(steps=3000), resumed.learn(steps=3000)
    np.testing.assert_array_equal(resumed.q, agent.q)


def _at_turn(pinned, state: int, turn: int):
    model = for_run(pinned, 0)
    return model.pool[model.shortcuts.at_turn(model.pool, model.pair(state, 0).newest, turn)].next_state
