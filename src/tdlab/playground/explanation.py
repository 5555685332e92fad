"""A step's update in words, carried on to the number that the board shows."""

from tdlab.agents.agent import Agent
from tdlab.agents.stepping import Step
from tdlab.kernel.run import NOWHERE
from tdlab.views.terminal import equations


def lines(agent: Agent, step: Step) -> list[str]:
    """Call this straight after the step, since it reads the agent's values."""
    written, update = equations.lines(agent, step), step.update
    if update.state == NOWHERE:
        return written
    shown = float(agent.q[update.state, update.action])
    if agent.settings.algorithm.update == "double-q":
        other = 2 * shown - update.new
        other = 0.0 if abs(other) < 1e-12 * abs(shown) else other
        halves = f"({update.new:.4g} {'−' if other < 0 else '+'} {abs(other):.4g}) / 2"
        return [*written, f"The board shows the mean of both halves: {halves} = {shown:.4g}."]
    if f"{shown:.4g}" == f"{update.new:.4g}":
        return written
    if agent.settings.planning:
        return [*written[:-1], f"{written[-1]} They bring this value to {shown:.4g}."]
    return [*written, f"Later visits in the episode update this pair again, which brings it to {shown:.4g}."]
