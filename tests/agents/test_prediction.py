"""Each rule for prediction three ways: against the oracle, by an identity, and by hand."""

import numpy as np
import oracle
import pytest
from small_envs import model_of, random_model

import tdlab
from tdlab.agents.agent import make_agent
from tdlab.agents.stepping import step_by_step
from tdlab.engine.budget import Budget

RULES = [
    ("td", {}, oracle.Prediction, {}),
    ("td", {"n_step": 3}, oracle.Prediction, {"n": 3}),
    ("sarsa", {"n_step": 2}, oracle.Prediction, {"n": 2}),
    ("expected-sarsa", {}, oracle.Prediction, {}),
    ("td", {"lam": 0.8}, oracle.OffPolicyTraces, {}),
    ("sarsa", {"lam": 0.8}, oracle.OffPolicyTraces, {}),
    ("expected-sarsa", {"lam": 0.8, "trace": "retrace"}, oracle.OffPolicyTraces, {"cap": 1}),
    ("tdc", {}, oracle.GradientCorrection, {}),
    *[
        ("monte-carlo", chosen, oracle.ImportanceSampling, chosen)
        for chosen in ({}, {"importance": "ordinary"}, {"first_visit": True})
    ],
]


def problem(seed):
    """A model, a target policy that leaves out some actions, and a behaviour policy."""
    model, rng = random_model(seed, missing=0.5, max_steps=7), np.random.default_rng(seed)
    target, behaviour = (rng.random((2, 5, 3)) + 0.2) * model.legal
    target[target < target.max(axis=1, keepdims=True) / 2] = 0
    return model, *(table / table.sum(axis=1, keepdims=True) for table in (target, behaviour))


@pytest.mark.slow(keep=4)
@pytest.mark.parametrize(
    ("algo", "chosen", "rule", "options"),
    RULES,
    ids=["-".join(map(str, [r[0], *r[1].values()])) for r in RULES],
)
def test_every_update_equals_the_oracles(algo, chosen, rule, options):
    model, target, behaviour = problem(1)
    alpha = None if algo == "monte-carlo" else 0.2
    agent = make_agent(
        algo,
        model,
        target_policy=target,
        behaviour_policy=behaviour,
        alpha=alpha,
        gamma=0.9,
        seed=0,
        **chosen,
    )
    plain = rule(algo, target, behaviour, alpha, 0.9)
    vars(plain).update(options)
    for step in step_by_step(agent, Budget("steps", 200)):
        plain.learn(*step.transition)
        np.testing.assert_allclose(agent.q[model.legal], (plain.q + 0 * target)[model.legal], atol=1e-10)
    assert plain.q.any()


def learn(agent, steps):
    """`agent.learn`, on the loop that the oracle's test has compiled."""
    agent.prepare(budget := Budget("steps", steps))
    list(step_by_step(agent, budget, stride=steps))


def learned(algo, on_policy=False, **chosen):
    model, target, behaviour = problem(1)
    policies = {"target_policy": behaviour if on_policy else target, "behaviour_policy": behaviour}
    agent = make_agent(algo, model, seed=0, **{"alpha": 0.1, "gamma": 0.9, **policies, **chosen})
    learn(agent, 500)
    return agent


def test_without_decay_or_correction_it_is_one_step_td():
    one_step = learned("td").v
    np.testing.assert_allclose(learned("td", lam=0).v, one_step, rtol=1e-12)
    np.testing.assert_allclose(learned("tdc", beta=0).v, one_step, rtol=1e-12)


@pytest.mark.slow
def test_with_equal_policies_the_corrections_vanish():
    plain = learned("td", True, behaviour_policy=None, lam=0.8).v
    np.testing.assert_allclose(learned("td", True, lam=0.8).v, plain, rtol=1e-12)
    ordinary, weighted = (
        learned("monte-carlo", True, alpha=None, importance=kind).v for kind in ("ordinary", "weighted")
    )
    np.testing.assert_allclose(ordinary, weighted, rtol=1e-12)


@pytest.mark.slow
def test_one_feature_for_each_state_is_a_table():
    table, linear = learned("tdc"), learned("tdc", features=lambda state: np.eye(5)[state])
    np.testing.assert_allclose(linear.weights, table.v, rtol=1e-12)
    np.testing.assert_allclose([linear.state_value(state) for state in range(5)], table.v, rtol=1e-12)


@pytest.mark.slow(keep=2)
@pytest.mark.parametrize(("algo", "chosen"), [rule[:2] for rule in RULES if rule[0] != "monte-carlo"])
def test_it_approaches_the_exact_values(algo, chosen):
    model, target, behaviour = problem(1)
    policies = {"target_policy": target, "behaviour_policy": behaviour, "gamma": 0.7}
    agent = make_agent(algo, model, seed=0, **policies, **chosen)
    before = agent.evaluate().value_error
    for alpha in (0.02, 0.004, 0.0008, 0.00016):  # a schedule would need another loop
        agent.alpha = alpha
        learn(agent, 250_000)
    assert agent.evaluate().value_error < before / 20
    np.testing.assert_allclose(agent.v, tdlab.evaluate(model, target, gamma=0.7).values, atol=before / 10)


def by_hand(algo, steps, **chosen):
    """Action 0 has ρ = 0.5 / 0.25 = 2, and action 1 has ρ = 0.25 / 0.5 = 0.5. α = γ = 0.5."""
    rows = [(s, a, 0.5, n, 0, False) for s in range(2) for a in range(3) for n in range(2)]
    policies = {"target_policy": [[0.5, 0.25, 0.25]] * 2, "behaviour_policy": [[0.25, 0.5, 0.25]] * 2}
    agent = make_agent(algo, model_of(rows, [1, 0], 3), **{"alpha": 0.5, "gamma": 0.5, **policies, **chosen})
    for step in steps:
        agent.update(*step)
    return agent


def test_td_by_hand():
    steps = [(0, 1, 8, 1), (1, 0, 4, 0)]
    # V(0) = 0.5 × 0.5 × 8 = 2; then δ = 4 + 0.5 × 2 = 5, and V(1) = 0.5 × 2 × 5.
    assert by_hand("td", steps).v.tolist() == [2, 5]
    # State 0's trace has decayed to γ λ ρ = 0.25, so it gains 0.5 × 2 × 5 × 0.25.
    assert by_hand("td", steps, lam=1).v.tolist() == [3.25, 5]
    # G = 8 + 0.5 × 4, and the ratios multiply to 1.
    assert by_hand("td", steps, n_step=2).v.tolist() == [5, 0]


def test_retrace_by_hand():
    # The second error, 4, reaches Q(0, 1) through γ λ min(1, 2) = 0.5.
    agent = by_hand("expected-sarsa", [(0, 1, 0, 1), (1, 0, 4, 0)], lam=1, trace="retrace")
    assert (agent.q[0, 1], agent.q[1, 0]) == (1, 2)


def test_tdc_by_hand():
    # First V(0) = h(0) = 4. Then δ = 2, so V(0) gains 2, and V(1) loses α ρ γ h(0) = 2.
    assert by_hand("tdc", [(0, 0, 4, 1), (0, 0, 6, 1)], beta=0.5).v.tolist() == [6, -2]


@pytest.mark.parametrize(("importance", "expected"), [("ordinary", 12 / 2), ("weighted", 12 / 2.5)])
def test_importance_sampling_by_hand(importance, expected):
    # Q(0, 2) has the return 5 with ρ = 2, and the return 4 with ρ = 0.5.
    first = (0, 2, 0, 1, False, False)
    steps = [(*first, 0), (1, 0, 10, 0, True), (*first, 1), (1, 1, 8, 0, True)]
    assert by_hand("monte-carlo", steps, alpha=None, importance=importance).q[0, 2] == pytest.approx(expected)


@pytest.mark.parametrize(("first_visit", "expected"), [(True, 3), (False, 2.5)])
def test_first_visit_by_hand(first_visit, expected):
    steps = [(0, 2, 2, 0, False, False, 2), (0, 2, 2, 1, True)]  # the returns are 3 and 2
    assert by_hand("monte-carlo", steps, alpha=None, first_visit=first_visit).q[0, 2] == expected


@pytest.mark.slow
def test_with_a_greedy_target_and_no_cycles_retrace_is_watkins_q_lambda():
    ladder = [(s, a, 1, min(s + 1 + a, 5), s - 2.5 * a, s + 1 + a > 5) for s in range(6) for a in range(2)]
    model, initial = model_of(ladder, np.eye(6)[0], 2), np.random.default_rng(0).random((6, 2))
    agents = [
        tdlab.QLearning(model, lam=0.8, trace=trace, epsilon=0.5, initial_q=initial, seed=0)
        for trace in ("retrace", "watkins")
    ]
    for agent in agents:
        agent.learn(episodes=50)
    np.testing.assert_allclose(agents[0].q, agents[1].q, rtol=1e-12)
