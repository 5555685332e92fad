"""The update just made, in symbols and with its numbers filled in."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tdlab.agents.agent import Agent
from tdlab.agents.stepping import Step
from tdlab.kernel.run import NOWHERE


def lines(agent: Agent, step: Step) -> list[str]:
    """The transition, then the update that it caused."""
    t = step.transition
    chosen = f", A′={action_name(agent, t.next_action)}" if t.next_action != NOWHERE else ""
    terminal = " (terminal)" if t.terminated else ""
    if agent.batch.window and agent.settings.approximates:
        return [
            f"A={action_name(agent, t.action)}, R={t.reward:g}, S′={_observation(agent)}{terminal}{chosen}",
            *_update(agent, step),
        ]
    return [
        f"S={state_name(agent, t.state)}, A={action_name(agent, t.action)}, R={t.reward:g}, "
        f"S′={state_name(agent, t.next_state)}{terminal}{chosen}",
        *_update(agent, step),
    ]


def _observation(agent: Agent) -> str:
    """The latest observation. It is read from the env, since a learner with features does not keep it."""
    env: Any = agent.batch.window if agent.live else agent.batch.job.env
    vector = env.vector[0] if hasattr(env, "vector") else np.where(env.is_real, env.floats[0], env.words[0])
    return f"({', '.join(f'{x:.3g}' for x in vector[:12])})"


def _update(agent: Agent, step: Step) -> Iterator[str]:
    u, s = step.update, agent.settings
    if u.state == NOWHERE:
        yield (
            "No error is large enough to update."
            if s.planning
            else "No update yet: it waits for later rewards."
        )
        return
    if s.algorithm.update == "custom":
        yield f"Q(S,A) ← {u.new:.4g} from {u.old:.4g}, by {agent.algo}.new_value"
        return
    own, reward, ahead = _symbols(agent, step)
    if s.importance == "ordinary":
        reward, ahead = f"ρ × {reward}", f"ρ × {ahead}"
    old, result = _number(u.old), u.old + u.alpha * (u.reward + u.discount * u.ahead - u.old)
    alpha = {"ordinary": "α", "weighted": "αρ/C"}.get(
        s.importance or "", "α" if s.behaviour_policy is None else "αρ"
    )
    if s.approximates or s.algorithm.update == "tdc":
        error = u.reward + u.discount * u.ahead - u.old
        numbers = f"{_number(u.reward)} + {u.discount:.4g} × {_number(u.ahead)} − {old}"
        yield f"δ = {reward} + γ × {ahead} − {own} = {numbers} = {error:.4g}"
        direction = f"δ ∇{own[0]}" if s.lam is None else "δ z"
        if s.algorithm.update == "tdc":
            direction = "(δ x − γ (h·x) x′)"
        yield f"w ← w + {alpha} {direction}, with {alpha}={u.alpha:.4g}"
        return
    yield f"{own} ← {own} + {alpha} × [{reward} + γ × {ahead} − {own}]"
    yield (
        f"{'=':>{len(own) + 2}} {old} + {u.alpha:.4g} × "
        f"[{_number(u.reward)} + {u.discount:.4g} × {_number(u.ahead)} − {old}] = {result:.4g}"
    )
    if s.lam is not None:
        more = f", which brings this one to {u.new:.4g}" if f"{u.new:.4g}" != f"{result:.4g}" else ""
        yield f"Earlier pairs share in the error through their traces{more}."
    elif s.planning:
        yield (
            f"This is the last of at most {s.planning:,} planned updates."
            if s.planner == "prioritized"
            else f"Then {s.planning:,} planned updates."
        )


def _symbols(agent: Agent, step: Step) -> tuple[str, str, str]:
    """The symbols for the updated value, the reward, and the value of the next state."""
    u, s = step.update, agent.settings
    pair = f"Q({state_name(agent, u.state)},{action_name(agent, u.action)})"
    if s.algorithm.of_states:
        pair = f"V({state_name(agent, u.state)})"
    if s.planner == "prioritized":
        return pair, "mean reward", "mean value ahead"
    if s.delays_updates:
        return pair, "its reward", "the return since"
    next_value = "0" if step.transition.terminated else s.algorithm.formula
    return s.algorithm.updated, "(R − R̄)" if s.average_reward else "R", next_value


def _number(value: float) -> str:
    return f"({value:.4g})" if value < 0 else f"{value:.4g}"


def state_name(agent: Agent, state: int) -> str:
    model = agent.task.model_at()
    if model is not None and model.grid is not None:
        return "({},{})".format(*divmod(state, model.grid.cells.shape[1]))
    if agent.batch.window and agent.settings.approximates:
        return "earlier"  # a slot holds features, and no longer the observation
    return str(agent.task.states.label(state))


def action_name(agent: Agent, action: int) -> str:
    model = agent.task.model_at()
    return model.grid.moves[action] if model and model.grid else str(agent.task.actions.label(action))
