"""One step of learning, drawn: the grid with its values, and the update with its numbers filled in."""

import textwrap

import numpy as np
from rich.text import Text

from tdlab.agents.agent import Agent
from tdlab.agents.stepping import Step
from tdlab.engine import prediction
from tdlab.mdp import ascii_policy
from tdlab.mdp.grid import Cell, Grid
from tdlab.views.terminal import equations

SOLID_STYLES = {
    Cell.WALL: "grey42 on grey42",
    Cell.GOAL: "bold black on gold1",
    Cell.HOLE: "bold white on red3",
    Cell.CLIFF: "bold white on red3",
}
DARK, GAIN, LOSS = np.array([28, 28, 28]), np.array([30, 110, 200]), np.array([190, 95, 20])
"""Blue and orange, which colour-blind eyes can tell apart."""


def frame(agent: Agent, step: Step, width: int, height: int) -> Text:
    place = f"episode {step.episode:,}, step {step.length:,}, total {step.total:g}"
    model = agent.task.model_at(agent.steps)
    lines = [Text(f"{agent.algo} on {agent.task.name}: {place}", "bold")]
    if model is not None and model.grid is not None:
        lines += _maze(agent, model.grid, step.transition.next_state, width // 3, max(3, height - 8))
    lines += [Text(line) for text in equations.lines(agent, step) for line in textwrap.wrap(text, width)]
    return Text("\n").join(lines)


def _window(centre: int, size: int, most: int) -> range:
    first = min(max(centre - most // 2, 0), max(size - most, 0))
    return range(first, min(first + most, size))


def _maze(agent: Agent, grid: Grid, here: int, most_columns: int, most_rows: int) -> list[Text]:
    """As much of the grid around the agent as fits."""
    height, width = grid.cells.shape
    columns = _window(here % width, width, most_columns)
    states = np.add.outer(np.array(_window(here // width, height, most_rows)) * width, columns)
    q = agent.batch.masked_q(states.ravel())[0]
    values = q.max(axis=1)
    if (target := prediction.target_table(agent.task, agent.settings)) is not None:
        values, q = agent.v[states.ravel()], target[states.ravel()]
    undecided = q.max(axis=1) == q.min(axis=1)
    acted_in = ~np.isin(grid.cells.flat[states.ravel()], list(ascii_policy.SOLID))
    shades = values / (np.abs(values[acted_in]).max(initial=0) or 1)
    lines = [Text() for _ in states]
    for place, state in enumerate(states.flat):
        mark = "·" if undecided[place] else ascii_policy.ARROWS[grid.moves[q[place].argmax()]]
        text = ascii_policy.cell_text(grid, state, mark)
        style = SOLID_STYLES.get(Cell(grid.cells.flat[state])) or f"white on {_colour(shades[place])}"
        if state == here:
            text, style = f"{text[:2]}@", "bold black on bright_white"
        lines[place // len(columns)].append(text, style)
    return lines + [Text(line, "dim") for line in ascii_policy.wind_text(grid, columns)]


def _colour(shade: float) -> str:
    red, green, blue = (DARK + abs(shade) ** 0.5 * ((GAIN if shade > 0 else LOSS) - DARK)).astype(int)
    return f"rgb({red},{green},{blue})"
