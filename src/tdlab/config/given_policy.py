"""The settings `target_policy` and `behaviour_policy`, in the forms that a learner keeps.

Those are RANDOM, a states × actions table of probabilities, or a `PolicyFunction`.
"""

from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.config import fixed_policy
from tdlab.config.algorithms import ALGORITHMS
from tdlab.config.features import Bins, Tiles, features
from tdlab.config.policy_settings import OPTIMAL, POLICIES, RANDOM, PolicyFunction
from tdlab.config.settings import Settings, algorithm, name_of
from tdlab.dp.solver import solve_model
from tdlab.envs.task import Task
from tdlab.mdp.model import Model
from tdlab.spaces.box import Box


def adapted(task: Task, algo: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The given settings, with what follows from the task if they are for prediction."""
    declared = ALGORITHMS.get(name_of(algorithm(algo)))
    if given.get("target_policy") is None:
        if not (declared and declared.of_states and task.actions.count == 1):
            return given
        given = given | {"target_policy": RANDOM}  # the only policy
    if given["features"] is not None and not isinstance(task.states, Box) and not task.grows:
        bins = features("features", given["features"])
        if isinstance(bins, Bins) and bins.edges:
            raise ValueError(
                "to merge numbered states in prediction, give Bins a count, or a feature function"
            )
        if isinstance(bins, Bins):  # one tiling merges the same states, but each keeps its own policy
            given = given | {"features": Tiles(1, bins.bins, low=bins.low, high=bins.high)}
    return given


def resolved(task: Task, settings: Settings) -> Settings:
    """The settings with their policies in those forms, and checked against the task."""
    if not settings.predicts:
        return settings
    task, policies = task.configured(settings.max_steps, settings.mask), {}
    for name in POLICIES:
        if (policy := getattr(settings, name)) is not None:
            try:
                policies[name] = _standard(task, policy, settings.gamma)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
    model, target = task.model_at(), policies["target_policy"]
    if model is not None and not any(map(callable, policies.values())):
        _check_tables(task, model, {name: table_of(model, policy) for name, policy in policies.items()})
    else:
        has_table = settings.features is None
        _check_behaviour(policies.get("behaviour_policy", RANDOM), has_table)
        if isinstance(target, np.ndarray) and not has_table:  # a slot of features does not know its state
            policies["target_policy"] = _asked(task, target)
    return settings.replace(**{name: _completed(model, policy) for name, policy in policies.items()})


def table_of(model: Model, policy: Any) -> Array:
    """The probabilities of RANDOM or of a table."""
    table: Array = model.legal / model.legal.sum(axis=1, keepdims=True) if isinstance(policy, str) else policy
    return table


def named(task: Task, name: str, gamma: float) -> Any:
    """RANDOM or OPTIMAL as a policy that `evaluate` takes."""
    if (model := task.model_at()) is not None:
        return table_of(model, _standard(task, name, gamma))
    raise ValueError(f"{name!r} needs an exact model, and {task.name} has none; give a function")


def _standard(task: Task, policy: Any, gamma: float) -> Any:
    """In a table, a row of NaN marks a state for which the policy has no action."""
    model, count = task.model_at(), task.actions.count
    if isinstance(policy, str):
        if policy == RANDOM:
            return policy
        if model is None:
            raise ValueError(f"{OPTIMAL!r} needs an exact model, and {task.name} has none")
        return np.eye(count)[solve_model(model, gamma).policy]
    if isinstance(policy, PolicyFunction):
        return policy
    if model is not None:
        table = fixed_policy.as_table(task, model := model.replace(mask=None), policy)
    else:
        table = found if isinstance(found := fixed_policy.standard(task, policy), np.ndarray) else None
    if table is None:
        return _asked(task, policy)
    if table.ndim == 2:  # a table that was saved keeps its last digits, so that its run resumes exactly
        is_kept = isinstance(policy, np.ndarray) and np.allclose(policy, table, 0, 1e-12)
        return np.array(policy if is_kept else table, float)
    return np.eye(count)[table] if model is None else everywhere(task, model, policy, table)


def _asked(task: Task, policy: Any) -> PolicyFunction:
    return PolicyFunction(policy, fixed_policy.as_function(task, policy))


def everywhere(task: Task, model: Model, policy: Any, table: Array) -> Array:
    """`as_table`'s actions as probabilities. A function is also asked in the states that it never reaches.

    Where it gives no legal action, the row is NaN.
    """
    probabilities: Array = (table[:, None] == np.arange(model.actions)).astype(float)
    if isinstance(fixed_policy.standard(task, policy), np.ndarray):
        return probabilities
    function = fixed_policy.as_function(task, policy)
    for state in np.flatnonzero(~reached(model, probabilities) & ~model.final).tolist():
        try:
            action = task.actions.index(function(task.states.label(state)))
            probabilities[state] = (
                np.arange(model.actions) == action if model.legal[state, action] else np.nan
            )
        except Exception:  # the user's function need not be meant for such a state
            probabilities[state] = np.nan
    return probabilities


def _completed(model: Model | None, policy: Any) -> Any:
    """A read-only table, which is uniform in the states that have no action and are never reached."""
    if not isinstance(policy, np.ndarray):
        return policy
    table = policy if model is None else np.where(np.isnan(policy), table_of(model, RANDOM), policy)
    table.flags.writeable = False
    return table


def _check_tables(task: Task, model: Model, tables: dict[str, Array]) -> None:
    target = tables["target_policy"]
    behaviour = tables.get("behaviour_policy", target)
    visited = reached(model, behaviour) & ~model.final
    for name, table in tables.items():
        if len(states := np.flatnonzero(visited & np.isnan(table[:, 0]))):
            label = task.states.label(int(states[0]))
            raise ValueError(f"{name} has no legal action for state {label!r}, which the learner will visit")
    if len(uncovered := np.argwhere(visited[:, None] & (target > 0) & (behaviour == 0))):
        state, action = uncovered[0].tolist()
        raise ValueError(
            f"target_policy takes action {task.actions.label(action)!r} in state "
            f"{task.states.label(state)!r}, and behaviour_policy never does. "
            "It must try all that the target does, as 'random' would"
        )


def _check_behaviour(policy: Any, has_table: bool) -> None:
    """Without a model, nothing says where the target policy goes, so every action must be covered."""
    if not (isinstance(policy, str) or (has_table and isinstance(policy, np.ndarray) and (policy > 0).all())):
        table = ", or a states × actions table without zeros" if has_table else ""
        raise ValueError(
            "importance ratios need a known probability for every action of behaviour_policy; "
            f"give 'random'{table}"
        )


def reached(model: Model, probabilities: Array) -> Array:
    """For each state, whether the policy can get there from the start before the episode terminates."""
    return _search(*_moves(model, probabilities), model.start > 0)


def leading_to(model: Model, probabilities: Array, states: Array) -> Array:
    """For each state, whether the policy can get from there to one of the marked `states`."""
    sources, targets = _moves(model, probabilities)
    return _search(targets, sources, states)


def _moves(model: Model, probabilities: Array) -> tuple[Array, Array]:
    pairs = np.repeat(np.arange(model.states * model.actions), np.diff(model.first))
    taken = (probabilities.ravel()[pairs] > 0) & ~model.outcomes["terminated"]
    return pairs[taken] // model.actions, model.outcomes["next_state"][taken]


def _search(sources: Array, targets: Array, origins: Array) -> Array:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order

    root, first = len(origins), np.flatnonzero(origins)
    edges = np.append(sources, np.full(len(first), root)), np.append(targets, first)
    graph = csr_array((np.ones(len(edges[0])), edges), shape=(root + 1, root + 1))
    found = np.zeros(root + 1, bool)
    found[breadth_first_order(graph, root, return_predecessors=False)] = True
    return found[:root]
