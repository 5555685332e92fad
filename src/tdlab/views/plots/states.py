"""Pictures of an agent's values, policy or visits: on a grid, on a plane, or as a dot per state."""

import numbers
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from tdlab.agents.agent import Agent
from tdlab.base.arrays import Array
from tdlab.mdp.grid import Grid
from tdlab.views.plots import grid_maps, slices, style
from tdlab.views.plots.figures import Panel
from tdlab.views.plots.slices import Plane
from tdlab.views.plots.style import COLOURS, MARKERS, literal

TITLES = {"values": "value of the best action", "policy": "greedy action", "visits": "visits"}


def heading(agent: Agent) -> str:
    return f"{literal(agent.algo, 30)} on {literal(agent.task.name, 40)}"


def grid_of(agent: Agent) -> Grid | None:
    model = agent.task.model_at(agent.steps)
    return None if model is None or slices.is_continuous(agent) else model.grid


def has_visits(agent: Agent) -> bool:
    return hasattr(agent, "visits") and bool(agent.visits.any())


def by_state(shown: str, agent: Agent, *, dims: Any = None, at: Any = None, limits: Any = None) -> Panel:
    """Draw the quantity `shown`, a key of `TITLES`, in the form that suits the agent's states."""
    if shown == "visits" and not has_visits(agent):
        raise ValueError("this agent has counted no visits: it has not acted, or it keeps no table")
    if slices.has_tuples(agent) if shown == "visits" else slices.has_plane(agent):
        return on_plane(shown, agent, dims=dims, at=at, limits=limits)
    if any(option is not None for option in (dims, at, limits)):
        raise ValueError("dims, at and limits are only for states that consist of several numbers")
    return on_grid(shown, agent) if grid_of(agent) else Panel(lambda axes: _in_row(axes, shown, agent))


def on_grid(shown: str, agent: Agent, path: bool = True) -> Panel:
    model, q = agent.task.model_at(agent.steps), agent.q
    assert model is not None
    assert model.grid is not None
    grid, values, policy = model.grid, q.max(axis=1), q.argmax(axis=1)
    amounts = np.full(len(q), np.nan)
    known = slices.known_states(agent, values)
    amounts[known] = (agent.visits if shown == "visits" else values)[known]

    def draw(axes: Axes) -> None:
        norm = "log" if shown == "visits" else None
        inks = grid_maps.draw_map(axes, grid, None if shown == "policy" else amounts, TITLES[shown], norm)
        axes.set_title(heading(agent))
        if shown != "visits":
            if path:
                grid_maps.draw_path(axes, model, policy, inks)
            grid_maps.draw_arrows(axes, grid, policy, inks, decided=values > q.min(axis=1))

    return Panel(draw, grid_maps.size_of(grid))


def on_plane(shown: str, agent: Agent, *, dims: Any = None, at: Any = None, limits: Any = None) -> Panel:
    if slices.is_continuous(agent) and shown != "visits":
        plane = slices.sampled(agent, dims, at, limits)
    elif limits is not None:
        raise ValueError("limits are for continuous observations; crop a table's picture with set_xlim")
    else:
        plane = slices.tabled(agent, dims, at)

    def draw(axes: Axes) -> None:
        axes.set_title(heading(agent))
        style.footnote(
            axes, literal(plane.names[0]), [f"At {literal(plane.held, 90)}."] if plane.held else []
        )
        if plane.names[0] == plane.names[1]:  # there is only one dimension
            axes.plot(plane.x, getattr(plane, shown)[0], color=COLOURS[0])
            axes.set_ylabel(TITLES[shown])
            if shown == "policy":
                style.name_ticks(axes.yaxis, agent.actions)
            return
        axes.set_ylabel(literal(plane.names[1]))
        for axis, side in ((axes.xaxis, plane.x), (axes.yaxis, plane.y)):
            axis.set_major_locator(MaxNLocator("auto", integer=not (side % 1).any(), steps=[1, 2, 5, 10]))
        _shade(axes, shown, agent, plane)

    return Panel(draw, (6.2, 4.6))


def _shade(axes: Any, shown: str, agent: Agent, plane: Plane) -> None:
    """Draw the plane as a colour map, or as a surface on 3-D axes. Up to six actions get a colour each."""
    table = getattr(plane, shown)
    if axes.name == "3d":
        axes.plot_surface(*np.meshgrid(plane.x, plane.y), table, cmap=style.SHADES)
        axes.set_zlabel(TITLES[shown])
        if shown == "policy":
            style.name_ticks(axes.zaxis, agent.actions)
    elif shown == "policy" and agent.task.actions.count <= len(COLOURS):
        shades = {"cmap": ListedColormap(COLOURS), "vmin": -0.5, "vmax": len(COLOURS) - 0.5}
        axes.pcolormesh(plane.x, plane.y, table, shading="nearest", rasterized=True, **shades)
        keys = [Patch(color=COLOURS[at], label=literal(name, 24)) for at, name in enumerate(agent.actions)]
        axes.legend(handles=keys, title=TITLES[shown], frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    else:
        shades = {"cmap": style.SHADES, "norm": "log" if shown == "visits" else None}
        mesh = axes.pcolormesh(plane.x, plane.y, table, shading="nearest", rasterized=True, **shades)
        if shown == "policy":
            mesh.set_clim(-0.5, agent.task.actions.count - 0.5)
        style.colour_bar(axes, mesh, TITLES[shown])
        if shown == "policy":
            style.name_ticks(mesh.colorbar.ax.yaxis, agent.actions)


def _in_row(axes: Axes, shown: str, agent: Agent) -> None:
    """Draw a dot per state. If there are few greedy actions, a dot's colour and shape show its action."""
    q = agent.q
    states = slices.known_states(agent, q.max(axis=1))
    x, policy = _places(axes, agent, states), q[states].argmax(axis=1)
    y = {"values": q[states].max(axis=1), "policy": policy, "visits": agent.visits[states]}[shown]
    dots: dict[str, Any] = {
        "linestyle": "",
        "markersize": 6 if len(x) < 60 else 3,
        "rasterized": len(x) > 2000,
    }
    actions = np.unique(policy).tolist()
    if shown == "values" and 0 < len(actions) <= len(COLOURS):
        for action, colour, marker in zip(actions, COLOURS, MARKERS, strict=False):
            name = literal(agent.task.actions.label(action), 24)
            axes.plot(
                x[policy == action], y[policy == action], label=name, color=colour, marker=marker, **dots
            )
        axes.legend(title=TITLES["policy"], frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    else:
        axes.plot(x, y, color=COLOURS[0], marker="o", **dots)
    if shown == "policy":
        style.name_ticks(axes.yaxis, agent.actions)
    axes.set(title=heading(agent), xlabel="state", ylabel=TITLES[shown])
    if shown == "visits":
        axes.set_yscale("log")


def _places(axes: Axes, agent: Agent, states: Array) -> Array:
    """The x positions: a numeric state is at its own number, and other states are in order, by name."""
    labels = list(map(agent.task.states.label, states.tolist()))
    labels = [label[0] if isinstance(label, tuple) and len(label) == 1 else label for label in labels]
    if all(isinstance(label, numbers.Real) for label in labels):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        return np.array(labels, float)
    style.name_ticks(axes.xaxis, labels, most=30)
    return np.arange(len(labels))
